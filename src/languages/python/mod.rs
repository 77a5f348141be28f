//! Python.

mod bytecode;
mod certainty;
mod checkers;
mod coverage;
mod discovery;
mod environment;
mod imports;
mod manifest;
mod mypy;
mod patterns;
mod pytest;
mod pytest_commands;
mod review;
mod session;
mod shards;
mod share;
mod suites;
mod syntax;
mod test_log;
mod test_script;
mod unittest;
mod worker;

use super::SelectedTool;
use crate::declared::Invocation;
use crate::syntax::Syntax;
use std::collections::BTreeSet;
use std::io;
use std::rc::Rc;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use self::environment::PythonEnv;
use self::worker::Worker;
use super::checker::{Checker, PlainCommand};
use super::runner::TestSuite;
use super::toolchain::Dependencies;
use super::{Language, ProjectCopy, Target, Toolchain};
use crate::model::{Diagnostics, Measured, Tree, Unavailable};
use crate::project::{Context, Package};
use crate::sys::fs::{self, Stamp};

pub struct Python;

#[async_trait(?Send)]
impl Language for Python {
    fn key(&self) -> &'static str {
        "python"
    }

    fn syntax(&self) -> Option<&'static dyn Syntax> {
        Some(&syntax::PythonSyntax)
    }

    async fn prepare(&self, cx: &Context, tree: &Tree, package: &Package) -> Rc<dyn Toolchain> {
        Rc::new(match environment::find(cx, &package.dirs_up_to_root(tree)).await {
            Ok(python) => PythonToolchain { python, ..PythonToolchain::default() },
            Err(obstacle) => {
                PythonToolchain { broken: Some(obstacle), ..PythonToolchain::default() }
            }
        })
    }
}

#[derive(Default)]
struct PythonToolchain {
    python: Option<PythonEnv>,
    /// Set if the project has an interpreter of its own, and it does not work.
    broken: Option<Unavailable>,
    worker: Worker,
}

impl PythonToolchain {
    /// A requirement that is not installed stops nothing until an import fails for want of it.
    fn ready_python(&self) -> Measured<&PythonEnv> {
        match (&self.python, &self.broken) {
            (Some(python), _) => Ok(python),
            (None, Some(obstacle)) => Err(obstacle.clone()),
            (None, None) => Err(Unavailable::new(
                "no Python interpreter was found",
                "Install Python 3, or put it on PATH.",
            )),
        }
    }
}

#[async_trait(?Send)]
impl Toolchain for PythonToolchain {
    fn obstacle(&self) -> Option<Unavailable> {
        self.broken.clone()
    }

    fn ready(&self, _package: &Package) -> Measured<()> {
        self.ready_python().map(drop)
    }

    fn configures(&self, _target: Target, tool: &str) -> bool {
        self.python.as_ref().is_some_and(|python| python.requirement(tool).is_some())
    }

    fn pinned_version(&self, tool: &str) -> Option<String> {
        let (_, version) = self.python.as_ref()?.requirement(tool)?.split_once("==")?;
        Some(version.split(';').next()?.trim().to_owned())
    }

    fn program_dirs(&self) -> Vec<Utf8PathBuf> {
        let prefix = self.python.as_ref().and_then(|python| python.prefix.as_ref());
        Vec::from_iter(prefix.map(|dir| dir.join("bin")))
    }

    fn placeholders(&self, _file: Option<&Utf8Path>) -> Vec<(&'static str, Vec<String>)> {
        let (interpreter, installer) = match &self.python {
            Some(python) => (python.interpreter.as_str(), python.installer.as_str()),
            None => ("python3", "pip install"),
        };
        vec![("{python}", vec![interpreter.into()]), ("{pip}", vec![installer.into()])]
    }

    fn dependencies(&self) -> Dependencies {
        let mut found = Dependencies {
            environments: &[".venv/bin", "venv/bin", "env/bin", ".pdm-python"],
            ..Dependencies::default()
        };
        let Some(python) = &self.python else { return found };
        found.packages = python.site_dirs().flat_map(|dir| fs::children(dir)).collect();
        // Python and its tools write to these as they run.
        found.packages.retain(|path| {
            path.file_name().is_some_and(|name| name != "__pycache__" && !name.starts_with('.'))
        });
        found.source_dirs = python.search_path.clone();
        found.source_dirs.retain(|dir| {
            !dir.as_str().ends_with("-packages") && !dir.as_str().contains("/lib/python")
        });
        found
    }

    /// Python trusts bytecode whose source has the same size and time, even if it was rewritten.
    fn discard_stale_caches(&self, tree: &Tree, package: &Package) {
        let sources = tree.under(&package.dir).filter(|(path, _)| path.extension() == Some("py"));
        let dirs: BTreeSet<&Utf8Path> = sources.filter_map(|(path, _)| path.parent()).collect();
        for dir in dirs {
            let dir = tree.root.join(dir);
            for bytecode in fs::children(&dir.join("__pycache__")) {
                let module = bytecode
                    .file_name()
                    .and_then(|name| name.split('.').next())
                    .unwrap_or_default();
                if let Some(source) = Stamp::of(&dir.join(format!("{module}.py")))
                    && let Some(compiled) = Stamp::of(&bytecode)
                    && source.changed >= compiled.modified
                {
                    _ = std::fs::remove_file(bytecode);
                }
            }
        }
    }

    fn standard_modules(&self) -> &[String] {
        self.python.as_ref().map_or(&[], |python| &python.stdlib)
    }

    fn checker(&self, tool: &str) -> Box<dyn Checker + '_> {
        match tool {
            "pyright" | "basedpyright" => Box::new(checkers::Pyright),
            "ty" => Box::new(checkers::Ty),
            "ruff" => Box::new(checkers::Ruff),
            "mypy" => Box::new(mypy::Mypy),
            _ => Box::new(PlainCommand),
        }
    }

    fn review(
        &self,
        target: Target,
        checker: &SelectedTool,
        found: &mut Diagnostics,
    ) -> Measured<()> {
        review::review(target, self.python.as_ref(), checker, found)
    }

    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        match self.ready_python() {
            Ok(python) => suites::all(target, python, &self.worker),
            Err(obstacle) => vec![TestSuite::unavailable(target.package, obstacle)],
        }
    }

    fn runs_tests_of(&self, target: Target, invocation: &Invocation) -> bool {
        self.python.as_ref().is_some_and(|python| suites::include(target, python, invocation))
    }

    async fn share_with(&self, copy: &ProjectCopy<'_>) -> io::Result<Vec<Utf8PathBuf>> {
        match &self.python {
            Some(python) => Ok(vec![share::share(python, copy).await?]),
            None => Ok(Vec::new()),
        }
    }
}
