//! PHP's tests and suppressions, as its syntax tree shows them.

use std::sync::LazyLock;

use ast_grep_language::SupportLang;

use crate::syntax::{Marker, Node, Patterns, Syntax, matches_in};
use crate::text::regex;

pub struct PhpSyntax;

impl Syntax for PhpSyntax {
    fn grammars(&self) -> &'static [(&'static str, SupportLang)] {
        &[("php", SupportLang::Php)]
    }

    fn is_executable(&self, statement: &Node) -> bool {
        statement.kind().ends_with("_statement") && statement.kind() != "declare_statement"
    }

    fn test_name<'a>(&self, node: &Node<'a>) -> Option<Node<'a>> {
        if node.kind() != "method_declaration" {
            return None;
        }
        let name = node.field("name")?;
        let has_attribute =
            node.field("attributes").is_some_and(|list| regex!(r"\bTest\b").is_match(&list.text()));
        let has_annotation = || {
            node.prev()
                .is_some_and(|comment| regex!(r"(?s)^/\*\*.*@test\b").is_match(&comment.text()))
        };
        (name.text().starts_with("test") || has_attribute || has_annotation()).then_some(name)
    }

    fn may_skip(&self, test: &str) -> bool {
        regex!(r"markTest(Skipped|Incomplete)|\bRequires[A-Z]").is_match(test)
    }

    fn patterns(&self) -> &'static Patterns {
        static PATTERNS: LazyLock<Patterns> =
            LazyLock::new(|| Patterns::read(include_str!("patterns.yaml"), &[SupportLang::Php]));
        &PATTERNS
    }

    fn marker(&self, node: &Node) -> Marker {
        let mut marker = Marker::default();
        if node.kind() == "comment" {
            let directive = regex!(
                r"@phpstan-ignore[^*\n]*|@psalm-suppress[^*\n]*|phpcs:(ignore|disable)[^*\n]*|@codingStandardsIgnore\w+"
            );
            marker.for_checkers = matches_in(directive, &node.text());
            marker.for_coverage =
                matches_in(regex!(r"@codeCoverageIgnore(Start)?\b"), &node.text());
        }
        marker
    }
}
