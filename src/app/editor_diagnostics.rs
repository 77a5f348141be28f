//! What an editor is shown: the findings that its own servers cannot have.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::check::{check, check_loop};
use crate::config::GateFlags;
use crate::fix::{self, Draft, FixOptions};
use crate::gates::{MeasureRequest, Measurer};
use crate::loops::LoopState;
use crate::model::{Error, Finding, Policy, Severity, Verdict, gate_names};
use crate::project::Context;
use crate::runtime::LoopManager;
use crate::store::{self, Objects};
use crate::sys::fs;
use crate::text;

const RULES: &str = "ast-grep";

/// The newest loop that works on this tree, ended or not.
pub fn own_loop(cx: &Context) -> Result<Option<LoopState>, Error> {
    if !store::exists(&cx.root) || store::is_being_cleaned(&cx.root) {
        return Ok(None);
    }
    LoopManager::with(cx, |manager| {
        let active = manager.nearby().into_iter().filter(LoopState::is_active);
        let mut loops = manager.store.newest()?.into_iter().chain(active);
        Ok(loops.rfind(|state| cx.root_of(state) == cx.root))
    })
}

/// Returns `None` before the loop's first round.
pub fn last_verdict(cx: &Context, state: &LoopState) -> Result<Option<Verdict>, Error> {
    let round =
        LoopManager::with(cx, |manager| manager.store.round(&state.id, state.progress.rounds))?;
    Ok(round.map(|round| round.verdict))
}

/// Measures with the gates of the loop that is active, if one is. No round is played.
pub async fn measure(
    cx: &Context,
    measurer: &dyn Measurer,
    state: Option<&LoopState>,
) -> Result<Verdict, Error> {
    cx.require_trust()?;
    let flags = &GateFlags::default();
    let request = MeasureRequest::default();
    let checked = match state {
        Some(state)
            if state.is_active() && state.progress.rounds > 0 && !state.spec.task.is_ungated =>
        {
            check_loop(cx, measurer, state.clone(), flags, request).await?
        }
        _ => check(cx, measurer, flags, request).await?,
    };
    Ok(checked.verdict)
}

/// The findings to show. One that spans several lines comes with its last line.
pub async fn findings(
    cx: &Context,
    verdict: &Verdict,
    state: Option<&LoopState>,
) -> Vec<(Finding, Option<u32>)> {
    let is_news = |finding: &&Finding| match finding.gate.as_str() {
        gate_names::ERRORS | gate_names::WARNINGS => finding.source == RULES,
        gate => gate != gate_names::COVERAGE,
    };
    let mut found: Vec<_> =
        verdict.findings.iter().filter(is_news).map(|finding| (finding.clone(), None)).collect();
    let mut changed = cx.git().changed_files().await;
    let state = state.filter(|state| state.ending().is_none());
    if let (Some(changed), Some(state)) = (&mut changed, state) {
        changed.extend(state.progress.files_modified.iter().cloned());
    }
    for (path, gaps) in verdict
        .uncovered
        .iter()
        .filter(|(path, _)| changed.as_ref().is_none_or(|changed| changed.contains(*path)))
    {
        let lines = changed_lines(cx, path, state).await;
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

/// The lines that are new since HEAD, or since the loop's start. With neither, every line is new.
async fn changed_lines(cx: &Context, path: &Utf8Path, state: Option<&LoopState>) -> BTreeSet<u32> {
    let git = cx.git();
    let mut earlier_texts = Vec::from_iter(git.show("HEAD", path.as_str()).await);
    if let Some(listing) = state.and_then(|state| state.progress.start_tree)
        && let Ok(objects) = Objects::open(&cx.root)
        && let Ok(start) = objects.listing(listing)
    {
        let content = objects.content(&start, path).unwrap_or_default();
        earlier_texts.push(text::decode(&content).into_owned());
    }
    let is_untracked = git.head().await.is_some() && !git.tracks(path.as_str()).await;
    if earlier_texts.is_empty() || is_untracked {
        earlier_texts.push(String::new());
    }
    let now = fs::read_text(&cx.root.join(path)).unwrap_or_default();
    earlier_texts.iter().flat_map(|old| text::changed_lines(old, &now)).collect()
}

/// The file with its safe fixes made, if it has any.
pub async fn fixed(
    cx: &Context,
    measurer: &dyn Measurer,
    path: &Utf8Path,
) -> Result<Option<Draft>, Error> {
    cx.require_trust()?;
    let request = MeasureRequest {
        policy: Policy { errors: true, ..Policy::default() },
        tool_settings: cx.settings()?.tool_settings,
        only: Some([path.to_owned()].into()),
        ..MeasureRequest::default()
    };
    let measurement = measurer.measure(cx, &request).await?;
    let options = FixOptions { paths: Some(vec![path.into()]), ..FixOptions::default() };
    Ok(fix::proposal(cx, &request, &measurement, &options)
        .await
        .drafts
        .into_iter()
        .find(|draft| !draft.steps.is_empty()))
}
