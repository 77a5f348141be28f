use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Roles, is_manifest};
use crate::config::catalog::{LANGUAGES, LanguageSpec};
use crate::model::{CargoWorkspace, Package, Role, ToolSettings, Tree};

/// The packages of a tree. An outer manifest speaks for all below it, unless it is a weak one.
pub fn packages(tree: &Tree, tool_settings: &ToolSettings) -> Vec<Package> {
    let manifests: Vec<Utf8PathBuf> = (tree.under("".into()))
        .filter(|(path, role)| {
            *role != Role::Foreign && is_manifest(path.file_name().unwrap_or_default())
        })
        .map(|(path, _)| path.to_owned())
        .collect();
    let roles = Roles::new(&manifests, tool_settings);
    let mut found: Vec<Package> = Vec::new();
    for language in LANGUAGES.iter() {
        // Each folder, with whether it speaks for those below.
        let mut dirs: BTreeMap<&Utf8Path, bool> = BTreeMap::new();
        for (dir, name) in manifests.iter().filter_map(|path| path.parent().zip(path.file_name())) {
            let is_module = tree.files.contains_key(&dir.join("__init__.py")) && dir != "";
            if language.manifests.matches(name)
                && !is_module
                && !matches!(roles.zone(dir), Some(Role::Auxiliary | Role::Test))
            {
                *dirs.entry(dir).or_default() |= !language.weak_manifests.matches(name);
            }
        }
        let is_spoken_for =
            |dir: &&Utf8Path| dir.ancestors().skip(1).any(|above| dirs.get(above) == Some(&true));
        let dirs: Vec<&Utf8Path> = dirs.keys().copied().filter(|dir| !is_spoken_for(dir)).collect();
        let own = dirs.iter().map(|dir| package(language, dir, dirs.iter().copied()));
        found.extend(own.filter(|package| code(tree, package).any(|role| role != Role::Auxiliary)));
    }
    for language in LANGUAGES.iter().filter(|language| language.manifest_optional) {
        found.extend(without_manifest(tree, language, &found));
    }
    found
}

/// The outermost crates below a workspace that are not its members, and so are packages of their
/// own.
pub fn outside_crates(tree: &Tree, outer: &Package, workspace: &CargoWorkspace) -> Vec<Package> {
    let is_member = |path: &Utf8Path| {
        workspace.packages.iter().any(|member| member.manifest_path == tree.root.join(path))
    };
    let manifests =
        tree.under(&outer.dir).map(|(path, _)| path).filter(|path| path.ends_with("Cargo.toml"));
    let dirs: Vec<&Utf8Path> = (manifests.filter(|path| !is_member(path)))
        .filter_map(Utf8Path::parent)
        .filter(|dir| *dir != outer.dir)
        .collect();
    let is_outermost =
        |dir: &&&Utf8Path| dir.ancestors().skip(1).all(|above| !dirs.contains(&above));
    let packages = dirs
        .iter()
        .filter(is_outermost)
        .map(|dir| package(outer.language, dir, std::iter::empty()));
    packages.filter(|package| code(tree, package).any(|role| role == Role::Source)).collect()
}

fn package<'a>(
    language: &'static LanguageSpec,
    dir: &Utf8Path,
    others: impl Iterator<Item = &'a Utf8Path>,
) -> Package {
    let inner = others.filter(|other| *other != dir && other.starts_with(dir));
    Package { language, dir: dir.to_owned(), inner: inner.map(Utf8Path::to_owned).collect() }
}

/// Loose scripts are a package where they are all there is, or where they have tests.
fn without_manifest(
    tree: &Tree,
    language: &'static LanguageSpec,
    found: &[Package],
) -> Option<Package> {
    let siblings = || {
        found
            .iter()
            .filter(|package| package.language.name == language.name)
            .map(|package| package.dir.as_path())
    };
    let loose = package(language, "".into(), siblings());
    let has_tests = tree.under("".into()).any(|(path, role)| {
        role == Role::Test
            && language.tests.matches(path.file_name().unwrap_or_default())
            && loose.holds(path)
    });
    let is_alone = found.is_empty() && code(tree, &loose).next().is_some();
    (siblings().all(|dir| dir != "") && (has_tests || is_alone)).then_some(loose)
}

fn code<'a>(tree: &'a Tree, package: &'a Package) -> impl Iterator<Item = Role> {
    (tree.under(&package.dir))
        .filter(|(path, role)| role.is_code() && package.holds(path))
        .map(|(_, role)| role)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Entry, Hash};

    fn found(listing: &str) -> Vec<String> {
        let paths: Vec<Utf8PathBuf> = listing.split_whitespace().map(Into::into).collect();
        let roles = Roles::new(&paths, &ToolSettings::default());
        let entry = |path: &Utf8PathBuf| {
            Some((path.clone(), Entry { hash: Hash::of(""), role: roles.of(path)? }))
        };
        let tree = Tree::new("/p".into(), paths.iter().filter_map(entry).collect());
        packages(&tree, &ToolSettings::default())
            .iter()
            .map(|package| format!("{}:{}", package.language.name, package.dir))
            .collect()
    }

    #[test]
    fn manifests_decide_the_packages() {
        let table: [(&str, &[&str]); 11] = [
            ("requirements.txt api/pyproject.toml api/a.py", &["Python:api"]),
            ("api/pyproject.toml api/a.py job.py tests/test_job.py", &["Python:api", "Python:"]),
            ("go.mod a.go tools/go.mod tools/b.go", &["Go:", "Go:tools"]),
            ("go.work a/go.mod a/a.go b/go.mod b/b.go", &["Go:"]),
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
