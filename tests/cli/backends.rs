//! The command line of each backend, as a stand-in receives it.

use crate::support::{Project, is_left_to_full};

/// The arguments, one on a line, then what came on standard input.
fn received(program: &str, config: &str, flags: &str, prompt: &str) -> String {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.append("ralph.yaml", config);
    project.write("task.md", prompt);
    project
        .program(program, "{ printf '%s\\n' \"$@\"; echo STDIN; cat; } > ../received; touch done");
    project.run(&format!("run --prompt-file task.md --loop-id a --max-iterations 1 {flags}"));
    let received = project.read("../received");
    let sent = project.read(".moai/ralph/archive/a/iterations/001.prompt.md");
    let file = project.root.join(".moai/ralph/loops/a/iterations/001.prompt.md");
    received
        .replace(&sent, "PROMPT")
        .replace(file.to_str().unwrap(), "FILE")
        .trim()
        .replace('\n', " ")
}

#[test]
fn each_backend_gets_its_own_flags() {
    let table = [
        (
            "claude",
            "-p --output-format stream-json --verbose --dangerously-skip-permissions STDIN PROMPT",
        ),
        (
            "codex",
            "exec --json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox - STDIN PROMPT",
        ),
        ("gemini", "--output-format stream-json --approval-mode yolo STDIN PROMPT"),
        ("qwen", "--output-format stream-json --approval-mode yolo STDIN PROMPT"),
        (
            "cursor",
            "-p --output-format stream-json --trust --force --sandbox disabled PROMPT STDIN",
        ),
        ("kiro", "chat --no-interactive --trust-all-tools PROMPT STDIN"),
        ("devin", "-p --permission-mode dangerous --prompt-file FILE STDIN"),
        ("opencode", "run --format json --dangerously-skip-permissions STDIN PROMPT"),
        ("aider", "--yes-always --no-auto-commits --no-gitignore --message-file FILE STDIN"),
        ("amp", "--dangerously-allow-all -x PROMPT STDIN"),
        ("copilot", "-s --allow-all-tools -p PROMPT STDIN"),
        ("pi", "-p --mode json --no-session PROMPT STDIN"),
    ];
    for (name, expected) in table {
        let program = match name {
            "kiro" => "kiro-cli",
            "cursor" => "cursor-agent",
            _ => name,
        };
        assert_eq!(
            received(program, "", &format!("--agent {name} --unattended"), "$(a) 'b"),
            expected
        );
        if is_left_to_full() {
            continue;
        }
        let guarded = received(program, "", &format!("--agent {name}"), "a");
        assert!(
            ["dangerous", "yolo", "-all"]
                .iter()
                .all(|word| !guarded.replace("--allow", "").contains(word)),
            "{guarded}"
        );
    }
}

#[test]
fn a_prompt_that_is_too_long_for_an_argument_goes_by_file() {
    let line = received("amp", "", "--agent amp", &"word ".repeat(40_000));
    assert!(line.starts_with("-x Your instructions are in FILE."), "{line:.200}");
}

#[test]
fn a_file_can_describe_a_backend() {
    let table = [
        (
            "own",
            "cli: {backend: custom, command: own, args: [-q], prompt_flag: --ask}",
            "-q --ask PROMPT STDIN",
        ),
        ("own", "cli: {command: own, prompt_mode: stdin}", "STDIN PROMPT"),
        (
            "own",
            "cli: {backend: amp, command: own, args: [--model, big]}",
            "--model big -x PROMPT STDIN",
        ),
        ("amp", "cli: {backend: auto}", "-x PROMPT STDIN"),
    ];
    for (program, config, expected) in table {
        assert_eq!(received(program, config, "", "a"), expected);
    }
}

#[test]
fn a_dry_run_shows_the_prompt_and_the_command_and_starts_nothing() {
    let project = project!().python();
    let shown = project.run("run 'Add a flag' --agent claude --preset feature --dry-run").exits(0);
    shown
        .says("Bash(pytest:*)")
        .says("'Bash(moai-loop check)'")
        .omits("cargo test")
        .says("Add a flag")
        .says("Your Hat: planner");
    assert!(!project.has(".moai") && !project.has(".ralph"));
}
