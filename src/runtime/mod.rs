//! Carries out what the loop's state machine decides: it measures, parks, commits and stores.

mod agent_turn;
pub mod checkpoint;
pub mod commit;
mod commit_contents;
mod commit_proof;
mod drive;
mod effects;
mod follow;
pub mod import;
pub mod lifecycle;
mod losses;
mod manager;
mod measure;
mod notify;
mod options;
pub mod plan_file;
pub mod pull_request;
pub mod worktree;

pub use agent_turn::agent_command_line;
pub use drive::{drive, wait_until_ended};
pub use effects::{RoundOutcome, WhatNext, play, wind_up};
pub use follow::follow_agent;
pub use manager::{LoopManager, MOST_LOOPS};
pub use measure::{compare_with_baselines, files_digest, request_for, request_for_round};
pub use options::{AgentOptions, BaselineSource, LoopOptions, check_agents_installed};
