use super::{Call, Reply};
use crate::app::turns;
use crate::daemon::{DaemonMeasurer, Start};
use crate::loops::{LoopState, Ownership, Turn, Worker};
use crate::model::Hash;
use crate::render::{self, Audience};
use crate::runtime::manager::LoopManager;
use crate::runtime::options::LoopOptions;
use crate::runtime::{EngineError, Site, round};
use crate::sys;
use crate::sys::env::{self, Inherited};
use crate::{gates, store};

const MOST_WAITS: u32 = 6;

pub async fn stop(call: &Call) -> Result<Reply, EngineError> {
    let Call { site, payload, .. } = call;
    let may_start = call.options.always || Inherited::read(&site.root).active == Some(true);
    let was_aborted = payload.status.as_deref().is_some_and(|status| status != "completed");
    if env::flag("MOAI_DISABLE_LOOP_CONTROLLER") == Some(true)
        || was_aborted
        || !(may_start || store::exists(&site.root))
    {
        return Ok(Reply::Silence);
    }
    gates::refuse_reentry(&site.root)?;
    let found = find(call)?;
    let mut state = match found {
        Ok(state) => state,
        Err(notices) if may_start && notices.is_empty() => match start(call).await? {
            Some(state) => state,
            None => return Ok(Reply::Silence),
        },
        Err(notices) => {
            turns::note_start(site, payload.conversation().filter(|_| call.options.always)).await?;
            return Ok(Reply::telling(&notices));
        }
    };
    if payload.has_agents_at_work() {
        // The next stop is owed a judgement, whatever it follows.
        amend(site, &state.id, |state| {
            if let Some(own) = state.conversation_mut() {
                own.files_when_sent_back = None
            }
        })?;
        return Ok(Reply::Release("moai-loop will judge the work when the background agents have finished. Nothing is verified yet.".into()));
    }
    let message = payload.last_message().unwrap_or_default();
    let conversation = state.conversation().cloned().unwrap_or_default();
    let turn = Turn::from_message(conversation.unheard(&message), &state.spec.task);
    let turn =
        state.progress.pending_turn.take().filter(|_| turn == Turn::default()).unwrap_or(turn);
    let turn = Turn {
        has_promised: turn.has_promised && !is_about_the_last_task(site, &state).await,
        ..turn
    };
    if let Some(files) = conversation
        .files_when_sent_back
        .filter(|_| payload.follows_a_person() && turn == Turn::default())
        && files == turns::work_digest(site, &state).await
    {
        return Ok(Reply::Release(render::one_line(&state)));
    }

    let id = state.id.clone();
    let outcome = round::play(
        site,
        &DaemonMeasurer::new(Start::IfNeeded, Some(call.deadline)),
        state,
        &turn,
        &|_| {},
    )
    .await;
    let is_waiting = matches!(outcome, Err(EngineError::StillMeasuring));
    let mut is_tired = false;
    amend(site, &id, |state| {
        let mut conversation = conversation;
        conversation.files_when_sent_back = state
            .progress
            .fingerprints
            .last()
            .map(|fingerprint| fingerprint.files)
            .filter(|_| outcome.is_ok());
        state.progress.pending_turn = is_waiting.then_some(turn);
        conversation.last_message_seen =
            payload.prompt_response.as_ref().map(|text| (text.len(), Hash::of(text)));
        state.worker = Worker::Conversation(conversation);
        is_tired = is_waiting && state.progress.waits >= MOST_WAITS;
        state.progress.waits = if is_waiting && !is_tired { state.progress.waits + 1 } else { 0 };
    })?;
    if is_tired {
        return Ok(Reply::unverified(
            "the measurement keeps outlasting this hook. Run `moai-loop` to finish the round.",
        ));
    }
    let mut outcome = match outcome {
        Err(EngineError::StillMeasuring) => {
            return Ok(Reply::Block {
                guidance: render::STILL_MEASURING.into(),
                notices: Vec::new(),
            });
        }
        outcome => outcome?,
    };
    let text = render::round(outcome.view(), Audience::Agent);
    if outcome.state.is_active() {
        return Ok(Reply::Block { guidance: text, notices: outcome.notices });
    }
    turns::note_start(site, payload.conversation().filter(|_| call.options.always)).await?;
    outcome.notices.push(text);
    Ok(Reply::telling(&outcome.notices))
}

/// An agent that has had its task ticked by calling `run` may say so again as it stops.
async fn is_about_the_last_task(site: &Site, state: &LoopState) -> bool {
    state.plan.as_ref().is_some_and(|plan| plan.has_just_ticked)
        && state.conversation().is_some_and(|own| own.files_when_sent_back.is_none())
        && state.progress.fingerprints.last().map(|fingerprint| fingerprint.files)
            == Some(turns::work_digest(site, state).await)
}

fn amend(site: &Site, id: &str, change: impl FnOnce(&mut LoopState)) -> Result<(), EngineError> {
    let mut manager = LoopManager::open(site)?;
    let Some(mut state) = manager.store.get(id).cloned() else { return Ok(()) };
    change(&mut state);
    Ok(manager.store.save(&state)?)
}

/// This conversation's loop, or else what there is to tell it.
fn find(call: &Call) -> Result<Result<LoopState, Vec<String>>, EngineError> {
    let mut manager = LoopManager::open(&call.site)?;
    let found = match call.payload.conversation() {
        None => manager.current(None)?.filter(LoopState::is_active),
        Some(conversation) => manager.ownership(conversation)?,
    };
    // A loop obeys the switch as it was at its start, like its gates.
    Ok(match found.filter(|state| state.spec.stop_hook && state.driver().is_none()) {
        Some(state) => Ok(state),
        None => {
            let is_bystander = |state: &LoopState| {
                call.payload
                    .conversation()
                    .is_some_and(|own| state.ownership(own, sys::now()) == Ownership::Foreign)
            };
            // Notices belong to the conversation whose loop is running.
            Err(
                if manager.store.live().iter().any(|state| state.is_active() && is_bystander(state))
                {
                    Vec::new()
                } else {
                    manager.store.take_notices()?
                },
            )
        }
    })
}

async fn start(call: &Call) -> Result<Option<LoopState>, EngineError> {
    let site = &call.site;
    let conversation = call.payload.conversation();
    let since = turns::start_of(site, conversation)?;
    if !site.settings()?.stop_hook
        || (call.options.always && !turns::has_changed_since(site, since).await?)
    {
        return Ok(None);
    }
    let mut manager = LoopManager::open(site)?;
    let is_first = manager.store.is_first_loop_of(conversation.unwrap_or_default());
    let is_held = manager
        .store
        .live()
        .iter()
        .any(|state| conversation.is_none() || state.owner() == conversation);
    if is_held || manager.inherited.active == Some(false) || !(is_first || call.options.always) {
        return Ok(None);
    }
    manager
        .start(&LoopOptions {
            owner: conversation.map(str::to_owned),
            late: Some(since),
            ..LoopOptions::default()
        })
        .map(Some)
}
