use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::setting;
use crate::model::{Diagnostics, Hash, Measured, SelectedTool, Target, Unavailable};
use crate::sys::env;
use crate::sys::fs::{self, ReadBeside, Stamp};
use crate::sys::process::Command;

/// mypy compares times in whole seconds.
const GRAIN: i128 = 2_000_000_000;

pub async fn check(target: Target<'_>, checker: &SelectedTool) -> Measured<Diagnostics> {
    let configured = |key| {
        let places = [
            ("mypy.ini", "mypy"),
            (".mypy.ini", "mypy"),
            ("pyproject.toml", "tool.mypy"),
            ("setup.cfg", "mypy"),
        ];
        setting(&places, &[key], |name| target.read(name))
    };
    let files = configured("files");
    let modules = [configured("packages"), configured("modules")].concat();
    // Without a list of its own, it is pointed at the top folders and files of the source.
    let tops = target
        .sources()
        .filter_map(|path| path.strip_prefix(&target.package.dir).ok()?.iter().next());
    let mut targets: BTreeSet<&str> =
        tops.filter(|_| files.is_empty() && modules.is_empty()).collect();
    // Two folders of loose scripts would clash as modules.
    let is_module = |top: &&str| {
        *top == "src" || top.ends_with(".py") || target.dir().join(top).join("__init__.py").exists()
    };
    if targets.iter().any(is_module) {
        targets.retain(is_module);
    }
    let is_target = |path: &&Utf8Path| {
        let below = path.strip_prefix(&target.package.dir).unwrap_or(path);
        let dotted = below.strip_prefix("src").unwrap_or(below).as_str().replace('/', ".");
        (files.iter().map(String::as_str).chain(targets.iter().copied())).any(|top| {
            top.contains('*') || top == "." || below.starts_with(top.trim_start_matches("./"))
        }) || modules.iter().any(|module| dotted.starts_with(&format!("{module}.")))
    };
    let scope =
        target.code().map(|(path, _)| path).filter(is_target).map(Utf8Path::to_owned).collect();

    let line: Vec<String> = checker.tool.command.iter().map(|word| target.expand(word)).collect();
    let command = Command::tool_line(target, &line)
        .arg(format!("--cache-dir={}", fresh_cache(target)?))
        .args(targets);
    let output = command.run().await?;
    // It mentions a broken configuration, and goes on without it.
    match output.tail.lines().find(|line| {
        crate::text::regex!(r"^\S*\.(ini|toml|cfg):").is_match(line)
            && !line.contains("note:")
            && !line.contains("is not supported")
    }) {
        Some(complaint) => Err(Unavailable::broken_configuration(&checker.name, complaint)),
        None => crate::languages::command::read(target, checker, &output, scope),
    }
}

/// A cache outside the project, emptied if a file has changed in a way that mypy could miss.
fn fresh_cache(target: Target) -> Measured<Utf8PathBuf> {
    let dir = env::current()
        .cache_dir(&target.tree.root)?
        .join(format!("mypy-{}", Hash::of(target.package.dir.as_str())));
    let stamp = dir.join("stamp");
    if let Some(Stamp { modified: last_run, .. }) = Stamp::of(&stamp) {
        let mut times =
            target.code().filter_map(|(path, _)| Stamp::of(&target.tree.root.join(path)));
        if times.any(|file| file.changed >= last_run && file.modified < last_run + GRAIN) {
            fs_err::remove_dir_all(&dir)?;
        }
    }
    fs::write_atomic(&stamp, b"")?;
    Ok(dir)
}
