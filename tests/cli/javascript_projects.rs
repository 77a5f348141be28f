//! The runners, checkers and workspaces that JavaScript projects use.

use rstest::rstest;

use crate::support::Project;

const TSCONFIG: &str = r#"{"compilerOptions": {"strict": true, "noEmit": true, "skipLibCheck": true, "types": [],
    "target": "es2022", "module": "esnext", "moduleResolution": "bundler"}, "include": ["src"]}"#;

fn with_scripts(project: &Project, scripts: &str) {
    project.write("package.json", format!(r#"{{"name": "app", "scripts": {{{scripts}}}}}"#));
}

#[test]
fn each_suite_of_a_script_runs_although_an_earlier_one_fails() {
    let project = project!("javascript").javascript("node");
    with_scripts(
        &project,
        r#""test": "run-s test:*", "test:a": "node --test test/core.test.js", "test:b": "mocha spec""#,
    );
    project.write("spec/b.js", "it('b', () => {});\n");
    project.replace("src/core.js", "a + b", "a - b");
    project.run("check --only tests").exits(1).says("1/2 passing");
}

#[rstest]
#[case::ava("frameworks", "ava", "require('ava')('adds', (t) => t.is(add(1, 2), 3));")]
#[case::tape(
    "frameworks",
    "tape test/*.js | tap-spec",
    "require('tape')('adds', (t) => { t.equal(add(1, 2), 3); t.end(); });"
)]
#[case::tap(
    "frameworks",
    "tap --disable-coverage --allow-empty-coverage",
    "require('tap').test('adds', async (t) => t.equal(add(1, 2), 3));"
)]
#[case::bun("frameworks", "bun test", "test('adds', () => expect(add(1, 2)).toBe(3));")]
#[case::oldest_ava(
    "oldest-javascript",
    "ava",
    "require('ava')('adds', (t) => t.is(add(1, 2), 3));"
)]
#[case::oldest_tape(
    "oldest-javascript",
    "tape test/*.js",
    "require('tape')('adds', (t) => { t.equal(add(1, 2), 3); t.end(); });"
)]
fn a_runner_gives_each_result_and_the_place_of_a_failure(
    #[case] tools: &str,
    #[case] script: &str,
    #[case] test: &str,
) {
    let project = project!(tools).javascript(script);
    project.write(
        "test/core.test.js",
        format!("const {{add}} = require('../src/core.js');\n{test}\n"),
    );
    let has_coverage = tools == "frameworks" && !script.starts_with("tap ");
    project
        .run(if has_coverage { "check --only tests,coverage" } else { "check --only tests" })
        .exits(0)
        .says("1/1 passing");
    project.replace("src/core.js", "a + b", "a - b");
    project
        .run("check --only tests")
        .exits(1)
        .says("0/1 passing")
        .says("test/core.test.js:2")
        .says("-1");
    project.write("test/core.test.js", "let (;");
    project.run("check --only tests").exits(1);
}

#[rstest]
#[case::vue(
    "vue-tsc",
    "src/App.vue",
    "<script setup lang=\"ts\">\nconst n: number = 0\n</script>\n<template>{{ n }}</template>\n"
)]
#[case::svelte(
    "svelte-check",
    "src/App.svelte",
    "<script lang=\"ts\">\nconst n: number = 0\n</script>\n{n}\n"
)]
fn a_component_is_checked_by_its_frameworks_tool(
    #[values("frameworks", "oldest-javascript")] tools: &str,
    #[case] checker: &str,
    #[case] path: &str,
    #[case] component: &str,
) {
    let project = project!(tools);
    with_scripts(&project, &format!(r#""check": "{checker}""#));
    project.write("tsconfig.json", TSCONFIG);
    project.write(path, component);
    project.write("src/main.ts", format!("import App from '../{path}';\nexport default App;\n"));
    project.run("check --only errors").exits(0).says(checker);
    project.replace(path, "n: number", "n: string");
    project.run("check --only errors").exits(1).says(&format!("{path}:2"));
}

#[test]
fn a_lint_script_gives_its_scope_and_its_limit_on_warnings() {
    let project = project!("javascript").javascript("node");
    with_scripts(&project, r#""lint": "eslint --fix --max-warnings 0 src""#);
    project.write(
        "eslint.config.mjs",
        "export default [{rules: {'no-var': 'warn', 'no-debugger': 'error'}}];\n",
    );
    project.append("test/core.test.js", "debugger;\n");
    let project = project.committed();
    project.run("check --only errors,checks").exits(0);
    project.append("src/core.js", "var more = 1;\n");
    project.run("check --only errors,checks").exits(1).says("no-var");
    assert!(project.read("src/core.js").contains("var more"));
}

#[test]
fn a_type_error_outside_the_project_that_the_script_checks_is_advice() {
    let project = project!("javascript");
    with_scripts(&project, r#""typecheck": "tsc -p tsconfig.build.json""#);
    project.write("tsconfig.json", TSCONFIG);
    project.write(
        "tsconfig.build.json",
        r#"{"extends": "./tsconfig.json", "exclude": ["src/*.test.ts"]}"#,
    );
    project.write("src/a.ts", "export const a: number = 1;\n");
    project.write("src/a.test.ts", "export const b: number = '';\n");
    project.run("check --only errors").exits(0);
    project.replace("src/a.ts", "= 1", "= ''");
    project.run("check --only errors").exits(1).says("Errors: 1");
}

#[test]
fn a_referenced_project_is_read_from_its_source() {
    let project = project!("oldest-javascript");
    let options =
        r#""compilerOptions": {"composite": true, "types": [], "lib": ["es5"], "outDir": "dist"}"#;
    project.write("package.json", "{}");
    project.write("a/tsconfig.json", format!("{{{options}}}"));
    project
        .write("b/tsconfig.json", format!(r#"{{{options}, "references": [{{"path": "../a"}}]}}"#));
    project.write("a/f.ts", "export const f = (n: number) => n;\n");
    project.write("b/g.ts", "import {f} from '../a/f';\nexport const g = f(1);\n");
    project.run("check --only errors").exits(0).says("so tsc was used");
    project.replace("a/f.ts", "number", "string");
    project.run("check --only errors").exits(1).says("b/g.ts:2");
}

#[test]
fn a_member_is_built_before_another_imports_it() {
    let project = project!("node");
    project.write(
        "package.json",
        r#"{"workspaces": ["core", "api"], "scripts": {"test": "turbo run test"}}"#,
    );
    project.write("core/package.json", r#"{"name": "core", "main": "dist/tax.js", "scripts": {"build": "mkdir -p dist && cp tax.js dist"}}"#);
    project.write("core/tax.js", "exports.rate = 20;\n");
    project.write(
        "api/package.json",
        r#"{"dependencies": {"core": "*"}, "scripts": {"test": "node --test"}}"#,
    );
    project.write(
        "api/tax.test.js",
        "require('node:test')('rate', () => require('assert').equal(require('core').rate, 20));\n",
    );
    project.sh("mkdir node_modules && ln -s ../core node_modules/core");
    project.run("check --only tests").exits(0).says("1/1 passing");
    project.replace("core/tax.js", "20", "25");
    project.run("check --only tests").exits(1).says("0/1 passing");
    project.replace("core/package.json", "cp tax.js", "cp gone.js");
    project.run("check --only tests").exits(1).says("`the build in core` exited with 1");

    project.replace("core/package.json", "cp gone.js", "cp tax.js");
    project.write("core/dist/tax.js", "exports.rate = 20;\n");
    let project = project.committed();
    project.run("check --only tests").exits(0);
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn the_tests_of_another_worktree_are_not_the_projects() {
    for runner in crate::support::first(1, ["vitest", "jest"]) {
        let project = project!("javascript").javascript(runner).committed();
        project.sh("echo trees >> .gitignore && git worktree add -q trees/other && echo 'let (;' > trees/other/src/core.js");
        project.run("check --only tests").exits(0).says("1/1 passing");
    }
}

#[test]
fn a_generator_that_a_script_runs_fails_the_gate_when_it_fails() {
    let project = project!("node");
    project.write("src/index.ts", "export {};\n");
    project.write("node_modules/@sveltejs/kit/package.json", "{}");
    project.program("svelte-kit", "echo 'the routes conflict'; exit 1");
    project.write("tsconfig.json", TSCONFIG);
    project.write(
        "package.json",
        r#"{"scripts": {"check": "svelte-kit sync && tsc"}, "devDependencies": {"@sveltejs/kit": "2"}}"#,
    );
    project.run("check --only errors").exits(1).says("the routes conflict");
}

#[test]
fn a_build_whose_output_is_committed_is_named_as_not_run() {
    let project = project!("javascript").javascript("node");
    project.write(
        "package.json",
        r#"{"main": "dist/core.js", "scripts": {"test": "node --test", "build": "cp src/core.js dist"}}"#,
    );
    project.sh("mkdir dist && cp src/core.js dist");
    project.replace("test/core.test.js", "../src/", "../dist/");
    project.committed().run("check").says("git tracks its output");
}
