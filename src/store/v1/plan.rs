//! The plan in a loop's `state.json`.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use jiff::Timestamp;

use crate::formats::plans::Details;
use crate::loops::{Effort, Plan, PlanTask, TaskStatus};
use crate::model::{Finding, Hash, PendingTests, TestId};
use crate::store::stored::{absent, record, variants};

record! { Plan {
    "file" => file: Utf8PathBuf,
    #[serde(default)] "format" => format: String,
    "tag" => tag: Option<String>,
    #[serde(default)] "companions" => companions: Vec<Utf8PathBuf>,
    "tasks" => tasks: Vec<PlanTask>,
    "current" => current: Option<usize>,
    "task_start" => task_start: Option<(Hash, Timestamp)>,
    "results_at_start" => results_at_start: Option<Hash>,
    #[serde(default)] "rounds_for_a_task" => rounds_for_a_task: u32,
    #[serde(default = "absent::<PendingTests>")] "pending" => pending: PendingTests,
    "last_seen" => last_seen: Option<Hash>,
    "has_just_ticked" => has_just_ticked: bool,
} }

record! { PlanTask {
    "title" => title: String,
    "first_title" => first_title: Option<String>,
    "source" => source: String,
    "headings" => headings: Vec<String>,
    "status" => status: TaskStatus,
    #[serde(default = "absent::<Details>")] "details" => details: Details,
    #[serde(default = "absent::<Effort>")] "effort" => effort: Effort,
    "question" => question: Option<String>,
    #[serde(default)] "findings" => findings: Vec<Finding>,
    #[serde(default)] "history" => history: Vec<String>,
} }

variants! { TaskStatus {
    "open" => Open,
    "optional" => Optional,
    "done" => Done,
    "parked" => Parked(why: String),
} }

record! { Details {
    "id" => id: Option<String>,
    "needs" => needs: Vec<String>,
    "priority" => priority: u32,
    "brief" => brief: String,
    "context" => context: String,
    "check" => check: Option<String>,
    "is_test_first" => is_test_first: bool,
} }

record! { Effort {
    "rounds" => rounds: u32,
    "earlier_rounds" => earlier_rounds: u32,
    "seconds" => seconds: f64,
    "cost_usd" => cost_usd: Option<f64>,
    "commit" => commit: Option<String>,
} }

record! { PendingTests {
    "tests" => tests: BTreeSet<TestId>,
    "files" => files: BTreeSet<Utf8PathBuf>,
    ..takes_new,
} }
