//! What is particular to mocha. `runner_contract.rs` has what it shares with other runners.

use rstest::rstest;

use crate::support::Project;

fn with_script(project: Project, script: &str, tests: &str) -> Project {
    project.write("package.json", format!(r#"{{"scripts": {{"test": "{script}"}}}}"#));
    project.write("src/core.js", "exports.add = (a, b) => a + b;\n");
    project.write("test/core.js", format!("const {{add}} = require('../src/core.js');\n{tests}"));
    project
}

/// The `typescript5` packages have mocha 10 with nyc, and the others a newer mocha with c8.
#[rstest]
#[case("javascript", "TZ=UTC mocha -R dot")]
#[case("javascript", "c8 --100 mocha")]
#[case("typescript5", "mocha")]
#[case("typescript5", "nyc --check-coverage --lines 100 --reporter=html mocha")]
fn coverage_counts_unloaded_files_and_leaves_the_tree_alone(
    #[case] packages: &str,
    #[case] script: &str,
) {
    let project = with_script(project!(packages), script, "it('adds', () => { add(1, 2); });\n");
    project.write("src/unused.js", "exports.one = 1;\n");
    project.write("ralph.yaml", "ralph: {loop: {completion: {coverage_threshold: 50}}}");
    let project = project.committed();
    let report = project.run("check --only tests,coverage --format json").exits(0).json();
    assert_eq!(report["coverage"]["percent"], 50.0);
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[rstest]
fn hooks_filters_and_retries_hide_nothing(
    #[values("javascript", "typescript5", "mocha3")] packages: &str,
) {
    let tests = "
        describe('db', () => {
            before(() => { throw new Error('no database'); });
            it('reads', () => {});
            it('writes', () => {});
        });
        it('is slow', () => {});
        let tries = 0;
        it('wobbles', function () { this.retries(1); if (tries++ === 0) throw new Error('x'); });
    ";
    let project = with_script(project!(packages), "mocha", tests);
    project.write("test/mocha.opts", "--bail --grep slow --invert --reporter dot");
    project.write(
        ".mocharc.json",
        r#"{"bail": true, "grep": "slow", "invert": true, "reporter": "dot"}"#,
    );
    let outcome = project.run("check --only tests").exits(1);
    outcome.says("1/4 passing, 2 failing, 1 skipped, 1 flaky").says("no database");

    project.write("test/core.js", "it.only('one', () => {});\nit('two', () => { throw 1; });\n");
    project.sh("rm .mocharc.json test/mocha.opts");
    project.run("check --only tests").exits(1).says("`.only` keeps other tests from running");
}

#[test]
fn parallel_workers_give_the_same_counts() {
    full_only!();
    let tests = "it('adds', () => {});\nit('fails', () => { throw new Error('wrong'); });\n";
    let project = with_script(project!("javascript"), "mocha --parallel --jobs 2", tests);
    project.write("test/other.js", "it.skip('later', () => {});\n");
    project
        .run("check --only tests")
        .exits(1)
        .says("1/3 passing, 1 failing, 1 skipped")
        .says("test/core.js:3");
}
