//! Files as people save them, and surroundings at their worst.

use crate::support::{Outcome, Project};

/// The same text with CRLF, a byte order mark, or as UTF-16.
fn savings(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
    [
        text.replace('\n', "\r\n").into(),
        marked.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ]
}

#[test]
fn a_configuration_means_the_same_however_it_is_saved() {
    let project = project!();
    let text = "ralph:\n  loop:\n    max_iterations: '5'\n    completion:\n      zero_warnings: yes\n      tests_pass: False\n      coverage_threshold: 85 %\n";
    for bytes in savings(text) {
        project.write("ralph.yaml", bytes);
        project.run("validate").exits(0).says("Gates on: errors, warnings, coverage, checks\n");
    }
    for text in ["", "# nothing yet\r\n", "\u{feff}"] {
        project.write("ralph.yaml", text);
        project.run("validate").exits(0).says("Gates on: errors, tests, checks\n");
    }
}

#[test]
fn so_does_a_plan_which_keeps_its_bytes() {
    let project = project!().gated_by_a_file();
    project.write("done", "");
    for (open, ticked) in
        savings("# Café\n* [ ] één\n").into_iter().zip(savings("# Café\n* [x] één\n"))
    {
        project.write("plan.md", open);
        project
            .drive(
                "--plan plan.md",
                "grep -q één $PROMPT && echo '<unchanged>it is done</unchanged>'",
            )
            .exits(0);
        assert_eq!(std::fs::read(project.root.join("plan.md")).unwrap(), ticked);
    }
    for text in ["", "<!-- - [ ] later -->\n"] {
        project.write("plan.md", text);
        project.run("--plan plan.md").exits(2).warns("has no tasks");
    }
}

#[test]
fn so_does_a_workbench() {
    let project = project!();
    let confs = savings("WB_RALPH_PARALLEL=\"3\"\nREPOS=(\n 'name=api'\n)\n");
    let plans = savings("## api\n* [ ] one\n");
    for (conf, plan) in confs.into_iter().zip(plans) {
        project.write("project.conf", conf);
        project.write("repos/.ralph/fix_plan.md", plan);
        project.run("dispatch --dry-run").exits(0).says("3 workers").says("api         one");
    }
}

#[test]
fn odd_source_files_are_measured_and_left_as_they_are() {
    let project = project!("pytest", "ty", "ruff").python();
    project.write("src/app/latin.py", b"# -*- coding: latin-1 -*-\nimport os\nname = '\xe9'\n");
    project.write("src/app/binary.py", (0..=255u8).cycle().take(4096).collect::<Vec<_>>());
    project.sh("ln -s loop.py src/app/loop.py; ln -s .. src/app/up; mkfifo src/app/pipe.py; touch \"src/app/$(printf 'n\\351.txt')\"");
    let listing = "cksum src/app/latin.py src/app/binary.py";
    let before = project.sh(listing);
    project.run("--auto-fix").exits(1).says("binary.py");
    assert_eq!(project.sh(listing), before);
}

#[test]
fn a_huge_source_file_is_unknown_until_it_is_excluded() {
    let project = project!("pytest", "ty").python();
    project.sh("truncate -s 3G src/app/huge.py");
    project.run("check --include-coverage").exits(3).says("src/app/huge.py is larger than 16 MB");
    project.write("ralph.yaml", "ralph: {exclude: [huge.py]}");
    project.run("check --only tests").exits(0);
}

#[test]
fn so_is_code_whose_name_is_not_utf8() {
    for project in [project!("ty").python(), project!("ty").python().committed()] {
        project.sh("echo nonsense > \"src/app/$(printf 'caf\\351.py')\"");
        project.run("check --only errors").exits(3).says("has a name that is not UTF-8");
    }
}

#[test]
fn the_deepest_work_fits_half_the_usual_stack() {
    let project = project!("pytest", "ty", "ruff").python().committed();
    project.replace("src/app/core.py", "a + b", "a - b");
    project.write("../agent.sh", "git checkout -q src; printf '\\n\\ndef test_more():\\n    assert add(0, 0) == 0\\n' >> tests/test_core.py");
    let line =
        "ulimit -s 4096; MOAI_LOOP_DAEMON=0 moai-loop --auto-fix --agent-command 'sh ../agent.sh'";
    project.try_sh(line).exits(0).warns("the baseline's checks");
}

/// With half a gigabyte of address space, for moai-loop and all that it starts.
fn in_little_memory(project: &Project, line: &str) -> Outcome {
    project.try_sh(&format!("ulimit -v 500000; MOAI_LOOP_DAEMON=0 moai-loop {line}"))
}

#[test]
fn a_flood_of_output_takes_no_memory_and_nothing_waits_for_input() {
    full_only!();
    let project = project!("pytest").python();
    let flood = "--only completion --completion 'head -c 600M /dev/zero; read answer || exit 7'";
    in_little_memory(&project, &format!("check {flood}")).exits(1).says("exited with 7");
    project.append("tests/test_core.py", "\n\ndef test_asks():\n    input()\n");
    project.append("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-s'\n");
    let mut check = project.spawn("check --only tests");
    let _open = check.stdin.take();
    Outcome::of(check).exits(1).says("EOFError");
}

#[test]
fn a_hundred_thousand_findings_are_counted_and_few_are_shown() {
    full_only!();
    let project = project!().gated_by_a_file();
    project.write("a.sh", "\n");
    project.change("ralph.yaml: zero_errors: false => zero_errors: true ;; ralph.yaml +=   checkers: {many: {command: \"seq -f 'a.sh:1: error: fault %g' 100000; false\"}}\n");
    let guidance = in_little_memory(&project, "").exits(1).says("Errors: 100000").stdout;
    assert!(guidance.len() < 9000);
    in_little_memory(
        &project,
        "check --output html=o/h --output sarif=o/s --output junit=o/j --output markdown=o/m",
    )
    .exits(1);
    assert!(project.read("o/m").len() < 1 << 20 && project.read("o/m").contains("more"));
}

/// Runs `script` with mounts of its own.
fn mounted(project: &Project, script: &str) -> Outcome {
    project.write("../mounted.sh", script);
    project.try_sh("MOAI_LOOP_DAEMON=0 unshare --user --map-root-user --mount sh ../mounted.sh")
}

#[test]
fn a_read_only_project_can_be_checked_and_says_why_it_has_no_loop() {
    let project = project!("pytest", "ty").python();
    let script =
        "mount --bind -o ro . . && cd $PWD && moai-loop check --include-coverage && moai-loop";
    mounted(&project, script).exits(3).says("Ralph Check: PASS").warns("Read-only file system");
}

#[test]
fn a_full_disk_loses_no_iteration_and_no_file() {
    let project = project!("pytest", "ruff").python();
    project.change("src/app/extra.py = import os\nx = 1\n ;; tests/test_core.py: == 3 => == 4");
    let script =
        "mkdir ../small; mount -t tmpfs -o size=1m none ../small; cp -r . ../small; cd ../small
        moai-loop > /dev/null; cat /dev/zero > filler.log
        moai-loop --auto-fix; echo exit $?; moai-loop fix --all; echo exit $?
        rm filler.log; cat src/app/extra.py; moai-loop | head -n 1";
    let outcome = mounted(&project, script).warns("its disk has room\n").omits("damaged");
    assert_eq!(
        outcome.stdout, "exit 3\nexit 3\nimport os\nx = 1\n## Ralph Loop: Iteration 2/10\n",
        "{outcome}"
    );
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let project = project!().gated_by_a_file();
    for (line, code) in [
        ("check", 1),
        ("", 1),
        ("status --all", 0),
        ("completions zsh", 0),
        ("--help", 0),
        ("--agent-command 'echo a; touch done'", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = project.command("moai-loop");
        command
            .args(shlex::split(line).unwrap())
            .stdout(writer.try_clone().unwrap())
            .stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(code), "{line}");
    }
}

#[test]
fn millions_of_findings_are_refused_within_bounded_memory() {
    let project = project!();
    project.write("a.sh", "echo a\n");
    project.program("flood", "yes 'a.sh:1:1: error: wrong' | head -n 6000000; exit 1");
    project.write("ralph.yaml", "ralph: {checkers: {flood: {command: flood, extensions: [sh]}}}\n");
    project
        .try_sh("ulimit -v 2000000; moai-loop check --only errors")
        .exits(3)
        .says("more than 200000 findings");
}

#[test]
fn a_huge_plan_is_refused() {
    let project = project!().gated_by_a_file();
    project.write("plan.md", "- [ ] One more task\n".repeat(60_000));
    project.run("run --plan plan.md").exits(2).warns("larger than 1 MB");
}
