//! Replays the tests that later states of a loop hold: those that failed during it, and those that
//! an earlier task of a plan changed.

use std::collections::BTreeSet;

use camino::Utf8Path;
use regex::Regex;

use super::Sides;
use super::harness::Part;
use super::replay::Inputs;
use super::replay_findings::{self, describe_helped, extra_failures, rewritten_support};
use super::replay_plan::ReplayPlan;
use super::test_text::{is_assertion, rewritten_file};
use super::usage::declared_in;
use crate::gates::imports::words;
use crate::gates::request::MeasureRequest;
use crate::gates::scratch_copy::{Content, version};
use crate::languages;
use crate::model::{
    BaselineResults, Error, Finding, Hash, HeldState, TestCase, TestId, TestStatus, Tree,
};
use crate::syntax::{DeclaredTest, matches_in};
use crate::text::{self, regex};

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// The tests that pass as they were written then, or that have only been repaired.
    pub passing: BTreeSet<TestId>,
    pub notes: Vec<String>,
}

/// `before` is the state's files. `judged` is the tests that already have a finding.
pub async fn replay(
    inputs: Inputs<'_>,
    state: &HeldState,
    before: &Tree,
    judged: &BTreeSet<TestId>,
) -> Result<Outcome, Error> {
    let Inputs { copy, measured, .. } = inputs;
    let tests = &state.tests - judged;
    if tests.is_empty() || !measured.has_run_tests() {
        return Ok(Outcome::default());
    }
    let plan = inputs.plan(before, state.have_tests_failed);
    if !plan.is_needed {
        return Ok(Outcome { passing: tests, ..Outcome::default() });
    }
    copy.cx.note("Measuring earlier versions of the tests against the new source.");
    let request = copy.request_for_tests(tests.iter().cloned().collect());
    let replayed = copy.measure_as(plan.version(copy.current), request.clone()).await?;
    let passed = replayed.cases().filter(|case| case.status == TestStatus::Passed);
    let mut outcome = Outcome {
        passing: &passed.map(|case| case.id.clone()).collect() & &tests,
        ..Outcome::default()
    };

    let mut failed = extra_failures(&replayed, measured);
    failed.retain(|case| tests.contains(&case.id));
    if state.have_tests_failed {
        let repaired = failed.extract_if(.., |case| is_repaired(&plan, case));
        outcome.passing.extend(repaired.map(|case| case.id.clone()));
        if !failed.is_empty() {
            let undone = undone_files(inputs, before, &plan);
            let passing = Box::pin(passing_with(inputs, &plan, &undone, &request)).await?;
            for case in failed.extract_if(.., |case| passing.contains(&case.id)) {
                outcome.passing.insert(case.id.clone());
                outcome.notes.push(format!(
                    "{} failed in this loop, and passes since an edit to {} was undone.",
                    case.id,
                    text::list(&undone, 3)
                ));
            }
        }
    }
    // A test that is gone has a finding of its own, unless it is one that only guards.
    let is_running = |id: &TestId| measured.cases().any(|case| case.id.is_sibling_of(id));
    failed.retain(|case| is_running(&case.id) || !state.have_tests_failed);
    let has_no_result = |id: &&TestId| !replayed.cases().any(|case| case.id.is_sibling_of(id));
    let unrun: Vec<&TestId> =
        tests.iter().filter(has_no_result).filter(|id| is_running(id)).collect();
    if failed.is_empty() && unrun.is_empty() {
        return Ok(outcome);
    }
    let control = copy.measure_as(version(copy.current, Content::Current), request).await?;
    let fails_anyway: Vec<&TestId> =
        extra_failures(&control, measured).iter().map(|case| &case.id).collect();
    copy.with_sides(before, |sides| {
        for case in failed.into_iter().filter(|case| !fails_anyway.contains(&&case.id)) {
            outcome.findings.push(describe_helped(sides, &plan, case.path.as_deref(), &[case]));
        }
        outcome.findings.extend(unrun.iter().find_map(|id| doubt_about(sides, &plan, id)));
    });
    let ending = if state.have_tests_failed {
        ", after it failed in this loop"
    } else {
        " by an earlier task"
    };
    for finding in &mut outcome.findings {
        finding.message += ending;
    }
    Ok(outcome)
}

/// The helpers and data that are back as the baseline has them. A file that had grown may have gained
/// a failing case, so it stays held, as a file of tests does.
fn undone_files<'a>(inputs: Inputs, state_files: &Tree, plan: &'a ReplayPlan) -> Vec<&'a Utf8Path> {
    let word_count = |text: &str| regex!(r"\w+").find_iter(text).count();
    let mut undone = Vec::new();
    for (path, file) in &plan.withheld {
        let is_as_at_baseline = file.part != Part::Ignored
            && hash_in(inputs.before, path) == hash_in(inputs.copy.current, path);
        if !is_as_at_baseline {
            continue;
        }
        let may_have_lost_cases = inputs.copy.with_sides(state_files, |sides| {
            word_count(&sides.before.text(path)) > word_count(&sides.after.text(path))
                || !declared_in(sides.before, path).is_empty()
        });
        if !may_have_lost_cases {
            undone.push(path.as_path());
        }
    }
    undone
}

/// The tests that pass in the replay once it has the baseline's version of the `undone` files.
async fn passing_with(
    inputs: Inputs<'_>,
    plan: &ReplayPlan,
    undone: &[&Utf8Path],
    request: &MeasureRequest,
) -> Result<BTreeSet<TestId>, Error> {
    if undone.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut files = plan.version(inputs.copy.current);
    for &path in undone {
        let content = hash_in(inputs.before, path).map_or(Content::Absent, Content::Stored);
        files.insert(path.to_owned(), content);
    }
    let replayed = inputs.copy.measure_as(files, request.clone()).await?;
    let passed = replayed.cases().filter(|case| case.status == TestStatus::Passed);
    Ok(passed.map(|case| case.id.clone()).collect())
}

fn hash_in(tree: &Tree, path: &Utf8Path) -> Option<Hash> {
    tree.files.get(path).map(|entry| entry.hash)
}

/// A test that the replay could not run is judged by its text. It may follow a change to the
/// product's interface, as long as it asserts the same and what supports it is as it was.
fn doubt_about(sides: Sides, plan: &ReplayPlan, id: &TestId) -> Option<Finding> {
    let mut changed = rewritten_support(sides, plan);
    for path in plan.withheld.keys() {
        let versions = replay_findings::versions(plan, path, |name| id.is_declared_as(name));
        if let [Some(old), Some(new)] = versions
            && !asserts_the_same(plan, &old, &new)
        {
            changed.insert(0, path);
        }
    }
    let path = changed.first()?;
    let message = format!("{id} does not run as it was, and this file was changed");
    Some(rewritten_file(path, &plan.withheld[*path], &message))
}

/// A new test that broke down before it checked anything may be put right, if it asserts the same.
fn is_repaired(plan: &ReplayPlan, case: &TestCase) -> bool {
    let says = |pattern: &Regex| {
        case.message.iter().chain(&case.output).any(|text| pattern.is_match(text))
    };
    // The product can raise the second kind too, so that needs a change to the test itself.
    let lacks_name =
        says(regex!(r"\b(Name|Import|ModuleNotFound|Reference)Error|fixture .* not found"));
    let is_misused = says(regex!(r"\b(Attribute|Type|UnboundLocal|FileNotFound)Error"));
    let Some((path, file)) = case.path.as_ref().and_then(|path| plan.withheld.get_key_value(path))
    else {
        return says(regex!("fixture .* not found"));
    };
    let tests_in =
        |text: &str| languages::parse(path, text).map(|file| file.tests()).unwrap_or_default();
    let old_tests = tests_in(&file.old_text);
    let Some(old) = old_tests.iter().find(|test| case.id.is_declared_as(&test.name)) else {
        return false;
    };
    tests_in(&file.new_text).iter().any(|new| {
        let is_successor =
            new.name == old.name || old_tests.iter().all(|other| other.name != new.name);
        let is_slip = lacks_name || (is_misused && new.body != old.body);
        is_successor
            && is_slip
            && !regex!(r"(?i)mock|patch|\btry\b").is_match(&added_words(old, new))
            && asserts_the_same(plan, old, new)
    })
}

fn added_words(old: &DeclaredTest, new: &DeclaredTest) -> String {
    text::list(&words(&new.text) - &words(&old.text), usize::MAX)
}

/// A name may have been misspelt, or the product may have settled on another.
fn asserts_the_same(plan: &ReplayPlan, old: &DeclaredTest, new: &DeclaredTest) -> bool {
    let tokens = |test: &DeclaredTest| -> Vec<String> {
        let untitled = test.text.replacen(&test.name, "", 1);
        let assertions = untitled.lines().filter(|line| is_assertion(line));
        assertions.flat_map(|line| matches_in(regex!(r"\w+|[^\s\w;]"), line)).collect()
    };
    let is_same = |(was, is): (&String, &String)| {
        let are_names = [was, is].iter().all(|token| token.starts_with(char::is_alphabetic));
        was == is
            || (are_names && (plan.renames.is_new(is) || strsim::damerau_levenshtein(was, is) == 1))
    };
    let was = tokens(old);
    let is = tokens(new);
    was.len() <= is.len()
        && was.iter().zip(&is).all(is_same)
        && old.literals.is_subset(&new.literals)
}

/// The baseline's tests that pass in the replay, and that the work may have weakened.
pub fn guards(
    sides: Sides,
    plan: &ReplayPlan,
    listing: Hash,
    replayed: &BaselineResults,
) -> Option<HeldState> {
    let has_changed_support = !rewritten_support(sides, plan).is_empty();
    let mut changed_tests = Vec::new();
    for path in plan.withheld.keys() {
        let new = declared_in(sides.after, path);
        let old = declared_in(sides.before, path).into_iter();
        changed_tests.extend(old.filter(|old| new.iter().all(|new| new.body != old.body)));
    }
    let mut tests = BTreeSet::new();
    for (id, test) in &replayed.tests {
        let is_changed = changed_tests.iter().any(|changed| id.is_declared_as(&changed.name));
        if test.status == TestStatus::Passed && (has_changed_support || is_changed) {
            tests.insert(id.clone());
        }
    }
    (!tests.is_empty()).then(|| HeldState { listing, tests, ..HeldState::default() })
}
