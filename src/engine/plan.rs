//! A plan's part in a round: ticking the task in hand, or parking it.

use camino::{Utf8Path, Utf8PathBuf};

use super::{EngineError, Site};
use crate::integrity::Roster;
use crate::loops::{LoopState, Plan, TaskStatus, Turn};
use crate::model::{Measurement, Verdict};
use crate::store::{self, Checkpoint, Difference, Objects, Transaction};
use crate::sys::fs;
use crate::text::{self, SavedAs};

pub enum Step {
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

/// The file is written ahead of the loop's state. After a kill between the two, the tick is only a
/// claim, and is measured again.
pub fn settle(
    site: &Site,
    state: &mut LoopState,
    turn: &mut Turn,
    verdict: &mut Verdict,
    measurement: &Measurement,
) -> Result<Step, EngineError> {
    let Some(mut plan) = state.plan.take() else { return Ok(Step::None) };
    let (file, objects) = (site.root.join(&plan.file), Objects::open(&site.root)?);
    let original = fs::if_present(fs_err::read(&file))?.unwrap_or_default();
    let (saved_as, mut text) = SavedAs::decode(&original);
    let edits = plan.reconcile(&mut text);
    verdict.notes.extend(edits.notes);
    turn.has_promised |= edits.ticked_current;

    let mut step = Step::None;
    if let Some(title) = plan.current().map(|task| task.title.clone()) {
        if turn.has_promised && turn.blocked.is_none() && state.is_green(verdict) {
            plan.tick(&mut text);
            let roster =
                objects.put(&serde_json::to_vec(&Roster::of(measurement)).unwrap_or_default())?;
            state.review.move_baseline(objects.snapshot(&measurement.tree)?, Some(roster));
            step = Step::Ticked(title);
        } else if let Some(why) = obstacle(state, turn, verdict)
            // The last task ends the loop like any other, and its work stays where it is.
            && plan.count(&TaskStatus::Open) > 1
        {
            let kept = set_aside(site, state, &plan, verdict, measurement)?;
            step = Step::Parked(format!("Parked \"{title}\": {why} {kept}"));
            plan.park(format!("{why} {kept}"));
            state.review.forget_findings();
        } else if turn.has_promised {
            verdict.notes.push(
                "The task was said to be done, and is not ticked: the gates do not pass.".into(),
            );
        }
    }
    if !matches!(step, Step::None) {
        *turn = Turn {
            run: turn.run.take(),
            events: std::mem::take(&mut turn.events),
            ..Turn::default()
        };
        state.driver.iter_mut().for_each(|driver| driver.board.start(&driver.team));
    }
    if saved_as.encode(&text) != original {
        fs::write_atomic(&file, &saved_as.encode(&text))?;
    }
    if !matches!(step, Step::Parked(_)) && plan.take_next(&text) {
        plan.task_start = Some(Checkpoint::take(&objects, &measurement.tree)?.store(&objects)?);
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
    Some(format!("Awaiting review: it changed tests or gates.{}", reasons.collect::<String>()))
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
    let start = plan.task_start.map(|hash| Checkpoint::load(&objects, hash)).transpose()?;
    let mut work = start.map_or(Ok(Vec::new()), |start| start.changes_to(&now, &objects))?;
    work.retain(|change| change.path != plan.file);
    if work.is_empty() {
        return Ok("It changed no file.".into());
    }
    if state.is_green(verdict) && state.commits.is_none() {
        return Ok("Its work passes the gates, and stays in place.".into());
    }
    let folder = (1..)
        .map(|n| Utf8PathBuf::from(format!("{}/parked/{}/{n}", store::STORE, state.id)))
        .find(|folder| !site.root.join(folder).exists())
        .unwrap_or_default();
    let home = site.root.join(&folder);
    work.iter().try_for_each(|change| change.copy_to(&home.join("files"), &objects))?;
    let patch: String = work.iter().filter_map(|change| change.patch(&objects)).collect();
    fs::write_atomic(&home.join("work.patch"), patch.as_bytes())?;

    let back = work.into_iter().map(|change| Difference {
        before: change.after,
        after: change.before,
        ..change
    });
    let busy = || {
        EngineError::Usage("another moai-loop is changing this project's files. Try again".into())
    };
    Transaction::begin(&site.root)?.ok_or_else(busy)?.replace(&back.collect::<Vec<_>>())?;
    Ok(format!("Its work is in {folder}: `git apply {folder}/work.patch` brings it back."))
}
