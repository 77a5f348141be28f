//! The agent's reason for changing a test or a gate, and a person's approval of it.

use camino::Utf8PathBuf;

use super::approvals;
use crate::gates::Measurer;
use crate::loops::LoopState;
use crate::loops::machine::Input;
use crate::model::{Error, Finding, gate_names};
use crate::project::Context;
use crate::runtime::{self, LoopManager, RoundOutcome};
use crate::sys::secrets;

/// Notes the reason for the next round, and returns the loop.
pub fn justify(cx: &Context, id: Option<&str>, reason: &str) -> Result<LoopState, Error> {
    let current = LoopManager::with_existing(cx, id, |manager| manager.current(id))?.flatten();
    match current {
        Some(state) if !reason.trim().is_empty() => LoopManager::update(cx, &state.id, |state| {
            state.review.offered = Some(secrets::known().mask(reason.trim()))
        }),
        _ => Err(Error::usage(
            "this needs an active loop and a reason",
            "Run: moai-loop justify \"why the change is right\"",
        )),
    }
}

/// The loop that a person could approve, with the findings that they would accept.
pub fn under_review(cx: &Context, id: Option<&str>) -> Result<(LoopState, Vec<Finding>), Error> {
    let found = LoopManager::with_existing(cx, id, |manager| {
        let Some(state) = manager.latest(id)?.filter(LoopState::can_be_approved) else {
            return Ok(None);
        };
        let round = manager.store.round(&state.id, state.progress.rounds)?;
        let mut findings = round.map(|round| round.verdict.findings).unwrap_or_default();
        findings.retain(|finding| finding.gate == gate_names::INTEGRITY);
        findings.extend(state.parked_findings().cloned());
        Ok(Some((state, findings)))
    })?;
    found.flatten().ok_or_else(|| {
        Error::not_found(
            "no loop is active or awaiting review",
            "`moai-loop status --all` lists the loops",
        )
    })
}

/// Accepts the findings and the configuration as it is now, and measures again.
pub async fn approve(
    cx: &Context,
    measurer: &dyn Measurer,
    state: &LoopState,
    findings: &[Finding],
    key: Option<Utf8PathBuf>,
) -> Result<RoundOutcome, Error> {
    let mut main = cx.main();
    main.config_file.clone_from(&state.spec.config_file);
    let settings = main.settings()?;
    let signed = approvals::write(&cx.for_loop(state), findings, &settings.approvers, key).await?;
    let input = Input::Approve {
        findings: findings.iter().map(Finding::approval_key).collect(),
        settings: Box::new(settings),
    };
    let mut outcome = runtime::play(cx, measurer, state, input).await?;
    outcome.notices.extend(signed);
    Ok(outcome)
}
