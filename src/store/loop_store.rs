//! The loops of one project, read and changed under one lock.
//!
//! A change is written to the loop's own files, then to the state file, then to the registry.
//! Each later one can be made again from those before it, so a kill at any point loses nothing.

use std::cell::Cell;

use camino::{Utf8Path, Utf8PathBuf};

use super::registry::{ListedLoop, Registry};
use super::stored::{self, Found};
use super::{MoaiStateFile, REGISTRY, StateFileEdit, backup, confine, legacy, migration, place};
use crate::loops::{LoopState, Worker};
use crate::model::{Error, Hash};
use crate::sys::fs::{self, Lock};
use crate::sys::mirror::Extras;

pub const STATE: &str = "state.json";
const BACKUP: &str = "state.backup.json";

pub struct LoopStore {
    pub(super) root: Utf8PathBuf,
    pub dir: Utf8PathBuf,
    /// The loops that have not ended, oldest first.
    live: Vec<LoopState>,
    registry: Registry,
    written: Option<Registry>,
    /// Set once the backup is out of date, with what to do about the files that only it has.
    backup_due: Cell<Option<Extras>>,
    _lock: Lock,
}

impl LoopStore {
    /// Takes the lock, and mends whatever a kill or a damaged file left behind.
    pub fn open(root: &Utf8Path) -> Result<Self, Error> {
        let root = &super::main_root(root);
        let dir = super::open(root)?;
        let lock = Lock::take(&dir.join("lock"))?;
        for name in ["loops", "shared", "archive"] {
            fs_err::create_dir_all(dir.join(name))?;
        }
        let mut store = Self {
            root: root.to_owned(),
            dir,
            live: Vec::new(),
            registry: Registry::default(),
            written: None,
            backup_due: Cell::new(None),
            _lock: lock,
        };
        let index = store.dir.join(REGISTRY);
        match stored::read::<Registry>(&index)? {
            Found::Intact(registry) => {
                (store.written, store.registry) = (Some(registry.clone()), registry)
            }
            Found::Absent => {}
            Found::Damaged => store.set_aside(&index, "it was rebuilt from the loops")?,
        }
        for folder in fs::children(&store.dir.join("loops")).iter().filter(|path| path.is_dir()) {
            match store.recover(folder)? {
                Some(state) if state.ending().is_some() => store.archive(&state.id)?,
                Some(state) => store.live.push(store.observed(state)),
                None => {}
            }
        }
        store.live.sort_by_key(|state| state.progress.started);
        store.write_registry()?;
        if !store.live.is_empty() && !backup::exists(root) {
            store.back_up(Extras::Keep);
        }
        Ok(store)
    }

    /// Has the backup brought up to date before the lock is released. Removals are passed on only
    /// when moai-loop has made one, so that a `git clean` that is under way cannot reach the backup.
    pub fn back_up(&self, extras: Extras) {
        self.backup_due.set(self.backup_due.get().max(Some(extras)));
    }

    fn recover(&mut self, folder: &Utf8Path) -> Result<Option<LoopState>, Error> {
        let file = folder.join(STATE);
        let id = folder.file_name().unwrap_or_default();
        let named = |state: LoopState| LoopState { id: id.to_owned(), ..state };
        let found = read_state(&file)?;
        if let Found::Intact(state) = found {
            return Ok(Some(named(state)));
        }
        let backup = read_state(&folder.join(BACKUP))?.intact().map(named);
        match (found, &backup) {
            (Found::Damaged, Some(_)) => {
                self.set_aside(&file, "the loop goes on from its backup")?
            }
            (Found::Damaged, None) => {
                self.set_aside(&file, "that loop's gates and history are lost")?;
                // Only the state file is left of this loop, and a new loop will be made from that.
                self.registry.state_file.take_if(|(shown, _)| shown == id);
            }
            _ => {}
        }
        backup.iter().try_for_each(|state| stored::write(&file, state))?;
        Ok(backup)
    }

    /// Notes whether a process holds the loop's driver lock.
    fn observed(&self, mut state: LoopState) -> LoopState {
        if let Worker::Driver(driver) = &mut state.worker {
            driver.is_running = self.lock_driver(&state.id).is_ok_and(|lock| lock.is_none());
        }
        state
    }

    /// The lock that a loop's driver holds while it lives. `None` while another has it.
    pub fn lock_driver(&self, id: &str) -> Result<Option<Lock>, Error> {
        Ok(Lock::attempt(&self.folder(id).join("driver.lock"))?.taken())
    }

    pub fn set_aside(&mut self, file: &Utf8Path, consequence: &str) -> Result<(), Error> {
        let kept = stored::set_aside(file, "damaged")?;
        let [file, kept] = [file, &kept].map(|path| path.strip_prefix(&self.root).unwrap_or(path));
        self.registry
            .notices
            .push(format!("{file} was damaged and is kept as {kept}; {consequence}."));
        Ok(())
    }

    /// What has been done to the state file since it was written.
    pub fn state_file_edit(&mut self) -> Result<Option<StateFileEdit>, Error> {
        let file = place::state_file(&self.root);
        let bytes = fs::if_present(fs_err::read(&file))?;
        let shown = self
            .registry
            .state_file
            .clone()
            .filter(|(id, _)| self.get(id).is_some())
            .map(|(id, _)| id);
        let is_untouched = bytes.as_ref().map(Hash::of)
            == self.registry.state_file.as_ref().map(|(_, hash)| *hash);
        let cancels = |how| shown.clone().map(|id| StateFileEdit::Cancels { id, how });
        Ok(match bytes.as_deref().map(MoaiStateFile::read) {
            _ if is_untouched => None,
            None => cancels("by deleting the state file"),
            Some(Some(state_file))
                if !state_file.active
                    && state_file.loop_id.as_ref().is_none_or(|id| Some(id) == shown.as_ref()) =>
            {
                cancels("by `active: false` in the state file")
            }
            Some(Some(state_file)) => (state_file.active && self.live.is_empty())
                .then_some(StateFileEdit::Starts(state_file)),
            Some(None) => {
                let consequence = if self.live.is_empty() {
                    "no loop is active, and nothing was verified"
                } else {
                    "it was written again"
                };
                self.set_aside(&file, consequence)?;
                None
            }
        })
    }

    pub fn live(&self) -> &[LoopState] {
        &self.live
    }

    pub fn get(&self, id: &str) -> Option<&LoopState> {
        self.live.iter().find(|state| state.id == id)
    }

    /// A loop, ended or not.
    pub fn find(&self, id: &str) -> Result<Option<LoopState>, Error> {
        match self.get(id) {
            Some(state) => Ok(Some(state.clone())),
            None if !confine::is_id(id) => Ok(None),
            None => {
                let state = read_state(&self.folder(id).join(STATE))?.intact();
                Ok(state.map(|state| LoopState { id: id.into(), ..state }))
            }
        }
    }

    /// The loop that the state file shows.
    pub fn newest(&self) -> Result<Option<LoopState>, Error> {
        match (self.live.last(), &self.registry.state_file) {
            (Some(state), _) => Ok(Some(state.clone())),
            (None, Some((id, _))) => self.find(id),
            (None, None) => Ok(None),
        }
    }

    pub fn folder(&self, id: &str) -> Utf8PathBuf {
        Some(self.dir.join("loops").join(id))
            .filter(|live| live.exists())
            .unwrap_or_else(|| self.dir.join("archive").join(id))
    }

    pub fn save(&mut self, state: &LoopState) -> Result<(), Error> {
        self.back_up(Extras::Keep);
        let folder = self.dir.join("loops").join(&state.id);
        for name in ["iterations", "checkpoints", "debug-memory"] {
            fs_err::create_dir_all(folder.join(name))?;
        }
        stored::write(&folder.join(STATE), state)?;
        stored::write_derived(&folder.join(BACKUP), state)?;
        if state
            .spec
            .imported
            .as_ref()
            .is_some_and(|imported| imported.source == legacy::LEGACY_FILE)
            && let Ok(original) = std::fs::read(migration::original(&self.root, &state.id))
        {
            legacy::show(&self.root, state, &original)?;
        }
        self.live.retain(|other| other.id != state.id);
        match state.ending() {
            Some(_) => self.archive(&state.id)?,
            None => self.live.push(state.clone()),
        }
        self.live.sort_by_key(|state| state.progress.started);
        self.write_state_file(&self.live.last().unwrap_or(state).clone())
    }

    /// Saves a loop in the folder that it is in now, even if that is in the archive.
    pub fn amend(&mut self, state: &LoopState) -> Result<(), Error> {
        self.back_up(Extras::Keep);
        match self.get(&state.id) {
            Some(_) => self.save(state),
            None => {
                stored::write(&self.folder(&state.id).join(STATE), state).and(self.write_registry())
            }
        }
    }

    /// Saves a loop that may have been archived.
    pub fn reopen(&mut self, state: &LoopState) -> Result<(), Error> {
        self.back_up(Extras::Remove);
        fs_err::rename(self.folder(&state.id), self.dir.join("loops").join(&state.id))?;
        self.save(state)
    }

    /// Removes a loop that has ended, or that was never saved.
    pub fn forget(&mut self, id: &str) -> Result<(), Error> {
        if self.registry.state_file.take_if(|(shown, _)| shown == id).is_some() {
            fs::if_present(fs_err::remove_file(place::state_file(&self.root)))?;
        }
        self.back_up(Extras::Remove);
        fs::if_present(fs_err::remove_dir_all(self.folder(id)))?;
        self.write_registry()
    }

    fn archive(&self, id: &str) -> Result<(), Error> {
        self.back_up(Extras::Remove);
        let place = self.dir.join("archive").join(id);
        if place.exists() {
            stored::set_aside(&place, "earlier")?;
        }
        Ok(fs_err::rename(self.dir.join("loops").join(id), place)?)
    }

    /// Brings the state file up to date, unless it was deleted after its loop ended.
    pub fn refresh_state_file(&mut self) -> Result<(), Error> {
        match self.newest()? {
            Some(state) if state.ending().is_none() || place::state_file(&self.root).exists() => {
                self.write_state_file(&state)
            }
            _ => self.write_registry(),
        }
    }

    fn write_state_file(&mut self, state: &LoopState) -> Result<(), Error> {
        let file = place::state_file(&self.root);
        let bytes = stored::with_version(&MoaiStateFile::of(state))?;
        if std::fs::read(&file).ok().as_ref() != Some(&bytes) {
            super::hide_from_git(file.parent().unwrap_or(&file))?;
            fs::write_atomic(&file, &bytes)?;
        }
        self.registry.state_file = Some((state.id.clone(), Hash::of(bytes)));
        self.write_registry()
    }

    fn write_registry(&mut self) -> Result<(), Error> {
        self.registry.active_loops = self.live.iter().map(ListedLoop::of).collect();
        if self.written.as_ref() != Some(&self.registry) {
            stored::write_derived(&self.dir.join(REGISTRY), &self.registry)?;
            self.written = Some(self.registry.clone());
            self.back_up(Extras::Keep);
        }
        Ok(())
    }

    /// Returns true once for each conversation.
    pub fn is_first_loop_of(&mut self, conversation: &str) -> bool {
        self.registry.note_served(conversation)
    }

    pub fn note_turn_start(&mut self, conversation: &str, snapshot: Hash) -> Result<(), Error> {
        self.registry.note_turn_start(conversation, snapshot);
        self.write_registry()
    }

    pub fn turn_start(&self, conversation: &str) -> Option<Hash> {
        self.registry.turn_start(conversation)
    }

    pub fn add_notice(&mut self, notice: String) {
        self.registry.notices.push(notice);
    }

    /// Each notice is handed out once.
    pub fn take_notices(&mut self) -> Result<Vec<String>, Error> {
        let notices = std::mem::take(&mut self.registry.notices);
        self.write_registry()?;
        Ok(notices)
    }
}

impl Drop for LoopStore {
    fn drop(&mut self) {
        // A sandbox may keep git's folder read-only. The next command outside it catches up.
        if let Some(extras) = self.backup_due.get()
            && let Err(error) = backup::update(&self.root, extras)
        {
            tracing::warn!(target: "moai_loop::store", "the backup was not brought up to date: {error}");
        }
    }
}

pub fn read_state(file: &Utf8Path) -> Result<Found<LoopState>, Error> {
    Ok(match stored::read(file)? {
        Found::Intact(state) if !confine::is_sound(&state) => Found::Damaged,
        found => found,
    })
}
