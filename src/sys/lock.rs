//! File locks, which end with the process that holds them.

use std::fs::{File, TryLockError};
use std::io::{self, Write};

use camino::Utf8Path;

/// A lock on a file. The system releases it when its process ends, however that happens.
pub struct Lock(File);

pub enum Attempt {
    Taken(Lock),
    /// Another process holds the lock. This is its id, if that is known.
    Held(Option<i32>),
}

impl Attempt {
    pub fn taken(self) -> Option<Lock> {
        if let Self::Taken(lock) = self { Some(lock) } else { None }
    }
}

impl Lock {
    /// Takes a shared lock. Returns `None` while another process holds the lock exclusively.
    pub fn share(path: &Utf8Path) -> io::Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock_shared() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn attempt(path: &Utf8Path) -> io::Result<Attempt> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Attempt::Taken(Self::sign(file))),
            Err(TryLockError::WouldBlock) => {
                Ok(Attempt::Held(io::read_to_string(file)?.trim().parse().ok()))
            }
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Blocks the thread, so it is for locks that are held for moments.
    pub fn take(path: &Utf8Path) -> io::Result<Self> {
        let file = Self::open(path)?;
        file.lock()?;
        Ok(Self::sign(file))
    }

    pub async fn wait(path: &Utf8Path) -> io::Result<Self> {
        let path = path.to_owned();
        tokio::task::spawn_blocking(move || Self::take(&path)).await?
    }

    fn open(path: &Utf8Path) -> io::Result<File> {
        if path.is_symlink() {
            return Err(io::Error::other(format!(
                "{path} is a link, where a lock should be. Remove it"
            )));
        }
        let file = fs_err::OpenOptions::new().read(true).write(true).create(true).open(path)?;
        Ok(file.into())
    }

    fn sign(mut file: File) -> Self {
        // The padding covers any longer id, since truncating a file takes a millisecond.
        _ = file.write_all(format!("{:<10}", std::process::id()).as_bytes());
        Self(file)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}
