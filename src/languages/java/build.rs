//! Runs Maven or Gradle outside the project, and reads what the compiler said.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::tool::{BuildTool, Launch, Module};
use super::{linked_tree, messages};
use crate::languages::build_folder::{BuildFolder, Compiled, Unit};
use crate::languages::{Files, Target};
use crate::model::{Finding, Measured, Severity, Unavailable};
use crate::sys::fs;
use crate::sys::process::Output;
use crate::text::{self, regex};

/// Tests may log without end. A build that fails after this much output still fails by its exit status.
const MOST_BYTES_KEPT: usize = 32 << 20;

pub struct Build<'a> {
    target: Target<'a>,
    tool: &'static dyn BuildTool,
    pub folder: BuildFolder,
    /// The root of the linked tree.
    root: Utf8PathBuf,
    real_folders: BTreeSet<Utf8PathBuf>,
}

/// How one start of the build tool went.
pub struct Outcome {
    pub output: Output,
    /// A test process exited in a test. Either tool may exit with 0 after that.
    pub has_ended_early: bool,
    pub modules: Vec<Module>,
    findings: Vec<Finding>,
}

impl<'a> Build<'a> {
    pub async fn open(target: Target<'a>, tool: &'static dyn BuildTool) -> Measured<Self> {
        let folder = BuildFolder::open(target, tool.name(), tool.fixed_settings(target)).await?;
        // Gradle names a project after its folder.
        let root = folder.dir.join(target.tree.root.file_name().unwrap_or("project"));
        let real_folders = linked_tree::real_folders(target.tree, tool.manifests());
        linked_tree::update(&target.tree.root, &root, &real_folders, tool.output_folders())?;
        Ok(Self { target, tool, folder, root, real_folders })
    }

    pub async fn run(&self, launch: Launch) -> Measured<Outcome> {
        let Self { target, tool, folder, root, .. } = self;
        let dir = text::normalize_path(&root.join(&target.package.dir));
        let mut command = target.command_line(&program(*target)).dir(&dir).args(launch.args);
        for (name, value) in launch.vars {
            command = command.var(name, value);
        }
        folder.discard_unseen(&self.units());
        let mut printed = String::new();
        let mut has_ended_early = false;
        let keep = |line: &str| {
            has_ended_early |= tells_of_early_end(line);
            if printed.len() < MOST_BYTES_KEPT {
                printed.extend([&text::plain(line), "\n"]);
            }
        };
        let output = command.stream(keep).await?;

        let printed = printed.replace(root.as_str(), target.tree.root.as_str());
        let mut findings = Vec::new();
        for finding in messages::read(tool.name(), &printed) {
            let path = finding.path.as_ref().and_then(|path| target.locate(path));
            match path.filter(|path| target.tree.role(path).is_some()) {
                Some(path) => {
                    findings.push((path.clone(), Finding { path: Some(path), ..finding }))
                }
                // This is generated code, which nobody can edit.
                None if finding.severity == Severity::Warning => {}
                None => findings.push((Utf8PathBuf::new(), finding)),
            }
        }
        let modules = tool.modules(*target, root, &printed);
        if output.success() {
            // Plugins and tests print errors that stop nothing. Those of the compiler in a module's
            // own code count even so, since a build can be set to go on after them.
            findings.retain(|(path, finding)| {
                let mut sources = modules.iter().flat_map(|module| &module.sources);
                finding.severity == Severity::Warning
                    || (sources.any(|dir| path.starts_with(dir))
                        && messages::is_of_compiler(finding, &printed))
            });
        }
        let findings = folder.with_earlier_warnings(&self.units(), findings)?;
        if modules.is_empty() && output.success() {
            let cause = format!("{} lists no module in {}", tool.name(), target.package);
            let remedy = "Check that the build has the code in a module, and that its wrapper passes its output on.";
            return Err(Unavailable::new(cause, remedy));
        }
        let output =
            Output { tail: messages::complaint(&printed).unwrap_or(output.tail), ..output };
        Ok(Outcome { output, has_ended_early, modules, findings })
    }

    /// The files that the build has written whose names pass the test, each with its module's folder.
    pub fn outputs(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(&Utf8Path, Utf8PathBuf)> {
        let mut found = Vec::new();
        for module in &self.real_folders {
            let files = fs::files_below(&self.output_folder(module)).into_iter();
            let wanted = files.filter(|file| file.file_name().is_some_and(&is_wanted));
            found.extend(wanted.map(|file| (module.as_path(), file)));
        }
        found
    }

    /// The folders that have a module's own classes.
    pub fn class_folders(&self, module: &Utf8Path) -> Vec<Utf8PathBuf> {
        let folders =
            self.tool.class_folders().iter().map(|name| self.output_folder(module).join(name));
        folders.filter(|folder| folder.is_dir()).collect()
    }

    fn output_folder(&self, module: &Utf8Path) -> Utf8PathBuf {
        self.root.join(module).join(self.tool.output_folders()[0])
    }

    /// Pairs each class with the file of the same name, in the same package.
    fn units(&self) -> Vec<Unit> {
        let mut by_name: BTreeMap<&str, Vec<&Utf8Path>> = BTreeMap::new();
        for (path, _) in self.target.code() {
            by_name.entry(path.file_stem().unwrap_or_default()).or_default().push(path);
        }
        let mut units = Vec::new();
        for (module, output) in self.outputs(|name| name.ends_with(".class")) {
            let name = output.file_stem().unwrap_or_default();
            let namesakes = by_name.get(name).or_else(|| by_name.get(name.strip_suffix("Kt")?));
            let shared_names = |source: &&&Utf8Path| {
                source
                    .iter()
                    .rev()
                    .zip(output.iter().rev())
                    .skip(1)
                    .take_while(|(one, other)| one == other)
                    .count()
            };
            let source = namesakes
                .into_iter()
                .flatten()
                .filter(|path| path.starts_with(module))
                .max_by_key(shared_names);
            if let Some(source) = source {
                units.push(Unit { source: source.to_path_buf(), output });
            }
        }
        units
    }
}

/// The words that start the build tool, through its wrapper if the project has one.
pub fn program(target: Target) -> Vec<String> {
    target.expand_line(&["{build-tool}".into()], None)
}

fn tells_of_early_end(line: &str) -> bool {
    let signs = regex!(
        r"The forked VM terminated|moai-loop: a test process ended early|Test process encountered an unexpected|finished with non-zero exit"
    );
    signs.is_match(line)
}

impl Outcome {
    /// The files that the build compiles.
    pub fn files(&self, target: Target) -> Files {
        let dirs: Vec<&Utf8PathBuf> =
            self.modules.iter().flat_map(|module| &module.sources).collect();
        let paths = target.code().map(|(path, _)| path.to_owned());
        // A build that failed before it listed its modules has an error, and so needs no second finding.
        paths
            .filter(|path| {
                dirs.iter().any(|dir| path.starts_with(dir))
                    || (dirs.is_empty() && !self.output.success())
            })
            .collect()
    }

    pub fn has_compile_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// Fails if the build stopped for want of something that the machine lacks.
    pub fn check_environment(&self, tool: &dyn BuildTool, target: Target) -> Measured<()> {
        let lacks_something = regex!(
            r"(?x) (?i:could\ not\ (be\ )?resolve|non-resolvable) | Cannot\ access\ \S+\ .*offline | No\ plugin\ found | Plugin\ .*\ was\ not\ found
            | JAVA_HOME | No\ compiler\ is\ provided | invalid\ (source|target)\ release | release\ version\ \S+\ not\ supported
            | (Source|Target)\ option\ \S+\ is\ no\ longer | matching\ toolchain | Cannot\ find\ a\ Java\ installation | UnknownHostException | SDK\ location
            | Could\ not\ install\ Gradle | Wrapper(Main|Downloader) | gradle-wrapper\.jar | Unsupported\ class\ file\ major | (curl|wget):"
        );
        if self.output.success()
            || self.has_compile_errors()
            || !lacks_something.is_match(&self.output.tail)
        {
            return Ok(());
        }
        let cause = format!("{} cannot build {}", tool.name(), target.package);
        let remedy = "Install the JDK or the dependencies that it asks for, or correct their names in the build file.";
        Err(Unavailable::new(cause, remedy).with_output(&self.output.tail))
    }

    pub fn compiled(self, tool: &dyn BuildTool, target: Target) -> Measured<Compiled> {
        self.check_environment(tool, target)?;
        Ok(Compiled::new(tool.name(), self.findings, &self.output))
    }
}
