//! The Stop hook: plays a round when the agent wants to stop, and sends it back if work is left.

use super::repeated_stop::StopRecord;
use super::{Call, Reply};
use crate::app::turns;
use crate::daemon::{DaemonMeasurer, Start};
use crate::loops::machine::Input;
use crate::loops::{Conversation, LoopState, Ownership, Turn};
use crate::model::{Error, Hash};
use crate::project::Context;

use crate::runtime::{self, BaselineSource, LoopManager, LoopOptions, WhatNext};
use crate::{gates, render, store, sys};

pub async fn stop(call: &Call) -> Result<Reply, Error> {
    let Call { cx, payload, .. } = call;
    let may_start = call.options.always || cx.inherited().active == Some(true);
    let is_switched_off = cx.env.flag("MOAI_DISABLE_LOOP_CONTROLLER") == Some(true);
    if is_switched_off || payload.was_aborted() || !(may_start || store::exists(&cx.root)) {
        return Ok(Reply::Silence);
    }
    gates::check_not_reentered(cx)?;

    let record = StopRecord::lock(call).await?;
    let state = match LoopManager::with(cx, |manager| find_loop(manager, payload.conversation()))? {
        Found::Loop(state) => *state,
        Found::Notices(notices) if may_start && notices.is_empty() => match start_loop(call).await?
        {
            Some(state) => state,
            None => return Ok(Reply::Silence),
        },
        Found::Notices(notices) => {
            call.note_turn_start().await?;
            return Ok(Reply::telling(&notices));
        }
    };
    let state = call.follow_agent(state).await?;
    if let Some(record) = &record
        && let Some(reply) = record.reply_if_answered(runtime::files_digest(cx, &state)).await
    {
        return Ok(reply);
    }
    if payload.has_agents_at_work() {
        // The next stop must be judged, even if it follows a person's message and changes no file.
        update_conversation(cx, &state.id, |conversation| {
            conversation.files_when_sent_back = None
        })?;
        return Ok(Reply::Release(
            "moai-loop will judge the work when the background agents have finished. \
             Nothing is verified yet."
                .into(),
        ));
    }

    let conversation = state.conversation().cloned().unwrap_or_default();
    let message = payload.last_message().await.unwrap_or_default();
    let mut turn = Turn::from_message(conversation.new_part_of(&message), &state.spec.task);
    let is_claim = turn.has_promised || turn.unchanged.is_some();
    if is_claim && is_about_the_last_task(cx, &state, &conversation).await {
        turn.has_promised = false;
        turn.unchanged = None;
    }
    // The person asked something and the agent only answered, so there is nothing new to judge.
    if payload.follows_a_person()
        && turn == Turn::default()
        && let Some(files) = conversation.files_when_sent_back
        && files == runtime::files_digest(cx, &state).await
    {
        return Ok(Reply::Release(render::one_line(&state)));
    }
    play_round(call, &state, turn, record.as_ref()).await
}

async fn play_round(
    call: &Call,
    state: &LoopState,
    turn: Turn,
    record: Option<&StopRecord<'_>>,
) -> Result<Reply, Error> {
    let cx = &call.cx;
    let result =
        runtime::play(cx, &DaemonMeasurer::new(Start::IfNeeded), state, Input::TurnEnded(turn))
            .await;
    let judged = result.as_ref().ok().filter(|outcome| outcome.next == WhatNext::Nothing);
    let judged_files =
        judged.and_then(|outcome| Some(outcome.state.progress.fingerprints.last()?.files));
    update_conversation(cx, &state.id, |conversation| {
        conversation.files_when_sent_back = judged_files;
        conversation.last_message_seen =
            call.payload.prompt_response.as_ref().map(|text| (text.len(), Hash::of(text)));
    })?;

    let mut outcome = result?;
    match outcome.next {
        WhatNext::AskToWait => {
            return Ok(Reply::Block {
                guidance: render::STILL_MEASURING.into(),
                notices: Vec::new(),
            });
        }
        WhatNext::GiveUpWaiting => {
            return Ok(Reply::unverified(
                "the measurement keeps outlasting this hook. Run `moai-loop` to finish the round.",
            ));
        }
        WhatNext::Nothing | WhatNext::RunAgent => {}
    }
    let text = render::round_for_hook(outcome.view());
    if outcome.state.is_active() {
        if let Some((record, files)) = record.zip(judged_files) {
            record.note(&text, files);
        }
        return Ok(Reply::Block { guidance: text, notices: outcome.notices });
    }
    call.note_turn_start().await?;
    outcome.notices.push(text);
    Ok(Reply::telling(&outcome.notices))
}

/// An agent that had its task ticked by calling `run` may repeat its promise as it stops. With no
/// file changed since, that promise is not about the next task.
async fn is_about_the_last_task(
    cx: &Context,
    state: &LoopState,
    conversation: &Conversation,
) -> bool {
    let has_just_ticked = state.plan.as_ref().is_some_and(|plan| plan.has_just_ticked);
    if !has_just_ticked || conversation.files_when_sent_back.is_some() {
        return false;
    }
    let measured = state.progress.fingerprints.last().map(|fingerprint| fingerprint.files);
    measured == Some(runtime::files_digest(cx, state).await)
}

/// A loop that has ended is left as it is.
fn update_conversation(
    cx: &Context,
    id: &str,
    change: impl FnOnce(&mut Conversation),
) -> Result<(), Error> {
    LoopManager::with(cx, |manager| {
        let Some(mut state) = manager.store.get(id).cloned() else { return Ok(()) };
        let Some(conversation) = state.conversation_mut() else { return Ok(()) };
        let before = conversation.clone();
        change(conversation);
        if *conversation == before { Ok(()) } else { manager.store.save(&state) }
    })
}

enum Found {
    Loop(Box<LoopState>),
    /// The conversation has no loop, and these are the messages for it.
    Notices(Vec<String>),
}

fn find_loop(manager: &mut LoopManager, conversation: Option<&str>) -> Result<Found, Error> {
    let found = match conversation {
        Some(conversation) => manager.claim_for(conversation)?,
        None => manager.current(None)?.filter(LoopState::is_active),
    };
    if let Some(state) = found
        && state.spec.stop_hook
        && state.driver().is_none()
    {
        return Ok(Found::Loop(Box::new(state)));
    }
    // While another conversation's loop is running, the notices are kept for that one.
    let is_anothers = |state: &LoopState| {
        state.is_active()
            && conversation
                .is_some_and(|own| state.ownership(own, sys::now()) == Ownership::Foreign)
    };
    if manager.store.live().iter().any(is_anothers) {
        return Ok(Found::Notices(Vec::new()));
    }
    Ok(Found::Notices(manager.store.take_notices()?))
}

/// Starts a loop for a turn that has just ended, because of `--always` or `MOAI_LOOP_ACTIVE=true`.
async fn start_loop(call: &Call) -> Result<Option<LoopState>, Error> {
    let cx = &call.cx;
    let conversation = call.payload.conversation();
    if cx.inherited().active != Some(true) {
        cx.require_trust()?;
    }
    let turn_start = turns::start_of(cx, conversation.unwrap_or_default())?;
    if !cx.settings()?.stop_hook
        || (call.options.always
            && !turns::has_changed_since(cx, &call.at_agent(), turn_start).await?)
    {
        return Ok(None);
    }
    LoopManager::with(cx, |manager| {
        let is_first = manager.store.is_first_loop_of(conversation.unwrap_or_default());
        let has_loop = manager
            .store
            .live()
            .iter()
            .any(|state| conversation.is_none() || state.owner() == conversation);
        if has_loop || manager.inherited.active == Some(false) || !(is_first || call.options.always)
        {
            return Ok(None);
        }
        let options = LoopOptions {
            owner: conversation.map(str::to_owned),
            baseline: turn_start.map_or(BaselineSource::Head, BaselineSource::Snapshot),
            ..LoopOptions::default()
        };
        manager.start(&options).map(Some)
    })
}
