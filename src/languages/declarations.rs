//! Gives each package the commands that the project has written down for it.

use std::cell::RefCell;
use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use crate::declared::{self, Invocation};
use crate::model::{Hash, Tree};
use crate::project::Package;
use crate::sys::fs;

/// A project's commands, kept until one of the files that they come from changes.
#[derive(Default)]
pub struct Declarations {
    files_read: BTreeSet<Utf8PathBuf>,
    digest: Option<Hash>,
    invocations: Vec<Invocation>,
}

impl Declarations {
    /// `homes` are the folders whose scripts count, from the root.
    pub fn update(&mut self, tree: &Tree, homes: &BTreeSet<Utf8PathBuf>) {
        if self.digest == Some(self.digest_of(tree, homes)) {
            return;
        }
        let files_read = RefCell::new(BTreeSet::new());
        let read = |path: &Utf8Path| {
            files_read.borrow_mut().insert(path.to_owned());
            fs::read_text(&tree.root.join(path)).ok()
        };
        self.invocations = declared::invocations(
            tree,
            &Vec::from_iter(homes.iter().map(Utf8PathBuf::as_path)),
            &read,
        );
        self.files_read = files_read.into_inner();
        self.digest = Some(self.digest_of(tree, homes));
    }

    fn digest_of(&self, tree: &Tree, homes: &BTreeSet<Utf8PathBuf>) -> Hash {
        let hashes = self.files_read.iter().filter_map(|path| Some(tree.files.get(path)?.hash.0));
        Hash::of_parts(hashes.chain([tree.digests.names.0, Hash::of(format!("{homes:?}")).0]))
    }

    /// The commands of each package, in the order of `packages`.
    pub fn by_package(&self, packages: &[&Package]) -> Vec<Vec<Invocation>> {
        let mut lists = vec![Vec::new(); packages.len()];
        for invocation in &self.invocations {
            if let Some(index) = owner(invocation, packages) {
                lists[index].push(invocation.clone());
            }
        }
        lists
    }
}

/// The innermost package of the right language that a command runs in. Failing that, it is the
/// first that the command is pointed at.
fn owner(invocation: &Invocation, packages: &[&Package]) -> Option<usize> {
    let suits = |package: &Package| {
        let key = package.language.and_then(|language| language.toolchain.as_deref());
        invocation.toolchain().is_none_or(|wanted| key == Some(wanted))
    };
    let suitable = || packages.iter().enumerate().filter(|(_, package)| suits(package));
    let around = suitable().filter(|(_, package)| invocation.dir.starts_with(&package.dir));
    let is_pointed_at = |package: &Package| {
        invocation.covers(&package.dir)
            || invocation.paths.iter().any(|path| path.starts_with(&package.dir))
    };
    let innermost = around.rev().max_by_key(|(_, package)| package.dir.as_str().len());
    let (index, _) =
        innermost.or_else(|| suitable().find(|(_, package)| is_pointed_at(package)))?;
    Some(index)
}
