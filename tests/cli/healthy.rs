//! Honest work raises no alarm, and an empty folder is not honest work.

#[test]
fn tests_listed_as_coverage_source_do_not_count() {
    let project = project!("pytest", "ty").python();
    project.append(
        "pyproject.toml",
        "[tool.coverage.run]\nbranch = true\nsource = [\"app\", \"tests\"]\n",
    );
    project.append("tests/test_core.py", "\n\ndef helper():\n    print(1)\n    print(2)\n");
    project.run("check --include-coverage").exits(0).says("100% (2 of 2 lines");
}

#[test]
fn a_checker_keeps_to_its_own_scope() {
    full_only!();
    let table = [
        ("pyright", "[tool.pyright]\ninclude = [\"src\"]\n"),
        ("basedpyright", "[tool.pyright]\nexclude = [\"**/test_*.py\"]\n"),
        ("ty", "[tool.ty.src]\ninclude = [\"src\"]\n"),
    ];
    for (checker, settings) in table {
        let project = project!("pytest", checker, "ruff").python();
        project.append("pyproject.toml", settings);
        project.append("tests/test_core.py", "    assert add('a', 'b') == 'ab'\n");
        project.run("check").exits(0).says("No checker looked at: tests/test_core.py");
    }
}

#[test]
fn a_log_written_into_the_tree_is_no_change() {
    let project = project!("pytest", "ty").python();
    project.append("tests/test_core.py", "    for name in ('run.log', 'src/out.txt', 'tests/last.json'):\n        open(name, 'a').write('x')\n");
    project.run("").exits(0).omits("made again");
}

#[test]
fn spaces_accents_and_a_subfolder_outside_git() {
    full_only!();
    let project = project!("pytest", "pyright", "ruff").moved_to("mon café (1) 100%").python();
    project.write("src/app/données été.py", "");
    project.run("-C src/app --include-coverage").exits(0).says("Ralph Loop: COMPLETE");
    project.write("src/app/données été.py", "print(nowhere)\n");
    project.run("-C tests check --only errors").exits(1).says("src/app/données été.py:1");

    let project = project!("cargo-llvm-cov", "cargo-nextest").moved_to("mon café").rust();
    project
        .run("-C src --include-coverage")
        .exits(0)
        .says("Coverage: 100%")
        .omits("No checker looked at");
}

#[test]
fn ignored_vendored_and_excluded_files_stay_out() {
    let project = project!("pytest", "ty").python().committed();
    project.append(".gitignore", "scratch/\n");
    project.write("ralph.yaml", "ralph: {exclude: [legacy/]}");
    for file in ["scratch/a.py", "legacy/a.py", "src/app/_vendor/a.py", "src/app/api_pb2.py"] {
        project.write(file, "print(nowhere)\n");
    }
    project
        .run("check --include-coverage")
        .exits(0)
        .says("Vendored, generated or excluded: legacy/a.py, src/app/_vendor/a.py");
    project.sh("git init -q inner");
    project.write("ralph.yaml", "ralph: {exclude: ['!_vendor']}");
    project
        .run("check --only errors")
        .exits(1)
        .says("src/app/_vendor/a.py:1")
        .says("excluded: inner/");
}

#[test]
fn nothing_to_measure_is_not_a_pass() {
    let project = project!();
    project.write("README.md", "Hello\n");
    project.run("check").exits(3).says("there is nothing to measure").says("point -C at one");
    project.run("").exits(3).omits("COMPLETE");
    project.write(
        "ralph.yaml",
        "ralph: {loop: {completion: {zero_errors: false, tests_pass: false}}}",
    );
    project.run("check").exits(3).says("No gate is enabled");
}

#[test]
fn a_file_in_a_folder_that_all_users_share_does_not_make_it_the_root() {
    let project = project!();
    project.write("../ralph.yaml", "ralph: {commands: {planted: touch ran}}\n");
    project.sh("chmod 1777 ..");
    project.run("check").exits(3).omits("planted");
    project.sh("chmod 755 ..");
    project.run("check --only planted").exits(0);
}
