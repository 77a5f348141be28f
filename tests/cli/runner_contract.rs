//! What every test runner must do. To cover a new runner, describe it in `runners.rs` and add it to
//! the list at the end of this file.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::runners::{self, Runner};
use crate::support::{Outcome, Project};

struct Subject {
    runner: &'static Runner,
    project: Project,
}

impl Subject {
    fn new(runner: &'static Runner) -> Option<Self> {
        let project = Project::with(runner.tools)?;
        (runner.prepare)(&project);
        Some(Self { runner, project })
    }

    /// A test that passes if the shell script succeeds.
    fn test(&self, name: &str, script: &str) -> String {
        self.runner.shell_test.replace("NAME", name).replace("SCRIPT", script)
    }

    /// Writes the runner's two test files, and runs the tests gate.
    fn check(&self, first: &str, second: &str) -> Outcome {
        for (path, tests) in self.runner.files.iter().zip([first, second]) {
            let name = std::path::Path::new(path).file_stem().unwrap().to_str().unwrap();
            let header = self.runner.header.replace("FILE", name);
            self.project.write(path, format!("{header}{tests}{}", self.runner.footer));
        }
        self.project.run("check --only tests --format json")
    }
}

/// How many tests passed, failed and were skipped.
fn counts(outcome: &Outcome) -> [Value; 3] {
    ["passed", "failed", "skipped"].map(|key| outcome.json()["tests"][key].clone())
}

fn failed_tests(outcome: &Outcome) -> BTreeSet<String> {
    let report = outcome.json();
    let findings = report["findings"].as_array().unwrap();
    findings.iter().filter_map(|finding| Some(finding["test"].as_str()?.to_owned())).collect()
}

fn counts_passes_and_skips(subject: &Subject) {
    let outcome = subject.check(&subject.test("one", "true"), subject.runner.skipped_test).exits(0);
    assert_eq!(counts(&outcome), [1, 0, 1]);
}

fn names_a_failure_and_how_to_run_it_again(subject: &Subject) {
    let outcome =
        subject.check(&subject.test("one", "true"), &subject.test("two", "false")).exits(1);
    assert_eq!(counts(&outcome), [1, 1, 0]);
    let finding = &outcome.json()["findings"][0];
    assert!(finding["test"].as_str().unwrap().ends_with("two"), "{finding}");
    assert_eq!(finding["path"], subject.runner.files[1]);
    assert!(finding["line"].is_u64(), "{finding}");

    let rerun = finding["rerun"].as_str().unwrap().replace("npx ", "node_modules/.bin/");
    assert_ne!(subject.project.try_sh(&rerun).code, Some(0));
    subject.project.replace(subject.runner.files[1], "\"false\"", "\"true\"");
    subject.project.try_sh(&format!("rm -rf tests/__pycache__; {rerun}")).exits(0);
}

fn fails_a_file_that_cannot_be_loaded(subject: &Subject) {
    subject.check(&subject.test("one", "true"), "\n((( not code\n").exits(1);
}

fn does_not_pass_a_run_that_exits_early(subject: &Subject) {
    let tests = format!("{}{}", subject.runner.exiting_test, subject.test("later", "false"));
    let outcome = subject.check(&subject.test("one", "true"), &tests);
    assert!(matches!(outcome.code, Some(1 | 3)), "{outcome}");
}

fn does_not_pass_without_tests(subject: &Subject) {
    subject.check("", "").exits(1);
}

fn tells_tests_of_one_name_apart(subject: &Subject) {
    let failing = subject.test("same", "false");
    let copies = if subject.runner.allows_namesakes_in_one_file { 2 } else { 1 };
    let outcome = subject.check(&failing.repeat(copies), &failing).exits(1);
    assert_eq!(failed_tests(&outcome).len(), copies + 1, "{outcome}");
}

fn retries_only_the_test_that_failed(subject: &Subject) {
    subject.project.write("ralph.yaml", "ralph: {test_retries: 1}\n");
    let counting = subject.test("one", "echo >> $HOME/runs");
    let flaky = subject.test("two", "test -f $HOME/seen || ! touch $HOME/seen");
    let outcome = subject.check(&counting, &flaky).exits(0);
    assert_eq!(outcome.json()["tests"]["flaky"], 1);
    assert_eq!(subject.project.sh("cat $HOME/runs"), "\n");
}

/// Without `--full`, a slow runner takes only the two steps that guard against a false pass.
fn keeps_the_contract(runner: &'static Runner) {
    let Some(subject) = Subject::new(runner) else { return };
    counts_passes_and_skips(&subject);
    does_not_pass_a_run_that_exits_early(&subject);
    if !runner.is_quick {
        full_only!();
    }
    names_a_failure_and_how_to_run_it_again(&subject);
    fails_a_file_that_cannot_be_loaded(&subject);
    does_not_pass_without_tests(&subject);
    tells_tests_of_one_name_apart(&subject);
    retries_only_the_test_that_failed(&subject);
}

#[rstest::rstest]
#[case::pytest(&runners::PYTEST)]
#[case::unittest(&runners::UNITTEST)]
#[case::cargo_test(&runners::CARGO_TEST)]
#[case::nextest(&runners::NEXTEST)]
#[case::go_test(&runners::GO_TEST)]
#[case::vitest(&runners::VITEST)]
#[case::jest(&runners::JEST)]
#[case::mocha(&runners::MOCHA)]
#[case::node_test(&runners::NODE_TEST)]
#[case::googletest(&runners::GOOGLETEST)]
#[case::maven(&runners::MAVEN)]
#[case::gradle(&runners::GRADLE)]
#[case::rspec(&runners::RSPEC)]
#[case::minitest(&runners::MINITEST)]
#[case::test_unit(&runners::TEST_UNIT)]
#[case::phpunit(&runners::PHPUNIT)]
fn each_runner_keeps_the_contract(#[case] runner: &'static Runner) {
    keeps_the_contract(runner);
}
