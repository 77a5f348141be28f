use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Best, Conversation, Counts, Decision, Driver, Ending, Plan, Review, Round, RoundFingerprint,
    Turn,
};
use crate::config::Settings;
use crate::fix::FixStep;
use crate::model::{AgentRun, Hash, Imported, Policy, RunEnd, Status, ToolSettings, Tree, Verdict};

const SLUG_LENGTH: usize = 30;

/// All that a loop remembers between rounds. A field that was added later needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LoopState {
    pub id: String,
    pub phase: Phase,
    pub task: Task,
    pub conversation: Conversation,
    pub review: Review,
    pub started: Timestamp,
    pub updated: Timestamp,
    /// Rounds of guidance so far.
    pub iteration: u32,
    /// Measurements so far.
    pub rounds: u32,
    /// 0 means no limit.
    pub max_iterations: u32,
    pub auto_fix: bool,
    pub stop_hook: bool,
    pub policy: Policy,
    pub tooling: ToolSettings,
    /// The gates as the configuration had them at the start, before any flag.
    pub configured: Policy,
    /// The file that `--config` named.
    pub config: Option<Utf8PathBuf>,
    /// The stored listing of the files at the start.
    pub start_tree: Option<Hash>,
    pub files_modified: Vec<Utf8PathBuf>,
    /// The files whose tests the last whole run held.
    pub test_files: Vec<Utf8PathBuf>,
    /// The data files that the tools wrote when they last ran.
    #[serde(default)]
    pub tool_outputs: BTreeSet<Utf8PathBuf>,
    /// How often in a row a hook had to answer before its measurement ended.
    pub waits: u32,
    /// Whether the last turn made the promise.
    pub had_promised: bool,
    pub marks: Vec<RoundFingerprint>,
    pub first: Option<Counts>,
    pub last: Option<Counts>,
    pub fixed: Vec<FixStep>,
    /// Fixes that made things worse.
    pub banned: BTreeSet<FixStep>,
    /// Where moai-loop starts the agent.
    #[serde(default)]
    pub driver: Option<Driver>,
    /// Whether a process is doing so now.
    #[serde(skip)]
    pub is_driven: bool,
    #[serde(default)]
    pub plan: Option<Plan>,
    #[serde(default)]
    pub commits: Option<Commits>,
    /// What `moai-loop blocked` said, for the next round to take in.
    #[serde(default)]
    pub blocked: Option<String>,
    /// Files that were changed while the loop had no driver. They are never committed or parked.
    #[serde(default)]
    pub users_edits: BTreeSet<Utf8PathBuf>,
    #[serde(default)]
    pub worktree: Option<Worktree>,
    /// Whether a dispatcher started it, and keeps count of it.
    #[serde(default)]
    pub is_worker: bool,
    #[serde(default)]
    pub best: Option<Best>,
    #[serde(default)]
    pub imported: Option<Imported>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub checkout: Utf8PathBuf,
    /// The project's folder in it.
    pub root: Utf8PathBuf,
    pub branch: String,
    /// The commit that the branch starts from.
    pub base: String,
}

/// For a loop that commits each green step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Commits {
    /// The files that held the user's own changes at the start. Each has its stored content from
    /// before the next step, if the loop's part in it can be told from the user's.
    pub theirs: BTreeMap<Utf8PathBuf, Option<Hash>>,
    /// What git ignored at the start, which a change to its rules must not let in.
    pub ignored: BTreeSet<Utf8PathBuf>,
    pub made: Vec<String>,
    /// What the last step left uncommitted, and why.
    pub shortfall: Option<String>,
}

/// What a loop asks for beyond its gates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub prompt: Option<String>,
    /// With its white space collapsed.
    pub promise: Option<String>,
    /// Whether nothing is measured at all.
    pub is_ungated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Active,
    Paused,
    Ended(Ending),
}

impl LoopState {
    pub fn new(id: String, settings: &Settings, now: Timestamp) -> Self {
        Self {
            id,
            started: now,
            updated: now,
            max_iterations: settings.max_iterations,
            auto_fix: settings.auto_fix,
            stop_hook: settings.stop_hook,
            policy: settings.policy.clone(),
            tooling: settings.tooling.clone(),
            configured: settings.policy.clone(),
            ..Self::default()
        }
    }

    /// `ralph-<slug>-<8 hex>`.
    pub fn generate_id(topic: &str, salt: Hash) -> String {
        let lower = topic.to_lowercase();
        let words: Vec<&str> = lower
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let slug: String = words.join("-").chars().take(SLUG_LENGTH).collect();
        let slug =
            Some(slug.trim_end_matches('-')).filter(|slug| !slug.is_empty()).unwrap_or("loop");
        format!("ralph-{slug}-{:.8}", salt.to_string())
    }

    /// What it is about, in a few words.
    pub fn topic(&self) -> String {
        let first_line =
            self.task.prompt.as_deref().and_then(|prompt| prompt.trim().lines().next());
        let plan = self
            .plan
            .as_ref()
            .map(|plan| plan.current().map_or(plan.file.as_str(), |task| &task.title));
        crate::text::clip(plan.or(first_line).unwrap_or("Pass the gates"), 60).into()
    }

    pub fn shares_tree(&self, other: &Self) -> bool {
        self.worktree == other.worktree
    }

    /// The files whose changes are not the agent's work: what the tools write as they run, and the
    /// plan, in which the loop sets its own marks.
    pub fn ignored_files(&self) -> BTreeSet<Utf8PathBuf> {
        let mut ignored = self.tool_outputs.clone();
        ignored.extend(self.plan.iter().map(|plan| plan.file.clone()));
        ignored
    }

    /// A digest that changes whenever the agent changes a file.
    pub fn files_digest(&self, tree: &Tree) -> Hash {
        tree.digest_without(&self.ignored_files())
    }

    /// The files that the agent changed between two trees.
    pub fn changed_files(&self, earlier: &Tree, later: &Tree) -> Vec<Utf8PathBuf> {
        let ignored = self.ignored_files();
        let mut changed = later.changed_files(earlier);
        changed.retain(|path| !ignored.contains(path));
        changed
    }

    pub fn is_active(&self) -> bool {
        self.phase == Phase::Active
    }

    pub fn ending(&self) -> Option<&Ending> {
        match &self.phase {
            Phase::Ended(ending) => Some(ending),
            Phase::Active | Phase::Paused => None,
        }
    }

    /// The state file's `completion_reason`.
    pub fn reason(&self) -> Option<String> {
        let is_unverified = self.task.is_ungated && self.ending() == Some(&Ending::Complete);
        if is_unverified {
            Some("The promise was made; nothing was verified".into())
        } else {
            self.ending().map(Ending::reason)
        }
    }

    pub fn end(&mut self, ending: Ending, now: Timestamp) {
        (self.phase, self.updated) = (Phase::Ended(ending), now);
    }

    /// Whether nothing that this loop measures stands in the way.
    pub fn is_green(&self, verdict: &Verdict) -> bool {
        verdict.status() == Status::Pass || self.task.is_ungated
    }

    /// What a turn comes to, given what was measured after it and what the loop remembers.
    /// `previous` is the round before.
    pub fn apply_turn(
        &mut self,
        turn: &Turn,
        verdict: &Verdict,
        previous: Option<&Round>,
        has_changed: bool,
    ) -> Turn {
        let mut turn = turn.clone();
        turn.blocked = self.blocked.take().or(turn.blocked);
        self.conversation.pending = None;
        let (task, was_red) =
            (&self.task, previous.is_some_and(|round| !self.is_green(&round.verdict)));
        if let Some(driver) = &mut self.driver {
            if task.promise.is_none() && !task.is_ungated {
                // With no promise to make, ending the turn says so. One that was cut short must
                // have mended something.
                let is_finished =
                    |run: &AgentRun| run.end == RunEnd::Finished || (was_red && has_changed);
                turn.has_promised =
                    task.prompt.is_some() && turn.run.as_ref().is_some_and(is_finished);
            }
            turn.has_promised &= turn.blocked.is_none();
            driver.take_in(&mut turn, (!task.is_ungated).then_some(verdict), has_changed);
        }
        turn.has_promised |= turn.is_approval && self.had_promised;
        turn
    }

    /// Whether a driver is taking up an iteration again, with no turn since the last round.
    pub fn is_resumed(&self, turn: &Turn) -> bool {
        self.driver.is_some() && turn.run.is_none() && self.iteration > 0 && self.rounds > 0
    }

    /// Takes in a round that has been decided.
    pub fn advance(&mut self, round: &Round, mark: RoundFingerprint, turn: &Turn) {
        if !self.is_resumed(turn) && !turn.has_failed() {
            self.marks.push(mark);
        }
        self.had_promised = turn.has_promised;
        self.review.advance(&round.verdict, turn.justification.as_ref());
        (self.rounds, self.iteration, self.updated) = (round.number, round.iteration, round.at);
        self.waits = 0;
        self.first.get_or_insert(round.before_fixes);
        self.last = Some(Counts::from(&round.verdict));
        self.fixed.extend(round.fixes.applied.iter().cloned());
        self.banned.extend(round.fixes.undone.iter().map(|undone| undone.step.clone()));
        if let Decision::End(ending) = &round.decision {
            self.end(ending.clone(), round.at);
        }
    }

    /// One word for where the loop stands.
    pub fn status(&self) -> &'static str {
        match &self.phase {
            Phase::Active if self.driver.is_some() && !self.is_driven => "interrupted",
            Phase::Active => "active",
            Phase::Paused => "paused",
            Phase::Ended(Ending::Complete) => "complete",
            Phase::Ended(Ending::Review(_)) => "awaiting review",
            Phase::Ended(Ending::Blocked(_)) => "blocked",
            Phase::Ended(Ending::Cancelled(_)) => "cancelled",
            Phase::Ended(Ending::Imported(_)) => "imported",
            Phase::Ended(_) => "stopped",
        }
    }
}
