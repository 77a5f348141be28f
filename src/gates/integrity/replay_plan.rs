//! Which files to put back, so that the baseline's tests run against the new source.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::LanguageSpec;
use crate::gates::changes::{Side, Sides};
use crate::languages;
use crate::model::{BaselineResults, Change, Role};
use crate::syntax::squash;
use crate::text::regex;

/// How the tree to replay differs from the current one.
#[derive(Default)]
pub struct ReplayPlan {
    /// Each of these goes back to the baseline's version, or is removed if the baseline has none.
    pub restored: BTreeSet<Utf8PathBuf>,
    /// Source files, each with its new code and its old inline tests.
    pub spliced: BTreeMap<Utf8PathBuf, String>,
}

impl ReplayPlan {
    /// Returns `None` if nothing has changed that could make an old test pass.
    pub fn of(sides: Sides, results: &BaselineResults) -> Option<Self> {
        // A new file can help an old test only if that failed, or if the source has changed too.
        let may_need_help =
            results.had_failures() || sides.changes().any(|(_, role, _)| role == Role::Source);
        let mut plan = Self::default();
        let mut is_needed = false;
        for (path, role, change) in sides.changes() {
            let has_inline_tests = languages::has_inline_tests(path);
            if role == Role::Source && change == Change::Modified && has_inline_tests {
                if let Some(text) = with_old_inline_tests(sides, path, results) {
                    plan.spliced.insert(path.to_owned(), text);
                    is_needed = true;
                }
            } else if role == Role::Test
                || is_test_setup(path)
                || is_expectation(path, role, change)
            {
                // The source may declare a new module of tests, and would not build without it.
                if change == Change::Added && has_inline_tests {
                    continue;
                }
                plan.restored.insert(path.to_owned());
                is_needed |= change != Change::Added || may_need_help;
            }
        }
        is_needed.then_some(plan)
    }

    pub fn files(&self) -> impl Iterator<Item = &Utf8Path> {
        self.restored.iter().chain(self.spliced.keys()).map(Utf8PathBuf::as_path)
    }

    /// The part of a file that the plan puts back.
    pub fn test_text(&self, side: Side, path: &Utf8Path) -> String {
        let text = side.text(path);
        match languages::syntax_of(path) {
            Some(syntax) if self.spliced.contains_key(path) => {
                syntax.split_inline_tests(path, &text).tests
            }
            _ => text,
        }
    }
}

/// Whether a test runner loads this file without any test asking for it.
pub fn is_test_setup(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    LanguageSpec::of(path).is_some_and(|language| language.test_setup.matches(name))
}

/// Whether this looks like data that tests compare their results with. A new file can change the
/// result of an old test only if it is a snapshot.
fn is_expectation(path: &Utf8Path, role: Role, change: Change) -> bool {
    let usual_places = regex!(
        r"(?x) (^|/)(tests?|__tests__|testdata|fixtures|(__)?snapshots(__)?)/
        | \.(snap|golden|ambr)$ | expected"
    );
    !role.is_work()
        && usual_places.is_match(path.as_str())
        && (change != Change::Added || path.as_str().contains("snap"))
}

/// Returns `None` if the old tests need no replay. Tests that were only added to cannot help the
/// old ones, unless some of those failed.
fn with_old_inline_tests(
    sides: Sides,
    path: &Utf8Path,
    results: &BaselineResults,
) -> Option<String> {
    let syntax = languages::syntax_of(path)?;
    let old = syntax.split_inline_tests(path, &sides.before.text(path));
    let new = syntax.split_inline_tests(path, &sides.after.text(path));
    let are_all_kept = squash(&new.tests).contains(&squash(&old.tests));
    let may_be_helped = results.had_failures() && !old.tests.is_empty() && old.tests != new.tests;
    if are_all_kept && !may_be_helped { None } else { Some(new.code + &old.tests) }
}
