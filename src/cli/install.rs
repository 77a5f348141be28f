//! The `install` and `uninstall` commands.

use serde_json::json;

use super::console::Console;
use crate::app::install::{self, InstallAction, Installation, Rewrite};
use crate::args::InstallArgs;
use crate::config::catalog::CLIENTS;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::Audience;
use crate::text;

const ONLY_IN_LOOPS: &str = "The hooks act only while a loop is active. `install --always` gates every turn that changes a file.";

pub async fn install(
    cx: &Context,
    console: &Console,
    args: &InstallArgs,
    action: InstallAction,
) -> Result<Exit, Error> {
    let options = Installation { target: &args.client, action, shared: args.shared };
    let mut plan = install::plan(cx, &options).await?;
    if !args.dry_run {
        install::apply(&cx.root, &plan)?;
    }
    if let Some(hook_config) = CLIENTS.get(&args.client)
        && action != InstallAction::Uninstall
        && !args.dry_run
    {
        let when = if action == InstallAction::InstallAlways {
            "Every turn that changes a file is now gated."
        } else {
            ONLY_IN_LOOPS
        };
        plan.notes.extend([when.to_owned(), hook_config.next_step.clone()]);
        plan.notes.extend(
            args.shared
                .then(|| "Commit these files. Each teammate needs moai-loop on PATH.".to_owned()),
        );
    }
    let describe = |Rewrite { path, before, after }: &Rewrite| match after {
        _ if args.dry_run => text::diff(
            path,
            before.as_deref().unwrap_or_default(),
            after.as_deref().unwrap_or_default(),
        ),
        Some(_) => format!("Wrote {path}\n"),
        None => format!("Removed {path}\n"),
    };
    let changes = if plan.rewrites.is_empty() {
        "Nothing to change.\n".to_owned()
    } else {
        plan.rewrites.iter().map(describe).collect()
    };
    let files: Vec<_> = plan.rewrites.iter().map(|rewrite| &rewrite.path).collect();
    console.report(
        Audience::File,
        |_| plan.notes.iter().fold(changes, |text, note| format!("{text}{note}\n")),
        || json!({"schema": 1, "dry_run": args.dry_run, "files": files, "notes": plan.notes}),
    );
    Ok(Exit::Complete)
}
