//! What an agent that starts afresh must be told, and what a person sees of its turn.

use super::{Audience, LoopView, gate_lines, loop_lines};
use crate::config::backend::Backend;
use crate::config::hats::{Hat, HatConfig};
use crate::formats::agent_memories::Memory;
use crate::loops::{Driver, HatTurn, LoopState, Round};
use crate::model::{AgentRun, HatEvent, Status, Verdict};
use crate::text;

const PAYLOAD_CHARACTERS: usize = 8000;
const EMIT: &str = "`ralph emit TOPIC \"what the next hat must know\"`";

/// The round's guidance, followed by what a fresh agent needs to know. `recalled` are the latest
/// rounds, oldest first.
pub fn prompt(view: LoopView, recalled: &[Round], memories: &[Memory]) -> String {
    let guidance = super::round(view, Audience::Agent);
    let Some(driver) = &view.state.driver() else { return guidance };
    let hat_config = &driver.hat_config;
    let role = match driver.hat() {
        Some(hat) => (format!("Your Hat: {}", hat.name), hat_lines(hat)),
        None => ("You Are the Coordinator".into(), coordinator_lines(hat_config)),
    };
    let sections = [
        ("Earlier Iterations".into(), recalled.iter().filter_map(recollection).collect()),
        role,
        ("Events for You".into(), event_lines(&driver.queue.hat_turn)),
        (
            "Memories".into(),
            memories
                .iter()
                .map(|memory| {
                    format!("- {}: {}", memory.kind, memory.content.replace('\n', "\n  "))
                })
                .collect(),
        ),
        ("Standing Rules".into(), standing_rules(hat_config)),
    ];
    let filled = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    filled.fold(guidance, |prompt, (heading, lines): (String, Vec<String>)| {
        format!("{prompt}\n### {heading}\n\n{}\n", lines.join("\n"))
    })
}

fn recollection(round: &Round) -> Option<String> {
    let run = round.agent.as_ref()?;
    let files = round.delta.as_ref().map_or(&[][..], |delta| &delta.files);
    let did = match files {
        [] if run.said.contains("<blocked>") => "had its task parked".to_owned(),
        [] => "changed no file".to_owned(),
        files => format!("changed {}", text::list(files, 4)),
    };
    let hat = run.hat.as_ref().map(|hat| format!(" ({hat})")).unwrap_or_default();
    let trouble = run.end.trouble().map(|how| format!(", and {how}")).unwrap_or_default();
    let said = match run.said.replace('<', "‹") {
        said if said.is_empty() => said,
        said => format!(" It said: \"{said}\""),
    };
    let iteration = round.iterations_done();
    Some(format!(
        "- {iteration}{hat}: {did}{trouble}. Then {}.{said}",
        outcome(&round.verdict).replace('<', "‹")
    ))
}

pub fn outcome(verdict: &Verdict) -> String {
    let is_red = |name: &str| verdict.gate(name).is_some_and(|gate| gate.status == Status::Fail);
    let failing = verdict.findings.iter().filter(|finding| is_red(&finding.gate));
    let named = failing
        .map(|finding| text::clip(finding.test.as_deref().unwrap_or(finding.headline()), 100));
    match verdict.status() {
        Status::Pass => "the gates passed".into(),
        Status::Fail => format!("these failed: {}", text::list(named, 2)),
        _ => match verdict.obstacles().first() {
            Some(obstacle) => format!("{obstacle}, so nothing was verified ({})", obstacle.remedy),
            None => "nothing was verified".into(),
        },
    }
}

fn hat_lines(hat: &Hat) -> Vec<String> {
    let ending = match &hat.publishes[..] {
        [] => format!("Do only this hat's part. To pass something on, run {EMIT}."),
        topics => {
            format!("Do only this hat's part, then run {EMIT} with one of: {}.", topics.join(", "))
        }
    };
    let help = hat.instructions.contains("ralph tools").then(|| {
        "`ralph tools task --help` and `ralph tools memory --help` list those commands.".to_owned()
    });
    let measured =
        "An event that claims success is measured first, and comes back if a gate does not pass.";
    let own =
        hat.description.iter().chain([&hat.instructions]).filter(|text| !text.trim().is_empty());
    own.map(|text| format!("{}\n", text.trim_end()))
        .chain(help)
        .chain([ending, measured.into()])
        .collect()
}

fn coordinator_lines(hat_config: &HatConfig) -> Vec<String> {
    if hat_config.hats.is_empty() {
        return Vec::new();
    }
    let hats = hat_config.hats.iter().map(|hat| {
        let about = hat.description.as_ref().map(|text| format!(" {text}")).unwrap_or_default();
        format!("- {} takes {}.{about}", hat.name, hat.triggers.join(", "))
    });
    let opening = format!(
        "Hand work to a hat with {EMIT}, then end your turn. What no hat does is yours to do.\n"
    );
    let required = (!hat_config.required_events.is_empty()).then(|| {
        format!("\nThe task cannot end before: {}.", hat_config.required_events.join(", "))
    });
    [opening].into_iter().chain(hats).chain(required).collect()
}

fn event_lines(hat_turn: &HatTurn) -> Vec<String> {
    let is_news = |event: &&HatEvent| {
        !event.payload.is_empty() || !crate::config::hats::is_reserved(&event.topic)
    };
    let line = |event: &HatEvent| match text::clip(
        &event.payload,
        PAYLOAD_CHARACTERS / hat_turn.events.len().min(8),
    ) {
        payload if payload.is_empty() => format!("- {}", event.topic),
        payload => format!("- {}: {}", event.topic, payload.replace('\n', "\n  ")),
    };
    hat_turn.events.iter().filter(is_news).map(line).collect()
}

fn standing_rules(hat_config: &HatConfig) -> Vec<String> {
    let notes = hat_config.scratchpad.iter().map(|file| {
        format!("Each turn starts afresh. Read {file} if it exists, and leave your notes there.")
    });
    let specs = hat_config.specs_dir.iter().map(|dir| format!("Specifications are in {dir}."));
    hat_config
        .guardrails
        .iter()
        .cloned()
        .chain(notes)
        .chain(specs)
        .map(|rule| format!("- {rule}"))
        .collect()
}

pub fn turn_heading(view: LoopView, driver: &Driver, backend: &Backend) -> String {
    let task = view.state.plan.as_ref().and_then(|plan| plan.current());
    let parts = [
        Some(format!("Iteration {}", loop_lines::iteration(view.state))),
        view.round.map(|round| gate_lines::figures(&round.verdict)),
        task.map(|task| format!("task: {}", text::clip(&task.title, 80))),
        Some(match driver.hat() {
            Some(hat) => format!("{} as {}", backend.name, hat.id),
            None => format!("agent: {}", backend.name),
        }),
    ];
    format!("\n{}", parts.into_iter().flatten().collect::<Vec<_>>().join(" | "))
}

pub fn turn_ending(run: &AgentRun) -> String {
    let usage =
        run.usage.map(|usage| format!("; {}", loop_lines::usage(usage))).unwrap_or_default();
    let how = run.end.trouble().unwrap_or("ended its turn".into());
    format!("The agent {how} ({}{usage})", text::duration(run.seconds as u64))
}

pub fn commit_message(state: &LoopState, verdict: &Verdict, task: Option<&str>) -> String {
    let subject = task.or(state.spec.task.prompt.as_deref()).unwrap_or("Make the gates pass");
    let subject = subject
        .lines()
        .map(|line| line.trim_start_matches(['#', ' ']))
        .find(|line| !line.is_empty());
    let figures: String =
        gate_lines::all(verdict, Audience::File).iter().map(|line| format!("- {line}\n")).collect();
    let subject = text::plain(&text::clip(subject.unwrap_or_default(), 72));
    format!("{subject}\n\nMeasured by moai-loop, in loop {}:\n{figures}", state.id)
}
