//! Go's tests, suppressions and imports, as its syntax tree shows them.

use std::sync::LazyLock;

use ast_grep_language::SupportLang;

use crate::syntax::mutants::replacing;
use crate::syntax::{Marker, MutantSpelling, Node, Patterns, Syntax, matches_in};
use crate::text::regex;

pub struct GoSyntax;

impl Syntax for GoSyntax {
    fn grammars(&self) -> &'static [(&'static str, SupportLang)] {
        &[("go", SupportLang::Go)]
    }

    fn is_executable(&self, statement: &Node) -> bool {
        !matches!(&*statement.kind(), "type_declaration" | "statement_list")
    }

    fn test_name<'a>(&self, node: &Node<'a>) -> Option<Node<'a>> {
        if node.kind() != "function_declaration" {
            return None;
        }
        let name = node.field("name")?;
        let is_test = regex!("^Test[^a-z]").is_match(&name.text()) && name.text() != "TestMain";
        is_test.then_some(name)
    }

    fn patterns(&self) -> &'static Patterns {
        static PATTERNS: LazyLock<Patterns> =
            LazyLock::new(|| Patterns::read(include_str!("patterns.yaml"), &[SupportLang::Go]));
        &PATTERNS
    }

    fn mutant_spelling(&self) -> Option<&'static MutantSpelling> {
        Some(&MutantSpelling {
            not: "!",
            empty_statement: "{}",
            nothing: None,
            crash_ends_run: true,
            // Go has no expression that fits every type, so the whole statement is probed.
            crash_at: |expression| {
                if let Some(condition) = later_condition(expression) {
                    let text =
                        format!("func() bool {{ panic(\"reached\") }}() && ({})", condition.text());
                    return Some(replacing(condition.range(), text));
                }
                let is_statement = |node: &Node| {
                    node.parent()
                        .is_some_and(|outer| matches!(&*outer.kind(), "statement_list" | "block"))
                };
                let start = expression.ancestors().find(is_statement)?.range().start;
                Some(replacing(start..start, "if true { panic(\"reached\") }; "))
            },
        })
    }

    fn marker(&self, node: &Node) -> Marker {
        let mut marker = Marker::default();
        if node.kind() == "comment" {
            let directive = regex!(r"(?i)nolint\S*|lint:(file-)?ignore \S+");
            marker.for_checkers = matches_in(directive, &node.text());
        }
        marker
    }

    fn is_import(&self, node: &Node) -> bool {
        node.kind() == "import_spec"
    }

    /// Without a name of its own, an import is taken to bind the last part of its path.
    fn bound_names(&self, import: &Node) -> Vec<String> {
        let written = import.field("name").unwrap_or(import.clone());
        Vec::from_iter(matches_in(regex!(r"[\w.-]+"), &written.text()).pop())
    }
}

/// The condition of an `else if` or a `case` that holds the expression. Reaching its statement does
/// not show that it is reached.
fn later_condition<'a>(expression: &Node<'a>) -> Option<Node<'a>> {
    let outward = std::iter::once(expression.clone()).chain(expression.ancestors());
    let mut in_statement = outward.take_while(|node| !node.kind().ends_with("_statement"));
    in_statement.find(|node| {
        let kinds: Vec<String> =
            node.ancestors().take(2).map(|outer| outer.kind().into_owned()).collect();
        kinds == ["if_statement", "if_statement"] || kinds == ["expression_list", "expression_case"]
    })
}
