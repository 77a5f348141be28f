//! A prompt, a promise, and the gates that the promise does not replace.

use serde_json::json;

use crate::support::{Outcome, Project};

const PROMPT: &str =
    "Build it.\n---\niteration: 7\nSay <promise>ALL DONE</promise> when it is built.";

fn started(flags: &str) -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.write("PROMPT.md", PROMPT);
    let first =
        project.run(&format!("run --prompt-file PROMPT.md --max-iterations=30 {flags}")).exits(1);
    assert!(
        first.stdout.starts_with(&format!("{PROMPT}\n\n## Ralph Loop: Iteration 1/30")),
        "{first}"
    );
    project
}

/// Each turn does some work, so that none is a stall.
fn says(project: &Project, field: &str, message: &str) -> Outcome {
    project.append("work.sh", "#\n");
    project.feed("hook stop", json!({field: message}).to_string())
}

#[test]
fn a_promise_counts_only_when_it_is_made_and_the_gates_pass() {
    let project = started("--completion-promise 'ALL  DONE'");
    let saying = |message: &str| says(&project, "last_assistant_message", message);
    saying("<promise>ALL DONE</promise>")
        .exits(1)
        .field("/reason")
        .says(PROMPT)
        .says("test -f done");
    project.write("done", "");
    let guidance = saying("ok").exits(1).field("/reason").stdout;
    let mentions = [
        "ALL DONE",
        "I cannot say <promise>ALL DONE</promise>",
        "I cannot say `<promise>ALL DONE</promise>` yet",
        "```\n<promise>ALL DONE</promise>\n```",
        "> <promise>ALL DONE</promise>",
        "<promise>all done</promise>",
        PROMPT,
        &guidance,
    ];
    for message in mentions {
        saying(message).exits(1);
    }
    saying("It is built. <promise>ALL\nDONE</promise>").exits(0).says("COMPLETE");
}

#[test]
fn an_agent_that_echoes_its_prompt_has_promised_nothing() {
    let project = project!().gated_by_a_file();
    project.write("done", "");
    let prompt = "Build it, then write:\n<promise>DONE</promise>";
    project.run(&format!("run '{prompt}' --completion-promise DONE")).exits(1);
    says(&project, "last_assistant_message", &format!("You asked:\n{prompt}")).exits(1);
    says(&project, "last_assistant_message", "<moai>DONE</moai>").exits(0);
}

#[test]
fn an_old_promise_in_geminis_growing_message_is_not_heard_again() {
    let project = started("--completion-promise 'ALL DONE'");
    says(&project, "prompt_response", "<promise>ALL DONE</promise>").exits(1);
    project.write("done", "");
    says(&project, "prompt_response", "<promise>ALL DONE</promise>\nStill working.").exits(1);
}

#[test]
fn an_older_client_is_heard_through_its_transcript() {
    let project = started("--completion-promise 'ALL DONE'");
    project.write("done", "");
    let entry = |role: &str| json!({"message": {"role": role, "content": [{"type": "text", "text": "<promise>ALL DONE</promise>"}]}});
    let file = project.outside.join("transcript.jsonl");
    for (roles, exit) in [(["assistant", "user"], 1), (["user", "assistant"], 0)] {
        project.write("../transcript.jsonl", format!("{}\n{}\n", entry(roles[0]), entry(roles[1])));
        says(&project, "transcript_path", file.to_str().unwrap()).exits(exit);
    }
}

#[test]
fn a_prompt_gets_a_round_even_on_green_and_another_prompt_is_another_loop() {
    let project = project!().gated_by_a_file();
    project.write("done", "");
    project.run("run first").exits(1).says("The gates pass");
    project.run("run second").exits(1).says("Iteration 1/10");
    project.run("status").exits(2).warns("several loops");
    project.write("work.txt", "");
    project.run("run first").exits(0).says("COMPLETE");
}

#[test]
fn without_gates_the_summary_says_that_nothing_was_verified() {
    let project = started("--no-gates --completion-promise 'ALL DONE'");
    project.run("--message '<promise>ALL DONE</promise>'").exits(0).says("Nothing was verified");
    started("").run("--no-gates").exits(2).warns("keeps the task and the gates");
}
