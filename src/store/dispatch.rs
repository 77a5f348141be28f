//! What a workspace keeps under `.ralph/`: who has which task, how far each has come, and what was
//! synced. A claim is a lock, so it ends with its process.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};

use camino::{Utf8Path, Utf8PathBuf};

use super::{confine, stored};
use crate::model::{Error, Hash};
use crate::sys::fs::{Attempt, Lock};
use crate::text::SavedAs;
use crate::workspace::AttemptOutcome;

#[derive(Clone)]
pub struct DispatchStore {
    dir: Utf8PathBuf,
}

/// One task's latest attempt.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The task's lines when it began.
    pub source: String,
    /// A part for each repository in which a loop was started.
    pub parts: Vec<Part>,
    pub outcome: Option<AttemptOutcome>,
    /// Whether the next attempt must start afresh, although this one's loops completed.
    pub must_start_over: bool,
    pub is_ticked: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Part {
    pub repo: String,
    pub loop_id: String,
    /// The branch that the repository had checked out.
    pub target: Option<String>,
    /// The commit that was measured green.
    pub green_commit: Option<String>,
    pub pull_request: Option<String>,
}

#[derive(Default)]
pub struct Synced {
    pub files: BTreeMap<Utf8PathBuf, Hash>,
}

pub fn synced(root: &Utf8Path) -> Result<Synced, Error> {
    Ok(stored::read(&DispatchStore::at(root).dir.join("synced.json"))?.intact().unwrap_or_default())
}

pub fn note_synced(root: &Utf8Path, synced: &Synced) -> Result<(), Error> {
    stored::write(&DispatchStore::open(root)?.dir.join("synced.json"), synced)
}

impl DispatchStore {
    /// For reading only.
    pub fn at(root: &Utf8Path) -> Self {
        Self { dir: root.join(".ralph/dispatch") }
    }

    pub fn open(root: &Utf8Path) -> io::Result<Self> {
        let roll = Self::at(root);
        [&roll.dir, &roll.logs()].into_iter().try_for_each(|dir| super::hide_from_git(dir))?;
        Ok(roll)
    }

    pub fn logs(&self) -> Utf8PathBuf {
        self.dir.with_file_name("logs")
    }

    pub fn record(&self, key: &str) -> Result<Option<Record>, Error> {
        let record: Option<Record> = stored::read(&self.dir.join(format!("{key}.json")))?.intact();
        let is_sound = |part: &Part| {
            confine::is_id(&part.loop_id) && confine::is_inside(part.repo.as_str().into())
        };
        Ok(record.filter(|record| record.parts.iter().all(is_sound)))
    }

    pub fn save(&self, key: &str, record: &Record) -> Result<(), Error> {
        stored::write(&self.dir.join(format!("{key}.json")), record)
    }

    /// Claims a task. Returns `None` if another process has it. The caller must hold the lock on
    /// the plan.
    pub fn claim(&self, key: &str) -> io::Result<Option<Lock>> {
        Ok(Lock::attempt(&self.dir.join(format!("{key}.claim")))?.taken())
    }

    /// Takes the dispatch lock. It is shared for an ordinary task, and exclusive for planning or
    /// for a task in several repositories. Returns `None` if it is busy.
    pub fn dispatch_lock(&self, is_alone: bool) -> io::Result<Option<Lock>> {
        let file = self.dir.join("floor.lock");
        if is_alone { Lock::attempt(&file).map(Attempt::taken) } else { Lock::share(&file) }
    }

    pub async fn wait_for(&self, name: &str) -> io::Result<Lock> {
        Lock::wait(&self.dir.join(format!("{name}.lock"))).await
    }

    pub fn hold_plan(&self) -> io::Result<Lock> {
        Lock::take(&self.dir.join("plan.lock"))
    }
}

/// Lets `change` set marks in the plan, and writes only those bytes, in place. So an edit that a
/// person saves at the same moment is not overwritten.
pub fn mark<T>(plan: &Utf8Path, mut change: impl FnMut(&mut String) -> T) -> io::Result<T> {
    const TRIES: usize = 5;
    for _ in 0..TRIES {
        let mut file = fs_err::OpenOptions::new().read(true).write(true).open(plan)?;
        let mut before = Vec::new();
        file.read_to_end(&mut before)?;
        let (saved_as, mut text) = SavedAs::decode(&before);
        let result = change(&mut text);
        let after = saved_as.encode(&text);
        if fs_err::read(plan)? != before {
            continue;
        }
        for (at, byte) in
            after.iter().enumerate().filter(|(at, byte)| before.get(*at) != Some(byte))
        {
            file.seek(SeekFrom::Start(at as u64))?;
            file.write_all(&[*byte])?;
        }
        file.sync_data()?;
        return Ok(result);
    }
    Err(io::Error::other(format!("{plan} keeps changing")))
}
