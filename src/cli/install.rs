//! The `install` and `uninstall` commands.

use camino::Utf8PathBuf;
use serde_json::json;

use super::console::Console;
use crate::app::install::{self, FileChanges, InstallAction, Installation, Rewrite, clients};
use crate::args::InstallArgs;
use crate::config::catalog::CLIENTS;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::Audience;
use crate::{agents, text};

/// What has been done so far, for one client after another.
#[derive(Default)]
struct Summary {
    changes: String,
    files: Vec<Utf8PathBuf>,
    notes: Vec<String>,
}

pub async fn install(
    cx: &Context,
    console: &Console,
    args: &InstallArgs,
    action: InstallAction,
) -> Result<Exit, Error> {
    let is_wanted = action != InstallAction::Uninstall;
    let mut summary = Summary::default();
    let targets = match &args.client {
        Some(name) => vec![name.as_str()],
        None if is_wanted => clients_in_use(cx, &mut summary)?,
        None => [agents::names_with_hooks(), vec![install::SKILL, install::MCP]].concat(),
    };

    let mut done = Vec::new();
    for target in &targets {
        let plan =
            match install::plan(cx, Installation { target, action, shared: args.shared }).await {
                Ok(plan) => plan,
                Err(error) if args.client.is_some() => return Err(error),
                Err(error) => {
                    summary.add_note(format!("Passed over {target}: {error}."));
                    continue;
                }
            };
        if !args.dry_run {
            plan.apply(&cx.root)?;
        }
        summary.add(plan, args.dry_run);
        done.push(*target);
    }
    if is_wanted && !args.dry_run {
        summary.add_next_steps(&done, args.shared);
    }

    let Summary { changes, files, notes } = summary;
    let changes = if changes.is_empty() { "Nothing to change.\n".to_owned() } else { changes };
    console.report(
        Audience::File,
        |_| notes.iter().fold(changes, |text, note| format!("{text}{note}\n")),
        || json!({"schema": 1, "dry_run": args.dry_run, "clients": done, "files": files, "notes": notes}),
    );
    Ok(if done == targets { Exit::Complete } else { Exit::Usage })
}

fn clients_in_use(cx: &Context, summary: &mut Summary) -> Result<Vec<&'static str>, Error> {
    let found = clients::in_use(cx);
    if found.is_empty() {
        let names = agents::names_with_hooks().join(", ");
        return Err(Error::not_found(
            "no agent client was found on PATH, in this project or in your home folder",
            format!(
                "Name one of {names}. For any other agent, use `install mcp` or `install skill`"
            ),
        ));
    }
    summary.add_note(format!("Found {}.", text::list(&found, usize::MAX)));
    Ok(found)
}

impl Summary {
    fn add(&mut self, plan: FileChanges, is_preview: bool) {
        for Rewrite { path, before, after } in plan.rewrites {
            if is_preview {
                self.changes +=
                    &text::diff(&path, &before.unwrap_or_default(), &after.unwrap_or_default());
            } else if !self.files.contains(&path) {
                let verb = if after.is_some() { "Wrote" } else { "Removed" };
                self.changes += &format!("{verb} {path}\n");
            }
            if !self.files.contains(&path) {
                self.files.push(path);
            }
        }
        for note in plan.notes {
            self.add_note(note);
        }
    }

    fn add_next_steps(&mut self, targets: &[&str], are_shared: bool) {
        for target in targets {
            if let Some(client) = CLIENTS.get(*target) {
                self.add_note(client.next_step.clone());
            } else if *target == install::MCP {
                self.add_note("Start the client again. If it does not read these files, give it the command `moai-loop mcp`.".into());
            }
        }
        if are_shared && !targets.is_empty() {
            self.add_note(
                "Commit these files. They take effect for each teammate who has moai-loop on PATH."
                    .into(),
            );
        }
    }

    fn add_note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
