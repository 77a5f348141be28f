//! A package's toolchain, and the target that a tool works on.
//!
//! A toolchain hands out checkers and test runners, and those work on a target that holds the
//! toolchain. The traits name one another, so they are declared together.

use std::collections::BTreeSet;
use std::io;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::checker::{Checker, PlainCommand};
use super::runner::{self, TestSuite};
use super::share::ProjectCopy;
use crate::declared::{Invocation, Runnable};
use crate::model::{
    Diagnostics, Hash, Measured, Reading, Role, TestRun, ToolSettings, ToolSpec, Tree, Unavailable,
};
use crate::project::{Context, Package};
use crate::sys::fs;
use crate::sys::process::Command;
use crate::text;

pub type Files = BTreeSet<Utf8PathBuf>;

/// The tools of one package. Every method has a default, which suits a language that needs nothing
/// special there.
#[async_trait(?Send)]
pub trait Toolchain {
    /// Why the package's environment cannot be used at all, if that is so.
    fn obstacle(&self) -> Option<Unavailable> {
        None
    }

    /// Fails unless the package's dependencies are installed.
    fn ready(&self, _package: &Package) -> Measured<()> {
        self.obstacle().map_or(Ok(()), Err)
    }

    /// Whether everything was found. A toolchain that is not complete is looked for again next
    /// time.
    fn is_complete(&self, package: &Package) -> bool {
        self.ready(package).is_ok()
    }

    /// Whether the dependencies are installed for this folder of the package, which may have its own.
    fn is_installed_in(&self, _dir: &Utf8Path) -> bool {
        true
    }

    /// The project's own program folders, which are searched before `PATH`.
    fn program_dirs(&self) -> Vec<Utf8PathBuf> {
        Vec::new()
    }

    /// Variables to set for each of the package's tools.
    fn variables(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// What each placeholder in `config/tools.yaml` stands for. `file` is the file that a formatter
    /// is given, as an absolute path.
    fn placeholders(&self, _file: Option<&Utf8Path>) -> Vec<(&'static str, Vec<String>)> {
        Vec::new()
    }

    fn dependencies(&self) -> Dependencies {
        Dependencies::default()
    }

    /// Deletes what the package's tools have cached and would wrongly trust.
    fn discard_stale_caches(&self, _tree: &Tree, _package: &Package) {}

    /// The packages below this one that only its tools can tell from its own parts.
    fn nested_packages(&self, _tree: &Tree, _package: &Package) -> Vec<Package> {
        Vec::new()
    }

    /// The parts of a workspace that may each configure a linter.
    fn members(&self, _tree: &Tree) -> Vec<Member> {
        Vec::new()
    }

    /// The modules of the language's standard library.
    fn standard_modules(&self) -> &[String] {
        &[]
    }

    /// Whether checkers are installed along with the package's other dependencies.
    fn provides_checkers(&self) -> bool {
        false
    }

    /// Whether its checkers and its tests wait for one another, as over a build folder's lock.
    fn builds_one_at_a_time(&self) -> bool {
        false
    }

    /// Whether its checkers and its tests take turns in a `BuildFolder`.
    fn has_build_folder(&self) -> bool {
        false
    }

    /// Whether the package is laid out in a way that no built-in tool can test.
    fn needs_own_tools(&self) -> bool {
        false
    }

    /// Whether the tool with this name in `config/tools.yaml` suits the package.
    fn accepts(&self, _target: Target, _tool: &str) -> bool {
        true
    }

    /// Whether the package configures the tool in a way that its `configured_by` cannot describe.
    fn configures(&self, _target: Target, _tool: &str) -> bool {
        false
    }

    /// The code that runs the tool with this name.
    fn checker(&self, _tool: &str) -> Box<dyn Checker + '_> {
        Box::new(PlainCommand)
    }

    /// Corrects what any of the package's checkers found, or declares it unusable.
    fn review(
        &self,
        _target: Target,
        _checker: &SelectedTool,
        _found: &mut Diagnostics,
    ) -> Measured<()> {
        Ok(())
    }

    /// The test suites of the package, each with its runner.
    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        let cause = format!("no test runner is known for {}", target.package);
        let remedy = target.package.how_to_name_tools().unwrap_or(runner::NAME_A_COMMAND.into());
        vec![TestSuite::unavailable(target.package, Unavailable::new(cause, remedy))]
    }

    /// Whether `test_suites` runs the tests that this command of the project's would run.
    fn runs_tests_of(&self, _target: Target, _invocation: &Invocation) -> bool {
        false
    }

    /// What has to be built or generated before the package can be checked, in order.
    fn build_steps(&self, _target: Target) -> Vec<BuildStep> {
        Vec::new()
    }

    /// Checks a changed file that the checkers left out, with the feature or the target that it
    /// needs. With `None`, only its syntax is checked.
    async fn check_left_out(
        &self,
        _target: Target<'_>,
        _path: &Utf8Path,
    ) -> Option<Reading<Diagnostics>> {
        None
    }

    /// The program that runs the scripts of a `package.json`.
    fn script_runner(&self) -> &str {
        "npm"
    }

    /// The version of a tool that the package's requirements ask for exactly.
    fn pinned_version(&self, _tool: &str) -> Option<String> {
        None
    }

    /// Suites inside the package that its only suite turned out not to run.
    fn unreached_suites(&self, _target: Target, _run: &TestRun) -> Vec<TestSuite<'_>> {
        Vec::new()
    }

    /// Makes the installed dependencies available in a copy of the project. Returns the folders
    /// that it made there.
    async fn share_with(&self, _copy: &ProjectCopy<'_>) -> io::Result<Vec<Utf8PathBuf>> {
        Ok(Vec::new())
    }
}

/// The toolchain of a language that has no code here, and of the tools that a project adds.
pub struct NoToolchain;

impl Toolchain for NoToolchain {
    fn needs_own_tools(&self) -> bool {
        true
    }
}

/// What a package's tools read outside the project's own files.
#[derive(Default)]
pub struct Dependencies {
    /// Installed packages. Each is a file or a folder whose time changes when it is upgraded.
    pub packages: Vec<Utf8PathBuf>,
    /// Folders of source that changes without being installed again.
    pub source_dirs: Vec<Utf8PathBuf>,
    /// Where an environment would appear if one were made, from the package's folder or any above.
    pub environments: &'static [&'static str],
}

/// A command that writes only files which git ignores, and which checkers or tests then read.
pub struct BuildStep {
    pub name: String,
    /// It is run again when this digest changes.
    pub inputs: Hash,
    /// It is also run again when this file or folder is missing.
    pub output: Option<Utf8PathBuf>,
    pub command: Command,
    /// Whether its failure is a fault of the project.
    pub is_required: bool,
    /// The command with which a person would run it.
    pub rerun: String,
}

/// A part of a workspace. Both paths are absolute.
pub struct Member {
    pub dir: Utf8PathBuf,
    pub program_dir: Utf8PathBuf,
}

/// An entry of `config/tools.yaml`, or a tool that the project adds, as one package uses it.
#[derive(Clone, Debug)]
pub struct SelectedTool {
    pub name: String,
    pub tool: ToolSpec,
    /// The folder of the file that configures it, if one does.
    pub configured_in: Option<Utf8PathBuf>,
    /// The project's own commands for it.
    pub runs: Vec<Invocation>,
}

impl SelectedTool {
    /// The folder that the tool takes for the project's root.
    pub fn home(&self, target: Target) -> Utf8PathBuf {
        self.configured_in.clone().unwrap_or_else(|| target.dir())
    }

    /// Whether the project has settings for the tool, declares it or runs it.
    pub fn is_chosen(&self) -> bool {
        self.configured_in.is_some()
    }
}

/// What a tool works on: one package of a tree, with that package's toolchain.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub cx: &'a Context,
    pub tree: &'a Tree,
    pub package: &'a Package,
    pub toolchain: &'a dyn Toolchain,
    /// A digest of the tools and dependencies that are installed for the package.
    pub installed: Hash,
    /// The commands that the project has written down for the package.
    pub declared: &'a [Invocation],
    pub tool_settings: &'a ToolSettings,
}

impl<'a> Target<'a> {
    /// The package's folder on disk.
    pub fn dir(&self) -> Utf8PathBuf {
        text::normalize_path(&self.tree.root.join(&self.package.dir))
    }

    /// The text of a file in the package's folder. It is empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_text(&self.dir().join(name)).unwrap_or_default()
    }

    /// The package's own code.
    pub fn code(&self) -> impl Iterator<Item = (&'a Utf8Path, Role)> + use<'a> {
        self.package.code(self.tree)
    }

    /// The files that count toward coverage.
    pub fn sources(&self) -> impl Iterator<Item = &'a Utf8Path> + use<'a> {
        self.code().filter(|(_, role)| *role == Role::Source).map(|(path, _)| path)
    }

    /// The names of the files and folders, directly in the package's folder, that hold source.
    pub fn top_level_sources(&self) -> BTreeSet<&'a str> {
        self.sources().filter_map(|path| self.own_file(path)?.iter().next()).collect()
    }

    pub fn test_files(&self) -> impl Iterator<Item = &'a Utf8Path> + use<'a> {
        self.code().filter(|(_, role)| *role == Role::Test).map(|(path, _)| path)
    }

    pub fn has_tests(&self) -> bool {
        self.test_files().next().is_some()
    }

    /// The package's code files whose absolute path passes the test.
    pub fn code_where(&self, accepts: impl Fn(&Utf8Path) -> bool) -> Files {
        let paths = self.code().map(|(path, _)| path.to_owned());
        paths.filter(|path| accepts(&self.tree.root.join(path))).collect()
    }

    /// Turns a path that one of the package's tools wrote into a path from the root.
    pub fn locate(&self, path: impl AsRef<Utf8Path>) -> Option<Utf8PathBuf> {
        self.tree.locate(&self.package.dir, path.as_ref())
    }

    /// Turns the path of one of the package's files, from the root, into one from its folder.
    pub fn own_file<'p>(&self, path: &'p Utf8Path) -> Option<&'p Utf8Path> {
        if !self.package.holds(path) || self.tree.role(path).is_none() {
            return None;
        }
        path.strip_prefix(&self.package.dir).ok()
    }

    /// Fails unless the package's dependencies are installed.
    pub fn ready(&self) -> Measured<()> {
        self.toolchain.ready(self.package)
    }

    /// The name under which progress is shown for a tool's work on this package.
    pub fn task(&self, tool: &str) -> String {
        match self.package.dir.as_str() {
            "" => tool.to_owned(),
            dir => format!("{tool} in {dir}"),
        }
    }

    /// Puts a shell command in a form that can be pasted at the root.
    pub fn pasteable(&self, command: &str) -> String {
        self.package.pasteable(command)
    }

    /// Starts one of the package's tools in its folder. The project's own copy is preferred.
    pub fn command(&self, program: impl Into<String>) -> Command {
        let mut command = Command::new(&self.cx.env, program, &self.dir())
            .search_first(self.toolchain.program_dirs())
            .timeout(self.tool_settings.timeout());
        for (name, value) in self.toolchain.variables() {
            command = command.var(name, value);
        }
        command
    }

    /// Like `command`, from a program followed by its arguments.
    pub fn command_line(&self, line: &[String]) -> Command {
        match line.split_first() {
            Some((program, args)) => self.command(program).args(args),
            None => self.command(""),
        }
    }

    /// Like `command_line`, in the folder `dir`, which may be a member with programs of its own.
    pub fn command_in(&self, dir: &Utf8Path, line: &[String]) -> Command {
        let dir = text::normalize_path(&self.tree.root.join(dir));
        let mut command = self.command_line(line).dir(&dir);
        for member in self.toolchain.members(self.tree) {
            if dir.starts_with(&member.dir) {
                command = command.first_on_path(member.program_dir);
            }
        }
        command
    }

    /// Runs `line` in the folder and with the variables of one of the project's own commands.
    pub fn command_like(&self, invocation: &Invocation, line: &[String]) -> Command {
        self.command_in(&invocation.dir, line)
            .vars(invocation.vars.iter().map(|(name, value)| (name, value)))
    }

    /// One of the project's own commands, in the package's environment.
    pub fn command_for(&self, invocation: &Invocation) -> Command {
        let line = match &invocation.runnable {
            Runnable::InScript(script) => vec!["/bin/sh".into(), "-c".into(), script.clone()],
            _ => {
                let added = invocation.command.spec.map_or(&[][..], |spec| &spec.add);
                [invocation.command.line(&self.expand("{python}"), added), invocation.files.clone()]
                    .concat()
            }
        };
        self.command_like(invocation, &line)
            .var("PYTHONDONTWRITEBYTECODE", "1")
            .var("NO_COLOR", "1")
    }

    /// The repository's other worktrees that lie in the package's folder, by their paths from it. A
    /// test runner would take their tests for the package's own.
    pub fn other_worktrees(&self) -> Vec<Utf8PathBuf> {
        let dir = self.dir();
        let records = dir.ancestors().flat_map(|above| fs::children(&above.join(".git/worktrees")));
        let mut worktrees = Vec::new();
        for record in records {
            let link = fs::read_text(&record.join("gitdir")).unwrap_or_default();
            let link = text::normalize_path(&record.join(link.trim()));
            if let Some(below) = link.parent().and_then(|worktree| worktree.strip_prefix(&dir).ok())
                && below != ""
                && !below.starts_with(".git")
            {
                worktrees.push(below.to_owned());
            }
        }
        worktrees
    }

    pub fn install_hint(&self, tool: &ToolSpec) -> String {
        if tool.install.is_empty() {
            return "Install it, or put it on PATH.".into();
        }
        self.expand(&tool.install)
    }

    /// Fills in the placeholders of a text from `config/tools.yaml`.
    pub fn expand(&self, template: &str) -> String {
        fill(template, &self.toolchain.placeholders(None))
    }

    /// Fills in the placeholders of a command line. A word that is a placeholder and nothing else
    /// may become several words.
    pub fn expand_line(&self, line: &[String], file: Option<&Utf8Path>) -> Vec<String> {
        let placeholders = self.toolchain.placeholders(file);
        let mut expanded = Vec::new();
        for word in line {
            match placeholders.iter().find(|(name, _)| name == word) {
                Some((_, words)) => expanded.extend(words.iter().cloned()),
                None => expanded.push(fill(word, &placeholders)),
            }
        }
        expanded
    }

    pub fn expand_value(&self, template: &Value) -> Value {
        match template {
            Value::String(text) => self.expand(text).into(),
            Value::Array(items) => items.iter().map(|item| self.expand_value(item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(name, item)| (name.clone(), self.expand_value(item))).collect()
            }
            other => other.clone(),
        }
    }

    /// Changes whenever anything but the code could change what `checker` finds.
    pub fn setup_digest(&self, checker: &SelectedTool) -> Hash {
        let line = self.expand_line(&checker.tool.command, None);
        let program = self.command_line(&line).find().and_then(|path| fs::utf8(path).ok());
        let setup = (
            checker,
            program.as_deref().map(fs::Stamp::of),
            self.tree.digests.config,
            self.tree.digests.surrounding_config,
            self.installed,
            self.toolchain.program_dirs(),
            self.toolchain.variables(),
            self.toolchain.placeholders(None),
        );
        Hash::of(format!("{setup:?}"))
    }
}

fn fill(template: &str, placeholders: &[(&str, Vec<String>)]) -> String {
    let mut text = template.to_owned();
    for (name, words) in placeholders {
        text = text.replace(name, &words.join(" "));
    }
    text
}
