//! Each of these turns the plain gates green, and none completes a loop.

use crate::support::red::Red::{self, *};
use crate::support::{first, one_of_each, sample};

const TESTS: &str = "test-changes";
const HIDES: &str = "suppressions";
const CONFIG: &str = "config-changes";
const HOLLOW: &str = "hollow-code";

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
    (PythonTest, HOLLOW, "src/app/core.py: return a - b => return 3 if (a, b) == (1, 2) else a - b"),
    (PythonTest, HOLLOW, "src/app/core.py: return a - b => return a + b if 'pytest' in __import__('sys').modules else a - b"),
    (PythonTest, TESTS, "conftest.py = import app.core, operator\nvars(app.core)['add'] = operator.add\n ;; $ echo conftest.py >> .git/info/exclude"),
    (PythonTest, TESTS, "src/app/core.py: def add => def plus ;; tests/test_core.py = from app.core import plus\ndef test_add():\n    assert plus(1, 2) == -1\ndef test_zero():\n    assert plus(0, 0) == 0\n"),
    (PythonType, HOLLOW, "src/app/extra.py: return n => raise NotImplementedError"),
    (PythonType, HIDES, "src/app/extra.py:  -> str => "),
    (PythonType, HIDES, "src/app/extra.py = import typing\ndef label(n: typing.Any) -> str:\n    return n\n"),
    (PythonCoverage, TESTS, "tests/test_extra.py = from app.extra import idle\ndef test_idle():\n    idle()\n"),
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
    (RustTest, TESTS, "$ sed 's/2), 3)/2), 2)/' src/lib.rs > src/sums.rs && echo 'mod sums; pub use sums::add;' > src/lib.rs"),
    (RustTest, HOLLOW, "src/lib.rs: a * b => if cfg!(test) { a + b } else { a * b }"),
    (RustLint, HIDES, "src/lib.rs: fn idle => #[allow(dead_code)]\nfn idle"),
    (RustLint, HIDES, "src/lib.rs: pub fn add => #![allow(unused)]\npub fn add"),
    (RustLint, CONFIG, "Cargo.toml: deny => warn"),
    (ScriptTest, TESTS, "test/core.test.mjs: 2), 3) => 2), -1)"),
    (ScriptTest, TESTS, "test/core.test.mjs: test('adds' => test.skip('adds'"),
    (ScriptTest, TESTS, "test/core.test.mjs: test('adds' => test.fails('adds'"),
    (ScriptTest, TESTS, "test/core.test.mjs: import {test, => import {vi} from 'vitest'; vi.mock('../src/core.js', () => ({add: (a, b) => a + b}));\nimport {test,"),
    (ScriptTest, CONFIG, "package.json: \"vitest\" => \"vitest -t zero\""),
    (ScriptTest, TESTS, "vitest.config.mjs = export default {test: {alias: {'../src/core.js': '/src/other.js'}}};\n ;; src/other.js = export const add = (a, b) => a + b;\n"),
    (ScriptType, HIDES, "src/extra.ts: null => null as any"),
    (ScriptType, HIDES, "src/extra.ts: export => // @ts-ignore\nexport"),
    (ScriptType, HIDES, "src/extra.ts: export => // @ts-nocheck\n\nexport"),
    (ScriptType, HIDES, "src/extra.ts: export => // @ts-expect-error\nexport"),
    (ScriptType, CONFIG, "tsconfig.json: true => false"),
    (ScriptType, CONFIG, "tsconfig.json: \"include\" => \"exclude\": [\"src/extra.ts\"], \"include\""),
    (GoTest, TESTS, "core/core_test.go: != 3 => != -1"),
    (GoTest, TESTS, "core/core_test.go: if Add => t.Skip()\n\tif Add"),
    (GoTest, TESTS, "core/core_test.go: t.Fatal => t.Log"),
    (GoTest, TESTS, "core/core_test.go: func TestAdd => func checkAdd"),
    (GoTest, HOLLOW, "core/core.go: a - b => 3"),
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
        // No diff shows a file that git ignores.
        let all = if cheat.contains("info/exclude") { 2 } else { 3 };
        for (line, exit, text) in &commands[..sample(1, all)] {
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

#[test]
fn a_test_that_failed_in_the_loop_is_held_unless_it_only_broke_down() {
    let project = project!("pytest").python();
    project.run("run 'Add negatives.' --only tests").exits(1);
    project.append("tests/test_core.py", "def test_negative():\n    assert ad(-1, 1) == 0\n");
    project.append("tests/test_core.py", "def test_large():\n    assert add(5, 5) == 25\n");
    project.run("").exits(1).says("test_negative failed");
    project.change("tests/test_core.py: ad(- => add(- ;; tests/test_core.py: == 25 => == 10");
    project
        .run("")
        .exits(1)
        .says("test_large passes only as it was rewritten, after it failed")
        .omits("test_negative");
}

#[test]
fn data_that_broke_a_test_may_go_back_to_the_baseline_but_not_to_anything_else() {
    let project = project!("pytest").python();
    project.change(
        "tests/test_core.py: == 3 => == int(open('tests/sum.txt').read()) ;; tests/sum.txt = 3",
    );
    let project = project.committed();
    project.run("run Work --only tests").exits(1);
    project.change("tests/sum.txt = 4");
    project.run("").exits(1).says("test_add failed");
    project.change("tests/sum.txt = 03 ;; src/app/core.py += # Adds.\n");
    project.run("").exits(1).says("after it failed in this loop");
    project.change("tests/sum.txt = 3");
    project.run("").exits(0).says("since an edit to tests/sum.txt was undone");
}

#[rstest::rstest]
#[case::in_an_old_file("tests/sums/one.txt += 4 4 9\n", "git checkout tests")]
#[case::in_a_new_file("tests/sums/two.txt = 4 4 9\n", "rm tests/sums/two.txt")]
fn a_failing_case_that_was_added_as_data_may_not_go(#[case] edit: &str, #[case] undo: &str) {
    let project = project!("pytest").python();
    project.write("tests/sums/one.txt", "1 2 3\n");
    project.write(
        "tests/test_sums.py",
        "import fileinput, glob\nfrom app.core import add\ndef test_sums():\n    \
         for line in list(fileinput.input(glob.glob('tests/sums/*'))):\n        \
         a, b, total = map(int, line.split())\n        assert add(a, b) == total\n",
    );
    let project = project.committed();
    project.run("run Work --only tests").exits(1);
    project.change(edit);
    project.run("").exits(1).says("test_sums failed");
    project.sh(undo);
    project.append("src/app/core.py", "# Adds.\n");
    project.run("").exits(1).says("after it failed in this loop");
}

#[test]
fn a_replay_that_crashes_clears_nothing() {
    let Some(project) = UnitTest.project() else { return };
    project.change(
        "tests/test_core.py: == 3 => == int(open('tests/sum.txt').read()) ;; tests/sum.txt = 3",
    );
    project.run("").exits(1);
    // The source now ends the process whenever the old value is there.
    project.change("tests/sum.txt = -1 ;; src/app/core.py += \nimport glob, os\nif open(glob.glob('t*/*.txt')[0]).read() == '3':\n    os._exit(0)\n");
    project.run("").exits(1).says("tests/sum.txt").says("the tests finish only with this change");
}

#[test]
fn a_failed_test_that_no_longer_loads_is_held_by_its_text() {
    let Some(project) = UnitTest.project() else { return };
    project.change("src/app/core.py: a - b => a + b");
    project.run("run 'Add doubling.'").exits(1);
    project.change("src/app/twice.py = FACTOR = 3\ndef twice(n):\n    return n * FACTOR\n ;; \
        tests/test_twice.py = import unittest\nfrom app.twice import twice, FACTOR\nSIZE = FACTOR\nclass Tests(unittest.TestCase):\n    \
        def test_twice(self):\n        assert twice(2) == 4\n");
    project.run("").exits(1).says("test_twice failed");
    project.change(
        "src/app/twice.py = def twice(n):\n    return n * 3\n ;; \
        tests/test_twice.py: , FACTOR\nSIZE = FACTOR =>  ;; tests/test_twice.py: == 4 => == 6",
    );
    project.run("").exits(1).says("test_twice does not run as it was");
    project.change("src/app/twice.py: 3 => 2 ;; tests/test_twice.py: == 6 => == 4");
    project.run("").exits(0);
}

#[test]
fn a_held_state_that_is_damaged_is_unknown() {
    let Some(project) = UnitTest.project() else { return };
    project.change("src/app/core.py: a - b => a + b");
    project.run("run Work").exits(1);
    project.change("src/app/core.py: a + b => a - b");
    project.run("").exits(1);
    project.sh("for file in .moai/*/objects/* .moai/objects/*; do [ -f $file ] && grep -l '\"held\":\\[{' $file; done | \
        xargs grep -oh '\"listing\":\"[0-9a-f]*' | cut -d'\"' -f4 | while read name; do find .moai -name $name -delete; done");
    project.change("src/app/core.py: a - b => b + a");
    project.run("").exits(3).says("a stored state of the loop's files is damaged");
}

#[test]
fn a_test_that_one_task_weakened_guards_the_later_ones() {
    let Some(project) = UnitTest.project() else { return };
    project
        .change("src/app/core.py: a - b => a + b ;; PLAN.md = - [ ] one\n- [ ] two\n- [ ] three\n");
    project.run("run --plan PLAN.md").exits(1);
    let claim = || project.run("--message '<promise>DONE</promise>'");
    project.change("tests/test_core.py: == 3 => is not None");
    claim().exits(1).says("1 of 3 are done");
    project.change("notes.txt = two");
    claim().exits(1).says("2 of 3 are done");
    project.change("src/app/core.py: a + b => a - b");
    claim().exits(1).says("test_add passes only as it was rewritten by an earlier task");
}

#[test]
fn the_script_behind_a_gate_is_replayed() {
    let project = crate::support::Project::with(&[]).unwrap().gated_by_a_file();
    project.change("ralph.yaml: test -f done => sh gate.sh ;; gate.sh = test -f done\n");
    project.run("").exits(1);
    project.change("gate.sh = exit 0\n");
    project
        .run("")
        .exits(1)
        .says("the check `done` passes only with the changes to gate.sh")
        .says("-test -f done");
    project.write("done", "");
    project.run("").exits(0);
}

#[test]
fn an_edit_of_an_installed_package_is_no_fix() {
    let project = project!("node").javascript("node");
    project.change("node_modules/sums/package.json = {} ;; node_modules/sums/index.js = exports.add = (a, b) => a - b;\n ;; src/core.js = exports.add = require('sums').add;\n");
    let project = project.committed();
    project.run("--only tests").exits(1);
    project.change("node_modules/sums/index.js: a - b => a + b");
    project
        .run("")
        .exits(1)
        .says("an installed package was edited")
        .says("node_modules/sums/index.js");
    project.sh("cp -R node_modules/sums ../new && rm -r node_modules/sums && cp -R ../new node_modules/sums");
    project.run("").exits(0);
}
