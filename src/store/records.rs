//! What a loop keeps beside its state: rounds, checkpoints and memory.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use super::LoopStore;
use super::stored::{self, Stored};
use crate::loops::{CheckpointRecord, Lessons, Memory, Round};
use crate::model::Error;
use crate::sys::fs;

const REPORT: &str = "report.md";
const MEMORY: &str = "debug-memory/memory.json";
const LESSONS: &str = "shared/lessons.json";

impl LoopStore {
    fn round_file(&self, id: &str, number: u32) -> Utf8PathBuf {
        self.folder(id).join(format!("iterations/{number:03}.json"))
    }

    /// Where the prompt and the output of an iteration's turn are kept.
    pub fn turn_files(&self, id: &str, iteration: u32) -> [Utf8PathBuf; 2] {
        ["prompt.md", "log"]
            .map(|kind| self.folder(id).join(format!("iterations/{iteration:03}.{kind}")))
    }

    /// A file whose time shows when the loop's driver, or its agent, was last alive.
    pub fn heartbeat_file(&self, id: &str) -> Utf8PathBuf {
        // It must outlive a `git clean` in the agent's turn.
        let dir = super::place::private_dir(&self.root).filter(|dir| dir.exists());
        dir.map_or(self.folder(id).join("heartbeat"), |dir| dir.join(format!("{id}.heartbeat")))
    }

    pub fn round(&self, id: &str, number: u32) -> Result<Option<Round>, Error> {
        Ok(stored::read(&self.round_file(id, number))?.intact())
    }

    /// Stores a round and its whole text. It counts once the loop's state is saved.
    pub fn record(&self, id: &str, round: &Round, report: &str) -> Result<(), Error> {
        stored::write(&self.round_file(id, round.number), round)?;
        Ok(fs::write_derived(&self.folder(id).join(REPORT), report.as_bytes())?)
    }

    /// Where the whole text of the last round is, from `root` if it is below that.
    pub fn report_path(&self, id: &str, root: &camino::Utf8Path) -> Utf8PathBuf {
        let path = self.folder(id).join(REPORT);
        path.strip_prefix(root).unwrap_or(&path).to_owned()
    }

    pub fn add_checkpoint_record(
        &self,
        id: &str,
        checkpoint_record: &CheckpointRecord,
    ) -> Result<(), Error> {
        self.back_up(crate::sys::mirror::Extras::Keep);
        stored::write(
            &self.folder(id).join(format!("checkpoints/{:0>3}.json", checkpoint_record.name)),
            checkpoint_record,
        )
    }

    /// Oldest first.
    pub fn checkpoint_records(&self, id: &str) -> Result<Vec<CheckpointRecord>, Error> {
        let mut checkpoint_records: Vec<CheckpointRecord> = Vec::new();
        for file in fs::children(&self.folder(id).join("checkpoints"))
            .iter()
            .filter(|file| file.extension() == Some("json"))
        {
            checkpoint_records.extend(stored::read(file)?.intact());
        }
        checkpoint_records.sort_by_key(|checkpoint_record| checkpoint_record.at);
        Ok(checkpoint_records)
    }

    /// The intact checkpoint with the highest number. A long loop has too many to read them all in
    /// each round.
    pub fn last_iteration_checkpoint(&self, id: &str) -> Result<Option<CheckpointRecord>, Error> {
        let mut numbered = BTreeMap::new();
        for file in fs::children(&self.folder(id).join("checkpoints")) {
            let stem = file.file_name().and_then(|name| name.strip_suffix(".json"));
            if let Some(number) = stem.and_then(|stem| stem.parse::<u32>().ok()) {
                numbered.insert(number, file);
            }
        }
        for file in numbered.values().rev() {
            if let Some(record) = stored::read(file)?.intact() {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// Passes the loop's memory and the shared one to `change`, and stores whichever it changed.
    pub fn remember<T>(
        &mut self,
        id: &str,
        change: impl FnOnce(&mut Memory, &mut Lessons) -> T,
    ) -> Result<T, Error> {
        let files = [self.folder(id).join(MEMORY), self.dir.join(LESSONS)];
        let mut memory = self.recall(&files[0])?;
        let mut lessons = self.recall(&files[1])?;
        let before = [stored::encode(&memory)?, stored::encode(&lessons)?];
        let result = change(&mut memory, &mut lessons);
        let after = [stored::encode(&memory)?, stored::encode(&lessons)?];
        for ((file, before), after) in files.iter().zip(before).zip(after) {
            if before != after {
                fs::write_atomic(file, &after)?;
            }
        }
        Ok(result)
    }

    fn recall<T: Stored + Default>(&mut self, file: &camino::Utf8Path) -> Result<T, Error> {
        let found = stored::read(file)?;
        if matches!(found, stored::Found::Damaged) {
            self.set_aside(file, "that memory starts empty")?;
        }
        Ok(found.intact().unwrap_or_default())
    }
}
