//! The files that an edit to another file has likely broken.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::edits::{Edit, Edits};
use crate::config::catalog::LanguageSpec;
use crate::gates::imports::{has_word, imports, words};
use crate::languages::{self, Files};
use crate::model::Tree;
use crate::sys::fs;
use crate::text::regex;

/// The files that name something whose declaration was changed or removed, and that import the
/// edited file or lie beside it.
pub fn affected(tree: &Tree, edits: &Edits) -> Files {
    let mut changed = Vec::new();
    for (path, edit) in &edits.files {
        let names = redeclared_names(path, edit);
        if !names.is_empty() {
            changed.push((path, names));
        }
    }
    let mut found = Files::new();
    if changed.is_empty() {
        return found;
    }
    for (path, _) in tree.under("".into()).filter(|(_, role)| role.is_code()) {
        let language = |path: &Utf8Path| LanguageSpec::of(path).map(std::ptr::from_ref);
        if changed.iter().all(|(edited, _)| language(edited) != language(path)) {
            continue;
        }
        let text = fs::read_text(&tree.root.join(path)).unwrap_or_default();
        for (edited, names) in &changed {
            let can_see_it = || edited.parent() == path.parent() || imports(path, &text, edited);
            if names.iter().any(|name| has_word(&text, name)) && can_see_it() {
                found.insert(path.to_owned());
            }
        }
    }
    found
}

/// The functions whose signature is no longer what it was, and the other names that are gone from
/// the file.
fn redeclared_names(path: &Utf8Path, edit: &Edit) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let new_lines: BTreeSet<&str> = edit.new.lines().collect();
    if edit.old.lines().all(|line| new_lines.contains(line)) {
        return names;
    }
    let Some(old) = languages::parse(path, &edit.old) else { return names };
    let mut outside_bodies = edit.old.clone().into_bytes();
    for function in old.functions() {
        let body_start =
            function.statements.first().map_or(function.range.end, |first| first.start);
        // A docstring stands between the signature and the first statement.
        let header = &edit.old[function.range.start..body_start];
        let signature = regex!(r"[:{]\s*\n").split(header).next().unwrap_or(header);
        let ending = header[signature.len()..].chars().next().map(String::from);
        if !edit.new.contains(&(signature.to_owned() + &ending.unwrap_or_default())) {
            names.insert(function.name);
        }
        outside_bodies[function.range].fill(b' ');
    }
    let outside_bodies = String::from_utf8_lossy(&outside_bodies);
    let gone = &words(&outside_bodies) - &words(&edit.new);
    if !gone.is_empty() {
        names.extend(old.declared_names().into_iter().filter(|name| gone.contains(name.as_str())));
    }
    names
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const PYTHON: &str =
        "LIMIT = 1\ndef add(a, b):\n    \"\"\"Adds.\"\"\"\n    total = a + b\n    return total\n";
    const SCRIPT: &str =
        "export interface Cart {}\nexport function add(a: number): number {\n  return a;\n}\n";

    #[rstest]
    #[case("a.py", PYTHON, "total", "result", &[])]
    #[case("a.py", PYTHON, "Adds.", "Sums.", &[])]
    #[case("a.py", PYTHON, "(a, b)", "(a, b, c)", &["add"])]
    #[case("a.py", PYTHON, "(a, b)", "(a, b) -> str", &["add"])]
    #[case("a.py", PYTHON, "LIMIT", "MOST", &["LIMIT"])]
    #[case("a.py", PYTHON, PYTHON, "", &["LIMIT", "add"])]
    #[case("a.ts", SCRIPT, "return a", "return 1", &[])]
    #[case("a.ts", SCRIPT, "): number", "): number[]", &["add"])]
    #[case("a.ts", SCRIPT, "Cart", "Basket", &["Cart"])]
    fn only_what_other_files_can_see_counts(
        #[case] path: &str,
        #[case] old: &str,
        #[case] from: &str,
        #[case] to: &str,
        #[case] expected: &[&str],
    ) {
        let edit = Edit { old: old.into(), new: old.replace(from, to) };
        assert_eq!(Vec::from_iter(redeclared_names(path.into(), &edit)), expected);
    }
}
