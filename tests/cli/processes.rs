//! No child outlives moai-loop, and no kill leaves state that cannot be read.

use std::time::Duration;

use crate::support::{Outcome, eventually, sample};

const STUBBORN: &str = r#"--completion "trap '' TERM; sleep 600 & echo \$! > child.tmp; mv child.tmp child.pid; wait""#;

#[test]
fn a_timeout_leaves_no_child() {
    let project = project!();
    project.write("ralph.yaml", "ralph: {timeout_seconds: 2}");
    project
        .run(&format!("check --only completion {STUBBORN}"))
        .exits(3)
        .says("did not finish within 2 seconds");
    assert!(!project.is_running("child.pid"));
}

#[test]
fn an_interrupt_leaves_no_child_and_a_loop_that_resumes() {
    for signal in ["INT", "TERM"] {
        let project = project!();
        let running = project.spawn(&format!("--only completion {STUBBORN}"));
        eventually("the command starts", || project.has("child.pid"));
        project.sh(&format!("kill -{signal} {}", running.id()));
        Outcome::of(running).exits(130);
        assert!(!project.is_running("child.pid"));
        project.run("status").exits(0).says("active").says("Iteration: 0/10");
    }
}

#[test]
fn an_interrupt_ends_the_tests_that_nextest_started() {
    let project = project!("cargo-nextest").rust();
    let hang = "std::fs::write(\"t\", std::process::id().to_string()).unwrap(); std::fs::rename(\"t\", \"test.pid\").unwrap(); loop { std::thread::park() }";
    project.write("tests/sums.rs", format!("#[test]\nfn hangs() {{ {hang} }}\n"));
    let running = project.spawn("check --only tests");
    eventually("the test starts", || project.has("test.pid"));
    project.sh(&format!("kill -INT {}", running.id()));
    Outcome::of(running).exits(130);
    assert!(!project.is_running("test.pid"));
}

#[test]
fn a_kill_at_any_moment_leaves_state_that_is_read() {
    let project = project!().gated_by_a_file();
    let mut counted = 0;
    for turn in 0..sample(40, 300) as u64 {
        project.write("work.sh", format!("# {turn}\n"));
        let mut running = project.spawn("--max-iterations 0");
        std::thread::sleep(Duration::from_micros(turn * 7919 % 120_000));
        running.kill().unwrap();
        running.wait().unwrap();
        let status =
            project.run("status --format json").exits(0).omits("damaged").omits("Cancelled").json();
        let iteration = status["loop"]["iteration"].as_u64().unwrap_or(0);
        assert!(iteration == counted || iteration == counted + 1);
        counted = iteration;
    }
    project.write("done", "");
    project.run("").exits(0);
}

#[test]
fn measuring_from_inside_a_measurement_is_refused() {
    let project = project!();
    for inner in ["moai-loop check", "moai-loop", "env -u MOAI_LOOP_MEASURING moai-loop check"] {
        project
            .run(&format!("check --only completion --completion '{inner}'"))
            .exits(1)
            .says("exited with 2")
            .says("measure it again");
    }
    let other = project!().gated_by_a_file();
    other.write("done", "");
    project
        .run(&format!("--only completion --completion 'moai-loop -C {}'", other.root.display()))
        .exits(0);
}
