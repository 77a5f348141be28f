//! The steps of the GitHub action, under bash.

use serde_json::json;

use crate::ci_output::read_back;
use crate::support::{Outcome, Project, REPOSITORY};

fn run_step(project: &Project, name: &str, vars: &[(&str, &str)]) -> Outcome {
    let step = read_back(project, &format!("step {REPOSITORY}/action.yml '{name}'"));
    let mut bash = project.command("bash");
    bash.args(["-eo", "pipefail", "-c", step.as_str().unwrap()]).envs(vars.iter().copied());
    Outcome::of(bash.spawn().unwrap())
}

#[test]
fn labels_allow_changes_and_are_never_read_as_shell() {
    let project = project!("reader");
    project.write("step.sh", "");
    project.program("moai-loop", "echo \"$@\"");
    let labels = json!(["moai-allow:test-changes", "x \"moai-allow:suppressions", "$(touch ran)"]);
    let labels = format!("{labels:#}");
    let run = |base: &str| {
        let vars = [
            ("ARGS", "--tests-report\n*.sh"),
            ("BASE", base),
            ("LABELS", &labels),
            ("PREFIX", "moai-allow:"),
        ];
        run_step(&project, "Check", &vars).exits(0).stdout
    };
    assert_eq!(
        run("abc"),
        "check --tests-report *.sh --since abc --integrity --allow test-changes\n"
    );
    assert_eq!(run(""), "check --tests-report *.sh\n");
}

#[test]
fn the_base_is_the_first_parent_only_of_githubs_own_merge() {
    let project = project!("reader").committed();
    project.program("moai-loop", "echo \"$@\"");
    project.sh(
        "git tag old && git checkout -qb topic && git commit -qm work --allow-empty && git checkout -q main && \
         git commit -qm landed --allow-empty && git checkout -q --detach && git merge -q --no-ff -m merge topic",
    );
    let commit = |name: &str| project.sh(&format!("git rev-parse {name}")).trim().to_owned();
    let base_for = |head: &str| {
        run_step(
            &project,
            "Check",
            &[("BASE", &commit("old")), ("PULL_REQUEST_HEAD", &commit(head))],
        )
    };
    base_for("topic").says(&format!("--since {}", commit("main")));
    // Here the pull request's own last commit is a merge, and that is what was checked out.
    base_for("HEAD").says(&format!("--since {}", commit("old")));
}

#[test]
fn a_released_binary_is_verified_and_installed_and_without_one_it_is_built() {
    let project = project!("reader");
    project.sh("rm ../bin/moai-loop");
    project.program("cargo", "echo \"cargo $*\"");
    project.program("uname", "[ $1 = -s ] && echo Darwin || echo arm64");
    let name = "moai-loop-aarch64-apple-darwin";
    let release = format!("releases/v{}", env!("CARGO_PKG_VERSION"));
    let root = project.root.to_str().unwrap();
    let install = |reference: &str| {
        let vars = [
            ("RELEASES", &format!("file://{root}/releases")[..]),
            ("GITHUB_ACTION_PATH", REPOSITORY),
            ("REF", reference),
            ("RUNNER_TEMP", root),
            ("GITHUB_PATH", &format!("{root}/path")),
        ];
        run_step(&project, "Install moai-loop", &vars)
    };
    install("v0").exits(0).says("cargo install --locked");

    project.write(&format!("{name}/moai-loop"), "#!/bin/sh\necho released");
    project.sh(&format!("chmod +x {name}/moai-loop"));
    project.sh(&format!(
        "mkdir -p {release} && tar -czf {release}/{name}.tar.gz {name} && cd {release} && shasum -a 256 *.gz >{name}.tar.gz.sha256"
    ));
    install("main").exits(0).says("cargo install --locked");
    install("v0").exits(0).omits("cargo");
    assert_eq!(project.sh("\"$(tail -n 1 path)/moai-loop\""), "released\n");

    project.sh(&format!("echo >>{release}/{name}.tar.gz"));
    install("v0").exits(1).says("FAILED");
}
