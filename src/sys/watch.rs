//! Waiting for files to change.

use std::io;
use std::path::Path;

use camino::Utf8Path;
use notify::{RecursiveMode, Watcher};
use tokio::sync::mpsc;

pub struct Watch {
    watcher: notify::RecommendedWatcher,
    changes: mpsc::Receiver<()>,
}

impl Watch {
    /// Only a path that `matters` counts as a change.
    pub fn new(matters: impl Fn(&Path) -> bool + Send + 'static) -> io::Result<Self> {
        let (sender, changes) = mpsc::channel(1);
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let is_change = |event: notify::Event| {
                event.need_rescan()
                    || (!event.kind.is_access() && event.paths.iter().any(|path| matters(path)))
            };
            if event.map_or(true, is_change) {
                _ = sender.try_send(());
            }
        });
        Ok(Self { watcher: watcher.map_err(io::Error::other)?, changes })
    }

    /// The folder's own entries, and none below them.
    pub fn add(&mut self, dir: &Utf8Path) -> io::Result<()> {
        let watching = self.watcher.watch(dir.as_std_path(), RecursiveMode::NonRecursive);
        watching.map_err(|error| io::Error::other(format!("cannot watch {dir}: {error}")))
    }

    /// Returns at once if anything has changed since the last call.
    pub async fn changed(&mut self) {
        if self.changes.recv().await.is_none() {
            std::future::pending().await
        }
    }

    /// Like `changed`, and then gives whatever made the change a moment to finish.
    pub async fn settled(&mut self) {
        self.changed().await;
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
}
