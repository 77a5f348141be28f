//! The packages of a project: the folders that one language's tools treat as a unit.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::roles::{Roles, is_manifest};
use crate::config::catalog::{LANGUAGES, LanguageSpec, UsualCommands};
use crate::model::{Role, ToolSettings, Tree};
use crate::text;

/// A folder that one language's tools treat as a unit, such as a Cargo workspace.
#[derive(Clone, Debug)]
pub struct Package {
    /// `None` for the whole project, on which the tools that its configuration adds work.
    pub language: Option<&'static LanguageSpec>,
    /// From the root. It is empty for the root itself.
    pub dir: Utf8PathBuf,
    /// The folders below it that are packages of their own.
    pub inner: Vec<Utf8PathBuf>,
}

impl Package {
    pub fn whole_project() -> Self {
        Self { language: None, dir: Utf8PathBuf::new(), inner: Vec::new() }
    }

    /// A package of the same language in `dir`. Those of `others` that lie below it are left out.
    pub fn beside<'a>(
        &self,
        dir: &Utf8Path,
        others: impl IntoIterator<Item = &'a Utf8Path>,
    ) -> Self {
        let inner = others.into_iter().filter(|other| *other != dir && other.starts_with(dir));
        Self {
            language: self.language,
            dir: dir.to_owned(),
            inner: inner.map(Utf8Path::to_owned).collect(),
        }
    }

    pub fn holds(&self, path: &Utf8Path) -> bool {
        self.language.is_none_or(|language| language.owns(path))
            && path.starts_with(&self.dir)
            && !self.inner.iter().any(|dir| path.starts_with(dir))
    }

    pub fn code<'a>(&'a self, tree: &'a Tree) -> impl Iterator<Item = (&'a Utf8Path, Role)> {
        tree.under(&self.dir).filter(|(path, role)| role.is_code() && self.holds(path))
    }

    /// The package's folder on disk, then each folder above it as far as the root.
    pub fn dirs_up_to_root(&self, tree: &Tree) -> Vec<Utf8PathBuf> {
        self.dir.ancestors().map(|dir| text::normalize_path(&tree.root.join(dir))).collect()
    }

    pub fn language_name(&self) -> &'static str {
        self.language.map_or("", |language| &language.name)
    }

    /// The usual commands of the package's language, in a form that can be run at the root.
    pub fn usual_commands(&self) -> Option<UsualCommands> {
        let usual = self.language?.usual_commands.as_ref()?;
        Some(UsualCommands {
            check: self.pasteable(&usual.check),
            test: self.pasteable(&usual.test),
        })
    }

    /// The remedy for a package that no built-in tool can measure.
    pub fn how_to_name_tools(&self) -> Option<String> {
        let UsualCommands { check, test } = self.usual_commands()?;
        let [check, test] = [check, test].map(serde_json::Value::from);
        Some(format!(
            "Run `moai-loop init`, or put `ralph: {{checkers: {{build: {{command: {check}}}}}, \
             tests: {{command: {test}}}}}` in ralph.yaml. To leave the code out, list it under \
             `ralph.exclude`."
        ))
    }

    /// Puts a shell command in a form that can be pasted at the root.
    pub fn pasteable(&self, command: &str) -> String {
        match self.dir.as_str() {
            "" => command.to_owned(),
            dir => format!("(cd {} && {command})", text::shell_word(dir)),
        }
    }
}

impl std::fmt::Display for Package {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.language, self.dir.as_str()) {
            (None, _) => f.write_str("this project"),
            (Some(language), "") => write!(f, "the {} project", language.name),
            (Some(language), dir) => write!(f, "the {} package in {dir}", language.name),
        }
    }
}

pub fn packages(tree: &Tree, tool_settings: &ToolSettings) -> Vec<Package> {
    let mut manifests = Vec::new();
    for (path, role) in tree.under("".into()) {
        if role != Role::Foreign && is_manifest(path.file_name().unwrap_or_default()) {
            manifests.push(path.to_owned());
        }
    }
    let roles = Roles::new(&manifests, tool_settings);

    let mut found = Vec::new();
    for language in LANGUAGES.iter() {
        let dirs = package_dirs(tree, language, &manifests, &roles);
        for dir in &dirs {
            let package = at_root(language).beside(dir, dirs.iter().copied());
            if package.code(tree).any(|(_, role)| role != Role::Auxiliary) {
                found.push(package);
            }
        }
    }
    for language in LANGUAGES.iter().filter(|language| language.manifest_optional) {
        found.extend(without_manifest(tree, language, &found));
    }
    if found.is_empty() {
        let loose = LANGUAGES.iter().filter(|language| language.loose_if_alone).map(at_root);
        let sources = |package: &Package| {
            package.code(tree).filter(|(_, role)| *role == Role::Source).count()
        };
        found.extend(loose.filter(|package| sources(package) > 0).max_by_key(sources));
    }
    found
}

fn at_root(language: &'static LanguageSpec) -> Package {
    Package { language: Some(language), ..Package::whole_project() }
}

/// The folders that have one of the language's manifests. An outer manifest covers every folder
/// below it, unless it is one of the `weak_manifests`.
fn package_dirs<'a>(
    tree: &Tree,
    language: &LanguageSpec,
    manifests: &'a [Utf8PathBuf],
    roles: &Roles,
) -> Vec<&'a Utf8Path> {
    let mut covers_below: BTreeMap<&Utf8Path, bool> = BTreeMap::new();
    for path in manifests {
        let dir = path.parent().unwrap_or("".into());
        let name = path.file_name().unwrap_or_default();
        // In a folder that is a module, a file with a manifest's name is ordinary code.
        let marker = language.module_marker.as_ref();
        let is_module =
            dir != "" && marker.is_some_and(|name| tree.files.contains_key(&dir.join(name)));
        let is_aside = matches!(roles.zone(dir), Some(Role::Auxiliary | Role::Test));
        if language.manifests.matches(name) && !is_module && !is_aside {
            *covers_below.entry(dir).or_default() |= !language.weak_manifests.matches(name);
        }
    }
    let is_covered = |dir: &Utf8Path| {
        dir.ancestors().skip(1).any(|above| covers_below.get(above) == Some(&true))
    };
    covers_below.keys().copied().filter(|dir| !is_covered(dir)).collect()
}

/// Loose scripts are a package if they have tests, or if the project has no other package.
fn without_manifest(
    tree: &Tree,
    language: &'static LanguageSpec,
    found: &[Package],
) -> Option<Package> {
    let same_language = found.iter().filter(|package| package.language_name() == language.name);
    let dirs: Vec<&Utf8Path> = same_language.map(|package| package.dir.as_path()).collect();
    if dirs.iter().any(|dir| *dir == "") {
        return None;
    }
    let loose = at_root(language).beside("".into(), dirs);
    let has_tests = loose.code(tree).any(|(path, role)| {
        role == Role::Test && language.tests.matches(path.file_name().unwrap_or_default())
    });
    let is_alone = found.is_empty() && loose.code(tree).next().is_some();
    (has_tests || is_alone).then_some(loose)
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
            .map(|package| format!("{}:{}", package.language_name(), package.dir))
            .collect()
    }

    #[test]
    fn manifests_decide_the_packages() {
        let table: [(&str, &[&str]); 13] = [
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
            ("Makefile a.c b.c release.rb", &["C:"]),
            ("package.json a.js tool.c tests/sample_test.rb", &["TypeScript/JavaScript:"]),
            ("README.md pyproject.toml", &[]),
        ];
        for (listing, expected) in table {
            assert_eq!(found(listing), expected, "{listing}");
        }
    }
}
