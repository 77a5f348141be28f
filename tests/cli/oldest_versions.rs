//! The oldest supported release of each tool agrees with a healthy project, and finds a fault.

use rstest::rstest;

#[rstest]
#[case::pyright("pyright", "[tool.pyright]")]
#[case::basedpyright("basedpyright", "[tool.basedpyright]\ntypeCheckingMode = 'standard'")]
#[case::ty("ty", "[tool.ty]")]
#[case::mypy("mypy", "[tool.mypy]")]
#[case::ruff("ruff", "[tool.ruff]")]
#[case::flake8("flake8", "[tool.pdm.scripts]\nlint = 'flake8 src'")]
#[case::pylint("pylint", "[tool.pylint.main]\ndisable = 'C'")]
fn python_checkers(#[case] tool: &str, #[case] settings: &str) {
    let project = project!("oldest-python").python();
    project.append("pyproject.toml", settings);
    let project = project.committed();
    project.run("check --only errors,checks").exits(0).says(tool);
    project.append("src/app/core.py", "\n\nTOTAL = nowhere\n");
    project.run("check --only errors,checks").exits(1).says("src/app/core.py:5");
}

#[test]
fn pytest_with_coverage_and_ruffs_fixes() {
    let project = project!("oldest-python").python();
    project.replace("src/app/core.py", "def add", "import os\ndef add");
    project.run("--include-coverage --auto-fix").exits(0);
    assert!(!project.read("src/app/core.py").contains("import os"));
}

#[test]
fn django() {
    let project = project!("oldest-python");
    crate::python_projects::django_app(&project);
    project.run("check --only tests,coverage").exits(0).says("1/1 passing");
}

#[rstest]
#[case::eslint(
    ".eslintrc.json",
    r#"{"root": true, "parserOptions": {"ecmaVersion": 2022}, "rules": {"no-debugger": "error"}}"#
)]
#[case::biome(
    "biome.json",
    r#"{"linter": {"rules": {"recommended": false, "suspicious": {"noDebugger": "error"}}}}"#
)]
#[case::oxlint(".oxlintrc.json", r#"{"rules": {"no-debugger": "error"}}"#)]
fn javascript_linters(#[case] file: &str, #[case] settings: &str) {
    let project = project!("oldest-javascript").javascript("node");
    project.write(file, settings);
    let project = project.committed();
    project.run("check --only errors").exits(0);
    project.append("src/core.js", "debugger;\n");
    project.run("check --only errors").exits(1).says("src/core.js:2");
}

#[rstest]
fn javascript_runners(#[values("vitest", "jest")] runner: &str) {
    let project = project!("oldest-javascript").javascript(runner);
    project.run("check --only tests,coverage").exits(0).says("1/1 passing");
    project.replace("src/core.js", "a + b", "a - b");
    project.run("check --only tests").exits(1).says("0/1 passing");
}
