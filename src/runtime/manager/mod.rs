//! A project's loops between rounds. Every change to a loop goes through a `LoopManager`.

mod finding;
mod starting;

use crate::loops::machine::Effect;
use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::{BaselineSource, LoopOptions, import};
use crate::loops::machine::{self, Input, Stage, Transition};
use crate::loops::{Ending, LoopState};
use crate::model::Error;
use crate::project::Context;
use crate::store::{self, LoopStore, MoaiStateFile, StateFileEdit, Transaction};
use crate::sys::env::Inherited;
use crate::{sys, text};

pub use self::starting::MOST_LOOPS;

/// Holds the lock on the loops. It exists only inside a synchronous closure, so the lock is never
/// held while a tool or an agent runs.
pub struct LoopManager<'a> {
    cx: &'a Context,
    pub store: LoopStore,
    pub inherited: Inherited,
    /// A loop that was found just now to have been cancelled from outside.
    pub cancelled: Option<LoopState>,
}

impl<'a> LoopManager<'a> {
    /// Takes the lock, catches up with what happened since the last command, and runs `work`.
    pub fn with<T>(
        cx: &'a Context,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut manager = Self {
            cx,
            store: LoopStore::open(&cx.root)?,
            inherited: cx.inherited(),
            cancelled: None,
        };
        manager.catch_up()?;
        work(&mut manager)
    }

    /// Like `with`, for a command that starts no loop. It returns `None` in a project that has
    /// never had one, and leaves that untouched. `id` must be a loop's, if it is given.
    pub fn with_existing<T>(
        cx: &'a Context,
        id: Option<&str>,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let no_such_loop = |id| {
            Error::not_found(
                format!("there is no loop {id}"),
                "`moai-loop status --all` lists them, ended ones too",
            )
        };
        if !store::exists(&cx.root) && !import::has_own_legacy_loop(&cx.root) {
            return id.map_or(Ok(None), |id| Err(no_such_loop(id)));
        }
        Self::with(cx, |manager| {
            if let Some(id) = id
                && manager.store.find(id)?.is_none()
            {
                return Err(no_such_loop(id));
            }
            work(manager).map(Some)
        })
    }

    /// Reads a loop, applies `change`, saves it and returns it.
    pub fn update(
        cx: &'a Context,
        id: &str,
        change: impl FnOnce(&mut LoopState),
    ) -> Result<LoopState, Error> {
        Self::with(cx, |manager| {
            let mut state = manager.reread(id)?;
            change(&mut state);
            manager.store.amend(&state)?;
            Ok(state)
        })
    }

    /// Pauses, resumes or ends a loop. These inputs have no effect but to save it.
    pub fn steer(&mut self, state: LoopState, input: Input) -> Result<LoopState, Error> {
        let state = step(state, Stage::AwaitingTurn, input).state;
        self.store.amend(&state)?;
        Ok(state)
    }

    /// Has the next hook or command say that the loop ended outside a round.
    pub fn announce_end(&mut self, state: &LoopState) -> Result<(), Error> {
        let reason = text::sentence(&state.ending().map(Ending::reason).unwrap_or_default());
        self.store.add_notice(format!(
            "Loop {} stopped, and its work is not complete. {reason}",
            state.id
        ));
        self.store.refresh_state_file()
    }

    /// Where the whole text of the loop's last round is, from the tree that it works on.
    pub fn report_path(&self, state: &LoopState) -> Utf8PathBuf {
        self.store.report_path(&state.id, &self.cx.root_of(state))
    }

    /// Rolls back an interrupted fix, applies any edit of the state file, imports another tool's
    /// loop, and obeys `MOAI_LOOP_ACTIVE=false`.
    fn catch_up(&mut self) -> Result<(), Error> {
        let restored = Transaction::recover(&self.cx.root)?;
        if !restored.is_empty() {
            self.store.add_notice(format!(
                "An interrupted change was taken back in {}.",
                text::list(restored, 5)
            ));
        }
        match self.store.state_file_edit()? {
            Some(StateFileEdit::Cancels { id, how }) => self.cancel(&id, how)?,
            Some(StateFileEdit::Starts(state_file)) => self.adopt(&state_file)?,
            None => {}
        }
        import::on_first_use(&self.cx.main(), &mut self.store)?;
        if self.inherited.active == Some(false)
            && let Ok(Some(state)) = self.current(None)
        {
            self.cancel(&state.id, "by MOAI_LOOP_ACTIVE=false")?;
        }
        self.store.refresh_state_file()
    }

    fn cancel(&mut self, id: &str, how: &str) -> Result<(), Error> {
        let Some(state) = self.store.get(id).cloned() else { return Ok(()) };
        let state = self.steer(state, Input::Cancel(how.to_owned()))?;
        self.announce_end(&state)?;
        self.cancelled = Some(state);
        Ok(())
    }

    /// Makes a loop of a state file that MoAI or a person wrote.
    fn adopt(&mut self, state_file: &MoaiStateFile) -> Result<(), Error> {
        let mut state = self.new_loop(&LoopOptions {
            max_iterations: state_file.max_iterations,
            baseline: BaselineSource::Head,
            ..LoopOptions::default()
        })?;
        state.progress.iteration = state_file.iteration;
        if let Some(seconds) = state_file.start_time
            && let Ok(started) = Timestamp::from_millisecond((seconds * 1000.0) as i64)
        {
            state.progress.started = started.min(state.progress.started);
        }
        self.store.save(&state)
    }
}

/// Steps the machine at the present time.
pub fn step(state: LoopState, stage: Stage, input: Input) -> Transition {
    let from = format!("{} on {}", stage.name(), input.name());
    let transition = machine::step(state, stage, input, sys::now());
    let effects: Vec<&str> = transition.effects.iter().map(Effect::name).collect();
    let LoopState { id, .. } = &transition.state;
    tracing::info!(target: "moai_loop::loop", "{id}: {from} -> {} ({}), effects: [{}]", transition.stage.name(), transition.state.status(), effects.join(", "));
    transition
}
