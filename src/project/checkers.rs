//! Which checkers a package uses.

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::TOOLS;
use crate::model::{Checker, Subject};
use crate::sys::fs;
use crate::sys::process::Command;

pub struct Lineup {
    /// Checkers and linters that the project configures. Each must work.
    pub required: Vec<Checker>,
    /// Where it configures no checker: the installed ones, of which the first that works is heard.
    pub candidates: Vec<Checker>,
    /// Installed linters that it does not configure.
    pub extras: Vec<Checker>,
    pub notes: Vec<String>,
}

pub fn lineup(subject: Subject) -> Lineup {
    let language = subject.package.language;
    let all = |names: &[String]| -> Vec<Checker> {
        names.iter().map(|name| checker(subject, name)).collect()
    };
    let is_configured = |checker: &Checker| checker.configured_in.is_some();
    let is_installed =
        |checker: &Checker| Command::tool_line(subject, &checker.tool.command).find().is_some();
    let (mut required, mut candidates): (Vec<_>, Vec<_>) =
        all(&language.checkers).into_iter().partition(is_configured);
    let (linters, mut extras): (Vec<_>, Vec<_>) =
        all(&language.linters).into_iter().partition(is_configured);
    candidates.retain(is_installed);
    extras.retain(|linter| linter.tool.unconfigured.is_some() && is_installed(linter));

    let mut notes = Vec::new();
    for wanted in
        required.iter_mut().filter(|wanted| !is_installed(wanted) && subject.tooling.degrade)
    {
        let stands_in = |other: &&Checker| other.tool.stands_in_for.as_ref() == Some(&wanted.name);
        if let Some(other) = candidates.iter().find(stands_in) {
            notes.push(format!(
                "{} is not installed, so {} read its configuration.",
                wanted.name, other.name
            ));
            *wanted = Checker { configured_in: wanted.configured_in.take(), ..other.clone() };
        }
    }
    if !required.is_empty() {
        candidates.clear();
    }
    required.extend(linters);
    Lineup { required, candidates, extras, notes }
}

fn checker(subject: Subject, name: &str) -> Checker {
    let tool = TOOLS[name].clone();
    let configured_in = find_marker(subject, &tool.configured_by);
    Checker { name: name.to_owned(), tool, configured_in, options: serde_json::Value::Null }
}

/// The nearest folder, from the package's up to the root, that has one of the markers.
pub fn find_marker(subject: Subject, markers: &[String]) -> Option<Utf8PathBuf> {
    super::up_to_root(subject.tree, subject.package)
        .find(|dir| markers.iter().any(|marker| has_marker(dir, marker)))
}

/// A marker is a file's name, or `NAME#TEXT` for one that holds the text outside a comment.
pub fn has_marker(dir: &Utf8Path, marker: &str) -> bool {
    let Some((name, wanted)) = marker.split_once('#') else { return dir.join(marker).is_file() };
    fs::read_text(&dir.join(name)).is_ok_and(|text| {
        text.lines().any(|line| line.contains(wanted) && !line.trim_start().starts_with('#'))
    })
}
