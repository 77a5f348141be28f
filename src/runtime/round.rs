//! One round of a loop: the same for the hook, for `run` and for the driver.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::manager::LoopManager;
use super::plan_file::{self, PlanStep};
use super::{EngineError, Site, baseline, checkpoint, commit, drive, worktree};
use crate::app::turns;
use crate::config::loosenings;
use crate::fix::{FixOptions, autofix};
use crate::gates::fail_fast::PreviousRound;
use crate::gates::{MeasureRequest, Measurer};
use crate::loops::{
    Best, Counts, Decision, Delta, Ending, LoopState, Phase, Rank, Round, RoundFingerprint, Turn,
    decide,
};
use crate::model::{
    Event, Exit, FixReport, Hash, Measurement, Policy, Progress, Status, Tree, Verdict,
};
use crate::render::{self, LoopView};
use crate::store::{LoopStore, Objects};
use crate::sys::{self, env};

/// A loop as a command leaves it.
pub struct RoundOutcome {
    pub state: LoopState,
    /// The latest round, if there has been one.
    pub round: Option<Round>,
    pub report_path: Utf8PathBuf,
    pub notices: Vec<String>,
}

impl RoundOutcome {
    /// Where the loop stands, with no new measurement.
    pub fn as_stored(manager: &mut LoopManager, state: LoopState) -> Result<Self, EngineError> {
        Ok(Self {
            round: manager.store.round(&state.id, state.progress.rounds)?,
            report_path: manager.report_path(&state),
            notices: manager.store.take_notices()?,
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

/// All that the tools had to say in one round.
struct Assessment {
    policy: Policy,
    measurement: Measurement,
    verdict: Verdict,
    before_fixes: Counts,
    fixes: FixReport,
    start_tree: Hash,
}

/// Measures, fixes, decides and stores. No lock on the loops is held while the tools run, so the
/// loop is read again afterwards: it may have been cancelled, or tightened.
pub async fn play(
    site: &Site,
    measurer: &impl Measurer,
    mut state: LoopState,
    turn: &Turn,
    progress: Progress<'_>,
) -> Result<RoundOutcome, EngineError> {
    let mut turn = turn.clone();
    let mut is_heard = false;
    let mut may_commit = true;
    turn.rewrite(&crate::gates::clean);
    let site = &worktree::enter(site, &state, progress).await?;
    loop {
        let mut judged = Box::pin(measure(site, measurer, &mut state, progress)).await?;
        let mut manager = LoopManager::open(site)?;
        let results = state.review.results;
        state = manager.reread(&state.id)?;
        if !state.is_active() {
            return RoundOutcome::as_stored(&mut manager, state);
        }
        if state.spec.policy != judged.policy {
            continue;
        }
        state.review.results = results;
        if !judged.measurement.is_partial {
            state.progress.tool_outputs.clear();
        }
        state.progress.tool_outputs.extend(judged.measurement.tool_outputs.iter().cloned());
        let previous = manager.store.round(&state.id, state.progress.rounds)?;
        let sheet = plan_file::read(site, &mut state, &mut turn, &mut judged.verdict)?;
        if !std::mem::replace(&mut is_heard, true) {
            let has_changed = previous.as_ref().is_some_and(|round| {
                let earlier =
                    Objects::open(&site.root).and_then(|objects| objects.listing(round.tree));
                earlier.is_ok_and(|earlier| {
                    !state.changed_files(&earlier, &judged.measurement.tree).is_empty()
                })
            });
            let was_red = previous.as_ref().is_some_and(|round| !state.is_green(&round.verdict));
            state.progress.pending_turn = None;
            state.apply_turn(&mut turn, &judged.verdict, was_red, has_changed);
        }
        let step = plan_file::settle(
            site,
            sheet,
            &mut state,
            &mut turn,
            &mut judged.verdict,
            &judged.measurement,
        )?;
        drive::log_events(site, &mut state)?;
        if let PlanStep::Parked(notice) = step {
            // The files are no longer those that were measured.
            progress(Event::Note(notice));
            manager.store.save(&state)?;

            continue;
        }
        let tree = judged.measurement.tree.clone();
        let round = record(site, &mut manager, &mut state, judged, previous, &turn)?;
        let is_step = match step {
            PlanStep::Ticked(_) => true,
            _ if state.ending() == Some(&Ending::Complete) => true,
            _ => state.plan.is_none() && turn.blocked.is_none() && !turn.has_failed(),
        };
        if is_step
            && round.verdict.status() == Status::Pass
            && state.commits.is_some()
            && may_commit
        {
            drop(manager);
            let title = if let PlanStep::Ticked(title) = step { Some(title) } else { None };
            state = commit::step(site, state, &tree, &round, title).await?;
            let has_moved = turns::work_digest(site, &state).await != state.files_digest(&tree);
            manager = LoopManager::open(site)?;
            if has_moved && state.ending() == Some(&Ending::Complete) {
                progress(Event::Note(
                    "A git hook changed files, so they are measured again.".into(),
                ));
                state.phase = Phase::Active;
                manager.store.reopen(&state)?;
                turn = Turn { has_promised: turn.has_promised, ..Turn::default() };
                may_commit = false;
                continue;
            }
        }
        let report_path = manager.report_path(&state);
        let notices = manager.store.take_notices()?;
        return Ok(RoundOutcome { state, round: Some(round), report_path, notices });
    }
}

pub fn request(site: &Site, state: &LoopState) -> MeasureRequest {
    MeasureRequest {
        root: site.root.clone(),
        policy: state.spec.policy.clone(),
        tool_settings: state.spec.tool_settings.clone(),
        vars: env::loop_vars(&site.root, &state.id, state.progress.iteration + 1),
        ..MeasureRequest::default()
    }
}

async fn measure(
    site: &Site,
    measurer: &impl Measurer,
    state: &mut LoopState,
    progress: Progress<'_>,
) -> Result<Assessment, EngineError> {
    baseline::establish(site, state).await?;
    let request = request(site, state);
    let focused = MeasureRequest { focus: focus(site, state)?, ..request.clone() };
    let mut measurement = measurer.measure(&focused, progress).await?;
    let start_tree = match state.progress.start_tree {
        Some(listing) => listing,
        None => mark_start(site, state, &measurement)?,
    };
    baseline::compare(state, measurer, &request, &mut measurement, false, progress).await?;
    let mut verdict = crate::gates::verdict(&mut measurement, &state.spec.policy);
    let before_fixes = Counts::from(&verdict);
    let mut fixes = FixReport::default();
    if state.spec.auto_fix {
        let options = FixOptions { banned: state.progress.banned.clone(), ..FixOptions::default() };
        (measurement, fixes) = autofix(measurer, &request, measurement, &options, progress).await?;
        if measurement.comparison.integrity.is_none() {
            baseline::compare(state, measurer, &request, &mut measurement, false, progress).await?;
        }
        verdict = crate::gates::verdict(&mut measurement, &state.spec.policy);
        fixes.diff = env::secrets().mask(&fixes.diff);
        fixes.undone.iter_mut().for_each(|undone| crate::gates::clean(&mut undone.harm));
    }
    if state.spec.task.is_ungated {
        verdict = Verdict::default();
    }
    verdict.notes.extend(baseline::older_findings_note(site, state, &verdict).await);
    verdict.notes.extend(configuration_notes(site, state));
    Ok(Assessment { policy: request.policy, measurement, verdict, before_fixes, fixes, start_tree })
}

/// Checkpoint 0 is from before anything was fixed. Returns its listing.
fn mark_start(
    site: &Site,
    state: &LoopState,
    measurement: &Measurement,
) -> Result<Hash, EngineError> {
    let (start, checkpoint) = checkpoint::checkpoint_record(
        "0".into(),
        "the files before the loop".into(),
        state,
        &measurement.tree,
    )?;
    let store = LoopStore::open(&site.root)?;
    // A first round that was killed may have left a fix in the files.
    if store.checkpoint_records(&state.id)?.is_empty() {
        store.add_checkpoint_record(&state.id, &start)?;
    }
    Ok(checkpoint.tree)
}

/// Decides the round, and stores it.
fn record(
    site: &Site,
    manager: &mut LoopManager,
    state: &mut LoopState,
    judged: Assessment,
    previous: Option<Round>,
    turn: &Turn,
) -> Result<Round, EngineError> {
    let Assessment { measurement, verdict, before_fixes, fixes, start_tree, .. } = judged;
    let objects = Objects::open(&site.root)?;
    let tree = &measurement.tree;
    let fingerprint = RoundFingerprint::of(tree, &verdict, state, turn);
    let decision = decide(state, &verdict, &fingerprint, turn);
    let changed_since = |listing| {
        objects
            .listing(listing)
            .map(|earlier| state.changed_files(&earlier, tree))
            .unwrap_or_default()
    };
    let delta = previous
        .map(|previous| Delta::between(&previous.verdict, &verdict, changed_since(previous.tree)));
    let iteration = state.progress.iteration + 1;
    let figures = render::figures(&verdict);
    let (checkpoint_record, checkpoint) =
        checkpoint::checkpoint_record(iteration.to_string(), figures.clone(), state, tree)?;
    let rank = Rank::of(&verdict, state.plan.as_ref());
    if !state.spec.task.is_ungated
        && state
            .progress
            .best
            .as_ref()
            .is_none_or(|best| rank <= best.rank || best.iteration == iteration)
    {
        state.progress.best = Some(Best { iteration, rank, figures });
    }
    let is_counted = decision == Decision::Continue && !state.is_resumed(turn);
    let round = Round {
        number: state.progress.rounds + 1,
        iteration: state.progress.iteration + u32::from(is_counted),
        at: sys::now(),
        delta,
        tree: checkpoint.tree,
        hints: checkpoint::remember(&mut manager.store, state, &verdict, tree, checkpoint.tree)?,
        agent: turn.run.clone(),
        decision,
        verdict,
        before_fixes,
        fixes,
    };
    let start = objects.listing(start_tree).unwrap_or_else(|_| Tree::clone(tree));
    let changed =
        tree.changes_since(&start).filter(|(path, ..)| !tree.unlisted.contains_key(*path));
    state.progress.start_tree = Some(start_tree);
    state.progress.files_modified = changed.map(|(path, ..)| path.to_owned()).collect();
    state.progress.files_modified.sort();
    if !measurement.is_partial {
        let files: BTreeSet<_> = measurement.cases().filter_map(|case| case.path.clone()).collect();
        state.progress.test_files = files.into_iter().collect();
    }
    state.advance(&round, fingerprint, turn);
    let view = LoopView { state, round: Some(&round), report_path: "".into() };
    manager.store.record(&state.id, &round, &render::round(view, render::Audience::File))?;
    manager.store.add_checkpoint_record(&state.id, &checkpoint_record)?;
    manager.store.save(state)?;
    Ok(round)
}

/// A loop's first report is whole, and so is the one that may be its last.
fn focus(site: &Site, state: &LoopState) -> Result<Option<PreviousRound>, EngineError> {
    const MOST_TESTS: usize = 100;
    let is_last =
        state.spec.max_iterations > 0 && state.progress.iteration >= state.spec.max_iterations;
    let previous = LoopStore::open(&site.root)?
        .round(&state.id, state.progress.rounds)?
        .filter(|_| !is_last && state.spec.policy.since.is_none());
    Ok(previous.map(|Round { verdict, tree, .. }| PreviousRound {
        listing: tree,
        failing: verdict
            .findings
            .iter()
            .filter_map(|finding| finding.test.clone())
            .take(MOST_TESTS)
            .collect(),
        test_files: state.progress.test_files.clone(),
        was_partial: verdict.is_partial,
        ignored: state.ignored_files(),
    }))
}

/// An edit of the configuration changes nothing in a running loop, but it is not passed over.
fn configuration_notes(site: &Site, state: &LoopState) -> Vec<String> {
    const KEPT: &str =
        "This loop keeps the gates that it started with, unless a person runs `moai-loop approve`.";
    match site.settings() {
        Err(error) => vec![format!("The configuration is broken: {error}. {KEPT}")],
        Ok(settings) if settings.policy == state.spec.configured_policy => Vec::new(),
        Ok(settings) => match loosenings(&state.spec.configured_policy, &settings.policy)[..] {
            [] => vec![format!("The configuration's gates have changed. {KEPT}")],
            ref found => vec![format!("The configuration now {}. {KEPT}", found.join(", and "))],
        },
    }
}
