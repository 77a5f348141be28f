//! A task is not done while no file has changed, unless the agent says why none must.

use crate::support::Project;

const UNCHANGED: &str = "<unchanged>it is there already</unchanged>";

fn green() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.write("done", "");
    project
}

#[test]
fn an_idle_agent_is_told_and_the_loop_stops_short() {
    let project = green();
    project.run("run Work --max-iterations 2").exits(1);
    project.run("").exits(1).says("No file has changed for this task").says("<unchanged>");
    project.run("").exits(4).says("No file was changed for the task").omits("moai-loop restore");
}

#[test]
fn a_reason_completes_the_loop_and_leads_its_reports() {
    let project = green();
    project.run("run Work").exits(1);
    project.run(&format!("--message '{UNCHANGED}'")).exits(0).says(
        "COMPLETE\n\nNo file was changed. The agent's reason, which no gate measures: it is there",
    );
    let report = project.run("status --format json").json();
    assert_eq!(report["loop"]["unchanged"][0], "it is there already");
    assert_eq!(report["loop"]["completion_reason"], "Nothing needed changing: it is there already");
}

#[test]
fn a_reason_does_not_excuse_a_failing_gate() {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.run("run Work").exits(1);
    project.run(&format!("--message '{UNCHANGED}'")).exits(1);
}

#[test]
fn a_promise_or_a_permission_needs_no_change() {
    let project = green();
    project.run("run Work --completion-promise DONE").exits(1);
    project.run("--message '<promise>DONE</promise>'").exits(0);
    project.run("run Rest --allow no-change").exits(1);
    project.run("").exits(0);
}

#[test]
fn each_task_of_a_plan_needs_its_own_change_or_reason() {
    let project = green();
    project.write("PLAN.md", "- [ ] one\n- [ ] two\n- [ ] three\n");
    project.run("run --plan PLAN.md").exits(1);
    project.write("one.txt", "1");
    let promise = "--message '<promise>DONE</promise>'";
    project.run(promise).exits(1);
    project.run(promise).exits(1).says("No file has changed for this task");
    project.replace("PLAN.md", "[ ] two", "[x] two");
    project.run("").exits(1);
    assert_eq!(project.read("PLAN.md"), "- [x] one\n- [ ] two\n- [ ] three\n");

    project.run(&format!("--message '{UNCHANGED}'")).exits(1);
    project.write("three.txt", "3");
    project.run(promise).exits(0).says("on the Agent's Word\n\n- two: it is there already");
}

#[test]
fn a_turn_that_never_reached_its_model_has_failed_whatever_it_changed() {
    let project = green();
    project
        .program("aider", "echo .aider >> notes.txt; echo 'litellm.AuthenticationError: no key'");
    project
        .run("run Work --agent aider --max-failures 1")
        .exits(4)
        .says("The agent failed")
        .says("AuthenticationError");
}
