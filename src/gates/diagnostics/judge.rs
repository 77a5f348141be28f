//! The `errors` and `warnings` gates.

use std::collections::BTreeMap;

use camino::Utf8Path;

use crate::config::catalog::{Advice, LanguageSpec};
use crate::gates::{Evidence, off};
use crate::model::{Finding, Measurement, Policy, Role, Severity, Verdict, gate_names};
use crate::text;

pub fn judge(measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
    if !policy.needs_diagnostics() {
        return verdict.gates.extend([off(gate_names::ERRORS), off(gate_names::WARNINGS)]);
    }
    let evidence = Evidence::of(&measurement.diagnostics, measurement);
    let readings = || evidence.measured.iter().map(|(_, diagnostics)| *diagnostics);
    let mut findings = distinct(readings().flat_map(|diagnostics| &diagnostics.findings));
    findings.retain(|finding| finding.severity == Severity::Error || !policy.hide_warnings);
    findings.sort_by_cached_key(|finding| {
        (finding.severity, urgency(finding), finding.path.clone(), finding.line, finding.column)
    });

    let mut tally = |name: &str, severity: Severity, enabled: bool, noun: &str| {
        let count = findings.iter().filter(|finding| finding.severity == severity).count();
        verdict.gates.push(evidence.gate(name, enabled, count > 0, text::count(count, noun)));
        (count > 0 || evidence.is_complete()).then_some(count)
    };
    let errors = tally(gate_names::ERRORS, Severity::Error, policy.errors, "error");
    let warnings = tally(gate_names::WARNINGS, Severity::Warning, policy.warnings, "warning");
    verdict.errors = errors;
    verdict.warnings = warnings.filter(|_| !policy.hide_warnings);
    verdict.findings.extend(findings.into_iter().map(with_advice));
    verdict.tools.extend(evidence.tools());
    verdict.notes.extend(readings().flat_map(|diagnostics| diagnostics.notes.clone()));

    let is_set_aside = |(path, role): &(&Utf8Path, Role)| {
        *role == Role::Foreign && (LanguageSpec::of(path).is_some() || path.as_str().ends_with('/'))
    };
    verdict.set_aside = measurement
        .tree
        .under("".into())
        .filter(is_set_aside)
        .map(|(path, _)| path.to_owned())
        .collect();
    if evidence.is_complete() {
        let files = measurement.tree.files.iter();
        verdict.unchecked = (files
            .filter(|(path, entry)| entry.role.is_code() && LanguageSpec::of(path).is_some()))
        .filter(|(path, _)| readings().all(|diagnostics| !diagnostics.checked.contains(*path)))
        .map(|(path, _)| path.clone())
        .collect();
    }
}

/// Faults that cause others come first; the rest keep the order of their files.
fn urgency(finding: &Finding) -> usize {
    const CAUSES: [&str; 4] = ["build", "syntax", "import", "undefined"];
    CAUSES.iter().position(|cause| Some(*cause) == Advice::kind_of(finding)).unwrap_or(CAUSES.len())
}

/// Where two tools report one kind of fault at one place, only one of them is heard: the more
/// severe, else the first. Each parser has its own idea of where a syntax error is.
fn distinct<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<Finding> {
    let mut findings: Vec<&Finding> = findings.collect();
    findings.sort_by_key(|finding| finding.severity);
    let mut heard = BTreeMap::new();
    findings.retain(|finding| {
        let Some(kind) = Advice::kind_of(finding) else { return true };
        let line = finding.line.filter(|_| kind != "syntax");
        **heard.entry((kind, &finding.path, line)).or_insert(&finding.source) == finding.source
    });
    findings.into_iter().cloned().collect()
}

fn with_advice(finding: Finding) -> Finding {
    let gate =
        if finding.severity == Severity::Error { gate_names::ERRORS } else { gate_names::WARNINGS };
    let from_table = || match Advice::find(finding.code.as_deref()) {
        Some((_, advice)) => advice.action.clone(),
        None => "Change the code so that this no longer holds.".to_owned(),
    };
    let action = finding.action.as_deref().map_or_else(from_table, text::sentence);
    Finding { gate: gate.into(), action: Some(action), ..finding }
}
