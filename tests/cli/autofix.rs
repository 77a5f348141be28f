//! Fixes are kept only where measuring shows that they did no harm.

use crate::support::eventually;

#[test]
fn safe_faults_alone_reach_complete() {
    for (project, file) in [
        (project!("pytest", "ty", "ruff").fixture("python-untidy"), "src/stats/spread.py"),
        (project!().fixture("rust-untidy"), "src/lib.rs"),
    ] {
        project.run("check").exits(1);
        project
            .run("--max-iterations 5 --auto-fix")
            .exits(0)
            .says("Ralph Loop: COMPLETE")
            .says(&format!("+++ b/{file}"));
        let fixed = project.read(file);
        assert!(
            fixed.contains(") -> ") && !fixed.contains("import os") && !fixed.contains("fmt"),
            "{fixed}"
        );
        project.run("--auto-fix").exits(0).omits("Auto-fixed");
    }
}

#[test]
fn an_import_that_something_needs_stays_and_the_rest_is_kept() {
    full_only!();
    let project = project!("pytest", "ty", "ruff").python();
    project.append("pyproject.toml", "[tool.ruff.lint]\nselect = [\"F\"]\n");
    project.write("src/app/plugin.py", "import os\n\nos.environ[\"PLUGGED\"] = \"1\"\n");
    project.write("src/app/core.py", "import json\nimport app.plugin\nimport math\n\n\ndef add(a:int,b:int)->int:\n    return a+b\n");
    project.append("tests/test_core.py", "    assert vars(__import__(\"app\").core)[\"math\"]\n");
    project
        .run("--auto-fix --completion false")
        .exits(1)
        .says("Undid src/app/core.py: removed an unused import (math)");
    assert_eq!(
        project.read("src/app/core.py"),
        "import app.plugin\nimport math\n\n\ndef add(a: int, b: int) -> int:\n    return a + b\n"
    );
    project.run("").exits(1).omits("measuring again");
}

#[test]
fn a_fix_under_someones_edit_is_not_claimed_to_be_undone() {
    let project = project!().fixture("rust-untidy");
    let editing = "grep -q fmt src/lib.rs || { grep -q mine src/lib.rs || echo // mine >> src/lib.rs; false; }";
    project
        .run(&format!("--auto-fix --completion '{editing}'"))
        .exits(1)
        .says("could not be taken back")
        .omits("Undid");
    assert!(project.read("src/lib.rs").ends_with("// mine\n"));
}

#[test]
fn only_files_that_changed_or_have_a_finding_are_touched() {
    let project = project!().rust();
    project.append("src/lib.rs", "pub mod old;\n");
    project.write("src/old.rs", "pub fn  old( ) {}\n");
    let project = project.committed();
    project.append("src/lib.rs", "pub fn  new( ) {}\n");
    project.run("--auto-fix").exits(0);
    assert!(project.read("src/lib.rs").ends_with("pub fn new() {}\n"));
    assert_eq!(project.sh("git status --porcelain"), " M src/lib.rs\n");
}

#[test]
fn an_import_for_another_platform_stays() {
    let project = project!().rust();
    project.append("src/lib.rs", "use std::fs::File;\n#[cfg(windows)]\npub fn open(_: File) {}\n");
    project.run("--auto-fix").exits(0);
    assert!(project.read("src/lib.rs").contains("use std::fs::File;"));
}

#[test]
fn an_unproven_fix_is_taken_back_after_an_interrupt_or_a_kill() {
    for signal in ["INT", "KILL"] {
        let project = project!().fixture("rust-untidy");
        let original = project.read("src/lib.rs");
        let mut running = project
            .spawn("--auto-fix --completion 'grep -q fmt src/lib.rs || { touch fixed; sleep 5; }'");
        eventually("the fix is being measured", || project.has("fixed"));
        project.sh(&format!("kill -{signal} {}", running.id()));
        running.wait().unwrap();
        project.run("status").exits(0);
        assert_eq!(project.read("src/lib.rs"), original, "{signal}");
    }
}
