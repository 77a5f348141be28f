//! Finds the tests of which supplied reports have no result, as when a shard left them out.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::{AhoCorasick, Match};
use camino::Utf8Path;

use super::usage::declared_in;
use super::{Side, finding};
use crate::config::catalog::LanguageSpec;
use crate::languages::{self, checker};
use crate::model::{Allowance, Finding, Integrity, Measurement, Role, TestId};
use crate::syntax::DeclaredTest;
use crate::text::{self, regex};

const ACTION: &str = "Find the shard that should have run it, or supply that shard's report. If \
                      these jobs leave tests out on purpose, add `--allow missing-tests`.";

/// The tests of one name that have a result. Each is its title without parameters, and a number
/// that tells equal titles apart.
type Results = BTreeSet<(String, u32)>;

pub fn find(side: Side, measured: &Measurement, found: &mut Integrity) {
    if measured.tests.iter().any(|reading| reading.outcome.is_err()) {
        return;
    }
    let declared = tests_by_name(side);
    let names = declared.keys().map(String::as_str).collect();
    let results = results_by_name(names, measured.cases().map(|case| &case.id));

    // A name that two suites share does not tell which of them ran.
    let mut reported_suites = BTreeSet::new();
    for (files, results) in declared.values().zip(&results) {
        let suites: BTreeSet<_> = files.iter().map(|path| suite_of(path)).collect();
        if !results.is_empty() && (suites.len() == 1 || results.len() >= files.len()) {
            reported_suites.extend(suites);
        }
    }

    let mut missing: BTreeMap<&Utf8Path, Vec<&str>> = BTreeMap::new();
    let mut other_suites: BTreeSet<&Utf8Path> = BTreeSet::new();
    for ((name, files), results) in declared.iter().zip(&results) {
        let (files, others): (Vec<&Utf8Path>, Vec<&Utf8Path>) =
            files.iter().partition(|path| reported_suites.contains(&suite_of(path)));
        other_suites.extend(others);
        for path in without_result(&files, results) {
            missing.entry(path).or_default().push(name);
        }
    }

    for (path, names) in missing {
        let message = format!(
            "the supplied reports have no result for {}: {}",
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

/// The name of each test, with its file once for each declaration that must have a result. The
/// other names are listed too, so that their results are not taken for another test's.
fn tests_by_name(side: Side<'_>) -> BTreeMap<String, Vec<&Utf8Path>> {
    let mut tests: BTreeMap<String, Vec<&Utf8Path>> = BTreeMap::new();
    for (path, role) in side.tree.under("".into()) {
        let may_have_tests =
            role == Role::Test || (role.is_code() && languages::has_inline_tests(path));
        if !may_have_tests || checker::is_sample(path) {
            continue;
        }
        let source = side.text(path);
        let may_be_left_out = regex!(r"(?m)^(//go:build|#!\[cfg|pytestmark)|__test__ *= *False")
            .is_match(&source)
            || regex!(r"_(windows|darwin|linux)_test\.go$").is_match(path.as_str());
        for test in declared_in(side, path).iter().filter(|test| !test.name.is_empty()) {
            let files = tests.entry(reported_name(path, test)).or_default();
            let before = source.get(..test.range.start).unwrap_or_default();
            if !may_be_left_out && is_reported_by_name(test) && !is_under_a_condition(before) {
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

/// A report has another name for a test whose title is computed. It may have none for one that is
/// skipped, or that a project's own mark deselects.
fn is_reported_by_name(test: &DeclaredTest) -> bool {
    const USUAL_MARKS: [&str; 6] =
        ["parametrize", "asyncio", "anyio", "usefixtures", "django_db", "filterwarnings"];
    let code = [test.attributes.as_str(), &test.text].concat();
    let mut marks = regex!(r"@(?:pytest\.)?mark\.(\w+)").captures_iter(&code);
    !test.may_skip
        && marks.all(|mark| USUAL_MARKS.contains(&&mark[1]))
        && !regex!(r"@(pytest\.)?fixture").is_match(&code)
        && !regex!(r"[%$#\\{]").is_match(&test.name)
        && !regex!("cfg|DisplayName|Parameterized|Repeated|TestFactory").is_match(&test.attributes)
}

/// Whether the code that follows `before` is indented under an `if` or the like.
fn is_under_a_condition(before: &str) -> bool {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let mut lines = before.rsplit('\n');
    let mut depth = lines.next().map_or(0, indentation);
    for line in lines.filter(|line| !line.trim().is_empty()) {
        if depth == 0 {
            break;
        }
        if indentation(line) < depth {
            if regex!(r"^\s*(\} *)?(if|elif|else|unless|try)\b").is_match(line) {
                return true;
            }
            depth = indentation(line);
        }
    }
    false
}

/// A project may test each language in a job of its own, and likewise its slow kinds of tests.
fn suite_of(path: &Utf8Path) -> (Option<&'static str>, Option<&str>) {
    let kinds = regex!(r"(?i)e2e|cypress|playwright|bench|example|fuzz|integration|acceptance");
    let kind = kinds.find_iter(path.as_str()).last();
    (LanguageSpec::of(path).map(|language| language.name.as_str()), kind.map(|kind| kind.as_str()))
}

fn results_by_name<'a>(names: Vec<&str>, ids: impl Iterator<Item = &'a TestId>) -> Vec<Results> {
    let mut results = vec![Results::new(); names.len()];
    let finder = AhoCorasick::new(names).expect("names that come to less than 2 GB");
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    for id in ids {
        // minitest numbers its specs, and pytest's parameters may hold any word.
        let title = regex!(r"test_\d{4}_|(\btest\w*)\[.*\]$").replace(&id.title, "$1");
        let is_whole = |found: &Match| {
            !title[..found.start()].ends_with(is_in_word)
                && !title[found.end()..].starts_with(is_in_word)
        };
        // A test's own name comes after those of its file and its groups.
        let mentions = finder.find_overlapping_iter(title.as_ref()).filter(is_whole);
        if let Some(own) = mentions.max_by_key(|found| (found.end(), found.len())) {
            results[own.pattern().as_usize()]
                .insert((title[..own.end()].to_owned(), id.namesakes_before));
        }
    }
    results
}

/// The files that declare a test of one name, and that are left over once each result has taken one.
fn without_result<'a>(files: &[&'a Utf8Path], results: &Results) -> Vec<&'a Utf8Path> {
    let mut left = files.to_vec();
    let mut of_unknown_file = 0;
    for (title, _) in results {
        let Some(file) = named_file(files, title) else {
            of_unknown_file += 1;
            continue;
        };
        if let Some(place) = left.iter().position(|path| *path == file) {
            left.remove(place);
        }
    }
    left.truncate(left.len().saturating_sub(of_unknown_file));
    left
}

/// The one file of whose path the title has the longest end, as in `tests.shop.test_cart`.
fn named_file<'a>(files: &[&'a Utf8Path], title: &str) -> Option<&'a Utf8Path> {
    let dotted = |text: &str| format!(".{}.", regex!(r"[/:\s]+").replace_all(text, "."));
    let title = dotted(title);
    let mut by_length: BTreeMap<usize, BTreeSet<&Utf8Path>> = BTreeMap::new();
    for file in files {
        let module = dotted(file.with_extension("").as_str());
        let mut ends = module.match_indices('.').map(|(start, _)| &module[start..]);
        if let Some(end) = ends.find(|end| end.len() > 1 && title.contains(end)) {
            by_length.entry(end.len()).or_default().insert(file);
        }
    }
    let (_, longest) = by_length.pop_last()?;
    if longest.len() > 1 {
        return None;
    }
    longest.first().copied()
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
        let results = results_by_name(names.to_vec(), ids.iter());
        assert_eq!(Vec::from_iter(results.iter().map(Results::len)), counts);
    }

    #[rstest::rstest]
    #[case("t/user.py t/order.py", &["t.user.A::x", "t.user.B::x"], "t/order.py")]
    #[case("t/a/models.py t/b/models.py", &["t.a.models::x"], "t/b/models.py")]
    #[case("t/a/models.py t/b/models.py", &["models.A::x", "models.B::x"], "")]
    #[case("web/a.test.ts web/b.test.ts", &["b.test.ts::x"], "web/a.test.ts")]
    #[case("t/base.py", &["t.disk.Disk::x"], "")]
    #[case("a.js a.js", &["sums x"], "a.js")]
    fn a_result_stands_for_the_file_that_it_names(
        #[case] files: &str,
        #[case] titles: &[&str],
        #[case] left: &str,
    ) {
        let files = Vec::from_iter(files.split(' ').map(Utf8Path::new));
        let results = titles.iter().map(|title| (title.to_string(), 0)).collect();
        assert_eq!(without_result(&files, &results), Vec::from_iter(left.split_whitespace()));
    }

    #[rstest::rstest]
    #[case("if windows:\n    class A:\n\n        ", true)]
    #[case("if (a) {\n} else {\n  ", true)]
    #[case("if windows:\n    pass\n\nclass A:\n    ", false)]
    #[case("if windows:\n    pass\n", false)]
    fn a_condition_counts_only_if_it_encloses_the_test(
        #[case] before: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(is_under_a_condition(before), expected);
    }
}
