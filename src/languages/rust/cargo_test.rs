//! `cargo test`, or nextest and the doctests; under cargo-llvm-cov when coverage is wanted.

use camino::Utf8Path;

use super::libtest::Transcript;
use super::messages::{self, Stop};
use super::{coverage, results};
use crate::languages::runner::{Run, TestRequest, read_report};
use crate::model::{
    Measured, RunFault, Target, TestCase, TestCounts, TestRun, TestStatus, Unavailable,
};
use crate::sys::fs::{self, Scratch};
use crate::sys::process::{Command, Output};
use crate::text::regex;

/// nextest could not list a test program's tests, as with a harness of the project's own.
const CANNOT_LIST: i32 = 104;

pub async fn run(subject: Target<'_>, wanted: TestRequest<'_>) -> Measured<Run> {
    if wanted.only.is_some() {
        let tests = libtest(subject, &["test", "--tests"], &wanted.words(subject)).await;
        return Ok(Run { runner: "cargo test".into(), tests, coverage: None });
    }
    let scratch = Scratch::new()?;
    let instrumented = match wanted.coverage {
        true => Some(coverage::prepare(subject).await),
        false => None,
    };
    let covering = matches!(instrumented, Some(Ok(())));
    let by_nextest = match !has_own_harness(subject)
        && cargo_command(subject, &["nextest", "--version"]).run().await?.success()
    {
        true => nextest(subject, covering, &scratch).await?,
        false => None,
    };
    let runner = if by_nextest.is_some() { "nextest" } else { "cargo test" };
    // cargo-llvm-cov and nextest both leave doctests out.
    let doctests_remain = covering || by_nextest.is_some();
    let mut tests = match by_nextest {
        Some(tests) => tests,
        None if covering => libtest(subject, &["llvm-cov", "test", "--no-report"], &[]).await?,
        None => libtest(subject, &["test"], &[]).await?,
    };
    let coverage = match instrumented {
        Some(Ok(())) if tests.fault.is_some() => Some(Err(Unavailable::needs_whole_run())),
        Some(Ok(())) => Some(coverage::report(subject, &scratch).await),
        Some(Err(obstacle)) => Some(Err(obstacle)),
        None => None,
    };
    let mut targets = subject
        .toolchain
        .cargo
        .iter()
        .flat_map(|cargo| &cargo.packages)
        .flat_map(|member| &member.targets);
    if doctests_remain && tests.fault.is_none() && targets.any(|target| target.doctest) {
        let doctests = libtest(subject, &["test", "--doc"], &[]).await?;
        tests.cases.extend(doctests.cases);
        tests.fault = doctests.fault;
    }
    Ok(Run { runner: runner.into(), tests: Ok(tests), coverage })
}

pub fn cargo_command(subject: Target, args: &[&str]) -> Command {
    Command::tool(subject, "cargo").args(args).var("RUST_BACKTRACE", "0")
}

/// The name that libtest knows a test by, if its id is of this workspace.
pub fn word(subject: Target, id: &str) -> Option<String> {
    let (program, name) = id.split_once(' ')?;
    let mut members = subject.toolchain.cargo.as_ref()?.packages.iter();
    members.any(|member| program.split("::").next() == Some(&member.name)).then(|| name.to_owned())
}

async fn libtest(subject: Target<'_>, args: &[&str], only: &[String]) -> Measured<TestRun> {
    let mut transcript = Transcript::default();
    let command = cargo_command(subject, args)
        .args(["--workspace", "--no-fail-fast"])
        .var("RUST_TEST_NOCAPTURE", "0");
    let command =
        if only.is_empty() { command } else { command.args(["--", "--exact"]).args(only) };
    let output = command.stream(|line| transcript.push(line)).await?;
    let cut_short = transcript
        .suites
        .iter()
        .find(|suite| !suite.is_complete())
        .map(|suite| suite.target.to_string());
    let mut run =
        TestRun { cases: results::from_libtest(subject, transcript), ..TestRun::default() };
    if let Some(target) = &cut_short
        && output.success()
    {
        return Err(Unavailable::ended_early(&format!("a test in {target}")));
    }
    if !output.success() && (cut_short.is_some() || !run.has_failed_case()) {
        run.fault = Some(fault(subject, &output, run.cases.is_empty() && cut_short.is_none())?);
    }
    Ok(run)
}

/// `None` where nextest cannot run this project's tests.
async fn nextest(
    subject: Target<'_>,
    covering: bool,
    scratch: &Utf8Path,
) -> Measured<Option<TestRun>> {
    let config = scratch.join("nextest.toml");
    let report = scratch.join("junit.xml");
    let store = scratch.join("store").into_string();
    let path = report.to_string();
    let settings = toml::toml! {
        store.dir = store
        [profile.moai-loop.junit]
        path = path
        store-success-output = true
        report-skipped = "all"
    };
    fs_err::write(&config, settings.to_string())?;
    let start: &[&str] =
        if covering { &["llvm-cov", "nextest", "--no-report"] } else { &["nextest", "run"] };
    let command = cargo_command(subject, start)
        .args([
            "--workspace",
            "--no-fail-fast",
            "--no-tests=pass",
            "--tool-config-file",
            &format!("moai-loop:{config}"),
        ])
        .var("NEXTEST_PROFILE", "moai-loop");
    let output = command.stream(|_| {}).await?;
    if !report.exists() && !output.success() {
        let cannot_list = output.status.code() == Some(CANNOT_LIST)
            || output.tail.contains("creating test list failed");
        if cannot_list || output.tail.contains("unexpected argument") {
            return Ok(None);
        }
        return Ok(Some(TestRun {
            cases: Vec::new(),
            fault: Some(fault(subject, &output, true)?),
            notes: Vec::new(),
        }));
    }
    let (mut cases, cut_short) =
        read_report("nextest", &report, |input| results::from_junit(subject, input))?;
    if let Some(test) = cut_short {
        return Err(Unavailable::ended_early(&format!("the test {test}")));
    }
    // Before 0.9.143 the report leaves ignored tests out.
    let skipped = regex!(r"Summary .* (\d+) skipped")
        .captures(&output.tail)
        .and_then(|found| found[1].parse().ok())
        .unwrap_or(0usize);
    let unnamed = skipped.saturating_sub(TestCounts::of(&cases).skipped);
    cases.extend(std::iter::repeat_n(TestCase::new("(unnamed)", TestStatus::Skipped), unnamed));
    let mut run = TestRun { cases, ..TestRun::default() };
    if !output.success() && !run.has_failed_case() {
        run.fault = Some(fault(subject, &output, false)?);
    }
    Ok(Some(run))
}

/// nextest takes a test program of the project's own for one that has no tests.
fn has_own_harness(subject: Target) -> bool {
    let manifests = subject
        .toolchain
        .cargo
        .iter()
        .flat_map(|cargo| &cargo.packages)
        .filter_map(|member| fs::read_text(&member.manifest_path).ok());
    manifests.into_iter().any(|text| {
        regex!(r"(\[\[(test|bin)\]\]|\[lib\])(\n[^\[\n].*|\n)*\nharness\s*=\s*false")
            .is_match(&text)
    })
}

/// A failure that no test accounts for. It is the project's unless the build never reached it.
fn fault(subject: Target, output: &Output, before_tests: bool) -> Measured<RunFault> {
    let said = messages::from_first_error(&output.tail);
    let rerun = Some(subject.pasteable("cargo test --workspace"));
    if !before_tests {
        let message = format!("the test run {} before every test had a result", output.ending());
        return Ok(RunFault {
            message,
            output: crate::text::excerpt(&output.tail),
            rerun,
            is_build: false,
        });
    }
    let members = || subject.toolchain.cargo.iter().flat_map(|cargo| &cargo.packages);
    let is_own = match Stop::of(&output.tail) {
        Stop::Manifest(_) => true,
        Stop::BuildScript(name) => members().any(|member| member.name == name),
        Stop::Environment => members()
            .any(|member| output.tail.contains(&format!("could not compile `{}`", member.name))),
    };
    if !is_own {
        let cause = format!("cargo {} before it built the project's tests", output.ending());
        return Err(Unavailable::new(
            cause,
            "Repair what it names; `cargo fetch` gets the dependencies.",
        )
        .with_output(&said));
    }
    Ok(RunFault { message: "the tests do not build".into(), output: said, rerun, is_build: true })
}
