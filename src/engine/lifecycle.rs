//! Starting, finding, resuming and ending loops.

use super::wishes::{self, Wishes};
use super::{EngineError, Site, migrate};
use crate::config::loosenings;
use crate::loops::{Claim, Conversation, Ending, LoopState, Phase, Worktree};
use crate::store::{self, Ledger, Mirror, MirrorEdit, Transaction};
use crate::sys::fs::Lock;
use crate::sys::{self, env::Inherited};
use crate::text;

pub const MOST_LOOPS: usize = 4;
const UNLIMITED: &str = "This loop has no limit on its iterations. `moai-loop cancel` ends it.";

/// What a person or an agent does to a loop between rounds.
pub enum Steer {
    Pause,
    /// Hands the loop to this conversation, or to the next that stops.
    Resume {
        owner: Option<String>,
    },
    End(Ending),
}

/// The project's loops, once everything that happened between commands has been taken in.
pub struct Desk<'a> {
    site: &'a Site,
    pub ledger: Ledger,
    pub inherited: Inherited,
    /// A loop that was found cancelled just now.
    pub cancelled: Option<LoopState>,
}

impl<'a> Desk<'a> {
    pub fn open(site: &'a Site) -> Result<Self, EngineError> {
        let mut desk = Self {
            site,
            ledger: Ledger::open(&site.root)?,
            inherited: Inherited::read(&site.root),
            cancelled: None,
        };
        let restored = Transaction::recover(&site.root)?;
        if !restored.is_empty() {
            desk.ledger.tell(format!(
                "An interrupted change was taken back in {}.",
                text::list(restored, 5)
            ));
        }
        match desk.ledger.mirror_edit()? {
            Some(MirrorEdit::Cancels { id, how }) => desk.cancel(&id, how)?,
            Some(MirrorEdit::Starts(mirror)) => desk.adopt(&mirror)?,
            None => {}
        }
        migrate::on_first_use(&site.home(), &mut desk.ledger)?;
        if desk.inherited.active == Some(false)
            && let Ok(Some(state)) = desk.current(None)
        {
            desk.cancel(&state.id, "by MOAI_LOOP_ACTIVE=false")?;
        }
        desk.ledger.refresh_mirror()?;
        Ok(desk)
    }

    /// For a command that starts no loop, and so leaves a project that has had none untouched.
    pub fn open_existing(site: &'a Site, id: Option<&str>) -> Result<Option<Self>, EngineError> {
        let desk = (store::exists(&site.root) || migrate::has_legacy_loop(&site.root))
            .then(|| Self::open(site))
            .transpose()?;
        if let Some(id) = id
            && desk.as_ref().map_or(Ok(None), |desk| desk.ledger.find(id))?.is_none()
        {
            return Err(EngineError::Usage(format!(
                "there is no loop {id}. `moai-loop status --all` lists them, ended ones too"
            )));
        }
        Ok(desk)
    }

    fn cancel(&mut self, id: &str, how: &str) -> Result<(), EngineError> {
        if let Some(mut state) = self.ledger.get(id).cloned() {
            state.end(Ending::Cancelled(how.to_owned()), sys::now());
            self.ledger.save(&state)?;
            self.announce_end(&state)?;
            self.cancelled = Some(state);
        }
        Ok(())
    }

    /// Has the next hook or command say that the loop ended outside a round.
    pub fn announce_end(&mut self, state: &LoopState) -> Result<(), EngineError> {
        let reason = text::sentence(&state.ending().map(Ending::reason).unwrap_or_default());
        self.ledger
            .tell(format!("Loop {} stopped, and its work is not complete. {reason}", state.id));
        Ok(self.ledger.refresh_mirror()?)
    }

    fn adopt(&mut self, mirror: &Mirror) -> Result<(), EngineError> {
        let mut state = self.new_loop(&Wishes {
            max_iterations: mirror.max_iterations,
            late: Some(None),
            ..Wishes::default()
        })?;
        state.iteration = mirror.iteration;
        let started = mirror
            .start_time
            .and_then(|seconds| jiff::Timestamp::from_millisecond((seconds * 1000.0) as i64).ok());
        state.started = started.unwrap_or(state.started).min(state.started);
        Ok(self.ledger.save(&state)?)
    }

    /// The loops that a command given here can mean: in a worktree, only that one's.
    pub fn nearby(&self) -> Vec<LoopState> {
        let is_home = self.site.home().root == self.site.root;
        let is_here = |state: &&LoopState| self.site.of(state).root == self.site.root;
        let is_near = |state: &&LoopState| is_here(state) || (is_home && !state.is_worker);
        self.ledger.live().iter().filter(is_near).cloned().collect()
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
        let inherited =
            self.inherited.loop_id.as_deref().filter(|id| self.ledger.get(id).is_some());
        if let Some(id) = id.or(inherited) {
            return Ok(self.ledger.get(id).cloned());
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
            (None, Some(id)) => self.ledger.find(id)?,
            (None, None) => {
                self.last_ended_in(store::worktree_at(&self.site.root).as_ref(), true)?
            }
        })
    }

    /// With `or_any`, a command in the project itself means its worktrees too.
    fn last_ended_in(
        &self,
        tree: Option<&Worktree>,
        or_any: bool,
    ) -> Result<Option<LoopState>, EngineError> {
        let fits = |state: &LoopState| {
            state.ending().is_some()
                && (state.worktree.as_ref() == tree || (or_any && tree.is_none()))
        };
        if let Some(newest) = self.ledger.newest()?.filter(fits) {
            return Ok(Some(newest));
        }
        Ok(self.ledger.archived()?.into_iter().map(|(state, _)| state).find(fits))
    }

    /// Where the whole text of its last round is, from the tree that it works on.
    pub fn report_path(&self, state: &LoopState) -> camino::Utf8PathBuf {
        self.ledger.report_path(&state.id, &self.site.of(state).root)
    }

    /// The loop as it is stored now, ended or not.
    pub fn reread(&self, id: &str) -> Result<LoopState, EngineError> {
        let gone = || {
            EngineError::Usage(format!(
                "loop {id} was removed while it ran. Its work is still in the files"
            ))
        };
        self.ledger.find(id)?.ok_or_else(gone)
    }

    fn new_loop(&mut self, wishes: &Wishes) -> Result<LoopState, EngineError> {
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

    fn plan_of(&self, state: &LoopState) -> Option<camino::Utf8PathBuf> {
        Some(self.site.root.join(&state.plan.as_ref()?.file))
    }

    /// The active loop that is this conversation's, or becomes so now.
    pub fn claim(&mut self, conversation: &str) -> Result<Option<LoopState>, EngineError> {
        let mut active: Vec<LoopState> =
            self.nearby().into_iter().filter(LoopState::is_active).rev().collect();
        // A conversation in the project itself is not drawn into a worktree that it did not ask for.
        active.retain(|state| {
            state.conversation.owner.is_some() || self.site.of(state).root == self.site.root
        });
        active.sort_by_key(|state| state.conversation.owner.is_none());
        for mut state in active {
            match state.claim(conversation, sys::now()) {
                Claim::Own => return Ok(Some(state)),
                Claim::Open => {
                    state.conversation = Conversation::owned_by(Some(conversation.to_owned()));
                    self.ledger.save(&state)?;
                    return Ok(Some(state));
                }
                Claim::Lapsed => {
                    self.ledger.tell(format!("Loop {} was paused: no conversation took it up within an hour. `moai-loop resume` goes on with it.", state.id));
                    self.ledger.save(&LoopState { phase: Phase::Paused, ..state })?;
                }
                Claim::Foreign => {}
            }
        }
        Ok(None)
    }

    pub fn steer(
        &mut self,
        id: Option<&str>,
        steer: Steer,
    ) -> Result<Option<LoopState>, EngineError> {
        let Some(mut state) = self.current(id)? else { return Ok(None) };
        state.updated = sys::now();
        match steer {
            Steer::Pause => state.phase = Phase::Paused,
            Steer::Resume { .. } if state.driver.is_some() => state.phase = Phase::Active,
            Steer::Resume { owner } => state.hand_to(owner),
            // The round measures the work first, and a plan has other tasks to go on with.
            Steer::End(Ending::Blocked(why)) if self.inherited.is_agent || state.plan.is_some() => {
                state.blocked = Some(why)
            }
            Steer::End(ending) => state.end(ending, sys::now()),
        }
        self.ledger.save(&state)?;
        Ok(Some(state))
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

    /// Makes this process the driver of a loop that `begin` has just returned.
    pub fn take_wheel(&mut self, state: &mut LoopState) -> Result<Lock, EngineError> {
        let busy = || EngineError::Usage(format!("another moai-loop is driving loop {}", state.id));
        let wheel = self.ledger.take_wheel(&state.id)?.ok_or_else(busy)?;
        state.is_driven = true;
        self.ledger.save(state)?;
        Ok(wheel)
    }
}
