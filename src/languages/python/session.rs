//! What Python's test runners share: how the interpreter is started, and how its log is judged.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::environment::PythonEnv;
use super::manifest::has_native_build;
use super::test_log::{self, TestLog};
use crate::languages::Target;
use crate::languages::runner::Requirement;
use crate::model::{Coverage, Measured, TestCase, TestId, TestRun, TestStatus, Unavailable};
use crate::sys::fs::Scratch;
use crate::sys::process::{Command, Output, ProcessError};

/// One run of a package's tests.
pub struct Session<'a> {
    target: Target<'a>,
    python: &'a PythonEnv,
    pub scratch: Rc<Scratch>,
    /// The variables of the project's own test command.
    vars: &'a [(String, String)],
    /// The packages and modules that the project offers for import, each with its file.
    modules: BTreeMap<String, Utf8PathBuf>,
}

impl<'a> Session<'a> {
    pub fn new(
        target: Target<'a>,
        python: &'a PythonEnv,
        vars: &'a [(String, String)],
    ) -> Measured<Self> {
        Ok(Self::in_folder(target, python, vars, Rc::new(Scratch::new()?)))
    }

    pub fn in_folder(
        target: Target<'a>,
        python: &'a PythonEnv,
        vars: &'a [(String, String)],
        scratch: Rc<Scratch>,
    ) -> Self {
        Self { target, python, vars, scratch, modules: top_level_modules(target) }
    }

    /// The interpreter, set up to import the project's own source and to leave no file behind.
    pub fn python(&self) -> Command {
        let target = self.target;
        let mut search_path = Vec::new();
        // The source goes ahead of any installed copy, unless it has parts that must be compiled.
        let source = target.dir().join("src");
        let is_native = has_native_build(&target.read("pyproject.toml"), &target.read("setup.py"));
        if source.is_dir() && !source.join("__init__.py").exists() && !is_native {
            search_path.push(source.as_str());
        }
        search_path.push(self.scratch.as_str());
        search_path.extend(
            self.vars
                .iter()
                .filter(|(name, _)| name == "PYTHONPATH")
                .map(|(_, value)| value.as_str()),
        );
        search_path.extend(target.cx.env.var("PYTHONPATH"));
        target
            .command(self.python.interpreter.as_str())
            .vars(self.vars.iter().map(|(name, value)| (name, value)))
            .var("PYTHONPATH", search_path.join(":"))
            .var("PYTHONDONTWRITEBYTECODE", "1")
            .var("COVERAGE_FILE", self.scratch.join(".coverage"))
    }

    /// Like `python`. With `coverage`, what it is given to run is measured by coverage.py.
    pub fn python_under_coverage(&self, coverage: bool) -> Command {
        if !coverage || !self.python.has_coverage {
            return self.python();
        }
        let roots: Vec<String> =
            super::coverage::roots(self.target).into_iter().map(String::from).collect();
        self.python()
            .args(["-m", "coverage", "run", "--parallel-mode"])
            .arg(format!("--source={}", roots.join(",")))
    }

    /// What the runs of `python_under_coverage` covered.
    pub async fn coverage(&self, tests: &TestRun) -> Measured<Coverage> {
        if !self.python.has_coverage {
            return Err(self.python.lacks(self.target.package, &["coverage".into()]));
        }
        if tests.fault.is_some() {
            return Err(Unavailable::needs_whole_run());
        }
        let report = self.scratch.join("coverage.lcov");
        self.python().args(["-m", "coverage", "combine"]).run().await?;
        let output = self
            .python()
            .args(["-m", "coverage", "lcov", "--fail-under=0", "-o", report.as_str()])
            .run()
            .await?;
        super::coverage::read(self.target, "coverage.py", &report)
            .map_err(|obstacle| obstacle.with_output(&output.printed()))
    }

    /// Runs a command that takes `--moai-loop-log` and `--moai-loop-modules`, and reads its log.
    /// It fails if the results would say more about the environment than about the code.
    pub async fn run(&self, command: Command) -> Measured<(TestLog, Output)> {
        self.run_by(async |arguments| command.args(arguments).stream(|_| {}).await).await
    }

    /// Like `run`, with a function that is given those two arguments and runs the tests.
    pub async fn run_by(
        &self,
        run: impl AsyncFnOnce([String; 2]) -> Result<Output, ProcessError>,
    ) -> Measured<(TestLog, Output)> {
        let file = self.scratch.join("log.jsonl");
        _ = std::fs::remove_file(&file);
        let names: Vec<&str> = self.modules.keys().map(String::as_str).collect();
        let modules = format!("--moai-loop-modules={}", names.join(","));
        let result = run([format!("--moai-loop-log={file}"), modules]).await;
        let log = std::fs::File::open(file)
            .map(|file| TestLog::read(BufReader::new(file)))
            .unwrap_or_default();
        let output = result.map_err(|error| {
            let mut obstacle = Unavailable::from(error);
            if let Some(test) = &log.last_started {
                obstacle.cause += &format!("; it was running {test}");
            }
            obstacle
        })?;
        self.check_dependencies(&log, &output)?;
        self.check_imports(&log)?;
        Ok((log, output))
    }

    /// A test that fails for want of a declared dependency says nothing about the code.
    fn check_dependencies(&self, log: &TestLog, output: &Output) -> Measured<()> {
        let failures: Vec<&str> =
            log.cases.values().filter_map(|case| case.message.as_deref()).collect();
        let complaints =
            if log.cases.is_empty() { output.tail.clone() } else { failures.join("\n") };
        let lacking = self.python.needed_by(self.target, &complaints);
        if output.success() || lacking.is_empty() {
            return Ok(());
        }
        Err(self.python.lacks(self.target.package, &lacking))
    }

    /// Results for another copy of the project say nothing about this one.
    fn check_imports(&self, log: &TestLog) -> Measured<()> {
        for (name, file) in &log.imported {
            if let Some(own) = self.modules.get(name)
                && let Ok(own) = self.target.tree.root.join(own).canonicalize_utf8()
                && own != *file
                // One of the project's packages may stand in for another.
                && !self.is_own_source(file)
            {
                return Err(Unavailable::new(
                    format!(
                        "the tests import `{name}` from {file}, which is not the project's copy"
                    ),
                    format!("Run `{}`.", self.pasteable("-m pip install -e .")),
                ));
            }
        }
        Ok(())
    }

    fn is_own_source(&self, file: &Utf8Path) -> bool {
        let root = self.target.tree.root.canonicalize_utf8().unwrap_or_default();
        file.strip_prefix(root)
            .is_ok_and(|path| self.target.tree.role(path) == Some(crate::model::Role::Source))
    }

    /// The log's cases, with paths from the root. `rerun` turns a node id into the interpreter's
    /// arguments for running that test alone.
    pub fn cases(&self, log: TestLog, rerun: impl Fn(&str) -> String) -> Vec<TestCase> {
        let mut cases = Vec::new();
        for (node_id, mut case) in log.cases {
            case.path = case.path.and_then(|path| self.target.locate(path));
            if case.status == TestStatus::Failed {
                case.rerun = Some(self.pasteable(&rerun(&node_id)));
            }
            let from_root = self.target.package.dir.join(&node_id);
            case.id = test_log::test_id(from_root.as_str()).with_kind(case.id.kind);
            cases.push(case);
        }
        cases
    }

    /// The interpreter with these arguments, as a command that can be pasted at the root.
    pub fn pasteable(&self, arguments: &str) -> String {
        self.target.pasteable(&format!("{} {arguments}", self.python.typed_as))
    }
}

/// The node id of one of the package's tests, from the package's folder.
pub fn node_id(target: Target, id: &TestId) -> Option<String> {
    let file = target.own_file(id.container.as_str().into())?;
    Some(format!("{file}{}", id.title.strip_prefix(&id.container)?))
}

/// `module` is what the distribution `tool` installs.
pub fn requirement(
    target: Target,
    python: &PythonEnv,
    gate: &'static str,
    tool: &'static str,
    module: &str,
) -> Requirement {
    let script = format!("print(__import__('{module}').__version__)");
    let command = target.command(python.interpreter.as_str()).args(["-B", "-c", &script]);
    Requirement {
        gate,
        tool,
        version_command: Ok(command),
        remedy: format!("Run `{} {tool}`.", python.installer),
    }
}

fn top_level_modules(target: Target) -> BTreeMap<String, Utf8PathBuf> {
    let mut modules = BTreeMap::new();
    for path in target.sources() {
        let parts: Vec<&str> = target.own_file(path).into_iter().flat_map(Utf8Path::iter).collect();
        let name = match parts[..] {
            [package, "__init__.py"] => package,
            [dir, package, "__init__.py"]
                if !target.dir().join(dir).join("__init__.py").exists() =>
            {
                package
            }
            ["src", file] if let Some(module) = file.strip_suffix(".py") => module,
            _ => continue,
        };
        modules.insert(name.to_owned(), path.to_owned());
    }
    modules
}
