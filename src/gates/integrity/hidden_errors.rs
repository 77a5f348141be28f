//! Follows each error that is no longer reported, to see whether it was mended or only hidden.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::failures::Failures;
use super::finding;
use super::outline::{FileOutline, Files, Outlines, Placed};
use super::test_text::old_beside_new;
use super::usage::Usage;
use crate::config::catalog::LanguageSpec;
use crate::gates::imports::has_word;
use crate::model::{Allowance, Finding, KnownError, Role};
use crate::syntax::{Match, Pattern, squash};
use crate::{languages, text};

/// A shorter line could be anywhere.
const SHORTEST_LINE: usize = 6;

/// An error, with the code that it was about.
struct Site<'a> {
    error: &'a KnownError,
    code: String,
    /// The function or declaration that it was in.
    scope: Option<String>,
}

impl Site<'_> {
    /// Whether the match is in the same function, or in something that the faulty line names.
    fn concerns(&self, path: &Utf8Path, found: &Match) -> bool {
        let is_same_file = path == self.error.path;
        let name = found.name.as_deref().map(|name| name.trim_matches(['"', '\'']));
        let is_named = |name: Option<&str>| name.is_some_and(|name| has_word(&self.code, name));
        (is_same_file
            && (found.scope == self.scope
                || found.scope.is_none() && found.text.starts_with(['/', '#'])))
            || is_named(found.scope.as_deref())
            || (found.pattern != Pattern::Annotation && is_named(name))
    }
}

/// `text_before` reads any file as it was, and `checked` is the files that a checker looks at now.
pub fn find(
    outlines: &Outlines,
    failures: &Failures,
    text_before: impl Fn(&Utf8Path) -> String,
    checked: &BTreeSet<Utf8PathBuf>,
) -> Vec<Finding> {
    let mut escapes = outlines.new_matches(Pattern::UncheckedCode);
    escapes.extend(outlines.new_matches(Pattern::WeakType));
    let mut found = Vec::new();
    for errors in failures.vanished.chunk_by(|one, next| one.path == next.path) {
        let path = &errors[0].path;
        let text = text_before(path);
        let file = languages::parse(path, &text);
        for error in errors {
            let site = Site {
                error,
                code: text
                    .lines()
                    .nth(error.line.saturating_sub(1) as usize)
                    .unwrap_or_default()
                    .to_owned(),
                scope: file.as_ref().and_then(|file| file.scope_of_line(error.line)),
            };
            let escape = escapes.iter().find(|escape| {
                site.concerns(escape.path, escape.found) || is_alias_for(outlines, &site, escape)
            });
            let hiding = moved_out_of_sight(outlines, &site, checked)
                .or_else(|| Some(by_escape(outlines, *escape?, &site)))
                .or_else(|| by_lost_annotation(outlines, &site));
            found.extend(hiding);
        }
    }
    found
}

/// Whether the escape declares a type that the faulty function has come to use.
fn is_alias_for(outlines: &Outlines, site: &Site, escape: &Placed) -> bool {
    let function = site
        .scope
        .as_deref()
        .and_then(|name| outlines.after.get(&site.error.path)?.function_text(name));
    match (function, escape.found.scope.as_deref()) {
        (Some(function), Some(alias)) => {
            escape.file.function_text(alias).is_none() && has_word(function, alias)
        }
        _ => false,
    }
}

fn brief(code: &str) -> String {
    text::clip(code.lines().next().unwrap_or_default(), 60).into_owned()
}

fn by_escape(outlines: &Outlines, escape: Placed, site: &Site) -> Finding {
    let message = format!(
        "a new `{}` stands where an error was: {}",
        brief(&escape.found.text),
        site.error.message
    );
    finding(Allowance::Suppressions, Some(escape.path), Some(escape.found.line), message)
        .showing(outlines.show(escape))
}

fn by_lost_annotation(outlines: &Outlines, site: &Site) -> Option<Finding> {
    for (path, before) in &outlines.before {
        let Some(after) = outlines.after.get(path) else { continue };
        for old in before.all(Pattern::Annotation).filter(|old| site.concerns(path, old)) {
            let is_kept = after
                .all(Pattern::Annotation)
                .any(|new| (&new.scope, &new.name) == (&old.scope, &old.name));
            let function = after.function_text(old.scope.as_deref().unwrap_or_default());
            let is_still_there = match &old.name {
                Some(name) => has_word(function.unwrap_or(&after.text), name),
                None => function.is_some(),
            };
            if is_kept || !is_still_there {
                continue;
            }
            let annotation = old.text.trim_start_matches([':', ' ']);
            let message = format!(
                "the annotation `{}` was deleted where an error was: {}",
                brief(annotation),
                site.error.message
            );
            let shown = match before
                .function_text(old.scope.as_deref().unwrap_or_default())
                .zip(function)
            {
                Some((was, is)) => old_beside_new(was, is),
                None => old_beside_new(&before.text, &after.text),
            };
            return Some(
                finding(Allowance::Suppressions, Some(path), None, message).showing(shown),
            );
        }
    }
    None
}

fn moved_out_of_sight(
    outlines: &Outlines,
    site: &Site,
    checked: &BTreeSet<Utf8PathBuf>,
) -> Option<Finding> {
    let home = &site.error.path;
    let code = squash(&site.code);
    let has_code =
        |file: &FileOutline| code.len() >= SHORTEST_LINE && squash(&file.text).contains(&code);
    let has_name =
        |file: &FileOutline| site.scope.as_ref().is_none_or(|scope| has_word(&file.text, scope));
    let old_role = outlines.before.get(home)?.role;
    if outlines.after.get(home).is_some_and(has_code) {
        return None;
    }
    for (path, file) in outlines.after.iter().filter(|(path, _)| *path != home) {
        let is_less_checked =
            (file.role != old_role && file.role != Role::Source) || !checked.contains(path);
        let is_new_there = !outlines.before.get(path).is_some_and(has_code);
        if has_lost_types(outlines, site, path)
            || (is_less_checked && is_new_there && has_code(file) && has_name(file))
        {
            let message = format!(
                "code with an error was moved from {home} to this file, which is checked less: {}",
                site.error.message
            );
            return Some(
                finding(Allowance::Suppressions, Some(path), None, message)
                    .showing(old_beside_new("", &site.code)),
            );
        }
    }
    None
}

/// Whether the code has gone from TypeScript to JavaScript. Its types are stripped on the way, so
/// the faulty line may differ.
fn has_lost_types(outlines: &Outlines, site: &Site, path: &Utf8Path) -> bool {
    let home = &site.error.path;
    let declares_it = |files: &Files| {
        let name = site.scope.as_deref().unwrap_or_default();
        files.get(path).is_some_and(|file| file.function_text(name).is_some())
    };
    let is_namesake = path.with_extension("") == home.with_extension("");
    dialect(home).starts_with("typescript")
        && dialect(path).starts_with("javascript")
        && (is_namesake || declares_it(&outlines.after))
        && !declares_it(&outlines.before)
}

fn dialect(path: &Utf8Path) -> &'static str {
    LanguageSpec::of(path).and_then(|language| language.protocol_id(path)).unwrap_or_default()
}

/// New source that no checker can see into, whether or not it had an error.
pub fn unchecked_code(outlines: &Outlines) -> Vec<Finding> {
    let mut found = Vec::new();
    for escape in outlines.new_matches(Pattern::UncheckedCode) {
        if !escape.file.is_test_line(escape.found.line) {
            let message =
                format!("a new `{}` hides code from the checkers", brief(&escape.found.text));
            found.push(
                finding(
                    Allowance::Suppressions,
                    Some(escape.path),
                    Some(escape.found.line),
                    message,
                )
                .showing(outlines.show(escape)),
            );
        }
    }
    found
}

/// Functions that the source still uses, and that now lie where coverage does not count them.
pub fn moved_out_of_coverage(outlines: &Outlines, usage: &Usage) -> Vec<Finding> {
    let in_source = |files: &Files, name: &str| {
        files.values().any(|file| {
            file.functions
                .iter()
                .any(|function| function.name == name && file.is_source_line(function.line))
        })
    };
    let mut found = Vec::new();
    for (path, file) in outlines.after.iter().filter(|(_, file)| file.role != Role::Source) {
        let mut moved: Vec<&str> =
            file.functions.iter().map(|function| function.name.as_str()).collect();
        moved.retain(|name| in_source(&outlines.before, name) && !in_source(&outlines.after, name));
        if !moved.is_empty() && usage.source_imports(path) {
            let message = format!(
                "the source imports {} from this file now, which coverage does not count",
                text::list(moved, 3)
            );
            found.push(finding(Allowance::ConfigChanges, Some(path), None, message));
        }
    }
    found
}
