use super::*;
use crate::config::{ConfigFile, Settings};
use crate::model::AgentRun;

const TEAM: &str = "
event_loop: {starting_event: build.task}
hats:
  builder: {triggers: [build.task], publishes: [build.done], default_publishes: build.done}
  tester: {triggers: [build.done], publishes: [test.pass, test.fail], max_activations: 1}
  closer: {triggers: [test.pass], default_publishes: LOOP_COMPLETE}
";

/// Each turn is `+` for green or `-` for red, then its events. Returns who is next after each, and
/// for what.
fn play(settings: &str, turns: &[&str]) -> Vec<String> {
    let files = [TEAM, settings].map(|text| ConfigFile { name: "a".into(), text: text.into() });
    let hat_config = Settings::read(&files).unwrap().driving.hat_config;
    let mut queue = EventQueue::default();
    queue.start(&hat_config);
    let turn = |script: &&str| {
        let status = if script.starts_with('+') { Status::Pass } else { Status::Fail };
        let gate =
            GateReport { name: "tests".into(), status, detail: String::new(), obstacles: vec![] };
        let events = script[1..].split_whitespace().map(|event| {
            let (topic, payload) = event.split_once('/').unwrap_or((event, ""));
            HatEvent::new(topic, payload)
        });
        let mut turn =
            Turn { events: events.collect(), run: Some(AgentRun::default()), ..Turn::default() };
        let verdict = Verdict { gates: vec![gate], ..Verdict::default() };
        queue.apply_turn(&hat_config, &mut turn, Some(&verdict), false);
        if turn.has_promised && status == Status::Pass {
            return "done".to_owned();
        }
        let topics = text::list(queue.hat_turn.events.iter().map(|event| &event.topic), 9);
        format!("{} {topics}", queue.hat_turn.hat.as_deref().unwrap_or("coordinator"))
    };
    turns.iter().map(turn).collect()
}

#[test]
fn events_go_where_they_should() {
    let scoped = "event_loop: {enforce_hat_scope: true}";
    let required = "event_loop: {required_events: [test.pass]}";
    let table: [(&str, &[&str], &str); 14] = [
        ("", &["+build.done"], "tester build.done"),
        ("", &["-build.done"], "builder build.blocked"),
        ("", &["-"], "builder build.blocked"),
        ("", &["+", "-test.pass"], "coordinator tester.exhausted"),
        ("", &["-step.ready/tests:pass"], "builder step.blocked"),
        ("", &["-step.ready/audit:pass"], "coordinator step.ready"),
        ("", &["+", "+test.pass", "+"], "done"),
        ("", &["-LOOP_COMPLETE"], "coordinator task.resume"),
        ("", &["+", "+build.done", "+build.done"], "coordinator build.done"),
        (
            "hats: {tester: {default_publishes: test.pass}}",
            &["+", "+", "+"],
            "coordinator task.resume",
        ),
        (scoped, &["+LOOP_COMPLETE"], "coordinator builder.scope_violation"),
        (required, &["+LOOP_COMPLETE"], "coordinator task.resume"),
        (required, &["+test.pass", "+LOOP_COMPLETE"], "done"),
        ("", &["+build.done LOOP_COMPLETE"], "tester build.done"),
    ];
    for (settings, turns, expected) in table {
        assert_eq!(play(settings, turns).last().unwrap(), expected, "{settings} {turns:?}");
    }
}
