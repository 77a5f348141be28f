//! `dispatch --merge` and `--pr`.

use crate::support::fleet::{PLAN, fleet};

const TOGETHER: &str = "until [ $(grep -c + $OUT/log) -ge 2 ]; do sleep 0.05; done";

#[test]
fn green_tasks_are_merged_beside_the_users_changes() {
    let project = fleet("## api\n- [ ] one\n- [ ] two\n- [ ] bad\n", TOGETHER);
    project.write("api/mine.txt", "");
    project.dispatch("--merge --parallel 3").exits(1).says("Merged into main");
    assert_eq!(
        project.sh("cd api; git ls-files; git status --porcelain; git worktree list | wc -l"),
        "one.txt\nralph.yaml\ntwo.txt\n?? mine.txt\n1\n"
    );
}

#[test]
fn a_conflict_or_a_red_merge_leaves_the_branch_and_says_so() {
    let table = [
        (
            "## api\n- [ ] one\n- [ ] two\n",
            "echo $T > both.txt",
            "merge conflict with main in both.txt",
        ),
        ("## api\n- [ ] left\n- [ ] right\n", "", "Merged with main, it does not pass"),
    ];
    for (plan, script, said) in table {
        let project = fleet(plan, &format!("{TOGETHER}; {script}"));
        project.dispatch("--merge --parallel 2").exits(1).says(said);
        assert_eq!(project.read(PLAN).matches("[x]").count(), 1);
        assert_eq!(project.sh("cd api; git status --porcelain; git branch --no-merged | wc -l; moai-loop check >&2"), "1\n");

        project.sh("cd api; git merge -q -s ours $(git branch --no-merged)");
        project.sh("cd api; touch broken; git add broken; git commit -qm oops");
        project.dispatch("--merge").exits(1).says("does not pass");
        project.sh("cd api; git rm -q broken; git commit -qm mend");
        project.dispatch("--merge").exits(0);
        assert_eq!(project.crowding().1, 2);
    }
}

#[test]
fn green_that_needs_a_file_which_git_ignores_is_not_delivered() {
    let project = fleet(
        "## api\n- [ ] one\n",
        "mkdir -p lib; echo mine > lib/needed; git add -A; git commit -qm own",
    );
    project.change("api/.gitignore = lib/\n ;; api/ralph.yaml: test ! -f broken => test -f lib/needed ;; $ cd api; git add .; git commit -qm gate");
    project.dispatch("--merge").exits(1).says("As committed, it does not pass");
    assert_eq!(project.sh("cat api/.moai/ralph/parked/*/lib/needed"), "mine\n");
    assert_eq!(project.branches("api"), "one.txt\n");
}

#[test]
fn no_part_of_a_cross_repo_task_is_merged_unless_all_can_be() {
    let project = fleet("## cross-repo\n- [ ] one in api and web\n", "");
    project.write("web/one.txt", "mine");
    project.dispatch("--merge").exits(1).says("In web: ");
    assert!(!project.has("api/one.txt"));
}

#[test]
fn a_merge_never_overwrites_the_users_file() {
    let project = fleet("## api\n- [ ] one\n", "");
    project.write("api/one.txt", "mine");
    project.dispatch("--merge").exits(1).says("not merged").says("one.txt");
    assert_eq!(project.read("api/one.txt"), "mine");
}

#[test]
fn only_pr_pushes_and_only_what_is_green() {
    let project = fleet("## api\n- [ ] first\n", "");
    project.sh("git init -q --bare ../remote; git -C api remote add origin $PWD/../remote");
    let pushed = || project.sh("git -C ../remote branch | cut -c1-22");
    project.dispatch("").exits(0);
    project.append(PLAN, "- [ ] second\n- [ ] bad\n");
    project.dispatch("--pr").exits(2).warns("needs `gh`");
    assert_eq!(pushed(), "");

    project.write(".ralph/pr_footer.md", "The footer.");
    project.program("gh", "echo 'not logged in' >&2; exit 4");
    project.dispatch("--pr").exits(1).says("not logged in");
    project.program("gh", "echo \"$@\" >> ../../gh; echo https://example.invalid/pull/1");
    project.dispatch("--pr").exits(1).says("Pull request: https://example.invalid/pull/1");
    let asked = project.read("../gh");
    assert!(
        asked.starts_with("pr create --head moai-loop/ralph-second-")
            && asked.matches("pr create").count() == 1
    );
    assert!(
        asked.contains("--base main --title second")
            && asked.contains("Ralph Loop: COMPLETE")
            && asked.ends_with("The footer.\n\n"),
        "{asked}"
    );
    assert_eq!(
        (pushed(), project.read("../log").matches("+second").count()),
        ("  moai-loop/ralph-seco\n".into(), 1)
    );
}

#[test]
fn a_task_that_a_person_approves_is_delivered_without_an_agent() {
    let project = fleet(
        "## api\n- [ ] loosen\n",
        "sed -i 's/test ! -f broken/true; test 1/' ralph.yaml; echo '<justify>asked for</justify>'",
    );
    project.dispatch("").exits(1).says("`moai-loop approve --loop-id");
    project.dispatch("").exits(1).says("awaiting review");
    project.run("-C api approve --yes").exits(0);
    project.run("-C api daemon stop");
    project.dispatch("--merge").exits(0);
    assert!(project.has("api/loosen.txt") && project.crowding().1 == 1);
}
