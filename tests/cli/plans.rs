//! `--plan`: a box is ticked by a measurement, and by nothing else.

use crate::support::Project;

const PLAN: &str = "\u{feff}# Plan\r\n\r\n* [x] old\r\n* [ ] [a] first\r\n  * [ ] detail\r\n* [ ] second  \r\n\r\n## Optional\r\n* [ ] frill";
const DONE: &str = "echo $N > work.txt; echo '<promise>DONE</promise>'";

/// Green, unless the file `broken` exists.
fn planned() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.replace("ralph.yaml", "test -f done", "test ! -f broken");
    project.write("plan.md", PLAN);
    project
}

fn ticked(titles: &[&str]) -> String {
    // The first task's step is ticked along with it.
    let titles =
        if titles.contains(&"[a]") { [titles, &["detail"]].concat() } else { titles.into() };
    titles.iter().fold(PLAN.into(), |plan: String, title| {
        plan.replace(&format!("[ ] {title}"), &format!("[x] {title}"))
    })
}

#[test]
fn each_task_gets_an_iteration_and_only_its_box_changes() {
    let project = planned();
    project
        .drive("--plan plan.md", DONE)
        .exits(0)
        .says("3 of 3 tasks done")
        .says("\n█RALPH_COMPLETE█\n");
    assert_eq!(project.read("plan.md"), ticked(&["[a]", "second"]));
    project.prompt(1).says("first").says("detail").omits("second");
    project.prompt(2).says("second").omits("detail");
}

#[test]
fn a_claim_needs_green_and_green_needs_a_claim() {
    let scripts = [
        format!("touch broken; {DONE}"),
        "touch broken; sed -i 's/\\[ \\] \\[a/[x] [a/' plan.md".into(),
        "touch work.sh".into(),
    ];
    for script in scripts {
        let project = planned();
        let outcome = project.drive("--plan plan.md --max-iterations 2", &script).exits(4);
        outcome
            .says("Remains: [a] first")
            .says("Remains: second")
            .says("█RALPH_TIMEOUT█")
            .omits("RALPH_COMPLETE");
        assert_eq!(project.read("plan.md"), PLAN);
    }
}

#[test]
fn ticking_every_box_or_deleting_a_task_does_only_the_task_in_hand() {
    for edit in ["s/^\\* \\[ \\]/* [x]/", "/second/d; s/\\[ \\] \\[a/[x] [a/"] {
        let project = planned();
        project
            .drive(
                "--plan plan.md --max-iterations 1",
                &format!("touch work.txt; sed -i '{edit}' plan.md"),
            )
            .exits(4);
        assert_eq!(project.read("plan.md"), ticked(&["[a]"]));
    }
}

#[test]
fn a_hook_or_the_agent_itself_can_work_through_a_plan() {
    let project = planned();
    project.run("run --plan plan.md --message '<promise>DONE</promise>'").exits(1).says("first");
    let stop = r#"{"session_id": "s", "last_assistant_message": "<promise>DONE</promise>"}"#;
    project.write("work.txt", "1");
    project.feed("hook stop", stop).exits(1).field("/reason").says("second");
    project.run("run --plan plan.md").exits(1).says("second");
    project.write("work.txt", "2");
    project.replace("plan.md", "[ ] second", "[x] second");
    project.run("").exits(0).says("█RALPH_COMPLETE█");
}

#[test]
fn a_blocked_task_is_parked_with_its_work_and_the_rest_go_on() {
    let project = planned();
    project.write("kept.sh", "mine\n");
    let project = project.committed();
    project.append("kept.sh", "uncommitted\n");
    let script = format!(
        "if [ $N = 1 ]; then echo half > broken; echo more >> kept.sh; moai-loop blocked 'no key'; else {DONE}; fi"
    );
    let outcome = project.drive("--plan plan.md --loop-id p", &script).exits(4);
    outcome.says("Parked: [a] first. Blocked: no key.").says("█RALPH_TIMEOUT█");
    assert_eq!(
        (project.read("plan.md"), project.read("kept.sh")),
        (ticked(&["second"]), "mine\nuncommitted\n".into())
    );
    project.sh("git apply .moai/ralph/parked/p/1/work.patch");
    assert_eq!(
        [project.read("broken"), project.read("kept.sh")],
        ["half\n", "mine\nuncommitted\nmore\n"]
    );
}

#[test]
fn the_baseline_advances_so_a_later_task_cannot_drop_an_earlier_ones_test() {
    full_only!();
    let project = project!("pytest", "ty").python();
    project.write("plan.md", "- [ ] add\n- [ ] drop\n- [ ] last\n");
    let script = format!(
        "case $N in
         1) printf 'def test_new():\\n    assert len([1]) == 1\\n' > tests/test_new.py;;
         2) rm tests/test_new.py; echo '<justify>it is in my way</justify>';;
         esac; {DONE}"
    );
    project
        .drive("--plan plan.md", &script)
        .exits(4)
        .says("Parked: drop. Awaiting review")
        .says("It is in my way");
    assert_eq!(project.read("plan.md"), "- [x] add\n- [ ] drop\n- [x] last\n");
    assert!(project.has("tests/test_new.py"));
}

#[test]
fn one_task_said_to_be_done_twice_is_one_task() {
    let project = planned();
    project.run("--plan plan.md").exits(1);
    project.write("work.txt", "1");
    project.replace("plan.md", "[ ] [a] first", "[x] [a] first");
    project.run("").exits(1).says("second");
    project.feed("hook stop", r#"{"last_assistant_message": "<promise>DONE</promise>"}"#).exits(1);
    assert_eq!(project.read("plan.md"), ticked(&["[a]"]));
}

#[test]
fn a_plan_survives_remarks_and_deletion() {
    let project = planned();
    let script = format!(
        "if [ $N = 1 ]; then rm plan.md; {DONE}; else sed -i 's/\\[ \\] second/[x] second (see a.py)/' plan.md; fi"
    );
    project.drive("--plan plan.md --allow no-change", &script).exits(0);
    assert_eq!(
        project.read("plan.md"),
        ticked(&["[a]", "second"]).replace("second", "second (see a.py)")
    );
}

#[test]
fn a_tick_does_not_get_past_a_required_event() {
    let project = planned();
    project.append("ralph.yaml", "event_loop: {required_events: [review.ok]}\n");
    project
        .drive("--plan plan.md --max-iterations 2", "sed -i 's/\\[ \\] \\[a/[x] [a/' plan.md")
        .exits(4);
    assert_eq!(project.read("plan.md"), PLAN);
}

#[test]
fn parking_leaves_what_is_the_users() {
    let project = planned().committed();
    project.change(".gitignore += .env\n ;; .env = secret");
    let script = format!(
        "case $N in 1) touch broken empty.py; : > .gitignore; moai-loop pause;; 2) echo '<blocked>no</blocked>';; *) {DONE};; esac"
    );
    project.drive("--plan plan.md --loop-id p", &script).exits(4).says("paused");
    project.sh("sleep 0.05; echo mine > NOTES.md");
    project.run("resume").exits(4).says("Its changes to .gitignore, broken, empty.py were moved");
    assert!(project.has(".env") && project.has("NOTES.md") && !project.has("empty.py"));
    project.sh("git apply .moai/ralph/parked/p/1/work.patch; test -f empty.py");
}
