//! Runs a test script that starts no known framework. ava, tap and tape print TAP, and anything
//! else is judged by its exit code.

use async_trait::async_trait;
use camino::Utf8Path;

use super::environment::NodeEnv;
use super::framework::COVERAGE_REPORT;
use super::{istanbul, shell};
use crate::formats::lcov;
use crate::formats::tap::Tap;
use crate::languages::Target;
use crate::languages::exit_code::UnreportedRun;
use crate::languages::reports::{add_unseen, own_source, read_report};
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{Coverage, Measured, TestId, TestRun, Unavailable, gate_names};
use crate::sys::fs::Scratch;
use crate::text;

pub struct PlainRunner<'a> {
    pub node: &'a NodeEnv,
    pub script: String,
    /// The command with which a person would run the script.
    pub rerun: String,
}

#[async_trait(?Send)]
impl TestRunner for PlainRunner<'_> {
    fn name(&self) -> &'static str {
        "the test script"
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        let version = |program| target.command(program).arg("--version");
        vec![
            Requirement {
                gate: gate_names::TESTS,
                tool: "node",
                version_command: target.ready().map(|()| version("node")),
                remedy: "Install Node.js.".into(),
            },
            Requirement {
                gate: gate_names::COVERAGE,
                tool: "c8",
                version_command: istanbul::installed(target, self.node, self.name()).map(version),
                remedy: self.node.add_dependency(target.package, "c8"),
            },
        ]
    }

    fn select_test(&self, _target: Target, _id: &TestId) -> Option<String> {
        None
    }

    fn select_file(&self, _target: Target, _path: &Utf8Path) -> Option<String> {
        None
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        target.ready()?;
        let out = Scratch::new()?;
        let mut script = self.script.clone();
        istanbul::redirect(&mut script, &out);
        if request.coverage
            && let Some(prefix) = istanbul::prefix(target, &script, &out)
        {
            script = format!("{prefix}sh -c {}", text::shell_word(&script));
        }
        // In CI, ava refuses `.only` and writes no new snapshot.
        let command = shell::command(target, self.node, &script, &out)?.var("AVA_FORCE_CI", "ci");
        let mut tap = Tap::default();
        let output = command.stream(|line| tap.push(line)).await?;
        let dir = &target.package.dir;
        let tests = UnreportedRun {
            program: self.name(),
            tree: target.tree,
            dir,
            tap,
            output: &output,
            rerun: self.rerun.clone(),
        }
        .judge()?;
        let coverage = request.coverage.then(|| self.coverage(target, &out, &tests));
        Ok(Run { runner: self.name().into(), tests: Ok(tests), coverage })
    }
}

impl PlainRunner<'_> {
    fn coverage(&self, target: Target, out: &Utf8Path, tests: &TestRun) -> Measured<Coverage> {
        let tool = istanbul::installed(target, self.node, self.name())?;
        if tests.fault.is_some() {
            return Err(Unavailable::needs_whole_run());
        }
        let mut coverage =
            own_source(target, read_report(tool, &out.join(COVERAGE_REPORT), lcov::read)?);
        add_unseen(target.tree, target.sources(), &mut coverage);
        Ok(coverage)
    }
}
