//! Reports as Markdown, which reads as well in a terminal as in an agent's context.

use super::{Look, LoopView, issues, status_lines};
use crate::fix::FixReport;
use crate::loops::{Ending, LoopState};
use crate::model::{Finding, Status, Verdict};
use crate::text::{self, regex};

const WAY_OUT: &str = "Mend the causes: do not weaken a test, silence a checker or lower a gate. If you cannot finish \
                       honestly, end your message with <blocked>why</blocked>, or run `moai-loop blocked \"why\"`.";
/// Kept for the headings and the closing lines that follow the issues.
const RESERVE: usize = 850;
const NOTES_SHOWN: usize = 5;

pub fn check(verdict: &Verdict, look: Look) -> String {
    let word = match verdict.status() {
        Status::Pass => "PASS",
        Status::Fail => "FAIL",
        _ => "UNKNOWN",
    };
    let mut page = Page::new(look, verdict.status(), &format!("Ralph Check: {word}"));
    page.list("Current Status", status_lines::gates(verdict, look));
    page.excused(verdict);
    page.notes(&verdict.notes);
    page.issues("Issues to Address", verdict, "`moai-loop check --format json` lists them all");
    page.finish()
}

/// Guidance for a loop that goes on, or the summary of one that has ended.
pub fn round(view: LoopView, look: Look) -> String {
    let LoopView { state, round, .. } = view;
    let mut page = match state.ending() {
        None => {
            Page::new(look, Status::Off, &format!("Ralph Loop: Iteration {}", iteration(state)))
        }
        Some(Ending::Complete) => Page::new(look, Status::Pass, "Ralph Loop: COMPLETE"),
        Some(_) => Page::new(look, Status::Fail, "Ralph Loop: STOPPED"),
    };
    page.reserve(state.task.prompt.as_ref().filter(|_| state.is_active()).map_or(0, String::len));
    let figures = round.map(|round| status_lines::gates(&round.verdict, look)).unwrap_or_default();
    match state.ending() {
        None => page.list(
            "Current Status",
            figures
                .into_iter()
                .chain(round.and_then(|round| round.delta.as_ref()).map(status_lines::delta)),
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
            if state.task.is_ungated {
                page.paragraph("Nothing was verified: this loop ran with --no-gates.");
            }
            page.list(
                "Final Status",
                [format!("Iterations: {}", state.iteration)].into_iter().chain(figures),
            );
            page.list("Changes Made", status_lines::changes(state));
            page.list("Duration", status_lines::duration(state));
        }
    }
    if let Some(round) = round {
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
    if !state.is_active() {
        return page.finish();
    }
    let is_green = round.is_some_and(|round| round.verdict.status() == Status::Pass);
    match (&state.task.promise, is_green) {
        (Some(promise), true) if state.rounds > 1 => page.paragraph(&format!("The gates pass, and no promise was heard. If the task is truly done, write `<promise>{promise}</promise>` on a line of its own, with no quotes or markup.")),
        (Some(promise), _) => page.paragraph(&format!("Once the task is truly done, and not before, end your message with `<promise>{promise}</promise>`.")),
        (None, true) => page.paragraph("The gates pass. Do the task above, then end your turn."),
        (None, false) => {}
    }
    page.paragraph(WAY_OUT);
    state
        .task
        .prompt
        .iter()
        .fold(page.finish(), |guidance, prompt| format!("{prompt}\n\n{guidance}"))
}

/// The findings in the files just edited, of which the first `new` were not there before.
pub fn after_edit(verdict: &Verdict, new: usize) -> String {
    let title =
        format!("After Your Edit: {}, {new} new", text::count(verdict.findings.len(), "finding"));
    let mut page = Page::new(Look::Brief, Status::Fail, &title);
    page.issues("Issues to Address", verdict, "`moai-loop check` lists them all");
    page.finish()
}

/// A preview is a bare diff, so that it can be piped.
pub fn fixes(report: &FixReport, is_preview: bool, look: Look) -> String {
    if is_preview && !report.diff.is_empty() {
        return if look == Look::Terminal {
            look.diff(&text::plain(&report.diff)) + "\n"
        } else {
            report.diff.clone()
        };
    }
    let title = if report.applied.is_empty() {
        "Nothing Was Fixed".to_owned()
    } else {
        format!("Fixed: {}", text::count(report.applied.len(), "change"))
    };
    let mut page = Page::new(look, Status::Off, &title);
    page.fixes(report, true);
    page.notes(&report.notes);
    page.finish()
}

pub fn for_review(findings: &[Finding]) -> String {
    let verdict = Verdict { findings: findings.to_vec(), ..Verdict::default() };
    issues::select(&verdict, Look::Terminal, usize::MAX).entries.join("\n")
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
            iteration(state)
        ),
    }
}

pub fn status(view: LoopView, look: Look) -> String {
    let state = view.state;
    let mut page = Page::new(look, Status::Off, &format!("Loop {}: {}", state.id, state.status()));
    let facts = [
        Some(format!("Iteration: {}", iteration(state))),
        state.reason().map(|reason| format!("Reason: {reason}")),
        state.task.prompt.as_ref().map(|prompt| {
            format!("Task: {}", text::plain(&text::clip(prompt, 200)).replace('\n', " "))
        }),
        Some(format!("Started: {}", state.started.strftime("%F %T UTC"))),
        matches!(state.ending(), Some(Ending::Review(_)))
            .then(|| "`moai-loop approve` shows the changes, and asks".to_owned()),
        state.auto_fix.then(|| "Auto-fix: on".to_owned()),
        view.round.map(|_| format!("Report: {}", view.report_path)),
    ];
    page.list("Loop", facts.into_iter().flatten());
    if let Some(round) = view.round {
        page.list(
            &format!("As Measured at {}", round.at.strftime("%F %T UTC")),
            status_lines::gates(&round.verdict, look),
        );
    }
    page.finish()
}

fn iteration(state: &LoopState) -> String {
    match state.max_iterations {
        0 => format!("{}/unlimited", state.iteration),
        limit => format!("{}/{limit}", state.iteration),
    }
}

struct Page {
    look: Look,
    title: String,
    body: String,
    /// How much of the budget goes to text that will stand ahead of the page.
    reserved: usize,
}

impl Page {
    fn new(look: Look, status: Status, title: &str) -> Self {
        Self {
            look,
            title: look.bold(&look.by_status(status, &format!("## {title}"))),
            body: String::new(),
            reserved: 0,
        }
    }

    fn reserve(&mut self, bytes: usize) {
        self.reserved = bytes.min(self.look.budget() / 2);
    }

    fn paragraph(&mut self, text: &str) {
        self.body.extend(["\n", text, "\n"]);
    }

    fn section(&mut self, heading: &str, lines: &[String]) {
        if !lines.is_empty() {
            self.paragraph(&self.look.bold(&format!("### {heading}")));
            self.paragraph(&lines.join("\n"));
        }
    }

    fn list(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
        self.section(
            heading,
            &items.into_iter().map(|item| format!("- {item}")).collect::<Vec<_>>(),
        );
    }

    fn notes<'a>(&mut self, notes: impl IntoIterator<Item = &'a String>) {
        let shown = if self.look == Look::Brief { NOTES_SHOWN } else { usize::MAX };
        self.list(
            "Notes",
            notes.into_iter().take(shown).map(|note| text::clip(note, 320).into_owned()),
        );
    }

    fn excused(&mut self, verdict: &Verdict) {
        let shown = if self.look == Look::Brief { 2 * NOTES_SHOWN } else { usize::MAX };
        let lines =
            verdict.excused.iter().take(shown).map(|line| text::clip(line, 200).into_owned());
        let more = (verdict.excused.len() > shown)
            .then(|| format!("and {} more", verdict.excused.len() - shown));
        self.list("Excused", lines.chain(more));
    }

    fn fixes(&mut self, fixes: &FixReport, list_applied: bool) {
        const BRIEF_DIFF: usize = 1200;
        let applied = if list_applied { status_lines::fixes(&fixes.applied) } else { Vec::new() };
        let undone = fixes.undone.iter().take(3).map(|undone| {
            text::clip(&format!("Undid {}, as {}", undone.step, undone.harm), 240).into_owned()
        });
        let mut lines: Vec<String> =
            applied.into_iter().chain(undone).map(|line| format!("- {line}")).collect();
        if !fixes.diff.is_empty() && (self.look != Look::Brief || fixes.diff.len() <= BRIEF_DIFF) {
            let gap = if lines.is_empty() { "" } else { "\n" };
            lines.push(format!(
                "{gap}````diff\n{}\n````",
                self.look.diff(&text::plain(&fixes.diff))
            ));
        }
        self.section("Auto-Fixes", &lines);
    }

    fn issues(&mut self, heading: &str, verdict: &Verdict, where_rest_is: &str) {
        let room = self.look.budget().saturating_sub(self.body.len() + self.reserved + RESERVE);
        let issues = issues::select(verdict, self.look, room);
        self.section(
            if verdict.status() == Status::Pass { "Outside the Gates" } else { heading },
            &issues.entries,
        );
        if !issues.left_out.is_empty() {
            self.paragraph(&format!("Left out: {}; {where_rest_is}.", issues.left_out.join(", ")));
        }
        self.section("Suggested Actions", &issues.actions);
    }

    /// Scripts look for the title, so no quoted text may imitate it.
    fn finish(self) -> String {
        format!(
            "{}\n{}",
            self.title,
            regex!(r"Ralph (Loop|Check):").replace_all(&self.body, "Ralph $1 -")
        )
    }
}
