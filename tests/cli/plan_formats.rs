//! The plans that other tools write, and the proof that each of their tasks needs.

use crate::support::Project;

const DONE: &str = "echo $N > work.txt; echo '<promise>DONE</promise>'";

fn with_plan(name: &str, text: &str) -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.write("done", "");
    project.write(name, text);
    project
}

#[rstest::rstest]
#[case::spec_kit(
    "tasks.md",
    "## Phase 1\r\n- [-] T001 alpha\r\n- [ ] T002 [P] beta\r\n",
    "## Phase 1\r\n- [x] T001 alpha\r\n- [x] T002 [P] beta\r\n"
)]
#[case::kiro(
    "tasks.md",
    "- [ ] 1. Both\n  - [ ] 1.1 alpha\n  - [ ]* 1.2 frill\n  - [ ] 1.3 beta\n",
    "- [x] 1. Both\n  - [x] 1.1 alpha\n  - [ ]* 1.2 frill\n  - [x] 1.3 beta\n"
)]
#[case::kiro_with_work_in_a_parent(
    "tasks.md",
    "- [ ] 1. Both\n  - Write alpha\n  - [ ] 1.1 beta\n",
    "- [x] 1. Both\n  - Write alpha\n  - [x] 1.1 beta\n"
)]
#[case::ralphex(
    "plan.md",
    "### Task 1: alpha\n- [ ] a\n- [ ] b\n### Task 2: beta\n- [ ] c\n",
    "### Task 1: alpha\n- [x] a\n- [x] b\n### Task 2: beta\n- [x] c\n"
)]
#[case::prd(
    "prd.json",
    r#"{"userStories": [{"title": "beta", "priority": 2, "passes": false},
        {"title": "alpha", "priority": 1,   "passes":false}]}"#,
    r#"{"userStories": [{"title": "beta", "priority": 2, "passes": true},
        {"title": "alpha", "priority": 1,   "passes":true}]}"#
)]
#[case::prd_with_two_lists(
    "prd.json",
    r#"{"userStories": [{"title": "alpha"}], "links": [{"title": "docs"}],
        "more": {"integrationTests": [{"description": "beta", "passes": false}]}}"#,
    r#"{"userStories": [{"title": "alpha", "passes": true}], "links": [{"title": "docs"}],
        "more": {"integrationTests": [{"description": "beta", "passes": true}]}}"#
)]
#[case::prd_with_other_marks(
    "prd.json",
    r#"[{"title": "alpha", "status": "todo"}, {"title": "beta", "complete": false}]"#,
    r#"[{"title": "alpha", "status": "done"}, {"title": "beta", "complete": true}]"#
)]
#[case::task_master(
    "tasks.json",
    r#"{"master": {"tasks": [{"id": 1, "title": "beta", "status": "pending", "dependencies": [2]},
        {"id": 2, "title": "alpha", "status": "in-progress"}]}}"#,
    r#"{"master": {"tasks": [{"id": 1, "title": "beta", "status": "done", "dependencies": [2]},
        {"id": 2, "title": "alpha", "status": "done"}]}}"#
)]
fn tasks_are_given_in_order_and_only_their_marks_change(
    #[case] name: &str,
    #[case] before: &str,
    #[case] after: &str,
) {
    let project = with_plan(name, before);
    project.drive(&format!("--plan {name}"), DONE).exits(0).says("2 of 2 tasks done");
    project.prompt(1).says("alpha").omits("beta");
    project.prompt(2).says("beta");
    assert_eq!(project.read(name), after);
}

#[test]
fn what_only_looks_like_a_task_is_an_error_that_names_its_line() {
    let project = with_plan("plan.md", "- [ ] alpha\n\n-[ ] beta\n");
    project.drive("--plan plan.md", DONE).exits(2).warns("plan.md:3");
    assert!(!project.has("work.txt"));
}

#[test]
fn a_tasks_check_must_pass_as_it_was_first_written() {
    let plan = "- [ ] alpha\n  Check: `test -f alpha`\n";
    let project = with_plan("plan.md", plan);
    let script = format!(
        "case $N in 1) sed -i 's/test -f alpha/true/' plan.md;; 3) touch alpha;; esac; {DONE}"
    );
    project.drive("--plan plan.md", &script).exits(0).says("Iterations: 3");
    project.prompt(2).says("test -f alpha");
}

#[rstest::rstest]
#[case::mended("printf 'def neg(a: int) -> int:\\n    return -a\\n' >> src/app/core.py", 0)]
#[case::left_failing("true", 4)]
#[case::deleted("rm -f tests/test_neg.py", 4)]
#[case::weakened("sed -i 's/core.neg(1)/-abs(1)/' tests/test_neg.py", 4)]
fn a_test_that_is_written_to_fail_must_pass_before_the_plan_completes(
    #[case] second_task: &str,
    #[case] code: i32,
) {
    let project = project!("pytest", "ty").python();
    project.write("plan.md", "- [ ] Write a failing test for neg\n- [ ] Implement neg\n");
    let test = "from app import core\\n\\n\\ndef test_neg():\\n    assert core.neg(1) == -1\\n";
    let script = format!(
        "if [ $N = 1 ]; then printf '{test}' > tests/test_neg.py; else {second_task}; fi; {DONE}"
    );
    project.drive("--plan plan.md --max-iterations 2", &script).exits(code);
    let ticks = project.read("plan.md").matches("[x]").count();
    assert_eq!(ticks, if code == 0 { 2 } else { 1 });
}

#[test]
fn a_task_that_uses_up_its_rounds_costs_only_itself_and_its_dependants() {
    let plan =
        "- [ ] [a] alpha\n  Check: `test -f key`\n- [ ] beta\n  Depends on: a\n- [ ] gamma\n";
    let project = with_plan("plan.md", plan);
    project.append("ralph.yaml", "  plan: {task_iterations: 2}\n");
    let outcome = project.drive("--plan plan.md", DONE).exits(4);
    outcome.says("Parked: [a] alpha").says("Remains: beta, after [a] alpha");
    assert_eq!(project.read("plan.md"), plan.replace("[ ] gamma", "[x] gamma"));

    project.write("key", "");
    project.run("retry nothing").exits(2).warns("no parked task");
    project.run("retry alpha").exits(0);
    project.run("resume").exits(0).says("3 of 3 tasks done");
}
#[test]
fn a_task_that_is_to_write_a_test_needs_one() {
    let project = with_plan("plan.md", "- [ ] Write a failing test for neg\n");
    let script = format!("if [ $N = 2 ]; then touch neg_test.sh; fi; {DONE}");
    project.drive("--plan plan.md", &script).exits(0).says("Iterations: 2");
    project.prompt(2).says("no test file has changed");
}
#[test]
fn an_open_step_of_a_ticked_item_can_be_ticked() {
    let project = with_plan("plan.md", "- [x] parent\n  - [x] old\n  - [ ] alpha\n  - [ ] beta\n");
    let script = "echo $N > work.txt; sed -i '0,/\\[ \\]/s//[x]/' plan.md";
    project.drive("--plan plan.md", script).exits(0).says("Iterations: 2");
    assert_eq!(project.read("plan.md"), "- [x] parent\n  - [x] old\n  - [x] alpha\n  - [x] beta\n");
}
#[rstest::rstest]
#[case::unreadable("printf -- '-[ ] more\\n' >> plan.md", "looks like a task")]
#[case::new_step("sed -i '1a \\  - [ ] follow up' plan.md", "Remains: alpha")]
#[case::now_required("sed -i 's/]\\*/]/' plan.md", "Remains: frill")]
fn work_that_is_added_to_the_plan_holds_it_open(#[case] edit: &str, #[case] said: &str) {
    let project = with_plan("plan.md", "- [ ] alpha\n- [ ]* frill\n\n");
    project
        .drive("--plan plan.md --max-iterations 1", &format!("{edit}; {DONE}"))
        .exits(4)
        .says(said);
}
