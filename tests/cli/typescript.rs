//! TypeScript's checkers, and the linters that a project configures.

use crate::support::Project;

const CART_ERROR: &str =
    "src/cart.ts:4 - Argument of type 'string' is not assignable to parameter of type 'number'.";

/// The faulty fixture for each way of checking it, with that checker's name.
fn with_each_checker() -> impl Iterator<Item = (Project, &'static str)> {
    let ways = [
        ("javascript", "typescript"),
        ("typescript5", "typescript-language-server"),
        ("typescript5", "tsc"),
    ];
    ways.into_iter().filter_map(|(packages, checker)| {
        let project = Project::with(&[packages])?.fixture("typescript-faulty");
        if checker == "tsc" {
            project.sh("p=$(readlink node_modules); rm node_modules; mkdir -p node_modules/.bin; ln -s $p/typescript node_modules/; ln -s $p/.bin/tsc node_modules/.bin/");
        }
        Some((project, checker))
    })
}

#[test]
fn a_project_goes_from_red_to_complete() {
    full_only!();
    let project = project!("javascript").fixture("typescript-faulty").committed();
    (project
        .run("--include-coverage")
        .exits(1)
        .says(CART_ERROR)
        .says("[TEST] test/prices.test.ts:5"))
    .says("expected 220 to be 180")
    .says("[COVERAGE] src/cart.ts:4");
    project
        .try_sh(
            project.run("check").stdout.split("Rerun: ").nth(1).unwrap().lines().next().unwrap(),
        )
        .exits(1)
        .says("1 failed");
    project.replace("src/cart.ts", "\"10\"", "10");
    project.replace("src/prices.ts", "cents + ", "cents - ");
    project.append("test/prices.test.ts", "import { saleTotal } from \"../src/cart.js\";\ntest(\"a sale\", () => expect(saleTotal(100)).toBe(90));\n");
    project.run("").exits(0).says("Ralph Loop: COMPLETE").says("Coverage: 100%");
    assert_eq!(project.sh("git status --porcelain").lines().count(), 3);
}

#[test]
fn each_checker_keeps_to_the_projects_and_refuses_a_broken_one() {
    for (project, checker) in with_each_checker() {
        project.write("scripts/loose.ts", "const n: number = 'outside the project';\n");
        project.write("src/stray.ts", "export const broken: = 1;\n");
        project
            .run("check --only errors")
            .exits(1)
            .says("src/stray.ts:1")
            .says(&format!("({checker} TS1110)"))
            .omits("loose.ts:1");
        project.sh("rm src/stray.ts");
        project.run("check --only errors").exits(1).says("Errors: 1").says(CART_ERROR);
        project.replace("tsconfig.json", "\"strict\"", "\"strcit\"");
        project
            .run("check --only errors")
            .exits(3)
            .says("cannot use its configuration")
            .says("strcit");
    }
}

#[test]
fn a_tsconfig_that_only_refers_to_others_is_followed() {
    let project = project!("javascript").fixture("typescript-faulty");
    project.sh("mv tsconfig.json tsconfig.app.json");
    project.write(
        "tsconfig.json",
        r#"{"files": [], "references": [{"path": "./tsconfig.app.json"}]}"#,
    );
    project.run("check --only errors").exits(1).says(CART_ERROR);
}

#[test]
fn what_is_not_installed_is_unknown() {
    let project = project!("node").fixture("typescript-faulty");
    project.run("check --only errors").exits(3).says("Run `npm add -D typescript`");
    project.replace(
        "package.json",
        "\"type\"",
        "\"devDependencies\": {\"typescript\": \"7\"}, \"type\"",
    );
    project.write("pnpm-lock.yaml", "");
    project.run("check").exits(3).says("node_modules lacks typescript").says("Run `pnpm install`");
}

#[test]
fn plain_javascript_is_checked_for_syntax() {
    let project = project!("javascript").javascript("node");
    project.write("src/view.js", "export const View = () => <p>hello</p>;\n");
    project
        .run("check --only errors")
        .exits(0)
        .says("node checked only the syntax")
        .says("No checker looked at: src/view.js");
    project.write("src/stray.mjs", "import a from 'b';\nlet c, c;\n");
    project
        .run("check --only errors")
        .exits(1)
        .says("src/stray.mjs:2 - Identifier 'c' has already been declared");
}

#[test]
fn linters_run_only_where_they_are_configured() {
    let table = [
        (
            "eslint.config.mjs",
            "export default [{rules: {'no-const-assign': 'error'}}];",
            "(eslint no-const-assign)",
            "export default [{rules: {nothing: 2}}];",
        ),
        ("biome.json", "{}", "(biome lint/correctness/noConstAssign)", "{\"linter\": 3}"),
    ];
    for (file, settings, finding, broken) in table {
        let project = project!("javascript").javascript("node");
        project.append("src/core.js", "const fixed = 1;\nfixed = 2;\n");
        project.run("check --only errors").exits(0);
        project.write(file, settings);
        project.run("check --only errors").exits(1).says("[ERROR] src/core.js:3").says(finding);
        project.write(file, broken);
        project.run("check --only errors").exits(3).says("without a report");
    }
}
