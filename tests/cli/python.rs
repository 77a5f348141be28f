//! pytest's false greens, and the project's own environment.

use crate::support::{Project, first, tools};

const TEST: &str = "tests/test_core.py";

/// An environment in the project that can see pytest.
pub fn make_venv(project: &Project) -> String {
    project.sh("python3 -m venv --without-pip .venv");
    let packages = project.sh("echo .venv/lib/python*/site-packages").trim().to_owned();
    let shared =
        project.sh(&format!("echo '{}'/pytest/lib/python*/site-packages", tools().display()));
    project.write(&format!("{packages}/shared.pth"), shared);
    packages
}

#[test]
fn a_run_that_proves_nothing_is_never_a_pass() {
    let table = [
        ("", 1, "no tests were found", "tests_pass: false"),
        (
            "import pytest\n@pytest.mark.skip\ndef test_a(): pass\n",
            1,
            "no test ran: 1 skipped",
            "removing its skip",
        ),
        (
            "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\n",
            3,
            "exited with 0 in tests/test_core.py::test_b",
            "ending the process",
        ),
        (
            "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('bye', 0)\n",
            3,
            "before all the tests had run",
            "ending the process",
        ),
        ("import os\nos._exit(0)\n", 3, "before any test ran", "python3 -m pytest"),
        ("import sys\ndef test_a(): sys.exit(0)\n", 1, "SystemExit: 0", "Rerun:"),
        (
            "import os\ndef test_a(): os.abort()\n",
            1,
            "was killed by signal 6 in tests/test_core.py::test_a",
            "Rerun:",
        ),
        (
            "import nowhere\ndef test_a(): pass\n",
            1,
            "could not be loaded: ModuleNotFoundError",
            "tests/test_core.py:1",
        ),
        (
            "import atexit, os\natexit.register(os._exit, 7)\ndef test_a(): pass\n",
            1,
            "exited with 7 though no test failed",
            "Rerun:",
        ),
        (
            "import atexit, os\natexit.register(os._exit, 0)\ndef test_a(): assert 0\n",
            1,
            "test_a failed",
            "Rerun:",
        ),
        ("def test_a(): input()\n", 1, "reading from stdin", "Rerun:"),
    ];
    for (tests, exit, cause, remedy) in first(5, table) {
        let project = project!("pytest").python();
        project.write(TEST, tests);
        project.run("check --only tests").exits(exit).says(cause).says(remedy);
    }
}

#[test]
fn a_broken_conftest_fails_and_a_hang_names_its_test() {
    full_only!();
    let project = project!("pytest").python();
    project.write("tests/conftest.py", "raise ValueError('no database')\n");
    project.run("check --only tests").exits(1).says("no database");
    project.sh("rm tests/conftest.py");
    project.write(TEST, "import time\ndef test_slow(): time.sleep(600)\n");
    project.write("ralph.yaml", "ralph: {timeout_seconds: 8}");
    project
        .run("check --only tests")
        .exits(3)
        .says("it was running tests/test_core.py::test_slow")
        .says("ralph.timeout_seconds");
}

#[test]
fn reports_lying_in_the_project_are_not_believed() {
    let project = project!("pytest").python();
    project.sh("PYTHONPATH=src python3 -m pytest -q --junitxml=junit.xml --cov=src --cov-report=lcov --cov-report=xml");
    project.append("pyproject.toml", "[tool.pytest.ini_options]\naddopts = \"--no-cov\"\n");
    project.run("check --only tests,coverage").exits(3).says("pytest-cov left no report");
    project.write(TEST, "import os\ndef test_a(): os._exit(0)\n");
    project.run("check --only tests").exits(3);
}

#[test]
fn coverage_is_compared_exactly_and_counts_files_never_imported() {
    let project = project!("pytest").python();
    // 2 + 1,069 of 1,260 lines is exactly 85%; 5,189 of 6,105 is 84.996%.
    let lines = |count: usize| (0..count).map(|n| format!("v{n} = 0\n")).collect::<String>();
    project.append(TEST, "    import app.used\n");
    for (used, unused, exit, shown) in
        [(1069, 189, 0, "85% (1071 of 1260"), (5187, 916, 1, "84.99% (5189 of 6105")]
    {
        project.write("src/app/used.py", lines(used));
        project.write("src/app/plain_folder/unused.py", lines(unused));
        project.run("check --only coverage").exits(exit).says(shown);
    }
}

#[test]
fn old_bytecode_does_not_hide_an_edit_that_keeps_size_and_time() {
    let project = project!("pytest").python();
    project.sh("PYTHONPATH=src python3 -m pytest -q && cp -p src/app/core.py ../old.py");
    project.replace("src/app/core.py", "a + b", "a - b");
    project.sh("touch -r ../old.py src/app/core.py && PYTHONPATH=src python3 -m pytest -q");
    project.run("check --only tests").exits(1).says("assert -1 == 3");
}

#[test]
fn an_installed_copy_is_not_what_gets_tested() {
    let project = project!("pytest").python();
    let packages = make_venv(&project);
    project.sh(&format!("cp -R src/app {packages}/"));
    project.replace("src/app/core.py", "a + b", "a - b");
    project.sh(".venv/bin/python -m pytest -q");
    project.run("check --only tests").exits(1).says("Rerun: .venv/bin/python -m pytest");

    project.write("tests/conftest.py", format!("import sys\nsys.path.insert(0, '{packages}')\n"));
    project
        .run("check --only tests")
        .exits(3)
        .says("which is not the project's copy")
        .says("pip install -e .");
}

#[test]
fn the_checkers_use_the_projects_interpreter() {
    for checker in ["pyright", "ty"] {
        let project = project!("pytest", checker).python();
        let packages = make_venv(&project);
        project.write(&format!("{packages}/only_here.py"), "VALUE = 1\n");
        project.write("src/app/user.py", "import only_here\n\nprint(only_here.VALUE)\n");
        project.append("pyproject.toml", &format!("[tool.{checker}]\n"));
        project.sh("mv .venv ../elsewhere");
        project.run("check --only errors").exits(1).says("only_here");
        let active = project.outside.join("elsewhere");
        project.var("VIRTUAL_ENV", active).run("check --only errors").exits(0);
    }
}

#[test]
fn missing_dependencies_are_not_the_codes_fault() {
    let project = project!("pytest", "ty").python();
    project.append(
        "pyproject.toml",
        "dependencies = [\"left-pad>=2\", \"pywin32; sys_platform == 'win32'\"]\n",
    );
    project.append("src/app/core.py", "import left_pad\n");
    project
        .run("check")
        .exits(3)
        .says("lacks left-pad>=2")
        .says("pip install 'left-pad>=2'`")
        .omits("pywin32")
        .omits("[ERROR]");
    project.write("uv.lock", "");
    project.run("check").exits(3).says("Run `uv sync`");

    let project = project!("pytest", "ty").python();
    project.append("pyproject.toml", "[dependency-groups]\ndev = [\"sphinx\", \"freezegun\"]\n");
    project.run("check").exits(0);
    project.append(TEST, "import freezegun\n");
    project.run("check").exits(3).says("lacks freezegun").omits("sphinx").omits("[ERROR]");
}

#[test]
fn a_missing_runner_or_a_broken_environment_is_unknown() {
    let project = project!("pytest").python();
    project.sh("python3 -m venv --without-pip .venv");
    project
        .run("check --only tests,coverage")
        .exits(3)
        .says("lacks pytest, pytest-cov")
        .says("pip install");
    project.sh("ln -sf /nowhere .venv/bin/python");
    project.run("check --only tests").exits(3).says("`.venv/bin/python`, does not work");
}

#[test]
fn source_that_changes_is_measured_again_once() {
    let project = project!("pytest").python();
    project.append(TEST, "    open('src/app/made.py', 'w').write('x = 1\\n')\n");
    project.run("check --only tests").exits(0).warns("it is made again");
    project.append(TEST, "    open('src/app/core.py', 'a').write('# more\\n')\n");
    project
        .run("check --only tests")
        .exits(3)
        .says("src/app/core.py kept changing")
        .says("ralph.exclude");
}

#[test]
fn parallel_workers_give_the_same_counts() {
    full_only!();
    let project = project!("pytest").python();
    project.append("pyproject.toml", "[tool.pytest.ini_options]\naddopts = \"-x -n 2\"\n");
    project.append(TEST, "def test_b(): assert 0\ndef test_c(): assert 0\n");
    project
        .run("check --only tests,coverage")
        .exits(1)
        .says("1/3 passing, 2 failing")
        .says("Coverage: 100%");
}

#[test]
fn a_keyword_filter_in_the_settings_hides_no_test() {
    let project = project!("pytest").python();
    project.append("pyproject.toml", "[tool.pytest.ini_options]\naddopts = \"-k 'not broken'\"\n");
    project.append(TEST, "def test_broken(): assert 0\n");
    project.run("check --only tests").exits(1).says("test_broken failed");
}

#[test]
fn coverage_keeps_to_the_modules_that_the_project_names() {
    let project = project!("pytest").python();
    project.append("pyproject.toml", "[tool.coverage.run]\nsource = [\"app\", \"cli\"]\n");
    project.write("src/cli.py", "a = 1\nb = 2\n");
    project.write("src/aside.py", "a = 1\n");
    project.run("check --only coverage").exits(1).says("50% (2 of 4 lines");
}

#[test]
fn a_skip_for_an_extra_hides_no_failure() {
    let project = project!("pytest").python();
    project.append(
        "pyproject.toml",
        "optional-dependencies.x = [\"absent\"]\n[tool.pytest.ini_options]\naddopts = \"-ra\"\n",
    );
    project.append(
        TEST,
        "def test_b(): __import__('pytest').importorskip('absent')\ndef test_c(): assert 0\n",
    );
    project.run("check --only tests").exits(1).says("test_c failed");
}

#[test]
fn mypy_runs_where_it_is_configured_and_its_cache_hides_nothing() {
    full_only!();
    let project = project!("pytest", "mypy", "ty").python();
    project.run("check --only errors").exits(0).says("Measured with: ty");
    project.append("pyproject.toml", "[tool.mypy]\nstrict = true\n");
    project.run("check --only errors").exits(0).says("Measured with: mypy");
    project.sh("cp -p src/app/core.py ../old.py");
    project.replace("src/app/core.py", "-> int", "-> str");
    project.sh("touch -r ../old.py src/app/core.py");
    project
        .run("check --only errors")
        .exits(1)
        .says("src/app/core.py:2 - Incompatible return value type")
        .says("(mypy return-value)");
    project.append("pyproject.toml", "strcit = true\n");
    project.run("check --only errors").exits(3).says("mypy cannot use its configuration");
    assert!(!project.has(".mypy_cache"));
}
