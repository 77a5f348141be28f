//! Prompts and reports for a workspace.

use camino::Utf8PathBuf;
use serde::Serialize;

use super::{Audience, outcome, table};
use crate::loops::{Ending, LoopState, Round};
use crate::text;
use crate::workspace::AttemptOutcome;
use crate::workspace::queue::Task;

pub const TICKED: &str = "ticked";

/// One task in a report.
#[derive(Serialize)]
pub struct Line {
    pub repo: String,
    pub task: String,
    pub state: String,
    pub attempts: Option<u32>,
    pub branches: Vec<String>,
    pub detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pull_requests: Vec<PullRequestLine>,
}

pub fn label(task: &Task) -> String {
    format!("{}: {} [{:.4}]", task.section, text::plain(&text::clip(&task.title, 50)), task.key)
}

pub fn result(outcome: &AttemptOutcome) -> String {
    outcome.trouble.as_ref().map_or(TICKED.into(), |trouble| format!("not ticked: {trouble}"))
}

/// How a task's loop fell short, in a word or two.
pub fn kind_of(state: &LoopState) -> &'static str {
    match state.ending() {
        Some(Ending::Complete) => "not committed",
        Some(Ending::Unmeasurable(_)) => "unknown",
        _ => state.status(),
    }
}

/// The table, and below it whatever is too long for a cell.
pub fn tasks(lines: &[Line], audience: Audience) -> String {
    let row = |line: &Line| {
        vec![
            line.repo.clone(),
            text::clip(&line.task, 50).into(),
            line.state.clone(),
            line.branches.join(", "),
        ]
    };
    let remarks = lines
        .iter()
        .filter(|line| !line.detail.is_empty() && line.detail != "Green.")
        .map(|line| {
            let detail = text::plain(&text::clip(&line.detail, 800)).replace('\n', " ");
            super::escape_markers(&format!(
                "- {}: {}: {detail}\n",
                line.repo,
                text::plain(&text::clip(&line.task, 50))
            ))
        });
    let remarks: String = remarks.collect();
    let gap = if remarks.is_empty() { "" } else { "\n" };
    format!(
        "{}{gap}{remarks}",
        table(
            &["REPOSITORY", "TASK", "STATE", "BRANCH"],
            lines.iter().map(row).collect(),
            audience
        )
    )
}

pub fn summary(lines: &[Line], still_open: usize, audience: Audience) -> String {
    let ticked = lines.iter().filter(|line| line.state == TICKED).count();
    let attempts: u32 = lines.iter().filter_map(|line| line.attempts).sum();
    let total = format!(
        "Ticked {ticked} of the {} attempted, in {}. {still_open} not done in all.\n",
        text::count(lines.len(), "task"),
        text::count(attempts, "attempt")
    );
    match lines {
        [] if still_open == 0 => "No task is open for this run.\n".into(),
        [] => format!(
            "No task could be taken: another dispatcher has, or must first finish, the {still_open} that remain.\n"
        ),
        lines => format!("{}\n{total}", tasks(lines, audience)),
    }
}

/// Why a task's loop did not complete.
pub fn shortfall(state: &LoopState, round: Option<&Round>) -> String {
    let reason = text::sentence(&state.reason().unwrap_or("its loop was paused".into()));
    let measured =
        round.map(|round| format!(" At the end, {}.", outcome(&round.verdict))).unwrap_or_default();
    let next = match state.ending() {
        Some(Ending::Review(_)) => "approve",
        _ => "status",
    };
    format!("{reason}{measured} In its repository: `moai-loop {next} --loop-id {}`.", state.id)
}

/// The prompt for one repository's part of a task in several repositories.
pub fn part_prompt(task: &Task, repo: &str, earlier: &[(String, LoopState)]) -> Option<String> {
    let done = earlier.iter().filter_map(|(name, state)| {
        Some(format!(" The part in {name} is done, in {}.", state.spec.worktree.as_ref()?.root))
    });
    task.is_cross_repo().then(|| {
        format!(
            "This task spans {}. You are in {repo}: do its part only. If it has none, change nothing and say that it is done.{}",
            task.repos.join(", "),
            done.collect::<String>()
        )
    })
}

#[derive(Serialize)]
pub struct PullRequestLine {
    pub address: String,
    /// "open", "merged" or "closed", if that is known.
    pub state: Option<String>,
}

pub fn pull_request(task: &Task, report: &str, footer: &str) -> String {
    let report = super::for_pull_request(report);
    let ticked = task.source.replacen("[ ]", "[x]", 1);
    let parts = [&ticked, &*report, footer].map(|part| text::clip(part.trim(), 20_000));
    parts.join("\n\n").trim_end().to_owned() + "\n"
}

/// `repos` has each repository with the documents that were synced to it.
pub fn planning_prompt(
    plan: &str,
    repos: &[(String, Vec<Utf8PathBuf>)],
    is_complete: bool,
    thinking: &str,
    faults: &[String],
) -> String {
    let listed = repos.iter().map(|(name, documents)| match &documents[..] {
        [] => format!("- {name}\n"),
        documents => format!("- {name}: {}\n", text::list(documents, 40)),
    });
    let file_scope = match is_complete {
        true => "Work that must change several at once goes under `## cross-repo`, and names them.",
        false => "Leave every other section as it is.",
    };
    // Claude Code takes these very words as a budget for thinking.
    let depth = match thinking {
        "ultra" => "\nThis deserves your deepest thought: ultrathink.\n",
        "hard" => "\nThink hard before you write.\n",
        _ => "",
    };
    let faults: String = faults.iter().map(|fault| format!("- {fault}\n")).collect();
    let faults = if faults.is_empty() {
        faults
    } else {
        format!("\nThe plan was refused as it stands. Mend these:\n\n{faults}")
    };
    format!(
        "Plan the work for these repositories, which are folders here. Read each one's code and approved documents, and find what the documents ask for that the code lacks.\n\n\
         {}\n\
         Write the tasks into {plan}, and change no other file.\n\n\
         - Each task is a top-level `- [ ] ...` line under the heading `## NAME` of its repository. {file_scope}\n\
         - A fresh agent does each task from the repository's present state, knowing only that task's lines. Make it small and independent, and say in indented lines how to tell that it is done.\n\
         - Keep every task that is there, word for word. Tick nothing.\n\
         {depth}{faults}",
        listed.collect::<String>()
    )
}
