//! A loop's `state.json`.

use crate::config::lifecycle::Hook;
use crate::model::TestId;
use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::Limits;
use crate::config::backend::{AllowedCommands, Backend};
use crate::config::hats::HatConfig;
use crate::loops::{
    Best, Commits, Conversation, Counts, Driver, Ending, EventQueue, HatTurn, LoopProgress,
    LoopSpec, LoopState, Mailbox, Phase, Plan, PullRequest, Rank, Review, RoundFingerprint, Spent,
    Task, Turn, Worker, Worktree,
};
use crate::model::{
    AgentRun, FixStep, Hash, HatEvent, Imported, PastIteration, Policy, ToolSettings, Usage,
};
use crate::store::stored::{Stored, absent, record, variants};

/// The parts of a loop share one flat JSON object.
#[derive(Serialize, Deserialize)]
pub struct FlatState {
    id: String,
    phase: <Phase as Stored>::Form,
    #[serde(flatten)]
    spec: <LoopSpec as Stored>::Form,
    #[serde(flatten)]
    progress: <LoopProgress as Stored>::Form,
    conversation: ConversationAndTurn,
    driver: <Option<Driver> as Stored>::Form,
    review: <Review as Stored>::Form,
    plan: <Option<Plan> as Stored>::Form,
    commits: <Option<Commits> as Stored>::Form,
}

/// A driven loop has this too, for its pending turn alone.
#[derive(Serialize, Deserialize)]
struct ConversationAndTurn {
    #[serde(flatten)]
    conversation: <Conversation as Stored>::Form,
    pending: <Option<Turn> as Stored>::Form,
}

impl Stored for LoopState {
    type Form = FlatState;

    fn to_form(&self) -> FlatState {
        let conversation = ConversationAndTurn {
            conversation: self.conversation().cloned().unwrap_or_default().to_form(),
            pending: self.progress.pending_turn.to_form(),
        };
        FlatState {
            id: self.id.clone(),
            phase: self.phase.to_form(),
            spec: self.spec.to_form(),
            progress: self.progress.to_form(),
            conversation,
            driver: self.driver().map(Driver::to_form),
            review: self.review.to_form(),
            plan: self.plan.to_form(),
            commits: self.commits.to_form(),
        }
    }

    fn from_form(form: FlatState) -> Self {
        let mut progress = LoopProgress::from_form(form.progress);
        progress.pending_turn = Stored::from_form(form.conversation.pending);
        let worker = match form.driver {
            Some(driver) => Worker::Driver(Box::new(Driver::from_form(driver))),
            None => Worker::Conversation(Conversation::from_form(form.conversation.conversation)),
        };
        Self {
            id: form.id,
            phase: Stored::from_form(form.phase),
            spec: Stored::from_form(form.spec),
            progress,
            worker,
            review: Stored::from_form(form.review),
            plan: Stored::from_form(form.plan),
            commits: Stored::from_form(form.commits),
        }
    }
}

variants! { Phase {
    "active" => Active,
    "paused" => Paused,
    "ended" => Ended(ending: Ending),
} }

variants! { Ending {
    "complete" => Complete,
    "limit" => Limit,
    "stalled" => Stalled,
    "cycling" => Cycling,
    "unmeasurable" => Unmeasurable(cause: String),
    "review" => Review(reasons: Vec<String>),
    "blocked" => Blocked(reason: String),
    "cancelled" => Cancelled(how: String),
    "budget" => Budget(limit: String),
    "failing" => Failing(how: String),
    "parked" => Parked,
    "imported" => Imported(how: String),
} }

record! { LoopSpec {
    "task" => task: Task,
    "max_iterations" => max_iterations: u32,
    "auto_fix" => auto_fix: bool,
    "stop_hook" => stop_hook: bool,
    "policy" => policy: Policy,
    "tooling" => tool_settings: ToolSettings,
    "configured" => configured_policy: Policy,
    "config" => config_file: Option<Utf8PathBuf>,
    "worktree" => worktree: Option<Worktree>,
    #[serde(default)] "is_worker" => is_dispatched: bool,
    "imported" => imported: Option<Imported>,
    "notify" => notify: Option<String>,
    #[serde(default)] "hooks" => hooks: Vec<Hook>,
} }

record! { Task {
    "prompt" => prompt: Option<String>,
    "promise" => promise: Option<String>,
    "is_ungated" => is_ungated: bool,
} }

record! { Worktree {
    "checkout" => checkout: Utf8PathBuf,
    "root" => root: Utf8PathBuf,
    "branch" => branch: String,
    "base" => base: String,
    #[serde(default)]
    "is_adopted" => is_adopted: bool,
} }

record! { Imported {
    "source" => source: String,
    "task" => task: String,
    "promise" => promise: Option<String>,
    "criterion" => criterion: Option<String>,
    "iteration" => iteration: u32,
    "max_iterations" => max_iterations: Option<u32>,
    "started" => started: Option<Timestamp>,
    "ended_as" => ended_as: Option<String>,
    "learnings" => learnings: Option<String>,
    "history" => history: Vec<PastIteration>,
} }

record! { PastIteration {
    "number" => number: u32,
    "action" => action: Option<String>,
    "result" => result: Option<String>,
    "learnings" => learnings: Option<String>,
} }

record! { LoopProgress {
    "started" => started: Timestamp,
    "updated" => updated: Timestamp,
    "iteration" => iteration: u32,
    "rounds" => rounds: u32,
    "start_tree" => start_tree: Option<Hash>,
    "files_modified" => files_modified: Vec<Utf8PathBuf>,
    #[serde(default)] "tool_outputs" => tool_outputs: BTreeSet<Utf8PathBuf>,
    #[serde(default)] "failing_tests" => failing_tests: Vec<TestId>,
    "test_files" => test_files: Vec<Utf8PathBuf>,
    "waits" => waits: u32,
    "had_promised" => had_promised: bool,
    #[serde(default)] "lacks_work" => lacks_work: bool,
    #[serde(default)] "unchanged" => unchanged: Vec<String>,
    "marks" => fingerprints: Vec<RoundFingerprint>,
    "first" => first: Option<Counts>,
    "last" => last: Option<Counts>,
    "fixed" => fixed: Vec<FixStep>,
    "banned" => banned: BTreeSet<FixStep>,
    "blocked" => blocked: Option<String>,
    #[serde(default)] "users_edits" => user_edits: BTreeSet<Utf8PathBuf>,
    "best" => best: Option<Best>,
    #[serde(default = "absent::<Mailbox>")] "mailbox" => mailbox: Mailbox,
    "pull_request" => pull_request: Option<PullRequest>,
    #[serde(default)] "has_wound_up" => has_wound_up: bool,
    ..pending_turn,
} }

record! { Mailbox {
    "question" => question: Option<String>,
    "unsent" => unsent: Vec<String>,
    "shown" => shown: Vec<String>,
} }

record! { PullRequest {
    "target" => target: String,
    "address" => address: Option<String>,
    "failure" => failure: Option<String>,
} }

record! { RoundFingerprint {
    "files" => files: Hash,
    "findings" => findings: BTreeMap<String, Hash>,
    "obstacles" => obstacles: Vec<String>,
    #[serde(default)] "agenda" => agenda: Hash,
} }

record! { Best {
    "iteration" => iteration: u32,
    "standing" => rank: Rank,
    "figures" => figures: String,
} }

record! { Rank {
    "is_doubtful" => is_doubtful: bool,
    "tasks_left" => tasks_left: usize,
    "errors" => errors: usize,
    "failing_tests" => failing_tests: usize,
    "gates_not_passed" => gates_not_passed: usize,
    "warnings" => warnings: usize,
    "uncovered_lines" => uncovered_lines: u64,
} }

record! { Conversation {
    "owner" => owner: Option<String>,
    "sent_back_at" => files_when_sent_back: Option<Hash>,
    "heard" => last_message_seen: Option<(usize, Hash)>,
} }

record! { Turn {
    "blocked" => blocked: Option<String>,
    "has_promised" => has_promised: bool,
    "justification" => justification: Option<String>,
    "unchanged" => unchanged: Option<String>,
    "question" => question: Option<String>,
    #[serde(default)] "open_tasks" => open_tasks: Vec<String>,
    "is_approval" => is_approval: bool,
    "events" => events: Vec<HatEvent>,
    "run" => run: Option<AgentRun>,
} }

record! { Driver {
    "backend" => backend: Backend,
    "fallback" => fallback: Option<Backend>,
    "model" => model: Option<String>,
    #[serde(default)] "is_sandboxed" => is_sandboxed: bool,
    "team" => hat_config: HatConfig,
    "limits" => limits: Limits,
    "permits" => allowed_commands: AllowedCommands,
    "board" => queue: EventQueue,
    "events_file" => events_file: Option<(Utf8PathBuf, u64)>,
    "spent" => spent: Spent,
    "seen_at" => seen_at: Option<Timestamp>,
    "failures" => failures: Option<(u32, String)>,
    ..is_running,
} }

record! { Spent {
    "seconds" => seconds: f64,
    "turns" => turns: u32,
    "backends" => backends: BTreeSet<String>,
    "cut_short" => cut_short: u32,
    "unmetered" => unmetered: u32,
    "usage" => usage: Option<Usage>,
} }

record! { EventQueue {
    "shift" => hat_turn: HatTurn,
    "waiting" => waiting: Vec<(Option<String>, HatEvent)>,
    "activations" => activations: BTreeMap<String, u32>,
    "exhausted" => exhausted: BTreeSet<String>,
    "accepted" => accepted: BTreeSet<String>,
    "unverified" => unverified: BTreeSet<String>,
    "has_worked" => has_worked: bool,
    ..unlogged,
} }

record! { HatTurn {
    "hat" => hat: Option<String>,
    "events" => events: Vec<HatEvent>,
} }

record! { HatEvent {
    "topic" => topic: String,
    "payload" => payload: String,
    #[serde(skip_serializing_if = "Option::is_none")] "wave" => wave: Option<String>,
} }

record! { Review {
    "baseline" => baseline: Option<Hash>,
    "starts_at_head" => starts_at_head: bool,
    "inherited_from" => inherited_from: Option<Timestamp>,
    "roster" => results: Option<Hash>,
    "base" => base: Option<Hash>,
    "open" => open: BTreeSet<Hash>,
    "is_carried" => is_carried: bool,
    "reasons" => reasons: BTreeMap<Hash, String>,
    "offered" => offered: Option<String>,
} }

record! { Commits {
    "theirs" => user_changes: BTreeMap<Utf8PathBuf, Option<Hash>>,
    "ignored" => ignored: BTreeSet<Utf8PathBuf>,
    "made" => made: Vec<String>,
    "shortfall" => shortfall: Option<String>,
    "branch" => branch: Option<String>,
    #[serde(default)]
    "left_in_folder" => left_in_folder: Vec<Utf8PathBuf>,
    #[serde(default)]
    "changed_outside" => changed_outside: BTreeSet<Utf8PathBuf>,
} }
