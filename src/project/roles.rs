//! Tells source, tests, configuration and vendored code apart.

use std::collections::HashSet;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::config::catalog::{LANGUAGES, LAYOUT, LanguageSpec, Names};
use crate::model::{Role, ToolSettings};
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
    uncounted: Gitignore,
    /// The extensions that the project's own tools check.
    own_extensions: HashSet<String>,
}

impl<'a> Roles<'a> {
    pub fn new(paths: &'a [Utf8PathBuf], tool_settings: &ToolSettings) -> Self {
        let compile = |patterns: &[String]| {
            let mut builder = GitignoreBuilder::new("");
            for pattern in patterns {
                // The patterns were checked when the configuration was read.
                _ = builder.add_line(None, pattern);
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        };
        let folders_holding = |test: &dyn Fn(&str) -> bool| {
            let found = paths.iter().filter(|path| path.file_name().is_some_and(test));
            found.filter_map(|path| path.parent()).collect::<HashSet<_>>()
        };
        let mut homes = folders_holding(&is_manifest);
        let modules = folders_holding(&|name| {
            LANGUAGES.iter().any(|language| language.module_marker.as_deref() == Some(name))
        });
        homes.retain(|dir| !modules.contains(dir));
        homes.insert(Utf8Path::new(""));
        Self {
            homes,
            skipped: folders_holding(&|name| LAYOUT.skipped_if_holding.iter().any(|n| n == name)),
            importable: folders_holding(&|name| {
                LANGUAGES.iter().any(|language| language.importable.matches(name))
            }),
            excluded: compile(&tool_settings.exclude),
            uncounted: compile(&tool_settings.coverage_exclude),
            own_extensions: tool_settings
                .own_tools
                .values()
                .flat_map(|tool| tool.extensions.keys().cloned())
                .collect(),
        }
    }

    /// Returns `None` for a file that is no part of the project.
    pub fn of(&self, path: &Utf8Path) -> Option<Role> {
        let name = path.file_name()?;
        let zone = self.zone(path.parent()?)?;
        // A log may be the output that a test expects.
        let is_expected_log = name.ends_with(".log")
            && regex!("(?i)expect|golden|want|snapshot|testdata/|fixtures?/")
                .is_match(path.as_str());
        if LAYOUT.skipped_files.matches(name) && !is_expected_log {
            return None;
        }
        let language = LanguageSpec::of(path);
        let is_own =
            path.extension().is_some_and(|extension| self.own_extensions.contains(extension));
        let is_code = language.is_some() || is_own || LAYOUT.other_work.matches(name);
        let named = |names: fn(&LanguageSpec) -> &Names| {
            language.is_some_and(|language| names(language).matches(name))
        };
        let is_foreign = match self.excluded.matched_path_or_any_parents(path, false) {
            Match::None => zone == Role::Foreign || named(|language| &language.generated),
            choice => choice.is_ignore(),
        };
        let is_script = named(|language| &language.auxiliary)
            || (named(|language| &language.auxiliary_at_home)
                && self.homes.contains(path.parent()?));
        Some(if is_foreign {
            Role::Foreign
        } else if !is_code {
            if LAYOUT.config_files.matches(name) || is_manifest(name) {
                Role::Config
            } else {
                Role::Data
            }
        } else if matches!(zone, Role::Test | Role::Auxiliary) {
            zone
        } else if named(|language| &language.tests)
            || language.is_some_and(|language| self.is_in_test_folder_of(language, path))
        {
            Role::Test
        } else if is_script || self.uncounted.matched_path_or_any_parents(path, false).is_ignore() {
            Role::Auxiliary
        } else {
            Role::Source
        })
    }

    fn is_in_test_folder_of(&self, language: &LanguageSpec, path: &Utf8Path) -> bool {
        path.ancestors().skip(1).any(|dir| {
            let (Some(name), Some(parent)) = (dir.file_name(), dir.parent()) else { return false };
            let home = if parent.ends_with("src") { parent.parent() } else { Some(parent) };
            language.test_folders.matches(name)
                && home.is_some_and(|home| self.homes.contains(home))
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
            _ if at_home && LAYOUT.vendored_at_home.matches(name) => Role::Foreign,
            Role::Source if LAYOUT.test_folders.matches(name) => Role::Test,
            Role::Source if at_home && LAYOUT.auxiliary_folders.matches(name) => Role::Auxiliary,
            outer => outer,
        })
    }
}

/// A cache, a log or a tool's own folder, by its name alone.
pub fn is_junk(path: &Utf8Path) -> bool {
    path.iter().any(|name| LAYOUT.skipped_folders.matches(name))
        || path.file_name().is_some_and(|name| LAYOUT.skipped_files.matches(name))
}

/// Whether a path is, or lies in, something that a tool or moai-loop itself can make again.
pub fn is_disposable(root: &Path, path: &Path) -> bool {
    let own = regex!(
        r"(^|/)(\.moai/(ralph|cache)(/|$)|\.ralph/(events-[^/]*\.jsonl|current-events|\.gitignore)$)"
    );
    if own.is_match(&path.to_string_lossy()) {
        return true;
    }
    let mut place = root.to_owned();
    let mut is_test_data = false;
    for part in path {
        let name = part.to_string_lossy();
        place.push(part);
        let is_marked = || LAYOUT.skipped_if_holding.iter().any(|mark| place.join(mark).exists());
        // A test's fixture may imitate a node_modules or an environment.
        if name == "__pycache__"
            || (!is_test_data && (LAYOUT.disposable.matches(&name) || is_marked()))
        {
            return true;
        }
        is_test_data |=
            LAYOUT.test_folders.matches(&name) || regex!("^(fixtures?|testdata)$").is_match(&name);
    }
    false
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
            ("src/app/vendor/models.py", Some(Source)),
            ("vendor/six.py", Some(Foreign)),
            ("third_party/ours/a.py", Some(Source)),
            ("README.md", Some(Data)),
            ("coverage/__init__.py", Some(Source)),
            ("build/lib/app/core.py", None),
            ("myenv/pyvenv.cfg", None),
            ("myenv/lib/thing.py", None),
            ("run.log", None),
            ("spec/support/shop.rb", Some(Test)),
            ("spec/shop.py", Some(Source)),
            ("lib/shop/spec/format.rb", Some(Source)),
            ("src/integrationTest/java/Cart.java", Some(Test)),
        ];
        let paths: Vec<Utf8PathBuf> = table.iter().map(|(path, _)| path.into()).collect();
        let roles = Roles::new(
            &paths,
            &ToolSettings {
                exclude: vec!["legacy/".into(), "!third_party/ours".into()],
                ..ToolSettings::default()
            },
        );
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
