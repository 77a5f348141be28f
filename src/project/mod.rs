//! A project on disk: its root, its files, its configuration and its own tools.

pub mod index;
pub mod matching;
pub mod packages;
pub mod roles;
pub mod root;
pub mod scan;

pub use matching::PathMatcher;
pub use packages::{outside_crates, packages};
pub use roles::{Roles, is_generated, is_junk, is_manifest};
pub use root::find_root;
pub use scan::{Scanner, folders, scan};

use camino::Utf8Path;

use crate::config::catalog::Kit;
use crate::config::{self, ConfigError, ConfigFile, Settings};
use crate::model::{Package, Toolchain, Tree};
use crate::sys::fs;

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    #[error("{0}. Name a configuration file that can be read")]
    Unreadable(#[from] std::io::Error),
}

/// `named`, or else whichever of the usual files exist; and the list of servers.
pub fn config_files(root: &Utf8Path, named: Option<&Utf8Path>) -> std::io::Result<Vec<ConfigFile>> {
    let mut files = Vec::new();
    if let Some(path) = named {
        files.push(ConfigFile {
            name: path.strip_prefix(root).unwrap_or(path).to_string(),
            text: fs::read_text(path)?,
        });
    }
    for name in config::sources().filter(|name| named.is_none() || *name == config::LSP_FILE) {
        let text = fs::if_present(fs::read_text(&root.join(name)))?;
        files.extend(text.map(|text| ConfigFile { name: name.into(), text }));
    }
    Ok(files)
}

pub fn settings(root: &Utf8Path, named: Option<&Utf8Path>) -> Result<Settings, SettingsError> {
    Ok(Settings::read(&config_files(root, named)?)?)
}

/// Clears what a package's tools have cached and would wrongly trust.
pub fn forget_stale(tree: &Tree, package: &Package, toolchain: &Toolchain) {
    toolchain
        .python
        .iter()
        .for_each(|_| crate::languages::python::environment::forget_stale_bytecode(tree, package));
    toolchain.cargo.iter().for_each(|workspace| {
        crate::languages::rust::workspace::forget_stale_builds(tree, workspace)
    });
}

/// Finds a package's own tools.
pub async fn toolchain(tree: &Tree, package: &Package) -> Toolchain {
    match package.language.toolchain {
        Some(Kit::Python) => crate::languages::python::environment::toolchain(tree, package).await,
        Some(Kit::Cargo) => crate::languages::rust::workspace::toolchain(tree, package).await,
        Some(Kit::Node) => {
            crate::languages::javascript::environment::toolchain(tree, package).await
        }
        Some(Kit::Go) => crate::languages::go::module::toolchain(tree, package).await,
        None => Toolchain::default(),
    }
}

/// A package's folder, then each above it as far as the root.
pub fn up_to_root<'a>(
    tree: &'a Tree,
    package: &'a Package,
) -> impl Iterator<Item = camino::Utf8PathBuf> + 'a {
    package.dir.ancestors().map(|dir| crate::text::normalize_path(&tree.root.join(dir)))
}
