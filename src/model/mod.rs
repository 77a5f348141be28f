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
mod policy;
mod progress;
mod target;
mod testing;
mod tool;
mod toolchain;
mod tree;
mod verdict;

pub use agent::{AgentRun, HatEvent, RunEnd, Usage};
pub use baseline::{BaselineResults, BaselineTest};
pub use comparison::{Allowance, Comparison, Integrity, Since};
pub use coverage::{Block, Coverage, CoverageTotals, FileCoverage, Percent};
pub use error::{Error, ErrorKind, LoopSummary};
pub use exit::Exit;
pub use finding::{Finding, Fix, Severity};
pub use fix::{FixKind, FixReport, FixStep, Undone};
pub use imported::{Imported, PastIteration};
pub use measurement::{
    CommandRun, Diagnostics, Measured, Measurement, Reading, ToolStatus, Unavailable,
};
pub use policy::{Base, CommandGate, Policy, RuleSettings, TestCommand, ToolSettings, gate_names};
pub use progress::Progress;
pub use target::{Package, SelectedTool, Target};
pub use testing::{RunFault, TestCase, TestCounts, TestRun, TestStatus};
pub use tool::{Condition, DoneSignal, Driver, Scope, ToolSpec, Unconfigured};
pub use toolchain::{
    CargoMember, CargoTarget, CargoWorkspace, GoEnv, NodeEnv, PythonEnv, Toolchain,
};
pub use tree::{Change, Digests, Entry, Hash, Role, Tree};
pub use verdict::{GateReport, Status, Verdict};
