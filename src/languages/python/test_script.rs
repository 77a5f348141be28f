//! A test script of the project's own, such as Django's `manage.py test` or a `runtests.py`.

use async_trait::async_trait;

use super::environment::PythonEnv;
use super::session::{self, Session};
use crate::declared::{self, Invocation};
use crate::formats::tap::Tap;
use crate::languages::Target;
use crate::languages::exit_code::UnreportedRun;
use crate::languages::reports::RawRun;
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{Measured, TestId, gate_names};
use crate::text;

/// Tests in other processes would be missing from the log.
const UNWANTED_FLAGS: [&str; 4] = ["--parallel=", "--failfast", "--pdb", "--testrunner="];

pub struct TestScript<'a> {
    python: &'a PythonEnv,
    /// A script or a module, and its arguments.
    command: Vec<String>,
    vars: Vec<(String, String)>,
}

impl<'a> TestScript<'a> {
    /// Returns `None` for a command that is no such script, or that runs in another folder.
    pub fn declared(target: Target, python: &'a PythonEnv, own: &Invocation) -> Option<Self> {
        let mut command = own.command.typed_start();
        let is_missing = command[0].ends_with(".py") && !target.dir().join(&command[0]).exists();
        if own.is_of("pytest")
            || own.is_of("unittest")
            || own.dir != target.package.dir
            || is_missing
        {
            return None;
        }
        if command[0] == "django-admin" {
            command[0] = "django".into();
        }
        command.extend(declared::without_flags(&own.command.args, &UNWANTED_FLAGS));
        Some(Self::new(python, command, own.vars.clone()))
    }

    /// The script that a package has by convention.
    pub fn usual(target: Target, python: &'a PythonEnv) -> Option<Self> {
        let commands: [&[&str]; 4] =
            [&["runtests.py"], &["run_tests.py"], &["tests/runtests.py"], &["manage.py", "test"]];
        let is_for_django = |file: &str| target.read(file).contains("django");
        if let Some(command) = commands.into_iter().find(|command| is_for_django(command[0])) {
            return Some(Self::new(
                python,
                command.iter().map(|word| word.to_string()).collect(),
                Vec::new(),
            ));
        }
        // A reusable Django app keeps settings for its tests among them.
        let named_so = target.test_files().filter(|path| path.as_str().ends_with("settings.py"));
        let texts = crate::sys::fs::texts(&target.tree.root, named_so);
        let (settings, _) = texts.iter().find(|(_, text)| text.contains("INSTALLED_APPS"))?;
        let module = target.own_file(settings)?.with_extension("").as_str().replace('/', ".");
        Some(Self::new(
            python,
            vec!["django".into(), "test".into(), format!("--settings={module}")],
            Vec::new(),
        ))
    }

    /// Another runner that finds plain test functions, if the project's environment has one.
    pub fn installed(python: &'a PythonEnv) -> Option<Self> {
        let programs = python.prefix.as_ref()?.join("bin");
        let runner = ["nose2", "ward"].into_iter().find(|name| programs.join(name).exists())?;
        Some(Self::new(python, vec![runner.into()], Vec::new()))
    }

    fn new(python: &'a PythonEnv, mut command: Vec<String>, vars: Vec<(String, String)>) -> Self {
        // Django would ask before it replaces a test database that was left behind.
        if command.get(1).is_some_and(|word| word == "test") {
            command.push("--noinput".into());
        }
        Self { python, command, vars }
    }

    /// The interpreter's arguments with which a person would run it.
    fn typed(&self) -> String {
        let module_flag = if self.command[0].ends_with(".py") { "" } else { "-m " };
        format!("{module_flag}{}", text::shell_line(&self.command))
    }

    /// Django takes a test by its dotted name. Another script may not take one at all.
    fn rerun(&self, node_id: &str) -> String {
        if self.command.get(1).is_none_or(|word| word != "test") {
            return self.typed();
        }
        let label = node_id.replace(".py", "").replace("::", ".").replace('/', ".");
        format!("{} {}", self.typed(), text::shell_word(&label))
    }
}

#[async_trait(?Send)]
impl TestRunner for TestScript<'_> {
    fn name(&self) -> &'static str {
        if self.command.get(1).is_some_and(|word| word == "test") {
            "Django's test runner"
        } else {
            "the test script"
        }
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        let interpreter = Requirement {
            gate: gate_names::TESTS,
            tool: self.name(),
            version_command: Ok(target.command(self.python.interpreter.as_str()).arg("--version")),
            remedy: "Install Python 3 again.".into(),
        };
        vec![
            interpreter,
            session::requirement(target, self.python, gate_names::COVERAGE, "coverage", "coverage"),
        ]
    }

    fn select_test(&self, target: Target, id: &TestId) -> Option<String> {
        session::node_id(target, id)
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        let session = Session::new(target, self.python, &self.vars)?;
        fs_err::write(
            session.scratch.join("moai_loop_unittest.py"),
            include_str!("moai_loop_unittest.py"),
        )?;
        fs_err::write(
            session.scratch.join("moai_loop_script.py"),
            include_str!("moai_loop_script.py"),
        )?;
        let plan = session.scratch.join("plan.json");
        fs_err::write(
            &plan,
            serde_json::json!({"command": self.command, "only": request.only}).to_string(),
        )?;
        let command = session.python_under_coverage(request.coverage).args([
            "-m",
            "moai_loop_script",
            plan.as_str(),
        ]);
        let (log, output) = session.run(command.var("DJANGO_TEST_PROCESSES", "1")).await?;

        let rerun = session.pasteable(&self.typed());
        let tests = if log.has_plan {
            let reached = log.reached();
            let cases = session.cases(log, |node_id| self.rerun(node_id));
            RawRun { program: self.name(), cases, reached, output: &output, rerun: Some(rerun) }
                .reconcile()?
        } else {
            let dir = &target.package.dir;
            UnreportedRun {
                program: self.name(),
                tree: target.tree,
                dir,
                tap: Tap::default(),
                output: &output,
                rerun,
            }
            .judge()?
        };
        let coverage = if request.coverage { Some(session.coverage(&tests).await) } else { None };
        Ok(Run { runner: self.name().into(), tests: Ok(tests), coverage })
    }
}
