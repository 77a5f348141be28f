//! The project's loops between rounds: taking in what has happened, and pausing or ending one.

mod finding;
mod starting;

use super::options::LoopOptions;
use super::{EngineError, Site, import};
use crate::loops::{Ending, LoopState, Phase};
use crate::store::{self, LoopStore, MoaiStateFile, StateFileEdit, Transaction};
use crate::sys::env::Inherited;
use crate::{sys, text};

pub use self::starting::MOST_LOOPS;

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
pub struct LoopManager<'a> {
    site: &'a Site,
    pub store: LoopStore,
    pub inherited: Inherited,
    /// A loop that was found cancelled just now.
    pub cancelled: Option<LoopState>,
}

impl<'a> LoopManager<'a> {
    pub fn open(site: &'a Site) -> Result<Self, EngineError> {
        let mut manager = Self {
            site,
            store: LoopStore::open(&site.root)?,
            inherited: Inherited::read(&site.root),
            cancelled: None,
        };
        let restored = Transaction::recover(&site.root)?;
        if !restored.is_empty() {
            manager.store.add_notice(format!(
                "An interrupted change was taken back in {}.",
                text::list(restored, 5)
            ));
        }
        match manager.store.state_file_edit()? {
            Some(StateFileEdit::Cancels { id, how }) => manager.cancel(&id, how)?,
            Some(StateFileEdit::Starts(state_file)) => manager.adopt(&state_file)?,
            None => {}
        }
        import::on_first_use(&site.home(), &mut manager.store)?;
        if manager.inherited.active == Some(false)
            && let Ok(Some(state)) = manager.current(None)
        {
            manager.cancel(&state.id, "by MOAI_LOOP_ACTIVE=false")?;
        }
        manager.store.refresh_state_file()?;
        Ok(manager)
    }

    /// For a command that starts no loop, and so leaves a project that has had none untouched.
    pub fn open_existing(site: &'a Site, id: Option<&str>) -> Result<Option<Self>, EngineError> {
        let manager = (store::exists(&site.root) || import::has_legacy_loop(&site.root))
            .then(|| Self::open(site))
            .transpose()?;
        if let Some(id) = id
            && manager.as_ref().map_or(Ok(None), |manager| manager.store.find(id))?.is_none()
        {
            return Err(EngineError::Usage(format!(
                "there is no loop {id}. `moai-loop status --all` lists them, ended ones too"
            )));
        }
        Ok(manager)
    }

    fn cancel(&mut self, id: &str, how: &str) -> Result<(), EngineError> {
        if let Some(mut state) = self.store.get(id).cloned() {
            state.end(Ending::Cancelled(how.to_owned()), sys::now());
            self.store.save(&state)?;
            self.announce_end(&state)?;
            self.cancelled = Some(state);
        }
        Ok(())
    }

    /// Has the next hook or command say that the loop ended outside a round.
    pub fn announce_end(&mut self, state: &LoopState) -> Result<(), EngineError> {
        let reason = text::sentence(&state.ending().map(Ending::reason).unwrap_or_default());
        self.store.add_notice(format!(
            "Loop {} stopped, and its work is not complete. {reason}",
            state.id
        ));
        Ok(self.store.refresh_state_file()?)
    }

    fn adopt(&mut self, state_file: &MoaiStateFile) -> Result<(), EngineError> {
        let mut state = self.new_loop(&LoopOptions {
            max_iterations: state_file.max_iterations,
            late: Some(None),
            ..LoopOptions::default()
        })?;
        state.progress.iteration = state_file.iteration;
        let started = state_file
            .start_time
            .and_then(|seconds| jiff::Timestamp::from_millisecond((seconds * 1000.0) as i64).ok());
        state.progress.started =
            started.unwrap_or(state.progress.started).min(state.progress.started);
        Ok(self.store.save(&state)?)
    }

    /// Where the whole text of its last round is, from the tree that it works on.
    pub fn report_path(&self, state: &LoopState) -> camino::Utf8PathBuf {
        self.store.report_path(&state.id, &self.site.of(state).root)
    }

    pub fn steer(
        &mut self,
        id: Option<&str>,
        steer: Steer,
    ) -> Result<Option<LoopState>, EngineError> {
        let Some(mut state) = self.current(id)? else { return Ok(None) };
        state.progress.updated = sys::now();
        match steer {
            Steer::Pause => state.phase = Phase::Paused,
            Steer::Resume { .. } if state.driver().is_some() => state.phase = Phase::Active,
            Steer::Resume { owner } => state.hand_to(owner),
            // The round measures the work first, and a plan has other tasks to go on with.
            Steer::End(Ending::Blocked(why)) if self.inherited.is_agent || state.plan.is_some() => {
                state.progress.blocked = Some(why)
            }
            Steer::End(ending) => state.end(ending, sys::now()),
        }
        self.store.save(&state)?;
        Ok(Some(state))
    }
}
