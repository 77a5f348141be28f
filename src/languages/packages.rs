//! Finds the toolchain of each package, and keeps it for as long as it holds.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::declarations::Declarations;
use super::share::ProjectCopy;
use super::support_for;
use super::toolchain::{NoToolchain, Target, Toolchain};
use crate::config::catalog::{LANGUAGES, LanguageSpec};
use crate::declared::Invocation;
use crate::model::{Digests, Hash, Role, ToolSettings, Tree};
use crate::project::{self, Context, Package};
use crate::sys::env::Env;
use crate::sys::fs::{self, Stamp};
use crate::text::{normalize_path, regex};

/// A package with its toolchain.
#[derive(Clone)]
pub struct PreparedPackage {
    pub package: Package,
    toolchain: Rc<dyn Toolchain>,
    installed: Hash,
    declared: Vec<Invocation>,
}

impl PreparedPackage {
    /// What the tools that a project adds work on.
    pub fn whole_project() -> Self {
        Self {
            package: Package::whole_project(),
            toolchain: Rc::new(NoToolchain),
            installed: Hash::default(),
            declared: Vec::new(),
        }
    }

    pub fn target<'a>(
        &'a self,
        cx: &'a Context,
        tree: &'a Tree,
        tool_settings: &'a ToolSettings,
    ) -> Target<'a> {
        Target {
            cx,
            tree,
            package: &self.package,
            toolchain: &*self.toolchain,
            installed: self.installed,
            declared: &self.declared,
            tool_settings,
        }
    }

    pub fn installed_packages(&self) -> Vec<Utf8PathBuf> {
        self.toolchain.dependencies().packages
    }

    /// Makes the package's dependencies available in a copy. The folder `from` was copied to `to`,
    /// and the project's root is at `root` in the copy. Returns the folders that were made.
    pub async fn share_with(
        &self,
        cx: &Context,
        from: &Utf8Path,
        to: &Utf8Path,
        root: &Utf8Path,
    ) -> io::Result<Vec<Utf8PathBuf>> {
        let package_dir = normalize_path(&root.join(&self.package.dir));
        let copy = ProjectCopy { cx, from, to, package_dir, installed: self.installed };
        self.toolchain.share_with(&copy).await
    }
}

/// The toolchains that were found for one project.
#[derive(Default)]
pub struct Toolchains {
    /// By package, each with the digest of the files that it was found from.
    known: RefCell<BTreeMap<String, (Hash, PreparedPackage)>>,
    /// The state of the files when stale caches were last looked for.
    caches_checked_at: Cell<Option<Digests>>,
    declarations: RefCell<Declarations>,
}

impl Toolchains {
    /// Returns every package of the tree, ready to be measured.
    pub async fn prepare(
        &self,
        cx: &Context,
        tree: &Tree,
        tool_settings: &ToolSettings,
    ) -> Vec<PreparedPackage> {
        let are_caches_checked = self.caches_checked_at.take() == Some(tree.digests);
        let mut all = Vec::new();
        let mut waiting = VecDeque::from(project::packages(tree, tool_settings));
        while let Some(package) = waiting.pop_front() {
            let mut prepared = self.prepare_one(cx, tree, package).await;
            if !are_caches_checked {
                prepared.toolchain.discard_stale_caches(tree, &prepared.package);
            }
            for nested in prepared.toolchain.nested_packages(tree, &prepared.package) {
                prepared.package.inner.push(nested.dir.clone());
                waiting.push_back(nested);
            }
            all.push(prepared);
        }
        self.caches_checked_at.set(Some(tree.digests));
        self.add_declared(tree, &mut all);
        all
    }

    fn add_declared(&self, tree: &Tree, all: &mut [PreparedPackage]) {
        let mut homes = std::collections::BTreeSet::from([Utf8PathBuf::new()]);
        for prepared in all.iter() {
            homes.insert(prepared.package.dir.clone());
            homes.extend(
                prepared
                    .toolchain
                    .members(tree)
                    .iter()
                    .filter_map(|member| tree.locate("".into(), &member.dir)),
            );
        }
        let mut declarations = self.declarations.borrow_mut();
        declarations.update(tree, &homes);
        let lists =
            declarations.by_package(&Vec::from_iter(all.iter().map(|prepared| &prepared.package)));
        for (prepared, declared) in all.iter_mut().zip(lists) {
            prepared.declared = declared;
        }
    }

    async fn prepare_one(&self, cx: &Context, tree: &Tree, package: Package) -> PreparedPackage {
        let Some(language) = package.language.and_then(support_for) else {
            let installed = installed_digest(cx, tree, &package, &NoToolchain);
            return PreparedPackage {
                package,
                toolchain: Rc::new(NoToolchain),
                installed,
                declared: Vec::new(),
            };
        };
        let name = package.to_string();
        let inputs = language.inputs(tree);
        let known = self.known.borrow().get(&name).cloned();
        if let Some((known_inputs, known)) = known
            && known_inputs == inputs
            && known.installed == installed_digest(cx, tree, &package, &*known.toolchain)
        {
            return PreparedPackage { package, ..known };
        }

        tracing::info!(target: "moai_loop::cache", "miss: the toolchain of {name}");
        self.known.borrow_mut().remove(&name);
        let toolchain = language.prepare(cx, tree, &package).await;
        let installed = installed_digest(cx, tree, &package, &*toolchain);
        let prepared = PreparedPackage { package, toolchain, installed, declared: Vec::new() };
        if prepared.toolchain.is_complete(&prepared.package) {
            self.known.borrow_mut().insert(name, (inputs, prepared.clone()));
        }
        prepared
    }
}

/// Changes when a tool or a dependency is installed, removed or upgraded, or when a variable that
/// tools read is changed.
fn installed_digest(
    cx: &Context,
    tree: &Tree,
    package: &Package,
    toolchain: &dyn Toolchain,
) -> Hash {
    let dependencies = toolchain.dependencies();
    let mut watched = dependencies.packages;

    let named = paths_in_settings(tree);
    for dir in dependencies.source_dirs.iter().chain(&named) {
        if dir.starts_with(&tree.root) || tree.root.starts_with(dir) {
            continue;
        }
        let files = fs::unignored_below(dir).into_iter();
        watched
            .extend(files.filter(|path| LanguageSpec::of(path).is_some() || named.contains(path)));
    }

    watched.extend(cx.env.var("PATH").unwrap_or_default().split(':').map(Utf8PathBuf::from));
    watched.extend(toolchain.program_dirs());
    for dir in package.dirs_up_to_root(tree) {
        watched.extend(dependencies.environments.iter().map(|name| dir.join(name)));
    }

    let stamps = watched.iter().map(|path| format!("{path} {:?}", Stamp::of(path)));
    Hash::of_parts(stamps.chain([tool_variables(&cx.env).to_string()]))
}

/// A digest of the variables that can change what any tool reports.
pub fn tool_variables(env: &Env) -> Hash {
    let mut prefixes = vec!["PATH", "HOME", "MOAI_DISABLE"];
    for language in LANGUAGES.iter() {
        prefixes.extend(language.variables.iter().map(String::as_str));
    }
    let relevant =
        env.texts().filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)));
    Hash::of_parts(relevant.flat_map(|(name, value)| [name, value]))
}

/// What configuration files point at with `../`, such as an extra search path.
fn paths_in_settings(tree: &Tree) -> Vec<Utf8PathBuf> {
    let listed =
        tree.under("".into()).filter(|(_, role)| *role == Role::Config).map(|(path, _)| path);
    let unlisted = tree
        .unlisted
        .keys()
        .map(Utf8PathBuf::as_path)
        .filter(|path| LanguageSpec::of(path).is_none());
    // Cargo watches the crates that its manifests point at, and its results are never cached.
    let files = listed.chain(unlisted).filter(|path| path.file_name() != Some("Cargo.toml"));

    let mut named = Vec::new();
    for (path, text) in fs::texts(&tree.root, files) {
        for relative in regex!(r"\.\./[\w./-]+").find_iter(&text) {
            named.push(normalize_path(&tree.root.join(&path).with_file_name(relative.as_str())));
        }
    }
    named
}
