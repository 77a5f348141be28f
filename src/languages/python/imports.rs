//! Importing a Python module runs it, so an import may matter although its name is never used.

use ast_grep_core::tree_sitter::LanguageExt;
use ast_grep_language::SupportLang;
use camino::Utf8Path;

use crate::model::Role;
use crate::syntax::{ImportRemoval, Modules, Node};
use crate::text::regex;

/// The modules of the standard library that are imported for what that does.
const STDLIB_WITH_SIDE_EFFECTS: [&str; 6] =
    ["readline", "rlcompleter", "site", "encodings", "this", "antigravity"];

/// Other code, a server or a framework reads the names in these modules from outside.
const READ_FROM_OUTSIDE: [&str; 5] =
    ["__init__.py", "conftest.py", "wsgi.py", "asgi.py", "settings.py"];

#[derive(Debug, PartialEq)]
struct Import {
    module: String,
    /// It is set for `from module import name`.
    name: Option<String>,
}

impl Import {
    fn top_package(&self) -> &str {
        self.module.split('.').next().unwrap_or_default()
    }

    fn is_from_stdlib(&self, modules: &Modules) -> bool {
        modules.stdlib.iter().any(|name| name == self.top_package())
    }
}

pub fn is_import(node: &Node) -> bool {
    matches!(&*node.kind(), "import_statement" | "import_from_statement")
}

pub fn can_remove(removal: &ImportRemoval, modules: &Modules) -> bool {
    let path = removal.path;
    let passes_names_on = path.extension() == Some("pyi")
        || READ_FROM_OUTSIDE.contains(&path.file_name().unwrap_or_default())
        || !has_own_code(removal.after);
    // pytest finds a fixture by its name, and one that is used automatically is never named.
    let may_be_fixture = removal.role == Role::Test
        && removal.removed_lines().any(|line| regex!("(?i)fixture|conftest").is_match(line));
    if passes_names_on || may_be_fixture {
        return false;
    }
    let kept = imports(removal.after);
    let mut lost = imports(removal.before).into_iter().filter(|import| !kept.contains(import));
    lost.all(|import| is_only_for_its_name(path, &import, modules))
}

pub fn can_reorder(path: &Utf8Path, text: &str, modules: &Modules) -> bool {
    let runs_project_code = |import: &Import| {
        project_sources(path, import, modules).iter().any(|text| has_side_effects(text))
    };
    !text.contains("import *") && !imports(text).iter().any(runs_project_code)
}

fn is_only_for_its_name(importer: &Utf8Path, import: &Import, modules: &Modules) -> bool {
    let sources = project_sources(importer, import, modules);
    if sources.is_empty() && import.is_from_stdlib(modules) {
        // `import a.b` is what makes `a.b` available to other modules too.
        let loads_submodule = import.name.is_none() && import.module != import.top_package();
        return !loads_submodule && !STDLIB_WITH_SIDE_EFFECTS.contains(&import.top_package());
    }
    // A bare `import plugin` is how a package is asked to register itself.
    import.name.is_some() && !sources.iter().any(|text| has_side_effects(text))
}

/// The text of each of the project's files that an import may load.
fn project_sources(importer: &Utf8Path, import: &Import, modules: &Modules) -> Vec<String> {
    let module = import.module.trim_start_matches('.').replace('.', "/");
    let submodule =
        import.name.as_ref().map(|name| Utf8Path::new(&module).join(name).into_string());
    let mut endings = Vec::new();
    for name in submodule.into_iter().chain([module]).filter(|name| !name.is_empty()) {
        endings.extend([format!("{name}.py"), format!("{name}/__init__.py")]);
    }
    let is_from_stdlib = import.is_from_stdlib(modules);
    let mut sources = Vec::new();
    for path in modules.tree.files.keys() {
        // Only a file beside the importer can hide a module of the standard library.
        let is_in_reach = !is_from_stdlib || path.parent() == importer.parent();
        if is_in_reach && endings.iter().any(|ending| path.ends_with(ending)) {
            sources.extend((modules.read)(path));
        }
    }
    sources
}

fn imports(text: &str) -> Vec<Import> {
    let tree = SupportLang::Python.ast_grep(text);
    let mut found = Vec::new();
    for statement in tree.root().dfs().filter(is_import) {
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

/// Whether there is more to the module than imports and a docstring.
fn has_own_code(text: &str) -> bool {
    let is_own_code = |statement: Node| {
        let is_docstring = statement.text().starts_with(['"', '\'']);
        !statement.is_extra() && !statement.kind().contains("import") && !is_docstring
    };
    SupportLang::Python.ast_grep(text).root().named_children().any(is_own_code)
}

/// Whether importing the module may do more than define its own names.
fn has_side_effects(text: &str) -> bool {
    let tree = SupportLang::Python.ast_grep(text);
    tree.root().named_children().any(|statement| statement_has_side_effects(&statement))
}

fn statement_has_side_effects(statement: &Node) -> bool {
    let harmless_bases = regex!(
        r"^\(((\w+\.)?(\w*(Error|Exception|Enum|Dict|Tuple)|Protocol|ABC|object|str|int),? ?)*\)$"
    );
    match &*statement.kind() {
        "function_definition" => false,
        "if_statement" if statement.text().starts_with("if __name__") => false,
        // A base class may keep a register of its subclasses.
        "class_definition" => statement
            .field("superclasses")
            .is_some_and(|bases| !harmless_bases.is_match(&bases.text())),
        "decorated_definition" => statement
            .children()
            .any(|child| child.kind() == "decorator" && !is_harmless_call(&child)),
        _ => statement.dfs().any(|node| match &*node.kind() {
            "call" => !is_harmless_call(&node),
            "assignment" => node
                .field("left")
                .is_some_and(|left| matches!(&*left.kind(), "attribute" | "subscript")),
            _ => false,
        }),
    }
}

fn is_harmless_call(call_or_decorator: &Node) -> bool {
    let harmless = regex!(
        r"(?x) ^@?(\w+\.)?
        ( dataclass | cache | lru_cache | contextmanager | overload | final | getLogger | compile
        | TypeVar | NewType | namedtuple | Path | frozenset | set | dict | list | tuple )\b"
    );
    harmless.is_match(&call_or_decorator.text())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::{Entry, Hash, Tree};

    #[rstest]
    #[case("import os", "x = 1", true, true)]
    #[case("import os", "", false, true)]
    #[case("import os.path", "x = 1", false, true)]
    #[case("import readline", "x = 1", false, true)]
    #[case("import plugin", "x = 1", false, true)]
    #[case("from requests import get", "x = 1", true, true)]
    #[case("from app.calm import A", "x = 1", true, true)]
    #[case("import app.calm", "x = 1", false, true)]
    #[case("import app.active", "x = 1", false, false)]
    #[case("from . import active", "x = 1", false, false)]
    fn an_import_that_may_have_side_effects_is_neither_removed_nor_moved(
        #[case] import: &str,
        #[case] rest: &str,
        #[case] is_removable: bool,
        #[case] is_movable: bool,
    ) {
        let entry = Entry { hash: Hash::of(""), role: Role::Source };
        let files = ["src/app/calm.py", "src/app/active.py"].map(|path| (path.into(), entry));
        let read = |path: &Utf8Path| match path.file_name() {
            Some("calm.py") => Some("'doc'\nX = 1\n@dataclass\nclass A: pass\n".to_owned()),
            _ => Some("@app.route('/')\ndef f(): pass\n".to_owned()),
        };
        let modules = Modules {
            tree: &Tree::new("/p".into(), files.into()),
            stdlib: &["os".into(), "readline".into()],
            read: &read,
        };
        let path = Utf8Path::new("src/app/main.py");
        let before = &format!("{import}\n{rest}");
        let removal =
            ImportRemoval { path, role: Role::Source, before, after: rest, lost_names: [].into() };
        assert_eq!(can_remove(&removal, &modules), is_removable);
        assert_eq!(can_reorder(path, before, &modules), is_movable);
    }
}
