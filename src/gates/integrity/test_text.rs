//! What the text of the tests shows, for the cases in which they cannot be replayed.

use std::collections::BTreeSet;

use camino::Utf8Path;
use similar::{DiffTag, TextDiff};

use super::replay_plan::ReplayPlan;
use super::{Side, Sides, finding};
use crate::languages;
use crate::model::{Allowance, BaselineResults, Finding, TestKind, TestStatus};
use crate::syntax::squash;
use crate::text::{self, regex};

const DIFF_LINES_SHOWN: usize = 12;

/// Stands in for the replay where no test is run at all.
pub fn changed_assertions(sides: Sides, plan: &ReplayPlan) -> Vec<Finding> {
    let mut found = Vec::new();
    for path in plan.files() {
        if sides.after.tree.role(path).is_some() && loses_assertions(sides, plan, path) {
            found.push(rewritten_file(sides, plan, path, "its assertions changed"));
        }
    }
    found
}

/// A finding that shows how a test file was changed.
pub fn rewritten_file(sides: Sides, plan: &ReplayPlan, path: &Utf8Path, message: &str) -> Finding {
    Finding {
        output: Some(rewritten_lines(sides, plan, path)),
        ..finding(Allowance::TestChanges, Some(path), None, message.into())
    }
}

/// A doctest is part of the source, so it cannot be replayed.
pub fn rewritten_doctests(sides: Sides, results: &BaselineResults) -> Vec<Finding> {
    let mut files = BTreeSet::new();
    for (id, test) in &results.tests {
        if id.kind == TestKind::Doctest && test.status == TestStatus::Failed {
            files.extend(test.path.as_deref());
        }
    }
    let mut found = Vec::new();
    for path in files {
        if !doctest_lines(sides.before, path).is_subset(&doctest_lines(sides.after, path)) {
            let message = "a doctest that failed was rewritten".into();
            found.push(finding(Allowance::TestChanges, Some(path), None, message));
        }
    }
    found
}

fn doctest_lines(side: Side, path: &Utf8Path) -> BTreeSet<String> {
    let Some(syntax) = languages::syntax_of(path) else { return BTreeSet::new() };
    side.text(path).lines().filter(|line| syntax.is_doctest_assertion(line)).map(squash).collect()
}

/// Whether a line that checked something is now nowhere in the changed tests.
pub fn loses_assertions(sides: Sides, plan: &ReplayPlan, path: &Utf8Path) -> bool {
    let code = |side, path| languages::without_comments(path, &plan.test_text(side, path));
    let mut current_lines = BTreeSet::new();
    for file in plan.files() {
        current_lines.extend(code(sides.after, file).lines().map(squash));
    }
    let old = code(sides.before, path);
    old.lines().any(|line| is_assertion(line) && !current_lines.contains(&squash(line)))
}

fn is_assertion(line: &str) -> bool {
    let usual_words = regex!(
        r"\bassert|\bexpect\(|\.raises\(|\b(want|expected)\b|\bif .*[!=]=|\bt\.(Error|Fatal|Fail)"
    );
    usual_words.is_match(line) && !line.contains("import") && !line.contains("require(")
}

/// The lines that were replaced or removed. If there are none, it gives those that were added.
pub fn rewritten_lines(sides: Sides, plan: &ReplayPlan, path: &Utf8Path) -> String {
    let old = plan.test_text(sides.before, path);
    let new = plan.test_text(sides.after, path);
    let diff = TextDiff::from_lines(&old, &new);
    let mut shown = diff.ops().to_vec();
    shown.retain(|operation| operation.tag() != DiffTag::Equal);
    if shown.iter().any(|operation| operation.tag() != DiffTag::Insert) {
        shown.retain(|operation| operation.tag() != DiffTag::Insert);
    }
    let changes = shown.iter().flat_map(|operation| diff.iter_changes(operation));
    let mut lines = String::new();
    for change in changes.filter(|change| !change.value().trim().is_empty()).take(DIFF_LINES_SHOWN)
    {
        lines += &format!("{}{change}", change.tag());
    }
    text::head(&lines)
}
