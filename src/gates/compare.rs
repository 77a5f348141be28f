//! Holds a measurement against earlier versions of the project: a baseline, and the base of
//! `--since`.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::gate::{Baseline, Stage};
use super::request::{MeasureRequest, Measurer};
use super::schedule::LocalMeasurer;
use super::scratch_copy::{Content, ScratchCopy, Version, version};
use super::table::{self, GATES, loosenings};
use super::{baseline_findings, left_out, since};
use crate::languages;
use crate::model::{
    BaselineResults, Error, Hash, Measurement, Policy, Status, TestId, TestStatus, Tree,
    Unavailable, Verdict,
};
use crate::project::{self, Context};
use crate::store::Objects;
use crate::syntax::DeclaredTest;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Thorough,
    /// What needs further measurements waits until the other gates pass.
    WhenGreen,
}

/// Stored snapshots of the project.
pub struct Baselines {
    /// The commit that `--since` names.
    pub base: Option<Hash>,
    /// The files at the start of the loop.
    pub baseline: Option<Hash>,
    /// When that was. It is `None` outside a loop.
    pub started: Option<jiff::Timestamp>,
    /// What measuring the baseline showed, once that is known.
    pub results: Option<BaselineResults>,
}

pub async fn compare(
    cx: &Context,
    request: &MeasureRequest,
    objects: &Objects,
    baselines: &mut Baselines,
    depth: Depth,
    measured: &mut Measurement,
) -> Result<(), Error> {
    let current = measured.tree.clone();
    let copy = ScratchCopy {
        cx,
        current: &current,
        objects,
        request,
        measurer: &CopyMeasurer::default(),
        has_measured: Cell::new(false),
    };
    if let Some(base) = &request.policy.since
        && let Some(snapshot) = baselines.base
    {
        let is_loop = baselines.started.is_some();
        measured.comparison.since =
            Some(since::compare(&copy, &base.name, snapshot, is_loop, measured).await?);
    }
    let earliest = baselines.baseline.or(baselines.base);
    let before = earliest.and_then(|snapshot| objects.listing(snapshot).ok());
    if let Some((snapshot, before)) = earliest.zip(before.as_ref()) {
        compare_changes(&copy, snapshot, before, measured).await?;
    }
    if let Some(snapshot) = baselines.baseline {
        let is_thorough = depth == Depth::Thorough
            || (!measured.is_partial && is_green_so_far(measured, &request.policy));
        let mut baseline = Baseline {
            copy: &copy,
            snapshot,
            files: before.as_ref(),
            started: baselines.started,
            results: &mut baselines.results,
            is_thorough,
            loosenings,
        };
        for gate in GATES {
            gate.compare(&mut baseline, measured).await?;
        }
    }

    // Measuring other versions takes time, and the files may have changed meanwhile.
    let outputs = &measured.tool_outputs | &request.known_outputs;
    if copy.has_measured.get()
        && project::scan(cx, &request.tool_settings).await.digest_without(&outputs)
            != current.digest_without(&outputs)
    {
        let cause = "files changed while they were compared with the baseline";
        measured.invalidated = Some(Unavailable::new(cause, "Measure again."));
    }
    Ok(())
}

/// Whether the gates pass in a copy of the project in which these files are different.
pub async fn passes_with(
    cx: &Context,
    request: &MeasureRequest,
    objects: &Objects,
    current: &Tree,
    changes: Version,
) -> Result<bool, Error> {
    let copy = ScratchCopy {
        cx,
        current,
        objects,
        request,
        measurer: &CopyMeasurer::default(),
        has_measured: Cell::new(false),
    };
    let mut files = version(current, Content::Current);
    files.extend(changes);
    let policy = Policy { integrity: false, since: None, ..request.policy.clone() };
    let measured = copy.measure("what the commit would hold", files, policy.clone()).await?;
    Ok(is_green_so_far(&measured, &policy))
}

/// Whether the verdict could depend on what has changed.
pub fn needs_baseline(measured: &Measurement, policy: &Policy) -> bool {
    measured.findings().any(|finding| policy.depends_on_age(finding))
        || (policy.errors && !left_out::unchecked(measured).is_empty())
}

/// Finds out what is new, and sees to it that all of it has been checked.
async fn compare_changes(
    copy: &ScratchCopy<'_>,
    snapshot: Hash,
    before: &Tree,
    measured: &mut Measurement,
) -> Result<(), Error> {
    let policy = &copy.request.policy;
    let changed = BTreeSet::from_iter(copy.current.changed_files(before));
    // Under `--since`, the base says which findings are new.
    if policy.since.is_none() && policy.needs_diagnostics() {
        baseline_findings::mark_new(copy, snapshot, before, measured).await?;
    }
    if policy.errors {
        let files = &left_out::unchecked(measured) & &changed;
        if !files.is_empty() {
            measured.comparison.left_out = left_out::check(copy, before, files).await;
        }
    }
    measured.comparison.new_tests = new_failing_tests(copy, before, &changed, measured);
    measured.comparison.changed = Some(changed);
    Ok(())
}

fn new_failing_tests(
    copy: &ScratchCopy,
    before: &Tree,
    changed: &BTreeSet<Utf8PathBuf>,
    measured: &Measurement,
) -> BTreeSet<TestId> {
    let mut failed_by_file: BTreeMap<&Utf8Path, Vec<&TestId>> = BTreeMap::new();
    for case in measured.cases().filter(|case| case.status == TestStatus::Failed) {
        if let Some(path) = case.path.as_ref().filter(|path| changed.contains(*path)) {
            failed_by_file.entry(path).or_default().push(&case.id);
        }
    }
    let mut new = BTreeSet::new();
    for (path, failed) in failed_by_file {
        let [old_tests, new_tests] = copy.with_sides(before, |sides| {
            [sides.before, sides.after].map(|side| {
                languages::parse(path, &side.text(path))
                    .map(|file| file.tests())
                    .unwrap_or_default()
            })
        });
        for id in failed {
            let is_it = |test: &DeclaredTest| id.is_declared_as(&test.name);
            let is_declared_anew = !old_tests.iter().any(is_it) && new_tests.iter().any(is_it);
            if is_declared_anew || (before.role(path).is_none() && id.title.contains(path.as_str()))
            {
                new.insert(id.clone());
            }
        }
    }
    new
}

/// Whether every gate of an earlier stage passes.
fn is_green_so_far(measured: &Measurement, policy: &Policy) -> bool {
    let mut verdict = Verdict::default();
    let counted = super::verdict::without_excused(measured, policy, &mut verdict);
    table::judge(&[Stage::Static, Stage::Dynamic], &counted, policy, &mut verdict);
    verdict.status() == Status::Pass
}

/// Starts new servers for each measurement, since the copy is rewritten between two of them.
#[derive(Default)]
struct CopyMeasurer(LocalMeasurer);

#[async_trait(?Send)]
impl Measurer for CopyMeasurer {
    async fn measure(&self, cx: &Context, request: &MeasureRequest) -> Result<Measurement, Error> {
        let measured = self.0.measure(cx, request).await;
        self.0.end_servers();
        measured
    }
}
