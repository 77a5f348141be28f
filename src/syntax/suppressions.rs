//! The comments and attributes in a file that tell a tool to overlook something.

use std::ops::Range;

use super::file::SourceFile;
use super::language::Marker;
use super::node::{Node, first_line, matches_in, squash};
use crate::text::regex;

#[derive(Debug)]
pub struct Suppression {
    /// The directive, such as `type: ignore[arg-type]`.
    pub marker: String,
    pub line: u32,
    pub range: Range<usize>,
    /// The code on its line, or else on the next, without its layout.
    pub target: String,
    /// Whether it has its line to itself, which can widen its reach to the whole file.
    pub stands_alone: bool,
    pub hides_coverage: bool,
    /// Whether it reaches into the package's other files.
    pub covers_package: bool,
    /// Whether the checker fails if there is nothing to hide.
    pub expects_error: bool,
}

impl SourceFile<'_> {
    pub fn suppressions(&self) -> Vec<Suppression> {
        let code = self.without_comments();
        let mut found = Vec::new();
        for node in self.root().dfs() {
            let marker = self.marker_at(&node);
            if marker.for_checkers.is_empty() && marker.for_coverage.is_empty() {
                continue;
            }
            let range = node.range();
            let line_start = code[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
            let code_before = &code[line_start..range.start];
            let candidates = std::iter::once(code_before).chain(code[range.end..].lines());
            found.push(Suppression {
                line: first_line(&node),
                target: candidates.map(squash).find(|code| !code.is_empty()).unwrap_or_default(),
                stands_alone: code_before.trim().is_empty(),
                hides_coverage: !marker.for_coverage.is_empty(),
                covers_package: marker.covers_package,
                expects_error: marker.expects_error,
                marker: [marker.for_checkers, marker.for_coverage].concat().join(" "),
                range,
            });
        }
        found
    }

    /// Adds the directives that work in any language to the language's own.
    fn marker_at(&self, node: &Node) -> Marker {
        let mut marker = self.syntax.marker(node);
        if node.is_extra() && node.kind().ends_with("comment") {
            let text = node.text();
            marker.for_checkers.extend(matches_in(regex!("(?i)ast-grep-ignore.*"), &text));
            marker.for_coverage.extend(matches_in(regex!(r"(?i)LCOV_EXCL_\w+"), &text));
        }
        marker
    }
}
