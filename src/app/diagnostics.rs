//! The findings in a few files, with no test run.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use crate::gates::{self, MeasureRequest, Measurer};
use crate::model::{Error, OwnCheckRules, Policy, Severity, ToolSettings, Verdict, gate_names};
use crate::project::Context;

pub struct FileDiagnostics {
    /// Its findings are only those in the files, down to the threshold.
    pub verdict: Verdict,
    /// The files that are code, and that no tool has checked.
    pub unchecked_code: Vec<Utf8PathBuf>,
    /// The other files that no tool has checked.
    pub unchecked_others: Vec<Utf8PathBuf>,
}

pub async fn diagnose(
    cx: &Context,
    measurer: &dyn Measurer,
    files: &BTreeSet<Utf8PathBuf>,
    policy: &Policy,
    tool_settings: ToolSettings,
    threshold: Severity,
) -> Result<FileDiagnostics, Error> {
    // There is no baseline here, so old findings count like new ones.
    let own_checks = policy.own_checks.map(|rules| OwnCheckRules {
        is_on: false,
        counts_old_findings: true,
        ..rules
    });
    let policy = Policy {
        errors: true,
        own_checks,
        warnings: threshold == Severity::Warning,
        ..Policy::default()
    };
    let request = MeasureRequest {
        policy,
        tool_settings,
        only: Some(files.clone()),
        ..MeasureRequest::default()
    };
    let mut measurement = measurer.measure(cx, &request).await?;
    let mut verdict = gates::verdict(&mut measurement, &request.policy);
    verdict.findings.retain(|finding| {
        finding.gate != gate_names::ADVICE
            && finding.severity <= threshold
            && finding.path.as_ref().is_some_and(|path| files.contains(path))
    });

    let answers = || measurement.diagnostics.iter().flat_map(|reading| &reading.outcome);
    let has_obstacle = !verdict.obstacles().is_empty();
    let unchecked = files
        .iter()
        .filter(|path| has_obstacle || answers().all(|found| !found.checked.contains(*path)));
    let is_code =
        |path: &Utf8PathBuf| measurement.tree.role(path).is_some_and(|role| role.is_code());
    let (unchecked_code, unchecked_others) = unchecked.cloned().partition(is_code);
    Ok(FileDiagnostics { verdict, unchecked_code, unchecked_others })
}
