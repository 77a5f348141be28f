//! The loops of one project, read and changed under one lock.
//!
//! A change is written to the loop's own files, then to the state file, then to the registry.
//! Each later one can be made again from those before it, so a kill at any point loses nothing.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::stored::{self, Found};
use super::{MoaiStateFile, REGISTRY, STATE_FILE, StateFileEdit, StoreError};
use super::{legacy, migration};
use crate::loops::LoopState;
use crate::model::Hash;
use crate::sys::fs::{self, Lock};

pub const STATE: &str = "state.json";
const BACKUP: &str = "state.backup.json";
const CONVERSATIONS_KEPT: usize = 100;

pub struct LoopStore {
    root: Utf8PathBuf,
    pub dir: Utf8PathBuf,
    /// The loops that have not ended, oldest first.
    live: Vec<LoopState>,
    registry: Registry,
    written: Option<Registry>,
    _lock: Lock,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Registry {
    active_loops: Vec<Listed>,
    /// The loop that the state file shows, and the file's hash as it was written.
    mirrored: Option<(String, Hash)>,
    /// What the next hook or command has to say.
    notices: Vec<String>,
    /// The latest conversations that a hook has started a loop for.
    served: Vec<String>,
    /// The same, for the snapshot from the start of each one's turn.
    turns: Vec<(String, Hash)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Listed {
    loop_id: String,
    #[serde(default)]
    task_summary: String,
    status: String,
    started_at: jiff::Timestamp,
    iteration: u32,
    max_iterations: u32,
}

impl LoopStore {
    /// Takes the lock, and mends whatever a kill or a damaged file left behind.
    pub fn open(root: &Utf8Path) -> Result<Self, StoreError> {
        let root = &super::home(root);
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
        store.live.sort_by_key(|state| state.started);
        store.write_registry()?;
        Ok(store)
    }

    fn recover(&mut self, folder: &Utf8Path) -> Result<Option<LoopState>, StoreError> {
        let (file, id) = (folder.join(STATE), folder.file_name().unwrap_or_default());
        let named = |state: LoopState| LoopState { id: id.to_owned(), ..state };
        let found = stored::read::<LoopState>(&file)?;
        if let Found::Intact(state) = found {
            return Ok(Some(named(state)));
        }
        let backup = stored::read::<LoopState>(&folder.join(BACKUP))?.intact().map(named);
        match (found, &backup) {
            (Found::Damaged, Some(_)) => {
                self.set_aside(&file, "the loop goes on from its backup")?
            }
            (Found::Damaged, None) => {
                self.set_aside(&file, "that loop's gates and history are lost")?;
                // The state file is all that is left of it, and will be adopted.
                self.registry.mirrored.take_if(|(shown, _)| shown == id);
            }
            _ => {}
        }
        backup.iter().try_for_each(|state| stored::write(&file, state))?;
        Ok(backup)
    }

    fn observed(&self, state: LoopState) -> LoopState {
        let is_driven =
            state.driver.is_some() && self.lock_driver(&state.id).is_ok_and(|lock| lock.is_none());
        LoopState { is_driven, ..state }
    }

    /// The lock that a loop's driver holds while it lives. `None` while another has it.
    pub fn lock_driver(&self, id: &str) -> Result<Option<Lock>, StoreError> {
        Ok(Lock::attempt(&self.folder(id).join("driver.lock"))?.taken())
    }

    pub fn set_aside(&mut self, file: &Utf8Path, consequence: &str) -> Result<(), StoreError> {
        let kept = stored::set_aside(file, "damaged")?;
        let [file, kept] = [file, &kept].map(|path| path.strip_prefix(&self.root).unwrap_or(path));
        self.registry
            .notices
            .push(format!("{file} was damaged and is kept as {kept}; {consequence}."));
        Ok(())
    }

    /// What has been done to the state file since it was written.
    pub fn state_file_edit(&mut self) -> Result<Option<StateFileEdit>, StoreError> {
        let file = self.root.join(STATE_FILE);
        let bytes = fs::if_present(fs_err::read(&file))?;
        let shown = self
            .registry
            .mirrored
            .clone()
            .filter(|(id, _)| self.get(id).is_some())
            .map(|(id, _)| id);
        let is_untouched =
            bytes.as_ref().map(Hash::of) == self.registry.mirrored.as_ref().map(|(_, hash)| *hash);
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
    pub fn find(&self, id: &str) -> Result<Option<LoopState>, StoreError> {
        match self.get(id) {
            Some(state) => Ok(Some(state.clone())),
            None => {
                let state = stored::read::<LoopState>(&self.folder(id).join(STATE))?.intact();
                Ok(state.map(|state| LoopState { id: id.into(), ..state }))
            }
        }
    }

    /// The loop that the state file shows.
    pub fn newest(&self) -> Result<Option<LoopState>, StoreError> {
        match (self.live.last(), &self.registry.mirrored) {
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

    pub fn save(&mut self, state: &LoopState) -> Result<(), StoreError> {
        let folder = self.dir.join("loops").join(&state.id);
        for name in ["iterations", "checkpoints", "debug-memory"] {
            fs_err::create_dir_all(folder.join(name))?;
        }
        stored::write(&folder.join(STATE), state)?;
        stored::write(&folder.join(BACKUP), state)?;
        if state.imported.as_ref().is_some_and(|imported| imported.source == legacy::LEGACY_FILE)
            && let Ok(original) = std::fs::read(migration::original(&self.root, &state.id))
        {
            legacy::show(&self.root, state, &original)?;
        }
        self.live.retain(|other| other.id != state.id);
        match state.ending() {
            Some(_) => self.archive(&state.id)?,
            None => self.live.push(state.clone()),
        }
        self.live.sort_by_key(|state| state.started);
        self.write_state_file(&self.live.last().unwrap_or(state).clone())
    }

    /// Saves a loop where it is, be that the archive.
    pub fn amend(&mut self, state: &LoopState) -> Result<(), StoreError> {
        match self.get(&state.id) {
            Some(_) => self.save(state),
            None => {
                stored::write(&self.folder(&state.id).join(STATE), state).and(self.write_registry())
            }
        }
    }

    /// Saves a loop that may have been archived.
    pub fn reopen(&mut self, state: &LoopState) -> Result<(), StoreError> {
        fs_err::rename(self.folder(&state.id), self.dir.join("loops").join(&state.id))?;
        self.save(state)
    }

    /// Removes a loop that has ended, or that was never saved.
    pub fn forget(&mut self, id: &str) -> Result<(), StoreError> {
        if self.registry.mirrored.take_if(|(shown, _)| shown == id).is_some() {
            fs::if_present(fs_err::remove_file(self.root.join(STATE_FILE)))?;
        }
        fs::if_present(fs_err::remove_dir_all(self.folder(id)))?;
        self.write_registry()
    }

    fn archive(&self, id: &str) -> Result<(), StoreError> {
        let place = self.dir.join("archive").join(id);
        if place.exists() {
            stored::set_aside(&place, "earlier")?;
        }
        Ok(fs_err::rename(self.dir.join("loops").join(id), place)?)
    }

    /// Brings the state file up to date, unless it was deleted after its loop ended.
    pub fn refresh_state_file(&mut self) -> Result<(), StoreError> {
        match self.newest()? {
            Some(state) if state.ending().is_none() || self.root.join(STATE_FILE).exists() => {
                self.write_state_file(&state)
            }
            _ => self.write_registry(),
        }
    }

    fn write_state_file(&mut self, state: &LoopState) -> Result<(), StoreError> {
        let (file, bytes) =
            (self.root.join(STATE_FILE), stored::encode(&MoaiStateFile::of(state))?);
        if std::fs::read(&file).ok().as_ref() != Some(&bytes) {
            super::hide_from_git(file.parent().unwrap_or(&file))?;
            fs::write_atomic(&file, &bytes)?;
        }
        self.registry.mirrored = Some((state.id.clone(), Hash::of(bytes)));
        self.write_registry()
    }

    fn write_registry(&mut self) -> Result<(), StoreError> {
        let listed = |state: &LoopState| Listed {
            loop_id: state.id.clone(),
            task_summary: state.topic(),
            status: state.status().into(),
            started_at: state.started,
            iteration: state.iteration,
            max_iterations: state.max_iterations,
        };
        self.registry.active_loops = self.live.iter().map(listed).collect();
        if self.written.as_ref() != Some(&self.registry) {
            stored::write(&self.dir.join(REGISTRY), &self.registry)?;
            self.written = Some(self.registry.clone());
        }
        Ok(())
    }

    /// True once for each conversation. Without an id there is no telling them apart.
    pub fn is_first_loop_of(&mut self, conversation: &str) -> bool {
        let served = &mut self.registry.served;
        let is_first = conversation.is_empty() || served.iter().all(|known| known != conversation);
        served.insert(0, conversation.to_owned());
        served.truncate(CONVERSATIONS_KEPT);
        is_first
    }

    pub fn note_turn(&mut self, conversation: &str, snapshot: Hash) -> Result<(), StoreError> {
        let turns = &mut self.registry.turns;
        turns.retain(|(known, _)| known != conversation);
        turns.insert(0, (conversation.to_owned(), snapshot));
        turns.truncate(CONVERSATIONS_KEPT);
        self.write_registry()
    }

    pub fn turn_of(&self, conversation: &str) -> Option<Hash> {
        self.registry
            .turns
            .iter()
            .find(|(known, _)| known == conversation)
            .map(|(_, snapshot)| *snapshot)
    }

    pub fn add_notice(&mut self, notice: String) {
        self.registry.notices.push(notice);
    }

    /// Each notice is handed out once.
    pub fn take_notices(&mut self) -> Result<Vec<String>, StoreError> {
        let notices = std::mem::take(&mut self.registry.notices);
        self.write_registry()?;
        Ok(notices)
    }
}
