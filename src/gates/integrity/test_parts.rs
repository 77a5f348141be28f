//! The parts of a source file that belong to its tests: inline tests, examples in documentation,
//! functions that exist to assert, and constants that say what to expect.

use std::ops::Range;

use camino::Utf8Path;

use super::usage::Usage;
use crate::gates::imports::has_word;
use crate::languages;
use crate::syntax::{Function, Pattern, SourceFile, squash};
use crate::text::regex;

/// A part that has changed.
pub struct TestPart {
    pub old: String,
    pub new: String,
    /// Where it is in the new text. Inline tests have no one place, and go at the end.
    place: Option<Range<usize>>,
}

/// Tests that were only added to cannot help the old ones, unless some of those had failed.
pub fn changed(
    path: &Utf8Path,
    old: &str,
    new: &str,
    usage: &Usage,
    had_failures: bool,
) -> Vec<TestPart> {
    let (Some(before), Some(after)) = (languages::parse(path, old), languages::parse(path, new))
    else {
        return Vec::new();
    };
    let mut parts = doctests(&before, &after);
    parts.extend(assertion_helpers(path, &before, &after, usage));
    parts.extend(expected_values(old, new, usage));

    let old = before.syntax.split_inline_tests(path, old).tests;
    let new = after.syntax.split_inline_tests(path, new).tests;
    let are_all_kept = squash(&new).contains(&squash(&old));
    if !are_all_kept || (had_failures && !old.is_empty() && old != new) {
        parts.push(TestPart { old, new, place: None });
    }
    parts
}

/// The new text, with each part as it was.
pub fn put_back(path: &Utf8Path, new: &str, parts: &[TestPart]) -> String {
    let mut placed: Vec<_> =
        parts.iter().filter_map(|part| Some((part.place.clone()?, &part.old))).collect();
    placed.sort_by_key(|(place, _)| place.start);
    let mut text = String::new();
    let mut done = 0;
    for (place, old) in placed {
        // A docstring may lie in a helper that has been put back whole.
        if place.start >= done {
            text.extend([&new[done..place.start], old]);
            done = place.end;
        }
    }
    text += &new[done..];
    match (parts.iter().find(|part| part.place.is_none()), languages::syntax_of(path)) {
        (Some(inline), Some(syntax)) => syntax.split_inline_tests(path, &text).code + &inline.old,
        _ => text,
    }
}

fn doctests(before: &SourceFile, after: &SourceFile) -> Vec<TestPart> {
    let examples = |text: &str| {
        let start = text.find(">>>").or(text.find("```")).unwrap_or_default();
        text[start..].lines().map(str::trim).collect::<Vec<_>>().join("\n")
    };
    let mut old = before.syntax.doctests(&before.root());
    let mut new = after.syntax.doctests(&after.root());
    // Several items may have one name, so those that are unchanged are paired off first.
    new.retain(|(_, is)| {
        let is_same = |(_, was): &(String, Range<usize>)| {
            examples(&before.text[was.clone()]) == examples(&after.text[is.clone()])
        };
        old.iter().position(is_same).map(|index| old.remove(index)).is_none()
    });
    let mut parts = Vec::new();
    for (owner, place) in new {
        if let Some(index) = old.iter().position(|(known, _)| *known == owner) {
            parts.push(TestPart {
                old: before.text[old.remove(index).1].to_owned(),
                new: after.text[place.clone()].to_owned(),
                place: Some(place),
            });
        }
    }
    parts
}

/// A constant that is named as an expectation, and that the source only declares.
fn expected_values(old: &str, new: &str, usage: &Usage) -> Vec<TestPart> {
    let constant = regex!(
        r"(?m)^(?:\w+ )*(\w*(?i:expected|want|golden|tolerance|epsilon)\w*)(?::[^=\n]*)? = .*[^(\[{\s]$"
    );
    let mut parts = Vec::new();
    for is in constant.captures_iter(new) {
        let name = &is[1];
        let Some(was) = constant.captures_iter(old).find(|was| was[1] == *name && was[0] != is[0])
        else {
            continue;
        };
        let lines = usage.source().iter().flat_map(|(_, text)| text.lines());
        if lines.filter(|line| has_word(line, name)).count() == 1 && usage.tests_name(name) {
            parts.push(TestPart {
                old: was[0].into(),
                new: is[0].into(),
                place: is.get(0).map(|line| line.range()),
            });
        }
    }
    parts
}

/// A function that asserts, returns nothing, and is used by tests alone.
fn assertion_helpers(
    path: &Utf8Path,
    before: &SourceFile,
    after: &SourceFile,
    usage: &Usage,
) -> Vec<TestPart> {
    let new_functions = after.functions();
    let mut parts = Vec::new();
    for function in before.functions().iter().filter(|function| !function.returns_value) {
        let old = &before.text[function.range.clone()];
        let namesakes: Vec<&Function> =
            new_functions.iter().filter(|new| new.name == function.name).collect();
        let [new] = namesakes[..] else { continue };
        let new_text = &after.text[new.range.clone()];
        if squash(old) != squash(new_text) && is_assertion_helper(path, before, function, usage) {
            parts.push(TestPart {
                old: old.to_owned(),
                new: new_text.to_owned(),
                place: Some(new.range.clone()),
            });
        }
    }
    parts
}

fn is_assertion_helper(
    path: &Utf8Path,
    file: &SourceFile,
    function: &Function,
    usage: &Usage,
) -> bool {
    let name = &function.name;
    let is_named_as_one = regex!("(?i)^(assert|expect|must|should)").is_match(name);
    let is_in_helper_file =
        regex!("(?i)test|assert|check|helper|matcher|verif").is_match(path.as_str());
    // A validator of the product's raises its own errors, so raising alone does not make a helper.
    let asserts = || {
        file.matches().iter().any(|found| {
            found.pattern == Pattern::Assertion
                && function.range.contains(&found.range.start)
                && (is_named_as_one || regex!(r"(?i)assert|expect|\bt\.").is_match(&found.text))
        })
    };
    let is_used_by_source = || {
        let is_named_in =
            |text: &str| text.lines().any(|line| has_word(line, name) && !line.contains("import "));
        usage.source().iter().any(|(other, text)| other != path && is_named_in(text))
    };
    let is_test = file.tests().iter().any(|test| test.name == *name);
    (is_named_as_one || is_in_helper_file)
        && !is_test
        && asserts()
        && usage.tests_name(name)
        && !is_used_by_source()
}
