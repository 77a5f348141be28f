//! `--worktree`.

use crate::support::{Outcome, Project, tools};

fn folder(outcome: &Outcome) -> String {
    outcome.json()["loop"]["worktree"]["path"].as_str().unwrap().into()
}

/// The package is in `lib/`, so only its editable install finds it: by a path, as most build
/// backends do it, or by an import hook, as setuptools does.
fn editable(project: Project, by_hook: bool) -> Project {
    let project = project.python();
    project.change("$ mv src lib ;; lib/app/who.py = NAME = 'user'\n ;; lib/app/old.py = \n ;; ralph.yaml = ralph: {loop: {completion: {zero_errors: false}}}");
    project.append(
        "tests/test_core.py",
        "\n\ndef test_who():\n    from app.who import NAME\n    assert NAME != 'user'\n",
    );
    let project = project.committed();
    let own = project.sh("python3 -m venv --without-pip .venv; echo .venv/ >> .git/info/exclude; echo .venv/lib/*/site-packages");
    let own = own.trim();
    let lib = project.root.join("lib").display().to_string();
    project.sh(&format!("ln -s {}/pytest/lib/*/site-packages/* {own}", tools().display()));
    let hook = format!("import sys\nsys.path.append('{lib}')\n");
    project.write(&format!("{own}/__editable___app_finder.py"), hook);
    project.write(
        &format!("{own}/__editable__.app.pth"),
        if by_hook { "import __editable___app_finder" } else { &lib },
    );
    project
}

#[test]
fn two_driven_loops_with_an_editable_install_each_see_only_their_own_source() {
    full_only!();
    for by_hook in [false, true] {
        let project = editable(project!("pytest"), by_hook);
        project.agent(
            "agent",
            &format!(
                "echo \"NAME = '$RALPH_LOOP_ID'\" > lib/app/who.py; rm lib/app/old.py; cd {}
                 touch $RALPH_LOOP_ID.ready; until [ -f a.ready -a -f b.ready ]; do sleep 0.05; done
                 python -c 'import app.who, importlib.util as u; print(app.who.NAME, u.find_spec(\"app.old\"))' > $RALPH_LOOP_ID.saw",
                project.outside.display()
            ),
        );
        let start = |id| {
            project.spawn(&format!("run Rename --worktree --agent-command agent --loop-id {id} --completion 'python3 -m pytest -q'"))
        };
        for (id, driver) in [("a", start("a")), ("b", start("b"))] {
            Outcome::of(driver)
                .exits(0)
                .says("Tests: 2/2 passing")
                .says(&format!("git merge moai-loop/{id}"));
            assert_eq!(project.read(&format!("../{id}.saw")), format!("{id} None\n"));
            assert_eq!(
                project.sh(&format!("git diff --name-only main moai-loop/{id}")),
                "lib/app/old.py\nlib/app/who.py\n"
            );
        }
        assert_eq!(project.sh("git status --porcelain"), "");
        project.run("check").exits(1).says("test_who");
    }
}

#[test]
fn a_workspace_member_is_imported_from_the_worktree() {
    let project = project!("javascript").javascript("node");
    project.change("lib/index.js = exports.n = 1; ;; lib/package.json = {} ;; $ rm node_modules; mkdir -p node_modules/@own; ln -s ../../lib node_modules/@own/lib");
    project.write_javascript_test(
        "node",
        "test('n', () => assert.equal(require('@own/lib').n, 2));\n",
    );
    let project = project.committed();
    project.drive("--worktree --only tests", "echo 'exports.n = 2;' > lib/index.js").exits(0);
    assert_eq!(project.read("lib/index.js"), "exports.n = 1;");
}

#[test]
fn a_person_can_work_in_a_worktree_and_only_its_files_count() {
    let project = project!().gated_by_a_file().committed().var("MOAI_LOOP_DAEMON", "0");
    project.write("done", "");
    let first =
        project.run("--worktree --format json").exits(1).warns("without your changes to done");
    let there = folder(&first);
    project.run("").exits(1).says(&format!("Do the work in {there}"));
    project.sh(&format!("cd {there}; touch done; git clean -qfdx -e done"));
    project.run(&format!("-C {there} status")).exits(0).says("active");
    project.run("").exits(0);
    project.sh(&format!("cd {there}; rm done"));
    project.run(&format!("-C {there}")).exits(1).says("Iteration 1/10");
}

#[test]
fn a_worktree_that_was_deleted_comes_back_with_its_work_and_its_branch_follows_the_agent() {
    let project = project!().gated_by_a_file().committed().var("MOAI_LOOP_DAEMON", "0");
    let there = folder(&project.run("--worktree --loop-id a --format json"));
    project.sh(&format!("touch {there}/work.sh; moai-loop; rm -r {there}"));
    project
        .drive("--loop-id a", "git checkout -qb elsewhere; touch done")
        .exits(0)
        .warns("made again");
    assert_eq!(project.sh("git diff --name-only main moai-loop/a"), "done\nwork.sh\n");
}

#[test]
fn without_a_commit_there_is_no_worktree() {
    project!().gated_by_a_file().run("--worktree").exits(2).warns("needs a git repository");
}
