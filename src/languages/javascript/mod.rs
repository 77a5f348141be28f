//! JavaScript and TypeScript.

mod checkers;
mod environment;
mod framework;
mod imports;
mod jest;
mod manifest;
mod mocha;
mod node_test;
mod report;
mod runner;
mod script;
mod share;
mod suites;
mod syntax;
mod vitest;

use self::manifest::Manifest;
use crate::syntax::Syntax;
use std::io;
use std::rc::Rc;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use self::checkers::{NodeCheck, TypeScript};
use self::environment::NodeEnv;
use self::framework::Framework;
use super::checker::{Checker, PlainCommand};
use super::runner::TestSuite;
use super::toolchain::{Dependencies, Member};
use super::{Language, ProjectCopy, Target, Toolchain};
use crate::model::{Role, TestRun, Tree, Unavailable};
use crate::project::{Context, Package};

/// The test frameworks that a project's test script may start.
static FRAMEWORKS: &[&dyn Framework] =
    &[&vitest::Vitest, &jest::Jest, &mocha::Mocha, &node_test::NodeTest];

/// The first version of TypeScript that has a language server of its own.
const NATIVE_TYPESCRIPT: u32 = 7;

pub struct JavaScript;

#[async_trait(?Send)]
impl Language for JavaScript {
    fn key(&self) -> &'static str {
        "node"
    }

    fn syntax(&self) -> Option<&'static dyn Syntax> {
        Some(&syntax::JavaScriptSyntax)
    }

    async fn prepare(&self, cx: &Context, tree: &Tree, package: &Package) -> Rc<dyn Toolchain> {
        Rc::new(NodeEnv::find(cx, tree, package).await)
    }

    fn test_script(&self, path: &Utf8Path, text: &str) -> Option<String> {
        if !path.ends_with("package.json") {
            return None;
        }
        Manifest::read(text)?.test_script()
    }
}

#[async_trait(?Send)]
impl Toolchain for NodeEnv {
    fn obstacle(&self) -> Option<Unavailable> {
        self.obstacle.clone()
    }

    fn program_dirs(&self) -> Vec<Utf8PathBuf> {
        self.module_dirs.iter().map(|dir| dir.join(".bin")).collect()
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("NO_COLOR", "1".into()), ("npm_config_update_notifier", "false".into())]
    }

    fn placeholders(&self, _file: Option<&Utf8Path>) -> Vec<(&'static str, Vec<String>)> {
        vec![("{npm}", vec![self.manager.clone()])]
    }

    fn dependencies(&self) -> Dependencies {
        Dependencies {
            packages: self.installed_packages(),
            source_dirs: Vec::new(),
            environments: &["node_modules/.bin"],
        }
    }

    fn members(&self, tree: &Tree) -> Vec<Member> {
        let dirs = self.members.iter().map(|dir| tree.root.join(dir));
        dirs.map(|dir| Member { program_dir: dir.join("node_modules/.bin"), dir }).collect()
    }

    fn provides_checkers(&self) -> bool {
        true
    }

    fn accepts(&self, target: Target, tool: &str) -> bool {
        let is_native = self.typescript_version.is_none_or(|major| major >= NATIVE_TYPESCRIPT);
        let is_typescript = |path: &Utf8Path| path.as_str().trim_end_matches('x').ends_with("ts");
        match tool {
            "typescript" => is_native,
            "typescript-language-server" | "tsc" => !is_native,
            "node-check" => {
                target.code().all(|(path, role)| role == Role::Auxiliary || !is_typescript(path))
            }
            _ => true,
        }
    }

    /// A `tsconfig.json` may be anywhere in the package.
    fn configures(&self, tool: &str) -> bool {
        matches!(tool, "typescript" | "typescript-language-server") && !self.projects.is_empty()
    }

    fn checker(&self, tool: &str) -> Box<dyn Checker + '_> {
        match tool {
            "typescript" | "typescript-language-server" | "tsc" => {
                Box::new(TypeScript { projects: &self.projects })
            }
            "node-check" => Box::new(NodeCheck),
            _ => Box::new(PlainCommand),
        }
    }

    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        suites::all(self, FRAMEWORKS, target)
    }

    fn unreached_suites(&self, target: Target, run: &TestRun) -> Vec<TestSuite<'_>> {
        suites::unreached(self, FRAMEWORKS, target, run)
    }

    async fn share_with(&self, copy: &ProjectCopy<'_>) -> io::Result<Vec<Utf8PathBuf>> {
        share::share(self, copy)
    }
}
