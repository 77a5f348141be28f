//! Environment variables, including those through which a loop speaks to what it starts.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::fs;
use crate::text::{self, Secrets};

const ACTIVE: &str = "MOAI_LOOP_ACTIVE";
const ITERATION: &str = "MOAI_LOOP_ITERATION";
const LOOP_ID: &str = "RALPH_LOOP_ID";
/// Set for an agent that a loop starts.
const AGENT: &str = "MOAI_LOOP_AGENT";
/// The value of `AGENT` when the agent's client allows it only a list of commands.
const RESTRICTED: &str = "fenced";
pub const EVENTS_FILE: &str = "RALPH_EVENTS_FILE";
/// What `--model` names, for an agent that is a command of the user's own.
pub const MODEL: &str = "MOAI_LOOP_MODEL";
/// Set for an agent under `--sandbox`, which cannot write to the loop's store.
pub const SANDBOX: &str = "MOAI_LOOP_SANDBOX";
/// Set for each of the agents that work on a wave of events at once.
pub const WAVE_WORKER: &str = "RALPH_WAVE_WORKER";
/// The root that the variables above were set for. In any other project they mean nothing.
const ROOT: &str = "MOAI_LOOP_ROOT";
/// The roots whose measurement started this process, one on a line.
const MEASURING: &str = "MOAI_LOOP_MEASURING";

/// A set of variables. It is passed to whatever needs it, and never read from the process, so that
/// one process can work for several callers and projects.
#[derive(Clone, Debug, Default)]
pub struct Env(Rc<BTreeMap<OsString, OsString>>);

impl Env {
    pub fn of_process() -> Self {
        let mut env: Self = std::env::vars_os().collect();
        // uvx puts an environment that holds only moai-loop first on PATH, which would hide the user's Python.
        if let Some((first, others)) = env.var("PATH").and_then(|path| path.split_once(':'))
            && first.contains("/archive-v")
            && Utf8Path::new(first).join("moai-loop").exists()
        {
            env.set("PATH", format!("{others}:{first}"));
        }
        env
    }

    /// An empty variable counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        text::boolean(self.var(name)?)
    }

    pub fn path(&self, name: &str) -> Option<Utf8PathBuf> {
        self.var(name).map(Utf8PathBuf::from)
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        Rc::make_mut(&mut self.0).insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        Rc::make_mut(&mut self.0).remove(OsStr::new(name));
    }

    pub fn all(&self) -> &BTreeMap<OsString, OsString> {
        &self.0
    }

    /// The variables whose name and value are both UTF-8.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()))
    }

    pub fn secrets(&self) -> Secrets {
        Secrets::of(self.texts().map(|(name, value)| (name.to_owned(), value.to_owned())))
    }

    /// The conversation whose agent ran this command, if its client says.
    pub fn conversation(&self) -> Option<String> {
        let names = ["CLAUDE_CODE_SESSION_ID", "COPILOT_AGENT_SESSION_ID", "QWEN_CODE_SESSION_ID"];
        names.iter().find_map(|name| self.var(name)).map(str::to_owned)
    }

    /// What the variables say about the loops in `root`.
    pub fn inherited(&self, root: &Utf8Path) -> Inherited {
        if self.var(ROOT).is_some_and(|owner| owner != root.as_str()) {
            return Inherited::default();
        }
        Inherited {
            active: self.flag(ACTIVE),
            loop_id: self.var(LOOP_ID).map(str::to_owned),
            is_agent: self.var(AGENT).is_some(),
            is_sandboxed: self.var(SANDBOX).is_some(),
            is_restricted: self.var(AGENT) == Some(RESTRICTED),
        }
    }

    pub fn is_inside_measurement_of(&self, root: &Utf8Path) -> bool {
        self.var(MEASURING).is_some_and(|roots| roots.lines().any(|line| line == root.as_str()))
    }

    /// Lets every process that gets these variables tell that it is part of a measurement of
    /// `root`.
    pub fn enter_measurement(&mut self, root: &Utf8Path) {
        let roots = match self.var(MEASURING) {
            Some(outer) => format!("{outer}\n{root}"),
            None => root.to_string(),
        };
        self.set(MEASURING, roots);
    }

    /// This user's private folder for one project, outside that project.
    pub fn cache_dir(&self, root: &Utf8Path) -> io::Result<Utf8PathBuf> {
        if let Some(home) = self.xdg_dir("XDG_CACHE_HOME", ".cache")
            && let Ok(dir) = fs::private_dir(&home, root)
        {
            return Ok(dir);
        }
        fs::private_dir(&fs::utf8(std::env::temp_dir())?, root)
    }

    /// The folder for worktrees. They hold work, so they must outlive a cleared cache.
    pub fn data_dir(&self) -> io::Result<Utf8PathBuf> {
        let Some(home) = self.xdg_dir("XDG_DATA_HOME", ".local/share") else {
            return Err(io::Error::other("neither HOME nor XDG_DATA_HOME is set"));
        };
        let dir = home.join("moai-loop");
        fs_err::create_dir_all(&dir)?;
        dir.canonicalize_utf8()
    }

    fn xdg_dir(&self, name: &str, below_home: &str) -> Option<Utf8PathBuf> {
        let dir = self.path(name).or_else(|| Some(self.path("HOME")?.join(below_home)))?;
        dir.is_absolute().then_some(dir)
    }
}

impl<Text: Into<OsString>> FromIterator<(Text, Text)> for Env {
    fn from_iter<I: IntoIterator<Item = (Text, Text)>>(vars: I) -> Self {
        Self(Rc::new(vars.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
    }
}

/// What the environment says about the loops in one root.
#[derive(Debug, Default)]
pub struct Inherited {
    pub active: Option<bool>,
    pub loop_id: Option<String>,
    /// Whether this process is the agent of a loop, or was started by one.
    pub is_agent: bool,
    pub is_sandboxed: bool,
    /// Whether that agent's client allows it only a list of commands.
    pub is_restricted: bool,
}

/// The variables for the commands and agents that a loop starts.
pub fn loop_vars(root: &Utf8Path, id: &str, iteration: u32) -> BTreeMap<String, String> {
    let vars = [
        (ACTIVE, "true"),
        (ITERATION, &iteration.to_string()),
        (LOOP_ID, id),
        (ROOT, root.as_str()),
        (AGENT, ""),
    ];
    vars.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// The variables that a loop's agent gets on top of `loop_vars`.
pub fn agent_vars(is_restricted: bool, events_file: &Utf8Path) -> [(String, String); 2] {
    let agent = if is_restricted { RESTRICTED } else { "true" };
    [(AGENT.into(), agent.into()), (EVENTS_FILE.into(), events_file.to_string())]
}
