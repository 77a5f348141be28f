//! Small helpers for the nodes of a syntax tree, and for their text.

use std::collections::BTreeSet;
use std::ops::Range;

use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_language::SupportLang;
use regex::Regex;

pub type Node<'a> = ast_grep_core::Node<'a, StrDoc<SupportLang>>;

/// Lines count from 1.
pub fn first_line(node: &Node) -> u32 {
    node.start_pos().line() as u32 + 1
}

pub fn last_line(node: &Node) -> u32 {
    node.end_pos().line() as u32 + 1
}

/// Removes from code what a formatter may change.
pub fn squash(code: &str) -> String {
    code.replace(|c: char| c.is_whitespace() || "\"',;()".contains(c), "")
}

/// Turns a range of bytes into spaces, so that every other position stays as it is.
pub fn blank(text: &mut String, range: Range<usize>) {
    let blanks = text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
    let blanks: String = blanks.collect();
    text.replace_range(range, &blanks);
}

/// Each part of `text` that matches, without the space around it.
pub fn matches_in(pattern: &Regex, text: &str) -> Vec<String> {
    pattern.find_iter(text).map(|part| part.as_str().trim().to_owned()).collect()
}

/// The numbers and strings at or below a node, without their quotes.
pub fn literals_in(node: &Node) -> BTreeSet<String> {
    const KINDS: [&str; 15] = [
        "integer",
        "float",
        "number",
        "integer_literal",
        "int_literal",
        "float_literal",
        "string",
        "string_literal",
        "raw_string_literal",
        "interpreted_string_literal",
        "template_string",
        "number_literal",
        "decimal_integer_literal",
        "decimal_floating_point_literal",
        "encapsed_string",
    ];
    let literals = node.dfs().filter(|node| node.is_named() && KINDS.contains(&&*node.kind()));
    literals.map(|literal| literal.text().trim_matches(['"', '\'', '`']).to_owned()).collect()
}

/// The names of the functions and methods that are called at or below a node.
pub fn calls_in(node: &Node) -> BTreeSet<String> {
    let callees = node.dfs().filter_map(|node| callee(&node));
    callees.filter_map(|callee| last_word(&callee.text())).collect()
}

fn callee<'a>(node: &Node<'a>) -> Option<Node<'a>> {
    match &*node.kind() {
        "method_invocation" | "member_call_expression" | "scoped_call_expression" => {
            node.field("name")
        }
        _ => node.field("function").or_else(|| node.field("method")),
    }
}

/// `b` for `a.b`, `a::b` and `a::b::<T>`.
pub fn last_word(path: &str) -> Option<String> {
    let without_generics = path.split("::<").next()?;
    matches_in(crate::text::regex!(r"[\w$]+"), without_generics).pop()
}
