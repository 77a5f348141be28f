//! Whether a commit passes the gates without the files that were measured and that it would lack.

use camino::Utf8PathBuf;

use super::commit_contents::Choice;
use super::measure;
use crate::gates::{self, Content, Version};
use crate::loops::LoopState;
use crate::model::{Error, ErrorKind, Hash, Tree};
use crate::project::{self, Context};
use crate::store::{self, Objects};
use crate::sys::copies;

pub enum Proof {
    /// It passes as it is, or lacks nothing.
    Passes,
    /// It passes once it has these new files, whose names made them look like a run's output.
    PassesWith(Vec<Utf8PathBuf>),
    /// It passes only with some of these, which are ignored by git or hold the user's changes.
    Needs(Vec<Utf8PathBuf>),
    /// It lacks these, and no copy of the project passes, with them or without.
    Undecided(Vec<Utf8PathBuf>),
}

/// The files that have appeared during the loop, and that the commit would not hold.
pub async fn new_files_left_out(
    cx: &Context,
    state: &LoopState,
    tree: &Tree,
    choice: &Choice,
) -> Vec<Utf8PathBuf> {
    let commits = state.commits.clone().unwrap_or_default();
    let main_root = store::main_root(&cx.root);
    let mut files = project::unlisted_files(cx, tree).await;
    files.retain(|path| {
        let is_users = path.ancestors().any(|above| {
            commits.ignored.contains(above) || commits.user_changes.contains_key(above)
        });
        // A worktree is given the main checkout's generated code.
        let is_given = main_root != cx.root
            && copies::are_same(cx.root.join(path).as_ref(), main_root.join(path).as_ref());
        !is_users && !is_given && !choice.contents.files.contains(path)
    });
    files
}

/// Measures a copy, and only if the commit would lack something.
pub async fn prove(
    cx: &Context,
    state: &LoopState,
    tree: &Tree,
    choice: &Choice,
    new_files: &[Utf8PathBuf],
) -> Result<Proof, Error> {
    let blended = choice.contents.blended.iter().map(|(path, _)| path);
    let not_agents = state.ignored_files();
    let mut lacking: Vec<Utf8PathBuf> =
        choice.users.iter().chain(blended).chain(new_files).cloned().collect();
    lacking.retain(|path| !not_agents.contains(path) && !path.as_str().ends_with('/'));
    if lacking.is_empty() || state.spec.task.is_ungated {
        return Ok(Proof::Passes);
    }
    let mut given = Vec::new();
    if state.own_worktree().is_some() {
        given.extend(
            project::scan(&cx.main(), &state.spec.tool_settings).await.unlisted.keys().cloned(),
        );
    }
    let trial = Trial {
        cx,
        state,
        tree,
        choice,
        given,
        lacking: &lacking,
        objects: Objects::open(&cx.root)?,
    };
    match trial.decide(new_files).await {
        Err(error) if error.kind == ErrorKind::StillMeasuring => Ok(Proof::Undecided(lacking)),
        proof => proof,
    }
}

struct Trial<'a> {
    cx: &'a Context,
    state: &'a LoopState,
    tree: &'a Tree,
    choice: &'a Choice,
    lacking: &'a [Utf8PathBuf],
    /// The generated code that a worktree got from the main checkout.
    given: Vec<Utf8PathBuf>,
    objects: Objects,
}

impl Trial<'_> {
    async fn decide(&self, new_files: &[Utf8PathBuf]) -> Result<Proof, Error> {
        if self.passes_with(&[]).await? {
            return Ok(Proof::Passes);
        }
        let mut unignored = self.cx.git().untracked_files().await.unwrap_or_default();
        unignored.retain(|path| new_files.contains(path));
        if !unignored.is_empty() && self.passes_with(&unignored).await? {
            return Ok(Proof::PassesWith(unignored));
        }
        let lacking = self.lacking.to_vec();
        Ok(if self.passes_with(&lacking).await? {
            Proof::Needs(lacking)
        } else {
            Proof::Undecided(lacking)
        })
    }

    /// Measures what the commit would hold, with `added` as they are on the disk.
    async fn passes_with(&self, added: &[Utf8PathBuf]) -> Result<bool, Error> {
        let mut changes = Version::new();
        // The tests may need what the user had set up, such as a `.env`.
        for path in project::unlisted_files(self.cx, self.tree).await {
            if self.cx.root.join(&path).is_file() {
                changes.insert(path, Content::Current(Hash::default()));
            }
        }
        for path in self.lacking {
            let content = if !added.contains(path) {
                self.as_committed(path).await?
            } else if self.cx.root.join(path).exists() {
                Content::Current(Hash::default())
            } else {
                Content::Absent
            };
            changes.insert(path.clone(), content);
        }
        let request = measure::request_for(self.cx, self.state);
        gates::passes_with(self.cx, &request, &self.objects, self.tree, changes).await
    }

    async fn as_committed(&self, path: &Utf8PathBuf) -> Result<Content, Error> {
        let content = match self.choice.contents.blended.iter().find(|(own, _)| own == path) {
            Some((_, blended)) => Some(blended.clone()),
            None if self.given.contains(path) => {
                std::fs::read(store::main_root(&self.cx.root).join(path)).ok()
            }
            None => self.cx.git().committed_content(path).await,
        };
        Ok(match content {
            Some(content) => Content::Stored(self.objects.put(&content)?),
            None => Content::Absent,
        })
    }
}
