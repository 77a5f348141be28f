//! How far a loop has come.

use crate::model::TestId;
use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::{Best, Counts, Mailbox, RoundFingerprint, Turn};
use crate::model::{FixStep, Hash};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopProgress {
    pub started: Timestamp,
    pub updated: Timestamp,
    /// How many times the agent has been given guidance.
    pub iteration: u32,
    /// How many rounds have been stored.
    pub rounds: u32,
    /// The stored listing of the files at the start.
    pub start_tree: Option<Hash>,
    /// The files that differ from the start.
    pub files_modified: Vec<Utf8PathBuf>,
    /// The data files that the tools wrote when they last ran.
    pub tool_outputs: BTreeSet<Utf8PathBuf>,
    /// The files that held tests when the whole suite last ran.
    pub test_files: Vec<Utf8PathBuf>,
    /// Tests that failed in the last round. The next round runs them first.
    pub failing_tests: Vec<TestId>,
    /// A turn that has ended, and whose round has not been stored yet.
    pub pending_turn: Option<Turn>,
    /// How many times in a row a hook had to answer before its measurement ended.
    pub waits: u32,
    /// Whether the agent made its promise in the last turn.
    pub had_promised: bool,
    /// Whether the last round found no change for the task, and no word that none is needed.
    pub lacks_work: bool,
    /// The agent's reason for each task that was completed with no change.
    pub unchanged: Vec<String>,
    /// One for each round since the loop was last resumed, restored or approved. They show a stall.
    pub fingerprints: Vec<RoundFingerprint>,
    /// The figures of the first round, before any fix.
    pub first: Option<Counts>,
    pub last: Option<Counts>,
    pub fixed: Vec<FixStep>,
    /// Fixes that did harm, and are not tried again.
    pub banned: BTreeSet<FixStep>,
    /// The reason that was given to `moai-loop blocked`, until the next round takes it in.
    pub blocked: Option<String>,
    /// Files that changed while the loop's driver was not running. They are the user's, so they are
    /// never committed or parked.
    pub user_edits: BTreeSet<Utf8PathBuf>,
    pub best: Option<Best>,
    pub mailbox: Mailbox,
    /// Set for a loop that opens a pull request when it ends.
    pub pull_request: Option<PullRequest>,
    /// Whether all that follows the loop's end has been done, such as telling a person.
    pub has_wound_up: bool,
}

/// For a loop that commits each green step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commits {
    /// The files that held the user's own changes at the start. Each has its stored content from
    /// before the next step, if the loop's part in it can be told from the user's.
    pub user_changes: BTreeMap<Utf8PathBuf, Option<Hash>>,
    /// What git ignored at the start, which a change to its rules must not let in.
    pub ignored: BTreeSet<Utf8PathBuf>,
    pub made: Vec<String>,
    /// What the last step left uncommitted, and why.
    pub shortfall: Option<String>,
    /// The branch that the loop started on, or `HEAD` if it was on none. Commits go nowhere else.
    pub branch: Option<String>,
    /// New files that no commit holds, because git ignores them or they look like a run's output.
    pub left_in_folder: Vec<Utf8PathBuf>,
    /// The user's changes in the rest of the repository, by path from its top.
    pub changed_outside: BTreeSet<Utf8PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PullRequest {
    /// The branch that it is to be merged into.
    pub target: String,
    pub address: Option<String>,
    /// Why it could not be opened.
    pub failure: Option<String>,
}
