//! The functions, tests and patterns in the changed files, on both sides of a change.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Side, Sides};
use crate::languages;
use crate::model::Role;
use crate::syntax::{DeclaredTest, Function, Match, Pattern, squash};

/// A longer file was not written by hand.
const LARGEST_FILE: usize = 1 << 20;

pub struct FileOutline {
    pub role: Role,
    pub text: String,
    pub functions: Vec<Function>,
    pub tests: Vec<DeclaredTest>,
    pub matches: Vec<Match>,
    inline_test_lines: Vec<RangeInclusive<u32>>,
}

impl FileOutline {
    pub fn of(path: &Utf8Path, role: Role, text: &str) -> Option<Self> {
        if text.len() > LARGEST_FILE {
            return None;
        }
        let file = languages::parse(path, text)?;
        let may_hold_tests = role == Role::Test || file.syntax.has_inline_tests();
        Some(Self {
            role,
            text: text.to_owned(),
            functions: file.functions(),
            tests: if may_hold_tests { file.tests() } else { Vec::new() },
            matches: if role.is_code() { file.matches() } else { Vec::new() },
            inline_test_lines: file.syntax.inline_test_lines(path, text),
        })
    }

    pub fn is_test_line(&self, line: u32) -> bool {
        self.role == Role::Test || self.inline_test_lines.iter().any(|lines| lines.contains(&line))
    }

    pub fn is_source_line(&self, line: u32) -> bool {
        self.role == Role::Source && !self.is_test_line(line)
    }

    pub fn all(&self, pattern: Pattern) -> impl Iterator<Item = &Match> {
        self.matches.iter().filter(move |found| found.pattern == pattern)
    }

    /// The whole text of the function with this name.
    pub fn function_text(&self, name: &str) -> Option<&str> {
        let function = self.functions.iter().find(|function| function.name == name)?;
        Some(&self.text[function.range.clone()])
    }
}

pub type Files = BTreeMap<Utf8PathBuf, FileOutline>;

pub struct Outlines {
    pub before: Files,
    pub after: Files,
}

/// A match, with the file that it is in.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub path: &'a Utf8Path,
    pub file: &'a FileOutline,
    pub found: &'a Match,
}

impl Outlines {
    /// `hidden` is the code that has been written since, and that git ignores.
    pub fn of(sides: Sides, hidden: &[Utf8PathBuf]) -> Self {
        let outlines = |side: Side| -> Files {
            let outline =
                |path: &Utf8Path| FileOutline::of(path, side.tree.role(path)?, &side.text(path));
            sides
                .changes()
                .filter_map(|(path, ..)| Some((path.to_owned(), outline(path)?)))
                .collect()
        };
        let mut after = outlines(sides.after);
        for path in hidden {
            let text = (sides.after.read)(path).unwrap_or_default();
            after.extend(
                FileOutline::of(path, Role::Foreign, &text).map(|file| (path.clone(), file)),
            );
        }
        Self { before: outlines(sides.before), after }
    }

    /// The matches that were not there before. Each old one accounts for one that has the same text,
    /// or else for one in the same function.
    pub fn new_matches(&self, pattern: Pattern) -> Vec<Placed<'_>> {
        type Sameness = fn(&Placed, &Placed) -> bool;
        let has_same_text: Sameness = |old, new| squash(&old.found.text) == squash(&new.found.text);
        let has_same_scope: Sameness =
            |old, new| old.path == new.path && old.found.scope == new.found.scope;
        let mut old = placed(&self.before, pattern);
        let mut new = placed(&self.after, pattern);
        for tests in [&[has_same_text, has_same_scope][..], &[has_same_text], &[has_same_scope]] {
            new.retain(|is| {
                let partner =
                    old.iter().position(|was| tests.iter().all(|is_same| is_same(was, is)));
                partner.map(|index| old.remove(index)).is_none()
            });
        }
        new
    }

    /// The function that a match is in, as it was beside as it is, or else the match alone.
    pub fn show(&self, placed: Placed) -> String {
        let scope = placed.found.scope.as_deref().unwrap_or_default();
        let old = self.before.get(placed.path).and_then(|file| file.function_text(scope));
        match old.zip(placed.file.function_text(scope)) {
            Some((old, new)) => super::test_text::old_beside_new(old, new),
            None => super::test_text::old_beside_new("", &placed.found.text),
        }
    }
}

fn placed(files: &Files, pattern: Pattern) -> Vec<Placed<'_>> {
    let mut all = Vec::new();
    for (path, file) in files {
        all.extend(file.all(pattern).map(|found| Placed { path, file, found }));
    }
    all
}
