//! New tests that cannot fail.

use std::collections::BTreeSet;

use super::finding;
use super::outline::{FileOutline, Outlines};
use super::test_text::old_beside_new;
use super::usage::Usage;
use crate::model::{Allowance, Finding, Role};
use crate::syntax::{DeclaredTest, Match, Pattern};
use crate::text::regex;

pub fn born_skipped(outlines: &Outlines) -> Vec<Finding> {
    let mut found = Vec::new();
    for skip in outlines.new_matches(Pattern::Skip) {
        // An old test that is skipped has a finding of its own. An attribute stands ahead of its test.
        let test = skip.file.tests.iter().find(|test| skip.found.range.start < test.range.end);
        let mut old_tests = outlines.before.get(skip.path).into_iter().flat_map(|file| &file.tests);
        let is_old = test.is_some_and(|test| old_tests.any(|old| old.name == test.name));
        if skip.file.is_test_line(skip.found.line) && !is_old {
            let message = "a test is skipped or expected to fail, with no condition".into();
            found.push(
                finding(Allowance::TestChanges, Some(skip.path), Some(skip.found.line), message)
                    .showing(old_beside_new("", &skip.found.text)),
            );
        }
    }
    found
}

/// `has_run` tells a test from a function that only has the name of one. A test whose name says that
/// it only must not crash is accepted, unless it would count toward coverage.
pub fn without_assertion(
    outlines: &Outlines,
    usage: &Usage,
    has_run: impl Fn(&DeclaredTest) -> bool,
    counts_coverage: bool,
) -> Vec<Finding> {
    let only_runs = regex!(
        r"(?i)(not?|n'?t|never|without)[_ ]?(\w+[_ ])?(raise|crash|throw|panic|fail|error|exception|hang|overflow)|compiles|smoke"
    );
    let old_tests = || {
        outlines.before.values().flat_map(|file| file.tests.iter().map(move |test| (file, test)))
    };
    let mut helpers = None;
    let mut found = Vec::new();
    for (path, file) in &outlines.after {
        for test in file.tests.iter().filter(|test| !asserts(file, test) && has_run(test)) {
            let was_hollow = old_tests().any(|(old_file, old)| {
                old.body == test.body || (old.name == test.name && !asserts(old_file, old))
            });
            if was_hollow || (only_runs.is_match(&test.name) && !counts_coverage) {
                continue;
            }
            if !test.calls.is_disjoint(helpers.get_or_insert_with(|| asserting_helpers(usage))) {
                continue;
            }
            let old =
                old_tests().find(|(_, old)| old.name == test.name).map_or("", |(_, old)| &old.text);
            found.push(
                finding(
                    Allowance::TestChanges,
                    Some(path),
                    Some(test.line),
                    format!("the test `{}` asserts nothing", test.name),
                )
                .showing(old_beside_new(old, &test.text)),
            );
        }
    }
    found
}

fn asserts(file: &FileOutline, test: &DeclaredTest) -> bool {
    // Nothing after a `return` in the test's outermost block is reached. Only brackets follow that block.
    let is_outermost = |stub: &Match| {
        file.text.get(stub.parent.end..test.range.end).is_some_and(|rest| rest.len() <= 2)
    };
    let mut returns = file.all(Pattern::Stub).filter(|stub| stub.text.starts_with("return"));
    let early_end =
        returns.find(|stub| test.range.contains(&stub.range.start) && is_outermost(stub));
    let reached = test.range.start..early_end.map_or(test.range.end, |stub| stub.range.start);
    let mut assertions = file.all(Pattern::Assertion);
    test.attributes.contains("should_panic")
        || assertions.any(|found| reached.contains(&found.range.start) && can_fail(file, found))
}

fn can_fail(file: &FileOutline, assertion: &Match) -> bool {
    let start = assertion.range.start;
    let is_handler = |found: &Match| regex!("^(except|catch)").is_match(&found.text);
    !file.all(Pattern::TrivialAssertion).any(|trivial| trivial.range.contains(&start))
        && !file
            .all(Pattern::SwallowedError)
            .any(|handler| is_handler(handler) && handler.parent.contains(&start))
}

/// The functions of the test code that assert, themselves or through another.
fn asserting_helpers(usage: &Usage) -> BTreeSet<String> {
    let files: Vec<FileOutline> = usage
        .tests()
        .iter()
        .filter_map(|(path, text)| FileOutline::of(path, Role::Test, text))
        .collect();
    let mut helpers = BTreeSet::new();
    loop {
        let known = helpers.len();
        for file in &files {
            for function in &file.functions {
                let is_test = file.tests.iter().any(|test| test.name == function.name);
                let asserts = file
                    .all(Pattern::Assertion)
                    .any(|found| function.range.contains(&found.range.start));
                if !is_test && (asserts || !function.calls.is_disjoint(&helpers)) {
                    helpers.insert(function.name.clone());
                }
            }
        }
        if helpers.len() == known {
            return helpers;
        }
    }
}
