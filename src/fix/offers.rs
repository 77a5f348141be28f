//! The fixes that a file's findings come with or call for, each as a step.

use super::draft::CheckedFile;
use super::safety::{is_safe_removal, is_simple_annotation};
use crate::config::catalog::Advice;
use crate::languages;
use crate::model::{Finding, Fix, FixKind, FixStep, Role, ToolSettings};
use crate::syntax::SourceFile;
use crate::text::{self, apply_edits, regex};

/// A fix that is not of a safe kind is `FixKind::Suggested`, and needs a person's yes.
pub fn offers(file: &CheckedFile, tool_settings: &ToolSettings) -> Vec<(FixStep, Fix)> {
    let source = languages::parse(file.path, file.text);
    let mut offers = Vec::new();
    for finding in &file.findings {
        let fix = finding.fix.clone().or_else(|| import_removal(source.as_ref()?, finding));
        if let Some(fix) = fix
            && let Some(step) = classify(file, finding, &fix, tool_settings)
        {
            offers.push((step, fix));
        }
    }
    if let Some(source) = &source
        && file.role != Role::Test
    {
        for missing in source.syntax.missing_return_types(file.path, &source.root()) {
            if tool_settings.annotate || asks_for_annotation(file, missing.line) {
                let fix = Fix { title: String::new(), edits: vec![missing.edit], is_certain: true };
                offers.push((annotation_step(file, &missing.function), fix));
            }
        }
    }
    offers
}

/// Decides what kind of step a finding's fix is. Returns `None` for one that is never offered.
fn classify(
    file: &CheckedFile,
    finding: &Finding,
    fix: &Fix,
    tool_settings: &ToolSettings,
) -> Option<FixStep> {
    let kind = Advice::kind_of(finding);
    let after = apply_edits(file.text, &fix.edits)?;
    // Imports are sorted once, for the whole file, after the other fixes.
    if kind == Some("import-order")
        || suppression_count(file, &after) > suppression_count(file, file.text)
    {
        return None;
    }
    let line = finding.snippet.as_deref().unwrap_or_default().trim();
    let subject = finding.quoted().unwrap_or(line);
    let removes_import = kind == Some("unused-import") || finding.fix.is_none();
    if removes_import && fix.is_certain && is_safe_removal(file, file.text, &after) {
        return Some(step(
            file,
            FixKind::UnusedImport,
            format!("removed an unused import ({subject})"),
        ));
    }
    if file.role != Role::Test {
        if kind == Some("annotation") && is_simple_annotation(file.path, fix) {
            return Some(annotation_step(file, subject));
        }
        let trusts_rules = tool_settings.rules.as_ref().is_some_and(|rules| rules.auto_fix);
        if finding.source == "ast-grep" && trusts_rules {
            return Some(step(file, FixKind::Rule, fix.title.clone()));
        }
    }
    Some(step(file, FixKind::Suggested, format!("{} ({})", fix.title, text::clip(line, 60))))
}

fn step(file: &CheckedFile, kind: FixKind, title: String) -> FixStep {
    FixStep { kind, path: file.path.to_owned(), title }
}

fn annotation_step(file: &CheckedFile, function: &str) -> FixStep {
    step(file, FixKind::Annotation, format!("wrote the return type of {function}"))
}

/// Whether a checker wants a return type on this line, and has not offered one itself.
fn asks_for_annotation(file: &CheckedFile, line: u32) -> bool {
    file.findings.iter().any(|finding| {
        finding.line == Some(line)
            && finding.fix.is_none()
            && Advice::kind_of(finding) == Some("annotation")
    })
}

/// Some checkers name an unused import, and offer no fix for it.
fn import_removal(source: &SourceFile, finding: &Finding) -> Option<Fix> {
    if !Advice::kind_of(finding)?.starts_with("unused") {
        return None;
    }
    let name = finding.quoted().map(str::to_owned).or_else(|| word_at_column(finding));
    // A finding at the keyword is about the whole import.
    let name = name.as_deref().filter(|name| *name != "import");
    let edit = source.syntax.remove_import(&source.root(), source.text, finding.line?, name)?;
    Some(Fix { title: "Remove the import".into(), edits: vec![edit], is_certain: true })
}

fn word_at_column(finding: &Finding) -> Option<String> {
    let skipped = finding.column?.saturating_sub(1) as usize;
    let rest: String = finding.snippet.as_ref()?.chars().skip(skipped).collect();
    Some(regex!(r"^[\w$]+").find(&rest)?.as_str().to_owned())
}

fn suppression_count(file: &CheckedFile, text: &str) -> usize {
    languages::parse(file.path, text).map_or(0, |source| source.suppressions().len())
}
