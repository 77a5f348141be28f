//! Which gates are on, and how their tools are run.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Allowance, Finding, Hash, PendingTests, Percent, Severity, Standing, ToolSpec};

/// The names of the built-in gates.
pub mod gate_names {
    pub const ERRORS: &str = "errors";
    pub const WARNINGS: &str = "warnings";
    pub const TESTS: &str = "tests";
    pub const COVERAGE: &str = "coverage";
    pub const INTEGRITY: &str = "integrity";
    pub const CHECKS: &str = "checks";
    /// What the `checks` gate is called where a command's gate has that name.
    pub const PROJECT_CHECKS: &str = "project-checks";
    pub const MUTATION: &str = "mutation";
    /// The same for the `mutation` gate.
    pub const MUTATION_TESTING: &str = "mutation-testing";
    /// Stands in a finding that no gate can count.
    pub const ADVICE: &str = "advice";
    /// The gate of the check that a plan's current task names.
    pub const TASK: &str = "task-check";
    pub const BUILT_IN: [&str; 7] =
        [ERRORS, WARNINGS, TESTS, COVERAGE, INTEGRITY, CHECKS, MUTATION];
}

/// Which gates are on. A loop stores this when it starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub errors: bool,
    pub warnings: bool,
    pub tests: bool,
    pub coverage: Option<Percent>,
    pub commands: Vec<CommandGate>,
    pub hide_warnings: bool,
    pub integrity: bool,
    pub mutation: bool,
    pub allow: BTreeSet<Allowance>,
    /// The approval key of each integrity finding that a person has accepted.
    pub approved: BTreeSet<Hash>,
    /// Only what is new since this counts.
    pub since: Option<Base>,
    /// It is `None` in a loop that an earlier release started. Every error counts there, and the
    /// `checks` gate is off.
    pub own_checks: Option<OwnCheckRules>,
    /// What a plan lets fail for now. It is set for each measurement, and not stored.
    pub pending: PendingTests,
}

/// How much say the project's own choice of tools has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnCheckRules {
    /// Whether the `checks` gate is on.
    pub is_on: bool,
    /// Whether an error counts even if the project never chose the checker.
    pub counts_every_error: bool,
    /// Whether a finding counts even if the baseline had it.
    pub counts_old_findings: bool,
    /// Whether a linter's lesser findings stay warnings.
    pub spares_lint: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    /// As the user gave it.
    pub name: String,
    pub commit: String,
}

impl Policy {
    /// The names of the gates that are on.
    pub fn enabled(&self) -> Vec<&str> {
        let switches = [
            (gate_names::ERRORS, self.errors),
            (gate_names::WARNINGS, self.warnings),
            (gate_names::TESTS, self.tests),
            (gate_names::COVERAGE, self.coverage.is_some()),
            (gate_names::INTEGRITY, self.integrity),
            (self.checks_gate(), self.runs_checks()),
            (self.mutation_gate(), self.mutation),
        ];
        let built_in = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name);
        built_in.chain(self.commands.iter().map(|gate| gate.name.as_str())).collect()
    }

    /// Takes over whatever changed between two versions of the configuration, and keeps what flags
    /// set.
    pub fn adopt(&mut self, old: &Self, new: &Self) {
        fn follow<T: PartialEq + Copy>(own: &mut T, old: T, new: T) {
            *own = if old == new { *own } else { new };
        }
        follow(&mut self.errors, old.errors, new.errors);
        follow(&mut self.warnings, old.warnings, new.warnings);
        follow(&mut self.tests, old.tests, new.tests);
        follow(&mut self.mutation, old.mutation, new.mutation);
        follow(&mut self.coverage, old.coverage, new.coverage);
        follow(&mut self.own_checks, old.own_checks, new.own_checks);
        self.commands.retain(|gate| !old.commands.contains(gate) || new.commands.contains(gate));
        self.commands
            .extend(new.commands.iter().filter(|gate| !old.commands.contains(gate)).cloned());
    }

    /// This policy's `errors`, `warnings` and `checks` gates, and no other.
    pub fn diagnostics_only(&self) -> Self {
        Self {
            errors: self.errors,
            warnings: self.warnings,
            own_checks: self.own_checks,
            ..Self::default()
        }
    }

    pub fn runs_checks(&self) -> bool {
        self.own_checks.is_some_and(|rules| rules.is_on)
    }

    pub fn switch_checks(&mut self, is_on: bool) {
        if let Some(rules) = &mut self.own_checks {
            rules.is_on = is_on;
        }
    }

    /// The name of the `checks` gate.
    pub fn checks_gate(&self) -> &'static str {
        let is_taken = self.commands.iter().any(|gate| gate.name == gate_names::CHECKS);
        if is_taken { gate_names::PROJECT_CHECKS } else { gate_names::CHECKS }
    }

    /// The name of the `mutation` gate.
    pub fn mutation_gate(&self) -> &'static str {
        let is_taken = self.commands.iter().any(|gate| gate.name == gate_names::MUTATION);
        if is_taken { gate_names::MUTATION_TESTING } else { gate_names::MUTATION }
    }

    /// Whether a checker's finding is an error, and not a warning or advice.
    pub fn is_error(&self, finding: &Finding) -> bool {
        if finding.severity != Severity::Error {
            return false;
        }
        let Some(rules) = self.own_checks.filter(|rules| !rules.counts_every_error) else {
            return true;
        };
        match finding.standing {
            Standing::Firm => true,
            Standing::ErrorIfNew => finding.is_new || rules.counts_old_findings,
            Standing::Lint | Standing::Advice => false,
        }
    }

    /// Whether a linter's finding fails the `checks` gate.
    pub fn fails_lint(&self, finding: &Finding) -> bool {
        self.own_checks.is_some_and(|rules| {
            rules.is_on
                && !rules.spares_lint
                && finding.standing == Standing::Lint
                && (finding.is_new || rules.counts_old_findings)
        })
    }

    /// Whether the finding would fail a gate if it were new, and does not otherwise.
    pub fn depends_on_age(&self, finding: &Finding) -> bool {
        let counts = |is_new| {
            let Finding { severity, standing, .. } = *finding;
            let finding = Finding { severity, standing, is_new, ..Finding::default() };
            (self.errors && self.is_error(&finding)) || self.fails_lint(&finding)
        };
        counts(true) && !counts(false)
    }

    pub fn needs_diagnostics(&self) -> bool {
        self.errors || self.warnings || self.runs_checks()
    }

    pub fn needs_test_run(&self) -> bool {
        self.tests || self.coverage.is_some()
    }
}

/// A gate that passes when a shell command exits with 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandGate {
    pub name: String,
    pub command: String,
    /// What to tell the agent when it fails.
    #[serde(default)]
    pub on_fail: Option<String>,
}

/// How the tools are run. A loop stores this too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolSettings {
    /// How long a language server may be idle without answering.
    pub silence_seconds: u64,
    /// How long any one tool may run.
    pub timeout_seconds: u64,
    /// How long mutants may be tried for. It is `None` in a loop that an earlier release started.
    pub mutation_seconds: Option<u64>,
    /// Whether the next checker may stand in for one that does not work.
    pub allow_fallback: bool,
    /// How often a failed test is run again, and forgiven if it passes.
    pub retries: u32,
    /// Whether a suite may be split over the cores although its own command does not do that.
    pub parallel_tests: bool,
    /// Whether plain return types are written though no checker asks.
    pub annotate: bool,
    /// Whether servers are kept warm between commands.
    pub daemon: bool,
    /// Patterns in the style of `.gitignore`.
    pub exclude: Vec<String>,
    /// Patterns for the files that only coverage leaves out.
    pub coverage_exclude: Vec<String>,
    /// Tools that are switched on or off by name.
    pub switches: BTreeMap<String, bool>,
    /// Servers and checkers that the project adds.
    pub own_tools: BTreeMap<String, ToolSpec>,
    /// A command that runs in place of every built-in runner.
    pub tests: Option<TestCommand>,
    /// It is `None` if ast-grep is off.
    pub rules: Option<RuleSettings>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestCommand {
    pub command: String,
    /// Patterns for the reports that it writes into the tree.
    pub reports: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleSettings {
    pub security: bool,
    pub quality: bool,
    pub auto_fix: bool,
    pub config_path: Option<String>,
}

impl ToolSettings {
    pub fn silence(&self) -> Duration {
        Duration::from_secs(self.silence_seconds)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds)
    }
}
