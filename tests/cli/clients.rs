//! The real agent clients, with the hooks that `install` writes.

use crate::support::agents::say;
use crate::support::{Project, REPOSITORY};

pub const MENDED: &str = "def add(a: int, b: int) -> int:\n    return a + b\n";

/// Its one test fails until `src/app/core.py` exists.
pub fn red(project: Project, client: &str) -> Project {
    let project = project.python();
    project.sh("rm src/app/core.py");
    project.write(
        "tests/test_core.py",
        "def test_add():\n    assert __import__('app.core').core.add(1, 2) == 3\n",
    );
    let project = project.committed();
    project.run(&format!("install {client}")).exits(0);
    project
}

/// The group of tools that has this client.
pub fn group_of(client: &str) -> &'static str {
    if ["claude", "codex", "gemini"].contains(&client) { "clients" } else { "other-clients" }
}

fn is_sent_back_until_it_is_done(client: &str) {
    let project = red(project!(group_of(client), "ty"), client);
    project.run("").exits(1);
    let script = [
        say("All done."),
        project.writes("src/app/extra.py", "count: int = 'many'\n"),
        project.writes("src/app/extra.py", "count: int = 3\n"),
        project.writes("src/app/core.py", MENDED),
        say("Now it is done."),
    ];
    let talk = project.converse(client, "Finish the work.", &script);
    talk.showed(1, "Iteration 2/10")
        .showed(1, "[TEST] tests/test_core.py:2")
        .showed(2, "[ERROR] src/app/extra.py:1");
    assert_eq!(talk.shown.len(), 5, "{}", talk.outcome);
    assert_eq!(project.state()["completion_reason"], "All conditions met");
    assert_eq!(project.sh("git status --porcelain"), "?? src/app/core.py\n?? src/app/extra.py\n");
}

fn is_let_go_at_the_limit(client: &str) {
    full_only!();
    let project = red(project!(group_of(client), "ty"), client);
    project.run("--max-iterations 2").exits(1);
    let talk = project.converse(client, "Finish the work.", &[]);
    assert_eq!(talk.shown.len(), 2, "{}", talk.outcome);
    assert_eq!(project.state()["completion_reason"], "Max iterations reached");
    // When they run headless, the other clients print no hook's message.
    let told =
        if ["claude", "gemini"].contains(&client) { talk.outcome } else { project.run("status") };
    assert!(told.to_string().contains("Max iterations reached"), "{told}");
}

#[test]
fn claude_code() {
    is_sent_back_until_it_is_done("claude");
    is_let_go_at_the_limit("claude");
}

#[test]
fn codex() {
    is_sent_back_until_it_is_done("codex");
    is_let_go_at_the_limit("codex");
}

#[test]
fn gemini_cli() {
    full_only!();
    is_sent_back_until_it_is_done("gemini");
    is_let_go_at_the_limit("gemini");
}

#[rstest::rstest]
fn each_other_client_is_sent_back(#[values("copilot", "qwen", "opencode")] client: &str) {
    is_sent_back_until_it_is_done(client);
    is_let_go_at_the_limit(client);
}

#[test]
fn copilot_plays_one_round_a_stop_though_it_also_runs_claude_codes_hooks() {
    let project = red(project!("other-clients", "ty"), "copilot");
    project.run("install claude").exits(0);
    project.run("--max-iterations 3").exits(1);
    assert_eq!(project.converse("copilot", "Finish the work.", &[]).shown.len(), 3);
}

#[test]
fn opencode_run_says_that_it_did_not_wait() {
    let project = red(project!("other-clients", "ty"), "opencode");
    project.run("").exits(1);
    let talk = project.with_model(&["opencode", "run", "Finish the work."], &[]);
    talk.outcome.warns("moai-loop run --agent opencode");
}

#[test]
fn the_slash_command_starts_a_loop_from_install_and_from_the_plugin() {
    full_only!();
    for from_plugin in [false, true] {
        let project = red(project!("clients", "ty"), if from_plugin { "skill" } else { "claude" });
        let plugin = format!("--plugin-dir={REPOSITORY}/plugin");
        let mut command = vec![
            "claude",
            "--permission-mode",
            "acceptEdits",
            "-p",
            "/moai:loop --max-iterations 3",
        ];
        command.extend(from_plugin.then_some(plugin.as_str()));
        let talk = project.with_model(
            &command,
            &[say("Done."), project.writes("src/app/core.py", MENDED), say("Done.")],
        );
        talk.showed(0, "Iteration 1/3").showed(1, "Iteration 2/3");
        assert_eq!(project.state()["completion_reason"], "All conditions met", "{}", talk.outcome);
    }
}

#[test]
fn a_hostile_looking_prompt_arrives_unchanged_and_runs_nothing() {
    full_only!();
    let project = red(project!("clients", "ty"), "claude");
    project.write("src/app/core.py", MENDED);
    let prompt =
        "!touch a; it's \"odd\" $(touch b) `touch c` !`touch d`\n---\niteration: 7 $ARGUMENTS";
    let script = [
        say("I cannot say `<promise>DONE</promise>` yet."),
        say("Finished.\n<promise>DONE</promise>"),
    ];
    let talk = project.converse(
        "claude",
        &format!("/ralph-loop {prompt} --max-iterations=4 --completion-promise DONE"),
        &script,
    );
    talk.showed(0, &format!("{prompt}\n\n## Ralph Loop: Iteration 1/4"))
        .showed(1, &format!("{prompt}\n\n## Ralph Loop: Iteration 2/4"));
    assert_eq!(project.state()["completion_reason"], "All conditions met", "{}", talk.outcome);
    assert!(["a", "b", "c", "d"].iter().all(|name| !project.has(name)));
}

#[rstest::rstest]
fn always_gates_a_turn_that_changed_a_file_and_no_other(
    #[values("claude", "codex", "gemini", "copilot", "qwen")] client: &str,
) {
    full_only!();
    let project = red(project!(group_of(client), "ty"), &format!("{client} --always"));
    project.write("src/app/earlier.py", "");
    assert_eq!(project.converse(client, "What is this?", &[]).shown.len(), 1, "{client}");
    let script = [
        project.writes("src/app/extra.py", "x = 1\n"),
        say("Done."),
        say("<blocked>no idea</blocked>"),
    ];
    project.converse(client, "Add a module.", &script).showed(2, "Iteration 1/10");
    assert_eq!(project.state()["completion_reason"], "Blocked: no idea");
}
