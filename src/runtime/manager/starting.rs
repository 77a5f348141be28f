//! Starting a loop, or going on with one.

use super::LoopManager;
use crate::config::loosenings;
use crate::loops::{LoopState, Phase};
use crate::runtime::EngineError;
use crate::runtime::options::{self, LoopOptions};
use crate::sys;
use crate::sys::fs::Lock;

pub const MOST_LOOPS: usize = 4;
const UNLIMITED: &str = "This loop has no limit on its iterations. `moai-loop cancel` ends it.";

impl LoopManager<'_> {
    /// Goes on with the loop that is meant, or starts it. Another prompt, plan or id is another
    /// loop.
    pub fn begin(&mut self, options: &LoopOptions) -> Result<LoopState, EngineError> {
        let mut live = self.nearby();
        // A loop from another tool waits until it is named, and a new worktree is a new loop.
        live.retain(|state| {
            state.spec.imported.is_none() || state.progress.rounds > 0 || state.is_active()
        });
        if options.worktree.is_some() {
            let is_named = options.plan.is_some() || options.task.prompt.is_some();
            live.retain(|state| is_named && state.spec.worktree.is_some() && !state.is_driven());
        }
        let own = live
            .iter()
            .rfind(|state| options.owner.is_some() && state.owner() == options.owner.as_deref());
        let meant = match (&options.id, &options.task.prompt) {
            (Some(id), _) => self.store.get(id).cloned(),
            (None, _) if options.plan.is_some() => {
                live.iter().rfind(|state| self.plan_of(state) == options.plan).cloned()
            }
            (None, Some(_)) => {
                live.iter().rfind(|state| state.spec.task.prompt == options.task.prompt).cloned()
            }
            (None, None) => own.cloned().map_or_else(
                || self.choose(None, live, LoopState::is_active),
                |state| Ok(Some(state)),
            )?,
        };
        match meant {
            Some(state) => self.resume(state, options),
            None => self.start(options),
        }
    }

    pub fn start(&mut self, options: &LoopOptions) -> Result<LoopState, EngineError> {
        let state = self.new_loop(options)?;
        self.store.prune(sys::now())?;
        let is_replaced = |earlier: &&LoopState| {
            earlier.is_active()
                && state.owner().is_some()
                && earlier.owner() == options.owner.as_deref()
        };
        for earlier in self.store.live().iter().filter(is_replaced).cloned().collect::<Vec<_>>() {
            self.store.add_notice(format!(
                "Loop {} was paused: a conversation works on one loop at a time.",
                earlier.id
            ));
            self.store.save(&LoopState { phase: Phase::Paused, ..earlier })?;
        }
        self.store.save(&state)?;
        Ok(state)
    }

    /// Makes this process the driver of a loop that `begin` has just returned.
    pub fn lock_driver(&mut self, state: &mut LoopState) -> Result<Lock, EngineError> {
        let busy = || EngineError::Usage(format!("another moai-loop is driving loop {}", state.id));
        let driver_lock = self.store.lock_driver(&state.id)?.ok_or_else(busy)?;
        if let Some(driver) = state.driver_mut() {
            driver.is_running = true;
        }
        self.store.save(state)?;
        Ok(driver_lock)
    }

    pub fn new_loop(&mut self, options: &LoopOptions) -> Result<LoopState, EngineError> {
        let settings = self.site.settings()?;
        let mut state = options.new_loop(self.site, &settings)?;
        self.check_no_other_driver(&state)?;
        self.check_loop_limit(options)?;
        if self.store.find(&state.id)?.is_some() {
            self.store.add_notice(format!("An ended loop has this id. It stays in the archive, and becomes {}.earlier-N when this one ends.", state.id));
        }
        options
            .worktree
            .iter()
            .flat_map(|origin| &origin.left_behind)
            .for_each(|note| self.store.add_notice(note.clone()));
        // Starting again clears nothing.
        if let Some(last) = self.last_ended_in(state.spec.worktree.as_ref(), false)?
            && let Some(review) = last.review.carried()
        {
            self.store.add_notice(format!("Loop {} left changes to tests or gates unresolved, so this one keeps its baseline.", last.id));
            state.review = review;
            state.spec.policy.approved = last.spec.policy.approved;
        }

        settings.warnings.into_iter().for_each(|warning| self.store.add_notice(warning));
        if state.spec.max_iterations == 0 {
            self.store.add_notice(UNLIMITED.into());
        }
        if options.agent.may_drive
            && state.driver().is_none()
            && !settings.driving.hat_config.hats.is_empty()
        {
            self.store.add_notice(
                "The hats are idle: no agent is named. Set `cli.backend`, or pass --agent.".into(),
            );
        }
        Ok(state)
    }

    /// Flags may tighten a running loop's gates, and never loosen them.
    fn resume(
        &mut self,
        mut state: LoopState,
        options: &LoopOptions,
    ) -> Result<LoopState, EngineError> {
        let before = state.clone();
        let task = &options.task;
        let differs = |new: &Option<String>, old: &Option<String>| new.is_some() && new != old;
        if differs(&task.prompt, &state.spec.task.prompt)
            || differs(&task.promise, &state.spec.task.promise)
            || (task.is_ungated && !state.spec.task.is_ungated)
            || (options.worktree.is_some() && state.spec.worktree.is_none())
            || (options.plan.is_some() && options.plan != self.plan_of(&state))
        {
            let id = &state.id;
            return Err(EngineError::Usage(format!(
                "loop {id} keeps the task and the gates that it started with. Give another --loop-id, or `moai-loop cancel` it"
            )));
        }
        state.phase = Phase::Active;
        if state.driver().is_none()
            && options.owner.is_some()
            && options.owner.as_deref() != state.owner()
        {
            state.hand_to(options.owner.clone());
        }
        // Asking for a round is no idle question.
        if let Some(conversation) = state.conversation_mut() {
            conversation.files_when_sent_back = None;
        }
        state.spec.policy = options.gates.apply(state.spec.policy).map_err(EngineError::Usage)?;
        state.spec.policy.since = before
            .spec
            .policy
            .since
            .clone()
            .filter(|old| options.gates.since.as_ref().is_none_or(|new| new.name == old.name))
            .or(state.spec.policy.since);
        state.spec.task.is_ungated &= state.spec.policy.enabled().is_empty();
        if let Some(loosening) = loosenings(&before.spec.policy, &state.spec.policy).first() {
            return Err(EngineError::Usage(format!(
                "this {loosening} of loop {}, which keeps the gates that it started with. Drop the flag, or end the loop with `moai-loop cancel`",
                state.id
            )));
        }
        self.update_agent(&mut state, options)?;
        if options.max_iterations == Some(0) {
            self.store.add_notice(UNLIMITED.into());
        }
        if state != before {
            self.store.save(&state)?;
        }
        Ok(state)
    }

    fn plan_of(&self, state: &LoopState) -> Option<camino::Utf8PathBuf> {
        Some(self.site.root.join(&state.plan.as_ref()?.file))
    }

    /// Settles who does the work of a loop that is resumed.
    fn update_agent(
        &self,
        state: &mut LoopState,
        options: &LoopOptions,
    ) -> Result<(), EngineError> {
        let is_named = options.agent.backend.is_some() || options.agent.preset.is_some();
        match (state.driver(), self.site.settings()) {
            (Some(_), _) if !is_named && !options.agent.may_drive => {
                return Err(EngineError::Usage(format!(
                    "loop {} starts its own agent, and is {}. `moai-loop resume` in a terminal goes on with it, and `moai-loop cancel` ends it",
                    state.id,
                    state.status()
                )));
            }
            (None, Err(broken)) if is_named => return Err(broken.into()),
            // A conversation's agent that calls `run` is not asking for another agent.
            (None, Ok(settings))
                if is_named || (state.owner().is_none() && state.plan.is_none()) =>
            {
                options.attach_driver(self.site, &settings, state)?
            }
            _ => {}
        }
        state.commits = state.commits.take().or(options.commits.clone());
        options.adjust(state)?;
        self.check_no_other_driver(state)
    }

    /// An agent can be started only if it is installed, and no other is at work on the same files.
    fn check_no_other_driver(&self, state: &LoopState) -> Result<(), EngineError> {
        let rival = self.store.live().iter().find(|other| {
            other.is_driven() && state.driver().is_some() && other.shares_tree(state)
        });
        match rival {
            None => options::refuse_missing_agents(self.site, state),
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

    fn check_loop_limit(&mut self, options: &LoopOptions) -> Result<(), EngineError> {
        let counted: Vec<LoopState> =
            self.store.live().iter().filter(|state| !state.spec.is_dispatched).cloned().collect();
        match counted.len() {
            count if count < MOST_LOOPS || options.is_dispatched => Ok(()),
            count if options.is_forced => {
                self.store.add_notice(format!(
                    "warning: this makes {} active loops, and the limit is {MOST_LOOPS}.",
                    count + 1
                ));
                Ok(())
            }
            count => Err(EngineError::Usage(format!(
                "{count} loops are already active, and the limit is {MOST_LOOPS}. End one with `moai-loop cancel --loop-id ID`, or add --force\n\n{}",
                crate::render::loops(&counted, crate::render::Audience::File)
            ))),
        }
    }
}
