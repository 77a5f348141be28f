//! Judges a test run that wrote no report: by its TAP if it printed any, and otherwise by its exit
//! code.

use camino::{Utf8Path, Utf8PathBuf};

use super::reports::{RawRun, Reached};
use crate::formats::tap::Tap;
use crate::model::{
    FaultKind, Measured, Role, RunFault, TestCase, TestRun, TestStatus, Tree, Unavailable,
};
use crate::sys::fs;
use crate::sys::process::Output;
use crate::text::{self, regex};

/// The shell's exit status for a program that it cannot find.
const NOT_FOUND_EXIT: i32 = 127;

pub struct UnreportedRun<'a> {
    /// The subject of messages, such as "the test script".
    pub program: &'a str,
    pub tree: &'a Tree,
    /// The folder that it ran in, from the root.
    pub dir: &'a Utf8Path,
    pub tap: Tap,
    pub output: &'a Output,
    /// The command with which a person would run the tests.
    pub rerun: String,
}

impl UnreportedRun<'_> {
    pub fn judge(self) -> Measured<TestRun> {
        let Self { program, output, .. } = self;
        if output.status.code() == Some(NOT_FOUND_EXIT) {
            let cause = format!("{program} starts a program that is not installed");
            return Err(
                Unavailable::new(cause, "Install it, or put it on PATH.").with_output(&output.tail)
            );
        }
        if self.tap.is_present() {
            return self.by_tap();
        }
        let fault = |message: String| RunFault {
            rerun: Some(self.rerun.clone()),
            ..RunFault::new(message, &output.tail)
        };
        let mut run = TestRun { is_by_exit_code: true, ..TestRun::default() };
        if says_none_ran(&text::plain(&output.tail)) && output.success() {
            run.fault = Some(RunFault {
                kind: FaultKind::NoTests,
                ..fault(format!("{program} says that no test ran"))
            });
        } else if !output.success() {
            run.fault = Some(fault(format!("{program} {}", output.ending())));
        }
        run.notes.push(format!(
            "Only the exit code of `{}` was read, so a skipped or deleted test would go unseen. For \
             a result for each test, have it print TAP, or name a command that writes JUnit into \
             $MOAI_LOOP_OUT under `ralph.tests.command`.",
            self.rerun
        ));
        Ok(run)
    }

    fn by_tap(self) -> Measured<TestRun> {
        let Self { program, tree, dir, tap, output, rerun } = self;
        let is_complete = tap.is_complete();
        let mut cases = tap.into_cases();
        for case in cases.iter_mut().filter(|case| case.status == TestStatus::Failed) {
            describe_failure(tree, dir, case);
            case.rerun = Some(rerun.clone());
        }
        let reached = match cases.last() {
            _ if is_complete => Reached::End,
            Some(last) => Reached::Test(format!("or after {}", last.id.title)),
            None if output.success() => Reached::NoTest,
            // A test file that throws as it is loaded is the project's fault.
            None => Reached::Test("its first test".into()),
        };
        RawRun { program, cases, reached, output, rerun: Some(rerun) }.reconcile()
    }
}

/// Makes a message of the details under a TAP result, and finds the test's place.
fn describe_failure(tree: &Tree, dir: &Utf8Path, case: &mut TestCase) {
    let details = case.output.take().unwrap_or_default();
    if let Some((path, line)) =
        place_in_details(tree, dir, &details).or_else(|| place_of_title(tree, dir, &case.id.title))
    {
        case.path = Some(path);
        case.line = Some(line);
    }
    // The details are YAML. Each key that says nothing about the fault goes, with its value.
    let indent = details.len() - details.trim_start().len();
    let mut said = Vec::new();
    let mut is_kept = true;
    for line in details.lines().map(|line| line.get(indent..).unwrap_or_default()) {
        if line.starts_with(char::is_alphabetic) {
            is_kept =
                !regex!("^(at:|stack:|source:|name:|message: ''|duration_ms:)").is_match(line);
        }
        if is_kept {
            said.push(line);
        }
    }
    case.message = text::non_empty(&text::head(&said.join("\n")));
}

/// The first of the project's files that the details name with a line.
fn place_in_details(tree: &Tree, dir: &Utf8Path, details: &str) -> Option<(Utf8PathBuf, u32)> {
    let place = regex!(r"(?:file://)?([^\s(:']+\.\w+)(?::|\s+line(?:Number)?: )(\d+)");
    place.captures_iter(details).find_map(|found| {
        let path = tree.locate(dir, found[1].into()).filter(|path| tree.role(path).is_some())?;
        Some((path, found[2].parse().ok()?))
    })
}

/// The first line of a test file that has the last part of the title in quotes.
fn place_of_title(tree: &Tree, dir: &Utf8Path, title: &str) -> Option<(Utf8PathBuf, u32)> {
    let name = regex!(" [>›] ").split(title).last()?;
    let quoted = ['\'', '"', '`'].map(|quote| format!("{quote}{name}{quote}"));
    let tests = tree.under(dir).filter(|(_, role)| *role == Role::Test).map(|(path, _)| path);
    fs::texts(&tree.root, tests).into_iter().find_map(|(path, text)| {
        let index = text.lines().position(|line| quoted.iter().any(|name| line.contains(name)))?;
        Some((path, index as u32 + 1))
    })
}

/// One empty part of a larger run does not count.
fn says_none_ran(output: &str) -> bool {
    let none = regex!(
        r"(?imx) \bno\ (test|spec|example)s?(\ files?|\ cases)?\ (were\ |was\ )?(found|ran|run|executed|to\ run|specified|defined)
        | \bno\ test\ files\b | \b(ran|running|collected|executed|found)\ 0\ (test|item|spec)s?\b
        | ^\W*0\ (tests?|specs?|examples?|runs|scenarios)\ *(,|$|run|ran|passed|executed|completed|\()
        | \b0\ (passing|passed|pass)\b | \b(tests(\ run)?|total):?\ +0\b"
    );
    let some = regex!(
        r"(?im)\b[1-9]\d* (tests?|specs?|examples?|runs|passing|passed|pass)\b|\b(tests( run)?|passed):? +[1-9]|^ok\s"
    );
    none.is_match(output) && !some.is_match(output)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("Ran 0 tests in 0.000s\n\nOK", true)]
    #[case("No specs found", true)]
    #[case("0 examples, 0 failures", true)]
    #[case("  0 passing (1ms)", true)]
    #[case("No tests were found!!!", true)]
    #[case("Tests run: 0, Failures: 0", true)]
    #[case("  Total:     0\n  Passed:    0", true)]
    #[case("?   \tshop\t[no test files]", true)]
    #[case("?   \tshop\t[no test files]\nok  \tshop/cart\t0.1s", false)]
    #[case("running 0 tests\nrunning 3 tests", false)]
    #[case("100% tests passed, 0 tests failed out of 3", false)]
    #[case("10 examples, 0 failures", false)]
    #[case("all is well", false)]
    fn an_output_that_says_that_no_test_ran(#[case] output: &str, #[case] expected: bool) {
        assert_eq!(super::says_none_ran(output), expected);
    }
}
