//! Works out a function's return type from the literals that it returns.

use super::language::ReturnType;
use super::node::{Node, first_line};
use crate::text::Edit;

/// How one language writes what this module needs to know.
pub struct Spelling {
    /// What goes between the parameters and the type, such as ` -> `.
    pub separator: &'static str,
    /// The type of a function that returns no value.
    pub nothing: &'static str,
    /// Whether a node starts a function of its own, whose returns are not the outer function's.
    pub is_function: fn(&Node) -> bool,
    /// Whether a function that ends with this statement is yet to be written.
    pub is_stub: fn(&Node) -> bool,
    /// The type of a returned value, if it is a simple literal.
    pub type_of: fn(&Node) -> Option<&'static str>,
}

/// The type to add to a function that has none, if every path through it gives the same one.
pub fn missing_type(function: &Node, spelling: &Spelling) -> Option<ReturnType> {
    if function.field("return_type").is_some() {
        return None;
    }
    let returned = returned_type(function, spelling)?;
    let end = function.field("parameters")?.range().end;
    Some(ReturnType {
        function: function.field("name")?.text().into_owned(),
        line: first_line(function),
        edit: Edit { start: end, end, text: format!("{}{returned}", spelling.separator) },
    })
}

fn returned_type(function: &Node, spelling: &Spelling) -> Option<&'static str> {
    let body = function.field("body")?;
    let last = body.named_children().filter(|node| !node.is_extra()).last()?;
    if (spelling.is_stub)(&last) {
        return None;
    }
    let mut types = Vec::new();
    if last.kind() != "return_statement" {
        types.push(spelling.nothing);
    }
    for node in body.dfs() {
        let owner = node.ancestors().find(spelling.is_function)?;
        if owner.range() != function.range() {
            continue;
        }
        if node.kind().starts_with("yield") {
            return None;
        }
        if node.kind() == "return_statement" {
            types.push(match node.named_children().next() {
                Some(value) => (spelling.type_of)(&value)?,
                None => spelling.nothing,
            });
        }
    }
    types.dedup();
    match types[..] {
        [only] => Some(only),
        _ => None,
    }
}
