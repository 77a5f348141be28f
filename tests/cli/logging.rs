//! `--verbose`, `MOAI_LOOP_LOG`, the log file, and the parts of an error.

use crate::support::eventually;

const SECRET: &str = "s3cr3t-value-of-some-length";

#[test]
fn verbose_shows_commands_cache_misses_and_transitions_without_secrets() {
    let project = project!("pytest", "ruff").python().var("API_TOKEN", SECRET);
    let outcome = project.run(&format!("--verbose --completion 'test {SECRET} = other'")).exits(1);
    outcome
        .warns("-m pytest")
        .warns("exited with 1 after ")
        .warns("miss: ruff")
        .warns("AwaitingTurn on TurnEnded -> Measuring")
        .omits(SECRET);
}

#[test]
fn the_variable_chooses_what_is_logged() {
    let project = project!().gated_by_a_file();
    project.run("check").omits("moai_loop::");
    project.try_sh("MOAI_LOOP_LOG=debug moai-loop check").exits(1).warns("test -f done");
    project
        .try_sh("MOAI_LOOP_LOG=moai_loop::loop moai-loop")
        .warns("Measuring")
        .omits("moai_loop::command");
    project.try_sh("MOAI_LOOP_LOG=loud moai-loop check").exits(2).warns("Set it to debug");
}

#[test]
fn hooks_and_the_daemon_log_to_the_file_that_doctor_names() {
    let project = project!().gated_by_a_file();
    project.run("").exits(1);
    let answer = project.run("hook stop --client claude").exits(0);
    assert_eq!(answer.stderr, "");

    let report = project.run("doctor --format json").json();
    let file = report["log_file"].as_str().unwrap();
    project.run("doctor").says(file);
    for line in ["moai_loop::daemon: started", "test -f done", "TurnEnded", "answered block"] {
        eventually(line, || std::fs::read_to_string(file).unwrap().contains(line));
    }
}

#[test]
fn an_error_has_a_kind_a_cause_and_a_remedy() {
    let project = project!().gated_by_a_file();
    let report = project.run("status --loop-id nothing --format json").exits(2).json();
    assert_eq!(report["error"]["kind"], "not_found");
    assert_eq!(report["error"]["cause"], "there is no loop nothing");
    assert!(report["error"]["remedy"].as_str().unwrap().contains("status --all"));
}

#[test]
fn a_prompt_without_a_command_is_pointed_to_run() {
    project!().run("'make the tests pass'").exits(2).warns("moai-loop run");
}
