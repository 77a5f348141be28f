//! What one piece of work runs with: a project's root, an environment, a deadline, and somewhere to
//! report progress. Nothing here is global, so one process can serve several projects.

use std::io;
use std::rc::Rc;

use crate::loops::Worktree;
use crate::model::ErrorKind;
use crate::sys;
use camino::{Utf8Path, Utf8PathBuf};
use tokio::time::Instant;

use crate::config::{self, ConfigFile, Settings};
use crate::loops::LoopState;
use crate::model::{Error, Progress};
use crate::store::{self, WorktreeLink};
use crate::sys::env::{Env, Inherited};
use crate::sys::fs;
use crate::sys::git::Git;
use crate::sys::process::Command;

#[derive(Clone)]
pub struct Context {
    pub root: Utf8PathBuf,
    /// The file that `--config` named.
    pub config_file: Option<Utf8PathBuf>,
    /// The variables for every process that is started in this root.
    pub env: Env,
    /// When a hook has to answer.
    pub deadline: Option<Instant>,
    /// Whether the log is shown to a person. Tools then run in this process and not in the daemon,
    /// so that they are in it.
    pub is_verbose: bool,
    /// Whether an agent typed the command. It is false in a hook, which the client runs for a person.
    pub is_agent_shell: bool,
    /// The caller's own variables, from which `env` is derived.
    caller_env: Env,
    progress: Rc<dyn Fn(Progress)>,
}

impl Context {
    /// Takes `env` as it is. Progress goes nowhere.
    pub fn new(root: &Utf8Path, env: Env) -> Self {
        Self {
            root: root.to_owned(),
            config_file: None,
            caller_env: env.clone(),
            env,
            deadline: None,
            is_verbose: false,
            is_agent_shell: false,
            progress: Rc::new(|_| {}),
        }
    }

    pub fn with_progress(&self, progress: impl Fn(Progress) + 'static) -> Self {
        Self { progress: Rc::new(progress), ..self.clone() }
    }

    /// The same context, with its progress going nowhere.
    pub fn quiet(&self) -> Self {
        self.with_progress(|_| {})
    }

    /// Moves to another root. If that is a loop's worktree, the environment is made to point at it.
    pub fn at(&self, root: &Utf8Path) -> Self {
        let mut env = self.caller_env.clone();
        if let Some(link) = WorktreeLink::at(root) {
            point_at_worktree(&mut env, &link);
        }
        Self { root: root.to_owned(), env, ..self.clone() }
    }

    /// Moves to a temporary copy of this root. The environment stays as it is, and progress goes
    /// nowhere.
    pub fn in_copy(&self, copy: &Utf8Path) -> Self {
        Self { root: copy.to_owned(), ..self.quiet() }
    }

    /// The project's own checkout, even if this context is in one of its loops' worktrees.
    pub fn main(&self) -> Self {
        self.at(&store::main_root(&self.root))
    }

    /// The root that a loop works in.
    pub fn root_of(&self, state: &LoopState) -> Utf8PathBuf {
        match &state.spec.worktree {
            Some(worktree) if !worktree.is_adopted || worktree.root.exists() => {
                worktree.root.clone()
            }
            _ => store::main_root(&self.root),
        }
    }

    /// Moves to where a loop works, with the configuration file that it started from.
    pub fn for_loop(&self, state: &LoopState) -> Self {
        Self { config_file: state.spec.config_file.clone(), ..self.at(&self.root_of(state)) }
    }

    /// The configuration files. A worktree that moai-loop made is judged by those of the main checkout,
    /// which its agent does not edit.
    pub fn config_files(&self) -> Result<Vec<ConfigFile>, Error> {
        let has_own = |worktree: Worktree| {
            worktree.is_adopted && config::FILES.iter().any(|name| self.root.join(name).exists())
        };
        let root = if store::worktree_at(&self.root).is_some_and(has_own) {
            self.root.clone()
        } else {
            store::main_root(&self.root)
        };
        let unreadable = |error: io::Error| {
            Error::configuration(error.to_string(), "Name a configuration file that can be read")
        };
        let mut files = Vec::new();
        if let Some(path) = &self.config_file {
            let name = path.strip_prefix(&root).unwrap_or(path).to_string();
            files.push(ConfigFile { name, text: fs::read_text(path).map_err(unreadable)? });
        }
        for name in config::sources() {
            if self.config_file.is_some() && name != config::LSP_FILE {
                continue;
            }
            if let Some(text) =
                fs::if_present(fs::read_text(&root.join(name))).map_err(unreadable)?
            {
                files.push(ConfigFile { name: name.into(), text });
            }
        }
        Ok(files)
    }

    /// What every command does before it reads the project's store or shows what its tools print.
    pub async fn screen(&self) -> Result<(), Error> {
        sys::secrets::read_env_files(&self.root);
        store::screen(&self.env, &self.root).await
    }

    /// Records that this user lets moai-loop run the project's commands.
    pub fn grant_trust(&self) {
        store::trust::grant(&self.env, &self.root);
    }

    pub fn require_trust(&self) -> Result<(), Error> {
        store::trust::require(&self.env, &self.root)
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        Settings::read(&self.config_files()?)
    }

    pub fn inherited(&self) -> Inherited {
        self.env.inherited(&self.root)
    }

    /// The path from the root of a file or a folder that was named from `dir`.
    pub fn path_from_root(&self, dir: &Utf8Path, path: &Utf8Path) -> Result<Utf8PathBuf, Error> {
        let real = dir.join(path).canonicalize_utf8().unwrap_or_default();
        let inside = real.strip_prefix(&self.root).map_err(|_| {
            Error::not_found(
                format!("{path} does not exist, or is not in {}", self.root),
                "Name a file or a folder of this project",
            )
        })?;
        Ok(inside.to_owned())
    }

    pub fn cache_dir(&self) -> io::Result<Utf8PathBuf> {
        self.env.cache_dir(&self.root)
    }

    pub fn command(&self, program: impl Into<String>) -> Command {
        Command::new(&self.env, program, &self.root)
    }

    pub fn shell(&self, script: &str) -> Command {
        Command::shell(&self.env, script, &self.root)
    }

    pub fn git(&self) -> Git {
        self.git_in(&self.root)
    }

    pub fn git_in(&self, dir: &Utf8Path) -> Git {
        Git::new(&self.env, dir)
    }

    pub fn report(&self, progress: Progress) {
        (self.progress)(progress);
    }

    pub fn note(&self, note: impl Into<String>) {
        self.report(Progress::Note(note.into()));
    }

    /// Drops `work` if the deadline comes first.
    pub async fn before_deadline<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let Some(deadline) = self.deadline else { return Ok(work.await) };
        tokio::time::timeout_at(deadline, work).await.map_err(|_| {
            Error::new(
                ErrorKind::StillMeasuring,
                "the measurement is still running",
                "Ask again when it has had more time",
            )
        })
    }
}

/// In a worktree, no variable may lead a tool back to the source in the main checkout.
fn point_at_worktree(env: &mut Env, link: &WorktreeLink) {
    let main_top = link.main_top();
    let in_worktree = |entry: &str| {
        let copy = Utf8Path::new(entry)
            .strip_prefix(&main_top)
            .map(|below| link.worktree.checkout.join(below));
        match copy {
            Ok(copy) if copy.exists() => copy.into_string(),
            _ => entry.to_owned(),
        }
    };
    let venvs: Vec<_> = link.shared_dirs.iter().filter(|dir| dir.ends_with(".venv")).collect();
    for name in ["PATH", "PYTHONPATH", "NODE_PATH"] {
        let Some(value) = env.var(name) else { continue };
        let mut entries = Vec::new();
        if name == "PATH" {
            entries.extend(venvs.iter().map(|venv| venv.join("bin").into_string()));
        }
        entries.extend(value.split(':').map(in_worktree));
        env.set(name, entries.join(":"));
    }
    if let Some(venv) = venvs.first() {
        env.set("VIRTUAL_ENV", venv);
        env.remove("UV_PROJECT_ENVIRONMENT");
    }
}
