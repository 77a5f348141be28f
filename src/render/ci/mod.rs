//! A verdict in the formats that CI systems read.

mod github;
mod gitlab;
mod junit;
mod markdown;
mod sarif;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::{Finding, Hash, Severity, Status, Verdict, gate_names};

pub use self::github::annotations;
pub use self::gitlab::gitlab;
pub use self::junit::junit;
pub use self::markdown::markdown;
pub use self::sarif::sarif;

/// A finding as a CI system wants it.
struct Entry {
    finding: Finding,
    /// From the top of the repository.
    path: Option<Utf8PathBuf>,
    rule: String,
    /// Whether it stands in the way of a pass.
    is_blocking: bool,
    /// It is unique in the report, and does not change when the finding moves to another line.
    fingerprint: Hash,
}

/// The findings, with those that block first. Whatever could not be measured is listed too, so that
/// no list looks clean when the verdict is unknown. `prefix` is the project's folder in its
/// repository.
fn entries(verdict: &Verdict, prefix: &Utf8Path) -> Vec<Entry> {
    let unknown = verdict.obstacles().into_iter().map(|obstacle| Finding {
        gate: "unknown".into(),
        action: Some(obstacle.remedy.clone()),
        output: obstacle.output.clone(),
        ..Finding::error("moai-loop", format!("Could not measure: {obstacle}"))
    });
    let is_idle = verdict.gates.iter().all(|gate| gate.status == Status::Off);
    let idle = is_idle.then(|| Finding {
        gate: "unknown".into(),
        ..Finding::error("moai-loop", "No gate is enabled")
    });
    let mut seen: BTreeMap<Hash, usize> = BTreeMap::new();
    let entry = |finding: Finding| {
        let nth = seen.entry(finding.identity()).and_modify(|nth| *nth += 1).or_default();
        let is_diagnostic =
            [gate_names::ERRORS, gate_names::WARNINGS].contains(&finding.gate.as_str());
        let family = if is_diagnostic { &finding.source } else { &finding.gate };
        Entry {
            path: finding.path.as_ref().map(|path| prefix.join(path)),
            rule: finding.code.as_ref().map_or(family.clone(), |code| format!("{family}/{code}")),
            is_blocking: verdict.gate(&finding.gate).is_none_or(|gate| gate.status == Status::Fail),
            fingerprint: Hash::of(format!("{} {nth}", finding.identity())),
            finding,
        }
    };
    let mut entries: Vec<Entry> =
        unknown.chain(idle).chain(verdict.findings.iter().cloned()).map(entry).collect();
    entries.sort_by_key(|entry| !entry.is_blocking);
    entries
}

impl Entry {
    fn is_error(&self) -> bool {
        self.is_blocking && self.finding.severity == Severity::Error
    }

    /// All that is known, as plain text.
    fn description(&self) -> String {
        let Finding { test, message, output, action, rerun, .. } = &self.finding;
        let parts = [
            test.as_ref().map(|test| format!("{test} failed")),
            Some(message.clone()),
            output.clone(),
            action.clone(),
            rerun.as_ref().map(|command| format!("Rerun: {command}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }
}
