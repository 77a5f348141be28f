//! Everything that a loop remembers between rounds.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::spec::Worktree;
use super::{
    Commits, Conversation, Counts, Decision, Driver, Ending, LoopProgress, LoopSpec, Ownership,
    Plan, Review, Round, RoundFingerprint, Turn,
};
use crate::config::Settings;
use crate::config::backend::CUSTOM;
use crate::model::{AgentRun, Allowance, Finding, Hash, HatEvent, RunEnd, Status, Tree, Verdict};

const SLUG_LENGTH: usize = 30;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopState {
    pub id: String,
    pub phase: Phase,
    pub spec: LoopSpec,
    pub progress: LoopProgress,
    pub worker: Worker,
    pub review: Review,
    pub plan: Option<Plan>,
    /// Set for a loop that commits each green step.
    pub commits: Option<Commits>,
}

/// Who does the work between rounds.
#[derive(Clone, Debug, PartialEq)]
pub enum Worker {
    /// An agent in its own client, or a person. A hook or a command reports each turn.
    Conversation(Conversation),
    /// An agent that moai-loop starts for each turn.
    Driver(Box<Driver>),
}

impl Default for Worker {
    fn default() -> Self {
        Self::Conversation(Conversation::default())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Active,
    Paused,
    Ended(Ending),
}

impl LoopState {
    pub fn driver(&self) -> Option<&Driver> {
        match &self.worker {
            Worker::Driver(driver) => Some(driver),
            Worker::Conversation(_) => None,
        }
    }

    pub fn driver_mut(&mut self) -> Option<&mut Driver> {
        match &mut self.worker {
            Worker::Driver(driver) => Some(driver),
            Worker::Conversation(_) => None,
        }
    }

    /// Whether a process is driving the loop right now.
    pub fn is_driven(&self) -> bool {
        self.driver().is_some_and(|driver| driver.is_running)
    }

    pub fn conversation(&self) -> Option<&Conversation> {
        match &self.worker {
            Worker::Conversation(conversation) => Some(conversation),
            Worker::Driver(_) => None,
        }
    }

    pub fn conversation_mut(&mut self) -> Option<&mut Conversation> {
        match &mut self.worker {
            Worker::Conversation(conversation) => Some(conversation),
            Worker::Driver(_) => None,
        }
    }

    /// The id of the conversation that the loop belongs to.
    pub fn owner(&self) -> Option<&str> {
        self.conversation()?.owner.as_deref()
    }

    /// Makes the loop active for another conversation, which does not inherit the old one's stall.
    pub fn hand_to(&mut self, owner: Option<String>) {
        self.phase = Phase::Active;
        self.worker = Worker::Conversation(Conversation::owned_by(owner));
        self.progress.pending_turn = None;
        self.progress.fingerprints.clear();
    }

    pub fn ownership(&self, conversation: &str, now: Timestamp) -> Ownership {
        match self.conversation() {
            Some(own) => own.ownership(conversation, now.duration_since(self.progress.updated)),
            None => Ownership::Foreign,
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
            self.spec.task.prompt.as_deref().and_then(|prompt| prompt.trim().lines().next());
        let plan = self
            .plan
            .as_ref()
            .map(|plan| plan.current().map_or(plan.file.as_str(), |task| &task.title));
        crate::text::clip(plan.or(first_line).unwrap_or("Pass the gates"), 60).into()
    }

    /// The worktree that moai-loop made for the loop.
    pub fn own_worktree(&self) -> Option<&Worktree> {
        self.spec.worktree.as_ref().filter(|worktree| !worktree.is_adopted)
    }

    /// Why the loop was paused, if that was for a green step that could not be committed.
    pub fn undelivered(&self) -> Option<&str> {
        if self.phase != Phase::Paused || self.progress.pending_turn.is_none() {
            return None;
        }
        self.commits.as_ref()?.shortfall.as_deref()
    }

    pub fn shares_tree(&self, other: &Self) -> bool {
        self.spec.worktree == other.spec.worktree
    }

    /// The files whose changes are not the agent's work: what the tools write as they run, and the
    /// plan, in which the loop sets its own marks.
    pub fn ignored_files(&self) -> BTreeSet<Utf8PathBuf> {
        let mut ignored = self.progress.tool_outputs.clone();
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
        let is_unverified = self.spec.task.is_ungated && self.ending() == Some(&Ending::Complete);
        if is_unverified {
            Some("The promise was made; nothing was verified".into())
        } else if let Some(why) = self.unchanged_reason() {
            Some(format!("Nothing needed changing: {why}"))
        } else {
            self.ending().map(Ending::reason)
        }
    }

    /// Why a loop without a plan completed with no change.
    pub fn unchanged_reason(&self) -> Option<&str> {
        if self.plan.is_some() {
            return None;
        }
        self.progress.unchanged.last().map(String::as_str)
    }

    /// Whether the task is done only once a file has changed, or the agent has said why none must.
    /// Outside a plan, a promise is that word.
    pub fn needs_change(&self) -> bool {
        let task = &self.spec.task;
        let has_task = match &self.plan {
            Some(plan) => plan.current().is_some(),
            None => task.prompt.is_some() && task.promise.is_none(),
        };
        has_task && !self.spec.policy.allow.contains(&Allowance::NoChange)
    }

    pub fn end(&mut self, ending: Ending, now: Timestamp) {
        self.phase = Phase::Ended(ending);
        self.progress.updated = now;
    }

    /// Whether nothing that this loop measures stands in the way.
    pub fn is_green(&self, verdict: &Verdict) -> bool {
        verdict.status() == Status::Pass
            || (self.spec.task.is_ungated && verdict.status() != Status::Fail)
    }

    /// Works out what the agent's turn claims, given the verdict after it. `was_red` is about the
    /// round before.
    pub fn apply_turn(
        &mut self,
        turn: &mut Turn,
        verdict: &Verdict,
        was_red: bool,
        has_changed: bool,
    ) {
        if let Some(reason) = self.progress.blocked.take() {
            turn.blocked = Some(reason);
        }
        let task = &self.spec.task;
        if let Worker::Driver(driver) = &mut self.worker {
            if task.promise.is_none() && !task.is_ungated {
                // With no promise to make, finishing the turn is the claim. A turn that was cut
                // short counts only if it changed a project that was failing. A client that said
                // nothing and changed nothing has not reached its model, though a script may be quiet.
                let may_be_idle = driver.next_backend().name == CUSTOM;
                let is_finished = |run: &AgentRun| match run.end {
                    RunEnd::Finished => has_changed || !run.said.is_empty() || may_be_idle,
                    _ => was_red && has_changed,
                };
                turn.has_promised =
                    task.prompt.is_some() && turn.run.as_ref().is_some_and(is_finished);
            }
            turn.has_promised &= turn.blocked.is_none() && turn.question.is_none();
            let verdict = if task.is_ungated { None } else { Some(verdict) };
            driver.apply_turn(turn, verdict, has_changed);
        }
        // A person's approval is no turn of the agent's, so the agent's last promise still stands.
        turn.has_promised |= turn.is_approval && self.progress.had_promised;
    }

    /// Whether a green round could complete the loop now, as far as that is known ahead of it.
    pub fn may_complete_next(&self) -> bool {
        if let Some(plan) = &self.plan {
            return plan.remaining().count() <= usize::from(plan.current.is_some());
        }
        let Some(driver) = self.driver().filter(|_| self.spec.task.promise.is_some()) else {
            return true;
        };
        let is_finish = |event: &HatEvent| Some(&event.topic) == driver.hat_config.finish.as_ref();
        let claims = |turn: &Turn| {
            turn.has_promised || turn.unchanged.is_some() || turn.events.iter().any(is_finish)
        };
        self.progress.had_promised || self.progress.pending_turn.as_ref().is_some_and(claims)
    }

    pub fn can_be_approved(&self) -> bool {
        let has_parked_findings = self.parked_findings().next().is_some();
        matches!(self.ending(), None | Some(Ending::Review(_)))
            || (has_parked_findings && self.can_go_on())
    }

    /// The findings for which tasks of the plan were parked.
    pub fn parked_findings(&self) -> impl Iterator<Item = &Finding> {
        self.plan.iter().flat_map(|plan| &plan.tasks).flat_map(|task| &task.findings)
    }

    /// Accepts the findings, adopts the configuration as it is now, and makes the loop active.
    pub fn approve(&mut self, findings: Vec<Hash>, settings: Settings, now: Timestamp) {
        self.spec.policy.adopt(&self.spec.configured_policy, &settings.policy);
        self.spec.policy.approved.extend(findings);
        self.spec.configured_policy = settings.policy;
        self.spec.tool_settings = settings.tool_settings;
        self.reopen_approved(now);
        self.phase = Phase::Active;
        // The rounds spent waiting for a person are not a stall.
        self.progress.fingerprints.clear();
    }

    /// Whether a driver is taking up an iteration again, with no turn since the last round.
    pub fn is_resumed(&self, turn: &Turn) -> bool {
        self.driver().is_some()
            && turn.run.is_none()
            && self.progress.iteration > 0
            && self.progress.rounds > 0
    }

    /// Takes in a round that has been decided.
    pub fn advance(&mut self, round: &Round, fingerprint: RoundFingerprint, turn: &Turn) {
        if !self.is_resumed(turn) && !turn.has_failed() {
            self.progress.fingerprints.push(fingerprint);
        }
        // A turn that never took place has not read its messages.
        if !self.is_resumed(turn) && !turn.has_failed() {
            self.progress.mailbox.shown.clear();
        }
        self.progress.mailbox.show_unsent();
        self.progress.had_promised = turn.has_promised;
        self.review.advance(&round.verdict, turn.justification.as_ref());
        self.progress.rounds = round.number;
        self.progress.iteration = round.iteration;
        self.progress.updated = round.at;
        self.progress.waits = 0;
        self.progress.first.get_or_insert(round.before_fixes);
        self.progress.last = Some(Counts::from(&round.verdict));
        self.progress.fixed.extend(round.fixes.applied.iter().cloned());
        self.progress.banned.extend(round.fixes.undone.iter().map(|undone| undone.step.clone()));
        if let Decision::End(ending) = &round.decision {
            self.end(ending.clone(), round.at);
        }
    }

    /// One word for where the loop stands.
    pub fn status(&self) -> &'static str {
        match &self.phase {
            Phase::Active if self.driver().is_some() && !self.is_driven() => "interrupted",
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
