use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Hash, Target, Unavailable};
use crate::text;

/// How to start a package's tools.
#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    /// The project's own program folders, searched before `PATH`.
    pub bins: Vec<Utf8PathBuf>,
    pub vars: BTreeMap<String, String>,
    pub python: Option<PythonEnv>,
    pub cargo: Option<CargoWorkspace>,
    pub node: Option<NodeEnv>,
    pub go: Option<GoEnv>,
    /// A digest of the tools and packages that are installed for it.
    pub installed: Hash,
    /// Why the package's own environment cannot be used.
    pub obstacle: Option<Unavailable>,
}

impl Toolchain {
    /// Whether all was found that was looked for.
    pub fn is_complete(&self) -> bool {
        let has_python = self.python.as_ref().is_some_and(|python| python.missing.is_empty());
        self.obstacle.is_none()
            && (has_python || self.cargo.is_some() || self.node.is_some() || self.go.is_some())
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
    /// The modules of the standard library.
    pub stdlib: Vec<String>,
    /// Where it looks for modules.
    pub search_path: Vec<Utf8PathBuf>,
    /// The command that installs a package, less the package's name.
    pub installer: String,
    /// The command that installs all that is declared, where the project's manager has one.
    pub sync: Option<String>,
}

impl PythonEnv {
    /// The obstacle that uninstalled requirements are, with the command that removes it.
    pub fn lacks(&self, target: Target, requirements: &[String]) -> Unavailable {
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
            format!("Run `{}`.", target.pasteable(&command)),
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

#[derive(Clone, Debug, Default)]
pub struct NodeEnv {
    /// npm, pnpm, yarn or bun.
    pub manager: String,
    /// The major version.
    pub typescript: Option<u32>,
    /// Each tsconfig.json or the like that has files of its own.
    pub projects: Vec<Utf8PathBuf>,
    /// The folders below that have a package.json, from the root.
    pub members: Vec<Utf8PathBuf>,
    /// Each `node_modules` that an import may come from.
    pub stores: Vec<Utf8PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct GoEnv {
    /// `./...`, for each module.
    pub patterns: Vec<String>,
    /// Folders from the root, by import path.
    pub packages: BTreeMap<String, Utf8PathBuf>,
    /// The folders of dependencies that are not downloads.
    pub replaced: Vec<Utf8PathBuf>,
    /// Files that a build constraint leaves out.
    pub unbuilt: BTreeSet<Utf8PathBuf>,
}

impl GoEnv {
    pub fn builds(&self, path: &Utf8Path) -> bool {
        let is_hidden = path.file_name().is_some_and(|name| name.starts_with(['_', '.']));
        !is_hidden
            && !self.unbuilt.contains(path)
            && self.packages.values().any(|dir| Some(dir.as_path()) == path.parent())
    }
}
