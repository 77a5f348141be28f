//! The `workspace` command.

use serde_json::json;

use super::console::Console;
use crate::args::workspace::{DEPTHS, MODES, PlanArgs, WorkspaceCommand};
use crate::dispatch::workspace::planning::Planner;
use crate::dispatch::workspace::{Workspace, sync};
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::{self, Audience};
use crate::{dispatch, text};

pub async fn workspace(
    start: &Context,
    console: &Console,
    command: WorkspaceCommand,
) -> Result<Exit, Error> {
    match command {
        WorkspaceCommand::Enable => {
            let workspace = Workspace::around(start)?;
            let verb = if workspace.enable()? { "Wrote" } else { "Kept" };
            let file = workspace.plan_file();
            let names = workspace.names();
            console.report(
                Audience::File,
                |_| format!("{verb} {file}, for {}.\nAdd tasks there or with `moai-loop workspace plan`, then run `moai-loop dispatch`.\n", names.join(", ")),
                || json!({"schema": 1, "plan": file, "repos": names}),
            );
        }
        WorkspaceCommand::Sync { dry_run } => {
            let report = sync::sync(&Workspace::find(start)?, dry_run)?;
            console.report(
                Audience::File,
                |_| synced(&report, dry_run).into_iter().map(|line| line + "\n").collect(),
                || json!({"schema": 1, "dry_run": dry_run, "written": report.written, "removed": report.removed, "notes": report.notes}),
            );
        }
        WorkspaceCommand::Plan(args) => {
            return plan(&Workspace::find(start)?, console, *args).await;
        }
    }
    Ok(Exit::Complete)
}

fn synced(report: &sync::Report, is_dry: bool) -> Vec<String> {
    let [wrote, removed] =
        if is_dry { ["Would write", "Would remove"] } else { ["Wrote", "Removed"] };
    let changes = (report.written.iter().map(|path| format!("{wrote} {path}")))
        .chain(report.removed.iter().map(|path| format!("{removed} {path}")));
    let idle = (report.written.is_empty() && report.removed.is_empty())
        .then(|| "Nothing to sync.".to_owned());
    changes.chain(idle).chain(report.notes.iter().cloned()).collect()
}

async fn plan(workspace: &Workspace, console: &Console, args: PlanArgs) -> Result<Exit, Error> {
    let word = |flag: Option<String>, names: &[&str], words: &[&str]| {
        let read = |text: &str| {
            words
                .contains(&text)
                .then(|| text.to_owned())
                .ok_or(format!("give one of {}", words.join(", ")))
        };
        flag.map_or_else(|| workspace.setting(names, read), |word| Ok(Some(word)))
    };
    let backend =
        workspace.engine(args.engine.backend(), &["WB_RALPH_ENGINE", "RALPH_PLAN_ENGINE"])?;
    let planner = Planner {
        workspace,
        backend: backend.ok_or(Error::usage(
            "no agent is named",
            "Pass --engine or --agent-command, or set RALPH_PLAN_ENGINE",
        ))?,
        is_per_repo: word(args.mode, &["WB_RALPH_PLAN_MODE", "RALPH_PLAN_MODE"], &MODES)?
            .as_deref()
            == Some("per-repo"),
        thinking: word(args.thinking, &["RALPH_PLAN_THINKING"], &DEPTHS)?
            .unwrap_or("default".into()),
    };
    if workspace.workbench.is_some() {
        console.notes(&synced(&sync::sync(workspace, args.dry_run)?, args.dry_run));
    }
    if args.dry_run {
        let mode = if planner.is_per_repo { "per-repo" } else { "workspace" };
        let command = planner.command_line("PROMPT", "PROMPT_FILE");
        let prompts: Vec<String> =
            planner.sessions().iter().map(|only| planner.prompt(only.as_deref(), &[])).collect();
        console.report(
            Audience::File,
            |_| format!("Mode: {mode}\nThinking: {}\nCommand: {}\n\n{}", planner.thinking, text::shell_line(&command), prompts.join("\n---\n\n")),
            || json!({"schema": 1, "dry_run": true, "mode": mode, "thinking": planner.thinking, "command": command, "prompts": prompts}),
        );
        return Ok(Exit::Complete);
    }
    let mut faults = planner.plan().await?;
    let mut tasks = dispatch::overview(workspace)?;
    tasks.retain(|line| line.state != render::workspace::TICKED);
    faults.extend(
        (faults.is_empty() && tasks.is_empty()).then(|| "The plan has no open task.".to_owned()),
    );
    console.report(
        Audience::File,
        |audience| match &faults[..] {
            [] => format!(
                "{}\nRead {}, then run `moai-loop dispatch`.\n",
                render::workspace::tasks(&tasks, audience),
                workspace.plan_file()
            ),
            faults => {
                format!("Planning did not succeed:\n- {}\n", text::plain(&faults.join("\n- ")))
            }
        },
        || json!({"schema": 1, "valid": faults.is_empty(), "faults": faults, "tasks": tasks}),
    );
    Ok(if faults.is_empty() { Exit::Complete } else { Exit::Continue })
}
