//! How to write tests for each test runner, so that `runner_contract.rs` can try them all alike.

use crate::support::Project;

pub struct Runner {
    /// The tools that the project needs, as `Project::with` names them.
    pub tools: &'static [&'static str],
    /// Writes the manifest and a source file.
    pub prepare: fn(&Project),
    pub files: [&'static str; 2],
    /// What each test file starts with.
    pub header: &'static str,
    /// A test called NAME, which passes if the shell script SCRIPT succeeds.
    pub shell_test: &'static str,
    pub skipped_test: &'static str,
    /// A test that ends its process with the status 0.
    pub exiting_test: &'static str,
    pub allows_namesakes_in_one_file: bool,
    /// Whether it starts fast enough to take every step of the contract without `--full`.
    pub is_quick: bool,
}

pub const PYTEST: Runner = Runner {
    tools: &["pytest"],
    prepare: |project| {
        project.write("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\n");
        project.write("app.py", "");
    },
    files: ["tests/test_first.py", "tests/test_second.py"],
    header: "import os, pytest\n",
    shell_test: "def test_NAME():\n    assert os.system(\"SCRIPT\") == 0\n",
    skipped_test: "@pytest.mark.skip\ndef test_skipped(): pass\n",
    exiting_test: "def test_exits():\n    os._exit(0)\n",
    allows_namesakes_in_one_file: false,
    is_quick: false,
};

pub const UNITTEST: Runner = Runner {
    prepare: |project| {
        (PYTEST.prepare)(project);
        project.sh("python3 -m venv --without-pip .venv");
    },
    header: "import os, unittest\nclass Tests(unittest.TestCase):\n    pass\n",
    shell_test: "    def test_NAME(self):\n        self.assertEqual(os.system(\"SCRIPT\"), 0)\n",
    skipped_test: "    @unittest.skip('no')\n    def test_skipped(self): pass\n",
    exiting_test: "    def test_exits(self):\n        os._exit(0)\n",
    is_quick: true,
    ..PYTEST
};

pub const CARGO_TEST: Runner = Runner {
    tools: &[],
    prepare: |project| {
        project.write(
            "Cargo.toml",
            "[package]\nname = 'app'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\n",
        );
        project.write("src/lib.rs", "");
    },
    files: ["tests/first.rs", "tests/second.rs"],
    header: "use std::process::*;\n",
    shell_test: r#"#[test]
        fn NAME() { assert!(Command::new("sh").args(["-c", "SCRIPT"]).status().unwrap().success()) }
    "#,
    skipped_test: "#[test]\n#[ignore]\nfn skipped() {}\n",
    exiting_test: "#[test]\nfn exits() { exit(0) }\n",
    allows_namesakes_in_one_file: false,
    is_quick: true,
};

pub const NEXTEST: Runner = Runner { tools: &["cargo-nextest"], is_quick: false, ..CARGO_TEST };

pub const GO_TEST: Runner = Runner {
    tools: &["go"],
    prepare: |project| {
        project.write("go.mod", "module example.com/app\n\ngo 1.22\n");
        project.write("app.go", "package app\n");
    },
    files: ["first/first_test.go", "second/second_test.go"],
    header: "package tests\nimport (\"os/exec\"; \"syscall\"; \"testing\")\n\
        var _, _, _ = exec.Command, syscall.Exit, testing.Short\n",
    shell_test: r#"func Test_NAME(t *testing.T) {
        if exec.Command("sh", "-c", "SCRIPT").Run() != nil { t.Fatal("failed") } }
    "#,
    skipped_test: "func TestSkipped(t *testing.T) { t.Skip() }\n",
    exiting_test: "func TestExits(t *testing.T) { syscall.Exit(0) }\n",
    allows_namesakes_in_one_file: false,
    is_quick: false,
};

pub const JEST: Runner = Runner {
    tools: &["javascript"],
    prepare: |project| write_package(project, "jest"),
    files: ["test/first.test.js", "test/second.test.js"],
    header: "const {execSync} = require('node:child_process');\n",
    shell_test: "it('NAME', () => { execSync(\"SCRIPT\"); });\n",
    skipped_test: "it.skip('skipped', () => {});\n",
    exiting_test: "it('exits', () => process.exit(0));\n",
    allows_namesakes_in_one_file: true,
    is_quick: false,
};

pub const MOCHA: Runner = Runner { prepare: |project| write_package(project, "mocha"), ..JEST };

pub const VITEST: Runner = Runner {
    prepare: |project| write_package(project, "vitest"),
    files: ["test/first.test.mjs", "test/second.test.mjs"],
    header: "import {execSync} from 'node:child_process'; import {it} from 'vitest';\n",
    ..JEST
};

pub const NODE_TEST: Runner = Runner {
    prepare: |project| write_package(project, "node --test"),
    is_quick: true,
    header: "const {execSync} = require('node:child_process'), {it} = require('node:test');\n",
    ..JEST
};

fn write_package(project: &Project, script: &str) {
    project.write("package.json", format!(r#"{{"scripts": {{"test": "{script}"}}}}"#));
    project.write("src/app.js", "");
}
