//! The `errors` and `warnings` gates, which share the checkers' findings.

use std::collections::BTreeMap;

use async_trait::async_trait;

use super::evidence::{Evidence, off};
use super::gate::{Gate, Stage, turned_off};
use super::request::Probe;
use crate::config::catalog::{Advice, LanguageSpec};
use crate::model::gate_names::{ERRORS, WARNINGS};
use crate::model::{Diagnostics, Finding, Measurement, Policy, Role, Severity, Tree, Verdict};
use crate::text;
use crate::tools::diagnose;

pub struct DiagnosticsGate;

#[async_trait(?Send)]
impl Gate for DiagnosticsGate {
    fn stage(&self) -> Stage {
        Stage::Static
    }

    async fn collect(&self, probe: Probe<'_>, measurement: &mut Measurement) {
        let Probe { cx, request, tree, packages, checkers } = probe;
        if request.policy.needs_diagnostics() {
            measurement.diagnostics =
                diagnose::all(checkers, cx, tree, packages, &request.tool_settings).await;
        }
    }

    fn judge(&self, measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
        if !policy.needs_diagnostics() {
            verdict.gates.extend([off(ERRORS), off(WARNINGS)]);
            return;
        }
        let evidence = Evidence::of(&measurement.diagnostics, measurement);
        let results: Vec<&Diagnostics> =
            evidence.measured.iter().map(|(_, found)| *found).collect();
        let mut findings = without_duplicates(results.iter().flat_map(|found| &found.findings));
        findings.retain(|finding| finding.severity == Severity::Error || !policy.hide_warnings);
        findings.sort_by_cached_key(|finding| {
            (finding.severity, urgency(finding), finding.path.clone(), finding.line, finding.column)
        });

        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        let warnings = findings.len() - errors;
        verdict.gates.push(evidence.report(
            ERRORS,
            policy.errors,
            errors > 0,
            text::count(errors, "error"),
        ));
        verdict.gates.push(evidence.report(
            WARNINGS,
            policy.warnings,
            warnings > 0,
            text::count(warnings, "warning"),
        ));
        // A count of zero means nothing unless every checker answered.
        if errors > 0 || evidence.is_complete() {
            verdict.errors = Some(errors);
        }
        if (warnings > 0 || evidence.is_complete()) && !policy.hide_warnings {
            verdict.warnings = Some(warnings);
        }

        verdict.findings.extend(findings.into_iter().map(with_advice));
        verdict.tools.extend(evidence.tools());
        verdict.notes.extend(results.iter().flat_map(|found| found.notes.clone()));
        list_files_left_out(&measurement.tree, &results, evidence.is_complete(), verdict);
    }

    fn loosenings(&self, old: &Policy, new: &Policy) -> Vec<String> {
        [
            turned_off(ERRORS, old.errors, new.errors),
            turned_off(WARNINGS, old.warnings, new.warnings),
        ]
        .concat()
    }
}

fn list_files_left_out(
    tree: &Tree,
    results: &[&Diagnostics],
    is_complete: bool,
    verdict: &mut Verdict,
) {
    for (path, role) in tree.under("".into()) {
        let is_in_known_language = LanguageSpec::of(path).is_some();
        let is_repository = path.as_str().ends_with('/');
        if role == Role::Foreign && (is_in_known_language || is_repository) {
            verdict.set_aside.push(path.to_owned());
        }
        if is_complete
            && role.is_code()
            && is_in_known_language
            && !results.iter().any(|found| found.checked.contains(path))
        {
            verdict.unchecked.push(path.to_owned());
        }
    }
}

/// The kinds of fault that cause others come first.
fn urgency(finding: &Finding) -> usize {
    const CAUSES: [&str; 4] = ["build", "syntax", "import", "undefined"];
    let kind = Advice::kind_of(finding);
    CAUSES.iter().position(|cause| Some(*cause) == kind).unwrap_or(CAUSES.len())
}

/// If two tools report one kind of fault on one line, only the findings of one are kept: the more
/// severe, or else the first.
fn without_duplicates<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<Finding> {
    let mut findings: Vec<&Finding> = findings.collect();
    findings.sort_by_key(|finding| finding.severity);
    let mut first_tool = BTreeMap::new();
    findings.retain(|finding| {
        let Some(kind) = Advice::kind_of(finding) else { return true };
        // Each parser has its own idea of the line that a syntax error is on.
        let line = if kind == "syntax" { None } else { finding.line };
        **first_tool.entry((kind, &finding.path, line)).or_insert(&finding.source) == finding.source
    });
    findings.into_iter().cloned().collect()
}

fn with_advice(finding: Finding) -> Finding {
    let gate = if finding.severity == Severity::Error { ERRORS } else { WARNINGS };
    let action = match (&finding.action, Advice::find(finding.code.as_deref())) {
        (Some(own), _) => text::sentence(own),
        (None, Some((_, advice))) => advice.action.clone(),
        (None, None) => "Change the code so that this no longer holds.".to_owned(),
    };
    Finding { gate: gate.into(), action: Some(action), ..finding }
}
