//! `--commit`.

use rstest::rstest;

use crate::support::{Outcome, Project, eventually};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

fn repository() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    for name in ["shared.sh", "staged.sh", "gone.sh"] {
        project.write(name, LINES);
    }
    project.write("plan.md", "- [ ] First step\n- [ ] Second step\n");
    project.committed()
}

#[test]
fn each_green_step_is_committed_without_what_was_there_before() {
    let project = repository();
    project.change(
        "shared.sh: 1 => mine ;; staged.sh: 1 => mine ;; $ git add staged.sh ;; notes.sh = mine",
    );
    let script = "[ $N = 1 ] || touch done; sed -i \"s/^9.*/9 at $N/\" shared.sh; rm -f gone.sh
        echo '<promise>DONE</promise>'";
    project.drive("--plan plan.md --commit", script).exits(0);
    assert_eq!(project.sh("git log --format=%s"), "Second step\nFirst step\nstart\n");
    assert_eq!(project.sh("git show HEAD:shared.sh"), LINES.replace('9', "9 at 3"));
    assert_eq!(project.sh("git show HEAD~:plan.md"), "- [x] First step\n- [ ] Second step\n");
    assert_eq!(project.sh("git status --porcelain"), " M shared.sh\nM  staged.sh\n?? notes.sh\n");
    assert!(project.read("shared.sh").starts_with("mine\n"));
}

#[rstest]
#[case::a_hook_refuses(
    "printf '#!/bin/sh\\necho not today; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/*",
    "",
    "not today",
    "rm .git/hooks/pre-commit"
)]
#[case::another_branch("", "git checkout -qB other", "Go back to main", "git checkout -q main")]
#[case::a_merge(
    "",
    "git rev-parse HEAD > .git/MERGE_HEAD",
    "A merge is under way",
    "rm .git/MERGE_HEAD"
)]
#[case::the_users_file(
    "echo mine > notes.sh",
    "echo more >> notes.sh",
    "told from yours: notes.sh",
    "git add notes.sh; git commit -qm notes"
)]
#[case::an_ignored_file(
    "echo done > .git/info/exclude",
    "",
    "what git ignores",
    ": > .git/info/exclude"
)]
#[case::a_renamed_file(
    "echo my draft > mine.txt",
    "mv mine.txt docs.txt",
    "told from yours: docs.txt",
    "mv docs.txt mine.txt"
)]
#[case::an_overlooked_file(
    "git update-index --skip-worktree gone.sh",
    "echo more >> gone.sh",
    "gone.sh",
    "seq 9 > gone.sh"
)]
#[case::a_repository(
    "",
    "git init -q inner; git -C inner commit -qm a --allow-empty",
    "inner/ is a repository",
    "mv inner .."
)]
fn a_step_that_cannot_be_committed_is_not_delivered_until_it_is(
    #[case] before: &str,
    #[case] deed: &str,
    #[case] why: &str,
    #[case] remedy: &str,
) {
    let project = repository();
    project.sh(before);
    let script = format!(
        "[ $N != 1 ] || {{ sed -i '1s/ ]/x]/' plan.md; touch done\n{deed}\nexit; }}; echo '<unchanged>it is done</unchanged>'"
    );
    project.drive("--plan plan.md --commit", &script).exits(4).says("not delivered").says(why);
    assert!(project.has("done") && !project.read("plan.md").contains("[x]"));
    assert_eq!(project.sh("git log --all --format=%s"), "start\n");
    project.sh(remedy);
    project.run("resume").exits(0);
    assert_eq!(
        project.sh("git show --format=%s --name-only main~"),
        "First step\n\ndone\nplan.md\n"
    );
}

#[test]
fn a_file_is_committed_whatever_its_name_if_the_gates_need_it() {
    let project = repository();
    project.change("ralph.yaml: test -f done => test -f data/access.log ;; $ git commit -qam gate");
    let script = r"mkdir -p data .yarn/patches; touch data/access.log .yarn/patches/a.patch $(printf 'data/caf\351'); ln -s data link";
    project.drive("--commit", script).exits(0);
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn a_log_that_the_gates_do_not_need_is_left_out_and_named() {
    let project = repository();
    project.drive("--commit", "touch done debug.log").exits(0).says("a run's output: debug.log");
    assert_eq!(project.sh("git status --porcelain"), "?? debug.log\n");
}

#[test]
fn commits_are_refused_during_a_rebase() {
    let project = repository();
    project.sh("git commit -qm more --allow-empty; git rebase -q --exec false HEAD~ || true");
    project.drive("--commit", "touch done").exits(2).warns("a rebase is under way");
}

#[test]
fn in_a_git_hook_a_check_says_that_the_staged_text_differs() {
    let project = repository();
    project.git_hook("pre-commit", "exec moai-loop check");
    project.sh("touch done; echo staged > shared.sh; git add shared.sh; echo other > shared.sh");
    project.try_sh("git commit -qm one").warns("The staged text of shared.sh differs");
    project.try_sh("git commit -qam two").exits(0).omits("staged text");
}

#[test]
fn neither_a_rename_nor_a_new_ignore_file_lets_the_users_work_in() {
    let project = repository();
    project.change("$ echo .env >> .gitignore; git commit -qam ignore ;; .env = secret ;; shared.sh: 1 => mine");
    project
        .drive("--commit", ": > .gitignore; mv shared.sh moved.sh; touch done")
        .exits(4)
        .says("moved.sh, shared.sh");
    project.sh("mv moved.sh shared.sh");
    project.run("resume").exits(0);
    assert_eq!(project.sh("git show --format= --name-only"), ".gitignore\ndone\n");
}

#[test]
fn what_a_hook_does_to_the_files_is_measured() {
    let project = repository();
    project.sh("printf '#!/bin/sh\\nrm done; echo >> gone.sh' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    project.drive("--commit --max-iterations 1", "[ -f ../once ] || touch done ../once").exits(4);
}

#[test]
fn a_loop_that_is_interrupted_while_it_commits_is_not_complete_until_it_has() {
    let project = repository();
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch ../committing; sleep 600\n");
    project.sh("chmod +x .git/hooks/pre-commit");
    let driver = project.spawn("run --commit --agent-command 'touch done'");
    eventually("the commit starts", || project.has("../committing"));
    project.sh(&format!("kill -INT {}", driver.id()));
    Outcome::of(driver).exits(130);
    project.run("status").says("interrupted");

    project.sh("rm .git/hooks/pre-commit");
    project.run("resume").exits(0).says("COMPLETE");
    assert_eq!(project.sh("git ls-tree --name-only HEAD done"), "done\n");
}

#[test]
fn a_task_that_is_added_during_the_last_commit_is_not_missed() {
    let project = repository();
    project.write("plan.md", "- [ ] Only step\n");
    project.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\ngrep -q Late plan.md || echo '- [ ] Late' >> plan.md\n",
    );
    project.sh("chmod +x .git/hooks/pre-commit");
    let script = "touch done; echo '<promise>DONE</promise>'";
    project
        .drive("--plan plan.md --commit --max-iterations 1", script)
        .exits(4)
        .says("Remains: Late");
}

#[test]
fn a_hook_that_mends_a_file_and_refuses_gets_a_second_commit() {
    let project = repository();
    project.git_hook("pre-commit", "grep -q tidy done || { echo tidy > done; exit 1; }");
    project.drive("--commit", "touch done").exits(0);
    assert_eq!(project.sh("git show HEAD:done"), "tidy\n");
    project.git_hook("pre-commit", "echo more >> done; exit 1");
    project.drive("Again --commit", "echo again >> done").exits(4).says("not delivered");
}

#[test]
fn where_no_copy_passes_what_the_agent_wrote_is_taken_to_be_needed() {
    let project = repository();
    project.change("ralph.yaml: test -f done => test -d .git -a -f done ;; $ git commit -qam gate; echo '*.local' > .git/info/exclude");
    project
        .drive("--commit", "touch done access.log a.local; sleep 0.05")
        .exits(4)
        .says("may need a.local");
    project.sh("rm a.local");
    project.run("resume").exits(0);
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn a_change_outside_the_projects_folder_is_not_passed_over() {
    let project = repository();
    project.sh("mkdir app; git mv ralph.yaml app; git commit -qm app; echo mine >> staged.sh");
    project.agent("agent", "touch done; echo work >> ../shared.sh");
    project
        .run("-C app run --commit --agent-command agent")
        .exits(4)
        .says("not committed: shared.sh.");
    project.run("-C app resume").exits(0);
}
