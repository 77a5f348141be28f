use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Hash, Outcome, Role, Tooling, Tree, Unavailable};
use crate::config::catalog::{Language, Tool};
use crate::text;

/// What a probe works on: one package of a tree, with the tools that belong to it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub tree: &'a Tree,
    pub package: &'a Package,
    pub toolchain: &'a Toolchain,
    pub tooling: &'a Tooling,
}

/// A folder that one language's tools treat as a unit, such as a Cargo workspace.
#[derive(Clone, Debug)]
pub struct Package {
    pub language: &'static Language,
    /// From the root; empty for the root itself.
    pub dir: Utf8PathBuf,
}

/// One checker, as a package uses it.
#[derive(Clone, Debug)]
pub struct Checker {
    pub name: String,
    pub tool: Tool,
    /// The folder of the file that configures it, if one does.
    pub configured_in: Option<Utf8PathBuf>,
    /// Initialization options, for a server.
    pub options: Value,
}

impl Checker {
    /// The folder that the tool takes for the project.
    pub fn home(&self, subject: Subject) -> Utf8PathBuf {
        self.configured_in.clone().unwrap_or_else(|| subject.dir())
    }
}

/// How to start a package's tools.
#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    /// The project's own program folders, searched before `PATH`.
    pub bins: Vec<Utf8PathBuf>,
    pub vars: BTreeMap<String, String>,
    pub python: Option<PythonEnv>,
    pub cargo: Option<CargoWorkspace>,
    /// Why the package's own environment cannot be used.
    pub obstacle: Option<Unavailable>,
}

impl<'a> Subject<'a> {
    /// The package's folder on disk.
    pub fn dir(&self) -> Utf8PathBuf {
        text::normalize_path(&self.tree.root.join(&self.package.dir))
    }

    /// The package's own code, in its language.
    pub fn code(&self) -> impl Iterator<Item = (&'a Utf8Path, Role)> + use<'a> {
        let language = self.package.language;
        (self.tree.under(&self.package.dir))
            .filter(move |(path, role)| role.is_code() && language.owns(path))
    }

    /// The files that count toward coverage.
    pub fn sources(&self) -> impl Iterator<Item = &'a Utf8Path> + use<'a> {
        self.code().filter(|(_, role)| *role == Role::Source).map(|(path, _)| path)
    }

    /// A path that one of this package's tools wrote, as a path from the root.
    pub fn locate(&self, path: impl AsRef<Utf8Path>) -> Option<Utf8PathBuf> {
        self.tree.locate(&self.package.dir, path.as_ref())
    }

    /// The interpreter, once it has all that the package needs to be imported.
    pub fn ready_python(&self) -> Outcome<&'a PythonEnv> {
        match &self.toolchain.python {
            Some(python) if python.missing.is_empty() => Ok(python),
            Some(python) => Err(python.lacks(*self, &python.missing)),
            None => Err(self.toolchain.obstacle.clone().unwrap_or_else(|| {
                Unavailable::new(
                    "no Python interpreter was found",
                    "Install Python 3, or put it on PATH.",
                )
            })),
        }
    }

    /// "the Rust package in crates/core".
    pub fn describe(&self) -> String {
        match self.package.dir.as_str() {
            "" => format!("this {} project", self.package.language.name),
            dir => format!("the {} package in {dir}", self.package.language.name),
        }
    }

    /// What progress calls a tool's work on this package.
    pub fn task(&self, tool: &str) -> String {
        match self.package.dir.as_str() {
            "" => tool.to_owned(),
            dir => format!("{tool} in {dir}"),
        }
    }

    pub fn install_hint(&self, tool: &Tool) -> String {
        let installer =
            self.toolchain.python.as_ref().map_or("pip install", |python| &python.installer);
        tool.install.replace("{pip}", installer)
    }

    /// A name that starts with a path from the package, as one that starts at the root.
    pub fn qualify(&self, name: &str) -> String {
        self.package.dir.join(name).into_string()
    }

    /// Fills the placeholders of a command line or a setting in the catalog.
    pub fn expand(&self, template: &str) -> String {
        let python =
            self.toolchain.python.as_ref().map_or("python3", |python| python.interpreter.as_str());
        template.replace("{python}", python)
    }

    pub fn expand_value(&self, template: &Value) -> Value {
        match template {
            Value::String(text) => self.expand(text).into(),
            Value::Array(items) => items.iter().map(|item| self.expand_value(item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(name, item)| (name.clone(), self.expand_value(item))).collect()
            }
            other => other.clone(),
        }
    }

    /// Changes whenever anything but the code could change what `checker` finds.
    pub fn setup_digest(&self, checker: &Checker) -> Hash {
        let configuration = self.tree.digest(|_, role| role == Role::Config);
        Hash::of(format!("{configuration} {checker:?} {:?}", self.toolchain))
    }

    /// `command`, in a form that can be pasted at the root.
    pub fn pasteable(&self, command: &str) -> String {
        match self.package.dir.as_str() {
            "" => command.to_owned(),
            dir => format!("(cd {} && {command})", text::shell_word(dir)),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct PythonEnv {
    pub interpreter: Utf8PathBuf,
    /// The interpreter as a person would type it in the package's folder.
    pub spelled: String,
    /// The folder of the environment, where it is a virtual or conda one.
    pub prefix: Option<Utf8PathBuf>,
    pub has_pytest: bool,
    pub has_pytest_cov: bool,
    /// Declared dependencies that are not installed.
    pub missing: Vec<String>,
    /// The same among extras and development groups, which matter only if something needs them.
    pub missing_optional: Vec<String>,
    /// Where it looks for modules.
    pub search_path: Vec<Utf8PathBuf>,
    /// The command that installs a package, less the package's name.
    pub installer: String,
    /// The command that installs all that is declared, where the project's manager has one.
    pub sync: Option<String>,
}

impl PythonEnv {
    /// The obstacle that uninstalled requirements are, with the command that removes it.
    pub fn lacks(&self, subject: Subject, requirements: &[String]) -> Unavailable {
        let words: Vec<_> = requirements.iter().map(|name| text::shell_word(name)).collect();
        let is_declared =
            |name| self.missing.contains(name) || self.missing_optional.contains(name);
        let sync = self.sync.clone().filter(|_| requirements.iter().all(is_declared));
        let command = sync.unwrap_or_else(|| format!("{} {}", self.installer, words.join(" ")));
        Unavailable::new(
            format!(
                "the Python environment of `{}` lacks {}",
                self.spelled,
                text::list(requirements, 5)
            ),
            format!("Run `{}`.", subject.pasteable(&command)),
        )
    }
}

/// What `cargo metadata` says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CargoWorkspace {
    pub workspace_root: Utf8PathBuf,
    pub target_directory: Utf8PathBuf,
    pub build_directory: Option<Utf8PathBuf>,
    pub packages: Vec<CargoMember>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CargoMember {
    pub name: String,
    pub manifest_path: Utf8PathBuf,
    pub edition: String,
    pub targets: Vec<CargoTarget>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CargoTarget {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: Utf8PathBuf,
    pub doctest: bool,
}

impl CargoMember {
    pub fn dir(&self) -> &Utf8Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }
}

impl CargoWorkspace {
    /// Where intermediate files go.
    pub fn build_dir(&self) -> &Utf8Path {
        self.build_directory.as_ref().unwrap_or(&self.target_directory)
    }

    /// The innermost member that holds the file at the absolute `path`.
    pub fn member_of(&self, path: &Utf8Path) -> Option<&CargoMember> {
        (self.packages.iter())
            .filter(|member| path.starts_with(member.dir()))
            .max_by_key(|member| member.dir().as_str().len())
    }
}
