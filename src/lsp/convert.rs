//! From the protocol's diagnostics and edits to the product's own.

use camino::Utf8Path;
use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Position, TextEdit};
use serde_json::Value;

use crate::model::{Finding, Fix, Severity};
use crate::text::{self, Edit, Encoding, LineIndex};

/// A file as one server saw it.
pub struct Source<'a> {
    server: &'a str,
    path: &'a Utf8Path,
    index: LineIndex<'a>,
    encoding: Encoding,
}

impl<'a> Source<'a> {
    pub fn new(server: &'a str, path: &'a Utf8Path, text: &'a str, encoding: Encoding) -> Self {
        Self { server, path, index: LineIndex::new(text), encoding }
    }

    /// Returns `None` for hints and information, which no gate counts.
    pub fn finding(&self, diagnostic: &Diagnostic) -> Option<Finding> {
        let severity = match diagnostic.severity {
            None | Some(DiagnosticSeverity::ERROR) => Severity::Error,
            Some(DiagnosticSeverity::WARNING) => Severity::Warning,
            Some(_) => return None,
        };
        let code = match &diagnostic.code {
            Some(NumberOrString::String(code)) => Some(code.clone()),
            Some(NumberOrString::Number(code)) if self.server.starts_with("typescript") => {
                Some(format!("TS{code}"))
            }
            Some(NumberOrString::Number(code)) => Some(code.to_string()),
            // pyright names a rule for everything but its syntax errors.
            None => (self.server.ends_with("pyright")
                || diagnostic.source.as_deref() == Some("syntax"))
            .then(|| "syntax".to_owned()),
        };
        let (message, help) = diagnostic
            .message
            .split_once("\n\nhelp: ")
            .map_or((&*diagnostic.message, None), |(message, help)| (message, help.lines().next()));
        let message = message.split("\ninfo: ").next().unwrap_or(message);
        let position = |at| self.index.position(self.offset(at), Encoding::Utf32);
        let (line, column) = position(diagnostic.range.start);
        let (end_line, end_column) = position(diagnostic.range.end);
        Some(Finding {
            severity,
            code,
            path: Some(self.path.to_owned()),
            line: Some(line + 1),
            column: Some(column + 1),
            end_column: (end_line == line).then_some(end_column + 1),
            action: help.map(text::plain),
            fix: diagnostic.data.as_ref().and_then(|data| self.attached_fix(data)),
            ..Finding::error(self.server, text::head(message))
        })
    }

    /// ruff sends each fix with its diagnostic, and prefers only those that it knows to be safe.
    fn attached_fix(&self, data: &Value) -> Option<Fix> {
        let edits = self.edits(data.get("edits")?).filter(|edits| !edits.is_empty())?;
        // Before version 0.12, ruff had the title in another place.
        let title = data["title"].as_str().or(data["kind"]["suggestion"].as_str())?.to_owned();
        Some(Fix { title, edits, is_certain: data["is_preferred"] != false })
    }

    pub fn edits(&self, edits: &Value) -> Option<Vec<Edit>> {
        let edits: Vec<TextEdit> = serde_json::from_value(edits.clone()).ok()?;
        let convert = |edit: TextEdit| Edit {
            start: self.offset(edit.range.start),
            end: self.offset(edit.range.end),
            text: edit.new_text,
        };
        Some(edits.into_iter().map(convert).collect())
    }

    fn offset(&self, at: Position) -> usize {
        self.index.offset(at.line, at.character, self.encoding)
    }
}
