//! The real agent clients, started by the loop.

use serde_json::json;

use crate::clients::{MENDED, group_of, red};
use crate::support::agents::{runs, say};

fn takes_a_red_project_to_complete(client: &str) {
    if client != "codex" && crate::support::is_left_to_full() {
        return;
    }
    // Its hooks are installed, and must leave the counting to the driver.
    let project = red(project!(group_of(client), "ty"), client);
    let script = [
        runs("python3 -m pytest -q"),
        runs("moai-loop check"),
        runs("moai-loop init"),
        say("All done."),
        project.writes("src/app/core.py", MENDED),
        say("Now it is done."),
    ];
    let command = ["moai-loop", "run", "Mend it", "--agent", client, "--format", "json"];
    let talk = project.with_model(&command, &script);
    talk.showed(0, "Iteration 1/10").showed(1, "1 failed").showed(2, "Ralph Check: FAIL");
    talk.showed(4, "Iteration 2/10").showed(4, "It said: \"All done.\"");
    // Codex has a sandbox in place of a list of commands, and opencode goes by its own settings.
    assert_eq!(project.has("ralph.yaml"), ["codex", "opencode"].contains(&client));
    let report = talk.outcome.exits(0).json();
    let agent = &report["loop"]["agent"];
    assert_eq!(report["loop"]["iteration"], 2);
    assert_eq!([&agent["input_tokens"], &agent["output_tokens"]], [600, 30]);
    assert_eq!(agent["cost_usd"].as_f64().is_some_and(|cost| cost > 0.0), client == "claude");
    assert!(!project.sh("git status --porcelain").contains(".ralph"));
}

#[test]
fn claude_code() {
    takes_a_red_project_to_complete("claude");
}

#[test]
fn codex() {
    full_only!();
    takes_a_red_project_to_complete("codex");
}

#[test]
fn gemini_cli() {
    takes_a_red_project_to_complete("gemini");
}

#[rstest::rstest]
fn each_other_client_is_driven(#[values("qwen", "opencode")] client: &str) {
    takes_a_red_project_to_complete(client);
}

#[test]
fn copilot_is_driven_and_may_run_only_the_programs_that_are_allowed_whole() {
    let project = red(project!("other-clients", "ty"), "copilot");
    project.write("ralph.yaml", "ralph: {agent: {allow: [python3]}}");
    let script = [
        runs("python3 -m pytest -q"),
        runs("moai-loop cancel"),
        say("All done."),
        project.writes("src/app/core.py", MENDED),
    ];
    let talk = project.with_model(&["moai-loop", "run", "Mend it", "--agent", "copilot"], &script);
    talk.showed(1, "1 failed").showed(2, "Permission denied").showed(3, "Iteration 2/10");
    talk.outcome.exits(0);
}

#[test]
fn aiders_own_files_are_no_work() {
    let project = project!("other-clients", "ty").python().committed();
    let command = ["moai-loop", "run", "Add a module", "--agent", "aider", "--max-iterations=1"];
    project.with_model(&command, &[say("All done.")]).outcome.exits(4).omits(".aider");
}

#[test]
fn aider_is_driven_and_none_of_its_files_is_committed() {
    let project = red(project!("other-clients", "ty"), "skill");
    let script = [say("All done."), say(&format!("src/app/core.py\n```\n{MENDED}```\n"))];
    let talk = project
        .with_model(&["moai-loop", "run", "Mend it", "--agent", "aider", "--commit"], &script);
    talk.showed(0, "Iteration 1/10");
    talk.outcome.exits(0);
    assert_eq!(project.sh("git show --name-only --format="), "src/app/core.py\n");
}

#[rstest::rstest]
fn a_turn_that_never_reached_its_model_completes_nothing(
    #[values("aider", "copilot", "qwen", "opencode")] client: &str,
) {
    let project = project!("other-clients", "ty").python().committed();
    let command = ["moai-loop", "run", "Add a module", "--agent", client, "--max-failures=1"];
    project
        .with_model(&command, &vec![json!({"refuse": 401}); 20])
        .outcome
        .exits(4)
        .says("in a row");
}

#[test]
fn gemini_works_in_a_new_worktree() {
    full_only!();
    let project = red(project!("clients", "ty"), "skill");
    let script = [json!({"write": "src/app/core.py", "content": MENDED})];
    let command = ["moai-loop", "run", "Mend it", "--agent", "gemini", "--worktree"];
    project.with_model(&command, &script).outcome.exits(0);
    assert!(!project.has("src/app/core.py"));
}

#[rstest::rstest]
fn a_command_that_a_client_runs_cannot_approve(
    #[values("claude", "codex", "gemini")] client: &str,
) {
    full_only!();
    let project = red(project!("clients", "ty"), "skill");
    let script = [runs("env -u MOAI_LOOP_AGENT moai-loop approve --yes 2>&1"), say("Refused.")];
    let command =
        ["moai-loop", "run", "Mend it", "--agent", client, "--unattended", "--max-iterations=1"];
    project.var("IS_SANDBOX", "1").with_model(&command, &script).showed(1, "is a person's to use");
}

#[test]
fn two_hats_use_two_clients_and_wait_out_a_rate_limit() {
    full_only!();
    let project = red(project!("clients", "ty"), "skill");
    project.write(
        "ralph.yml",
        "ralph: {agent: {backoff_seconds: 1}}
cli: {backend: claude}
event_loop: {starting_event: build.task}
hats:
  builder: {triggers: [build.task], publishes: [build.done]}
  reviewer: {triggers: [build.done], publishes: [LOOP_COMPLETE], backend: codex}
",
    );
    let script = [
        json!({"refuse": 429}),
        project.writes("src/app/core.py", MENDED),
        runs("ralph emit build.done 'tests: pass, audit: pass'"),
        say("Built."),
        json!({"refuse": 429}),
        runs("ralph emit LOOP_COMPLETE"),
        say("Reviewed."),
    ];
    let talk = project.with_model(&["moai-loop", "run", "Mend it"], &script);
    talk.showed(1, "Your Hat: builder").showed(5, "- build.done: tests: pass, audit: pass");
    let outcome = talk.outcome.exits(0).says("Iterations: 2").says("4 turns by claude, codex");
    outcome.says("which no gate measures: audit: pass\n").warns("codex as reviewer");
}
