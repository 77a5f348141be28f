//! A parsed source file, and the questions that read the same in every language.

use std::collections::BTreeSet;
use std::ops::Range;

use ast_grep_core::AstGrep;
use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_language::SupportLang;
use camino::Utf8Path;

use super::language::Syntax;
use super::node::{Node, blank, first_line, matches_in};

pub struct SourceFile<'a> {
    pub syntax: &'static dyn Syntax,
    pub text: &'a str,
    tree: AstGrep<StrDoc<SupportLang>>,
}

impl<'a> SourceFile<'a> {
    pub fn parse(syntax: &'static dyn Syntax, path: &Utf8Path, text: &'a str) -> Option<Self> {
        Some(Self { syntax, text, tree: syntax.parse(path, text)? })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root()
    }

    /// How many places do not parse. A grammar can lag behind its language, so this figure is fit
    /// to be compared with another, and not to be reported.
    pub fn syntax_errors(&self) -> usize {
        self.root().dfs().filter(|node| node.is_error() || node.is_missing()).count()
    }

    pub fn first_syntax_error(&self) -> Option<u32> {
        let root = self.root();
        let error = root.dfs().find(|node| node.is_error() || node.is_missing())?;
        Some(first_line(&error))
    }

    /// The lines on which statements start. They stand in for the executable lines of a file that
    /// no coverage tool saw.
    pub fn statement_lines(&self) -> BTreeSet<u32> {
        const BODIES: [&str; 7] = [
            "block",
            "statement_block",
            "statement_list",
            "compound_statement",
            "body_statement",
            "module",
            "program",
        ];
        let mut lines = BTreeSet::new();
        for body in self.root().dfs().filter(|node| BODIES.contains(&&*node.kind())) {
            for statement in body.named_children() {
                if !statement.is_extra() && self.syntax.is_executable(&statement) {
                    lines.insert(first_line(&statement));
                }
            }
        }
        lines
    }

    /// Where the comments are, in bytes.
    pub fn comments(&self) -> Vec<Range<usize>> {
        let root = self.root();
        let comments = root.dfs().filter(|node| node.kind().ends_with("comment"));
        comments.map(|comment| comment.range()).collect()
    }

    /// The text with spaces in place of its comments.
    pub fn without_comments(&self) -> String {
        let mut text = self.text.to_owned();
        for comment in self.comments() {
            blank(&mut text, comment);
        }
        text
    }

    /// Where the string literals and documentation comments are, in bytes.
    pub fn literals(&self) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for node in self.root().dfs().filter(Node::is_named) {
            let kind = node.kind();
            if crate::text::regex!(
                "string|heredoc|nowdoc|(^|_)text$|^(doc_comment|uninterpreted|regex|subshell)$"
            )
            .is_match(&kind)
            {
                ranges.push(node.range());
            }
        }
        ranges
    }

    /// Where each import is, with the names that it binds. A `require` at the top level counts.
    pub fn imports(&self) -> Vec<(Range<usize>, Vec<String>)> {
        let root = self.root();
        let mut imports = Vec::new();
        for node in root.dfs().filter(|node| self.syntax.is_import(node)) {
            imports.push((node.range(), self.syntax.bound_names(&node)));
        }
        for node in root.children().filter(|node| node.kind().ends_with("_declaration")) {
            if let Some((names, _)) = node.text().split_once("= require(") {
                imports.push((node.range(), matches_in(crate::text::regex!(r"[\w$]+"), names)));
            }
        }
        imports.sort_by_key(|(range, _)| range.start);
        imports
    }

    /// The names that the file's imports bind.
    pub fn imported_names(&self) -> BTreeSet<String> {
        let root = self.root();
        let imports = root.dfs().filter(|node| self.syntax.is_import(node));
        imports.flat_map(|import| self.syntax.bound_names(&import)).collect()
    }

    /// The words that could be uses of an imported name: each identifier outside the imports, and
    /// the content of each string.
    pub fn words_outside_imports(&self) -> BTreeSet<String> {
        let mut words = BTreeSet::from_iter(self.syntax.hidden_uses(self.text));
        for leaf in self.root().dfs().filter(Node::is_leaf) {
            let is_word = leaf.kind().ends_with("identifier") || leaf.kind() == "string_content";
            let is_member = leaf.prev().is_some_and(|before| before.kind() == ".");
            if is_word && !is_member && !leaf.ancestors().any(|node| self.syntax.is_import(&node)) {
                words.insert(leaf.text().into_owned());
            }
        }
        words
    }
}
