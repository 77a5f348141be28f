//! The files that installing or uninstalling will write, and the writing of them.

use camino::{Utf8Path, Utf8PathBuf};

use super::program::Program;
use crate::model::Error;
use crate::sys::fs;

/// A file before and after the change. `None` means that it does not exist.
pub struct Rewrite {
    pub path: Utf8PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Default)]
pub struct FileChanges {
    pub rewrites: Vec<Rewrite>,
    /// The texts that a rewrite would lose, each with the file outside the project that keeps it.
    pub copies: Vec<(Utf8PathBuf, String)>,
    /// moai-loop's own records outside the project, each with its new text.
    pub records: Vec<(Utf8PathBuf, Option<String>)>,
    /// The binary that the rewritten files name by its path.
    pub program: Option<Program>,
    pub notes: Vec<String>,
}

impl FileChanges {
    pub fn apply(&self, root: &Utf8Path) -> Result<(), Error> {
        if let Some(program) = &self.program {
            program.put_in_place()?;
        }
        for (file, text) in &self.copies {
            fs::write_as(file, fs::FileKind::Private, text.as_bytes())?;
        }
        for Rewrite { path, after, .. } in &self.rewrites {
            let file = root.join(path);
            match after {
                // The write goes through a link, which may lead to a person's dotfiles.
                Some(text) => {
                    fs::write_atomic(&file.canonicalize_utf8().unwrap_or(file), text.as_bytes())?
                }
                None => {
                    fs_err::remove_file(&file)?;
                    fs::remove_emptied_folders(root, &file);
                }
            }
        }
        for (file, text) in &self.records {
            match text {
                Some(text) => fs::write_as(file, fs::FileKind::Private, text.as_bytes())?,
                None => _ = fs::if_present(fs_err::remove_file(file))?,
            }
        }
        Ok(())
    }
}
