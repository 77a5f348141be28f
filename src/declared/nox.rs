//! The commands that a noxfile's sessions run. The file is never executed.

use ast_grep_core::tree_sitter::LanguageExt;
use ast_grep_language::SupportLang;

use super::script::{Script, UNKNOWN};
use crate::syntax::Node;
use crate::text;

pub fn sessions(text: &str) -> Vec<Script> {
    let tree = SupportLang::Python.ast_grep(text);
    let root = tree.root();
    let mut scripts = Vec::new();
    for call in root.dfs().filter(|node| node.kind() == "call") {
        if call.field("function").is_some_and(|function| function.text() == "session.run")
            && let Some(session) =
                call.ancestors().find(|node| node.kind() == "function_definition")
            && let (Some(name), Some(arguments)) = (session.field("name"), call.field("arguments"))
        {
            scripts.push(Script::new(&name.text(), words(&arguments, &root, 0)));
        }
    }
    scripts
}

/// An expression as shell words. A name stands for the constant that is assigned to it.
fn words(node: &Node, root: &Node, depth: usize) -> String {
    const MAX_DEPTH: usize = 8;
    let inner =
        |node: Option<Node>| node.map_or(UNKNOWN.to_owned(), |node| words(&node, root, depth + 1));
    match &*node.kind() {
        _ if depth > MAX_DEPTH => UNKNOWN.into(),
        "string" if !node.text().starts_with('f') => {
            text::shell_word(node.text().trim_matches(['"', '\''])).into_owned()
        }
        "argument_list"
        | "list"
        | "tuple"
        | "list_splat"
        | "parenthesized_expression"
        | "expression_list" => {
            Vec::from_iter(node.named_children().map(|child| inner(Some(child)))).join(" ")
        }
        // This is `session.posargs or DEFAULT`.
        "boolean_operator" => inner(node.field("right")),
        "keyword_argument" | "comment" => String::new(),
        _ if node.text() == "session.posargs" => String::new(),
        "identifier" => {
            let is_assigned = |assignment: &Node| {
                assignment.field("left").is_some_and(|left| left.text() == node.text())
            };
            let earlier = root.dfs().filter(|other| {
                other.kind() == "assignment" && other.range().end < node.range().start
            });
            inner(
                earlier.filter(is_assigned).last().and_then(|assignment| assignment.field("right")),
            )
        }
        _ if node.text().starts_with("f\"-") => format!("-{UNKNOWN}"),
        _ => UNKNOWN.into(),
    }
}
