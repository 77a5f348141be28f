//! What a gate is.

use async_trait::async_trait;

use super::request::Probe;
use super::scratch_copy::ScratchCopy;
use crate::model::{BaselineResults, Error, Hash, Measurement, Policy, Tree, Verdict};

/// The most findings that are listed for one gate. The counts stay exact.
pub const MAX_FINDINGS: usize = 10_000;

#[async_trait(?Send)]
pub trait Gate: Sync {
    fn stage(&self) -> Stage;

    /// Runs the gate's tools on the files as they are, if the policy asks for that.
    async fn collect(&self, _probe: Probe<'_>, _measurement: &mut Measurement) {}

    /// Holds the measurement against a loop's baseline, or against the base of `--since`.
    async fn compare(
        &self,
        _baseline: &mut Baseline<'_>,
        _measurement: &mut Measurement,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Adds the gate's report and its findings to the verdict. This reads no file and runs nothing.
    fn judge(&self, measurement: &Measurement, policy: &Policy, verdict: &mut Verdict);

    /// Each way in which `new` asks less of this gate than `old`, as words that follow "it".
    fn loosenings(&self, old: &Policy, new: &Policy) -> Vec<String>;
}

/// When a gate's evidence is gathered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// It only reads the code, so it runs at the same time as the next stage.
    Static,
    /// It runs the project's code. Such gates run one at a time, since they may share ports and
    /// files.
    Dynamic,
    /// Its costly part waits until the other gates pass.
    AfterGreen,
}

/// An earlier state of the project, and the means to measure it.
pub struct Baseline<'a> {
    pub copy: &'a ScratchCopy<'a>,
    pub snapshot: Hash,
    /// The snapshot's files. It is `None` if they are damaged.
    pub files: Option<&'a Tree>,
    /// When the work began. It is `None` outside a loop.
    pub started: Option<jiff::Timestamp>,
    /// What measuring the snapshot showed. A loop keeps this from one round to the next.
    pub results: &'a mut Option<BaselineResults>,
    /// Whether the comparisons that need further measurements are to be made now.
    pub is_thorough: bool,
    /// Finds each way in which one policy asks less of any gate than another.
    pub loosenings: fn(&Policy, &Policy) -> Vec<String>,
}

/// The loosening of a gate that was on and is now off.
pub fn turned_off(name: &str, was_on: bool, is_on: bool) -> Vec<String> {
    if was_on && !is_on { vec![format!("turns off the {name} gate")] } else { Vec::new() }
}
