//! Whether a package's tests are for unittest, and which files hold them.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use globset::Glob;

use crate::languages::Target;
use crate::model::Role;
use crate::project::has_marker;
use crate::sys::fs;
use crate::text::{normalize_path, regex};

const DEFAULT_PATTERN: &str = "test*.py";

const PYTEST_MARKERS: [&str; 7] = [
    "conftest.py",
    "pytest.ini",
    "pytest.toml",
    ".pytest.ini",
    "pyproject.toml#[tool.pytest",
    "tox.ini#[pytest]",
    "setup.cfg#[tool:pytest]",
];

/// The files in which a project may write down how its tests are run.
const COMMAND_FILES: [&str; 8] = [
    "tox.ini",
    "Makefile",
    "justfile",
    "pyproject.toml",
    "setup.cfg",
    "Pipfile",
    ".gitlab-ci.yml",
    ".github/workflows/*",
];

/// The options of one `python -m unittest` command of the project's own.
#[derive(Debug, PartialEq)]
struct DeclaredCommand {
    start: Utf8PathBuf,
    pattern: String,
    top: Option<Utf8PathBuf>,
}

/// A package's unittest tests. Paths are from the package's folder.
pub struct Discovery {
    /// The test files, by the folder that they are imported from.
    pub files: BTreeMap<Utf8PathBuf, Vec<Utf8PathBuf>>,
    /// The pattern that a `load_tests` function is given.
    pub pattern: String,
    /// The folders that the project's own command puts on the module search path.
    pub search_path: Vec<Utf8PathBuf>,
    /// Whether pytest would run other tests than the project itself does.
    pub differs_from_pytest: bool,
}

impl Discovery {
    /// Returns `None` unless unittest can run every test of the package.
    pub fn of(target: Target) -> Option<Self> {
        let dirs = target.package.dirs_up_to_root(target.tree);
        if dirs.iter().any(|dir| PYTEST_MARKERS.iter().any(|marker| has_marker(dir, marker))) {
            return None;
        }
        let commands = declared_commands(target);
        let mut files = files_named_by(target, &commands);
        if files.is_empty() {
            files = target
                .code()
                .filter(|(path, role)| has_usual_name(target, path, *role))
                .map(|(path, _)| path)
                .collect();
        }
        let texts = fs::texts(&target.tree.root, target.test_files().chain(files.iter().copied()));
        let uses_unittest = texts.values().any(|text| text.contains("unittest"));
        if !uses_unittest
            || texts.iter().any(|(path, text)| {
                needs_another_runner(path, text, files.contains(&path.as_path()))
            })
        {
            return None;
        }

        // A package's `load_tests` may find files by a pattern of its own.
        let mut has_load_tests = false;
        for (path, text) in &texts {
            if regex!(r"(?m)^def load_tests\(").is_match(text) {
                has_load_tests = true;
                if path.ends_with("__init__.py") {
                    files.push(path);
                }
            }
        }
        let mut discovery = Self {
            files: BTreeMap::new(),
            pattern: commands
                .first()
                .map_or(DEFAULT_PATTERN, |command| &command.pattern)
                .to_owned(),
            search_path: commands
                .iter()
                .map(|command| command.top.as_ref().unwrap_or(&command.start).clone())
                .collect(),
            differs_from_pytest: has_load_tests
                || !commands.is_empty()
                || !files.iter().all(|path| is_collected_by_pytest(path)),
        };
        for file in files.into_iter().filter_map(|path| target.own_file(path)) {
            discovery.files.entry(import_root(target, file)).or_default().push(file.to_owned());
        }
        Some(discovery)
    }
}

/// The nearest folder above a file that is not a Python package.
fn import_root(target: Target, file: &Utf8Path) -> Utf8PathBuf {
    let mut dirs = file.ancestors().skip(1);
    let root = dirs.find(|dir| !target.dir().join(dir).join("__init__.py").exists());
    root.unwrap_or("".into()).to_owned()
}

fn is_collected_by_pytest(path: &Utf8Path) -> bool {
    regex!(r"^test_.*\.py$|_test\.py$").is_match(path.file_name().unwrap_or_default())
}

/// A `test.py` deeper in the source is more often a module of helpers for the package's users.
fn has_usual_name(target: Target, path: &Utf8Path, role: Role) -> bool {
    let is_named_as_test =
        regex!(r"^test.*\.py$|_test\.py$").is_match(path.file_name().unwrap_or_default());
    (role == Role::Test && is_named_as_test) || path == target.package.dir.join("test.py")
}

/// unittest would pass over a test that is a plain function or a plain class, and say nothing.
fn needs_another_runner(path: &Utf8Path, text: &str, holds_tests: bool) -> bool {
    let imports_runner =
        regex!(r"(?m)^\s*(import|from) (pytest|django\.test|rest_framework\.test)\b")
            .is_match(text);
    path.ends_with("conftest.py") || imports_runner || (holds_tests && has_plain_test(text))
}

fn has_plain_test(text: &str) -> bool {
    // By an old convention, `test_suite` returns a module's suite and is no test itself.
    let mut functions = regex!(r"(?m)^(?:async )?def (test\w*)\(").captures_iter(text);
    if functions.any(|found| &found[1] != "test_suite") {
        return true;
    }
    // A plain class that another inherits from is a mixin, and its tests run there.
    let mut bases = Vec::new();
    for found in regex!(r"(?m)^\s*class \w+\(([^)]*)\)").captures_iter(text) {
        let (_, [list]) = found.extract();
        bases.extend(list.split(',').map(str::trim));
    }
    let mut classes = regex!(r"(?m)^class (Test\w*)(?:\((?:object)?\))?:").captures_iter(text);
    classes.any(|found| !bases.contains(&&found[1]))
}

fn files_named_by<'a>(target: Target<'a>, commands: &[DeclaredCommand]) -> Vec<&'a Utf8Path> {
    let mut files = Vec::new();
    for command in commands {
        let Ok(pattern) = Glob::new(&command.pattern).map(|glob| glob.compile_matcher()) else {
            continue;
        };
        let start = target.package.dir.join(&command.start);
        for (path, role) in target.code() {
            // The default pattern also fits source, such as `testing.py`.
            let may_be_test =
                command.pattern != DEFAULT_PATTERN || has_usual_name(target, path, role);
            if may_be_test
                && path.starts_with(&start)
                && pattern.is_match(path.file_name().unwrap_or_default())
                && !files.contains(&path)
            {
                files.push(path);
            }
        }
    }
    files
}

fn declared_commands(target: Target) -> Vec<DeclaredCommand> {
    let mut commands = Vec::new();
    for file in COMMAND_FILES.iter().flat_map(|pattern| fs::glob(&target.dir(), pattern)) {
        commands.extend(fs::read_text(&file).unwrap_or_default().lines().filter_map(parse_command));
    }
    commands
}

fn parse_command(line: &str) -> Option<DeclaredCommand> {
    let rest = regex!(r"^[^#]*-m unittest\b([^;&|#]*)").captures(line)?.get(1)?.as_str();
    let mut words = rest
        .split([' ', '\t', '='])
        .map(|word| word.trim_matches(['"', '\'', ',', ']']))
        .filter(|word| !word.is_empty());
    let mut command =
        DeclaredCommand { start: Utf8PathBuf::new(), pattern: DEFAULT_PATTERN.into(), top: None };
    // `discover` takes its start, its pattern and its top folder by position too.
    let mut positions = [].iter();
    while let Some(word) = words.next() {
        let (option, value) = match word {
            "discover" => {
                positions = ["-s", "-p", "-t"].iter();
                continue;
            }
            "-s"
            | "--start-directory"
            | "-p"
            | "--pattern"
            | "-t"
            | "--top-level-directory"
            | "-k" => (word, words.next()?),
            _ if word.starts_with(['-', '{', '$']) => continue,
            _ => (positions.next().copied().unwrap_or_default(), word),
        };
        match option {
            "-s" | "--start-directory" => command.start = normalize_path(value.into()),
            "-p" | "--pattern" => command.pattern = value.into(),
            "-t" | "--top-level-directory" => command.top = Some(normalize_path(value.into())),
            _ => {}
        }
    }
    Some(command)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("\tpython -m unittest", Some(("", "test*.py", None)))]
    #[case("commands = python -m unittest discover -p *_test.py {posargs}", Some(("", "*_test.py", None)))]
    #[case("- run: coverage run -m unittest discover -v -s ./t -t . && x", Some(("t", "test*.py", Some(""))))]
    #[case("test = \"python -m unittest discover t 'check_*.py'\"", Some(("t", "check_*.py", None)))]
    #[case("python3 -m unittest discover --pattern='a*.py'", Some(("", "a*.py", None)))]
    #[case("python -m unittest tests.test_a", Some(("", "test*.py", None)))]
    #[case("# python -m unittest", None)]
    fn a_projects_own_command_is_read(
        #[case] line: &str,
        #[case] expected: Option<(&str, &str, Option<&str>)>,
    ) {
        let expected = expected.map(|(start, pattern, top)| DeclaredCommand {
            start: start.into(),
            pattern: pattern.into(),
            top: top.map(Into::into),
        });
        assert_eq!(parse_command(line), expected);
    }

    #[rstest]
    #[case("class TestA(unittest.TestCase):\n    def test_a(self): pass", false)]
    #[case("def test_a(): pass", true)]
    #[case("class TestA:\n    def test_a(self): pass", true)]
    #[case("class TestMixin:\n    pass\nclass A(TestMixin, TestCase): pass", false)]
    #[case("def test_suite(): pass", false)]
    #[case("class A(TestCase):\n    def test_a(self): pass\ndef test_a(): pass", true)]
    #[case("def test_a(): pass\nif __name__ == '__main__':\n    test_a()", true)]
    #[case("# TestA checks sums.\nclass TestA:\n    def test_a(self): pass", true)]
    #[case("import pytest", true)]
    #[case("from django.test import TestCase", true)]
    fn a_test_that_unittest_would_miss_needs_another_runner(
        #[case] text: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(needs_another_runner("test_a.py".into(), text, true), expected);
    }
}
