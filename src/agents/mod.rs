//! Agent clients: how to answer their hooks, how to start them, and how to read what they print.
//!
//! A client's settings files are in `config/clients.yaml`, and its command line is in
//! `config/backends.yaml`. It has a file here only if it has hooks or prints more than plain text.

mod claude;
mod client;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod limits;
mod opencode;
mod pi;
mod process;
mod qwen;
mod reply;
pub mod sandbox;
mod transcript;

pub use client::AgentClient;
pub use limits::reset_time;
pub use process::{AgentInvocation, check_installed, run};
pub use reply::{HookOutput, Reply};
pub use transcript::Transcript;

static CLIENTS: &[&dyn AgentClient] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &cursor::Cursor,
    &copilot::Copilot,
    &qwen::Qwen,
    &opencode::OpenCode,
    &pi::Pi,
];

pub fn client(name: &str) -> Option<&'static dyn AgentClient> {
    CLIENTS.iter().copied().find(|client| client.name() == name)
}

/// The names of the clients that can call moai-loop's hooks.
pub fn names_with_hooks() -> Vec<&'static str> {
    let with_hooks = CLIENTS.iter().filter(|client| client.has_hooks());
    with_hooks.map(|client| client.name()).collect()
}

#[cfg(test)]
mod contract_tests;
