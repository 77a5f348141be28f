//! What a replay runs: an earlier state of the project, with only the product's changes applied.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::Sides;
use super::harness::{Harness, Part, SCRIPTS};
use super::renames::Renames;
use super::test_parts::{self, TestPart};
use super::usage::declared_in;
use crate::config::catalog::{LanguageSpec, LooseningPhrases};
use crate::formats::settings::read_config;
use crate::gates::scratch_copy::{Content, Version, version};
use crate::languages;
use crate::model::{Change, Role, Tree};
use crate::syntax::DeclaredTest;

/// How alike a new file must be to one that was removed, to be taken for it.
const SAME_FILE: f64 = 0.75;

#[derive(Default)]
pub struct ReplayPlan {
    /// The changes that are not applied.
    pub withheld: BTreeMap<Utf8PathBuf, Withheld>,
    pub renames: Renames,
    /// Whether any of them could make an old check pass.
    pub is_needed: bool,
}

pub struct Withheld {
    pub part: Part,
    pub change: Change,
    /// What the replay has in the file's place.
    content: Content,
    /// The withheld part of the file as it was, but for renames.
    pub old_text: String,
    pub new_text: String,
}

impl Withheld {
    fn is_harness_text(&self) -> bool {
        self.part == Part::Harness && !self.old_text.contains(char::REPLACEMENT_CHARACTER)
    }
}

impl ReplayPlan {
    /// `hidden` is the code that has been written since, and that git ignores.
    pub fn of(sides: Sides, harness: &Harness, hidden: &[Utf8PathBuf], had_failures: bool) -> Self {
        let mut plan = Self::default();
        let mut product = Vec::new();
        for (path, role, change) in sides.changes() {
            match harness.part_of(path, role, change) {
                Part::Product => product.push((path, role)),
                Part::Vendored if !had_failures => {}
                part => plan.withhold_file(sides, path, part, change),
            }
        }
        if had_failures {
            for path in hidden {
                plan.withhold_file(sides, path, Part::Ignored, Change::Added);
            }
        }
        // The old tests of a file whose code has moved are replayed in the file that it moved to.
        let mut moved_from = BTreeMap::new();
        for &(path, _) in product.iter().filter(|(_, role)| role.is_code()) {
            let earlier = earlier_path(sides, path);
            if earlier != path {
                moved_from.insert(path, earlier);
            }
        }
        let mut parts_by_file = Vec::new();
        for (path, role) in product.iter().filter(|(path, _)| sides.after.tree.role(path).is_some())
        {
            if moved_from.values().any(|earlier| earlier == path) {
                continue;
            }
            if role.is_code() {
                let old = sides.before.text(moved_from.get(path).unwrap_or(path));
                let new = sides.after.text(path);
                parts_by_file.push((
                    *path,
                    test_parts::changed(path, &old, &new, &harness.before, had_failures),
                ));
            } else {
                let withheld = with_old_sections(sides, path, &harness.sections_of(path));
                plan.withheld.extend(withheld.map(|file| (path.to_path_buf(), file)));
            }
        }
        parts_by_file.retain(|(_, parts)| !parts.is_empty());

        // Something new can help an old check only if that failed, or if the product has changed too.
        let may_need_help = had_failures || product.iter().any(|(_, role)| *role == Role::Source);
        let is_rewritten =
            |file: &Withheld| file.change != Change::Added && file.part != Part::Settings;
        plan.is_needed = !parts_by_file.is_empty()
            || plan.withheld.values().any(|file| may_need_help || is_rewritten(file))
            || plan.withheld.keys().any(|path| LooseningPhrases::of_test_settings(path).is_some());
        if plan.is_needed {
            plan.renames =
                Renames::of(sides, &Vec::from_iter(product.iter().map(|(path, _)| *path)));
            plan.follow_renames(sides, parts_by_file);
        }
        plan
    }

    fn withhold_file(&mut self, sides: Sides, path: &Utf8Path, part: Part, change: Change) {
        let stored = sides.before.tree.files.get(path);
        let withheld = Withheld {
            part,
            change,
            content: stored.map_or(Content::Absent, |entry| Content::Stored(entry.hash)),
            old_text: sides.before.text(path),
            new_text: (sides.after.read)(path).unwrap_or_default(),
        };
        self.withheld.insert(path.to_owned(), withheld);
    }

    fn follow_renames(&mut self, sides: Sides, parts_by_file: Vec<(&Utf8Path, Vec<TestPart>)>) {
        let is_code = |path: &Utf8Path| languages::syntax_of(path).is_some();
        for (path, file) in self.withheld.iter().filter(|(path, _)| is_code(path)) {
            self.renames.learn(&sides.before.text(earlier_path(sides, path)), &file.new_text);
        }

        for part in parts_by_file.iter().flat_map(|(_, parts)| parts) {
            self.renames.learn(&part.old, &part.new);
        }

        for (path, file) in self.withheld.iter_mut().filter(|(_, file)| file.is_harness_text()) {
            let followed = self.renames.follow(path, &file.old_text, &file.new_text);
            if followed != file.old_text {
                file.content = Content::Text(followed.clone());
                file.old_text = followed;
            }
        }
        for (path, mut parts) in parts_by_file {
            for part in &mut parts {
                part.old = self.renames.follow(path, &part.old, &part.new);
            }
            let withheld = Withheld {
                part: Part::Harness,
                change: Change::Modified,
                content: Content::Text(test_parts::put_back(path, &sides.after.text(path), &parts)),
                old_text: parts.iter().map(|part| format!("{}\n", part.old)).collect(),
                new_text: parts.iter().map(|part| format!("{}\n", part.new)).collect(),
            };
            self.withheld.insert(path.to_owned(), withheld);
        }
    }

    /// The files to replay.
    pub fn version(&self, current: &Tree) -> Version {
        let mut files = version(current, Content::Current);
        files.extend(self.withheld.iter().map(|(path, file)| (path.clone(), file.content.clone())));
        files
    }

    /// The tests that a file had in the baseline, under the product's new names.
    pub fn old_tests(&self, sides: Sides, path: &Utf8Path) -> Vec<DeclaredTest> {
        let as_written = declared_in(sides.before, path);
        match self.withheld.get(path) {
            Some(file) if !as_written.is_empty() => {
                let renamed = languages::parse(path, &file.old_text)
                    .map(|old| old.tests())
                    .unwrap_or_default();
                if renamed.len() == as_written.len() { renamed } else { as_written }
            }
            _ => as_written,
        }
    }

    pub fn withholds(&self, part: Part) -> bool {
        self.withheld.values().any(|file| file.part == part)
    }

    /// Applies the changes to settings and vendored code after all. Returns whether there were any.
    pub fn release_surroundings(&mut self) -> bool {
        let count = self.withheld.len();
        self.withheld.retain(|_, file| !matches!(file.part, Part::Settings | Part::Vendored));
        if self.withheld.len() == count {
            return false;
        }
        // The new build files name the new tests, and would not work without them.
        self.withheld.retain(|path, file| {
            file.change != Change::Added
                || !LanguageSpec::of(path).is_some_and(|language| language.tests_need_listing)
        });
        true
    }
}

/// A manifest is the product's, apart from these sections. Returns `None` if they are unchanged.
fn with_old_sections(sides: Sides, path: &Utf8Path, sections: &[&str]) -> Option<Withheld> {
    if sections.is_empty() {
        return None;
    }
    let old = read_config(path, &sides.before.text(path))?;
    let mut manifest = read_config(path, &sides.after.text(path))?;
    let mut changed = Vec::new();
    let mut old_text = String::new();
    let mut new_text = String::new();
    for section in sections {
        let was = section.split('.').fold(&old, |table, key| &table[key]);
        let is = section.split('.').fold(&manifest, |table, key| &table[key]);
        if was != is {
            old_text += &format!("{was:#}\n");
            new_text += &format!("{is:#}\n");
            changed.push(*section);
            set(&mut manifest, section, was)?;
        }
    }
    let text = match path.extension() {
        _ if changed.is_empty() => return None,
        Some("toml") => toml::to_string(&manifest).ok()?,
        _ => format!("{manifest:#}\n"),
    };
    let part = if changed.contains(&SCRIPTS) { Part::GateScript } else { Part::Settings };
    Some(Withheld {
        part,
        change: Change::Modified,
        content: Content::Text(text),
        old_text,
        new_text,
    })
}

/// Where a file was before. For a new one, that is the most similar file that was removed
/// or has lost all its inline tests.
fn earlier_path<'a>(sides: Sides<'a>, path: &'a Utf8Path) -> &'a Utf8Path {
    if sides.before.tree.role(path).is_some() {
        return path;
    }
    let new = sides.after.text(path);
    let mut best = (SAME_FILE, path);
    for (removed, _, change) in sides.changes() {
        let has_lost_tests = || {
            languages::has_inline_tests(removed)
                && declared_in(sides.after, removed).is_empty()
                && !declared_in(sides.before, removed).is_empty()
        };
        if removed.extension() == path.extension()
            && (change == Change::Removed || has_lost_tests())
        {
            let likeness = strsim::sorensen_dice(&sides.before.text(removed), &new);
            if likeness > best.0 {
                best = (likeness, removed);
            }
        }
    }
    best.1
}

/// Sets the value at a dotted key. A null takes the key out.
fn set(root: &mut Value, dotted: &str, value: &Value) -> Option<()> {
    let table = root.as_object_mut()?;
    match dotted.split_once('.') {
        Some((key, rest)) => set(table.entry(key).or_insert(serde_json::json!({})), rest, value)?,
        None if value.is_null() => _ = table.remove(dotted),
        None => _ = table.insert(dotted.to_owned(), value.clone()),
    }
    Some(())
}
