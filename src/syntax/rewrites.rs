//! Small edits that no tool offers, or that a checker asks for and does not make.

use camino::Utf8Path;

use super::{Node, first_line, parse};
use crate::text::Edit;

/// Takes `name` out of the JavaScript import on `line`.
pub fn remove_import(path: &Utf8Path, text: &str, line: u32, name: Option<&str>) -> Option<Edit> {
    let tree = parse(path, text)?;
    let is_there =
        |node: &Node| (first_line(node)..=node.end_pos().line() as u32 + 1).contains(&line);
    let statement =
        tree.root().children().find(|node| node.kind() == "import_statement" && is_there(node))?;
    let clause = statement.children().find(|child| child.kind() == "import_clause")?;
    let is_binding = |node: &Node| {
        matches!(&*node.kind(), "import_specifier" | "namespace_import")
            || (node.kind() == "identifier"
                && node.parent().is_some_and(|parent| parent.kind() == "import_clause"))
    };
    let bindings: Vec<Node> = clause.dfs().filter(is_binding).collect();
    let (start, end) = match name.filter(|_| bindings.len() > 1) {
        None => (
            statement.range().start,
            text[statement.range().end..].find(|c: char| !" \r\n".contains(c) || c == '\n').map_or(
                text.len(),
                |at| {
                    statement.range().end
                        + at
                        + usize::from(text.as_bytes()[statement.range().end + at] == b'\n')
                },
            ),
        ),
        Some(name) => {
            let binding =
                bindings.iter().find(|binding| binding.text().rsplit(' ').next() == Some(name))?;
            match (
                binding.next().and_then(|comma| comma.next()).filter(|next| next.is_named()),
                binding.prev().filter(|comma| comma.kind() == ","),
            ) {
                (Some(next), _) => (binding.range().start, next.range().start),
                (None, Some(comma)) => (comma.range().start, binding.range().end),
                (None, None) => (binding.range().start, binding.range().end),
            }
        }
    };
    Some(Edit { start, end, text: String::new() })
}

/// For each function with no return type whose body makes one plain: its name, line and the edit.
pub fn return_types(path: &Utf8Path, text: &str) -> Vec<(String, u32, Edit)> {
    let Some(tree) = parse(path, text)
        .filter(|_| matches!(path.extension(), Some("py" | "ts" | "tsx" | "mts" | "cts")))
    else {
        return Vec::new();
    };
    let annotate = |function: Node| {
        let is_python = match &*function.kind() {
            "function_definition" => true,
            "function_declaration" | "method_definition" if !function.text().contains("async") => {
                false
            }
            _ => return None,
        };
        let name = function.field("name")?.text().into_owned();
        let plain = plain_type(&function, is_python).filter(|_| {
            function.field("return_type").is_none()
                && name != "constructor"
                && !function.text().starts_with("set ")
        })?;
        let at = function.field("parameters")?.range().end;
        Some((
            name,
            first_line(&function),
            Edit {
                start: at,
                end: at,
                text: format!("{}{plain}", if is_python { " -> " } else { ": " }),
            },
        ))
    };
    tree.root().dfs().filter_map(annotate).collect()
}

/// Nothing, or literals of one scalar type on every path. A stub's body says nothing of its type.
fn plain_type(function: &Node, is_python: bool) -> Option<&'static str> {
    let body = function.field("body")?;
    let is_function = |node: &Node| {
        node.kind().contains("function") || matches!(&*node.kind(), "lambda" | "method_definition")
    };
    let own: Vec<Node> = body
        .dfs()
        .filter(|node| {
            node.ancestors()
                .find(is_function)
                .is_some_and(|inner| inner.range() == function.range())
        })
        .collect();
    let last = body.named_children().filter(|node| !node.is_extra()).last()?;
    let is_stub = matches!(&*last.kind(), "raise_statement" | "throw_statement" | "pass_statement")
        || last.text().starts_with(['.', '"', '\'']);
    if is_stub || own.iter().any(|node| node.kind().starts_with("yield")) {
        return None;
    }
    let (nothing, number, text, truth) = if is_python {
        ("None", "int", "str", "bool")
    } else {
        ("void", "number", "string", "boolean")
    };
    let of_value = |value: Option<Node>| match value.as_ref().map(Node::kind).as_deref() {
        None | Some("none") => Some(nothing),
        Some("integer" | "number") if !value.as_ref()?.text().ends_with(['n', 'j']) => Some(number),
        Some("string" | "template_string")
            if !value.as_ref()?.text().to_lowercase().starts_with(['b', 'r', 't']) =>
        {
            Some(text)
        }
        Some("true" | "false" | "not_operator") => Some(truth),
        _ => None,
    };
    let returns = own
        .iter()
        .filter(|node| node.kind() == "return_statement")
        .map(|statement| of_value(statement.named_children().next()));
    let falls_through = (last.kind() != "return_statement").then_some(Some(nothing));
    returns.chain(falls_through).reduce(|one, other| one.filter(|_| one == other))?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::apply_edits;

    #[test]
    fn one_name_leaves_an_import() {
        let table = [
            ("import { a, b } from 'm';\nx;", Some("a"), "import { b } from 'm';\nx;"),
            ("import { a, c as b } from 'm';\nx;", Some("b"), "import { a } from 'm';\nx;"),
            ("import a, { b } from 'm';\nx;", Some("a"), "import { b } from 'm';\nx;"),
            ("import * as a from 'm';\r\nx;", Some("a"), "x;"),
            ("import { a, b } from 'm'\nx;", None, "x;"),
            ("import 'm';\nx;", None, "import 'm';\nx;"),
        ];
        for (text, name, expected) in table {
            assert_eq!(
                apply_edits(text, &remove_import("a.js".into(), text, 1, name)).unwrap(),
                expected
            );
        }
    }

    #[test]
    fn only_a_plain_return_type_is_written() {
        let table = [
            ("a.py", "def f(x):\n    print(x)\n", " -> None"),
            ("a.py", "def f(x):\n    if x:\n        return 1\n    return 2\n", " -> int"),
            ("a.py", "def f(x):\n    if x:\n        return 1\n", ""),
            ("a.py", "def f(x):\n    return x\n", ""),
            ("a.py", "def f():\n    yield 1\n", ""),
            ("a.py", "def f():\n    raise NotImplementedError\n", ""),
            ("a.py", "def f():\n    return b'x'\n", ""),
            ("a.ts", "function f() { log(() => { return 1; }); }", ": void"),
            ("a.ts", "async function f() { return 'a'; }", ""),
            ("a.js", "function f() { log(); }", ""),
        ];
        for (path, text, expected) in table {
            assert_eq!(
                return_types(path.into(), text)
                    .into_iter()
                    .map(|(.., edit)| edit.text)
                    .collect::<String>(),
                expected,
                "{text}"
            );
        }
    }
}
