//! JSON files that carry a format version.

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::StoreError;
use crate::sys::fs;

pub const FORMAT: u64 = 1;

pub enum Found<T> {
    Intact(T),
    Absent,
    Damaged,
}

impl<T> Found<T> {
    pub fn intact(self) -> Option<T> {
        match self {
            Self::Intact(value) => Some(value),
            _ => None,
        }
    }
}

pub fn read<T: DeserializeOwned>(path: &Utf8Path) -> Result<Found<T>, StoreError> {
    #[derive(Deserialize)]
    struct Header {
        format_version: u64,
    }
    let Some(bytes) = fs::if_present(fs_err::read(path))? else { return Ok(Found::Absent) };
    match serde_json::from_slice(&bytes) {
        Ok(Header { format_version: version }) if version > FORMAT => {
            Err(StoreError::TooNew { path: path.to_owned(), version })
        }
        Ok(_) => Ok(serde_json::from_slice(&bytes).map_or(Found::Damaged, Found::Intact)),
        Err(_) => Ok(Found::Damaged),
    }
}

pub fn encode<T: Serialize>(value: &T) -> std::io::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        format_version: u64,
        #[serde(flatten)]
        value: &'a T,
    }
    let mut bytes = serde_json::to_vec_pretty(&Versioned { format_version: FORMAT, value })?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn write<T: Serialize>(path: &Utf8Path, value: &T) -> Result<(), StoreError> {
    Ok(fs::write_atomic(path, &encode(value)?)?)
}

/// Renames a file or folder to a free name beside it, and returns that.
pub fn set_aside(path: &Utf8Path, label: &str) -> Result<Utf8PathBuf, StoreError> {
    let free = (1..)
        .map(|n| Utf8PathBuf::from(format!("{path}.{label}-{n}")))
        .find(|name| !name.exists())
        .unwrap_or_default();
    fs_err::rename(path, &free)?;
    Ok(free)
}
