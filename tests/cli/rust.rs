//! Cargo's false greens, with `cargo test` and with nextest.

use crate::support::Project;

const TEST: &str = "tests/sums.rs";

/// A healthy crate for each runner that is installed.
fn with_each_runner() -> impl Iterator<Item = Project> {
    [&[][..], &["cargo-nextest"]].into_iter().filter_map(Project::with).map(Project::rust)
}

#[test]
fn a_run_that_proves_nothing_is_never_a_pass() {
    let table = [
        ("", 1, "no tests were found"),
        ("#[test]\n#[ignore]\nfn a() {}\n", 1, "no test"),
        (
            "#[test]\nfn a() {}\n#[test]\nfn b() { std::process::exit(0) }\n",
            3,
            "ended the process with 0",
        ),
        ("#[test]\nfn a() { std::process::abort() }\n", 1, "[TEST]"),
        ("#[test]\nfn a() { nowhere() }\n", 1, "cannot find function `nowhere`"),
    ];
    for project in with_each_runner() {
        for (tests, exit, cause) in table {
            project.write(TEST, tests);
            project.run("check --only tests").exits(exit).says(cause);
        }
    }
}

#[test]
fn doctests_run_under_either_runner() {
    for project in with_each_runner() {
        project.replace(
            "src/lib.rs",
            "pub fn",
            "/// ```\n/// assert_eq!(app::add(1, 1), 3);\n/// ```\npub fn",
        );
        (project
            .run("check")
            .exits(1)
            .says("1/2 passing")
            .says("src/lib.rs:1 - doctest src/lib.rs add failed"))
        .says("Rerun: cargo test -p app --doc add");
    }
}

#[test]
fn a_harness_of_the_projects_own_is_judged_by_its_exit() {
    for project in with_each_runner() {
        project.append("Cargo.toml", "[[test]]\nname = \"own\"\nharness = false\n");
        project.write("tests/own.rs", "fn main() { println!(\"all is well\") }\n");
        project.run("check --only tests").exits(0);
        project.write("tests/own.rs", "fn main() { std::process::exit(1) }\n");
        project.run("check --only tests").exits(1);
    }
}

#[test]
fn a_broken_build_is_an_error() {
    let table = [
        (
            "build.rs",
            "fn main() {\n    panic!(\"no protoc\");\n}\n",
            "build.rs:2 - the build script panicked: no protoc",
        ),
        ("Cargo.toml", "[package]\nname = \n", "[ERROR] Cargo.toml:2"),
        ("src/stray.rs", "fn broken( {\n", "[ERROR] src/stray.rs:1"),
        ("examples/show.rs", "fn main() { nowhere() }\n", "[ERROR] examples/show.rs:1"),
    ];
    for (file, content, finding) in table {
        let project = project!().rust();
        project.write(file, content);
        project.run("check").exits(1).says(finding);
    }
}

#[test]
fn a_cargo_that_cannot_work_is_unknown() {
    let project = project!().rust().var("CARGO_NET_OFFLINE", "true");
    project.append("Cargo.toml", "[dependencies]\nitoa = \"1\"\n");
    project.run("check").exits(3).says("cargo fetch");
    project.program("cargo", "echo 'all is well'");
    project.run("check").exits(3);
    project.var("PATH", "/nowhere").run("check").exits(3).says("not installed").says("rustup.rs");
}

#[test]
fn a_file_replaced_by_an_older_one_is_built_again() {
    let project = project!().rust();
    project.run("check").exits(0);
    project.replace("src/lib.rs", "a + b", "a * b");
    project.sh("touch -t 200001010000 src/lib.rs && cargo test -q");
    project.run("check").exits(1).says("sums adds failed");
    project.replace("src/lib.rs", "a * b", "a * c");
    project.sh("touch -t 200001010000 src/lib.rs");
    project.run("check --only errors").exits(1).says("cannot find value `c`");
}

#[test]
fn two_copies_never_share_a_build() {
    let project = project!().rust();
    let shared = project.outside.join("shared-target");
    let project = project.var("CARGO_TARGET_DIR", shared);
    project.sh("cp -R . ../copy");
    project.replace("../copy/src/lib.rs", "a + b", "a * b");
    project.run("check").exits(0);
    project.run("-C ../copy check").exits(1).says("sums adds failed");
}

#[test]
fn coverage_counts_neither_tests_nor_earlier_runs() {
    for tools in
        crate::support::first(1, [&["cargo-llvm-cov", "cargo-nextest"][..], &["cargo-llvm-cov"]])
    {
        let Some(project) = Project::with(tools).map(Project::rust) else { continue };
        let inline = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn one() {\n        assert_eq!(super::one(), 1);\n    }\n}\n";
        project.append("src/lib.rs", &format!("pub fn one() -> u32 {{\n    1\n}}\n{inline}"));
        project.run("check --only coverage").exits(0).says("100% (6 of 6 lines");
        project.replace(TEST, "app::add(1, 2)", "1 + 2");
        project
            .run("check --only coverage")
            .exits(1)
            .says("50% (3 of 6 lines")
            .says("not covered: 1-3");
    }
    project!()
        .rust()
        .run("check --include-coverage")
        .exits(3)
        .says("1/1 passing")
        .says("cargo install cargo-llvm-cov");
}

#[test]
fn a_workspace_is_measured_whole_from_a_member() {
    full_only!();
    let project = project!("cargo-llvm-cov").rust();
    project.append("Cargo.toml", "members = [\"crates/extra\"]\n");
    project.write(
        "crates/extra/Cargo.toml",
        "[package]\nname = \"extra\"\nversion = \"1.0.0\"\nedition = \"2021\"\n",
    );
    project.write(
        "crates/extra/src/lib.rs",
        "pub fn idle() {}\n#[test]\nfn fails() {\n    panic!(\"no\");\n}\n",
    );
    (project.run("-C crates/extra/src check --include-coverage").exits(1).says("1/2 passing"))
        .says("[TEST] crates/extra/src/lib.rs:4")
        .says("75% (3 of 4 lines");
}

#[test]
fn ignored_tests_are_counted_and_switched_off_files_are_parsed() {
    for project in with_each_runner() {
        project.append(TEST, "#[test]\n#[ignore]\nfn later() {}\n");
        project.run("check").exits(0).says("1/2 passing, 1 skipped");
        project.append("src/lib.rs", "#[cfg(windows)]\nmod other;\n");
        project.write("src/other.rs", "pub fn broken( {\n");
        project.run("check --only errors").exits(1).says("src/other.rs:1");
    }
}

#[test]
fn clippy_runs_where_it_is_configured() {
    let project = project!().rust();
    project.append(
        "src/lib.rs",
        "pub fn first(text: &str) -> char {\n    text.chars().next().unwrap()\n}\n",
    );
    project.run("check --only errors").exits(0).omits("clippy");
    project.append("Cargo.toml", "[lints.clippy]\nunwrap_used = \"deny\"\n");
    project
        .run("check --only errors")
        .exits(1)
        .says("src/lib.rs:5")
        .says("clippy::unwrap_used")
        .omits("cargo-check");
}

#[test]
fn rust_analyzer_is_never_the_only_judge() {
    let project = project!("rust-analyzer").rust();
    project.write("rust-analyzer.toml", "");
    project.append("src/lib.rs", "pub fn keep(text: String) -> String {\n    drop(text);\n    text\n}\npub fn one() -> u32 {\n    \"1\"\n}\n");
    project
        .run("check --only errors")
        .exits(1)
        .says("Errors: 2")
        .says("E0382")
        .warns("rust-analyzer: 1 error");
    project.program("rust-analyzer", "echo 'not installed for this toolchain' >&2; exit 1");
    project.write("src/lib.rs", "pub fn add(a: u32, b: u32) -> u32 { a + b }\n");
    project.run("check --only errors").exits(3).says("rust-analyzer exited with 1");
}
