//! Were the other gates weakened to get there? Each file compares one thing with the baseline.

pub mod files;
pub mod judge;
pub mod replay;
pub mod results;
pub mod settings;
pub mod settings_file;
pub mod suppressions;

use camino::Utf8Path;

use crate::model::{Allowance, BaselineResults, Change, Finding, Role, Tree};

/// A tree, and a way to read its files.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub tree: &'a Tree,
    pub read: &'a dyn Fn(&Utf8Path) -> Option<String>,
}

impl Side<'_> {
    /// Empty for a file that this side does not have.
    fn text(&self, path: &Utf8Path) -> String {
        self.tree.role(path).and_then(|_| (self.read)(path)).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub before: Side<'a>,
    pub after: Side<'a>,
}

impl<'a> Sides<'a> {
    pub fn changes(&self) -> impl Iterator<Item = (&'a Utf8Path, Role, Change)> + use<'a> {
        let before = self.before.tree;
        let after = self.after.tree;
        after
            .changes_since(before)
            .filter(|(path, ..)| before.role(path).or(after.role(path)).is_some())
    }
}

/// What can be told from the files, and from which of them were measured.
pub fn config_changes(
    sides: Sides,
    results: Option<&BaselineResults>,
    measurement: &crate::model::Measurement,
) -> Vec<Finding> {
    let mut found = settings::loosened(sides, measurement);
    found.extend(files::hidden(sides));
    // A file that a named setting left out needs no second finding.
    if found.is_empty() {
        found.extend(
            results
                .into_iter()
                .flat_map(|results| files::no_longer_measured(sides, results, measurement)),
        );
    }
    found
}

fn finding(
    kind: Allowance,
    path: Option<&Utf8Path>,
    line: Option<u32>,
    message: String,
) -> Finding {
    Finding {
        code: Some(kind.to_string()),
        path: path.map(Utf8Path::to_owned),
        line,
        ..Finding::error("moai-loop", message)
    }
}
