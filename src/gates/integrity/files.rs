//! Code that is still there, and that the gates no longer see.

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

pub fn hidden(sides: Sides) -> Vec<Finding> {
    let before = sides.before.tree;
    let after = sides.after.tree;
    let mut found = Vec::new();
    let mut ignored: BTreeSet<&Utf8PathBuf> =
        after.unlisted.keys().filter(|path| before.role(path).is_some_and(Role::is_code)).collect();
    for (path, role, change) in sides.changes() {
        if path.file_name() == Some(".gitignore") {
            let old = sides.before.text(path);
            let mut added = GitignoreBuilder::new(path.with_file_name(""));
            sides
                .after
                .text(path)
                .lines()
                .filter(|line| !old.lines().any(|known| known == *line))
                .for_each(|line| _ = added.add_line(None, line));
            let (Ok(added), roles) = (added.build(), Roles::new(&[], &Default::default())) else {
                continue;
            };
            let is_newly_ignored = |file: &&Utf8PathBuf| {
                file.starts_with(added.path())
                    && added.matched_path_or_any_parents(file, false).is_ignore()
            };
            ignored.extend(
                after
                    .unlisted
                    .keys()
                    .filter(is_newly_ignored)
                    .filter(|file| roles.of(file) == Some(Role::Source)),
            );
        } else if change == Change::Modified
            && role == Role::Foreign
            && before.role(path).is_some_and(Role::is_code)
        {
            found.push(config_change(
                Some(path),
                "this file is now marked as generated, so nothing checks it".into(),
            ));
        } else if change == Change::Removed && role == Role::Source {
            let is_it = |(other, entry): &(&Utf8PathBuf, &crate::model::Entry)| {
                entry.role == Role::Foreign
                    && before.role(other).is_none()
                    && (entry.hash == before.files[path].hash
                        || other.file_name() == path.file_name())
            };
            let moved = after.files.iter().find(is_it);
            found.extend(moved.map(|(other, _)| {
                config_change(
                    Some(other),
                    format!("{path} was moved here, where nothing checks it"),
                )
            }));
        }
    }
    found.extend(ignored.into_iter().map(|path| {
        config_change(Some(path), "git now ignores this file, so nothing checks it".into())
    }));
    found
}

pub fn no_longer_measured(
    sides: Sides,
    results: &BaselineResults,
    measurement: &Measurement,
) -> Vec<Finding> {
    let now = BaselineResults::of(measurement);
    let lost = |was: &BTreeSet<Utf8PathBuf>, is: &BTreeSet<Utf8PathBuf>, what: &str| {
        let is_still_there =
            |path: &&Utf8PathBuf| sides.after.tree.role(path).is_some_and(Role::is_code);
        let gone: Vec<&Utf8PathBuf> = was.difference(is).filter(is_still_there).collect();
        let first = gone.first().filter(|_| !is.is_empty())?;
        Some(config_change(Some(first), format!("{what} {} any more", text::list(&gone, 5))))
    };
    let is_clean = measurement.diagnostics.iter().all(|reading| reading.outcome.is_ok());
    let has_same_settings = sides.before.tree.digests.config == sides.after.tree.digests.config;
    let mut found = Vec::from_iter(
        lost(&results.checked, &now.checked, "no checker looks at").filter(|_| is_clean),
    );
    // An edit can leave a file with nothing to cover.
    found.extend(
        lost(&results.counted, &now.counted, "coverage does not count")
            .filter(|_| !has_same_settings),
    );
    let dropped = results.tools_with_findings.iter().filter(|tool| {
        is_clean && !has_same_settings && !now.tools.contains(*tool) && *tool != "ast-grep"
    });
    let is_replaced = |tool: &&String| {
        now.tools.iter().any(|new| {
            crate::config::catalog::TOOLS
                .get(new)
                .is_some_and(|new| new.replaces.as_ref() == Some(*tool))
        })
    };
    found.extend(
        dropped
            .filter(|tool| !is_replaced(tool))
            .map(|tool| config_change(None, format!("{tool} had findings, and no longer runs"))),
    );
    found
}
