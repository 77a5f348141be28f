//! Loops of aiwg and of the ralph-loop plugin.

use serde_json::Value;

use crate::support::Project;

const LEGACY: &str = ".aiwg/ralph/current-loop.json";
const PLUGIN: &str = ".claude/ralph-loop.local.md";
pub const THEIR_FILES: &str = "find .aiwg .claude -type f -exec cksum {} + | sort";

fn legacy(project: Project) -> Project {
    project.write(
        LEGACY,
        r#"{"active":true, "task":"Fix login", "completion":"touch ran", "maxIterations":8, "currentIteration":2,
 "startTime":"2026-02-01T10:00:00Z", "status":"running", "autoCommit":true, "learnings":"Mind the salt",
 "iterations":[{"number":1,"action":"added a check","result":"2 failing"}]}"#,
    );
    project.change(r#".aiwg/ralph/iterations/iteration-2.json = {"number": 2, "action": "hashed it"} ;; .aiwg/ralph/checkpoints/a/b.gz = x ;; .aiwg/ralph/debug-memory/m.yaml = y"#);
    project
}

pub fn of_every_kind(project: Project) -> Project {
    let project = legacy(project);
    project.write(".aiwg/ralph/loops/ralph-api-e5f6a7b8/state.json", r#"{"loop_id": "x", "task": "Refactor", "iteration": 5, "completion_criteria": "All tests pass", "status": "paused"}"#);
    project.write(
        ".aiwg/ralph/archive/ralph-old-00000000/state.json",
        r#"{"loopId": "y", "task": "Old", "currentIteration": 1, "status": "completed"}"#,
    );
    project.write(".aiwg/ralph/shared/patterns/p.json", "{}");
    project.write(PLUGIN, "---\r\nactive: true\r\niteration: 3\r\nmax_iterations: 0\r\ncompletion_promise: \"ALL \"DONE\"\"\r\n---\r\n\r\nBuild it\n---\niteration: 7\n");
    project
}

#[test]
fn a_legacy_loop_comes_in_paused_and_its_path_goes_on_showing_it() {
    let project = legacy(project!().gated_by_a_file());
    let shown = || serde_json::from_str::<Value>(&project.read(LEGACY)).unwrap();
    project
        .run("status")
        .exits(0)
        .warns("Brought in")
        .says("paused")
        .says("2/8")
        .says("added a check")
        .says("hashed it");
    assert_eq!([&shown()["status"], &shown()["task"]], ["paused", "Fix login"]);
    project.sh("test -f .moai/ralph/loops/ralph-default-loop-*/checkpoints/imported/a/b.gz");

    project.write("done", "");
    project.run("resume").exits(0);
    project
        .run("")
        .exits(1)
        .says("Iteration 3/8")
        .says("Mind the salt")
        .says("criterion is not checked");
    assert_eq!((&shown()["currentIteration"], &shown()["autoCommit"]), (&3.into(), &true.into()));
    project.sh(&format!("rm {LEGACY}; moai-loop rebuild-registry"));
    assert_eq!(shown()["currentIteration"], 3);
    project.write("login.txt", "fixed");
    project.run("").exits(0);
    assert!(shown()["status"] == "completed" && !project.has("ran"));
}

#[test]
fn everything_comes_in_once_and_goes_back_byte_for_byte() {
    let project = of_every_kind(project!().gated_by_a_file());
    let before = project.sh(THEIR_FILES);
    project
        .run("migrate --dry-run")
        .exits(0)
        .says("ralph-api-e5f6a7b8: paused, after 5 iterations");
    project.run("migrate --status").exits(0).says("not started");
    assert!(!project.has(".moai") && project.sh(THEIR_FILES) == before);

    project.run("migrate").exits(0);
    project.run("migrate").exits(0).says("no loop");
    project.run("migrate --status").exits(0).says("Migration: complete");
    let loops = project.run("status --all --format json").json()["loops"].clone();
    let found = |prompt: &str| {
        loops.as_array().unwrap().iter().find(|one| one["prompt"] == prompt).unwrap()
    };
    assert_eq!(loops.as_array().unwrap().len(), 4);
    assert_eq!(found("Build it\n---\niteration: 7")["completion_promise"], "ALL \"DONE\"");
    assert_eq!([&found("Old")["status"], &found("Refactor")["status"]], ["imported", "paused"]);
    assert!(!project.has(PLUGIN) && project.has(".moai/ralph/shared/imported/patterns/p.json"));

    project.run("run --loop-id ralph-api-e5f6a7b8").exits(1).says("Iteration 6/10");
    project.run("migrate --rollback").exits(0).says("ralph-api-e5f6a7b8 had moved on");
    project.run("status --all").exits(0).says("cancelled").omits("paused");
    assert_eq!(project.sh(THEIR_FILES), before);
    project.run("migrate").exits(0).says("ralph-api-e5f6a7b8-2");
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_the_rest_come_in() {
    let project = of_every_kind(project!().gated_by_a_file());
    project.write(LEGACY, "{\"task\": ");
    project.run("status").exits(0).warns("current-loop.json is not JSON");
    project.run("status").exits(0).omits("JSON");
    project
        .run("migrate")
        .exits(2)
        .warns("current-loop.json is not JSON")
        .says("ralph-api-e5f6a7b8");
    assert_eq!(project.read(LEGACY), "{\"task\": ");
}
