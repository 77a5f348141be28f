//! The environment, and the variables through which a loop speaks to what it starts.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::boolean;
use crate::text::Secrets;

const ACTIVE: &str = "MOAI_LOOP_ACTIVE";
const ITERATION: &str = "MOAI_LOOP_ITERATION";
const LOOP_ID: &str = "RALPH_LOOP_ID";
/// Set for an agent that a loop starts.
const AGENT: &str = "MOAI_LOOP_AGENT";
const RESTRICTED: &str = "fenced";
pub const EVENTS_FILE: &str = "RALPH_EVENTS_FILE";
/// The root that those above were set for.
const ROOT: &str = "MOAI_LOOP_ROOT";
/// The roots whose measurement started this process, one on a line.
const MEASURING: &str = "MOAI_LOOP_MEASURING";

thread_local! {
    static ADOPTED: RefCell<Option<BTreeMap<String, String>>> = const { RefCell::new(None) };
}

/// Has this thread, and the processes that it starts, see another process's variables.
pub fn adopt(environment: BTreeMap<String, String>) {
    ADOPTED.set(Some(environment));
}

pub fn forget_adopted() {
    ADOPTED.set(None);
}

pub fn adopted() -> Option<BTreeMap<String, String>> {
    ADOPTED.with_borrow(Clone::clone)
}

pub fn all() -> BTreeMap<String, String> {
    adopted().unwrap_or_else(own)
}

/// Those that this process was started with.
pub fn own() -> BTreeMap<String, String> {
    let vars = std::env::vars_os();
    vars.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}

pub fn secrets() -> &'static Secrets {
    static SECRETS: LazyLock<Secrets> = LazyLock::new(|| Secrets::of(own()));
    &SECRETS
}

/// An empty variable is unset.
pub fn var(name: &str) -> Option<String> {
    let value = ADOPTED.with_borrow(|adopted| {
        adopted.as_ref().map_or_else(|| std::env::var(name).ok(), |vars| vars.get(name).cloned())
    });
    value.filter(|value| !value.is_empty())
}

/// The variables that can change what a checker finds.
pub fn tool_vars() -> String {
    tool_vars_in(&all())
}

pub fn tool_vars_in(environment: &BTreeMap<String, String>) -> String {
    const STARTS: [&str; 17] = [
        "PATH",
        "HOME",
        "PY",
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "UV_",
        "MYPY",
        "RUFF",
        "TY_",
        "GO",
        "CGO",
        "CARGO",
        "RUST",
        "NODE",
        "ESLINT",
        "BIOME",
        "MOAI_DISABLE",
    ];
    format!(
        "{:?}",
        environment
            .iter()
            .filter(|(name, _)| STARTS.iter().any(|start| name.starts_with(start)))
            .collect::<Vec<_>>()
    )
}

pub fn flag(name: &str) -> Option<bool> {
    boolean(&var(name)?)
}

pub fn path(name: &str) -> Option<Utf8PathBuf> {
    var(name).map(Utf8PathBuf::from)
}

/// What the environment says about loops in one root.
#[derive(Debug, Default)]
pub struct Inherited {
    pub active: Option<bool>,
    pub loop_id: Option<String>,
    /// Whether this process is, or was started by, the agent of a loop.
    pub is_agent: bool,
    /// Whether that agent's client holds it to a list of commands.
    pub is_restricted: bool,
}

impl Inherited {
    pub fn read(root: &Utf8Path) -> Self {
        if var(ROOT).is_some_and(|owner| owner != root.as_str()) {
            return Self::default();
        }
        let agent = var(AGENT);
        let is_agent = agent.is_some();
        let is_restricted = agent.as_deref() == Some(RESTRICTED);
        Self { active: flag(ACTIVE), loop_id: var(LOOP_ID), is_agent, is_restricted }
    }
}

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

/// Added to those, for the loop's agent.
pub fn agent_vars(is_restricted: bool, events_file: &Utf8Path) -> [(String, String); 2] {
    [(AGENT, if is_restricted { RESTRICTED } else { "true" }), (EVENTS_FILE, events_file.as_str())]
        .map(|(name, value)| (name.into(), value.into()))
}

/// The conversation whose agent ran this command, where its client tells.
pub fn conversation() -> Option<String> {
    var("CLAUDE_CODE_SESSION_ID")
}

pub fn is_inside_measurement_of(root: &Utf8Path) -> bool {
    var(MEASURING).is_some_and(|roots| roots.lines().any(|line| line == root.as_str()))
}

/// The variable that tells a measurement's children that they are inside it.
pub fn measuring_var(root: &Utf8Path) -> (String, String) {
    let outer = var(MEASURING).map(|roots| roots + "\n").unwrap_or_default();
    (MEASURING.to_owned(), outer + root.as_str())
}
