//! The stored list of a tree's files.
//!
//! A long list is cut into parts, and its object only names those. Where it is cut depends on the
//! paths alone, so two lists that differ in one file share all their parts but one.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use camino::Utf8PathBuf;
use rayon::prelude::*;
use serde::Serializer;

use super::Objects;
use super::stored::Stored;
use crate::model::{Entry, Hash, Tree};
use crate::sys::fs;

/// A list of no more files than this is stored whole.
const MOST_IN_ONE: usize = 500;
/// One path in this many ends a part.
const USUAL_PART: u8 = 128;
const LONGEST_PART: usize = 256;

type File<'a> = (&'a Utf8PathBuf, &'a Entry);

pub struct Parts {
    pub parts: Vec<Hash>,
}

/// What storing a tree came to.
pub struct Snapshot {
    pub listing: Hash,
    /// The files that were too large to store, or that had changed since the scan.
    pub unsaved: BTreeSet<Utf8PathBuf>,
}

impl Objects {
    /// Stores a tree's files and its listing.
    pub fn snapshot(&self, tree: &Tree) -> io::Result<Hash> {
        Ok(self.snapshot_after(tree, None)?.listing)
    }

    /// The same, but it takes the files that an earlier snapshot saved to be there still.
    pub fn snapshot_after(&self, tree: &Tree, earlier: Option<Snapshot>) -> io::Result<Snapshot> {
        let mut stored_parts = BTreeSet::new();
        let mut unchecked: Vec<File> = Vec::new();
        if let Some(earlier) = &earlier {
            stored_parts.extend(self.parts_of(earlier.listing).unwrap_or_default());
            unchecked
                .extend(earlier.unsaved.iter().flat_map(|path| tree.files.get_key_value(path)));
        }
        let files: Vec<File> = tree.files.iter().collect();
        let parts = split(&files);
        let hashes: Vec<Hash> = map_on_every_core(&parts, |part| Hash::of(encode(part)));
        for (part, hash) in parts.iter().zip(&hashes) {
            if !stored_parts.contains(hash) {
                unchecked.extend(*part);
                self.put(&encode(part))?;
            }
        }
        let mut unsaved = BTreeSet::new();
        for (path, entry) in unchecked {
            if !self.has(entry.hash) && !self.put_file(tree, path, entry.hash)? {
                unsaved.insert(path.clone());
            }
        }
        let listing = match hashes[..] {
            [whole] => whole,
            _ => self.put_record(&Parts { parts: hashes })?,
        };
        Ok(Snapshot { listing, unsaved })
    }

    /// Returns whether the file was stored.
    fn put_file(&self, tree: &Tree, path: &Utf8PathBuf, hash: Hash) -> io::Result<bool> {
        let file = tree.root.join(path);
        if fs::Stamp::of_file(&file).is_none_or(|stamp| stamp.size > fs::MAX_READ_BYTES) {
            return Ok(false);
        }
        match std::fs::read(file) {
            Ok(content) if Hash::of(&content) == hash => self.put_quickly(&content).map(|_| true),
            _ => Ok(false),
        }
    }

    pub fn listing(&self, hash: Hash) -> io::Result<Tree> {
        self.tree_of(&self.parts_of(hash)?)
    }

    /// Two stored trees, less any number of the files that they have in common.
    pub fn where_different(&self, one: Hash, other: Hash) -> io::Result<(Tree, Tree)> {
        if one == other {
            return Ok(Default::default());
        }
        let one = BTreeSet::from_iter(self.parts_of(one)?);
        let other = BTreeSet::from_iter(self.parts_of(other)?);
        let only_in_one = Vec::from_iter(&one - &other);
        let only_in_other = Vec::from_iter(&other - &one);
        Ok((self.tree_of(&only_in_one)?, self.tree_of(&only_in_other)?))
    }

    /// A list that is stored whole is its own only part.
    fn parts_of(&self, listing: Hash) -> io::Result<Vec<Hash>> {
        match serde_json::from_slice(&self.get(listing)?) {
            Ok(form) => Ok(Parts::from_form(form).parts),
            Err(_) => Ok(vec![listing]),
        }
    }

    fn tree_of(&self, parts: &[Hash]) -> io::Result<Tree> {
        let read = |part: &Hash| -> io::Result<Vec<(Utf8PathBuf, Entry)>> {
            // Strings are put in order far more quickly than paths.
            let by_text: BTreeMap<String, Entry> = self.record(*part)?;
            let files: Vec<(Utf8PathBuf, Entry)> =
                by_text.into_iter().map(|(path, entry)| (path.into(), entry)).collect();
            super::confine::check_paths(files.iter().map(|(path, _)| path))?;
            Ok(files)
        };
        let parts: Vec<_> =
            map_on_every_core(parts, read).into_iter().collect::<io::Result<_>>()?;
        Ok(Tree::new(self.root(), parts.into_iter().flatten().collect()))
    }
}

/// Most projects have one part, and starting the threads would take longer than working on it.
fn map_on_every_core<P: Sync, T: Send>(parts: &[P], work: impl Fn(&P) -> T + Sync) -> Vec<T> {
    if parts.len() <= 1 {
        return parts.iter().map(work).collect();
    }
    parts.par_iter().map(&work).collect()
}

fn split<'a, 'b>(files: &'a [File<'b>]) -> Vec<&'a [File<'b>]> {
    if files.len() <= MOST_IN_ONE {
        return vec![files];
    }
    let ends_part = |(path, _): &File| Hash::of(path.as_str()).0[0].is_multiple_of(USUAL_PART);
    files.split_inclusive(ends_part).flat_map(|run| run.chunks(LONGEST_PART)).collect()
}

/// The same bytes as `put_record` gives for a map of these files, without a copy of each.
fn encode(files: &[File]) -> Vec<u8> {
    let mut json = Vec::new();
    let entries = files.iter().map(|(path, entry)| (path, entry.to_form()));
    // Neither the writer nor these values can fail.
    _ = serde_json::Serializer::new(&mut json).collect_map(entries);
    json
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Role;
    use crate::sys::fs::Scratch;

    #[rstest::rstest]
    fn a_listing_comes_back_whole_and_an_edit_adds_little(
        #[values(1, 500, 501, 9000)] count: usize,
    ) {
        let scratch = Scratch::new().unwrap();
        let objects = Objects::outside(&scratch, &scratch.join("objects"));
        let entry = |text: &str| Entry { hash: Hash::of(text), role: Role::Source };
        let mut files: BTreeMap<Utf8PathBuf, Entry> =
            (1..count).map(|number| (format!("src/{number}.py").into(), entry(""))).collect();
        files.insert("parts".into(), entry(""));
        let before = Tree::new(&scratch, files.clone());
        let first = objects.snapshot_after(&before, None).unwrap();
        let first_listing = first.listing;
        let size = || -> u64 {
            fs::children(&scratch.join("objects"))
                .iter()
                .flat_map(|file| file.metadata())
                .map(|found| found.len())
                .sum()
        };
        let size_before = size();

        fs_err::write(scratch.join("parts"), "new").unwrap();
        files.insert("parts".into(), entry("new"));
        let after = Tree::new(&scratch, files);
        let second = objects.snapshot_after(&after, Some(first)).unwrap();
        assert_eq!(objects.listing(first_listing).unwrap(), before);
        assert_eq!(objects.listing(second.listing).unwrap(), after);
        assert_eq!(second.unsaved.len(), count - 1, "only one file is on the disk");
        assert!(size() - size_before < 40_000);
        let (old, new) = objects.where_different(first_listing, second.listing).unwrap();
        assert_eq!(new.changed_files(&old), ["parts"]);
        assert!(new.files.len() <= MOST_IN_ONE);
    }
}
