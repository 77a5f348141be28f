//! ast-grep rules, the project's and the built-in ones.

const RULE: &str = "id: no-print\nlanguage: python\nseverity: error\nmessage: Do not print $X\nfiles: [src/**]\nrule: {pattern: print($X)}\nfix: log($X)\n";

#[test]
fn the_projects_rules_are_findings() {
    let project = project!("pytest", "ty").python();
    project.write("sgconfig.yml", "ruleDirs: [rules]\n");
    project.write(
        "rules/all.yml",
        format!("{RULE}---\nid: elsewhere\nlanguage: scala\nrule: {{pattern: x}}\n"),
    );
    project.append("src/app/core.py", "print(1)\n# ast-grep-ignore\nprint(2)\n");
    project.append("tests/test_core.py", "print(3)\n");
    project
        .run("check --only errors")
        .exits(1)
        .says("Errors: 1")
        .says("src/app/core.py:3 - Do not print 1 (ast-grep no-print)")
        .says("Write `log(1)`");
    project.write("ralph.yaml", "ralph: {ast_grep: {enabled: false}}");
    project.run("check --only errors").exits(0);
}

#[test]
fn rules_that_cannot_be_loaded_are_unknown() {
    let table = [
        ("ruleDirs: [rules]", "id: a\nlanguage: python\nrule: {kind: nonsense}", "rules/a.yml"),
        ("ruleDirs: [gone]", RULE, "there is no folder gone"),
        ("ruleDirs: [rules]\ncustomLanguages: {x: {libraryPath: x.so}}", RULE, "customLanguages"),
    ];
    for (settings, rule, cause) in table {
        let project = project!("pytest", "ty").python();
        project.write("sgconfig.yml", settings);
        project.write("rules/a.yml", rule);
        project.run("check --only errors").exits(3).says(cause);
    }
}

#[test]
fn built_in_rules_warn_and_an_absent_config_path_is_said() {
    let project = project!("pytest", "ty").python();
    project.append("src/app/core.py", "def stop() -> None:\n    breakpoint()\n");
    project.write("ralph.yaml", "ralph: {ast_grep: {config_path: .claude/sgconfig.yml}}");
    project
        .run("check --only errors")
        .exits(0)
        .says("[WARNING] src/app/core.py:4")
        .says("which does not exist");
    project.write("ralph.yaml", "ralph: {ast_grep: {quality_scan: false}}");
    project.run("check --only warnings").exits(0);
}
