//! Limits, stalls, cancelling, and what is stored.

use serde_json::json;

use crate::support::{Project, STATE_FILE};

fn started() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.run("").exits(1).says("## Ralph Loop: Iteration 1/10");
    project
}

fn loop_file(project: &Project, name: &str) -> String {
    format!(".moai/ralph/loops/{}/{name}", project.state()["loop_id"].as_str().unwrap())
}

#[test]
fn work_after_the_last_iteration_is_still_measured() {
    for (finishes, exit, reason) in
        [(true, 0, "All conditions met"), (false, 4, "Max iterations reached")]
    {
        let project = project!().gated_by_a_file();
        project.run("--max-iterations=2").exits(1);
        project.run("").exits(1).says("Iteration 2/2");
        project.write(if finishes { "done" } else { "other" }, "");
        let report = project.run("--format json").exits(exit).json();
        assert_eq!(report["loop"]["completion_reason"], reason);
        assert_eq!(project.state()["iteration"], 2);
    }
}

#[test]
fn an_agent_that_changes_nothing_is_let_go() {
    let project = started();
    for _ in 0..2 {
        project.append("notes.log", "thinking\n");
        project.run("hook stop").exits(1);
    }
    project
        .run("hook stop")
        .exits(0)
        .field("/systemMessage")
        .says("## Ralph Loop: STOPPED")
        .says("Stalled")
        .says("test -f done");
    assert_eq!(project.run("hook stop").exits(0).stdout, "");
}

#[test]
fn the_same_obstacle_twice_stops_the_loop() {
    let project = project!();
    project.run("").exits(3);
    project.run("").exits(4).says("Could not measure, twice in a row");
}

#[test]
fn each_way_of_cancelling_is_said_once() {
    let ways = [
        "moai-loop cancel >/dev/null && moai-loop hook stop",
        "MOAI_LOOP_ACTIVE=False moai-loop hook stop",
        "rm .moai/cache/.moai_loop_state.json && moai-loop hook stop",
        "echo '{\"active\": false}' > .moai/cache/.moai_loop_state.json && moai-loop hook stop",
    ];
    for way in ways {
        let project = started();
        project
            .try_sh(way)
            .exits(0)
            .field("/systemMessage")
            .says("Cancelled by")
            .says("not complete");
        assert_eq!(project.run("hook stop").exits(0).stdout, "", "{way}");
        assert_eq!(project.run("status --format json").json()["loop"]["status"], "cancelled");
        project.run("").exits(1).says("Iteration 1/10");
    }
}

#[test]
fn a_loop_cancelled_during_its_round_does_not_complete() {
    project!()
        .run("--only completion --completion 'moai-loop cancel'")
        .exits(4)
        .says("Cancelled")
        .omits("COMPLETE");
}

#[test]
fn blocked_ends_the_loop_with_its_reason() {
    let project = started();
    project.run("blocked no network here").exits(0).says("STOPPED");
    assert_eq!(project.state()["completion_reason"], "Blocked: no network here");

    let project = started();
    let saying = |message: &str| {
        project.feed("hook stop", json!({"last_assistant_message": message}).to_string())
    };
    saying("I could write `<blocked>why</blocked>` but will not.").exits(1);
    saying("I tried.\n<blocked>no key</blocked>").exits(0).says("Blocked: no key");
}

#[test]
fn a_state_file_written_by_hand_is_a_loop() {
    let project = project!().gated_by_a_file();
    assert_eq!(project.run("hook stop").exits(0).stdout, "");
    assert!(!project.has(".moai"));
    project.write(STATE_FILE, r#"{"active": true, "iteration": 3, "max_iterations": 7}"#);
    project.write("deep/file", "");
    project.run("-C deep hook stop").exits(1).says("Iteration 4/7");
    for field in "active iteration max_iterations last_error_count last_warning_count files_modified start_time completion_reason".split(' ') {
        assert!(project.state().get(field).is_some(), "{field}");
    }
}

#[test]
fn the_variable_starts_a_loop_and_commands_see_theirs() {
    let project = project!().var("MOAI_LOOP_ACTIVE", "yes").gated_by_a_file();
    project.replace(
        "ralph.yaml",
        "test -f done",
        "'echo $MOAI_LOOP_ACTIVE $MOAI_LOOP_ITERATION $RALPH_LOOP_ID; false'",
    );
    project.run("hook stop").exits(1).says("> true 1 ralph-gates-");
}

#[test]
fn a_running_loop_keeps_its_gates() {
    let project = started();
    project.run("--only errors").exits(2).warns("turns off the done gate");
    project.replace("ralph.yaml", "test -f done", "'true'");
    project
        .run("--max-iterations 20")
        .exits(1)
        .says("Iteration 2/20")
        .says("The configuration now turns off the done gate");
    project.write("ralph.yaml", "ralph: [");
    project.run("hook stop").exits(1).says("The configuration is broken");
    project.write("done", "");
    project.run("--completion false").exits(1).says("`false` exited with 1");
}

#[test]
fn damaged_files_are_set_aside_and_the_loop_goes_on() {
    for file in [STATE_FILE, ".moai/ralph/registry.json", "state.json"] {
        let project = started();
        let file = if file == "state.json" { loop_file(&project, file) } else { file.to_owned() };
        project.write(&file, "{\"act");
        let answer =
            project.run("hook stop").exits(1).says("Iteration 2/10").field("/systemMessage");
        answer.says("was damaged");
        assert_eq!(project.read(&format!("{file}.damaged-1")), "{\"act");
    }
}

#[test]
fn a_store_from_a_later_release_is_left_alone() {
    let project = started();
    project.replace(
        &loop_file(&project, "state.json"),
        "\"format_version\": 1",
        "\"format_version\": 99",
    );
    project.run("").exits(2).warns("Upgrade moai-loop");
}

#[test]
fn a_hook_never_exits_with_2() {
    let project = project!().var("MOAI_LOOP_ACTIVE", "1");
    project.write("ralph.yaml", "ralph: {loop: {completion: {test_pass: true}}}");
    for line in
        ["hook stop", "hook stop --no-such-flag", "hook stpo", "hook", "-C nowhere hook stop"]
    {
        project.run(line).exits(0).field("/systemMessage").says("verified nothing");
    }
}

#[test]
fn a_stale_id_or_a_wandering_agent_does_not_hide_the_loop() {
    let project = started().var("RALPH_LOOP_ID", "ended-long-ago");
    project.sh("git init -q clone");
    project
        .feed("hook stop", json!({"cwd": project.root.join("clone")}).to_string())
        .exits(1)
        .says("Iteration 2/10");
}
