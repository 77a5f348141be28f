//! `go test`.

use camino::{Utf8Path, Utf8PathBuf};

use super::test_log::{Entry, Log};
use crate::formats::go_profile;
use crate::languages::runner::{Run, TestRequest, add_unseen, read_report};
use crate::model::{
    Coverage, GoEnv, Measured, Role, RunFault, Target, TestCase, TestRun, TestStatus, Unavailable,
};
use crate::sys::fs::{self, Scratch};
use crate::sys::process::Command;
use crate::text::{self, regex};

const RUNNER: &str = "go test";

pub async fn run(target: Target<'_>, wanted: TestRequest<'_>) -> Measured<Run> {
    target.ready()?;
    let go = target.toolchain.go.clone().unwrap_or_default();
    let scratch = Scratch::new()?;
    let profile = scratch.join("coverage.out");
    let covering =
        [format!("-coverprofile={profile}"), format!("-coverpkg={}", go.patterns.join(","))];
    // -count=1 keeps go from repeating a result that it has cached.
    let command = Command::tool(target, "go")
        .args(["test", "-json", "-count=1"])
        .args(covering.iter().filter(|_| wanted.coverage));
    let mut log = Log::default();
    let words = wanted.words(target);
    let (packages, names): (Vec<&str>, Vec<&str>) =
        words.iter().map(|word| word.split_once(' ').unwrap_or((word, ".*"))).unzip();
    let command = match wanted.only {
        Some(_) => command.arg(format!("-run=^({})$", names.join("|"))).args(packages),
        None => command.args(&go.patterns),
    };
    let output = command.stream(|line| log.push(line)).await?;

    let mut run = TestRun::default();
    let rerun = Some(target.pasteable(&format!("go test {}", go.patterns.join(" "))));
    let tests = || log.entries.iter().filter(|((_, name), _)| !name.is_empty());
    run.cases =
        tests().map(|((package, name), entry)| case(target, &go, package, name, entry)).collect();
    if wanted.only.is_none() {
        run.cases.extend(never_started(target, &go, &log));
    }
    let has_failure = |package: &String| {
        tests().any(|((own, _), entry)| {
            own == package && entry.status.is_none_or(|status| status == TestStatus::Failed)
        })
    };
    let broken = log.entries.iter().find(|((package, name), entry)| {
        name.is_empty()
            && entry.status.is_none_or(|status| status == TestStatus::Failed)
            && !has_failure(package)
    });
    run.fault = match broken {
        Some((_, entry)) if regex!(r"\[(build|setup) failed\]").is_match(&entry.output) => {
            Some(RunFault {
                rerun,
                is_build: true,
                ..RunFault::new("the tests do not build", &log.build_output)
            })
        }
        Some(((package, _), entry)) => Some(RunFault {
            rerun,
            ..RunFault::new(format!("{package} failed outside its tests"), &entry.output)
        }),
        None if log.entries.is_empty() => {
            return Err(Unavailable::new(
                format!("go test {} without a report", output.ending()),
                "Repair what it says.",
            )
            .with_output(&output.tail));
        }
        None if !output.success() && !run.has_failed_case() => Some(RunFault {
            rerun,
            ..RunFault::new(
                format!("go test {} though no test failed", output.ending()),
                &log.build_output,
            )
        }),
        None => None,
    };
    let coverage = wanted.coverage.then(|| match run.fault {
        Some(_) => Err(Unavailable::needs_whole_run()),
        None => coverage(target, &go, &profile),
    });
    Ok(Run { runner: RUNNER.into(), tests: Ok(run), coverage })
}

/// A `TestMain` that exits with 0 and runs nothing has skipped its package's tests.
fn never_started(target: Target, go: &GoEnv, log: &Log) -> Vec<TestCase> {
    let has_passed_idle = |package: &String| {
        let mut own = log.entries.iter().filter(|((own, _), _)| own == package);
        own.next().is_some_and(|(_, entry)| entry.status == Some(TestStatus::Passed))
            && own.next().is_none()
    };
    let idle: Vec<&Utf8Path> = go
        .packages
        .iter()
        .filter(|(package, _)| has_passed_idle(package))
        .map(|(_, dir)| dir.as_path())
        .collect();
    let files = target.code().map(|(path, _)| path).filter(|path| {
        path.as_str().ends_with("_test.go")
            && go.builds(path)
            && path.parent().is_some_and(|dir| idle.contains(&dir))
    });
    let mut cases = Vec::new();
    for (path, text) in fs::texts(&target.tree.root, files) {
        let dir = Utf8Path::new(".").join(path.parent().unwrap_or(&path));
        let tests = regex!(r"(?m)^func (Test\w*)\(\w+ \*testing\.T\)").captures_iter(&text);
        cases.extend(
            tests.map(|test| TestCase::new(format!("{dir} {}", &test[1]), TestStatus::Skipped)),
        );
    }
    cases
}

/// The import path for a test file, and after it the top-level test for an id.
pub fn word(target: Target, name: &str) -> Option<String> {
    let (dir, test) = match name.strip_prefix("./").and_then(|id| id.split_once(' ')) {
        Some((dir, test)) => (Utf8Path::new(dir), format!(" {}", test.split('/').next()?)),
        None => (Utf8Path::new(name).parent().filter(|_| name.ends_with(".go"))?, String::new()),
    };
    let (package, _) = target
        .toolchain
        .go
        .as_ref()?
        .packages
        .iter()
        .find(|(path, own)| *own == dir && !path.contains(' ') && !path.ends_with(".test"))?;
    Some(format!("{package}{test}"))
}

fn case(target: Target, go: &GoEnv, package: &str, name: &str, entry: &Entry) -> TestCase {
    let dir = go.packages.get(package).cloned().unwrap_or_default();
    let case = TestCase::new(
        format!("{} {name}", Utf8Path::new(".").join(&dir)),
        entry.status.unwrap_or(TestStatus::Failed),
    );
    if case.status != TestStatus::Failed {
        return case;
    }
    let place = regex!(r"([^\s/]+_test\.go):(\d+)").captures(&entry.output);
    let said =
        entry.output.lines().take_while(|line| !line.starts_with("goroutine ")).map(str::trim);
    let said = text::head(&said.collect::<Vec<_>>().join("\n"));
    let pattern = name
        .split('/')
        .map(|part| format!("^{}$", regex::escape(part)))
        .collect::<Vec<_>>()
        .join("/");
    TestCase {
        path: place.as_ref().map(|place| dir.join(&place[1])),
        line: place.and_then(|place| place[2].parse().ok()),
        message: Some(match entry.status {
            None => format!("the process ended during this test\n{said}"),
            Some(_) if said.is_empty() => {
                "it, or one of its subtests, failed with no message".into()
            }
            Some(_) => said,
        }),
        rerun: Some(
            target.pasteable(&format!("go test -run {} {package}", text::shell_word(&pattern))),
        ),
        ..case
    }
}

fn coverage(target: Target, go: &GoEnv, profile: &Utf8Path) -> Measured<Coverage> {
    let mut coverage = Coverage::default();
    for (written, file) in read_report(RUNNER, profile, go_profile::read)?.files {
        let own = || -> Option<Utf8PathBuf> {
            Some(go.packages.get(written.parent()?.as_str())?.join(written.file_name()?))
        };
        if let Some(path) = own().filter(|path| target.tree.role(path) == Some(Role::Source)) {
            coverage.add(path, file);
        }
    }
    add_unseen(target.tree, target.sources().filter(|path| go.builds(path)), &mut coverage);
    Ok(coverage)
}
