//! Tests, coverage and gate commands. They run one at a time, since they may share ports and files.

use camino::Utf8Path;

use crate::gates::MeasureRequest;
use crate::languages::runner::{self, Run, Selection, TestRequest};
use crate::model::{
    CommandGate, CommandRun, Measurement, Progress, Reading, Target, TestCase, TestCounts, TestRun,
    TestStatus, Tree, Unavailable,
};
use crate::sys::env;
use crate::sys::process::Command;
use crate::text;
use crate::tools::checks::Reporter;
use crate::tools::reports;

const SUPPLIED: &str = "supplied reports";

fn needs_run(request: &MeasureRequest) -> bool {
    let MeasureRequest { policy, supplied, .. } = request;
    supplied.tests.is_empty()
        && (policy.tests || (policy.coverage.is_some() && supplied.coverage.is_empty()))
}

pub fn needs_runners(request: &MeasureRequest) -> bool {
    needs_run(request) && request.tool_settings.tests.is_none()
}

/// A measurement with everything but its tree and its diagnostics.
pub async fn all(
    request: &MeasureRequest,
    tree: &Tree,
    subjects: &[Target<'_>],
    progress: Reporter<'_>,
) -> Measurement {
    let wanted = TestRequest {
        only: None,
        coverage: request.policy.coverage.is_some() && request.supplied.coverage.is_empty(),
    };
    let mut measurement = from_reports(request, tree);
    let mut take = |runs: Vec<Run>, package: &Utf8Path| {
        for Run { runner: tool, tests, coverage } in runs {
            measurement.coverage.extend(coverage.map(|outcome| Reading {
                tool: tool.clone(),
                package: package.to_owned(),
                outcome,
            }));
            measurement.tests.push(Reading { tool, package: package.to_owned(), outcome: tests });
        }
    };
    if let Some(tests) = request.tool_settings.tests.as_ref().filter(|_| needs_run(request)) {
        let run =
            async { vec![runner::run_own(tree, &request.tool_settings, tests, wanted).await] };
        take(watched("tests".into(), run, progress).await, "".into());
    }
    for target in subjects.iter().filter(|_| needs_runners(request)) {
        let task = target.task(&format!("{} tests", target.package.language.name));
        let mut runs = watched(task, runner::run(*target, wanted), progress).await;
        for run in runs.iter_mut().flat_map(|run| &mut run.tests) {
            retry(*target, run).await;
        }
        take(runs, &target.package.dir);
    }
    for gate in &request.policy.commands {
        measurement.commands.push(run_command(request, tree, gate, progress).await);
    }
    measurement
}

/// The results of just these tests, where a runner can tell them apart.
pub async fn some(
    subjects: &[Target<'_>],
    selection: &Selection,
    progress: Reporter<'_>,
) -> Vec<Reading<TestRun>> {
    let mut readings = Vec::new();
    for target in subjects.iter().filter(|target| runner::can_select(**target, selection)) {
        let task = target.task(&format!("the likeliest {} tests", target.package.language.name));
        let runs = watched(
            task,
            runner::run(*target, TestRequest { coverage: false, only: Some(selection) }),
            progress,
        )
        .await;
        let is_telling = |run: &Run| run.tests.as_ref().is_ok_and(|tests| !tests.cases.is_empty());
        let cases_only = |tests: TestRun| TestRun { cases: tests.cases, ..TestRun::default() };
        readings.extend(
            runs.into_iter()
                .filter(is_telling)
                .map(|run| Reading::new(&run.runner, *target, run.tests.map(cases_only))),
        );
    }
    readings
}

/// Runs a few failed tests again without the rest. One that then passes is forgiven only where
/// retries are configured.
async fn retry(target: Target<'_>, run: &mut TestRun) {
    const MOST_TESTS: usize = 10;
    for _ in 0..target.tool_settings.retries.max(1) {
        let failed: Vec<String> = run
            .cases
            .iter()
            .filter(|case| case.status == TestStatus::Failed)
            .map(|case| case.id.clone())
            .collect();
        if failed.is_empty() || failed.len() > MOST_TESTS {
            return;
        }
        let again = some(&[target], &Selection::Tests(failed), &|_| {}).await;
        let results: Vec<&TestCase> =
            again.iter().flat_map(|reading| &reading.outcome).flat_map(|run| &run.cases).collect();
        // Tests may share a title, and one of them passing says nothing about another.
        let all_passed = |id: &&String| {
            results.iter().all(|case| case.id != **id || case.status == TestStatus::Passed)
        };
        let passed: Vec<&String> = results.iter().map(|case| &case.id).filter(all_passed).collect();
        for case in run
            .cases
            .iter_mut()
            .filter(|case| case.status == TestStatus::Failed && passed.contains(&&case.id))
        {
            match target.tool_settings.retries {
                0 => {
                    case.message = Some(format!(
                        "It passed when run again alone, so it is possibly flaky.\n{}",
                        case.message.take().unwrap_or_default()
                    ))
                }
                _ => case.status = TestStatus::Flaky,
            }
        }
    }
}

fn from_reports(request: &MeasureRequest, tree: &Tree) -> Measurement {
    let MeasureRequest { policy, supplied, tool_settings, .. } = request;
    let find = |patterns| reports::find(&supplied.dir, patterns, supplied.expected);
    let mut measurement = Measurement {
        supplied: (!supplied.tests.is_empty(), !supplied.coverage.is_empty()),
        ..Measurement::default()
    };
    if measurement.supplied.0 {
        measurement.tests.push(Reading::whole(
            SUPPLIED,
            find(&supplied.tests).and_then(|files| reports::tests(tree, &files)),
        ));
    }
    if measurement.supplied.1 {
        let coverage = find(&supplied.coverage)
            .and_then(|files| reports::coverage(tree, tool_settings, &files));
        measurement.coverage.push(Reading::whole(SUPPLIED, coverage));
    } else if measurement.supplied.0 && policy.coverage.is_some() {
        let obstacle = Unavailable::new(
            "no coverage report was supplied",
            "Add --coverage-report, or leave the gate out with --only.",
        );
        measurement.coverage.push(Reading::whole(SUPPLIED, Err(obstacle)));
    }
    measurement
}

async fn watched(
    task: String,
    runs: impl Future<Output = Vec<Run>>,
    progress: Reporter<'_>,
) -> Vec<Run> {
    progress(Progress::Started { task: task.clone() });
    let runs = runs.await;
    let results = runs.iter().map(|run| match &run.tests {
        Ok(tests) if tests.fault.is_some() => "failed".to_owned(),
        Ok(tests) => TestCounts::of(&tests.cases).to_string(),
        Err(_) => "unknown".to_owned(),
    });
    progress(Progress::Finished { task, result: results.collect::<Vec<_>>().join("; ") });
    runs
}

async fn run_command(
    request: &MeasureRequest,
    tree: &Tree,
    gate: &CommandGate,
    progress: Reporter<'_>,
) -> Reading<CommandRun> {
    progress(Progress::Started { task: gate.name.clone() });

    let command = Command::shell(&env::current(), &gate.command, &tree.root).vars(&request.vars);
    let outcome = command
        .timeout(request.tool_settings.timeout())
        .stream(|_| {})
        .await
        .map_err(Unavailable::from);
    let outcome = outcome.map(|output| CommandRun {
        success: output.success(),
        ending: output.ending(),
        output: text::excerpt(&output.tail),
    });
    let result = outcome.as_ref().map_or("unknown", |run| &run.ending).to_owned();
    progress(Progress::Finished { task: gate.name.clone(), result });
    Reading::whole(&gate.name, outcome)
}
