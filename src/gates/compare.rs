//! Holds a measurement against earlier versions of the project: a baseline, and the base of
//! `--since`.

use std::cell::Cell;

use async_trait::async_trait;

use super::gate::{Baseline, Stage};
use super::request::{MeasureRequest, Measurer};
use super::schedule::LocalMeasurer;
use super::scratch_copy::ScratchCopy;
use super::since;
use super::table::{self, GATES, loosenings};
use crate::model::{BaselineResults, Error, Hash, Measurement, Policy, Status, Unavailable};
use crate::project::{self, Context};
use crate::store::Objects;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Thorough,
    /// What needs further measurements waits until the other gates pass.
    WhenGreen,
}

/// Stored snapshots of the project.
pub struct Baselines {
    /// The commit that `--since` names.
    pub base: Option<Hash>,
    /// The files at the start of the loop.
    pub baseline: Option<Hash>,
    /// What measuring the baseline showed, once that is known.
    pub results: Option<BaselineResults>,
}

pub async fn compare(
    cx: &Context,
    request: &MeasureRequest,
    objects: &Objects,
    baselines: &mut Baselines,
    depth: Depth,
    measured: &mut Measurement,
) -> Result<(), Error> {
    let current = measured.tree.clone();
    let copy = ScratchCopy {
        cx,
        current: &current,
        objects,
        request,
        measurer: &ColdMeasurer,
        has_measured: Cell::new(false),
    };
    if let Some(base) = &request.policy.since
        && let Some(snapshot) = baselines.base
    {
        measured.comparison.since =
            Some(since::compare(&copy, &base.name, snapshot, measured).await?);
    }
    if let Some(snapshot) = baselines.baseline {
        let is_thorough = depth == Depth::Thorough || is_green_so_far(measured, &request.policy);
        let mut baseline = Baseline {
            copy: &copy,
            snapshot,
            results: &mut baselines.results,
            is_thorough,
            loosenings,
        };
        for gate in GATES {
            gate.compare(&mut baseline, measured).await?;
        }
    }

    // Measuring other versions takes time, and the files may have changed meanwhile.
    let outputs = &measured.tool_outputs | &request.known_outputs;
    if copy.has_measured.get()
        && project::scan(cx, &request.tool_settings).await.digest_without(&outputs)
            != current.digest_without(&outputs)
    {
        let cause = "files changed while they were compared with the baseline";
        measured.invalidated = Some(Unavailable::new(cause, "Measure again."));
    }
    Ok(())
}

/// Whether every gate of an earlier stage passes.
fn is_green_so_far(measured: &Measurement, policy: &Policy) -> bool {
    let narrowed = measured
        .comparison
        .since
        .as_ref()
        .map(|base| since::narrow(measured, base, policy, &mut Vec::new()));
    let measured = narrowed.as_ref().unwrap_or(measured);
    table::status(&[Stage::Static, Stage::Dynamic], measured, policy) == Status::Pass
}

/// Starts new servers for each measurement, since the copy is rewritten between two of them.
struct ColdMeasurer;

#[async_trait(?Send)]
impl Measurer for ColdMeasurer {
    async fn measure(&self, cx: &Context, request: &MeasureRequest) -> Result<Measurement, Error> {
        LocalMeasurer::default().measure(cx, request).await
    }
}
