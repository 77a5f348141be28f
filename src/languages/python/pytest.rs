//! pytest, with pytest-cov or coverage.py for coverage.

use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::Utf8Path;
use futures_util::future::join_all;

use super::environment::PythonEnv;
use super::pytest_commands::PytestCommand;
use super::session::{self, Session};
use super::test_log::TestLog;
use super::worker::Worker;
use super::{bytecode, coverage, shards};
use crate::languages::Target;
use crate::languages::reports::{RawRun, Reached};
use crate::languages::runner::{Pace, Requirement, Run, RunRequest, TestRunner};
use crate::model::{
    Coverage, Measured, RunFault, TestCase, TestId, TestRun, TestStatus, Unavailable, gate_names,
};
use crate::sys::process::Output;
use crate::text::{self, regex};

const NO_TESTS_EXIT: i32 = 5;
/// A suite that may stop at a failure goes on for this long anyway, so that a short one is whole.
const SHORTEST_RUN_SECONDS: u32 = 5;
const COVERAGE_REPORT: &str = "coverage.lcov";

pub struct Pytest<'a> {
    pub python: &'a PythonEnv,
    pub own: PytestCommand,
    pub worker: &'a Worker,
}

#[async_trait(?Send)]
impl TestRunner for Pytest<'_> {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        if self.own.is_for_doctests {
            return Vec::new();
        }
        let (tool, module) = if self.uses_coverage_alone() {
            ("coverage", "coverage")
        } else {
            ("pytest-cov", "pytest_cov")
        };
        vec![
            session::requirement(target, self.python, gate_names::TESTS, "pytest", "pytest"),
            session::requirement(target, self.python, gate_names::COVERAGE, tool, module),
        ]
    }

    fn select_test(&self, target: Target, id: &TestId) -> Option<String> {
        self.select_file(target, id.container.as_str().into())?;
        session::node_id(target, id)
    }

    /// pytest would run a file that it is given although the project's command leaves it out.
    fn select_file(&self, target: Target, path: &Utf8Path) -> Option<String> {
        let file = target.own_file(path)?;
        let paths = &self.own.paths;
        let is_named =
            paths.is_empty() || paths.iter().any(|named| named == "." || file.starts_with(named));
        let mut ignored =
            self.own.options.iter().filter_map(|option| option.strip_prefix("--ignore="));
        (is_named
            && !self.own.is_for_doctests
            && !ignored.any(|left_out| file.starts_with(left_out)))
        .then(|| file.to_string())
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        let python = self.python;
        if !python.has_pytest {
            let mut lacking = vec!["pytest".to_owned()];
            if request.coverage && !python.has_pytest_cov {
                lacking.push("pytest-cov".into());
            }
            return Err(python.lacks(target.package, &lacking));
        }

        let may_split = request.only.is_empty() && !self.own.is_for_doctests;
        let mut own_split = Vec::new();
        let mut is_split = false;
        if may_split
            && python.has_xdist
            && !(request.coverage && self.uses_coverage_alone())
            && let Some(processes) = &self.own.processes
        {
            own_split.push(format!("-n{processes}"));
        } else {
            is_split = may_split && target.tool_settings.parallel_tests;
        }
        let mut run = if is_split {
            Box::pin(self.run_split(target, request)).await?
        } else {
            self.run_once(target, request, &own_split).await?.0
        };
        if let Ok(tests) = &mut run.tests {
            if self.own.is_implied {
                excuse_old_doctests(target, tests).await;
            } else if !self.own.is_for_doctests && !tests.has_stopped_early {
                let notes = unrun_django_files(target, tests);
                tests.notes.extend(notes);
            }
        }
        Ok(run)
    }
}

impl Pytest<'_> {
    /// Runs the suite over the cores. Unless that passes, it is run again in one process.
    async fn run_split(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        // Plugins give each of xdist's workers a database of its own.
        let mut arguments_by_shard = vec![vec!["-nauto".to_owned()]];
        if !self.python.has_xdist || (request.coverage && self.uses_coverage_alone()) {
            let ignoring =
                |files: Vec<String>| files.iter().map(|file| format!("--ignore={file}")).collect();
            arguments_by_shard = shards::plan(target).into_iter().map(ignoring).collect();
        }
        let running = arguments_by_shard.iter().map(|extra| self.run_once(target, request, extra));
        let outcomes: Measured<Vec<_>> = join_all(running).await.into_iter().collect();
        let (runs, seconds_by_shard): (Vec<Run>, Vec<_>) =
            outcomes.unwrap_or_default().into_iter().unzip();
        let cases = runs.iter().flat_map(|run| &run.tests).flat_map(|tests| &tests.cases);
        let failed = cases.filter(|case| case.status == TestStatus::Failed);
        let failed_files: BTreeSet<String> = failed.map(|case| case.id.container.clone()).collect();
        if let Some(run) = shards::merge(runs) {
            shards::remember_if_quicker(target, seconds_by_shard);
            return Ok(run);
        }

        let (mut whole, seconds) = self.run_once(target, request, &[]).await?;
        if let Ok(tests) = &mut whole.tests
            && tests.fault.is_none()
            && !tests.has_failed_case()
            && !failed_files.is_empty()
        {
            // Other times give another split, which may pass.
            shards::remember(target, seconds);
            tests.notes.push(format!(
                "The suite ran twice, since {} failed only under `ralph.parallel_tests`. A test there may need what another file does first.",
                text::list(failed_files, 3)
            ));
        }
        Ok(whole)
    }

    /// Starts pytest once. It also returns how long each file took.
    async fn run_once(
        &self,
        target: Target<'_>,
        request: RunRequest<'_>,
        extra_arguments: &[String],
    ) -> Measured<(Run, shards::Seconds)> {
        let python = self.python;
        let uses_worker = request.pace == Pace::UntilFailure && !request.only.is_empty();
        let session = if uses_worker {
            Session::in_folder(target, python, &self.own.vars, self.worker.scratch()?)
        } else {
            Session::new(target, python, &self.own.vars)?
        };
        let plugin = session.scratch.join("moai_loop_pytest.py");
        if !plugin.exists() {
            fs_err::write(plugin, include_str!("moai_loop_pytest.py"))?;
        }
        let wants_coverage = request.coverage && !self.own.is_for_doctests;
        let mut interpreter =
            session.python_under_coverage(wants_coverage && self.uses_coverage_alone());
        if request.pace != Pace::Fresh {
            interpreter = interpreter.var("MOAI_LOOP_BYTECODE", bytecode::cache(target.cx)?);
        }
        let mut arguments = self.arguments(target, &session, request);
        arguments.extend_from_slice(extra_arguments);

        let running = session.run_by(async |log_arguments| {
            arguments.extend(log_arguments);
            let timeout = target.tool_settings.timeout();
            if uses_worker
                && let Some(outcome) =
                    self.worker.run(interpreter.clone(), &arguments, timeout).await
            {
                return outcome;
            }
            interpreter.args(["-m", "pytest"]).args(&arguments).stream(|_| {}).await
        });
        let (mut log, output) = running.await?;
        let seconds = std::mem::take(&mut log.seconds);
        let has_stopped_early = log.has_stopped;
        let mut tests = self.results(&session, log, &output)?;
        tests.has_stopped_early = has_stopped_early && tests.has_failed_case();
        let coverage = match wants_coverage && !tests.has_stopped_early {
            true if self.uses_coverage_alone() => Some(session.coverage(&tests).await),
            true => Some(self.coverage(target, &session, &tests, &output)),
            false => None,
        };
        Ok((Run { runner: self.name().into(), tests: Ok(tests), coverage }, seconds))
    }

    fn arguments(&self, target: Target, session: &Session, request: RunRequest) -> Vec<String> {
        let mut arguments: Vec<String> = Vec::new();
        let mut add = |words: &[&str]| arguments.extend(words.iter().map(|word| word.to_string()));
        add(&["-p", "moai_loop_pytest"]);
        add(&["--maxfail=0", "--continue-on-collection-errors", "--tb=short", "--color=no"]);
        add(&["-o", &format!("cache_dir={}", session.scratch.join("cache"))]);
        for dir in &target.package.inner {
            add(&[&format!("--ignore={}", target.tree.root.join(dir))]);
        }
        for dir in target.other_worktrees() {
            add(&[&format!("--ignore={}", target.dir().join(dir))]);
        }
        // A -k in the project's options would drop tests and leave no trace.
        add(&["-k", ""]);
        let paths = if request.only.is_empty() { &self.own.paths } else { request.only };
        self.own.options.iter().chain(paths).for_each(|word| add(&[word]));

        if self.own.is_for_doctests {
            add(&["-o", "python_files=", "-o", "python_functions=", "-o", "python_classes="]);
            return arguments;
        }
        if request.pace == Pace::UntilFailure {
            let seconds = match request.only {
                [] => SHORTEST_RUN_SECONDS,
                // Each test that failed before is run, or it would be taken for mended.
                named if named.iter().any(|name| name.contains("::")) => u32::MAX,
                _ => 0,
            };
            add(&[&format!("--moai-loop-stop-after={seconds}")]);
        }
        if request.coverage && self.python.has_pytest_cov {
            // The project may keep pytest from loading plugins by itself.
            add(&["-p", "pytest_cov", "--cov-fail-under=0"]);
            add(&[&format!("--cov-report=lcov:{}", session.scratch.join(COVERAGE_REPORT))]);
            for dir in coverage::roots(target) {
                add(&[&format!("--cov={dir}")]);
            }
        }
        arguments
    }

    fn uses_coverage_alone(&self) -> bool {
        self.python.has_coverage && !self.python.has_pytest_cov
    }

    /// The interpreter's arguments with which a person would run these tests.
    fn rerun(&self, tests: &[String]) -> String {
        let words = [&["-m".into(), "pytest".into()], self.own.options.as_slice(), tests].concat();
        text::shell_line(&words)
    }

    fn results(&self, session: &Session, log: TestLog, output: &Output) -> Measured<TestRun> {
        let rerun = Some(session.pasteable(&self.rerun(&self.own.paths)));
        let reached = log.reached();
        let has_started = log.last_started.is_some();
        let cases = session.cases(log, |node_id| self.rerun(&[node_id.to_owned()]));
        let mut raw = RawRun { program: self.name(), cases, reached, output, rerun };
        match raw.reached {
            Reached::End if output.status.code() == Some(NO_TESTS_EXIT) => {
                return Ok(TestRun { cases: raw.cases, ..TestRun::default() });
            }
            // pytest ends its session in good order after a usage error too.
            Reached::End if !has_started && !output.success() && raw.cases.is_empty() => {
                raw.reached = Reached::NoTest
            }
            // A `conftest.py` that cannot be loaded is the project's fault, like a failing test.
            Reached::NoTest if output.tail.contains("while loading conftest") => {
                let message = format!("pytest {} before any test ran", output.ending());
                let fault = RunFault { rerun: raw.rerun, ..RunFault::new(message, &output.tail) };
                return Ok(TestRun { cases: raw.cases, fault: Some(fault), ..TestRun::default() });
            }
            _ => {}
        }
        raw.reconcile()
    }

    fn coverage(
        &self,
        target: Target,
        session: &Session,
        tests: &TestRun,
        output: &Output,
    ) -> Measured<Coverage> {
        if !self.python.has_pytest_cov {
            return Err(self.python.lacks(target.package, &["pytest-cov".into()]));
        }
        if tests.fault.is_some() {
            return Err(Unavailable::needs_whole_run());
        }
        coverage::read(target, "pytest-cov", &session.scratch.join(COVERAGE_REPORT)).map_err(
            |obstacle| {
                let warnings: Vec<&str> = output
                    .tail
                    .lines()
                    .filter(|line| regex!("(?i)warning.*cov").is_match(line))
                    .collect();
                obstacle.with_output(&warnings.join("\n"))
            },
        )
    }
}

/// Django keeps tests in `tests.py`, which pytest does not collect unless it is told to.
fn unrun_django_files(target: Target, run: &TestRun) -> Vec<String> {
    let mut notes = Vec::new();
    for (path, _) in target.code() {
        if path.file_name() == Some("tests.py")
            && run.cases.iter().all(|case| case.id.container != *path)
        {
            notes.push(format!(
                "pytest ran no test in {path}. Add `tests.py` to its `python_files`."
            ));
        }
    }
    notes
}

/// A project that has no command for its doctests may have let some of them go stale. So one that
/// fails counts only if its file has changed since the last commit.
async fn excuse_old_doctests(target: Target<'_>, run: &mut TestRun) {
    let changed = target.cx.git().changed_files().await.unwrap_or_default();
    let is_old_failure = |case: &mut TestCase| {
        case.status == TestStatus::Failed && !changed.contains(Utf8Path::new(&case.id.container))
    };
    let excused: Vec<TestCase> = run.cases.extract_if(.., is_old_failure).collect();
    if !excused.is_empty() {
        let names = text::list(excused.iter().map(|case| &case.id), 3);
        run.notes.push(format!("Doctests that fail in unchanged files were not counted, since no script of the project runs them: {names}."));
    }
}
