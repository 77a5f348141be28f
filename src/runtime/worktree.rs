//! `--worktree`: a loop on a branch and in a folder of its own.

use camino::{Utf8Path, Utf8PathBuf};

use super::{EngineError, Site, checkpoint};
use crate::gates::schedule::equip;
use crate::languages::share;
use crate::loops::{LoopState, Worktree};
use crate::model::{Event, Hash, Progress, ToolSettings};
use crate::store::{self, Transaction, WorktreeLink};
use crate::sys::fs::{self, Lock};
use crate::sys::{env, git};
use crate::{project, text};

/// Git's own list of worktrees does not take two writers.
const LOCK: &str = "worktrees.lock";

/// What a new worktree starts from.
#[derive(Clone, Debug)]
pub struct WorktreeOrigin {
    pub base: String,
    pub prefix: Utf8PathBuf,
    pub branches: Vec<String>,
    /// The user's changes, which stay behind.
    pub left_behind: Option<String>,
}

impl WorktreeOrigin {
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

/// The tree that a loop works on, made if it is not there. From here on, tools run in its
/// environment.
pub async fn enter(
    site: &Site,
    state: &LoopState,
    progress: Progress<'_>,
) -> Result<Site, EngineError> {
    let home = site.home();
    let own = site.of(state);
    if let Some(worktree) = &state.spec.worktree {
        let is_new = open(&home.root, worktree, &state.spec.tool_settings, progress).await?;
        store::open(&own.root)?;
        Transaction::recover(&own.root)?;
        let plan =
            state.plan.as_ref().filter(|plan| plan.last_seen.is_none() && plan.file.is_relative());
        if let Some(plan) = plan {
            fs::write_atomic(
                &own.root.join(&plan.file),
                &fs_err::read(home.root.join(&plan.file))?,
            )?;
        }
        if is_new && state.progress.rounds > 0 {
            checkpoint::refill(&own, state).await?;
            progress(Event::Note(
                "The worktree was gone, and has been made again from its last checkpoint.".into(),
            ));
        }
    }
    inhabit(&own.root);
    Ok(own)
}

/// In a worktree, no variable may lead a tool back to the project's own source.
pub fn inhabit(root: &Utf8Path) {
    let mut vars = env::own();
    if let Some(link) = WorktreeLink::at(root) {
        let from = link.main_top();
        let to = &link.worktree.checkout;
        let venvs = link.shared_dirs.iter().filter(|dir| dir.ends_with(".venv"));
        let moved = |entry: &str| match Utf8Path::new(entry)
            .strip_prefix(&from)
            .map(|below| to.join(below))
        {
            Ok(copy) if copy.exists() => copy.into_string(),
            _ => entry.to_owned(),
        };
        for (name, value) in vars
            .iter_mut()
            .filter(|(name, _)| ["PATH", "PYTHONPATH", "NODE_PATH"].contains(&name.as_str()))
        {
            let first =
                venvs.clone().filter(|_| name == "PATH").map(|venv| venv.join("bin").into_string());
            *value = first.chain(value.split(':').map(moved)).collect::<Vec<_>>().join(":");
        }
        if let Some(venv) = venvs.clone().next() {
            vars.insert("VIRTUAL_ENV".into(), venv.to_string());
            vars.remove("UV_PROJECT_ENVIRONMENT");
        }
        env::adopt(vars);
    } else {
        env::forget_adopted();
    }
}

/// For a worktree whose work is all on its branch.
pub async fn remove(home: &Utf8Path, worktree: &Worktree) -> Result<(), String> {
    let folder = worktree.checkout.with_file_name("");
    let cache = |root| fs::cache_dir(root).map_err(|error| error.to_string());
    let _alone = Lock::wait(&cache(home)?.join(LOCK)).await.map_err(|error| error.to_string())?;
    // Half a checkout must never be taken for work.
    let doomed = Utf8PathBuf::from(format!("{}.removed", worktree.checkout));
    _ = std::fs::remove_dir_all(&doomed);
    fs_err::rename(&worktree.checkout, doomed).map_err(|error| error.to_string())?;
    git::remove_worktree(home, &worktree.checkout).await?;
    [folder, cache(&worktree.root)?].iter().for_each(|dir| _ = std::fs::remove_dir_all(dir));
    Ok(())
}

/// Checks the branch out and lends it what is installed for `home`, as far as that is not so
/// already. Returns whether the checkout is new.
pub async fn open(
    home: &Utf8Path,
    worktree: &Worktree,
    tool_settings: &ToolSettings,
    progress: Progress<'_>,
) -> Result<bool, EngineError> {
    let Worktree { checkout, root, branch, base } = worktree;
    // Until it has its link, the folder holds nobody's work.
    let known = WorktreeLink::at(root).filter(|_| checkout.exists());
    if known.as_ref().is_some_and(|link| link.shared_dirs.iter().all(|dir| dir.exists())) {
        return Ok(false);
    }
    env::forget_adopted();
    let tree = project::scan(home, tool_settings).await;
    let mut link = WorktreeLink {
        main_root: home.into(),
        worktree: worktree.clone(),
        shared_dirs: Vec::new(),
    };
    if known.is_none() {
        let _alone = Lock::wait(&fs::cache_dir(home)?.join(LOCK)).await?;
        link.remove()?;
        fs::if_present(fs_err::remove_dir_all(checkout))?;
        fs_err::create_dir_all(checkout.with_file_name(""))?;
        git::add_worktree(home, checkout, branch, base).await.map_err(|why| {
            EngineError::Usage(format!("git cannot make the worktree {checkout}: {why}"))
        })?;
        progress(Event::Note(format!("Working in {root}, on the branch {branch}.")));
    }
    // Generated code, which git ignores and the project imports.
    for path in tree.unlisted.keys().filter(|path| known.is_none() && !root.join(path).exists()) {
        fs_err::create_dir_all(root.join(path).with_file_name(""))?;
        fs::if_present(fs_err::copy(home.join(path), root.join(path)))?;
    }
    fs_err::create_dir_all(root)?;
    for (package, toolchain) in equip(&tree, tool_settings).await {
        let shared_dirs =
            share::lend(&link.main_top(), checkout, &root.join(&package.dir), &toolchain).await?;
        link.shared_dirs.extend(shared_dirs);
    }
    link.write()?;
    Ok(known.is_none())
}
