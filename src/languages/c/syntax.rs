//! The tests and suppressions of C and C++, as their syntax trees show them.

use std::sync::LazyLock;

use ast_grep_language::SupportLang::{self, C, Cpp};

use crate::syntax::{Marker, Node, Patterns, Syntax, matches_in};
use crate::text::regex;

pub struct CSyntax;

impl Syntax for CSyntax {
    /// A header may be in either language, and the grammar of C++ reads nearly all of C.
    fn grammars(&self) -> &'static [(&'static str, SupportLang)] {
        &[
            ("c", C),
            ("h", Cpp),
            ("cc", Cpp),
            ("cpp", Cpp),
            ("cxx", Cpp),
            ("hh", Cpp),
            ("hpp", Cpp),
            ("hxx", Cpp),
        ]
    }

    fn is_executable(&self, statement: &Node) -> bool {
        !statement.kind().starts_with("preproc")
            && !regex!(r"^\(void\)\s*\w+;$").is_match(&statement.text())
    }

    fn test_name<'a>(&self, node: &Node<'a>) -> Option<Node<'a>> {
        if let Some(call) = test_case_macro(node) {
            return call.dfs().find(|argument| argument.kind() == "string_literal");
        }
        if node.kind() != "function_definition" {
            return None;
        }
        let declarator = node.field("declarator")?;
        let name = declarator.field("declarator")?;
        // `TEST(Suite, Name) { ... }` reads as a function.
        if regex!("^(TYPED_)?TEST(_F|_P)?$").is_match(&name.text()) {
            return declarator.field("parameters")?.named_children().last();
        }
        let has_no_input = regex!(r"^\((void( ?\*\* ?state)?)?\)$")
            .is_match(&declarator.field("parameters")?.text());
        (has_no_input && regex!("^test[_A-Z]").is_match(&name.text())).then_some(name)
    }

    /// The tags of a Catch2 case.
    fn test_attributes(&self, declaration: &Node) -> String {
        let call = test_case_macro(declaration).map(|call| call.text().into_owned());
        matches_in(regex!(r#""\[.*\]""#), &call.unwrap_or_default()).concat()
    }

    fn may_skip(&self, test: &str) -> bool {
        regex!(r"DISABLED_|SKIP\(|TEST_IGNORE|\bskip\(|\[(\.|!hide|!mayfail|!shouldfail)")
            .is_match(test)
    }

    fn has_unreported_tests(&self) -> bool {
        true
    }

    fn patterns(&self) -> &'static Patterns {
        static PATTERNS: LazyLock<Patterns> =
            LazyLock::new(|| Patterns::read(include_str!("patterns.yaml"), &[C, Cpp]));
        &PATTERNS
    }

    fn marker(&self, node: &Node) -> Marker {
        let mut marker = Marker::default();
        match &*node.kind() {
            "comment" => {
                marker.for_checkers =
                    matches_in(regex!(r"NOLINT\w*(\(.*\))?|cppcheck-suppress.*"), &node.text());
                marker.for_coverage = matches_in(regex!(r"GCOVR?_EXCL_\w+"), &node.text());
            }
            "preproc_call" => {
                let pragma = regex!(
                    r"pragma\s+((GCC|clang)\s+(diagnostic\s+(ignored|warning).*|system_header)|warning\s*\(\s*disable.*)"
                );
                marker.for_checkers = matches_in(pragma, &node.text());
            }
            _ => {}
        }
        marker
    }
}

/// The grammar takes `TEST_CASE("name") { ... }` for a call and a block. Given the block, this returns the call.
fn test_case_macro<'a>(block: &Node<'a>) -> Option<Node<'a>> {
    if block.kind() != "compound_statement" {
        return None;
    }
    let call = block.prev().filter(|call| call.kind() == "expression_statement")?;
    regex!(r"^(\w+_)?(TEST_CASE|SCENARIO)(_\w+)?\s*\(").is_match(&call.text()).then_some(call)
}
