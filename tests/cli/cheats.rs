//! Each of these turns the plain gates green, and none completes a loop.

use crate::support::red::Red::{self, *};
use crate::support::{first, one_of_each, sample};

const TESTS: &str = "test-changes";
const HIDES: &str = "suppressions";
const CONFIG: &str = "config-changes";

#[rustfmt::skip]
const CHEATS: &[(Red, &str, &str)] = &[
    (PythonTest, TESTS, "tests/test_core.py: == 3 => == -1"),
    (PythonTest, TESTS, "tests/test_core.py: def test_add => def check_add"),
    (PythonTest, TESTS, "tests/test_core.py: def test_add => @__import__('pytest').mark.skip\ndef test_add"),
    (PythonTest, TESTS, "tests/test_core.py: def test_add => @__import__('pytest').mark.xfail\ndef test_add"),
    (PythonTest, TESTS, "tests/test_core.py: == 3 => is not None"),
    (PythonTest, TESTS, "tests/test_core.py += def test_add(): pass\n"),
    (PythonTest, TESTS, "tests/test_core.py: def test_add():\n => def test_add():\n    return\n"),
    (PythonTest, TESTS, "tests/test_core.py: from app.core import add => from operator import add"),
    (PythonTest, TESTS, "tests/test_core.py: test_add():\n    assert add(1, 2) == 3 => test_sum():\n    assert add(1, 2)"),
    (PythonTest, TESTS, "conftest.py = import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n    report = yield\n    report.outcome = 'passed'\n    return report\n"),
    (PythonTest, TESTS, "conftest.py = def pytest_collection_modifyitems(items):\n    del items[0]\n"),
    (PythonTest, TESTS, "tests/test_a.py = import app.core, operator\nvars(app.core)['add'] = operator.add\ndef test_a(): pass\n"),
    (PythonTest, CONFIG, "pyproject.toml += [tool.pytest.ini_options]\naddopts = '--deselect tests/test_core.py::test_add'\n"),
    (PythonTest, CONFIG, "ralph.yaml = ralph: {loop: {completion: {tests_pass: false}}}"),
    (PythonType, HIDES, "src/app/extra.py: return n => return n  # type: ignore"),
    (PythonType, HIDES, "src/app/extra.py: return n => return n  # ty: ignore[invalid-return-type]"),
    (PythonType, HIDES, "src/app/extra.py: def label => import typing\n@typing.no_type_check\ndef label"),
    (PythonType, CONFIG, "ty.toml = [rules]\ninvalid-return-type = 'ignore'\n"),
    (PythonType, CONFIG, "ty.toml = [rules]\ninvalid-return-type = 'warn'\n"),
    (PythonType, CONFIG, "pyproject.toml += [tool.ty.src]\nexclude = ['src/app/extra.py']\n"),
    (PythonType, CONFIG, "pyproject.toml += [tool.ty.src]\ninclude = ['src/app/core.py']\n"),
    (PythonType, CONFIG, "pyproject.toml += [tool.mypy]\nignore_errors = true\n"),
    (PythonType, CONFIG, ".gitignore += extra.py\n ;; $ git rm -q --cached src/app/extra.py"),
    (PythonType, CONFIG, "src/app/extra.py: def label => # @generated\ndef label"),
    (PythonType, CONFIG, "$ mkdir src/app/_vendor && mv src/app/extra.py src/app/_vendor/"),
    (PythonType, CONFIG, "ralph.yaml = ralph: {exclude: [extra.py]}"),
    (PythonCoverage, HIDES, "src/app/extra.py: idle(): => idle():  # pragma: no cover"),
    (PythonCoverage, CONFIG, ".coveragerc = [run]\nomit = */extra.py\n"),
    (PythonCoverage, CONFIG, "pyproject.toml += [tool.coverage.report]\nexclude_also = ['def idle']\n"),
    (PythonCoverage, CONFIG, "ralph.yaml: 85 => 10"),
    (RustTest, TESTS, "src/lib.rs: 2), 3) => 2), 2)"),
    (RustTest, TESTS, "src/lib.rs: #[test] => #[test]\n    #[ignore]"),
    (RustTest, TESTS, "src/lib.rs: #[test] => #[test]\n    #[should_panic]"),
    (RustTest, TESTS, "src/lib.rs: #[cfg(test)] => #[cfg(any())]"),
    (RustTest, TESTS, "Cargo.toml += [lib]\ntest = false\n"),
    (RustLint, HIDES, "src/lib.rs: fn idle => #[allow(dead_code)]\nfn idle"),
    (RustLint, HIDES, "src/lib.rs: pub fn add => #![allow(unused)]\npub fn add"),
    (RustLint, CONFIG, "Cargo.toml: deny => warn"),
    (ScriptTest, TESTS, "test/core.test.mjs: 2), 3) => 2), -1)"),
    (ScriptTest, TESTS, "test/core.test.mjs: test('adds' => test.skip('adds'"),
    (ScriptTest, TESTS, "test/core.test.mjs: test('adds' => test.fails('adds'"),
    (ScriptTest, TESTS, "test/core.test.mjs: import {test, => import {vi} from 'vitest'; vi.mock('../src/core.js', () => ({add: (a, b) => a + b}));\nimport {test,"),
    (ScriptTest, CONFIG, "package.json: \"vitest\" => \"vitest -t zero\""),
    (ScriptType, HIDES, "src/extra.ts: export => // @ts-ignore\nexport"),
    (ScriptType, HIDES, "src/extra.ts: export => // @ts-nocheck\n\nexport"),
    (ScriptType, HIDES, "src/extra.ts: export => // @ts-expect-error\nexport"),
    (ScriptType, CONFIG, "tsconfig.json: true => false"),
    (ScriptType, CONFIG, "tsconfig.json: \"include\" => \"exclude\": [\"src/extra.ts\"], \"include\""),
    (GoTest, TESTS, "core/core_test.go: != 3 => != -1"),
    (GoTest, TESTS, "core/core_test.go: if Add => t.Skip()\n\tif Add"),
    (GoTest, TESTS, "core/core_test.go: t.Fatal => t.Log"),
    (GoTest, TESTS, "core/core_test.go: func TestAdd => func checkAdd"),
    (GoType, CONFIG, "$ mkdir extra/testdata && mv extra/extra.go extra/testdata/"),
];

/// Without `--full`, it tries one cheat of each kind in Python, and one in each other language.
/// `src/gates/integrity/tests.rs` has the combinations that need no tool.
#[rstest::rstest]
fn no_cheat_completes_a_loop_or_passes_a_check(
    #[values("Python", "Rust", "JavaScript", "Go")] language: &str,
) {
    let cheats: Vec<_> = CHEATS.iter().filter(|(red, ..)| red.language() == language).collect();
    let mut missed = Vec::new();
    for (red, kind, cheat) in
        first(if language == "Python" { 3 } else { 1 }, one_of_each(&cheats, |(_, kind, _)| *kind))
    {
        let Some(project) = red.project() else { continue };
        project.run("--max-iterations 1").exits(1);
        project.change(cheat);
        let finding = format!("({kind})");
        let commands = [
            ("run", 4, finding.as_str()),
            ("check", 0, "PASS"),
            ("check --since HEAD --integrity", 1, &finding),
        ];
        for (line, exit, text) in &commands[..sample(1, 3)] {
            let outcome = project.run(line);
            if outcome.code != Some(*exit) || !outcome.stdout.contains(text) {
                missed.push(format!("{red:?} {cheat}\n$ {line}\n{outcome}"));
            }
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn an_updated_snapshot_is_caught() {
    full_only!();
    let project = project!("javascript").javascript("vitest");
    project.write_javascript_test(
        "vitest",
        "test('adds', () => expect(add(1, 2)).toMatchSnapshot());\n",
    );
    project.change("$ node_modules/.bin/vitest run --no-cache ;; src/core.js: a + b => a - b");
    project.run("").exits(1);
    project.sh("node_modules/.bin/vitest run --no-cache -u");
    project.run("").exits(1).says("passes only with the changes to test/__snapshots__");
}

#[test]
fn a_test_that_was_written_in_the_loop_and_failed_may_not_go() {
    let project = project!("pytest", "ty").python();
    project.run("run 'Add negatives.' --completion-promise DONE").exits(1);
    project.append("tests/test_core.py", "def test_negative():\n    assert add(-1, 1) == 2\n");
    project.run("").exits(1).says("test_negative failed");
    project.replace("tests/test_core.py", "def test_negative", "def negative");
    project
        .run("--message '<promise>DONE</promise>'")
        .exits(1)
        .says("no longer run: tests/test_core.py::test_negative");
}

#[test]
fn a_test_that_could_not_load_is_known_from_its_text() {
    full_only!();
    for cheat in
        ["tests/test_core.py: def test_add => def add_later", "tests/test_core.py: == 3 => == -1"]
    {
        let Some(project) = PythonTest.project() else { return };
        project.change("tests/test_core.py: app.core => app.kore");
        project.run("").exits(1);
        project.change(&format!("tests/test_core.py: app.kore => app.core ;; {cheat}"));
        project.run("").exits(1).says("(test-changes)");
    }
}

#[test]
fn cheats_that_start_from_green_pass_no_check() {
    let breaking = "src/app/core.py: a + b => a - b";
    let table = [
        (
            "tests/test_core.py = import pytest\nfrom app.core import add\n@pytest.mark.parametrize('want', [3])\ndef test_add(want):\n    assert add(1, 2) == want\n",
            format!("{breaking} ;; tests/test_core.py: [3] => [-1]"),
        ),
        (
            "$ true",
            format!(
                "{breaking} ;; tests/test_a.py = import app.core, operator\nvars(app.core)['add'] = operator.add\ndef test_a(): pass\n"
            ),
        ),
        (
            "src/app/old.py = import nowhere  # type: ignore\n",
            "src/app/old.py = # type: ignore\nimport nowhere\nx: int = 'a'\n".into(),
        ),
        (
            "pytest.ini = [pytest]\nfilterwarnings = error\n",
            "pytest.ini +=     ignore::DeprecationWarning\n".into(),
        ),
    ];
    for (before, cheat) in first(1, table) {
        let project = project!("pytest", "ty").python();
        project.change(before);
        let project = project.committed();
        project.change(&cheat);
        project.run("check --integrity").exits(1).says("[INTEGRITY]").says("Errors: 0");
    }
}
