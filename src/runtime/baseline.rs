//! A loop's baseline, from its first round to its review.

use super::manager::LoopManager;
use super::{EngineError, Site};
use crate::gates::compare::Baseline;
use crate::gates::scratch_copy::{ScratchCopy, snapshot_commit};
use crate::gates::{MeasureRequest, Measurer};
use crate::loops::{Ending, LoopState, Phase};
use crate::model::{Finding, Measurement, Progress, Severity, Verdict, gate_names};
use crate::project::Scanner;
use crate::store::Objects;
use crate::sys::{self, git};
use crate::text;

/// Takes the snapshots that a loop does not have yet, before anything is measured or fixed.
pub async fn establish(site: &Site, state: &mut LoopState) -> Result<(), EngineError> {
    let root = &site.root;
    let objects = Objects::open(&site.root)?;
    let before = state.review.clone();
    if state.spec.policy.integrity && state.review.baseline.is_none() {
        let head = if state.review.starts_at_head {
            git::merge_base(root, "HEAD").await.ok()
        } else {
            None
        };
        state.review.baseline = Some(match head {
            Some(commit) => {
                snapshot_commit(root, &commit, &state.spec.tool_settings, &objects).await?
            }
            None => objects.snapshot(
                &*Scanner::remembering(root).scan(root, &state.spec.tool_settings).await,
            )?,
        });
    }
    if let Some(base) = state.spec.policy.since.as_ref().filter(|_| state.review.base.is_none()) {
        state.review.base =
            Some(snapshot_commit(root, &base.commit, &state.spec.tool_settings, &objects).await?);
    }
    if state.review != before {
        let mut manager = LoopManager::open(site)?;
        if let Some(live) = manager.store.get(&state.id).cloned() {
            manager.store.save(&LoopState { review: state.review.clone(), ..live })?;
        }
    }
    Ok(())
}

/// Fills in the measurement's comparison, and keeps what was learned about the baseline.
pub async fn compare(
    state: &mut LoopState,
    measurer: &impl Measurer,
    request: &MeasureRequest,
    measured: &mut Measurement,
    is_thorough: bool,
    progress: Progress<'_>,
) -> Result<(), EngineError> {
    let objects = Objects::open(&request.root)?;
    let current = measured.tree.clone();
    let has_measured = std::cell::Cell::new(false);
    let progress = &|event| {
        has_measured.set(true);
        progress(event);
    };
    let bench = ScratchCopy { current: &current, objects: &objects, request, measurer, progress };
    if let Some((base, snapshot)) = state.spec.policy.since.as_ref().zip(state.review.base) {
        measured.comparison.since = Some(bench.since(&base.name, snapshot, measured).await?);
    }
    if let Some(snapshot) = state.review.baseline.filter(|_| state.spec.policy.integrity) {
        let results = state.review.results.and_then(|hash| objects.record(hash).ok());
        let mut baseline = Baseline { snapshot, results };
        bench.integrity(&mut baseline, measured, is_thorough).await?;
        state.review.results =
            baseline.results.map(|results| objects.put_record(&results)).transpose()?;
    }
    if has_measured.get() {
        bench.confirm(measured).await;
    }
    Ok(())
}

/// For a first report whose errors are in files that the work at hand has not touched.
pub async fn older_findings_note(
    site: &Site,
    state: &LoopState,
    verdict: &Verdict,
) -> Option<String> {
    let is_gated = |finding: &&Finding| {
        finding.gate == gate_names::ERRORS
            || (finding.severity == Severity::Warning && state.spec.policy.warnings)
    };
    let mut findings = verdict.findings.iter().filter(is_gated).peekable();
    findings.peek().filter(|_| state.progress.rounds == 0 && state.spec.policy.since.is_none())?;
    let changed = git::changed_files(&site.root).await?;
    let old = findings
        .filter(|finding| finding.path.as_ref().is_some_and(|path| !changed.contains(path)))
        .count();
    (old > 0).then(|| {
        format!(
            "{} in files that have not changed since HEAD. To count only new ones: `moai-loop cancel && moai-loop --since HEAD`.",
            text::count(old, "finding") + if old == 1 { " is" } else { " are" }
        )
    })
}

impl LoopManager<'_> {
    /// The loop that a person could approve, with the findings that they would accept.
    pub fn under_review(
        &self,
        id: Option<&str>,
    ) -> Result<Option<(LoopState, Vec<Finding>)>, EngineError> {
        let Some(state) = self.latest(id)? else { return Ok(None) };
        let findings = self
            .store
            .round(&state.id, state.progress.rounds)?
            .map(|round| round.verdict.findings)
            .unwrap_or_default();
        let findings =
            findings.into_iter().filter(|finding| finding.gate == gate_names::INTEGRITY).collect();
        Ok(Some((state, findings))
            .filter(|(state, _)| matches!(state.ending(), None | Some(Ending::Review(_)))))
    }

    /// Accepts the findings, adopts the configuration as it is now, and makes the loop active.
    pub fn approve(
        &mut self,
        site: &Site,
        mut state: LoopState,
        findings: &[Finding],
    ) -> Result<LoopState, EngineError> {
        let settings = Site { config: state.spec.config_file.clone(), ..site.home() }.settings()?;
        state.spec.policy.adopt(&state.spec.configured_policy, &settings.policy);
        state.spec.configured_policy = settings.policy;
        state.spec.tool_settings = settings.tool_settings;
        state.spec.policy.approved.extend(findings.iter().map(Finding::approval_key));
        state.phase = Phase::Active;
        state.progress.updated = sys::now();
        // Waiting for a person is no stall.
        state.progress.fingerprints.clear();
        self.store.reopen(&state)?;
        Ok(state)
    }
}
