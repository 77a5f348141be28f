//! `init`, `validate` and `doctor`.

#[test]
fn init_writes_a_valid_file_once() {
    let project = project!().python().rust();
    project.run("init").exits(0);
    let written = project.read("ralph.yaml");
    assert!(written.contains("the Python project; the Rust project"), "{written}");
    project
        .run("validate")
        .exits(0)
        .says("Valid: ralph.yaml")
        .says("Gates on: errors, tests")
        .omits("warning:");
    project.append("ralph.yaml", "# mine\n");
    project.run("init").exits(2).warns("ralph.yaml exists");
    assert_eq!(project.read("ralph.yaml"), written + "# mine\n");
}

#[test]
fn validate_names_the_place_and_what_has_no_effect() {
    let project = project!();
    project.write("a.yaml", "ralph:\n  lsp:\n    poll_interval_ms: 5\n    timeout_secnds: 5\n");
    project
        .run("validate a.yaml")
        .exits(0)
        .says("a.yaml:3:5: `ralph.lsp.poll_interval_ms` has no effect")
        .says("the nearest is `ralph.lsp.timeout_seconds`");
    project.write("a.yaml", "ralph:\n  tools: {pyrite: false}\n");
    let refused = project
        .run("validate a.yaml --format json")
        .exits(2)
        .warns("a.yaml:2:19: there is no tool `pyrite`");
    assert_eq!(refused.json()["valid"], false);
}

#[test]
fn doctor_tells_what_works_and_how_to_get_the_rest() {
    let project = project!("pytest", "ty").python().rust();
    (project
        .run("doctor")
        .exits(0)
        .says("ty 1.5.0 (errors): checked 3 files; complete by a pull")
        .says("pytest 9.2.0"))
    .says("unused  cargo-llvm-cov")
    .says("cargo install cargo-llvm-cov");
    project.program("ty", "exit 1");
    project.run("doctor").exits(3).says("problem ty");
    project.write("ralph.yaml", "ralph: {tools: {mypy: true}}");
    project.run("doctor --format json").exits(3).says("Run `python3 -m pip install mypy`.");
}
