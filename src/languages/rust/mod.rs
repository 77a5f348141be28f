//! Rust.

mod cargo_test;
mod check;
mod coverage;
mod features;
mod libtest;
mod messages;
mod results;
mod syntax;
mod test_code;
mod workspace;

use crate::declared::Invocation;
use crate::model::{Diagnostics, Reading};
use crate::syntax::Syntax;
use std::rc::Rc;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use self::cargo_test::CargoTest;
use self::check::CargoCheck;
use self::workspace::Workspace;
use super::checker::{Checker, PlainCommand};
use super::runner::TestSuite;
use super::{Language, Target, Toolchain};
use crate::model::{Coverage, Role, Tree};
use crate::project::{Context, Package};
use crate::sys::fs;

pub struct Rust;

#[async_trait(?Send)]
impl Language for Rust {
    fn key(&self) -> &'static str {
        "cargo"
    }

    fn syntax(&self) -> Option<&'static dyn Syntax> {
        Some(&syntax::RustSyntax)
    }

    async fn prepare(&self, cx: &Context, tree: &Tree, package: &Package) -> Rc<dyn Toolchain> {
        Rc::new(CargoToolchain {
            workspace: Workspace::describe(cx, &tree.root.join(&package.dir)).await,
        })
    }

    fn drop_test_code(&self, tree: &Tree, sources: &[Utf8PathBuf], coverage: &mut Coverage) {
        let own =
            sources.iter().map(Utf8PathBuf::as_path).filter(|path| path.extension() == Some("rs"));
        test_code::drop_test_code(coverage, &fs::texts(&tree.root, own));
    }
}

struct CargoToolchain {
    workspace: Workspace,
}

#[async_trait(?Send)]
impl Toolchain for CargoToolchain {
    fn builds_one_at_a_time(&self) -> bool {
        true
    }

    fn is_complete(&self, _package: &Package) -> bool {
        self.workspace.is_readable()
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        // The user's settings must not change the text that is read.
        let mut variables = vec![
            ("CARGO_TERM_COLOR", "never".into()),
            ("CARGO_TERM_QUIET", "false".into()),
            ("CARGO_TERM_VERBOSE", "false".into()),
        ];
        variables.extend(self.workspace.build_variables());
        variables
    }

    fn placeholders(&self, file: Option<&Utf8Path>) -> Vec<(&'static str, Vec<String>)> {
        let member = file.and_then(|file| self.workspace.member_of(file));
        vec![("{edition}", vec![member.map_or("2021", |member| &member.edition).into()])]
    }

    fn discard_stale_caches(&self, tree: &Tree, _package: &Package) {
        self.workspace.discard_stale_builds(tree);
    }

    /// The outermost crates below the workspace that are not its members.
    fn nested_packages(&self, tree: &Tree, package: &Package) -> Vec<Package> {
        if !self.workspace.is_readable() {
            return Vec::new();
        }
        let mut dirs = Vec::new();
        for (path, _) in tree.under(&package.dir).filter(|(path, _)| path.ends_with("Cargo.toml")) {
            let manifest = tree.root.join(path);
            if self.workspace.members.iter().all(|member| member.manifest_path != manifest) {
                dirs.extend(path.parent().filter(|dir| *dir != package.dir));
            }
        }
        let outermost =
            dirs.iter().filter(|dir| dir.ancestors().skip(1).all(|above| !dirs.contains(&above)));
        let mut nested: Vec<Package> = outermost.map(|dir| package.beside(dir, [])).collect();
        nested.retain(|package| package.code(tree).any(|(_, role)| role == Role::Source));
        nested
    }

    fn checker(&self, tool: &str) -> Box<dyn Checker + '_> {
        match tool {
            "cargo-check" | "clippy" => Box::new(CargoCheck { workspace: &self.workspace }),
            _ => Box::new(PlainCommand),
        }
    }

    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        vec![TestSuite::new(target.package, CargoTest { workspace: &self.workspace })]
    }

    fn runs_tests_of(&self, target: Target, invocation: &Invocation) -> bool {
        invocation.is_of("cargo test")
            && !invocation.needs_services
            && features::flags(invocation) == features::of_tests(target)
    }

    async fn check_left_out(
        &self,
        target: Target<'_>,
        path: &Utf8Path,
    ) -> Option<Reading<Diagnostics>> {
        let outcome = check::with_other_features(target, &self.workspace, path).await;
        Some(Reading::new("cargo-check", &target.package.dir, outcome))
    }
}
