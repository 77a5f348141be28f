//! The hooks and their flags.

use clap::{Args, Subcommand};

use crate::agents::{self, AgentClient};

#[derive(Debug, Subcommand)]
pub enum HookCommand {
    /// Judge the loop when the agent wants to stop, and send it back if work is left
    #[command(after_help = "Example:\n  moai-loop hook stop < /dev/null")]
    Stop(HookArgs),
    /// Report the findings in the files that the agent has just edited
    #[command(
        after_help = "Example:\n  echo '{\"tool_input\": {\"file_path\": \"src/app.py\"}}' | moai-loop hook post-edit"
    )]
    PostEdit(HookArgs),
    /// Tell a new or compacted conversation where its loop stands
    #[command(after_help = "Example:\n  moai-loop hook session-start --client claude < /dev/null")]
    SessionStart(HookArgs),
    /// Carry out a slash command, or note how the files are as a turn starts
    #[command(
        after_help = "Example:\n  echo '{\"command_name\": \"moai:pause\"}' | moai-loop hook prompt --client claude"
    )]
    Prompt(HookArgs),
}

#[derive(Clone, Debug, Args)]
pub struct HookArgs {
    /// Answer in this client's own protocol
    #[arg(long, value_parser = agents::names_with_hooks())]
    pub client: Option<String>,
    /// Gate every turn that changed a file, with or without a loop
    #[arg(long)]
    pub always: bool,
    /// The client's limit on this hook; the answer comes inside it [default: 600, or 60 after an
    /// edit]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<u32>,
}

impl HookArgs {
    pub fn client(&self) -> Option<&'static dyn AgentClient> {
        agents::client(self.client.as_deref()?)
    }
}
