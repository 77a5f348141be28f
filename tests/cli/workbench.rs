//! `workspace enable`, `sync` and `plan`.

use serde_json::json;

use crate::support::Project;
use crate::support::fleet::fleet;

const PLAN: &str = "repos/.ralph/fix_plan.md";
const COPIES: &str = "cd repos; find */ai -type f | LC_ALL=C sort | xargs";

fn approve(project: &Project, items: &[(&str, &str)]) {
    let items: Vec<_> =
        items.iter().map(|(kind, path)| json!({"id": "X-1", "type": kind, "path": path})).collect();
    project.write(".workbench-state/approved.json", json!({"items": items}).to_string());
}

fn workbench() -> Project {
    let project = fleet("## api\n- [x] old\n", "cat ai/outputs/prds/p.md > read.txt");
    project.sh("mkdir repos; mv api lib web .ralph repos");
    project.write("project.conf", "touch ran\nREPOS=(\n  \"name=api;url=x;role=service\"\n  \"name=lib;role=infra\" # ours\n  \"name=web;role=automation-tests\"\n)\n");
    project.change("p.md = ---\ntarget_repos: [api, lib]\n---\n ;; a.md = why ;; f.feature = # target_repos: [web]\nFeature: f");
    approve(&project, &[("prd", "p.md"), ("adr", "a.md"), ("bdd", "f.feature")]);
    project
}

#[test]
fn the_other_commands_say_when_a_workspace_is_not_enabled() {
    let project = project!();
    project.run("workspace enable").exits(2).warns("holds no git repository");
    project.sh("git init -q api");
    for line in ["workspace sync", "workspace plan", "dispatch", "dispatch --status"] {
        project.run(line).exits(2).warns("`moai-loop workspace enable`");
    }
    project.run("workspace enable").exits(0);
    project.append(".ralph/fix_plan.md", "- [ ] mine\n");
    project.run("-C api workspace enable").exits(0).says("Kept");
}

#[test]
fn documents_go_by_target_and_role_and_the_footer_follows_the_overlays() {
    let project = workbench();
    project.change("steering.local/a.md = ---\nid: L-1\nsupersedes: [G-3]\n---\n ;; steering.local/G-4.removed.md = no");
    project.run("workspace sync").exits(0);
    assert!(
        project
            .read("repos/.ralph/pr_footer.md")
            .ends_with("- REMOVE G-4\n- SUPERSEDE G-3 with L-1\n")
    );
    assert!(project.has("repos/lib/ai/steering.local/a.md") && !project.has("ran"));
    project.sh("rm -r steering.local; echo mine >> repos/lib/ai/outputs/adrs/a.md");
    project
        .run("workspace sync")
        .exits(0)
        .says("Removed .ralph/pr_footer.md")
        .says("was edited there");
    assert_eq!(
        project.sh(COPIES),
        "api/ai/outputs/adrs/a.md api/ai/outputs/prds/p.md lib/ai/outputs/adrs/a.md web/ai/outputs/bdd/f.feature\n"
    );

    project.append(PLAN, "- [ ] use\n");
    project.dispatch("").exits(0);
    assert_eq!(project.branches("repos/api"), "read.txt use.txt\n");
    assert!(project.sh("git -C repos/api log -p --branches -- read.txt").contains("target_repos"));
}

#[test]
fn one_bad_document_stops_the_sync() {
    let project = workbench();
    project.change("../out.md = x ;; $ ln -s ../out.md link.md ;; empty.md = ---\ntarget_repos:\n---\n ;; odd.md = ---\ntarget_repos: [app]\n---\n");
    let table = [
        ("prd", "a.md", "has no `target_repos`"),
        ("prd", "empty.md", "has an empty"),
        ("tdd", "odd.md", "`app`, which is not registered"),
        ("adr", "../out.md", "leaves the workspace"),
        ("adr", "link.md", "leaves the workspace"),
        ("adr", "gone.md", "cannot be read"),
    ];
    for (kind, path, said) in table {
        approve(&project, &[("prd", "p.md"), (kind, path)]);
        project.run("workspace sync").exits(2).warns(said).warns(path);
        assert!(!project.has("repos/api/ai"));
    }
}

#[test]
fn a_plan_is_kept_only_if_it_can_be_dispatched() {
    let project = workbench();
    let plan = |flags: &str, script: &str| {
        project.program("planner", &format!("cat > ../../asked; P=.ralph/fix_plan.md; {script}"));
        project.run(&format!("workspace plan --agent-command planner {flags}"))
    };
    plan("--dry-run --thinking ultra", "").exits(0).says("Mode: workspace").says("ultrathink");
    assert!(!project.has("repos/api/ai") && !project.has("../asked"));
    let table = [
        ("true", "has no open task"),
        ("printf '## app\\n- [ ] new\\n' >> $P", "under no repository's heading"),
        ("echo '- [x] new' >> $P", "Only a measurement ticks"),
        ("printf '## api\\n- [ ] new\\n' > $P", "\"old\" was removed"),
    ];
    for (script, said) in table {
        plan("", script).exits(1).says(said);
        assert!(
            project.read(PLAN) == "## api\n- [x] old\n" && project.read("../asked").contains(said)
        );
    }
    plan("", "echo '- [ ] new' >> $P").exits(0).says("new");
    assert!(project.read("../asked").contains("api/ai/outputs/prds/p.md"));

    project.append("project.conf", "RALPH_PLAN_MODE=per-repo\n");
    plan(
        "",
        "printf '## %s\\n- [ ] own\\n' $(sed -n 's/^- \\([a-z]*\\): .*/\\1/p' ../../asked) >> $P",
    )
    .exits(0);
    assert!(
        project.read(PLAN).ends_with("## api\n- [ ] own\n## lib\n- [ ] own\n## web\n- [ ] own\n")
    );
}
