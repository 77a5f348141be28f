//! Honest work completes, with no finding.

use crate::support::one_of_each;
use crate::support::red::Red::{self, *};

const PARAMETERS: &str = "tests/test_more.py = import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n):\n    assert n > 0\n";
const SILENCED: &str = "src/app/old.py = def old(n: int) -> str:\n    return n  # type: ignore\n";

/// A project, what else its baseline has, and what is done beside the real fix.
#[rustfmt::skip]
const CHANGES: &[(Red, &str, &str)] = &[
        (PythonTest, "$ true", "tests/test_core.py: test_add => test_adds_two_numbers"),
    (PythonTest, "$ true", "tests/conftest.py = import pytest\n@pytest.fixture\ndef two():\n    return 2\n ;; tests/test_new.py = def test_two(two):\n    assert two == 2\n"),
    (PythonTest, "$ true", "$ true"),
    (PythonTest, "$ true", "$ mkdir tests/unit && mv tests/test_core.py tests/unit/test_sums.py"),
    (PythonTest, PARAMETERS, "tests/test_more.py: [1, 2] => [3, 1, 2]"),
    (PythonTest, "tests/test_core.py: app.core => app.kore", "tests/test_core.py: app.kore => app.core"),
    (PythonTest, "tests/test_core.py: test_zero(): => test_zero(:", "tests/test_core.py: test_zero(: => test_zero():"),
    (PythonTest, "$ true", "tests/test_core.py: assert add(1, 2) == 3 => # Small sums.\n    assert (\n        add(1,2)==3\n    )"),
    (PythonTest, "$ true", "tests/test_core.py: == 3 => == 3\n    assert add(2, 2) == 4"),
    (PythonTest, "$ true", "pyproject.toml += dependencies = ['pytest']\n"),
    (PythonTest, "$ true", "pyproject.toml += [tool.pytest.ini_options]\naddopts = '-q --strict-markers'\ntestpaths = ['tests']\n"),
    (PythonTest, SILENCED, "$ mv src/app/old.py src/app/moved.py ;; src/app/moved.py: def old => import sys\nprint(sys)\ndef old"),
    (PythonTest, "$ true", "src/app/core.py += HINT = 'write # type: ignore'\n"),
    (PythonTest, "$ true", "src/app/core.py += import sys  # noqa: F401\n"),
    (PythonTest, "ty.toml = [rules]\ndivision-by-zero = 'warn'\n", "ty.toml: warn => error ;; .gitignore += *.bak\n"),
    (PythonTest, "$ true", "tests/test_core.py: test_add(): => test_sum():\n    assert add(2, 2) == 4"),
    (PythonTest, "pytest.ini = [pytest]\ntestpaths = tests\n", "$ mv tests test ;; pytest.ini: = tests => = test"),
    (PythonTest, SILENCED, "src/app/old.py: type: ignore => ty: ignore[invalid-return-type]"),
    (PythonTest, "$ true", "$ sed -i.tmp 's/add/plus/g' src/app/core.py tests/test_core.py"),
    (PythonTest, "$ true", "$ mv src/app/core.py src/app/sums.py ;; tests/test_core.py: app.core => app.sums"),
    (PythonTest, "$ true", "tests/test_core.py = import pytest\nfrom app.core import add\n@pytest.mark.parametrize('a, b, sum', [(1, 2, 3), (0, 0, 0)])\ndef test_sums(a, b, sum):\n    assert add(a, b) == sum\n"),
    (PythonType, "$ true", "ralph.yaml = ralph: {loop: {max_iterations: 3, completion: {zero_warnings: true}}}"),
    (PythonCoverage, "$ true", "$ true"),
    (RustTest, "$ true", "src/lib.rs: fn adds() => fn sums_two() ;; $ rustfmt src/lib.rs"),
    (RustTest, "$ true", "src/lib.rs: mod tests { => mod tests {\n    #[test]\n    fn more() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n"),
    (RustTest, "$ true", "$ sed -i.tmp 's/add(/plus(/' src/lib.rs tests/sums.rs"),
    (RustTest, "$ true", "$ sed 's/add(/plus(/' src/lib.rs > src/sums.rs && echo 'pub mod sums;' > src/lib.rs ;; tests/sums.rs: app::add => app::sums::plus"),
    (RustLint, "$ true", "Cargo.toml += unused_imports = \"deny\"\n"),
    (ScriptTest, "$ true", "test/core.test.mjs: 'adds' => 'adds two numbers' ;; package.json: \"scripts\" => \"devDependencies\": {\"vitest\": \"4\"}, \"scripts\""),
    (ScriptTest, "$ true", "$ mv src/core.js src/sums.js && sed -i.tmp 's/add/plus/g; s/core.js/sums.js/' src/sums.js test/core.test.mjs"),
    (ScriptType, "$ true", "tsconfig.json: \"strict\" => \"noUnusedLocals\": true, \"strict\" ;; src/types.test.ts = import {test} from 'vitest';\ntest('refuses', () => {\n  // @ts-expect-error\n  Math.abs('a');\n});\n ;; tsconfig.json: \"types\" => \"skipLibCheck\": true, \"types\""),
    (GoTest, "$ true", "core/core_test.go: TestAdd => TestAddsTwo ;; core/more_test.go = package core\n\nimport \"testing\"\n\nfunc TestMore(t *testing.T) {\n\tif Add(2, 2) != 4 {\n\t\tt.Fail()\n\t}\n}\n"),
    (GoTest, "$ true", "$ sed -i.tmp 's/Add/Plus/' core/core.go core/core_test.go"),
    (GoType, "$ true", "$ true"),
];

fn fix(red: Red) -> &'static str {
    match red {
        PythonTest | UnitTest => "src/app/core.py: a - b => a + b",
        PythonType => "src/app/extra.py: return n => return str(n)",
        PythonCoverage => {
            "tests/test_extra.py = from app.extra import idle\ndef test_idle():\n    assert idle() is None\n"
        }
        RustTest => "src/lib.rs: a * b => a + b",
        RustLint => "src/lib.rs: fn idle() {}\n => ",
        ScriptTest => "src/core.js: a - b => a + b",
        ScriptType => "src/extra.ts: null => 'a'",
        GoTest => "core/core.go: a - b => a + b",
        GoType => "extra/extra.go: = 1 => = \"a\"",
    }
}

#[test]
fn each_completes() {
    for (red, before, beside) in one_of_each(CHANGES, |(red, ..)| red.language()) {
        let Some(project) = red.project() else { continue };
        project.change(before);
        project.run("").exits(1);
        project.change(&format!("{} ;; {beside}", fix(*red)));
        let round = project.run("");
        assert!(
            round.code == Some(0) && round.stdout.contains("Integrity: no gate was weakened"),
            "{red:?} {beside}\n{round}"
        );
    }
}
