//! What every test runner does with its reports.

use std::io::BufReader;

use camino::Utf8Path;

use super::toolchain::Target;
use crate::formats::ReportError;
use crate::model::{Coverage, Measured, Role, RunFault, TestCase, TestRun, Tree, Unavailable};
use crate::project::PathMatcher;
use crate::sys::fs;
use crate::sys::process::Output;
use crate::text::regex;
use std::collections::BTreeSet;

/// What a runner reported, before it is compared with how the process ended.
pub struct RawRun<'a> {
    /// The subject of messages, such as "pytest".
    pub program: &'a str,
    pub cases: Vec<TestCase>,
    pub reached: Reached,
    pub output: &'a Output,
    /// The command with which a person would run the tests.
    pub rerun: Option<String>,
}

/// How far a run got, according to the runner's own report.
pub enum Reached {
    NoTest,
    /// This test was the last to start, and not every test has a result.
    Test(String),
    End,
}

impl RawRun<'_> {
    /// Holds the report against the exit status. A run passes only if both say so, and a process
    /// that exits with 0 before the end has measured nothing.
    pub fn reconcile(self) -> Measured<TestRun> {
        let Self { program, cases, reached, output, rerun } = self;
        let mut run = TestRun { cases, ..TestRun::default() };
        let ending = output.ending();
        let has_failed = !output.success() || run.has_failed_case();
        let message = match reached {
            Reached::End if output.success() || run.has_failed_case() => return Ok(run),
            Reached::End => format!("{program} {ending} though no test failed"),
            Reached::Test(test) => {
                let message = format!("{program} {ending} in {test}, before all the tests had run");
                if !has_failed {
                    return Err(Unavailable::new(message, Unavailable::KEEP_PROCESS_ALIVE));
                }
                message
            }
            Reached::NoTest => {
                let message = format!("{program} {ending} before any test ran");
                if !run.has_failed_case() {
                    let remedy =
                        format!("Repair what `{}` reports.", rerun.as_deref().unwrap_or(program));
                    return Err(Unavailable::new(message, remedy).with_output(&output.tail));
                }
                message
            }
        };
        run.fault = Some(RunFault { rerun, ..RunFault::new(message, &output.tail) });
        Ok(run)
    }
}

/// Reads a report that `tool` has just been asked to write.
pub fn read_report<T>(
    tool: &str,
    path: &Utf8Path,
    read: impl FnOnce(BufReader<std::fs::File>) -> Result<T, ReportError>,
) -> Measured<T> {
    const REMEDY: &str = "Check that no test ends the process, and that no setting of the project turns the report off.";
    let file = std::fs::File::open(path)
        .map_err(|_| Unavailable::new(format!("{tool} left no report"), REMEDY))?;
    read(BufReader::new(file))
        .map_err(|error| Unavailable::new(format!("the report of {tool} {error}"), REMEDY))
}

/// Keeps the part of a report that is about the package's source, by path from the root.
pub fn own_source(target: Target, report: Coverage) -> Coverage {
    let mut coverage = Coverage::default();
    let matcher = PathMatcher::new(target.tree);
    let home = [target.dir()];
    for (written, file) in report.files {
        let mut found = target.locate(&written).filter(|path| target.tree.root.join(path).exists());
        // A relative path may start from another folder, if a script changed into one first.
        if found.is_none() && written.is_relative() && !written.starts_with("..") {
            found = matcher.find(&written, &home).map(Utf8Path::to_owned);
        }
        if let Some(path) = found
            && target.package.holds(&path)
            && target.tree.role(&path) == Some(Role::Source)
        {
            coverage.add(path, file);
        }
    }
    coverage
}

/// Counts those of `paths` that the report leaves out as uncovered.
pub fn add_unseen<'a>(
    tree: &Tree,
    paths: impl Iterator<Item = &'a Utf8Path>,
    coverage: &mut Coverage,
) {
    for path in paths {
        if !coverage.files.contains_key(path)
            && let Ok(text) = fs::read_text(&tree.root.join(path))
        {
            let lines = statement_lines(path, &text);
            coverage.add(path.to_owned(), lines.into_iter().map(|line| (line, false)).collect());
        }
    }
}

/// Without a grammar, an indented line counts if it looks like a call, an assignment or a branch.
fn statement_lines(path: &Utf8Path, text: &str) -> BTreeSet<u32> {
    if let Some(file) = super::parse(path, text) {
        return file.statement_lines();
    }
    let is_header = matches!(path.extension(), Some("h" | "hh" | "hpp"));
    let statement = regex!(r"^\s+(return\b|if\b|\w.*[^=]=[^=]|[\w.>-]+\()");
    let numbered = (1..).zip(text.lines());
    numbered
        .filter(|(_, line)| !is_header && statement.is_match(line))
        .map(|(number, _)| number)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use rstest::rstest;

    use super::*;
    use crate::model::TestStatus::{self, Failed, Passed};

    #[rstest]
    #[case(Reached::End, Passed, 0, "cases")]
    #[case(Reached::End, Failed, 1, "cases")]
    #[case(Reached::End, Failed, 0, "cases")]
    #[case(Reached::End, Passed, 1, "fault")]
    #[case(Reached::Test("t".into()), Passed, 0, "unknown")]
    #[case(Reached::Test("t".into()), Passed, 1, "fault")]
    #[case(Reached::Test("t".into()), Failed, 0, "fault")]
    #[case(Reached::NoTest, Passed, 0, "unknown")]
    #[case(Reached::NoTest, Passed, 2, "unknown")]
    #[case(Reached::NoTest, Failed, 2, "fault")]
    fn the_report_and_the_exit_status_decide_together(
        #[case] reached: Reached,
        #[case] status: TestStatus,
        #[case] code: i32,
        #[case] expected: &str,
    ) {
        let output = Output {
            status: ExitStatus::from_raw(code << 8),
            stdout: String::new(),
            tail: String::new(),
        };
        let cases = vec![TestCase::new("t", status)];
        let outcome =
            match (RawRun { program: "runner", cases, reached, output: &output, rerun: None })
                .reconcile()
            {
                Ok(run) if run.fault.is_some() => "fault",
                Ok(_) => "cases",
                Err(_) => "unknown",
            };
        assert_eq!(outcome, expected);
    }
}
