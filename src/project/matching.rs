//! Matches the paths in a report, which may be from another machine, to the project's files.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::LAYOUT;
use crate::model::Tree;
use crate::text::normalize_path;

/// Finds the project's file for a path that was written on another machine, from another folder,
/// or as an import path.
pub struct PathMatcher<'a> {
    tree: &'a Tree,
    by_name: HashMap<&'a str, Vec<&'a Utf8Path>>,
}

impl<'a> PathMatcher<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for path in tree.files.keys() {
            by_name.entry(path.file_name().unwrap_or_default()).or_default().push(path.as_path());
        }
        Self { tree, by_name }
    }

    /// `roots` are folders that `written` may start from, the likeliest first.
    pub fn find(&self, written: &Utf8Path, roots: &[Utf8PathBuf]) -> Option<&'a Utf8Path> {
        let written = Utf8PathBuf::from(written.as_str().replace('\\', "/"));
        let namesakes = self.by_name.get(written.file_name()?)?;
        let spellings = || {
            roots
                .iter()
                .map(|root| normalize_path(&root.join(&written)))
                .chain([normalize_path(&written)])
        };
        let exact = spellings()
            .find_map(|path| self.tree.files.get_key_value(&self.tree.locate("".into(), &path)?));
        if let Some((path, _)) = exact {
            return Some(path);
        }
        if written.iter().any(|name| matches!(name, "node_modules" | "site-packages" | ".cargo")) {
            return None;
        }
        spellings().find_map(|path| {
            // The longest of the project's paths that it ends with, else the only one that ends
            // with it.
            let inside = namesakes
                .iter()
                .filter(|own| path.ends_with(own) && !is_copy(&path, own))
                .max_by_key(|own| own.as_str().len());
            let mut around = namesakes.iter().filter(|own| own.ends_with(&path));
            match (inside, around.next(), around.next()) {
                (Some(own), ..) | (None, Some(own), None) => Some(*own),
                _ => None,
            }
        })
    }
}

/// Whether `path` is a built or vendored namesake of the project's `own`.
fn is_copy(path: &Utf8Path, own: &Utf8Path) -> bool {
    let above: Vec<&str> = path.iter().rev().skip(own.iter().count()).collect();
    let is_output = above.first().is_some_and(|name| LAYOUT.output_folders.matches(name))
        && (path.is_relative() || above[0] == "dist");
    is_output
        || above.iter().any(|name| {
            LAYOUT.vendored_folders.matches(name) || LAYOUT.vendored_at_home.matches(name)
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Entry, Hash, Role};

    #[test]
    fn paths_from_elsewhere_find_their_files() {
        let files =
            ["a.go", "util/a.go", "src/main/java/com/x/A.java", "p/src/index.js", "q/src/index.js"];
        let entry = Entry { hash: Hash::of(""), role: Role::Source };
        let tree = Tree::new("/here".into(), files.map(|path| (path.into(), entry)).into());
        let table = [
            ("/here/util/a.go", "", Some("util/a.go")),
            ("example.com/m/util/a.go", "", Some("util/a.go")),
            ("example.com/m/a.go", "", Some("a.go")),
            ("com/x/A.java", "", Some("src/main/java/com/x/A.java")),
            ("C:\\ci\\p\\src\\index.js", "", Some("p/src/index.js")),
            ("src/index.js", "/ci/work/q", Some("q/src/index.js")),
            ("src/index.js", "", None),
            ("dist/a.go", "", None),
            ("/ci/vendor/other/a.go", "", None),
            ("/ci/node_modules/p/src/index.js", "", None),
        ];
        for (written, root, expected) in table {
            assert_eq!(
                PathMatcher::new(&tree).find(written.into(), &[root.into()]).map(Utf8Path::as_str),
                expected,
                "{written}"
            );
        }
    }
}
