//! The test command that ralph.yaml names, and the reports that it writes.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use super::reports;
use crate::formats::tap::Tap;
use crate::languages::exit_code::UnreportedRun;
use crate::languages::reports::{RawRun, Reached};
use crate::languages::runner::Run;
use crate::model::{Measured, TestCommand, ToolSettings, Tree, Unavailable};
use crate::project::Context;
use crate::sys::fs::{self, Scratch, Stamp};

const RUNNER: &str = "the test command";

pub async fn run(
    cx: &Context,
    tree: &Tree,
    tool_settings: &ToolSettings,
    tests: &TestCommand,
    wants_coverage: bool,
) -> Run {
    match try_run(cx, tree, tool_settings, tests, wants_coverage).await {
        Ok(run) => run,
        Err(obstacle) => Run::unavailable(RUNNER, wants_coverage, obstacle),
    }
}

async fn try_run(
    cx: &Context,
    tree: &Tree,
    tool_settings: &ToolSettings,
    tests: &TestCommand,
    wants_coverage: bool,
) -> Measured<Run> {
    let out = Scratch::new()?;
    let before = reports_in_tree(tree, tests);
    let command = cx.shell(&tests.command).var("MOAI_LOOP_OUT", out.as_str());
    let mut tap = Tap::default();
    let output = command.timeout(tool_settings.timeout()).stream(|line| tap.push(line)).await?;

    // A report that this run did not write is stale.
    let mut written = reports_in_tree(tree, tests);
    written.retain(|file, changed| before.get(file) != Some(changed));
    let files = written.into_keys().chain(fs::files_below(&out));
    let (test_reports, coverage_reports): (Vec<_>, Vec<_>) =
        files.partition(|file| reports::is_junit(file));
    let no_report = |kind: &str| {
        Unavailable::new(
            format!("{RUNNER} {} and wrote no {kind} report", output.ending()),
            "Have it write one into $MOAI_LOOP_OUT, or list the file under `ralph.tests.reports`.",
        )
    };
    let is_report_due = !tests.reports.is_empty() || tests.command.contains("MOAI_LOOP_OUT");
    if test_reports.is_empty() && !is_report_due {
        let coverage = wants_coverage.then(|| Err(no_report("coverage")));
        return Ok(Run {
            runner: RUNNER.into(),
            tests: UnreportedRun {
                program: RUNNER,
                tree,
                dir: "".into(),
                tap,
                output: &output,
                rerun: tests.command.clone(),
            }
            .judge(),
            coverage,
        });
    }
    if test_reports.is_empty() {
        return Err(no_report("JUnit").with_output(&output.tail));
    }

    let reported = reports::tests(tree, &test_reports)?;
    let raw = RawRun {
        program: RUNNER,
        cases: reported.cases,
        reached: Reached::End,
        output: &output,
        rerun: None,
    };
    let mut run = raw.reconcile()?;
    run.fault = run.fault.or(reported.fault);
    run.notes = reported.notes;
    let coverage = wants_coverage.then(|| {
        if coverage_reports.is_empty() {
            Err(no_report("coverage"))
        } else {
            reports::coverage(tree, tool_settings, &coverage_reports)
        }
    });
    Ok(Run { runner: RUNNER.into(), tests: Ok(run), coverage })
}

/// The files that `ralph.tests.reports` matches, each with the time at which it last changed.
fn reports_in_tree(tree: &Tree, tests: &TestCommand) -> BTreeMap<Utf8PathBuf, Option<i128>> {
    let files = tests.reports.iter().flat_map(|pattern| fs::glob(&tree.root, pattern));
    files.map(|file| (file.clone(), Stamp::of(&file).map(|times| times.changed))).collect()
}
