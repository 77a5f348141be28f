//! Which loop a command or a conversation means.

use super::LoopManager;
use crate::loops::machine::Input;
use crate::loops::{Conversation, LoopState, Ownership, Worker};
use crate::model::{Error, ErrorKind, LoopSummary};
use crate::render::{self, Audience};
use crate::{store, sys};

impl LoopManager<'_> {
    /// The loops that a command given here can mean. In a worktree, those are only its own.
    pub fn nearby(&self) -> Vec<LoopState> {
        let is_main_checkout = store::main_root(&self.cx.root) == self.cx.root;
        let is_near = |state: &&LoopState| {
            self.cx.root_of(state) == self.cx.root
                || (is_main_checkout && !state.spec.is_dispatched)
        };
        self.store.live().iter().filter(is_near).cloned().collect()
    }

    /// The loop with this id, else the one in `RALPH_LOOP_ID`, else the only one.
    pub fn current(&self, id: Option<&str>) -> Result<Option<LoopState>, Error> {
        self.choose(id, self.nearby(), LoopState::is_active)
    }

    /// Of several, the only one that `is_likely` is chosen.
    pub fn choose(
        &self,
        id: Option<&str>,
        mut loops: Vec<LoopState>,
        is_likely: fn(&LoopState) -> bool,
    ) -> Result<Option<LoopState>, Error> {
        // A variable left over from a loop that has ended must not hide the one that is active.
        let inherited = self.inherited.loop_id.as_deref().filter(|id| self.store.get(id).is_some());
        if let Some(id) = id.or(inherited) {
            return Ok(self.store.get(id).cloned());
        }
        if loops.iter().filter(|state| is_likely(state)).count() == 1 {
            loops.retain(is_likely);
        }
        if loops.len() > 1 { Err(ambiguous(&loops)) } else { Ok(loops.pop()) }
    }

    /// The current loop, else the one that ended last. In the main checkout, that may be a
    /// worktree's.
    pub fn latest(&self, id: Option<&str>) -> Result<Option<LoopState>, Error> {
        if let Some(state) = self.current(id)? {
            return Ok(Some(state));
        }
        if let Some(id) = id {
            return self.store.find(id);
        }
        let worktree = store::worktree_at(&self.cx.root);
        self.last_ended(|state| worktree.is_none() || state.spec.worktree == worktree)
    }

    pub fn last_ended(
        &self,
        fits: impl Fn(&LoopState) -> bool,
    ) -> Result<Option<LoopState>, Error> {
        if let Some(newest) = self.store.newest()?
            && newest.ending().is_some()
            && fits(&newest)
        {
            return Ok(Some(newest));
        }
        Ok(self.store.archived()?.into_iter().map(|(state, _)| state).find(fits))
    }

    /// The loop as it is stored now, ended or not.
    pub fn reread(&self, id: &str) -> Result<LoopState, Error> {
        let gone = || {
            Error::not_found(
                format!("loop {id} was removed while it ran"),
                "Its work is still in the files. `moai-loop run` starts another",
            )
        };
        self.store.find(id)?.ok_or_else(gone)
    }

    /// The active loop that is this conversation's, or becomes so now.
    pub fn claim_for(&mut self, conversation: &str) -> Result<Option<LoopState>, Error> {
        let mut active: Vec<LoopState> =
            self.nearby().into_iter().filter(LoopState::is_active).rev().collect();
        // A conversation in the project itself is not drawn into a worktree that it did not ask
        // for.
        active.retain(|state| {
            state.owner().is_some()
                || state.own_worktree().is_none()
                || self.cx.root_of(state) == self.cx.root
        });
        active.sort_by_key(|state| state.owner().is_none());
        for mut state in active {
            match state.ownership(conversation, sys::now()) {
                Ownership::Own => return Ok(Some(state)),
                Ownership::Open => {
                    state.worker =
                        Worker::Conversation(Conversation::owned_by(Some(conversation.to_owned())));
                    self.store.save(&state)?;
                    return Ok(Some(state));
                }
                Ownership::Lapsed => {
                    self.store.add_notice(format!("Loop {} was paused: no conversation took it up within an hour. `moai-loop resume` goes on with it.", state.id));
                    self.steer(state, Input::Pause)?;
                }
                Ownership::Foreign => {}
            }
        }
        Ok(None)
    }
}

fn ambiguous(loops: &[LoopState]) -> Error {
    let summary = |state: &LoopState| LoopSummary {
        id: state.id.clone(),
        status: state.status(),
        topic: state.topic(),
    };
    Error::new(
        ErrorKind::AmbiguousLoop(loops.iter().map(summary).collect()),
        "several loops are active",
        format!("Name one with --loop-id:\n\n{}", render::loops(loops, Audience::File)),
    )
}
