//! The runners, linters and environments that Python projects use.

use rstest::rstest;

use crate::support::Project;

pub fn django_app(project: &Project) {
    let settings = "INSTALLED_APPS = ['shop']\nSECRET_KEY = 'x'\n\
                    DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n";
    project.write("requirements.txt", "django\n");
    project.write("site_settings.py", settings);
    project.write(
        "manage.py",
        "import os\nfrom django.core.management import execute_from_command_line\n\
         os.environ['DJANGO_SETTINGS_MODULE'] = 'site_settings'\nexecute_from_command_line()\n",
    );
    project.write("shop/__init__.py", "");
    project.write(
        "shop/models.py",
        "from django.db import models\nclass Item(models.Model):\n    pass\n",
    );
    project.write(
        "shop/tests.py",
        "from django.test import TestCase\nfrom shop.models import Item\nclass Items(TestCase):\n    \
         def test_none(self):\n        self.assertEqual(Item.objects.count(), 0)\n",
    );
}

#[test]
fn djangos_runner_gives_results_coverage_and_a_rerun() {
    let project = project!("django");
    django_app(&project);
    project.run("check --only tests,coverage").exits(0).says("1/1 passing");
    project.replace("shop/tests.py", ", 0)", ", 1)");
    let rerun = "manage.py test --noinput shop.tests.Items.test_none";
    project.run("check --only tests").exits(1).says("shop/tests.py:5").says(rerun);
}

#[test]
fn pytest_takes_the_projects_arguments_and_coverage_needs_no_plugin() {
    let project = project!("django").python();
    project.append("tests/test_core.py", "import os, pytest\nassert os.environ['LEVEL']\n@pytest.mark.slow\ndef test_slow():\n    assert False\n");
    project.append(
        "src/app/core.py",
        "def two():\n    '''\n    >>> two()\n    2\n    '''\n    return 2\n",
    );
    let commands = "[testenv]\nsetenv = LEVEL=1\ncommands = pytest -m 'not slow' --cov app --cov-fail-under 90 {posargs}\n\
                    [testenv:doctest]\ncommands = pytest --doctest-modules src\n";
    project.write("tox.ini", commands);
    project
        .run("check --only tests,coverage")
        .exits(1)
        .says("2/2 passing")
        .says("75")
        .says("coverage_threshold: 90");
    project.replace("src/app/core.py", "return 2", "return 3");
    project.run("check --only tests").exits(1).says("app.core.two failed");
}

#[test]
fn doctests_that_no_script_runs_fail_only_in_a_changed_file() {
    let project = project!("pytest").python();
    project.write("src/app/old.py", "'''\n>>> 1  # doctest: +ELLIPSIS\n2\n'''\n");
    let project = project.committed();
    project.run("check --only tests").exits(0).says("were not counted");
    project.append("src/app/old.py", "# More.\n");
    project.run("check --only tests").exits(1);
}

#[rstest]
#[case::flake8(".flake8", "[flake8]\n", "F841")]
#[case::pylint(".pylintrc", "[MAIN]\ndisable = C\n", "unused-variable")]
fn a_linter_with_settings_runs_as_a_check(
    #[case] file: &str,
    #[case] settings: &str,
    #[case] code: &str,
) {
    let project = project!("django", "ty").python();
    project.write(file, settings);
    let project = project.committed();
    project.append("src/app/core.py", "\n\ndef idle():\n    unused = 1\n");
    project.run("check --only checks").exits(1).says("src/app/core.py:6").says(code);
}

#[test]
fn a_missing_requirement_matters_only_when_an_import_fails() {
    let project = project!("pytest").python();
    project.append("pyproject.toml", "dependencies = ['twine', 'some-framework']\n");
    project.run("check --only tests").exits(0);
    project.append("src/app/core.py", "import framework_by_another_name\n");
    project.run("check --only tests").exits(3).says("lacks some-framework");
}

#[test]
fn a_test_requirement_that_only_tox_names_is_asked_for() {
    let project = project!("pytest").python();
    project.write("tox.ini", "[testenv]\ndeps =\n    pytest\n    sybil\ncommands = pytest tests\n");
    project.write("tests/conftest.py", "import sybil\n");
    project.run("check --only tests").exits(3).says("lacks sybil");
}

/// Each manager makes an empty environment in its own place. Only there can `marker` be imported.
#[rstest]
#[case::uv("uv", "uv sync -q --offline", "uv run --offline")]
#[case::poetry("poetry", "poetry -q lock && poetry -q env use python3", "poetry run")]
#[case::pdm(
    "pdm",
    "pdm config -l venv.in_project false && pdm venv create python3 && pdm use -q --venv 3.11",
    "pdm run"
)]
#[case::pipenv("pipenv", "touch Pipfile && pipenv -q --python python3", "pipenv run")]
#[case::hatch(
    "hatch",
    "printf '[tool.hatch.envs.default]\\nskip-install = true\\n' >> pyproject.toml && hatch -q env create",
    "hatch run"
)]
fn the_environment_of_each_manager_is_found(
    #[case] manager: &str,
    #[case] create: &str,
    #[case] run: &str,
) {
    let project = project!("pytest", manager).var("PDM_CHECK_UPDATE", "0");
    project.write(
        "pyproject.toml",
        "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\n",
    );
    project.write(
        "test_app.py",
        "import unittest, marker\nclass A(unittest.TestCase):\n    def test_a(self): pass\n",
    );
    project.sh(create);
    project.sh(&format!(
        "touch \"$({run} python -c 'import site; print(site.getsitepackages()[0])')/marker.py\""
    ));
    project.run("check --only tests").exits(0).says("1/1 passing");
}

#[test]
fn a_named_conda_environment_is_found() {
    let project = project!("pytest", "micromamba");
    project.write("environment.yml", "name: shop\n");
    project.write(
        "test_app.py",
        "import unittest, marker\nclass A(unittest.TestCase):\n    def test_a(self): pass\n",
    );
    // The environment is real and empty. A Python is put into it without a download.
    project.sh("micromamba create -q -y --offline -r ~/conda -n shop && python3 -m venv --without-pip ~/conda/envs/shop");
    project.sh("cd ~/conda/envs/shop/lib/python*/site-packages && touch marker.py");
    project.run("check --only tests").exits(0).says("1/1 passing");
}
