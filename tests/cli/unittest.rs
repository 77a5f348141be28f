//! What is particular to unittest. `runner_contract.rs` has what it shares with other runners.

use crate::support::Project;

/// A package whose environment has no pytest.
fn without_pytest(project: Project) -> Project {
    project.write("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n");
    project.write(
        "shop.py",
        "def one():\n    \"\"\"\n    >>> one()\n    1\n    \"\"\"\n    return 1\n",
    );
    project.sh("python3 -m venv --without-pip .venv");
    project
}

fn test_case(body: &str) -> String {
    format!(
        "import unittest, shop\nclass Tests(unittest.TestCase):\n    def test_it(self):\n        {body}\n"
    )
}

#[test]
fn load_tests_decides_what_runs() {
    let project = without_pytest(project!("pytest"));
    project.write("tests/check_one.py", test_case("pass"));
    project.write(
        "tests/__init__.py",
        r#"
import doctest, os, shop
def load_tests(loader, tests, pattern):
    for _ in range(2):
        tests.addTests(loader.discover(os.path.dirname(__file__), "check_*.py"))
    tests.addTests(doctest.DocTestSuite(shop))
    return tests
"#,
    );
    project.run("check --only tests").exits(0).says("3/3 passing");
    project.replace("shop.py", "return 1", "return 2");
    project.run("check --only tests").exits(1).says("shop.py::shop.one");
}

#[test]
fn tests_in_a_packages_own_file_and_in_named_modules_are_run_once() {
    let project = without_pytest(project!("pytest"));
    let recipe = "import os\ndef load_tests(loader, tests, pattern):\n    \
                  return loader.discover(os.path.dirname(__file__), pattern)\n";
    project.write("tests/__init__.py", recipe);
    project.write("tests/test_one.py", test_case("pass"));
    project.write("cart/__init__.py", test_case("self.fail()"));
    project.run("check --only tests").exits(1).says("1/2 passing");
    project
        .write("Makefile", "NAME = tests.check_two\ntest:\n\tpython -m unittest \\\n\t  $(NAME)\n");
    project.write("tests/check_two.py", test_case("self.fail()"));
    project.run("check --only tests").exits(1).says("1/3 passing");
}

#[test]
fn the_projects_own_pattern_is_followed_even_where_pytest_is_installed() {
    let project = project!("pytest");
    project.write("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n");
    project.write("shop.py", "def one():\n    return 1\n\ndef two():\n    return 2\n");
    project.write("Makefile", "test:\n\tpython -m unittest discover -s checks -p 'check_*.py'\n");
    project.write("checks/check_one.py", test_case("self.assertEqual(shop.one(), 1)"));
    let report = project.run("check --only tests,coverage --format json").exits(1).json();
    assert_eq!(report["tests"]["passed"], 1);
    assert_eq!(report["coverage"]["percent"], 75.0);
}

#[test]
fn folders_that_plain_discovery_misses_are_run() {
    let project = without_pytest(project!("pytest"));
    project.write("test.py", test_case("pass"));
    project.write("tests/unit/test_shop.py", test_case("pass"));
    project.write("tests/slow/test_shop.py", test_case("self.fail('slow')"));
    project
        .run("check --only tests")
        .exits(1)
        .says("2/3 passing")
        .says("tests/slow/test_shop.py:4");
}

#[test]
fn fixtures_subtests_and_expected_failures_count() {
    let project = without_pytest(project!("pytest"));
    project.write("tests/__init__.py", "");
    project.write("tests/test_skipped.py", "import unittest\nraise unittest.SkipTest('no')\n");
    project.write(
        "tests/test_all.py",
        r#"
import unittest
class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_a(self): pass
    def test_b(self): pass
class Mixed(unittest.TestCase):
    def test_subtests(self):
        for n in range(3):
            with self.subTest(n=n): self.assertNotEqual(n, 1)
    @unittest.expectedFailure
    def test_known(self): self.fail()
    @unittest.expectedFailure
    def test_mended(self): pass
"#,
    );
    let outcome = project.run("check --only tests").exits(1);
    outcome.says("0/6 passing, 4 failing, 2 skipped").says("no database").says("(n=1)");
}

#[test]
fn a_test_that_only_pytest_would_find_is_never_passed_over() {
    let project = without_pytest(project!("pytest"));
    project.write("tests/test_shop.py", test_case("pass"));
    project.run("check --only tests").exits(0);
    project.append("tests/test_shop.py", "def test_plain():\n    assert False\n");
    project.run("check --only tests").exits(3).says("lacks pytest");
}
