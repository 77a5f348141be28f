//! What a project's source and tests import and name. Nothing is read until it is needed.

use std::cell::OnceCell;

use camino::{Utf8Path, Utf8PathBuf};

use super::Side;
use crate::gates::imports::{has_word, imports};
use crate::languages;
use crate::model::Role;
use crate::syntax::DeclaredTest;

type Texts = Vec<(Utf8PathBuf, String)>;

pub struct Usage<'a> {
    side: Side<'a>,
    source: OnceCell<Texts>,
    tests: OnceCell<Texts>,
}

impl<'a> Usage<'a> {
    pub fn new(side: Side<'a>) -> Self {
        Self { side, source: OnceCell::new(), tests: OnceCell::new() }
    }

    /// Each source file, without its inline tests.
    pub fn source(&self) -> &Texts {
        self.source.get_or_init(|| {
            let files = self.side.tree.under("".into()).filter(|(_, role)| *role == Role::Source);
            files.map(|(path, _)| (path.to_owned(), without_tests(self.side, path))).collect()
        })
    }

    /// Each file that may hold tests, whole.
    pub fn tests(&self) -> &Texts {
        self.tests.get_or_init(|| {
            let mut texts = Vec::new();
            for (path, role) in self.side.tree.under("".into()) {
                if role == Role::Test || (role.is_code() && languages::has_inline_tests(path)) {
                    texts.push((path.to_owned(), self.side.text(path)));
                }
            }
            texts
        })
    }

    pub fn source_names(&self, name: &str) -> bool {
        self.source().iter().any(|(_, text)| has_word(text, name))
    }

    pub fn tests_name(&self, name: &str) -> bool {
        self.tests().iter().any(|(_, text)| has_word(text, name))
    }

    /// Whether another source file imports this one.
    pub fn source_imports(&self, file: &Utf8Path) -> bool {
        self.source()
            .iter()
            .any(|(importer, text)| importer != file && imports(importer, text, file))
    }
}

/// The tests that a file declares on one side.
pub fn declared_in(side: Side, path: &Utf8Path) -> Vec<DeclaredTest> {
    let may_hold_tests = side.tree.role(path).is_some_and(|role| {
        role == Role::Test || (role.is_code() && languages::has_inline_tests(path))
    });
    if !may_hold_tests {
        return Vec::new();
    }
    languages::parse(path, &side.text(path)).map(|file| file.tests()).unwrap_or_default()
}

pub fn without_tests(side: Side, path: &Utf8Path) -> String {
    let text = side.text(path);
    match languages::syntax_of(path) {
        Some(syntax) if syntax.has_inline_tests() => syntax.split_inline_tests(path, &text).code,
        _ => text,
    }
}
