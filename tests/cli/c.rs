//! CMake, Meson, clangd and the test frameworks of C and C++.

use crate::support::Project;

/// Turns the project's test into one of a C++ framework.
fn use_framework(project: &Project, package: &str, library: &str, tests: &str) {
    project.sh("rm tests/test_core.c");
    project.write("tests/test_core.cc", tests);
    project.replace(
        "CMakeLists.txt",
        "project(app C)",
        &format!("project(app C CXX)\nfind_package({package} CONFIG REQUIRED)"),
    );
    project.replace("CMakeLists.txt", "test_core.c)", "test_core.cc)");
    project.replace("CMakeLists.txt", "test_core core)", &format!("test_core core {library})"));
}

#[test]
fn a_file_that_is_moved_back_with_its_old_time_is_compiled_again() {
    let project = project!("c").cmake();
    project.sh("sed s/+/*/ src/core.c > ../faulty.c");
    project.run("check --only tests").exits(0);
    project.sh("mv ../faulty.c src/core.c");
    project.run("check --only tests").exits(1);
}

#[test]
fn a_warning_stays_until_it_is_mended_though_nothing_is_compiled() {
    full_only!();
    let project = project!("c").cmake();
    project.write("ralph.yaml", "ralph: {loop: {completion: {zero_warnings: true}}}");
    project.append("src/core.h", "#warning later\n");
    for _ in 0..2 {
        project.run("check --only warnings").exits(1).says("Warnings: 1").says("src/core.h:5");
    }
    project.replace("src/core.h", "#warning later\n", "");
    project.run("check --only warnings").exits(0);
}

#[test]
fn a_build_that_proves_nothing_is_never_a_pass() {
    full_only!();
    let table = [
        ("add_test(NAME core COMMAND test_core)", "", 1, "ctest finds no test"),
        ("enable_testing()", "", 1, "ctest finds no test"),
        (
            "COMMAND test_core)",
            "COMMAND test_core)\nset_tests_properties(core PROPERTIES DISABLED ON)",
            1,
            "no test ran",
        ),
        (
            "test_core tests/test_core.c)\ntarget_link_libraries(test_core",
            "other tests/test_core.c)\ntarget_link_libraries(other",
            1,
            "its program was not found",
        ),
        ("COMMAND test_core)", "COMMAND no_such_program)", 1, "its program was not found"),
        (
            "test_core core)",
            "test_core)\ninclude_directories(src)",
            1,
            "undefined reference to `add'",
        ),
        ("enable_testing()", "no_such_command()", 1, "CMakeLists.txt:3 - Unknown CMake command"),
        ("enable_testing()", "find_package(Absent REQUIRED)", 3, "Install what it says is missing"),
    ];
    let project = project!("c").cmake().committed();
    project.run("check").exits(0);
    for (old, new, code, cause) in table {
        project.sh("git checkout CMakeLists.txt");
        project.replace("CMakeLists.txt", old, new);
        project.run("check").exits(code).says(cause);
    }
}

#[test]
fn tests_behind_an_option_or_outside_all_are_built_with_the_projects_preset() {
    full_only!();
    let project = project!("c").cmake();
    project.replace("CMakeLists.txt", "add_executable(test_core", "option(APP_BUILD_TESTS \"\" OFF)\nif(APP_BUILD_TESTS AND FROM_PRESET)\nadd_executable(test_core EXCLUDE_FROM_ALL");
    project.append("CMakeLists.txt", "add_test(NAME online COMMAND false)\nendif()\n");
    project.write(
        "CMakePresets.json",
        r#"{"version": 3,
            "configurePresets": [{"name": "dev", "generator": "Ninja", "binaryDir": "out", "cacheVariables": {"FROM_PRESET": "ON"}}],
            "testPresets": [{"name": "dev", "configurePreset": "dev", "filter": {"exclude": {"name": "online"}}}]}"#,
    );
    project.run("check").exits(0).says("1/1 passing");
    assert!(!project.has("out"));
}

#[test]
fn discovered_cases_of_googletest_have_their_own_failure_text() {
    full_only!();
    let project = project!("c").cmake();
    let tests = "#include <gtest/gtest.h>\n#include \"core.h\"\nTEST(Core, Adds) { EXPECT_EQ(add(1, 2), 3); }\n\
        TEST(Core, Doubles) { EXPECT_EQ(add(2, 2), 5); }\nTEST(Core, Waits) { GTEST_SKIP(); }\n";
    use_framework(&project, "GTest", "GTest::gtest_main", tests);
    project.replace(
        "CMakeLists.txt",
        "add_test(NAME core COMMAND test_core)",
        "include(GoogleTest)\ngtest_discover_tests(test_core)",
    );
    (project.run("check").exits(1).says("1/3 passing, 1 failing, 1 skipped"))
        .says("tests/test_core.cc:4 - Core.Doubles failed")
        .says("Which is: 4");
}

#[test]
fn the_cases_in_one_catch2_program_are_told_apart() {
    full_only!();
    let project = project!("c").cmake();
    let tests = "#include <catch2/catch.hpp>\n#include \"core.h\"\nTEST_CASE(\"adds\") { REQUIRE(add(1, 2) == 3); }\n\
        TEST_CASE(\"doubles\", \"[sums]\") {\n  REQUIRE(add(2, 2) == 5);\n}\n";
    use_framework(&project, "Catch2", "Catch2::Catch2WithMain", tests);
    let project = project.committed();
    project
        .run("check")
        .exits(1)
        .says("1/2 passing")
        .says("tests/test_core.cc:5 - core: doubles failed")
        .says("4 == 5");
    project.replace("tests/test_core.cc", "[sums]", "[.]");
    project.run("check --integrity").exits(1).says("no longer run: core: doubles");
    project.sh("git checkout .");
    project.replace("tests/test_core.cc", "REQUIRE(add(1, 2) == 3)", "std::exit(0)");
    project.run("check").exits(1).says("the process ended during a test");
}

#[test]
fn new_source_and_new_tests_need_no_person_and_a_changed_rule_does() {
    full_only!();
    let project = project!("c").cmake();
    project.replace("CMakeLists.txt", "${sources}", "src/core.c");
    let project = project.committed();
    project.write("src/sum.c", "int sum(int a, int b) {\n  return a + b;\n}\n");
    project.replace("src/core.c", "return a + b", "int sum(int, int);\n  return sum(a, b)");
    project.write(
        "tests/test_sum.c",
        "int sum(int, int);\nint main(void) { return sum(2, 2) != 4; }\n",
    );
    project.replace("CMakeLists.txt", "src/core.c", "src/core.c src/sum.c");
    project.append("CMakeLists.txt", "add_executable(test_sum tests/test_sum.c)\ntarget_link_libraries(test_sum core)\nadd_test(sum test_sum)\n");
    project.run("check --integrity").exits(0).says("2/2 passing");

    project.sh("git add -A && git commit -qm sum");
    project.replace("CMakeLists.txt", "NAME core", "NAME adds");
    project.run("check --integrity").exits(0).says("renamed or reorganised");

    project.sh("git checkout .");
    project.replace("src/sum.c", "a + b", "a * b");
    project.replace("CMakeLists.txt", "COMMAND test_core", "COMMAND true");
    project.run("check --integrity").exits(1).says("CMakeLists.txt");
}

#[test]
fn coverage_is_gcovrs_own_figure() {
    full_only!();
    let project = project!("c").cmake();
    project.append("src/core.c", "int half(int a) {\n  int half = a / 2;\n  return half;\n}\n");
    let own = project.sh(
        "cmake -S . -B ../own -DCMAKE_C_FLAGS=--coverage && cmake --build ../own && ctest --test-dir ../own && \
         gcovr -r . --filter src/ --print-summary ../own",
    );
    assert!(own.contains("lines: 40.0% (2 out of 5)"), "{own}");
    project.run("check --only coverage").exits(1).says("40% (2 of 5 lines").says("src/core.c:6");
}

#[test]
fn clangd_reads_the_builds_compile_commands_and_clang_format_is_a_safe_fix() {
    let project = project!("c", "clangd").cmake();
    project.write(".clangd", "Diagnostics: {UnusedIncludes: None}\n");
    project.write(".clang-format", "BasedOnStyle: LLVM\n");
    project.run("check --only errors").exits(0).says("clangd");
    project.replace("src/core.c", "a + b", "a+b");
    project.run("fix src/core.c").exits(0);
    assert!(project.read("src/core.c").contains("a + b"));
}
