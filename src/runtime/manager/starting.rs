//! Starting a loop, or going on with one.

use super::LoopManager;
use crate::gates::loosenings;
use crate::loops::machine::Input;
use crate::loops::{Ending, LoopState, Phase};
use crate::model::Error;
use crate::render::{self, Audience};
use crate::runtime::check_agents_installed;
use crate::runtime::options::LoopOptions;
use crate::sys;
use crate::sys::fs::Lock;

pub const MOST_LOOPS: usize = 4;
/// After this long, people's own commits are likely to have outdated a loop's baseline.
const RECENT: jiff::SignedDuration = jiff::SignedDuration::from_hours(12);
const UNLIMITED: &str = "This loop has no limit on its iterations. `moai-loop cancel` ends it.";

impl LoopManager<'_> {
    /// Resumes the loop that the options mean, or starts it. Another prompt, plan or id is another
    /// loop.
    pub fn begin(&mut self, options: &LoopOptions) -> Result<LoopState, Error> {
        match self.meant_by(options)? {
            Some(state) => self.resume(state, options),
            None => self.start(options),
        }
    }

    fn meant_by(&self, options: &LoopOptions) -> Result<Option<LoopState>, Error> {
        if let Some(id) = &options.id {
            return Ok(self.store.get(id).cloned());
        }
        let mut live = self.nearby();
        // A loop that was imported from another tool waits until it is named by its id.
        live.retain(|state| {
            state.spec.imported.is_none() || state.progress.rounds > 0 || state.is_active()
        });
        if options.worktree.is_some() {
            // `--worktree` starts a new loop, unless the same task is waiting in one.
            let names_a_task = options.plan.is_some() || options.task.prompt.is_some();
            live.retain(|state| {
                names_a_task && state.spec.worktree.is_some() && !state.is_driven()
            });
        }
        if options.plan.is_some() {
            return Ok(live.into_iter().rfind(|state| self.plan_of(state) == options.plan));
        }
        if options.task.prompt.is_some() {
            return Ok(live
                .into_iter()
                .rfind(|state| state.spec.task.prompt == options.task.prompt));
        }
        if let Some(owner) = options.owner.as_deref()
            && let Some(own) = live.iter().rfind(|state| state.owner() == Some(owner))
        {
            return Ok(Some(own.clone()));
        }
        self.choose(None, live, LoopState::is_active)
    }

    pub fn start(&mut self, options: &LoopOptions) -> Result<LoopState, Error> {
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
            self.steer(earlier, Input::Pause)?;
        }
        self.store.save(&state)?;
        Ok(state)
    }

    /// Makes this process the driver of a loop that `begin` has just returned.
    pub fn lock_driver(&mut self, state: &mut LoopState) -> Result<Lock, Error> {
        let busy = || already_driven(&state.id);
        let driver_lock = self.store.lock_driver(&state.id)?.ok_or_else(busy)?;
        if let Some(driver) = state.driver_mut() {
            driver.is_running = true;
        }
        self.store.save(state)?;
        Ok(driver_lock)
    }

    pub fn new_loop(&mut self, options: &LoopOptions) -> Result<LoopState, Error> {
        let settings = self.cx.settings()?;
        let mut state = options.new_loop(self.cx, &settings)?;
        self.check_no_other_driver(&state)?;
        self.check_loop_limit(options)?;
        if self.store.find(&state.id)?.is_some() {
            // Where names ignore case, as on macOS, two such loops would share one folder.
            let mut unfinished = self.store.live().iter().map(|other| &other.id);
            if let Some(other) =
                unfinished.find(|id| id.eq_ignore_ascii_case(&state.id) && **id != state.id)
            {
                let cause = format!("loop {other} has the same id but for its case");
                return Err(Error::usage(
                    cause,
                    "Spell it the same way to go on with it, or choose another id",
                ));
            }
            self.store.add_notice(format!("An ended loop has this id. It stays in the archive, and becomes {}.earlier-N when this one ends.", state.id));
        }
        if let Some(origin) = &options.worktree
            && let Some(notice) = &origin.left_behind
        {
            self.store.add_notice(notice.clone());
        }
        if let Some(earlier) = self.unfinished_before(&state)? {
            self.store.add_notice(format!(
                "Loop {} has not completed on these files, so this one keeps its baseline.",
                earlier.id
            ));
            let was_cancelled = matches!(earlier.ending(), Some(Ending::Cancelled(_)));
            let is_looser = !loosenings(&state.spec.policy, &earlier.spec.policy).is_empty();
            if options.continues_unfinished && !was_cancelled && !is_looser {
                let earlier = earlier.spec.clone();
                state.spec.policy = options.gates.apply(earlier.policy)?;
                state.spec.configured_policy = earlier.configured_policy;
                if state.spec.task.prompt.is_none() {
                    state.spec.task = earlier.task;
                }
            }
            state.review = earlier.review.carried(earlier.progress.started);
            state.spec.policy.approved = earlier.spec.policy.approved;
        }

        for warning in settings.warnings {
            self.store.add_notice(warning);
        }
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

    /// The loop whose baseline a new one takes over. Without that, starting again would make a
    /// weakened test the standard.
    fn unfinished_before(&self, new: &LoopState) -> Result<Option<LoopState>, Error> {
        let is_by_agent = self.cx.is_agent_shell;
        // An agent could commit a weakened test, and go on in a worktree.
        let is_related = |other: &LoopState| {
            other.shares_tree(new) || (is_by_agent && other.spec.worktree.is_none())
        };
        let mut others = self.store.live().to_vec();
        others.retain(|other| is_related(other) && other.review.baseline.is_some());
        others.extend(self.last_ended(is_related)?);
        let Some(last) = others.into_iter().max_by_key(|other| other.progress.updated) else {
            return Ok(None);
        };
        let is_open = match last.ending() {
            None => true,
            Some(ending) => is_by_agent && *ending != Ending::Complete,
        };
        let is_recent = new.progress.started.duration_since(last.progress.updated) < RECENT;
        let has_baseline = last.review.baseline.is_some();
        Ok((has_baseline && (last.review.is_unresolved() || (is_open && is_recent)))
            .then_some(last))
    }

    /// Flags may tighten a running loop's gates, and never loosen them.
    fn resume(&mut self, mut state: LoopState, options: &LoopOptions) -> Result<LoopState, Error> {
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
            return Err(Error::usage(
                format!("loop {id} keeps the task and the gates that it started with"),
                "Give another --loop-id, or `moai-loop cancel` it",
            ));
        }
        state.phase = Phase::Active;
        if state.driver().is_none()
            && options.owner.is_some()
            && options.owner.as_deref() != state.owner()
        {
            state.hand_to(options.owner.clone());
        }
        // The Stop hook skips a turn that follows a user's message and changed no file. A round was
        // requested here, so it must not skip the next one.
        if let Some(conversation) = state.conversation_mut() {
            conversation.files_when_sent_back = None;
        }
        state.spec.policy = options.gates.apply(state.spec.policy)?;
        // The branch that `--since` names may have moved. The loop keeps the commit that it started
        // with.
        if let Some(old) = &before.spec.policy.since
            && options.gates.since.as_ref().is_none_or(|new| new.name == old.name)
        {
            state.spec.policy.since = Some(old.clone());
        }
        state.spec.task.is_ungated &= state.spec.policy.enabled().is_empty();
        if let Some(loosening) = loosenings(&before.spec.policy, &state.spec.policy).first() {
            return Err(Error::usage(
                format!(
                    "this {loosening} of loop {}, which keeps the gates that it started with",
                    state.id
                ),
                "Drop the flag, or end the loop with `moai-loop cancel`",
            ));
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
        Some(self.cx.root.join(&state.plan.as_ref()?.file))
    }

    /// Decides who does the work of a loop that is resumed.
    fn update_agent(&self, state: &mut LoopState, options: &LoopOptions) -> Result<(), Error> {
        let is_named = options.agent.backend.is_some() || options.agent.preset.is_some();
        match (state.driver(), self.cx.settings()) {
            (Some(_), _) if !is_named && !options.agent.may_drive => {
                return Err(Error::usage(
                    format!("loop {} starts its own agent, and is {}", state.id, state.status()),
                    "`moai-loop resume` in a terminal goes on with it, and `moai-loop cancel` ends it",
                ));
            }
            (None, Err(broken)) if is_named => return Err(broken),
            // A conversation's agent that calls `run` is not asking for another agent.
            (None, Ok(settings))
                if is_named || (state.owner().is_none() && state.plan.is_none()) =>
            {
                options.attach_driver(self.cx, &settings, state)?
            }
            _ => {}
        }
        state.commits = state.commits.take().or(options.commits.clone());
        state.progress.pull_request =
            state.progress.pull_request.take().or(options.pull_request.clone());
        options.adjust(state)?;
        self.check_no_other_driver(state)
    }

    /// An agent can be started only if it is installed, and no other is at work on the same files.
    fn check_no_other_driver(&self, state: &LoopState) -> Result<(), Error> {
        if state.driver().is_none() {
            return Ok(());
        }
        match self.store.live().iter().find(|other| other.is_driven() && other.shares_tree(state)) {
            None => check_agents_installed(self.cx, state),
            Some(other) if other.id == state.id => Err(already_driven(&other.id)),
            Some(other) => Err(Error::busy(
                format!("the agent of loop {} is at work on these files", other.id),
                "Add --worktree, or wait for it",
            )),
        }
    }

    fn check_loop_limit(&mut self, options: &LoopOptions) -> Result<(), Error> {
        let mut counted = self.store.live().to_vec();
        counted.retain(|state| !state.spec.is_dispatched);
        let count = counted.len();
        if count < MOST_LOOPS || options.is_dispatched {
            return Ok(());
        }
        if !options.is_forced {
            let list = render::loops(&counted, Audience::File);
            return Err(Error::usage(
                format!("{count} loops are already active, and the limit is {MOST_LOOPS}"),
                format!("End one with `moai-loop cancel --loop-id ID`, or add --force\n\n{list}"),
            ));
        }
        let total = count + 1;
        self.store.add_notice(format!(
            "warning: this makes {total} active loops, and the limit is {MOST_LOOPS}."
        ));
        Ok(())
    }
}

fn already_driven(id: &str) -> Error {
    Error::busy(
        format!("another moai-loop is driving loop {id}"),
        "`moai-loop status` shows it, and `moai-loop cancel` ends it",
    )
}
