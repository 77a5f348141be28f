//! The daemon saves time, and never changes a result.

use serde_json::Value;

use crate::support::{BINARY, Outcome, Project, eventually};

fn daemon(project: &Project) -> Value {
    project.run("daemon status --format json").exits(0).json()["daemon"].clone()
}

/// A project whose one gate notes each run, and waits until the file `go` exists.
fn slow() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.replace(
        "ralph.yaml",
        "test -f done",
        "'echo run >> runs.log; until test -f go.log; do sleep 0.05; done; test -f done'",
    );
    project
}

#[test]
fn loops_start_it_and_check_does_not() {
    let project = project!("pytest", "ty").python();
    project.run("check").exits(0);
    assert!(daemon(&project).is_null());
    project.append("src/app/core.py", "# edited\n");
    project.run("").exits(0);
    project.run("check").exits(0);
    assert_eq!(daemon(&project)["measurements"], 2);
    project.run("check --no-cache").exits(0).omits("cached");
    project.run("daemon status").says("Warm servers: ty");
    assert_eq!(project.sh("ls -l \"$HOME\"/.cache/*/*/daemon.sock | cut -c1-10"), "srw-------\n");
    project.write("daemon.pid", daemon(&project)["pid"].to_string());
    project.run("daemon stop").exits(0).says("Stopped");
    eventually("it ends", || !project.is_running("daemon.pid"));
}

#[test]
fn it_works_under_a_long_path_and_ends_with_its_project() {
    let project = project!().moved_to(&"long".repeat(50)).gated_by_a_file();
    let cache = project.outside.join("deep".repeat(40));
    let mut project = project.var("XDG_CACHE_HOME", cache);
    project.run("").exits(1);
    project.write("../daemon.pid", daemon(&project)["pid"].as_u64().unwrap().to_string());
    std::fs::remove_dir_all(&project.root).unwrap();
    project.root = project.outside.clone();
    eventually("it ends", || !project.is_running("daemon.pid"));
}

#[test]
fn another_binary_replaces_it() {
    let project = project!().gated_by_a_file();
    project.run("").exits(1);
    let first = daemon(&project)["pid"].clone();
    project.try_sh(&format!("cp '{BINARY}' ../newer && ../newer")).exits(1).says("Iteration 2/10");
    assert!(daemon(&project)["pid"].as_u64().is_some_and(|pid| first != pid));
}

#[test]
fn a_round_survives_its_death() {
    let project = slow();
    let running = project.spawn("");
    eventually("the gate starts", || project.has("runs.log"));
    project.sh(&format!("kill -KILL {}", daemon(&project)["pid"]));
    project.write("done", "");
    project.write("go.log", "");
    Outcome::of(running).exits(0).says("COMPLETE");
}

#[test]
fn callers_at_the_same_moment_share_a_measurement() {
    let project = slow();
    project.write("go.log", "");
    project.run("").exits(1);
    project.sh("rm go.log runs.log");
    let checks = [project.spawn("check"), project.spawn("check")];
    eventually("both are waiting", || daemon(&project)["callers"] == 2);
    project.write("go.log", "");
    checks.into_iter().for_each(|check| _ = Outcome::of(check).exits(1));
    assert_eq!(project.read("runs.log"), "run\n");
}

#[test]
fn a_measurement_outlasts_a_hook_and_serves_the_next_if_nothing_changed() {
    for (edits, runs) in [(false, "run\n"), (true, "run\nrun\n")] {
        let project = slow();
        project.write(crate::support::STATE_FILE, "{\"active\": true}");
        project.run("hook stop --timeout 2").exits(1).says("still running");
        assert_eq!(project.state()["iteration"], 0);
        project.write("go.log", "");
        eventually("it ends", || daemon(&project)["callers"] == 0);
        if edits {
            project.write("data.txt", "");
        }
        project.run("hook stop").exits(1).says("Iteration 1/10");
        assert_eq!(project.read("runs.log"), runs);
    }
}

#[test]
fn tools_see_the_callers_variables() {
    let project = project!().gated_by_a_file();
    project.replace("ralph.yaml", "test -f done", "'test \"$KEY\" = right'");
    project.try_sh("KEY=wrong moai-loop").exits(1);
    project.try_sh("KEY=right moai-loop").exits(0);
}
