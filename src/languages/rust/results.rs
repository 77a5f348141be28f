//! Rust test results, with the same ids whichever runner gave them.

use std::io::BufRead;

use camino::Utf8PathBuf;

use super::libtest::{self, TestProgram, Transcript};
use super::messages;
use super::workspace::{Crate, CrateTarget, Workspace};
use crate::formats::{ReportError, junit};
use crate::languages::Target;
use crate::model::{TestCase, TestId, TestKind, TestStatus};
use crate::text::{self, regex};

/// The crate and the target that a test program was built from.
type Origin<'a> = Option<(&'a Crate, &'a CrateTarget)>;

pub struct ResultReader<'a> {
    pub target: Target<'a>,
    pub workspace: &'a Workspace,
}

impl ResultReader<'_> {
    pub fn read_libtest(&self, transcript: Transcript) -> Vec<TestCase> {
        let mut cases = Vec::new();
        for suite in transcript.suites {
            let origin =
                self.workspace.targets().find(|(_, built)| is_built_from(&suite.target, built));
            if matches!(suite.target, TestProgram::Doc { .. }) {
                let mut doctests: Vec<_> =
                    suite.cases.iter().map(|case| self.doctest(origin, case)).collect();
                // They end in any order, and those of one item are numbered in the order given.
                doctests.sort_by_key(|case| (case.path.clone(), case.line));
                cases.extend(doctests);
            } else {
                cases.extend(
                    suite
                        .cases
                        .iter()
                        .map(|case| self.test(origin, &case.name, case.status, &case.output)),
                );
            }
        }
        cases
    }

    /// Reads nextest's report. Also returns a test that passed only because its process ended
    /// early.
    pub fn read_junit(
        &self,
        input: impl BufRead,
    ) -> Result<(Vec<TestCase>, Option<String>), ReportError> {
        let mut cases = Vec::new();
        let mut cut_short = None;
        junit::read(input, |case| {
            if case.status == TestStatus::Passed && libtest::is_cut_short(&case.stdout.0) {
                cut_short = Some(case.name.clone());
            }
            let origin = self
                .workspace
                .targets()
                .find(|(member, built)| program_id(member, built) == case.class);
            let output = [&case.message, &case.body.0, &case.stdout.0, &case.stderr.0]
                .map(String::as_str)
                .join("\n");
            cases.push(self.test(origin, &case.name, case.status, &output));
        })?;
        Ok((cases, cut_short))
    }

    fn test(&self, origin: Origin, name: &str, status: TestStatus, output: &str) -> TestCase {
        let program = origin.map(|(member, built)| program_id(member, built)).unwrap_or_default();
        // rstest names each case of a test `test::case_1`.
        let (function, case_name) = name
            .split_at(regex!(r"::case_\d").find(name).map_or(name.len(), |found| found.start()));
        let mut case =
            TestCase::new(TestId::new(&program, " ", function).with_case(case_name), status);
        case.path = origin.and_then(|(_, built)| self.target.locate(&built.src_path));
        if status != TestStatus::Failed {
            return case;
        }

        let selection = match origin {
            Some((member, built)) if kind(built) == "lib" => format!("-p {} --lib", member.name),
            Some((member, built)) => format!("-p {} --{} {}", member.name, kind(built), built.name),
            None => "--workspace".to_owned(),
        };
        case.rerun =
            Some(self.target.pasteable(&format!(
                "cargo test {selection} -- --exact {}",
                text::shell_word(name)
            )));
        if let Some(panic) = messages::last_panic(output) {
            if let Some(path) = self.path_from_root(panic.file) {
                case.path = Some(path);
                case.line = Some(panic.line);
            }
            case.message = Some(panic.message);
        } else {
            let is_libtests_own =
                |line: &str| regex!(r"^(running \d|test |failures:|\s*$)").is_match(line);
            let said: Vec<&str> = output.lines().filter(|line| !is_libtests_own(line)).collect();
            case.message = Some(text::head(&said.join("\n")));
        }
        case
    }

    /// libtest names a doctest `src/lib.rs - add (line 3)`.
    fn doctest(&self, origin: Origin, result: &libtest::Case) -> TestCase {
        let Some(found) = regex!(r"^(.+?) - (.*?) ?\(line (\d+)\)$").captures(&result.name) else {
            return TestCase::new(result.name.as_str(), result.status);
        };
        let (_, [file, item, line]) = found.extract();
        let id = TestId {
            title: format!("doctest {file} {item}").trim_end().to_owned(),
            ..TestId::new(file, " ", if item.is_empty() { file } else { item })
        };
        let mut case = TestCase::new(id.with_kind(TestKind::Doctest), result.status);
        case.path = self.path_from_root(file);
        case.line = line.parse().ok();
        if result.status == TestStatus::Failed {
            let panic = messages::last_panic(&result.output);
            case.message =
                Some(panic.map_or_else(|| text::head(&result.output), |panic| panic.message));
            let selection = origin
                .map_or("--workspace".to_owned(), |(member, _)| format!("-p {}", member.name));
            let filter = if item.is_empty() {
                String::new()
            } else {
                format!(" {}", text::shell_word(item))
            };
            case.rerun =
                Some(self.target.pasteable(&format!("cargo test {selection} --doc{filter}")));
        }
        case
    }

    fn path_from_root(&self, file: &str) -> Option<Utf8PathBuf> {
        let path = self.target.locate(self.workspace.root.join(file))?;
        self.target.tree.role(&path).map(|_| path)
    }
}

fn is_built_from(program: &TestProgram, built: &CrateTarget) -> bool {
    let own_name = built.name.replace('-', "_");
    match program {
        TestProgram::Program { file, name } => own_name == *name && built.src_path.ends_with(file),
        TestProgram::Doc { name } => built.doctest && own_name == *name,
        TestProgram::Unknown => false,
    }
}

fn kind(built: &CrateTarget) -> &str {
    let kinds = ["bin", "test", "example", "bench", "custom-build"];
    built.kind.iter().map(String::as_str).find(|kind| kinds.contains(kind)).unwrap_or("lib")
}

/// nextest's name for a test program.
pub fn program_id(member: &Crate, built: &CrateTarget) -> String {
    match kind(built) {
        "lib" => member.name.clone(),
        "test" => format!("{}::{}", member.name, built.name),
        kind => format!("{}::{kind}/{}", member.name, built.name),
    }
}

/// The flag with which cargo builds and runs one test program.
pub fn program_flag(built: &CrateTarget) -> String {
    match kind(built) {
        "lib" => "--lib".into(),
        kind => format!("--{kind}={}", built.name),
    }
}
