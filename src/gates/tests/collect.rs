//! Runs the tests, or reads their results from supplied reports.

use camino::Utf8Path;

use crate::gates::request::Probe;
use crate::languages::Target;
use crate::languages::runner::{self, Pace, Run, Selection};
use crate::model::{
    Measurement, Progress, Reading, TestCase, TestCounts, TestId, TestRun, TestStatus,
};
use crate::project::Context;
use crate::tools::{reports, test_command};

pub async fn run_all(probe: Probe<'_>, measurement: &mut Measurement) {
    let started = std::time::Instant::now();
    run_or_read(probe, measurement).await;
    measurement.test_time = started.elapsed();
}

async fn run_or_read(probe: Probe<'_>, measurement: &mut Measurement) {
    let Probe { cx, request, tree, .. } = probe;
    let supplied = &request.supplied;
    if !supplied.tests.is_empty() {
        let files = reports::find(&supplied.dir, &supplied.tests, supplied.expected);
        let run = files.and_then(|files| reports::tests(tree, &files));
        measurement.tests.push(Reading::whole(reports::SUPPLIED, run));
        measurement.has_supplied_tests = true;
    }
    if !request.needs_test_run() {
        return;
    }
    let wants_coverage = request.needs_coverage_run();
    if let Some(tests) = &request.tool_settings.tests {
        let run = async {
            vec![test_command::run(cx, tree, &request.tool_settings, tests, wants_coverage).await]
        };
        add_runs(measurement, "".into(), with_progress(cx, "tests".into(), run).await);
        return;
    }
    if let Some(selection) = &request.only_tests
        && can_select(probe, selection)
    {
        measurement.tests = run_selected(probe, selection).await;
        return;
    }
    for target in probe.targets() {
        let task = target.task(&format!("{} tests", target.package.language_name()));
        let mut runs =
            with_progress(cx, task, runner::run_all(target, wants_coverage, probe.pace)).await;
        for run in runs.iter_mut().flat_map(|run| &mut run.tests) {
            retry(Target { cx: &cx.quiet(), ..target }, run).await;
        }
        measurement.is_partial = runs.iter().any(Run::has_stopped_early);
        add_runs(measurement, &target.package.dir, runs);
        if measurement.is_partial {
            return;
        }
    }
}

/// A test that no runner knows is gone. A file that none can select may well hold tests.
fn can_select(probe: Probe, selection: &Selection) -> bool {
    let is_known =
        |part: &Selection| probe.targets().any(|target| runner::can_select(target, part));
    match selection {
        Selection::Tests(_) => is_known(selection),
        Selection::Files(files) => {
            files.iter().all(|file| is_known(&Selection::Files(vec![file.clone()])))
        }
    }
}

fn add_runs(measurement: &mut Measurement, package: &Utf8Path, runs: Vec<Run>) {
    for run in runs {
        measurement.tests.push(Reading::new(&run.runner, package, run.tests));
        if let Some(coverage) = run.coverage {
            measurement.coverage.push(Reading::new(&run.runner, package, coverage));
        }
    }
}

/// Runs only the selected tests.
pub async fn run_selected(probe: Probe<'_>, selection: &Selection) -> Vec<Reading<TestRun>> {
    let mut readings = Vec::new();
    for target in probe.targets().filter(|target| runner::can_select(*target, selection)) {
        let task =
            target.task(&format!("{} tests, likeliest to fail", target.package.language_name()));
        let running = runner::run_selected(target, selection, probe.pace);
        for mut run in with_progress(probe.cx, task, running).await {
            if let Ok(tests) = &mut run.tests {
                tests.notes.clear();
                // A few tests may miss a threshold that is meant for the whole suite.
                if matches!(selection, Selection::Tests(_)) && !tests.cases.is_empty() {
                    tests.fault = None;
                }
            }
            readings.push(Reading::new(&run.runner, &target.package.dir, run.tests));
        }
    }
    readings
}

/// Runs a few failed tests again without the rest. One that then passes is forgiven only if
/// retries are configured.
async fn retry(target: Target<'_>, run: &mut TestRun) {
    const MOST_TESTS: usize = 10;
    let retries = target.tool_settings.retries;
    for _ in 0..retries.max(1) {
        let mut failed: Vec<&mut TestCase> =
            run.cases.iter_mut().filter(|case| case.status == TestStatus::Failed).collect();
        if failed.is_empty() || failed.len() > MOST_TESTS {
            return;
        }
        let selection = Selection::Tests(failed.iter().map(|case| case.id.clone()).collect());
        let again = runner::run_selected(target, &selection, Pace::Fresh).await;
        let results: Vec<&TestCase> =
            again.iter().flat_map(|run| &run.tests).flat_map(|run| &run.cases).collect();
        failed.retain(|case| has_passed(&case.id, &results));
        for case in failed {
            if retries > 0 {
                case.status = TestStatus::Flaky;
            } else {
                let failure = case.message.take().unwrap_or_default();
                case.message = Some(format!(
                    "It passed when run again alone, so it is possibly flaky.\n{failure}"
                ));
            }
        }
    }
}

/// A partial run cannot tell tests of one title apart, so all of them must have passed.
fn has_passed(id: &TestId, results: &[&TestCase]) -> bool {
    let mut namesakes = results.iter().filter(|case| case.id.title == id.title).peekable();
    namesakes.peek().is_some() && namesakes.all(|case| case.status == TestStatus::Passed)
}

async fn with_progress(
    cx: &Context,
    task: String,
    running: impl Future<Output = Vec<Run>>,
) -> Vec<Run> {
    cx.report(Progress::Started { task: task.clone() });
    let runs = running.await;
    let results = runs.iter().map(|run| match &run.tests {
        Ok(tests) if tests.fault.is_some() => "failed".to_owned(),
        Ok(tests) => TestCounts::of(&tests.cases).to_string(),
        Err(_) => "unknown".to_owned(),
    });
    cx.report(Progress::Finished { task, result: results.collect::<Vec<_>>().join("; ") });
    runs
}
