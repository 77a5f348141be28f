//! Rust's tests, suppressions and imports, as its syntax tree shows them.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use ast_grep_language::SupportLang;
use camino::Utf8Path;

use super::test_code;
use crate::syntax::mutants::replacing;
use crate::syntax::{
    ImportRemoval, InlineTests, Marker, Modules, MutantSpelling, Node, Patterns, Syntax, matches_in,
};
use crate::text::regex;

pub struct RustSyntax;

impl Syntax for RustSyntax {
    fn grammars(&self) -> &'static [(&'static str, SupportLang)] {
        &[("rs", SupportLang::Rust)]
    }

    fn test_name<'a>(&self, node: &Node<'a>) -> Option<Node<'a>> {
        if node.kind() != "function_item" {
            return None;
        }
        let mut ahead = node.prev_all().take_while(|node| is_attribute(node) || node.is_extra());
        if !ahead.any(|node| regex!(r"^#\[(\w+::)*(rs)?test\b").is_match(&node.text())) {
            return None;
        }
        node.field("name")
    }

    fn test_attributes(&self, declaration: &Node) -> String {
        let attributes = declaration.prev_all().take_while(is_attribute);
        attributes.map(|attribute| attribute.text().into_owned()).collect()
    }

    fn may_skip(&self, test: &str) -> bool {
        regex!(r"#\[(ignore|cfg_attr\(.*ignore)").is_match(test)
    }

    fn has_inline_tests(&self) -> bool {
        true
    }

    fn split_inline_tests(&self, path: &Utf8Path, text: &str) -> InlineTests {
        test_code::split(path, text)
    }

    fn inline_test_lines(&self, path: &Utf8Path, text: &str) -> Vec<RangeInclusive<u32>> {
        test_code::lines(path, text)
    }

    fn doctests(&self, root: &Node) -> Vec<(String, Range<usize>)> {
        let is_doc =
            |node: &Node| node.kind() == "line_comment" && regex!("^//[/!]").is_match(&node.text());
        let mut found = Vec::new();
        for first in root
            .dfs()
            .filter(|node| is_doc(node) && !node.prev().is_some_and(|ahead| is_doc(&ahead)))
        {
            let rest: Vec<Node> = first.next_all().take_while(is_doc).collect();
            let Some(last) = rest.last() else { continue };
            if !rest.iter().any(|line| line.text().contains("```")) {
                continue;
            }
            let item = last.next_all().find(|node| !is_attribute(node) && !node.is_extra());
            let owner = match item.and_then(|item| item.field("name")) {
                Some(name) if first.text().starts_with("///") => name.text().into_owned(),
                _ => String::new(),
            };
            found.push((owner, first.range().start..last.range().end));
        }
        found
    }

    fn patterns(&self) -> &'static Patterns {
        static PATTERNS: LazyLock<Patterns> =
            LazyLock::new(|| Patterns::read(include_str!("patterns.yaml"), &[SupportLang::Rust]));
        &PATTERNS
    }

    fn mutant_spelling(&self) -> Option<&'static MutantSpelling> {
        Some(&MutantSpelling {
            not: "!",
            empty_statement: "",
            nothing: None,
            crash_ends_run: false,
            // This keeps the expression's type, and draws no warning that a crate might deny.
            crash_at: |expression| {
                let text = format!(
                    "::core::convert::identity(if true {{ panic!() }} else {{ {} }})",
                    expression.text()
                );
                Some(replacing(expression.range(), text))
            },
        })
    }

    fn marker(&self, node: &Node) -> Marker {
        if !node.kind().ends_with("attribute_item") {
            return Marker::default();
        }
        let text = node.text();
        let for_coverage = regex!(r"coverage\(off\)|cfg\(not\((tarpaulin|coverage)");
        Marker {
            for_checkers: matches_in(regex!(r"(?s)^#!?\[.*\b(allow|expect|warn)\(.*"), &text),
            for_coverage: matches_in(for_coverage, &text),
            covers_package: text.starts_with("#!"),
            expects_error: false,
        }
    }

    fn is_import(&self, node: &Node) -> bool {
        node.kind() == "use_declaration"
    }

    fn bound_names(&self, import: &Node) -> Vec<String> {
        let mut names = Vec::new();
        for item in import.text().split(',') {
            let mut words = matches_in(regex!(r"\w+"), item);
            words.retain(|word| word != "self");
            names.extend(words.pop());
        }
        names
    }

    /// A trait is used without being named, perhaps by code that this build leaves out.
    fn can_remove_imports(&self, removal: &ImportRemoval, _modules: &Modules) -> bool {
        let conditions = regex!(r"cfg(_attr)?!?\(").find_iter(removal.before).count();
        let has_other_builds = conditions > removal.before.matches("cfg(test)").count();
        let may_be_trait =
            removal.lost_names.iter().any(|name| !name.starts_with(char::is_lowercase))
                || removal.removed_lines().any(|line| line.contains('*'));
        !(has_other_builds && may_be_trait)
    }
}

fn is_attribute(node: &Node) -> bool {
    node.kind() == "attribute_item"
}
