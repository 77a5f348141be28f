//! The names that a file imports, and the words that could be uses of them.

use std::collections::BTreeSet;
use std::ops::Range;

use camino::Utf8Path;

use super::{Node, parse};
use crate::text::regex;

fn is_import(node: &Node) -> bool {
    matches!(
        &*node.kind(),
        "import_statement" | "import_from_statement" | "use_declaration" | "import_declaration"
    )
}

/// The names that the file's imports bind.
pub fn imported_names(path: &Utf8Path, text: &str) -> BTreeSet<String> {
    let Some(tree) = parse(path, text) else { return BTreeSet::new() };
    let mut names = BTreeSet::new();
    for import in tree.root().dfs().filter(is_import) {
        if import.kind() == "import_declaration" {
            let last_word = |spec: Node| {
                Some(
                    regex!(r"[\w.-]+")
                        .find_iter(&spec.field("name").unwrap_or(spec.clone()).text())
                        .last()?
                        .as_str()
                        .to_owned(),
                )
            };
            names.extend(
                import.dfs().filter(|node| node.kind() == "import_spec").filter_map(last_word),
            );
            continue;
        }
        let written = import.text();
        let list = match &*import.kind() {
            "import_from_statement" => written.split_once("import").map_or("", |(_, list)| list),
            _ => regex!(r#"\sfrom\s*["']"#).split(&written).next().unwrap_or_default(),
        };
        for item in list.split(',') {
            let last = regex!(r"[\w.]+")
                .find_iter(item)
                .map(|word| word.as_str())
                .filter(|word| !matches!(*word, "self" | "import"))
                .last();
            names.extend(last.and_then(|name| name.split('.').next()).map(str::to_owned));
        }
    }
    names
}

/// Every identifier outside imports and comments, and each string that is just one word.
pub fn words_outside_imports(path: &Utf8Path, text: &str) -> BTreeSet<String> {
    let Some(tree) = parse(path, text) else { return BTreeSet::new() };
    let is_word = |node: &Node| {
        node.is_leaf() && (node.kind().ends_with("identifier") || node.kind() == "string_content")
    };
    let examples = text.lines().filter(|line| line.trim_start().starts_with(">>>"));
    let in_doctests = examples
        .flat_map(|line| regex!(r"\w+").find_iter(line))
        .map(|word| word.as_str().to_owned());
    let is_member = |node: &Node| node.prev().is_some_and(|before| before.kind() == ".");
    (tree.root().dfs().filter(|node| {
        is_word(node) && !is_member(node) && !node.ancestors().any(|above| is_import(&above))
    }))
    .map(|node| node.text().into_owned())
    .chain(in_doctests)
    .collect()
}

/// Where the string literals and documentation comments are, in bytes.
pub fn literals(path: &Utf8Path, text: &str) -> Vec<Range<usize>> {
    let Some(tree) = parse(path, text) else { return std::iter::once(0..text.len()).collect() };
    let is_literal = |node: &Node| {
        node.kind().contains("string") || matches!(&*node.kind(), "jsx_text" | "doc_comment")
    };
    tree.root()
        .dfs()
        .filter(|node| node.is_named() && is_literal(node))
        .map(|node| node.range())
        .collect()
}

/// Whether loading a script does more than declare things.
pub fn script_acts(path: &Utf8Path, text: &str) -> bool {
    let Some(tree) = parse(path, text) else { return true };
    let is_deferred =
        |node: Node| node.kind().contains("function") || node.kind() == "method_definition";
    let acts = |node: Node| {
        matches!(&*node.kind(), "call_expression" | "new_expression" | "assignment_expression")
            && !node.ancestors().any(is_deferred)
    };
    tree.root().dfs().any(acts)
}
