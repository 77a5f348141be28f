//! What a Python module imports, and what it does when it is imported.

use ast_grep_core::tree_sitter::LanguageExt;
use ast_grep_language::SupportLang;

use crate::syntax::Node;
use crate::text::regex;

#[derive(Debug, PartialEq)]
pub struct Import {
    pub module: String,
    /// For `from module import name`.
    pub name: Option<String>,
}

impl Import {
    pub fn top(&self) -> &str {
        self.module.split('.').next().unwrap_or_default()
    }
}

pub fn imports(text: &str) -> Vec<Import> {
    let tree = SupportLang::Python.ast_grep(text);
    let mut found = Vec::new();
    for statement in tree
        .root()
        .dfs()
        .filter(|node| matches!(&*node.kind(), "import_statement" | "import_from_statement"))
    {
        let from = statement.field("module_name").map(|module| module.text().into_owned());
        for item in statement.field_children("name") {
            let name = item.field("name").unwrap_or(item).text().into_owned();
            found.push(match &from {
                Some(module) => Import { module: module.clone(), name: Some(name) },
                None => Import { module: name, name: None },
            });
        }
    }
    found
}

fn is_inert(statement: &Node) -> bool {
    statement.is_extra()
        || statement.kind().contains("import")
        || statement.text().starts_with(['"', '\''])
}

/// Whether there is more to the module than imports and a docstring.
pub fn has_own_code(text: &str) -> bool {
    SupportLang::Python
        .ast_grep(text)
        .root()
        .named_children()
        .any(|statement| !is_inert(&statement))
}

/// Whether importing the module may reach beyond its own names.
pub fn acts_on_import(text: &str) -> bool {
    let harmless = regex!(
        r"^@?(\w+\.)?(dataclass|cache|lru_cache|contextmanager|overload|final|getLogger|compile|TypeVar|NewType|namedtuple|Path|frozenset|set|dict|list|tuple)\b"
    );
    let is_active = |node: Node| match &*node.kind() {
        "call" => !harmless.is_match(&node.text()),
        "assignment" => node
            .field("left")
            .is_some_and(|left| matches!(&*left.kind(), "attribute" | "subscript")),
        _ => false,
    };
    SupportLang::Python.ast_grep(text).root().named_children().any(|statement| {
        match &*statement.kind() {
            "function_definition" => false,
        // A base class may keep a register of its subclasses.
        "class_definition" => statement.field("superclasses").is_some_and(|bases| !regex!(r"^\(((\w+\.)?(\w*(Error|Exception|Enum|Dict|Tuple)|Protocol|ABC|object|str|int),? ?)*\)$").is_match(&bases.text())),
            "decorated_definition" => statement
                .children()
                .any(|child| child.kind() == "decorator" && !harmless.is_match(&child.text())),
            "if_statement" if statement.text().starts_with("if __name__") => false,
            _ => statement.dfs().any(is_active),
        }
    })
}
