//! Reports made elsewhere, judged once.

use crate::support::Project;

const JUDGE: &str = "check --only tests,coverage --tests-report 'shards/*/junit.xml' --coverage-report 'shards/**/*.cov'";

/// Two shards that each cover one function, in different formats.
fn sharded(project: Project) -> Project {
    let project = project.python();
    project.append("src/app/core.py", "def sub(a: int, b: int) -> int:\n    return a - b\n");
    project.write(
        "tests/test_sub.py",
        "from app.core import sub\ndef test_sub(): assert sub(3, 2) == 1\n",
    );
    for (shard, format) in [("core", "xml"), ("sub", "json")] {
        project.sh(&format!("PYTHONPATH=src python3 -m pytest -q tests/test_{shard}.py --junitxml=shards/{shard}/junit.xml --cov=src --cov-report={format}:shards/{shard}/a.cov"));
    }
    project.moved_to("another machine")
}

#[test]
fn shards_are_merged_and_a_file_that_none_reports_is_uncovered() {
    let project = sharded(project!("pytest"));
    project
        .run(JUDGE)
        .exits(0)
        .says("2/2 passing, from supplied reports")
        .says("100% (4 of 4 lines")
        .omits("Python tests");
    project.write("src/app/new.py", "a = 1\nb = 2\n");
    project.run(JUDGE).exits(1).says("src/app/new.py:1 - 2 lines not covered");
    project.write("ralph.yaml", "ralph: {coverage_exclude: [new.py]}");
    project.run(JUDGE).exits(0);
}

#[test]
fn a_missing_or_broken_shard_is_unknown() {
    let project = sharded(project!("pytest"));
    project
        .run(&format!("{JUDGE} --expect-reports 3"))
        .exits(3)
        .says("2 reports matched where 3 were expected");
    project
        .run(&format!("{JUDGE} --tests-report 'other/*.xml'"))
        .exits(3)
        .says("no report matches `other/*.xml`");
    project
        .run("check --only coverage --tests-report 'shards/*/junit.xml'")
        .exits(3)
        .says("no coverage report was supplied");
    project.write("other.lcov", "SF:elsewhere.py\nDA:1,1\nend_of_record\n");
    project
        .run("check --only coverage --coverage-report other.lcov")
        .exits(3)
        .says("none of this project's source");
    project.write("shards/sub/junit.xml", &project.read("shards/sub/junit.xml")[..150]);
    project.run(JUDGE).exits(3).says("the report shards/sub/junit.xml is cut off");
}

#[test]
fn hostile_reports_are_refused() {
    let project = project!();
    project.write("bomb.xml", "<!DOCTYPE t [<!ENTITY a 'aaaa'><!ENTITY b '&a;&a;'>]><testsuite><testcase name='&b;'/></testsuite>");
    project.write("deep.xml", "<testsuite>".repeat(100_000));
    std::fs::File::create(project.root.join("huge.xml")).unwrap().set_len((1 << 30) + 1).unwrap();
    for (file, refusal) in [
        ("bomb", "defines XML entities"),
        ("deep", "more than 200 elements deep"),
        ("huge", "larger than 1 GB"),
    ] {
        project
            .run(&format!("check --only tests --tests-report {file}.xml"))
            .exits(3)
            .says(refusal);
    }
}

#[test]
fn counts_stay_exact_when_findings_are_too_many_to_keep() {
    let project = project!();
    let cases: String = (0..10_500)
        .map(|n| format!("<testcase name='t{n}'><failure message='no'/></testcase>"))
        .collect();
    project.write("all.xml", format!("<testsuite>{cases}</testsuite>"));
    let report =
        project.run("check --only tests --tests-report all.xml --format json").exits(1).json();
    assert_eq!(
        (report["tests"]["failed"].as_u64(), report["findings_left_out"].as_u64()),
        (Some(10_500), Some(500))
    );
}

#[test]
fn shards_that_lack_a_test_of_the_base_are_noticed() {
    let project = project!("pytest").python();
    project.write(
        "tests/test_more.py",
        "def test_add():\n    assert 1\n\n\ndef test_zero():\n    assert 1\n",
    );
    project.write("tests/test_none.py", "import pytest\n\n@pytest.fixture\ndef test_client():\n    pass\n\nif False:\n    def test_never():\n        assert 1\n");
    project.write("tests/e2e/test_site.py", "def test_page():\n    assert 1\n");
    let project = project.committed();
    let check = |shard: &str, flags: &str| {
        project.sh(&format!("PYTHONPATH=src python3 -B -m pytest -p no:cacheprovider --junitxml=../shard.xml {shard}"));
        project.run(&format!(
            "check --only tests --since HEAD --integrity --tests-report ../shard.xml {flags}"
        ))
    };
    check("tests/test_*.py", "").exits(0).says("no test of the suite of tests/e2e/test_site.py");
    check("tests/test_core.py", "").exits(1).says("tests/test_more.py").says("2 tests: test_add");
    check("tests/test_core.py", "--allow missing-tests").exits(0);
}
