//! `--sandbox`, with the real bubblewrap.

use crate::support::Project;
use crate::support::agents::{runs, say};

#[test]
fn an_agent_writes_only_its_tree_and_can_still_speak_to_the_loop() {
    let project = project!("bwrap").gated_by_a_file().committed();
    let script = "for file in ../outside $HOME/own .moai/ralph/own .git/hooks/own mine $TMPDIR/own; do
          touch $file 2>/dev/null && echo wrote $(basename $(dirname $(realpath $file)))/$(basename $file)
        done | head -n 1 > written
        moai-loop emit build.started && moai-loop blocked 'no key'";
    project.program("agent", script);
    project.run("run Work --agent-command agent --sandbox").exits(4).says("no key");
    assert_eq!(project.read("written"), "wrote project/mine\n");
    assert!(project.read(&project.read(".ralph/current-events")).contains("build.started"));
}

#[test]
fn no_agent_starts_where_bubblewrap_does_not_work() {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.program("bwrap", "echo 'No permissions to create new namespace' >&2; exit 1");
    project.drive("--sandbox", "touch done").exits(2).warns("No permissions");
    assert!(!project.has("done"));
}

#[test]
fn a_real_client_takes_a_goal_to_a_pushed_branch() {
    full_only!();
    let project = project!("clients", "bwrap", "ty").python().committed();
    project.sh("git init -q --bare ../remote; git remote add origin $PWD/../remote");
    project.program("gh", "echo https://example.invalid/pull/1");
    let project = project.var("IS_SANDBOX", "1");
    let agent = ["--agent", "claude", "--sandbox", "--unattended", "--model", "claude-haiku-4-5"];

    let plan = "printf -- '- [ ] Add ONE\\n  Check: `grep -q ONE src/app/core.py`\\n' > PLAN.md";
    let command = [&["moai-loop", "plan", "A constant"], &agent[..]].concat();
    let talk = project.with_model(&command, &[runs(plan), say("Planned.")]);
    talk.outcome.exits(0).says("Add ONE");

    let script = [
        runs("echo 'ONE = 1' >> src/app/core.py; touch ~/.profile"),
        say("<promise>DONE</promise>"),
    ];
    let command = [&["moai-loop", "run", "--plan", "PLAN.md", "--pr"], &agent[..]].concat();
    let talk = project.with_model(&command, &script);
    talk.showed(0, "Add ONE").showed(1, "Read-only file system");
    talk.outcome.exits(0).says("https://example.invalid/pull/1");
    let pushed = project.sh("cd ../remote; git show $(git branch):src/app/core.py");
    assert!(pushed.ends_with("ONE = 1\n"));
}
