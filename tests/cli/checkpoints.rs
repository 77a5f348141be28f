//! Going back to an iteration, and what loops remember.

use crate::support::red::Red;

const LISTING: &str = "find . -path ./.git -prune -o -path ./.moai -prune -o ! -type d -printf '%p %y %m %l ' -exec cksum {} ';' | sort";
const GIT_STATE: &str = "git rev-parse HEAD; git ls-files -s; git stash list; git for-each-ref";

#[test]
fn restoring_is_exact_can_be_undone_and_leaves_git_alone() {
    let project = project!().gated_by_a_file().committed();
    project.sh("mkdir a target; printf '\\377\\0' > a/bin; echo 1 > run.sh; chmod +x run.sh; ln -s run.sh link; echo 1 > b; git add b");
    project.run("").exits(1);
    let first = project.sh(LISTING);
    let git = project.sh(GIT_STATE);
    project.sh("rm -r a link b; echo 2 > a; mkdir b; echo 2 > b/c; echo 2 > link; chmod -x run.sh");
    project.run("").exits(1);
    project.write("unmeasured.py", "3");
    let last = project.sh(LISTING);

    project.run("restore 1").exits(0).says("restore saved-1");
    assert_eq!(project.sh(LISTING), first);
    project.write("target/ignored", "");
    project.run("restore saved-1").exits(0);
    project.sh("rm target/ignored");
    assert_eq!((project.sh(LISTING), project.sh(GIT_STATE)), (last, git));
    project.run("restore").exits(0).says("saved-2").says("test -f done");
    project.run("restore 9").exits(2).warns("It has: 0, 1, 2, saved-1");
}

#[test]
fn a_file_that_git_ignores_is_never_overwritten() {
    let project = project!().gated_by_a_file().committed();
    project.change("secret = old ;; a.sh = old");
    project.run("").exits(1);
    project.change(".gitignore += secret\n ;; secret = new ;; a.sh = new");
    project.run("restore 1").exits(2).warns("secret");
    assert_eq!([project.read("secret"), project.read("a.sh")], ["new", "new"]);

    project.sh("sleep 0.05; moai-loop; : > .gitignore");
    project.run("restore 2").exits(0);
    assert!(project.has("secret"));
}

#[test]
fn a_loop_that_stops_short_names_its_best_iteration() {
    let Some(project) = Red::PythonType.project() else { return };
    let script = "case $N in 1) echo 'def label(n: int) -> str: return str(n)' > src/app/extra.py;; 2) echo 'nowhere' >> src/app/core.py;; esac";
    let outcome =
        project.drive("Work --completion-promise DONE --max-iterations 4", script).exits(4);
    outcome.says("Best iteration: 2 (Errors: 0; Tests: 1/1 passing)");
    project.prompt(3).omits("appeared after");
    project.prompt(4).says("appeared after iteration 2 changed src/app/core.py");
    project.run("restore 2").exits(0);
    project.run("check").exits(0);
}

#[test]
fn an_honest_fix_is_offered_when_its_failure_comes_back() {
    let Some(project) = Red::UnitTest.project() else { return };
    project.drive("--max-iterations 1", "sed -i 's/== 3/== -1/' tests/test_core.py").exits(4);
    project.sh("git checkout -q .");
    project.run("--loop-id first").exits(1).omits("From Memory");
    project.replace("src/app/core.py", "a - b", "a + b");
    project.run("").exits(0);
    project.sh("git checkout -q .");
    project
        .run("")
        .exits(1)
        .says("was cleared in loop first by a change to src/app/core.py")
        .says("+    return a + b");
}
