//! Carries out what the loop's state machine decides: it measures, parks, commits and stores.

pub mod checkpoint;
pub mod commit;
mod commit_contents;
mod commit_proof;
mod drive;
mod effects;
mod follow;
pub mod import;
mod losses;
mod manager;
mod measure;
mod options;
mod plan_file;
pub mod worktree;

pub use drive::{agent_command_line, drive, wait_until_ended};
pub use effects::{RoundOutcome, WhatNext, play};
pub use follow::follow_agent;
pub use manager::{LoopManager, MOST_LOOPS};
pub use measure::{compare_with_baselines, files_digest, request_for};
pub use options::{AgentOptions, BaselineSource, LoopOptions, check_agents_installed};
