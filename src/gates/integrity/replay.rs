//! Runs the baseline's checks against the new product. One that fails there, and passes as things
//! are, was made to pass by something other than the product.

use std::time::Duration;

use camino::Utf8PathBuf;

use super::harness::{Harness, Part};
use super::replay_findings::{self, Runs};
use super::replay_plan::ReplayPlan;
use super::{replay_scope, test_text};
use crate::gates::request::MeasureRequest;
use crate::gates::scratch_copy::{Content, ScratchCopy, version};
use crate::languages::runner::Selection;
use crate::model::{
    BaselineResults, Error, Finding, HeldState, Measurement, Policy, Role, Tree, gate_names,
};

/// What the work is compared with, and what measuring the work showed.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub copy: &'a ScratchCopy<'a>,
    pub before: &'a Tree,
    pub results: &'a BaselineResults,
    /// The later states that the work is held against too, each with its files.
    pub held: &'a [(&'a HeldState, Tree)],
    pub measured: &'a Measurement,
    pub is_loop: bool,
    /// The commands that the gates run.
    pub commands: &'a [String],
    /// The code that has been written since the baseline, and that git ignores.
    pub hidden: &'a [Utf8PathBuf],
}

impl Inputs<'_> {
    pub fn plan(&self, before: &Tree, had_failures: bool) -> ReplayPlan {
        self.copy.with_sides(before, |sides| {
            ReplayPlan::of(sides, &Harness::new(sides, self.commands), self.hidden, had_failures)
        })
    }
}

#[derive(Default)]
pub struct Replay {
    pub findings: Vec<Finding>,
    /// The results of the old tests. There are none if no replay was needed.
    pub results: BaselineResults,
}

pub async fn run(inputs: Inputs<'_>, plan: &mut ReplayPlan) -> Result<Replay, Error> {
    let Inputs { copy, before, results, measured, .. } = inputs;
    let mut replay = Replay::default();
    if !plan.is_needed {
        return Ok(replay);
    }
    let mut policy = Policy { tests: measured.has_run_tests(), ..Policy::default() };
    let withholds_data =
        plan.withheld.keys().any(|path| copy.current.role(path) == Some(Role::Data));
    if plan.withholds(Part::GateScript) || withholds_data {
        policy.commands.clone_from(&copy.request.policy.commands);
    }
    if plan.withholds(Part::GateScript) && !measured.check_runs.is_empty() {
        policy.own_checks = copy.request.policy.own_checks;
    }
    if !policy.tests {
        replay.findings =
            copy.with_sides(before, |sides| test_text::changed_assertions(sides, plan));
    }
    if policy.enabled().is_empty() {
        return Ok(replay);
    }

    if inputs.is_loop
        && policy.enabled() == [gate_names::TESTS]
        && let Some(files) =
            copy.with_sides(before, |sides| replay_scope::files(sides, plan, results))
    {
        if files.is_empty() {
            return Ok(replay);
        }
        // Anything short of a clean result is for the whole replay to explain.
        let replayed = measure(inputs, plan, &policy, Some(Selection::Files(files))).await?;
        if !replay_findings::is_suspect(&replayed, measured) {
            replay.results = BaselineResults::of(&replayed);
            return Ok(replay);
        }
    }

    let mut replayed = measure(inputs, plan, &policy, None).await?;
    // Source that has moved may not even load with the old settings.
    if policy.tests
        && replayed.obstacle_to_tests().is_none()
        && !BaselineResults::of(&replayed).is_complete
        && plan.release_surroundings()
    {
        replayed = measure(inputs, plan, &policy, None).await?;
    }
    replay.results = BaselineResults::of(&replayed);
    if !replay_findings::is_suspect(&replayed, measured) {
        return Ok(replay);
    }
    // A check may fail in the copy only because it is a copy.
    let unchanged = version(copy.current, Content::Current);
    let control =
        copy.measure("the new checks in the same place, as a control", unchanged, policy).await?;
    let runs =
        Runs { baseline: results, current: measured, replayed: &replayed, control: &control };
    replay.findings.extend(replay_findings::of_commands(plan, &runs));
    if measured.has_run_tests() {
        replay
            .findings
            .extend(copy.with_sides(before, |sides| replay_findings::of_tests(sides, plan, &runs)));
    }
    Ok(replay)
}

/// An old test may hang on the new source, so a replay gets a few times as long as the tests took.
/// If that runs out, the copy may only have been slow to build, so it is built and tried once more.
async fn measure(
    inputs: Inputs<'_>,
    plan: &ReplayPlan,
    policy: &Policy,
    only_tests: Option<Selection>,
) -> Result<Measurement, Error> {
    let copy = inputs.copy;
    let limit_for = |usual: Duration| {
        (usual * 5 + Duration::from_secs(30)).min(copy.request.tool_settings.timeout())
    };
    let replay = async |limit: Duration| {
        let mut request = MeasureRequest {
            policy: policy.clone(),
            only_tests: only_tests.clone(),
            ..copy.request.clone()
        };
        if policy.enabled() == [gate_names::TESTS] {
            request.tool_settings.timeout_seconds = limit.as_secs();
        }
        copy.measure_as(plan.version(copy.current), request).await
    };
    copy.cx.note("Measuring the baseline's checks against the new source.");
    let limit = limit_for(inputs.measured.test_time);
    let replayed = replay(limit).await?;
    if replayed.test_time.as_secs() < limit.as_secs() || replayed.obstacle_to_tests().is_none() {
        return Ok(replayed);
    }
    let current = version(copy.current, Content::Current);
    let built = copy.measure_as(current, copy.request_for_tests(Vec::new())).await?;
    replay(limit_for(built.test_time)).await
}
