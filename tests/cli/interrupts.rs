//! Signals, prompts and hangs at awkward moments.

use crate::support::{Outcome, Project, eventually};

fn repository() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.write("mine.sh", "echo start\n");
    project.write("app.sh", "echo start\n");
    project.committed()
}

#[test]
fn ctrl_c_lets_pre_commit_put_its_stash_back() {
    let project = project!("pre-commit").gated_by_a_file();
    project.write("mine.sh", "echo start\n");
    project.write(
        ".pre-commit-config.yaml",
        "repos: [{repo: local, hooks: [{id: slow, name: slow, language: system, entry: \"sh -c 'touch ../started; sleep 600'\"}]}]\n",
    );
    let project = project.committed();
    project.sh("pre-commit install; echo 'echo my edit' >> mine.sh");
    let driver = project.spawn("run --commit --agent-command 'touch done'");
    eventually("the hook starts", || project.has("../started"));
    project.sh(&format!("kill -INT {}", driver.id()));
    Outcome::of(driver).exits(130);
    assert!(project.read("mine.sh").contains("my edit"));
}

#[test]
fn under_nohup_a_hang_up_does_not_end_the_loop() {
    let project = repository();
    project.agent("agent", "kill -HUP $(cat ../pid); sleep 0.2; touch done");
    project
        .try_sh("echo $$ > ../pid; exec nohup moai-loop run --agent-command agent")
        .exits(0)
        .says("COMPLETE");
}

#[test]
fn after_a_kill_the_agents_files_are_committed_and_the_users_later_edit_is_not() {
    let project = repository();
    project.agent("agent", "[ -f done ] || { echo work >> app.sh; touch done; kill -9 $(cat ../pid); exec sleep 600; }");
    project.try_sh("echo $$ > ../pid; exec moai-loop run Work --commit --agent-command agent");
    project.sh("sleep 1; echo 'echo my edit' >> mine.sh");
    project.run("resume").exits(0);
    assert_eq!(
        project.sh("git show --format= --name-only; git status --porcelain"),
        "app.sh\ndone\n M mine.sh\n"
    );
}

#[test]
fn a_slow_git_hook_is_cut_off_at_the_time_limit() {
    let project = repository();
    project.git_hook("pre-commit", "exec sleep 6000");
    project.drive("--commit --max-runtime 3", "touch done").exits(4).says("did not finish within");
}

/// Runs a shell line at a terminal of its own, and types `yes` when something asks.
fn at_a_terminal(project: &Project, line: &str) -> Outcome {
    let typist = "import os, pty, sys
def read(fd):
    text = os.read(fd, 1024)
    if b'Sure?' in text: os.write(fd, b'yes\\n')
    return text
sys.exit(os.waitstatus_to_exitcode(pty.spawn(['sh', '-c', sys.argv[1]], read)))";
    Outcome::of(project.command("python3").args(["-c", typist, line]).spawn().unwrap())
}

#[test]
fn a_prompt_during_a_commit_reaches_the_person_or_fails_at_once() {
    let project = repository();
    project.git_hook(
        "pre-commit",
        "exec < /dev/tty; stty echo; echo 'Sure?' > /dev/tty; read answer; [ $answer = yes ]",
    );
    at_a_terminal(&project, "moai-loop run --commit --agent-command 'touch done' 2> ../log")
        .exits(4)
        .says("nobody is at a terminal");
    at_a_terminal(&project, "moai-loop resume").exits(0);
    assert_eq!(project.sh("git show --format= --name-only"), "done\n");
}

#[test]
fn a_frozen_daemon_is_replaced() {
    let project = repository();
    project.run("").exits(1);
    let pid = || project.run("daemon status --format json").json()["daemon"]["pid"].to_string();
    let frozen = pid();
    project.sh(&format!("echo {frozen} > ../pid; kill -STOP {frozen}"));
    project.run("check").exits(1).warns("does not answer");
    assert!(!project.is_running("../pid") && ![frozen, "null".into()].contains(&pid()));
}
