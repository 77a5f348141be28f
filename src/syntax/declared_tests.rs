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

    fn test_at(&self, declaration: &Node) -> Option<DeclaredTest> {
        let name = self.syntax.test_name(declaration)?;
        let whole = self.syntax.whole_test(declaration);
        let attributes = self.syntax.test_attributes(declaration);
        let mut code = attributes.clone();
        for leaf in whole.dfs().filter(Node::is_leaf) {
            let is_in_name = name.range().contains(&leaf.range().start);
            let is_in_comment = leaf.is_extra() || leaf.ancestors().any(|node| node.is_extra());
            if !is_in_name && !is_in_comment {
                code += &leaf.text();
            }
        }
        let name = name.text().trim_matches(['"', '\'', '`']).to_owned();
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
