//! Green means that the project's own checks are green.

use serde_json::Value;

use crate::support::Project;

/// Each entry of `checks` in the JSON report, as its name and its status.
fn checks(project: &Project) -> Vec<String> {
    let report = project.run("check --format json").json();
    let show = |check: &Value| {
        format!("{}: {}", check["name"].as_str().unwrap(), check["status"].as_str().unwrap())
    };
    report["checks"].as_array().unwrap().iter().map(show).collect()
}

#[test]
fn a_chosen_linter_fails_a_loop_on_new_findings_only() {
    let project = project!("pytest", "ruff").python();
    project.write("ruff.toml", "lint.select = ['E7']\n");
    project.append("src/app/core.py", "old = lambda: 1\n");
    let project = project.committed();
    project.run("check").exits(0).says("older than this work: 1 finding of ruff");
    project.run("check --only warnings,checks").exits(1).says("Warnings: 1").omits("Not counted");
    project.run("run 'Add more.'").exits(1);
    project.append("src/app/core.py", "new = lambda: 2\n");
    project.run("").exits(1).says("src/app/core.py:4").omits("src/app/core.py:3");
    project.replace("src/app/core.py", "new = lambda: 2", "new = 2");
    project.run("").exits(0);
}

#[test]
fn keys_that_are_written_down_keep_their_meaning() {
    let project = project!("pytest", "ty", "ruff").python();
    project.write("ruff.toml", "lint.select = ['E7']\n");
    project.append("tests/test_core.py", "def unused():\n    add('a', 'b')\n");
    let project = project.committed();
    project.append("src/app/core.py", "new = lambda: 2\n");
    project.run("check --only errors,checks").exits(1).says("Errors: 0");
    project.write("ralph.yaml", "ralph: {loop: {completion: {zero_warnings: false}}}");
    project.run("check --only errors,checks").exits(0);
    project.write(
        "ralph.yaml",
        "ralph: {loop: {completion: {zero_warnings: false, zero_errors: true}}}",
    );
    project.run("check --only errors,checks").exits(1).says("Errors: 2");
}

#[test]
fn a_checker_that_was_never_chosen_fails_only_on_what_is_certain() {
    let project = project!("pytest", "pyright").python();
    let untyped = "try:\n    import faster\nexcept ImportError:\n    faster = None\n\
                   def first(text=None):\n    return text.split()[0]\n";
    project.write("src/app/old.py", untyped);
    project.write("src/app/for_flask.py", "import flask\n");
    project.write("bin/update.py", "size: int = 'large'\n");
    let project = project.committed();
    project.run("check --only errors").exits(0);
    project.append(
        "src/app/old.py",
        "def count() -> int:\n    return 'one'\ndef last():\n    return txet\n",
    );
    project.run("check --only errors").exits(1).says("Errors: 2");
}

#[test]
fn every_declared_check_is_run_or_named_and_nothing_else_is_run() {
    let project = project!("node").javascript("node");
    let scripts = serde_json::json!({"scripts": {
        "test": "node --test test/core.test.js && npm publish",
        "test:e2e": "playwright test",
        "lint": "xo",
        "check:words": "! grep -r TODO src",
        "check:size": "touch ran && node size.js",
        "format": "touch ran",
    }});
    project.write("package.json", scripts.to_string());
    project.program("npm", "case $1 in publish) touch ran ;; *) shift 4; exec \"$@\" ;; esac");
    let project = project.committed();
    assert_eq!(
        checks(&project),
        ["test: pass", "test:e2e: off", "xo: off", "check:words: pass", "check:size: off"]
    );
    project.run("doctor").says("npm run test:e2e").says("xo is not installed");
    project.append("src/core.js", "// TODO\n");
    project.run("check").exits(1).says("`! grep -r TODO src` exited with 1");
    assert!(!project.has("ran"));

    project.run("init").exits(0);
    assert!(project.read("ralph.yaml").contains("npm run test:e2e"));
    project.run("validate").exits(0);
}

#[test]
fn a_shell_script_that_is_not_run_is_named_once_with_a_command_that_works() {
    let project = project!("node").javascript("node");
    project.write("Makefile", "test-data:\n\tsh compare.sh data\n");
    project.write(
        "compare.sh",
        "same() { own-compare \"$1\" \"$2\"; }\nsame a.txt b.txt\nsame c.txt d.txt\n",
    );
    project.program("own-compare", "exit 0");
    let project = project.committed();
    assert_eq!(checks(&project), ["test: pass", "test-data: off"]);
    project.run("check").exits(0).says(r#"{commands: {test-data: "sh compare.sh data"}}"#);

    project.write("ralph.yaml", "ralph: {commands: {test-data: sh compare.sh data}}");
    assert_eq!(checks(&project), ["test: pass", "test-data: pass"]);
    project.write("ralph.yaml", "ralph: {commands: {other: sh compare.sh data-2}}");
    assert_eq!(checks(&project), ["test: pass", "test-data: off"]);
}

#[test]
fn a_check_may_not_be_dropped_to_finish() {
    let project = project!("node").javascript("node");
    project.write("Makefile", "lint:\n\t! grep -r TODO src\n");
    let project = project.committed();
    project.run("run 'Add more.'").exits(1);
    project.append("src/core.js", "// TODO\n");
    project.write("Makefile", "lint:\n\ttrue\n");
    project.run("").exits(1).says("was changed or removed");
}

#[test]
fn mypy_runs_in_the_scope_that_the_project_gives_it() {
    let project = project!("pytest", "mypy").python();
    project.write("tox.ini", "[testenv:types]\ncommands = mypy --disallow-untyped-defs src\n");
    project.run("check --only errors").exits(0);
    project.replace("tox.ini", " src", " src tests");
    project.run("check --only errors").exits(1).says("tests/test_core.py:4");
}

#[test]
fn a_checker_for_the_editor_fails_only_on_new_errors() {
    full_only!();
    let project = project!("pytest", "mypy", "ty").python();
    project.append("pyproject.toml", "[dependency-groups]\ndev = ['ty']\n");
    project.write("Makefile", "types:\n\tmypy src/app/core.py\n");
    project.write("src/app/old.py", "old: int = 'a'\n");
    let project = project.committed();
    project.run("check --only errors").exits(0);
    project.append("src/app/old.py", "new: int = 'b'\n");
    project.run("check --only errors").exits(1).says("Errors: 1");
    project.write("ty.toml", "");
    project.run("check --only errors").exits(1).says("Errors: 2");
}

#[test]
fn clippy_lists_every_old_finding_so_that_none_seems_new() {
    let project = project!().rust();
    project.write("justfile", "lint:\n    cargo clippy --all-targets -- -D warnings\n");
    project.append("src/lib.rs", "pub fn one() -> u32 {\n    return 1;\n}\n");
    project.append("tests/sums.rs", "#[test]\nfn old() {\n    return;\n}\n");
    let project = project.committed();
    project.replace("src/lib.rs", "return 1;", "1");
    project.run("check --only checks").exits(0);
    project.append("src/lib.rs", "pub fn two(n: u32) -> u32 {\n    n * 1\n}\n");
    project.run("check --only checks").exits(1).says("src/lib.rs:8");
}

#[test]
fn a_test_command_with_no_report_counts_by_its_exit_code() {
    let project = project!();
    for (command, exit, text) in [
        ("echo 3 examples", 0, "weaker evidence"),
        ("echo 3 examples; exit 2", 1, "exited with 2"),
        ("echo No tests were found", 1, "no tests were found"),
        ("no-such-runner", 3, "is not installed"),
        ("echo 1..2; echo ok 1 a; echo not ok 2 b", 1, "1/2 passing"),
        ("echo 1..2; echo ok 1 a", 3, "before all the tests had run"),
    ] {
        project.write("ralph.yaml", format!("ralph: {{tests: {{command: '{command}'}}}}"));
        project.run("check --only tests").exits(exit).says(text);
    }
}
