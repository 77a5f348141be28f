//! The tests, suppressions, imports and return types of JavaScript and TypeScript, as their syntax
//! trees show them.

use std::sync::LazyLock;

use ast_grep_language::SupportLang;
use camino::Utf8Path;

use super::imports;
use crate::syntax::mutants::replacing;
use crate::syntax::returns::{self, Spelling};
use crate::syntax::{
    ImportRemoval, Marker, Modules, MutantSpelling, Node, Patterns, ReturnType, Syntax, matches_in,
};
use crate::text::{Edit, regex};

pub struct JavaScriptSyntax;

impl Syntax for JavaScriptSyntax {
    fn grammars(&self) -> &'static [(&'static str, SupportLang)] {
        &[
            ("js", SupportLang::JavaScript),
            ("mjs", SupportLang::JavaScript),
            ("cjs", SupportLang::JavaScript),
            ("jsx", SupportLang::JavaScript),
            ("ts", SupportLang::TypeScript),
            ("mts", SupportLang::TypeScript),
            ("cts", SupportLang::TypeScript),
            ("tsx", SupportLang::Tsx),
        ]
    }

    fn is_executable(&self, statement: &Node) -> bool {
        let declaration = regex!(
            r#"^(["']|#!|import\b.*["']|(export )?(declare|type|interface)\b|export\s*[{*])"#
        );
        !declaration.is_match(&statement.text())
    }

    fn test_name<'a>(&self, node: &Node<'a>) -> Option<Node<'a>> {
        let declares_test = regex!(r"^x?(test|it)(\.(only|skip|concurrent|fails|failing))*$");
        if node.kind() != "call_expression"
            || !declares_test.is_match(&node.field("function")?.text())
        {
            return None;
        }
        node.field("arguments")?.named_children().next().filter(|title| title.kind() == "string")
    }

    fn patterns(&self) -> &'static Patterns {
        const GRAMMARS: [SupportLang; 3] =
            [SupportLang::JavaScript, SupportLang::TypeScript, SupportLang::Tsx];
        static PATTERNS: LazyLock<Patterns> =
            LazyLock::new(|| Patterns::read(include_str!("patterns.yaml"), &GRAMMARS));
        &PATTERNS
    }

    fn mutant_spelling(&self) -> Option<&'static MutantSpelling> {
        Some(&MutantSpelling {
            not: "!",
            empty_statement: ";",
            nothing: Some("undefined"),
            crash_ends_run: false,
            // Its result has any type, so a runner that checks types still runs it.
            crash_at: |expression| Some(replacing(expression.range(), "JSON.parse('reached')")),
        })
    }

    fn marker(&self, node: &Node) -> Marker {
        if node.kind() != "comment" {
            return Marker::default();
        }
        let for_checkers = regex!(
            r"(?ix) @ts-(ignore|nocheck|expect-error)
            | ^\W*eslint(-disable[\w-]*|\ [\w@/-]+:)[\w@/,\ -]*
            | biome-ignore\S*\ \S+"
        );
        let for_coverage =
            regex!(r"(?i)(istanbul|c8|v8) ignore( \w+)?|node:coverage (ignore|disable)");
        let for_checkers = matches_in(for_checkers, &node.text());
        Marker {
            expects_error: for_checkers == ["@ts-expect-error"],
            for_checkers,
            for_coverage: matches_in(for_coverage, &node.text()),
            covers_package: false,
        }
    }

    fn is_narrower_marker(&self, old: &str, new: &str) -> bool {
        old == "@ts-ignore" && new == "@ts-expect-error"
    }

    fn is_import(&self, node: &Node) -> bool {
        node.kind() == "import_statement"
    }

    fn bound_names(&self, import: &Node) -> Vec<String> {
        imports::bindings(import).iter().map(imports::local_name).collect()
    }

    fn can_remove_imports(&self, removal: &ImportRemoval, modules: &Modules) -> bool {
        let with_side_effects =
            |text| imports::with_side_effects(self, removal.path, text, modules);
        // JSX may call React without naming it.
        !removal.lost_names.contains("React")
            && with_side_effects(removal.before) == with_side_effects(removal.after)
    }

    fn can_reorder_imports(&self, path: &Utf8Path, text: &str, modules: &Modules) -> bool {
        let has_bare_import = regex!(r#"(?m)^import\s*["']"#).is_match(text);
        !has_bare_import && imports::with_side_effects(self, path, text, modules).is_empty()
    }

    fn restyle_imports(&self, path: &Utf8Path, before: &str, mut after: String) -> String {
        let imports_of = |text: &str| {
            let Some(tree) = self.parse(path, text) else { return Vec::new() };
            let root = tree.root();
            let imports = root.children().filter(|node| self.is_import(node));
            imports.map(|node| (node.range(), node.text().into_owned())).collect()
        };
        let words = |import: &str| import.replace([' ', '\t', '\r', '\n', ';', ',', '"', '\''], "");
        let old = imports_of(before);
        let has_semicolons = old.iter().any(|(_, import)| import.ends_with(';'));
        for (range, import) in imports_of(&after).into_iter().rev() {
            match old.iter().find(|(_, known)| words(known) == words(&import)) {
                Some((_, known)) => after.replace_range(range, known),
                None if !has_semicolons => after.replace_range(range, import.trim_end_matches(';')),
                None => {}
            }
        }
        after
    }

    fn remove_import(
        &self,
        root: &Node,
        text: &str,
        line: u32,
        name: Option<&str>,
    ) -> Option<Edit> {
        imports::remove(root, text, line, name)
    }

    fn missing_return_types(&self, path: &Utf8Path, root: &Node) -> Vec<ReturnType> {
        if self.grammar(path) == Some(SupportLang::JavaScript) {
            return Vec::new();
        }
        let functions = root.dfs().filter(takes_simple_return_type);
        functions.filter_map(|function| returns::missing_type(&function, &SPELLING)).collect()
    }
}

pub fn has_jsx(path: &Utf8Path, text: &str) -> bool {
    if !text.contains('>') {
        return false;
    }
    let tree = JavaScriptSyntax.parse(path, text);
    tree.is_some_and(|tree| tree.root().dfs().any(|node| node.kind().starts_with("jsx_")))
}

const SPELLING: Spelling = Spelling {
    separator: ": ",
    nothing: "void",
    is_function: imports::is_function,
    is_stub: |last| last.kind() == "throw_statement" || last.text().starts_with(['"', '\'']),
    type_of: literal_type,
};

/// An async function returns a promise, and a constructor or a setter may not have a type.
fn takes_simple_return_type(node: &Node) -> bool {
    if !matches!(&*node.kind(), "function_declaration" | "method_definition") {
        return false;
    }
    let is_constructor = node.field("name").is_some_and(|name| name.text() == "constructor");
    let text = node.text();
    !is_constructor && !text.contains("async") && !text.starts_with("set ")
}

fn literal_type(value: &Node) -> Option<&'static str> {
    match &*value.kind() {
        "true" | "false" => Some("boolean"),
        // `1n` is a bigint.
        "number" if !value.text().ends_with('n') => Some("number"),
        "string" | "template_string" => Some("string"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::text::apply_edits;

    #[rstest]
    #[case("import { a, b } from 'm';\nx;", Some("a"), "import { b } from 'm';\nx;")]
    #[case("import { a, c as b } from 'm';\nx;", Some("b"), "import { a } from 'm';\nx;")]
    #[case("import a, { b } from 'm';\nx;", Some("a"), "import { b } from 'm';\nx;")]
    #[case("import * as a from 'm';\r\nx;", Some("a"), "x;")]
    #[case("import { a, b } from 'm'\nx;", None, "x;")]
    #[case("import 'm';\nx;", None, "import 'm';\nx;")]
    fn one_name_leaves_an_import(
        #[case] text: &str,
        #[case] name: Option<&str>,
        #[case] expected: &str,
    ) {
        let tree = JavaScriptSyntax.parse("a.js".into(), text).unwrap();
        let edit = JavaScriptSyntax.remove_import(&tree.root(), text, 1, name);
        assert_eq!(apply_edits(text, &edit).unwrap(), expected);
    }

    #[rstest]
    #[case("a.ts", "function f() { log(() => { return 1; }); }", ": void")]
    #[case("a.ts", "class A { constructor() { log(); } f() { return `a`; } }", ": string")]
    #[case("a.ts", "async function f() { return 'a'; }", "")]
    #[case("a.js", "function f() { log(); }", "")]
    fn only_a_certain_return_type_is_written(
        #[case] path: &str,
        #[case] text: &str,
        #[case] expected: &str,
    ) {
        let tree = JavaScriptSyntax.parse(path.into(), text).unwrap();
        let missing = JavaScriptSyntax.missing_return_types(path.into(), &tree.root());
        assert_eq!(missing.into_iter().map(|found| found.edit.text).collect::<String>(), expected);
    }
}
