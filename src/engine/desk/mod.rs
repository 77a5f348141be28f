//! The project's loops between rounds: taking in what has happened, and pausing or ending one.

mod finding;
mod starting;

pub use self::starting::MOST_LOOPS;
use super::wishes::Wishes;
use super::{EngineError, Site, migrate};
use crate::loops::{Ending, LoopState, Phase};
use crate::store::{self, Ledger, Mirror, MirrorEdit, Transaction};
use crate::sys::{self, env::Inherited};
use crate::text;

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

    /// Where the whole text of its last round is, from the tree that it works on.
    pub fn report_path(&self, state: &LoopState) -> camino::Utf8PathBuf {
        self.ledger.report_path(&state.id, &self.site.of(state).root)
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
}
