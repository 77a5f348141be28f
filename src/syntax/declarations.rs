//! The functions and other names that a file declares. The grammars name these nodes much alike, so
//! one description serves them all.

use std::collections::BTreeSet;
use std::ops::Range;

use super::file::SourceFile;
use super::node::{Node, calls_in, first_line, last_word};
use super::patterns::Match;
use crate::text::regex;

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub line: u32,
    pub range: Range<usize>,
    /// The statements of its body, without comments and documentation.
    pub statements: Vec<Range<usize>>,
    /// `self` does not count.
    pub has_parameters: bool,
    pub returns_value: bool,
    pub calls: BTreeSet<String>,
}

impl SourceFile<'_> {
    /// The functions and methods that have a name.
    pub fn functions(&self) -> Vec<Function> {
        let root = self.root();
        root.dfs().filter(is_function).filter_map(|node| self.function_at(&node)).collect()
    }

    fn function_at(&self, node: &Node) -> Option<Function> {
        let body = node.field("body")?;
        let head = function_declarator(node).unwrap_or(node.clone());
        let parameters = head.field("parameters").or(head.field("parameter"));
        let is_parameter =
            |word: regex::Match| !["self", "cls", "mut", "void"].contains(&word.as_str());
        let returns = |inner: &Node| {
            inner.kind().starts_with("return_") && inner.named_children().next().is_some()
        };
        let result = node.field("return_type").or(node.field("result"));
        Some(Function {
            name: function_name(node)?,
            line: first_line(node),
            range: node.range(),
            statements: self.statements_of(&body),
            has_parameters: parameters
                .is_some_and(|list| regex!(r"\w+").find_iter(&list.text()).any(is_parameter)),
            returns_value: body.dfs().any(|inner| returns(&inner))
                || result
                    .is_some_and(|kind| !regex!(r"\b(None|void|asserts)\b").is_match(&kind.text())),
            calls: calls_in(&body),
        })
    }

    fn statements_of(&self, body: &Node) -> Vec<Range<usize>> {
        // The body of an arrow function may be a bare expression.
        if !regex!("block$|^(compound|body)_statement$").is_match(&body.kind()) {
            return vec![body.range()];
        }
        let list = body.named_children().find(|child| child.kind() == "statement_list");
        let list = list.unwrap_or(body.clone());
        let statements = list.named_children().filter(|node| !node.is_extra());
        statements.filter(|node| self.syntax.is_executable(node)).map(|node| node.range()).collect()
    }

    /// Every name that the file declares, as often as it does so.
    pub fn declared_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for node in self.root().dfs() {
            names.extend(declared_name(&node));
            if node.is_leaf() && is_declared_in_place(&node) {
                names.push(node.text().into_owned());
            }
        }
        names
    }

    pub fn identifiers(&self) -> BTreeSet<String> {
        let root = self.root();
        let kinds = regex!("identifier|^(name|constant)$");
        let leaves = root.dfs().filter(|node| node.is_leaf() && kinds.is_match(&node.kind()));
        leaves.map(|leaf| leaf.text().into_owned()).collect()
    }

    /// The name of the function that a line is in, or else of the declaration.
    pub fn scope_of_line(&self, line: u32) -> Option<String> {
        let root = self.root();
        let last_on_line = root.dfs().filter(|node| node.is_leaf() && first_line(node) == line);
        last_on_line.filter_map(|leaf| scope_of(&leaf)).last()
    }

    /// Each place where the file has one of its language's patterns.
    pub fn matches(&self) -> Vec<Match> {
        self.syntax.patterns().find(&self.root(), scope_of)
    }
}

pub fn is_function(node: &Node) -> bool {
    let kinds = regex!(r"^(\w+_)?(function|method)(_definition|_declaration|_item|_expression)?$");
    node.is_named() && kinds.is_match(&node.kind())
}

/// A function with no name of its own goes by that of the variable or property which holds it.
fn function_name(function: &Node) -> Option<String> {
    if let Some(name) = function.field("name") {
        return Some(name.text().into_owned());
    }
    if let Some(declarator) = function_declarator(function) {
        return declared_name(&declarator);
    }
    let holder = function.parent()?;
    last_word(&holder.field("name").or(holder.field("left")).or(holder.field("key"))?.text())
}

/// In C, the node that has a function's name and parameters.
fn function_declarator<'a>(function: &Node<'a>) -> Option<Node<'a>> {
    function.field("declarator")?.dfs().find(|node| node.kind() == "function_declarator")
}

fn declared_name(node: &Node) -> Option<String> {
    let kind = node.kind();
    if kind == "function_declarator" {
        return last_word(&node.field("declarator")?.text());
    }
    let declaring = regex!(
        "_(definition|declaration|declarator|item|spec|variant|signature)$|^((singleton_)?method|class|module|class_specifier)$"
    );
    if declaring.is_match(&kind) {
        return Some(node.field("name")?.text().into_owned());
    }
    if !kind.starts_with("assignment") {
        return None;
    }
    let target = node.field("left")?;
    let is_outermost = !node.ancestors().any(|outer| is_function(&outer));
    let is_field = regex!(r"^(self|this)\.").is_match(&target.text());
    if is_outermost || is_field { last_word(&target.text()) } else { None }
}

/// Whether a name is declared by where it stands: as a parameter, or as a member of an object.
fn is_declared_in_place(name: &Node) -> bool {
    let Some(parent) = name.parent() else { return false };
    match &*name.kind() {
        "identifier" => parent.kind().contains("parameter") || parent.kind() == "export_specifier",
        "property_identifier" => {
            matches!(&*parent.kind(), "pair" | "enum_body" | "enum_assignment" | "field_definition")
        }
        kind => kind.starts_with("shorthand_property_identifier"),
    }
}

fn scope_of(node: &Node) -> Option<String> {
    let outward = || std::iter::once(node.clone()).chain(node.ancestors());
    let function = outward().filter(is_function).find_map(|outer| function_name(&outer));
    function.or_else(|| outward().find_map(|outer| declared_name(&outer)))
}
