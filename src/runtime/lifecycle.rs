//! Runs the lifecycle hooks of a ralph-orchestrator configuration.

use std::time::Duration;

use serde_json::json;

use super::LoopManager;
use crate::config::lifecycle::{Hook, OnError};
use crate::loops::LoopState;
use crate::loops::machine::Input;
use crate::model::{Error, Finding, GateReport, Status, Verdict};
use crate::project::Context;
use crate::sys::{self, env, secrets};
use crate::text;

const GATE: &str = "hooks";

/// A hook that failed, and whose `on_error` is more than a warning.
pub struct Refusal {
    on_error: OnError,
    pub message: String,
    output: String,
}

/// Runs the hooks of one event in order, until one refuses.
pub async fn run(cx: &Context, state: &LoopState, event: &str) -> Option<Refusal> {
    for hook in state.spec.hooks.iter().filter(|hook| hook.event == event) {
        let Some((ending, output)) = failure_of(cx, state, hook).await else { continue };
        let message = format!("the {event} hook `{}` {ending}", hook.name);
        cx.note(format!("warning: {message}."));
        if hook.on_error != OnError::Warn {
            return Some(Refusal { on_error: hook.on_error, message, output });
        }
    }
    None
}

/// The same for the `pre.` and then the `post.` hooks of one point.
pub async fn run_around(cx: &Context, state: &LoopState, point: &str) -> Option<Refusal> {
    match run(cx, state, &format!("pre.{point}")).await {
        None => run(cx, state, &format!("post.{point}")).await,
        refusal => refusal,
    }
}

/// How the hook ended and what it printed, unless it passed.
async fn failure_of(cx: &Context, state: &LoopState, hook: &Hook) -> Option<(String, String)> {
    let (program, arguments) = hook.command.split_first()?;
    let payload = json!({
        "phase_event": hook.event,
        "timestamp": sys::now(),
        "loop": {"id": state.id, "workspace": cx.root},
        "iteration": {"current": state.progress.iteration, "max": state.spec.max_iterations},
    });
    let command = cx
        .command(program)
        .args(arguments)
        .dir(&cx.root.join(hook.dir.as_deref().unwrap_or_default()))
        .vars(&env::loop_vars(&cx.root, &state.id, state.progress.iteration))
        .vars(&hook.vars)
        .input(format!("{payload}\n"))
        .timeout(Duration::from_secs(hook.timeout_seconds.into()));
    match command.stream(|_| {}).await {
        Ok(output) if output.success() => None,
        Ok(output) => Some((output.ending(), secrets::known().mask(&text::excerpt(&output.tail)))),
        Err(error) => Some((format!("failed: {error}"), String::new())),
    }
}

/// Returns whether the turn may start. If not, the loop has been ended or paused.
pub async fn before_turn(cx: &Context, state: &LoopState) -> Result<bool, Error> {
    let mut refusal = None;
    if state.driver().is_some_and(|driver| driver.spent.turns == 0) {
        refusal = run_around(cx, state, "loop.start").await;
    }
    if refusal.is_none() {
        refusal = run_around(cx, state, "iteration.start").await;
    }
    let Some(refusal) = refusal else { return Ok(true) };
    let input = if refusal.on_error == OnError::Suspend {
        Input::Pause
    } else {
        Input::Refused(refusal.message)
    };
    LoopManager::with(cx, |manager| {
        let state = manager.reread(&state.id)?;
        manager.steer(state, input)
    })?;
    Ok(false)
}

/// If the loop could complete on this verdict, runs the hooks of its completion. One that refuses
/// becomes a failing gate.
pub async fn judge_completion(cx: &Context, state: &LoopState, verdict: &mut Verdict) {
    if state.spec.hooks.is_empty() || !state.is_green(verdict) || !state.may_complete_next() {
        return;
    }
    let Some(refusal) = run_around(cx, state, "loop.complete").await else { return };
    verdict.findings.push(Finding {
        gate: GATE.into(),
        output: text::non_empty(&refusal.output),
        action: Some("Mend what the hook reports.".into()),
        ..Finding::error("moai-loop", &refusal.message)
    });
    let report = GateReport {
        name: GATE.into(),
        status: Status::Fail,
        detail: refusal.message,
        obstacles: Vec::new(),
    };
    verdict.gates.push(report);
}
