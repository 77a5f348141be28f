//! Which file imports which, as far as the text shows. It reads much the same in every language.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use crate::text::regex;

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
pub fn imports(importer: &Utf8Path, text: &str, file: &Utf8Path) -> bool {
    let module = module_path(file);
    let Some(name) = module.file_name().filter(|name| has_word(text, name)) else { return false };
    let folder = module.parent().and_then(Utf8Path::file_name);
    let is_beside = importer.parent() == module.parent();
    let import = regex!(
        r#"^\s*(import|from|(pub\S* )?(use|mod)|#\s*include|require(_relative|_once)?)\b|\b(require|import)\(|\bfrom ["']|^\s*"[\w./-]+"$"#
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
