//! Code that is still there, and that the gates no longer see.

use crate::config::catalog::TOOLS;
use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use ignore::gitignore::GitignoreBuilder;

use super::{Sides, finding};
use crate::model::{Allowance, BaselineResults, Change, Finding, Measurement, Role};
use crate::project::Roles;
use crate::text;

fn config_change(path: Option<&Utf8Path>, message: String) -> Finding {
    finding(Allowance::ConfigChanges, path, None, message)
}

/// Finds code that was marked as generated, moved to a vendored folder, or ignored in git.
pub fn hidden(sides: Sides) -> Vec<Finding> {
    let before = sides.before.tree;
    let after = sides.after.tree;
    let was_code = |path: &Utf8Path| before.role(path).is_some_and(Role::is_code);
    let mut found = Vec::new();
    let mut ignored: BTreeSet<&Utf8PathBuf> =
        after.unlisted.keys().filter(|path| was_code(path)).collect();
    for (path, role, change) in sides.changes() {
        if path.file_name() == Some(".gitignore") {
            ignored.extend(newly_ignored_source(sides, path));
        } else if change == Change::Modified && role == Role::Foreign && was_code(path) {
            let message = "this file is now marked as generated, so nothing checks it";
            found.push(config_change(Some(path), message.into()));
        } else if change == Change::Removed
            && role == Role::Source
            && let Some(place) = moved_out_of_sight(sides, path)
        {
            found.push(config_change(
                Some(place),
                format!("{path} was moved here, where nothing checks it"),
            ));
        }
    }
    for path in ignored {
        found.push(config_change(
            Some(path),
            "git now ignores this file, so nothing checks it".into(),
        ));
    }
    found
}

/// The source files that the new lines of a `.gitignore` match.
fn newly_ignored_source<'a>(sides: Sides<'a>, ignore_file: &Utf8Path) -> Vec<&'a Utf8PathBuf> {
    let dir = ignore_file.with_file_name("");
    let old = sides.before.text(ignore_file);
    let mut added = GitignoreBuilder::new(&dir);
    for line in sides.after.text(ignore_file).lines() {
        if !old.lines().any(|known| known == line) {
            _ = added.add_line(None, line);
        }
    }
    let Ok(added) = added.build() else { return Vec::new() };
    let roles = Roles::new(&[], &Default::default());
    let mut files: Vec<&Utf8PathBuf> = sides.after.tree.unlisted.keys().collect();
    files.retain(|file| {
        file.starts_with(&dir)
            && added.matched_path_or_any_parents(file, false).is_ignore()
            && roles.of(file) == Some(Role::Source)
    });
    files
}

/// A new file that nothing checks, with the content or the name of one that was removed.
fn moved_out_of_sight<'a>(sides: Sides<'a>, removed: &Utf8Path) -> Option<&'a Utf8Path> {
    let before = sides.before.tree;
    let content = before.files.get(removed)?.hash;
    for (path, entry) in &sides.after.tree.files {
        let is_alike = entry.hash == content || path.file_name() == removed.file_name();
        if is_alike && entry.role == Role::Foreign && before.role(path).is_none() {
            return Some(path);
        }
    }
    None
}

/// Finds files that the baseline's tools looked at and today's do not, and tools that have gone.
pub fn no_longer_measured(
    sides: Sides,
    results: &BaselineResults,
    measurement: &Measurement,
) -> Vec<Finding> {
    let now = BaselineResults::of(measurement);
    let all_checkers_ran = measurement.diagnostics.iter().all(|reading| reading.outcome.is_ok());
    let has_new_settings = sides.before.tree.digests.config != sides.after.tree.digests.config;
    let mut found = Vec::new();
    if all_checkers_ran {
        let readings = measurement.diagnostics.iter().flat_map(|reading| &reading.outcome);
        let checked = readings.flat_map(|found| found.checked.iter().cloned()).collect();
        found.extend(lost_files(sides, &results.checked, &checked, "no checker looks at"));
    }
    // An ordinary edit can leave a file with nothing to cover, so only new settings are suspect.
    if has_new_settings {
        found.extend(lost_files(sides, &results.counted, &now.counted, "coverage does not count"));
    }
    if all_checkers_ran && has_new_settings {
        for tool in results.tools_with_findings.difference(&now.tools) {
            let is_replaced = now
                .tools
                .iter()
                .filter_map(|name| TOOLS.get(name))
                .any(|new| new.replaces.contains(tool));
            // The rules leave no reading when they find nothing.
            if !is_replaced && tool != "ast-grep" {
                found.push(config_change(None, format!("{tool} had findings, and no longer runs")));
            }
        }
    }
    found
}

fn lost_files(
    sides: Sides,
    was: &BTreeSet<Utf8PathBuf>,
    is: &BTreeSet<Utf8PathBuf>,
    what: &str,
) -> Option<Finding> {
    // With no files at all, the tool did not run, and its own gate says so.
    if is.is_empty() {
        return None;
    }
    let is_still_code =
        |path: &&Utf8PathBuf| sides.after.tree.role(path).is_some_and(Role::is_code);
    let lost: Vec<&Utf8PathBuf> = was.difference(is).filter(is_still_code).collect();
    Some(config_change(Some(lost.first()?), format!("{what} {} any more", text::list(&lost, 5))))
}
