//! The lines of a report that are about the loop, and not about the code.

use crate::loops::{Best, Counts, Delta, Ending, LoopState, Worktree};
use crate::model::{FixStep, Usage};
use crate::text::{self, count};

const FILES_NAMED: usize = 5;

/// Returns `None` unless the loop has stopped short. Work that awaits review is not ranked, since
/// going back would undo what the person is asked to judge.
pub fn best(state: &LoopState) -> Option<String> {
    if matches!(state.ending()?, Ending::Complete | Ending::Review(_)) {
        return None;
    }
    let Best { iteration, figures, .. } = state.progress.best.as_ref()?;
    if *iteration > state.progress.iteration {
        return Some("Best iteration: the last, whose files are in place".into());
    }
    let restore = format!("moai-loop restore {iteration} --loop-id {}", state.id);
    Some(format!("Best iteration: {iteration} ({figures}). `{restore}` goes back to it"))
}

pub fn worktree(state: &LoopState) -> Vec<String> {
    let Some(Worktree { checkout, root, branch, .. }) = &state.spec.worktree else {
        return Vec::new();
    };
    let mut lines = vec![format!("Folder: {root}"), format!("Branch: {branch}")];
    if let Some(address) = state.progress.pull_request.as_ref().and_then(|own| own.address.as_ref())
    {
        lines.push(format!("Pull request: {address}"));
    }
    let Some(ending) = state.ending() else { return lines };
    if state.own_worktree().is_none() {
        return lines;
    }
    if state.spec.is_dispatched {
        return vec![format!("Branch, with all its work: {branch}")];
    }
    let is_complete = *ending == Ending::Complete;
    let has_uncommitted_work = if is_complete {
        state.commits.as_ref().is_some_and(|commits| commits.shortfall.is_some())
    } else {
        !state.progress.files_modified.is_empty()
    };
    if has_uncommitted_work {
        lines.push(
            "Only green steps are on the branch. Any other work is in the folder, for you to \
             commit there"
                .into(),
        );
    } else if is_complete && state.commits.as_ref().is_some_and(|commits| !commits.made.is_empty())
    {
        let folder = text::shell_word(checkout.as_str());
        if state.commits.as_ref().is_some_and(|commits| commits.left_in_folder.is_empty()) {
            lines.push(format!(
                "`git merge {branch}` takes the work, and `git worktree remove {folder}` tidies up"
            ));
        } else {
            lines.push(format!("`git merge {branch}` takes the work. The files that no commit holds are only in the folder"));
        }
    }
    lines
}

/// What the tool that a loop was imported from knew, with its last `most` iterations.
pub fn imported(state: &LoopState, most: usize) -> Vec<String> {
    let Some(imported) = &state.spec.imported else { return Vec::new() };
    let mut lines = vec![format!("From {}", imported.source)];
    let has_own_gate =
        state.spec.policy.commands.len() > state.spec.configured_policy.commands.len();
    if let Some(criterion) = &imported.criterion
        && !has_own_gate
    {
        lines.push(format!(
            "Its completion criterion is not checked: \"{}\". If that is a command, \
             `moai-loop run --loop-id {} --completion CMD` makes it a gate",
            brief(criterion),
            state.id
        ));
    }
    for past in &imported.history[imported.history.len().saturating_sub(most)..] {
        let parts = [&past.action, &past.result, &past.learnings].into_iter().flatten();
        let parts: Vec<String> = parts.map(|part| brief(part)).collect();
        lines.push(format!("Iteration {}: {}", past.number, parts.join("; ")));
    }
    if let Some(learnings) = &imported.learnings {
        lines.push(format!("Learned: {}", brief(learnings)));
    }
    lines
}

/// The start of a text, on one line.
pub fn brief(words: &str) -> String {
    text::clip(&text::plain(words), 200).replace('\n', " ")
}

/// What the loop has brought about, from its first measurement to its last.
pub fn changes(state: &LoopState) -> Vec<String> {
    let progress = &state.progress;
    let mut lines =
        improvements(progress.first.unwrap_or_default(), progress.last.unwrap_or_default());
    if !progress.files_modified.is_empty() {
        lines.push(format!("Changed {}", text::list(&progress.files_modified, 10)));
    }
    if let Some(commits) = &state.commits {
        if !commits.made.is_empty() {
            let short_ids = commits.made.iter().map(|id| format!("{id:.8}"));
            lines.push(format!("Committed {}", text::list(short_ids, 10)));
        }
        if !commits.left_in_folder.is_empty() {
            lines.push(format!(
                "In no commit, as ignored or a run's output: {}",
                text::list(&commits.left_in_folder, 5)
            ));
        }
        if let Some(shortfall) = &commits.shortfall {
            lines.push(text::clip(shortfall, 400).replace('\n', " "));
        }
    }
    lines.extend(fixes(&progress.fixed));
    if lines.is_empty() {
        lines.push("None".into());
    }
    lines
}

fn improvements(first: Counts, last: Counts) -> Vec<String> {
    let mut lines = Vec::new();
    let mut add = |verb: &str, amount: usize, noun: &str| {
        if amount > 0 {
            lines.push(format!("{verb} {}", count(amount, noun)));
        }
    };
    if let (Some(was), Some(is)) = (first.errors, last.errors) {
        add("Fixed", was.saturating_sub(is), "error");
    }
    if let (Some(was), Some(is)) = (first.warnings, last.warnings) {
        add("Resolved", was.saturating_sub(is), "warning");
    }
    if let (Some(was), Some(is)) = (first.tests, last.tests) {
        // A failing test that was deleted or skipped was not fixed.
        let newly_passing = is.passed.saturating_sub(was.passed);
        add("Fixed", was.failed.saturating_sub(is.failed).min(newly_passing), "failing test");
        add("Added", is.total.saturating_sub(was.total), "test case");
    }
    if let (Some(was), Some(is)) = (first.coverage, last.coverage)
        && was.percent() != is.percent()
    {
        lines.push(format!("Coverage went from {} to {}", was.percent(), is.percent()));
    }
    lines
}

pub fn fixes(steps: &[FixStep]) -> Vec<String> {
    const SHOWN: usize = 8;
    let mut lines = Vec::new();
    for step in steps.iter().take(SHOWN) {
        lines.push(format!("Auto-fixed {}", text::clip(&step.to_string(), 160)));
    }
    if steps.len() > SHOWN {
        lines.push(format!("and {} more auto-fixes", steps.len() - SHOWN));
    }
    lines
}

pub fn agent(state: &LoopState) -> Vec<String> {
    let mut lines = Vec::new();
    let Some(driver) = state.driver() else { return lines };
    let spent = &driver.spent;
    if spent.turns > 0 {
        lines.push(format!(
            "{} by {}",
            count(spent.turns, "turn"),
            text::list(&spent.backends, usize::MAX)
        ));
    }
    if spent.cut_short > 0 {
        let turns = count(spent.cut_short, "turn");
        lines.push(format!("{turns} failed or ran out of time, and may have left work undone"));
    }
    if let Some(total) = spent.usage {
        let mut line = format!("Usage: {}", usage(total));
        if spent.unmetered > 0 {
            line += &format!(", and {} that reported none", count(spent.unmetered, "turn"));
        }
        lines.push(line);
    }
    let claims = &driver.queue.unverified;
    if !claims.is_empty() {
        lines
            .push(format!("Unverified claims, which no gate measures: {}", text::list(claims, 10)));
    }
    lines
}

pub fn duration(state: &LoopState) -> Vec<String> {
    let start = state.progress.started;
    let end = state.progress.updated;
    let elapsed = end.duration_since(start);
    let format = if elapsed.as_hours() < 24 { "%T UTC" } else { "%F %T UTC" };
    vec![
        format!("Start: {}", start.strftime(format)),
        format!("End: {}", end.strftime(format)),
        format!("Total: {}", text::duration(elapsed.as_secs().max(0) as u64)),
    ]
}

pub fn delta(delta: &Delta) -> String {
    let files = match &delta.files[..] {
        [] => "no file changed".to_owned(),
        files => format!("changed {}", text::list(files, FILES_NAMED)),
    };
    let mut counts = format!("{} resolved, {} new", delta.resolved, delta.new);
    if delta.uncompared > 0 {
        counts += &format!(", {} in gates that only one round measured", delta.uncompared);
    }
    format!("Since the last round: {counts}; {files}")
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
