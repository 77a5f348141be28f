use crate::app::install;
use serde_json::json;

use super::console::Console;
use crate::app::install::{Installation, Rewrite};
use crate::args::InstallArgs;
use crate::config::catalog::CLIENTS;
use crate::fix;
use crate::model::Exit;
use crate::render::Audience;
use crate::runtime::{EngineError, Site};

const ONLY_IN_LOOPS: &str = "The hooks act only while a loop is active. `install --always` gates every turn that changes a file.";

pub async fn install(
    site: &Site,
    console: &Console,
    args: &InstallArgs,
    is_wanted: bool,
    always: bool,
) -> Result<Exit, EngineError> {
    let options = Installation { target: &args.client, is_wanted, shared: args.shared, always };
    let mut plan = install::plan(&site.root, &options).await?;
    if !args.dry_run {
        install::apply(&site.root, &plan)?;
    }
    if let Some(hook_config) = CLIENTS.get(&args.client).filter(|_| is_wanted && !args.dry_run) {
        let file_scope =
            if always { "Every turn that changes a file is now gated." } else { ONLY_IN_LOOPS };
        plan.notes.extend([file_scope.to_owned(), hook_config.next_step.clone()]);
        plan.notes.extend(
            args.shared
                .then(|| "Commit these files. Each teammate needs moai-loop on PATH.".to_owned()),
        );
    }
    let describe = |Rewrite { path, before, after }: &Rewrite| match after {
        _ if args.dry_run => fix::diff(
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
