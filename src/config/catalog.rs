//! Languages, tools and advice: data that ships inside the binary.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use camino::Utf8Path;
use globset::{Glob, GlobSet};
use serde::Deserialize;

use super::ConfigFile;
use crate::model::{Finding, ToolSpec};

/// Reads a YAML file of `config/` when it is first used.
macro_rules! embedded {
    ($file:literal) => {
        LazyLock::new(|| {
            $crate::config::read_yaml($file, include_str!(concat!("../../config/", $file)))
                .unwrap_or_else(|error| panic!("{error}"))
        })
    };
}

pub(super) use embedded;

pub static LANGUAGES: LazyLock<Vec<LanguageSpec>> = embedded!("languages.yaml");
pub static LAYOUT: LazyLock<Layout> = embedded!("layout.yaml");
pub static TOOLS: LazyLock<BTreeMap<String, ToolSpec>> = embedded!("tools.yaml");
pub static CLIENTS: LazyLock<BTreeMap<String, super::hook_config::HookConfig>> =
    embedded!("clients.yaml");

pub static WATCHED: LazyLock<BTreeMap<String, Vec<SettingsPlace>>> = embedded!("watched.yaml");
pub static PROGRAMS: LazyLock<BTreeMap<String, ProgramSpec>> = embedded!("programs.yaml");
pub static LOOSENING_PHRASES: LazyLock<Vec<LooseningPhrases>> = embedded!("loosening_phrases.yaml");
pub static ADVICE: LazyLock<Vec<Advice>> = embedded!("advice.yaml");

/// Reads the files that judging a measurement needs, for a caller that has time to spare.
pub fn preload() {
    LazyLock::force(&ADVICE);
    LazyLock::force(&LAYOUT);
    LazyLock::force(&LOOSENING_PHRASES);
    LazyLock::force(&WATCHED);
}

pub const PRESETS: [(&str, &str); 5] = [
    ("feature", include_str!("../../config/presets/feature.yaml")),
    ("bugfix", include_str!("../../config/presets/bugfix.yaml")),
    ("tdd", include_str!("../../config/presets/tdd.yaml")),
    ("refactor", include_str!("../../config/presets/refactor.yaml")),
    ("review", include_str!("../../config/presets/review.yaml")),
];

/// The built-in ast-grep rules. One for JavaScript is repeated for TypeScript and TSX, since
/// ast-grep takes those for other languages.
pub fn built_in_rules(security: bool, quality: bool) -> Vec<ConfigFile> {
    const FOR_JAVASCRIPT: &str = "language: javascript";
    let mut sets = Vec::new();
    if security {
        sets.push(include_str!("../../config/rules/security.yaml"));
    }
    if quality {
        sets.push(include_str!("../../config/rules/quality.yaml"));
    }
    let mut texts = Vec::new();
    for rule in sets.iter().flat_map(|set| set.split("\n---\n")) {
        texts.push(rule.to_owned());
        if rule.contains(FOR_JAVASCRIPT) {
            texts.push(rule.replace(FOR_JAVASCRIPT, "language: typescript"));
            texts.push(rule.replace(FOR_JAVASCRIPT, "language: tsx"));
        }
    }
    texts.into_iter().map(|text| ConfigFile { name: "the built-in rules".into(), text }).collect()
}

/// An entry of `config/languages.yaml`, which explains the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LanguageSpec {
    pub name: String,
    pub extensions: BTreeMap<String, String>,
    pub manifests: Names,
    pub weak_manifests: Names,
    pub manifest_optional: bool,
    pub loose_if_alone: bool,
    pub workspaces: Vec<String>,
    pub module_marker: Option<String>,
    pub importable: Names,
    pub toolchain: Option<String>,
    pub variables: Vec<String>,
    pub tests: Names,
    pub test_folders: Names,
    pub tests_need_listing: bool,
    pub installs_into: Option<String>,
    pub test_setup: Names,
    pub auxiliary: Names,
    pub auxiliary_at_home: Names,
    pub generated: Names,
    pub checkers: Vec<String>,
    pub linters: Vec<String>,
    pub fixers: Vec<String>,
    pub test_commands: Vec<String>,
    pub install: String,
    pub syntax_check: BTreeMap<String, Vec<String>>,
    pub yields_to_own_tools: bool,
    pub usual_commands: Option<UsualCommands>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UsualCommands {
    pub check: String,
    pub test: String,
}

impl LanguageSpec {
    pub fn of(path: &Utf8Path) -> Option<&'static Self> {
        Self::of_extension(path.extension()?)
    }

    pub fn of_extension(extension: &str) -> Option<&'static Self> {
        LANGUAGES.iter().find(|language| language.extensions.contains_key(extension))
    }

    /// Whether a checker that the project adds is used in place of the built-in ones.
    pub fn is_open_to_own_tools(&self) -> bool {
        self.checkers.is_empty() || self.yields_to_own_tools
    }

    pub fn owns(&self, path: &Utf8Path) -> bool {
        self.protocol_id(path).is_some()
    }

    /// What the Language Server Protocol calls the file's language.
    pub fn protocol_id(&self, path: &Utf8Path) -> Option<&str> {
        self.extensions.get(path.extension()?).map(String::as_str)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub skipped_folders: Names,
    pub skipped_if_holding: Vec<String>,
    pub output_folders: Names,
    pub skipped_files: Names,
    pub disposable: Names,
    pub vendored_folders: Names,
    pub vendored_at_home: Names,
    pub test_folders: Names,
    pub auxiliary_folders: Names,
    pub config_files: Names,
    pub other_work: Names,
    pub suppression_lists: Names,
    pub generated_marks: Vec<String>,
}

/// An entry of `config/programs.yaml`, which explains the fields.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProgramSpec {
    pub starts: Vec<String>,
    pub purpose: Purpose,
    pub toolchain: Option<String>,
    pub check_flag: Option<String>,
    pub drop: Vec<String>,
    pub add: Vec<String>,
    pub unless: Vec<String>,
    pub fails_by_output: bool,
    pub to_list_all: Vec<String>,
    pub checks_types: bool,
    pub writes_if_set: Vec<String>,
    pub writes: bool,
    pub writes_with: Vec<String>,
    pub configured_by: Vec<String>,
    pub enters_environments: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Checks,
    Formats,
    Tests,
    Services,
    Acts,
    Helps,
    #[default]
    Unknown,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Advice {
    pub kind: String,
    pub codes: Vec<String>,
    pub action: String,
}

impl Advice {
    pub fn kind_of(finding: &Finding) -> Option<&'static str> {
        Self::find(finding.code.as_deref()).map(|(_, advice)| advice.kind.as_str())
    }

    /// The entry for a code, and its place in the table.
    pub fn find(code: Option<&str>) -> Option<(usize, &'static Self)> {
        let code = code?;
        ADVICE.iter().enumerate().find(|(_, advice)| advice.codes.iter().any(|known| known == code))
    }
}

/// An entry of `config/loosening_phrases.yaml`, which explains the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LooseningPhrases {
    pub tool: String,
    pub files: Names,
    pub runs_tests: bool,
    pub overrides: bool,
    pub added: Option<String>,
    pub removed: Option<String>,
    pub lowered: Option<String>,
    pub raised: Option<String>,
}

impl LooseningPhrases {
    /// The entry for a build file or a runner's settings, if the file is one.
    pub fn of_test_settings(path: &Utf8Path) -> Option<&'static Self> {
        let name = path.file_name()?;
        LOOSENING_PHRASES.iter().find(|phrases| phrases.runs_tests && phrases.files.matches(name))
    }
}

/// Where a tool keeps its settings: `FILE` or `FILE#SECTION`.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct SettingsPlace {
    file: String,
    pub section: String,
}

impl From<String> for SettingsPlace {
    fn from(text: String) -> Self {
        let (file, section) = text.split_once('#').unwrap_or((&text, ""));
        Self { file: file.into(), section: section.into() }
    }
}

impl SettingsPlace {
    /// Case is ignored, since on macOS a tool also finds its file under another spelling.
    pub fn is_in(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let file = self.file.to_ascii_lowercase();
        file.split_once('*')
            .map_or(file == name, |(start, end)| name.starts_with(start) && name.ends_with(end))
    }

    /// The file's name, taking `name` where that fits its pattern.
    pub fn file_like<'a>(&'a self, name: &'a str) -> &'a str {
        if self.is_in(name) { name } else { &self.file }
    }
}

/// Glob patterns for the name of a file or folder.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Names {
    globs: Vec<Glob>,
    /// A command needs few of the catalog's many lists, so each is compiled when it is first used.
    compiled: OnceLock<GlobSet>,
}

impl Names {
    pub fn matches(&self, name: &str) -> bool {
        let compile = || GlobSet::new(&self.globs).expect("a set of patterns of a modest size");
        self.compiled.get_or_init(compile).is_match(name)
    }
}

impl TryFrom<Vec<String>> for Names {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let glob =
            |pattern: &String| globset::GlobBuilder::new(pattern).empty_alternates(true).build();
        let globs: Vec<Glob> = patterns.iter().map(glob).collect::<Result<_, _>>()?;
        Ok(Self { globs, compiled: OnceLock::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::preset;

    #[test]
    fn every_tool_that_a_language_names_exists() {
        for language in LANGUAGES.iter() {
            for name in language.checkers.iter().chain(&language.linters).chain(&language.fixers) {
                assert!(TOOLS.contains_key(name), "{name}");
            }
        }
    }

    #[test]
    fn every_hat_of_every_preset_can_be_reached() {
        for (name, _) in PRESETS {
            let mut remarks = preset(name).unwrap().driving.remarks;
            remarks.retain(|remark| !remark.contains("no hat takes build.blocked from"));
            assert_eq!(remarks, [""; 0]);
        }
    }

    #[test]
    fn no_code_belongs_to_two_kinds() {
        for (place, advice) in ADVICE.iter().enumerate() {
            for code in &advice.codes {
                assert_eq!(Advice::find(Some(code)).unwrap().0, place, "{code}");
            }
        }
    }
}

/// `config/limits.yaml`, which explains the fields.
#[derive(Deserialize)]
pub struct LimitWordings {
    pub limits: Vec<String>,
    pub resets: Vec<String>,
}

pub static LIMIT_WORDINGS: LazyLock<LimitWordings> = embedded!("limits.yaml");
