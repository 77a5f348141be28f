//! A JavaScript or TypeScript package: its manager, its own programs and its TypeScript projects.

use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::Manifest;
use crate::languages::python::patterns::read_config;
use crate::model::{NodeEnv, Package, Role, Toolchain, Tree, Unavailable};
use crate::project::Roles;
use crate::sys::process::Command;
use crate::sys::{env, fs};
use crate::text::{self, normalize_path};

const LOCK_FILES: [(&str, &str); 4] =
    [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];

pub async fn toolchain(tree: &Tree, package: &Package) -> Toolchain {
    let dir = normalize_path(&tree.root.join(&package.dir));
    let read = |dir: &Utf8Path| {
        fs::read_text(&dir.join("package.json")).ok().map(|text| Manifest::read(&text))
    };
    let (manifest, is_broken) = match read(&dir) {
        Some(None) => (Manifest::default(), true),
        found => (found.flatten().unwrap_or_default(), false),
    };
    let has =
        |name: &str| crate::project::up_to_root(tree, package).any(|dir| dir.join(name).exists());
    let locked =
        LOCK_FILES.iter().find(|(file, _)| has(file)).map_or("npm", |(_, manager)| manager);
    let manager =
        manifest.package_manager.split_once('@').map_or(locked, |(name, _)| name).to_owned();

    // Node looks in every folder above, inside the project or not.
    let stores: Vec<Utf8PathBuf> =
        dir.ancestors().map(|dir| dir.join("node_modules")).filter(|dir| dir.is_dir()).collect();
    let installed =
        |name: &str| stores.iter().map(|store| store.join(name)).find(|dir| dir.exists());
    let missing: Vec<&String> =
        manifest.declared().filter(|name| installed(name).is_none() && !has(".pnp.cjs")).collect();
    let obstacle = if is_broken {
        Some(Unavailable::new(
            format!("{} is not valid", package.dir.join("package.json")),
            "Repair its JSON.",
        ))
    } else {
        let install = format!("Run `{}`.", package.pasteable(&format!("{manager} install")));
        (!missing.is_empty()).then(|| {
            Unavailable::new(format!("node_modules lacks {}", text::list(missing, 5)), install)
        })
    };
    let version = match installed("typescript").and_then(|dir| read(&dir)?) {
        Some(own) => own.version,
        None => Command::new(&env::current(), "tsc", &dir)
            .arg("--version")
            .run()
            .await
            .map(|output| output.stdout)
            .unwrap_or_default(),
    };
    let typescript =
        text::regex!(r"\d+").find(&version).and_then(|major| major.as_str().parse().ok());

    let paths: Vec<Utf8PathBuf> = tree.files.keys().cloned().collect();
    let roles = Roles::new(&paths, &Default::default());
    let named = |wanted: &[&str]| -> Vec<Utf8PathBuf> {
        let files = tree.under(&package.dir).filter(|(path, role)| {
            *role != Role::Foreign && wanted.contains(&path.file_name().unwrap_or_default())
        });
        files
            .filter(|(path, _)| path.parent().and_then(|dir| roles.zone(dir)) == Some(Role::Source))
            .map(|(path, _)| path.to_owned())
            .collect()
    };
    let projects = with_references(
        named(&["tsconfig.json", "jsconfig.json"])
            .iter()
            .map(|path| tree.root.join(path))
            .collect(),
    );
    let members = named(&["package.json"])
        .iter()
        .filter_map(|path| path.parent())
        .filter(|dir| *dir != package.dir)
        .map(Utf8Path::to_owned)
        .collect();
    Toolchain {
        bins: stores.iter().map(|store| store.join(".bin")).collect(),
        vars: [("NO_COLOR", "1"), ("npm_config_update_notifier", "false")]
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
        node: Some(NodeEnv { manager, typescript, projects, members, stores }),
        obstacle,
        ..Toolchain::default()
    }
}

/// Adds the projects that these refer to, and drops those that do nothing else.
fn with_references(mut queue: Vec<Utf8PathBuf>) -> Vec<Utf8PathBuf> {
    let mut seen = std::collections::BTreeSet::new();
    let mut projects = Vec::new();
    while let Some(file) = queue.pop() {
        if !seen.insert(file.clone()) {
            continue;
        }
        let config = fs::read_text(&file)
            .ok()
            .and_then(|text| read_config(&file, &text))
            .unwrap_or_default();
        let references = config["references"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|reference| reference["path"].as_str());
        let references = references.map(|path| normalize_path(&file.with_file_name(path)));
        queue.extend(
            references.map(|path| if path.is_dir() { path.join("tsconfig.json") } else { path }),
        );
        if config["files"] != serde_json::json!([])
            || config["include"].as_array().is_some_and(|include| !include.is_empty())
        {
            projects.push(file);
        }
    }
    projects.sort();
    projects
}
