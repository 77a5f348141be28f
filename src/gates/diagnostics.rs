//! The `errors` and `warnings` gates, which share the checkers' findings.

use std::collections::BTreeMap;

use async_trait::async_trait;
use camino::Utf8PathBuf;

use super::evidence::{Evidence, deferred, off, with_action};
use super::gate::{Gate, Stage, turned_off};
use super::left_out;
use super::request::Probe;
use crate::config::catalog::{Advice, LanguageSpec};
use crate::model::gate_names::{ADVICE, ERRORS, WARNINGS};
use crate::model::{Diagnostics, Finding, Measurement, Policy, Role, Severity, Tree, Verdict};
use crate::text;
use crate::tools::diagnose;

const ONLY_SUSPECTS: &str = "Only the edited files, the files that use what changed in them, and \
    those that had findings were checked. The others are deferred.";

pub struct DiagnosticsGate;

#[async_trait(?Send)]
impl Gate for DiagnosticsGate {
    fn stage(&self) -> Stage {
        Stage::Static
    }

    async fn collect(&self, probe: Probe<'_>, measurement: &mut Measurement) {
        let Probe { cx, request, tree, packages, checkers, .. } = probe;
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
        let readings = measurement.diagnostics.iter().chain(&measurement.comparison.left_out);
        let evidence = Evidence::of(readings, measurement);
        let results: Vec<&Diagnostics> =
            evidence.measured.iter().map(|(_, found)| *found).collect();
        let is_advice =
            |finding: &&Finding| finding.severity == Severity::Error && !policy.is_error(finding);
        let (advice, counted): (Vec<_>, Vec<_>) =
            results.iter().flat_map(|found| &found.findings).partition(is_advice);
        let mut findings = without_duplicates(counted.into_iter());
        findings.retain(|finding| finding.severity == Severity::Error || !policy.hide_warnings);
        findings.sort_by_cached_key(|finding| {
            (finding.severity, urgency(finding), finding.path.clone(), finding.line, finding.column)
        });

        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        let warnings = findings.len() - errors;
        let is_partial = measurement.has_partial_checks;
        let report = |name: &str, is_on: bool, count: usize, noun: &str| {
            if is_partial && is_on && count == 0 {
                return deferred(name);
            }
            evidence.report(name, is_on, count > 0, text::count(count, noun))
        };
        verdict.gates.push(report(ERRORS, policy.errors, errors, "error"));
        verdict.gates.push(report(WARNINGS, policy.warnings, warnings, "warning"));
        // A count of zero means nothing unless every checker answered for every file.
        let is_whole = evidence.is_complete() && !is_partial;
        if errors > 0 || is_whole {
            verdict.errors = Some(errors);
        }
        // The files of the last round's warnings are checked again only if those fail the gate.
        let has_warnings = warnings > 0 && (policy.warnings || !is_partial);
        if (has_warnings || is_whole) && !policy.hide_warnings {
            verdict.warnings = Some(warnings);
        }
        if is_partial && errors + warnings > 0 {
            verdict.notes.push(ONLY_SUSPECTS.into());
        }

        // The `checks` gate lists the warnings that fail it, and counts the old ones.
        let is_for_checks = |finding: &Finding| {
            policy.fails_lint(&Finding {
                is_new: true,
                standing: finding.standing,
                ..Finding::default()
            })
        };
        findings.retain(|finding| policy.warnings || !is_for_checks(finding));
        for finding in findings {
            let gate = if finding.severity == Severity::Error { ERRORS } else { WARNINGS };
            verdict.findings.push(with_action(gate, finding));
        }
        verdict.advice = advice.len();
        for finding in advice.into_iter().filter(|finding| finding.is_new && !policy.hide_warnings)
        {
            verdict.findings.push(with_action(
                ADVICE,
                Finding { severity: Severity::Warning, ..finding.clone() },
            ));
        }
        verdict.tools.extend(evidence.tools());
        verdict.notes.extend(results.iter().flat_map(|found| found.notes.clone()));
        verdict.set_aside = set_aside(&measurement.tree);
        let is_still_unchecked =
            |path: &Utf8PathBuf| !results.iter().any(|found| found.checked.contains(path));
        verdict.unchecked =
            left_out::unchecked(measurement).into_iter().filter(is_still_unchecked).collect();
    }

    fn loosenings(&self, old: &Policy, new: &Policy) -> Vec<String> {
        let mut found = turned_off(ERRORS, old.errors, new.errors);
        found.extend(turned_off(WARNINGS, old.warnings, new.warnings));
        if let (Some(was), Some(is)) = (old.own_checks, new.own_checks)
            && new.errors
            && was.counts_every_error
            && !is.counts_every_error
        {
            found.push("stops counting every error in the gates".into());
        }
        found
    }
}

/// The vendored, generated and excluded code, and any other repository.
fn set_aside(tree: &Tree) -> Vec<Utf8PathBuf> {
    let mut paths = Vec::new();
    for (path, role) in tree.under("".into()) {
        let is_repository = path.as_str().ends_with('/');
        if role == Role::Foreign && (LanguageSpec::of(path).is_some() || is_repository) {
            paths.push(path.to_owned());
        }
    }
    paths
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
        let Some(kind) = Advice::kind_of(finding).or(finding.code.as_deref()) else { return true };
        // Each parser has its own idea of the line that a syntax error is on.
        let line = if kind == "syntax" { None } else { finding.line };
        **first_tool.entry((kind, &finding.path, line)).or_insert(&finding.source) == finding.source
    });
    findings.into_iter().cloned().collect()
}
