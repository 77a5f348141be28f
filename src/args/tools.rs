//! `ralph tools` and `ralph wave`, which the hats of ralph-orchestrator's presets call.

use clap::{Args, Subcommand, value_parser};

use crate::formats::agent_memories::KINDS;
use crate::formats::agent_tasks::Status;

#[derive(Debug, Subcommand)]
pub enum ToolsCommand {
    /// Keep a list of tasks. A loop does not complete while one of its own is open
    #[command(
        subcommand,
        after_help = "Example:\n  moai-loop tools task add \"Write the parser\" -p 2"
    )]
    Task(TaskCommand),
    /// Keep notes that go into each later prompt
    #[command(
        subcommand,
        after_help = "Example:\n  moai-loop tools memory add \"Tests need a DB\" -t fix"
    )]
    Memory(MemoryCommand),
    /// Tell the person something
    #[command(
        subcommand,
        after_help = "Example:\n  moai-loop tools interact progress \"Half done\""
    )]
    Interact(InteractCommand),
}

#[derive(Debug, Subcommand)]
pub enum TaskCommand {
    /// Add a task
    #[command(after_help = "Example:\n  moai-loop tools task add \"Write the parser\"")]
    Add(NewTask),
    /// Add a task, unless one has its key
    #[command(
        after_help = "Example:\n  moai-loop tools task ensure \"Write the parser\" --key parser"
    )]
    Ensure {
        #[command(flatten)]
        task: NewTask,
        /// A name by which the task is found again
        #[arg(long)]
        key: String,
    },
    /// List the tasks that are open or in progress
    #[command(after_help = "Example:\n  moai-loop tools task list --all")]
    List {
        /// List those with this status instead
        #[arg(short, long)]
        status: Option<Status>,
        /// List every task, of every loop
        #[arg(short, long)]
        all: bool,
    },
    /// List the open tasks that nothing blocks
    #[command(after_help = "Example:\n  moai-loop tools task ready")]
    Ready,
    /// Mark a task as in progress
    #[command(after_help = "Example:\n  moai-loop tools task start ID")]
    Start { id: String },
    /// Mark a task as done
    #[command(after_help = "Example:\n  moai-loop tools task close ID")]
    Close { id: String },
    /// Mark a task as open again
    #[command(after_help = "Example:\n  moai-loop tools task reopen ID")]
    Reopen { id: String },
    /// Give a task up
    #[command(after_help = "Example:\n  moai-loop tools task fail ID")]
    Fail { id: String },
    /// Show one task
    #[command(after_help = "Example:\n  moai-loop tools task show ID")]
    Show { id: String },
}

#[derive(Debug, Args)]
pub struct NewTask {
    /// The task, in one line
    pub title: String,
    /// From 1, the most urgent, to 5
    #[arg(short, long, default_value_t = 3, value_parser = value_parser!(u8).range(1..=5))]
    pub priority: u8,
    /// What is to be done
    #[arg(short, long)]
    pub description: Option<String>,
    /// The tasks that must be closed first
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    pub blocked_by: Vec<String>,
}

#[derive(Debug, Subcommand)]
pub enum MemoryCommand {
    /// Add a memory
    #[command(after_help = "Example:\n  moai-loop tools memory add \"Tests need a DB\" -t fix")]
    Add {
        text: String,
        /// What kind of memory it is
        #[arg(short = 't', long = "type", default_value = "pattern", value_parser = KINDS.map(|(kind, _)| kind))]
        kind: String,
        /// Words to find it by
        #[arg(long, value_name = "TAG,...", value_delimiter = ',')]
        tags: Vec<String>,
    },
    /// List the memories
    #[command(after_help = "Example:\n  moai-loop tools memory list -t fix")]
    List(MemoryFilter),
    /// List the memories that hold a text
    #[command(after_help = "Example:\n  moai-loop tools memory search database")]
    Search {
        text: Option<String>,
        #[command(flatten)]
        filter: MemoryFilter,
    },
    /// Show one memory
    #[command(after_help = "Example:\n  moai-loop tools memory show ID")]
    Show { id: String },
    /// Remove one memory
    #[command(after_help = "Example:\n  moai-loop tools memory delete ID")]
    Delete { id: String },
    /// Print the newest memories that fit in a budget
    #[command(after_help = "Example:\n  moai-loop tools memory prime --budget 2000")]
    Prime {
        /// In tokens; 0 for no limit
        #[arg(long, default_value_t = 0)]
        budget: u32,
        #[command(flatten)]
        filter: MemoryFilter,
    },
}

#[derive(Debug, Args)]
pub struct MemoryFilter {
    /// Only these kinds
    #[arg(short = 't', long = "type", value_name = "KIND,...", value_delimiter = ',')]
    pub kinds: Vec<String>,
    /// Only those with one of these tags
    #[arg(long, value_name = "TAG,...", value_delimiter = ',')]
    pub tags: Vec<String>,
}

#[derive(Debug, Subcommand)]
pub enum InteractCommand {
    /// Report progress, and wait for no answer
    #[command(after_help = "Example:\n  moai-loop tools interact progress \"Half done\"")]
    Progress { text: String },
}

#[derive(Debug, Subcommand)]
pub enum WaveCommand {
    /// Write one event for each payload, and print the wave's id
    #[command(after_help = "Example:\n  moai-loop wave emit review.file --payloads a.rs b.rs")]
    Emit {
        topic: String,
        /// What each agent of the wave is to work on
        #[arg(long, required = true, num_args = 1..)]
        payloads: Vec<String>,
    },
}
