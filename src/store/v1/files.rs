//! Everything else in the store: listings, checkpoints, journals and indexes.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use jiff::Timestamp;

use crate::loops::{CheckpointRecord, Worktree};
use crate::model::{Entry, Hash, Role};
use crate::store::dispatch::{Part, Record, Synced};
use crate::store::listing::Parts;
use crate::store::migration::{Migration, MigrationEntry, MigrationStage};
use crate::store::protected::{ProtectedWork, ProtectedWorks};
use crate::store::registry::{ListedLoop, Registry};
use crate::store::stored::{record, variants};
use crate::store::transaction::{Journal, Rewrite};
use crate::store::{Checkpoint, Difference, Saved, WorktreeLink};
use crate::sys::fs::FileKind;
use crate::workspace::AttemptOutcome;

record! { Entry {
    "hash" => hash: Hash,
    "role" => role: Role,
} }

record! { Parts {
    "parts" => parts: Vec<Hash>,
} }

variants! { Role {
    "source" => Source,
    "test" => Test,
    "auxiliary" => Auxiliary,
    "config" => Config,
    "foreign" => Foreign,
    "data" => Data,
} }

record! { CheckpointRecord {
    "name" => name: String,
    "at" => at: Timestamp,
    "checkpoint" => checkpoint: Hash,
    "baseline" => baseline: Option<Hash>,
    "figures" => figures: String,
} }

record! { Checkpoint {
    "tree" => tree: Hash,
    "special" => special: BTreeMap<Utf8PathBuf, Saved>,
    "unsaved" => unsaved: BTreeSet<Utf8PathBuf>,
} }

record! { Saved {
    "hash" => hash: Hash,
    "form" => kind: FileKind,
} }

variants! { FileKind {
    "plain" => Plain,
    "private" => Private,
    "executable" => Executable,
    "link" => Link,
} }

record! { Journal {
    "files" => files: Vec<Rewrite>,
    #[serde(default)] "replaced" => replaced: Vec<Difference>,
} }

record! { Rewrite {
    "path" => path: Utf8PathBuf,
    "before" => before: Hash,
    "after" => after: Hash,
} }

record! { Difference {
    "path" => path: Utf8PathBuf,
    "before" => before: Option<Saved>,
    "after" => after: Option<Saved>,
} }

record! { Registry {
    "active_loops" => active_loops: Vec<ListedLoop>,
    "mirrored" => state_file: Option<(String, Hash)>,
    "notices" => notices: Vec<String>,
    "served" => served: Vec<String>,
    "turns" => turns: Vec<(String, Hash)>,
} }

record! { ListedLoop {
    "loop_id" => loop_id: String,
    #[serde(default)] "task_summary" => task_summary: String,
    "status" => status: String,
    "started_at" => started_at: Timestamp,
    "iteration" => iteration: u32,
    "max_iterations" => max_iterations: u32,
} }

record! { WorktreeLink {
    "home" => main_root: Utf8PathBuf,
    "worktree" => worktree: Worktree,
    "lent" => shared_dirs: Vec<Utf8PathBuf>,
} }

record! { Migration {
    "stage" => stage: MigrationStage,
    "entries" => entries: Vec<MigrationEntry>,
    "refused" => refused: Vec<Hash>,
} }

variants! { MigrationStage {
    "not_started" => NotStarted,
    "migrating" => Migrating,
    "complete" => Complete,
    "rolling_back" => RollingBack,
    "rolled_back" => RolledBack,
} }

record! { MigrationEntry {
    "loop_id" => loop_id: String,
    "source" => source: Utf8PathBuf,
    "is_done" => is_done: bool,
} }

record! { Record {
    "source" => source: String,
    "parts" => parts: Vec<Part>,
    "outcome" => outcome: Option<AttemptOutcome>,
    "is_spent" => must_start_over: bool,
    "is_ticked" => is_ticked: bool,
} }

record! { Part {
    "repo" => repo: String,
    "loop_id" => loop_id: String,
    "target" => target: Option<String>,
    "green" => green_commit: Option<String>,
    "pull_request" => pull_request: Option<String>,
} }

record! { AttemptOutcome {
    "trouble" => trouble: Option<String>,
    "detail" => detail: String,
    "branches" => branches: Vec<String>,
} }

record! { Synced {
    "files" => files: BTreeMap<Utf8PathBuf, Hash>,
} }

record! {
    ProtectedWorks {
        "works" => works: Vec<ProtectedWork>,
    }
}

record! {
    ProtectedWork {
        "checkpoint" => checkpoint: String,
        "listing" => listing: Hash,
        "changes" => changes: Vec<Difference>,
        "unlisted" => unlisted: Vec<Difference>,
    }
}
