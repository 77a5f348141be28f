//! Java, and Kotlin through the same builds: Maven and Gradle.

mod build;
mod gradle;
mod jacoco;
mod linked_tree;
mod maven;
mod messages;
mod runner;
mod syntax;
mod tool;

use std::rc::Rc;

use async_trait::async_trait;
use camino::Utf8Path;

use self::build::Build;
use self::runner::JavaTests;
use self::tool::BuildTool;
use super::checker::{Checker, PlainCommand};
use super::runner::TestSuite;
use super::toolchain::NoToolchain;
use super::{Files, Language, SelectedTool, Target, Toolchain};
use crate::declared::Invocation;
use crate::model::{Diagnostics, Measured, Role, Tree};
use crate::project::{Context, Package};
use crate::syntax::Syntax;
use crate::text;

const TOOLS: [&dyn BuildTool; 2] = [&maven::Maven, &gradle::Gradle];

pub struct Java;

#[async_trait(?Send)]
impl Language for Java {
    fn key(&self) -> &'static str {
        "jvm"
    }

    fn syntax(&self) -> Option<&'static dyn Syntax> {
        Some(&syntax::JavaSyntax)
    }

    /// A project with both kinds of build uses the one that has a wrapper.
    async fn prepare(&self, _cx: &Context, tree: &Tree, package: &Package) -> Rc<dyn Toolchain> {
        let dir = text::normalize_path(&tree.root.join(&package.dir));
        let mut tools = Vec::from(TOOLS);
        tools.retain(|tool| tool.manifests().iter().any(|name| dir.join(name).is_file()));
        let tool = tools.into_iter().min_by_key(|tool| !dir.join(tool.wrapper()).is_file());
        let program = tool.map(|tool| tool::program(tool, &dir)).unwrap_or_default();
        Rc::new(JavaToolchain { tool, program })
    }
}

struct JavaToolchain {
    /// It is `None` for a project that is built in some other way.
    tool: Option<&'static dyn BuildTool>,
    program: Vec<String>,
}

impl Toolchain for JavaToolchain {
    fn placeholders(&self, _file: Option<&Utf8Path>) -> Vec<(&'static str, Vec<String>)> {
        vec![("{build-tool}", self.program.clone())]
    }

    fn builds_one_at_a_time(&self) -> bool {
        true
    }

    fn has_build_folder(&self) -> bool {
        self.tool.is_some()
    }

    fn needs_own_tools(&self) -> bool {
        self.tool.is_none()
    }

    fn nested_packages(&self, tree: &Tree, package: &Package) -> Vec<Package> {
        let mut dirs = self.tool.map(|tool| tool.other_builds(tree, package)).unwrap_or_default();
        // One with no source is a sample for the tests.
        dirs.retain(|dir| {
            tree.under(dir).any(|(file, role)| role == Role::Source && package.holds(file))
        });
        let all = dirs.clone();
        dirs.retain(|dir| all.iter().all(|other| other == dir || !dir.starts_with(other)));
        dirs.iter()
            .map(|dir| package.beside(dir, dirs.iter().map(|other| other.as_path())))
            .collect()
    }

    fn accepts(&self, _target: Target, tool: &str) -> bool {
        let is_build_tool = TOOLS.iter().any(|known| known.name() == tool);
        !is_build_tool || self.tool.is_some_and(|own| own.name() == tool)
    }

    fn checker(&self, name: &str) -> Box<dyn Checker + '_> {
        match self.tool {
            Some(tool) if tool.name() == name => Box::new(BuildChecker { tool }),
            _ => Box::new(PlainCommand),
        }
    }

    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        match self.tool {
            Some(tool) => vec![TestSuite::new(target.package, JavaTests { tool })],
            None => NoToolchain.test_suites(target),
        }
    }

    fn runs_tests_of(&self, target: Target, invocation: &Invocation) -> bool {
        let goals = invocation.command.args.iter().filter(|word| !word.starts_with('-'));
        let goals: Vec<&str> = goals.map(String::as_str).collect();
        let selects_others =
            |word: &String| text::regex!("^-(P|D(test|groups|it.test)=)").is_match(word);
        invocation.is_of("Java builds")
            && !invocation.command.args.iter().any(selects_others)
            && self.tool.is_some_and(|tool| tool.covers_goals(target, &goals))
    }
}

/// The project's own build, with the compiler's findings.
struct BuildChecker {
    tool: &'static dyn BuildTool,
}

#[async_trait(?Send)]
impl Checker for BuildChecker {
    async fn check(
        &self,
        target: Target<'_>,
        _checker: &SelectedTool,
        _files: Files,
    ) -> Measured<Diagnostics> {
        let build = Build::open(target, self.tool).await?;
        let outcome = build.run(self.tool.compile(target, &build.folder)?).await?;
        let checked = outcome.files(target);
        let compiled = outcome.compiled(self.tool, target)?;
        Ok(Diagnostics {
            checked,
            findings: compiled.findings,
            has_stopped_early: compiled.has_failed,
            ..Diagnostics::default()
        })
    }
}
