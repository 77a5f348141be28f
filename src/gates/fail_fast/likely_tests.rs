//! Which test files an edit has most likely broken. They are ranked as a search engine would rank
//! them, with the words of the edit and the names of the code around it for the query.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use camino::{Utf8Path, Utf8PathBuf};

use super::edits::{Edit, Edits};
use crate::gates::imports::{imports, words};
use crate::languages;
use crate::model::{Role, Tree};
use crate::sys::fs;
use crate::text::{self, regex};

/// A green round runs these twice, so there must be few.
const MOST_GUESSES: usize = 3;
const SHORTEST_TERM: usize = 4;

/// The weight of a word on a changed line.
const NEARBY: f64 = 1.0;
/// That of a word that the edit took away, and of the function or class that it is in.
const CENTRAL: f64 = 3.0;
/// That of a function which calls that function.
const CALLER: f64 = 1.5;
/// What a test file gains by importing the edited file.
const IMPORTER: f64 = 2.0;

/// Each term in lower case, with its weight.
type Query = BTreeMap<String, f64>;

/// `test_files` are those that the whole suite runs. It returns none where that would be all of them,
/// since the whole suite runs next anyway.
pub fn files(tree: &Tree, edits: &Edits, test_files: &[Utf8PathBuf]) -> Vec<Utf8PathBuf> {
    let mut candidates: BTreeSet<&Utf8Path> = test_files.iter().map(AsRef::as_ref).collect();
    candidates.retain(|path| tree.role(path) == Some(Role::Test));
    let subjects: BTreeSet<&str> = edits.files.keys().map(|path| subject(path)).collect();
    let total = candidates.len();
    let named = candidates.extract_if(.., |path| subjects.contains(subject(path)));
    let mut chosen: Vec<Utf8PathBuf> = named.map(Utf8Path::to_owned).collect();

    let mut query = Query::new();
    for (path, edit) in edits.files.iter().filter(|(path, _)| tree.role(path) != Some(Role::Test)) {
        add_terms(&mut query, path, edit);
    }
    let room = MOST_GUESSES.min((total / 2).saturating_sub(chosen.len()));
    if room > 0 && !query.is_empty() {
        let texts = fs::texts(&tree.root, candidates.into_iter());
        chosen.extend(ranked(&query, edits, &texts).into_iter().take(room));
    }
    if chosen.len() < total { chosen } else { Vec::new() }
}

/// `cart` for `cart.py`, `test_cart.py`, `cart_test.go` and `cart.test.ts`.
fn subject(path: &Utf8Path) -> &str {
    let stem = path.file_name().and_then(|name| name.split('.').next()).unwrap_or_default();
    stem.trim_start_matches("test_").trim_end_matches("_test").trim_matches('_')
}

fn add_terms(query: &mut Query, path: &Utf8Path, edit: &Edit) {
    let mut add = |term: &str, weight: f64| {
        let term = term.trim_matches('_').to_ascii_lowercase();
        if term.len() >= SHORTEST_TERM {
            let known = query.entry(term).or_default();
            *known = known.max(weight);
        }
    };
    let old_file = languages::parse(path, &edit.old);
    let new_file = languages::parse(path, &edit.new);
    let old = old_file.as_ref().map_or(edit.old.clone(), |file| file.without_comments());
    let new = new_file.as_ref().map_or(edit.new.clone(), |file| file.without_comments());
    let removed = changed_code(&new, &old);
    let added = changed_code(&old, &new);
    let kept_words: BTreeSet<&str> = added.values().flat_map(|line| words(line)).collect();
    for word in removed.values().chain(added.values()).flat_map(|line| words(line)) {
        add(word, if kept_words.contains(word) { NEARBY } else { CENTRAL });
    }

    for (file, code, lines) in [(old_file, &old, removed), (new_file, &new, added)] {
        if lines.is_empty() {
            continue;
        }
        let functions = file.map(|file| file.functions()).unwrap_or_default();
        for function in &functions {
            let length = code[function.range.clone()].lines().count() as u32;
            if lines.range(function.line..function.line + length).next().is_none() {
                continue;
            }
            add(&function.name, CENTRAL);
            function.name.split('_').for_each(|part| add(part, NEARBY));
            if let Some(class) = class_before(&code[..function.range.start]) {
                add(class, CENTRAL);
            }
            for caller in functions.iter().filter(|other| other.calls.contains(&function.name)) {
                add(&caller.name, CALLER);
            }
        }
    }
}

/// The lines of `new` that `old` lacks, by number. Blank ones do not count.
fn changed_code<'a>(old: &str, new: &'a str) -> BTreeMap<u32, &'a str> {
    let trimmed =
        |code: &str| code.lines().map(|line| format!("{}\n", line.trim_end())).collect::<String>();
    let changed = text::changed_lines(&trimmed(old), &trimmed(new));
    let numbered = (1..).zip(new.lines());
    numbered.filter(|(number, line)| changed.contains(number) && !line.trim().is_empty()).collect()
}

/// The class that is still open at the end of this code, by its indentation.
fn class_before(code: &str) -> Option<&str> {
    let mut lines = code.lines().rev();
    if !lines.next()?.starts_with([' ', '\t']) || code.ends_with('\n') {
        return None;
    }
    let outermost = lines.find(|line| line.starts_with(char::is_alphabetic))?;
    Some(regex!(r"\b(?:class|impl) (\w+)").captures(outermost)?.get(1)?.as_str())
}

/// The files that hold any term, the best first. A term counts for more the fewer files hold it.
fn ranked(query: &Query, edits: &Edits, texts: &BTreeMap<Utf8PathBuf, String>) -> Vec<Utf8PathBuf> {
    let Ok(searcher) = AhoCorasick::builder().ascii_case_insensitive(true).build(query.keys())
    else {
        return Vec::new();
    };
    let mut counts_by_file = Vec::new();
    let mut files_with_term = vec![0.0; query.len()];
    for (path, text) in texts {
        let mut counts = vec![0.0; query.len()];
        for found in searcher.find_overlapping_iter(text) {
            let term = found.pattern().as_usize();
            if counts[term] == 0.0 {
                files_with_term[term] += 1.0;
            }
            counts[term] += 1.0;
        }
        counts_by_file.push((path, text, counts));
    }

    let mut scored = Vec::new();
    for (path, text, counts) in counts_by_file {
        let mut score = 0.0;
        for (term, weight) in query.values().enumerate() {
            let rarity = f64::ln(1.0 + texts.len() as f64 / (files_with_term[term] + 0.5));
            // The tenth mention says much less than the first.
            score += weight * rarity * counts[term] / (counts[term] + 2.0);
        }
        if edits.files.keys().any(|edited| imports(path, text, edited)) {
            score += IMPORTER;
        }
        if score > 0.0 {
            scored.push((score, path));
        }
    }
    scored.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    scored.into_iter().map(|(_, path)| path.clone()).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const SOURCE: &str = "def _round(cents):\n    return cents // 100\n\n\
        def checkout(cart):\n    return _round(cart)\n\n\
        class Receipt:\n    def __str__(self):\n        return 'Thank you'  # polite\n";
    const TESTS: [(&str, &str); 4] = [
        ("tests/test_buy.py", "assert shop.checkout(100) == 1"),
        ("tests/test_mail.py", "assert 'Thank you' in send()"),
        ("tests/test_other.py", "assert polite"),
        ("tests/test_print.py", "assert len(str(shop.Receipt())) < 80"),
    ];

    #[rstest]
    #[case("// 100", "// 10", &["tests/test_buy.py"])]
    #[case("Thank you", "Bye", &["tests/test_mail.py", "tests/test_print.py"])]
    #[case("# polite", "# kind", &[])]
    fn tests_are_ranked_by_what_the_edit_is_about(
        #[case] from: &str,
        #[case] to: &str,
        #[case] expected: &[&str],
    ) {
        let edits = Edits::of("shop/money.py", SOURCE, &SOURCE.replace(from, to));
        let mut query = Query::new();
        edits.files.iter().for_each(|(path, edit)| add_terms(&mut query, path, edit));
        let texts = TESTS.map(|(path, text)| (path.into(), text.into())).into();
        assert_eq!(ranked(&query, &edits, &texts), expected);
    }
}
