//! The events that wait, and the hat whose turn it is.

use std::collections::{BTreeMap, BTreeSet};

use super::Turn;
use crate::config::claims;
use crate::config::hats::{Hat, HatConfig, fits};
use crate::model::{GateReport, HatEvent, RunEnd, Status, Verdict, gate_names};
use crate::text;

/// An agent that emits in a loop must not fill the loop's state.
const MOST_WAITING: usize = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EventQueue {
    pub hat_turn: HatTurn,
    /// Each event with the hat that it is for.
    pub waiting: Vec<(Option<String>, HatEvent)>,
    pub activations: BTreeMap<String, u32>,
    pub exhausted: BTreeSet<String>,
    pub accepted: BTreeSet<String>,
    /// Claims that no gate measures, such as "audit: pass".
    pub unverified: BTreeSet<String>,
    /// Whether an agent has changed a file or emitted an event of its own.
    pub has_worked: bool,
    /// What moai-loop has published, and not yet written to the events file.
    pub unlogged: Vec<HatEvent>,
}

/// One turn's work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HatTurn {
    /// `None` is the coordinator.
    pub hat: Option<String>,
    pub events: Vec<HatEvent>,
}

impl EventQueue {
    /// For a new task.
    pub fn start(&mut self, hat_config: &HatConfig) {
        let unverified = self.unverified.clone();
        let unlogged = self.unlogged.clone();
        *self = Self { unverified, unlogged, ..Self::default() };
        self.publish(hat_config, HatEvent::new(&hat_config.starting_event, ""), None);
        self.next_turn(hat_config);
    }

    /// Checks the turn's events against the verdict, and chooses the hat for the next turn. The
    /// turn's promise is withdrawn if events are still waiting for it. `verdict` is `None` in a
    /// loop with no gates.
    pub fn apply_turn(
        &mut self,
        hat_config: &HatConfig,
        turn: &mut Turn,
        verdict: Option<&Verdict>,
        has_changed: bool,
    ) {
        let author = hat_config.hat(self.hat_turn.hat.as_deref());
        let may_finish = |hat: &Hat| {
            hat_config.finish.iter().all(|topic| may_emit(hat, &HatEvent::new(topic, "")))
        };
        turn.has_promised &= !hat_config.is_scoped || author.is_none_or(may_finish);
        self.has_worked |= has_changed || turn.has_promised || !turn.events.is_empty();
        if turn.events.is_empty() && !turn.has_promised {
            if turn.run.as_ref().is_none_or(|run| run.end != RunEnd::Finished)
                || turn.blocked.is_some()
                || turn.question.is_some()
            {
                return;
            }
            let default = author.and_then(|hat| hat.default_publishes.as_ref());
            turn.events.extend(default.map(|topic| HatEvent::new(topic, "")));
            self.unlogged.extend(turn.events.iter().cloned());
        }
        for event in &turn.events {
            if let Some(hat) = author.filter(|hat| hat_config.is_scoped && !may_emit(hat, event)) {
                let why = format!("`{}` was dropped: this hat does not publish it.", event.topic);
                self.publish(
                    hat_config,
                    HatEvent::new(format!("{}.scope_violation", hat.id), why),
                    None,
                );
            } else if let Some(twin) = verdict.and_then(|seen| refusal(event, author, seen)) {
                self.publish(hat_config, twin, author);
            } else {
                self.accept(hat_config, event, verdict);
                turn.has_promised |= hat_config.finish.as_ref() == Some(&event.topic);
            }
        }
        turn.has_promised &=
            !self.waiting.iter().any(|(taker, event)| self.is_owed(taker.as_ref(), event));
        if turn.has_promised
            && let Some(why) = self.objection(hat_config, &turn.open_tasks)
        {
            turn.has_promised = false;
            self.publish(hat_config, HatEvent::new(HatEvent::RESUME, why), None);
        } else if let Some(red) = verdict
            .filter(|seen| turn.has_promised && !is_green(seen) && hat_config.finish.is_some())
        {
            let why = format!("The claim that the task is done was refused. {}", shortfall(red));
            self.publish(hat_config, HatEvent::new(HatEvent::RESUME, why), None);
        }
        self.next_turn(hat_config);
    }

    /// Whether a waiting event must be handled before a promise counts. That is so if it reports a
    /// failure, or is for a hat that has had no turn yet.
    fn is_owed(&self, taker: Option<&String>, event: &HatEvent) -> bool {
        taker.is_some_and(|hat| {
            claims::is_complaint(&event.topic) || !self.activations.contains_key(hat)
        })
    }

    /// Why the task cannot be done yet, whatever the gates say.
    fn objection(&self, hat_config: &HatConfig, open_tasks: &[String]) -> Option<String> {
        if hat_config.waits_for_tasks && !open_tasks.is_empty() {
            let open = text::list(open_tasks, 10);
            return Some(format!(
                "The task is not done while `ralph tools task` has these open: {open}."
            ));
        }
        let missing =
            hat_config.required_events.iter().filter(|topic| !self.accepted.contains(*topic));
        match text::list(missing, usize::MAX) {
            _ if !self.has_worked => {
                Some("The task is not done: no agent has done anything.".into())
            }
            missing if missing.is_empty() => None,
            missing => Some(format!("The task is not done until these have happened: {missing}.")),
        }
    }

    fn accept(&mut self, hat_config: &HatConfig, event: &HatEvent, verdict: Option<&Verdict>) {
        let is_unmeasured =
            |check: &String| verdict.and_then(|seen| gate_for(check, seen)).is_none();
        let unmeasured = claims::checks(&event.payload).into_iter().filter(is_unmeasured);
        self.unverified.extend(unmeasured.take(MOST_WAITING).map(|check| format!("{check}: pass")));
        if hat_config.required_events.contains(&event.topic) {
            self.accepted.insert(event.topic.clone());
        }
        if hat_config.finish.as_ref() != Some(&event.topic) {
            self.post(hat_config, event.clone(), None);
        }
    }

    fn publish(&mut self, hat_config: &HatConfig, event: HatEvent, fallback: Option<&Hat>) {
        self.unlogged.push(event.clone());
        self.post(hat_config, event, fallback);
    }

    /// Queues an event for the hat that it triggers, else for `fallback`, else for the coordinator.
    fn post(&mut self, hat_config: &HatConfig, event: HatEvent, fallback: Option<&Hat>) {
        let taker = hat_config.taker(&event.topic).or(fallback).map(|hat| hat.id.clone());
        if self.waiting.len() < MOST_WAITING {
            self.waiting.push((taker, event));
        }
    }

    fn next_turn(&mut self, hat_config: &HatConfig) {
        let Some((id, _)) = self.waiting.first().cloned() else {
            self.hat_turn =
                HatTurn { hat: None, events: vec![HatEvent::new(HatEvent::RESUME, "")] };
            return;
        };
        let own = self.waiting.extract_if(.., |(taker, _)| *taker == id);
        self.hat_turn = HatTurn { events: own.map(|(_, event)| event).collect(), hat: id.clone() };
        let Some(hat) = hat_config.hat(id.as_deref()) else { return };
        let turns = self.activations.entry(hat.id.clone()).or_default();
        if hat.max_activations.is_none_or(|most| *turns < most) {
            *turns += 1;
            return;
        }
        let had = text::count(*turns, "turn");
        let left = std::mem::take(&mut self.hat_turn.events);
        if self.exhausted.insert(hat.id.clone()) {
            let events = left.iter().map(|event| format!("\n{}: {}", event.topic, event.payload));
            let why = format!("It has had its {had}, and left:{}", events.collect::<String>());
            self.publish(hat_config, HatEvent::new(hat.exhausted_topic(), why), None);
        } else {
            self.waiting.extend(left.into_iter().map(|event| (None, event)));
        }
        self.next_turn(hat_config);
    }
}

fn may_emit(hat: &Hat, event: &HatEvent) -> bool {
    event.topic == HatEvent::MALFORMED || hat.topics().any(|pattern| fits(pattern, &event.topic))
}

fn is_green(verdict: &Verdict) -> bool {
    verdict.status() == Status::Pass
}

/// The gate that is on and measures a check of this name.
fn gate_for<'a>(check: &str, verdict: &'a Verdict) -> Option<&'a GateReport> {
    let on = |name: &str| verdict.gate(name).filter(|gate| gate.status != Status::Off);
    on(check).or_else(|| on(claims::built_in_gate(check)?))
}

/// The failure event that replaces one which claims more than was measured.
fn refusal(event: &HatEvent, author: Option<&Hat>, verdict: &Verdict) -> Option<HatEvent> {
    let twin = claims::blocked_twin(&event.topic, author);
    let is_untrue = |check: &String| {
        gate_for(check, verdict).is_some_and(|gate| {
            gate.status != Status::Pass || (verdict.is_partial && gate.name == gate_names::TESTS)
        })
    };
    let overclaims = (claims::refusal(&event.topic, author).is_some() && !is_green(verdict))
        || (twin != event.topic && claims::checks(&event.payload).iter().any(is_untrue));
    overclaims.then(|| {
        HatEvent::new(twin, format!("`{}` was refused. {}", event.topic, shortfall(verdict)))
    })
}

fn shortfall(verdict: &Verdict) -> String {
    let red =
        verdict.gates.iter().filter(|gate| matches!(gate.status, Status::Fail | Status::Unknown));
    let red = red.map(|gate| format!("{} ({})", gate.name, text::clip(&gate.detail, 200)));
    format!("These gates do not pass: {}.", text::list(red, usize::MAX))
}

#[cfg(test)]
#[path = "event_queue_tests.rs"]
mod tests;
