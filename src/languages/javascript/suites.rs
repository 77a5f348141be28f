//! Which test scripts a package or a workspace has, and which framework each one starts.

use camino::Utf8PathBuf;

use super::environment::NodeEnv;
use super::framework::Framework;
use super::manifest::Manifest;
use super::runner::ScriptRunner;
use super::script::TestScript;
use crate::languages::Target;
use crate::languages::runner::{NAME_A_COMMAND, NoTests, TestSuite};
use crate::model::{TestRun, Unavailable};
use crate::project::Package;
use crate::text::{self, regex};

type Frameworks = &'static [&'static dyn Framework];

/// The package's own suite. If its test script only calls its members' scripts, or it has none,
/// there is a suite for each member.
pub fn all<'a>(node: &'a NodeEnv, frameworks: Frameworks, target: Target) -> Vec<TestSuite<'a>> {
    if !is_split(node, target) {
        return vec![suite(node, frameworks, target)];
    }
    let mut dirs = node.members.clone();
    let rest = Package { inner: node.members.clone(), ..target.package.clone() };
    if (Target { package: &rest, ..target }).has_tests() {
        dirs.push(rest.dir);
    }
    let mut suites = Vec::new();
    for dir in &dirs {
        let package = target.package.beside(dir, dirs.iter().map(Utf8PathBuf::as_path));
        suites.push(suite(node, frameworks, Target { package: &package, ..target }));
    }
    suites
}

/// The members that have tests and a known framework, and of whose tests the root's script ran
/// none.
pub fn unreached<'a>(
    node: &'a NodeEnv,
    frameworks: Frameworks,
    target: Target,
    root_run: &TestRun,
) -> Vec<TestSuite<'a>> {
    let mut suites = Vec::new();
    if is_split(node, target) {
        return suites;
    }
    for dir in &node.members {
        let has_run = root_run
            .cases
            .iter()
            .any(|case| case.path.as_ref().is_some_and(|path| path.starts_with(dir)));
        let package = target.package.beside(dir, []);
        let member = Target { package: &package, ..target };
        if !has_run && member.has_tests() && manifest(member).test_script().is_some() {
            suites.push(suite(node, frameworks, member));
        }
    }
    suites.retain(|suite| suite.runner.is_ok());
    suites
}

fn is_split(node: &NodeEnv, target: Target) -> bool {
    let calls_members = regex!(
        r"(?x)
        ^( npm\ .*(--workspaces|-ws)\b | pnpm\ .*(-r|--recursive)\b | yarn\ workspaces\ 
         | (npx\ )?(turbo|lerna|nx)\  ) [^&|;]* $"
    );
    let only_calls_members =
        |script: String| calls_members.is_match(&script) && !script.contains(['&', ';']);
    !node.members.is_empty() && manifest(target).test_script().is_none_or(only_calls_members)
}

fn manifest(target: Target) -> Manifest {
    Manifest::read(&target.read("package.json")).unwrap_or_default()
}

fn suite<'a>(node: &'a NodeEnv, frameworks: Frameworks, target: Target) -> TestSuite<'a> {
    let package = target.package;
    let manifest = manifest(target);
    let text = match manifest.test_script() {
        Some(text) => text,
        None if !target.has_tests() => return TestSuite::new(package, NoTests),
        None => {
            let mut programs = frameworks.iter().filter_map(|framework| framework.package());
            let declared = programs.find(|program| manifest.declared().any(|name| name == program));
            declared.unwrap_or("node --test").to_owned()
        }
    };
    if let [(framework, script)] = &starts(frameworks, &text)[..] {
        return TestSuite::new(
            package,
            ScriptRunner { node, framework: *framework, script: script.clone() },
        );
    }
    let names = text::list(frameworks.iter().map(|framework| framework.name()), usize::MAX);
    let cause = format!(
        "the test script of {package}, `{}`, does not start exactly one of {names}",
        text::clip(&text, 120)
    );
    let unknown_script = Unavailable::new(cause, NAME_A_COMMAND);
    TestSuite::unavailable(package, node.obstacle.clone().unwrap_or(unknown_script))
}

/// Each place where a script starts a framework.
fn starts(frameworks: Frameworks, script: &str) -> Vec<(&'static dyn Framework, TestScript)> {
    let mut found = Vec::new();
    for framework in frameworks {
        let scripts = TestScript::find(script, framework.start_pattern());
        found.extend(scripts.into_iter().map(|script| (*framework, script)));
    }
    found
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::languages::javascript::FRAMEWORKS;

    #[rstest]
    #[case(
        r#""test": "TZ=UTC vitest --coverage --watch --dir 'a;b'""#,
        "TZ=UTC vitest --dir 'a;b' -X"
    )]
    #[case(
        r#""test": "tsc && jest -u --config u.js && eslint .""#,
        "tsc && jest --config u.js -X && eslint ."
    )]
    #[case(
        r#""test": "node --import tsx --test --watch t/*.ts""#,
        "node --import tsx --test t/*.ts -X"
    )]
    #[case(
        r#""test": "node --trace node_modules/.bin/jest""#,
        "node --trace node_modules/.bin/jest -X"
    )]
    #[case(
        r#""pretest": "make", "test": "npm run u -- -s", "u": "vitest run""#,
        "(make) && vitest run -s -X"
    )]
    #[case(r#""test": "jest --coverageReporters text html --silent""#, "jest --silent -X")]
    #[case(r#""test": "ava --config jest-like.js""#, "")]
    #[case(r#""test": "npm test""#, "")]
    fn flags_reach_the_framework_and_the_script_keeps_its_own(
        #[case] scripts: &str,
        #[case] expected: &str,
    ) {
        let manifest = Manifest::read(&format!("{{\"scripts\": {{{scripts}}}}}")).unwrap();
        let mut rewritten = String::new();
        for (framework, mut script) in starts(FRAMEWORKS, &manifest.test_script().unwrap()) {
            script.remove_flags(framework.unwanted_flags());
            script.append(["-X"]);
            rewritten += &script.to_string();
        }
        assert_eq!(rewritten.trim(), expected);
    }

    #[test]
    fn every_pattern_is_a_regular_expression() {
        for framework in FRAMEWORKS {
            regex::Regex::new(framework.start_pattern()).unwrap();
            regex::Regex::new(framework.unwanted_flags()).unwrap();
        }
    }
}
