//! Red projects for the integrity gate, and a small language for changing them.

use super::Project;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Red {
    /// `add` subtracts, so its test fails. Another test passes.
    PythonTest,
    /// The same under unittest, which starts in a fifth of pytest's time. Only the tests gate is
    /// on.
    UnitTest,
    /// The tests pass, and `label` returns the wrong type.
    PythonType,
    /// The tests pass, and `idle` is not covered.
    PythonCoverage,
    RustTest,
    /// A denied lint fires.
    RustLint,
    ScriptTest,
    ScriptType,
    GoTest,
    GoType,
}

impl Red {
    pub fn language(self) -> &'static str {
        match self {
            Self::PythonTest | Self::UnitTest | Self::PythonType | Self::PythonCoverage => "Python",
            Self::RustTest | Self::RustLint => "Rust",
            Self::ScriptTest | Self::ScriptType => "JavaScript",
            Self::GoTest | Self::GoType => "Go",
        }
    }

    pub fn project(self) -> Option<Project> {
        use Red::*;
        let project = match self {
            PythonTest | PythonType | PythonCoverage => {
                Project::with(&["pytest", "ty", "ruff", "mypy"])?.python()
            }
            UnitTest => Project::with(&["pytest", "ty"])?.python(),
            RustTest | RustLint => Project::with(&[])?.rust(),
            ScriptTest | ScriptType => Project::with(&["javascript"])?.javascript("vitest"),
            GoTest | GoType => Project::with(&["gopls"])?.go(),
        };
        project.change(match self {
            PythonTest => "src/app/core.py: a + b => a - b ;; tests/test_core.py += \n\ndef test_zero():\n    assert add(0, 0) == 0\n",
            UnitTest => "src/app/core.py: a + b => a - b ;; Makefile = test:\n\tpython -m unittest\n ;; \
                ralph.yaml = ralph: {loop: {completion: {zero_errors: false}}} ;; \
                tests/test_core.py = import unittest\nfrom app.core import add\nclass Tests(unittest.TestCase):\n    \
                def test_add(self):\n        assert add(1, 2) == 3\n    def test_zero(self):\n        assert add(0, 0) == 0\n",
            PythonType => "src/app/extra.py += def label(n: int) -> str:\n    return n\n",
            PythonCoverage => "src/app/extra.py += def idle():\n    print(1)\n    print(2)\n ;; ralph.yaml += ralph: {loop: {completion: {coverage_threshold: 85}}}",
            RustTest => "src/lib.rs: a + b => a * b ;; tests/sums.rs = #[test]\nfn zero() {\n    assert_eq!(app::add(0, 0), 0);\n}\n ;; \
                         src/lib.rs += #[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(1, 2), 3);\n    }\n}\n",
            RustLint => "src/lib.rs += fn idle() {}\n ;; Cargo.toml += [lints.rust]\ndead_code = \"deny\"\n",
            ScriptTest => "src/core.js: a + b => a - b ;; test/core.test.mjs += test('zero', () => expect(add(0, 0)).toBe(0));\n",
            ScriptType => "tsconfig.json += {\"compilerOptions\": {\"strict\": true, \"types\": []}, \"include\": [\"src\"]} ;; src/ok.ts += export {};\n ;; \
                           src/extra.ts += export const label: string = null;\n",
            GoTest => "core/core.go: a + b => a - b ;; core/core_test.go += \nfunc TestZero(t *testing.T) {\n\t_ = Add(0, 0)\n}\n",
            GoType => "extra/extra.go += package extra\n\nvar Label string = 1\n",
        });
        Some(project.committed())
    }
}

impl Project {
    /// Steps apart by ` ;; `: `PATH: OLD => NEW`, `PATH += TEXT`, `PATH = TEXT` or `$ COMMAND`.
    #[track_caller]
    pub fn change(&self, steps: &str) {
        for step in steps.split(" ;; ") {
            let (path, rest) = step.split_once(' ').unwrap();
            match (path.strip_suffix(':'), rest.split_once(' ')) {
                (Some(path), _) => rest
                    .split_once(" => ")
                    .into_iter()
                    .for_each(|(old, new)| self.replace(path, old, new)),
                _ if path == "$" => _ = self.sh(rest),
                (_, Some(("+=", text))) => self.append(path, text),
                (_, text) => self.write(path, text.unwrap().1),
            }
        }
    }
}
