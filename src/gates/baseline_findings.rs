//! Tells which findings are new since the baseline, where only a new one counts.

use std::collections::BTreeSet;

use super::matching;
use super::scratch_copy::{Content, ScratchCopy, version};
use crate::model::{Diagnostics, Error, Finding, Hash, Measurement, Standing, Tree};
use crate::store::Cache;

const CACHE_ENTRY: &str = "the findings of the baseline";

pub async fn mark_new(
    copy: &ScratchCopy<'_>,
    before: &Tree,
    measured: &mut Measurement,
) -> Result<(), Error> {
    let policy = &copy.request.policy;
    let cache = Cache::open(&copy.cx.cache_dir()?);
    let key = cache_key(copy, before, measured);
    if before.digests.listed == copy.current.digests.listed {
        // A loop's first round is the cheapest time to learn what the baseline has.
        if !copy.request.is_cold
            && measured.checker_readings().all(|reading| reading.outcome.is_ok())
        {
            cache.put(CACHE_ENTRY, key, &all_findings(measured));
            cache.commit();
        }
        return Ok(());
    }
    let mut old = if copy.request.is_cold { None } else { cache.get(CACHE_ENTRY, key) };
    let mut unmeasured = BTreeSet::new();
    if old.is_none() && measured.findings().any(|finding| policy.depends_on_age(finding)) {
        let files = version(before, Content::Stored);
        let baseline =
            copy.measure("the baseline's findings", files, policy.diagnostics_only()).await?;
        let failed = baseline.checker_readings().filter(|reading| reading.outcome.is_err());
        unmeasured.extend(failed.map(|reading| reading.tool.clone()));
        let findings = old.insert(all_findings(&baseline));
        if unmeasured.is_empty() && baseline.invalidated.is_none() {
            cache.put(CACHE_ENTRY, key, findings);
            cache.commit();
        }
    }
    let Some(old) = old else { return Ok(()) };
    let are_old = matching::are_old(&Vec::from_iter(measured.findings()), &old.findings);
    let changed = copy.current.changed_files(before);
    for (finding, is_old) in measured.findings_mut().zip(are_old) {
        // Where a tool could not measure the baseline, the changed files are held to be at fault.
        let is_in_old_file = finding.path.as_ref().is_some_and(|path| !changed.contains(path));
        let is_taken_for_old = is_in_old_file && unmeasured.contains(&finding.source);
        finding.is_new = !is_old && !is_taken_for_old;
    }
    Ok(())
}

/// A tool that is installed later has findings of its own in the same files.
fn cache_key(copy: &ScratchCopy, before: &Tree, measured: &Measurement) -> Hash {
    let tools: BTreeSet<&str> = measured
        .checker_readings()
        .map(|reading| &*reading.tool)
        .filter(|tool| *tool != "ast-grep")
        .collect();
    Hash::of(format!(
        "{:?}",
        (before.digests.listed, tools, &copy.request.tool_settings, crate::sys::build())
    ))
}

/// Firm findings are kept too, since an edit nearby can change a finding's standing.
fn all_findings(measurement: &Measurement) -> Diagnostics {
    let findings = measurement.findings().map(|finding| Finding {
        fix: None,
        output: None,
        standing: Standing::Firm,
        ..finding.clone()
    });
    Diagnostics { findings: findings.collect(), ..Diagnostics::default() }
}
