//! Go.

mod constraints;
mod go_test;
mod module;
mod syntax;
mod test_log;

use crate::declared::Invocation;
use crate::model::{Diagnostics, Reading};
use crate::syntax::Syntax;
use crate::sys::fs;
use crate::text::regex;
use std::rc::Rc;

use async_trait::async_trait;
use camino::Utf8Path;

use self::go_test::GoTest;
use self::module::GoModules;
use super::checker::{Checker, PlainCommand};
use super::runner::TestSuite;
use super::toolchain::Dependencies;
use super::{Files, Language, SelectedTool, Target, Toolchain};
use crate::model::{Hash, Measured, Tree, Unavailable};
use crate::project::{Context, Package};

pub struct Go;

#[async_trait(?Send)]
impl Language for Go {
    fn key(&self) -> &'static str {
        "go"
    }

    fn syntax(&self) -> Option<&'static dyn Syntax> {
        Some(&syntax::GoSyntax)
    }

    async fn prepare(&self, cx: &Context, tree: &Tree, package: &Package) -> Rc<dyn Toolchain> {
        Rc::new(match module::describe(cx, tree, package).await {
            Ok(modules) => GoToolchain { modules, obstacle: None },
            Err(obstacle) => {
                GoToolchain { modules: GoModules::default(), obstacle: Some(obstacle) }
            }
        })
    }

    /// `go list` reads the imports and the build constraints in the code itself.
    fn inputs(&self, tree: &Tree) -> Hash {
        let mut inputs = vec![tree.digests.names, tree.digests.config];
        let declaration = regex!(r"(?m)^(func|var|const|type)\b");
        for (path, _) in tree.under("".into()).filter(|(path, _)| path.extension() == Some("go")) {
            let text = fs::read_text(&tree.root.join(path)).unwrap_or_default();
            inputs.extend(declaration.split(&text).next().map(Hash::of));
        }
        Hash::of_parts(inputs.iter().map(|input| input.0))
    }
}

struct GoToolchain {
    modules: GoModules,
    obstacle: Option<Unavailable>,
}

#[async_trait(?Send)]
impl Toolchain for GoToolchain {
    fn obstacle(&self) -> Option<Unavailable> {
        self.obstacle.clone()
    }

    fn placeholders(&self, _file: Option<&Utf8Path>) -> Vec<(&'static str, Vec<String>)> {
        vec![("{packages}", self.modules.patterns.clone())]
    }

    fn dependencies(&self) -> Dependencies {
        Dependencies { source_dirs: self.modules.replaced.clone(), ..Dependencies::default() }
    }

    fn checker(&self, tool: &str) -> Box<dyn Checker + '_> {
        match tool {
            "gopls" | "go-vet" => Box::new(BuiltFilesChecker { modules: &self.modules }),
            _ => Box::new(PlainCommand),
        }
    }

    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        vec![TestSuite::new(target.package, GoTest { modules: &self.modules })]
    }

    fn runs_tests_of(&self, target: Target, invocation: &Invocation) -> bool {
        go_test::is_included(target, invocation)
    }

    async fn check_left_out(
        &self,
        target: Target<'_>,
        path: &Utf8Path,
    ) -> Option<Reading<Diagnostics>> {
        Some(Reading::new("go-vet", &target.package.dir, constraints::check(target, path).await))
    }
}

/// A checker that looks at the files that go builds.
struct BuiltFilesChecker<'a> {
    modules: &'a GoModules,
}

#[async_trait(?Send)]
impl Checker for BuiltFilesChecker<'_> {
    async fn files(&self, target: Target<'_>, _checker: &SelectedTool) -> Measured<Files> {
        let paths = target.code().map(|(path, _)| path.to_owned());
        Ok(paths.filter(|path| self.modules.builds(path)).collect())
    }

    /// An edit to a build constraint can leave a file out.
    fn has_stable_files(&self, _target: Target, _files: &Files) -> bool {
        false
    }
}
