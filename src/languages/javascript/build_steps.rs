//! What has to be generated or built before a JavaScript project can be checked.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::calls;
use super::environment::NodeEnv;
use super::manifest::Manifest;
use crate::config::catalog::Purpose;
use crate::declared;
use crate::languages::{BuildStep, Target};
use crate::model::{Hash, Role};
use crate::syntax::shell;
use crate::sys::fs;
use crate::text::{self, regex};

/// For each framework that generates types: its package, the command, and the folder that it fills.
const GENERATORS: [(&str, &str, &str); 4] = [
    ("next", "next typegen", ".next/types"),
    ("@sveltejs/kit", "svelte-kit sync", ".svelte-kit"),
    ("nuxt", "nuxt prepare", ".nuxt"),
    ("@react-router/dev", "react-router typegen", ".react-router"),
];

/// The manifest of the package and of each member that is installed, by folder.
type Manifests = BTreeMap<Utf8PathBuf, Manifest>;

pub fn all(node: &NodeEnv, target: Target) -> Vec<BuildStep> {
    if node.obstacle.is_some() {
        return Vec::new();
    }
    let dirs = node
        .members
        .iter()
        .chain([&target.package.dir])
        .filter(|dir| !node.uninstalled.contains_key(*dir));
    let manifests: Manifests =
        dirs.map(|dir| (dir.clone(), Manifest::in_dir(&target.tree.root.join(dir)))).collect();
    let mut steps = Vec::new();
    for dir in in_build_order(&manifests) {
        steps.extend(generator(target, dir, &manifests[dir]));
        steps.extend(build(node, target, dir, &manifests));
    }
    steps
}

/// Each folder comes after those that it depends on.
fn in_build_order(manifests: &Manifests) -> Vec<&Utf8Path> {
    let mut dirs: Vec<&Utf8Path> = manifests.keys().map(Utf8PathBuf::as_path).collect();
    dirs.sort_by_cached_key(|dir| with_dependencies(dir, manifests).len());
    dirs
}

/// The folder, and those of the members that it depends on, directly or not.
fn with_dependencies<'a>(dir: &'a Utf8Path, manifests: &'a Manifests) -> Vec<&'a Utf8Path> {
    let mut dirs = vec![dir];
    let mut next = 0;
    while let Some(user) = dirs.get(next).map(|dir| &manifests[*dir]) {
        for (other, manifest) in manifests {
            if user.declares(&manifest.name) && !dirs.contains(&other.as_path()) {
                dirs.push(other);
            }
        }
        next += 1;
    }
    dirs
}

fn generator(target: Target, dir: &Utf8Path, manifest: &Manifest) -> Option<BuildStep> {
    let (package, command, output) =
        GENERATORS.into_iter().find(|(package, ..)| manifest.declares(package))?;
    let tree = target.tree;
    let settings = fs::read_text(&tree.root.join(dir).join("tsconfig.json")).ok()?;
    // Next.js rewrites these two files unless they are as it wants them.
    let would_rewrite = package == "next"
        && (!settings.contains(output) || tree.role(&dir.join("next-env.d.ts")).is_some());
    if would_rewrite {
        return None;
    }
    let line: Vec<String> = command.split(' ').map(str::to_owned).collect();
    let package = target.package.beside(dir, []);
    Some(BuildStep {
        name: Target { package: &package, ..target }.task(command),
        inputs: Hash::of_parts([tree.digests.names.0, tree.digests.config.0, target.installed.0]),
        output: Some(tree.root.join(dir).join(output)),
        command: target
            .command_in(dir, &line)
            .var("NEXT_TELEMETRY_DISABLED", "1")
            .var("NUXT_TELEMETRY_DISABLED", "1"),
        is_required: manifest.scripts.values().any(|script| script.contains(command)),
        rerun: package.pasteable(&format!("npx {command}")),
    })
}

/// A package is built if another member or its own tests import what its build writes.
fn build(
    node: &NodeEnv,
    target: Target,
    dir: &Utf8Path,
    manifests: &Manifests,
) -> Option<BuildStep> {
    let tree = target.tree;
    let manifest = &manifests[dir];
    let script = calls::inline(&manifest.scripts, "build").text;
    let output = output_folder(target, dir, manifest)?;
    let is_imported = manifests.values().any(|other| other.declares(&manifest.name))
        || is_imported_by_tests(target, dir, manifest, &output);
    if script.is_empty() || !is_imported || has_side_effects(&script) {
        return None;
    }
    let mut inputs = vec![tree.digests.config.0, target.installed.0];
    for used in with_dependencies(dir, manifests) {
        let files = tree.under(used).filter(|(_, role)| *role != Role::Test);
        inputs.extend(
            files.flat_map(|(path, _)| [Hash::of(path.as_str()).0, tree.files[path].hash.0]),
        );
    }
    let package = target.package.beside(dir, []);
    let member = Target { package: &package, ..target };
    let mut command = target.command_in(dir, &[node.manager.clone(), "run".into(), "build".into()]);
    if command.find().is_none() {
        command = target.command_in(dir, &["/bin/sh".into(), "-c".into(), script]);
    }
    Some(BuildStep {
        name: member.task("the build"),
        inputs: Hash::of_parts(inputs),
        output: Some(tree.root.join(dir).join(output)),
        command,
        is_required: true,
        rerun: package.pasteable(&format!("{} run build", node.manager)),
    })
}

/// The folder of an entry point that is not among the project's files.
fn output_folder(target: Target, dir: &Utf8Path, manifest: &Manifest) -> Option<String> {
    for entry in manifest.entry_points() {
        let path = text::normalize_path(entry.into());
        if let Some(top) = path.iter().next().filter(|top| path != *top && !top.contains('*'))
            && target.tree.under(&dir.join(top)).next().is_none()
        {
            return Some(top.to_owned());
        }
    }
    None
}

fn is_imported_by_tests(target: Target, dir: &Utf8Path, manifest: &Manifest, output: &str) -> bool {
    let builds_itself = manifest.test_script().is_some_and(|script| {
        regex!(r"\b(build|tsc|tsup|rollup|babel)\b").is_match(&script.replace("tsc --noEmit", ""))
    });
    if builds_itself {
        return false;
    }
    let specifier = regex!(r#"(?:from |require\(|import\()['"]([^'"]+)"#);
    let leads_to_output = |path: &str| {
        let rest = path.trim_start_matches(['.', '/']);
        path == manifest.name
            || (path.starts_with("..")
                && (rest.is_empty() || rest.split('/').next() == Some(output)))
    };
    let tests = target.test_files().filter(|path| path.starts_with(dir));
    fs::texts(&target.tree.root, tests)
        .values()
        .any(|text| specifier.captures_iter(text).any(|found| leads_to_output(&found[1])))
}

fn has_side_effects(script: &str) -> bool {
    let mut commands = shell::commands(script)
        .into_iter()
        .filter_map(|command| declared::recognise(&command.words));
    commands.any(|command| {
        matches!(command.purpose(), Purpose::Acts | Purpose::Services) || command.rewrites_files()
    })
}
