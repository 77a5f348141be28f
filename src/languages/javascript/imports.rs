//! The names that an import binds, how one is taken out, and whether loading a module runs code.

use std::ops::Range;

use camino::Utf8Path;

use crate::syntax::{Modules, Node, Syntax, first_line, last_line};
use crate::text::{Edit, normalize_path, regex};

/// The parts of an import that each bind one name: `a`, `b as c` or `* as d`.
pub fn bindings<'a>(import: &Node<'a>) -> Vec<Node<'a>> {
    let is_binding = |node: &Node| match &*node.kind() {
        "import_specifier" | "namespace_import" => true,
        "identifier" => node.parent().is_some_and(|parent| {
            matches!(&*parent.kind(), "import_clause" | "import_require_clause")
        }),
        _ => false,
    };
    import.dfs().filter(is_binding).collect()
}

pub fn local_name(binding: &Node) -> String {
    binding.text().split_whitespace().last().unwrap_or_default().to_owned()
}

/// Takes `name` out of the import on `line`. If no name would be left, the whole import goes.
pub fn remove(root: &Node, text: &str, line: u32, name: Option<&str>) -> Option<Edit> {
    let import = root.children().find(|node| {
        node.kind() == "import_statement" && (first_line(node)..=last_line(node)).contains(&line)
    })?;
    // An import with no clause is there for what loading the module does.
    import.children().find(|child| child.kind() == "import_clause")?;
    let bindings = bindings(&import);
    let range = match name {
        Some(name) if bindings.len() > 1 => {
            with_its_comma(bindings.iter().find(|binding| local_name(binding) == name)?)
        }
        _ => {
            let Range { start, end } = import.range();
            let line_end = regex!(r"^[ \r]*\n?").find(&text[end..])?;
            start..end + line_end.len()
        }
    };
    Some(Edit { start: range.start, end: range.end, text: String::new() })
}

fn with_its_comma(binding: &Node) -> Range<usize> {
    let Range { start, end } = binding.range();
    if let Some(next) = binding.next().and_then(|comma| comma.next()).filter(Node::is_named) {
        return start..next.range().start;
    }
    match binding.prev() {
        Some(comma) if comma.kind() == "," => comma.range().start..end,
        _ => start..end,
    }
}

/// The relative imports in `text` that may run code as they load. One that cannot be found may.
pub fn with_side_effects<'t>(
    syntax: &dyn Syntax,
    importer: &Utf8Path,
    text: &'t str,
    modules: &Modules,
) -> Vec<&'t str> {
    let mut specifiers = Vec::new();
    for found in regex!(r#"\bfrom\s*["'](\.[^"']*)["']"#).captures_iter(text) {
        let (_, [specifier]) = found.extract();
        let target = normalize_path(&importer.with_file_name(specifier));
        let stems = [target.with_extension(""), target.join("index"), target];
        let files: Vec<_> = modules
            .tree
            .files
            .keys()
            .filter(|file| stems.contains(&file.with_extension("")))
            .collect();
        if files.is_empty() || files.iter().any(|file| runs_code(syntax, file, modules)) {
            specifiers.push(specifier);
        }
    }
    specifiers
}

/// Whether loading a module does more than declare things.
fn runs_code(syntax: &dyn Syntax, path: &Utf8Path, modules: &Modules) -> bool {
    let Some(tree) = (modules.read)(path).and_then(|text| syntax.parse(path, &text)) else {
        return true;
    };
    tree.root().dfs().any(|node| {
        matches!(&*node.kind(), "call_expression" | "new_expression" | "assignment_expression")
            && !node.ancestors().any(|outer| is_function(&outer))
    })
}

pub fn is_function(node: &Node) -> bool {
    node.kind().contains("function") || node.kind() == "method_definition"
}
