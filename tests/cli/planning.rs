//! `moai-loop plan`, and `run --pr`.

use crate::support::Project;

const PLAN: &str = "- [ ] Make it\\n  Check: `test -f it`\\n";

fn project() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.write("done", "");
    project.committed()
}

#[test]
fn only_the_plan_comes_back_once_each_task_has_a_check() {
    let project = project();
    let script = format!(
        "rm -f done; touch extra
         if grep -q 'have no check' $PROMPT; then printf -- '{PLAN}'; else echo '- [ ] Make it'; fi > PLAN.md"
    );
    project.agent("agent", &script);
    let outcome = project.run("plan 'A thing' --agent-command agent").exits(0);
    outcome.says("Make it. Check: `test -f it`").warns("extra were not kept");
    assert_eq!(project.sh("git status --porcelain"), "?? PLAN.md\n");
}

#[rstest::rstest]
#[case(
    "printf -- '- [x] old\\n- [x] Make it\\n- [ ] More\\n' > PLAN.md",
    "nothing has measured it"
)]
#[case("echo '- [ ] Make it' > PLAN.md", "is no longer there")]
#[case("exit 1", "the agent")]
fn an_unfit_plan_leaves_the_old_one(#[case] script: &str, #[case] why: &str) {
    let project = project();
    project.write("PLAN.md", "- [x] old\n- [ ] Make it\n");
    project.agent("agent", script);
    project.run("plan 'A thing' --agent-command agent").exits(4).warns(why);
    assert_eq!(project.read("PLAN.md"), "- [x] old\n- [ ] Make it\n");
}

#[rstest::rstest]
#[case::complete("", 0)]
#[case::stopped_short("- [ ] Stuck\\n", 4)]
fn a_pull_request_has_the_proof_and_is_a_draft_if_tasks_remain(
    #[case] more: &str,
    #[case] code: i32,
) {
    let project = project();
    project.sh(&format!("printf -- '{PLAN}{more}' > PLAN.md; git add .; git commit -qm plan"));
    let script = "if [ $N = 1 ]; then touch it; echo '<promise>DONE</promise>'; else echo '<blocked>no</blocked>'; fi";
    project.drive("--plan PLAN.md --pr", script).exits(2).warns("needs a remote");

    project.sh("git init -q --bare ../remote; git remote add origin $PWD/../remote");
    project.program("gh", "echo \"$@\" > $HOME/gh; echo https://example.invalid/pull/1");
    project.drive("--plan PLAN.md --pr", script).exits(code).says("https://example.invalid/pull/1");
    let asked = project.read("../home/gh");
    assert!(asked.contains("--base main") && asked.contains("Done: Make it"), "{asked}");
    assert_eq!(asked.contains("--draft"), code != 0);
    project.sh("cd ../remote; git show $(git branch):it");
    assert!(!project.has("it"));

    if code != 0 {
        let gh =
            "echo $2 >> $HOME/later; [ $2 != create ] || { echo 'it already exists'; exit 1; }";
        project.program("gh", gh);
        project.agent("agent", "touch more; echo '<promise>DONE</promise>'");
        project.run("retry").exits(0);
        project.run("resume").exits(0);
        assert_eq!(project.read("../home/later"), "create\nedit\nready\n");
    }
}
#[test]
fn a_refreshed_plan_keeps_its_ticks_and_the_old_one_is_kept() {
    let project = project();
    project.write("PLAN.md", "- [x] old\n\n-[ ] my own idea\n");
    project.agent("agent", &format!("printf -- '- [x] old\\n{PLAN}' > PLAN.md"));
    project.run("plan 'A thing' --agent-command agent").exits(0).warns("is kept in");
    project.sh("grep -q 'my own idea' .moai/ralph/parked/plans/*-PLAN.md");
}
