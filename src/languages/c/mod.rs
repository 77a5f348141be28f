//! C and C++, built with CMake or Meson.

mod build;
mod cmake;
mod compiler_output;
mod frameworks;
mod meson;
mod presets;
mod runner;
mod syntax;
mod system;

use std::rc::Rc;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use self::build::{Build, Flavour};
use self::runner::CTests;
use self::system::BuildSystem;
use super::build_folder::BuildFolder;
use super::checker::{Checker, PlainCommand};
use super::runner::TestSuite;
use super::toolchain::NoToolchain;
use super::{Files, Language, SelectedTool, Target, Toolchain};
use crate::declared::Invocation;
use crate::model::{Diagnostics, Measured, Tree};
use crate::project::{Context, Package};
use crate::syntax::Syntax;
use crate::text::{self, regex};

const SYSTEMS: [&dyn BuildSystem; 2] = [&cmake::CMake, &meson::Meson];

pub struct C;

#[async_trait(?Send)]
impl Language for C {
    fn key(&self) -> &'static str {
        "c"
    }

    fn syntax(&self) -> Option<&'static dyn Syntax> {
        Some(&syntax::CSyntax)
    }

    async fn prepare(&self, cx: &Context, tree: &Tree, package: &Package) -> Rc<dyn Toolchain> {
        let dir = text::normalize_path(&tree.root.join(&package.dir));
        let mut systems = Vec::from(SYSTEMS);
        systems.retain(|system| dir.join(system.manifest()).is_file());
        let is_installed = |system: &&dyn BuildSystem| cx.command(system.name()).find().is_some();
        let system = systems.iter().copied().find(is_installed).or(systems.first().copied());
        let own_folder = system.and_then(|system| {
            BuildFolder::location(cx, package, &Flavour::Plain.folder_name(system)).ok()
        });
        Rc::new(CToolchain { system, compile_commands: own_folder.unwrap_or(dir) })
    }
}

struct CToolchain {
    /// It is `None` for a project that is built in some other way.
    system: Option<&'static dyn BuildSystem>,
    /// The folder that has `compile_commands.json`.
    compile_commands: Utf8PathBuf,
}

impl Toolchain for CToolchain {
    fn placeholders(&self, _file: Option<&Utf8Path>) -> Vec<(&'static str, Vec<String>)> {
        vec![(
            "{compile-commands}",
            vec![format!("--compile-commands-dir={}", self.compile_commands)],
        )]
    }

    fn builds_one_at_a_time(&self) -> bool {
        true
    }

    fn has_build_folder(&self) -> bool {
        self.system.is_some()
    }

    fn needs_own_tools(&self) -> bool {
        self.system.is_none()
    }

    fn accepts(&self, _target: Target, tool: &str) -> bool {
        let is_build_system = SYSTEMS.iter().any(|system| system.name() == tool);
        !is_build_system || self.system.is_some_and(|system| system.name() == tool)
    }

    fn configures(&self, target: Target, tool: &str) -> bool {
        tool == "clangd" && self.system.is_none() && target.dir().join(build::DATABASE).is_file()
    }

    fn checker(&self, tool: &str) -> Box<dyn Checker + '_> {
        match self.system {
            Some(system) if system.name() == tool => Box::new(BuildChecker { system }),
            system if tool == "clangd" => Box::new(Clangd { system }),
            _ => Box::new(PlainCommand),
        }
    }

    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        match self.system {
            Some(system) => vec![TestSuite::new(target.package, CTests { system })],
            None => NoToolchain.test_suites(target),
        }
    }

    fn runs_tests_of(&self, _target: Target, invocation: &Invocation) -> bool {
        let has_other_tool = regex!("(?i)memcheck|valgrind").is_match(&invocation.pasteable());
        self.system.is_some() && invocation.is_of("ctest") && !has_other_tool
    }
}

/// The project's own build, with the compiler's findings.
struct BuildChecker {
    system: &'static dyn BuildSystem,
}

#[async_trait(?Send)]
impl Checker for BuildChecker {
    /// It reads installed headers and libraries, which only the build tool keeps track of.
    fn is_cacheable(&self) -> bool {
        false
    }

    async fn check(
        &self,
        target: Target<'_>,
        _checker: &SelectedTool,
        _files: Files,
    ) -> Measured<Diagnostics> {
        let build = Build::open(target, self.system, Flavour::Plain).await?;
        let compiled = build.compile().await?;
        Ok(Diagnostics {
            checked: build.files(compiled.has_failed),
            findings: compiled.findings,
            has_stopped_early: compiled.has_failed,
            ..Diagnostics::default()
        })
    }
}

struct Clangd {
    system: Option<&'static dyn BuildSystem>,
}

#[async_trait(?Send)]
impl Checker for Clangd {
    /// A header is checked through the files that include it, since it may not compile alone.
    async fn files(&self, target: Target<'_>, _checker: &SelectedTool) -> Measured<Files> {
        let mut files = target.code_where(|path| !compiler_output::is_header(path));
        if let Some(system) = self.system {
            let build = Build::open(target, system, Flavour::Plain).await?;
            if build.configure().await?.is_none() {
                let built = build.files(true);
                files.retain(|path| built.contains(path));
            }
        }
        Ok(files)
    }
}
