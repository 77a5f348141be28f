//! JavaScript and TypeScript.

mod build_steps;
mod bun;
mod calls;
mod checkers;
mod environment;
mod framework;
mod imports;
mod istanbul;
mod jest;
mod manifest;
mod mocha;
mod node_test;
mod plain_runner;
mod report;
mod runner;
mod script;
mod share;
mod shell;
mod steps;
mod suites;
mod svelte;
mod syntax;
mod vitest;

use self::manifest::Manifest;
use super::{BuildStep, SelectedTool};
use crate::declared::Invocation;
use crate::model::{Diagnostics, Measured, Reading, Severity, Standing};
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
    &[&vitest::Vitest, &jest::Jest, &mocha::Mocha, &node_test::NodeTest, &bun::Bun];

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
            "node-check" => target.sources().all(|path| !is_typescript(path)),
            "vue-tsc" => !self.projects.is_empty(),
            // These run eslint themselves, with settings that it cannot use alone.
            "eslint" => {
                let runs = |program: &str| target.declared.iter().any(|own| own.is_of(program));
                runs("eslint") || !["next lint", "ng lint", "xo", "standard"].into_iter().any(runs)
            }
            _ => true,
        }
    }

    /// A `tsconfig.json` may be anywhere in the package.
    fn configures(&self, target: Target, tool: &str) -> bool {
        match tool {
            "typescript" | "typescript-language-server" => !self.projects.is_empty(),
            "vue-tsc" | "svelte-check" | "oxlint" => Manifest::in_dir(&target.dir()).declares(tool),
            _ => false,
        }
    }

    fn review(
        &self,
        target: Target,
        checker: &SelectedTool,
        found: &mut Diagnostics,
    ) -> Measured<()> {
        if checker.tool.components.is_empty() {
            checkers::drop_findings_about_components(target, found);
        }
        for finding in found
            .findings
            .iter_mut()
            .filter(|finding| !checker.is_chosen() && finding.severity == Severity::Error)
        {
            // It may be a sample that is broken on purpose, or need a compiler that node lacks.
            if finding
                .path
                .as_ref()
                .is_some_and(|path| target.tree.role(path) != Some(Role::Source))
            {
                finding.standing = Standing::ErrorIfNew;
            }
        }
        Ok(())
    }

    fn build_steps(&self, target: Target) -> Vec<BuildStep> {
        build_steps::all(self, target)
    }

    fn script_runner(&self) -> &str {
        &self.manager
    }

    fn runs_tests_of(&self, target: Target, invocation: &Invocation) -> bool {
        suites::include(self, target, invocation)
    }

    async fn check_left_out(
        &self,
        _target: Target<'_>,
        path: &Utf8Path,
    ) -> Option<Reading<Diagnostics>> {
        let (member, obstacle) =
            self.uninstalled.iter().find(|(member, _)| path.starts_with(member))?;
        Some(Reading::new("checker", member, Err(obstacle.clone())))
    }

    fn is_installed_in(&self, dir: &Utf8Path) -> bool {
        !self.uninstalled.keys().any(|member| dir.starts_with(member))
    }

    fn checker(&self, tool: &str) -> Box<dyn Checker + '_> {
        match tool {
            "typescript" | "typescript-language-server" | "tsc" | "vue-tsc" => {
                Box::new(TypeScript { node: self })
            }
            "svelte-check" => Box::new(svelte::SvelteCheck),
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
