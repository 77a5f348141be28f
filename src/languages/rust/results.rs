//! Rust test results, with the same names whichever runner gave them.

use std::io::BufRead;

use camino::Utf8Path;

use super::libtest::{self, TestProgram, Transcript};
use super::messages;
use crate::formats::{ReportError, junit};
use crate::model::{CargoMember, CargoTarget, Target, TestCase, TestStatus};
use crate::text::{self, regex};

pub fn from_libtest(subject: Target, transcript: Transcript) -> Vec<TestCase> {
    let mut cases = Vec::new();
    for suite in transcript.suites {
        let owner = targets(subject).find(|(_, target)| match &suite.target {
            TestProgram::Program { file, name } => {
                target.name.replace('-', "_") == *name && target.src_path.ends_with(file)
            }
            TestProgram::Doc { name } => target.doctest && target.name.replace('-', "_") == *name,
            TestProgram::Unknown => false,
        });
        cases.extend(suite.cases.into_iter().map(|case| match suite.target {
            TestProgram::Doc { .. } => doctest(subject, owner.map(|(member, _)| member), &case),
            _ => test(subject, owner, &case.name, case.status, &case.output),
        }));
    }
    cases
}

/// Also returns a test that passed only because its process ended early.
pub fn from_junit(
    subject: Target,
    input: impl BufRead,
) -> Result<(Vec<TestCase>, Option<String>), ReportError> {
    let mut cases = Vec::new();
    let mut cut_short = None;
    junit::read(input, |case| {
        if case.status == TestStatus::Passed && libtest::is_cut_short(&case.stdout.0) {
            cut_short = Some(case.name.clone());
        }
        let owner =
            targets(subject).find(|(member, target)| program_id(member, target) == case.class);
        let output = [&case.message, &case.body.0, &case.stdout.0, &case.stderr.0]
            .map(String::as_str)
            .join("\n");
        cases.push(test(subject, owner, &case.name, case.status, &output));
    })?;
    Ok((cases, cut_short))
}

fn targets<'a>(subject: Target<'a>) -> impl Iterator<Item = (&'a CargoMember, &'a CargoTarget)> {
    let members = subject.toolchain.cargo.iter().flat_map(|cargo| &cargo.packages);
    members.flat_map(|member| member.targets.iter().map(move |target| (member, target)))
}

fn kind(target: &CargoTarget) -> &str {
    let kinds = ["bin", "test", "example", "bench", "custom-build"];
    target.kind.iter().map(String::as_str).find(|kind| kinds.contains(kind)).unwrap_or("lib")
}

/// nextest's name for a test program.
fn program_id(member: &CargoMember, target: &CargoTarget) -> String {
    match kind(target) {
        "lib" => member.name.clone(),
        "test" => format!("{}::{}", member.name, target.name),
        kind => format!("{}::{kind}/{}", member.name, target.name),
    }
}

fn test(
    subject: Target,
    owner: Option<(&CargoMember, &CargoTarget)>,
    name: &str,
    status: TestStatus,
    output: &str,
) -> TestCase {
    let id = owner.map_or(name.to_owned(), |(member, target)| {
        format!("{} {name}", program_id(member, target))
    });
    let case = TestCase {
        path: owner.and_then(|(_, target)| subject.locate(&target.src_path)),
        ..TestCase::new(id, status)
    };
    if status != TestStatus::Failed {
        return case;
    }
    let selection = owner.map_or("--workspace".to_owned(), |(member, target)| match kind(target) {
        "lib" => format!("-p {} --lib", member.name),
        kind => format!("-p {} --{kind} {}", member.name, target.name),
    });
    let rerun = Some(
        subject.pasteable(&format!("cargo test {selection} -- --exact {}", text::shell_word(name))),
    );
    let Some(panic) = messages::last_panic(output) else {
        let said = output
            .lines()
            .filter(|line| !regex!(r"^(running \d|test |failures:|\s*$)").is_match(line));
        return TestCase {
            message: Some(text::head(&said.collect::<Vec<_>>().join("\n"))),
            rerun,
            ..case
        };
    };
    match in_workspace(subject, panic.file) {
        Some(path) => TestCase {
            path: Some(path),
            line: Some(panic.line),
            message: Some(panic.message),
            rerun,
            ..case
        },
        None => TestCase { message: Some(panic.message), rerun, ..case },
    }
}

/// A doctest is named `src/lib.rs - add (line 3)`.
fn doctest(subject: Target, member: Option<&CargoMember>, case: &libtest::Case) -> TestCase {
    let Some(found) = regex!(r"^(.+?) - (.*?) ?\(line (\d+)\)$").captures(&case.name) else {
        return TestCase::new(&case.name, case.status);
    };
    let selection = member.map_or("--workspace".to_owned(), |member| format!("-p {}", member.name));
    let failed = case.status == TestStatus::Failed;
    let message = || {
        messages::last_panic(&case.output)
            .map_or_else(|| text::head(&case.output), |panic| panic.message)
    };
    TestCase {
        path: in_workspace(subject, &found[1]),
        line: found[3].parse().ok(),
        message: failed.then(message),
        rerun: failed.then(|| {
            subject.pasteable(
                format!("cargo test {selection} --doc {}", text::shell_word(&found[2]))
                    .trim_end_matches(" ''"),
            )
        }),
        ..TestCase::new(format!("doctest {} {}", &found[1], &found[2]).trim_end(), case.status)
    }
}

fn in_workspace(subject: Target, file: &str) -> Option<camino::Utf8PathBuf> {
    let root: &Utf8Path = &subject.toolchain.cargo.as_ref()?.workspace_root;
    subject.locate(root.join(file)).filter(|path| subject.tree.role(path).is_some())
}
