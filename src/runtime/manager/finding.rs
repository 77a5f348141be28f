//! Which loop a command or a conversation means.

use super::LoopManager;
use crate::loops::{Conversation, LoopState, Ownership, Phase, Worker, Worktree};
use crate::runtime::EngineError;
use crate::{store, sys};

impl LoopManager<'_> {
    /// The loops that a command given here can mean: in a worktree, only that one's.
    pub fn nearby(&self) -> Vec<LoopState> {
        let is_home = self.site.home().root == self.site.root;
        let is_here = |state: &&LoopState| self.site.of(state).root == self.site.root;
        let is_near = |state: &&LoopState| is_here(state) || (is_home && !state.spec.is_dispatched);
        self.store.live().iter().filter(is_near).cloned().collect()
    }

    /// The loop with this id, else the one in `RALPH_LOOP_ID`, else the only one.
    pub fn current(&self, id: Option<&str>) -> Result<Option<LoopState>, EngineError> {
        self.choose(id, self.nearby(), LoopState::is_active)
    }

    /// Of several, the only one that `is_likely` is chosen.
    pub fn choose(
        &self,
        id: Option<&str>,
        mut loops: Vec<LoopState>,
        is_likely: fn(&LoopState) -> bool,
    ) -> Result<Option<LoopState>, EngineError> {
        // A variable left over from a loop that has ended must not hide the one that is active.
        let inherited = self.inherited.loop_id.as_deref().filter(|id| self.store.get(id).is_some());
        if let Some(id) = id.or(inherited) {
            return Ok(self.store.get(id).cloned());
        }
        if loops.iter().filter(|state| is_likely(state)).count() == 1 {
            loops.retain(is_likely);
        }
        if loops.len() > 1 { Err(EngineError::Several(loops)) } else { Ok(loops.pop()) }
    }

    /// The current loop, else the one that ended last.
    pub fn latest(&self, id: Option<&str>) -> Result<Option<LoopState>, EngineError> {
        Ok(match (self.current(id)?, id) {
            (Some(state), _) => Some(state),
            (None, Some(id)) => self.store.find(id)?,
            (None, None) => {
                self.last_ended_in(store::worktree_at(&self.site.root).as_ref(), true)?
            }
        })
    }

    /// With `or_any`, a command in the project itself means its worktrees too.
    pub fn last_ended_in(
        &self,
        tree: Option<&Worktree>,
        or_any: bool,
    ) -> Result<Option<LoopState>, EngineError> {
        let fits = |state: &LoopState| {
            state.ending().is_some()
                && (state.spec.worktree.as_ref() == tree || (or_any && tree.is_none()))
        };
        if let Some(newest) = self.store.newest()?.filter(fits) {
            return Ok(Some(newest));
        }
        Ok(self.store.archived()?.into_iter().map(|(state, _)| state).find(fits))
    }

    /// The loop as it is stored now, ended or not.
    pub fn reread(&self, id: &str) -> Result<LoopState, EngineError> {
        let gone = || {
            EngineError::Usage(format!(
                "loop {id} was removed while it ran. Its work is still in the files"
            ))
        };
        self.store.find(id)?.ok_or_else(gone)
    }

    /// The active loop that is this conversation's, or becomes so now.
    pub fn ownership(&mut self, conversation: &str) -> Result<Option<LoopState>, EngineError> {
        let mut active: Vec<LoopState> =
            self.nearby().into_iter().filter(LoopState::is_active).rev().collect();
        // A conversation in the project itself is not drawn into a worktree that it did not ask
        // for.
        active
            .retain(|state| state.owner().is_some() || self.site.of(state).root == self.site.root);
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
                    self.store.save(&LoopState { phase: Phase::Paused, ..state })?;
                }
                Ownership::Foreign => {}
            }
        }
        Ok(None)
    }
}
