//! A loop that starts its own agent. The first tests are the faults that users of other loops report.

use crate::support::{Outcome, Project, eventually};

const PROMISING: &str = "'Build it' --completion-promise DONE";

fn red() -> Project {
    Project::with(&[]).unwrap().gated_by_a_file()
}

fn green() -> Project {
    let project = red();
    project.write("done", "");
    project
}

#[test]
fn a_promise_on_red_work_completes_nothing() {
    red()
        .drive(PROMISING, "echo '<promise>DONE</promise>'")
        .exits(4)
        .says("Stalled")
        .omits("COMPLETE");
}

#[test]
fn a_promise_that_is_denied_echoed_or_bare_is_none() {
    let prompt = "'Build it, then write:\n<promise>DONE</promise>' --completion-promise DONE";
    for script in [
        "echo 'I cannot say `<promise>DONE</promise>` yet'",
        "cat $PROMPT",
        "echo DONE",
        "echo '<promise>DONE</promise>' >&2",
    ] {
        green().drive(prompt, script).exits(4).omits("COMPLETE");
    }
    green().drive(prompt, "cat $PROMPT; echo '<promise>DONE</promise>'").exits(0);
}

#[test]
fn a_limit_with_an_equals_sign_is_a_limit() {
    let project = red();
    project.drive("work --max-iterations=3", "echo >> work.sh").exits(4).says("Max iterations");
    assert_eq!(project.read("work.sh"), "\n\n\n");
}

#[test]
fn an_agent_that_always_says_ok_is_stopped() {
    red().drive("work --max-iterations 0", "echo ok").exits(4).says("Stalled").says("3 turns");
}

#[test]
fn success_on_the_last_iteration_is_success() {
    red()
        .drive("--max-iterations 2", "if [ $N = 2 ]; then touch done; fi")
        .exits(0)
        .says("Iterations: 2");
}

#[test]
fn a_prompt_is_only_text() {
    let project = red();
    let prompt = "--x $(touch a) `touch b` \"it's\"\n---\niteration: 7";
    project.write("task.md", prompt);
    project.drive("--prompt-file task.md", "touch done").exits(0);
    assert!(
        project.prompt(1).stdout.starts_with(&format!("{prompt}\n\n## Ralph Loop: Iteration 1/10"))
    );
    assert!(!project.has("a") && !project.has("b"));
}

#[test]
fn work_is_measured_after_a_turn_that_timed_out() {
    red()
        .drive("Mend --turn-timeout 1", "touch done work.sh; sleep 600")
        .exits(0)
        .warns("ran out of time");
    // On a project that was green, hanging shows nothing about the task.
    green()
        .drive("Build --turn-timeout 1 --max-failures 1", "sleep 600")
        .exits(4)
        .says("The agent failed 1 turn");
}

#[test]
fn only_a_real_rate_limit_is_waited_out() {
    let project = red();
    project.append("ralph.yaml", "  agent: {backoff_seconds: 1}\n");
    let script = "case $N in
        1) echo 'tool output: 5-hour limit reached';;
        2) [ -f ../waited ] && touch done || { touch ../waited; echo 'Error: 429 Too Many Requests' >&2; exit 1; };;
        esac";
    let outcome = project.drive("", script).exits(0).says("Iterations: 2").says("3 turns");
    assert_eq!(outcome.stderr.matches("Waiting 1s").count(), 1, "{outcome}");
}

const BUSY: &str = "[ -f ../resumed ] && exec touch done
    (setsid sh -c 'echo $$ > ../stray.new; mv ../stray.new ../stray; exec sleep 600' &)
    sleep 600 & echo $! > ../child; touch ../started; wait";

fn busy(project: &Project) -> std::process::Child {
    project.agent("agent", BUSY);
    let driver = project.spawn("run Mend --agent-command agent");
    eventually("the agent is at work", || project.has("../started") && project.has("../stray"));
    driver
}

#[test]
fn ctrl_c_ends_the_whole_tree_and_the_loop_can_be_resumed() {
    let project = red();
    let driver = busy(&project);
    project.run("status").exits(0).says(": active");
    project.run("run Mend --agent-command agent").exits(2).warns("another moai-loop is driving");
    project.run("run Other --agent-command agent").exits(2).warns("at work on these files");
    project.feed("hook stop --client claude", r#"{"session_id": "other"}"#).exits(0).omits("block");
    project.sh(&format!("kill -INT {}", driver.id()));
    Outcome::of(driver).exits(130);
    assert!(!project.is_running("../child") && !project.is_running("../stray"));

    project.run("status").exits(0).says(": interrupted");
    project.run("").exits(2).warns("`moai-loop resume`");
    project.write("../resumed", "");
    project.run("resume").exits(0).says("Iterations: 1");
}

#[test]
fn an_interrupted_task_is_not_done_because_the_gates_pass() {
    let project = green();
    let mut driver = busy(&project);
    driver.kill().unwrap();
    driver.wait().unwrap();
    eventually("the agent ends with its driver", || !project.is_running("../child"));
    project.sh("kill $(cat ../stray) || true");
    project.agent("agent", "touch ../worked work.txt");
    project.run("resume").exits(0);
    assert!(project.has("../worked"));
}

#[test]
fn cancel_ends_the_turn_at_once() {
    let project = red();
    let driver = busy(&project);
    project.run("cancel").exits(0);
    Outcome::of(driver).exits(4).says("Cancelled");
    assert!(!project.is_running("../child"));
}

#[test]
fn each_prompt_recalls_the_earlier_iterations_and_each_turn_is_logged() {
    let project = red();
    let outcome = project.drive(
        "--loop-id a",
        "echo \"I tried idea $N\"; echo oops >&2; touch idea$N.sh; [ $N != 3 ] || touch done",
    );
    outcome.exits(0).warns("| I tried idea 1");
    project.prompt(3).says("- 1: changed idea1.sh. Then these failed: `test -f done` exited with 1. It said: \"I tried idea 1\"").says("- 2:");
    let log = project.read(".moai/ralph/archive/a/iterations/002.log");
    assert!(log.contains("I tried idea 2") && log.contains("oops"), "{log}");
}

#[test]
fn limits_stop_a_loop_and_say_which() {
    red()
        .drive("", "echo 'no such model' >&2; exit 3")
        .exits(4)
        .says("failed 5 turns in a row; the last exited with 3: no such model");
    red().drive("--max-runtime 1", "sleep 600").exits(4).says("The limit on run time (1s)");
    let result = r#"touch $N.sh; echo '{"type": "result", "total_cost_usd": 0.4, "usage": {"input_tokens": 70, "output_tokens": 30}}'"#;
    for (flag, said) in [("--max-cost 1", "cost ($1)"), ("--max-tokens 250", "tokens (250)")] {
        let project = red();
        project.agent("claude", result);
        project
            .run(&format!("--agent claude {flag}"))
            .exits(4)
            .says(said)
            .says("210 tokens in, 90 out, $1.2000");
    }
}

#[test]
fn what_cannot_work_is_refused_before_a_loop_starts() {
    let project = red();
    project.agent("codex", "");
    let table = [
        ("--agent codex --max-cost 5", "does not report its cost"),
        ("--agent-command true --max-tokens 5", "does not report its tokens"),
        ("--agent claud", "The agents are aider, amp, claude"),
        ("--agent kiro", "`kiro-cli` was not found"),
        ("--agent-command 'no-such-agent -p'", "`no-such-agent` was not found"),
        ("--preset tdd", "Add --agent NAME"),
        ("--commit", "needs a git repository"),
        ("--plan gone.md", "gone.md"),
        ("--plan ralph.yaml", "has no tasks"),
    ];
    for (flags, message) in table {
        project.run(flags).exits(2).warns(message);
        assert!(!project.has(crate::support::STATE_FILE), "{flags}");
    }
}

#[test]
fn inside_its_agent_a_loop_can_be_checked_and_not_steered() {
    let project = red();
    let script = "exec 2>&1
        for line in run 'approve --yes' 'check --allow test-changes' 'hook stop'; do
            moai-loop $line < /dev/null; echo \"$line: $?\"
        done
        touch done; ralph check; echo \"check: $?\"
        moai-loop blocked 'no key'";
    let outcome = project.drive("Build --completion 'test -f more'", script).exits(4);
    let outcome = outcome.says("Blocked: no key").says("Iterations: 1").warns("test -f more");
    for line in ["run: 1", "--yes: 2", "test-changes: 2", "hook stop: 0", "check: 1"] {
        assert!(outcome.stderr.contains(line), "{line}\n{outcome}");
    }
}

#[test]
fn only_an_explicit_run_starts_the_agent_of_a_file() {
    let project = red();
    project.agent("agent", "touch done");
    project.append("ralph.yaml", "cli: {backend: custom, command: agent, prompt_mode: stdin}\n");
    project.run("").exits(1);
    project.run("hook stop").exits(1);
    assert!(!project.has("done"));
    project.run("run").exits(0);
}
