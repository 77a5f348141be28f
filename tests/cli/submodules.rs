//! Submodules in worktrees, checkpoints and commits, and checkouts that hold only part of a commit.

use crate::support::Project;

/// It is green once `lib/value` holds 5.
fn repository() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file().var("MOAI_LOOP_DAEMON", "0");
    project.replace("ralph.yaml", "test -f done", "grep -q 5 lib/value");
    let project = project.committed();
    project.sh("git init -qb main ../lib; cd ../lib; echo 4 > value; echo a > other; git add .; git commit -qm lib");
    project.sh("git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib");
    project
}

#[test]
fn a_change_in_a_submodule_is_committed_there_without_the_users() {
    let project = repository();
    project.write("lib/other", "mine\n");
    project
        .drive("--commit", "echo 5 > lib/value")
        .exits(0)
        .says("Changed lib/value")
        .warns("Push that before");
    assert_eq!(
        project
            .sh("git -C lib show $(git rev-parse HEAD:lib):value; git -C lib status --porcelain"),
        "5\n M other\n"
    );
}

#[test]
fn a_worktree_has_the_submodule_and_its_commit_outlives_the_folder() {
    let project = repository();
    project.drive("--worktree --loop-id w", "sed -i s/4/5/ lib/value").exits(0);
    project.sh("rm -rf ../home/.local/share/moai-loop/worktrees; git -C lib worktree prune; git -C lib gc -q --prune=now");
    assert_eq!(
        project.sh("cat lib/value; git -C lib show $(git rev-parse moai-loop/w:lib):value"),
        "4\n5\n"
    );
}

#[test]
fn a_restore_reaches_into_a_submodule() {
    let project = repository();
    project.drive("", "echo 5 > lib/value; touch lib/new").exits(0);
    project.run("restore 0").exits(0);
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn an_untouched_checkout_with_a_submodule_or_a_sparse_cone_passes_the_integrity_gate() {
    let project = project!("javascript").javascript("node");
    project.write("out/more.test.js", "require('node:test').test('more', () => {});\n");
    let project = project.committed();
    project.sh("git init -qb main ../lib; cd ../lib; echo 'def test_a(): assert 1' > test_a.py; git add .; git commit -qm lib");
    project.sh("git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib");
    project.sh("git sparse-checkout set --skip-checks src test lib");
    project.run("check --since HEAD --integrity --only tests").exits(0);
}
