//! What a language has to say about its own syntax trees.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use ast_grep_core::AstGrep;
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use ast_grep_language::SupportLang;
use camino::Utf8Path;

use super::node::Node;
use super::patterns::Patterns;
use crate::model::{Role, Tree};
use crate::text::{Edit, regex};

/// A method that has a default describes something that not every language has.
pub trait Syntax: Sync {
    /// Each file extension, with its grammar. A grammar must be a feature of `ast-grep-language`
    /// in `Cargo.toml`, or parsing panics.
    fn grammars(&self) -> &'static [(&'static str, SupportLang)];

    /// Whether a statement does something when it is reached, as a type or a docstring does not.
    fn is_executable(&self, _statement: &Node) -> bool {
        true
    }

    /// If the node declares a test, returns the node that holds the test's name.
    fn test_name<'a>(&self, node: &Node<'a>) -> Option<Node<'a>>;

    /// Returns the test's declaration together with any decorators that wrap it.
    fn whole_test<'a>(&self, declaration: &Node<'a>) -> Node<'a> {
        declaration.clone()
    }

    /// The text of the attributes that stand ahead of a test, outside its own node.
    fn test_attributes(&self, _declaration: &Node) -> String {
        String::new()
    }

    /// Whether a test's code, with its attributes, may have the runner skip it.
    fn may_skip(&self, test: &str) -> bool {
        regex!(r"(?i)\b(skip|xfail|todo)").is_match(test)
    }

    /// Whether a runner may give one result for a whole program, and none for the tests in it.
    fn has_unreported_tests(&self) -> bool {
        false
    }

    /// Whether tests may stand in the same file as the code that they test.
    fn has_inline_tests(&self) -> bool {
        false
    }

    /// Separates a source file's own code from its inline tests.
    fn split_inline_tests(&self, _path: &Utf8Path, text: &str) -> InlineTests {
        InlineTests { code: text.to_owned(), tests: String::new() }
    }

    /// The lines of a source file that exist only for its tests.
    fn inline_test_lines(&self, _path: &Utf8Path, _text: &str) -> Vec<RangeInclusive<u32>> {
        Vec::new()
    }

    /// The documentation that holds examples which a runner may run, each with the name of what it
    /// documents.
    fn doctests(&self, _root: &Node) -> Vec<(String, Range<usize>)> {
        Vec::new()
    }

    /// The rules of the language's `patterns.yaml`.
    fn patterns(&self) -> &'static Patterns;

    /// It is `None` for a language that the mutation gate leaves alone.
    fn mutant_spelling(&self) -> Option<&'static MutantSpelling> {
        None
    }

    /// What a comment, an attribute or a decorator tells the language's tools to overlook.
    fn marker(&self, node: &Node) -> Marker;

    /// Whether the suppression `new` hides only part of what `old` did.
    fn is_narrower_marker(&self, _old: &str, _new: &str) -> bool {
        false
    }

    /// Only a language whose imports auto-fix may remove has to know them.
    fn is_import(&self, _node: &Node) -> bool {
        false
    }

    /// The names that an import brings into scope.
    fn bound_names(&self, _import: &Node) -> Vec<String> {
        Vec::new()
    }

    /// The words that may use an imported name although the syntax tree does not show it.
    fn hidden_uses(&self, _text: &str) -> Vec<String> {
        Vec::new()
    }

    /// Whether the removed imports were there for nothing but their names.
    fn can_remove_imports(&self, _removal: &ImportRemoval, _modules: &Modules) -> bool {
        true
    }

    /// Whether the order of the file's imports makes no difference to what it does.
    fn can_reorder_imports(&self, _path: &Utf8Path, _text: &str, _modules: &Modules) -> bool {
        true
    }

    /// Puts the imports of `after`, which a tool has rewritten, in the style that `before` had.
    fn restyle_imports(&self, _path: &Utf8Path, _before: &str, after: String) -> String {
        after
    }

    /// Takes `name` out of the import on `line`, or with no name takes out the whole import. It is
    /// for a language whose checkers report an unused import and offer no fix.
    fn remove_import(
        &self,
        _root: &Node,
        _text: &str,
        _line: u32,
        _name: Option<&str>,
    ) -> Option<Edit> {
        None
    }

    /// Finds each function that has no return type, and whose body makes a simple one certain.
    fn missing_return_types(&self, _path: &Utf8Path, _root: &Node) -> Vec<ReturnType> {
        Vec::new()
    }

    /// Whether a tool's insertion is a return type so simple that it needs no import.
    fn is_simple_return_type(&self, _inserted: &str) -> bool {
        false
    }

    /// Parses a file, unless its extension is not one of this language's.
    fn parse(&self, path: &Utf8Path, text: &str) -> Option<AstGrep<StrDoc<SupportLang>>> {
        Some(self.grammar(path)?.ast_grep(text))
    }

    fn grammar(&self, path: &Utf8Path) -> Option<SupportLang> {
        let extension = path.extension()?;
        let (_, grammar) = self.grammars().iter().find(|(known, _)| *known == extension)?;
        Some(*grammar)
    }
}

/// How one language writes what a mutant needs.
pub struct MutantSpelling {
    /// What negates a condition in parentheses.
    pub not: &'static str,
    /// A statement that does nothing.
    pub empty_statement: &'static str,
    /// What any function may return, in a language that has such a value.
    pub nothing: Option<&'static str>,
    /// An edit with which the program fails when it reaches an expression.
    pub crash_at: fn(&Node) -> Option<Edit>,
    /// Whether the tests after such a failure are not run, so that a probe cannot name them.
    pub crash_ends_run: bool,
}

pub struct InlineTests {
    pub code: String,
    pub tests: String,
}

/// The directives in one comment or attribute. The default has none.
#[derive(Default)]
pub struct Marker {
    /// The directives to checkers, such as `type: ignore[arg-type]`.
    pub for_checkers: Vec<String>,
    /// The directives to coverage tools, such as `pragma: no cover`.
    pub for_coverage: Vec<String>,
    /// Whether it reaches into the package's other files.
    pub covers_package: bool,
    /// Whether the checker fails if there is nothing to hide. A test can assert an error that way.
    pub expects_error: bool,
}

/// An edit that takes imports out of a file.
pub struct ImportRemoval<'a> {
    pub path: &'a Utf8Path,
    pub role: Role,
    pub before: &'a str,
    pub after: &'a str,
    /// The names that only the text before the edit binds.
    pub lost_names: BTreeSet<String>,
}

impl ImportRemoval<'_> {
    pub fn removed_lines(&self) -> impl Iterator<Item = &str> {
        self.before.lines().filter(|line| !self.after.lines().any(|kept| kept == *line))
    }
}

/// What is known about the modules that a file may import.
pub struct Modules<'a> {
    pub tree: &'a Tree,
    /// The modules of the language's standard library.
    pub stdlib: &'a [String],
    pub read: &'a dyn Fn(&Utf8Path) -> Option<String>,
}

/// A return type that can be added to a function.
pub struct ReturnType {
    pub function: String,
    pub line: u32,
    pub edit: Edit,
}
