//! Starting a loop, or going on with one.

use super::Desk;
use crate::config::loosenings;
use crate::engine::EngineError;
use crate::engine::wishes::{self, Wishes};
use crate::loops::{LoopState, Phase};
use crate::sys::{self, fs::Lock};

pub const MOST_LOOPS: usize = 4;
const UNLIMITED: &str = "This loop has no limit on its iterations. `moai-loop cancel` ends it.";

impl Desk<'_> {
    /// Goes on with the loop that is meant, or starts it. Another prompt, plan or id is another loop.
    pub fn begin(&mut self, wishes: &Wishes) -> Result<LoopState, EngineError> {
        let mut live = self.nearby();
        // A loop from another tool waits until it is named, and a new worktree is a new loop.
        live.retain(|state| state.imported.is_none() || state.rounds > 0 || state.is_active());
        if wishes.worktree.is_some() {
            let is_named = wishes.plan.is_some() || wishes.task.prompt.is_some();
            live.retain(|state| is_named && state.worktree.is_some() && !state.is_driven);
        }
        let own = live
            .iter()
            .rfind(|state| wishes.owner.is_some() && state.conversation.owner == wishes.owner);
        let meant = match (&wishes.id, &wishes.task.prompt) {
            (Some(id), _) => self.ledger.get(id).cloned(),
            (None, _) if wishes.plan.is_some() => {
                live.iter().rfind(|state| self.plan_of(state) == wishes.plan).cloned()
            }
            (None, Some(_)) => {
                live.iter().rfind(|state| state.task.prompt == wishes.task.prompt).cloned()
            }
            (None, None) => own.cloned().map_or_else(
                || self.choose(None, live, LoopState::is_active),
                |state| Ok(Some(state)),
            )?,
        };
        match meant {
            Some(state) => self.resume(state, wishes),
            None => self.start(wishes),
        }
    }

    pub fn start(&mut self, wishes: &Wishes) -> Result<LoopState, EngineError> {
        let state = self.new_loop(wishes)?;
        self.ledger.prune(sys::now())?;
        let is_replaced = |earlier: &&LoopState| {
            earlier.is_active()
                && state.conversation.owner.is_some()
                && earlier.conversation.owner == wishes.owner
        };
        for earlier in self.ledger.live().iter().filter(is_replaced).cloned().collect::<Vec<_>>() {
            self.ledger.tell(format!(
                "Loop {} was paused: a conversation works on one loop at a time.",
                earlier.id
            ));
            self.ledger.save(&LoopState { phase: Phase::Paused, ..earlier })?;
        }
        self.ledger.save(&state)?;
        Ok(state)
    }

    /// Makes this process the driver of a loop that `begin` has just returned.
    pub fn take_wheel(&mut self, state: &mut LoopState) -> Result<Lock, EngineError> {
        let busy = || EngineError::Usage(format!("another moai-loop is driving loop {}", state.id));
        let wheel = self.ledger.take_wheel(&state.id)?.ok_or_else(busy)?;
        state.is_driven = true;
        self.ledger.save(state)?;
        Ok(wheel)
    }

    pub(super) fn new_loop(&mut self, wishes: &Wishes) -> Result<LoopState, EngineError> {
        let settings = self.site.settings()?;
        let mut state = wishes.new_loop(self.site, &settings)?;
        self.make_way(&state)?;
        self.make_room(wishes)?;
        if self.ledger.find(&state.id)?.is_some() {
            self.ledger.tell(format!("An ended loop has this id. It stays in the archive, and becomes {}.earlier-N when this one ends.", state.id));
        }
        wishes
            .worktree
            .iter()
            .flat_map(|origin| &origin.left_behind)
            .for_each(|note| self.ledger.tell(note.clone()));
        // Starting again clears nothing.
        if let Some(last) = self.last_ended_in(state.worktree.as_ref(), false)?
            && let Some(review) = last.review.carried()
        {
            self.ledger.tell(format!("Loop {} left changes to tests or gates unresolved, so this one keeps its baseline.", last.id));
            state.review = review;
            state.policy.approved = last.policy.approved;
        }

        settings.warnings.into_iter().for_each(|warning| self.ledger.tell(warning));
        if state.max_iterations == 0 {
            self.ledger.tell(UNLIMITED.into());
        }
        if wishes.agent.may_drive
            && state.driver.is_none()
            && !settings.driving.team.hats.is_empty()
        {
            self.ledger.tell(
                "The hats are idle: no agent is named. Set `cli.backend`, or pass --agent.".into(),
            );
        }
        Ok(state)
    }

    /// Flags may tighten a running loop's gates, and never loosen them.
    fn resume(&mut self, mut state: LoopState, wishes: &Wishes) -> Result<LoopState, EngineError> {
        let (before, task) = (state.clone(), &wishes.task);
        let differs = |new: &Option<String>, old: &Option<String>| new.is_some() && new != old;
        if differs(&task.prompt, &state.task.prompt)
            || differs(&task.promise, &state.task.promise)
            || (task.is_ungated && !state.task.is_ungated)
            || (wishes.worktree.is_some() && state.worktree.is_none())
            || (wishes.plan.is_some() && wishes.plan != self.plan_of(&state))
        {
            let id = &state.id;
            return Err(EngineError::Usage(format!(
                "loop {id} keeps the task and the gates that it started with. Give another --loop-id, or `moai-loop cancel` it"
            )));
        }
        state.phase = Phase::Active;
        if state.driver.is_none()
            && wishes.owner.is_some()
            && wishes.owner != state.conversation.owner
        {
            state.hand_to(wishes.owner.clone());
        }
        // Asking for a round is no idle question.
        state.conversation.sent_back_at = None;
        state.policy = wishes.gates.apply(state.policy).map_err(EngineError::Usage)?;
        state.policy.since = before
            .policy
            .since
            .clone()
            .filter(|old| wishes.gates.since.as_ref().is_none_or(|new| new.name == old.name))
            .or(state.policy.since);
        state.task.is_ungated &= state.policy.enabled().is_empty();
        if let Some(loosening) = loosenings(&before.policy, &state.policy).first() {
            return Err(EngineError::Usage(format!(
                "this {loosening} of loop {}, which keeps the gates that it started with. Drop the flag, or end the loop with `moai-loop cancel`",
                state.id
            )));
        }
        self.rehire(&mut state, wishes)?;
        if wishes.max_iterations == Some(0) {
            self.ledger.tell(UNLIMITED.into());
        }
        if state != before {
            self.ledger.save(&state)?;
        }
        Ok(state)
    }

    fn plan_of(&self, state: &LoopState) -> Option<camino::Utf8PathBuf> {
        Some(self.site.root.join(&state.plan.as_ref()?.file))
    }

    /// Settles who does the work of a loop that is resumed.
    fn rehire(&self, state: &mut LoopState, wishes: &Wishes) -> Result<(), EngineError> {
        let is_named = wishes.agent.backend.is_some() || wishes.agent.preset.is_some();
        match (&state.driver, self.site.settings()) {
            (Some(_), _) if !is_named && !wishes.agent.may_drive => {
                return Err(EngineError::Usage(format!(
                    "loop {} starts its own agent, and is {}. `moai-loop resume` in a terminal goes on with it, and `moai-loop cancel` ends it",
                    state.id,
                    state.status()
                )));
            }
            (None, Err(broken)) if is_named => return Err(broken.into()),
            // A conversation's agent that calls `run` is not asking for another agent.
            (None, Ok(settings))
                if is_named || (state.conversation.owner.is_none() && state.plan.is_none()) =>
            {
                wishes.attach_driver(self.site, &settings, state)?
            }
            _ => {}
        }
        state.commits = state.commits.take().or(wishes.commits.clone());
        wishes.adjust(state)?;
        self.make_way(state)
    }

    /// An agent can be started only if it is installed, and no other is at work on the same files.
    fn make_way(&self, state: &LoopState) -> Result<(), EngineError> {
        let rival =
            self.ledger.live().iter().find(|other| {
                other.is_driven && state.driver.is_some() && other.shares_tree(state)
            });
        match rival {
            None => wishes::refuse_missing_agents(self.site, state),
            Some(other) if other.id == state.id => Err(EngineError::Usage(format!(
                "another moai-loop is driving loop {}. `moai-loop status` shows it, and `moai-loop cancel` ends it",
                other.id
            ))),
            Some(other) => Err(EngineError::Usage(format!(
                "the agent of loop {} is at work on these files. Add --worktree, or wait for it",
                other.id
            ))),
        }
    }

    fn make_room(&mut self, wishes: &Wishes) -> Result<(), EngineError> {
        let counted: Vec<LoopState> =
            self.ledger.live().iter().filter(|state| !state.is_worker).cloned().collect();
        match counted.len() {
            count if count < MOST_LOOPS || wishes.is_worker => Ok(()),
            count if wishes.is_forced => {
                self.ledger.tell(format!(
                    "warning: this makes {} active loops, and the limit is {MOST_LOOPS}.",
                    count + 1
                ));
                Ok(())
            }
            count => Err(EngineError::Usage(format!(
                "{count} loops are already active, and the limit is {MOST_LOOPS}. End one with `moai-loop cancel --loop-id ID`, or add --force\n\n{}",
                crate::render::loops(&counted, crate::render::Look::Whole)
            ))),
        }
    }
}
