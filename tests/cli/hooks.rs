//! The hooks, on payloads.

use serde_json::{Value, json};

use crate::support::{Outcome, Project, sample};

fn started() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.run("--max-iterations 50").exits(1);
    project
}

fn stop(project: &Project, session: &str, more: Value) -> Outcome {
    let mut payload = json!({"session_id": session, "stop_hook_active": true});
    payload.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    project.feed("hook stop --client claude", payload.to_string()).exits(0)
}

#[test]
fn each_client_is_answered_in_its_own_protocol() {
    for client in ["claude", "codex", "gemini"] {
        let answer = started().run(&format!("hook stop --client {client}")).exits(0).json();
        assert_eq!(answer.as_object().unwrap().keys().collect::<Vec<_>>(), ["decision", "reason"]);
    }
    let project = started();
    let cursor = |status: &str| {
        let payload = json!({"status": status, "loop_count": 1, "conversation_id": "c", "workspace_roots": [project.root]});
        project.feed("hook stop --client cursor", payload.to_string()).exits(0)
    };
    assert_eq!(cursor("aborted").stdout, "");
    cursor("completed").field("/followup_message").says("Iteration 2/50");
    project.write("done", "");
    assert_eq!(cursor("completed").warns("COMPLETE").json(), json!({}));
}

#[test]
fn a_loop_belongs_to_one_conversation_until_it_is_handed_on() {
    let project = started();
    stop(&project, "first", json!({})).says("Iteration 2/50");
    assert_eq!(stop(&project, "second", json!({})).stdout, "");
    project
        .feed("hook session-start --client claude", r#"{"session_id": "second"}"#)
        .field("/systemMessage")
        .says("moai-loop resume");
    let compacted =
        project.feed("hook session-start --client claude", r#"{"session_id": "first"}"#);
    compacted
        .field("/hookSpecificOutput/additionalContext")
        .says("active at iteration 2/50")
        .says("test -f done");

    project.run("pause").exits(0).says("paused");
    assert_eq!(stop(&project, "first", json!({})).stdout, "");
    project.run("resume").exits(0);
    stop(&project, "second", json!({})).says("Iteration 3/50");
    assert_eq!(stop(&project, "first", json!({})).stdout, "");
}

#[test]
fn a_loop_is_its_starters_and_one_that_nobody_took_up_is_paused() {
    let project = project!().gated_by_a_file();
    project.try_sh("CLAUDE_CODE_SESSION_ID=starter moai-loop").exits(1);
    assert_eq!(stop(&project, "other", json!({})).stdout, "");

    let project = started();
    project.sh(
        "sed -i.log 's/\"updated\": \"[0-9]*/\"updated\": \"2001/' .moai/ralph/loops/*/state.json",
    );
    stop(&project, "late", json!({})).field("/systemMessage").says("was paused");
    assert_eq!(project.run("status --format json").json()["loop"]["status"], "paused");
}

#[test]
fn a_persons_question_passes_uncounted() {
    let project = started();
    let fresh = || stop(&project, "s", json!({"stop_hook_active": false}));
    fresh().says("Iteration 2/50");
    fresh().omits("decision").field("/systemMessage").says("active at iteration 2/50");
    project.write("work.sh", "");
    fresh().says("Iteration 3/50");
}

#[test]
fn background_agents_hold_it_off_and_a_server_does_not() {
    let project = started();
    let with = |kind: &str| {
        stop(&project, "s", json!({"background_tasks": [{"type": kind, "status": "running"}]}))
    };
    with("subagent").omits("decision").says("Nothing is verified yet");
    with("shell").says("Iteration 2/50");
}

#[test]
fn the_variable_starts_one_loop_for_a_conversation() {
    let project = project!().gated_by_a_file().var("MOAI_LOOP_ACTIVE", "true");
    stop(&project, "s", json!({})).says("Iteration 1/10");
    project.run("blocked no key").exits(0);
    stop(&project, "s", json!({})).omits("decision").says("no key");
    assert_eq!(stop(&project, "s", json!({})).stdout, "");
    stop(&project, "next", json!({})).says("Iteration 1/10");
}

#[test]
fn an_edit_is_answered_with_its_findings_new_ones_first() {
    let project = project!("pytest", "ty", "ruff").python().trusted();
    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": project.root.join("src/app/core.py")}}).to_string();
    project.write("src/app/other.py", "print(elsewhere)\n");
    project.append("src/app/core.py", "import os\n");
    assert_eq!(project.feed("hook post-edit", &edit).exits(0).stdout, "");
    project.append("src/app/core.py", "print(old)\n");
    project
        .feed("hook post-edit", &edit)
        .exits(2)
        .warns("src/app/core.py:4")
        .omits("elsewhere")
        .omits("WARNING");
    assert_eq!(project.feed("hook post-edit --client codex", &edit).exits(0).stdout, "");

    project.append("src/app/core.py", "print(new)\n");
    let before = project.read("src/app/core.py");
    project.write(
        "ralph.yaml",
        "ralph: {loop: {auto_fix: true}, hooks: {post_tool_lsp: {severity_threshold: warning}}}",
    );
    let patch = json!({"tool_name": "apply_patch", "tool_input": {"command": "*** Begin Patch\n*** Update File: src/app/core.py\n"}});
    let answer = project.feed("hook post-edit --client codex --always", patch.to_string()).exits(0);
    answer
        .field("/hookSpecificOutput/additionalContext")
        .says("3 findings, 2 new")
        .says("1. [ERROR] src/app/core.py:5")
        .says("[WARNING]");
    assert_eq!(project.read("src/app/core.py"), before);
}

#[test]
fn moais_switches_silence_the_hooks() {
    let edit = r#"{"tool_name": "Write", "tool_input": {"file_path": "src/app/core.py"}}"#;
    let table = [
        ("ralph: {enabled: false}", ""),
        (
            "ralph: {hooks: {post_tool_lsp: {enabled: false}, stop_loop_controller: {enabled: false}}}",
            "",
        ),
        (
            "ralph: {hooks: {post_tool_lsp: {trigger_on: [Edit]}, stop_loop_controller: {check_completion: no}}}",
            "",
        ),
        ("", "MOAI_DISABLE_LOOP_CONTROLLER=1 MOAI_DISABLE_LSP_DIAGNOSTIC=1"),
    ];
    for (file, variables) in table {
        let project = project!("pytest", "ty").python();
        project.append("src/app/core.py", "print(nowhere)\n");
        project.write("ralph.yaml", file);
        project.run("--only errors").exits(1);
        let both = format!(
            "export {variables} X=1; moai-loop hook stop </dev/null && echo '{edit}' | moai-loop hook post-edit"
        );
        assert_eq!(project.sh(&both), "", "{file}{variables}");
    }
}

#[test]
fn bad_input_neither_traps_the_agent_nor_passes() {
    let huge = json!({"last_assistant_message": "x".repeat(sample(1 << 20, 50 << 20))}).to_string();
    for input in ["", "{\"session_id\": \"s\", \"last_ass", "[1, 2]", "\u{0}\u{1}", &huge] {
        let project = started();
        project
            .feed("hook stop --client claude", input)
            .exits(0)
            .says("Iteration 2/50")
            .omits("COMPLETE");
        for hook in ["post-edit", "session-start", "prompt"] {
            project
                .feed(&format!("hook {hook} --client claude"), input)
                .exits(0)
                .omits("COMPLETE")
                .omits("\"decision\"");
        }
    }
    let project = started();
    project.write("ralph.yaml", "ralph: [");
    project
        .feed("hook post-edit", r#"{"tool_input": {"file_path": "ralph.yaml"}}"#)
        .exits(0)
        .says("verified nothing");
    project.run("hook post-edit --client nobody").exits(0).says("verified nothing");
}

#[test]
fn slash_commands_steer_the_loop_and_a_mistyped_flag_starts_none() {
    let project = project!().gated_by_a_file();
    let slash = |name: &str, arguments: &str| {
        project
            .feed(
                "hook prompt --client claude",
                json!({"session_id": "s", "command_name": name, "command_args": arguments})
                    .to_string(),
            )
            .exits(0)
    };
    slash("moai:loop", "fix it --max-iteration 3").field("/reason").says("did nothing");
    assert_eq!(slash("review", "").stdout, "");
    slash("moai:loop", "--max-iterations=3").says("Iteration 1/3");
    slash("moai:pause", "").says("paused");
    slash("moai:resume", "").says("test -f done");
    slash("cancel-ralph", "").says("Cancelled");
    assert_eq!(stop(&project, "s", json!({})).stdout, "");
}

#[test]
fn a_round_of_the_agents_own_or_a_background_wait_is_no_question() {
    let project = started();
    let fresh = || stop(&project, "s", json!({"stop_hook_active": false}));
    fresh().says("Iteration 2/50");
    project.write("work.sh", "");
    project.run("").exits(1);
    fresh().says("Iteration 4/50");
    stop(&project, "s", json!({"background_tasks": [{"type": "subagent"}]})).omits("decision");
    fresh().says("Iteration 5/50");
}

#[test]
fn a_promise_is_remembered_while_the_agent_waits() {
    let project = project!().gated_by_a_file();
    project.replace("ralph.yaml", "test -f done", "'while test -f slow.log; do sleep 0.05; done'");
    project.run("run go --completion-promise DONE").exits(1);
    project.write("slow.log", "");
    project
        .feed("hook stop --timeout 2", r#"{"last_assistant_message": "<promise>DONE</promise>"}"#)
        .exits(1)
        .says("still running");
    project.sh("rm slow.log");
    project
        .feed("hook stop", r#"{"last_assistant_message": "Waiting."}"#)
        .exits(0)
        .says("COMPLETE");
}

#[test]
fn a_long_task_gives_way_to_the_findings() {
    let project = project!().gated_by_a_file();
    project.write("task.md", format!("First {}Last", "é word ".repeat(2000)));
    project.run("run --prompt-file task.md --completion-promise DONE").exits(1).says("Last");
    let reply = project.run("hook stop --client claude").field("/reason");
    let guidance =
        reply.says("First").says("test -f done").says("<promise>DONE").omits("Last").stdout;
    assert!(guidance.len() < 10_000);
    let (_, pointer) = guidance.split_once("Read all of it in ").unwrap();
    assert!(project.read(pointer.lines().next().unwrap().trim_end_matches('.')).contains("Last"));
}
