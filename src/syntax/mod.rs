//! Questions that need a syntax tree. ast-grep is known only here.

pub mod declared;
mod imports;
pub mod rewrites;
pub mod rules;

pub use imports::{imported_names, literals, script_acts, words_outside_imports};

use std::collections::BTreeSet;

use ast_grep_core::AstGrep;
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use ast_grep_language::SupportLang;
use camino::Utf8Path;

use crate::text::regex;

pub type Node<'a> = ast_grep_core::Node<'a, StrDoc<SupportLang>>;

/// Only grammars that are compiled in: asking for any other panics.
fn grammar(path: &Utf8Path) -> Option<SupportLang> {
    Some(match path.extension()? {
        "py" | "pyi" => SupportLang::Python,
        "rs" => SupportLang::Rust,
        "go" => SupportLang::Go,
        "ts" | "mts" | "cts" => SupportLang::TypeScript,
        "tsx" => SupportLang::Tsx,
        "js" | "mjs" | "cjs" | "jsx" => SupportLang::JavaScript,
        _ => return None,
    })
}

pub fn knows(path: &Utf8Path) -> bool {
    grammar(path).is_some()
}

fn parse(path: &Utf8Path, text: &str) -> Option<AstGrep<StrDoc<SupportLang>>> {
    Some(grammar(path)?.ast_grep(text))
}

/// How many places do not parse. A grammar can lag behind its language, so compare this figure;
/// do not report it.
pub fn faults(path: &Utf8Path, text: &str) -> usize {
    parse(path, text).map_or(0, |tree| {
        tree.root().dfs().filter(|node| node.is_error() || node.is_missing()).count()
    })
}

/// The lines on which statements start: what stands in for executable lines in a file that no
/// coverage tool saw.
pub fn statement_lines(path: &Utf8Path, text: &str) -> BTreeSet<u32> {
    let Some(tree) = parse(path, text) else {
        let statements = (1..).zip(text.lines()).filter(|(_, line)| {
            regex!(r"^\s+(return\b|if\b|\w.*[^=]=[^=]|[\w.>-]+\()").is_match(line)
        });
        return statements
            .map(|(line, _)| line)
            .filter(|_| !matches!(path.extension(), Some("h" | "hh" | "hpp")))
            .collect();
    };
    let is_body = |node: &Node| {
        matches!(
            &*node.kind(),
            "block" | "statement_block" | "statement_list" | "module" | "program"
        )
    };
    let runs = |node: &Node| {
        !node.is_extra()
            && !regex!(
                r#"^(["']|#!|import\b.*["']|(export )?(declare|type|interface)\b|export\s*[{*])"#
            )
            .is_match(&node.text())
    };
    let mut lines = BTreeSet::new();
    for body in tree.root().dfs().filter(is_body) {
        lines.extend(body.named_children().filter(runs).map(|node| first_line(&node)));
    }
    lines
}

pub fn has_jsx(path: &Utf8Path, text: &str) -> bool {
    text.contains('>')
        && parse(path, text)
            .is_some_and(|tree| tree.root().dfs().any(|node| node.kind().starts_with("jsx_")))
}

pub fn first_line(node: &Node) -> u32 {
    node.start_pos().line() as u32 + 1
}
