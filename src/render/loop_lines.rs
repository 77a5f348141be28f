//! The lines of a report that tell of a loop.

use crate::loops::{Best, Counts, Delta, Ending, LoopState, Plan, TaskStatus, Worktree};
use crate::model::{FixStep, Usage};
use crate::text::{self, count};

const FILES_NAMED: usize = 5;

/// For a loop that stopped short.
pub fn best(state: &LoopState) -> Option<String> {
    let Best { iteration, figures, .. } = state.progress.best.as_ref()?;
    Some(match *iteration > state.progress.iteration {
        true => "Best iteration: the last, whose files are in place".into(),
        false => format!(
            "Best iteration: {iteration} ({figures}). `moai-loop restore {iteration} --loop-id {}` goes back to it",
            state.id
        ),
    })
}

pub fn worktree(state: &LoopState) -> Vec<String> {
    let Some(Worktree { checkout, root, branch, .. }) = &state.spec.worktree else {
        return Vec::new();
    };
    if state.spec.is_dispatched && state.ending().is_some() {
        return vec![format!("Branch, with all its work: {branch}")];
    }
    let next = (state.ending() == Some(&Ending::Complete)
        && state.commits.as_ref().is_some_and(|commits| !commits.made.is_empty()))
    .then(|| {
        format!(
            "`git merge {branch}` takes the work, and `git worktree remove {}` tidies up",
            text::shell_word(checkout.as_str())
        )
    });
    let is_uncommitted = match state.ending() {
        Some(Ending::Complete) => {
            state.commits.as_ref().is_some_and(|commits| commits.shortfall.is_some())
        }
        ending => ending.is_some() && !state.progress.files_modified.is_empty(),
    };
    let next = is_uncommitted.then(|| "Only green steps are on the branch. Any other work is in the folder, for you to commit there".into()).or(next);
    [format!("Folder: {root}"), format!("Branch: {branch}")].into_iter().chain(next).collect()
}

/// The last `most` iterations, and what else the other tool knew.
pub fn imported(state: &LoopState, most: usize) -> Vec<String> {
    let Some(imported) = &state.spec.imported else { return Vec::new() };
    let brief = |words: &str| text::clip(&text::plain(words), 200).replace('\n', " ");
    let has_own_gate =
        state.spec.policy.commands.len() > state.spec.configured_policy.commands.len();
    let criterion = imported.criterion.as_ref().filter(|_| !has_own_gate).map(|text| {
        format!("Its completion criterion is not checked: \"{}\". If that is a command, `moai-loop run --loop-id {} --completion CMD` makes it a gate", brief(text), state.id)
    });
    let history =
        imported.history[imported.history.len().saturating_sub(most)..].iter().map(|past| {
            let parts = [&past.action, &past.result, &past.learnings]
                .into_iter()
                .flatten()
                .map(|part| brief(part));
            format!("Iteration {}: {}", past.number, parts.collect::<Vec<_>>().join("; "))
        });
    let learnings = imported.learnings.iter().map(|text| format!("Learned: {}", brief(text)));
    [format!("From {}", imported.source)]
        .into_iter()
        .chain(criterion)
        .chain(history)
        .chain(learnings)
        .collect()
}

pub fn delta(delta: &Delta) -> String {
    let files = match &delta.files[..] {
        [] => "no file changed".to_owned(),
        files => format!("changed {}", text::list(files, FILES_NAMED)),
    };
    format!("Since the last round: {} resolved, {} new; {files}", delta.resolved, delta.new)
}

/// What the loop has brought about, from its first measurement to its last.
pub fn changes(state: &LoopState) -> Vec<String> {
    let first = state.progress.first.unwrap_or_default();
    let last = state.progress.last.unwrap_or_default();
    let fall = |from: &Counts, to: &Counts, figure: fn(&Counts) -> Option<usize>| {
        figure(from)?.checked_sub(figure(to)?).filter(|fall| *fall > 0)
    };
    let coverage = first.coverage.zip(last.coverage).map(|(was, is)| (was.percent(), is.percent()));
    let lines = [
        fall(&first, &last, |tally| tally.errors).map(|n| format!("Fixed {}", count(n, "error"))),
        fall(&first, &last, |tally| tally.warnings)
            .map(|n| format!("Resolved {}", count(n, "warning"))),
        // A failing test that was deleted or skipped was not fixed.
        fall(&first, &last, |tally| Some(tally.tests?.failed))
            .min(fall(&last, &first, |tally| Some(tally.tests?.passed)))
            .map(|n| format!("Fixed {}", count(n, "failing test"))),
        fall(&last, &first, |tally| Some(tally.tests?.total))
            .map(|n| format!("Added {}", count(n, "test case"))),
        coverage
            .filter(|(was, is)| was != is)
            .map(|(was, is)| format!("Coverage went from {was} to {is}")),
        (!state.progress.files_modified.is_empty())
            .then(|| format!("Changed {}", text::list(&state.progress.files_modified, 10))),
        state.commits.as_ref().filter(|commits| !commits.made.is_empty()).map(|commits| {
            format!(
                "Committed {}",
                text::list(commits.made.iter().map(|id| format!("{id:.8}")), 10)
            )
        }),
        state.commits.as_ref().and_then(|commits| {
            Some(text::clip(commits.shortfall.as_ref()?, 400).replace('\n', " "))
        }),
    ];
    let mut lines: Vec<String> =
        lines.into_iter().flatten().chain(fixes(&state.progress.fixed)).collect();
    if lines.is_empty() {
        lines.push("None".into());
    }
    lines
}

pub fn fixes(steps: &[FixStep]) -> Vec<String> {
    const SHOWN: usize = 8;
    let shown = steps
        .iter()
        .take(SHOWN)
        .map(|step| format!("Auto-fixed {}", text::clip(&step.to_string(), 160)));
    shown
        .chain(
            (steps.len() > SHOWN).then(|| format!("and {} more auto-fixes", steps.len() - SHOWN)),
        )
        .collect()
}

pub fn iteration(state: &LoopState) -> String {
    match state.spec.max_iterations {
        0 => format!("{}/unlimited", state.progress.iteration),
        limit => format!("{}/{limit}", state.progress.iteration),
    }
}

pub fn usage(usage: Usage) -> String {
    let cost = usage.cost_usd.map(|dollars| format!(", ${dollars:.4}")).unwrap_or_default();
    format!("{} tokens in, {} out{cost}", usage.input_tokens, usage.output_tokens)
}

pub fn agent(state: &LoopState) -> Vec<String> {
    let Some(driver) = state.driver() else { return Vec::new() };
    let spent = &driver.spent;
    let claims = &driver.queue.unverified;

    let gaps = match spent.unmetered {
        0 => String::new(),
        turns => format!(", and {} that reported none", count(turns, "turn")),
    };
    let lines = [
        (spent.turns > 0).then(|| {
            format!("{} by {}", count(spent.turns, "turn"), text::list(&spent.backends, usize::MAX))
        }),
        (spent.cut_short > 0).then(|| {
            format!(
                "{} failed or ran out of time, and may have left work undone",
                count(spent.cut_short, "turn")
            )
        }),
        spent.usage.map(|spent| format!("Usage: {}{gaps}", usage(spent))),
        (!claims.is_empty()).then(|| {
            format!("Unverified claims, which no gate measures: {}", text::list(claims, 10))
        }),
    ];
    lines.into_iter().flatten().collect()
}

/// The count, then each task that remains.
pub fn plan(plan: &Plan) -> Vec<String> {
    const SHOWN: usize = 30;
    let done = plan.count(&TaskStatus::Done);
    let left = plan.remaining().count();
    let tasks = plan.remaining().take(SHOWN).map(|task| match &task.status {
        TaskStatus::Parked(why) => {
            format!("Parked: {}. {why}", text::clip(&task.title, 160).trim_end_matches('.'))
        }
        _ => format!("Remains: {}", text::clip(&task.title, 160)),
    });
    let more = (left > SHOWN).then(|| format!("and {} more", left - SHOWN));
    [format!("{done} of {} done in {}", count(done + left, "task"), plan.file)]
        .into_iter()
        .chain(tasks)
        .chain(more)
        .collect()
}

pub fn duration(state: &LoopState) -> Vec<String> {
    let form = if state.progress.updated.duration_since(state.progress.started).as_hours() < 24 {
        "%T UTC"
    } else {
        "%F %T UTC"
    };
    let clock = |time: jiff::Timestamp| time.strftime(form).to_string();
    let total = text::duration(
        state.progress.updated.duration_since(state.progress.started).as_secs().max(0) as u64,
    );
    vec![
        format!("Start: {}", clock(state.progress.started)),
        format!("End: {}", clock(state.progress.updated)),
        format!("Total: {total}"),
    ]
}
