//! Keeps the editor's diagnostics at the latest verdict: a loop's round, or a check after a save.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use tokio::sync::mpsc::UnboundedReceiver;
use tower_lsp::Client;
use tower_lsp::lsp_types::{MessageType, Url};

use super::{Call, FixRequest, Measuring, convert};
use crate::app::editor_diagnostics;
use crate::daemon::{DaemonMeasurer, Start};
use crate::fix::Draft;
use crate::loops::LoopState;
use crate::model::{Error, Hash, Verdict};
use crate::project::{self, Context};
use crate::store;
use crate::sys::fs;
use crate::sys::watch::Watch;
use crate::text::LineIndex;

/// Until a project has had a loop there is no folder to watch.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

struct Publisher<'a> {
    client: Client,
    cx: &'a Context,
    /// The root as the editor spells it, which may be through a link.
    spelled: Utf8PathBuf,
    published: BTreeSet<Url>,
    /// The last message that belonged to no file. It is kept so that it is shown only once.
    said: String,
}

pub async fn publish(
    client: Client,
    start: Context,
    measuring: Measuring,
    mut calls: UnboundedReceiver<Call>,
    asked: UnboundedReceiver<FixRequest>,
) {
    let Some(Call::Open(folder)) = calls.recv().await else { return };
    let folder = folder.unwrap_or(start.root.clone());
    let real = folder.canonicalize_utf8().unwrap_or(folder.clone());
    let cx = &project::find(&start.at(&real)).await;
    _ = cx.screen().await;
    let above =
        folder.ancestors().find(|dir| dir.canonicalize_utf8().is_ok_and(|dir| dir == cx.root));
    let spelled = above.unwrap_or(&cx.root).to_owned();
    let publisher =
        Publisher { client, cx, spelled, published: BTreeSet::new(), said: String::new() };
    let measurer = &DaemonMeasurer::new(Start::Never);
    tokio::join!(publisher.follow(calls, measurer, measuring), answer(cx, measurer, asked));
}

/// Editors ask at every move of the cursor, so the last answer is kept.
async fn answer(cx: &Context, measurer: &DaemonMeasurer, mut asked: UnboundedReceiver<FixRequest>) {
    let mut last: Option<(Hash, Option<Draft>)> = None;
    while let Some((file, answer)) = asked.recv().await {
        let file = file.canonicalize_utf8().unwrap_or(file);
        let (Ok(path), Ok(content)) = (file.strip_prefix(&cx.root), fs::read(&file)) else {
            continue;
        };
        let key = Hash::of_parts([path.as_str().as_bytes(), &content]);
        if !answer.is_closed() && last.as_ref().is_none_or(|(known, _)| *known != key) {
            last = Some((key, editor_diagnostics::fixed(cx, measurer, path).await.ok().flatten()));
        }
        _ = answer.send(last.as_ref().and_then(|(_, draft)| draft.clone()));
    }
}

impl Publisher<'_> {
    async fn follow(
        mut self,
        mut calls: UnboundedReceiver<Call>,
        measurer: &DaemonMeasurer,
        measuring: Measuring,
    ) {
        let mut watch: Option<Watch> = None;
        let mut shown = None;
        let mut is_saved = true;
        loop {
            // A `git pull` may have brought stored files since the last time.
            if let Err(error) = self.cx.screen().await {
                return self.say(error.to_string()).await;
            }
            if watch.is_none() && store::exists(&self.cx.root) {
                watch = store::watch(&self.cx.root).ok();
            }
            if let Err(error) =
                self.refresh(measurer, &mut shown, is_saved && measuring == Measuring::OnSave).await
            {
                self.say(error.to_string()).await;
            }
            let moved = async {
                match &mut watch {
                    Some(watch) => watch.settled().await,
                    None => tokio::time::sleep(LOOK_AGAIN).await,
                }
            };
            is_saved = tokio::select! {
                call = calls.recv() => if call.is_some() { true } else { return },
                () = moved => false,
            };
            while calls.try_recv().is_ok() {
                is_saved = true;
            }
        }
    }

    /// `shown` holds the id of the loop and the number of the round that were last seen. While a
    /// loop drives its own agent, only the loop measures.
    async fn refresh(
        &mut self,
        measurer: &DaemonMeasurer,
        shown: &mut Option<(String, u32)>,
        may_measure: bool,
    ) -> Result<(), Error> {
        let state = editor_diagnostics::own_loop(self.cx)?;
        let seen = std::mem::replace(
            shown,
            state.as_ref().map(|state| (state.id.clone(), state.progress.rounds)),
        );
        let is_new = seen != *shown
            && !(may_measure && state.as_ref().is_some_and(|state| state.ending().is_some()));
        if let Some(state) = &state
            && is_new
            && let Some(verdict) = editor_diagnostics::last_verdict(self.cx, state)?
        {
            self.show(&verdict, Some(state)).await;
        }
        if may_measure && state.as_ref().is_none_or(|state| !state.is_driven()) {
            self.show(
                &editor_diagnostics::measure(self.cx, measurer, state.as_ref()).await?,
                state.as_ref(),
            )
            .await;
        }
        Ok(())
    }

    async fn show(&mut self, verdict: &Verdict, state: Option<&LoopState>) {
        let findings = editor_diagnostics::findings(self.cx, verdict, state).await;
        let root = &self.cx.root;
        let mut by_file: BTreeMap<&Utf8Path, Vec<_>> = BTreeMap::new();
        let mut placeless: Vec<String> = verdict
            .obstacles()
            .iter()
            .map(|obstacle| format!("Could not measure: {obstacle}. {}", obstacle.remedy))
            .collect();
        for found @ (finding, _) in &findings {
            match finding.path.as_ref().filter(|path| root.join(path).is_file()) {
                Some(path) => by_file.entry(path).or_default().push(found),
                None => placeless.push(finding.headline().into()),
            }
        }
        let mut stale = std::mem::take(&mut self.published);
        for (path, findings) in by_file {
            let Ok(uri) = Url::from_file_path(self.spelled.join(path)) else { continue };
            let source = fs::read_text(&root.join(path)).unwrap_or_default();
            let index = LineIndex::new(&source);
            let diagnostics =
                findings.iter().map(|(finding, last)| convert::diagnostic(finding, *last, &index));
            self.client.publish_diagnostics(uri.clone(), diagnostics.collect(), None).await;
            stale.remove(&uri);
            self.published.insert(uri);
        }
        for uri in stale {
            self.client.publish_diagnostics(uri, Vec::new(), None).await;
        }
        self.say(crate::text::list(placeless, 3)).await;
    }

    async fn say(&mut self, text: String) {
        if !text.is_empty() && text != self.said {
            self.client.show_message(MessageType::WARNING, format!("moai-loop: {text}")).await;
        }
        self.said = text;
    }
}
