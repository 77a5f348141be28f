//! Reports as Markdown, which reads as well in a terminal as in an agent's context.

use super::page::Page;
use super::{Audience, LoopView, gate_lines, issues, loop_lines};
use crate::loops::{Ending, LoopState, TaskStatus};
use crate::model::{Finding, FixReport, Status, Verdict};
use crate::text;

const WAY_OUT: &str = "Mend the causes: do not weaken a test, silence a checker or lower a gate. If you cannot finish \
                       honestly, end your message with <blocked>why</blocked>, or run `moai-loop blocked \"why\"`.";

pub fn check(verdict: &Verdict, audience: Audience) -> String {
    let word = verdict.status().to_string().to_uppercase();
    let mut page = Page::new(audience, verdict.status(), &format!("Ralph Check: {word}"));
    page.list("Current Status", gate_lines::all(verdict, audience));
    page.excused(verdict);
    page.notes(&verdict.notes);
    page.issues("Issues to Address", verdict, "`moai-loop check --format json` lists them all");
    page.finish()
}

/// Guidance for a loop that goes on, or the summary of one that has ended.
pub fn round(view: LoopView, audience: Audience) -> String {
    let LoopView { state, round, .. } = view;
    let mut page = match state.ending() {
        None => Page::new(
            audience,
            Status::Off,
            &format!("Ralph Loop: Iteration {}", loop_lines::iteration(state)),
        ),
        Some(Ending::Complete) => Page::new(audience, Status::Pass, "Ralph Loop: COMPLETE"),
        Some(_) => Page::new(audience, Status::Fail, "Ralph Loop: STOPPED"),
    };
    let assignment = assignment(state);
    page.reserve(assignment.len());
    let figures = round.map(|round| gate_lines::all(&round.verdict, audience)).unwrap_or_default();
    match state.ending() {
        None => page.list(
            "Current Status",
            figures
                .into_iter()
                .chain(round.and_then(|round| round.delta.as_ref()).map(loop_lines::delta)),
        ),
        Some(ending) => {
            if *ending != Ending::Complete {
                page.paragraph(&format!(
                    "{} The work is not complete.",
                    text::sentence(&text::clip(&ending.reason(), 1000))
                ));
            }
            if let Ending::Review(reasons) = ending {
                let reasons = reasons
                    .iter()
                    .map(|reason| format!("The agent's reason: {}", text::clip(reason, 600)));
                let ways = "A person can accept the changes below with `moai-loop approve` or /moai:approve, or put them back.";
                page.paragraph(&reasons.chain([ways.to_owned()]).collect::<Vec<_>>().join("\n"));
            }
            let own_work = state
                .progress
                .files_modified
                .iter()
                .filter(|path| state.plan.iter().all(|plan| plan.file != **path));
            if *ending == Ending::Complete
                && state.progress.iteration > 0
                && (state.spec.task.prompt.is_some() || state.plan.is_some())
                && own_work.count() == 0
            {
                page.paragraph("No file was changed. The gates pass; whether the task needed a change was not measured.");
            }
            if state.spec.task.is_ungated {
                page.paragraph("Nothing was verified: this loop ran with --no-gates.");
            }
            page.list(
                "Final Status",
                [format!("Iterations: {}", state.progress.iteration)]
                    .into_iter()
                    .chain(figures)
                    .chain(loop_lines::best(state).filter(|_| *ending != Ending::Complete)),
            );
            page.list("Changes Made", loop_lines::changes(state));
            page.list("Plan", state.plan.iter().flat_map(loop_lines::plan));
            page.list("Agent", loop_lines::agent(state));
            page.list("Duration", loop_lines::duration(state));
        }
    }
    page.list("Worktree", loop_lines::worktree(state));
    page.list(
        "Before It Was Brought In",
        loop_lines::imported(state, if state.is_active() { 2 } else { 0 }),
    );
    if let Some(round) = round {
        page.list("From Memory", round.hints.iter().filter(|_| state.is_active()).cloned());
        page.excused(&round.verdict);
        page.fixes(&round.fixes, state.is_active());
        page.notes(round.verdict.notes.iter().chain(&round.fixes.notes));
        let whole = format!("the whole report is in {}", view.report_path);
        match state.ending() {
            None => page.issues("Issues to Address", &round.verdict, &whole),
            Some(Ending::Complete) => {}
            Some(_) => page.issues("What Remains", &round.verdict, &whole),
        }
    }
    if state.ending().is_none() && !state.is_active() {
        page.paragraph(
            "This loop is paused, and is not complete. `moai-loop resume` goes on with it.",
        );
    }
    if !state.is_active() {
        return page.finish() + signal(state);
    }
    let is_green = round.is_some_and(|round| round.verdict.status() == Status::Pass);
    let has_hat = state.driver().is_some_and(|driver| driver.hat().is_some());
    match (&state.spec.task.promise, is_green) {
        // A hat has its own way to end a turn.
        _ if has_hat => {}
        (Some(promise), _) if let Some(plan) = &state.plan => {
            if plan.current().is_some() {
                page.paragraph(&format!("Do that one task and no other. Once it is truly done, tick its box or end your message with `<promise>{promise}</promise>`. It stays ticked only if the gates pass."));
            }
        }
        (Some(promise), true) if state.progress.rounds > 1 && state.driver().into_iter().all(|driver| driver.hat_config.hats.is_empty()) => page.paragraph(&format!("The gates pass, and no promise was heard. If the task is truly done, write `<promise>{promise}</promise>` on a line of its own, with no quotes or markup.")),
        (Some(promise), _) => page.paragraph(&format!("Once the task is truly done, and not before, end your message with `<promise>{promise}</promise>`.")),
        (None, true) => page.paragraph("The gates pass. Do the task above, then end your turn."),
        (None, false) => {}
    }
    if let Some(worktree) = state.spec.worktree.as_ref().filter(|_| state.driver().is_none()) {
        page.paragraph(&format!(
            "Do the work in {}. Only the files there are measured.",
            worktree.root
        ));
    }
    page.paragraph(WAY_OUT);
    assignment + &page.finish()
}

/// The prompt, unchanged, and the plan's task in hand.
fn assignment(state: &LoopState) -> String {
    let task = state.plan.as_ref().and_then(|plan| {
        let done = plan.count(&TaskStatus::Done);
        let task = plan.current()?;
        let source = super::escape_markers(&text::clip(task.source.trim_end(), 3000));
        Some(format!(
            "Your task, from {} ({done} of {} are done):\n\n{source}",
            plan.file,
            done + plan.remaining().count()
        ))
    });
    let parts = state.spec.task.prompt.iter().chain(&task).filter(|_| state.is_active());
    parts.map(|part| format!("{part}\n\n")).collect()
}

/// How a plan's last report ends.
fn signal(state: &LoopState) -> &'static str {
    match state.ending().filter(|_| state.plan.is_some()) {
        Some(Ending::Complete) => "\n█RALPH_COMPLETE█\n",
        Some(_) => "\n█RALPH_TIMEOUT█\n",
        None => "",
    }
}

/// The findings in the files just edited, of which the first `new` were not there before.
pub fn after_edit(verdict: &Verdict, new: usize) -> String {
    let title =
        format!("After Your Edit: {}, {new} new", text::count(verdict.findings.len(), "finding"));
    let mut page = Page::new(Audience::Agent, Status::Fail, &title);
    page.issues("Issues to Address", verdict, "`moai-loop check` lists them all");
    page.finish()
}

/// A preview is a bare diff, so that it can be piped.
pub fn fixes(report: &FixReport, is_preview: bool, audience: Audience) -> String {
    if is_preview && !report.diff.is_empty() {
        return if audience == Audience::Terminal {
            audience.diff(&text::plain(&report.diff)) + "\n"
        } else {
            report.diff.clone()
        };
    }
    let title = if report.applied.is_empty() {
        "Nothing Was Fixed".to_owned()
    } else {
        format!("Fixed: {}", text::count(report.applied.len(), "change"))
    };
    let mut page = Page::new(audience, Status::Off, &title);
    page.fixes(report, true);
    page.notes(&report.notes);
    page.finish()
}

pub fn for_review(findings: &[Finding]) -> String {
    let verdict = Verdict { findings: findings.to_vec(), ..Verdict::default() };
    issues::select(&verdict, Audience::Terminal, usize::MAX).entries.join("\n")
}

pub fn one_line(state: &LoopState) -> String {
    match state.reason() {
        Some(reason) => {
            format!("moai-loop: loop {} has ended. {}", state.id, text::sentence(&reason))
        }
        None => format!(
            "moai-loop: loop {} is {} at iteration {}, and is not complete.",
            state.id,
            state.status(),
            loop_lines::iteration(state)
        ),
    }
}

pub fn status(view: LoopView, audience: Audience) -> String {
    let state = view.state;
    let mut page =
        Page::new(audience, Status::Off, &format!("Loop {}: {}", state.id, state.status()));
    let facts = [
        Some(format!("Iteration: {}", loop_lines::iteration(state))),
        state.reason().map(|reason| format!("Reason: {reason}")),
        state.spec.task.prompt.as_ref().map(|prompt| {
            format!("Task: {}", text::plain(&text::clip(prompt, 200)).replace('\n', " "))
        }),
        Some(format!("Started: {}", state.progress.started.strftime("%F %T UTC"))),
        matches!(state.ending(), Some(Ending::Review(_)))
            .then(|| "`moai-loop approve` shows the changes, and asks".to_owned()),
        (state.status() == "interrupted").then(|| "`moai-loop resume` goes on with it".to_owned()),
        state.spec.auto_fix.then(|| "Auto-fix: on".to_owned()),
        loop_lines::best(state)
            .filter(|_| state.ending().is_some_and(|ending| *ending != Ending::Complete)),
        view.round.map(|_| format!("Report: {}", view.report_path)),
    ];
    page.list("Loop", facts.into_iter().flatten());
    page.list("Plan", state.plan.iter().flat_map(loop_lines::plan));
    page.list("Agent", loop_lines::agent(state));
    page.list("Worktree", loop_lines::worktree(state));
    page.list("Before It Was Brought In", loop_lines::imported(state, usize::MAX));
    if let Some(round) = view.round {
        page.list(
            &format!("As Measured at {}", round.at.strftime("%F %T UTC")),
            gate_lines::all(&round.verdict, audience),
        );
    }
    page.finish()
}
