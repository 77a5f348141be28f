//! Several languages and packages under one root.

#[test]
fn packages_in_several_languages_make_one_report() {
    full_only!();
    let project = project!("pytest", "ty", "gopls").python();
    project.sh("mkdir api && mv pyproject.toml src tests api/");
    let project = project.rust();
    project.sh("mkdir engine && mv Cargo.toml src tests engine/");
    project.write("release.rb", "puts 1\n");
    let project = project.go().committed();
    project.write("api/examples/demo/pyproject.toml", "");
    project.run("check").exits(0).says("3/3 passing").says("No checker looked at: release.rb");
    project.replace("api/src/app/core.py", "a + b", "a - b");
    project.append("engine/src/lib.rs", "fn f() { nowhere() }\n");
    project
        .run("-C core check")
        .exits(1)
        .says("[ERROR] engine/src/lib.rs:4")
        .says("Rerun: (cd api && python3 -m pytest tests/test_core.py::test_add)");
}

#[test]
fn a_language_with_a_manifest_and_no_tools_is_unknown() {
    let project = project!("pytest", "ty").python();
    project.write("service/build.sbt", "");
    project.write("service/src/Main.scala", "class Main {}\n");
    project.run("check").exits(3).says("the Scala package in service");
    project.write("ralph.yaml", "ralph: {exclude: service/}");
    project.run("check").exits(0);
}

#[test]
fn a_root_script_runs_once_and_otherwise_each_member_runs_its_own() {
    full_only!();
    let project = project!("javascript").javascript("node");
    project.sh("mkdir -p packages/a && mv package.json src test packages/a/ && cp -R packages/a packages/b");
    project.replace("packages/b/package.json", "app", "other");
    project.replace("packages/b/src/core.js", "a + b", "a - b");
    for script in ["node --test", "npm test --workspaces"] {
        project.write(
            "package.json",
            format!(r#"{{"workspaces": ["packages/*"], "scripts": {{"test": "{script}"}}}}"#),
        );
        project
            .run("check --only tests")
            .exits(1)
            .says("1/2 passing")
            .says("[TEST] packages/b/test/core.test.js:2");
    }
    project.replace("package.json", "npm test", "node generate.js && npm test");
    project.run("check --only tests").exits(1).says("1/2 passing");
    project
        .write("packages/a/eslint.config.mjs", "export default [{rules: {'no-empty': 'error'}}];");
    project.append("packages/a/src/core.js", "{}\n");
    project.run("check --only errors").exits(1).says("packages/a/src/core.js:2");
}

#[test]
fn a_crate_outside_the_workspace_is_measured_too() {
    let project = project!().rust();
    project.write("tool/Cargo.toml", project.read("Cargo.toml"));
    project.write("tool/src/lib.rs", "#[test]\nfn fails() {\n    panic!()\n}\n");
    project.run("check").exits(1).says("1/2 passing").says("tool/src/lib.rs:3");
}

#[test]
fn a_member_that_the_roots_script_never_reaches_runs_its_own_tests() {
    let project = project!("javascript").javascript("node");
    project.replace("package.json", "node --test", "node --test test/core.test.js");
    project.write("tool/package.json", r#"{"name": "tool", "scripts": {"test": "node --test"}}"#);
    project.write("tool/a.test.js", "require('node:test').test('fails', () => { throw 1 });\n");
    project.run("check --only tests").exits(1).says("1/2 passing").says("tool/a.test.js");
}

#[test]
fn a_test_main_that_runs_nothing_has_skipped_its_tests() {
    let project = project!("gopls").go();
    let tests = "func TestMain(m *testing.M) {}\n\nfunc TestDb(t *testing.T) { t.Fail() }\n";
    project.write("db/db_test.go", format!("package db\n\nimport \"testing\"\n\n{tests}"));
    assert_eq!(
        project.run("check --only tests --format json").exits(0).json()["tests"]["skipped"],
        1
    );
}

#[test]
fn a_member_whose_script_fails_before_any_test_is_not_passed_over() {
    let project = project!("javascript").javascript("node");
    project.sh("mkdir a b && mv package.json src test a/");
    project.write("package.json", r#"{"workspaces": ["a", "b"]}"#);
    project.write("b/package.json", r#"{"scripts": {"test": "vitest"}}"#);
    project.run("check --only tests").exits(1).says("package in b fails, as it finds no tests");
    project.write("b/a.test.mjs", "import {it} from 'vitest';\nit('a', () => {});\n");
    project.write("b/vitest.config.mjs", "export default {test: {globalSetup: 'setup.mjs'}};\n");
    project.write("b/setup.mjs", "throw new Error('no database');\n");
    let outcome = project.run("check --only tests").says("no database");
    assert!(matches!(outcome.code, Some(1 | 3)), "{outcome}");
}
