//! The false greens of vitest, jest and node:test.

use crate::support::one_of_each;

const RUNNERS: [&str; 3] = ["vitest", "jest", "node"];

#[test]
fn each_runner_goes_from_red_to_complete() {
    full_only!();
    for runner in RUNNERS {
        let project = project!("javascript").javascript(runner);
        project.write("src/idle.js", "exports.idle = () => {\n  return 1;\n};\n");
        project.replace("src/core.js", "a + b", "a - b");
        project
            .run("--include-coverage")
            .exits(1)
            .says("0/1 passing")
            .says("js:2 - test/core.test")
            .says("[COVERAGE] src/idle.js:1");
        assert!(!project.has("coverage"), "{runner}");
        project.replace("src/core.js", "a - b", "a + b");
        project.sh("rm src/idle.js");
        project.run("").exits(0).says("Ralph Loop: COMPLETE");
    }
}

#[test]
fn a_run_that_proves_nothing_is_never_a_pass() {
    let passing = "test('a', () => {});\n";
    let table: [(&[&str], &str, &str); 13] = [
        (
            &["node"],
            "describe('d', () => {\n  test('b', () => process.exit(0));\n});",
            "ended the process with 0",
        ),
        (&RUNNERS, "test.skip('a', () => {});", "no test ran"),
        (&RUNNERS, "let (;", "(the file) failed"),
        (&["vitest", "jest"], &format!("test.only('b', () => {{}});\n{passing}"), "only"),
        (&["vitest"], &format!("{passing}test('b', () => process.exit(0));"), "process.exit"),
        (&["jest"], &format!("{passing}test('b', () => process.exit(0));"), "jest left no report"),
        (
            &["node"],
            &format!("{passing}test('b', () => process.exit(0));"),
            "ended the process with 0",
        ),
        (
            &["node"],
            &format!(
                "{passing}test('w', (t, done) => setTimeout(done, 99));\ntest('b', () => process.exit(0));"
            ),
            "ended the process with 0",
        ),
        (&["node"], "", "no tests were found"),
        (
            &["node"],
            "test('p', async (t) => { await t.test('c', () => {}); throw new Error('after'); });",
            "after",
        ),
        (&["node"], "test('a', {todo: true}, () => { throw new Error('x'); });", "no test ran"),
        (
            &["vitest"],
            "test('a', async () => { Promise.reject(new Error('loose')); await new Promise((r) => setTimeout(r, 9)); });",
            "though no test failed",
        ),
        (&["vitest", "jest"], "test('a', () => expect(1).toMatchSnapshot());", "a failed"),
    ];
    for (runners, tests, cause) in one_of_each(&table, |(runners, ..)| runners[0]) {
        for runner in *runners {
            let project = project!("javascript").javascript(runner);
            project.write_javascript_test(runner, tests);
            let outcome = project.run("check --only tests").says(cause);
            assert!(
                matches!(outcome.code, Some(1 | 3)) && !project.has("test/__snapshots__"),
                "{runner} {tests}\n{outcome}"
            );
        }
    }
}

#[test]
fn an_older_vitest_runs_every_file_and_rewrites_no_snapshot() {
    let project = project!("typescript5").javascript("vitest");
    let stale = "import {test, expect} from 'vitest';\ntest('a', () => expect(2).toMatchInlineSnapshot(`1`));\ntest('b', () => expect(2).toMatchInlineSnapshot());\n";
    project.write("test/none.test.mjs", stale);
    project.run("check --only tests").exits(1).says("1/3 passing");
    assert_eq!(project.read("test/none.test.mjs"), stale);
}

#[test]
fn no_test_file_is_no_tests() {
    for runner in RUNNERS {
        let project = project!("javascript").javascript(runner);
        project.sh("rm -r test");
        project.run("check --only tests").exits(1).says("no tests were found");
    }
}

#[test]
fn the_projects_script_keeps_its_flags_and_its_variables() {
    let project = project!("javascript").javascript("vitest");
    let scripts = r#""pretest": "touch built.txt", "unit": "LEVEL=strict vitest --watch --coverage --dir test", "test": "npm run unit && test -f ready""#;
    project.replace("package.json", r#""test": "vitest""#, scripts);
    project.write("elsewhere/broken.test.js", "let (;");
    let settings =
        "export default {test: {coverage: {thresholds: {lines: 1, autoUpdate: true}}}};\n";
    project.write("vitest.config.mjs", settings);
    project.write_javascript_test("vitest", "test('a', () => assert.equal(process.env.LEVEL + process.env.npm_package_name + add(1, 2), 'strictapp3'));");
    project.run("check --only tests").exits(1).says("exited with 1 though no test failed");
    project.write("ready", "");
    project.run("check --only tests,coverage").exits(0);
    assert!(project.has("built.txt") && project.read("vitest.config.mjs") == settings);
}

#[test]
fn another_runner_counts_by_its_exit_code() {
    let project = project!("javascript").javascript("node check.js");
    project.write("check.js", "require('assert').equal(require('./src/core.js').add(1, 2), 3);\n");
    project
        .run("check --only tests,coverage")
        .exits(0)
        .says("weaker evidence")
        .says("ralph.tests.command");
    project.replace("src/core.js", "a + b", "a - b");
    project.run("check --only tests").exits(1).says("-1 == 3");
}

#[test]
fn a_retry_does_not_take_a_namesake_for_the_test_that_failed() {
    let project = project!("javascript").javascript("node");
    project.write_javascript_test(
        "node",
        "for (const sum of [3, 4]) test('adds', () => assert.equal(add(1, 2), sum));",
    );
    project.write("ralph.yaml", "ralph: {test_retries: 1}");
    project.run("check --only tests").exits(1).says("1/2 passing, 1 failing").omits("flaky");
}
