//! Ruby's tests and suppressions, as its syntax tree shows them.

use std::sync::LazyLock;

use ast_grep_language::SupportLang;

use crate::syntax::{Marker, Node, Patterns, Syntax, matches_in};
use crate::text::regex;

pub struct RubySyntax;

impl Syntax for RubySyntax {
    fn grammars(&self) -> &'static [(&'static str, SupportLang)] {
        &[("rb", SupportLang::Ruby)]
    }

    fn test_name<'a>(&self, node: &Node<'a>) -> Option<Node<'a>> {
        if node.kind() == "method" {
            return node.field("name").filter(|name| name.text().starts_with("test_"));
        }
        let is_example = regex!("^[xf]?(it|specify|example|scenario|test)$")
            .is_match(&node.field("method")?.text());
        if !is_example || node.field("receiver").is_some() {
            return None;
        }
        node.field("arguments")?.named_children().next().filter(|title| title.kind() == "string")
    }

    fn may_skip(&self, test: &str) -> bool {
        regex!(r"^x|\b(skip|pending|pend|omit\w*)\b").is_match(test)
    }

    fn patterns(&self) -> &'static Patterns {
        static PATTERNS: LazyLock<Patterns> =
            LazyLock::new(|| Patterns::read(include_str!("patterns.yaml"), &[SupportLang::Ruby]));
        &PATTERNS
    }

    fn marker(&self, node: &Node) -> Marker {
        let mut marker = Marker::default();
        if node.kind() == "comment" {
            marker.for_checkers =
                matches_in(regex!(r"(rubocop|standard)\s*:\s*(disable|todo).*"), &node.text());
            marker.for_coverage = matches_in(regex!(":nocov:"), &node.text());
        }
        marker
    }
}
