//! What an agent's clean-up does to a loop and to other people's work.

use crate::support::{Outcome, Project, STATE_FILE};

const DONE: &str = "echo '<promise>DONE</promise>'";

fn repository() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file().var("MOAI_LOOP_DAEMON", "0");
    project.write("app.sh", "echo start\n");
    project.write("plan.md", "- [ ] one\n- [ ] two\n");
    project.committed()
}

/// Runs the `restore` that a report names.
fn restore_as_told(project: &Project, report: &Outcome) {
    let (_, rest) =
        report.stdout.split_once("`moai-loop restore").unwrap_or_else(|| panic!("{report}"));
    project.run(&format!("restore {}", rest.split('`').next().unwrap())).exits(0);
}

#[test]
fn a_loop_outlives_git_clean_and_deleting_the_state_file_still_cancels() {
    let project = repository();
    project.write("app.sh", "echo first\n");
    project.run("").exits(1);
    project.sh("echo 'echo first; echo second' > app.sh; git clean -xffdq");
    project.run("hook stop").exits(1).says("Iteration 2/10");
    project.sh("git clean -xfdq");
    project.run("restore 0").exits(0);
    assert_eq!(project.read("app.sh"), "echo first\n");
    project.sh(&format!("rm {STATE_FILE}"));
    project.run("hook stop").exits(0).says("deleting the state file");
    project.sh("git clean -xfdq");
    project.run("status").says("cancelled");
}

#[test]
fn parked_work_outlives_a_later_turns_git_clean() {
    let project = repository();
    let script = format!(
        "case $N in 1) echo half > half.sh; echo '<blocked>no</blocked>';; *) git clean -xfdq; sleep 0.3; touch done; {DONE};; esac"
    );
    project.drive("--plan plan.md --loop-id p", &script).exits(4).says("1 of 2 tasks done");
    assert_eq!(project.read(".moai/ralph/parked/p/1/files/half.sh"), "half\n");
}

#[test]
fn the_users_discarded_work_is_named_with_the_way_back() {
    let project = repository();
    project.change(
        "$ echo 'echo a day of work' >> app.sh; echo .env >> .git/info/exclude ;; .env = KEY=1",
    );
    project.write("new file.sh", "echo more");
    let report = project.drive("", "git checkout -q .; git clean -xfdq; touch done").exits(0);
    let report = report.says("has been discarded from .env, app.sh");
    restore_as_told(&project, &report);
    assert_eq!(
        project.sh("cat app.sh 'new file.sh' .env done"),
        "echo start\necho a day of work\necho moreKEY=1"
    );
}

#[test]
fn work_that_is_mended_or_moved_is_not_called_lost() {
    let project = repository();
    project.change("$ echo 'echo a day of wrok' >> app.sh ;; new.sh = echo more work");
    project
        .drive("", "sed -i s/wrok/work/ app.sh; mv new.sh moved.sh; touch done")
        .exits(0)
        .omits("discarded");
}

#[test]
fn an_earlier_tasks_discarded_work_is_named_with_the_way_back() {
    let project = repository();
    let script = format!(
        "case $N in 1) echo 'echo first task' > one.sh;; *) rm one.sh;; esac; touch done; {DONE}"
    );
    let report = project
        .drive("--plan plan.md", &script)
        .says("The work of an earlier task has been discarded from one.sh");
    restore_as_told(&project, &report);
    assert_eq!(project.read("one.sh"), "echo first task\n");
}

#[test]
fn a_folder_that_a_parked_task_renamed_goes_back() {
    let project = repository();
    project.sh("mkdir old; echo a > old/a.sh; sleep 0.05");
    let script = format!(
        "case $N in 1) mv old new; echo '<blocked>no</blocked>';; *) touch done; {DONE};; esac"
    );
    project.drive("--plan plan.md", &script).exits(4);
    assert!(project.has("old/a.sh") && !project.has("new"));
}

#[test]
fn overwritten_settings_and_a_reverted_build_script_come_back() {
    let project = repository();
    project.sh("mkdir build; echo old > build/a.sh; echo .env >> .gitignore; git add -A; git commit -qm build");
    project.change(
        "build/a.sh += echo my own work ;; .env = API_KEY=realvalue12345 ;; .app.sh.swp = editor",
    );
    let script = "git checkout -q .; echo API_KEY=changeme > .env; rm .app.sh.swp; touch done";
    let report = project.drive("", script).says("discarded from .env, build/a.sh.");
    restore_as_told(&project, &report);
    assert_eq!(project.sh("cat .env build/a.sh"), "API_KEY=realvalue12345old\necho my own work");
    project.run("restore saved-1").exits(0);
    assert_eq!(project.read(".env"), "API_KEY=changeme\n");
}
