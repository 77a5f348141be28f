//! Hats and their events, with ralph-orchestrator's files.

use serde_json::Value;

use crate::support::{Outcome, Project};

const TEAM: &str = "event_loop: {starting_event: build.task}
hats:
  builder: {triggers: [build.task, review.rejected], publishes: [build.done], default_publishes: build.done, instructions: Lay bricks.}
  reviewer: {triggers: [build.done], default_publishes: review.done}
  closer: {triggers: ['review.*'], default_publishes: LOOP_COMPLETE}
";

fn team() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.write("ralph.yml", TEAM);
    project.committed()
}

fn topics(project: &Project) -> String {
    let events = project.read(&project.read(".ralph/current-events"));
    let topic =
        |line| serde_json::from_str::<Value>(line).unwrap()["topic"].as_str().unwrap().to_owned();
    events.lines().map(topic).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_claim_is_measured_and_comes_back_as_its_twin() {
    let project = team();
    let script = "case $N in
        1) ralph emit build.done 'tests: pass, done: pass';;
        2) touch work.sh;;
        3) touch done; printf '<event topic=\"build.done\">\\ndone: pass\\naudit: pass\\n</event>\\n';;
        esac";
    project.drive("Build", script).exits(0).says("no gate measures: audit: pass\n");
    project
        .prompt(2)
        .says("Lay bricks.")
        .says("- build.blocked: `build.done` was refused")
        .says("Rerun: test -f done");
    project.prompt(4).says("Your Hat: reviewer");
    assert_eq!(
        topics(&project),
        "build.task build.done build.blocked build.done build.blocked review.done LOOP_COMPLETE"
    );
    assert_eq!(project.sh("git status --porcelain"), "?? done\n?? work.sh\n");
}

#[test]
fn defaults_alone_finish_nothing() {
    let project = team();
    project.write("done", "");
    project.drive("Build", "").exits(4).says("Stalled").omits("Loop: COMPLETE");
}

#[test]
fn the_same_event_with_real_changes_is_no_stall() {
    let script = "echo >> work.sh; if [ $N -lt 6 ]; then ralph emit build.task again; else touch done; echo LOOP_COMPLETE; fi";
    team().drive("Build", script).exits(0).says("Iterations: 6");
}

#[test]
fn a_bad_line_becomes_an_event_and_a_quoted_one_does_not() {
    let project = team();
    let script = "printf 'not json' >> $RALPH_EVENTS_FILE; echo 'Later: `<event topic=\"LOOP_COMPLETE\"></event>`'; touch done";
    project.drive("Build --max-iterations 2", script).exits(4);
    project
        .prompt(2)
        .says("Coordinator")
        .says("- event.malformed: This line is not JSON with a topic: not json");
}

#[test]
fn lines_stay_whole_under_concurrent_writers() {
    let project = team();
    let payload = "x\"y".repeat(30_000);
    let emit = |n| {
        project.command("moai-loop").args(["emit", &format!("t.{n}"), &payload]).spawn().unwrap()
    };
    (0..24)
        .map(emit)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|child| _ = Outcome::of(child).exits(0));
    assert_eq!(topics(&project).split(' ').collect::<std::collections::BTreeSet<_>>().len(), 24);
    project.run("emit a --json '{'").exits(2).warns("not JSON");
}

/// The shapes that ralph-orchestrator's migration guide shows, each with the programs that work.
#[test]
fn solo_multi_hat_and_mixed_configurations_run() {
    let table = [
        ("", "claude"),
        (
            "hats:\n  - {name: maker, triggers: [job.a], publishes: [build.done, build.blocked], backend: claude, default_publishes: build.done}",
            "claude claude claude",
        ),
        (
            "hats:\n  - {name: maker, triggers: [job.a], backend: gemini}\n  - name: critic\n    triggers: [job.b]\n    backend: {type: kiro, agent: strict}",
            "claude gemini kiro-cli:strict claude",
        ),
    ];
    for (hats, expected) in table {
        let project = project!().gated_by_a_file();
        project.write("ralph.yml", format!("cli:\n  backend: claude\n{hats}\n"));
        project.write("PROMPT.md", "Build it.");
        let delegates = "if [ $N = 1 ] && grep -q Coordinator $PROMPT; then for t in $(grep -o 'job.[ab]' $PROMPT); do ralph emit $t; done
            elif ! grep -q 'Your Hat' $PROMPT; then echo LOOP_COMPLETE; fi";
        project.agent("claude", &format!("printf 'claude ' >> ../seen; touch done; {delegates}"));
        project.agent("gemini", "printf 'gemini ' >> ../seen");
        project.agent("kiro-cli", "printf 'kiro-cli:%s ' $5 >> ../seen");
        project.run("validate ralph.yml").exits(0);
        project.run("run").exits(0).says("COMPLETE");
        assert_eq!(project.read("../seen").trim(), expected);
    }
}

#[test]
fn each_preset_can_be_worked_through() {
    let table = [
        ("feature", "build.task build.done review.request review.done"),
        ("bugfix", "bug.reproduced build.done verify.passed"),
        ("tdd", "test.written build.done tidy.passed LOOP_COMPLETE"),
        ("refactor", "refactor.step build.done verify.passed"),
        ("review", "review.findings build.done review.done"),
    ];
    for (preset, events) in table {
        let project = team();
        let script = format!(
            "grep -q 'Your Hat' $PROMPT || exit 1; [ $N = 1 ] || touch done
             set -- {events}; shift $((N - 1)); ralph emit $1; [ $# != 1 ] || echo LOOP_COMPLETE"
        );
        let turns = events.split(' ').count();
        project
            .drive(&format!("Work --preset {preset}"), &script)
            .exits(0)
            .says(&format!("Iterations: {turns}"));
    }
}

#[test]
fn validate_says_what_will_not_work() {
    let table = [
        ("a: {triggers: [go]}, b: {triggers: [never]}", 0, "hat `b` is unreachable"),
        ("a: {triggers: [go], publishes: [x.y]}", 0, "no hat takes x.y from `a`"),
        ("a: {triggers: [go, 'x.*']}, b: {triggers: ['*.y']}", 0, "`x.*` and `*.y` are ambiguous"),
        ("a: {triggers: [go], aggregate: {mode: all}}", 2, "wait_for_all"),
        ("a: {triggers: [go]}, b: {triggers: [go]}", 2, "ralph.yml:2:"),
        ("a: {triggers: [task.start]}", 2, "is the coordinator's"),
        ("a: {triggers: [go], backend: cloud}", 2, "there is no agent `cloud`"),
    ];
    let project = project!();
    for (hats, exit, said) in table {
        project
            .write("ralph.yml", format!("event_loop: {{starting_event: go}}\nhats: {{{hats}}}\n"));
        let outcome = project.run("validate").exits(exit);
        assert!(outcome.to_string().contains(said), "{said}\n{outcome}");
    }
}

#[test]
fn a_hat_that_is_blocked_publishes_no_default() {
    let script = "touch done; if [ $N = 3 ]; then echo '<blocked>no key</blocked>'; fi";
    team().drive("Build", script).exits(4).says("Blocked: no key");
}
