//! What differs between Maven and Gradle.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::languages::Target;
use crate::languages::build_folder::BuildFolder;
use crate::model::{Hash, Role, Tree};
use crate::project::Package;

pub trait BuildTool: Sync {
    /// Its entry in `config/tools.yaml`.
    fn name(&self) -> &'static str;

    fn program(&self) -> &'static str;

    /// The script with which a project pins its version.
    fn wrapper(&self) -> &'static str;

    fn manifests(&self) -> &'static [&'static str];

    /// The folders that it writes in each module. The first has the classes and the reports.
    fn output_folders(&self) -> &'static [&'static str];

    /// Where a module's own classes are, in the first of those.
    fn class_folders(&self) -> &'static [&'static str];

    /// A digest of what it does not notice a change to, once it has built.
    fn fixed_settings(&self, target: Target) -> Hash;

    /// The folders below the package that have a build which the package's own does not include.
    fn other_builds(&self, tree: &Tree, package: &Package) -> Vec<Utf8PathBuf>;

    /// Compiles the source and the tests.
    fn compile(&self, target: Target, folder: &BuildFolder) -> io::Result<Launch>;

    /// Each of `only` is a class, or `Class#method`. With none it runs every test.
    fn test(
        &self,
        target: Target,
        folder: &BuildFolder,
        only: &[String],
        counting: &Counting,
    ) -> io::Result<Launch>;

    /// What the build that has just run in `root`, the linked tree, took in.
    fn modules(&self, target: Target, root: &Utf8Path, printed: &str) -> Vec<Module>;

    /// The arguments with which a person would run that test of a module, or every test.
    fn rerun(&self, target: Target, test: Option<(&Utf8Path, &str)>) -> Vec<String>;

    /// Whether compiling and testing does all that these goals of the project's own command do.
    fn covers_goals(&self, target: Target, goals: &[&str]) -> bool;
}

/// How to start a build tool.
#[derive(Default)]
pub struct Launch {
    pub args: Vec<String>,
    pub vars: Vec<(&'static str, String)>,
}

/// How a test run counts the lines that it reaches.
pub enum Counting {
    No,
    /// With the build tool's JaCoCo plugin, which writes a report in each module.
    ByPlugin,
    /// With this `-javaagent` option.
    ByAgent(String),
}

/// A part of a build. Its paths are from the project's root.
pub struct Module {
    pub dir: Utf8PathBuf,
    /// The folders whose files it compiles.
    pub sources: Vec<Utf8PathBuf>,
    /// Those of them that its test task runs.
    pub tests: Vec<Utf8PathBuf>,
}

/// The words that start the tool. An archive may have lost its wrapper's permission to be run.
pub fn program(tool: &dyn BuildTool, dir: &Utf8Path) -> Vec<String> {
    let wrapper = format!("./{}", tool.wrapper());
    if !dir.join(&wrapper).is_file() {
        vec![tool.program().into()]
    } else if which::which(dir.join(&wrapper)).is_ok() {
        vec![wrapper]
    } else {
        vec!["sh".into(), wrapper]
    }
}

/// The folders below the package that hold a file with one of these names.
pub fn folders_with(tree: &Tree, package: &Package, names: &[&str]) -> Vec<Utf8PathBuf> {
    let mut folders = Vec::new();
    for (path, role) in tree.under(&package.dir) {
        if role == Role::Config && names.iter().any(|name| path.ends_with(name)) {
            folders.extend(path.parent().filter(|dir| *dir != package.dir).map(Utf8Path::to_owned));
        }
    }
    folders
}

/// The text of the package's files that have one of these names.
pub fn build_files(target: Target, is_wanted: impl Fn(&str) -> bool) -> String {
    let paths = target.tree.under(&target.package.dir).map(|(path, _)| path);
    let wanted = paths.filter(|path| path.file_name().is_some_and(&is_wanted));
    crate::sys::fs::texts(&target.tree.root, wanted).into_values().collect()
}

pub fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    Vec::from(words.map(str::to_owned))
}
