//! Python's own unittest, with coverage.py for coverage.

use async_trait::async_trait;
use camino::Utf8Path;

use super::discovery::Discovery;
use super::environment::PythonEnv;
use super::session::{self, Session};
use crate::languages::Target;
use crate::languages::reports::RawRun;
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{Coverage, Measured, TestId, TestRun, gate_names};
use crate::text;

const LONGEST_LOGGED_PLAN: usize = 2000;

pub struct Unittest<'a> {
    pub python: &'a PythonEnv,
    pub discovery: Discovery,
}

#[async_trait(?Send)]
impl TestRunner for Unittest<'_> {
    fn name(&self) -> &'static str {
        "unittest"
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        let unittest = Requirement {
            gate: gate_names::TESTS,
            tool: self.name(),
            version_command: Ok(target.command(self.python.interpreter.as_str()).arg("--version")),
            remedy: "Install Python 3 again.".into(),
        };
        vec![
            unittest,
            session::requirement(target, self.python, gate_names::COVERAGE, "coverage", "coverage"),
        ]
    }

    fn select_test(&self, target: Target, id: &TestId) -> Option<String> {
        session::node_id(target, id)
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        let session = Session::new(target, self.python, &self.discovery.vars)?;
        fs_err::write(
            session.scratch.join("moai_loop_unittest.py"),
            include_str!("moai_loop_unittest.py"),
        )?;
        // Two folders may each have a module of the same name, so each gets a process of its own.
        let mut tests = TestRun::default();
        for top in self.discovery.files.keys() {
            let run = self.run_folder(&session, top, request).await?;
            tests.cases.extend(run.cases);
            tests.fault = tests.fault.or(run.fault);
        }
        let coverage = if request.coverage {
            Some(self.coverage(target, &session, &tests).await)
        } else {
            None
        };
        Ok(Run { runner: self.name().into(), tests: Ok(tests), coverage })
    }
}

impl Unittest<'_> {
    /// Runs the tests that are imported from the folder `top`.
    async fn run_folder(
        &self,
        session: &Session<'_>,
        top: &Utf8Path,
        request: RunRequest<'_>,
    ) -> Measured<TestRun> {
        let plan_file = session.scratch.join("plan.json");
        let plan = serde_json::json!({
            "top": top,
            "files": self.discovery.files[top],
            "pattern": self.discovery.pattern,
            "search_path": self.discovery.search_path,
            "only": request.only,
        });
        tracing::info!(target: "moai_loop::command", "{plan_file} holds {}", text::clip(&plan.to_string(), LONGEST_LOGGED_PLAN));
        fs_err::write(&plan_file, plan.to_string())?;

        let command = session.python_under_coverage(request.coverage);
        let (log, output) =
            session.run(command.args(["-m", "moai_loop_unittest", plan_file.as_str()])).await?;
        let reached = log.reached();
        // A doctest, or a test that `load_tests` made, has no name by which unittest could find it.
        let is_made = |node_id: &str| node_id.contains('[') || node_id.matches("::").count() == 1;
        let cases = session.cases(log, |node_id| {
            if is_made(node_id) {
                self.discover_arguments(top)
            } else {
                rerun_arguments(top, node_id)
            }
        });
        let rerun = Some(session.pasteable(&self.discover_arguments(top)));
        RawRun { program: self.name(), cases, reached, output: &output, rerun }.reconcile()
    }

    fn discover_arguments(&self, top: &Utf8Path) -> String {
        let start = Utf8Path::new(".").join(top);
        format!(
            "-m unittest discover -s {} -p {}",
            text::shell_word(start.as_str()),
            text::shell_word(&self.discovery.pattern)
        )
    }

    async fn coverage(
        &self,
        target: Target<'_>,
        session: &Session<'_>,
        tests: &TestRun,
    ) -> Measured<Coverage> {
        let mut coverage = session.coverage(tests).await?;
        // A test file with a name of the project's own choosing passes for source elsewhere.
        for file in
            self.discovery.files.values().flatten().filter(|file| !file.ends_with("__init__.py"))
        {
            coverage.files.remove(&target.package.dir.join(file));
        }
        Ok(coverage)
    }
}

/// The interpreter's arguments for running one test, or one file, alone.
fn rerun_arguments(top: &Utf8Path, node_id: &str) -> String {
    let (file, test) = node_id.split_once("::").unwrap_or((node_id, ""));
    let test = test.replace("::", ".");
    if top == "" {
        let module = file.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".");
        let name = if test.is_empty() { module } else { format!("{module}.{test}") };
        return format!("-m unittest {}", text::shell_word(&name));
    }
    let file_name = Utf8Path::new(file).file_name().unwrap_or(file);
    let mut arguments = format!(
        "-m unittest discover -s {} -p {}",
        text::shell_word(top.as_str()),
        text::shell_word(file_name)
    );
    if !test.is_empty() {
        arguments += &format!(" -k {}", text::shell_word(&test));
    }
    arguments
}
