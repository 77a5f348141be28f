//! pytest, with pytest-cov for coverage.

use async_trait::async_trait;

use super::coverage;
use super::environment::PythonEnv;
use super::session::{self, Session};
use super::test_log::TestLog;
use crate::languages::Target;
use crate::languages::reports::{RawRun, Reached};
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{Coverage, Measured, RunFault, TestId, TestRun, Unavailable, gate_names};
use crate::sys::process::{Command, Output};
use crate::text::{self, regex};

const NO_TESTS_EXIT: i32 = 5;
const COVERAGE_REPORT: &str = "coverage.lcov";

pub struct Pytest<'a> {
    pub python: &'a PythonEnv,
}

#[async_trait(?Send)]
impl TestRunner for Pytest<'_> {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        vec![
            session::requirement(target, self.python, gate_names::TESTS, "pytest", "pytest"),
            session::requirement(
                target,
                self.python,
                gate_names::COVERAGE,
                "pytest-cov",
                "pytest_cov",
            ),
        ]
    }

    fn select_test(&self, target: Target, id: &TestId) -> Option<String> {
        session::node_id(target, id)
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

        let session = Session::new(target, python)?;
        let mut command = command(target, &session)?.args(request.only);
        if request.coverage && python.has_pytest_cov {
            command = command
                .args(coverage::roots(target).iter().map(|dir| format!("--cov={dir}")))
                .arg(format!("--cov-report=lcov:{}", session.scratch.join(COVERAGE_REPORT)))
                .arg("--cov-fail-under=0");
        }
        let (log, output) = session.run(command).await?;
        let mut tests = self.results(&session, log, &output)?;
        tests.notes = unrun_django_files(target, &tests);
        let coverage = request.coverage.then(|| self.coverage(target, &session, &tests, &output));
        Ok(Run { runner: self.name().into(), tests: Ok(tests), coverage })
    }
}

impl Pytest<'_> {
    fn results(&self, session: &Session, log: TestLog, output: &Output) -> Measured<TestRun> {
        let rerun = Some(session.pasteable("-m pytest"));
        let reached = log.reached();
        let has_started = log.last_started.is_some();
        let cases =
            session.cases(log, |node_id| format!("-m pytest {}", text::shell_word(node_id)));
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
                return Ok(TestRun { cases: raw.cases, fault: Some(fault), notes: Vec::new() });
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

fn command(target: Target, session: &Session) -> Measured<Command> {
    fs_err::write(
        session.scratch.join("moai_loop_pytest.py"),
        include_str!("moai_loop_pytest.py"),
    )?;
    let inner_packages = target.package.inner.iter().map(|dir| target.tree.root.join(dir));
    Ok(session
        .python()
        .args(["-m", "pytest", "-p", "moai_loop_pytest"])
        .args(["--maxfail=0", "--continue-on-collection-errors", "--tb=short", "--color=no"])
        .args(["-o", &format!("cache_dir={}", session.scratch.join("cache"))])
        .args(inner_packages.map(|dir| format!("--ignore={dir}")))
        // A -k in the project's options would drop tests and leave no trace.
        .args(["-k", ""]))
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
