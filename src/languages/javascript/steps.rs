//! Takes a test script apart into the suites that it runs.

use std::ops::Range;

use super::framework::Framework;
use super::script::TestScript;
use crate::config::catalog::Purpose;
use crate::declared::{self, Recognised};
use crate::syntax::shell;
use crate::text::regex;

pub type Frameworks = &'static [&'static dyn Framework];

/// What one command of the script is for.
enum Step {
    Framework(&'static dyn Framework),
    /// Any other program. It may run tests, or set them up.
    Other,
    /// It runs the test scripts of a workspace's members.
    CallsMembers,
    /// A build or the like, which the tests may need.
    Prepares,
    /// It needs a browser or a server, and is not run.
    Services,
    /// A check, which is measured apart, or something that is never run.
    LeftOut,
}

pub struct Steps {
    script: String,
    steps: Vec<(Range<usize>, Step)>,
}

impl Steps {
    pub fn of(frameworks: Frameworks, script: &str) -> Self {
        // A formatter at the end of a pipe would hide the TAP, and the exit status with it.
        let script = regex!(r"\s*\|\s*(tap-\w+|faucet|colortape|tapzero)\b[^&;|)]*")
            .replace_all(script, " ")
            .into_owned();
        let mut steps = Vec::new();
        for command in
            shell::commands(&script).into_iter().filter(|command| !command.is_substituted)
        {
            let words = shlex::split(&command.words.join(" ")).unwrap_or(command.words);
            if let Some(recognised) = declared::recognise(&words) {
                steps.push((
                    command.range.clone(),
                    step(frameworks, &script[command.range], &recognised),
                ));
            }
        }
        Self { script, steps }
    }

    pub fn calls_members(&self) -> bool {
        self.steps.iter().any(|(_, step)| matches!(step, Step::CallsMembers))
    }

    pub fn needs_services(&self) -> bool {
        self.steps.iter().any(|(_, step)| matches!(step, Step::Services))
    }

    /// A script for each command that starts a framework. Each keeps what sets its tests up, and
    /// the last keeps whatever follows too.
    pub fn framework_scripts(&self) -> Vec<(&'static dyn Framework, TestScript)> {
        let last = self.steps.iter().rposition(|(_, step)| matches!(step, Step::Framework(_)));
        let mut scripts = Vec::new();
        for (own, (_, step)) in self.steps.iter().enumerate() {
            let Step::Framework(framework) = step else { continue };
            let (text, range) = self.keeping(own, |index, step| match step {
                Step::Framework(_) => index == own,
                Step::Other | Step::Prepares => index < own || Some(own) == last,
                Step::CallsMembers | Step::Services | Step::LeftOut => false,
            });
            scripts.extend(
                TestScript::at(&text, range, framework.start_pattern())
                    .map(|script| (*framework, script)),
            );
        }
        scripts
    }

    /// The script without what is left out, if anything remains that may run tests. ava and tap are
    /// asked for TAP.
    pub fn plain_script(&self) -> Option<String> {
        // Beside tests in a browser, a program that does not look like a test only sets those up.
        let may_be_test = |text: &str| {
            !self.needs_services()
                || regex!(r"test|spec|\b(ava|tape?|uvu|jasmine|qunit)\b").is_match(text)
        };
        let first = self.steps.iter().position(|(range, step)| {
            matches!(step, Step::Other) && may_be_test(&self.script[range.clone()])
        })?;
        let (mut text, _) =
            self.keeping(first, |_, step| matches!(step, Step::Other | Step::Prepares));
        for command in shell::commands(&text).into_iter().rev() {
            let flags = match declared::recognise(&command.words)
                .map(|found| found.typed_start())
                .as_deref()
            {
                Some([program]) if program == "ava" => " --tap",
                Some([program]) if program == "tap" => " --reporter=tap",
                _ => continue,
            };
            let unwanted = regex!(
                r" (--(watch|update-snapshots|snapshot|verbose|tap|fail-fast|bail)|-[uwb]|(-R|--reporter)[ =]?\w+)\b"
            );
            let rewritten =
                format!("{}{flags}", unwanted.replace_all(&text[command.range.clone()], ""));
            text.replace_range(command.range, &rewritten);
        }
        Some(text)
    }

    /// The script with `true` in place of each other step, and where the step `own` is in that.
    fn keeping(
        &self,
        own: usize,
        is_kept: impl Fn(usize, &Step) -> bool,
    ) -> (String, Range<usize>) {
        let mut text = String::new();
        let mut own_range = 0..0;
        let mut copied = 0;
        for (index, (range, step)) in self.steps.iter().enumerate() {
            text += &self.script[copied..range.start];
            let start = text.len();
            text += if is_kept(index, step) { &self.script[range.clone()] } else { "true" };
            if index == own {
                own_range = start..text.len();
            }
            copied = range.end;
        }
        (text + &self.script[copied..], own_range)
    }
}

fn step(frameworks: Frameworks, text: &str, command: &Recognised) -> Step {
    let calls_members = regex!(
        r"^(npx )?((turbo|lerna|nx) |yarn workspaces? |(npm|pnpm|bun) .*(--workspaces?|-ws?|-r|--recursive|--filter|-F)\b)"
    );
    let is_build = command.name == "tsc"
        && !command.args.iter().any(|word| word.eq_ignore_ascii_case("--noEmit"));
    let started = frameworks
        .iter()
        .find(|framework| TestScript::at(text, 0..text.len(), framework.start_pattern()).is_some());
    match command.purpose() {
        _ if calls_members.is_match(text) && text.contains("test") => Step::CallsMembers,
        _ if is_build => Step::Prepares,
        Purpose::Services => Step::Services,
        Purpose::Checks | Purpose::Formats | Purpose::Acts => Step::LeftOut,
        // By itself, yarn installs.
        _ if command.rewrites_files() || text == "yarn" => Step::LeftOut,
        Purpose::Helps if !matches!(command.start[0].as_str(), "make" | "pnpm" | "yarn") => {
            Step::Prepares
        }
        _ if let Some(framework) = started => Step::Framework(*framework),
        Purpose::Helps if !text.contains("test") => Step::Prepares,
        _ => Step::Other,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::languages::javascript::FRAMEWORKS;

    #[rstest]
    #[case("TZ=UTC vitest --coverage --watch --dir 'a;b'", &["TZ=UTC vitest --dir 'a;b' -X"])]
    #[case("tsc && jest -u --config u.js && eslint --fix .", &["tsc && jest --config u.js -X  && true"])]
    #[case("node --import tsx --test --watch t/*.ts", &["node --import tsx --test t/*.ts -X"])]
    #[case("node --trace node_modules/.bin/jest --onlyChanged", &["node --trace node_modules/.bin/jest -X"])]
    #[case("jest --coverageReporters text html --silent", &["jest --silent -X"])]
    #[case("rimraf jest && mocha a; jest b && codecov", &["rimraf jest && mocha a -X ; true && true", "rimraf jest && true; jest b -X  && true"])]
    #[case("ava --config jest-like.js", &[])]
    fn flags_reach_each_framework_and_the_script_keeps_its_own(
        #[case] script: &str,
        #[case] expected: &[&str],
    ) {
        let mut rewritten = Vec::new();
        for (framework, mut script) in Steps::of(FRAMEWORKS, script).framework_scripts() {
            script.remove_flags(framework.unwanted_flags());
            script.append(["-X"]);
            rewritten.push(script.to_string().trim().to_owned());
        }
        assert_eq!(rewritten, expected);
    }

    #[rstest]
    #[case("xo && c8 ava --verbose && tsd", Some("true && c8 ava --tap && true"))]
    #[case("tape 't/*.js' | tap-spec", Some("tape 't/*.js' "))]
    #[case("node test.js && npm publish", Some("node test.js && true"))]
    #[case("echo fine && exit 0", None)]
    #[case("standard && playwright test", None)]
    #[case("(node gen.js) && karma start", None)]
    #[case(
        "yarn && dprint fmt && tidy --write . && node t.js",
        Some("true && true && true && node t.js")
    )]
    #[case("turbo run test", None)]
    fn a_script_with_no_known_framework(#[case] script: &str, #[case] expected: Option<&str>) {
        assert_eq!(Steps::of(FRAMEWORKS, script).plain_script().as_deref(), expected);
    }

    #[test]
    fn every_pattern_is_a_regular_expression() {
        for framework in FRAMEWORKS {
            regex::Regex::new(framework.start_pattern()).unwrap();
            regex::Regex::new(framework.unwanted_flags()).unwrap();
        }
    }
}
