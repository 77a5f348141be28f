//! Files and flags, right and wrong.

#[test]
fn both_dialects_and_both_places_are_read() {
    let project = project!().gated_by_a_file();
    project.write(
        ".moai/config/sections/ralph.yaml",
        "ralph:\n  max_iterations: 4\n  auto_converge: true\n  colour: red\n",
    );
    project.run("").exits(1).says("Iteration 1/4").warns("unknown key `ralph.colour`");
    project.run("cancel").exits(0);
    project.append(".moai/config/sections/ralph.yaml", "  loop:\n    max_iterations: 6\n");
    project.run("").exits(1).says("Iteration 1/6");
    project.append(".moai/config/sections/ralph.yaml", "    completion: {tests_pass: true}\n");
    project
        .run("check")
        .exits(2)
        .warns("ralph.yaml:3:")
        .warns(".moai/config/sections/ralph.yaml:7:");
}

#[test]
fn another_file_can_be_named() {
    let project = project!().gated_by_a_file();
    project.write("ci.yaml", project.read("ralph.yaml").replace("test -f done", "'true'"));
    project.run("check --config ci.yaml").exits(0);
    project.run("check --config gone.yaml").exits(2).warns("gone.yaml");
}

#[test]
fn wrong_usage_starts_no_loop() {
    let project = project!().gated_by_a_file();
    let table = [
        ("chekc", "similar subcommand"),
        ("--max-iterations many", "--max-iterations"),
        ("--auto-fix check", "put the command first"),
        (
            "--only test",
            "The gates are errors, warnings, tests, coverage, integrity, checks, mutation, done",
        ),
        ("--completion 'All the tests pass'", "`All` was not found"),
        ("--completion ''", "takes a shell command"),
        ("status --loop-id ../x", "never a path"),
        ("cancel --loop-id other", "there is no loop other"),
        ("-C nowhere check", "cannot work in nowhere"),
    ];
    for (line, message) in table {
        project.run(line).exits(2).warns(message);
        assert!(!project.has(crate::support::STATE_FILE), "{line}");
    }
}

#[test]
fn any_shell_command_is_a_gate() {
    let project = project!();
    project.run("check --only completion --completion 'X=1 true && (cd . ; exit 0)' --completion '[ -d . ]'").exits(0);
    project
        .run("check --only completion --completion 'echo why; exit 3'")
        .exits(1)
        .says("exited with 3")
        .says("> why");
}
