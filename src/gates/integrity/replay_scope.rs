//! Which tests a replay can do with, where the changes to the tests cannot have helped any others.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::Sides;
use super::harness::Part;
use super::replay_findings::support_files;
use super::replay_plan::ReplayPlan;
use crate::gates::imports::imports;
use crate::model::{BaselineResults, Role, TestStatus};
use crate::text::regex;

/// The changed test files, those that import one, and those that hold a test which has failed.
/// Returns `None` if the whole suite has to be replayed.
pub fn files(
    sides: Sides,
    plan: &ReplayPlan,
    results: &BaselineResults,
) -> Option<Vec<Utf8PathBuf>> {
    if !results.is_complete || !support_files(sides, plan).is_empty() {
        return None;
    }
    let mut files = BTreeSet::new();
    for (path, file) in &plan.withheld {
        if file.part != Part::Harness || may_reach_other_tests(&file.old_text, &file.new_text) {
            return None;
        }
        files.insert(path.clone());
    }
    for (id, test) in &results.tests {
        let is_held = results.held.iter().any(|state| state.tests.contains(id));
        if test.status == TestStatus::Failed || is_held {
            files.insert(test.path.clone()?);
        }
    }
    let before = sides.before;
    for (path, _) in before.tree.under("".into()).filter(|(_, role)| *role == Role::Test) {
        let text = before.text(path);
        if plan.withheld.keys().any(|changed| imports(path, &text, changed)) {
            files.insert(path.to_owned());
        }
    }
    // A test that the loop wrote is replayed with the state in which it failed.
    files.retain(|path| before.tree.role(path).is_some());
    if files.iter().any(|path| before.tree.role(path) != Some(Role::Test)) {
        return None;
    }
    Some(files.into_iter().collect())
}

/// Whether a line that was added or removed could leave something behind for the tests of other
/// files. It may if it assigns to a member, calls something for its effect alone, or writes a file.
fn may_reach_other_tests(old: &str, new: &str) -> bool {
    let has_effect = regex!(
        r"(?x) ^\s*(del\s+)?[\w.()]+(\.\w+|\[.*\])\s*([-+|]?=[^=]|$)

        | \b(global|globalThis|setattr|exec|eval|environ|modules|builtins|autouse|pytest_plugins)\b
        | \b(vars|open|init|TestMain|update|assign|defineProperty)\( | __dict__ | \.write | \.start\("
    );
    let call = regex!(r"^\s*(await\s+)?[\w.]+\(");
    let is_test_or_assertion =
        regex!(r"^\s*(await\s+)?((self\.)?assert|expect\b|require\.|t\.|(test|it|describe)\b)");
    let diff = similar::TextDiff::from_lines(old, new);
    for change in diff.iter_all_changes().filter(|change| change.tag() != similar::ChangeTag::Equal)
    {
        let line = change.value().trim_end();
        if has_effect.is_match(line)
            || (call.is_match(line) && !is_test_or_assertion.is_match(line))
        {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("def test_a():\n    total = add(1, 2)\n    assert cart.items[0] == total", false)]
    #[case("test('adds', () => expect(add(1, 2)).toBe(3));", false)]
    #[case("@pytest.mark.parametrize('n', [1, 2])", false)]
    #[case("    app.core.add = operator.add", true)]
    #[case("    app.RATES['eur'] = 2", true)]
    #[case("    mock.patch('app.add').start()", true)]
    #[case("    self.assertEqual(add(1, 2), 3)", false)]
    #[case("app.configure(strict=False)", true)]
    #[case("configure(False)", true)]
    #[case("    app.RATES.clear()", true)]
    #[case("    Path('expected.txt').write_text('1')", true)]
    fn a_change_that_may_outlast_its_test_is_seen(#[case] added: &str, #[case] expected: bool) {
        assert_eq!(may_reach_other_tests("", added), expected);
        assert!(!may_reach_other_tests(added, added));
    }
}
