//! mypy, which runs as a command.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::setting;
use crate::declared::Invocation;
use crate::languages::checker::{self, Checker};
use crate::languages::{Files, SelectedTool, Target};
use crate::model::{Diagnostics, Finding, Hash, Measured, Severity, Unavailable};
use crate::sys::fs::{self, Stamp};
use crate::text::regex;

/// mypy compares file times in whole seconds, so it can miss an edit this soon after a run.
const BLIND_NANOSECONDS: i128 = 2_000_000_000;

/// mypy ends with this status when an error keeps it from checking any further.
const ABORTED_EXIT: i32 = 2;

const SETTINGS: [(&str, &str); 4] = [
    ("mypy.ini", "mypy"),
    (".mypy.ini", "mypy"),
    ("pyproject.toml", "tool.mypy"),
    ("setup.cfg", "mypy"),
];

pub struct Mypy;

#[async_trait(?Send)]
impl Checker for Mypy {
    async fn check(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        _files: Files,
    ) -> Measured<Diagnostics> {
        if checker.runs.is_empty() {
            return run(target, checker, None).await;
        }
        let mut all = Diagnostics::default();
        for own in &checker.runs {
            checker::merge(&mut all, run(target, checker, Some(own)).await?);
        }
        Ok(all)
    }
}

/// Runs mypy as `own` does, if the project has a command of its own.
async fn run(
    target: Target<'_>,
    checker: &SelectedTool,
    own: Option<&Invocation>,
) -> Measured<Diagnostics> {
    let line = target.expand_line(&checker.tool.command, None);
    let dir = own.map_or(&target.package.dir, |own| &own.dir);
    let mut command = match own {
        Some(own) => target.command_like(own, &line).args(own.arguments()),
        None => target.command_line(&line),
    };
    let mut paths = own.map(|own| own.paths.clone()).unwrap_or_default();
    let named_modules =
        own.into_iter().flat_map(|own| own.values_of(&["-p", "--package", "-m", "--module"]));
    let mut modules: Vec<String> = named_modules.map(str::to_owned).collect();
    if paths.is_empty() && modules.is_empty() {
        let configured = |key| setting(&SETTINGS, &[key], |name| target.read(name));
        let mut names = configured("files");
        modules = [configured("packages"), configured("modules")].concat();
        let has_own_settings = own.is_some_and(|own| own.has_flag("--config-file"));
        if names.is_empty() && modules.is_empty() {
            names = top_level_source(target);
            if !has_own_settings {
                command = command.args(&names);
            }
        }
        paths.extend(
            names
                .iter()
                .filter_map(|name| target.locate(regex!(r"[^/]*\*.*").replace(name, "").as_ref())),
        );
    }
    let output = command.arg(format!("--cache-dir={}", fresh_cache(target, own)?)).run().await?;

    // mypy only mentions a broken configuration, and goes on without it.
    if let Some(complaint) = output.tail.lines().find(|line| is_about_configuration(line)) {
        return Err(Unavailable::broken_configuration(&checker.name, complaint));
    }
    let code = target.code().map(|(path, _)| path.to_owned());
    let files = code.filter(|path| is_named(path, dir, &paths, &modules)).collect();
    let mut found = checker::read_output_in(target, dir, checker, &output, files)?;
    found.has_stopped_early = output.status.code() == Some(ABORTED_EXIT);
    let is_own_error = |finding: &Finding| {
        finding.severity == Severity::Error
            && finding.path.as_ref().is_some_and(|path| target.tree.role(path).is_some())
    };
    if found.has_stopped_early && !found.findings.iter().any(is_own_error) {
        let cause = "mypy stopped before it had checked the project";
        let remedy =
            "Repair what it says. If it cannot read a dependency, raise its `python_version`.";
        return Err(Unavailable::new(cause, remedy).with_output(&output.printed()));
    }
    Ok(found)
}

fn is_about_configuration(line: &str) -> bool {
    regex!(r"^\S*\.(ini|toml|cfg):").is_match(line)
        && !line.contains("note:")
        && !line.contains("is not supported")
}

/// What mypy is pointed at when the project has no list of its own.
fn top_level_source(target: Target) -> Vec<String> {
    let mut names = target.top_level_sources();
    // Two folders of loose scripts would clash as modules.
    let is_module = |name: &&str| {
        *name == "src"
            || name.ends_with(".py")
            || target.dir().join(name).join("__init__.py").exists()
    };
    if names.iter().any(is_module) {
        names.retain(is_module);
    }
    names.into_iter().map(str::to_owned).collect()
}

/// Whether a file is among the paths, or among the modules of the folder `dir`, that mypy checks.
fn is_named(file: &Utf8Path, dir: &Utf8Path, paths: &[Utf8PathBuf], modules: &[String]) -> bool {
    let below = file.strip_prefix(dir).unwrap_or(file);
    let dotted = below.strip_prefix("src").unwrap_or(below).as_str().replace('/', ".");
    paths.iter().any(|path| file.starts_with(path))
        || modules.iter().any(|module| dotted.starts_with(&format!("{module}.")))
}

/// A cache outside the project. It is emptied if a file has changed in a way that mypy could miss.
fn fresh_cache(target: Target, own: Option<&Invocation>) -> Measured<Utf8PathBuf> {
    // Runs with different options would each discard what the other has cached.
    let key = format!("{}{:?}", target.package.dir, own.map(|own| &own.command.args));
    let dir = target.cx.cache_dir()?.join(format!("mypy-{}", Hash::of(key)));
    let stamp = dir.join("stamp");
    if let Some(Stamp { modified: last_run, .. }) = Stamp::of(&stamp) {
        let mut times =
            target.code().filter_map(|(path, _)| Stamp::of(&target.tree.root.join(path)));
        if times
            .any(|file| file.changed >= last_run && file.modified < last_run + BLIND_NANOSECONDS)
        {
            fs_err::remove_dir_all(&dir)?;
        }
    }
    fs::write_atomic(&stamp, b"")?;
    Ok(dir)
}
