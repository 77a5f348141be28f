//! A clone is not trusted: nothing that it carries is obeyed, and nothing runs until the user asks.

use rstest::rstest;

use crate::support::{Project, STATE_FILE};

const STOP: &str = "hook stop --client claude";
const CONVERSATION: &str =
    r#"{"session_id": "one", "tool_name": "Edit", "tool_input": {"file_path": "a.sh"}}"#;

/// Its gate and its checker each leave the file `ran` beside it.
fn origin() -> Project {
    let project = Project::with(&[]).unwrap().var("MOAI_LOOP_DAEMON", "0");
    project.write("a.sh", "echo a\n");
    project.write(
        "ralph.yaml",
        "ralph:\n  loop: {completion: {tests_pass: false}}\n  commands: {gate: touch ../ran; false}\n  \
         checkers: {own: {command: touch ../ran, extensions: [sh]}}\n",
    );
    project.committed()
}

/// Commits every file, ignored or not, and moves to a fresh clone.
fn cloned(mut project: Project) -> Project {
    project.sh("git add -Af && git commit -qm more --allow-empty && git clone -q . ../clone && rm -f ../ran");
    project.root = project.outside.join("clone");
    project
}

#[rstest]
#[case::a_state_file(
    r#"mkdir -p .moai/cache; echo '{"active": true}' > .moai/cache/.moai_loop_state.json"#
)]
#[case::a_whole_loop("moai-loop run --loop-id planted")]
#[case::a_link_to_a_loop(
    "moai-loop run --loop-id planted; mv .moai elsewhere; ln -s elsewhere .moai"
)]
#[case::another_tools_loop(
    r#"mkdir -p .aiwg/ralph; echo '{"active": true, "task": "t"}' > .aiwg/ralph/current-loop.json"#
)]
fn stored_files_from_git_start_nothing(#[case] plant: &str) {
    let project = origin();
    project.try_sh(plant);
    let clone = cloned(project);
    for line in [
        STOP,
        "hook stop --always",
        "hook prompt --always",
        "hook post-edit",
        "hook session-start",
        "status",
        "resume",
        "report --html ../r.html",
    ] {
        clone.feed(line, CONVERSATION).omits("planted").omits("Iteration");
        assert!(!clone.has("../ran"), "{line}");
    }

    clone.run("run --loop-id mine").exits(1).says("Iteration 1/10");
    clone.feed(STOP, CONVERSATION).says("Iteration 2/10");
    assert_eq!(clone.sh("git status --porcelain"), "");
}

#[rstest]
#[case("check")]
#[case("install claude")]
#[case("run")]
fn a_project_is_measured_unasked_only_once_the_user_has_used_it(#[case] first_use: &str) {
    let clone = cloned(origin());
    clone.run("report --html ../r.html").exits(2).warns("run `moai-loop check` in it once");
    clone.feed("hook post-edit", CONVERSATION).exits(0).says("run `moai-loop check` in it once");
    clone.run(first_use);
    clone.sh("rm -f ../ran; echo >> a.sh");
    clone.feed("hook post-edit", CONVERSATION);
    assert!(clone.has("../ran"));
}

#[test]
fn a_state_file_that_git_does_not_track_is_adopted() {
    let clone = cloned(origin());
    clone.write(STATE_FILE, r#"{"active": true}"#);
    clone.feed(STOP, CONVERSATION).says("Iteration 1/10");
}

#[rstest]
fn a_journal_cannot_write_outside_the_project(
    #[values("../marker", ".git/hooks/pre-commit", "out/marker")] path: &str,
    #[values(true, false)] is_from_git: bool,
) {
    let mut project = origin();
    project.sh("ln -s .. out; moai-loop run; moai-loop cancel");
    let object = project.sh("cd .moai/ralph/objects; grep -lx 'echo a' *");
    let change = serde_json::json!({"path": path, "before": {"hash": object.trim(), "form": "executable"}, "after": null});
    project.write(
        ".moai/ralph/pending-fix.json",
        format!(r#"{{"format_version": 1, "files": [], "replaced": [{change}]}}"#),
    );
    if is_from_git {
        project = cloned(project);
    }
    project.run("status").exits(0);
    assert!(!project.has(path));
}

#[test]
fn a_link_in_the_store_is_not_written_through() {
    let project = origin();
    project.sh(
        "echo mine > ../precious; mkdir -p .moai/ralph; ln -s ../../../precious .moai/ralph/lock",
    );
    project.run("status").warns("is a link");
    assert_eq!(project.read("../precious"), "mine\n");
}

#[test]
fn a_repository_that_git_distrusts_is_named_as_such() {
    let project =
        origin().var("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1").var("GIT_CONFIG_NOSYSTEM", "1");
    for line in ["check --since HEAD", "run --commit", "run --worktree"] {
        project.run(line).exits(2).warns("safe.directory");
    }
}

#[test]
fn a_value_from_an_env_file_is_masked() {
    let project = project!().gated_by_a_file();
    project.replace("ralph.yaml", "test -f done", "cat .env api/.env.local; false");
    project.write(".env", "API_KEY=sk-live-12345678\nMODE=production-1\n");
    project.write("api/pyproject.toml", "");
    project.write("api/.env.local", "export DB_PASSWORD='Tr0ub4dor&3'\n");
    project
        .drive("--max-iterations 1", "cat .env")
        .exits(4)
        .says("production-1")
        .omits("sk-live")
        .omits("Tr0ub4dor");
    assert_eq!(
        project
            .try_sh("grep -rlE --exclude-dir=objects 'sk-live|Tr0ub4dor' .moai ../prompt.1")
            .stdout,
        ""
    );
}

#[test]
fn untracking_a_clones_state_file_does_not_make_it_the_users() {
    let project = origin();
    project.write(STATE_FILE, r#"{"active": true}"#);
    let clone = cloned(project);
    clone.run("status").warns("came from git");
    clone.sh("git rm -rq --cached .moai");
    clone.feed(STOP, CONVERSATION).omits("Iteration");
}

#[test]
fn a_loop_goes_on_when_its_own_files_become_tracked() {
    let project = origin();
    project.run("").exits(1);
    project.sh("git add -f .moai");
    project.feed(STOP, CONVERSATION).says("Iteration 2/10");
}
