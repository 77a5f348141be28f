//! Has an agent write the plan, and keeps it only if it can be dispatched.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{PLAN, Workspace};
use crate::agents::{self, AgentInvocation};
use crate::config::backend::{AllowedCommands, Backend, TurnArguments};
use crate::model::{Error, Hash, ToolSettings};
use crate::store::dispatch::DispatchStore;
use crate::sys::fs;
use crate::workspace::review;
use crate::{project, render, text};

const MOST_TURNS: u32 = 3;
const TURN: Duration = Duration::from_secs(3600);

pub struct Planner<'a> {
    pub workspace: &'a Workspace,
    pub backend: Backend,
    pub is_per_repo: bool,
    pub thinking: String,
}

impl Planner<'_> {
    /// The repository that each run of the agent plans. `None` stands for all of them at once.
    pub fn sessions(&self) -> Vec<Option<String>> {
        if self.is_per_repo { self.cloned().map(Some).collect() } else { vec![None] }
    }

    fn cloned(&self) -> impl Iterator<Item = String> {
        self.workspace.names().into_iter().filter(|name| self.workspace.is_cloned(name))
    }

    pub fn prompt(&self, only: Option<&str>, faults: &[String]) -> String {
        let root = &self.workspace.root;
        let documents = |name: String| {
            let files = fs::files_below(&root.join(&name).join("ai")).into_iter();
            (
                name,
                files.filter_map(|file| Some(file.strip_prefix(root).ok()?.to_owned())).collect(),
            )
        };
        let repos = self.cloned().filter(|name| only.is_none_or(|only| only == name));
        let repos: Vec<(String, Vec<Utf8PathBuf>)> = repos.map(documents).collect();
        render::workspace::planning_prompt(PLAN, &repos, only.is_none(), &self.thinking, faults)
    }

    pub fn command_line(&self, prompt: &str, prompt_file: &str) -> Vec<String> {
        let allowed_commands = &AllowedCommands::default();
        self.backend.command_line(&TurnArguments {
            prompt,
            prompt_file,
            allowed_commands,
            dollars_left: None,
            store: None,
            model: None,
        })
    }

    /// Returns the faults that remain. A plan with faults is set aside, and the earlier one is put
    /// back.
    pub async fn plan(&self) -> Result<Vec<String>, Error> {
        let workspace = self.workspace;
        let mut faults = Vec::new();
        agents::check_installed(&workspace.cx, &self.backend)?;
        let store = DispatchStore::open(&workspace.root)?;
        let _alone = store
            .dispatch_lock(true)?
            .ok_or(Error::busy("a dispatcher is at work on this plan", "Wait for it to end"))?;
        let file = workspace.plan_file();
        let digests = self.digests().await;
        let file = file.canonicalize_utf8().unwrap_or(file);
        fs_err::copy(&file, store.logs().join("fix_plan.previous.md"))?;
        for only in self.sessions() {
            let mut undo =
                Undo { file: &file, before: Some(fs_err::read(&file)?), kept: rejected(&store) };
            let before = text::decode(undo.before.as_deref().unwrap_or_default()).into_owned();
            let found = self.session(&store, only.as_deref(), &before).await?;
            if found.is_empty() {
                undo.before = None;
            } else {
                let kept = format!(
                    "The earlier plan is back. That version, with any edit of yours meanwhile, is in {}.",
                    undo.kept
                );
                faults.extend(found.into_iter().chain([kept]));
            }
        }
        for ((name, before), (_, after)) in digests.into_iter().zip(self.digests().await) {
            if before != after {
                faults.push(format!(
                    "Files in {name} changed during planning. Look at `git status` there."
                ));
            }
        }
        Ok(faults)
    }

    /// A digest of each repository's files, which planning must leave alone.
    async fn digests(&self) -> Vec<(String, Hash)> {
        let mut digests = Vec::new();
        for name in self.cloned() {
            let tree = project::scan_afresh(
                &self.workspace.cx.at(&self.workspace.root.join(&name)),
                &ToolSettings::default(),
            )
            .await;
            digests.push((name, tree.digests.listed));
        }
        digests
    }

    async fn session(
        &self,
        store: &DispatchStore,
        only: Option<&str>,
        before: &str,
    ) -> Result<Vec<String>, Error> {
        let cx = &self.workspace.cx;
        let mut faults = Vec::new();
        let prompt_file = store.logs().join("plan.prompt.md");
        let log = store.logs().join("plan.log");
        for _ in 0..MOST_TURNS {
            cx.note(format!(
                "Planning {} with {}.",
                only.unwrap_or("the workspace"),
                self.backend.name
            ));
            let prompt = &self.prompt(only, &faults);
            fs::write_atomic(&prompt_file, prompt.as_bytes())?;
            let command_line = self.command_line(prompt, prompt_file.as_str());
            let vars = Default::default();
            let invocation = AgentInvocation {
                backend: &self.backend,
                command_line,
                prompt,
                vars,
                timeout: TURN,
                log: &log,
                heartbeat: None,
                is_sandboxed: false,
            };
            let (run, _) = agents::run(cx, invocation).await?;
            let after =
                fs::if_present(fs::read_text(&self.workspace.plan_file()))?.unwrap_or_default();
            faults = review::faults(before, &after, &self.workspace.names(), only);
            faults.extend(run.end.trouble().map(|how| text::sentence(&format!("the agent {how}"))));
            if faults.is_empty() {
                break;
            }
        }
        Ok(faults)
    }
}

/// Puts the earlier plan back when it is dropped, as by Ctrl-C, unless the new one was accepted.
struct Undo<'a> {
    file: &'a Utf8Path,
    before: Option<Vec<u8>>,
    kept: Utf8PathBuf,
}

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        if let Some(before) = &self.before {
            _ = fs::if_present(fs_err::copy(self.file, &self.kept))
                .and_then(|_| fs::write_atomic(self.file, before));
        }
    }
}

fn rejected(store: &DispatchStore) -> Utf8PathBuf {
    let mut names = (1..).map(|n| store.logs().join(format!("fix_plan.rejected-{n}.md")));
    names.find(|name| !name.exists()).unwrap_or_default()
}
