//! Several loops in one project, and the registry of them.

use serde_json::Value;

use crate::support::{Outcome, Project, eventually};

const REGISTRY: &str = ".moai/ralph/registry.json";

fn with_loops(ids: &[&str]) -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file().var("MOAI_LOOP_DAEMON", "0");
    for id in ids {
        project.run(&format!("run 'Task {id}' --loop-id {id}")).exits(1);
    }
    project
}

fn registered(project: &Project) -> Vec<String> {
    let registry: Value = serde_json::from_str(&project.read(REGISTRY)).unwrap();
    let loops = registry["active_loops"].as_array().unwrap().iter();
    let mut ids: Vec<String> =
        loops.map(|entry| entry["loop_id"].as_str().unwrap().into()).collect();
    ids.sort();
    ids
}

fn statuses(project: &Project) -> String {
    let report = project.run("status --all --format json").exits(0).json();
    let word = |entry: &Value| format!("{}:{}", entry["id"], entry["status"]).replace('"', "");
    report["loops"].as_array().unwrap().iter().map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn of_32_that_start_at_once_4_get_a_loop() {
    let project = with_loops(&[]);
    let starters: Vec<_> =
        (0..32).map(|n| project.spawn(&format!("run 'Fix thing {n}'"))).collect();
    let codes: Vec<_> = starters.into_iter().map(|child| Outcome::of(child).code).collect();
    let count = |code| codes.iter().filter(|own| **own == Some(code)).count();
    assert_eq!((count(1), count(2)), (4, 28));
    assert_eq!(registered(&project).join("\n") + "\n", project.sh("LC_ALL=C ls .moai/ralph/loops"));
    assert!(
        regex::Regex::new(r"^ralph-fix-thing-\d+-[0-9a-f]{8}$")
            .unwrap()
            .is_match(&registered(&project)[0])
    );
}

#[test]
fn a_fifth_loop_needs_force() {
    let project = with_loops(&["a", "b", "c", "d"]);
    project.run("run Fifth").exits(2).warns("the limit is 4").warns("Task d");
    project.run("run Fifth --force").exits(1).warns("this makes 5 active loops");
}

#[test]
fn each_loop_is_steered_by_its_id() {
    let project = with_loops(&["a", "b", "c"]);
    project.run("pause").exits(2).warns("several loops").warns("Task a").warns("Task c");
    project.run("pause --loop-id a").exits(0);
    project.sh("RALPH_LOOP_ID=b moai-loop abort");
    assert_eq!(statuses(&project), "a:paused c:active b:cancelled");
    project.run("resume").exits(0).says("loop a is active");
    project.run("status --loop-id b").exits(0).says("cancelled").says("Task b");
    project.run("resume --loop-id b").exits(2).warns("has ended");
    project.run("status --loop-id z").exits(2).warns("`moai-loop status --all`");
}

#[test]
fn in_a_terminal_the_person_chooses() {
    let project = with_loops(&["a", "b"]);
    project.try_sh("echo 2 | script -qec 'moai-loop pause' /dev/null").exits(0).says("Which loop?");
    assert_eq!(statuses(&project), "a:active b:paused");
}

#[test]
fn watching_shows_each_change_until_the_end() {
    let project = with_loops(&["a"]);
    let watcher = project
        .command("/bin/sh")
        .args(["-c", "moai-loop status --watch > ../seen"])
        .spawn()
        .unwrap();
    let shows = |text: &str| {
        eventually(text, || project.has("../seen") && project.read("../seen").contains(text))
    };
    shows("Iteration: 1/10");
    project.run("").exits(1);
    shows("Iteration: 2/10");
    project.run("cancel").exits(0);
    Outcome::of(watcher).exits(0);
    shows("cancelled");
}

#[test]
fn neither_a_wrong_registry_nor_a_lock_file_holds_a_loop_up() {
    let project = with_loops(&["a", "b", "c", "d"]);
    project.sh("rm -r .moai/ralph/loops/c .moai/ralph/loops/d; echo 1 > .moai/ralph/lock");
    project.run("rebuild-registry").exits(0).says("2 active loops");
    for damage in ["rm", "truncate -s 9"] {
        project.sh(&format!("{damage} {REGISTRY}"));
        project.run("rebuild-registry").exits(0);
        assert_eq!(registered(&project), ["a", "b"]);
    }
}

#[test]
fn the_archive_keeps_the_newest_and_the_recent_with_their_files() {
    let project = with_loops(&[]);
    project.write("done", "");
    for n in 0..23 {
        project.write("work.sh", format!("version {n}"));
        project.run(&format!("--loop-id n{n}")).exits(0);
    }
    let holds = |text: &str| {
        project.try_sh(&format!("grep -rqx '{text}' .moai/ralph/objects")).code == Some(0)
    };
    project.sh(r#"cd .moai/ralph; sed -i 's/"updated": "20../"updated": "2001/' archive/n0/state.json; touch -d 2001-01-01 objects/*"#);
    project.run("--loop-id last").exits(0);
    assert!(!project.has(".moai/ralph/archive/n0") && !holds("version 0"));
    project.run("restore 1 --loop-id n1").exits(0);
    assert_eq!(project.read("work.sh"), "version 1");
}
