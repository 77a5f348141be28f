//! Tells which findings are new since the baseline, where only a new one counts.

use std::collections::BTreeSet;
use std::io;

use super::matching;
use super::request::MeasureRequest;
use super::scratch_copy::{Content, ScratchCopy, version};
use crate::model::{Diagnostics, Error, Finding, Hash, Measurement, Standing, Tree};
use crate::project::Context;
use crate::store::Cache;

const CACHE_ENTRY: &str = "the findings of the baseline";

/// The place in the cache for what the checkers found in one snapshot.
pub struct OldFindings {
    cache: Cache,
    key: Hash,
}

impl OldFindings {
    /// A tool that is installed later has findings of its own in the same files, so `installed` is
    /// a part of the key.
    pub fn of(
        cx: &Context,
        request: &MeasureRequest,
        snapshot: Hash,
        installed: Hash,
    ) -> io::Result<Self> {
        let gates = request.policy.diagnostics_only();
        let inputs = (snapshot, installed, gates, &request.tool_settings, crate::sys::build());
        Ok(Self { cache: Cache::open(&cx.cache_dir()?), key: Hash::of(format!("{inputs:?}")) })
    }

    pub fn get(&self) -> Option<Vec<Finding>> {
        Some(self.cache.get(CACHE_ENTRY, self.key)?.findings)
    }

    /// Keeps the findings of a measurement of the snapshot, unless some may be missing.
    pub fn keep(self, measured: &Measurement) {
        let is_whole = !measured.has_partial_checks
            && measured.invalidated.is_none()
            && measured.checker_readings().all(|reading| reading.outcome.is_ok());
        if is_whole {
            let found = Diagnostics { findings: all_findings(measured), ..Diagnostics::default() };
            self.cache.put(CACHE_ENTRY, self.key, &found);
            self.cache.commit();
        }
    }
}

/// `before` is the files of `snapshot`.
pub async fn mark_new(
    copy: &ScratchCopy<'_>,
    snapshot: Hash,
    before: &Tree,
    measured: &mut Measurement,
) -> Result<(), Error> {
    let request = copy.request;
    let kept = OldFindings::of(copy.cx, request, snapshot, measured.installed)?;
    if before.digests.listed == copy.current.digests.listed {
        // A loop's first round is the cheapest time to learn what the baseline has.
        if !request.is_cold && kept.get().is_none() {
            kept.keep(measured);
        }
        return Ok(());
    }
    let mut old = if request.is_cold { None } else { kept.get() };
    let mut unmeasured = BTreeSet::new();
    if old.is_none() && measured.findings().any(|finding| request.policy.depends_on_age(finding)) {
        let files = version(before, Content::Stored);
        let gates = request.policy.diagnostics_only();
        let baseline = copy.measure("the baseline's findings", files, gates).await?;
        let failed = baseline.checker_readings().filter(|reading| reading.outcome.is_err());
        unmeasured.extend(failed.map(|reading| reading.tool.clone()));
        old = Some(all_findings(&baseline));
        kept.keep(&baseline);
    }
    let Some(old) = old else { return Ok(()) };
    mark_against(measured, &old);
    // Where a tool could not measure the baseline, only the changed files are held to be at fault.
    let changed = copy.current.changed_files(before);
    for finding in measured.findings_mut().filter(|finding| unmeasured.contains(&finding.source)) {
        if finding.path.as_ref().is_some_and(|path| !changed.contains(path)) {
            finding.is_new = false;
        }
    }
    Ok(())
}

pub fn mark_against(measured: &mut Measurement, old: &[Finding]) {
    let are_old = matching::are_old(&Vec::from_iter(measured.findings()), old);
    for (finding, is_old) in measured.findings_mut().zip(are_old) {
        finding.is_new = !is_old;
    }
}

/// Firm findings are kept too, since an edit nearby can change a finding's standing.
fn all_findings(measurement: &Measurement) -> Vec<Finding> {
    let findings = measurement.findings().map(|finding| Finding {
        fix: None,
        output: None,
        standing: Standing::Firm,
        ..finding.clone()
    });
    findings.collect()
}
