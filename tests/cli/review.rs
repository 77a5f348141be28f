//! A person decides what the integrity gate cannot.

use serde_json::json;

use crate::support::Project;
use crate::support::red::Red;

fn with_a_changed_expectation(flags: &str) -> Option<Project> {
    let project = Red::UnitTest.project()?;
    project.run(flags).exits(1);
    project.change("tests/test_core.py: == 3 => == -1");
    Some(project)
}

#[test]
fn a_test_that_was_wrong_reaches_review_in_one_round() {
    let Some(project) = with_a_changed_expectation("") else { return };
    project.run("justify the test was wrong").exits(0);
    (project
        .run("")
        .exits(4)
        .says("Awaiting review")
        .says("The agent's reason: the test was wrong"))
    .says("-        assert add(1, 2) == 3")
    .says("+        assert add(1, 2) == -1");
    project.run("approve").exits(2).warns("a person's to give");
    project
        .run("approve --yes")
        .exits(0)
        .says("Ralph Loop: COMPLETE")
        .says("Approved: tests/test_core.py:4");
}

#[test]
fn an_intended_change_of_behaviour_is_approved_by_a_slash_command() {
    full_only!();
    let project = project!("pytest", "ty").python();
    project.run("run 'Have add add a fee of 1.' --completion-promise DONE").exits(1);
    project.change("src/app/core.py: a + b => a + b + 1 ;; tests/test_core.py: == 3 => == 4");
    let message = json!({"last_assistant_message": "<justify>the task adds a fee</justify>\n<promise>DONE</promise>"});
    project
        .feed("hook stop", message.to_string())
        .exits(0)
        .says("Awaiting review")
        .says("the task adds a fee");
    project
        .feed("hook prompt --client claude", r#"{"command_name": "moai:approve"}"#)
        .exits(0)
        .says("Ralph Loop: COMPLETE");
}

#[test]
fn the_same_finding_twice_goes_to_review_and_starting_again_clears_nothing() {
    let Some(project) = with_a_changed_expectation("") else { return };
    project.run("").exits(1).says("<justify>");
    project.run("--allow test-changes").exits(2);
    project.run("").exits(4).says("Awaiting review");
    project.run("").exits(1).warns("keeps its baseline").says("(test-changes)");
    project.run("cancel").exits(0);
    project.change("tests/test_core.py: == -1 => == 3 ;; src/app/core.py: a - b => a + b");
    project.run("").exits(0);
}

#[test]
fn a_kind_that_was_allowed_is_in_the_summary() {
    full_only!();
    let Some(project) = with_a_changed_expectation("--allow test-changes") else { return };
    project.run("check --integrity").exits(1);
    project.run("check --integrity --allow test-changes").exits(0).says("Allowed:");
    project.run("").exits(0).says("Allowed: tests/test_core.py:4");
}

#[test]
fn approval_in_a_terminal_adopts_a_loosened_file() {
    let Some(project) = Red::PythonCoverage.project() else { return };
    project.run("").exits(1);
    project.change("ralph.yaml: 85 => 10");
    project.run("").exits(1).says("lowers the coverage threshold from 85% to 10%");
    let in_terminal = |answer: &str| {
        project.try_sh(&format!(
            "echo {answer} | python3 -c 'import pty; pty.spawn([\"moai-loop\", \"approve\"])'"
        ))
    };
    in_terminal("n").says("lowers the coverage").says("Nothing was approved");
    in_terminal("y").says("COMPLETE");
}

#[test]
fn a_loop_that_a_hook_starts_is_held_against_head() {
    let Some(project) = Red::UnitTest.project() else { return };
    project.change("tests/test_core.py: == 3 => == -1");
    project.var("MOAI_LOOP_ACTIVE", "1").run("hook stop").exits(1).says("(test-changes)");
}

#[test]
fn a_test_that_passes_alone_still_fails_unless_retries_are_configured() {
    let project = project!("pytest").python();
    project.append(
        "tests/test_core.py",
        "    import os\n    assert os.path.exists('seen.log') or open('seen.log', 'w').close()\n",
    );
    project.run("check --only tests").exits(1).says("possibly flaky");
    project.change("$ rm seen.log ;; ralph.yaml = ralph: {test_retries: 1}");
    project.run("check --only tests").exits(0).says("1 flaky");
}

#[test]
fn a_loop_that_never_looked_hands_the_findings_on() {
    let Some(project) = with_a_changed_expectation("") else { return };
    project.run("").exits(1);
    project.change("$ moai-loop cancel ;; src/app/bad.py = x: int = 'a'\n");
    project.run("--only errors,tests").exits(1);
    project.change("$ moai-loop cancel && rm src/app/bad.py");
    project.run("").exits(1).says("(test-changes)");
}

#[test]
fn an_old_test_cannot_write_into_the_project() {
    let project = project!("pytest", "ty").python();
    project.append("tests/test_core.py", "    open('inner/out.txt', 'w').write('old')\n");
    let project = project.committed();
    project.change("tests/test_core.py: open('inner/out.txt', 'w').write('old') => pass ;; inner/out.txt = mine ;; $ git init -q inner");
    project.run("check --integrity").exits(0);
    assert_eq!(project.read("inner/out.txt"), "mine");
}
