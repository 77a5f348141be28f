//! Runs the tests through Maven or Gradle, and reads the JUnit reports of each module.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::build::{Build, Outcome, program};
use super::jacoco::Jacoco;
use super::tool::{BuildTool, Counting, Module};
use crate::formats::junit;
use crate::languages::Target;
use crate::languages::reports::{RawRun, Reached, read_report};
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{Measured, Role, RunFault, TestCase, TestId, TestRun, TestStatus, gate_names};
use crate::sys::fs;
use crate::text::{self, regex};

pub struct JavaTests {
    pub tool: &'static dyn BuildTool,
}

#[async_trait(?Send)]
impl TestRunner for JavaTests {
    fn name(&self) -> &'static str {
        self.tool.name()
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        vec![Requirement {
            gate: gate_names::TESTS,
            tool: self.name(),
            version_command: Ok(target.command_line(&program(target)).arg("--version")),
            remedy: format!("Install {} and a JDK.", self.name()),
        }]
    }

    /// A test with a title of its own can be selected only with the rest of its class.
    fn select_test(&self, target: Target, id: &TestId) -> Option<String> {
        file_of(target, "".into(), &id.container)?;
        let is_method = regex!(r"^\w+$").is_match(&id.name) && !id.title.contains('[');
        Some(if is_method { format!("{}#{}", id.container, id.name) } else { id.container.clone() })
    }

    fn select_file(&self, target: Target, path: &Utf8Path) -> Option<String> {
        target.own_file(path)?;
        Some(format!("{}*", path.file_stem()?))
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        let build = Build::open(target, self.tool).await?;
        for (_, old) in build.outputs(is_report) {
            fs_err::remove_file(old)?;
        }
        let jacoco =
            if request.coverage { Some(Jacoco::prepare(target, &build).await?) } else { None };
        let counting = jacoco.as_ref().map_or(&Counting::No, |jacoco| &jacoco.counting);
        let outcome =
            build.run(self.tool.test(target, &build.folder, request.only, counting)?).await?;
        if outcome.has_compile_errors() {
            let tests = outcome.compiled(self.tool, target)?.failed_run(self.rerun(target, None));
            return Ok(Run::without_coverage(self.name(), tests, request));
        }

        let mut cases = Vec::new();
        let mut tested = Vec::new();
        for (module, report) in build.outputs(is_report) {
            let known = cases.len();
            read_report(self.name(), &report, |input| {
                junit::read(input, |case| cases.push(self.case(target, module, case)))
            })?;
            if cases.len() > known {
                tested.push(module);
            }
        }
        let mut tests = self.reconcile(target, cases, &outcome)?;
        if request.only.is_empty() && tests.fault.is_none() {
            let skipped =
                outcome.modules.iter().filter(|module| !tested.contains(&module.dir.as_path()));
            tests.fault = self.fault_of_skipped(target, skipped);
        }

        // A plugin writes its report only after a build that succeeds.
        let has_counts = outcome.output.success() || matches!(counting, Counting::ByAgent(_));
        let mut run = Run::without_coverage(self.name(), tests, request);
        if let Some(jacoco) = &jacoco
            && run.is_whole()
            && has_counts
        {
            run.coverage = Some(jacoco.read(target, &build, &outcome.modules).await);
        }
        Ok(run)
    }
}

impl JavaTests {
    fn reconcile(
        &self,
        target: Target,
        cases: Vec<TestCase>,
        outcome: &Outcome,
    ) -> Measured<TestRun> {
        if cases.iter().all(|case| case.status != TestStatus::Failed) {
            outcome.check_environment(self.tool, target)?;
        }
        let reached =
            if outcome.has_ended_early { Reached::Test("a test".into()) } else { Reached::End };
        let rerun = Some(self.rerun(target, None));
        RawRun { program: self.name(), cases, reached, output: &outcome.output, rerun }.reconcile()
    }

    /// A module that has tests and ran none was skipped, whatever the build's exit status says.
    fn fault_of_skipped<'a>(
        &self,
        target: Target,
        modules: impl Iterator<Item = &'a Module>,
    ) -> Option<RunFault> {
        let mut names = Vec::new();
        for module in modules {
            let is_its_test = |path: &&Utf8Path| {
                module.tests.iter().any(|dir| path.starts_with(dir))
                    && !regex!(r"(/IT[A-Z]\w*|IT|ITCase|IntegrationTests?)\.\w+$")
                        .is_match(path.as_str())
            };
            let declares_tests = |text: &String| {
                regex!(r"(?m)^\s*@(\w+\.)*(Parameterized|Repeated)?Test\b|public void test\w*\(\)")
                    .is_match(text)
                    && !regex!(r"\babstract\s+class\b").is_match(text)
            };
            if fs::texts(&target.tree.root, target.test_files().filter(is_its_test))
                .values()
                .any(declares_tests)
            {
                names.push(if module.dir == "" {
                    "the project".into()
                } else {
                    format!("the module {}", module.dir)
                });
            }
        }
        let message = format!("{} ran none of the tests of {}", self.name(), text::list(&names, 5));
        let causes = "The build skips them, a module that they need has failed, or their framework is not set up.";
        (!names.is_empty()).then(|| RunFault {
            rerun: Some(self.rerun(target, None)),
            ..RunFault::new(message, causes)
        })
    }

    fn case(&self, target: Target, module: &Utf8Path, reported: junit::Case) -> TestCase {
        // A class may be reported under a title of its own.
        let class = if reported.class.contains(' ') { &reported.suite } else { &reported.class };
        let (name, parameters) = reported
            .name
            .split_at(reported.name.find(['(', '[', '{']).unwrap_or(reported.name.len()));
        let id = TestId::new(class, ".", name).with_case(parameters.trim_start_matches("()"));
        let mut case = TestCase::new(id, reported.status);
        if case.status != TestStatus::Failed {
            return case;
        }
        let trace = &reported.body.0;
        let said = trace.lines().take_while(|line| !line.trim_start().starts_with("at "));
        let causes = trace.lines().filter(|line| line.starts_with("Caused by: "));
        let message = text::head(&Vec::from_iter(said.chain(causes)).join("\n"));
        case.message = text::non_empty(&message).or(text::non_empty(&reported.message));
        case.path = file_of(target, module, class);

        let mut own_frames = Vec::new();
        for frame in regex!(r"at (?:\S*/)?([\w.$]+)\.[^.(]+\(\w+\.\w+:(\d+)\)").captures_iter(trace)
        {
            let Some(path) = file_of(target, module, &frame[1]) else { continue };
            own_frames.push(format!("at {path}:{}", &frame[2]));
            if case.line.is_none() && target.tree.role(&path) == Some(Role::Test) {
                case.line = frame[2].parse().ok();
                case.path = Some(path);
            }
        }
        if own_frames.len() > 1 {
            case.output = Some(text::head(&own_frames.join("\n")));
        }
        case.rerun = self
            .select_test(target, &case.id)
            .map(|test| self.rerun(target, Some((module, &test))));
        case
    }

    fn rerun(&self, target: Target, test: Option<(&Utf8Path, &str)>) -> String {
        target.pasteable(&text::shell_line(
            &[program(target), self.tool.rerun(target, test)].concat(),
        ))
    }
}

fn is_report(name: &str) -> bool {
    name.starts_with("TEST-") && name.ends_with(".xml")
}

/// The file of a class, from its full name. One in `module` is preferred.
fn file_of(target: Target, module: &Utf8Path, class: &str) -> Option<Utf8PathBuf> {
    let outermost = class.split('$').next()?.replace('.', "/");
    let name = outermost.rsplit('/').next();
    let namesakes = target.code().map(|(path, _)| path).filter(|path| path.file_stem() == name);
    let files = namesakes.filter(|path| path.with_extension("").ends_with(&outermost));
    let nearest = files.min_by_key(|path| (!path.starts_with(module), path.as_str().len()));
    nearest.map(Utf8Path::to_owned)
}
