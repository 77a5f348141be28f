//! Tells whether an agent's client started this process, and not a person.

use camino::Utf8Path;

use super::env::Env;
use super::process_table::{self, Process};

/// What the clients set for the commands that their agent runs.
const VARIABLES: [&str; 9] = [
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "GEMINI_CLI",
    "CURSOR_AGENT",
    "OPENCODE",
    "COPILOT_CLI",
    "QWEN_CODE",
];
const PROGRAMS: [&str; 9] =
    ["claude", "codex", "gemini", "cursor-agent", "opencode", "aider", "amp", "copilot", "qwen"];

/// An agent can unset a variable, so the processes above this one are asked too. Only those at work
/// in the project count, since a client elsewhere may be testing moai-loop itself.
pub fn is_agent_shell(env: &Env, root: &Utf8Path) -> bool {
    if VARIABLES.iter().any(|name| env.var(name).is_some()) {
        return true;
    }
    let is_client = |process: &Process| {
        let mut words = process.words.iter().take(2);
        // A client that is a script comes second, after its interpreter.
        words.any(|word| {
            Utf8Path::new(&word).file_stem().is_some_and(|name| PROGRAMS.contains(&name))
        })
    };
    let is_marked = |process: &Process| {
        let mut set = process.variables.iter().filter_map(|variable| variable.split_once('='));
        set.any(|(name, value)| VARIABLES.contains(&name) && !value.is_empty())
    };
    process_table::ancestors().filter_map(process_table::read_in_detail).any(|process| {
        process.folder.as_ref().is_some_and(|dir| dir.starts_with(root))
            && (is_client(&process) || is_marked(&process))
    })
}
