//! Test runners. Each gives results and coverage from one run, with its reports in a new folder.

use std::collections::BTreeSet;
use std::io::BufReader;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::Kit;
use crate::formats::ReportError;
use crate::model::{
    Coverage, Measured, Role, Target, TestCommand, TestRun, ToolSettings, Tree, Unavailable,
};
use crate::project::PathMatcher;
use crate::syntax;
use crate::sys::fs;
use crate::tools::test_command;

pub const OWN_COMMAND: &str = "Name a command that writes a JUnit report under `ralph.tests.command`, or list the code under `ralph.exclude`.";

/// What is asked of a run.
#[derive(Clone, Copy, Debug)]
pub struct TestRequest<'a> {
    pub coverage: bool,
    pub only: Option<&'a Selection>,
}

/// Some of a project's tests. A runner may run more than these.
#[derive(Debug)]
pub enum Selection {
    /// By id.
    Tests(Vec<String>),
    Files(Vec<Utf8PathBuf>),
}

impl Selection {
    /// What `target`'s runner would take as arguments.
    pub fn words(&self, target: Target) -> Vec<String> {
        let names: Vec<&str> = match self {
            Self::Tests(ids) => ids.iter().map(String::as_str).collect(),
            Self::Files(files) => files.iter().map(|path| path.as_str()).collect(),
        };
        let is_own = |path: &str| {
            target.package.holds(path.into()) && target.tree.role(path.into()).is_some()
        };
        let from_package = |name: &str| {
            Some(Utf8Path::new(name).strip_prefix(&target.package.dir).ok()?.to_string())
        };
        let word = |name: &str| match target.package.language.toolchain? {
            Kit::Python => {
                from_package(name).filter(|_| name.split("::").next().is_some_and(is_own))
            }
            Kit::Node => from_package(name.split(" > ").next().filter(|path| is_own(path))?),
            Kit::Go => super::go::go_test::word(target, name),
            Kit::Cargo => super::rust::cargo_test::word(target, name),
        };
        names.into_iter().filter_map(word).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

pub fn can_select(target: Target, selection: &Selection) -> bool {
    !selection.words(target).is_empty()
}

impl TestRequest<'_> {
    /// Empty for the whole suite.
    pub fn words(&self, target: Target) -> Vec<String> {
        self.only.map(|selection| selection.words(target)).unwrap_or_default()
    }
}

pub struct Run {
    pub runner: String,
    pub tests: Measured<TestRun>,
    /// `None` unless it was wanted.
    pub coverage: Option<Measured<Coverage>>,
}

impl Run {
    pub fn unavailable(runner: &str, wanted: TestRequest, obstacle: Unavailable) -> Self {
        Self {
            runner: runner.into(),
            coverage: wanted.coverage.then(|| Err(obstacle.clone())),
            tests: Err(obstacle),
        }
    }

    /// The run of a package that has no tests: all of its source is uncovered.
    pub fn empty(runner: &str, target: Target, wanted: TestRequest) -> Self {
        let mut coverage = Coverage::default();
        add_unseen(target.tree, target.sources(), &mut coverage);
        Self {
            runner: runner.into(),
            tests: Ok(TestRun::default()),
            coverage: wanted.coverage.then_some(Ok(coverage)),
        }
    }
}

pub async fn run(target: Target<'_>, wanted: TestRequest<'_>) -> Vec<Run> {
    let (runner, result) = match target.package.language.toolchain {
        Some(Kit::Python) => ("pytest", super::python::pytest::run(target, wanted).await),
        Some(Kit::Cargo) => ("cargo test", super::rust::cargo_test::run(target, wanted).await),
        Some(Kit::Go) => ("go test", super::go::go_test::run(target, wanted).await),
        Some(Kit::Node) => return super::javascript::suite::run(target, wanted).await,
        None => (
            "tests",
            Err(Unavailable::new(
                format!("no test runner is known for {}", target.describe()),
                OWN_COMMAND,
            )),
        ),
    };
    vec![result.unwrap_or_else(|obstacle| Run::unavailable(runner, wanted, obstacle))]
}

pub async fn run_own(
    tree: &Tree,
    tool_settings: &ToolSettings,
    tests: &TestCommand,
    wanted: TestRequest<'_>,
) -> Run {
    test_command::run(tree, tool_settings, tests, wanted)
        .await
        .unwrap_or_else(|obstacle| Run::unavailable(test_command::RUNNER, wanted, obstacle))
}

/// Reads a report that `tool` has just been asked to write.
pub fn read_report<T>(
    tool: &str,
    path: &Utf8Path,
    read: impl FnOnce(BufReader<std::fs::File>) -> Result<T, ReportError>,
) -> Measured<T> {
    let remedy = "Check that no setting of the project turns the report off or ends the run early.";
    let file = std::fs::File::open(path)
        .map_err(|_| Unavailable::new(format!("{tool} left no report"), remedy))?;
    read(BufReader::new(file))
        .map_err(|error| Unavailable::new(format!("the report of {tool} {error}"), remedy))
}

/// The part of a report that is about the package's non-test source, by path from the root.
pub fn own_source(target: Target, report: Coverage) -> Coverage {
    let mut coverage = Coverage::default();
    let matcher = PathMatcher::new(target.tree);
    let home = [target.dir()];
    for (written, file) in report.files {
        // A script may have changed folder first. An absolute path means what it says.
        let exact = target.locate(&written).filter(|path| target.tree.root.join(path).exists());
        let found = exact.or_else(|| {
            Some(
                matcher
                    .find(&written, &home)
                    .filter(|_| written.is_relative() && !written.starts_with(".."))?
                    .to_owned(),
            )
        });
        if let Some(path) = found.filter(|path| {
            target.package.holds(path) && target.tree.role(path) == Some(Role::Source)
        }) {
            coverage.add(path, file);
        }
    }
    coverage
}

/// Counts files that the report leaves out as uncovered.
pub fn add_unseen<'a>(
    tree: &Tree,
    paths: impl Iterator<Item = &'a Utf8Path>,
    coverage: &mut Coverage,
) {
    for path in paths {
        if !coverage.files.contains_key(path)
            && let Ok(text) = fs::read_text(&tree.root.join(path))
        {
            let lines = syntax::statement_lines(path, &text);
            coverage.add(path.to_owned(), lines.into_iter().map(|line| (line, false)).collect());
        }
    }
}
