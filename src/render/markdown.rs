//! Reports as Markdown, which reads as well in a terminal as in an agent's context.

use super::page::Page;
use super::{Audience, LoopView, gate_lines, issues, loop_lines, plan};
use crate::loops::{Ending, LoopState, Round};
use crate::model::{Finding, FixReport, Status, Verdict};
use crate::text;

const WAY_OUT: &str = "Mend the causes: do not weaken a test, silence a checker or lower a gate. \
    If you cannot finish honestly, end your message with <blocked>why</blocked>, or run \
    `moai-loop blocked \"why\"`.";

const NOTHING_CHANGED: &str = "No file has changed for this task, so it is not done. If it truly \
    needs no change, end your message with <unchanged>why</unchanged>, or run \
    `moai-loop --message \"<unchanged>why</unchanged>\"`.";

pub fn check(verdict: &Verdict, audience: Audience) -> String {
    let word = verdict.status().to_string().to_uppercase();
    let mut page = Page::new(audience, verdict.status(), &format!("Ralph Check: {word}"));
    page.list("Current Status", gate_lines::all(verdict, audience));
    page.list("Not Run", gate_lines::not_run(verdict, audience));
    page.excused(verdict);
    page.notes(&verdict.notes);
    page.issues("Issues to Address", verdict, "`moai-loop check --format json` lists them all");
    page.finish()
}

/// Claude Code and Copilot CLI take 10,000 characters, and a hook may add a line of its own.
const HOOK_BYTES: usize = 9_500;

const ASKING: &str =
    "If only a person can decide something, end your message with <question>what</question>.";

/// Guidance for a loop that goes on, or the summary of one that has ended.
pub fn round(view: LoopView, audience: Audience) -> String {
    round_within(view, audience, usize::MAX)
}

/// The same for a hook's answer. A client cuts a long one short, so a long task gives way to the
/// findings.
pub fn round_for_hook(view: LoopView) -> String {
    round_within(view, Audience::Agent, HOOK_BYTES)
}

fn round_within(view: LoopView, audience: Audience, most_bytes: usize) -> String {
    let LoopView { state, round, .. } = view;
    if let Some(why) = state.undelivered() {
        return undelivered(state, why, audience);
    }
    let (status, outcome) = match state.ending() {
        None => (Status::Off, format!("Iteration {}", loop_lines::iteration(state))),
        Some(Ending::Complete) => (Status::Pass, "COMPLETE".into()),
        Some(_) => (Status::Fail, "STOPPED".into()),
    };
    let mut page = Page::new(audience, status, &format!("Ralph Loop: {outcome}"));
    let assignment = if state.is_active() { assignment(state) } else { String::new() };
    page.reserve(assignment.len());

    let mut figures =
        round.map(|round| gate_lines::all(&round.verdict, audience)).unwrap_or_default();
    if let Some(ending) = state.ending() {
        explain_ending(&mut page, state, ending);
        page.list("For You", plan::needs_a_person(state));
        add_summary(&mut page, state, figures, audience);
    } else {
        figures.extend(round.and_then(|round| round.delta.as_ref()).map(loop_lines::delta));
        page.list("Current Status", figures);
    }
    page.list("Worktree", loop_lines::worktree(state));
    page.list(
        "Before It Was Brought In",
        loop_lines::imported(state, if state.is_active() { 2 } else { 0 }),
    );
    if let Some(round) = round {
        // It does not change from round to round, so the first report and the last have it.
        if state.progress.rounds <= 1 || !state.is_active() {
            page.list("Not Run", gate_lines::not_run(&round.verdict, audience));
        }
        add_findings(&mut page, view, round);
    }

    if !state.is_active() {
        if state.ending().is_none() {
            page.paragraph(
                "This loop is paused, and is not complete. `moai-loop resume` goes on with it.",
            );
        }
        return page.finish() + plan_signal(state);
    }
    let is_green = round.is_some_and(|round| round.verdict.status() == Status::Pass);
    if let Some(instruction) = how_to_finish(state, is_green) {
        page.paragraph(&instruction);
    }
    if state.progress.lacks_work && state.progress.rounds > 1 {
        page.paragraph(NOTHING_CHANGED);
    }
    // A driven agent is started in the worktree, and any other has to be told where it is.
    if let Some(worktree) = &state.spec.worktree
        && state.driver().is_none()
    {
        page.paragraph(&format!(
            "Do the work in {}. Only the files there are measured.",
            worktree.root
        ));
    }
    page.paragraph(&if state.driver().is_some() {
        format!("{WAY_OUT} {ASKING}")
    } else {
        WAY_OUT.into()
    });
    let report = page.finish();
    if assignment.len() + report.len() <= most_bytes {
        return assignment + &report;
    }
    let pointer = format!("\n\nThe task is cut short. Read all of it in {}.\n\n", view.report_path);
    let room = most_bytes.saturating_sub(report.len() + pointer.len());
    // The prompt gives way first, since the agent has seen it before.
    let prompt_bytes = state.spec.task.prompt.as_ref().map_or(0, String::len);
    let (prompt, latest) = assignment.split_at(prompt_bytes);
    let latest = &latest[..latest.floor_char_boundary(room)];
    let prompt = &prompt[..prompt.floor_char_boundary(room - latest.len())];
    [prompt, latest, &pointer, &report].concat()
}

fn undelivered(state: &LoopState, why: &str, audience: Audience) -> String {
    let mut page = Page::new(audience, Status::Fail, "Ralph Loop: STOPPED");
    page.paragraph(&format!(
        "The gates pass, and the work is not delivered. {}",
        text::clip(why, 2000)
    ));
    page.paragraph("The work is in the files, and the loop is paused. `moai-loop resume` measures it and tries again.");
    page.list("Plan", state.plan.iter().flat_map(|own| plan::lines(own, audience)));
    page.list("Worktree", loop_lines::worktree(state));
    page.finish()
}

fn explain_ending(page: &mut Page, state: &LoopState, ending: &Ending) {
    if *ending != Ending::Complete {
        let reason = text::sentence(&text::clip(&ending.reason(), 1000));
        page.paragraph(&format!("{reason} The work is not complete."));
        if state.progress.lacks_work {
            page.paragraph("No file was changed for the task.");
        }
    } else if let Some(why) = state.unchanged_reason() {
        page.paragraph(&format!(
            "No file was changed. The agent's reason, which no gate measures: {}",
            text::clip(why, 1000)
        ));
    } else if state.progress.unchanged.is_empty() && had_task_and_changed_nothing(state) {
        page.paragraph(
            "No file was changed. The gates pass; whether the task needed a change was not \
             measured.",
        );
    }
    if state.plan.is_some() {
        let reasons = state.progress.unchanged.iter().map(|why| text::clip(why, 400).into_owned());
        page.list("Ticked with No Change, on the Agent's Word", reasons);
    }
    if let Ending::Review(reasons) = ending {
        let mut paragraph = String::new();
        for reason in reasons {
            paragraph += &format!("The agent's reason: {}\n", text::clip(reason, 600));
        }
        paragraph += "A person can accept the changes below with `moai-loop approve` or \
                      /moai:approve, or put them back.";
        page.paragraph(&paragraph);
    }
    if state.spec.task.is_ungated {
        page.paragraph("Nothing was verified: this loop ran with --no-gates.");
    }
}

fn had_task_and_changed_nothing(state: &LoopState) -> bool {
    let had_task = state.spec.task.prompt.is_some() || state.plan.is_some();
    let plan_file = state.plan.as_ref().map(|plan| &plan.file);
    had_task
        && state.progress.iteration > 0
        && state.progress.files_modified.iter().all(|path| Some(path) == plan_file)
}

fn add_summary(page: &mut Page, state: &LoopState, figures: Vec<String>, audience: Audience) {
    let mut status = vec![format!("Iterations: {}", state.progress.iteration)];
    status.extend(figures);
    status.extend(loop_lines::best(state));
    page.list("Final Status", status);
    page.list("Changes Made", loop_lines::changes(state));
    page.list("Plan", state.plan.iter().flat_map(|own| plan::lines(own, audience)));
    page.list("Agent", loop_lines::agent(state));
    page.list("Duration", loop_lines::duration(state));
}

fn add_findings(page: &mut Page, view: LoopView, round: &Round) {
    let state = view.state;
    if state.is_active() {
        page.list("From Memory", round.hints.clone());
    }
    page.excused(&round.verdict);
    page.fixes(&round.fixes, state.is_active());
    page.notes(round.verdict.notes.iter().chain(&round.fixes.notes));
    let where_rest_is = format!("the whole report is in {}", view.report_path);
    match state.ending() {
        None => page.issues("Issues to Address", &round.verdict, &where_rest_is),
        Some(Ending::Complete) => {}
        Some(_) => page.issues("What Remains", &round.verdict, &where_rest_is),
    }
}

/// Tells the agent how to say that its task is done.
fn how_to_finish(state: &LoopState, is_green: bool) -> Option<String> {
    // A hat's own prompt says how its turn ends.
    if state.driver().is_some_and(|driver| driver.hat().is_some()) {
        return None;
    }
    let Some(promise) = &state.spec.task.promise else {
        return is_green.then(|| "The gates pass. Do the task above, then end your turn.".into());
    };
    let tag = format!("`<promise>{promise}</promise>`");
    if let Some(plan) = &state.plan {
        plan.current()?;
        return Some(format!(
            "Do that one task and no other. Once it is truly done, tick its box or end your \
             message with {tag}. It stays ticked only if the gates pass."
        ));
    }
    let has_hats = state.driver().is_some_and(|driver| !driver.hat_config.hats.is_empty());
    // An event says why a promise was refused.
    let was_refused = state.driver().is_some_and(|driver| {
        let mut events = driver.queue.hat_turn.events.iter();
        events
            .any(|event| event.topic == crate::model::HatEvent::RESUME && !event.payload.is_empty())
    });
    if is_green && state.progress.rounds > 1 && !has_hats && !was_refused {
        return Some(format!(
            "The gates pass, and no promise was heard. If the task is truly done, write {tag} on a \
             line of its own, with no quotes or markup."
        ));
    }
    Some(format!("Once the task is truly done, and not before, end your message with {tag}."))
}

/// The user's prompt, unchanged, the plan's current task, and what a person has said since.
fn assignment(state: &LoopState) -> String {
    let mut assignment = String::new();
    if let Some(prompt) = &state.spec.task.prompt {
        assignment += &format!("{prompt}\n\n");
    }
    assignment.extend(state.plan.as_ref().and_then(plan::assignment));
    for message in &state.progress.mailbox.shown {
        let message = super::escape_markers(&text::clip(message, 3000));
        assignment += &format!("From the person who runs this loop:\n\n{message}\n\n");
    }
    assignment
}

/// The last line of a plan's last report, which scripts look for.
fn plan_signal(state: &LoopState) -> &'static str {
    match (&state.plan, state.ending()) {
        (Some(_), Some(Ending::Complete)) => "\n█RALPH_COMPLETE█\n",
        (Some(_), Some(_)) => "\n█RALPH_TIMEOUT█\n",
        _ => "",
    }
}

pub fn status(view: LoopView, audience: Audience) -> String {
    let state = view.state;
    let mut facts = vec![format!("Iteration: {}", loop_lines::iteration(state))];
    if let Some(reason) = state.reason() {
        facts.push(format!("Reason: {reason}"));
    }
    if let Some(prompt) = &state.spec.task.prompt {
        facts.push(format!("Task: {}", loop_lines::brief(prompt)));
    }
    facts.push(format!("Started: {}", state.progress.started.strftime("%F %T UTC")));
    if matches!(state.ending(), Some(Ending::Review(_))) {
        facts.push("`moai-loop approve` shows the changes, and asks".into());
    }
    facts.extend(state.undelivered().map(loop_lines::brief));
    if state.status() == "interrupted" {
        facts.push("`moai-loop resume` goes on with it".into());
    }
    if state.spec.auto_fix {
        facts.push("Auto-fix: on".into());
    }
    facts.extend(loop_lines::best(state));
    if view.round.is_some() {
        facts.push(format!("Report: {}", view.report_path));
    }

    let mut page =
        Page::new(audience, Status::Off, &format!("Loop {}: {}", state.id, state.status()));
    page.list("For You", plan::needs_a_person(state));
    page.list("Loop", facts);
    page.list("Plan", state.plan.iter().flat_map(|own| plan::lines(own, audience)));
    page.list("Agent", loop_lines::agent(state));
    page.list("Worktree", loop_lines::worktree(state));
    page.list("Before It Was Brought In", loop_lines::imported(state, usize::MAX));
    if let Some(round) = view.round {
        let heading = format!("As Measured at {}", round.at.strftime("%F %T UTC"));
        page.list(&heading, gate_lines::all(&round.verdict, audience));
    }
    page.finish()
}

/// The findings in the files just edited, of which the first `new` were not there before.
pub fn after_edit(verdict: &Verdict, new: usize) -> String {
    let title =
        format!("After Your Edit: {}, {new} new", text::count(verdict.findings.len(), "finding"));
    let mut page = Page::new(Audience::Agent, Status::Fail, &title);
    // Whatever reaches the hook's threshold is to be addressed, whether or not its gate is on.
    let verdict = &Verdict { gates: Vec::new(), ..verdict.clone() };
    page.issues("Issues to Address", verdict, "`moai-loop check` lists them all");
    page.finish()
}

/// The findings in a few files, of which no tool has checked those in `unchecked`.
pub fn diagnostics(verdict: &Verdict, status: Status, unchecked: &[camino::Utf8PathBuf]) -> String {
    let title = format!("Diagnostics: {}", status.to_string().to_uppercase());
    let mut page = Page::new(Audience::Agent, status, &title);
    if !unchecked.is_empty() {
        page.paragraph(&format!(
            "Not checked by every tool that is due, or by any: {}.",
            text::list(unchecked, 10)
        ));
    }
    page.list(
        "Could Not Measure",
        verdict.obstacles().iter().map(|obstacle| format!("{obstacle}. {}", obstacle.remedy)),
    );
    let verdict = &Verdict { gates: Vec::new(), ..verdict.clone() };
    page.issues("Issues to Address", verdict, "`check` lists them all");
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

/// What `ralph.notify` is told about a loop that has ended.
pub fn ending_notice(state: &LoopState) -> String {
    let mut lines = vec![one_line(state)];
    lines.extend(
        state.plan.iter().flat_map(|own| plan::lines(own, Audience::Agent).into_iter().next()),
    );
    lines.extend(state.progress.pull_request.iter().filter_map(|request| request.address.clone()));
    lines.extend(plan::needs_a_person(state));
    lines.join("\n")
}

/// A loop's last report, less what is only for this machine or for scripts.
pub fn for_pull_request(report: &str) -> String {
    let report = text::regex!(r"(?s)\n### Worktree\n\n.*?\n(\n|\z)").replace(report, "\n");
    let report = text::regex!("█RALPH_[A-Z]+█").replace(&report, "");
    text::clip(&report, 60_000).into_owned()
}
