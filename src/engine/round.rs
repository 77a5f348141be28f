//! One round of a loop: the same for the hook and for `run`.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::autofix::{Wish, autofix};
use super::lifecycle::Desk;
use super::likeliest::Focus;
use super::{EngineError, Measurer, Request, Site, baseline};
use crate::config::loosenings;
use crate::fix::FixReport;
use crate::gate::judge;
use crate::loops::{Decision, Delta, LoopState, Mark, Round, Tally, Turn, decide};
use crate::model::{Exit, Progress, Verdict};
use crate::render::{self, LoopView};
use crate::store::{Ledger, Objects};
use crate::sys::{self, env};

/// A loop as a command leaves it.
pub struct Played {
    pub state: LoopState,
    /// The latest round, if there has been one.
    pub round: Option<Round>,
    pub report_path: Utf8PathBuf,
    pub notices: Vec<String>,
}

impl Played {
    /// Where the loop stands, with no new measurement.
    pub fn as_stored(desk: &mut Desk, state: LoopState) -> Result<Self, EngineError> {
        Ok(Self {
            round: desk.ledger.round(&state.id, state.rounds)?,
            report_path: desk.ledger.report_path(&state.id),
            notices: desk.ledger.take_notices()?,
            state,
        })
    }

    pub fn view(&self) -> LoopView<'_> {
        LoopView { state: &self.state, round: self.round.as_ref(), report_path: &self.report_path }
    }

    pub fn exit(&self) -> Exit {
        match (self.state.ending(), &self.round) {
            (Some(ending), _) => ending.exit(),
            (None, _) if !self.state.is_active() => Exit::Stopped,
            (None, Some(round)) => round.exit(),
            (None, None) => Exit::Continue,
        }
    }
}

/// Measures, fixes, decides and stores. No lock on the loops is held while the tools run, so the
/// loop is read again afterwards: it may have been cancelled, or tightened.
pub async fn play(
    site: &Site,
    measurer: &impl Measurer,
    mut state: LoopState,
    turn: &Turn,
    progress: Progress<'_>,
) -> Result<Played, EngineError> {
    loop {
        baseline::establish(site, &mut state).await?;
        let vars = env::loop_vars(&site.root, &state.id, state.iteration + 1);
        let request = Request {
            root: site.root.clone(),
            policy: state.policy.clone(),
            tooling: state.tooling.clone(),
            vars,
            ..Request::default()
        };
        let objects = Objects::open(&site.root)?;
        let focus = focus(site, &state)?;
        let mut measurement =
            measurer.measure(&Request { focus, ..request.clone() }, progress).await?;
        let start_tree =
            state.start_tree.map_or_else(|| objects.put_listing(&measurement.tree), Ok)?;
        let mut fixes = FixReport::default();
        baseline::compare(&mut state, measurer, &request, &mut measurement, progress).await?;
        let before_fixes = Tally::from(&judge(&measurement, &state.policy));
        if state.auto_fix {
            (measurement, fixes) = autofix(
                measurer,
                &request,
                measurement,
                &Wish { banned: state.banned.clone(), ..Wish::default() },
                progress,
            )
            .await?;
            if measurement.comparison.integrity.is_none() {
                baseline::compare(&mut state, measurer, &request, &mut measurement, progress)
                    .await?;
            }
        }
        let mut verdict = if state.task.is_ungated {
            Verdict::default()
        } else {
            judge(&measurement, &state.policy)
        };
        verdict.notes.extend(baseline::older_findings_note(site, &state, &verdict).await);
        let roster = state.review.roster;

        let mut desk = Desk::open(site)?;
        state = desk.ledger.find(&state.id)?.ok_or_else(|| {
            EngineError::Usage(format!("loop {} was removed during its round", state.id))
        })?;
        if !state.is_active() {
            return Played::as_stored(&mut desk, state);
        }
        if state.policy != request.policy {
            continue;
        }
        let tree = &measurement.tree;
        state.review.roster = roster;
        verdict.notes.extend(configuration_notes(site, &state));
        let mark = Mark::of(tree, &verdict);
        let decision = decide(&state, &verdict, &mark, turn);
        let changed_since = |listing| {
            objects.listing(listing).map(|earlier| tree.work_since(&earlier)).unwrap_or_default()
        };
        let previous = desk.ledger.round(&state.id, state.rounds)?;
        let round = Round {
            number: state.rounds + 1,
            iteration: state.iteration + u32::from(decision == Decision::Continue),
            at: sys::now(),
            delta: previous.map(|previous| {
                Delta::between(&previous.verdict, &verdict, changed_since(previous.tree))
            }),
            tree: objects.put_listing(tree)?,
            decision,
            verdict,
            before_fixes,
            fixes,
        };
        (state.start_tree, state.files_modified) = (Some(start_tree), changed_since(start_tree));
        if !measurement.is_partial {
            let files: BTreeSet<_> =
                measurement.cases().filter_map(|case| case.path.clone()).collect();
            state.test_files = files.into_iter().collect();
        }
        state.advance(&round, mark, turn);
        let view = LoopView { state: &state, round: Some(&round), report_path: "".into() };
        desk.ledger.record(&state.id, &round, &render::round(view, render::Look::Whole))?;
        desk.ledger.save(&state)?;
        let (report_path, notices) =
            (desk.ledger.report_path(&state.id), desk.ledger.take_notices()?);
        return Ok(Played { state, round: Some(round), report_path, notices });
    }
}

/// A loop's first report is whole, and so is the one that may be its last.
fn focus(site: &Site, state: &LoopState) -> Result<Option<Focus>, EngineError> {
    const MOST_TESTS: usize = 100;
    let is_last = state.max_iterations > 0 && state.iteration >= state.max_iterations;
    let previous = Ledger::open(&site.root)?
        .round(&state.id, state.rounds)?
        .filter(|_| !is_last && state.policy.since.is_none());
    Ok(previous.map(|Round { verdict, tree, .. }| Focus {
        listing: tree,
        failing: verdict
            .findings
            .iter()
            .filter_map(|finding| finding.test.clone())
            .take(MOST_TESTS)
            .collect(),
        test_files: state.test_files.clone(),
        was_partial: verdict.is_partial,
    }))
}

/// An edit of the configuration changes nothing in a running loop, but it is not passed over.
fn configuration_notes(site: &Site, state: &LoopState) -> Vec<String> {
    const KEPT: &str =
        "This loop keeps the gates that it started with, unless a person runs `moai-loop approve`.";
    match (Site { root: site.root.clone(), config: state.config.clone() }).settings() {
        Err(error) => vec![format!("The configuration is broken: {error}. {KEPT}")],
        Ok(settings) if settings.policy == state.configured => Vec::new(),
        Ok(settings) => match loosenings(&state.configured, &settings.policy)[..] {
            [] => vec![format!("The configuration's gates have changed. {KEPT}")],
            ref found => vec![format!("The configuration now {}. {KEPT}", found.join(", and "))],
        },
    }
}
