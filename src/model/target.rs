use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::{
    Hash, Measured, PythonEnv, Role, ToolSettings, ToolSpec, Toolchain, Tree, Unavailable,
};
use crate::config::catalog::{Kit, LanguageSpec};
use crate::text;

/// What a probe works on: one package of a tree, with the tools that belong to it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub tree: &'a Tree,
    pub package: &'a Package,
    pub toolchain: &'a Toolchain,
    pub tool_settings: &'a ToolSettings,
}

/// A folder that one language's tools treat as a unit, such as a Cargo workspace.
#[derive(Clone, Debug)]
pub struct Package {
    pub language: &'static LanguageSpec,
    /// From the root; empty for the root itself.
    pub dir: Utf8PathBuf,
    /// Folders below it that are packages of their own.
    pub inner: Vec<Utf8PathBuf>,
}

impl Package {
    pub fn holds(&self, path: &Utf8Path) -> bool {
        self.language.owns(path)
            && path.starts_with(&self.dir)
            && !self.inner.iter().any(|dir| path.starts_with(dir))
    }

    /// `command`, in a form that can be pasted at the root.
    pub fn pasteable(&self, command: &str) -> String {
        match self.dir.as_str() {
            "" => command.to_owned(),
            dir => format!("(cd {} && {command})", text::shell_word(dir)),
        }
    }
}

impl std::fmt::Display for Package {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.dir.as_str() {
            "" if self.language.name.is_empty() => f.write_str("this project"),
            "" => write!(f, "the {} project", self.language.name),
            dir => write!(f, "the {} package in {dir}", self.language.name),
        }
    }
}

/// One checker, as a package uses it.
#[derive(Clone, Debug)]
pub struct SelectedTool {
    pub name: String,
    pub tool: ToolSpec,
    /// The folder of the file that configures it, if one does.
    pub configured_in: Option<Utf8PathBuf>,
}

impl SelectedTool {
    /// The folder that the tool takes for the project.
    pub fn home(&self, target: Target) -> Utf8PathBuf {
        self.configured_in.clone().unwrap_or_else(|| target.dir())
    }
}

impl<'a> Target<'a> {
    /// The package's folder on disk.
    pub fn dir(&self) -> Utf8PathBuf {
        text::normalize_path(&self.tree.root.join(&self.package.dir))
    }

    /// The package's own code, in its language.
    pub fn code(&self) -> impl Iterator<Item = (&'a Utf8Path, Role)> + use<'a> {
        let package = self.package;
        self.tree
            .under(&package.dir)
            .filter(move |(path, role)| role.is_code() && package.holds(path))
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
    pub fn ready_python(&self) -> Measured<&'a PythonEnv> {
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
        self.package.to_string()
    }

    /// Whether the package's dependencies are there.
    pub fn ready(&self) -> Measured<()> {
        match self.package.language.toolchain {
            Some(Kit::Python) => self.ready_python().map(drop),
            _ => self.toolchain.obstacle.clone().map_or(Ok(()), Err),
        }
    }

    pub fn node_manager(&self) -> &'a str {
        self.toolchain.node.as_ref().map_or("npm", |node| &node.manager)
    }

    /// What progress calls a tool's work on this package.
    pub fn task(&self, tool: &str) -> String {
        match self.package.dir.as_str() {
            "" => tool.to_owned(),
            dir => format!("{tool} in {dir}"),
        }
    }

    pub fn install_hint(&self, tool: &ToolSpec) -> String {
        Some(self.expand(&tool.install))
            .filter(|hint| !hint.is_empty())
            .unwrap_or("Install it, or put it on PATH.".into())
    }

    /// A name that starts with a path from the package, as one that starts at the root.
    pub fn qualify(&self, name: &str) -> String {
        self.package.dir.join(name).into_string()
    }

    /// Fills the placeholders of a command line or a setting in the catalog.
    pub fn expand(&self, template: &str) -> String {
        let python =
            self.toolchain.python.as_ref().map_or("python3", |python| python.interpreter.as_str());
        let pip = self.toolchain.python.as_ref().map_or("pip install", |python| &python.installer);
        template
            .replace("{python}", python)
            .replace("{pip}", pip)
            .replace("{npm}", self.node_manager())
    }

    /// The same for a word of a command line, which may become several.
    pub fn expand_word(&self, word: &str) -> Vec<String> {
        match &self.toolchain.go {
            Some(go) if word == "{packages}" => go.patterns.clone(),
            _ => vec![self.expand(word)],
        }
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

    pub fn setup_digest(&self, checker: &SelectedTool) -> Hash {
        let Toolchain { installed, bins, vars, .. } = self.toolchain;
        let python = self.expand("{python}");
        Hash::of(format!(
            "{:?} {checker:?} {installed} {bins:?} {vars:?} {python}",
            [self.tree.digests.config, self.tree.digests.surrounding_config]
        ))
    }

    pub fn pasteable(&self, command: &str) -> String {
        self.package.pasteable(command)
    }
}
