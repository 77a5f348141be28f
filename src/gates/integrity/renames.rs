//! Carries a rename or a move in the product over to the old tests, so that they can be replayed.
//!
//! A name counts as renamed only if the product has lost it, and has gained the one that the tests
//! use now. Pointing a test at something else while the old thing remains is no rename.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use similar::{Algorithm, DiffOp, DiffTag};

use super::usage::without_tests;
use super::{Side, Sides};
use crate::gates::imports::{module_path, words};
use crate::languages;
use crate::syntax::squash;
use crate::text::{Edit, apply_edits, regex};

const DIFF_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Renames {
    before: Names,
    after: Names,
    /// The names that one file has lost, by the name of its module. A module that has gone loses
    /// its own name.
    lost_by_module: BTreeMap<String, BTreeSet<String>>,
    /// The modules of the changed files that exist now.
    changed_modules: BTreeSet<String>,
    /// What the tests now write in place of a name, or of a whole dotted path.
    pairs: BTreeMap<String, String>,
}

/// The names in the changed files of the product, on one side.
#[derive(Default)]
struct Names {
    declared: BTreeMap<String, usize>,
    identifiers: BTreeSet<String>,
    /// The names of all the project's code files and their folders.
    modules: BTreeSet<String>,
}

impl Names {
    fn add(&mut self, side: Side, path: &Utf8Path) -> BTreeSet<String> {
        let text = without_tests(side, path);
        let Some(file) = languages::parse(path, &text) else { return BTreeSet::new() };
        self.identifiers.extend(file.identifiers());
        let declared = file.declared_names();
        for name in &declared {
            *self.declared.entry(name.clone()).or_default() += 1;
        }
        declared.into_iter().collect()
    }

    fn has_more_of(&self, name: &str, other: &Self) -> bool {
        self.declared.get(name) > other.declared.get(name)
            || (self.modules.contains(name) && !other.modules.contains(name))
    }
}

impl Renames {
    /// `product` is the changed files that are the product's.
    pub fn of(sides: Sides, product: &[&Utf8Path]) -> Self {
        let mut renames = Self::default();
        for path in product.iter().filter(|path| languages::syntax_of(path).is_some()) {
            let was = renames.before.add(sides.before, path);
            let is = renames.after.add(sides.after, path);
            let module = module_path(path).file_name().unwrap_or_default().to_owned();
            let lost = renames.lost_by_module.entry(module.clone()).or_default();
            lost.extend(&was - &is);
            if sides.after.tree.role(path).is_some() {
                renames.changed_modules.insert(module);
            } else {
                lost.insert(module);
            }
        }
        for (names, side) in
            [(&mut renames.before, sides.before), (&mut renames.after, sides.after)]
        {
            for (path, _) in side.tree.under("".into()).filter(|(_, role)| role.is_code()) {
                names.modules.extend(words(path.as_str()).into_iter().map(str::to_owned));
            }
        }
        renames
    }

    /// Notes the renames that a change to test code shows.
    pub fn learn(&mut self, old: &str, new: &str) {
        let old = tokens(old);
        let new = tokens(new);
        for change in
            differences(&old, &new).iter().filter(|change| change.tag() == DiffTag::Replace)
        {
            let replacements = &new[change.new_range()];
            for (offset, (_, was)) in old[change.old_range()].iter().enumerate() {
                // The token in the same position is the likeliest.
                let candidates = replacements.get(offset).into_iter().chain(replacements);
                for (from, to) in candidates
                    .take(50)
                    .find_map(|(_, is)| self.pairs_in(was, is))
                    .unwrap_or_default()
                {
                    self.pairs.entry(from).or_insert(to);
                }
            }
        }
    }

    /// Returns `None` unless the product's change explains why `was` became `is`.
    fn pairs_in(&self, was: &str, is: &str) -> Option<Vec<(String, String)>> {
        let old = parts(was);
        let new = parts(is);
        let gone: Vec<&str> = old.iter().copied().filter(|word| !new.contains(word)).collect();
        let come: Vec<&str> = new.iter().copied().filter(|word| !old.contains(word)).collect();
        let is_renamed = |(from, to): (&&str, &&str)| self.is_renamed(from, to);
        if !gone.is_empty() && gone.len() == come.len() && gone.iter().zip(&come).all(is_renamed) {
            return Some(
                gone.iter().zip(come).map(|(from, to)| (from.to_string(), to.to_owned())).collect(),
            );
        }
        // It may have been renamed and moved at once.
        if let (Some(from), Some((to, way))) = (old.last(), new.split_last())
            && self.is_renamed(from, to)
            && way.iter().all(|word| old.contains(word) || self.after.modules.contains(*word))
        {
            return Some(vec![(was.into(), is.into()), (from.to_string(), to.to_string())]);
        }
        let has_moved = old.iter().any(|name| new.contains(name) && self.has_moved(name));
        let is_in_product = come.iter().all(|word| {
            self.after.identifiers.contains(*word)
                || self.after.modules.contains(*word)
                || ["crate", "super"].contains(word)
        });
        (was != is && has_moved && is_in_product && old.last() == new.last())
            .then(|| vec![(was.into(), is.into())])
    }

    /// A common name, such as a parameter's, may remain elsewhere in its file. The other name must
    /// then have gained just as many declarations as it has lost.
    fn is_renamed(&self, from: &str, to: &str) -> bool {
        let count =
            |names: &Names, name: &str| names.declared.get(name).copied().unwrap_or_default();
        let has_left = self.lost_by_module.values().any(|lost| lost.contains(from))
            || (self.before.modules.contains(from) && !self.after.modules.contains(from));
        let total = |names: &Names| count(names, from) + count(names, to);
        let is_balanced = total(&self.before) == total(&self.after);
        self.before.has_more_of(from, &self.after) && self.is_new(to) && (has_left || is_balanced)
    }

    /// Whether the product declares this now, and did not before.
    pub fn is_new(&self, name: &str) -> bool {
        self.after.has_more_of(name, &self.before)
    }

    fn has_moved(&self, name: &str) -> bool {
        self.lost_by_module.values().any(|lost| lost.contains(name))
            && self.after.declared.get(name) == self.before.declared.get(name)
    }

    /// The old test code, with the renames and moves that the new code has.
    pub fn follow(&self, path: &Utf8Path, old: &str, new: &str) -> String {
        let renamed = self.rename(old, new);
        self.with_moved_imports(path, &renamed, new).unwrap_or(renamed)
    }

    /// Only tokens that have been changed are renamed, since another thing may have the same name.
    fn rename(&self, old: &str, new: &str) -> String {
        if self.pairs.is_empty() {
            return old.to_owned();
        }
        let old_tokens = tokens(old);
        let mut edits = Vec::new();
        for change in differences(&old_tokens, &tokens(new))
            .iter()
            .filter(|change| change.tag() != DiffTag::Equal)
        {
            for (range, token) in &old_tokens[change.old_range()] {
                let by_word = || {
                    regex!(r"[\w$]+").replace_all(token, |word: &regex::Captures| {
                        self.renamed(&word[0]).to_owned()
                    })
                };
                let text =
                    self.pairs.get(*token).cloned().unwrap_or_else(|| by_word().into_owned());
                edits.push(Edit { start: range.start, end: range.end, text });
            }
        }
        apply_edits(old, &edits).unwrap_or(old.to_owned())
    }

    pub fn renamed<'a>(&'a self, name: &'a str) -> &'a str {
        self.pairs.get(name).map_or(name, String::as_str)
    }

    /// Replaces each import of something that has left its module by the new code's imports.
    fn with_moved_imports(&self, path: &Utf8Path, old: &str, new: &str) -> Option<String> {
        if self.lost_by_module.values().all(BTreeSet::is_empty) {
            return None;
        }
        let old_imports = languages::parse(path, old)?.imports();
        let new_imports = languages::parse(path, new)?.imports();
        let is_among = |import: &str, others: &[(Range<usize>, Vec<String>)], text: &str| {
            others.iter().any(|(range, _)| squash(&text[range.clone()]) == squash(import))
        };
        let mut replacement = Vec::new();
        for (range, names) in &new_imports {
            let import = &new[range.clone()];
            let is_of_product = words(import)
                .iter()
                .any(|word| self.changed_modules.contains(*word) || self.has_moved(word));
            // A second thing of an old name has been copied, and has not moved.
            let is_copy = names.iter().any(|name| {
                self.before.declared.contains_key(name)
                    && self.after.has_more_of(name, &self.before)
            });
            if is_of_product && !is_copy && !is_among(import, &old_imports, old) {
                replacement.push(import);
            }
        }
        let mut edits = Vec::new();
        for (range, _) in &old_imports {
            let import = &old[range.clone()];
            if self.is_broken(import) && !is_among(import, &new_imports, new) {
                let indent = old[..range.start].rsplit('\n').next().unwrap_or_default();
                let separator = format!("\n{}", if indent.trim().is_empty() { indent } else { "" });
                let text =
                    if edits.is_empty() { replacement.join(&separator) } else { String::new() };
                edits.push(Edit { start: range.start, end: range.end, text });
            }
        }
        if replacement.is_empty() { None } else { apply_edits(old, &edits) }
    }

    fn is_broken(&self, import: &str) -> bool {
        let words = words(import);
        let loses_a_word = |lost: &BTreeSet<String>| words.iter().any(|word| lost.contains(*word));
        // The root of a crate goes by the crate's name, which its folder does not show.
        let is_named = |module: &str| words.contains(module) || module == "src";
        self.lost_by_module.iter().any(|(module, lost)| is_named(module) && loses_a_word(lost))
    }
}

type Token<'a> = (Range<usize>, &'a str);

/// A name is one token together with the path that leads to it.
fn tokens(text: &str) -> Vec<Token<'_>> {
    let token = regex!(r"[\w$]+(?:(?:\.|::|/)[\w$]+)*|\S");
    token.find_iter(text).map(|found| (found.range(), found.as_str())).collect()
}

fn parts(token: &str) -> Vec<&str> {
    token.split(['.', ':', '/']).filter(|part| !part.is_empty()).collect()
}

fn differences(old: &[Token], new: &[Token]) -> Vec<DiffOp> {
    let old: Vec<&str> = old.iter().map(|(_, text)| *text).collect();
    let new: Vec<&str> = new.iter().map(|(_, text)| *text).collect();
    similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &old,
        &new,
        Some(Instant::now() + DIFF_TIME),
    )
}
