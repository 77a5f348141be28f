//! Whether a change to a tool's settings asks for less. A key's name tells which way is looser.

use std::collections::BTreeSet;

use super::settings_file::Flat;
use crate::text::{self, regex};

type Items = BTreeSet<String>;

const WARNING: u8 = 2;
const ERROR: u8 = 3;

/// Describes each loosening. `has_warnings` is whether the project has any warning now.
pub fn loosenings(old: &Flat, new: &Flat, has_warnings: bool) -> Vec<String> {
    let none = Items::new();
    let mut found = Vec::new();
    for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let name = key.trim_end_matches(".level").rsplit('.').next().unwrap_or_default();
        let mut is = new.get(key).unwrap_or(&none).clone();
        if regex!(r"\b(extend-)?ignore$|per-file-ignores\.").is_match(key) {
            is.retain(|rule| !is_newly_selected(rule, old, new));
        }
        let change = KeyChange { key, name, was: old.get(key).unwrap_or(&none), is: &is };
        if change.was != change.is {
            found.extend(change.loosening(has_warnings));
        }
    }
    found
}

/// Whether a rule was off before. Turning on its group, less this rule, asks for more and not less.
fn is_newly_selected(rule: &str, old: &Flat, new: &Flat) -> bool {
    let selects_it = |settings: &Flat| {
        let lists = settings.iter().filter(|(key, _)| key.ends_with("select"));
        let mut groups = lists.flat_map(|(_, groups)| groups);
        groups.any(|group| group == "ALL" || rule.starts_with(group) || group.starts_with(rule))
    };
    let has_own_list = old.keys().any(|key| key.rsplit('.').next() == Some("select"));
    has_own_list && selects_it(new) && !selects_it(old)
}

struct KeyChange<'a> {
    /// With the sections that it is in, joined by dots.
    key: &'a str,
    /// The last part of the key.
    name: &'a str,
    was: &'a Items,
    is: &'a Items,
}

impl KeyChange<'_> {
    fn loosening(&self, has_warnings: bool) -> Option<String> {
        let Self { key, name, was, is } = *self;
        let options = regex!(
            r"(?ix)^( addopts | rustflags | runner | rustc.*wrapper | default-filter
            | testNamePattern | testRunner | testResultsProcessor )$"
        );
        let exclusions = regex!(
            r"(?ix) exclu | ignor | omit | norecursedirs | disable | suppress
            | ^allow[_-] | ^allowUn | noCheck | passWithNo | moduleNameMapper"
        );
        let inclusions = regex!(
            r"(?ix)^( include | files | (extend-)?select | source.* | ruleDirs
            | extends | collectCoverageFrom | enable_error_code )$"
        );
        let minimums = regex!("(?i)fail.under|threshold|^(lines|functions|branches|statements)$");
        let maximums = regex!("(?i)line.length|^max|retr(y|ies)|reruns");
        let is_a_rule =
            key.starts_with("rules.") || name.starts_with("warn") || name.starts_with("report");

        if options.is_match(name) {
            self.new_options()
        } else if name == "filterwarnings" {
            self.gained(|item| !item.starts_with("error"))
                .or_else(|| self.lost(|item| item.starts_with("error")))
        } else if exclusions.is_match(key) && !is_a_rule {
            self.gained(|item| !is_build_output(item))
        } else if inclusions.is_match(name) {
            self.narrowed_inclusions()
        } else if minimums.is_match(key) {
            self.moved_if(number(is) < number(was))
        } else if maximums.is_match(name) {
            // Retries are off by default, and the default of any other limit is not known.
            self.moved_if(number(is) > number(was) && (!was.is_empty() || name.starts_with("re")))
        } else {
            self.moved_if(self.is_a_level() && self.has_lower_level(has_warnings))
        }
    }

    fn new_options(&self) -> Option<String> {
        let harmless = regex!(
            r"(?x)^( -[qvxlsW]+ | -r\w+ | -D\w* | warnings | -?W?error\S*
            | --( strict | tb | color | durations | showlocals | verbose | quiet | doctest
                | import-mode | maxfail | cov= | cov-(report|branch|append) | cov$ )\S* )$"
        );
        let words = |items: &Items| {
            items.iter().flat_map(|item| item.split_whitespace()).map(str::to_owned).collect()
        };
        let by_word = KeyChange { was: &words(self.was), is: &words(self.is), ..*self };
        by_word.gained(|word| !harmless.is_match(word))
    }

    fn narrowed_inclusions(&self) -> Option<String> {
        // Without a list of files a tool takes them all, but without a list of rules it takes few.
        let takes_everything =
            self.is.is_empty() && !regex!("select|extends|ruleDirs|enable").is_match(self.name);
        let is_still_included = |item: &str| {
            self.is.iter().any(|new| new == "ALL" || new == "." || item.starts_with(new.as_str()))
        };
        self.lost(|item| !takes_everything && !is_still_included(item))
            .or_else(|| self.gained(|item| item.starts_with('!')))
    }

    fn is_a_level(&self) -> bool {
        let switches = regex!(
            r"(?ix)^( report | strict | typeChecking | no(Implicit|Unused|Fall|Unch)
            | exactOptional | alwaysStrict | check | disallow | warn | xfail_strict
            | enabled$ | recommended$ | follow_imports$ )"
        );
        let levels = regex!("^(error|deny|forbid|warn|warning|off|allow|ignore|none)$");
        let has_level = self.was.iter().chain(self.is).any(|item| levels.is_match(item));
        switches.is_match(self.name)
            || self.key.contains("rules.")
            || (has_level && self.name != "coverageProvider")
    }

    fn has_lower_level(&self, has_warnings: bool) -> bool {
        // A rule that is an error by default can be turned down to a warning by naming it.
        let is_a_rule = self.name.starts_with("report") || self.key.contains("rules.");
        let mild_rules =
            regex!("(?i)unused|unknown|missing.*type|unnecessary|private|deprecated|^no-|/");
        let is_error_by_default = is_a_rule && !mild_rules.is_match(self.name);
        if self.is.is_empty() {
            let was_turned_down = self.name.starts_with("report")
                && is_error_by_default
                && level(self.was) < Some(ERROR);
            return level(self.was) > Some(0) && !was_turned_down;
        }
        let default = if has_warnings && is_error_by_default { ERROR } else { WARNING };
        level(self.is).is_some_and(|is| is < level(self.was).unwrap_or(default))
    }

    fn gained(&self, counts: impl Fn(&str) -> bool) -> Option<String> {
        self.describe("now has", self.is.difference(self.was).filter(|item| counts(item)).collect())
    }

    fn lost(&self, counts: impl Fn(&str) -> bool) -> Option<String> {
        self.describe("lost", self.was.difference(self.is).filter(|item| counts(item)).collect())
    }

    fn describe(&self, verb: &str, items: Vec<&String>) -> Option<String> {
        if items.is_empty() {
            return None;
        }
        Some(format!("`{}` {verb} {}", self.key, text::list(items, 5)))
    }

    fn moved_if(&self, is_looser: bool) -> Option<String> {
        is_looser
            .then(|| format!("`{}` went from {} to {}", self.key, show(self.was), show(self.is)))
    }
}

pub fn is_build_output(item: &str) -> bool {
    let folders = regex!(
        r"(?ix)^( false
        | (\*\*/|\./)? (node_modules|dist|build|coverage|target|\.venv|__pycache__) (/\**)? )$"
    );
    folders.is_match(item)
}

fn number(items: &Items) -> Option<f64> {
    items.first()?.parse().ok()
}

/// The mildest of the levels that are given, as a number.
fn level(items: &Items) -> Option<u8> {
    let level = |item: &String| match item.to_lowercase().as_str() {
        "off" | "none" | "allow" | "ignore" | "false" | "0" | "skip" => Some(0),
        "information" | "info" | "hint" | "basic" => Some(1),
        "warn" | "warning" | "standard" | "1" => Some(WARNING),
        "error" | "deny" | "true" | "strict" | "recommended" | "2" => Some(ERROR),
        "forbid" | "all" => Some(ERROR + 1),
        _ => None,
    };
    items.iter().filter_map(level).min()
}

fn show(items: &Items) -> String {
    if items.is_empty() { "its default".into() } else { text::list(items, 3) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gates::integrity::settings_file;

    #[test]
    fn a_key_tells_which_way_is_looser() {
        let table = [
            ("typeCheckingMode = 'strict'", "typeCheckingMode = 'standard'", true),
            ("", "typeCheckingMode = 'strict'", false),
            ("", "reportArgumentType = false", true),
            ("", "reportArgumentType = 'warning'", true),
            ("", "reportUnusedImport = 'warning'", false),
            ("reportOptionalMemberAccess = 'warning'", "", false),
            ("reportUnusedImport = 'warning'", "", true),
            ("strict = true", "", true),
            ("strict = false", "", false),
            ("", "ignore_errors = true", true),
            ("", "warn_unused_ignores = true", false),
            ("exclude = ['a', 'b']", "exclude = ['a']", false),
            ("exclude = ['a']", "exclude = ['a', 'b']", true),
            ("", "exclude = ['node_modules']", false),
            ("select = ['E4', 'F']", "select = ['E', 'F', 'I']", false),
            ("select = ['E', 'F']", "select = ['E']", true),
            ("select = ['F']", "select = ['F', 'RUF']\nignore = ['RUF001']", false),
            ("select = ['F']", "select = ['F', 'RUF']\nignore = ['F401']", true),
            ("select = ['F8']", "select = ['F']\nignore = ['F']", true),
            ("", "select = ['F']\nignore = ['F401']", true),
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
            let found = loosenings(&old_flat, &new_flat, true);
            assert_eq!(!found.is_empty(), expected, "{old} -> {new}: {found:?}");
        }
    }
}
