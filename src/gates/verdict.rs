//! From a measurement to a verdict.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::gate::MAX_FINDINGS;
use super::table::GATES;
use super::{pending, since};
use crate::model::{Measurement, Policy, Role, Status, Tree, Verdict, gate_names};
use crate::sys::secrets;

/// A verdict that is fit to be shown and stored, with secrets masked.
pub fn verdict(measurement: &mut Measurement, policy: &Policy) -> Verdict {
    read_env_files(&measurement.tree);
    // A person approves a finding as it is shown, so that is how the gate must see it.
    if let Some(Ok(integrity)) = &mut measurement.comparison.integrity {
        for finding in &mut integrity.findings {
            finding.rewrite(&secrets::redact);
        }
    }
    let mut verdict = judge(measurement, policy);
    verdict.rewrite(&secrets::redact);
    verdict
}

/// This is a pure function: the same measurement and policy always give the same verdict.
pub fn judge(measurement: &Measurement, policy: &Policy) -> Verdict {
    let mut verdict = Verdict { is_partial: measurement.is_partial, ..Verdict::default() };
    let counted = without_excused(measurement, policy, &mut verdict);
    for gate in GATES {
        gate.judge(&counted, policy, &mut verdict);
    }
    if verdict.gates.iter().all(|gate| gate.status == Status::Off) {
        verdict.notes.push(
            "No gate is enabled. Turn one on under `ralph.loop.completion`, or pass --completion."
                .into(),
        );
    }

    // Warnings and advice go last, because they are rarely the cause of anything else.
    verdict.findings.sort_by_key(|finding| {
        [gate_names::WARNINGS, gate_names::ADVICE].iter().position(|gate| finding.gate == *gate)
    });
    limit_findings(&mut verdict);
    let mut seen = BTreeSet::new();
    verdict.tools.retain(|tool| seen.insert(tool.clone()));
    verdict
}

/// Takes out what the base of `--since` had and what a plan lets fail, and says so in `verdict`.
pub fn without_excused<'a>(
    measurement: &'a Measurement,
    policy: &Policy,
    verdict: &mut Verdict,
) -> Cow<'a, Measurement> {
    let mut counted = Cow::Borrowed(measurement);
    if let Some(since) = &measurement.comparison.since {
        counted = Cow::Owned(since::narrow(measurement, since, policy, &mut verdict.excused));
    }
    if !policy.pending.is_empty() {
        pending::excuse(counted.to_mut(), &policy.pending, verdict);
    }
    counted
}

/// A package may have a `.env` of its own, and the agent may have written one just now.
fn read_env_files(tree: &Tree) {
    let settings = tree.under("".into()).filter(|(_, role)| *role == Role::Config);
    let mut dirs: BTreeSet<_> = settings.filter_map(|(path, _)| path.parent()).collect();
    dirs.insert("".into());
    for dir in dirs {
        secrets::read_env_files(&tree.root.join(dir));
    }
}

fn limit_findings(verdict: &mut Verdict) {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    let total = verdict.findings.len();
    verdict.findings.retain(|finding| {
        let count = counts.entry(finding.gate.clone()).or_default();
        *count += 1;
        *count <= MAX_FINDINGS
    });
    verdict.left_out += total - verdict.findings.len();
}
