//! Which test suites a package or a workspace has.

use camino::Utf8PathBuf;

use super::calls;
use super::environment::NodeEnv;
use super::manifest::Manifest;
use super::plain_runner::PlainRunner;
use super::runner::ScriptRunner;
use super::steps::{Frameworks, Steps};
use crate::declared::Invocation;
use crate::languages::Target;
use crate::languages::runner::{NoTests, TestSuite};
use crate::model::{TestRun, Unavailable};
use crate::project::Package;

/// The package's own suites. If its test script only calls its members' scripts, or it has none,
/// these are the suites of each member.
pub fn all<'a>(node: &'a NodeEnv, frameworks: Frameworks, target: Target) -> Vec<TestSuite<'a>> {
    if !is_split(node, frameworks, target) {
        return of_one(node, frameworks, target);
    }
    let mut dirs = node.members.clone();
    let rest = Package { inner: node.members.clone(), ..target.package.clone() };
    if (Target { package: &rest, ..target }).has_tests() {
        dirs.push(rest.dir);
    }
    let mut suites = Vec::new();
    for dir in &dirs {
        let package = target.package.beside(dir, dirs.iter().map(Utf8PathBuf::as_path));
        let member = Target { package: &package, ..target };
        match node.uninstalled.get(dir) {
            Some(obstacle) if member.has_tests() => {
                suites.push(TestSuite::unavailable(&package, obstacle.clone()))
            }
            _ => suites.extend(of_one(node, frameworks, member)),
        }
    }
    suites
}

/// The suites of the members that have tests, and of whose tests the root's script ran none.
pub fn unreached<'a>(
    node: &'a NodeEnv,
    frameworks: Frameworks,
    target: Target,
    root_run: &TestRun,
) -> Vec<TestSuite<'a>> {
    let mut suites = Vec::new();
    if is_split(node, frameworks, target) {
        return suites;
    }
    for dir in node.members.iter().filter(|dir| !node.uninstalled.contains_key(*dir)) {
        let has_run = root_run
            .cases
            .iter()
            .any(|case| case.path.as_ref().is_some_and(|path| path.starts_with(dir)));
        let package = target.package.beside(dir, []);
        let member = Target { package: &package, ..target };
        if !has_run && member.has_tests() && Manifest::in_dir(&member.dir()).test_script().is_some()
        {
            suites.extend(of_one(node, frameworks, member));
        }
    }
    suites
}

/// Whether a command of the project's is part of a test script, or runs the same tests as one.
pub fn include(node: &NodeEnv, target: Target, own: &Invocation) -> bool {
    let is_in_test_script = |own: &Invocation| {
        let Some(dir) = own.file.parent().filter(|dir| {
            own.file.ends_with("package.json") && !node.uninstalled.contains_key(*dir)
        }) else {
            return false;
        };
        let manifest = Manifest::in_dir(&target.tree.root.join(dir));
        manifest
            .test_script_name()
            .is_some_and(|name| calls::inline(&manifest.scripts, name).names.contains(&own.script))
    };
    let settings = |own: &'_ Invocation| {
        own.value_of(&["-c", "--config", "--project", "--selectProjects"]).map(str::to_owned)
    };
    let runs_the_same = |main: &Invocation| {
        main.dir == own.dir
            && main.command.typed_start() == own.command.typed_start()
            && settings(main) == settings(own)
            && (main.paths.is_empty() || !own.paths.is_empty())
            && own.paths.iter().all(|path| main.covers(path))
            && is_in_test_script(main)
    };
    is_in_test_script(own)
        || (own.is_test() && !own.needs_services && target.declared.iter().any(runs_the_same))
}

fn is_split(node: &NodeEnv, frameworks: Frameworks, target: Target) -> bool {
    let only_calls_members = |script: String| {
        let steps = Steps::of(frameworks, &script);
        steps.calls_members() && steps.framework_scripts().is_empty()
    };
    !node.members.is_empty()
        && Manifest::in_dir(&target.dir()).test_script().is_none_or(only_calls_members)
}

fn of_one<'a>(node: &'a NodeEnv, frameworks: Frameworks, target: Target) -> Vec<TestSuite<'a>> {
    let package = target.package;
    let manifest = Manifest::in_dir(&target.dir());
    let mut steps = manifest.test_script().map(|script| Steps::of(frameworks, &script));
    if target.has_tests()
        && steps.as_ref().is_none_or(Steps::calls_members)
        && steps.as_ref().is_none_or(|steps| steps.framework_scripts().is_empty())
    {
        steps = Some(Steps::of(frameworks, usual_command(node, frameworks, &manifest)));
    }
    let Some(steps) = steps else { return vec![TestSuite::new(package, NoTests)] };

    let rerun = target.pasteable(&format!(
        "{} run {}",
        node.manager,
        manifest.test_script_name().unwrap_or("test")
    ));
    let scripts = steps.framework_scripts();
    let is_alone = scripts.len() == 1;
    let mut suites = Vec::new();
    for (framework, script) in scripts {
        suites.push(TestSuite::new(
            package,
            ScriptRunner { node, framework, script, is_alone, rerun: rerun.clone() },
        ));
    }
    if suites.is_empty() {
        suites.push(match steps.plain_script() {
            Some(script) => TestSuite::new(package, PlainRunner { node, script, rerun }),
            None if steps.needs_services() => {
                let cause = format!("the tests of {package} need a browser or services");
                let remedy = format!("To run them anyway, put `ralph: {{tests: {{command: \"{rerun}\"}}}}` in ralph.yaml.");
                TestSuite::unavailable(package, Unavailable::new(cause, remedy))
            }
            None => TestSuite::new(package, NoTests),
        });
    }
    suites
}

/// How the tests of a package that has no script for them are run.
fn usual_command(node: &NodeEnv, frameworks: Frameworks, manifest: &Manifest) -> &'static str {
    let mut programs =
        frameworks.iter().filter_map(|framework| framework.package()).chain(["ava", "tap"]);
    match programs.find(|program| manifest.declares(program) && *program != "bun") {
        Some(program) => program,
        None if node.manager == "bun" => "bun test",
        None => "node --test",
    }
}
