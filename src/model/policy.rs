//! Which gates are on, and how their tools are run.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Allowance, Hash, Percent, ToolSpec};

/// The names of the built-in gates.
pub mod gate_names {
    pub const ERRORS: &str = "errors";
    pub const WARNINGS: &str = "warnings";
    pub const TESTS: &str = "tests";
    pub const COVERAGE: &str = "coverage";
    pub const INTEGRITY: &str = "integrity";
    pub const BUILT_IN: [&str; 5] = [ERRORS, WARNINGS, TESTS, COVERAGE, INTEGRITY];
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
    pub allow: BTreeSet<Allowance>,
    /// The approval key of each integrity finding that a person has accepted.
    pub approved: BTreeSet<Hash>,
    /// Only what is new since this counts.
    pub since: Option<Base>,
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
        let switches =
            [self.errors, self.warnings, self.tests, self.coverage.is_some(), self.integrity];
        let built_in = gate_names::BUILT_IN
            .into_iter()
            .zip(switches)
            .filter(|(_, is_on)| *is_on)
            .map(|(name, _)| name);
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
        follow(&mut self.coverage, old.coverage, new.coverage);
        self.commands.retain(|gate| !old.commands.contains(gate) || new.commands.contains(gate));
        self.commands
            .extend(new.commands.iter().filter(|gate| !old.commands.contains(gate)).cloned());
    }

    /// This policy's `errors` and `warnings` gates, and no other.
    pub fn diagnostics_only(&self) -> Self {
        Self { errors: self.errors, warnings: self.warnings, ..Self::default() }
    }

    pub fn needs_diagnostics(&self) -> bool {
        self.errors || self.warnings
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
    /// Whether the next checker may stand in for one that does not work.
    pub allow_fallback: bool,
    /// How often a failed test is run again, and forgiven if it passes.
    pub retries: u32,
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
