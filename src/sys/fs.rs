//! Files: atomic replacement, locks, and folders outside the project.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::model::Hash;

pub use super::file_kind::FileKind;
pub use super::lock::{Attempt, Lock};

/// A larger file is told from its earlier self by its stamp, and is never read.
pub const MAX_READ_BYTES: u64 = 16 << 20;

const DRAFT: [&str; 2] = [".moai-loop-", ".tmp"];

/// Whether what is at `path` has not been written or moved since `time`.
pub fn is_older(path: &Utf8Path, time: jiff::Timestamp) -> bool {
    // A file's time may lag behind the clock by a tick.
    const SLACK_NANOSECONDS: i128 = 10_000_000;
    let stamp = path.symlink_metadata().map(Stamp::from);
    stamp.is_ok_and(|stamp| stamp.changed < time.as_nanosecond() - SLACK_NANOSECONDS)
}

/// Whether a folder is one such as /tmp, where all users keep files of their own.
pub fn is_shared(dir: &Utf8Path) -> bool {
    const STICKY_AND_WRITABLE_BY_ALL: u32 = 0o1002;
    dir.metadata()
        .is_ok_and(|found| found.mode() & STICKY_AND_WRITABLE_BY_ALL == STICKY_AND_WRITABLE_BY_ALL)
}

/// Tells a folder from another that is later made at the same path.
pub fn identity(dir: &Utf8Path) -> Option<Hash> {
    let found = dir.metadata().ok()?;
    Some(Hash::of(format!("{} {:?}", found.ino(), found.created().ok())))
}

/// Sets a file's time to now, and makes the file if need be.
pub fn touch(path: &Utf8Path) -> io::Result<()> {
    let file = std::fs::File::options().create(true).append(true).open(path)?;
    file.set_modified(std::time::SystemTime::now())
}

/// Removes the folders between `root` and a removed file, as far up as they are empty.
pub fn remove_emptied_folders(root: &Utf8Path, file: &Utf8Path) {
    for dir in file.ancestors().skip(1) {
        if dir == root || std::fs::remove_dir(dir).is_err() {
            break;
        }
    }
}

/// Whether a link leads from `root` to somewhere else on the way to `path`.
pub fn is_behind_link(root: &Utf8Path, path: &Utf8Path) -> bool {
    path.ancestors().skip(1).any(|dir| dir != "" && root.join(dir).is_symlink())
}

fn drafts() -> tempfile::Builder<'static, 'static> {
    let mut drafts = tempfile::Builder::new();
    drafts.prefix(DRAFT[0]).suffix(DRAFT[1]);
    drafts
}

/// Removes what a writer that was killed left in `dir`.
pub fn sweep_drafts(dir: &Utf8Path) {
    let is_draft = |name: &str| name.starts_with(DRAFT[0]) && name.ends_with(DRAFT[1]);
    let found = children(dir).into_iter().filter(|file| file.file_name().is_some_and(is_draft));
    found.for_each(|file| _ = std::fs::remove_file(file));
}

/// A file's text, however it was saved.
pub fn read_text(path: &Utf8Path) -> io::Result<String> {
    Ok(crate::text::decode(&read(path)?).into_owned())
}

pub fn read(path: &Utf8Path) -> io::Result<Vec<u8>> {
    let bytes = read_head(path, MAX_READ_BYTES + 1)?;
    if bytes.len() as u64 > MAX_READ_BYTES {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("{path} is larger than 16 MB"),
        ));
    }
    Ok(bytes)
}

pub fn read_head(path: &Utf8Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Turns "no such file" into `None`, and keeps every other error.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Replaces a file in one step, so that a kill or a full disk leaves the old one or the new.
pub fn write_atomic(path: &Utf8Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, std::fs::File::sync_data)
}

/// The same for a file that can be made again. It does not wait for the disk, so a power cut may
/// leave the file empty.
pub fn write_derived(path: &Utf8Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, |_| Ok(()))
}

fn replace(
    path: &Utf8Path,
    bytes: &[u8],
    finish: fn(&std::fs::File) -> io::Result<()>,
) -> io::Result<()> {
    let write = || {
        let dir = path.parent().unwrap_or(path);
        std::fs::create_dir_all(dir)?;
        let mut draft = drafts().permissions(Permissions::from_mode(0o666)).tempfile_in(dir)?;
        if let Ok(old) = path.metadata() {
            // Only root may give a file away, and only root needs to.
            _ = std::os::unix::fs::fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(bytes)?;
        finish(draft.as_file())?;
        draft.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| io::Error::new(error.kind(), format!("cannot write {path}: {error}")))
}

/// Writes a file that the user named, which may be a pipe, a device or a link.
pub fn write_output(path: &Utf8Path, bytes: &[u8]) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if !found.is_file() => fs_err::write(path, bytes),
        _ => write_atomic(path, bytes),
    }
}

pub fn refuse_unwritable(path: &Utf8Path) -> io::Result<()> {
    let is_special = path.symlink_metadata().is_ok_and(|found| !found.is_file());
    let nearest = path
        .ancestors()
        .skip(usize::from(!is_special))
        .find(|place| place.exists())
        .unwrap_or(path);
    match (nearest == path, nearest.is_dir()) {
        (true, true) => Err(io::ErrorKind::IsADirectory.into()),
        (false, false) => Err(io::ErrorKind::NotADirectory.into()),
        _ => Ok(rustix::fs::access(nearest.as_std_path(), rustix::fs::Access::WRITE_OK)?),
    }
}

/// What the system knows of a file without reading it. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub inode: u64,
    /// The modification time. Build tools trust it, although any program can set it.
    pub modified: i128,
    /// The time at which the inode last changed. No program can set it.
    pub changed: i128,
}

impl Stamp {
    pub const BYTES: usize = 32;

    pub fn of(path: &Utf8Path) -> Option<Self> {
        path.metadata().ok().map(Self::from)
    }

    /// Returns `None` for a folder, a pipe or a broken link.
    pub fn of_file(path: &Utf8Path) -> Option<Self> {
        path.metadata().ok().filter(Metadata::is_file).map(Self::from)
    }

    /// Like `of_file`, and quicker while a folder is being read.
    pub fn of_entry(entry: &std::fs::DirEntry) -> Option<Self> {
        match entry.metadata() {
            Ok(found) if found.is_file() => Some(found.into()),
            _ => Self::of_file(&utf8(entry.path()).ok()?),
        }
    }

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let words = [self.size, self.inode, self.modified as u64, self.changed as u64]
            .map(u64::to_le_bytes);
        std::array::from_fn(|index| words[index / 8][index % 8])
    }
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        let nanoseconds = |seconds, rest| i128::from(seconds) * 1_000_000_000 + i128::from(rest);
        Self {
            size: metadata.len(),
            inode: metadata.ino(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// What a folder holds, in order; nothing if it cannot be read.
pub fn children(dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = dir.read_dir_utf8().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(camino::Utf8DirEntry::into_path).collect();
    paths.sort();
    paths
}

/// A new, empty folder outside the project, removed on drop. A report found in it is fresh.
pub struct Scratch {
    path: Utf8PathBuf,
    _remover: tempfile::TempDir,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let dir = tempfile::Builder::new().prefix("moai-loop-").tempdir()?;
        Ok(Self { path: utf8(dir.path().canonicalize()?)?, _remover: dir })
    }
}

impl std::ops::Deref for Scratch {
    type Target = Utf8Path;

    fn deref(&self) -> &Utf8Path {
        &self.path
    }
}

pub fn utf8(path: std::path::PathBuf) -> io::Result<Utf8PathBuf> {
    Utf8PathBuf::try_from(path).map_err(camino::FromPathBufError::into_io_error)
}

/// A folder below `parent`, for whatever `purpose` names, that only this user can enter.
pub fn private_dir(parent: &Utf8Path, purpose: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let user = rustix::process::getuid().as_raw();
    let base = parent.join(format!("moai-loop-{user}"));
    let dir = base.join(Hash::of(purpose.as_str()).to_string());
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
    rustix::fs::access(dir.as_std_path(), rustix::fs::Access::WRITE_OK)?;
    if base.symlink_metadata()?.uid() == user {
        Ok(dir)
    } else {
        Err(io::Error::other(format!("{base} belongs to another user. Set XDG_CACHE_HOME")))
    }
}

/// Every file below a folder, in order. Links to folders are not followed.
pub fn files_below(dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    walk(dir, None)
}

/// Every file below a folder that is neither hidden nor ignored by git.
pub fn unignored_below(dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut files: Vec<_> =
        ignore::Walk::new(dir).flatten().filter_map(|entry| utf8(entry.into_path()).ok()).collect();
    files.sort();
    files
}

fn walk(dir: &Utf8Path, depth: Option<usize>) -> Vec<Utf8PathBuf> {
    let entries =
        ignore::WalkBuilder::new(dir).standard_filters(false).max_depth(depth).build().flatten();
    let mut files: Vec<_> = entries
        .filter_map(|entry| utf8(entry.into_path()).ok())
        .filter(|path| path.is_file())
        .collect();
    files.sort();
    files
}

/// The files that a pattern matches, from `dir` unless it is absolute.
pub fn glob(dir: &Utf8Path, pattern: &str) -> Vec<Utf8PathBuf> {
    if dir.join(pattern).is_file() {
        return vec![dir.join(pattern)];
    }
    let is_literal = |name: &&str| !name.contains(['*', '?', '[', '{']);
    let fixed: Utf8PathBuf = Utf8Path::new(pattern).iter().take_while(is_literal).collect();
    let rest = Utf8Path::new(pattern).strip_prefix(&fixed).unwrap_or(&fixed);
    let Ok(glob) = globset::GlobBuilder::new(rest.as_str()).literal_separator(true).build() else {
        return Vec::new();
    };
    let base = dir.join(&fixed);
    let matcher = glob.compile_matcher();
    let depth = (!pattern.contains("**")).then(|| rest.iter().count());
    walk(&base, depth)
        .into_iter()
        .filter(|file| file.strip_prefix(&base).is_ok_and(|below| matcher.is_match(below)))
        .collect()
}

/// The text of each file that can be read, by its path from `root`.
pub fn texts<'a>(
    root: &Utf8Path,
    paths: impl Iterator<Item = &'a Utf8Path>,
) -> BTreeMap<Utf8PathBuf, String> {
    paths.filter_map(|path| Some((path.to_owned(), read_text(&root.join(path)).ok()?))).collect()
}

/// Makes `place` a link to `target`, in place of any file or link there.
pub fn link(target: &Utf8Path, place: &Utf8Path) -> io::Result<()> {
    if place.read_link_utf8().is_ok_and(|known| known == target)
        || (place.is_dir() && !place.is_symlink())
    {
        return Ok(());
    }
    _ = std::fs::remove_file(place);
    fs_err::create_dir_all(place.with_file_name(""))?;
    std::os::unix::fs::symlink(target, place)
}

/// Replaces whatever file or link is at `path`, in one step.
pub fn write_as(path: &Utf8Path, form: FileKind, content: &[u8]) -> io::Result<()> {
    let dir = path.with_file_name("");
    fs_err::create_dir_all(&dir)?;
    let mut drafts = drafts();
    if form == FileKind::Link {
        let target = OsStr::from_bytes(content);
        let draft = drafts.make_in(dir, |draft| std::os::unix::fs::symlink(target, draft))?;
        return Ok(draft.persist(path)?);
    }
    let readers = if form == FileKind::Private { 0o600 } else { 0o666 };
    let runs = if form == FileKind::Executable { 0o111 } else { 0 };
    let mut draft = drafts.permissions(Permissions::from_mode(readers | runs)).tempfile_in(dir)?;
    if let Some(old) = path.symlink_metadata().ok().filter(|old| old.is_file()) {
        let mode = old.permissions().mode() & readers;
        draft.as_file().set_permissions(Permissions::from_mode(mode | (runs & (mode >> 2))))?;
    }
    io::Write::write_all(&mut draft, content)?;
    draft.as_file().sync_data()?;
    Ok(draft.persist(path).map(drop)?)
}
