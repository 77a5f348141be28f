//! Finds the baseline's tests of which supplied reports have no result, as when a shard left them out.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::{AhoCorasick, Match};
use camino::Utf8Path;

use super::usage::declared_in;
use super::{Sides, finding};
use crate::config::catalog::LanguageSpec;
use crate::languages::{self, checker};
use crate::model::{Allowance, Finding, Hash, Integrity, Measurement, Role, TestId};
use crate::syntax::DeclaredTest;
use crate::text::{self, regex};

const ACTION: &str = "Find the shard that should have run it, or supply that shard's report. If \
                      these jobs leave tests out on purpose, add `--allow missing-tests`.";

pub fn find(sides: Sides, measured: &Measurement, found: &mut Integrity) {
    let is_readable = measured.tests.iter().all(|reading| reading.outcome.is_ok());
    if !is_readable {
        return;
    }
    let declared = lasting_tests(sides);
    let results = count_results(
        declared.keys().map(String::as_str).collect(),
        measured.cases().map(|case| &case.id),
    );

    // A name that two suites share does not tell which of them ran.
    let mut reported_suites = BTreeSet::new();
    for (files, count) in declared.values().zip(&results) {
        let suites: BTreeSet<_> = files.iter().map(|path| suite_of(path)).collect();
        if *count > 0 && (suites.len() == 1 || *count >= files.len()) {
            reported_suites.extend(suites);
        }
    }

    let mut missing: BTreeMap<&Utf8Path, Vec<&str>> = BTreeMap::new();
    let mut other_suites: BTreeSet<&Utf8Path> = BTreeSet::new();
    for ((name, files), count) in declared.iter().zip(results) {
        let (files, others): (Vec<&Utf8Path>, Vec<&Utf8Path>) =
            files.iter().partition(|path| reported_suites.contains(&suite_of(path)));
        other_suites.extend(others);
        if count < files.len() {
            // A report need not say which file a test is in, so the file's name is only a hint.
            let has_result = |path: &Utf8Path| {
                let stem = path.file_stem().unwrap_or_default();
                measured
                    .cases()
                    .any(|case| case.id.title.contains(stem) && case.id.title.contains(name))
            };
            let path = files.iter().find(|path| count == 0 || !has_result(path));
            missing.entry(path.unwrap_or(&files[0])).or_default().push(name);
        }
    }

    for (path, names) in missing {
        let message = format!(
            "the supplied reports have no result for {} that the base had: {}",
            text::count(names.len(), "test"),
            text::list(&names, 5)
        );
        let finding = finding(Allowance::MissingTests, Some(path), None, message);
        found.findings.push(Finding { action: Some(ACTION.into()), ..finding });
    }
    if !other_suites.is_empty() {
        found.notes.push(format!(
            "The supplied reports have no test of the suite of {}. Another job is taken to run it.",
            text::list(&other_suites, 5)
        ));
    }
}

/// The name of each test, with its file once for each declaration that the baseline has too. A new
/// test has no files, and is listed so that its result is not taken for another's.
fn lasting_tests<'a>(sides: Sides<'a>) -> BTreeMap<String, Vec<&'a Utf8Path>> {
    let mut tests: BTreeMap<String, Vec<&Utf8Path>> = BTreeMap::new();
    for (path, role) in sides.after.tree.under("".into()) {
        let may_have_tests =
            role == Role::Test || (role.is_code() && languages::has_inline_tests(path));
        if !may_have_tests || checker::is_sample(path) {
            continue;
        }
        let old: BTreeSet<String> =
            declared_in(sides.before, path).into_iter().map(|test| test.name).collect();
        for test in declared_in(sides.after, path) {
            if test.name.is_empty() {
                continue;
            }
            let files = tests.entry(reported_name(path, &test)).or_default();
            if old.contains(&test.name) && is_reported_by_name(&test) {
                files.push(path);
            }
        }
    }
    tests
}

/// Rails turns `test "adds numbers"` into the method `test_adds_numbers`.
fn reported_name(path: &Utf8Path, test: &DeclaredTest) -> String {
    if path.extension() == Some("rb") && regex!(r"^test\b").is_match(&test.text) {
        return format!("test_{}", regex!(r"\s+").replace_all(&test.name, "_"));
    }
    test.name.clone()
}

/// A report has another name for a test whose title is computed, and may have none for one that is skipped.
fn is_reported_by_name(test: &DeclaredTest) -> bool {
    !test.may_skip
        && !regex!(r"[%$#\\{]").is_match(&test.name)
        && !regex!("cfg|DisplayName|Parameterized|Repeated|TestFactory").is_match(&test.attributes)
}

/// A project may test each language in a job of its own, and likewise its slow kinds of tests.
fn suite_of(path: &Utf8Path) -> (Option<&'static str>, Option<&str>) {
    let kind = regex!(r"(?i)e2e|cypress|playwright|bench|example|fuzz|integration|acceptance")
        .find_iter(path.as_str())
        .last();
    (LanguageSpec::of(path).map(|language| language.name.as_str()), kind.map(|kind| kind.as_str()))
}

/// For each name, how many tests of that name have a result. A test's parameters do not make it several.
fn count_results<'a>(names: Vec<&str>, results: impl Iterator<Item = &'a TestId>) -> Vec<usize> {
    let mut tests = vec![BTreeSet::new(); names.len()];
    let Ok(finder) = AhoCorasick::new(names) else { return Vec::new() };
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    for id in results {
        // minitest numbers its specs, and pytest's parameters may hold any word.
        let title = regex!(r"test_\d{4}_|(\btest\w*)\[.*\]$").replace(&id.title, "$1");
        let is_whole = |found: &Match| {
            !title[..found.start()].ends_with(is_in_word)
                && !title[found.end()..].starts_with(is_in_word)
        };
        // A test's own name comes after those of its file and its groups.
        let mentions = finder.find_overlapping_iter(title.as_ref()).filter(is_whole);
        if let Some(own) = mentions.max_by_key(|found| (found.end(), found.len())) {
            tests[own.pattern().as_usize()]
                .insert((Hash::of(&title[..own.end()]), id.namesakes_before));
        }
    }
    tests.iter().map(BTreeSet::len).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(&["test_add"], &["a::test_add[1]", "a::test_add[2]", "b::test_add"], &[2])]
    #[case(&["test_add"], &["a::test_add_more"], &[0])]
    #[case(&["test_add", "test_run"], &["a::test_run[test_add]"], &[0, 1])]
    #[case(&["adds"], &["shop.CoreTest::adds()"], &[1])]
    #[case(&["adds"], &["tests::adds::case_1", "tests::adds::case_2"], &[1])]
    #[case(&["adds"], &["Sums::test_0001_adds"], &[1])]
    #[case(&["adds", "adds negatives"], &["sums > adds negatives"], &[0, 1])]
    #[case(&["sums", "adds"], &["sums > adds"], &[0, 1])]
    fn a_result_counts_for_the_test_that_it_is_of(
        #[case] names: &[&str],
        #[case] titles: &[&str],
        #[case] counts: &[usize],
    ) {
        let ids = Vec::from_iter(titles.iter().map(|title| TestId::from(*title)));
        assert_eq!(count_results(names.to_vec(), ids.iter()), counts);
    }
}
