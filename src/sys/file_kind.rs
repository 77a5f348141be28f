//! The kinds of file that a checkpoint tells apart.

use std::fs::Permissions;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use camino::Utf8Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Plain,
    /// Only its owner may read it.
    Private,
    Executable,
    Link,
}

impl FileKind {
    /// Returns `None` for a folder, a device, or a path at which there is nothing.
    pub fn of(path: &Utf8Path) -> Option<Self> {
        match path.symlink_metadata().ok()? {
            found if found.is_symlink() => Some(Self::Link),
            found if !found.is_file() => None,
            found if found.permissions().mode() & 0o100 != 0 => Some(Self::Executable),
            found if found.permissions().mode() & 0o077 == 0 => Some(Self::Private),
            _ => Some(Self::Plain),
        }
    }

    pub fn apply(self, path: &Utf8Path) -> io::Result<()> {
        let mode = if self == Self::Executable { 0o755 } else { 0o644 };
        fs_err::set_permissions(path, Permissions::from_mode(mode))
    }

    /// A file's content, or a link's target.
    pub fn read(self, path: &Utf8Path) -> io::Result<Vec<u8>> {
        match self {
            Self::Link => Ok(fs_err::read_link(path)?.as_os_str().as_bytes().into()),
            _ => fs_err::read(path),
        }
    }
}
