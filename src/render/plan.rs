//! What the agent and the person are told about a plan.

use camino::Utf8Path;

use super::page::Page;
use super::{Audience, escape_markers};
use crate::loops::{Effort, LoopState, Plan, PlanTask, TaskStatus};
use crate::model::Status;
use crate::text::{self, count};

const LONGEST_TASK: usize = 6000;
const LONGEST_CONTEXT: usize = 2000;

/// The plan's current task, with all that the agent needs to do it.
pub fn assignment(plan: &Plan) -> Option<String> {
    let task = plan.current()?;
    let details = &task.details;
    let done = plan.count(&TaskStatus::Done);
    let total = done + plan.remaining().count();
    let brief = if details.brief.is_empty() { &task.source } else { &details.brief };
    let mut paragraphs = vec![
        format!("Your task, from {} ({done} of {total} are done):", plan.file),
        text::clip(brief.trim_end(), LONGEST_TASK).into_owned(),
    ];
    paragraphs.extend(task.first_title.iter().map(|title| format!("It was first worded: {title}")));
    let headings = &task.headings[usize::from(plan.tag.is_some()).min(task.headings.len())..];
    if !headings.is_empty() {
        paragraphs.push(format!("It is a part of: {}", headings.join(" > ")));
    }
    paragraphs.extend(text::non_empty(&text::clip(details.context.trim(), LONGEST_CONTEXT)));
    if !plan.companions.is_empty() {
        paragraphs.push(format!(
            "For its background, read {}.",
            text::list(&plan.companions, usize::MAX)
        ));
    }
    paragraphs.extend(
        details.check.iter().map(|check| format!("It is ticked only once this passes: `{check}`")),
    );
    let excused = plan.excused_failures();
    if excused.takes_new {
        paragraphs.push(
            "Its new tests may fail, since a later task makes them pass. They must compile, and all \
             else must stay green."
                .into(),
        );
    }
    if !plan.pending.tests.is_empty() {
        let due = if excused.tests.is_empty() { "now" } else { "before the plan completes" };
        let tests = text::list(&plan.pending.tests, 10);
        paragraphs.push(format!(
            "These tests were written ahead of their code, and must pass as they are {due}: {tests}"
        ));
    }
    paragraphs.extend(task.history.iter().cloned());
    Some(escape_markers(&paragraphs.join("\n\n")) + "\n\n")
}

/// What only a person can move on, each with the command that does so.
pub fn needs_a_person(state: &LoopState) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(question) = &state.progress.mailbox.question {
        lines.push(format!(
            "Question: {} `moai-loop answer \"...\"` replies",
            text::clip(question, 1000)
        ));
    }
    for task in state.plan.iter().flat_map(|plan| &plan.tasks) {
        let TaskStatus::Parked(why) = &task.status else { continue };
        let title = title(task);
        let words = text::shell_word(task.details.id.as_deref().unwrap_or(&task.title));
        let remedy = if task.question.is_some() {
            format!("`moai-loop answer \"...\" --task {words}` replies")
        } else if task.findings.is_empty() {
            format!("`moai-loop retry {words}` tries it again")
        } else {
            "`moai-loop approve` shows the changes, and asks".to_owned()
        };
        lines.push(format!("Parked: {}. {why} {remedy}", title.trim_end_matches('.')));
    }
    lines.extend(state.progress.pull_request.iter().filter_map(|request| request.failure.clone()));
    lines
}

/// How many tasks are done, then each that the loop has worked on, and then those that remain.
pub fn lines(plan: &Plan, audience: Audience) -> Vec<String> {
    let most = if audience == Audience::Agent { 30 } else { 200 };
    let done = plan.count(&TaskStatus::Done);
    let total = done + plan.remaining().count();
    let mut lines = vec![format!("{done} of {} done in {}", count(total, "task"), plan.file)];
    for task in &plan.tasks {
        let line = match (&task.status, plan.awaited_by(task)) {
            (TaskStatus::Done, _) if task.effort.rounds > 0 => format!("Done: {}", title(task)),
            (TaskStatus::Done | TaskStatus::Optional, _) => continue,
            (TaskStatus::Parked(_), _) => format!("Not done: {}", title(task)),
            (TaskStatus::Open, Some(first)) => {
                format!("Remains: {}, after {}", title(task), title(first))
            }
            (TaskStatus::Open, None) => format!("Remains: {}", title(task)),
        };
        lines.push(line + &effort(&task.effort));
    }
    if lines.len() > most + 1 {
        let more = lines.split_off(most + 1).len();
        lines.push(format!("and {more} more"));
    }
    let optional = plan.count(&TaskStatus::Optional);
    if optional > 0 {
        lines.push(format!("Left out as optional: {}", count(optional, "task")));
    }
    if !plan.pending.tests.is_empty() {
        lines.push(format!(
            "Written to fail, and still failing: {}",
            text::list(&plan.pending.tests, 5)
        ));
    }
    lines
}

fn title(task: &PlanTask) -> String {
    let title = text::clip(&task.title, 160);
    match &task.first_title {
        Some(first) => format!("{title} (first worded \"{}\")", text::clip(first, 160)),
        None => title.into_owned(),
    }
}

fn effort(effort: &Effort) -> String {
    if effort.rounds == 0 {
        return String::new();
    }
    let mut parts = vec![count(effort.rounds, "round"), text::duration(effort.seconds as u64)];
    parts.extend(effort.cost_usd.map(|dollars| format!("${dollars:.2}")));
    parts.extend(effort.commit.iter().map(|commit| format!("commit {commit:.8}")));
    format!(" ({})", parts.join(", "))
}

/// What `moai-loop plan` has written.
pub fn new_plan(plan: &Plan, audience: Audience) -> String {
    let mut page = Page::new(audience, Status::Off, &format!("Plan: {}", plan.file));
    let with_check = |task: &PlanTask| match &task.details.check {
        Some(check) => format!("{}. Check: `{check}`", title(task).trim_end_matches('.')),
        None => format!("{}. It has no check", title(task).trim_end_matches('.')),
    };
    page.list("Open Tasks", plan.remaining().map(with_check));
    page.paragraph(&format!(
        "Read it, and its checks above all, since a loop runs them. Then: \
         `moai-loop run --plan {} --agent NAME --commit`",
        text::shell_word(plan.file.as_str())
    ));
    page.finish()
}

/// `complaint` is what was wrong with the last attempt.
pub fn planning_prompt(
    goal: &str,
    file: &Utf8Path,
    exists: bool,
    complaint: Option<&str>,
) -> String {
    let job = if exists {
        format!(
            "Bring the plan in {file} up to date. Keep its format, and keep each ticked task as it is."
        )
    } else {
        format!("Write a plan to {file}.")
    };
    let complaint = complaint
        .map(|why| format!("\nYour last attempt was refused: {why}\n"))
        .unwrap_or_default();
    format!(
        "The goal:\n\n{goal}\n\n\
         Read this project, and plan the work. Do none of it yet. {job} Only that file is kept.\n\n\
         Another agent will do the tasks one at a time, each with no memory of the others. So make each \
         task small, complete in itself and in order, and say what it must achieve and in which files. \
         The project's tests and linters must pass after every task. Tick nothing.\n\n\
         Give each task a check: a shell command, run from the project's root, that fails now and passes \
         once the task is done. In Markdown, a task looks like this:\n\n\
         ```markdown\n\
         - [ ] [ID] What to do, in one line\n  \
         The details, and how to tell that it is right.\n  \
         Depends on: EARLIER-ID\n  \
         Check: `COMMAND`\n\
         ```\n\n\
         In JSON, the check is the task's `check` member.\n{complaint}"
    )
}
