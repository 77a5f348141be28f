//! Runs rspec, minitest and test-unit through the scripts beside this file.

use async_trait::async_trait;
use camino::Utf8Path;

use super::gems::{Gems, INSTALL_RUBY};
use super::suites::{Framework, Suite};
use super::test_log::{self, LoggedTest};
use crate::formats::lcov;
use crate::languages::Target;
use crate::languages::reports::{RawRun, own_source, read_report};
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{
    Coverage, Measured, TestCase, TestId, TestKind, TestRun, TestStatus, Unavailable, gate_names,
};
use crate::sys::fs::{self, Scratch};
use crate::text::{self, regex};

/// One runner serves a package's suites, so that a line which both reach is counted once.
pub struct RubyTests<'a> {
    pub gems: &'a Gems,
    pub suites: Vec<Suite>,
}

#[async_trait(?Send)]
impl TestRunner for RubyTests<'_> {
    fn name(&self) -> &'static str {
        match &self.suites[..] {
            [Suite { framework: Framework::Rspec, .. }] => "rspec",
            [_] => "minitest",
            _ => "rspec and minitest",
        }
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        let version_command = self.ready(target).map(|()| target.command("ruby").arg("--version"));
        vec![Requirement {
            gate: gate_names::TESTS,
            tool: "ruby",
            version_command,
            remedy: INSTALL_RUBY.into(),
        }]
    }

    /// Returns the file and the test's name, with a tab between them.
    fn select_test(&self, target: Target, id: &TestId) -> Option<String> {
        let file = self.select_file(target, id.container.as_str().into())?;
        Some(if id.kind == TestKind::File {
            file
        } else {
            format!("{file}\t{}", id.name.replace('\n', " "))
        })
    }

    fn select_file(&self, target: Target, path: &Utf8Path) -> Option<String> {
        let file = target.own_file(path)?;
        self.suites
            .iter()
            .flat_map(|suite| &suite.files)
            .find(|own| *own == file)
            .map(|own| own.to_string())
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        self.ready(target)?;
        let mut tests = TestRun::default();
        let mut coverage = Ok(Coverage::default());
        for suite in &self.suites {
            let is_own = |selected: &&String| {
                suite.files.iter().any(|file| selected.split('\t').next() == Some(file.as_str()))
            };
            let only: Vec<&str> = request.only.iter().filter(is_own).map(String::as_str).collect();
            if only.is_empty() && !request.only.is_empty() {
                continue;
            }
            let scratch = Scratch::new()?;
            let run = self.run_suite(target, suite, &only, request.coverage, &scratch).await?;
            tests.cases.extend(run.cases);
            tests.fault = tests.fault.or(run.fault);
            if request.coverage {
                coverage = add_coverage(target, coverage, &scratch);
            }
        }
        Ok(Run::new(self.name(), tests, request, || coverage))
    }
}

impl RubyTests<'_> {
    fn ready(&self, target: Target) -> Measured<()> {
        target.ready()?;
        for suite in &self.suites {
            match suite.framework {
                Framework::Rspec => self.gems.require("rspec-core")?,
                Framework::Minitest => {
                    self.gems.require("test-unit").or(self.gems.require("minitest"))?
                }
            }
        }
        Ok(())
    }

    /// The scripts find their orders in `scratch`, and write their reports there.
    async fn run_suite(
        &self,
        target: Target<'_>,
        suite: &Suite,
        only: &[&str],
        with_coverage: bool,
        scratch: &Utf8Path,
    ) -> Measured<TestRun> {
        fs_err::write(scratch.join("only"), only.join("\n"))?;
        fs_err::write(
            scratch.join("files"),
            Vec::from_iter(suite.files.iter().map(|file| file.as_str())).join("\n"),
        )?;
        if with_coverage {
            let sources = target.sources().map(|path| format!("{}\n", target.tree.root.join(path)));
            fs_err::write(scratch.join("sources"), sources.collect::<String>())?;
        }
        let (program, script, whole) = match suite.framework {
            Framework::Rspec => ("rspec", "run_rspec.rb", "rspec"),
            Framework::Minitest => ("minitest", "run_minitest.rb", "rake test"),
        };
        let command =
            target.command_line(&self.gems.line(script)).var("MOAI_LOOP_OUT", scratch.as_str());
        let output = command.stream(|_| {}).await?;

        let (logged, reached) =
            test_log::read(&fs::read_text(&scratch.join("log")).unwrap_or_default());
        let mut cases = Vec::new();
        for test in logged {
            if let Some(gem) = missing_gem(target, &test) {
                let remedy = format!("Install it, or correct its name in {}.", test.file);
                return Err(Unavailable::new(
                    format!("the tests need {gem}, which is not installed"),
                    remedy,
                ));
            }
            cases.push(self.case(target, suite.framework, test));
        }
        let rerun = Some(target.pasteable(&format!("{}{whole}", self.gems.launcher())));
        RawRun { program, cases, reached, output: &output, rerun }.reconcile()
    }

    fn case(&self, target: Target, framework: Framework, test: LoggedTest) -> TestCase {
        let path = target.locate(&test.file).unwrap_or(test.file);
        let id = match test.name.as_str() {
            "" => TestId { container: path.to_string(), ..TestId::from(path.as_str()) }
                .with_kind(TestKind::File),
            name => TestId::new(path.as_str(), "::", name),
        };
        let mut case =
            TestCase { path: Some(path), line: test.line, ..TestCase::new(id, test.status) };
        if test.status == TestStatus::Failed {
            let program =
                if framework == Framework::Rspec { "rspec" } else { "ruby -Ilib -Itest -Ispec" };
            let rerun =
                format!("{}{program} {}", self.gems.launcher(), text::shell_line(&test.arguments));
            case.rerun = Some(target.pasteable(&rerun));
            case.message =
                Some(text::head(&test.message.replace(&format!("{}/", target.dir()), "")));
        }
        case
    }
}

/// Without a Gemfile, a gem that is not installed shows only when a test file is loaded.
fn missing_gem(target: Target, test: &LoggedTest) -> Option<String> {
    let name =
        regex!(r"cannot load such file -- (\w[\w-]*)").captures(&test.message)?.get(1)?.as_str();
    let gemspecs = fs::glob(&target.dir(), "*.gemspec");
    let is_dependency = |line: &str| line.contains("_dependency") && line.contains(name);
    let is_declared = gemspecs
        .iter()
        .any(|file| fs::read_text(file).unwrap_or_default().lines().any(is_dependency));
    (test.name.is_empty() && is_declared && !target.tree.has_module(name)).then(|| name.to_owned())
}

fn add_coverage(
    target: Target,
    known: Measured<Coverage>,
    scratch: &Utf8Path,
) -> Measured<Coverage> {
    let mut coverage = known?;
    coverage.merge(own_source(
        target,
        read_report("SimpleCov", &scratch.join("coverage.lcov"), lcov::read)?,
    ));
    Ok(coverage)
}
