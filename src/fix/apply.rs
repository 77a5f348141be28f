//! Applies fixes, measures again, and keeps only those that did no harm.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8PathBuf;

use super::draft::Draft;
use super::harm::harm;
use super::options::FixOptions;
use super::propose::Proposer;
use crate::gates::{MeasureRequest, Measurer, judge};
use crate::lsp::Servers;
use crate::model::{
    Error, ErrorKind, FixKind, FixReport, FixStep, Measurement, Status, TestCase, Undone,
    gate_names,
};
use crate::project::{self, Context};
use crate::store::Transaction;
use crate::sys::secrets;
use crate::text;

/// There is more than one pass, because one fix can uncover the next.
const MAX_PASSES: usize = 4;
/// Each trial costs a whole measurement.
const MAX_TRIALS: usize = 16;
const WITHHELD: &str =
    "Fixes that only the tests can prove harmless wait until the tests load and run.";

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
    let scope = &options.scope(cx, &measurement).await;
    // Harm is judged on everything that was measured. The caller compares with the baseline later.
    let mut request = request.clone();
    request.policy.integrity = false;
    let comparison = std::mem::take(&mut measurement.comparison);
    let compared_tree = measurement.tree.clone();
    let was_partial = measurement.is_partial;

    let mut fixing = Fixing {
        cx,
        measurer,
        request: &request,
        options,
        proposer: Proposer {
            cx,
            servers: &Servers::default(),
            tool_settings: &request.tool_settings,
            scope,
        },
        transaction,
        current: measurement,
        is_current: true,
        trials: 0,
        report: FixReport::default(),
        warnings: Vec::new(),
        fixed_files: BTreeMap::new(),
    };
    fixing.run().await?;
    let has_tried_fixes = fixing.trials > 0;
    let (mut measurement, report) = fixing.finish().await?;
    if !has_tried_fixes && !was_partial && Rc::ptr_eq(&measurement.tree, &compared_tree) {
        measurement.comparison = comparison;
    }
    Ok((measurement, report))
}

struct Fixing<'a> {
    cx: &'a Context,
    measurer: &'a dyn Measurer,
    request: &'a MeasureRequest,
    options: &'a FixOptions,
    proposer: Proposer<'a>,
    transaction: Transaction,
    /// The measurement of the files with every fix that has been kept.
    current: Measurement,
    /// It is false after a fix is taken back, since someone may have edited a file meanwhile.
    is_current: bool,
    trials: usize,
    report: FixReport,
    /// Notes that outlast the pass in which they arose.
    warnings: Vec<String>,
    fixed_files: BTreeMap<Utf8PathBuf, FixedFile>,
}

struct FixedFile {
    original: String,
    fixed: String,
}

/// Fixes that were taken back together.
struct Rejected {
    steps: Vec<FixStep>,
    harm: String,
}

impl Fixing<'_> {
    async fn run(&mut self) -> Result<(), Error> {
        for _ in 0..MAX_PASSES {
            match self.pass().await {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) if error.kind == ErrorKind::StillMeasuring => {
                    return self.give_up().await;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Takes back the fixes that there was no time to measure.
    async fn give_up(&mut self) -> Result<(), Error> {
        self.transaction.roll_back()?;
        let tree = project::scan_afresh(self.cx, &self.request.tool_settings).await;
        let changed = tree.changed_files(&self.current.tree);
        self.is_current = changed.iter().all(|path| self.current.tool_outputs.contains(path));
        self.warnings.push("There was no time to prove every fix, so some were not kept.".into());
        Ok(())
    }

    async fn finish(self) -> Result<(Measurement, FixReport), Error> {
        let mut report = self.report;
        report.notes.extend(self.warnings);
        for (path, file) in &self.fixed_files {
            report.diff += &text::diff(path, &file.original, &file.fixed);
        }
        // The diff keeps its line ends and odd characters, so that it still applies.
        report.diff = secrets::known().mask(&report.diff);
        for undone in &mut report.undone {
            secrets::redact(&mut undone.harm);
        }
        if self.is_current {
            return Ok((self.current, report));
        }
        Ok((self.measurer.measure(self.cx, self.request).await?, report))
    }

    /// Tries every fix that is on offer. A batch that does harm is halved until the harmful step
    /// stands alone. Returns whether another pass could find more.
    async fn pass(&mut self) -> Result<bool, Error> {
        let kept_before = self.report.applied.len();
        let can_run_tests = self.can_run_tests();
        // The first batch, `None`, is every step.
        let mut batches: Vec<Option<Vec<FixStep>>> = vec![None];
        while self.trials < MAX_TRIALS
            && let Some(batch) = batches.pop()
        {
            let drafts = self.draft(batch.as_deref(), can_run_tests).await;
            // Only a whole measurement can show what a fix did.
            if self.current.is_partial && !drafts.is_empty() {
                self.current = self.measurer.measure(self.cx, self.request).await?;
                return Ok(true);
            }
            let Some(Rejected { mut steps, harm }) = self.try_drafts(drafts).await? else {
                continue;
            };
            steps.sort();
            steps.dedup();
            if let [step] = &steps[..] {
                self.report.undone.push(Undone { step: step.clone(), harm });
            } else {
                let second_half = steps.split_off(steps.len() / 2);
                batches.extend([Some(second_half), Some(steps)]);
            }
        }
        Ok(self.report.applied.len() > kept_before)
    }

    fn can_run_tests(&self) -> bool {
        let verdict = judge(&self.current, &self.request.policy);
        let is_unknown =
            verdict.gate(gate_names::TESTS).is_some_and(|gate| gate.status == Status::Unknown);
        !is_unknown && !self.current.cases().any(TestCase::is_load_failure)
    }

    /// Works out the files' new text under the steps of one batch.
    async fn draft(&mut self, batch: Option<&[FixStep]>, can_run_tests: bool) -> Vec<Draft> {
        let has_withheld = Cell::new(false);
        let allows = |step: &FixStep| {
            if !self.options.allows(step) {
                return false;
            }
            // An import may be needed for its side effects, and only tests can show that.
            let needs_tests =
                matches!(step.kind, FixKind::Rule | FixKind::UnusedImport | FixKind::ImportOrder);
            if needs_tests && !can_run_tests {
                has_withheld.set(true);
                return false;
            }
            let was_undone = self.report.undone.iter().any(|undone| undone.step == *step);
            !was_undone && batch.is_none_or(|steps| steps.contains(step))
        };
        let proposal = self.proposer.propose(&self.current, &allows).await;
        self.report.notes = Vec::from_iter(proposal.notes);
        if has_withheld.get() {
            self.report.notes.push(WITHHELD.into());
        }
        proposal.drafts
    }

    /// Writes the drafts and measures. They are kept, or else taken back and returned.
    async fn try_drafts(&mut self, mut drafts: Vec<Draft>) -> Result<Option<Rejected>, Error> {
        if drafts.is_empty() {
            return Ok(None);
        }
        let files = drafts.iter().map(|draft| (&*draft.path, &*draft.original, draft.content()));
        let written = self.transaction.write(files)?;
        drafts.retain(|draft| written.contains(&draft.path));
        if drafts.is_empty() {
            self.transaction.roll_back()?;
            return Ok(None);
        }
        self.trials += 1;
        self.cx.note(format!("Fixed {}; measuring again.", text::count(drafts.len(), "file")));
        let after = self.measurer.measure(self.cx, self.request).await?;
        let harm = harm(&self.current, &after, &self.request.policy);
        self.is_current = harm.is_none();
        if let Some(harm) = harm {
            return self.take_back(drafts, harm);
        }
        self.transaction.keep()?;
        self.current = after;
        self.record(drafts);
        Ok(None)
    }

    /// A file that someone has edited since it was fixed stays as it is, and that ends the fixing.
    fn take_back(&mut self, drafts: Vec<Draft>, harm: String) -> Result<Option<Rejected>, Error> {
        let restored = self.transaction.roll_back()?;
        let (undone, edited): (Vec<_>, Vec<_>) =
            drafts.into_iter().partition(|draft| restored.contains(&draft.path));
        if edited.is_empty() {
            let steps = undone.into_iter().flat_map(|draft| draft.steps).collect();
            return Ok(Some(Rejected { steps, harm }));
        }
        let files = text::list(edited.iter().map(|draft| &draft.path), 5);
        self.warnings.push(format!(
            "The fix to {files} could not be taken back, since the file was edited meanwhile. \
             Check the diff: {harm}."
        ));
        self.trials = MAX_TRIALS;
        self.record(edited);
        Ok(None)
    }

    fn record(&mut self, drafts: Vec<Draft>) {
        for draft in drafts {
            let fixed = draft.content();
            self.report.applied.extend(draft.steps);
            let first_seen = FixedFile { original: draft.original, fixed: String::new() };
            self.fixed_files.entry(draft.path).or_insert(first_seen).fixed = fixed;
        }
    }
}
