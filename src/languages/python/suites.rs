//! Which runner a Python package's tests are for.

use super::discovery::{self, Discovery};
use super::environment::PythonEnv;
use super::pytest::Pytest;
use super::pytest_commands;
use super::test_script::TestScript;
use super::unittest::Unittest;
use super::worker::Worker;
use crate::declared::Invocation;
use crate::languages::Target;
use crate::languages::runner::{NoTests, TestSuite};

pub fn all<'a>(target: Target, python: &'a PythonEnv, worker: &'a Worker) -> Vec<TestSuite<'a>> {
    let package = target.package;
    if let Some(script) = own_script(target, python) {
        return vec![TestSuite::new(package, script)];
    }
    let declares_pytest = main_command(target).is_some_and(|own| own.is_of("pytest"));
    match Discovery::of(target) {
        Some(discovery)
            if !python.has_pytest || (discovery.differs_from_pytest && !declares_pytest) =>
        {
            vec![TestSuite::new(package, Unittest { python, discovery })]
        }
        _ if !python.has_pytest
            && !declares_pytest
            && let Some(runner) = TestScript::installed(python) =>
        {
            vec![TestSuite::new(package, runner)]
        }
        _ if !python.has_pytest && !target.has_tests() => vec![TestSuite::new(package, NoTests)],
        _ => {
            let commands = pytest_commands::all(target).into_iter();
            commands.map(|own| TestSuite::new(package, Pytest { python, own, worker })).collect()
        }
    }
}

/// Whether `all` runs the tests that this command of the project's would run.
pub fn include(target: Target, python: &PythonEnv, own: &Invocation) -> bool {
    if !own.is_test() || own.needs_services {
        return false;
    }
    if own_script(target, python).is_some() {
        return main_command(target).is_none_or(|main| main.command.name == own.command.name);
    }
    if own.is_of("pytest") { pytest_commands::include(target, own) } else { !own.is_of("behave") }
}

fn main_command<'a>(target: Target<'a>) -> Option<&'a Invocation> {
    target.declared.iter().find(|own| own.is_test() && !own.needs_services)
}

fn own_script<'a>(target: Target, python: &'a PythonEnv) -> Option<TestScript<'a>> {
    let is_for_pytest = discovery::has_pytest_settings(target)
        || target.test_files().any(|path| path.ends_with("conftest.py"));
    if python.has_pytest
        && is_for_pytest
        && !main_command(target).is_some_and(|own| own.is_of("django"))
    {
        return None;
    }
    match main_command(target) {
        // These runners do for unittest's tests what unittest does.
        Some(own) if ["nose2", "stestr", "trial"].iter().any(|runner| own.is_of(runner)) => None,
        Some(own) => TestScript::declared(target, python, own),
        None => TestScript::usual(target, python),
    }
}
