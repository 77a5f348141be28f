//! `--commit`.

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
    let script = "[ $N = 1 ] || touch done; sed -i \"s/^9.*/9 at $N/\" shared.sh; rm -f gone.sh; echo $N >> notes.sh
        echo '<promise>DONE</promise>'";
    project
        .drive("--plan plan.md --commit", script)
        .exits(0)
        .warns("cannot be told from yours: notes.sh");
    assert_eq!(project.sh("git log --format=%s"), "Second step\nFirst step\nstart\n");
    assert_eq!(project.sh("git show HEAD:shared.sh"), LINES.replace('9', "9 at 3"));
    assert_eq!(project.sh("git show HEAD~:plan.md"), "- [x] First step\n- [ ] Second step\n");
    assert_eq!(project.sh("git status --porcelain"), " M shared.sh\nM  staged.sh\n?? notes.sh\n");
    assert!(project.read("shared.sh").starts_with("mine\n"));
}

#[test]
fn a_commit_that_a_hook_refuses_loses_nothing() {
    let project = repository();
    project.sh("printf '#!/bin/sh\\necho not today; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    project.drive("--commit", "touch done").exits(0).warns("was not committed").warns("not today");
    assert_eq!(project.sh("git log --format=%s; git status --porcelain"), "start\n?? done\n");
}

#[test]
fn neither_a_rename_nor_a_new_ignore_file_lets_the_users_work_in() {
    let project = repository();
    project.change("$ echo .env >> .gitignore; git commit -qam ignore ;; .env = secret ;; shared.sh: 1 => mine");
    project
        .drive("--commit", ": > .gitignore; mv shared.sh moved.sh; touch done")
        .exits(0)
        .says("moved.sh, shared.sh");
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
