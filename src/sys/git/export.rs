//! Writes the files of a commit into a folder, without touching the user's index.

use camino::Utf8Path;

use super::{Git, run};
use crate::sys::fs;
use crate::sys::process::Command;

impl Git {
    /// Writes the files that `commit` has in this folder into `target`, with those of its
    /// submodules. It uses the file `index` in place of the user's index.
    pub async fn export(
        &self,
        commit: &str,
        index: &Utf8Path,
        target: &Utf8Path,
    ) -> Result<(), String> {
        let Some(tree) = self.ask(&["rev-parse", &format!("{commit}:./")]).await else {
            return Ok(());
        };
        let top = self.ask(&["rev-parse", "--show-toplevel"]).await;
        let top = top.as_deref().map_or(self.dir.as_str(), |top| top.trim_end_matches('\n'));
        let git = Command::new(&self.env, "git", top.into()).var("GIT_INDEX_FILE", index).args([
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.hooksPath=/dev/null",
        ]);
        run(git.clone().args(["read-tree", "--no-sparse-checkout", tree.trim()])).await?;
        run(git.args(["checkout-index", "--all", &format!("--prefix={target}/")])).await?;
        self.leave_out_sparse_files(target).await;

        for dir in self.submodules().await {
            if let Some(recorded) = self.recorded_commit(commit, &dir).await {
                Box::pin(self.below(&dir).export(&recorded, index, &target.join(&dir))).await?;
            }
        }
        Ok(())
    }

    /// What a sparse checkout leaves out was not removed by anyone's work.
    async fn leave_out_sparse_files(&self, target: &Utf8Path) {
        if self.ask(&["config", "--bool", "core.sparseCheckout"]).await.as_deref() != Some("true\n")
        {
            return;
        }
        let entries = self.ask(&["ls-files", "-z", "-t"]).await.unwrap_or_default();
        for path in entries.split('\0').filter_map(|entry| entry.strip_prefix("S ")) {
            if !fs::is_behind_link(target, path.into()) && !self.dir.join(path).exists() {
                _ = std::fs::remove_file(target.join(path));
            }
        }
    }
}
