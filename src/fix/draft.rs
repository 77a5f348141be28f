//! A file's text while fixes are tried on it, before anything is written.

use camino::{Utf8Path, Utf8PathBuf};

use crate::languages::syntax_errors;
use crate::model::{Finding, Fix, FixKind, FixStep, Role};
use crate::syntax::Modules;
use crate::text::{BOM, Edit, apply_edits};

/// A file on its way to being fixed.
#[derive(Clone, Debug)]
pub struct Draft {
    pub path: Utf8PathBuf,
    /// The content that is on disk.
    pub original: String,
    /// The text with the steps so far applied, and without a byte order mark.
    pub text: String,
    pub steps: Vec<FixStep>,
}

impl Draft {
    /// Returns `None` for a file that is not UTF-8, since that could not be written back as it was.
    pub fn new(path: &Utf8Path, content: Vec<u8>) -> Option<Self> {
        let original = String::from_utf8(content).ok()?;
        let text = original.strip_prefix(BOM).unwrap_or(&original).to_owned();
        Some(Self { path: path.to_owned(), original, text, steps: Vec::new() })
    }

    pub fn step(&self, kind: FixKind, title: &str) -> FixStep {
        FixStep { kind, path: self.path.clone(), title: title.to_owned() }
    }

    /// Applies fixes that were all made for the present text. One that overlaps another waits for
    /// the next pass.
    pub fn apply_fixes<'a>(&mut self, fixes: impl IntoIterator<Item = (FixStep, &'a Fix)>) {
        let base = self.text.clone();
        let mut taken: Vec<&Edit> = Vec::new();
        for (step, fix) in fixes {
            // Each unused name in one statement may carry the same fix.
            if fix.edits.iter().all(|edit| taken.contains(&edit)) {
                continue;
            }
            if let Some(text) = apply_edits(&base, taken.iter().copied().chain(&fix.edits))
                && self.offer(step, &text)
            {
                taken.extend(&fix.edits);
            }
        }
    }

    /// Takes `text`, with the file's own line ends, if it differs and parses no worse.
    pub fn offer(&mut self, step: FixStep, text: &str) -> bool {
        let text = match (self.text.matches("\r\n").count(), self.text.matches('\n').count()) {
            (0, _) => text.replace("\r\n", "\n"),
            (crlf, all) if crlf == all => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            _ => text.to_owned(),
        };
        let is_taken = text != self.text
            && syntax_errors(&self.path, &text) <= syntax_errors(&self.path, &self.text);
        if is_taken {
            self.text = text;
            self.steps.push(step);
        }
        is_taken
    }

    /// The content to write to disk.
    pub fn content(&self) -> String {
        format!("{}{}", if self.original.starts_with(BOM) { BOM } else { "" }, self.text)
    }
}

/// A file as it was measured.
pub struct CheckedFile<'a> {
    pub path: &'a Utf8Path,
    pub role: Role,
    pub text: &'a str,
    pub findings: Vec<&'a Finding>,
    pub modules: &'a Modules<'a>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn removal(start: usize, end: usize) -> Fix {
        Fix {
            title: String::new(),
            is_certain: true,
            edits: vec![Edit { start, end, text: String::new() }],
        }
    }

    #[test]
    fn line_ends_and_the_byte_order_mark_survive() {
        let mut draft = Draft::new("a.py".into(), "\u{feff}x=1\r\ny=2\r\n".into()).unwrap();
        assert!(draft.offer(draft.step(FixKind::Layout, ""), "x = 1\ny = 2\n"));
        assert_eq!(draft.content(), "\u{feff}x = 1\r\ny = 2\r\n");
    }

    #[test]
    fn a_fix_that_overlaps_or_breaks_the_syntax_is_skipped() {
        let mut draft = Draft::new("a.py".into(), "import a\nimport b\nf(1)\n".into()).unwrap();
        let fixes = [removal(0, 9), removal(0, 9), removal(7, 16), removal(21, 22)];
        let step = draft.step(FixKind::UnusedImport, "");
        draft.apply_fixes(fixes.iter().map(|fix| (step.clone(), fix)));
        assert_eq!((draft.text.as_str(), draft.steps.len()), ("import b\nf(1)\n", 1));
    }
}
