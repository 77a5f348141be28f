//! Runs a package's test script, and reads the reports of the framework that it starts.

use crate::model::{FaultKind, RunFault};
use async_trait::async_trait;
use camino::Utf8Path;

use super::environment::NodeEnv;
use super::framework::{COVERAGE_REPORT, Framework, TEST_REPORT};
use super::report::TestFiles;
use super::script::TestScript;
use crate::formats::lcov;
use crate::languages::Target;
use crate::languages::reports::{RawRun, Reached, add_unseen, own_source, read_report};
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{
    Coverage, Measured, TestCase, TestId, TestKind, TestRun, TestStatus, Unavailable, gate_names,
};
use crate::sys::fs::Scratch;
use crate::sys::process::Output;
use crate::text::{self, regex};

/// The shell's exit status for a program that it cannot find.
const NOT_FOUND_EXIT: i32 = 127;

pub struct ScriptRunner<'a> {
    pub node: &'a NodeEnv,
    pub framework: &'static dyn Framework,
    pub script: TestScript,
    /// Whether the script runs no other suite.
    pub is_alone: bool,
    /// The command with which a person would run the whole script.
    pub rerun: String,
}

#[async_trait(?Send)]
impl TestRunner for ScriptRunner<'_> {
    fn name(&self) -> &'static str {
        self.framework.name()
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        let program = self.framework.package().unwrap_or("node");
        let own = target.dir().join("node_modules/.bin").join(program);
        let program = if own.exists() { own.as_str() } else { program };
        let requirement = |gate, precondition: Measured<()>| Requirement {
            gate,
            tool: self.name(),
            version_command: precondition
                .and(target.ready())
                .map(|()| target.command(program).arg("--version")),
            remedy: self.install_remedy(target),
        };
        vec![
            requirement(gate_names::TESTS, Ok(())),
            requirement(
                gate_names::COVERAGE,
                self.framework.check_coverage_tool(target, self.node),
            ),
        ]
    }

    /// The test's whole file is run, since the tests in one file often depend on each other.
    fn select_test(&self, target: Target, id: &TestId) -> Option<String> {
        self.select_file(target, id.container.as_str().into())
    }

    /// One suite of several could be given a file that needs the settings of another.
    fn select_file(&self, target: Target, path: &Utf8Path) -> Option<String> {
        if !self.is_alone {
            return None;
        }
        Some(target.own_file(path)?.to_string())
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        target.ready()?;
        let framework = self.framework;
        let out = Scratch::new()?;
        let mut script = self.script.clone();
        script.remove_flags(framework.unwanted_flags());
        framework.request_report(target, &mut script, &out)?;
        if !request.only.is_empty() {
            framework.select(&mut script, request.only);
        }
        let coverage_tool =
            request.coverage.then(|| framework.check_coverage_tool(target, self.node));
        if coverage_tool == Some(Ok(())) {
            framework.request_coverage(target, &mut script, &out);
        }

        let output = super::shell::command(target, self.node, &script.to_string(), &out)?
            .stream(|_| {})
            .await?;
        let tests = self.results(target, &out, &output)?;
        let coverage =
            coverage_tool.map(|tool| match tool.and_then(|()| self.coverage(target, &out)) {
                Err(_) if tests.fault.is_some() => Err(Unavailable::needs_whole_run()),
                outcome => outcome,
            });
        Ok(Run { runner: self.name().into(), tests: Ok(tests), coverage })
    }
}

impl ScriptRunner<'_> {
    fn results(&self, target: Target, out: &Utf8Path, output: &Output) -> Measured<TestRun> {
        let files = match self.framework.read_report(target, &out.join(TEST_REPORT), output) {
            Ok(files) => files,
            Err(_) if output.status.code() == Some(NOT_FOUND_EXIT) => {
                let cause = "the test script starts a program that is not installed";
                return Err(
                    Unavailable::new(cause, self.install_remedy(target)).with_output(&output.tail)
                );
            }
            Err(_)
                if !output.success()
                    && self.script.has_earlier_step()
                    && !output.tail.contains(&format!("/{}/", self.name())) =>
            {
                let message = format!(
                    "the test script {} before {} had a result",
                    output.ending(),
                    self.name()
                );
                let fault = RunFault {
                    rerun: Some(self.rerun.clone()),
                    ..RunFault::new(message, &output.tail)
                };
                return Ok(TestRun { fault: Some(fault), ..TestRun::default() });
            }
            Err(obstacle) => return Err(obstacle.with_output(&output.tail)),
        };
        let cases = self.cases(target, files);
        let rerun = Some(self.rerun.clone());
        if cases.is_empty()
            && !output.success()
            && regex!("No test( file)?s found").is_match(&output.tail)
        {
            let message =
                format!("the test script of {} fails, as it finds no tests", target.package);
            let fault = RunFault {
                rerun,
                kind: FaultKind::NoTests,
                ..RunFault::new(message, &output.tail)
            };
            return Ok(TestRun { fault: Some(fault), ..TestRun::default() });
        }
        let reached =
            if cases.is_empty() && !output.success() { Reached::NoTest } else { Reached::End };
        RawRun { program: "the test script", cases, reached, output, rerun }.reconcile()
    }

    fn cases(&self, target: Target, files: TestFiles) -> Vec<TestCase> {
        let mut cases = Vec::new();
        for (file, results) in files {
            let path = target.locate(&file).unwrap_or(file);
            for mut case in results.cases {
                if case.status == TestStatus::Failed {
                    case.rerun = Some(self.rerun(target, &path, &case.id));
                }
                case.id = TestId::new(path.as_str(), " > ", &case.id.name).with_kind(case.id.kind);
                // mocha 1 does not say which file a test is in.
                case.path = Some(path.clone()).filter(|path| *path != target.package.dir);
                cases.push(case);
            }
        }
        cases
    }

    fn rerun(&self, target: Target, path: &Utf8Path, id: &TestId) -> String {
        let file =
            text::shell_word(path.strip_prefix(&target.package.dir).unwrap_or(path).as_str());
        let escaped = regex!(r"[\\^$.*+?()\[\]{}|]").replace_all(&id.name, r"\$0");
        let pattern = text::shell_word(&escaped);
        let pattern = if id.kind == TestKind::File { None } else { Some(&*pattern) };
        let mut script = self.script.clone();
        script.remove_flags(self.framework.unwanted_flags());
        let options = script.options(self.framework.package().is_none());
        target.pasteable(&format!(
            "{}{}",
            script.variables(),
            self.framework.rerun(&options, &file, pattern)
        ))
    }

    fn coverage(&self, target: Target, out: &Utf8Path) -> Measured<Coverage> {
        let mut coverage =
            own_source(target, read_report(self.name(), &out.join(COVERAGE_REPORT), lcov::read)?);
        if !self.framework.covers_unloaded_files() {
            add_unseen(target.tree, target.sources(), &mut coverage);
        }
        Ok(coverage)
    }

    fn install_remedy(&self, target: Target) -> String {
        match self.framework.package() {
            Some(name) => self.node.add_dependency(target.package, name),
            None => "Install Node.js.".into(),
        }
    }
}
