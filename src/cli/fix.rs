use std::collections::BTreeSet;
use std::io::Write;

use camino::Utf8Path;
use serde_json::json;

use super::console::Console;
use crate::args::FixArgs;
use crate::daemon::{DaemonMeasurer, Start};
use crate::fix::{self, FixOptions};
use crate::gates::{MeasureRequest, Measurer};
use crate::model::{Exit, FixStep, Policy};
use crate::render::{self, Audience};
use crate::runtime::{EngineError, Site};
use crate::store::Transaction;
use crate::text;

pub async fn fix(
    site: &Site,
    console: &Console,
    args: FixArgs,
    dir: &Utf8Path,
) -> Result<Exit, EngineError> {
    if args.undo {
        return undo(site, console);
    }
    let settings = site.settings()?;
    console.notes(&settings.warnings);
    let mut options =
        FixOptions { paths: args.all.then(|| vec!["".into()]), ..FixOptions::default() };
    for path in &args.paths {
        let inside = dir
            .join(path)
            .canonicalize_utf8()
            .ok()
            .and_then(|path| Some(path.strip_prefix(&site.root).ok()?.to_owned()));
        options.paths.get_or_insert_default().push(inside.ok_or_else(|| {
            EngineError::Usage(format!("{path} does not exist, or is not in {}", site.root))
        })?);
    }
    // A preview needs the findings, and no proof.
    let policy = if args.diff { Policy::default() } else { settings.policy };
    let request = MeasureRequest {
        root: site.root.clone(),
        policy: Policy { errors: true, ..policy },
        tool_settings: settings.tool_settings,
        ..MeasureRequest::default()
    };
    let measurer = DaemonMeasurer::new(Start::Never, None);
    let progress = &|event| console.progress(event);
    if !args.diff {
        Transaction::recover(&site.root)?;
    }
    let measurement = measurer.measure(&request, progress).await?;
    let (mut report, suggestions) = fix::preview(&request, &measurement, &options).await;
    if args.offer_unsafe {
        options.accepted = ask(&suggestions).await;
    }
    let mut verdict = crate::gates::judge(&measurement, &request.policy);
    if !args.diff {
        let (measurement, applied) =
            fix::autofix(&measurer, &request, measurement, &options, progress).await?;
        report = applied;
        verdict = crate::gates::judge(&measurement, &request.policy);
    }
    report.notes.extend(verdict.obstacles().iter().map(|obstacle| {
        format!("{}. {}", text::sentence(&obstacle.cause).trim_end_matches('.'), obstacle.remedy)
    }));
    report
        .notes
        .iter_mut()
        .chain(report.undone.iter_mut().map(|undone| &mut undone.harm))
        .for_each(crate::gates::clean);
    // A preview is a patch, and has to apply.
    if !args.diff {
        report.diff = crate::sys::env::secrets().mask(&report.diff);
    }
    let waiting = suggestions.len() - options.accepted.len();
    report.notes.extend((waiting > 0 && !args.offer_unsafe).then(|| {
        format!("`moai-loop fix --unsafe` offers {}.", text::count(waiting, "more change"))
    }));
    console.report(
        Audience::File,
        |audience| render::fixes(&report, args.diff, audience),
        || json!({"schema": 1, "preview": args.diff, "fixes": report}),
    );
    Ok(if report.diff.is_empty() && verdict.exit() == Exit::Unmeasured {
        Exit::Unmeasured
    } else {
        Exit::Complete
    })
}

/// The end of the input is a no.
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
        accepted.extend((crate::config::boolean(&answer) == Some(true)).then(|| step.clone()));
    }
    accepted
}

fn undo(site: &Site, console: &Console) -> Result<Exit, EngineError> {
    let (restored, edited) =
        Transaction::begin(&site.root)?.ok_or_else(EngineError::busy)?.undo_last()?;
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
