//! A plan's part in a round: ticking the task in hand, or parking it.

use camino::Utf8Path;

use super::{EngineError, Site};
use crate::loops::{LoopState, Plan, TaskStatus, Turn};
use crate::model::{BaselineResults, Measurement, Verdict};
use crate::store::{self, Checkpoint, Difference, Objects, Transaction};
use crate::sys::{self, fs};
use crate::text::{self, SavedAs};

pub enum PlanStep {
    None,
    /// With the task's title.
    Ticked(String),
    /// With what to tell the person.
    Parked(String),
}

/// `file` is absolute.
pub fn open(root: &Utf8Path, file: &Utf8Path) -> Result<Plan, EngineError> {
    let bytes =
        fs_err::read(file).map_err(|error| EngineError::Usage(format!("--plan: {error}")))?;
    let plan =
        Plan::new(file.strip_prefix(root).unwrap_or(file).into(), &SavedAs::decode(&bytes).1);
    if plan.tasks.is_empty() {
        return Err(EngineError::Usage(format!(
            "{} has no tasks. Write each at the start of a line, as `- [ ] Do this`",
            plan.file
        )));
    }
    Ok(plan)
}

/// The plan's file during one round.
pub struct PlanFile {
    on_disk: Vec<u8>,
    saved_as: SavedAs,
    text: String,
}

/// Takes in what was done to the file. A tick of the task in hand becomes the turn's claim.
pub fn read(
    site: &Site,
    state: &mut LoopState,
    turn: &mut Turn,
    verdict: &mut Verdict,
) -> Result<Option<PlanFile>, EngineError> {
    let Some(plan) = &mut state.plan else { return Ok(None) };
    let on_disk = fs::if_present(fs_err::read(site.root.join(&plan.file)))?.unwrap_or_default();
    let last = plan.last_seen.filter(|_| on_disk.trim_ascii().is_empty());
    let last = last.map(|hash| Objects::open(&site.root)?.get(hash)).transpose()?;
    verdict
        .notes
        .extend(last.iter().map(|_| format!("{} was deleted or emptied, and is back.", plan.file)));
    let (saved_as, mut text) = SavedAs::decode(last.as_ref().unwrap_or(&on_disk));
    let edits = plan.reconcile(&mut text);
    verdict.notes.extend(edits.notes);
    turn.has_promised |= edits.ticked_current;
    Ok(Some(PlanFile { on_disk, saved_as, text }))
}

/// The file is written ahead of the loop's state. After a kill between the two, the tick is only a
/// claim, and is measured again.
pub fn settle(
    site: &Site,
    sheet: Option<PlanFile>,
    state: &mut LoopState,
    turn: &mut Turn,
    verdict: &mut Verdict,
    measurement: &Measurement,
) -> Result<PlanStep, EngineError> {
    let Some((mut plan, mut sheet)) = state.plan.take().zip(sheet) else {
        return Ok(PlanStep::None);
    };
    let objects = Objects::open(&site.root)?;
    let mut step = PlanStep::None;
    if let Some(title) = plan.current().map(|task| task.title.clone()) {
        let is_done = turn.has_promised && turn.blocked.is_none() && state.is_green(verdict);
        if is_done && plan.tick(&mut sheet.text) {
            let results = objects.put_record(&BaselineResults::of(measurement))?;
            state.review.move_baseline(objects.snapshot(&measurement.tree)?, Some(results));
            step = PlanStep::Ticked(title);
        } else if let Some(why) = obstacle(state, turn, verdict)
            // The last task ends the loop like any other, and its work stays where it is.
            && plan.count(&TaskStatus::Open) > 1
        {
            let kept = set_aside(site, state, &plan, verdict, measurement)?;
            step = PlanStep::Parked(format!("Parked \"{title}\": {why} {kept}"));
            plan.park(format!("{why} {kept}"));
            state.review.forget_findings();
        } else if turn.has_promised && !state.is_green(verdict) {
            verdict.notes.push(
                "The task was said to be done, and is not ticked: the gates do not pass.".into(),
            );
        }
    }
    plan.has_just_ticked = matches!(step, PlanStep::Ticked(_));
    if !matches!(step, PlanStep::None) {
        *turn = Turn {
            run: turn.run.take(),
            events: std::mem::take(&mut turn.events),
            ..Turn::default()
        };
        if let Some(driver) = state.driver_mut() {
            driver.queue.start(&driver.hat_config);
            // What an interrupted turn emitted was about the task that has just gone.
            for (file, offset) in driver.events_file.iter_mut() {
                store::events::read_from(&site.root.join(file), offset)?;
            }
        }
    }
    let bytes = sheet.saved_as.encode(&sheet.text);
    if bytes != sheet.on_disk {
        fs::write_atomic(&site.root.join(&plan.file), &bytes)?;
    }
    plan.last_seen = Some(objects.put(&bytes)?);
    if !matches!(step, PlanStep::Parked(_)) && plan.take_next(&sheet.text) {
        plan.task_start =
            Some((Checkpoint::take(&objects, &measurement.tree)?.store(&objects)?, sys::now()));
    }
    state.plan = Some(plan);
    Ok(step)
}

fn obstacle(state: &LoopState, turn: &Turn, verdict: &Verdict) -> Option<String> {
    if let Some(why) = &turn.blocked {
        return Some(text::sentence(&format!("blocked: {}", text::clip(why, 300))));
    }
    let reasons = state.review.is_due(verdict, turn.justification.as_ref())?;
    let reasons = reasons.iter().map(|why| format!(" {}", text::sentence(&text::clip(why, 300))));
    Some(format!(
        "Awaiting review: it changed tests or gates. To accept that, bring its work back and run the plan again.{}",
        reasons.collect::<String>()
    ))
}

/// Red work would fail every later task, so it is copied out, and the files go back to how they
/// were before it. Returns where the work is.
fn set_aside(
    site: &Site,
    state: &LoopState,
    plan: &Plan,
    verdict: &Verdict,
    measurement: &Measurement,
) -> Result<String, EngineError> {
    let objects = Objects::open(&site.root)?;
    let now = Checkpoint::take(&objects, &measurement.tree)?;
    let mut work = Vec::new();
    if let Some((start, since)) = plan.task_start {
        work = Checkpoint::load(&objects, start)?.changes_to(&now, &objects)?;
        // A file that git used to ignore only looks new.
        let was_there = |change: &Difference| {
            change.before.is_none() && fs::is_older(&site.root.join(&change.path), since)
        };
        work.retain(|change| {
            change.path != plan.file
                && !state.progress.user_edits.contains(&change.path)
                && !was_there(change)
        });
    }
    if work.is_empty() {
        return Ok("It changed no file.".into());
    }
    if state.is_green(verdict) && state.commits.is_none() {
        return Ok("Its work passes the gates, and stays in place.".into());
    }
    let parked = site.home().root.join(store::STORE).join("parked").join(&state.id);
    let home =
        (1..).map(|n| parked.join(n.to_string())).find(|home| !home.exists()).unwrap_or_default();
    let folder = home.strip_prefix(&site.root).unwrap_or(&home);
    work.iter().try_for_each(|change| change.copy_to(&home.join("files"), &objects))?;
    let patch: String = work.iter().filter_map(|change| change.patch(&objects)).collect();
    fs::write_atomic(&home.join("work.patch"), patch.as_bytes())?;

    let files = text::list(work.iter().map(|change| &change.path), 8);
    let back = work.into_iter().map(|change| Difference {
        before: change.after,
        after: change.before,
        ..change
    });

    Transaction::begin(&site.root)?
        .ok_or_else(EngineError::busy)?
        .replace(&back.collect::<Vec<_>>())?;
    Ok(format!(
        "Its changes to {files} were moved to {folder}, as whole files and as work.patch for `git apply`."
    ))
}
