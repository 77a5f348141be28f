//! What a loop records about the agent that it starts, and the limits on that agent.

use std::collections::BTreeSet;
use std::time::Duration;

use camino::Utf8PathBuf;

use super::{Ending, EventQueue, Turn};
use crate::config::Limits;
use crate::config::backend::{AllowedCommands, Backend, UsageReporting};
use crate::config::hats::{Hat, HatConfig};
use crate::model::{AgentRun, Error, RunEnd, Usage, Verdict};
use crate::text;

const FAILURES_BEFORE_FALLBACK: u32 = 2;
const WAVE_SECONDS: u32 = 300;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Driver {
    pub backend: Backend,
    /// The agent that takes a turn while the main one cannot.
    pub fallback: Option<Backend>,
    pub model: Option<String>,
    pub is_sandboxed: bool,
    pub hat_config: HatConfig,
    pub limits: Limits,
    pub allowed_commands: AllowedCommands,
    pub queue: EventQueue,
    /// From the root, with how many of its bytes have been read.
    pub events_file: Option<(Utf8PathBuf, u64)>,
    pub spent: Spent,
    /// When its driver was last known to run.
    pub seen_at: Option<jiff::Timestamp>,
    /// Turns in a row that failed, and how the last did.
    pub failures: Option<(u32, String)>,
    /// Whether a process holds the loop's driver lock.
    pub is_running: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spent {
    /// The time for which a driver ran. Time spent paused or interrupted is not counted.
    pub seconds: f64,
    pub turns: u32,
    pub backends: BTreeSet<String>,
    /// Turns that failed or ran out of time.
    pub cut_short: u32,
    /// Turns that reported no usage.
    pub unmetered: u32,
    pub usage: Option<Usage>,
}

impl Spent {
    pub fn add(&mut self, run: &AgentRun) {
        self.turns += 1;
        self.backends.insert(run.backend.clone());
        self.cut_short += u32::from(run.end != RunEnd::Finished);
        self.unmetered += u32::from(run.usage.is_none());
        self.usage = self.usage.into_iter().chain(run.usage).reduce(Usage::plus);
    }
}

impl Driver {
    pub fn hat(&self) -> Option<&Hat> {
        self.hat_config.hat(self.queue.hat_turn.hat.as_deref())
    }

    /// The backend of the next turn.
    pub fn next_backend(&self) -> &Backend {
        self.hat().and_then(|hat| hat.backend.as_ref()).unwrap_or(&self.backend)
    }

    /// The fallback, if the main agent is at a limit or keeps failing.
    pub fn fallback_if(&self, is_limited: bool) -> Option<&Backend> {
        let keeps_failing =
            self.failures.as_ref().is_some_and(|(count, _)| *count >= FAILURES_BEFORE_FALLBACK);
        if is_limited || keeps_failing { self.fallback.as_ref() } else { None }
    }

    pub fn backends(&self) -> impl Iterator<Item = &Backend> {
        let of_hats = self.hat_config.hats.iter().flat_map(|hat| &hat.backend);
        [&self.backend].into_iter().chain(&self.fallback).chain(of_hats)
    }

    /// Whether each of the turn's events gets an agent of its own.
    pub fn is_wave(&self) -> bool {
        let events = &self.queue.hat_turn.events;
        self.hat().is_some_and(|hat| hat.concurrency > 1)
            && (events.len() > 1 || events.iter().any(|event| event.wave.is_some()))
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_secs_f64((f64::from(self.limits.run_seconds) - self.spent.seconds).max(0.0))
    }

    pub fn turn_time(&self) -> Duration {
        let mut own = self.hat().and_then(|hat| hat.timeout_seconds);
        if self.is_wave() {
            let topics = self.hat().into_iter().flat_map(Hat::topics);
            let mut gatherers = topics.filter_map(|topic| self.hat_config.taker(topic));
            own = own.or(gatherers.find_map(|hat| hat.aggregate_seconds)).or(Some(WAVE_SECONDS));
        }
        Duration::from_secs(own.unwrap_or(self.limits.turn_seconds).into()).min(self.time_left())
    }

    pub fn dollars_left(&self) -> Option<f64> {
        let spent = self.spent.usage.and_then(|usage| usage.cost_usd).unwrap_or_default();
        Some(self.limits.cost_usd? - spent)
    }

    /// A limit on something that the agent does not report would never be reached, so it is
    /// refused.
    pub fn check_limits_can_be_kept(&self) -> Result<(), Error> {
        let (needed, what) = match self.limits {
            Limits { cost_usd: Some(_), .. } => (UsageReporting::Cost, "cost"),
            Limits { tokens: Some(_), .. } => (UsageReporting::Tokens, "tokens"),
            _ => return Ok(()),
        };
        let Some(silent) = self.backends().find(|backend| backend.usage_reporting < needed) else {
            return Ok(());
        };
        let other = if silent.usage_reporting == UsageReporting::Tokens {
            "--max-tokens"
        } else {
            "--max-runtime"
        };
        Err(Error::usage(
            format!(
                "the {} agent does not report its {what}, so that limit cannot be kept",
                silent.name
            ),
            format!("Remove it, and use {other}"),
        ))
    }

    /// The limit that has been reached, if any.
    pub fn exhaustion(&self) -> Option<Ending> {
        let Limits { run_seconds, failures, cost_usd, tokens, .. } = self.limits;
        let used = self.spent.usage.unwrap_or_default().tokens();
        if let Some((count, why)) =
            self.failures.as_ref().filter(|(count, _)| failures > 0 && *count >= failures)
        {
            let turns = text::count(count, "turn");
            return Some(Ending::Failing(format!("{turns} in a row; the last {why}")));
        }
        let budget = if self.time_left().is_zero() {
            format!("run time ({})", text::duration(run_seconds.into()))
        } else if self.dollars_left().is_some_and(|left| left <= 0.0) {
            format!("cost (${})", cost_usd?)
        } else {
            format!("tokens ({})", tokens.filter(|most| used >= *most)?)
        };
        Some(Ending::Budget(budget))
    }

    /// Records a turn. One that timed out counts as failed only if it changed no file.
    pub fn apply_turn(&mut self, turn: &mut Turn, verdict: Option<&Verdict>, has_changed: bool) {
        let Some(run) = &turn.run else { return };
        let timed_out_at_work = run.end == RunEnd::TimedOut && has_changed;
        let trouble = if timed_out_at_work { None } else { run.end.trouble() };
        let earlier = self.failures.take().map_or(0, |(count, _)| count);
        self.failures = trouble.map(|why| (earlier + 1, why));
        self.queue.apply_turn(&self.hat_config, turn, verdict, has_changed);
    }
}
