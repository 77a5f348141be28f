//! `--since`, for a project that is not clean yet.

use crate::support::red::Red;

#[test]
fn only_new_findings_count_wherever_they_are() {
    let Some(project) = Red::PythonType.project() else { return };
    project.run("").exits(1).says("with `--since HEAD` added");
    project.change("$ touch ty.toml");
    project.change("$ moai-loop cancel && git checkout -qb work ;; src/app/user.py = from app.core import add\nadd(1, 2)\n ;; $ git add -A && git commit -qm user");
    project.change("$ git mv src/app/extra.py src/app/moved.py ;; src/app/moved.py: def label => X = 1\ndef label");
    let untouched = "git status --porcelain; git branch; git stash list; cksum .git/index";
    let before = project.sh(untouched);
    project.run("check --since main").exits(0).says("Not counted: 1 old error");
    assert_eq!(project.sh(untouched), before);

    project.change("$ git commit -qam moved ;; src/app/core.py: b: int) => b: int, *, c: int) ;; tests/test_core.py: (1, 2) => (1, 2, c=0)");
    project
        .run("--since HEAD --only errors")
        .exits(1)
        .says("Errors: 1")
        .says("[ERROR] src/app/user.py:2")
        .omits("[ERROR] src/app/moved.py");
}

#[test]
fn coverage_is_of_the_changed_lines() {
    let Some(project) = Red::PythonCoverage.project() else { return };
    project.run("check --since HEAD").exits(0).says("no executable line has changed");
    project.write("src/app/new.py", "a = 1\n");
    project.append("src/app/core.py", "b = 2\n");
    project
        .run("check --since HEAD")
        .exits(1)
        .says("1 of 2 changed lines")
        .says("src/app/new.py:1")
        .omits("extra.py");
}

#[test]
fn old_failures_count_unless_they_are_allowed() {
    let Some(project) = Red::UnitTest.project() else { return };
    project.append("src/app/core.py", "# edited\n");
    project.run("check --since HEAD").exits(1);
    project
        .run("check --since HEAD --allow old-failures")
        .exits(0)
        .says("Allowed, as failing at HEAD too");
    project.replace("src/app/core.py", "a - b", "a - b - 1");
    project.run("check --since HEAD --allow old-failures").exits(1).says("test_zero failed");
}

#[test]
fn a_shallow_clone_says_what_to_fetch() {
    let project = project!().gated_by_a_file().committed();
    project.sh("git checkout -qb work && git commit -qm more --allow-empty && git clone -q --depth 1 \"file://$PWD\" ../clone");
    project
        .run("-C ../clone check --since origin/main")
        .exits(2)
        .warns("git fetch --unshallow origin +main:refs/remotes/origin/main");
    project.sh("cd ../clone && git fetch -q --unshallow origin +main:refs/remotes/origin/main && touch done && moai-loop check --since origin/main");
}
