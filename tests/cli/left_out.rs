//! A changed file that the usual checks leave out is never a pass.

#[test]
fn a_rust_module_is_checked_with_the_feature_that_it_needs() {
    let project = project!().rust();
    project.append("Cargo.toml", "[features]\njson = []\nnightly = []\n");
    project.replace("src/lib.rs", "pub fn", "#![cfg_attr(feature = \"nightly\", feature(test))]\n#[cfg(feature = \"json\")]\npub mod json;\npub fn");
    project.write("src/json.rs", "pub const SIZE: u32 = 1;\n");
    let project = project.committed();
    project.write("src/json.rs", "pub const SIZE: u32 = 2;\n");
    project.run("check --only errors").exits(0);
    project.write("src/json.rs", "pub const SIZE: u32 = \"two\";\n");
    project.run("check --only errors").exits(1).says("src/json.rs:1").says("--features=json");
    project.sh("git checkout -q . && echo 'pub fn f() {}' > src/stray.rs");
    project
        .run("check --only errors")
        .exits(3)
        .says("src/stray.rs has changed, and nothing could check it");
}

#[test]
fn a_go_file_is_checked_with_its_tags() {
    let project = project!("go").go();
    project.write("core/extra.go", "//go:build extra\n\npackage core\n\nvar Size int = 1\n");
    let project = project.committed();
    project.replace("core/extra.go", "= 1", "= 2");
    project.run("check --only errors").exits(0);
    project.replace("core/extra.go", "= 2", "= \"two\"");
    project.run("check --only errors").exits(1).says("core/extra.go:5");
    full_only!();
    project.sh("git checkout -q .");
    project.write("core/path_windows.go", "package core\n\nvar Separator int = \"\\\\\"\n");
    project.run("check --only errors").exits(1).says("core/path_windows.go:3");
}

#[test]
fn a_component_that_no_tool_reads_is_unknown() {
    let project = project!("node").javascript("node").committed();
    project.write("src/App.vue", "<template></template>\n");
    project
        .run("check --only errors")
        .exits(3)
        .says("src/App.vue has changed")
        .says("ralph.checkers");
}
