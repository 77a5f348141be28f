//! The `fix` command.

use std::collections::BTreeSet;
use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::console::Console;
use crate::app::FixSession;
use crate::args::FixArgs;
use crate::daemon::{DaemonMeasurer, Start};
use crate::fix::FixOptions;
use crate::model::{Error, Exit, FixStep, Policy};
use crate::project::Context;
use crate::render::{self, Audience};
use crate::store::Transaction;

use crate::text;

pub async fn fix(
    cx: &Context,
    console: &Console,
    args: FixArgs,
    dir: &Utf8Path,
) -> Result<Exit, Error> {
    if args.undo {
        return undo(cx, console);
    }
    let settings = cx.settings()?;
    console.notes(&settings.warnings);
    let mut options = FixOptions { paths: paths(cx, &args, dir)?, ..FixOptions::default() };
    // A preview needs only the findings. Applying a fix needs every gate, to prove it harmless.
    let policy = if args.diff { Policy::default() } else { settings.policy };
    if !args.diff {
        Transaction::recover(&cx.root)?;
    }
    let measurer = DaemonMeasurer::new(Start::Never);
    let mut session = FixSession::measure(cx, &measurer, policy, settings.tool_settings).await?;
    let (mut report, suggestions) = session.preview(&options).await;
    if args.offer_unsafe {
        options.accepted = ask(&suggestions).await;
    }
    if !args.diff {
        report = session.apply(&options).await?;
    }

    let mut report = session.with_obstacles(report);
    if !args.offer_unsafe && !suggestions.is_empty() {
        report.notes.push(format!(
            "`moai-loop fix --unsafe` offers {}.",
            text::count(suggestions.len(), "more change")
        ));
    }
    console.report(
        Audience::File,
        |audience| render::fixes(&report, args.diff, audience),
        || json!({"schema": 1, "preview": args.diff, "fixes": report}),
    );
    let is_unmeasured = report.diff.is_empty() && session.verdict().exit() == Exit::Unmeasured;
    Ok(if is_unmeasured { Exit::Unmeasured } else { Exit::Complete })
}

/// The files and folders that were named, from the root.
fn paths(cx: &Context, args: &FixArgs, dir: &Utf8Path) -> Result<Option<Vec<Utf8PathBuf>>, Error> {
    let mut paths = Vec::new();
    if args.all {
        paths.push(Utf8PathBuf::new());
    }
    for path in &args.paths {
        paths.push(cx.path_from_root(dir, path)?);
    }
    Ok(if paths.is_empty() { None } else { Some(paths) })
}

/// Asks about each unsafe fix. The end of the input answers no to the rest.
async fn ask(suggestions: &[(FixStep, String)]) -> BTreeSet<FixStep> {
    let mut accepted = BTreeSet::new();
    for (step, diff) in suggestions {
        _ = write!(
            std::io::stderr(),
            "\n{}Apply {}? [y/N] ",
            text::plain(diff),
            text::plain(&step.to_string())
        );
        let Ok(Some(Ok(answer))) =
            tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await
        else {
            break;
        };
        if text::boolean(&answer) == Some(true) {
            accepted.insert(step.clone());
        }
    }
    accepted
}

fn undo(cx: &Context, console: &Console) -> Result<Exit, Error> {
    let (restored, edited) = Transaction::require(&cx.root)?.undo_last()?;
    let lines = restored
        .iter()
        .map(|path| format!("Restored {path}\n"))
        .chain(edited.iter().map(|path| format!("Left {path}: it was edited after the fix\n")));
    let text = Some(lines.collect::<String>())
        .filter(|text| !text.is_empty())
        .unwrap_or("There is no fix to take back.\n".into());
    console.report(
        Audience::File,
        |_| text,
        || json!({"schema": 1, "restored": restored, "edited_since": edited}),
    );
    Ok(if edited.is_empty() { Exit::Complete } else { Exit::Continue })
}
