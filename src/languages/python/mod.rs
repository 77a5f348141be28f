//! Python.

mod checkers;
mod coverage;
mod discovery;
mod environment;
mod imports;
mod manifest;
mod mypy;
mod patterns;
mod pytest;
mod session;
mod share;
mod syntax;
mod test_log;
mod unittest;

use self::discovery::Discovery;
use self::unittest::Unittest;
use crate::syntax::Syntax;
use std::collections::BTreeSet;
use std::io;
use std::rc::Rc;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use self::environment::PythonEnv;
use self::pytest::Pytest;
use super::checker::{Checker, PlainCommand};
use super::runner::{NoTests, TestSuite};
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
            Ok(python) => PythonToolchain { python, broken: None },
            Err(obstacle) => PythonToolchain { python: None, broken: Some(obstacle) },
        })
    }
}

struct PythonToolchain {
    python: Option<PythonEnv>,
    /// Set if the project has an interpreter of its own, and it does not work.
    broken: Option<Unavailable>,
}

impl PythonToolchain {
    /// The interpreter, provided that it has everything that the package requires.
    fn ready_python(&self, package: &Package) -> Measured<&PythonEnv> {
        match (&self.python, &self.broken) {
            (Some(python), _) if python.missing.is_empty() => Ok(python),
            (Some(python), _) => Err(python.lacks(package, &python.missing)),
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

    fn ready(&self, package: &Package) -> Measured<()> {
        self.ready_python(package).map(drop)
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

    fn review(&self, target: Target, found: &mut Diagnostics) -> Measured<()> {
        match &self.python {
            Some(python) => checkers::excuse_uninstalled_imports(target, python, found),
            None => Ok(()),
        }
    }

    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        let package = target.package;
        let python = match self.ready_python(package) {
            Ok(python) => python,
            Err(obstacle) => return vec![TestSuite::unavailable(package, obstacle)],
        };
        let suite = match Discovery::of(target) {
            Some(discovery) if !python.has_pytest || discovery.differs_from_pytest => {
                TestSuite::new(package, Unittest { python, discovery })
            }
            _ if !python.has_pytest && !target.has_tests() => TestSuite::new(package, NoTests),
            _ => TestSuite::new(package, Pytest { python }),
        };
        vec![suite]
    }

    async fn share_with(&self, copy: &ProjectCopy<'_>) -> io::Result<Vec<Utf8PathBuf>> {
        match &self.python {
            Some(python) => Ok(vec![share::share(python, copy).await?]),
            None => Ok(Vec::new()),
        }
    }
}
