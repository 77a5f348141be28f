//! Only a person moves the baseline, and one signed approval serves CI too.

use rstest::rstest;

use crate::support::Project;
use crate::support::red::Red;

fn weakened_in_a_loop(project: Project) -> Project {
    project.run("").exits(1);
    project.change("tests/test_core.py: == 3 => == -1");
    project
}

#[rstest]
#[case("moai-loop --loop-id second")]
#[case("export CLAUDECODE=1; moai-loop cancel; moai-loop")]
#[case("GEMINI_CLI=1 moai-loop blocked why; moai-loop")]
#[case("rm .moai/cache/.moai_loop_state.json; export CODEX_THREAD_ID=1; moai-loop; moai-loop")]
fn starting_again_keeps_the_baseline(#[case] script: &str) {
    let Some(project) = Red::UnitTest.project().map(weakened_in_a_loop) else { return };
    project.try_sh(script).exits(1).says("(test-changes)");
}

#[test]
fn a_person_who_cancels_before_any_finding_starts_afresh() {
    let Some(project) = Red::UnitTest.project().map(weakened_in_a_loop) else { return };
    project.run("cancel").exits(0);
    project.run("").exits(0);
}

#[rstest]
#[case("CLAUDECODE=1 moai-loop approve --yes")]
#[case("CURSOR_AGENT=1 moai-loop run Other --allow test-changes")]
#[case("CLAUDECODE=1 moai-loop check --allow test-changes")]
#[cfg_attr(
    target_os = "linux",
    case("CLAUDECODE=1 sh -c 'env -u CLAUDECODE moai-loop approve --yes; exit $?'")
)]
fn an_agents_shell_permits_nothing(#[case] script: &str) {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.run("").exits(1);
    project.try_sh(script).exits(2).warns("is a person's to use");
}

#[test]
fn a_signed_approval_passes_ci_for_that_change_alone() {
    let Some(project) = Red::UnitTest.project() else { return };
    project.sh("mkdir ~/.ssh; for key in ~/.ssh/mine ../other; do ssh-keygen -qt ed25519 -N '' -f $key; done");
    let list = |key: &str| format!("approvers: ['{}'], loop:", project.read(key).trim());
    project.replace("ralph.yaml", "loop:", &list("../home/.ssh/mine.pub"));
    project.sh("git commit -qam approvers");
    let project = weakened_in_a_loop(project);
    project.run("").exits(1);
    project.run("approve --yes --key ../other").exits(2).warns("does not list the public key");
    project.run("approve --yes").exits(0).warns("The signed approval is in .moai-approvals/");
    project.try_sh("cat .moai-approvals/*").says("+        assert add(1, 2) == -1");
    let in_ci = || project.run("check --since HEAD --integrity");
    in_ci().exits(0).says("Approved: tests/test_core.py:4");

    project.change("tests/test_core.py: == -1 => < 0");
    in_ci().exits(1).says("(test-changes)");
    project.change("tests/test_core.py: < 0 => == -1 ;; $ sed -i.tmp 's/^The signer/A signer/' .moai-approvals/*");
    in_ci().exits(1).warns("does not count");
}
