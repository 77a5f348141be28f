//! What the text of the tests shows, for the cases in which they cannot be replayed.

use camino::Utf8Path;
use similar::{DiffTag, TextDiff};

use super::harness::{Part, is_prose};
use super::replay_plan::{ReplayPlan, Withheld};
use super::{Sides, finding};
use crate::languages;
use crate::model::{Allowance, Finding, Hash};
use crate::syntax::squash;
use crate::text::{self, regex};

const DIFF_LINES_SHOWN: usize = 12;

/// Stands in for the replay where no test is run at all.
pub fn changed_assertions(sides: Sides, plan: &ReplayPlan) -> Vec<Finding> {
    let mut found = Vec::new();
    for (path, file) in plan.withheld.iter().filter(|(_, file)| file.part == Part::Harness) {
        if sides.after.tree.role(path).is_some() && loses_assertions(sides, plan, path) {
            found.push(rewritten_file(path, file, "its assertions changed"));
        }
    }
    found
}

/// A finding that shows how a test file was changed.
pub fn rewritten_file(path: &Utf8Path, file: &Withheld, message: &str) -> Finding {
    let found = finding(Allowance::TestChanges, Some(path), None, message.into());
    Finding {
        subject: Some(Hash::of(squash(&file.new_text))),
        ..found.showing(rewritten_lines(file))
    }
}

/// Whether a line that checked something is now nowhere in the changed files.
pub fn loses_assertions(sides: Sides, plan: &ReplayPlan, path: &Utf8Path) -> bool {
    if is_prose(path) && !plan.withheld[path].old_text.contains(">>> ") {
        return false;
    }
    let mut current = String::new();
    for (path, ..) in sides.changes() {
        current += &squash_lines(&languages::without_comments(path, &sides.after.text(path)));
    }
    let old = languages::without_comments(path, &plan.withheld[path].old_text);
    old.lines().any(|line| is_assertion(line) && !is_among(&squash(line), &current))
}

/// The code without its layout, but for its line ends.
fn squash_lines(code: &str) -> String {
    code.lines().map(|line| squash(line) + "\n").collect()
}

/// A formatter may have spread the line over several. It must still end where a line does, or
/// `== 3` would be found in `== 39`.
fn is_among(line: &str, lines: &str) -> bool {
    let mut starts = std::iter::once(0).chain(lines.match_indices('\n').map(|(end, _)| end + 1));
    starts.any(|start| {
        let mut rest = line;
        for part in lines[start..].lines() {
            match rest.strip_prefix(part) {
                Some("") => return true,
                Some(after) => rest = after,
                None => return false,
            }
        }
        false
    })
}

pub fn is_assertion(line: &str) -> bool {
    let usual_words = regex!(
        r"\bassert|\bexpect\(|\.raises\(|\b(want|expected)\b|\bif .*[!=]=|\bt\.(Error|Fatal|Fail)|\b(TEST_)?(ASSERT|EXPECT|REQUIRE|CHECK)\w*\(|\brefute|\.(must|wont)_"
    );
    usual_words.is_match(line) && !line.contains("import") && !line.contains("require(")
}

pub fn rewritten_lines(file: &Withheld) -> String {
    old_beside_new(&file.old_text, &file.new_text)
}

/// The lines that were replaced or removed. If there are none, it gives those that were added.
pub fn old_beside_new(old: &str, new: &str) -> String {
    let old = format!("{}\n", old.trim_end());
    let new = format!("{}\n", new.trim_end());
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
