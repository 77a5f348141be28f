//! A JavaScript runner's report and its exit status, taken together.

use camino::Utf8Path;

use super::manifest::Runner;
use crate::languages::javascript::report::{self, TestFile, WHOLE_FILE};
use crate::languages::runner::read_report;
use crate::model::{Measured, RunFault, Target, TestCase, TestRun, TestStatus, Unavailable};
use crate::sys::fs;
use crate::sys::process::Output;
use crate::text::{self, regex};

const NOT_FOUND: i32 = 127;

pub fn read(
    target: Target,
    runner: Runner,
    report: &Utf8Path,
    output: &Output,
) -> Measured<TestRun> {
    let name = runner.name();
    let rerun = Some(target.pasteable(&format!("{} test", target.node_manager())));
    let fault = |message: String| {
        Some(RunFault { rerun: rerun.clone(), ..RunFault::new(message, &output.tail) })
    };
    let files = match runner {
        Runner::Node => read_report(name, report, report::read_log),
        _ => read_report(name, report, report::read_json),
    };
    let files = match (files, output.status.code()) {
        (Ok(files), _) => files,
        (Err(_), Some(NOT_FOUND)) => {
            let remedy = format!(
                "Run `{}`.",
                target.pasteable(&format!("{} add -D {name}", target.node_manager()))
            );
            let remedy = if runner == Runner::Node { "Install Node.js.".into() } else { remedy };
            return Err(Unavailable::new(
                "the test script starts a program that is not installed",
                remedy,
            )
            .with_output(&output.tail));
        }
        (Err(_), Some(1..)) if output.tail.contains("No tests found") => {
            return Ok(TestRun::default());
        }
        (Err(obstacle), _) => return Err(obstacle.with_output(&output.tail)),
    };
    let mut run = TestRun::default();
    for (file, mut results) in files {
        let source = fs::read_text(&file).unwrap_or_default();
        let path = target.locate(&file).unwrap_or(file);
        if runner == Runner::Node && output.success() && ended_early(&results, &source) {
            return Err(Unavailable::ended_early(&format!("a test in {path}")));
        }
        results.cases.extend(focus(&results, &source).filter(|_| runner != Runner::Vitest));
        let from_package =
            text::shell_word(path.strip_prefix(&target.package.dir).unwrap_or(&path).as_str())
                .into_owned();
        run.cases.extend(results.cases.into_iter().map(|case| {
            TestCase {
                rerun: (case.status == TestStatus::Failed)
                    .then(|| target.pasteable(&rerun_command(runner, &from_package, &case.id))),
                id: format!("{path} > {}", case.id),
                path: Some(path.clone()),
                ..case
            }
        }));
    }
    if !output.success() && !run.has_failed_case() && !run.cases.is_empty() {
        run.fault = fault(format!("the test script {} though no test failed", output.ending()));
    }
    Ok(run)
}

/// To node, a file that exits with 0 has passed, however few of its tests ran.
fn ended_early(results: &TestFile, source: &str) -> bool {
    let declares_tests = source.contains("node:test")
        && regex!(r"(?m)^(await )?(test|it|describe|suite)(\.\w+)?\(").is_match(source);
    results.unfinished > 0 || (results.cases.is_empty() && declares_tests)
}

/// A `.only` that has kept other tests from running.
fn focus(results: &TestFile, source: &str) -> Option<TestCase> {
    results.cases.iter().find(|case| case.status == TestStatus::Skipped)?;
    let line = source.lines().position(|line| {
        regex!(r"^\s*((describe|it|test)(\.concurrent)?\.only\b|f(it|describe)\()").is_match(line)
    })?;
    let message = Some("`.only` keeps the file's other tests from running. Remove it.".into());
    Some(TestCase {
        line: Some(line as u32 + 1),
        message,
        ..TestCase::new(WHOLE_FILE, TestStatus::Failed)
    })
}

fn rerun_command(runner: Runner, file: &str, name: &str) -> String {
    let pattern = regex!(r"[\\^$.*+?()\[\]{}|]").replace_all(name, r"\$0");
    let only = if name == WHOLE_FILE {
        String::new()
    } else {
        format!(" -t {}", text::shell_word(&pattern))
    };
    match runner {
        Runner::Vitest => format!("npx vitest run {file}{only}"),
        Runner::Jest => format!("npx jest {file}{only}"),
        Runner::Node => format!("node --test {file}"),
    }
}
