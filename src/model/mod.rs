//! The nouns that every layer shares.

mod coverage;
mod exit;
mod finding;
mod measurement;
mod policy;
mod progress;
mod subject;
mod testing;
mod tree;
mod verdict;

pub use coverage::{Coverage, CoverageTotals, FileCoverage, Percent};
pub use exit::Exit;
pub use finding::{Finding, Fix, Severity};
pub use measurement::{CommandRun, Diagnostics, Measurement, Outcome, Reading, Unavailable};
pub use policy::{CommandGate, Policy, Tooling, gates};
pub use progress::{Event, Progress};
pub use subject::{
    CargoMember, CargoTarget, CargoWorkspace, Checker, Package, PythonEnv, Subject, Toolchain,
};
pub use testing::{RunFault, TestCase, TestCounts, TestRun, TestStatus};
pub use tree::{Change, Entry, Hash, Role, Tree};
pub use verdict::{Gate, Status, Verdict};
