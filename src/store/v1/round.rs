//! The record of one round, and what loops remember from their rounds.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use jiff::Timestamp;

use crate::loops::{
    Counts, Decision, Delta, Ending, Episode, Lesson, Lessons, Memory, RememberedChange, Round,
};
use crate::model::{
    AgentRun, CheckReport, CoverageTotals, Finding, Fix, FixKind, FixReport, FixStep, GateReport,
    Hash, RunEnd, Severity, Status, TestCounts, Unavailable, Undone, Usage, Verdict,
};
use crate::store::stored::{record, variants};
use crate::text::Edit;

record! { Round {
    "number" => number: u32,
    "iteration" => iteration: u32,
    "at" => at: Timestamp,
    "decision" => decision: Decision,
    "verdict" => verdict: Verdict,
    "before_fixes" => before_fixes: Counts,
    "fixes" => fixes: FixReport,
    "tree" => tree: Hash,
    "delta" => delta: Option<Delta>,
    "agent" => agent: Option<AgentRun>,
    #[serde(default)] "hints" => hints: Vec<String>,
} }

variants! { Decision {
    "continue" => Continue,
    "end" => End(ending: Ending),
} }

record! { Verdict {
    "gates" => gates: Vec<GateReport>,
    "errors" => errors: Option<usize>,
    "warnings" => warnings: Option<usize>,
    "tests" => tests: Option<TestCounts>,
    "coverage" => coverage: Option<CoverageTotals>,
    "findings" => findings: Vec<Finding>,
    #[serde(default)] "uncovered" => uncovered: BTreeMap<Utf8PathBuf, Vec<(u32, u32)>>,
    "tools" => tools: Vec<String>,
    "unchecked" => unchecked: Vec<Utf8PathBuf>,
    "set_aside" => set_aside: Vec<Utf8PathBuf>,
    "left_out" => left_out: usize,
    "excused" => excused: Vec<String>,
    "is_partial" => is_partial: bool,
    "notes" => notes: Vec<String>,
    #[serde(default)]
    "checks" => checks: Vec<CheckReport>,
    #[serde(default)]
    "advice" => advice: usize,
    ..pending,
} }

record! { CheckReport {
    "name" => name: String,
    "origin" => origin: String,
    "status" => status: Status,
    "reason" => reason: String,
} }

record! { GateReport {
    "name" => name: String,
    "status" => status: Status,
    "detail" => detail: String,
    #[serde(default)] "obstacles" => obstacles: Vec<Unavailable>,
} }

variants! { Status {
    "pass" => Pass,
    "fail" => Fail,
    "unknown" => Unknown,
    "off" => Off,
    "deferred" => Deferred,
} }

record! { Unavailable {
    "cause" => cause: String,
    "remedy" => remedy: String,
    "output" => output: Option<String>,
} }

record! { Finding {
    "gate" => gate: String,
    "severity" => severity: Severity,
    "source" => source: String,
    "code" => code: Option<String>,
    "path" => path: Option<Utf8PathBuf>,
    "line" => line: Option<u32>,
    "column" => column: Option<u32>,
    "message" => message: String,
    "action" => action: Option<String>,
    "end_column" => end_column: Option<u32>,
    "snippet" => snippet: Option<String>,
    "test" => test: Option<String>,
    "output" => output: Option<String>,
    "rerun" => rerun: Option<String>,
    "fix" => fix: Option<Fix>,
    "subject" => subject: Option<Hash>,
    ..standing,
    ..is_new,
} }

variants! { Severity {
    "error" => Error,
    "warning" => Warning,
} }

record! { Fix {
    "title" => title: String,
    "edits" => edits: Vec<Edit>,
    "is_certain" => is_certain: bool,
} }

record! { Edit {
    "start" => start: usize,
    "end" => end: usize,
    "text" => text: String,
} }

record! { Counts {
    "errors" => errors: Option<usize>,
    "warnings" => warnings: Option<usize>,
    "tests" => tests: Option<TestCounts>,
    "coverage" => coverage: Option<CoverageTotals>,
} }

record! { TestCounts {
    "total" => total: usize,
    "passed" => passed: usize,
    "failed" => failed: usize,
    "skipped" => skipped: usize,
    "flaky" => flaky: usize,
} }

record! { CoverageTotals {
    "covered" => covered: u64,
    "total" => total: u64,
} }

record! { FixReport {
    "applied" => applied: Vec<FixStep>,
    "undone" => undone: Vec<Undone>,
    "diff" => diff: String,
    "notes" => notes: Vec<String>,
} }

record! { FixStep {
    "kind" => kind: FixKind,
    "path" => path: Utf8PathBuf,
    "title" => title: String,
} }

variants! { FixKind {
    "suggested" => Suggested,
    "rule" => Rule,
    "unused_import" => UnusedImport,
    "annotation" => Annotation,
    "import_order" => ImportOrder,
    "layout" => Layout,
} }

record! { Undone {
    "step" => step: FixStep,
    "harm" => harm: String,
} }

record! { Delta {
    "files" => files: Vec<Utf8PathBuf>,
    "resolved" => resolved: usize,
    "new" => new: usize,
    #[serde(default)] "uncompared" => uncompared: usize,
} }

record! { AgentRun {
    "backend" => backend: String,
    "hat" => hat: Option<String>,
    "end" => end: RunEnd,
    "seconds" => seconds: f64,
    "usage" => usage: Option<Usage>,
    "said" => said: String,
    "log" => log: Utf8PathBuf,
} }

variants! { RunEnd {
    "finished" => Finished,
    "timed_out" => TimedOut,
    "failed" => Failed(why: String),
    "rate_limited" => RateLimited(message: String),
} }

record! { Usage {
    "input_tokens" => input_tokens: u64,
    "output_tokens" => output_tokens: u64,
    "cost_usd" => cost_usd: Option<f64>,
} }

record! { Memory {
    "episodes" => episodes: Vec<Episode>,
    "measured" => measured: BTreeMap<String, Hash>,
} }

record! { Episode {
    "key" => key: Hash,
    "gate" => gate: String,
    "failure" => failure: String,
    "path" => path: Option<Utf8PathBuf>,
    "followed" => followed: Option<RememberedChange>,
    "cleared_by" => cleared_by: Option<RememberedChange>,
} }

record! { RememberedChange {
    "iteration" => iteration: u32,
    "files" => files: Vec<Utf8PathBuf>,
    "diff" => diff: String,
} }

record! { Lessons {
    "lessons" => lessons: Vec<Lesson>,
} }

record! { Lesson {
    "key" => key: Hash,
    "failure" => failure: String,
    "loop_id" => loop_id: String,
    "cleared_by" => cleared_by: RememberedChange,
} }
