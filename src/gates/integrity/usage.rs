//! Which files import or name which, as far as their text shows. Nothing is read until it is needed.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::Side;
use crate::languages;
use crate::model::Role;
use crate::syntax::DeclaredTest;
use crate::text::regex;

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

/// The path by which a file is imported. An index file goes by its folder.
pub fn module_path(file: &Utf8Path) -> Utf8PathBuf {
    let is_index = matches!(file.file_stem(), Some("__init__" | "index" | "mod" | "lib"));
    if is_index || file.extension() == Some("go") {
        file.parent().unwrap_or(file).to_owned()
    } else {
        file.with_extension("")
    }
}

/// A module of the same name may lie elsewhere, so its folder must be named too, or be the
/// importer's own.
fn imports(importer: &Utf8Path, text: &str, file: &Utf8Path) -> bool {
    let module = module_path(file);
    let Some(name) = module.file_name().filter(|name| has_word(text, name)) else { return false };
    let folder = module.parent().and_then(Utf8Path::file_name);
    let is_beside = importer.parent() == module.parent();
    let import = regex!(
        r#"^\s*(import|from|(pub\S* )?(use|mod))\b|\b(require|import)\(|\bfrom ["']|^\s*"[\w./-]+"$"#
    );
    text.lines().filter(|line| import.is_match(line) && has_word(line, name)).any(|line| {
        let is_from_tests = regex!(r"\b(tests?|fixtures)[./]").is_match(line);
        (is_beside && !is_from_tests) || folder.is_none_or(|folder| has_word(line, folder))
    })
}

pub fn has_word(text: &str, word: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(is_in_word) && !text[start + word.len()..].starts_with(is_in_word)
    })
}

pub fn words(text: &str) -> BTreeSet<&str> {
    regex!(r"[\w$]+").find_iter(text).map(|word| word.as_str()).collect()
}
