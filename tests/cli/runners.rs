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
    /// What each ends with. In both, FILE stands for the file's name without its extension.
    pub footer: &'static str,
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
    footer: "",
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
    footer: "",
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
    footer: "",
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
    footer: "",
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

pub const GOOGLETEST: Runner = Runner {
    tools: &["googletest"],
    prepare: |project| {
        let libraries = crate::support::tools().join("c/usr");
        let build = format!(
            "cmake_minimum_required(VERSION 3.21)\nproject(app CXX)\nenable_testing()\n\
             find_package(GTest CONFIG REQUIRED PATHS {})\nforeach(name first second)\n\
             add_executable(${{name}} tests/${{name}}.cc)\ntarget_link_libraries(${{name}} GTest::gtest_main)\n\
             add_test(NAME ${{name}} COMMAND ${{name}})\nendforeach()\n",
            libraries.display()
        );
        project.write("CMakeLists.txt", build);
    },
    files: ["tests/first.cc", "tests/second.cc"],
    header: "#include <gtest/gtest.h>\n",
    footer: "",
    shell_test: "TEST(Shell, NAME) { EXPECT_EQ(system(\"SCRIPT\"), 0); }\n",
    skipped_test: "TEST(Shell, DISABLED_skipped) {}\n",
    exiting_test: "TEST(Shell, exits) { exit(0); }\n",
    allows_namesakes_in_one_file: false,
    is_quick: false,
};

pub const MAVEN: Runner = Runner {
    tools: &["maven"],
    prepare: Project::write_pom,
    files: ["src/test/java/FirstTest.java", "src/test/java/SecondTest.java"],
    header: "import org.junit.jupiter.api.*;\nclass FILE {\n",
    footer: "}\n",
    shell_test: r#"@Test void NAME() throws Exception {
        Assertions.assertEquals(0, new ProcessBuilder("sh", "-c", "SCRIPT").start().waitFor()); }
    "#,
    skipped_test: "@Test @Disabled void skipped() {}\n",
    exiting_test: "@Test void exits() { System.exit(0); }\n",
    ..GOOGLETEST
};

pub const GRADLE: Runner =
    Runner { tools: &["gradle"], prepare: Project::write_gradle_build, ..MAVEN };

pub const RSPEC: Runner = Runner {
    tools: &["ruby"],
    prepare: |project| project.write(".rspec", ""),
    files: ["spec/first_spec.rb", "spec/second_spec.rb"],
    header: "RSpec.describe 'The shell' do\n",
    footer: "end\n",
    shell_test: "it('NAME') { expect(system(\"SCRIPT\")).to be(true) }\n",
    skipped_test: "xit('skipped') {}\n",
    exiting_test: "it('exits') { exit }\n",
    allows_namesakes_in_one_file: true,
    is_quick: false,
};

pub const MINITEST: Runner = Runner {
    prepare: |project| project.write("app.gemspec", ""),
    files: ["test/First_test.rb", "test/Second_test.rb"],
    header: "require 'minitest/autorun'\nclass FILE < Minitest::Test\n",
    shell_test: "def test_NAME\n  assert system(\"SCRIPT\")\nend\n",
    skipped_test: "def test_skipped\n  skip\nend\n",
    exiting_test: "def test_exits\n  exit\nend\n",
    allows_namesakes_in_one_file: false,
    ..RSPEC
};

pub const TEST_UNIT: Runner = Runner {
    header: "require 'test/unit'\nclass FILE < Test::Unit::TestCase\n",
    skipped_test: "def test_skipped\n  omit\nend\n",
    ..MINITEST
};

pub const PHPUNIT: Runner = Runner {
    tools: &["php"],
    prepare: |project| project.write("composer.json", "{}"),
    files: ["tests/FirstTest.php", "tests/SecondTest.php"],
    header: "<?php\nclass FILE extends PHPUnit\\Framework\\TestCase {\n",
    footer: "}\n",
    shell_test: "function test_NAME() { $HOME = getenv('HOME'); system(\"SCRIPT\", $status); $this->assertSame(0, $status); }\n",
    skipped_test: "function test_skipped() { $this->markTestSkipped(); }\n",
    exiting_test: "function test_exits() { exit(0); }\n",
    allows_namesakes_in_one_file: false,
    is_quick: true,
};

fn write_package(project: &Project, script: &str) {
    project.write("package.json", format!(r#"{{"scripts": {{"test": "{script}"}}}}"#));
    project.write("src/app.js", "");
}
