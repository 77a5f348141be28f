//! The nouns that every layer shares.

mod agent;
mod baseline;
mod comparison;
mod coverage;
mod error;
mod exit;
mod finding;
mod fix;
mod imported;
mod measurement;
mod own_check;
mod pending;
mod policy;
mod progress;
mod reading;
mod test_id;
mod testing;
mod tool;

mod hash;
mod tree;
mod unavailable;
mod verdict;

pub use agent::{AgentRun, HatEvent, RunEnd, Usage};
pub use baseline::{BaselineResults, BaselineTest, HeldState, KnownError};
pub use comparison::{Allowance, Comparison, Integrity, Mutation, Since};
pub use coverage::{Block, Coverage, CoverageTotals, FileCoverage, Percent};
pub use error::{Error, ErrorKind, LoopSummary};
pub use exit::Exit;
pub use finding::{Finding, Fix, MOST_FINDINGS_OF_A_TOOL, Severity, Standing};
pub use fix::{FixKind, FixReport, FixStep, Undone};
pub use imported::{Imported, PastIteration};
pub use measurement::{CommandRun, Measurement, ToolStatus};
pub use own_check::{Means, OwnCheck};
pub use pending::PendingTests;
pub use policy::{
    Base, CommandGate, OwnCheckRules, Policy, RuleSettings, TestCommand, ToolSettings, gate_names,
};
pub use progress::Progress;
pub use reading::{Diagnostics, Reading};
pub use test_id::{TestId, TestKind};
pub use testing::{
    FaultKind, RunFault, TestCase, TestCounts, TestRun, TestStatus, number_namesakes,
};
pub use tool::{DoneSignal, ToolSpec, Unconfigured};
pub use unavailable::{Measured, Unavailable};

pub use hash::Hash;
pub use tree::{Change, Digests, Entry, Role, Tree};
pub use verdict::{CheckReport, GateReport, Status, Verdict};
