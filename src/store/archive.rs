//! The archive of ended loops, and the pruning of old loops and unused objects.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::{SignedDuration, Timestamp};

use super::LoopStore;
use super::loop_store::STATE;
use crate::loops::{Ending, LoopState};
use crate::model::Error;
use crate::sys::fs;
use crate::text::regex;

const ALWAYS_KEPT: usize = 20;
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Objects younger than this are kept. A command with no loop may have just stored one, and not yet
/// have recorded its hash anywhere.
const YOUNG: SignedDuration = SignedDuration::from_hours(1);

impl LoopStore {
    /// Newest first, each with its folder.
    pub fn archived(&self) -> Result<Vec<(LoopState, Utf8PathBuf)>, Error> {
        let mut loops = Vec::new();
        for folder in fs::children(&self.dir.join("archive")) {
            let id = folder.file_name().unwrap_or_default().to_owned();
            let found = super::loop_store::read_state(&folder.join(STATE))?.intact();
            loops.extend(found.map(|state| (LoopState { id, ..state }, folder)));
        }
        loops.sort_by_key(|(state, _)| std::cmp::Reverse(state.progress.updated));
        Ok(loops)
    }

    /// Does nothing while a loop is live, since its round may be using any object.
    pub fn prune(&self, now: Timestamp) -> Result<(), Error> {
        if !self.live().is_empty() || fs::children(&self.dir.join("archive")).len() <= ALWAYS_KEPT {
            return Ok(());
        }
        let mut old = self
            .archived()?
            .into_iter()
            .skip(ALWAYS_KEPT)
            .filter(|(state, _)| {
                now.duration_since(state.progress.updated) > KEPT_FOR
                    && self.checkpoint_records(&state.id).is_ok_and(|saved| {
                        saved.iter().all(|point| {
                            !point.name.starts_with("saved")
                                || now.duration_since(point.at) > KEPT_FOR
                        })
                    })
                    && state.spec.imported.is_none()
                    && !matches!(state.ending(), Some(Ending::Review(_)))
            })
            .peekable();
        if old.peek().is_none() {
            return Ok(());
        }
        self.back_up(crate::sys::mirror::Extras::Remove);
        old.try_for_each(|(_, folder)| fs_err::remove_dir_all(folder))?;
        let named = self.named_objects()?;
        for object in fs::children(&self.dir.join("objects")) {
            let is_old = fs::Stamp::of(&object)
                .is_some_and(|stamp| stamp.modified < (now - YOUNG).as_nanosecond());
            if is_old && !named.contains(object.file_name().unwrap_or_default()) {
                super::backup::remove_object(&self.root, object.file_name().unwrap_or_default());
                fs_err::remove_file(object)?;
            }
        }
        Ok(())
    }

    /// Finds the objects that are in use. Anything that looks like a hash in a stored file counts,
    /// so that a new field cannot be overlooked. A record names a checkpoint, which names a
    /// listing, which names the files, or the parts that do.
    fn named_objects(&self) -> std::io::Result<BTreeSet<String>> {
        let objects = self.dir.join("objects");
        let hashes_in = |file: &Utf8Path| -> std::io::Result<Vec<String>> {
            let bytes = fs::if_present(fs_err::read(file))?.filter(|bytes| bytes.starts_with(b"{"));
            let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            Ok(regex!("[0-9a-f]{32}").find_iter(&text).map(|hash| hash.as_str().into()).collect())
        };
        let records = fs::children(&self.dir).into_iter().filter(|entry| *entry != objects);
        let mut files: Vec<Utf8PathBuf> = records
            .flat_map(|entry| fs::files_below(&entry))
            .filter(|file| file.extension() == Some("json"))
            .collect();
        let mut named = BTreeSet::new();
        for _ in ["records", "checkpoints", "listings", "parts"] {
            let found: Vec<Vec<String>> =
                files.iter().map(|file| hashes_in(file)).collect::<Result<_, _>>()?;
            files = found
                .into_iter()
                .flatten()
                .filter(|hash| named.insert(hash.clone()))
                .map(|hash| objects.join(hash))
                .collect();
        }
        Ok(named)
    }
}
