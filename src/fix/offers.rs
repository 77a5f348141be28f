//! The fixes that a file's findings come with or call for, each as a step.

use camino::Utf8Path;

use super::{Modules, is_safe_removal};
use crate::config::catalog::Advice;
use crate::model::{Finding, Fix, FixKind, FixStep, Role, ToolSettings};
use crate::syntax::{declared, rewrites};
use crate::text::{self, apply_edits, regex};

/// A file as it was measured.
pub struct CheckedFile<'a> {
    pub path: &'a Utf8Path,
    pub role: Role,
    pub text: &'a str,
    pub findings: Vec<&'a Finding>,
    pub modules: &'a Modules<'a>,
}

/// Whatever is not of a safe kind is `Kind::Suggested`, and needs a person's yes.
pub fn offers(file: &CheckedFile, tool_settings: &ToolSettings) -> Vec<(FixStep, Fix)> {
    let step = |kind, title: String| FixStep { kind, path: file.path.to_owned(), title };
    let mut offers = Vec::new();
    for finding in &file.findings {
        let Some(fix) = finding.fix.clone().or_else(|| script_import(file, finding)) else {
            continue;
        };
        let Some(after) =
            apply_edits(file.text, &fix.edits).filter(|after| !adds_suppression(file, after))
        else {
            continue;
        };
        let is_import = Advice::kind_of(finding) == Some("unused-import") || finding.fix.is_none();
        let is_rule = finding.source == "ast-grep"
            && tool_settings.rules.as_ref().is_some_and(|rules| rules.auto_fix);
        let line = finding.snippet.as_deref().unwrap_or_default().trim();
        let step = match Advice::kind_of(finding) {
            _ if is_import
                && fix.is_certain
                && is_safe_removal(file.path, file.role, file.text, &after, Some(file.modules)) =>
            {
                step(
                    FixKind::UnusedImport,
                    format!("removed an unused import ({})", finding.quoted().unwrap_or(line)),
                )
            }
            Some("annotation") if file.role != Role::Test && is_plain_annotation(&fix) => {
                step(FixKind::Annotation, annotated(finding.quoted().unwrap_or(line)))
            }
            Some("import-order") => continue,
            _ if is_rule && file.role != Role::Test => step(FixKind::Rule, fix.title.clone()),
            _ => step(FixKind::Suggested, format!("{} ({})", fix.title, text::clip(line, 60))),
        };
        offers.push((step, fix));
    }
    let is_asked = |line: u32| {
        file.findings.iter().any(|finding| {
            finding.line == Some(line)
                && finding.fix.is_none()
                && Advice::kind_of(finding) == Some("annotation")
        })
    };
    let plain = rewrites::return_types(file.path, file.text).into_iter().filter(|(_, line, _)| {
        file.role != Role::Test && (tool_settings.annotate || is_asked(*line))
    });
    offers.extend(plain.map(|(name, _, edit)| {
        (
            step(FixKind::Annotation, annotated(&name)),
            Fix { title: String::new(), edits: vec![edit], is_certain: true },
        )
    }));
    offers
}

fn annotated(name: &str) -> String {
    format!("wrote the return type of {name}")
}

pub fn is_plain_annotation(fix: &Fix) -> bool {
    matches!(&fix.edits[..], [edit] if edit.start == edit.end && regex!(r"^ ?-> ?(None|int|float|str|bytes|bool)$").is_match(&edit.text))
}

/// JavaScript's checkers name an unused import, and leave it at that.
fn script_import(file: &CheckedFile, finding: &Finding) -> Option<Fix> {
    Advice::kind_of(finding)
        .filter(|kind| kind.starts_with("unused") && file.path.extension() != Some("py"))?;
    let at_column = || {
        let rest: String =
            finding.snippet.as_ref()?.chars().skip(finding.column? as usize - 1).collect();
        Some(regex!(r"^[\w$]+").find(&rest)?.as_str().to_owned())
    };
    let name =
        finding.quoted().map(str::to_owned).or_else(at_column).filter(|name| name != "import");
    let edit = rewrites::remove_import(file.path, file.text, finding.line?, name.as_deref())?;
    Some(Fix { title: "Remove the import".into(), edits: vec![edit], is_certain: true })
}

fn adds_suppression(file: &CheckedFile, after: &str) -> bool {
    declared::suppressions(file.path, after).len()
        > declared::suppressions(file.path, file.text).len()
}
