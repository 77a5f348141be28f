//! Gives a copy of a JavaScript project a `node_modules` of links to the original's packages.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::environment::NodeEnv;
use crate::languages::ProjectCopy;
use crate::languages::share::RECEIPT;
use crate::sys::fs;

/// Entries of `node_modules` that belong to one copy alone.
const PRIVATE: [&str; 6] =
    [RECEIPT, ".gitignore", ".package-lock.json", ".cache", ".vite", ".vite-temp"];

/// Returns each `node_modules` of the copy.
pub fn share(node: &NodeEnv, copy: &ProjectCopy) -> io::Result<Vec<Utf8PathBuf>> {
    let mut shared = Vec::new();
    for original in module_dirs(node, copy) {
        let Ok(below) = original.strip_prefix(copy.from) else {
            // It lies above the project, where Node also looks.
            let above = copy.to.with_file_name("node_modules");
            if !above.exists() {
                fs::link(&original, &above)?;
            }
            continue;
        };
        let own = copy.to.join(below);
        if copy.begin(&own)? {
            link_packages(&original, &own, copy)?;
            copy.finish(&own)?;
        }
        shared.push(own);
    }
    Ok(shared)
}

fn module_dirs(node: &NodeEnv, copy: &ProjectCopy) -> Vec<Utf8PathBuf> {
    let package_dir =
        copy.from.join(copy.package_dir.strip_prefix(copy.to).unwrap_or(&copy.package_dir));
    let mut dirs = Vec::new();
    // Members are named from the project's root, which may lie anywhere above the package.
    for root in package_dir.ancestors().take_while(|dir| dir.starts_with(copy.from)) {
        dirs.extend(node.members.iter().map(|member| root.join(member).join("node_modules")));
    }
    dirs.extend(node.module_dirs.iter().cloned());
    dirs.retain(|dir| dir.exists());
    dirs
}

fn link_packages(original: &Utf8Path, own: &Utf8Path, copy: &ProjectCopy) -> io::Result<()> {
    for entry in fs::children(original) {
        let name = entry.file_name().unwrap_or_default();
        if PRIVATE.contains(&name) {
            continue;
        }
        if entry.is_file() && !entry.is_symlink() {
            // A package manager rewrites its own files, and pnpm's scripts look beside themselves.
            fs_err::create_dir_all(own)?;
            fs_err::copy(&entry, own.join(name))?;
        } else if name.starts_with('@') || name == ".bin" {
            link_packages(&entry, &own.join(name), copy)?;
        } else {
            fs::link(&link_target(&entry, copy), &own.join(name))?;
        }
    }
    Ok(())
}

/// A member of the workspace is linked to the copy's source, and any other package to the original.
fn link_target(entry: &Utf8Path, copy: &ProjectCopy) -> Utf8PathBuf {
    if let Ok(real) = entry.canonicalize_utf8()
        && let Ok(below) = real.strip_prefix(copy.from)
        && below.iter().all(|part| part != "node_modules")
    {
        return copy.to.join(below);
    }
    entry.to_owned()
}
