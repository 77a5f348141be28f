//! mypy, which runs as a command.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::setting;
use crate::languages::checker::{self, Checker};
use crate::languages::{Files, SelectedTool, Target};
use crate::model::{Diagnostics, Hash, Measured, Unavailable};
use crate::sys::fs::{self, Stamp};
use crate::text::regex;

/// mypy compares file times in whole seconds, so it can miss an edit this soon after a run.
const BLIND_NANOSECONDS: i128 = 2_000_000_000;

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
        let configured = |key| setting(&SETTINGS, &[key], |name| target.read(name));
        let mut paths = configured("files");
        let modules = [configured("packages"), configured("modules")].concat();

        let line = target.expand_line(&checker.tool.command, None);
        let mut command =
            target.command_line(&line).arg(format!("--cache-dir={}", fresh_cache(target)?));
        if paths.is_empty() && modules.is_empty() {
            paths = top_level_source(target);
            command = command.args(&paths);
        }
        let output = command.run().await?;

        // mypy only mentions a broken configuration, and goes on without it.
        if let Some(complaint) = output.tail.lines().find(|line| is_about_configuration(line)) {
            return Err(Unavailable::broken_configuration(&checker.name, complaint));
        }
        let dir = target.dir();
        let files = target
            .code_where(|path| is_named(path.strip_prefix(&dir).unwrap_or(path), &paths, &modules));
        checker::read_output(target, checker, &output, files)
    }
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

/// Whether a file, by its path from the package, is among the paths or modules that mypy checks.
fn is_named(file: &Utf8Path, paths: &[String], modules: &[String]) -> bool {
    let dotted = file.strip_prefix("src").unwrap_or(file).as_str().replace('/', ".");
    paths.iter().any(|path| {
        path.contains('*') || path == "." || file.starts_with(path.trim_start_matches("./"))
    }) || modules.iter().any(|module| dotted.starts_with(&format!("{module}.")))
}

/// A cache outside the project. It is emptied if a file has changed in a way that mypy could miss.
fn fresh_cache(target: Target) -> Measured<Utf8PathBuf> {
    let dir =
        target.cx.cache_dir()?.join(format!("mypy-{}", Hash::of(target.package.dir.as_str())));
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
