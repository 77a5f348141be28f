//! What is cached or deferred, and what never is. How fast it is belongs to `scripts/bench`.

use crate::python::make_venv;
use crate::support::{Project, first};

#[test]
fn a_cached_result_is_dropped_for_anything_that_decides_it() {
    let project = project!("pytest", "ty").python().committed();
    let packages = make_venv(&project);
    project.append(".gitignore", ".venv\n_version.py\n");
    project.write("ty.toml", "");
    project.write("src/app/_version.py", "NUMBER = 1\n");
    project.append(
        "src/app/core.py",
        "import extra\nfrom app._version import NUMBER\nprint(extra, NUMBER)\n",
    );
    project.run("--only errors --max-iterations 0").exits(1);
    let check = || project.run("check --only errors");
    check().exits(1).warns("cached");
    project.try_sh("CI=true moai-loop check --only errors").exits(1).omits("cached");

    project.write(&format!("{packages}/extra.py"), "");
    check().exits(0).omits("cached");
    project.write("src/app/_version.py", "OTHER = 1\n");
    check().exits(1).says("NUMBER");
    project.write("ty.toml", "[rules]\nmissing-module-member = \"ignore\"\n");
    check().exits(0);
    project.program("ty", "exit 1");
    check().exits(3);
    check().exits(3).omits("cached");
}

#[test]
fn a_result_under_a_loops_exclusions_is_not_reused_without_them() {
    let project = project!("pytest", "ty").python();
    project.write("src/app/extra.py", "count: int = 'one'\n");
    project.write("ralph.yaml", "ralph: {exclude: [extra.py]}");
    project
        .run("run 'Tidy up.' --only errors --completion-promise DONE")
        .exits(1)
        .says("Errors: 0");
    project.write("ralph.yaml", "");
    project.run("").exits(1).says("Errors: 0");
    project.run("check --only errors").exits(1).says("src/app/extra.py:1");
}

#[test]
fn a_green_test_run_is_never_reused() {
    let project = project!("pytest").python();
    project
        .append("tests/test_core.py", "    assert not __import__('os').path.exists('../broken')\n");
    project.run("--only tests").exits(0);
    project.write("../broken", "");
    project.run("--only tests").exits(1);
}

/// `test_other.py` notes each time that it runs.
fn with_a_second_file(project: Project) -> Project {
    let project = project.python();
    project
        .write("tests/test_other.py", "def test_other():\n    open('other.log', 'a').write('x')\n");
    project
}

#[test]
fn a_red_round_defers_the_rest_and_a_green_one_pays_for_everything() {
    let project = with_a_second_file(project!("pytest", "ty"));
    project.run("--include-coverage --completion 'test -f done'").exits(1);

    project.append("src/app/core.py", "add('a', 1)\n");
    let report = project.run("--format json").exits(1).json();
    let statuses: Vec<_> = report["gates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|gate| gate["status"].as_str().unwrap())
        .collect();
    assert_eq!(
        statuses,
        ["fail", "off", "deferred", "deferred", "deferred", "deferred", "off", "off"]
    );
    assert!(report["tests"].is_null() && report["coverage"].is_null());

    project.replace("src/app/core.py", "a + b\nadd('a', 1)", "a - b");
    project
        .run("")
        .exits(1)
        .says("test_add failed")
        .says("of the tests likeliest to fail")
        .says("Coverage: deferred");
    project.replace("src/app/core.py", "a - b", "a * b");
    project.run("").exits(1).says("assert 2 == 3");
    assert_eq!(project.read("other.log"), "x");
    project.run("check --include-coverage").exits(1).says("1/2 passing").omits("deferred");

    project.replace("src/app/core.py", "a * b", "a + b");
    project.write("done", "");
    project.run("").exits(0).says("2/2 passing");
}

#[test]
fn a_test_that_fails_only_alone_does_not_hold_the_loop() {
    let project = project!("pytest").python();
    project.write("tests/test_a.py", "import os\ndef test_a(): os.environ['READY'] = '1'\n");
    project.append("tests/test_core.py", "    assert __import__('os').environ['READY']\n");
    project.run("--only tests --completion 'test -f done'").exits(1);
    project.write("done", "");
    project.append("src/app/core.py", "# edited\n");
    project.run("").exits(1).says("likeliest to fail");
    project.run("").exits(0);
}

#[test]
fn every_runner_tries_the_failing_test_first() {
    let table = [
        (project!().rust(), "src/lib.rs"),
        (project!("go").go(), "core/core.go"),
        (project!("javascript").javascript("jest"), "src/core.js"),
        (project!("javascript").javascript("vitest"), "src/core.js"),
        (project!("javascript").javascript("node"), "src/core.js"),
    ];
    // The contract of the runners has each of them select a test.
    for (project, file) in first(1, table) {
        project.replace(file, "a + b", "a * b");
        project.run("--only tests").exits(1);
        project.replace(file, "a * b", "b * a");
        project.run("").exits(1).says("0/1 passing, 1 failing, of the tests likeliest to fail");
    }
}

#[test]
fn a_stall_is_seen_through_deferred_gates() {
    let project = project!("pytest", "ty").fixture("python-faulty");
    (0..3).for_each(|_| _ = project.run("").exits(1));
    project.run("").exits(4).says("Stalled");
}

#[test]
fn files_that_the_project_does_not_list_still_clear_the_cache() {
    let project = project!("pytest", "ty").python().committed();
    project.append(".gitignore", "ty.toml\n");
    project.write("ty.toml", "environment.extra-paths = [\"../far\", \"near\"]\n");
    project.sh("git init -q near");
    project.append("src/app/core.py", "from a import one\nfrom b import two\nadd(one, two)\n");
    for (file, name) in [("../far/a.py", "one"), ("near/b.py", "two")].repeat(2) {
        project.write("../far/a.py", "one = 1\n");
        project.write("near/b.py", "two = 2\n");
        project.run("--only errors").exits(0);
        project.write(file, format!("{name} = 'text'\n"));
        project.run("check --only errors").exits(1);
    }
    project.append("ty.toml", "rules.invalid-argument-type = \"ignore\"\n");
    project.run("check --only errors").exits(0);
}
