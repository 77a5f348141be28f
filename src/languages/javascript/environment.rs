//! A JavaScript or TypeScript package: its manager, its own programs and its TypeScript projects.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::Manifest;
use crate::formats::settings::read_config;
use crate::model::{Role, Tree, Unavailable};
use crate::project::{Context, Package, Roles};
use crate::sys::fs;
use crate::sys::process::Command;
use crate::text::{self, normalize_path};

const LOCK_FILES: [(&str, &str); 4] =
    [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];

/// The starts of the names in `node_modules` that hold a store or a cache.
const NO_CODE: [&str; 7] = [".bin", ".cache", ".vite", ".tmp", ".pnpm", ".store", ".bun"];
const GENERATED_TYPES: [&str; 5] =
    [".next/types", ".next/dev/types", ".svelte-kit/types", ".nuxt/types", ".react-router/types"];

#[derive(Debug)]
pub struct NodeEnv {
    /// npm, pnpm, yarn or bun.
    pub manager: String,
    /// The major version, if TypeScript is installed.
    pub typescript_version: Option<u32>,
    /// Each `tsconfig.json` or the like that has files of its own.
    pub projects: Vec<Utf8PathBuf>,
    /// The folders below the package that have a `package.json`, from the root.
    pub members: Vec<Utf8PathBuf>,
    /// The members that are no part of a workspace and whose own dependencies are not installed.
    pub uninstalled: BTreeMap<Utf8PathBuf, Unavailable>,
    /// The folders that frameworks fill with types.
    generated_dirs: Vec<Utf8PathBuf>,
    /// Each `node_modules` that an import may come from.
    pub module_dirs: Vec<Utf8PathBuf>,
    pub obstacle: Option<Unavailable>,
}

impl NodeEnv {
    pub async fn find(cx: &Context, tree: &Tree, package: &Package) -> Self {
        let dirs = package.dirs_up_to_root(tree);
        let dir = &dirs[0];
        let has_file = |name: &str| dirs.iter().any(|dir| dir.join(name).exists());
        let text = fs::read_text(&dir.join("package.json")).unwrap_or("{}".into());
        let parsed = Manifest::read(&text);
        let is_broken = parsed.is_none();
        let manifest = parsed.unwrap_or_default();

        let manager = match manifest.package_manager.split_once('@') {
            Some((name, _version)) => name,
            None => LOCK_FILES
                .iter()
                .find(|(file, _)| has_file(file))
                .map_or("npm", |(_, manager)| manager),
        };
        let lacks = |package: &Package| {
            if has_file(".pnp.cjs") { None } else { lacking(tree, package, manager) }
        };
        let mut obstacle = lacks(package);
        if is_broken {
            obstacle = Some(Unavailable::new(
                format!("{} is not valid", package.dir.join("package.json")),
                "Repair its JSON.",
            ));
        }

        let paths: Vec<Utf8PathBuf> = tree.files.keys().cloned().collect();
        let roles = Roles::new(&paths, &Default::default());
        let mut project_files = Vec::new();
        let mut members = Vec::new();
        for (path, role) in tree.under(&package.dir) {
            let parent = path.parent().unwrap_or(path);
            let is_own = || role != Role::Foreign && roles.zone(parent) == Some(Role::Source);
            match path.file_name() {
                Some("tsconfig.json" | "jsconfig.json") if is_own() => {
                    project_files.push(tree.root.join(path))
                }
                Some("package.json") if parent != package.dir && is_own() => {
                    members.push(parent.to_owned())
                }
                _ => {}
            }
        }
        let is_workspace = !manifest.workspaces.is_null() || has_file("pnpm-workspace.yaml");
        let mut uninstalled = BTreeMap::new();
        for member in &members {
            uninstalled.extend(
                lacks(&package.beside(member, [])).map(|obstacle| (member.clone(), obstacle)),
            );
        }
        // One command installs a whole workspace. If only some members lack theirs, they are not in it.
        if is_workspace
            && uninstalled.len() == members.len()
            && let Some(first) = uninstalled.values().next()
        {
            let remedy = format!("Run `{}`.", package.pasteable(&format!("{manager} install")));
            obstacle.get_or_insert(Unavailable::new(&first.cause, remedy));
        }
        project_files.retain(|file| {
            !uninstalled.keys().any(|member| file.starts_with(tree.root.join(member)))
        });
        let homes = members.iter().map(|member| tree.root.join(member)).chain([dir.clone()]);
        Self {
            generated_dirs: homes
                .flat_map(|home| GENERATED_TYPES.map(|name| home.join(name)))
                .collect(),
            uninstalled,
            manager: manager.to_owned(),
            typescript_version: typescript_version(cx, dir).await,
            projects: with_references(project_files),
            members,
            // Node looks in every folder above, whether it is inside the project or not.
            module_dirs: dir
                .ancestors()
                .map(|dir| dir.join("node_modules"))
                .filter(|dir| dir.is_dir())
                .collect(),
            obstacle,
        }
    }

    pub fn installed_packages(&self) -> Vec<Utf8PathBuf> {
        let mut packages = Vec::new();
        for entry in self.module_dirs.iter().flat_map(|dir| fs::children(dir)) {
            let name = entry.file_name().unwrap_or_default();
            // Tools keep their caches in hidden folders, and write to them as they run.
            let is_cache = name.starts_with('.') && !name.contains("lock");
            if name.starts_with('@') {
                packages.extend(fs::children(&entry));
            } else if !is_cache {
                packages.push(entry);
            } else if !NO_CODE.iter().any(|start| name.starts_with(start)) {
                // A generator may keep its client in a hidden folder, as Prisma does.
                packages.extend(
                    fs::files_below(&entry)
                        .into_iter()
                        .filter(|path| path.as_str().ends_with(".d.ts")),
                );
            }
        }
        for dir in &self.module_dirs {
            packages.extend(fs::glob(dir, ".pnpm/@prisma*/node_modules/.prisma/client/*.d.ts"));
        }
        packages.extend(
            self.generated_dirs
                .iter()
                .flat_map(|dir| fs::files_below(dir))
                .filter(|path| path.extension() == Some("ts")),
        );
        packages
    }

    /// The remedy for a development dependency that is missing.
    pub fn add_dependency(&self, package: &Package, name: &str) -> String {
        format!("Run `{}`.", package.pasteable(&format!("{} add -D {name}", self.manager)))
    }
}

/// Says which of a package's dependencies are needed and not installed. Once some are installed, a
/// tool that no code imports, such as one for releases, stops nothing.
fn lacking(tree: &Tree, package: &Package, manager: &str) -> Option<Unavailable> {
    let dir = tree.root.join(&package.dir);
    let manifest = Manifest::in_dir(&dir);
    let mut missing: Vec<&String> =
        manifest.declared().filter(|name| dependency(&dir, name).is_none()).collect();
    if !missing.is_empty() && missing.len() < manifest.declared().count() {
        let outside_scripts = package.code(tree).filter(|(_, role)| *role != Role::Auxiliary);
        let texts = fs::texts(&tree.root, outside_scripts.map(|(path, _)| path));
        let is_imported = |name: &str| {
            let spellings = ["'", "\""]
                .map(|quote| [format!("{quote}{name}{quote}"), format!("{quote}{name}/")]);
            texts
                .values()
                .any(|text| spellings.as_flattened().iter().any(|spelling| text.contains(spelling)))
        };
        missing.retain(|name| {
            text::regex!("^(@types/.*|typescript|jest|vitest|mocha)$").is_match(name)
                || is_imported(name)
        });
    }
    if missing.is_empty() {
        return None;
    }
    let remedy = format!("Run `{}`.", package.pasteable(&format!("{manager} install")));
    Some(Unavailable::new(format!("node_modules lacks {}", text::list(missing, 5)), remedy))
}

/// The folder in which code in `dir` would find a dependency.
pub fn dependency(dir: &Utf8Path, name: &str) -> Option<Utf8PathBuf> {
    dir.ancestors().map(|dir| dir.join("node_modules").join(name)).find(|dir| dir.exists())
}

pub fn dependency_version(dir: &Utf8Path, name: &str) -> Option<String> {
    let text = fs::read_text(&dependency(dir, name)?.join("package.json")).ok()?;
    Some(Manifest::read(&text)?.version)
}

async fn typescript_version(cx: &Context, dir: &Utf8Path) -> Option<u32> {
    let version = match dependency_version(dir, "typescript") {
        Some(own) => own,
        None => Command::new(&cx.env, "tsc", dir).arg("--version").run().await.ok()?.stdout,
    };
    text::regex!(r"\d+").find(&version)?.as_str().parse().ok()
}

/// Adds the projects that these refer to, and drops those that have no files of their own.
pub fn with_references(mut waiting: Vec<Utf8PathBuf>) -> Vec<Utf8PathBuf> {
    let mut seen = std::collections::BTreeSet::new();
    let mut projects = Vec::new();
    while let Some(file) = waiting.pop() {
        if !seen.insert(file.clone()) {
            continue;
        }
        let config = fs::read_text(&file)
            .ok()
            .and_then(|text| read_config(&file, &text))
            .unwrap_or_default();
        for reference in config["references"].as_array().into_iter().flatten() {
            let Some(path) = reference["path"].as_str() else { continue };
            let path = normalize_path(&file.with_file_name(path));
            waiting.push(if path.is_dir() { path.join("tsconfig.json") } else { path });
        }
        let includes_files =
            config["include"].as_array().is_some_and(|include| !include.is_empty());
        if includes_files || config["files"] != serde_json::json!([]) {
            projects.push(file);
        }
    }
    projects.sort();
    projects
}
