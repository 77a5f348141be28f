//! Servers, checkers and test commands that come from the configuration alone.

use crate::support::{Project, REPOSITORY};

fn in_c(project: Project) -> Project {
    project.write("compile_flags.txt", "-Wall\n");
    project.write("sum.h", "int add(int a, int b);\n");
    project.write("sum.c", "#include \"sum.h\"\nint add(int a, int b) { return a + b; }\n");
    project.write("main.c", "#include \"sum.h\"\nint main(void) { return add(1) != 3; }\n");
    project
}

#[test]
fn a_c_project_goes_from_red_to_complete_with_clangd() {
    let project = in_c(project!("clangd"));
    project
        .run("check")
        .exits(1)
        .says("main.c:2")
        .says("no test runner is known for the C project");
    project.write("ralph.yaml", "ralph:\n  servers:\n    clangd: {command: clangd --background-index=false, extensions: [c, h]}\n  tests: {command: sh run.sh}\n");
    project.write("run.sh", "cc *.c -o \"$TMPDIR/sum\" && \"$TMPDIR/sum\" || fault='<failure/>'\necho \"<testsuite><testcase name='sum'>$fault</testcase></testsuite>\" > \"$MOAI_LOOP_OUT/r.xml\"\n");
    project.run("").exits(1).says("[ERROR] main.c:2 - Too few arguments").says("sum failed");
    project.run("doctor").exits(0).says("clangd 22.").says("complete by");
    project.replace("main.c", "add(1)", "add(1, 2)");
    project.run("").exits(0).says("Ralph Loop: COMPLETE");
}

#[test]
fn lsp_json_is_used_for_the_servers_that_are_there() {
    let project = in_c(project!("clangd"));
    let server = |command: &str, extension: &str| {
        format!(
            r#"{{"command": "{command}", "extensionToLanguage": {{".{extension}": "{extension}"}}}}"#
        )
    };
    project.write(
        ".lsp.json",
        format!(
            r#"{{"_comment": "x", "c": {}, "zig": {}}}"#,
            server("clangd", "c"),
            server("zls", "zig")
        ),
    );
    project.run("check --only errors").exits(1).says("main.c:2").omits("zls");
    project.write(".lsp.json", "{\n\"c\": {\"command\": 3}}");
    project.run("check").exits(2).warns(".lsp.json:2:1");
}

#[test]
fn the_strongest_evidence_is_used_and_silence_is_unknown() {
    full_only!();
    let project = project!("pytest", "pyright");
    project.write("a.nim", "echo 1\n");
    let serve = |command: &str| {
        project.write("ralph.yaml", format!("ralph:\n  lsp: {{timeout_seconds: 3}}\n  servers:\n    own: {{command: {command}, extensions: nim}}\n"))
    };
    let stand_in = format!("{REPOSITORY}/tests/cli/support/stand_in_server.py");
    serve(&format!("[python3, '{stand_in}', late]"));
    project.run("check --only errors").exits(1).says("a.nim:1 - found late");
    project.run("doctor").says("the end of progress, then a barrier request");
    serve(&format!("[python3, '{stand_in}', mute]"));
    project.run("check --only errors").exits(3).says("own went silent");

    project.write("a.py", "print(nowhere)\n");
    project.write(
        "ralph.yaml",
        "ralph:\n  servers:\n    own: {command: pyright-langserver --stdio, extensions: py}\n",
    );
    project.run("check --only errors").exits(1).says("a.py:1").says("Measured with: own");
    project.run("doctor").says("a pull of each file");
}

#[test]
fn any_command_is_a_checker() {
    let project = project!("ruff", "shellcheck");
    project.write("tool.sh", "#!/bin/sh\nif then\n");
    let check_with = |command: &str| {
        project.write(
            "ralph.yaml",
            format!("ralph:\n  checkers:\n    own:\n      command: {command}\n"),
        );
        project.run("check --only errors")
    };
    check_with("shellcheck --format=gcc *.sh").exits(1).says("[ERROR] tool.sh:2").says("(own SC1");
    check_with("echo broken; exit 2").exits(3).says("own exited with 2 without a report");
    check_with("no-such-checker").exits(3).says("not found");
    check_with("'echo tool.sh:1:1: warning: hm; echo Traceback >&2; exit 1'").exits(3);
    check_with("echo tool.sh:1:1:tight; exit 1").exits(1).says("tool.sh:1 - tight");
    check_with("shellcheck --format=gcc {files}").exits(1).says("tool.sh:2");
    check_with("'true'").exits(0);
    project.write("a b.py", "print(nowhere)\n");
    check_with("ruff check --no-cache --output-format sarif")
        .exits(1)
        .says("[ERROR] a b.py:1")
        .says("F821");
}

#[test]
fn a_test_command_needs_its_exit_and_a_fresh_report() {
    let project = project!();
    project.write("lib.rb", "x = 1\n");
    project.write("green.xml", "<testsuite><testcase name='a'/></testsuite>");
    project.write("full.lcov", "SF:lib.rb\nDA:1,1\nend_of_record\n");
    let test_with = |command: &str| {
        project.write(
            "ralph.yaml",
            format!("ralph:\n  tests:\n    command: {command}\n    reports: [out/*]\n"),
        );
        project.run("check --only tests,coverage")
    };
    test_with("mkdir out && cp green.xml full.lcov out/").exits(0).says("Coverage: 100%");
    test_with("'true'").exits(3).says("wrote no JUnit report");
    test_with("cp green.xml full.lcov out/; touch out/shard.xml")
        .exits(3)
        .says("out/shard.xml is cut off");
    test_with("cp green.xml out/").exits(3).says("wrote no coverage report");
    test_with("cp green.xml full.lcov out/; exit 5")
        .exits(1)
        .says("exited with 5 though no test failed");
}
