//! The tests that a file declares.

use std::collections::BTreeSet;
use std::ops::Range;

use super::file::SourceFile;
use super::node::{Node, calls_in, first_line, literals_in, squash};
use crate::model::Hash;

#[derive(Clone, Debug)]
pub struct DeclaredTest {
    pub name: String,
    pub line: u32,
    /// A hash of everything but the test's name, comments and layout. Loops store it.
    pub body: Hash,
    pub text: String,
    pub range: Range<usize>,
    /// The attributes that stand ahead of it, outside `text`.
    pub attributes: String,
    /// Its numbers and strings, apart from its title.
    pub literals: BTreeSet<String>,
    pub calls: BTreeSet<String>,
    /// Whether its code or its attributes may have the runner skip it.
    pub may_skip: bool,
}

impl DeclaredTest {
    /// Whether `other` is this test under any name, perhaps with more lines.
    pub fn is_contained_in(&self, other: &Self) -> bool {
        if self.body == other.body {
            return true;
        }
        let mut lines: Vec<String> =
            self.text.lines().filter(|line| !line.contains(&self.name)).map(squash).collect();
        // A line that only closes a block would be found anywhere.
        lines.retain(|line| line.len() > 2);
        let other_code = squash(&other.text);
        !lines.is_empty() && lines.iter().all(|line| other_code.contains(line))
    }
}

impl SourceFile<'_> {
    pub fn tests(&self) -> Vec<DeclaredTest> {
        self.root().dfs().filter_map(|node| self.test_at(&node)).collect()
    }

    /// The first test whose name is wanted. It is far cheaper than listing them all.
    pub fn find_test(&self, is_wanted: impl Fn(&str) -> bool) -> Option<DeclaredTest> {
        let has_wanted_name = |node: &Node| {
            self.syntax.test_name(node).is_some_and(|name| is_wanted(&unquoted(&name)))
        };
        self.test_at(&self.root().dfs().find(has_wanted_name)?)
    }

    fn test_at(&self, declaration: &Node) -> Option<DeclaredTest> {
        let name = self.syntax.test_name(declaration)?;
        let whole = self.syntax.whole_test(declaration);
        let attributes = self.syntax.test_attributes(declaration);
        let mut code = attributes.clone();
        // Asking a node for its ancestors takes as long as the file has tests, so it is avoided.
        let mut end_of_comment = 0;
        for node in whole.dfs() {
            let Range { start, end } = node.range();
            if node.is_extra() {
                end_of_comment = end_of_comment.max(end);
            }
            if node.is_leaf() && start >= end_of_comment && !name.range().contains(&start) {
                code += &node.text();
            }
        }
        let name = unquoted(&name);
        let mut literals = literals_in(&whole);
        literals.remove(&name);
        Some(DeclaredTest {
            name,
            literals,
            calls: calls_in(&whole),
            range: whole.range(),
            line: first_line(declaration),
            // A function that is moved into a class gains `self`, and is still the same test.
            body: Hash::of(squash(&code).replace("self", "")),
            may_skip: self.syntax.may_skip(&format!("{attributes}{}", whole.text())),
            text: whole.text().into_owned(),
            attributes,
        })
    }
}
fn unquoted(name: &Node) -> String {
    name.text().trim_matches(['"', '\'', '`']).to_owned()
}
