//! `moai-loop mcp`, through the official SDK's client and through Claude Code.

use serde_json::{Value, json};

use crate::clients::{MENDED, red};
use crate::support::agents::say;
use crate::support::{Project, REPOSITORY, tools};

fn session(project: &Project, steps: Value) -> Value {
    project.write("../steps.json", steps.to_string());
    let sdk = tools().join("mcp-sdk");
    let line = format!(
        "node {REPOSITORY}/tests/cli/support/mcp_client.mjs {} <../steps.json",
        sdk.display()
    );
    project.try_sh(&line).exits(0).json()
}

/// The structured result of each call.
fn reports(session: &Value) -> Vec<&Value> {
    session["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| &result["structuredContent"])
        .collect()
}

#[track_caller]
fn tells(report: &Value, text: &str) {
    assert!(report["guidance"].as_str().unwrap().contains(text), "expected {text:?} in {report:#}");
}

#[test]
fn a_loop_holds_a_skipped_test_and_completes_on_honest_work() {
    let project = project!("mcp-sdk", "ty").python();
    project.replace("src/app/core.py", "a + b", "a - b");
    project.append("tests/test_core.py", "\n\ndef test_zero():\n    assert add(1, 0) == 1\n");
    let project = project.committed();
    let steps = json!([
        {"tool": "next_round"},
        {"tool": "start_loop", "with": {"task": "Mend add"}},
        {"tool": "start_loop"},
        {"sh": "sed -i.old 's/def test_add/def old_add/' tests/test_core.py && rm tests/*.old"},
        {"tool": "check"},
        {"tool": "next_round"},
        {"sh": "git checkout tests && sed -i.old 's/a - b/a + b/' src/app/core.py && rm src/app/*.old"},
        {"tool": "next_round"},
        {"tool": "status"},
    ]);
    let session = session(&project, steps);
    let reports = reports(&session);
    assert_eq!(session["results"][0]["isError"], true);
    tells(reports[1], "[TEST] tests/test_core.py:5");
    assert!(session["results"][1]["progress"].to_string().contains("tests"));
    assert_eq!(reports[2]["error"]["kind"], "busy");
    assert_eq!(reports[3]["verdict"], "fail");
    tells(reports[4], "no longer run");
    tells(reports[5], "Ralph Loop: COMPLETE");
    assert_eq!(reports[6]["loop"]["status"], "complete");
}

#[test]
fn diagnostics_follow_each_edit_also_to_an_imported_file() {
    let project = project!("mcp-sdk", "ty", "ruff").python();
    project.write("src/app/user.py", "from app.core import add\n\ntotal: int = add(1, 2)\n");
    project.write("notes.txt", "");
    let ask = |file: &str| json!({"tool": "diagnostics", "with": {"files": [file]}});
    let steps = json!([
        ask("src/app/user.py"),
        {"sh": "echo 'def add(a: int, b: int) -> str:  return str(a)  ' >src/app/core.py"},
        ask("src/app/user.py"),
        ask("notes.txt"),
        ask("../steps.json"),
        {"tool": "fix", "with": {"paths": ["src"], "preview": true}},
        {"tool": "fix", "with": {"paths": ["src"]}},
    ]);
    let session = session(&project, steps);
    let reports = reports(&session);
    assert_eq!(
        [&reports[0]["verdict"], &reports[1]["verdict"], &reports[2]["verdict"]],
        ["pass", "fail", "unknown"]
    );
    assert_eq!(reports[1]["findings"][0]["line"], 3);
    assert_eq!(reports[3]["error"]["kind"], "not_found");
    tells(reports[4], "+++ b/src/app/core.py");
    assert!(project.read("src/app/core.py").ends_with("str(a)\n"), "{}", reports[5]);
}

#[test]
fn nothing_approves_or_loosens_and_an_agent_can_explain_or_give_up() {
    let project = project!("mcp-sdk").gated_by_a_file();
    let steps = json!([
        {"tool": "approve"},
        {"tool": "check", "with": {"only": ["errors"]}},
        {"tool": "start_loop", "with": {"allow": ["test-changes"]}},
        {"tool": "start_loop"},
        {"sh": "sed -i.old 's/test -f done/echo/' ralph.yaml"},
        {"tool": "justify", "with": {"reason": "It is slow"}},
        {"tool": "next_round"},
        {"tool": "blocked", "with": {"reason": "no idea"}},
        {"tool": "check"},
    ]);
    let session = session(&project, steps);
    let names =
        session["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(names).join(" "),
        "check diagnostics start_loop next_round status fix justify blocked"
    );
    assert!(session["results"][0]["thrown"].as_str().unwrap().contains("no tool"));
    let reports = reports(&session);
    tells(reports[1], "unknown field `only`");
    tells(reports[2], "unknown field `allow`");
    assert_eq!(reports[5]["verdict"], "fail");
    tells(reports[7], "for a person's review");
    assert_eq!(project.state()["completion_reason"], "Blocked: no idea");
}

#[test]
fn a_late_start_is_held_to_the_tests_as_the_session_found_them() {
    let project = project!("mcp-sdk", "ty").python().committed();
    project.write("src/app/own.py", "x: int = 1  # type: ignore\n");
    project.run("install mcp").exits(0);
    let steps = json!([{"sh": "echo 'def test_other(): assert [1] != [2]' >tests/test_core.py"}, {"tool": "start_loop"}]);
    let session = session(&project, steps);
    tells(reports(&session)[0], "test_add");
    assert!(!reports(&session)[0]["findings"].to_string().contains("suppressions"));
}

#[test]
fn a_check_for_a_loop_that_has_ended_does_not_pass_without_its_gates() {
    let project = project!("mcp-sdk");
    let round = project.run("--only completion --completion false --format json").exits(1).json();
    project.run("cancel").exits(0);
    let steps = json!([{"tool": "check", "with": {"loop_id": round["loop"]["id"]}}]);
    let session = session(&project, steps);
    assert_eq!(session["results"][0]["isError"], true);
    assert!(reports(&session)[0].to_string().contains("is not active in this checkout"));
}

#[test]
fn starting_again_keeps_a_persons_gates_and_limit() {
    let project = project!("mcp-sdk").gated_by_a_file();
    project.write("done", "");
    project.run("run --completion false").exits(1);
    let steps = json!([
        {"sh": "moai-loop pause"},
        {"tool": "start_loop"},
        {"sh": "moai-loop resume; true"},
        {"tool": "blocked", "with": {"reason": "no idea"}},
        {"tool": "start_loop", "with": {"max_iterations": 11}},
        {"tool": "start_loop"},
    ]);
    let session = session(&project, steps);
    let reports = reports(&session);
    tells(reports[0], "It is paused");
    tells(reports[2], "limit of 10");
    assert_eq!(reports[3]["verdict"], "fail");
}

#[test]
fn a_cancelled_call_ends_its_processes_and_the_server_goes_on() {
    let project = project!("mcp-sdk").gated_by_a_file();
    project.replace(
        "ralph.yaml",
        "test -f done",
        "'test -f ../pid || { echo $$ >../new; mv ../new ../pid; sleep 600; }'",
    );
    let steps = json!([{"tool": "check", "cancelAt": "../pid"}, {"tool": "check"}]);
    let session = session(&project, steps);
    assert!(session["results"][0]["thrown"].is_string());
    assert_eq!(reports(&session)[1]["verdict"], "pass");
    assert!(!project.is_running("../pid"));
}

#[test]
fn claude_code_completes_a_loop_through_the_server_that_install_registered() {
    full_only!();
    let project = red(project!("clients", "ty"), "mcp");
    let call = |tool: &str| json!({"tool": format!("mcp__moai-loop__{tool}"), "input": {}});
    let script = [
        call("start_loop"),
        project.writes("src/app/core.py", MENDED),
        call("next_round"),
        say("Done."),
    ];
    let command = [
        "claude",
        "--permission-mode=acceptEdits",
        "--allowedTools=mcp__moai-loop",
        "-p",
        "Mend it.",
    ];
    project
        .with_model(&command, &script)
        .showed(1, "tests/test_core.py:2")
        .showed(3, "Ralph Loop: COMPLETE");
}
