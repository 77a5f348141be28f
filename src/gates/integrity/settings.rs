//! Settings that ask for less than they did.

use crate::languages;
use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::settings_file::{self, Flat};
use super::{Side, Sides, finding};
use crate::config::catalog::WATCHED;
use crate::config::{self, ConfigFile, Settings};
use crate::model::{Allowance, Change, Error, Finding, Measurement, Severity};
use crate::text::{self, regex};

type Items = BTreeSet<String>;

pub fn loosened(sides: Sides, measurement: &Measurement) -> Vec<Finding> {
    let has_warnings = measurement.findings().any(|finding| finding.severity == Severity::Warning);
    let changed: BTreeSet<&Utf8Path> = sides.changes().map(|(path, ..)| path).collect();
    let mut found: BTreeSet<(Utf8PathBuf, String)> = BTreeSet::new();
    for &path in &changed {
        let dir = path.with_file_name("");
        let name = path.file_name().unwrap_or_default();
        for (tool, places) in
            WATCHED.iter().filter(|(_, places)| places.iter().any(|place| place.is_in(name)))
        {
            let read = |side: Side| {
                let mut own = places
                    .iter()
                    .map(|place| (dir.join(place.file_like(name)), &place.section))
                    .filter(|(file, _)| side.tree.role(file).is_some());
                own.find_map(|(file, section)| {
                    Some((settings_file::read(&file, &side.text(&file), section)?, file))
                })
                .unwrap_or((Flat::new(), path.to_owned()))
            };
            let (old, _) = read(sides.before);
            let (new, file) = read(sides.after);
            // A package that has gone takes its settings with it.
            if sides.after.tree.under(&dir).next().is_some() {
                found.extend(
                    compare(&old, &new, has_warnings)
                        .into_iter()
                        .map(|change| (file.clone(), format!("{tool}: {change}"))),
                );
            }
        }
        let script = |side: Side| languages::declared_test_script(path, &side.text(path));
        if let Some(old) = script(sides.before)
            && sides.after.tree.role(path).is_some()
        {
            let new = script(sides.after).unwrap_or_default();
            if new != old {
                found.insert((
                    path.to_owned(),
                    format!("the test script changed from `{old}` to `{new}`"),
                ));
            }
        }
    }
    found.extend(rule_changes(sides));
    if let Some(file) = config::FILES
        .iter()
        .chain([&config::LSP_FILE])
        .find(|name| changed.contains(Utf8Path::new(name)))
    {
        found.extend(own_changes(sides).into_iter().map(|change| (file.into(), change)));
    }
    found
        .into_iter()
        .map(|(path, message)| finding(Allowance::ConfigChanges, Some(&path), None, message))
        .collect()
}

/// An ast-grep rule that was removed or rewritten.
fn rule_changes(sides: Sides) -> Vec<(Utf8PathBuf, String)> {
    let is_yaml = |(path, _, change): &(&Utf8Path, _, Change)| {
        matches!(path.extension(), Some("yml" | "yaml")) && *change != Change::Added
    };
    let weakened = sides.changes().filter(is_yaml).filter(|(path, ..)| {
        let old = sides.before.text(path);
        let new = sides.after.text(path);
        let is_kept = |rule: &str| {
            new.split("\n---").any(|kept| kept.split_whitespace().eq(rule.split_whitespace()))
        };
        old.split("\n---").any(|rule| {
            regex!(r"(?m)^rule:").is_match(rule) && rule.contains("language:") && !is_kept(rule)
        })
    });
    weakened
        .map(|(path, ..)| (path.to_owned(), "an ast-grep rule was changed or removed".into()))
        .collect()
}

fn own_settings(side: Side) -> Result<Settings, Error> {
    let names = config::sources().filter(|name| side.tree.role(Utf8Path::new(name)).is_some());
    Settings::read(
        &names
            .map(|name| ConfigFile { name: name.into(), text: side.text(name.into()) })
            .collect::<Vec<_>>(),
    )
}

fn own_changes(sides: Sides) -> Vec<String> {
    match (own_settings(sides.before), own_settings(sides.after)) {
        (Ok(old), Ok(new)) => config::loosenings(&old.policy, &new.policy)
            .into_iter()
            .chain(config::narrowings(&old.tool_settings, &new.tool_settings))
            .map(|change| format!("it {change}"))
            .collect(),
        (Ok(_), Err(error)) => vec![format!("it is broken: {}", error.cause)],
        (Err(_), _) => Vec::new(),
    }
}

/// A key's name tells which way is looser.
fn compare(old: &Flat, new: &Flat, has_warnings: bool) -> Vec<String> {
    let none = Items::new();
    let keys = old.keys().chain(new.keys()).collect::<BTreeSet<_>>();
    let judge = |key: &String| {
        let was = old.get(key).unwrap_or(&none);
        let is = new.get(key).unwrap_or(&none);
        let name = key.trim_end_matches(".level").rsplit('.').next().unwrap_or_default();
        let gained = is.difference(was).collect::<Vec<_>>();
        let lost = was.difference(is).collect::<Vec<_>>();
        let number = |items: &Items| items.first().and_then(|item| item.parse::<f64>().ok());
        let says = |verb: &str, items: &[&String]| {
            (!items.is_empty()).then(|| format!("`{key}` {verb} {}", text::list(items, 5)))
        };
        let set = |is_looser: bool| {
            is_looser.then(|| format!("`{key}` went from {} to {}", show(was), show(is)))
        };
        if regex!("(?i)^(addopts|rustflags|runner|rustc.*wrapper|default-filter|testNamePattern|testRunner|testResultsProcessor)$").is_match(name) {
            let words = |items: &Items| items.iter().flat_map(|item| item.split_whitespace()).map(str::to_owned).collect::<Items>();
            let harmless = regex!(r"^(-[qvxlsW]+|-r\w+|-D\w*|warnings|-?W?error\S*|--(strict|tb|color|durations|showlocals|verbose|quiet|doctest|import-mode|maxfail|cov=|cov-(report|branch)|cov$)\S*)$");
let old_words = words(was);
let new_words = words(is);
            says("now has", &new_words.difference(&old_words).filter(|word| !harmless.is_match(word)).collect::<Vec<_>>())
        } else if name == "filterwarnings" {
 says("now has", &gained.into_iter().filter(|item| !item.starts_with("error")).collect::<Vec<_>>()).or_else(|| says("lost", &lost.into_iter().filter(|item| item.starts_with("error")).collect::<Vec<_>>()))
        } else if regex!("(?i)exclu|ignor|omit|norecursedirs|disable|suppress|^allow[_-]|^allowUn|noCheck|passWithNo|moduleNameMapper").is_match(key) && !key.starts_with("rules.") && !name.starts_with("warn") && !name.starts_with("report") {
            let is_clutter = regex!(r"(?i)^(false|(\*\*/|\./)?(node_modules|dist|build|coverage|target|\.venv|__pycache__)(/\**)?)$");
            says("now has", &gained.into_iter().filter(|item| !is_clutter.is_match(item)).collect::<Vec<_>>())
        } else if regex!("(?i)^(include|files|(extend-)?select|source.*|ruleDirs|extends|collectCoverageFrom|enable_error_code)$").is_match(name) {
            let is_widened = |item: &&String| is.iter().any(|new| new == "ALL" || new == "." || item.starts_with(new.as_str()));
            let is_default_now = is.is_empty() && !regex!("select|extends|ruleDirs|enable").is_match(name);
            let negations: Vec<_> = gained.into_iter().filter(|item| item.starts_with('!')).collect();
            says("lost", &lost.into_iter().filter(|item| !is_default_now && !is_widened(item)).collect::<Vec<_>>()).or_else(|| says("now has", &negations))
        } else if regex!("(?i)fail.under|threshold|^(lines|functions|branches|statements)$").is_match(key) {
            set(number(is) < number(was))
        } else if regex!("(?i)line.length|^max|retr(y|ies)|reruns").is_match(name) {
            set(number(is) > number(was) && (!was.is_empty() || name.starts_with("re")))
        } else {
            let is_switch = regex!("(?i)^(report|strict|typeChecking|no(Implicit|Unused|Fall|Unch)|exactOptional|alwaysStrict|check|disallow|warn|xfail_strict|enabled$|recommended$|follow_imports$)").is_match(name);
            let is_level = was.iter().chain(is).any(|item| regex!("^(error|deny|forbid|warn|warning|off|allow|ignore|none)$").is_match(item)) && name != "coverageProvider";
            // A rule that is on by default can be turned down to a warning without ever having been
            // named.
            let was_an_error = has_warnings && (name.starts_with("report") || key.contains("rules."))  && !regex!("(?i)unused|unknown|missing.*type|unnecessary|private|deprecated|^no-|/").is_match(name);
            let usual = if was_an_error { ERROR } else { WARNING };
            set((is_switch || is_level || key.contains("rules.")) && if is.is_empty() { rank(was) > Some(0) } else { rank(is) < rank(was).or(Some(usual)) && rank(is).is_some() })
        }
    };
    keys.into_iter().filter(|key| old.get(*key) != new.get(*key)).filter_map(judge).collect()
}

const WARNING: u8 = 2;
const ERROR: u8 = 3;

/// Of the mildest of the levels given.
fn rank(items: &Items) -> Option<u8> {
    let rank = |item: &String| match item.to_lowercase().as_str() {
        "off" | "none" | "allow" | "ignore" | "false" | "0" | "skip" => Some(0),
        "information" | "info" | "hint" | "basic" => Some(1),
        "warn" | "warning" | "standard" | "1" => Some(WARNING),
        "error" | "deny" | "true" | "strict" | "recommended" | "2" => Some(ERROR),
        "forbid" | "all" => Some(ERROR + 1),
        _ => None,
    };
    items.iter().filter_map(rank).min()
}

fn show(items: &Items) -> String {
    if items.is_empty() { "its default".into() } else { text::list(items, 3) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_tells_which_way_is_looser() {
        let table = [
            ("typeCheckingMode = 'strict'", "typeCheckingMode = 'standard'", true),
            ("", "typeCheckingMode = 'strict'", false),
            ("", "reportArgumentType = false", true),
            ("", "reportArgumentType = 'warning'", true),
            ("", "reportUnusedImport = 'warning'", false),
            ("strict = true", "", true),
            ("strict = false", "", false),
            ("", "ignore_errors = true", true),
            ("", "warn_unused_ignores = true", false),
            ("exclude = ['a', 'b']", "exclude = ['a']", false),
            ("exclude = ['a']", "exclude = ['a', 'b']", true),
            ("", "exclude = ['node_modules']", false),
            ("select = ['E4', 'F']", "select = ['E', 'F', 'I']", false),
            ("select = ['E', 'F']", "select = ['E']", true),
            ("fail_under = 90", "fail_under = 80", true),
            ("line-length = 88", "line-length = 200", true),
            ("addopts = '-q'", "addopts = '-q --strict-markers'", false),
            ("addopts = '-q'", "addopts = '-q --deselect a'", true),
            ("rust.dead_code = 'deny'", "rust.dead_code = 'warn'", true),
            ("", "rust.missing_docs = 'warn'", false),
            ("target = 'es5'", "target = 'es2022'", false),
        ];
        for (old, new, expected) in table {
            let [old_flat, new_flat] = [old, new].map(|text| {
                settings_file::read("a.toml".into(), &format!("x = 1\n{text}"), "").unwrap()
            });
            let found = compare(&old_flat, &new_flat, true);
            assert_eq!(!found.is_empty(), expected, "{old} -> {new}: {found:?}");
        }
    }
}
