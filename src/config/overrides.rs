//! What the command line does to the gates.

use crate::model::{
    Allowance, Base, CommandGate, Error, Percent, Policy, ToolSettings, gate_names,
};
use crate::text;

const DEFAULT_THRESHOLD: Percent = Percent::whole(85);
const COMPLETION: &str = "completion";

#[derive(Clone, Debug, Default)]
pub struct GateFlags {
    pub errors_only: bool,
    pub include_coverage: bool,
    pub include_mutation: bool,
    pub completion: Vec<String>,
    pub only: Vec<String>,
    pub integrity: bool,
    pub allow: Vec<Allowance>,
    pub since: Option<Base>,
}

impl GateFlags {
    /// Returns `policy` with the flags applied.
    pub fn apply(&self, mut policy: Policy) -> Result<Policy, Error> {
        for command in &self.completion {
            if policy.commands.iter().all(|gate| gate.command != *command) {
                let name = text::free_name(COMPLETION, |name| {
                    policy.commands.iter().all(|gate| gate.name != name)
                });
                policy.commands.push(CommandGate { name, command: command.clone(), on_fail: None });
            }
        }
        if !self.only.is_empty() {
            self.keep_only(&mut policy)?;
        }
        policy.integrity |= self.wants_integrity();
        policy.allow.extend(&self.allow);
        policy.since = self.since.clone().or(policy.since);
        if policy.allow.contains(&Allowance::OldFailures) && policy.since.is_none() {
            return Err(Error::usage(
                "--allow old-failures needs --since, to know which are old",
                "Add --since REF",
            ));
        }
        if self.include_coverage {
            policy.coverage.get_or_insert(DEFAULT_THRESHOLD);
        }
        policy.mutation |= self.include_mutation;
        if self.errors_only {
            policy.warnings = false;
            policy.switch_checks(false);
        }
        policy.hide_warnings = (policy.hide_warnings || self.errors_only) && !policy.warnings;
        Ok(policy)
    }

    pub fn wants_integrity(&self) -> bool {
        self.integrity || self.only.iter().any(|name| name == gate_names::INTEGRITY)
    }

    /// Naming a gate turns it on, and a gate that another flag asks for stays on.
    fn keep_only(&self, policy: &mut Policy) -> Result<(), Error> {
        let commands = policy.commands.iter().map(|gate| gate.name.as_str());
        let built_in = gate_names::BUILT_IN.map(|name| match name {
            gate_names::CHECKS => policy.checks_gate(),
            gate_names::MUTATION => policy.mutation_gate(),
            name => name,
        });
        let known: Vec<&str> = built_in.into_iter().chain(commands).collect();
        if let Some(unknown) = self.only.iter().find(|name| !known.contains(&name.as_str())) {
            let gates = text::list(known, usize::MAX);
            return Err(Error::usage(
                format!("--only: there is no gate `{unknown}`"),
                format!("The gates are {gates}"),
            ));
        }
        let named = |gate: &str| self.only.iter().any(|name| name == gate);
        let wants_checks = named(policy.checks_gate());
        if self.errors_only && (named(gate_names::WARNINGS) || wants_checks) {
            return Err(Error::usage(
                "--errors-only turns off the gate that --only names",
                "Drop one of them",
            ));
        }
        policy.errors = named(gate_names::ERRORS);
        policy.warnings = named(gate_names::WARNINGS);
        policy.tests = named(gate_names::TESTS);
        policy.mutation = named(policy.mutation_gate());
        policy.switch_checks(wants_checks);
        policy.coverage = (named(gate_names::COVERAGE) || self.include_coverage)
            .then(|| policy.coverage.unwrap_or(DEFAULT_THRESHOLD));
        policy.commands.retain(|gate| named(&gate.name) || self.completion.contains(&gate.command));
        Ok(())
    }
}

/// Each way in which `new` has the tools look at less than `old`, as words that follow "it".
pub fn narrowings(old: &ToolSettings, new: &ToolSettings) -> Vec<String> {
    let mut found = Vec::new();
    for (was, is) in [(&old.exclude, &new.exclude), (&old.coverage_exclude, &new.coverage_exclude)]
    {
        for pattern in is {
            if !was.contains(pattern) && !pattern.starts_with('!') {
                found.push(format!("excludes {pattern}"));
            }
        }
    }
    for (name, is_on) in &new.switches {
        if !is_on && old.switches.get(name) != Some(&false) {
            found.push(format!("changes or turns off {name}"));
        }
    }
    for (name, tool) in &old.own_tools {
        if new.own_tools.get(name) != Some(tool) {
            found.push(format!("changes or turns off {name}"));
        }
    }
    if old.tests != new.tests {
        found.push("changes the test command".into());
    }
    if new.retries > old.retries {
        found.push("retries failing tests".into());
    }
    let rule_sets = |settings: &ToolSettings| {
        settings.rules.as_ref().map(|rules| u8::from(rules.security) + u8::from(rules.quality))
    };
    if rule_sets(new) < rule_sets(old) {
        found.push("turns off ast-grep rules".into());
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strict() -> Policy {
        let coverage = Some(Percent::whole(90));
        Policy { errors: true, warnings: true, tests: true, coverage, ..Policy::default() }
    }

    fn only(names: &[&str]) -> GateFlags {
        GateFlags {
            only: names.iter().map(|name| name.to_string()).collect(),
            ..Default::default()
        }
    }

    #[test]
    fn errors_only_leaves_the_tests_on() {
        let policy = GateFlags { errors_only: true, ..Default::default() }.apply(strict()).unwrap();
        assert_eq!(policy, Policy { warnings: false, hide_warnings: true, ..strict() });
    }

    #[test]
    fn coverage_keeps_the_threshold_of_the_file() {
        let flags = GateFlags { include_coverage: true, ..only(&["tests"]) };
        assert_eq!(flags.apply(strict()).unwrap().coverage, Some(Percent::whole(90)));
        assert_eq!(flags.apply(Policy::default()).unwrap().coverage, Some(Percent::whole(85)));
    }

    #[test]
    fn only_keeps_what_it_names_and_what_was_asked_for() {
        let flags = GateFlags { completion: vec!["a".into(), "b".into()], ..only(&["tests"]) };
        let policy = flags.apply(strict()).unwrap();
        let names: Vec<_> = policy.commands.iter().map(|gate| &gate.name).collect();
        assert_eq!(names, ["completion", "completion-2"]);
        assert!(policy.tests && !policy.errors && !policy.warnings && policy.coverage.is_none());
        assert!(
            only(&["test"]).apply(strict()).unwrap_err().remedy.contains("errors, warnings, tests")
        );
    }
}
