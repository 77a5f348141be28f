//! Runs a workspace's tests with nextest if it is installed, and otherwise with `cargo test`. When
//! coverage is wanted, either runs under cargo-llvm-cov.

use async_trait::async_trait;
use camino::Utf8Path;
use std::collections::BTreeSet;

use super::libtest::Transcript;
use super::messages::{self, Stop};
use super::results::{ResultReader, program_flag, program_id};
use super::workspace::Workspace;
use super::{coverage, features};
use crate::languages::Target;
use crate::languages::reports::read_report;
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{
    FaultKind, Measured, RunFault, TestCase, TestCounts, TestId, TestRun, TestStatus, Unavailable,
    gate_names,
};
use crate::sys::fs::{self, Scratch};
use crate::sys::process::{Command, Output};
use crate::text::regex;

/// nextest could not list a test program's tests, as with a harness of the project's own.
const CANNOT_LIST_EXIT: i32 = 104;

pub struct CargoTest<'a> {
    pub workspace: &'a Workspace,
}

#[async_trait(?Send)]
impl TestRunner for CargoTest<'_> {
    fn name(&self) -> &'static str {
        "cargo test"
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        vec![
            Requirement {
                gate: gate_names::TESTS,
                tool: self.name(),
                version_command: Ok(cargo(target, &["--version"])),
                remedy: "Install Rust from https://rustup.rs.".into(),
            },
            Requirement {
                gate: gate_names::COVERAGE,
                tool: "cargo-llvm-cov",
                version_command: Ok(cargo(target, &["llvm-cov", "--version"])),
                remedy: coverage::INSTALL.into(),
            },
        ]
    }

    /// Returns cargo's flag for the test's program and the name that libtest knows the test by, with
    /// a space between them.
    fn select_test(&self, _target: Target, id: &TestId) -> Option<String> {
        let mut programs = self.workspace.targets();
        let (_, built) =
            programs.find(|(member, built)| program_id(member, built) == id.container)?;
        let name = id.title.strip_prefix(&id.container)?.trim_start();
        Some(format!("{} {name}", program_flag(built)))
    }

    /// libtest cannot select tests by file.
    fn select_file(&self, _target: Target, _path: &Utf8Path) -> Option<String> {
        None
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        if !request.only.is_empty() {
            let (programs, names): (BTreeSet<&str>, Vec<&str>) =
                request.only.iter().filter_map(|selected| selected.split_once(' ')).unzip();
            let args = Vec::from_iter(["test"].into_iter().chain(programs));
            let tests = self.libtest(target, &args, &names).await;
            return Ok(Run { runner: self.name().into(), tests, coverage: None });
        }

        let scratch = Scratch::new()?;
        let coverage_setup = if request.coverage {
            Some(coverage::prepare(target, self.workspace).await)
        } else {
            None
        };
        let is_covering = coverage_setup == Some(Ok(()));
        let by_nextest = self.nextest(target, is_covering, &scratch).await?;
        let runner = if by_nextest.is_some() { "nextest" } else { self.name() };
        // cargo-llvm-cov and nextest both leave doctests out.
        let doctests_remain = is_covering || by_nextest.is_some();
        let mut tests = match by_nextest {
            Some(tests) => tests,
            None if is_covering => {
                self.libtest(target, &["llvm-cov", "test", "--no-report"], &[]).await?
            }
            None => self.libtest(target, &["test"], &[]).await?,
        };
        let coverage = match coverage_setup {
            Some(Ok(())) if tests.fault.is_some() => Some(Err(Unavailable::needs_whole_run())),
            Some(Ok(())) => Some(coverage::report(target, self.workspace, &scratch).await),
            Some(Err(obstacle)) => Some(Err(obstacle)),
            None => None,
        };
        if doctests_remain
            && tests.fault.is_none()
            && self.workspace.targets().any(|(_, built)| built.doctest)
        {
            let doctests = self.libtest(target, &["test", "--doc"], &[]).await?;
            tests.cases.extend(doctests.cases);
            tests.fault = doctests.fault;
        }
        Ok(Run { runner: runner.into(), tests: Ok(tests), coverage })
    }
}

impl CargoTest<'_> {
    async fn libtest(&self, target: Target<'_>, args: &[&str], only: &[&str]) -> Measured<TestRun> {
        let mut command = cargo(target, args)
            .args(["--workspace", "--no-fail-fast"])
            .args(features::of_tests(target))
            .var("RUST_TEST_NOCAPTURE", "0");
        if !only.is_empty() {
            command = command.args(["--", "--exact"]).args(only);
        }
        let mut transcript = Transcript::default();
        let output = command.stream(|line| transcript.push(line)).await?;

        let unfinished = transcript.suites.iter().find(|suite| !suite.is_complete());
        let is_cut_short = unfinished.is_some();
        if let Some(suite) = unfinished
            && output.success()
        {
            return Err(Unavailable::ended_early(&format!("a test in {}", suite.target)));
        }
        let cases = ResultReader { target, workspace: self.workspace }.read_libtest(transcript);
        let mut run = TestRun { cases, ..TestRun::default() };
        if !output.success() && !is_cut_short && run.cases.is_empty() {
            run.fault = Some(self.build_failure(target, &output)?);
        } else if !output.success() && (is_cut_short || !run.has_failed_case()) {
            run.fault = Some(unfinished_run(target, &output));
        }
        Ok(run)
    }

    /// Returns `None` if nextest is not installed, or cannot run this project's tests.
    async fn nextest(
        &self,
        target: Target<'_>,
        is_covering: bool,
        scratch: &Utf8Path,
    ) -> Measured<Option<TestRun>> {
        if self.has_own_harness()
            || !cargo(target, &["nextest", "--version"]).run().await?.success()
        {
            return Ok(None);
        }
        let config = scratch.join("nextest.toml");
        let report = scratch.join("junit.xml");
        fs_err::write(&config, nextest_config(&scratch.join("store"), &report))?;
        let start: &[&str] =
            if is_covering { &["llvm-cov", "nextest", "--no-report"] } else { &["nextest", "run"] };
        let command = cargo(target, start)
            .args(["--workspace", "--no-fail-fast", "--no-tests=pass"])
            .args(features::of_tests(target))
            .args(["--tool-config-file", &format!("moai-loop:{config}")])
            .var("NEXTEST_PROFILE", "moai-loop");
        let output = command.stream(|_| {}).await?;

        if !report.exists() && !output.success() {
            let cannot_list = output.status.code() == Some(CANNOT_LIST_EXIT)
                || output.tail.contains("creating test list failed");
            if cannot_list || output.tail.contains("unexpected argument") {
                return Ok(None);
            }
            return Ok(Some(TestRun {
                fault: Some(self.build_failure(target, &output)?),
                ..TestRun::default()
            }));
        }
        let reader = ResultReader { target, workspace: self.workspace };
        let (cases, cut_short) = read_report("nextest", &report, |input| reader.read_junit(input))?;
        if let Some(test) = cut_short {
            return Err(Unavailable::ended_early(&format!("the test {test}")));
        }
        let mut run = TestRun { cases, ..TestRun::default() };
        add_unreported_skips(&mut run, &output);
        if !output.success() && !run.has_failed_case() {
            run.fault = Some(unfinished_run(target, &output));
        }
        Ok(Some(run))
    }

    /// nextest takes a test program with a harness of its own for one that has no tests.
    fn has_own_harness(&self) -> bool {
        let without_harness =
            regex!(r"(\[\[(test|bin)\]\]|\[lib\])(\n[^\[\n].*|\n)*\nharness\s*=\s*false");
        let mut manifests = self
            .workspace
            .members
            .iter()
            .filter_map(|member| fs::read_text(&member.manifest_path).ok());
        manifests.any(|text| without_harness.is_match(&text))
    }

    /// The run failed before any test. That is the project's fault if the build reached its code.
    fn build_failure(&self, target: Target, output: &Output) -> Measured<RunFault> {
        let said = messages::from_first_error(&output.tail);
        let mut members = self.workspace.members.iter();
        let is_own = match Stop::of(&output.tail) {
            Stop::Manifest(_) => true,
            Stop::BuildScript(name) => members.any(|member| member.name == name),
            Stop::Environment => members.any(|member| {
                output.tail.contains(&format!("could not compile `{}`", member.name))
            }),
        };
        if !is_own {
            let cause = format!("cargo {} before it built the project's tests", output.ending());
            let remedy = "Repair what it names; `cargo fetch` gets the dependencies.";
            return Err(Unavailable::new(cause, remedy).with_output(&said));
        }
        Ok(RunFault {
            message: "the tests do not build".into(),
            output: said,
            rerun: rerun_all(target),
            kind: FaultKind::Build,
        })
    }
}

fn cargo(target: Target, args: &[&str]) -> Command {
    target.command("cargo").args(args).var("RUST_BACKTRACE", "0")
}

fn rerun_all(target: Target) -> Option<String> {
    let words = [vec!["cargo test --workspace".into()], features::of_tests(target)].concat();
    Some(target.pasteable(&words.join(" ")))
}

fn unfinished_run(target: Target, output: &Output) -> RunFault {
    let message = format!("the test run {} before every test had a result", output.ending());
    RunFault { rerun: rerun_all(target), ..RunFault::new(message, &output.tail) }
}

fn nextest_config(store: &Utf8Path, report: &Utf8Path) -> String {
    let store = store.as_str();
    let report = report.as_str();
    let settings = toml::toml! {
        store.dir = store
        [profile.moai-loop.junit]
        path = report
        store-success-output = true
        report-skipped = "all"
    };
    settings.to_string()
}

/// Before nextest 0.9.143, ignored tests are counted in the summary and left out of the report.
fn add_unreported_skips(run: &mut TestRun, output: &Output) {
    let Some(summary) = regex!(r"Summary .* (\d+) skipped").captures(&output.tail) else { return };
    for _ in TestCounts::of(&run.cases).skipped..summary[1].parse().unwrap_or(0) {
        run.cases.push(TestCase::new(TestId::unnamed(), TestStatus::Skipped));
    }
}
