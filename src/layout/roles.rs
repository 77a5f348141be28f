use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::config::catalog::{LANGUAGES, LAYOUT, Language};
use crate::model::Role;
use crate::text::regex;

/// Tells the role of each file in one listing.
pub struct Roles<'a> {
    /// The root, and each folder that holds a manifest.
    homes: HashSet<&'a Utf8Path>,
    /// Virtual environments and build caches.
    skipped: HashSet<&'a Utf8Path>,
    /// Folders that are importable code, whatever their name.
    importable: HashSet<&'a Utf8Path>,
    excluded: Gitignore,
}

impl<'a> Roles<'a> {
    pub fn new(paths: &'a [Utf8PathBuf], exclude: &[String]) -> Self {
        let mut patterns = GitignoreBuilder::new("");
        for pattern in exclude {
            _ = patterns.add_line(None, pattern);
        }
        let folders_holding = |test: &dyn Fn(&str) -> bool| {
            let found = paths.iter().filter(|path| path.file_name().is_some_and(test));
            found.filter_map(|path| path.parent()).collect::<HashSet<_>>()
        };
        let mut homes = folders_holding(&is_manifest);
        homes.insert(Utf8Path::new(""));
        Self {
            homes,
            skipped: folders_holding(&|name| LAYOUT.skipped_if_holding.iter().any(|n| n == name)),
            importable: folders_holding(&|name| name == "__init__.py" || name.ends_with(".go")),
            excluded: patterns.build().unwrap_or_else(|_| Gitignore::empty()),
        }
    }

    /// `None` for a file that is no part of the project.
    pub fn of(&self, path: &Utf8Path) -> Option<Role> {
        let name = path.file_name()?;
        let zone = self.zone(path.parent()?)?;
        if LAYOUT.skipped_files.matches(name) {
            return None;
        }
        let language = Language::of(path);
        let is_code = language.is_some() || LAYOUT.other_work.matches(name);
        let named = |names: fn(&Language) -> &_| {
            language
                .map(names)
                .is_some_and(|names: &crate::config::catalog::Names| names.matches(name))
        };
        let is_excluded = self.excluded.matched_path_or_any_parents(path, false).is_ignore();
        Some(if zone == Role::Foreign || is_excluded || named(|language| &language.generated) {
            Role::Foreign
        } else if !is_code {
            let is_config = LAYOUT.config_files.matches(name) || is_manifest(name);
            if is_config { Role::Config } else { Role::Data }
        } else if zone != Role::Source {
            zone
        } else if named(|language| &language.tests) {
            Role::Test
        } else if named(|language| &language.auxiliary) {
            Role::Auxiliary
        } else {
            Role::Source
        })
    }

    /// The role that a folder gives to the code in it.
    pub fn zone(&self, dir: &Utf8Path) -> Option<Role> {
        let (Some(name), Some(parent)) = (dir.file_name(), dir.parent()) else {
            return Some(Role::Source);
        };
        let outer = self.zone(parent)?;
        let at_home = self.homes.contains(parent);
        let is_output =
            at_home && LAYOUT.output_folders.matches(name) && !self.importable.contains(dir);
        if is_output || LAYOUT.skipped_folders.matches(name) || self.skipped.contains(dir) {
            return None;
        }
        Some(match outer {
            _ if LAYOUT.vendored_folders.matches(name) => Role::Foreign,
            Role::Source if LAYOUT.test_folders.matches(name) => Role::Test,
            Role::Source if at_home && LAYOUT.auxiliary_folders.matches(name) => Role::Auxiliary,
            outer => outer,
        })
    }
}

pub fn is_manifest(name: &str) -> bool {
    LANGUAGES.iter().any(|language| language.manifests.matches(name))
}

/// Whether a comment at the top of the file says that a program wrote it.
pub fn is_generated(content: &[u8]) -> bool {
    let top = String::from_utf8_lossy(&content[..content.len().min(1024)]);
    let mut comments =
        top.lines().take(10).filter(|line| regex!(r"^\s*(#|//|/?\*)").is_match(line));
    comments.any(|line| {
        line.to_lowercase().contains("generated")
            && LAYOUT.generated_marks.iter().any(|mark| line.contains(mark))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Role::*;

    #[test]
    fn a_path_tells_its_role() {
        let table = [
            ("pyproject.toml", Some(Config)),
            ("src/app/core.py", Some(Source)),
            ("src/app/docs/render.py", Some(Source)),
            ("src/app/test_core.py", Some(Test)),
            ("tests/helpers.py", Some(Test)),
            ("docs/conf.py", Some(Auxiliary)),
            ("setup.py", Some(Auxiliary)),
            ("src/app/_vendor/six.py", Some(Foreign)),
            ("src/app/api_pb2.py", Some(Foreign)),
            ("legacy/old.py", Some(Foreign)),
            ("README.md", Some(Data)),
            ("coverage/__init__.py", Some(Source)),
            ("build/lib/app/core.py", None),
            ("myenv/pyvenv.cfg", None),
            ("myenv/lib/thing.py", None),
            ("run.log", None),
        ];
        let paths: Vec<Utf8PathBuf> = table.iter().map(|(path, _)| path.into()).collect();
        let roles = Roles::new(&paths, &["legacy/".into()]);
        for (path, role) in table {
            assert_eq!(roles.of(path.into()), role, "{path}");
        }
    }

    #[test]
    fn only_a_comment_marks_a_file_as_generated() {
        assert!(is_generated(b"// Code generated by stringer; DO NOT EDIT.\n"));
        assert!(is_generated(b"# @generated\n"));
        assert!(!is_generated(b"MARK = '@generated'\n"));
        assert!(!is_generated(b"# DO NOT EDIT without asking\n"));
    }
}
