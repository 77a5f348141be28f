//! `install` and `uninstall` keep everything that is not theirs.

const LISTING: &str =
    "find . -path ./.git/objects -prune -o -type f ! -name index -exec cksum {} + | sort";

#[test]
fn installing_is_invisible_to_git_repeatable_and_reversible() {
    for client in
        ["claude", "codex", "gemini", "cursor", "copilot", "qwen", "opencode", "skill", "mcp"]
    {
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
        settings.find("\"z\": 1,") < settings.find("\"hooks\"")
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
        project.read(".claude/settings.json").contains("then moai-loop hook stop")
            && !project.has(".claude/settings.local.json")
    );
    assert!(project.sh("git status --porcelain -uall").contains(".claude/commands/ralph-loop.md"));
}

#[rstest::rstest]
#[case("{}")]
#[case("")]
#[case("{\"hooks\": {\"Stop\": []}, \"a\": 1.0}")]
#[case("\u{feff}{\r\n\t// Mine\r\n\t\"env\": {\"MODE\": \"dev\"},\r\n}\r\n")]
fn uninstalling_gives_back_the_same_bytes(#[case] settings: &str) {
    let project = project!();
    project.write(".gemini/settings.json", settings);
    project.run("install gemini").exits(0);
    project.run("install gemini --always").exits(0);
    let installed = project.read(".gemini/settings.json");
    assert_eq!(installed.replace("\r\n", "").contains('\n'), !settings.contains('\r'));
    project.run("uninstall").exits(0);
    assert_eq!(project.read(".gemini/settings.json"), settings);
}

#[test]
fn what_a_person_wrote_after_installing_outlasts_uninstalling() {
    let project = project!();
    project.run("install qwen").exits(0);
    project.replace(".qwen/settings.json", "{\n", "{\n  // Mine\n  \"a\": 1,\n");
    project.run("uninstall qwen").exits(0);
    assert_eq!(project.read(".qwen/settings.json"), "{\n  // Mine\n  \"a\": 1\n}\n");
}

#[test]
fn earlier_choices_are_kept_also_from_the_first_release() {
    let project = project!();
    let old = r#"{"hooks": {"Stop": [{"hooks": [{"command": "/old/moai-loop hook stop --client claude --always --timeout 900", "timeout": 900}]}]}}"#;
    project.write(".claude/settings.local.json", old);
    project.run("install claude").exits(0).says("Every turn");
    let settings = project.read(".claude/settings.local.json");
    assert!(
        settings.contains("hook stop --client claude --always --timeout 900 ")
            && settings.contains(": 900"),
        "{settings}"
    );
    assert!(settings.contains("UserPromptSubmit") && !settings.contains("/old/"));
    project.run("install claude --shared").exits(0).says("Every turn");
    project.run("install claude --shared --no-always").exits(0);
    assert!(!project.read(".claude/settings.json").contains("--always"));
}

#[test]
fn a_persons_own_way_to_start_it_is_kept() {
    let project = project!();
    let servers =
        r#"{"mcpServers": {"moai-loop": {"command": "uvx", "args": ["moai-loop", "mcp"]}}}"#;
    project.write(".mcp.json", servers);
    project.run("install mcp").exits(0).says("left as it is");
    assert_eq!(project.read(".mcp.json"), servers);
    project.write(".codex/hooks.json", r#"{"hooks": {"Stop": [{"hooks": [{"command": "A=1 uvx moai-loop hook stop --client codex"}]}]}}"#);
    project.run("install codex").exits(0);
    assert!(project.read(".codex/hooks.json").contains("\"A=1 uvx moai-loop hook stop"));
}

#[test]
fn an_edited_command_is_not_removed_and_a_link_into_git_is_not_written() {
    let project = project!();
    project.write("team.json", "{}");
    let project = project.committed();
    project.sh("mkdir .qwen && ln -s ../team.json .qwen/settings.json");
    project.run("install qwen").exits(2).warns("is in git");
    project.run("install claude").exits(0);
    project.append(".claude/commands/moai/loop.md", "Mine");
    project.run("uninstall claude").exits(0).says("left as it is");
    assert!(project.read(".claude/commands/moai/loop.md").ends_with("Mine"));
}

#[test]
fn installing_again_keeps_a_copy_of_an_edited_command() {
    let project = project!();
    project.run("install claude").exits(0);
    project.run("install claude").exits(0).omits("was edited");
    project.append(".claude/commands/moai/loop.md", "Mine");
    let edited = project.read(".claude/commands/moai/loop.md");
    let outcome = project.run("install claude").exits(0);
    let (_, rest) = outcome.stdout.split_once("keeps its text in ").unwrap();
    let copy = rest.lines().next().unwrap().trim_end_matches('.');
    assert_eq!(project.read(copy), edited);
    assert!(!project.read(".claude/commands/moai/loop.md").ends_with("Mine"));
}

#[test]
fn uninstalling_leaves_what_the_team_has_committed() {
    let project = project!();
    for target in ["claude", "gemini", "opencode", "mcp"] {
        project.run(&format!("install {target} --shared")).exits(0);
    }
    let project = project.committed();
    project.run("uninstall").exits(0).says("--shared takes them out");
    assert_eq!(project.sh("git status --porcelain"), "");
}

fn stop_hook_of_gemini(project: &crate::support::Project) -> String {
    let settings: serde_json::Value =
        serde_json::from_str(&project.read(".gemini/settings.json")).unwrap();
    format!(
        "({}) </dev/null",
        settings["hooks"]["AfterAgent"][0]["hooks"][0]["command"].as_str().unwrap()
    )
}

#[test]
fn a_missing_binary_traps_no_agent_and_doctor_names_it() {
    for (flags, code, remedy) in [("--shared", 0, "not on PATH"), ("", 1, "which is gone")] {
        let project = project!();
        project.run(&format!("install gemini {flags}")).exits(0);
        project.sh("rm ../bin/moai-loop");
        project.try_sh(&stop_hook_of_gemini(&project)).exits(code);
        project.run("doctor").says("problem gemini").says(remedy);
    }
}

#[test]
fn hooks_outlast_the_cache_that_installed_them() {
    let project = project!().gated_by_a_file();
    project.sh("bin=../uv/archive-v0/a/bin; mkdir -p $bin; cp ../bin/moai-loop $bin; $bin/moai-loop install gemini; rm -r ../uv");
    project.run("").exits(1);
    project.try_sh(&stop_hook_of_gemini(&project)).exits(0).says("test -f done");
}

#[test]
fn the_environment_of_uvx_hides_none_of_the_users_programs() {
    let project = project!().gated_by_a_file();
    project.replace("ralph.yaml", "test -f done", "python3");
    project.program("python3", "exit 0");
    project.sh("bin=$PWD/../uv/archive-v0/a/bin; mkdir -p $bin; ln -s /usr/bin/false $bin/python3; cp -P ../bin/moai-loop $bin");
    project.try_sh("PATH=$PWD/../uv/archive-v0/a/bin:$PATH moai-loop check").exits(0);
}

#[test]
fn with_no_name_it_sets_up_each_client_in_use() {
    let project = project!();
    project.run("install").exits(2).warns("no agent client was found");
    project.program("claude", "echo '2.1.50 (Claude Code)'");
    project.write(".gemini/settings.json", "{}");
    project.write("QWEN.md", "");
    let project = project.committed();
    project
        .run("install")
        .exits(2)
        .says("Found claude, gemini")
        .says("Passed over gemini")
        .says("Wrote .qwen/settings.json");
    assert_eq!(project.sh("git status --porcelain"), "");
    (project.run("doctor").says("claude 2.1.50 (hooks): it is older than 2.1.101"))
        .says("`moai-loop install gemini` does that")
        .says("ok      qwen");
}

#[test]
fn the_tested_versions_are_the_pinned_ones() {
    let pins = include_str!("../../scripts/install-tools");
    for client in moai_loop::config::catalog::CLIENTS.values() {
        assert!(
            client.tested_version.iter().all(|version| pins.contains(&format!("@{version} "))),
            "{client:?}"
        );
    }
}
