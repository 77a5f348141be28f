//! The tests that a file declares, and the comments and attributes in it that silence tools.

use std::ops::Range;

use camino::Utf8Path;

use super::{Node, first_line, parse};
use crate::model::Hash;
use crate::text::regex;

#[derive(Debug)]
pub struct DeclaredTest {
    pub name: String,
    pub line: u32,
    /// Of all but its name, comments and layout.
    pub body: Hash,
    pub text: String,
}

impl DeclaredTest {
    /// Whether `other` is this test under any name, perhaps with more lines.
    pub fn lives_in(&self, other: &Self) -> bool {
        let theirs = squash(&other.text);
        let mut lines = self
            .text
            .lines()
            .filter(|line| !line.contains(&self.name))
            .map(squash)
            .filter(|line| line.len() > 2)
            .peekable();
        self.body == other.body
            || (lines.peek().is_some() && lines.all(|line| theirs.contains(&line)))
    }
}

pub fn tests(path: &Utf8Path, text: &str) -> Vec<DeclaredTest> {
    let Some(tree) = parse(path, text) else { return Vec::new() };
    let declare = |node: Node| {
        let name = test_name(&node)?;
        let whole = node
            .parent()
            .filter(|parent| parent.kind() == "decorated_definition")
            .unwrap_or(node.clone());
        let attributes = node
            .prev_all()
            .take_while(|before| before.kind() == "attribute_item")
            .map(|before| before.text().into_owned());
        let is_code = |leaf: &Node| {
            leaf.is_leaf()
                && !name.range().contains(&leaf.range().start)
                && !leaf.ancestors().chain([leaf.clone()]).any(|n| n.is_extra())
        };
        let code: String = attributes
            .chain(whole.dfs().filter(is_code).map(|leaf| leaf.text().into_owned()))
            .collect();
        Some(DeclaredTest {
            name: name.text().trim_matches(['"', '\'', '`']).to_owned(),
            line: first_line(&node),
            body: Hash::of(squash(&code).replace("self", "")),
            text: whole.text().into_owned(),
        })
    };
    tree.root().dfs().filter_map(declare).collect()
}

fn test_name<'a>(node: &Node<'a>) -> Option<Node<'a>> {
    match &*node.kind() {
        "function_definition" => node.field("name").filter(|name| {
            name.text().starts_with("test")
                && !node.ancestors().any(|above| above.kind() == node.kind())
        }),
        "function_declaration" => node.field("name").filter(|name| {
            regex!("^Test[^a-z]").is_match(&name.text()) && name.text() != "TestMain"
        }),
        "function_item" => {
            let mut attributes = node
                .prev_all()
                .take_while(|before| before.kind() == "attribute_item" || before.is_extra());
            node.field("name").filter(|_| {
                attributes
                    .any(|attribute| regex!(r"^#\[(\w+::)*(rs)?test\b").is_match(&attribute.text()))
            })
        }
        "call_expression"
            if regex!(r"^x?(test|it)(\.(only|skip|concurrent|fails|failing))*$")
                .is_match(&node.field("function")?.text()) =>
        {
            node.field("arguments")?
                .named_children()
                .next()
                .filter(|title| title.kind() == "string")
        }
        _ => None,
    }
}

/// Code without what a formatter may change.
pub fn squash(code: &str) -> String {
    code.replace(|c: char| c.is_whitespace() || "\"',;()".contains(c), "")
}

pub fn comment_count(path: &Utf8Path, text: &str) -> usize {
    parse(path, text)
        .map_or(0, |tree| tree.root().dfs().filter(|node| node.kind().ends_with("comment")).count())
}

/// The text with its comments blanked.
pub fn without_comments(path: &Utf8Path, text: &str) -> String {
    let mut bare = text.to_owned();
    for comment in parse(path, text).iter().flat_map(|tree| {
        tree.root().dfs().filter(|node| node.kind().ends_with("comment")).collect::<Vec<_>>()
    }) {
        blank(&mut bare, comment.range());
    }
    bare
}

/// Turns a stretch into spaces, so that every other position stays.
pub fn blank(text: &mut String, range: Range<usize>) {
    let spaces: String =
        text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    text.replace_range(range, &spaces);
}

#[derive(Debug)]
pub struct Suppression {
    /// Such as `type: ignore[arg-type]`.
    pub marker: String,
    pub line: u32,
    pub range: Range<usize>,
    /// The code on its line, or else on the next, squashed.
    pub target: String,
    /// Whether it has its line to itself, which can widen its reach to the whole file.
    pub stands_alone: bool,
    pub hides_coverage: bool,
}

pub fn suppressions(path: &Utf8Path, text: &str) -> Vec<Suppression> {
    let Some(tree) = parse(path, text) else { return Vec::new() };
    let from_coverage = regex!(
        r"(?i)pragma:?\s*no\s*cover|(istanbul|c8|v8) ignore( \w+)?|node:coverage (ignore|disable)|coverage\(off\)|cfg\(not\((tarpaulin|coverage)|LCOV_EXCL_\w+"
    );
    let in_comment = regex!(
        r"(?i)\b(type|pyright|ty|pyrefly|mypy|ruff|flake8):\s*(ignore|noqa|basic|report|disable|allow|no-|file-ignore)[\w\[\]=, :-]*|\bnoqa\b(:[\s,A-Z0-9]*[0-9])?|@ts-(ignore|nocheck|expect-error)|^\W*eslint(-disable[\w-]*| [\w@/-]+:)[\w@/, -]*|biome-ignore\S* \S+|nolint\S*|lint:(file-)?ignore \S+|ast-grep-ignore.*|pylint:\s*disable\S*"
    );
    let in_attribute = regex!(r"(?s)^#!?\[.*\b(allow|expect|warn)\(.*|^@(\w+\.)?no_type_check\b");
    let bare = without_comments(path, text);
    let found = |node: Node| {
        let kind = node.kind();
        let written = node.text();
        let checker = match &*kind {
            "comment" | "line_comment" | "block_comment" => in_comment,
            "attribute_item" | "inner_attribute_item" | "decorator" => in_attribute,
            _ => return None,
        };
        let coverage = from_coverage.find(&written);
        let marker = checker
            .find_iter(&written)
            .chain(coverage)
            .map(|part| part.as_str().trim())
            .collect::<Vec<_>>()
            .join(" ");
        let line_start = text[..node.range().start].rfind('\n').map_or(0, |at| at + 1);
        let following = std::iter::once(&bare[line_start..node.range().start])
            .chain(bare[node.range().end..].lines());
        let target = following.map(squash).find(|code| !code.is_empty()).unwrap_or_default();
        (!marker.is_empty()).then(|| Suppression {
            marker,
            line: first_line(&node),
            range: node.range(),
            target,
            stands_alone: bare[line_start..node.range().start].trim().is_empty(),
            hides_coverage: coverage.is_some(),
        })
    };
    tree.root().dfs().filter_map(found).collect()
}
