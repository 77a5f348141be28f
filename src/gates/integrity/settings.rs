//! Settings that ask for less than they did.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::settings_file::{self, Flat};
use super::{Side, Sides, finding, setting_keys, setting_phrases};
use crate::config::catalog::{SettingsPlace, WATCHED};
use crate::config::{self, ConfigFile, Settings};
use crate::declared::{self, Invocation};
use crate::languages;
use crate::model::{Allowance, Change, Error, Finding, Measurement, Policy, Role, Severity};
use crate::text::regex;

pub fn loosened(
    sides: Sides,
    measurement: &Measurement,
    loosenings: fn(&Policy, &Policy) -> Vec<String>,
) -> Vec<Finding> {
    let has_warnings = measurement.findings().any(|finding| finding.severity == Severity::Warning);
    let mut found: BTreeSet<(Utf8PathBuf, String)> = BTreeSet::new();
    for (path, _, change) in sides.changes() {
        found.extend(tool_changes(sides, path, has_warnings));
        // A part of the project that has gone takes its settings with it.
        if sides.after.tree.under(&path.with_file_name("")).next().is_some() {
            let changes = setting_phrases::loosenings(path, sides.before, sides.after);
            found.extend(changes.into_iter().map(|change| (path.to_owned(), change)));
        }
        found.extend(test_script_change(sides, path).map(|message| (path.to_owned(), message)));
        if change != Change::Added && has_lost_rule(sides, path) {
            found.insert((path.to_owned(), "an ast-grep rule was changed or removed".into()));
        }
    }
    found.extend(dropped_checks(sides));
    let mut own_files = config::FILES.iter().chain([&config::LSP_FILE]);
    if let Some(file) = own_files.find(|name| sides.changes().any(|(path, ..)| path == **name)) {
        found
            .extend(own_changes(sides, loosenings).into_iter().map(|change| (file.into(), change)));
    }
    let describe = |(path, message): (Utf8PathBuf, String)| {
        finding(Allowance::ConfigChanges, Some(&path), None, message)
    };
    found.into_iter().map(describe).collect()
}

/// The loosenings of each tool that may keep its settings in the changed file.
fn tool_changes(sides: Sides, path: &Utf8Path, has_warnings: bool) -> Vec<(Utf8PathBuf, String)> {
    let mut found = Vec::new();
    // A package that has gone takes its settings with it.
    if sides.after.tree.under(&path.with_file_name("")).next().is_none() {
        return found;
    }
    for (tool, places) in WATCHED.iter() {
        if !places.iter().any(|place| place.is_in(path.file_name().unwrap_or_default())) {
            continue;
        }
        let (old, _) = settings_beside(sides.before, path, places);
        let (new, file) = settings_beside(sides.after, path, places);
        for change in setting_keys::loosenings(&old, &new, has_warnings) {
            found.push((file.clone(), format!("{tool}: {change}")));
        }
    }
    found
}

/// A tool's settings in the folder of `path`, with the file that they come from.
fn settings_beside(side: Side, path: &Utf8Path, places: &[SettingsPlace]) -> (Flat, Utf8PathBuf) {
    for place in places {
        let file = path.with_file_name(place.file_like(path.file_name().unwrap_or_default()));
        if side.tree.role(&file).is_some()
            && let Some(settings) = settings_file::read(&file, &side.text(&file), &place.section)
        {
            return (settings, file);
        }
    }
    (Flat::new(), path.to_owned())
}

/// The checks that a changed file used to declare, and that nothing declares in the same words now.
fn dropped_checks(sides: Sides) -> Vec<(Utf8PathBuf, String)> {
    let changed: BTreeSet<&Utf8Path> = sides
        .changes()
        .filter(|(.., change)| *change != Change::Added)
        .map(|(path, ..)| path)
        .collect();
    if !changed.iter().any(|path| declared::may_declare(path)) {
        return Vec::new();
    }
    let homes: BTreeSet<&Utf8Path> =
        changed.iter().filter_map(|path| path.parent()).chain(["".into()]).collect();
    let homes = Vec::from_iter(homes);

    let checks = |side: Side| {
        let read = |path: &Utf8Path| Some(side.text(path));
        let mut all = declared::invocations(side.tree, &homes, &read);
        all.retain(|found| {
            !found.is_implied && (found.is_check() || found.runnable != declared::Runnable::No)
        });
        all
    };
    let new = checks(sides.after);
    let mut found = Vec::new();
    for old in checks(sides.before) {
        let has_code = sides.after.tree.under(&old.dir).next().is_some();
        let is_kept =
            new.iter().any(|new: &Invocation| new.asks_as_much_as(&old, sides.after.tree));
        if changed.contains(old.file.as_path()) && has_code && !is_kept {
            found.push((
                old.file.clone(),
                format!("the check `{}` was changed or removed", old.pasteable()),
            ));
        }
    }
    found
}

fn test_script_change(sides: Sides, path: &Utf8Path) -> Option<String> {
    if sides.after.tree.role(path) != Some(Role::Config) {
        return None;
    }
    let old = languages::declared_test_script(path, &sides.before.text(path))?;
    let new = languages::declared_test_script(path, &sides.after.text(path)).unwrap_or_default();
    (new != old).then(|| format!("the test script changed from `{old}` to `{new}`"))
}

/// Whether an ast-grep rule in this file was removed or rewritten.
fn has_lost_rule(sides: Sides, path: &Utf8Path) -> bool {
    if !matches!(path.extension(), Some("yml" | "yaml")) {
        return false;
    }
    let old = sides.before.text(path);
    let new = sides.after.text(path);
    let is_rule =
        |document: &str| regex!(r"(?m)^rule:").is_match(document) && document.contains("language:");
    let is_kept = |rule: &str| {
        new.split("\n---").any(|kept| kept.split_whitespace().eq(rule.split_whitespace()))
    };
    old.split("\n---").any(|document| is_rule(document) && !is_kept(document))
}

/// How moai-loop's own configuration was loosened.
fn own_changes(sides: Sides, loosenings: fn(&Policy, &Policy) -> Vec<String>) -> Vec<String> {
    let Ok(old) = own_settings(sides.before) else { return Vec::new() };
    let new = match own_settings(sides.after) {
        Ok(new) => new,
        Err(error) => return vec![format!("it is broken: {}", error.cause)],
    };
    let mut changes = loosenings(&old.policy, &new.policy);
    changes.extend(config::narrowings(&old.tool_settings, &new.tool_settings));
    if new.approvers.iter().any(|key| !old.approvers.contains(key)) {
        changes.push("adds a key to `ralph.approvers`".into());
    }
    changes.iter().map(|change| format!("it {change}")).collect()
}

fn own_settings(side: Side) -> Result<Settings, Error> {
    let names = config::sources().filter(|name| side.tree.role(Utf8Path::new(name)).is_some());
    Settings::read(
        &names
            .map(|name| ConfigFile { name: name.into(), text: side.text(name.into()) })
            .collect::<Vec<_>>(),
    )
}
