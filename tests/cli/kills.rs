//! SIGKILL at random moments loses no finished iteration, and no file of the user's.

use std::time::{Duration, Instant};

use crate::migration::{THEIR_FILES, of_every_kind};
use crate::support::{Project, sample};

/// Kills `line` at a seeded share of the time that it usually takes. `verify` also sets it up
/// again.
fn kill_often(project: &Project, line: impl Fn(usize) -> String, mut verify: impl FnMut(usize)) {
    let started = Instant::now();
    project.run(&line(0));
    let usual = started.elapsed();
    verify(0);
    let mut kills = 0;
    let mut random = 0x6d6f_6169_u64;
    for round in 1.. {
        random =
            random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let mut child = project.spawn(&line(round));
        std::thread::sleep(Duration::from_secs_f64(
            usual.as_secs_f64() * (random >> 54) as f64 / 1024.0,
        ));
        child.kill().unwrap();
        kills += usize::from(child.wait().unwrap().code().is_none());
        verify(round);
        if kills == sample(4, 40) {
            return;
        }
    }
}

fn gated() -> Project {
    Project::with(&[]).unwrap().gated_by_a_file().var("MOAI_LOOP_DAEMON", "0")
}

#[test]
fn in_starts() {
    let project = gated().committed();
    let start = |n| format!("run --loop-id n{n} {}", if n % 2 == 0 { "--worktree" } else { "" });
    kill_often(&project, start, |n| {
        project.run(&start(n)).exits(1).omits("damaged");
        project.run("cancel").exits(0);
        assert_eq!(project.sh("git status --porcelain; ls .moai/ralph/loops"), "");
    });
}

#[test]
fn in_rounds() {
    let project = gated();
    let mut finished = 0;
    kill_often(
        &project,
        |_| "--max-iterations 0".into(),
        |n| {
            let report = project.run("status --format json").exits(0).omits("damaged").json();
            let iteration = report["loop"]["iteration"].as_u64().unwrap();
            assert!([finished, finished + 1].contains(&iteration) && report["verdict"] == "fail");
            assert!(project.has(&format!(
                ".moai/ralph/loops/{}/checkpoints/{iteration:03}.json",
                report["loop"]["id"].as_str().unwrap()
            )));
            finished = iteration;
            project.write("work.sh", n.to_string());
        },
    );
}

#[test]
fn in_fixes() {
    let project = project!("pytest", "ruff").python().var("MOAI_LOOP_DAEMON", "0");
    let fixed = project.read("src/app/core.py");
    let names = ["a", "b", "c"].map(|name| format!("src/app/{name}.py"));
    let unfixed = format!("import os\n{fixed}");
    names.iter().for_each(|name| project.write(name, &unfixed));
    kill_often(
        &project,
        |_| "fix --all".into(),
        |_| {
            project.run("status").exits(0);
            let texts = names.each_ref().map(|name| project.read(name));
            assert!(
                texts.iter().all(|text| *text == texts[0] && text.ends_with(&fixed)),
                "{texts:?}"
            );
            names.iter().for_each(|name| project.write(name, &unfixed));
        },
    );
}

#[test]
fn in_restores() {
    let project = gated();
    let write = |version: &str| {
        (0..12).for_each(|n| project.write(&format!("d/{n}.sh"), format!("{version}\n")))
    };
    write("old");
    project.run("").exits(1);
    write("new 0");
    kill_often(
        &project,
        |_| "restore 1".into(),
        |n| {
            let listed = project.run("restore --format json").exits(0).json();
            if project.sh("cat d/*.sh | sort -u") == "old\n" {
                let saved = listed["checkpoints"].as_array().unwrap().last().unwrap()["name"]
                    .as_str()
                    .unwrap();
                project.run(&format!("restore {saved}")).exits(0);
            }
            assert_eq!(project.sh("cat d/*.sh"), format!("new {n}\n").repeat(12));
            write(&format!("new {}", n + 1));
        },
    );
}

#[test]
fn in_migrations_and_rollbacks() {
    let project = of_every_kind(gated());
    let before = project.sh(THEIR_FILES);
    let line = |n: usize| if n.is_multiple_of(2) { "migrate" } else { "migrate --rollback" }.into();
    kill_often(&project, line, |n| {
        project.run(&line(n)).exits(0);
        let loops = project.run("status --all --format json").exits(0).json()["loops"]
            .as_array()
            .unwrap()
            .len();
        assert_eq!(loops, if n.is_multiple_of(2) { 4 } else { 0 });
        if !n.is_multiple_of(2) {
            assert_eq!(project.sh(THEIR_FILES), before);
        }
    });
}
