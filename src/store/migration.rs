//! The record of what was brought in from other tools, with the originals.

use std::io;

use super::confine;
use crate::model::ErrorKind;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::stored;
use crate::model::{Error, Hash};
use crate::sys::fs;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Migration {
    pub stage: MigrationStage,
    pub entries: Vec<MigrationEntry>,
    /// Files that could not be read, and have been reported.
    pub refused: Vec<Hash>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MigrationStage {
    #[default]
    NotStarted,
    Migrating,
    Complete,
    RollingBack,
    RolledBack,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MigrationEntry {
    pub loop_id: String,
    /// The state file, from the root.
    pub source: Utf8PathBuf,
    pub is_done: bool,
}

fn file(root: &Utf8Path) -> Utf8PathBuf {
    super::dir(root).join("migration.json")
}

/// Where the state file of an imported loop is kept as it was.
pub fn original(root: &Utf8Path, loop_id: &str) -> Utf8PathBuf {
    super::dir(root).join("originals").join(loop_id)
}

impl Migration {
    pub fn read(root: &Utf8Path) -> Result<Self, Error> {
        match stored::read(&file(root))? {
            stored::Found::Damaged => {
                let kept = stored::set_aside(&file(root), "damaged")?;
                Err(Error::new(
                    ErrorKind::Storage,
                    format!("the record of the migration was damaged, and is kept as {kept}"),
                    "The originals are beside it. Run the command again",
                ))
            }
            found => {
                let mut migration: Self = found.intact().unwrap_or_default();
                migration.entries.retain(|entry| {
                    confine::is_id(&entry.loop_id) && confine::is_inside(&entry.source)
                });
                Ok(migration)
            }
        }
    }

    pub fn write(&self, root: &Utf8Path) -> Result<(), Error> {
        stored::write(&file(root), self)
    }
}

pub fn copy_folder(from: &Utf8Path, to: &Utf8Path) -> io::Result<()> {
    for file in fs::files_below(from) {
        let copy = to.join(file.strip_prefix(from).unwrap_or(&file));
        fs_err::create_dir_all(copy.with_file_name(""))?;
        fs_err::copy(&file, copy)?;
    }
    Ok(())
}
