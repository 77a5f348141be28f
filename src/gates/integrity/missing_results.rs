//! Finds the baseline's tests of which supplied reports have no result, as when a shard left them out.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use camino::Utf8Path;

use super::usage::declared_in;
use super::{Sides, finding};
use crate::config::catalog::LanguageSpec;
use crate::languages::{self, checker};
use crate::model::{Allowance, Finding, Integrity, Measurement, Role};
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
    let titles = measured.cases().map(|case| case.id.title.as_str());
    let results = count_mentions(declared.keys().map(String::as_str).collect(), titles);

    let mut missing: BTreeMap<&Utf8Path, Vec<&str>> = BTreeMap::new();
    let mut reported_suites = BTreeSet::new();
    for ((name, files), count) in declared.iter().zip(results) {
        if count > 0 {
            reported_suites.extend(files.iter().map(|path| suite_of(path)));
        }
        if count < files.len() {
            // A report need not say which file a test is in, so the file's name is only a hint.
            let has_result = |path: &&&Utf8Path| {
                let stem = path.file_stem().unwrap_or_default();
                measured
                    .cases()
                    .any(|case| case.id.title.contains(stem) && case.id.title.contains(name))
            };
            let path = files.iter().find(|path| count == 0 || !has_result(path));
            missing.entry(path.unwrap_or(&files[0])).or_default().push(name);
        }
    }

    let mut other_suites = Vec::new();
    for (path, names) in missing {
        if !reported_suites.contains(&suite_of(path)) {
            other_suites.push(path);
            continue;
        }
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

/// The name of each test that both sides declare, with its file once for each declaration.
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
            if old.contains(&test.name) && is_reported_by_name(&test) {
                tests.entry(test.name).or_default().push(path);
            }
        }
    }
    tests
}

/// A report has another name for a test whose title is computed, and may have none for one that is skipped.
fn is_reported_by_name(test: &DeclaredTest) -> bool {
    !test.may_skip
        && !test.name.is_empty()
        && !regex!(r"[%$#\\{]").is_match(&test.name)
        && !regex!("cfg|DisplayName|Parameterized|Repeated|TestFactory").is_match(&test.attributes)
}

/// A project may test each language in a job of its own, and likewise its slow kinds of tests.
fn suite_of(path: &Utf8Path) -> (Option<&'static str>, Option<&str>) {
    let kind = regex!(r"(?i)e2e|cypress|playwright|bench|example|fuzz|integration|acceptance")
        .find(path.as_str());
    (LanguageSpec::of(path).map(|language| language.name.as_str()), kind.map(|kind| kind.as_str()))
}

/// For each name, how many of the titles have it as whole words.
fn count_mentions<'a>(names: Vec<&str>, titles: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let mut counts = vec![0; names.len()];
    let Ok(finder) = AhoCorasick::new(names) else { return counts };
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    for title in titles {
        let mut mentioned = BTreeSet::new();
        for found in finder.find_overlapping_iter(title) {
            if !title[..found.start()].ends_with(is_in_word)
                && !title[found.end()..].starts_with(is_in_word)
            {
                mentioned.insert(found.pattern().as_usize());
            }
        }
        for index in mentioned {
            counts[index] += 1;
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("test_add", "tests.test_core::test_add[1-2]", 1)]
    #[case("test_add", "tests.test_core::test_add_more", 0)]
    #[case("adds", "shop.CoreTest::adds()", 1)]
    #[case("adds", "app::tests::adds::case_1", 1)]
    #[case("adds numbers", "core.test.js::sums > adds numbers", 1)]
    #[case("adds", "adds::adds", 1)]
    fn a_name_counts_once_where_it_stands_whole(
        #[case] name: &str,
        #[case] title: &str,
        #[case] count: usize,
    ) {
        assert_eq!(super::count_mentions(vec![name], [title].into_iter()), [count]);
    }
}
