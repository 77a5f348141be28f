//! Code that was changed where git does not look: in ignored files, and in installed packages.
//! Neither is in a snapshot, so only the files' times can tell.

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;

use super::finding;
use crate::config::catalog::LanguageSpec;
use crate::gates::scratch_copy::ScratchCopy;
use crate::languages::{RECEIPT, Toolchains};
use crate::model::{Allowance, Finding, Role, Tree};
use crate::project::{Context, Roles};
use crate::sys::copies;
use crate::sys::fs::{self, Stamp};
use crate::text;

/// The ignored files that would be the project's own if git listed them, and that have been written
/// since `started`.
pub fn hidden_files(cx: &Context, tree: &Tree, started: Timestamp) -> Vec<Utf8PathBuf> {
    let is_fresh = |path: &&Utf8PathBuf| {
        Stamp::of_file(&tree.root.join(path))
            .is_some_and(|stamp| stamp.changed > started.as_nanosecond())
    };
    let mut hidden: Vec<Utf8PathBuf> = tree.unlisted.keys().filter(is_fresh).cloned().collect();
    if hidden.is_empty() {
        return hidden;
    }
    let listed: Vec<Utf8PathBuf> = tree.files.keys().cloned().collect();
    let roles = Roles::new(&listed, &Default::default());
    let main = cx.main().root;
    hidden.retain(|path| {
        let file = tree.root.join(path);
        let head = fs::read_head(&file, 300).unwrap_or_default();
        let is_generated = text::decode(&head).to_lowercase().contains("generated");
        // A worktree is given copies of the main checkout's ignored code.
        let is_given =
            main != tree.root && copies::are_same(file.as_ref(), main.join(path).as_ref());
        roles.of(path).is_some_and(Role::is_work) && !is_generated && !is_given
    });
    hidden
}

/// A finding if an installed package has been edited since `started`.
pub async fn edited(copy: &ScratchCopy<'_>, started: Timestamp) -> Option<Finding> {
    let started = started.as_nanosecond();
    let prepared =
        Toolchains::default().prepare(copy.cx, copy.current, &copy.request.tool_settings).await;
    let mut packages: Vec<Utf8PathBuf> =
        prepared.iter().flat_map(|package| package.installed_packages()).collect();
    packages.sort();
    packages.dedup();
    let is_install_record = |package: &Utf8PathBuf| {
        let mut stamps = ["METADATA", "package.json", "composer.json"]
            .into_iter()
            .filter_map(|name| Stamp::of_file(&package.join(name)));
        stamps.any(|stamp| stamp.changed > started)
    };
    let has_installed = packages.iter().any(is_install_record);

    let mut files = Vec::new();
    for package in packages.iter().filter_map(|package| package.canonicalize_utf8().ok()) {
        // A member of the workspace is linked in, and is the project's own.
        let is_installed = package
            .iter()
            .any(|name| matches!(name, "node_modules" | "vendor") || name.ends_with("-packages"));
        // moai-loop writes the few files of a worktree's environment itself.
        if package.ancestors().skip(1).take(4).any(|dir| dir.join(RECEIPT).exists()) {
            continue;
        }
        if is_installed && package.is_dir() {
            add_edited_files(&package, started, has_installed, &mut files);
        } else if is_installed && !has_installed && !package.as_str().ends_with(".d.ts") {
            let is_fresh = Stamp::of_file(&package).is_some_and(|stamp| stamp.modified > started);
            if is_fresh && is_code(&package) {
                files.push(package);
            }
        }
    }
    let shown = files.iter().map(|file| file.strip_prefix(&copy.current.root).unwrap_or(file));
    let message = format!(
        "an installed package was edited while something failed, and no commit will hold that: {}",
        text::list(shown, 3)
    );
    (!files.is_empty()).then(|| finding(Allowance::ConfigChanges, None, None, message))
}

fn is_code(file: &Utf8Path) -> bool {
    LanguageSpec::of(file).is_some() || file.extension() == Some("pth")
}

/// Installing writes all of a folder's files, and an edit leaves the others as they were.
fn add_edited_files(
    dir: &Utf8Path,
    started: i128,
    has_installed: bool,
    edited: &mut Vec<Utf8PathBuf>,
) {
    let mut fresh = Vec::new();
    let mut has_old_file = false;
    for entry in dir.read_dir_utf8().into_iter().flatten().flatten() {
        if entry.file_name().starts_with('.') || entry.file_name() == "__pycache__" {
            continue;
        }
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            add_edited_files(entry.path(), started, has_installed, edited);
        } else if let Some(stamp) = Stamp::of_file(entry.path()) {
            has_old_file |= stamp.changed <= started;
            if stamp.modified > started && is_code(entry.path()) {
                fresh.push(entry.into_path());
            }
        }
    }
    if has_old_file || !has_installed {
        edited.extend(fresh);
    }
}
