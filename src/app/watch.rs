//! `--watch`: a person does the work, and each save starts a round.

use std::time::Duration;

use crate::config::catalog::LAYOUT;
use crate::gates::Measurer;
use crate::loops::{LoopState, Turn};
use crate::model::Progress;
use crate::project::{self, Scanner};
use crate::runtime::manager::LoopManager;
use crate::runtime::round::{self, RoundOutcome};
use crate::runtime::{EngineError, Site, drive};
use crate::sys::watch::Watch;

/// An editor that saves several files does so within this.
const SETTLE: Duration = Duration::from_millis(150);

/// `show` gets each round after which the loop goes on.
pub async fn watch(
    site: &Site,
    measurer: &impl Measurer,
    mut state: LoopState,
    show: impl Fn(&RoundOutcome),
    progress: Progress<'_>,
) -> Result<RoundOutcome, EngineError> {
    loop {
        let outcome = round::play(site, measurer, state, &Turn::default(), progress).await?;
        if !outcome.state.is_active() {
            return Ok(outcome);
        }
        tokio::select! {
            saved = saved(site, &outcome.state, || show(&outcome)) => saved?,
            () = drive::ended(site, &outcome.state.id) => {}
        }
        let mut manager = LoopManager::open(site)?;
        state = manager.reread(&outcome.state.id)?;
        if !state.is_active() {
            return RoundOutcome::as_stored(&mut manager, state);
        }
    }
}

/// What the tests wrote during the round is no save, unless it is source, tests or configuration.
async fn saved(site: &Site, state: &LoopState, on_ready: impl FnOnce()) -> Result<(), EngineError> {
    let root = &site.of(state).root;
    let mut watch = Watch::new(|path| {
        path.file_name().is_none_or(|name| !LAYOUT.skipped_files.matches(&name.to_string_lossy()))
    })?;
    let mut scanner = Scanner::remembering(root);
    let measured = state.progress.fingerprints.last().map(|fingerprint| fingerprint.files);

    let mut first = None;
    let mut on_ready = Some(on_ready);
    loop {
        for dir in project::folders(root) {
            watch.add(&dir).or_else(|error| if dir.exists() { Err(error) } else { Ok(()) })?;
        }
        let tree = scanner.scan(root, &state.spec.tool_settings).await;
        on_ready.take().into_iter().for_each(|add_notice| add_notice());
        if Some(state.files_digest(&tree)) != measured
            || first.get_or_insert(tree.clone()).files != tree.files
        {
            return Ok(());
        }
        watch.changed().await;
        tokio::time::sleep(SETTLE).await;
    }
}
