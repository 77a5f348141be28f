use camino::{Utf8Path, Utf8PathBuf};

use super::Roles;
use crate::config::catalog::{LANGUAGES, Language};
use crate::model::{Package, Role, Tree};

/// The packages of a tree. An outer manifest speaks for all below it, unless its language builds
/// each on its own.
pub fn packages(tree: &Tree) -> Vec<Package> {
    let paths: Vec<Utf8PathBuf> = tree.files.keys().cloned().collect();
    let roles = Roles::new(&paths, &[]);
    let mut found: Vec<Package> = Vec::new();
    for language in LANGUAGES.iter() {
        let manifests = tree.under("".into()).filter(|(path, role)| {
            *role != Role::Foreign
                && language.manifests.matches(path.file_name().unwrap_or_default())
        });
        let mut dirs: Vec<&Utf8Path> = manifests.filter_map(|(path, _)| path.parent()).collect();
        dirs.retain(|dir| roles.zone(dir) == Some(Role::Source));
        dirs.sort();
        dirs.dedup_by(|inner, outer| inner.starts_with(outer));
        let own = dirs.into_iter().map(|dir| Package { language, dir: dir.to_owned() });
        found.extend(own.filter(|package| code(tree, package).any(|role| role != Role::Auxiliary)));
    }
    for language in LANGUAGES.iter().filter(|language| language.manifest_optional) {
        found.extend(without_manifest(tree, language, &found));
    }
    found
}

/// Loose scripts are a package where they are all there is, or where they have tests.
fn without_manifest(
    tree: &Tree,
    language: &'static Language,
    found: &[Package],
) -> Option<Package> {
    if found.iter().any(|package| package.language.name == language.name) {
        return None;
    }
    let package = Package { language, dir: Utf8PathBuf::new() };
    let has_tests = tree.under("".into()).any(|(path, role)| {
        role == Role::Test
            && language.tests.matches(path.file_name().unwrap_or_default())
            && language.owns(path)
    });
    let is_alone = found.is_empty() && code(tree, &package).next().is_some();
    (has_tests || is_alone).then_some(package)
}

fn code<'a>(tree: &'a Tree, package: &'a Package) -> impl Iterator<Item = Role> {
    (tree.under(&package.dir))
        .filter(|(path, role)| role.is_code() && package.language.owns(path))
        .map(|(_, role)| role)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Entry, Hash};

    fn found(listing: &str) -> Vec<String> {
        let paths: Vec<Utf8PathBuf> = listing.split_whitespace().map(Into::into).collect();
        let roles = Roles::new(&paths, &[]);
        let entry = |path: &Utf8PathBuf| {
            Some((path.clone(), Entry { hash: Hash::of(""), role: roles.of(path)? }))
        };
        let tree = Tree { root: "/p".into(), files: paths.iter().filter_map(entry).collect() };
        packages(&tree)
            .iter()
            .map(|package| format!("{}:{}", package.language.name, package.dir))
            .collect()
    }

    #[test]
    fn manifests_decide_the_packages() {
        let table: [(&str, &[&str]); 7] = [
            ("pyproject.toml a.py examples/x/pyproject.toml examples/x/b.py", &["Python:"]),
            (
                "api/pyproject.toml api/a.py core/Cargo.toml core/src/lib.rs",
                &["Python:api", "Rust:core"],
            ),
            ("Cargo.toml crates/a/Cargo.toml crates/a/src/lib.rs release.py", &["Rust:"]),
            (
                "Cargo.toml src/lib.rs fuzz/Cargo.toml docs/requirements.txt docs/conf.py",
                &["Rust:"],
            ),
            ("script.py", &["Python:"]),
            ("pom.xml src/A.java", &["Java:"]),
            ("README.md pyproject.toml", &[]),
        ];
        for (listing, expected) in table {
            assert_eq!(found(listing), expected, "{listing}");
        }
    }
}
