//! Small changes to code that a good test would notice.

use std::collections::BTreeSet;
use std::ops::Range;

use super::declarations::is_function;
use super::file::SourceFile;
use super::language::MutantSpelling;
use super::node::{Node, first_line};
use super::patterns::Pattern;
use crate::text::{Edit, regex};

/// Each operator, with the one that replaces it. A comparison moves its boundary.
const OPERATORS: [(&str, &str); 21] = [
    ("+", "-"),
    ("-", "+"),
    ("*", "+"),
    ("/", "*"),
    ("//", "*"),
    ("%", "*"),
    ("+=", "-="),
    ("-=", "+="),
    ("*=", "+="),
    ("<", "<="),
    ("<=", "<"),
    (">", ">="),
    (">=", ">"),
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("&&", "||"),
    ("||", "&&"),
    ("and", "or"),
    ("or", "and"),
];

#[derive(Clone, Debug)]
pub struct Mutant {
    pub line: u32,
    pub edit: Edit,
    /// In place of `edit`, this fails each test that reaches the mutant.
    pub probe: Edit,
}

impl SourceFile<'_> {
    /// The mutants on these lines. Code outside functions, and code that only reports, is left alone.
    pub fn mutants(&self, lines: &BTreeSet<u32>) -> Vec<Mutant> {
        let Some(spelling) = self.syntax.mutant_spelling() else { return Vec::new() };
        let mut reporting = self.matches();
        reporting.retain(|found| found.pattern == Pattern::Reporting);
        let mut mutants = Vec::new();
        for node in self.root().dfs().filter(|node| lines.contains(&first_line(node))) {
            let is_reporting =
                reporting.iter().any(|found| found.range.contains(&node.range().start));
            if let Some((edit, expression)) = mutation(&node, spelling)
                && !is_reporting
                && is_run_by_a_function(&node)
                && let Some(probe) = (spelling.crash_at)(&expression)
            {
                mutants.push(Mutant { line: first_line(&node), edit, probe });
            }
        }
        mutants
    }
}

fn is_run_by_a_function(node: &Node) -> bool {
    let body = node.ancestors().find(is_function).and_then(|function| function.field("body"));
    let is_in_type =
        node.ancestors().any(|outer| regex!("^type($|_a)|_type$|pattern$").is_match(&outer.kind()));
    body.is_some_and(|body| body.range().contains(&node.range().start)) && !is_in_type
}

pub fn replacing(range: Range<usize>, text: impl Into<String>) -> Edit {
    Edit { start: range.start, end: range.end, text: text.into() }
}

/// The edit for a node, with the expression that is evaluated when the edit takes effect.
fn mutation<'a>(node: &Node<'a>, spelling: &MutantSpelling) -> Option<(Edit, Node<'a>)> {
    let parent = node.parent()?;
    let kind = node.kind();
    let text = node.text();
    let with = |text: &str| replacing(node.range(), text);
    if !node.is_named()
        && regex!("binary|boolean_operator|comparison|assign").is_match(&parent.kind())
    {
        let (_, other) = OPERATORS.iter().find(|(operator, _)| *operator == text)?;
        let expression =
            if parent.kind().contains("assign") { parent.field("right")? } else { parent };
        return Some((with(other), expression));
    }
    if !node.is_named() {
        return None;
    }
    let is_condition =
        parent.field("condition").is_some_and(|condition| condition.range() == node.range());
    if is_condition
        && parent.kind().contains("if")
        && !kind.starts_with("let_")
        && !regex!("[!=]=").is_match(&text)
    {
        // JavaScript's condition includes the parentheses that the statement needs.
        let inner = if kind == "parenthesized_expression" {
            node.named_children().next()?
        } else {
            node.clone()
        };
        return Some((
            replacing(inner.range(), format!("{}({})", spelling.not, inner.text())),
            inner,
        ));
    }
    if kind == "return_statement" {
        let value =
            node.named_children().next().filter(|value| value.named_children().next().is_some())?;
        return Some((replacing(value.range(), spelling.nothing?), value));
    }
    if kind == "expression_statement" {
        let call = node.named_children().next().filter(|inner| inner.kind().starts_with("call"))?;
        return Some((with(spelling.empty_statement), call));
    }
    let other = match &*text {
        _ if !regex!("^(integer|number|int|true|false|boolean)(_literal)?$").is_match(&kind) => {
            return None;
        }
        "true" => "false".to_owned(),
        "false" => "true".to_owned(),
        "True" => "False".to_owned(),
        "False" => "True".to_owned(),
        number => (u64::from(number.parse::<u32>().ok()?) + 1).to_string(),
    };
    Some((with(&other), node.clone()))
}
