//! A project on disk: its root, its files, its configuration and its own tools.

mod context;
mod index;
pub mod matching;
pub mod packages;
pub mod roles;
pub mod root;
pub mod scan;

use crate::config::catalog::Kit;
use crate::model::{Package, Toolchain, Tree};

pub use context::Context;
pub use matching::PathMatcher;
pub use packages::{outside_crates, packages};
pub use roles::{Roles, is_generated, is_junk, is_manifest};
pub use root::find;
pub use scan::{Scanner, folders, scan, scan_afresh};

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
