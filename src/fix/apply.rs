//! Applies fixes, measures again, and keeps only those that did no harm.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use camino::Utf8PathBuf;

use super::propose::{Proposal, propose};
use crate::gates::{MeasureRequest, Measurer, judge};
use crate::lsp::Servers;
use crate::model::{
    Error, ErrorKind, FixKind, FixReport, FixStep, Measurement, Policy, Status, Undone, gate_names,
};
use crate::project::{self, Context};
use crate::store::Transaction;
use crate::sys::env;
use crate::{fix, text};

/// One fix can uncover the next.
const MAX_PASSES: usize = 4;
/// Each trial is a whole measurement.
const MAX_TRIALS: usize = 16;
const WITHHELD: &str =
    "Fixes that only the tests can prove harmless wait until the tests load and run.";

#[derive(Default)]
pub struct FixOptions {
    /// Files and folders to fix, in place of those that changed or have a finding.
    pub paths: Option<Vec<Utf8PathBuf>>,
    /// Steps that did harm before.
    pub banned: BTreeSet<FixStep>,
    /// Unsafe steps that a person has said yes to.
    pub accepted: BTreeSet<FixStep>,
}

impl FixOptions {
    fn allows(&self, step: &FixStep) -> bool {
        !self.banned.contains(step)
            && (step.kind != FixKind::Suggested || self.accepted.contains(step))
    }

    async fn scope(&self, cx: &Context, measurement: &Measurement) -> BTreeSet<Utf8PathBuf> {
        let tree = &measurement.tree;
        if let Some(paths) = &self.paths {
            return paths
                .iter()
                .flat_map(|path| tree.under(path))
                .map(|(path, _)| path.to_owned())
                .collect();
        }
        let mut scope = cx.git().changed_files().await.unwrap_or_default();
        match &measurement.comparison.since {
            // An old finding is no reason to touch a file.
            Some(since) => scope.extend(since.lines.keys().cloned()),
            None => scope.extend(measurement.findings().filter_map(|finding| finding.path.clone())),
        }
        scope
    }
}

/// The fixes of a first pass, unproven.
pub async fn proposal(
    cx: &Context,
    request: &MeasureRequest,
    measurement: &Measurement,
    options: &FixOptions,
) -> Proposal {
    let scope = options.scope(cx, measurement).await;

    propose(cx, &Servers::default(), measurement, &request.tool_settings, &scope, &|step| {
        options.allows(step)
    })
    .await
}

/// The safe ones as a report, and the unsafe ones with their diffs.
pub async fn preview(
    cx: &Context,
    request: &MeasureRequest,
    measurement: &Measurement,
    options: &FixOptions,
) -> (FixReport, Vec<(FixStep, String)>) {
    let proposal = proposal(cx, request, measurement, options).await;
    let report = FixReport {
        diff: proposal
            .drafts
            .iter()
            .map(|draft| text::diff(&draft.path, &draft.original, &draft.content()))
            .collect(),
        applied: proposal.drafts.into_iter().flat_map(|draft| draft.steps).collect(),
        notes: proposal.notes.into_iter().collect(),
        ..FixReport::default()
    };
    (report, proposal.suggestions.into_iter().collect())
}

/// Returns a measurement of the files as they are left.
pub async fn apply(
    cx: &Context,
    measurer: &dyn Measurer,
    request: &MeasureRequest,
    mut measurement: Measurement,
    options: &FixOptions,
) -> Result<(Measurement, FixReport), Error> {
    let Some(mut transaction) = Transaction::begin(&cx.root)? else {
        let notes = vec!["No fix was tried: another moai-loop is fixing this project.".to_owned()];
        return Ok((measurement, FixReport { notes, ..FixReport::default() }));
    };
    transaction.roll_back()?;
    let scope = options.scope(cx, &measurement).await;

    // Harm is judged on all that was measured, and the comparisons are made afterwards.
    let request = &MeasureRequest {
        policy: Policy { integrity: false, ..request.policy.clone() },
        ..request.clone()
    };
    let comparison = std::mem::take(&mut measurement.comparison);
    let compared = measurement.tree.clone();
    let was_partial = measurement.is_partial;
    let mut fixing = Fixing {
        request,
        cx,
        servers: Servers::default(),
        transaction,
        scope,
        current: measurement,
        is_current: true,
        trials: 0,
        report: FixReport::default(),
        texts: BTreeMap::new(),
        warnings: Vec::new(),
    };
    for _ in 0..MAX_PASSES {
        match fixing.pass(measurer, options).await {
            Ok(true) => {}
            Ok(false) => break,
            Err(error) if error.kind == ErrorKind::StillMeasuring => {
                fixing.transaction.roll_back()?;
                let tree = project::scan_afresh(cx, &request.tool_settings).await;
                fixing.is_current = tree
                    .changed_files(&fixing.current.tree)
                    .iter()
                    .all(|path| fixing.current.tool_outputs.contains(path));
                fixing
                    .warnings
                    .push("There was no time to prove every fix, so some were not kept.".into());
                break;
            }
            Err(error) => return Err(error),
        }
    }
    let Fixing { current, is_current, mut report, texts, warnings, trials, .. } = fixing;
    report.notes.extend(warnings);
    report.diff =
        texts.iter().map(|(path, (before, after))| text::diff(path, before, after)).collect();
    report.diff = env::secrets().mask(&report.diff);
    for undone in &mut report.undone {
        env::redact(&mut undone.harm);
    }
    let mut measurement = if is_current { current } else { measurer.measure(cx, request).await? };
    if Rc::ptr_eq(&measurement.tree, &compared) && trials == 0 && !was_partial {
        measurement.comparison = comparison;
    }
    Ok((measurement, report))
}

struct Fixing<'a> {
    request: &'a MeasureRequest,
    cx: &'a Context,
    servers: Servers,
    transaction: Transaction,
    scope: BTreeSet<Utf8PathBuf>,
    /// Of the files with every kept fix.
    current: Measurement,
    /// False after an undo, during which someone may have edited a file.
    is_current: bool,
    trials: usize,
    report: FixReport,
    warnings: Vec<String>,
    /// Each fixed file, as it was at first and as it is now.
    texts: BTreeMap<Utf8PathBuf, (String, String)>,
}

impl Fixing<'_> {
    /// Tries all that is on offer, and halves a batch that does harm until the guilty step stands
    /// alone. Returns whether anything was kept.
    async fn pass(&mut self, measurer: &dyn Measurer, options: &FixOptions) -> Result<bool, Error> {
        let kept = self.report.applied.len();
        // Only a test can show that an import was there for its effect.
        let tests = judge(&self.current, &self.request.policy)
            .gate(gate_names::TESTS)
            .map(|gate| gate.status);
        let cannot_run = tests == Some(Status::Unknown)
            || self.current.cases().any(crate::model::TestCase::is_load_failure);
        let mut batches: Vec<Option<Vec<FixStep>>> = vec![None];
        while self.trials < MAX_TRIALS
            && let Some(batch) = batches.pop()
        {
            let is_withheld = Cell::new(false);
            let is_provable = |step: &FixStep| {
                let needs_tests = !matches!(
                    step.kind,
                    FixKind::Layout | FixKind::Annotation | FixKind::Suggested
                );
                is_withheld.set(is_withheld.get() || (needs_tests && cannot_run));
                !(needs_tests && cannot_run)
            };
            let allows = |step: &FixStep| {
                options.allows(step)
                    && is_provable(step)
                    && self.report.undone.iter().all(|undone| undone.step != *step)
                    && batch.as_ref().is_none_or(|steps| steps.contains(step))
            };
            let proposal = propose(
                self.cx,
                &self.servers,
                &self.current,
                &self.request.tool_settings,
                &self.scope,
                &allows,
            )
            .await;
            // Only a whole measurement can show what a fix did.
            if self.current.is_partial && !proposal.drafts.is_empty() {
                self.current = measurer.measure(self.cx, self.request).await?;
                return Ok(true);
            }
            let withheld = is_withheld.get().then(|| WITHHELD.to_owned());
            self.report.notes = proposal.notes.into_iter().chain(withheld).collect();
            let Some((mut steps, harm)) = self.try_drafts(measurer, proposal.drafts).await? else {
                continue;
            };
            steps.sort();
            steps.dedup();
            match steps.split_at(steps.len() / 2) {
                ([], [step]) => self.report.undone.push(Undone { step: step.clone(), harm }),
                (first, second) => batches.extend([Some(second.to_vec()), Some(first.to_vec())]),
            }
        }
        Ok(self.report.applied.len() > kept)
    }

    /// Keeps the drafts, or takes them back and returns their steps and the harm that they did.
    async fn try_drafts(
        &mut self,
        measurer: &dyn Measurer,
        mut drafts: Vec<fix::Draft>,
    ) -> Result<Option<(Vec<FixStep>, String)>, Error> {
        if drafts.is_empty() {
            return Ok(None);
        }
        let written = self
            .transaction
            .write(drafts.iter().map(|draft| (&*draft.path, &*draft.original, draft.content())))?;
        drafts.retain(|draft| written.contains(&draft.path));
        if drafts.is_empty() {
            self.transaction.roll_back()?;
            return Ok(None);
        }
        self.trials += 1;
        self.cx.note(format!("Fixed {}; measuring again.", text::count(drafts.len(), "file")));
        let after = measurer.measure(self.cx, self.request).await?;
        let policy = &self.request.policy;
        let harm = fix::harm(
            (&self.current, &judge(&self.current, policy)),
            (&after, &judge(&after, policy)),
        );
        self.is_current = harm.is_none();
        if let Some(harm) = harm {
            let restored = self.transaction.roll_back()?;
            let (undone, edited): (Vec<_>, Vec<_>) =
                drafts.into_iter().partition(|draft| restored.contains(&draft.path));
            if edited.is_empty() {
                return Ok(Some((
                    undone.into_iter().flat_map(|draft| draft.steps).collect(),
                    harm,
                )));
            }
            let files = text::list(edited.iter().map(|draft| &draft.path), 5);
            self.warnings.push(format!("The fix to {files} could not be taken back, since the file was edited meanwhile. Check the diff: {harm}."));
            self.trials = MAX_TRIALS;
            self.record(edited);
            return Ok(None);
        }
        self.transaction.keep()?;
        self.current = after;
        self.record(drafts);
        Ok(None)
    }

    fn record(&mut self, drafts: Vec<fix::Draft>) {
        for draft in drafts {
            let content = draft.content();
            self.report.applied.extend(draft.steps);
            self.texts.entry(draft.path).or_insert((draft.original, String::new())).1 = content;
        }
    }
}
