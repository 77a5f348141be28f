//! A digest of what a package's tools depend on outside the tree.

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::LanguageSpec;
use crate::model::{Hash, Role, Toolchain, Tree};
use crate::sys::env;
use crate::sys::fs::{self, Stamp};
use crate::text::{normalize_path, regex};

/// Changes when a tool or a package is installed, removed or upgraded, or a variable that tools
/// read is changed.
pub fn installed(tree: &Tree, dir: &Utf8Path, toolchain: &Toolchain) -> Hash {
    let search_path = toolchain.python.iter().flat_map(|python| &python.search_path);
    let (stores, others): (Vec<&Utf8PathBuf>, Vec<_>) =
        search_path.partition(|dir| dir.as_str().ends_with("-packages"));
    let stores = stores.into_iter().chain(toolchain.node.iter().flat_map(|node| &node.stores));
    let packages = stores.flat_map(|store| fs::children(store)).filter(|path| !is_scratch(path));
    let packages = packages.flat_map(|path| {
        if path.file_name().is_some_and(|name| name.starts_with('@')) {
            fs::children(&path)
        } else {
            vec![path]
        }
    });

    // Editable installs and replaced modules are source, and change without being installed again.
    let linked = others.into_iter().filter(|dir| !dir.as_str().contains("/lib/python"));
    let named = paths_in_settings(tree);
    let linked = linked.chain(toolchain.go.iter().flat_map(|go| &go.replaced)).chain(&named);
    let is_outside =
        |dir: &&Utf8PathBuf| !dir.starts_with(&tree.root) && !tree.root.starts_with(dir);
    let linked = linked
        .filter(is_outside)
        .flat_map(|dir| fs::unignored_below(dir))
        .filter(|path| LanguageSpec::of(path).is_some() || named.contains(path));

    let path = env::current().var("PATH").map(str::to_owned).unwrap_or_default();
    let programs = path.split(':').map(Utf8PathBuf::from).chain(toolchain.bins.iter().cloned());
    let homes = dir.ancestors().map(|dir| tree.root.join(dir));
    let environments = homes.flat_map(|home| {
        [".venv/bin", "venv/bin", "env/bin", ".pdm-python", "node_modules/.bin"]
            .map(|name| home.join(name))
    });
    let stamped = packages
        .chain(linked)
        .chain(programs)
        .chain(environments)
        .map(|path| format!("{path} {:?}", Stamp::of(&path)));
    Hash::of_parts(stamped.chain([env::current().tool_vars()]))
}

/// Tools write here as they run.
fn is_scratch(path: &Utf8Path) -> bool {
    path.file_name().is_some_and(|name| {
        name == "__pycache__" || (name.starts_with('.') && !name.contains("lock"))
    })
}

/// What a configuration file points at with `../`, such as an extra search path.
fn paths_in_settings(tree: &Tree) -> Vec<Utf8PathBuf> {
    let settings =
        tree.under("".into()).filter(|(_, role)| *role == Role::Config).map(|(path, _)| path);
    let settings = settings.chain(
        tree.unlisted
            .keys()
            .map(Utf8PathBuf::as_path)
            .filter(|path| LanguageSpec::of(path).is_none()),
    );
    let named = |(path, text): (Utf8PathBuf, String)| -> Vec<Utf8PathBuf> {
        let found = regex!(r"\.\./[\w./-]+").find_iter(&text);
        found
            .map(|relative| {
                normalize_path(&tree.root.join(&path).with_file_name(relative.as_str()))
            })
            .collect()
    };
    fs::texts(&tree.root, settings.filter(|path| path.file_name() != Some("Cargo.toml")))
        .into_iter()
        .flat_map(named)
        .collect()
}
