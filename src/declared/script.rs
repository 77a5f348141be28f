//! A named piece of shell in one of the project's files, and what its name says about it.

use regex::Regex;

use crate::text::regex;

/// Stands for a value that only the project's own tooling could fill in.
pub const UNKNOWN: &str = "${UNKNOWN}";

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// The script, target, session, job or hook, such as `lint`.
    pub name: String,
    pub text: String,
    /// The folder that it runs in, from the folder of its file.
    pub dir: String,
    pub vars: Vec<(String, String)>,
    pub needs_services: bool,
    /// Set if it is given the files to check, as pre-commit's hooks are.
    pub file_filter: Option<FileFilter>,
    /// The version of its tool that the project pins, if the file says.
    pub version: Option<String>,
    /// For a shell script of the project's, the command that starts it, as typed at the root.
    pub call: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct FileFilter {
    pub extensions: Vec<String>,
    pub include: Vec<Regex>,
    pub exclude: Vec<Regex>,
}

impl Script {
    pub fn new(name: &str, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), ..Self::default() }
    }
}

impl FileFilter {
    pub fn accepts(&self, path: &camino::Utf8Path) -> bool {
        self.extensions.iter().any(|extension| path.extension() == Some(extension))
            && self.include.iter().all(|pattern| pattern.is_match(path.as_str()))
            && !self.exclude.iter().any(|pattern| pattern.is_match(path.as_str()))
    }
}

/// Whether one of the words in a name, which may be joined by any punctuation, is in the pattern.
fn has_word(name: &str, words: &Regex) -> bool {
    name.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| words.is_match(word))
}

/// Whether the script is for something other than checking, so that nothing in it is a check.
pub fn is_other_work(name: &str) -> bool {
    let other_work = regex!(
        r"(?x-u)^( fix\w* | \w*fix | write | release | publish | deploy | upload | version | bump | watch | dev | start
        | serve | debug | clean | bench\w* | perf | profile | fuzz\w* | mutation | update\w* | upgrade | generate
        | nightly | miri | downstream | examples? | docs? | prepublish\w* | prepack | postinstall | staged )$"
    );
    // A name such as `test-and-release` stands for both.
    let also_checks =
        has_word(name, regex!("^and$")) && has_word(name, regex!("^(tests?|lint|checks?)$"));
    has_word(name, other_work) && !also_checks
}

/// Whether the name says that the script only prepares the machine.
pub fn is_setup_name(name: &str) -> bool {
    let setup = regex!(r"^(install|setup|bootstrap|provision|deps|dependencies)$");
    has_word(name, setup) && !is_check_name(name) && !is_test_name(name)
}

/// Whether the name says that the script only checks, as `lint` does and `format` does not.
pub fn is_check_name(name: &str) -> bool {
    let checking =
        regex!(r"(?-u)^(lint\w*|check\w*|typecheck|types|typing|verify|validate|style|qa)$");
    has_word(name, checking) && !is_other_work(name)
}

pub fn is_test_name(name: &str) -> bool {
    has_word(name, regex!(r"^(pre|post)?(tests?|testenv|specs?|unit)$"))
}

/// Whether the name says that the script needs a browser, a server or the network.
pub fn needs_services(name: &str) -> bool {
    let outside = regex!(
        r"(?x-u)^( e2e | integration\w* | int | browsers? | playwright | cypress | karma | selenium | smoke | live
        | docker | network | online | ui | visual | acceptance | storybook | postgres\w* | mysql | redis )$"
    );
    has_word(name, outside)
}

pub fn is_ci_file(path: &camino::Utf8Path) -> bool {
    path.starts_with(".github/workflows") || path.ends_with(".gitlab-ci.yml")
}
