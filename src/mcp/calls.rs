//! What each tool does.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use serde_json::json;

use super::answer::Answer;
use super::session;
use super::tools::{self, Call};
use crate::app::{self, FixSession};
use crate::config::GateFlags;
use crate::fix::FixOptions;
use crate::gates::{self, MeasureRequest, Measurer};
use crate::loops::machine::Input;
use crate::loops::{Ending, LoopSpec, LoopState, Turn};
use crate::model::{Error, Policy, Severity, Status};
use crate::project::Context;
use crate::render::{self, Audience};
use crate::runtime::{self, LoopManager, LoopOptions, RoundOutcome};
use crate::store::Transaction;

pub async fn answer(cx: &Context, measurer: &dyn Measurer, call: Call) -> Result<Answer, Error> {
    gates::check_not_reentered(cx)?;
    let is_of_loop = !matches!(call, Call::Check(_) | Call::Diagnostics(_) | Call::Fix(_));
    if is_of_loop && cx.inherited().is_sandboxed {
        return Err(Error::usage(
            "the sandbox hides the loop",
            "End your turn, with any tag in your last message",
        ));
    }
    match call {
        Call::Check(call) => check(cx, measurer, call).await,
        Call::Diagnostics(call) => diagnostics(cx, measurer, call).await,
        Call::StartLoop(call) => start_loop(cx, measurer, call).await,
        Call::NextRound(call) => next_round(cx, measurer, call).await,
        Call::Status(call) => status(cx, call),
        Call::Fix(call) => fix(cx, measurer, call).await,
        Call::Justify(call) => justify(cx, call),
        Call::Blocked(call) => blocked(cx, call).await,
    }
}

/// In a loop, it finds what the next round would find.
async fn check(cx: &Context, measurer: &dyn Measurer, call: tools::Check) -> Result<Answer, Error> {
    let flags = GateFlags { include_coverage: call.include_coverage, ..GateFlags::default() };
    let request = MeasureRequest::default();
    let own_loop =
        if cx.inherited().is_agent { None } else { active_loop(cx, call.loop_id.as_deref())? };
    let is_in_loop = own_loop.is_some() || cx.inherited().is_agent;
    let loop_here = own_loop.filter(|state| cx.root_of(state) == cx.root);
    if let Some(id) = &call.loop_id
        && loop_here.is_none()
        && !cx.inherited().is_agent
    {
        return Err(Error::usage(
            format!("loop {id} is not active in this checkout, so its gates cannot be checked"),
            "Call `status` for that loop, or leave `loop_id` out to check the project alone",
        ));
    }
    let checked = match loop_here.filter(|state| !state.spec.task.is_ungated) {
        Some(state) => app::check_loop(cx, measurer, state, &flags, request).await?,
        None => app::check(cx, measurer, &flags, request).await?,
    };
    let mut text = render::check(&checked.verdict, Audience::Agent);
    let mut report = render::json::check(&checked.verdict);
    if !is_in_loop && let Some(held) = awaiting_review(cx)? {
        text += &format!(
            "\nLoop {} holds changes to the gates for a person's review, so the work is not complete.\n",
            held.id
        );
        report["awaiting_review"] = held.id.into();
    }
    Ok(Answer::new(text, report))
}

/// The loop that ended last in this checkout, if it left changes for a person to review.
fn awaiting_review(cx: &Context) -> Result<Option<LoopState>, Error> {
    let is_here = |state: &LoopState| cx.root_of(state) == cx.root;
    let last = LoopManager::with_existing(cx, None, |manager| manager.last_ended(is_here))?;
    Ok(last.flatten().filter(|state| state.review.is_unresolved()))
}

async fn diagnostics(
    cx: &Context,
    measurer: &dyn Measurer,
    call: tools::Diagnostics,
) -> Result<Answer, Error> {
    let files = BTreeSet::from_iter(in_project(cx, &call.files)?);
    if files.is_empty() || files.iter().any(|path| cx.root.join(path).is_dir()) {
        return Err(Error::usage(
            "`files` must name files",
            "Name each file, or call `check` for the whole project",
        ));
    }
    let settings = cx.settings()?;
    let found = app::diagnose(
        cx,
        measurer,
        &files,
        &settings.policy,
        settings.tool_settings,
        Severity::Warning,
    )
    .await?;
    let unchecked = [found.unchecked_code, found.unchecked_others].concat();
    let verdict = found.verdict;
    let count =
        |severity| verdict.findings.iter().filter(|finding| finding.severity == severity).count();
    let status = match count(Severity::Error) {
        0 if unchecked.is_empty() => Status::Pass,
        0 => Status::Unknown,
        _ => Status::Fail,
    };
    let whole = render::json::check(&verdict);
    let report = json!({
        "schema": 1,
        "verdict": status,
        "errors": count(Severity::Error),
        "warnings": count(Severity::Warning),
        "findings": whole["findings"],
        "unchecked": unchecked,
        "obstacles": verdict.obstacles(),
    });
    Ok(Answer::new(render::diagnostics(&verdict, status, &unchecked), report))
}

async fn start_loop(
    cx: &Context,
    measurer: &dyn Measurer,
    call: tools::StartLoop,
) -> Result<Answer, Error> {
    refuse_driven_agent(cx)?;
    let limit = LoopSpec::from_settings(&cx.settings()?).max_iterations;
    if call.max_iterations.is_some_and(|asked| asked == 0 || (limit != 0 && asked > limit)) {
        return Err(Error::usage(
            format!("`max_iterations` can only lower the project's limit of {limit} rounds"),
            "Leave it out. A person can raise `ralph.loop.max_iterations`",
        ));
    }
    let mut options = LoopOptions {
        gates: GateFlags { include_coverage: call.include_coverage, ..GateFlags::default() },
        max_iterations: call.max_iterations,
        auto_fix: call.auto_fix,
        baseline: session::baseline(cx).await?,
        continues_unfinished: true,
        ..LoopOptions::default()
    };
    options.task.prompt = call.task.filter(|task| !task.trim().is_empty());
    let (state, notices) = LoopManager::with(cx, |manager| {
        if manager.inherited.active == Some(false) {
            return Err(Error::usage(
                "MOAI_LOOP_ACTIVE is false, so no loop is started",
                "Call `check`",
            ));
        }
        // A second loop would let an agent leave the first one's task and limit behind.
        let mut unfinished = loops_here(cx, manager);
        unfinished.retain(|state| state.spec.imported.is_none() || state.is_active());
        if let Some(state) = unfinished.last() {
            let remedy = if state.is_active() {
                "Go on with it by calling `next_round`"
            } else {
                "It is paused. Ask the user to run `moai-loop resume` or `moai-loop cancel`"
            };
            return Err(Error::busy(format!("loop {} has not ended", state.id), remedy));
        }
        Ok((manager.start(&options)?, manager.store.take_notices()?))
    })?;
    let mut outcome = play(cx, measurer, &state, Turn::default()).await?;
    outcome.notices.extend(notices);
    Ok(Answer::of_round(&outcome))
}

async fn next_round(
    cx: &Context,
    measurer: &dyn Measurer,
    call: tools::NextRound,
) -> Result<Answer, Error> {
    refuse_driven_agent(cx)?;
    let state = own_loop(cx, call.loop_id.as_deref())?;
    let turn = Turn::from_message(&call.message, &state.spec.task);
    Ok(Answer::of_round(&play(cx, measurer, &state, turn).await?))
}

async fn play(
    cx: &Context,
    measurer: &dyn Measurer,
    state: &LoopState,
    turn: Turn,
) -> Result<RoundOutcome, Error> {
    let outcome = runtime::play(cx, measurer, state, Input::TurnEnded(turn)).await?;
    if outcome.state.ending() == Some(&Ending::Complete) {
        // The session's next loop starts from this work.
        session::note_start(cx).await?;
    }
    Ok(outcome)
}

fn status(cx: &Context, call: tools::Status) -> Result<Answer, Error> {
    let id = call.loop_id.as_deref();
    let found = LoopManager::with_existing(cx, id, |manager| {
        manager.latest(id)?.map(|state| RoundOutcome::as_stored(manager, state)).transpose()
    })?;
    Ok(match found.flatten() {
        Some(outcome) => {
            let view = outcome.view();
            Answer::new(render::status(view, Audience::Agent), render::json::round(Some(view)))
        }
        None => Answer::new("No loop is active.".into(), render::json::round(None)),
    })
}

async fn fix(cx: &Context, measurer: &dyn Measurer, call: tools::Fix) -> Result<Answer, Error> {
    let paths = in_project(cx, &call.paths)?;
    let options =
        FixOptions { paths: (!paths.is_empty()).then_some(paths), ..FixOptions::default() };
    let settings = cx.settings()?;
    let report = if call.preview {
        let session =
            FixSession::measure(cx, measurer, Policy::default(), settings.tool_settings).await?;
        session.with_obstacles(session.preview(&options).await.0)
    } else {
        Transaction::recover(&cx.root)?;
        let mut session =
            FixSession::measure(cx, measurer, settings.policy, settings.tool_settings).await?;
        let report = session.apply(&options).await?;
        session.with_obstacles(report)
    };
    let text = render::fixes(&report, call.preview, Audience::Agent);
    Ok(Answer::new(text, json!({"schema": 1, "preview": call.preview, "fixes": report})))
}

fn justify(cx: &Context, call: tools::Reason) -> Result<Answer, Error> {
    let state = own_loop(cx, call.loop_id.as_deref())?;
    app::justify(cx, Some(&state.id), &call.reason)?;
    let text = "Noted. Call `next_round`. Once the other gates pass, the loop stops for a person's review.";
    Ok(Answer::new(
        text.into(),
        json!({"schema": 1, "loop": {"id": state.id}, "reason": call.reason}),
    ))
}

async fn blocked(cx: &Context, call: tools::Reason) -> Result<Answer, Error> {
    let input = app::blocked_input(cx, &call.reason)?;
    let state = own_loop(cx, call.loop_id.as_deref())?;
    let outcome = app::steer(cx, Some(&state.id), input).await?;
    Ok(Answer::of_round(&outcome.ok_or_else(no_loop)?))
}

/// The unfinished loops that measure this checkout, and not a worktree of it.
fn loops_here(cx: &Context, manager: &LoopManager) -> Vec<LoopState> {
    let mut loops = manager.nearby();
    loops.retain(|state| cx.root_of(state) == cx.root);
    loops
}

fn active_loop(cx: &Context, id: Option<&str>) -> Result<Option<LoopState>, Error> {
    let chosen = LoopManager::with_existing(cx, id, |manager| {
        manager.choose(id, loops_here(cx, manager), LoopState::is_active)
    })?;
    Ok(chosen.flatten().filter(LoopState::is_active))
}

/// The active loop, unless another agent is working on it.
fn own_loop(cx: &Context, id: Option<&str>) -> Result<LoopState, Error> {
    let state = active_loop(cx, id)?.ok_or_else(no_loop)?;
    if state.driver().is_some() && !cx.inherited().is_agent {
        return Err(Error::busy(
            format!("loop {} starts an agent of its own", state.id),
            "Call `check` or `status`",
        ));
    }
    Ok(state)
}

fn no_loop() -> Error {
    Error::not_found(
        "no loop is active",
        "`status` shows the last one, and `start_loop` starts another",
    )
}

fn refuse_driven_agent(cx: &Context) -> Result<(), Error> {
    if cx.inherited().is_agent {
        return Err(Error::usage(
            "a loop started this agent, and plays its rounds",
            "Call `check`, or end your turn",
        ));
    }
    Ok(())
}

fn in_project(cx: &Context, paths: &[String]) -> Result<Vec<Utf8PathBuf>, Error> {
    paths.iter().map(|path| cx.path_from_root(&cx.root, path.as_ref())).collect()
}
