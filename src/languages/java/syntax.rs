//! Java's tests and suppressions, as its syntax tree shows them. Kotlin's grammar is not compiled in.

use std::sync::LazyLock;

use ast_grep_language::SupportLang;

use crate::syntax::{Marker, Node, Patterns, Syntax, matches_in};
use crate::text::regex;

pub struct JavaSyntax;

impl Syntax for JavaSyntax {
    fn grammars(&self) -> &'static [(&'static str, SupportLang)] {
        &[("java", SupportLang::Java)]
    }

    fn is_executable(&self, statement: &Node) -> bool {
        !statement.kind().ends_with("_declaration")
            || statement.kind() == "local_variable_declaration"
    }

    fn test_name<'a>(&self, node: &Node<'a>) -> Option<Node<'a>> {
        if node.kind() != "method_declaration" {
            return None;
        }
        let modifiers = node.children().find(|child| child.kind() == "modifiers")?;
        let is_marked =
            regex!(r"@([\w.]+\.)?(Parameterized|Repeated)?Test\b").is_match(&modifiers.text());
        let is_of_junit3 = regex!(r"^public void test\w*\(\)").is_match(&node.text());
        if is_marked || is_of_junit3 { node.field("name") } else { None }
    }

    fn may_skip(&self, test: &str) -> bool {
        regex!(r"@([\w.]+\.)?(Disabled|Enabled|Ignore)|\bassum(e|ing)[A-Z]|enabled\s*=\s*false|\babort\(").is_match(test)
    }

    fn patterns(&self) -> &'static Patterns {
        static PATTERNS: LazyLock<Patterns> =
            LazyLock::new(|| Patterns::read(include_str!("patterns.yaml"), &[SupportLang::Java]));
        &PATTERNS
    }

    fn marker(&self, node: &Node) -> Marker {
        let mut marker = Marker::default();
        if node.kind().ends_with("annotation") {
            marker.for_checkers =
                matches_in(regex!(r"(?s)^@([\w.]+\.)?Suppress\w+.*"), &node.text());
            // JaCoCo leaves out whatever has an annotation with this word in its name.
            marker.for_coverage = matches_in(regex!(r"^@[\w.]*Generated\w*"), &node.text());
        } else if node.kind().ends_with("comment") {
            marker.for_checkers =
                matches_in(regex!("NOPMD|CHECKSTYLE:OFF|spotless:off"), &node.text());
        }
        marker
    }
}
