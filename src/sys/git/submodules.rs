//! Submodules, whose files are listed, checked out and committed with the project's own.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Checkout, Git, run};

impl Git {
    pub(super) fn below(&self, dir: &Utf8Path) -> Self {
        Self { dir: self.dir.join(dir), ..self.clone() }
    }

    /// The submodules that are checked out, without those inside them.
    pub async fn submodules(&self) -> Vec<Utf8PathBuf> {
        const MODE: &str = "160000 ";
        if Checkout::of(&self.dir).is_none_or(|own| !own.top.join(".gitmodules").exists()) {
            return Vec::new();
        }
        let entries = self.ask(&["ls-files", "-z", "--stage"]).await.unwrap_or_default();
        let mut dirs = Vec::new();
        for entry in entries.split('\0').filter(|entry| entry.starts_with(MODE)) {
            if let Some((_, dir)) = entry.split_once('\t')
                && self.dir.join(dir).join(".git").exists()
            {
                dirs.push(Utf8PathBuf::from(dir));
            }
        }
        dirs
    }

    /// Asks for a list of paths here and in each submodule.
    pub(super) async fn ask_paths_deeply(&self, args: &[&str]) -> Option<Vec<Utf8PathBuf>> {
        let mut paths = self.ask_paths(args).await?;
        for dir in self.submodules().await {
            let inner = Box::pin(self.below(&dir).ask_paths_deeply(args)).await;
            paths.extend(inner.into_iter().flatten().map(|path| dir.join(path)));
        }
        Some(paths)
    }

    /// The commit of a submodule that a commit of this repository records.
    pub(super) async fn recorded_commit(&self, commit: &str, dir: &Utf8Path) -> Option<String> {
        self.resolve(&format!("{commit}:./{dir}")).await
    }

    /// Checks this checkout's submodules out in `worktree` too. Each is a worktree of the submodule
    /// here, so nothing is fetched, and a commit made there outlives that folder.
    pub async fn add_submodules_to(&self, worktree: &Git) -> Result<(), String> {
        for dir in self.submodules().await {
            let Some(commit) = worktree.recorded_commit("HEAD", &dir).await else { continue };
            let original = self.below(&dir);
            let copy = worktree.below(&dir);
            let add = original.command().args(["worktree", "add", "-q", "--force", "--detach"]);
            run(add.arg(&copy.dir).arg(commit)).await?;
            Box::pin(original.add_submodules_to(&copy)).await?;
        }
        Ok(())
    }

    /// Moves each submodule that differs between `earlier` and HEAD to the commit that HEAD records.
    /// It fails if that would overwrite a change.
    pub async fn update_submodules(&self, earlier: &str) -> Result<(), String> {
        for dir in self.submodules().await {
            let Some(wanted) = self.recorded_commit("HEAD", &dir).await else { continue };
            let Some(old) = self.recorded_commit(earlier, &dir).await else { continue };
            if old != wanted {
                let inner = self.below(&dir);
                let args = ["checkout", "-q", "--no-overwrite-ignore", "--detach", &wanted];
                run(inner.command().args(args)).await?;
                Box::pin(inner.update_submodules(&old)).await?;
            }
        }
        Ok(())
    }

    /// Gives a branch to each submodule's commit that is on none, since git would in time delete it.
    pub async fn keep_submodule_commits(&self) -> Result<(), String> {
        for dir in self.submodules().await {
            let inner = self.below(&dir);
            let holders = inner.ask(&["for-each-ref", "--count=1", "--contains", "HEAD"]).await;
            if holders.is_some_and(|holders| holders.is_empty())
                && let Some(head) = inner.head().await
            {
                run(inner.command().args(["branch", &format!("moai-loop/{head:.8}")])).await?;
            }
            Box::pin(inner.keep_submodule_commits()).await?;
        }
        Ok(())
    }
}
