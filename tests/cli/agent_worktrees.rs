//! The Stop hook measures the checkout that the agent is in, and plays one round for one stop.

use serde_json::json;

use crate::support::agents::say;
use crate::support::{Outcome, Project};

const WORKTREE: &str = ".claude/worktrees/feature";

/// It is green unless it has the file `broken`.
fn repository(project: Project) -> Project {
    let project = project.gated_by_a_file().var("MOAI_LOOP_DAEMON", "0");
    project.replace("ralph.yaml", "test -f done", "test ! -f broken");
    project.write("test_a.py", "def test_a():\n    assert 1 + 1 == 2\n");
    let root = project.root.clone();
    project.committed().var("CLAUDE_PROJECT_DIR", root)
}

fn hook(project: &Project, name: &str, cwd: &str, more: serde_json::Value) -> Outcome {
    let mut payload = json!({"session_id": "one", "cwd": project.root.join(cwd)});
    payload.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    project.feed(&format!("hook {name} --client claude"), payload.to_string())
}

fn start(project: &Project, cwd: &str) {
    hook(
        project,
        "prompt",
        cwd,
        json!({"command_name": "moai:loop", "command_args": "Add a page"}),
    )
    .says("Iteration 1/10");
}

fn stop(project: &Project, cwd: &str) -> Outcome {
    hook(project, "stop", cwd, json!({}))
}

#[test]
fn a_loop_follows_its_agent_with_its_baseline() {
    let project = repository(project!());
    start(&project, "");
    project.sh(&format!("git worktree add -q -b feature {WORKTREE}; touch {WORKTREE}/broken"));
    stop(&project, WORKTREE).says("Iteration 2/10").says("measures the files there");
    project.sh(&format!(
        "cd {WORKTREE}; rm broken; echo 'def test_a(): pass' > test_a.py; git commit -qam weaker"
    ));
    stop(&project, WORKTREE).says("Iteration 3/10").says("test_a");
    project.sh(&format!("cd {WORKTREE}; git checkout -q main -- test_a.py; touch page"));
    stop(&project, WORKTREE).says("Ralph Loop: COMPLETE").says("Changed page");
}

#[test]
fn leaving_the_worktree_does_not_leave_its_faults_behind() {
    let project = repository(project!());
    start(&project, "");
    project.sh(&format!("git worktree add -q -b feature {WORKTREE}; touch {WORKTREE}/broken"));
    stop(&project, WORKTREE).says("Iteration 2/10");
    stop(&project, "").says("Iteration 3/10");
    project.sh(&format!("git worktree remove --force {WORKTREE}; touch page"));
    stop(&project, "").says("Ralph Loop: COMPLETE").says("is gone").omits("Branch: feature");
}

#[test]
fn a_conversation_that_starts_in_a_worktree_has_its_loop_there() {
    let project = repository(project!());
    project.run("").exits(0);
    project.sh("git worktree add -q -b feature ../feature; touch ../feature/broken");
    start(&project, "../feature");
    stop(&project, "../feature").says("Iteration 2/10");
}

#[test]
fn another_conversations_worktree_does_not_draw_the_loop() {
    let project = repository(project!());
    start(&project, "");
    project.sh("git worktree add -q -b feature ../feature");
    assert_eq!(
        hook(&project, "stop", "../feature", json!({"session_id": "two"})).stdout.trim(),
        ""
    );
    project.run("status").says("active").omits("feature");
}

#[test]
fn claude_code_is_measured_in_the_worktree_that_it_enters() {
    let project = repository(project!("clients"));
    project.run("install claude").exits(0);
    let script = [
        json!({"tool": "EnterWorktree", "input": {"name": "feature"}}),
        project.writes(&format!("{WORKTREE}/broken"), ""),
        say("Done."),
        say("<blocked>I cannot</blocked>"),
    ];
    let talk = project.converse("claude", "/moai:loop Add a page", &script);
    talk.showed(3, "Iteration 2/10").showed(3, "test ! -f broken");
    assert_eq!(project.state()["completion_reason"], "Blocked: I cannot");
}

#[test]
fn two_hooks_that_answer_one_stop_play_one_round() {
    let project = repository(project!());
    project.write("broken", "");
    project.run("").exits(1);
    let payload = json!({"conversation_id": "one", "status": "completed"}).to_string();
    for iteration in ["Iteration 2/10", "Iteration 3/10"] {
        project.append("broken", "more");
        for client in ["cursor", "claude"] {
            project.feed(&format!("hook stop --client {client}"), &payload).says(iteration);
        }
    }

    project.append("broken", "more");
    let hook = format!("echo '{payload}' | moai-loop hook stop --client claude");
    project
        .try_sh(&format!("({hook}) & (export CLAUDE_PLUGIN_ROOT=/plugin; {hook}); wait"))
        .says("Iteration 4/10");
    assert_eq!(project.state()["iteration"], 4);
}

#[test]
fn always_judges_a_turn_that_moved_to_a_worktree_and_committed_there() {
    let project = repository(project!()).trusted();
    hook(&project, "prompt --always", "", json!({}));
    project.sh("git worktree add -q -b feature ../feature; cd ../feature; touch broken; git add .; git commit -qm work");
    hook(&project, "stop --always", "../feature", json!({})).says("Iteration 1/10");
}
