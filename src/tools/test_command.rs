//! The test command that ralph.yaml names, and the reports that it writes.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use super::reports;
use crate::languages::runner::{Run, TestRequest};
use crate::model::{Measured, RunFault, TestCommand, ToolSettings, Tree, Unavailable};
use crate::sys::env;
use crate::sys::fs::{self, Scratch, Stamp};
use crate::sys::process::Command;

pub const RUNNER: &str = "the test command";

pub async fn run(
    tree: &Tree,
    tool_settings: &ToolSettings,
    tests: &TestCommand,
    wanted: TestRequest<'_>,
) -> Measured<Run> {
    let out = Scratch::new()?;
    let in_tree = || -> BTreeMap<Utf8PathBuf, Option<i128>> {
        let files = tests.reports.iter().flat_map(|pattern| fs::glob(&tree.root, pattern));
        files.map(|file| (file.clone(), Stamp::of(&file).map(|times| times.changed))).collect()
    };
    let before = in_tree();

    let command = Command::shell(&env::current(), &tests.command, &tree.root)
        .var("MOAI_LOOP_OUT", out.as_str());
    let output = command.timeout(tool_settings.timeout()).stream(|_| {}).await?;

    // A report that this run did not write is stale.
    let fresh = in_tree()
        .into_iter()
        .filter(|(file, changed)| before.get(file) != Some(changed))
        .map(|(file, _)| file);
    let (results, others): (Vec<_>, Vec<_>) =
        fresh.chain(fs::files_below(&out)).partition(|file| reports::is_junit(file));
    let absent = |kind: &str| {
        let remedy =
            "Have it write one into $MOAI_LOOP_OUT, or list the file under `ralph.tests.reports`.";
        Unavailable::new(format!("{RUNNER} {} and wrote no {kind} report", output.ending()), remedy)
    };
    if results.is_empty() {
        return Err(absent("JUnit").with_output(&output.tail));
    }
    let mut run = reports::tests(tree, &results)?;
    if !output.success() && !run.has_failed_case() {
        run.fault = Some(RunFault::new(
            format!("{RUNNER} {} though no test failed", output.ending()),
            &output.tail,
        ));
    }
    let coverage = wanted.coverage.then(|| {
        if others.is_empty() {
            Err(absent("coverage"))
        } else {
            reports::coverage(tree, tool_settings, &others)
        }
    });
    Ok(Run { runner: RUNNER.into(), tests: Ok(run), coverage })
}
