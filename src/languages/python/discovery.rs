//! Whether a package's tests are for unittest, and which files hold them.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use globset::Glob;

use crate::declared::Invocation;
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

/// The options of one `python -m unittest` command of the project's own.
#[derive(Debug, PartialEq)]
struct DeclaredCommand {
    start: Utf8PathBuf,
    pattern: String,
    top: Option<Utf8PathBuf>,
    /// The files or dotted names that it is given in place of `discover`.
    names: Vec<String>,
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
    /// The variables of the project's own command.
    pub vars: Vec<(String, String)>,
}

impl Discovery {
    /// Returns `None` unless unittest can run every test of the package.
    pub fn of(target: Target) -> Option<Self> {
        if has_pytest_settings(target) {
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
        // unittest loads each package that it enters, so even one in the source may hold tests.
        let packages = target.sources().filter(|path| path.ends_with("__init__.py"));
        let mut texts = fs::texts(&target.tree.root, packages);
        texts.retain(|_, text| {
            regex!(r"(?m)^def load_tests\(|^class .*\bTestCase\):").is_match(text)
        });
        files.extend(target.sources().filter(|path| texts.contains_key(*path)));
        texts
            .extend(fs::texts(&target.tree.root, target.test_files().chain(files.iter().copied())));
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
                if path.ends_with("__init__.py") && !files.contains(&path.as_path()) {
                    files.push(path);
                }
            }
        }
        let mut discovery = Self {
            files: BTreeMap::new(),
            vars: own_commands(target).next().map(|own| own.vars.clone()).unwrap_or_default(),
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

pub fn has_pytest_settings(target: Target) -> bool {
    let dirs = target.package.dirs_up_to_root(target.tree);
    dirs.iter().any(|dir| PYTEST_MARKERS.iter().any(|marker| has_marker(dir, marker)))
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
            let is_discovered = may_be_test
                && path.starts_with(&start)
                && pattern.is_match(path.file_name().unwrap_or_default());
            let module = path
                .strip_prefix(&start)
                .unwrap_or(path)
                .with_extension("")
                .as_str()
                .replace('/', ".");
            let is_named = command.names.iter().any(|name| {
                start.join(name) == path || format!("{name}.").starts_with(&format!("{module}."))
            });
            if (is_discovered || is_named) && !files.contains(&path) {
                files.push(path);
            }
        }
    }
    files
}

fn own_commands<'a>(target: Target<'a>) -> impl Iterator<Item = &'a Invocation> {
    target.declared.iter().filter(|own| own.is_of("unittest") && !own.needs_services)
}

fn declared_commands(target: Target) -> Vec<DeclaredCommand> {
    let mut commands = Vec::new();
    for own in own_commands(target) {
        let dir = own.dir.strip_prefix(&target.package.dir).unwrap_or("".into());
        commands.extend(parse_command(dir, &own.command.args));
    }
    commands
}

/// The command runs in the folder `dir` of the package.
fn parse_command(dir: &Utf8Path, arguments: &[String]) -> Option<DeclaredCommand> {
    let mut words = arguments.iter().flat_map(|word| word.split('='));
    let mut command = DeclaredCommand {
        start: dir.to_owned(),
        pattern: DEFAULT_PATTERN.into(),
        top: None,
        names: Vec::new(),
    };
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
            _ if word.starts_with('-') => continue,
            _ => (positions.next().copied().unwrap_or_default(), word),
        };
        match option {
            "-s" | "--start-directory" => command.start = normalize_path(&dir.join(value)),
            "-p" | "--pattern" => command.pattern = value.into(),
            "-t" | "--top-level-directory" => command.top = Some(normalize_path(&dir.join(value))),
            "" => command.names.push(value.into()),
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
    #[case("", Some(("", "test*.py", None)))]
    #[case("discover -p *_test.py", Some(("", "*_test.py", None)))]
    #[case("discover -v -s ./t -t .", Some(("t", "test*.py", Some(""))))]
    #[case("discover t check_*.py", Some(("t", "check_*.py", None)))]
    #[case("discover --pattern=a*.py", Some(("", "a*.py", None)))]
    #[case("discover -s", None)]
    fn a_projects_own_command_is_read(
        #[case] line: &str,
        #[case] expected: Option<(&str, &str, Option<&str>)>,
    ) {
        let expected = expected.map(|(start, pattern, top)| DeclaredCommand {
            start: start.into(),
            pattern: pattern.into(),
            top: top.map(Into::into),
            names: Vec::new(),
        });
        assert_eq!(parse_command("".into(), &shlex::split(line).unwrap()), expected);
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
