//! Python's tests, suppressions, imports and return types, as its syntax tree shows them.

use std::ops::Range;
use std::sync::LazyLock;

use ast_grep_language::SupportLang;
use camino::Utf8Path;

use super::imports;
use crate::syntax::mutants::replacing;
use crate::syntax::returns::{self, Spelling};
use crate::syntax::{
    ImportRemoval, Marker, Modules, MutantSpelling, Node, Patterns, ReturnType, Syntax, matches_in,
};
use crate::text::regex;

pub struct PythonSyntax;

impl Syntax for PythonSyntax {
    fn grammars(&self) -> &'static [(&'static str, SupportLang)] {
        &[("py", SupportLang::Python), ("pyi", SupportLang::Python)]
    }

    fn is_executable(&self, statement: &Node) -> bool {
        !statement.text().starts_with(['"', '\''])
    }

    fn test_name<'a>(&self, node: &Node<'a>) -> Option<Node<'a>> {
        if !is_definition(node) || node.ancestors().any(|outer| is_definition(&outer)) {
            return None;
        }
        node.field("name").filter(|name| name.text().starts_with("test"))
    }

    fn whole_test<'a>(&self, declaration: &Node<'a>) -> Node<'a> {
        match declaration.parent() {
            Some(parent) if parent.kind() == "decorated_definition" => parent,
            _ => declaration.clone(),
        }
    }

    fn doctests(&self, root: &Node) -> Vec<(String, Range<usize>)> {
        let mut found = Vec::new();
        for string in
            root.dfs().filter(|node| node.kind() == "string" && node.text().contains(">>>"))
        {
            let owners = string.ancestors().filter_map(|outer| outer.field("name"));
            found.push((owners.map(|name| format!("{}.", name.text())).collect(), string.range()));
        }
        found
    }

    fn patterns(&self) -> &'static Patterns {
        static PATTERNS: LazyLock<Patterns> =
            LazyLock::new(|| Patterns::read(include_str!("patterns.yaml"), &[SupportLang::Python]));
        &PATTERNS
    }

    fn mutant_spelling(&self) -> Option<&'static MutantSpelling> {
        Some(&MutantSpelling {
            not: "not ",
            empty_statement: "pass",
            nothing: Some("None"),
            crash_ends_run: false,
            crash_at: |expression| Some(replacing(expression.range(), "(1 / 0)")),
        })
    }

    fn marker(&self, node: &Node) -> Marker {
        let in_comment = regex!(
            r"(?ix)
              \b(type|pyright|ty|pyrefly|mypy|ruff|flake8):\s*
                (ignore|noqa|basic|report|disable|allow|no-|file-ignore) [\w\[\]=,\ :-]*
            | \bnoqa\b (:[\s,A-Z0-9]*[0-9])?
            | pylint:\s*disable\S*"
        );
        let mut marker = Marker::default();
        match &*node.kind() {
            "comment" => {
                marker.for_checkers = matches_in(in_comment, &node.text());
                marker.for_coverage =
                    matches_in(regex!(r"(?i)pragma:?\s*no\s*cover"), &node.text());
            }
            "decorator" => {
                marker.for_checkers =
                    matches_in(regex!(r"^@(\w+\.)?no_type_check\b"), &node.text());
            }
            _ => {}
        }
        marker
    }

    fn is_narrower_marker(&self, old: &str, new: &str) -> bool {
        match old {
            "type: ignore" => new.contains("ignore[") && !new.contains("noqa"),
            "noqa" => new.starts_with("noqa:"),
            _ => false,
        }
    }

    fn is_import(&self, node: &Node) -> bool {
        imports::is_import(node)
    }

    fn bound_names(&self, import: &Node) -> Vec<String> {
        let mut names = Vec::new();
        for item in import.field_children("name") {
            let bound = item.field("alias").unwrap_or(item);
            // `import a.b` binds `a`.
            names.extend(bound.text().split('.').next().map(str::to_owned));
        }
        names
    }

    /// A doctest runs with the names of its module.
    fn hidden_uses(&self, text: &str) -> Vec<String> {
        let examples = text.lines().filter(|line| line.trim_start().starts_with(">>>"));
        examples.flat_map(|line| matches_in(regex!(r"\w+"), line)).collect()
    }

    fn can_remove_imports(&self, removal: &ImportRemoval, modules: &Modules) -> bool {
        imports::can_remove(removal, modules)
    }

    fn can_reorder_imports(&self, path: &Utf8Path, text: &str, modules: &Modules) -> bool {
        imports::can_reorder(path, text, modules)
    }

    fn missing_return_types(&self, path: &Utf8Path, root: &Node) -> Vec<ReturnType> {
        // The bodies in a stub file say nothing about what its functions return.
        if path.extension() == Some("pyi") {
            return Vec::new();
        }
        let functions = root.dfs().filter(is_definition);
        functions.filter_map(|function| returns::missing_type(&function, &SPELLING)).collect()
    }

    fn is_simple_return_type(&self, inserted: &str) -> bool {
        regex!(r"^ ?-> ?(None|int|float|str|bytes|bool)$").is_match(inserted)
    }
}

const SPELLING: Spelling = Spelling {
    separator: " -> ",
    nothing: "None",
    is_function: |node| is_definition(node) || node.kind() == "lambda",
    is_stub: |last| {
        matches!(&*last.kind(), "raise_statement" | "pass_statement")
            || last.text().starts_with(['.', '"', '\''])
    },
    type_of: literal_type,
};

fn is_definition(node: &Node) -> bool {
    node.kind() == "function_definition"
}

fn literal_type(value: &Node) -> Option<&'static str> {
    let text = value.text().to_lowercase();
    match &*value.kind() {
        "none" => Some("None"),
        "true" | "false" | "not_operator" => Some("bool"),
        // `1j` is a complex number.
        "integer" if !text.ends_with('j') => Some("int"),
        // With one of these prefixes, it may be bytes or a template.
        "string" if !text.starts_with(['b', 'r', 't']) => Some("str"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("def f(x):\n    print(x)\n", " -> None")]
    #[case("def f(x):\n    if x:\n        return 1\n    return 2\n", " -> int")]
    #[case("def f(x):\n    g(lambda: 1)\n    return not x\n", " -> bool")]
    #[case("def f(x):\n    if x:\n        return 1\n", "")]
    #[case("def f(x):\n    return x\n", "")]
    #[case("def f():\n    yield 1\n", "")]
    #[case("def f():\n    raise NotImplementedError\n", "")]
    #[case("def f():\n    return b'x'\n", "")]
    #[case("def f() -> object:\n    return 1\n", "")]
    fn only_a_certain_return_type_is_written(#[case] text: &str, #[case] expected: &str) {
        let path = Utf8Path::new("a.py");
        let tree = PythonSyntax.parse(path, text).unwrap();
        let missing = PythonSyntax.missing_return_types(path, &tree.root());
        assert_eq!(missing.into_iter().map(|found| found.edit.text).collect::<String>(), expected);
    }
}
