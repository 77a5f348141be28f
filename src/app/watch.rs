//! `--watch`: a person does the work, and each save starts a round.

use std::io;
use std::time::Duration;

use camino::Utf8Path;

use crate::config::catalog::LAYOUT;
use crate::gates::Measurer;
use crate::loops::machine::Input;
use crate::loops::{LoopState, Turn};
use crate::model::Error;
use crate::project::{self, Context, Scanner};
use crate::runtime::{self, RoundOutcome};
use crate::sys::watch::Watch;

/// An editor that saves several files at once does so within this time.
const SAVE_BURST: Duration = Duration::from_millis(150);

/// `show` is called with each round after which the loop goes on.
pub async fn watch(
    cx: &Context,
    measurer: &dyn Measurer,
    state: LoopState,
    show: impl Fn(&RoundOutcome),
) -> Result<RoundOutcome, Error> {
    loop {
        let outcome =
            runtime::play(cx, measurer, &state, Input::TurnEnded(Turn::default())).await?;
        if !outcome.state.is_active() {
            return Ok(outcome);
        }
        let own = cx.for_loop(&state);
        tokio::select! {
            saved = wait_for_save(&own, &outcome.state, || show(&outcome)) => saved?,
            () = runtime::wait_until_ended(cx, &state.id) => {}
        }
    }
}

/// Returns once a file differs from what the last round measured. What the tests wrote during that
/// round is not a save. `on_ready` is called when saves are being watched for.
async fn wait_for_save(
    cx: &Context,
    state: &LoopState,
    on_ready: impl FnOnce(),
) -> Result<(), Error> {
    let mut watch = Watch::new(|path| {
        path.file_name().is_none_or(|name| !LAYOUT.skipped_files.matches(&name.to_string_lossy()))
    })?;
    let mut scanner = Scanner::remembering(cx);
    let measured = state.progress.fingerprints.last().map(|fingerprint| fingerprint.files);
    watch_folders(&mut watch, &cx.root)?;
    let first = scanner.scan(cx, &state.spec.tool_settings).await;
    on_ready();
    if Some(state.files_digest(&first)) != measured {
        return Ok(());
    }
    loop {
        watch.changed().await;
        tokio::time::sleep(SAVE_BURST).await;
        watch_folders(&mut watch, &cx.root)?;
        if scanner.scan(cx, &state.spec.tool_settings).await.files != first.files {
            return Ok(());
        }
    }
}

fn watch_folders(watch: &mut Watch, root: &Utf8Path) -> io::Result<()> {
    for dir in project::folders(root) {
        // A folder may be removed between being listed and being watched.
        if let Err(error) = watch.add(&dir)
            && dir.exists()
        {
            return Err(error);
        }
    }
    Ok(())
}
