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

impl Project {
    /// Adds enough files to a Python project for a round to check only some of them.
    pub fn with_many_modules(self) -> Self {
        for number in 0..12 {
            self.write(&format!("src/app/m{number}.py"), "VALUE: int = 1\n");
        }
        self
    }
}

#[rstest::rstest]
fn a_round_checks_the_edited_files_their_users_and_the_faulty_ones(
    #[values("", "--since HEAD")] since: &str,
) {
    let project = project!("pytest", "ty").python().with_many_modules();
    project.write("src/app/user.py", "from app.core import add\nadd(1, 2)\n");
    project.write("src/app/far.py", "from app.m2 import VALUE\nsize: int = VALUE\n");
    let project = project.committed();
    project.run(&format!("run Work --completion-promise DONE {since}")).exits(1);

    project.change("src/app/m1.py: = 1 => = '' ;; src/app/m2.py: int = 1 => str = ''");
    project
        .run("")
        .says("m1.py:1")
        .says("Tests: deferred")
        .says("The others are deferred")
        .omits("far.py");
    project.change("src/app/core.py: def add( => def add(c: int, ");
    project.run("").says("m1.py:1").says("user.py:2").says("0 resolved").omits("far.py");
    project.sh("git checkout src/app/core.py src/app/m1.py");
    project.run("").says("far.py:2").omits("The others are deferred");

    project.change("$ git checkout src/app/m2.py ;; src/app/core.py: a + b => a - b");
    project.run("").says("test_add failed");
    project.change("src/app/core.py: a - b => b - a");
    project.run("").says("test_add failed").says("Errors: deferred").omits("Errors: 0");
}

#[test]
fn a_result_for_some_files_is_reused_but_never_for_the_whole() {
    let project = project!("pytest", "ty").python().with_many_modules();
    project.write("src/app/far.py", "from app.m2 import VALUE\nsize: int = VALUE\n");
    project.write("ralph.yaml", "ralph: {daemon: false}");
    project.run("run Work --only errors --completion-promise DONE").exits(1);
    project.change("src/app/m1.py: = 1 => = '' ;; src/app/m2.py: int = 1 => str = ''");
    let misses = || {
        let log = project.run("--verbose").exits(1).says("m1.py:1").omits("far.py:2").stderr;
        log.matches("miss: ty").count()
    };
    assert_eq!(misses(), 1);
    misses();
    assert_eq!(misses(), 0);
    project.run("check --only errors").exits(1).says("far.py:2");
}

#[test]
fn gopls_shows_an_error_in_the_edited_package_and_then_one_elsewhere() {
    let project = project!("gopls");
    project.write("go.mod", "module app\n\ngo 1.22\n");
    for number in 0..12 {
        project.write(&format!("m{number}/m.go"), format!("package m{number}\n\nvar Value = 1\n"));
    }
    project.write("user/u.go", "package user\n\nimport \"app/m2\"\n\nvar Size int = m2.Value\n");
    let project = project.committed();
    project.run("run Work --only errors --completion-promise DONE").exits(1);

    project.change("m1/m.go: Value = 1 => Value int = \"\" ;; m2/m.go: = 1 => = \"\"");
    project.run("").exits(1).says("m1/m.go:3").says("The others are deferred");
    project.sh("git checkout m1");
    project.run("").exits(1).says("user/u.go:5").omits("m1/m.go:3");
}

#[test]
fn an_old_error_does_not_end_a_round_under_since() {
    let project = project!("pytest", "ty").python().with_many_modules();
    project.change("src/app/m1.py: = 1 => = ''");
    let project = project.committed();
    project.run("--since HEAD --completion 'test -f done'").exits(1);
    project.change("src/app/m1.py += # edited\n ;; done = ");
    project.run("").exits(0).says("1 old error");
}

#[test]
fn a_test_of_another_name_is_tried_ahead_of_the_suite() {
    let project = with_a_second_file(project!("pytest"));
    project.change("src/app/words.py = def greeting():\n    return 'Hello there'\n ;; \
        tests/test_mail.py = from app import words\ndef test_mail():\n    assert words.greeting() == 'Hello there'\n");
    project.run("run Work --only tests --completion-promise DONE").exits(1);
    project.change("src/app/words.py: Hello => Bye");
    project.run("").says("test_mail failed").says("0/1 passing, 1 failing, of the tests likeliest");
    assert_eq!(project.read("other.log"), "x");
}

#[test]
fn an_edit_whose_tests_were_deferred_still_chooses_the_likeliest_tests() {
    let project = with_a_second_file(project!("pytest", "ty")).with_many_modules();
    project.change("src/app/words.py = WORD = 'Hello'\n ;; \
        tests/test_words.py = from app import words\ndef test_word(): assert words.WORD == 'Hello'\n");
    project.run("run Work --completion-promise DONE").exits(1);
    project.change("src/app/words.py: Hello => Bye ;; src/app/m1.py: = 1 => = ''");
    project.run("").says("Tests: deferred");
    project.change("src/app/m1.py: = '' => = 1");
    project.run("").says("test_word failed").says("0/1 passing, 1 failing, of the tests likeliest");
}

#[test]
fn a_long_suite_stops_after_the_file_that_fails() {
    full_only!();
    let project = with_a_second_file(project!("pytest"));
    project.write(
        "tests/test_a.py",
        "import os, time\ndef test_a():\n    if os.path.exists('broken'):\n        time.sleep(5)\n        assert False\n",
    );
    project.run("--only tests --include-coverage --completion false").exits(1);
    project.write("broken", "");
    project
        .run("")
        .exits(1)
        .says("0/1 passing, 1 failing, of the tests")
        .says("Coverage: deferred");
    assert_eq!(project.read("other.log"), "x");
    project.run("check --only tests").exits(1).says("2/3 passing");
}

#[test]
fn a_failure_whose_file_was_renamed_is_still_reported() {
    let project = project!("pytest", "ty").python();
    project.change("src/app/core.py: a + b => a - b ;; tests/test_a.py = def test_a(): assert 0\n");
    project.run("--max-iterations 0").exits(1);
    project.sh("mv tests/test_a.py tests/test_b.py");
    project.run("").exits(1).says("test_b.py::test_a failed").says("test_add failed");
}

#[test]
fn renaming_one_failing_test_hides_no_other() {
    let project = project!("pytest").python();
    project.change("src/app/core.py: a + b => a - b ;; tests/test_a.py = def test_a(): assert 0\n");
    project.run("--only tests").exits(1);
    project.change("tests/test_a.py: test_a => test_b");
    project.run("").exits(1).says("test_a.py::test_b failed").says("test_add failed");
}

#[test]
fn a_slow_file_is_left_soon_after_its_first_failure() {
    let project = with_a_second_file(project!("pytest"));
    project.change("src/app/words.py = WORD = 'Hello'\n");
    project.write(
        "tests/test_words.py",
        "import time\nfrom app import words\n\
         def test_first(): assert words.WORD == 'Hello'\n\
         def test_slow(): time.sleep(0.6)\n\
         def test_last(): assert words.WORD.startswith('H')\n",
    );
    project.run("run Work --only tests --completion-promise DONE").exits(1);
    project.change("src/app/words.py: Hello => Bye");
    let output = project.run("").exits(1).says("test_first failed");
    output.says("of the tests likeliest").omits("test_last");
    project.change("src/app/words.py: Bye => Hello");
    project.run("").exits(1).says("5/5 passing");
}

#[test]
fn the_worker_leaves_nothing_running_and_a_crash_in_it_is_no_pass() {
    let project = project!("pytest").python();
    project.change("src/app/core.py: a + b => a - b");
    project.run("--only tests --max-iterations 0").exits(1);
    project.append(
        "src/app/core.py",
        "import subprocess\nopen('../pid', 'w').write(str(subprocess.Popen(['sleep', '60']).pid))\n",
    );
    project.run("").exits(1).says("of the tests likeliest to fail");
    crate::support::eventually("the test's child to end", || !project.is_running("../pid"));
    project.change("src/app/core.py = import os\nos._exit(0)\n");
    project.run("").exits(3);
}

#[test]
fn a_loop_replays_only_the_test_files_that_changed() {
    let project = project!("pytest").python();
    let log = project.sh("cd .. && echo $PWD/other.log");
    project.write(
        "tests/test_other.py",
        format!("def test_other():\n    assert open('{}', 'a').write('x')\n", log.trim()),
    );
    project.run("run Work --only tests").exits(1);
    project.change("src/app/core.py: a + b => b + a ;; tests/test_core.py: (1, 2) => (2, 1)");
    project.run("").exits(0).warns("Measuring the baseline's checks");
    assert_eq!(project.read("../other.log"), "xx");
}

/// The Django group of tools has coverage.py and no xdist, so moai-loop splits the suite itself.
#[rstest::rstest]
fn a_split_suite_counts_as_the_whole_one_does(#[values(true, false)] has_xdist: bool) {
    if has_xdist {
        full_only!();
    }
    let project = project!(if has_xdist { "pytest" } else { "django" }).python();
    project.change(
        ".gitignore += .venv\n ;; src/app/more.py = def one():\n    return 1\n ;; \
        tests/test_more.py = from app.more import one\ndef test_one():\n    assert one()\n",
    );
    let figures = || {
        let report = project.run("check --only tests,coverage --format json").exits(0).json();
        (report["tests"].clone(), report["coverage"].clone())
    };
    let whole = figures();
    project.write("ralph.yaml", "ralph: {parallel_tests: true}");
    assert_eq!(figures(), whole);

    // This passes only in the process that has run the other file.
    project.change(
        "tests/test_core.py +=     __import__('os').environ['READY'] = '1'\n ;; \
        tests/test_more.py +=     assert __import__('os').environ['READY']\n",
    );
    assert_eq!(figures(), whole);
    if !has_xdist {
        project
            .run("check --only tests")
            .exits(0)
            .says("since tests/test_more.py failed only under");
    }
    project.change("src/app/more.py: 1 => 0");
    project.run("check --only tests").exits(1).says("1/2 passing");
}
