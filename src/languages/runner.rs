//! Test runners. Each gives results and coverage from one run, and writes its reports to a new
//! folder, so that it can never read an earlier run's.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::reports::add_unseen;
use super::toolchain::Target;
use crate::model::{Coverage, Measured, TestId, TestRun, Unavailable};
use crate::project::Package;
use crate::sys::process::Command;

/// The remedy for a project whose tests no built-in runner can run.
pub const NAME_A_COMMAND: &str = "Name a command that writes a JUnit report under \
    `ralph.tests.command`, or list the code under `ralph.exclude`.";

/// What a run is called when no runner could be chosen for it.
const UNKNOWN_RUNNER: &str = "tests";

#[async_trait(?Send)]
pub trait TestRunner {
    fn name(&self) -> &'static str;

    /// The programs that it needs, for `doctor`.
    fn requirements(&self, target: Target) -> Vec<Requirement>;

    /// What `run` must be given to run this test. Returns `None` for a test that is not its own.
    fn select_test(&self, target: Target, id: &TestId) -> Option<String>;

    /// The same for all the tests of a file. Most runners take its path from the package's folder.
    fn select_file(&self, target: Target, path: &Utf8Path) -> Option<String> {
        Some(target.own_file(path)?.to_string())
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run>;
}

#[derive(Clone, Copy, Debug)]
pub struct RunRequest<'a> {
    pub coverage: bool,
    /// What `select_test` and `select_file` returned. It is empty for the whole suite.
    pub only: &'a [String],
    pub pace: Pace,
}

/// Which shortcuts a runner may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// It starts afresh and runs to the end.
    Fresh,
    /// It may use what earlier runs have compiled.
    Warm,
    /// It may also stop soon after a test has failed. Selected tests may run in a process that was
    /// kept from an earlier run.
    UntilFailure,
}

pub struct Run {
    pub runner: String,
    pub tests: Measured<TestRun>,
    /// `None` unless coverage was asked for.
    pub coverage: Option<Measured<Coverage>>,
}

impl Run {
    pub fn unavailable(runner: &str, wants_coverage: bool, obstacle: Unavailable) -> Self {
        Self {
            runner: runner.into(),
            coverage: wants_coverage.then(|| Err(obstacle.clone())),
            tests: Err(obstacle),
        }
    }

    /// If coverage was asked for, it is unknown until the caller supplies it.
    pub fn without_coverage(runner: &str, tests: TestRun, request: RunRequest) -> Self {
        Self::new(runner, tests, request, || Err(Unavailable::needs_whole_run()))
    }

    pub fn is_whole(&self) -> bool {
        self.tests.as_ref().is_ok_and(|tests| tests.fault.is_none())
    }

    /// Coverage is read only if it was asked for, and the run reached its end.
    pub fn new(
        runner: &str,
        tests: TestRun,
        request: RunRequest,
        read_coverage: impl FnOnce() -> Measured<Coverage>,
    ) -> Self {
        let coverage = request.coverage.then(|| match tests.fault {
            Some(_) => Err(Unavailable::needs_whole_run()),
            None => read_coverage(),
        });
        Self { runner: runner.into(), tests: Ok(tests), coverage }
    }

    pub fn has_stopped_early(&self) -> bool {
        self.tests.as_ref().is_ok_and(|tests| tests.has_stopped_early)
    }
}

/// A program that a gate needs.
pub struct Requirement {
    pub gate: &'static str,
    pub tool: &'static str,
    /// A command that prints its version, unless it is already known not to work.
    pub version_command: Measured<Command>,
    /// What to do if that command fails.
    pub remedy: String,
}

/// The tests that one start of a runner runs.
pub struct TestSuite<'a> {
    /// The package itself, or one member of it.
    pub package: Package,
    pub runner: Measured<Box<dyn TestRunner + 'a>>,
}

impl<'a> TestSuite<'a> {
    pub fn new(package: &Package, runner: impl TestRunner + 'a) -> Self {
        Self { package: package.clone(), runner: Ok(Box::new(runner)) }
    }

    pub fn unavailable(package: &Package, obstacle: Unavailable) -> Self {
        Self { package: package.clone(), runner: Err(obstacle) }
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Run {
        let runner = match &self.runner {
            Ok(runner) => runner,
            Err(obstacle) => {
                return Run::unavailable(UNKNOWN_RUNNER, request.coverage, obstacle.clone());
            }
        };
        match runner.run(Target { package: &self.package, ..target }, request).await {
            Ok(run) => run,
            Err(obstacle) => Run::unavailable(runner.name(), request.coverage, obstacle),
        }
    }

    fn select(&self, target: Target, selection: &Selection) -> Vec<String> {
        let Ok(runner) = &self.runner else { return Vec::new() };
        let target = Target { package: &self.package, ..target };
        let mut selected: Vec<String> = match selection {
            Selection::Tests(ids) => {
                ids.iter().filter_map(|id| runner.select_test(target, id)).collect()
            }
            Selection::Files(files) => {
                files.iter().filter_map(|path| runner.select_file(target, path)).collect()
            }
        };
        let mut seen = BTreeSet::new();
        selected.retain(|name| seen.insert(name.clone()));
        selected
    }
}

/// Stands in for the runner of a package that has no tests. All of its source is uncovered.
pub struct NoTests;

#[async_trait(?Send)]
impl TestRunner for NoTests {
    fn name(&self) -> &'static str {
        UNKNOWN_RUNNER
    }

    fn requirements(&self, _target: Target) -> Vec<Requirement> {
        Vec::new()
    }

    fn select_test(&self, _target: Target, _id: &TestId) -> Option<String> {
        None
    }

    fn select_file(&self, _target: Target, _path: &Utf8Path) -> Option<String> {
        None
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        target.ready()?;
        let mut coverage = Coverage::default();
        add_unseen(target.tree, target.sources(), &mut coverage);
        Ok(Run {
            runner: self.name().into(),
            tests: Ok(TestRun::default()),
            coverage: request.coverage.then_some(Ok(coverage)),
        })
    }
}

/// Some of a project's tests, the most urgent first. A runner may run more than these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Selection {
    Tests(Vec<TestId>),
    Files(Vec<Utf8PathBuf>),
}

/// Runs every test of a package.
pub async fn run_all(target: Target<'_>, coverage: bool, pace: Pace) -> Vec<Run> {
    let request = RunRequest { coverage, only: &[], pace };
    let mut runs: Vec<Run> = Vec::new();
    for suite in target.toolchain.test_suites(target) {
        runs.push(suite.run(target, request).await);
        if runs.iter().any(Run::has_stopped_early) {
            return runs;
        }
    }
    if let [Run { tests: Ok(tests), .. }] = &runs[..] {
        for suite in target.toolchain.unreached_suites(target, tests) {
            // The first suite's report has counted these lines already.
            runs.push(suite.run(target, RunRequest { coverage: false, ..request }).await);
        }
    }
    runs
}

/// Whether any of the selected tests are this package's.
pub fn can_select(target: Target, selection: &Selection) -> bool {
    let suites = target.toolchain.test_suites(target);
    suites.iter().any(|suite| !suite.select(target, selection).is_empty())
}

/// Runs those of the selected tests that are this package's.
pub async fn run_selected(target: Target<'_>, selection: &Selection, pace: Pace) -> Vec<Run> {
    let mut runs = Vec::new();
    for suite in target.toolchain.test_suites(target) {
        let only = suite.select(target, selection);
        if !only.is_empty() {
            runs.push(suite.run(target, RunRequest { coverage: false, only: &only, pace }).await);
        }
    }
    runs
}

/// The programs that the tests and coverage gates need for a package.
pub fn requirements(target: Target) -> Vec<Requirement> {
    let mut all = Vec::new();
    for suite in target.toolchain.test_suites(target) {
        match suite.runner {
            Ok(runner) => {
                all.extend(runner.requirements(Target { package: &suite.package, ..target }))
            }
            Err(obstacle) => all.push(Requirement {
                gate: crate::model::gate_names::TESTS,
                tool: UNKNOWN_RUNNER,
                remedy: obstacle.remedy.clone(),
                version_command: Err(obstacle),
            }),
        }
    }
    all
}
