//! `--worktree`: a loop on a branch and in a folder of its own.

use camino::{Utf8Path, Utf8PathBuf};

use super::measure::equip;
use super::{EngineError, Site};
use crate::loops::{LoopState, Worktree};
use crate::model::{Event, Hash, Progress, Tooling};
use crate::store::{self, Transaction};
use crate::sys::fs::{self, Lock};
use crate::sys::git;
use crate::{project, text};

/// Lies beside a checkout once that is whole. Without it, the folder holds nobody's work.
const READY: &str = "ready";

/// What a new worktree starts from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub base: String,
    prefix: Utf8PathBuf,
    branches: Vec<String>,
    /// The user's changes, which stay behind.
    pub left_behind: Option<String>,
}

impl Origin {
    pub async fn of(root: &Utf8Path) -> Result<Self, EngineError> {
        let Some((base, prefix)) = git::head(root).await.zip(git::prefix(root).await) else {
            return Err(EngineError::Usage(format!(
                "a worktree needs a git repository with a commit, and {root} is in none. Make one first"
            )));
        };
        let changed = git::changed_files(root).await.filter(|files| !files.is_empty());
        let left_behind = changed.map(|files| {
            format!(
                "The worktree starts from HEAD, without your changes to {}.",
                text::list(files, 3)
            )
        });
        Ok(Self { base, prefix, branches: git::branches(root).await, left_behind })
    }

    /// Outside the project, whose own tools would otherwise find the copy.
    pub fn place(&self, home: &Utf8Path, name: &str) -> Result<Worktree, EngineError> {
        let folder =
            fs::data_dir()?.join(format!("worktrees/{:.8}", Hash::of(home.as_str()).to_string()));
        let name = name.replace('.', "-");
        let names = [name.clone()].into_iter().chain((2..).map(|n| format!("{name}-{n}")));
        let mut places = names.map(|name| (format!("moai-loop/{name}"), folder.join(name)));
        let (branch, folder) = places
            .find(|(branch, folder)| !self.branches.contains(branch) && !folder.exists())
            .unwrap_or_default();
        let top = home.ancestors().nth(self.prefix.iter().count()).and_then(Utf8Path::file_name);
        let checkout = folder.join(top.unwrap_or("project"));
        let root = text::normalize_path(&checkout.join(&self.prefix));
        Ok(Worktree { checkout, root, branch, base: self.base.clone() })
    }
}

/// The tree that a loop works on, made if it is not there.
pub async fn enter(
    site: &Site,
    state: &LoopState,
    progress: Progress<'_>,
) -> Result<Site, EngineError> {
    let (home, own) = (site.home(), site.of(state));
    let Some(worktree) = state.worktree.as_ref() else { return Ok(own) };
    if store::worktree_at(&own.root).is_none() {
        open(&home.root, worktree, &state.tooling, progress).await?;
        if let Some(plan) =
            state.plan.as_ref().filter(|plan| state.rounds == 0 && plan.file.is_relative())
        {
            fs::write_atomic(
                &own.root.join(&plan.file),
                &fs_err::read(home.root.join(&plan.file))?,
            )?;
        }
        store::link(&own.root, &home.root, worktree)?;
    }
    Transaction::recover(&own.root)?;
    Ok(own)
}

/// Checks the branch out, unless it is, and lends it what is installed for `home`.
pub async fn open(
    home: &Utf8Path,
    worktree: &Worktree,
    tooling: &Tooling,
    progress: Progress<'_>,
) -> Result<(), EngineError> {
    let Worktree { checkout, root, branch, base } = worktree;
    let (ready, tree) = (checkout.with_file_name(READY), project::scan(home, tooling).await);
    if !(ready.exists() && checkout.exists()) {
        let _alone = Lock::wait(&fs::cache_dir(home)?.join("worktrees.lock")).await?;
        fs::if_present(fs_err::remove_file(&ready))?;
        fs::if_present(fs_err::remove_dir_all(checkout))?;
        fs_err::create_dir_all(checkout.with_file_name(""))?;
        git::add_worktree(home, checkout, branch, base).await.map_err(|why| {
            EngineError::Usage(format!("git cannot make the worktree {checkout}: {why}"))
        })?;
        // Generated code, which git ignores and the project imports.
        for path in tree.unlisted.keys().filter(|path| !root.join(path).exists()) {
            fs_err::create_dir_all(root.join(path).with_file_name(""))?;
            fs::if_present(fs_err::copy(home.join(path), root.join(path)))?;
        }
        fs_err::create_dir_all(root)?;
        fs::write_atomic(&ready, b"")?;
        progress(Event::Note(format!("Working in {root}, on the branch {branch}.")));
    }
    for (package, toolchain) in equip(&tree, tooling).await {
        project::lend(home, root, &package, &toolchain).await?;
    }
    Ok(())
}
