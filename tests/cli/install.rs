//! `install` and `uninstall` keep everything that is not theirs.

const LISTING: &str =
    "find . -path ./.git/objects -prune -o -type f ! -name index -exec cksum {} + | sort";

#[test]
fn installing_is_invisible_to_git_repeatable_and_reversible() {
    for client in ["claude", "codex", "gemini", "cursor", "skill"] {
        let project = project!().python().committed();
        let before = project.sh(LISTING);
        project.run(&format!("install {client} --dry-run")).exits(0).says("+++ b/.");
        assert_eq!(project.sh(LISTING), before);
        project.run(&format!("-C src install {client}")).exits(0).says("Wrote .");
        assert_eq!(project.sh("git status --porcelain"), "");
        project.run(&format!("install {client}")).exits(0).says("Nothing to change");
        project.run(&format!("uninstall {client}")).exits(0);
        assert_eq!(project.sh(LISTING), before, "{client}");
    }
}

#[test]
fn other_settings_and_commands_are_kept() {
    let project = project!();
    project.write(
        ".claude/settings.local.json",
        r#"{"z": 1, "hooks": {"Stop": [{"hooks": [{"command": "notify"}]}]}, "a": 2}"#,
    );
    project.write(".claude/commands/moai/loop.md", "MoAI's own");
    project
        .run("install claude")
        .exits(0)
        .says("loop.md is not moai-loop's")
        .says("only while a loop is active");
    let settings = project.read(".claude/settings.local.json");
    assert!(
        settings.starts_with("{\n  \"z\": 1")
            && settings.contains("notify")
            && settings.contains("hook stop --client claude")
    );
    project.run("uninstall claude").exits(0);
    assert!(project.read(".claude/settings.local.json").contains("notify"));
    assert_eq!(project.read(".claude/commands/moai/loop.md"), "MoAI's own");
}

#[test]
fn a_file_that_cannot_be_parsed_is_refused_and_nothing_is_written() {
    for settings in ["{\"hooks\": ", "[]", "{\"hooks\": {\"Stop\": 3}}"] {
        let project = project!();
        project.write(".claude/settings.local.json", settings);
        project.run("install claude").exits(2).warns("was left as it is");
        assert!(
            project.read(".claude/settings.local.json") == settings
                && !project.has(".claude/commands")
        );
    }
}

#[test]
fn the_teams_file_is_written_only_when_asked() {
    let project = project!();
    project.write(".gemini/settings.json", "{}");
    let project = project.committed();
    project.run("install gemini").exits(2).warns("--shared");
    project.run("install codex").exits(0).says("/hooks");
    project.run("install claude").exits(0);
    project.run("install claude --shared").exits(0);
    assert!(
        project.read(".claude/settings.json").contains("\"moai-loop hook stop")
            && !project.has(".claude/settings.local.json")
    );
    assert!(project.sh("git status --porcelain -uall").contains(".claude/commands/ralph-loop.md"));
}
