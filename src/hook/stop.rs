use super::{Call, Reply};
use crate::daemon::{Remote, Start};
use crate::engine::lifecycle::{Desk, Wishes};
use crate::engine::{self, EngineError, round, turns};
use crate::loops::{Claim, LoopState, Turn};
use crate::model::Hash;
use crate::render::{self, Look};
use crate::sys::env::{self, Inherited};
use crate::{store, sys};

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
    engine::refuse_reentry(&site.root)?;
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
        return Ok(Reply::Release("moai-loop will judge the work when the background agents have finished. Nothing is verified yet.".into()));
    }
    let message = payload.last_message().unwrap_or_default();
    let turn = Turn::from_message(state.conversation.unheard(&message), &state.task);
    if state.conversation.was_sent_back
        && payload.follows_a_person()
        && turn == Turn::default()
        && !turns::has_changed(site, &state).await
    {
        return Ok(Reply::Release(render::one_line(&state)));
    }

    let id = state.id.clone();
    let outcome = round::play(
        site,
        &Remote::new(Start::IfNeeded, Some(call.deadline)),
        state,
        &turn,
        &|_| {},
    )
    .await;
    let mut desk = Desk::open(site)?;
    if let Some(live) = desk.ledger.get(&id) {
        state = live.clone();
        state.conversation.was_sent_back = true;
        state.conversation.heard = payload
            .prompt_response
            .as_ref()
            .filter(|_| outcome.is_ok())
            .map(|text| (text.len(), Hash::of(text)));
        state.waits += u32::from(matches!(outcome, Err(EngineError::StillMeasuring)));
        let is_tired = state.waits > MOST_WAITS;
        state.waits *= u32::from(!is_tired);
        desk.ledger.save(&state)?;
        if is_tired {
            return Ok(Reply::unverified(
                "the measurement keeps outlasting this hook. Run `moai-loop` to finish the round.",
            ));
        }
    }
    drop(desk);
    let mut played = match outcome {
        Err(EngineError::StillMeasuring) => {
            return Ok(Reply::Block {
                guidance: render::STILL_MEASURING.into(),
                notices: Vec::new(),
            });
        }
        played => played?,
    };
    let text = render::round(played.view(), Look::Brief);
    if played.state.is_active() {
        return Ok(Reply::Block { guidance: text, notices: played.notices });
    }
    turns::note_start(site, payload.conversation().filter(|_| call.options.always)).await?;
    played.notices.push(text);
    Ok(Reply::telling(&played.notices))
}

/// This conversation's loop, or else what there is to tell it.
fn find(call: &Call) -> Result<Result<LoopState, Vec<String>>, EngineError> {
    let mut desk = Desk::open(&call.site)?;
    let found = match call.payload.conversation() {
        None => desk.current(None)?.filter(LoopState::is_active),
        Some(conversation) => desk.claim(conversation)?,
    };
    // A loop obeys the switch as it was at its start, like its gates.
    Ok(match found.filter(|state| state.stop_hook) {
        Some(state) => Ok(state),
        None => {
            let is_bystander = |state: &LoopState| {
                call.payload
                    .conversation()
                    .is_some_and(|own| state.claim(own, sys::now()) == Claim::Foreign)
            };
            // Notices belong to the conversation whose loop is running.
            Err(
                if desk.ledger.live().iter().any(|state| state.is_active() && is_bystander(state)) {
                    Vec::new()
                } else {
                    desk.ledger.take_notices()?
                },
            )
        }
    })
}

async fn start(call: &Call) -> Result<Option<LoopState>, EngineError> {
    let (site, conversation) = (&call.site, call.payload.conversation());
    let since = turns::start_of(site, conversation)?;
    if !site.settings()?.stop_hook
        || (call.options.always && !turns::has_changed_since(site, since).await?)
    {
        return Ok(None);
    }
    let mut desk = Desk::open(site)?;
    let is_first = desk.ledger.is_first_loop_of(conversation.unwrap_or_default());
    let is_held =
        desk.ledger.live().iter().any(|state| {
            conversation.is_none() || state.conversation.owner.as_deref() == conversation
        });
    if is_held || desk.inherited.active == Some(false) || !(is_first || call.options.always) {
        return Ok(None);
    }
    desk.start(&Wishes { owner: conversation.map(str::to_owned), ..Wishes::default() }).map(Some)
}
