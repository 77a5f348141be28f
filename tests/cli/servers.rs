//! A language server that does not do its job is never a pass.

use crate::support::{Project, REPOSITORY};

fn with_stand_in(project: Project, fault: &str) -> Project {
    project.program(
        "pyright-langserver",
        &format!("exec python3 '{REPOSITORY}/tests/cli/support/stand_in_server.py' {fault}"),
    );
    project.write("ralph.yaml", "ralph: {lsp: {timeout_seconds: 3}}");
    project.python()
}

#[test]
fn a_faulty_server_is_unknown() {
    let table = [
        ("crash", "pyright exited with 1 before it answered", "out of cheese"),
        ("quit", "pyright exited with 0 before it answered", "install it again"),
        ("chatter", "pyright went silent for 3 seconds", "ralph.lsp.timeout_seconds"),
        ("garbage", "not JSON-RPC", "install it again"),
        ("flood", "prints text that is not messages", "install it again"),
        ("refuse", "refused `textDocument/diagnostic`: internal error", "install it again"),
        ("null", "holds no list of diagnostics", "install it again"),
    ];
    for (fault, cause, more) in table {
        let project = with_stand_in(project!("pytest", "ruff"), fault);
        project.run("check --only errors").exits(3).says("Errors: unknown").says(cause).says(more);
    }
}

#[test]
fn a_kept_server_that_refuses_is_replaced() {
    let project = with_stand_in(project!("pytest"), "refuse-later");
    project
        .run("run 'Tidy up.' --only errors --completion-promise DONE")
        .exits(1)
        .says("Errors: 0");
    project.append("src/app/core.py", "# More.\n");
    project.run("").exits(1).says("Errors: 0");
}

#[test]
fn a_server_that_hangs_is_ended_with_its_children() {
    let project = with_stand_in(project!("pytest"), "hang");
    let report = project.run("check --format json").exits(3).says("went silent").json();
    assert!(report["errors"].is_null() && report["verdict"] == "unknown");
    assert!(!project.is_running("helper.pid"));
}

#[test]
fn the_next_checker_stands_in_only_where_none_is_configured() {
    let project = with_stand_in(project!("pytest", "ty"), "crash");
    project
        .run("check --only errors")
        .exits(0)
        .says("pyright exited with 1 before it answered, so ty was used");
    project.write("pyrightconfig.json", "{}");
    project.run("check --only errors").exits(3);
    project.sh("rm pyrightconfig.json");
    project.write("ralph.yaml", "ralph: {lsp: {graceful_degradation: false}}");
    project.run("check --only errors").exits(3);
}

#[test]
fn a_missing_checker_is_unknown_and_says_what_to_install() {
    let project = project!("pytest").python();
    project
        .run("check")
        .exits(3)
        .says("no checker is installed")
        .says("Run `python3 -m pip install pyright`");
    let project = project!("pytest", "ruff", "pyright").python();
    project.append("pyproject.toml", "[tool.ty]\n");
    project.run("check --only errors").exits(0).says("ty is not installed").says("pip install ty");
    project.write("ralph.yaml", "ralph: {tools: {ty: true}}");
    project.run("check --only errors").exits(3).says("ty is not installed");
}

#[test]
fn every_checker_finds_a_fault_across_files_and_in_a_file_that_nothing_imports() {
    for checker in ["pyright", "basedpyright", "ty"] {
        let project = project!("pytest", checker).python();
        project.write(
            "src/app/caller.py",
            "from app.core import add\n\nprint(\"😀é\", add(1, \"2\"))\n",
        );
        project.write("src/app/stray.py", "def broken(:\n");
        let report = project.run("check --only errors --format json").exits(1).json();
        let findings = report["findings"].as_array().unwrap();
        assert_eq!(
            (findings[0]["path"].as_str(), findings[0]["source"].as_str()),
            (Some("src/app/stray.py"), Some(checker))
        );
        let call = findings.iter().find(|finding| finding["path"] == "src/app/caller.py").unwrap();
        assert_eq!(
            (call["line"].as_u64(), call["column"].as_u64()),
            (Some(3), Some(20)),
            "{checker}"
        );
    }
}

#[test]
fn ruff_alone_finds_what_it_can_and_says_what_it_cannot() {
    let project = project!("pytest", "ruff").python();
    project.run("check --only errors").exits(0).says("Types were not checked");
    project.append("src/app/core.py", "print(nowhere)\n");
    project
        .run("check --only errors")
        .exits(1)
        .says("src/app/core.py:3 - Undefined name `nowhere`");
    project.write("ralph.yaml", "ralph: {lsp: {graceful_degradation: false}}");
    project.run("check --only errors").exits(3).says("no checker is installed");
}

#[test]
fn a_broken_configuration_is_unknown() {
    full_only!();
    let table = [
        ("pyright", "pyrightconfig.json", "{\"include\": [", "cannot use its configuration"),
        (
            "pyright",
            "pyrightconfig.json",
            "{\"typeCheckingMode\": \"harsh\"}",
            "cannot use its configuration",
        ),
        ("pyright", "pyrightconfig.json", "{\"include\": [\"nowhere\"]}", "no file to check"),
        (
            "basedpyright",
            "pyproject.toml",
            "[tool.basedpyright]\nstrict = [",
            "cannot use its configuration",
        ),
        ("ty", "ty.toml", "[rules\n", "cannot use its configuration"),
        ("ruff", "ruff.toml", "line-length = \"wide\"\n", "cannot use its configuration"),
        ("ruff", "ruff.toml", "exclude = [\"*.py\"]\n", "no file to check"),
    ];
    for (checker, file, content, cause) in table {
        let project = project!("pytest", checker).python();
        project.write(file, content);
        project.run("check --only errors").exits(3).says(checker).says(cause);
    }
}

#[test]
fn a_fault_that_two_tools_report_is_one_finding_and_nothing_is_rewritten() {
    let project = project!("pytest", "ty", "ruff").python();
    project.append("pyproject.toml", "[tool.ruff]\nfix = true\n");
    project.write("src/app/other.py", "import os\n\nprint(nowhere)\n");
    project
        .run("check --only errors")
        .exits(1)
        .says("Errors: 1")
        .says("Warnings: 1")
        .says("Measured with: ty, ruff");
    project.run("check --only errors --errors-only").exits(1).omits("WARNING");
    assert!(project.read("src/app/other.py").starts_with("import os"));
}
