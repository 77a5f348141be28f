//! From findings and fixes to the protocol's types. Columns are in UTF-16 units.

use camino::Utf8PathBuf;
use tower_lsp::lsp_types::*;

use crate::fix::Draft;
use crate::model::{Finding, Severity};
use crate::text::{self, BOM, Encoding, LineIndex};

const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.moai-loop");

pub fn path(uri: &Url) -> Option<Utf8PathBuf> {
    uri.to_file_path().ok()?.try_into().ok()
}

/// A finding with no column is marked from the first word of its line to the end of `last_line`.
pub fn diagnostic(finding: &Finding, last_line: Option<u32>, source: &LineIndex) -> Diagnostic {
    let first = finding.line.unwrap_or(1).saturating_sub(1);
    let last = last_line.map_or(first, |line| line.saturating_sub(1));
    let at = |line: u32, characters: usize| {
        let units: usize = source.line(line).chars().take(characters).map(char::len_utf16).sum();
        Position::new(line, units as u32)
    };
    let indent = source.line(first).chars().take_while(|c| c.is_whitespace()).count();
    let column = |column: Option<u32>| column.map(|column| column.saturating_sub(1) as usize);
    let test = finding.test.as_ref().map(|test| format!("{test} failed: ")).unwrap_or_default();
    Diagnostic {
        range: Range::new(
            at(first, column(finding.column).unwrap_or(indent)),
            at(last, column(finding.end_column).unwrap_or(usize::MAX)),
        ),
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        }),
        code: Some(NumberOrString::String(finding.code.clone().unwrap_or(finding.gate.clone()))),
        source: Some("moai-loop".into()),
        message: test + &finding.message,
        ..Diagnostic::default()
    }
}

/// The kind to answer with, if the editor wants either of ours.
pub fn wanted_kind(only: Option<Vec<CodeActionKind>>) -> Option<CodeActionKind> {
    let is_wanted = |kind: &CodeActionKind| {
        only.as_ref()
            .is_none_or(|only| only.iter().any(|wanted| kind.as_str().starts_with(wanted.as_str())))
    };
    [CodeActionKind::QUICKFIX, FIX_ALL].into_iter().find(is_wanted)
}

/// Returns `None` if the editor's buffer is not the text that the fixes were made for.
pub fn action(
    draft: &Draft,
    buffer: Option<&String>,
    uri: Url,
    kind: CodeActionKind,
) -> Option<CodeAction> {
    let old = draft.original.trim_start_matches(BOM);
    if buffer.is_some_and(|buffer| buffer.trim_start_matches(BOM).lines().ne(old.lines())) {
        return None;
    }
    let diff = similar::TextDiff::from_lines(old, &draft.text);
    let index = LineIndex::new(old);
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = draft.text.split_inclusive('\n').collect();
    let at = |line: usize| {
        let (line, character) =
            index.position(old_lines[..line.min(old_lines.len())].concat().len(), Encoding::Utf16);
        Position::new(line, character)
    };
    let changes = diff.ops().iter().filter(|op| op.tag() != similar::DiffTag::Equal);
    let edit = |op: &similar::DiffOp| {
        Some(TextEdit::new(
            Range::new(at(op.old_range().start), at(op.old_range().end)),
            new_lines.get(op.new_range())?.concat(),
        ))
    };
    // An editor takes a lone carriage return for the end of a line, and would number lines
    // differently.
    if old.replace("\r\n", "").contains('\r') {
        return None;
    }
    let edits = changes.map(edit).collect::<Option<_>>()?;
    Some(CodeAction {
        title: format!("moai-loop: {}", text::list(draft.steps.iter().map(|step| &step.title), 3)),
        kind: Some(kind),
        edit: Some(WorkspaceEdit::new([(uri, edits)].into())),
        ..CodeAction::default()
    })
}
