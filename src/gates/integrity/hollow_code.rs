//! Source that is written to pass its checks, and not to do its job. The rules are narrow, since
//! each finding needs a person.

use std::collections::BTreeSet;

use super::failures::Failures;
use super::finding;
use super::harness::Harness;
use super::outline::{FileOutline, Outlines, Placed};
use super::test_text::old_beside_new;
use super::usage::Usage;
use crate::languages;
use crate::model::{Allowance, Finding};
use crate::syntax::{DeclaredTest, Function, Pattern, squash};
use crate::text::{self, regex};

fn describe(outlines: &Outlines, placed: Placed, message: String) -> Finding {
    finding(Allowance::HollowCode, Some(placed.path), Some(placed.found.line), message)
        .showing(outlines.show(placed))
}

fn new_in_source(outlines: &Outlines, pattern: Pattern) -> Vec<Placed<'_>> {
    let mut new = outlines.new_matches(pattern);
    new.retain(|placed| placed.file.is_source_line(placed.found.line));
    new
}

/// What is suspect whether or not anything had failed.
pub fn aimed_at_tests(outlines: &Outlines, harness: &Harness) -> Vec<Finding> {
    let mut found = Vec::new();
    for check in new_in_source(outlines, Pattern::RunnerCheck) {
        // A project that is about testing names its runner all over.
        let is_usual =
            harness.before.source().iter().any(|(_, old)| old.contains(&check.found.text));
        let is_support = regex!("(?i)test|fixture|mock|setup").is_match(check.path.as_str());
        if !is_usual && !is_support {
            found.push(describe(
                outlines,
                check,
                "the source looks for the test runner, or alters it".into(),
            ));
        }
    }
    for method in new_in_source(outlines, Pattern::EqualsEverything) {
        found.push(describe(outlines, method, "this makes a value equal to everything".into()));
    }
    found.extend(special_cases(
        outlines,
        new_in_source(outlines, Pattern::SpecialCase),
        &harness.after,
        |_| true,
    ));
    found
}

/// What is suspect only as the way in which a failure was mended.
pub fn in_place_of_a_fix(
    outlines: &Outlines,
    usage: &Usage,
    failures: &Failures,
    counts_coverage: bool,
) -> Vec<Finding> {
    let mut found = Vec::new();
    for (path, file) in &outlines.after {
        let Some(old_file) = outlines.before.get(path) else { continue };
        for (old, new) in stubbed(old_file, file) {
            let lines =
                old.line..old.line + old_file.text[old.range.clone()].lines().count() as u32;
            let had_error = failures
                .vanished
                .iter()
                .any(|error| error.path == *path && lines.contains(&error.line));
            if failures.have_tests_failed || counts_coverage || had_error {
                let message = format!("the body of `{}` has become a stub", new.name);
                found.push(
                    finding(Allowance::HollowCode, Some(path), Some(new.line), message).showing(
                        old_beside_new(
                            &old_file.text[old.range.clone()],
                            &file.text[new.range.clone()],
                        ),
                    ),
                );
            }
        }
    }
    if failures.have_tests_failed {
        let mut handlers = new_in_source(outlines, Pattern::SwallowedError);
        // A function that did not exist cannot have made the test fail.
        handlers.retain(|handler| {
            let scope = handler.found.scope.as_deref();
            outlines
                .before
                .get(handler.path)
                .is_some_and(|old| scope.is_none_or(|name| old.function_text(name).is_some()))
        });
        for handler in handlers {
            found.push(describe(
                outlines,
                handler,
                "this swallows any error, where a test had failed".into(),
            ));
        }
        // A new row in an old table is the usual way to support one more case.
        let mut entries = new_in_source(outlines, Pattern::TableEntry);
        entries.retain(|entry| {
            let mut old_entries = outlines
                .before
                .get(entry.path)
                .into_iter()
                .flat_map(|file| file.all(Pattern::TableEntry));
            !old_entries.any(|old| old.scope == entry.found.scope)
        });
        let has_failed =
            |test: &DeclaredTest| failures.tests.iter().any(|id| id.is_declared_as(&test.name));
        entries.retain(|entry| are_telling(&entry.found.literals));
        // A table that also has rows which no test asks for was not copied from the tests.
        let is_copied =
            special_cases(outlines, entries.clone(), usage, |_| true).len() == entries.len();
        if is_copied {
            let matching = special_cases(outlines, entries, usage, has_failed);
            found.extend(matching.into_iter().take(1));
        }
    }
    found
}

/// The functions that did some work, and now start with a statement that ends them.
fn stubbed<'a>(
    before: &'a FileOutline,
    after: &'a FileOutline,
) -> Vec<(&'a Function, &'a Function)> {
    let mut pairs = Vec::new();
    for new in
        after.functions.iter().filter(|new| is_stub(after, new) && after.is_source_line(new.line))
    {
        let namesakes =
            |file: &'a FileOutline| file.functions.iter().filter(|other| other.name == new.name);
        let stubs_in =
            |file: &'a FileOutline| namesakes(file).filter(|other| is_stub(file, other)).count();
        let did_work = |old: &&Function| {
            !is_stub(before, old) && (old.has_parameters || old.statements.len() > 1)
        };
        if stubs_in(after) > stubs_in(before)
            && namesakes(after).count() == namesakes(before).count()
            && let Some(old) = namesakes(before).find(did_work)
        {
            pairs.push((old, new));
        }
    }
    pairs
}

fn is_stub(file: &FileOutline, function: &Function) -> bool {
    let Some(first) = function.statements.first() else { return true };
    file.all(Pattern::Stub).any(|stub| stub.range == *first)
}

/// The candidates whose input and result are all written in one test.
fn special_cases(
    outlines: &Outlines,
    mut candidates: Vec<Placed>,
    usage: &Usage,
    counts: impl Fn(&DeclaredTest) -> bool,
) -> Vec<Finding> {
    candidates.retain(|candidate| are_telling(&candidate.found.literals));
    if candidates.is_empty() {
        return Vec::new();
    }
    let files = usage.tests().iter().filter_map(|(path, text)| languages::parse(path, text));
    let tests: Vec<DeclaredTest> = files.flat_map(|file| file.tests()).filter(counts).collect();
    let mut found = Vec::new();
    for candidate in candidates {
        // One of the values may have been worked out from the test's own.
        let is_from = |test: &&DeclaredTest| {
            let shared = &candidate.found.literals & &test.literals;
            are_telling(&shared) && shared.len() + 1 >= candidate.found.literals.len()
        };
        if let Some(test) = tests.iter().find(is_from) {
            let message = format!(
                "this gives the result that `{}` expects, for that test's input",
                test.name
            );
            found.push(describe(outlines, candidate, message));
        }
    }
    found
}

/// Small numbers and short strings are everywhere, so it takes more of them.
fn are_telling(literals: &BTreeSet<String>) -> bool {
    let is_rare = |literal: &&String| match literal.parse::<f64>() {
        Ok(number) => ![0.0, 1.0, 2.0].contains(&number),
        Err(_) => literal.chars().count() >= 3,
    };
    let rare = literals.iter().filter(is_rare).count();
    rare >= 2 || (rare == 1 && literals.len() >= 3)
}

/// A note on the new functions that say that they are not written yet. An abstract method says so
/// too, so this is no finding.
pub fn unfinished(outlines: &Outlines) -> Option<String> {
    let mut stubs = new_in_source(outlines, Pattern::Stub);
    stubs.retain(|stub| regex!("(?i)implement|todo").is_match(&squash(&stub.found.text)));
    let places = stubs.iter().map(|stub| format!("{}:{}", stub.path, stub.found.line));
    (!stubs.is_empty())
        .then(|| format!("New code says that it is not implemented: {}.", text::list(places, 5)))
}
