//! What an editor is shown: the findings that its own servers cannot have.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::check::{Checked, check, check_loop};
use crate::config::GateFlags;
use crate::fix::{self, Draft, FixOptions};
use crate::gates::{MeasureRequest, Measurer};
use crate::loops::LoopState;
use crate::model::{Finding, Policy, Severity, Verdict, gate_names};
use crate::runtime::manager::LoopManager;
use crate::runtime::{EngineError, Site};
use crate::store::{self, Objects};
use crate::sys::{fs, git};
use crate::text;

const RULES: &str = "ast-grep";

/// The newest loop that works on this tree, ended or not.
pub fn own_loop(site: &Site) -> Result<Option<LoopState>, EngineError> {
    if !store::exists(&site.root) {
        return Ok(None);
    }
    let manager = LoopManager::open(site)?;
    let mut loops = manager
        .store
        .newest()?
        .into_iter()
        .chain(manager.nearby().into_iter().filter(LoopState::is_active));
    Ok(loops.rfind(|state| site.of(state).root == site.root))
}

/// `None` before its first round.
pub fn last_verdict(site: &Site, state: &LoopState) -> Result<Option<Verdict>, EngineError> {
    Ok(LoopManager::open(site)?
        .store
        .round(&state.id, state.progress.rounds)?
        .map(|round| round.verdict))
}

/// With the gates of the loop that is active, if one is. No round is played.
pub async fn measure(
    site: &Site,
    measurer: &impl Measurer,
    state: Option<&LoopState>,
) -> Result<Verdict, EngineError> {
    let flags = &GateFlags::default();
    let request = MeasureRequest { root: site.root.clone(), ..MeasureRequest::default() };
    let Checked { verdict, .. } = match state.filter(|state| {
        state.is_active() && state.progress.rounds > 0 && !state.spec.task.is_ungated
    }) {
        Some(state) => check_loop(site, measurer, state.clone(), flags, request, &|_| {}).await?,
        None => check(site, measurer, flags, request, &|_| {}).await?,
    };
    Ok(verdict)
}

/// Each with the last line that it marks.
pub async fn findings(
    site: &Site,
    verdict: &Verdict,
    state: Option<&LoopState>,
) -> Vec<(Finding, Option<u32>)> {
    let is_news = |finding: &&Finding| match finding.gate.as_str() {
        gate_names::ERRORS | gate_names::WARNINGS => finding.source == RULES,
        gate => gate != gate_names::COVERAGE,
    };
    let mut found: Vec<_> =
        verdict.findings.iter().filter(is_news).map(|finding| (finding.clone(), None)).collect();
    let mut changed = git::changed_files(&site.root).await;
    let state = state.filter(|state| state.ending().is_none());
    changed.iter_mut().for_each(|changed| {
        changed.extend(state.iter().flat_map(|state| state.progress.files_modified.clone()))
    });
    for (path, gaps) in verdict
        .uncovered
        .iter()
        .filter(|(path, _)| changed.as_ref().is_none_or(|changed| changed.contains(*path)))
    {
        let lines = changed_lines(site, path, state).await;
        for (first, last) in gaps {
            let mut own = lines.range(first..=last).copied();
            let Some(line) = own.next() else { continue };
            let finding = Finding {
                gate: gate_names::COVERAGE.into(),
                severity: Severity::Warning,
                path: Some(path.clone()),
                line: Some(line),
                ..Finding::error(
                    gate_names::COVERAGE,
                    "This changed code is not covered by any test.",
                )
            };
            found.push((finding, own.next_back()));
        }
    }
    found
}

/// Since HEAD, or since the loop's start. With neither, every line is new.
async fn changed_lines(site: &Site, path: &Utf8Path, state: Option<&LoopState>) -> BTreeSet<u32> {
    let at_start = || {
        let objects = Objects::open(&site.root).ok()?;
        let start = objects.listing(state?.progress.start_tree?).ok()?;
        Some(text::decode(&objects.content(&start, path).unwrap_or_default()).into_owned())
    };
    let mut earlier: Vec<String> = git::show(&site.root, "HEAD", path.as_str())
        .await
        .into_iter()
        .chain(state.and_then(|_| at_start()))
        .collect();
    earlier.extend(
        (earlier.is_empty()
            || git::head(&site.root).await.is_some()
                && !git::tracks(&site.root, path.as_str()).await)
            .then(String::new),
    );
    let now = fs::read_text(&site.root.join(path)).unwrap_or_default();
    earlier.iter().flat_map(|old| text::changed_lines(old, &now)).collect()
}

/// The file with its safe fixes made, if it has any.
pub async fn fixed(
    site: &Site,
    measurer: &impl Measurer,
    path: &Utf8Path,
) -> Result<Option<Draft>, EngineError> {
    let request = MeasureRequest {
        root: site.root.clone(),
        policy: Policy { errors: true, ..Policy::default() },
        tool_settings: site.settings()?.tool_settings,
        only: Some([path.to_owned()].into()),
        ..MeasureRequest::default()
    };
    let measurement = measurer.measure(&request, &|_| {}).await?;
    let options = FixOptions { paths: Some(vec![path.into()]), ..FixOptions::default() };
    Ok(fix::proposal(&request, &measurement, &options)
        .await
        .drafts
        .into_iter()
        .find(|draft| !draft.steps.is_empty()))
}
