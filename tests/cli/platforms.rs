//! What differs on macOS and Windows, as far as Linux can show it.

use crate::support::REPOSITORY;

#[test]
fn a_file_whose_name_changed_only_in_case_is_restored() {
    let project = project!().gated_by_a_file();
    project.write("Notes.txt", "old\n");
    project.run("").exits(1);
    project.sh("mv Notes.txt notes.txt && echo new >notes.txt");
    // Where names ignore case, the old name finds the new file. Here an ignored link plays that part.
    let project = project.committed();
    project.sh("echo /Notes.txt >>.git/info/exclude; [ -e Notes.txt ] || ln notes.txt Notes.txt");
    project.run("restore 0 Notes.txt notes.txt").exits(0);
    assert_eq!(project.sh("ls | grep -i notes; cat Notes.txt"), "Notes.txt\nold\n");
}

#[test]
fn a_rename_in_case_is_committed_as_one_where_git_ignores_case() {
    let project = project!().gated_by_a_file();
    project.write("Lib/Notes.txt", "");
    let project = project.committed();
    project.sh("git config core.ignoreCase true");
    project.run("run Rename --commit --agent-command 'mv Lib/Notes.txt Lib/notes.txt; mv Lib lib; touch done'").exits(0);
    assert_eq!(
        project.sh("git ls-tree -r --name-only HEAD | grep -i notes; git status --porcelain"),
        "lib/notes.txt\n"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_process_table_a_slow_server_is_waited_for() {
    full_only!();
    let project = project!("pyright").python();
    project.write("ralph.yaml", "ralph: {lsp: {timeout_seconds: 2}}");
    project.program(
        "pyright-langserver",
        &format!("sleep 4; exec {REPOSITORY}/target/tools/bin/pyright-langserver \"$@\""),
    );
    let hidden = "mount -t tmpfs none /proc && moai-loop check --only errors --no-cache";
    project
        .try_sh(&format!("unshare --user --map-root-user --mount sh -c '{hidden}'"))
        .exits(0)
        .says("pyright");
}

#[test]
fn a_build_for_windows_is_refused_with_a_pointer_to_wsl() {
    let project = project!();
    project.sh(&format!("rustc --edition 2024 -o build {REPOSITORY}/build.rs"));
    project.try_sh("CARGO_CFG_WINDOWS= ./build").says("cargo::error=").says("WSL");
    project.try_sh("CARGO_CFG_UNIX= ./build").omits("error");
}
