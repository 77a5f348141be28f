//! Maven and Gradle write their output beside each module's source, and Maven cannot be told not to.
//! So they run in a tree where each module is a real folder, and all else is a link to the project.

use std::collections::BTreeSet;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::Tree;
use crate::sys::fs;
use crate::text::regex;

/// The folders that may be modules, and those above them, by their paths from the root.
pub fn real_folders(tree: &Tree, manifests: &[&str]) -> BTreeSet<Utf8PathBuf> {
    let mut folders = BTreeSet::from([Utf8PathBuf::new()]);
    for path in tree.files.keys() {
        // A module of Gradle's needs no manifest, and a manifest among resources is only a sample.
        let module = match regex!("(^|/)src/(main|test|it)/").find(path.as_str()) {
            Some(source) => Some(Utf8Path::new(&path.as_str()[..source.start()])),
            None if manifests.iter().any(|name| path.ends_with(name)) => path.parent(),
            None => None,
        };
        folders.extend(module.into_iter().flat_map(Utf8Path::ancestors).map(Utf8Path::to_owned));
    }
    folders
}

/// Brings the tree at `linked` up to date. The project's own `outputs` folders are not linked.
pub fn update(
    root: &Utf8Path,
    linked: &Utf8Path,
    folders: &BTreeSet<Utf8PathBuf>,
    outputs: &[&str],
) -> io::Result<()> {
    for folder in folders {
        let dir: Utf8PathBuf = linked.join(folder).components().collect();
        if dir.is_symlink() {
            fs_err::remove_file(&dir)?;
        }
        fs_err::create_dir_all(&dir)?;
        for entry in fs::children(&dir) {
            let name = entry.file_name().unwrap_or_default();
            let original = root.join(folder).join(name);
            if outputs.contains(&name) || folders.contains(&folder.join(name)) {
                continue;
            }
            if entry.is_dir() && !entry.is_symlink() {
                fs_err::remove_dir_all(&entry)?;
            } else if !entry.is_symlink() || !original.exists() {
                fs_err::remove_file(&entry)?;
            }
        }
        for original in fs::children(&root.join(folder)) {
            let name = original.file_name().unwrap_or_default();
            if !outputs.contains(&name) && !folders.contains(&folder.join(name)) {
                fs::link(&original, &dir.join(name))?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::fs::Scratch;

    #[test]
    fn a_module_is_real_wherever_it_lies() {
        let entry =
            crate::model::Entry { hash: Default::default(), role: crate::model::Role::Data };
        let paths = [
            "src/core/pom.xml",
            "a/b/src/main/A.java",
            "a/b/src/test/resources/x/pom.xml",
            "docs/a.md",
        ];
        let tree = Tree::new("/p".into(), paths.iter().map(|path| (path.into(), entry)).collect());
        assert_eq!(
            Vec::from_iter(real_folders(&tree, &["pom.xml"])),
            ["", "a", "a/b", "src", "src/core"]
        );
    }

    #[test]
    fn it_follows_the_project_and_never_deletes_through_a_link() {
        let [root, linked] = [(); 2].map(|()| Scratch::new().unwrap());
        for path in ["a/src/A.java", "a/target/old.xml", "b/notes.txt", "gone.txt"] {
            fs::write_atomic(&root.join(path), b"").unwrap();
        }
        let update = |folders: &[&str]| {
            update(&root, &linked, &folders.iter().map(Into::into).collect(), &["target"]).unwrap()
        };
        update(&["", "a"]);
        assert!(linked.join("a/src").is_symlink() && !linked.join("a/target").exists());

        fs::write_atomic(&linked.join("a/target/A.class"), b"").unwrap();
        fs_err::remove_file(root.join("gone.txt")).unwrap();
        update(&["", "a", "b"]);
        assert!(linked.join("a/target/A.class").exists() && !linked.join("gone.txt").is_symlink());
        assert!(linked.join("b/notes.txt").is_symlink());

        update(&[""]);
        assert!(linked.join("a").is_symlink());
        assert_eq!(fs::files_below(&root).len(), 3);
    }
}
