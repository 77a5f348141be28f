//! What every agent client must do.

use super::*;
use crate::config::backend::{BACKENDS, UsageReporting};
use crate::config::catalog;
use crate::model::{Exit, RunEnd};

fn with_hooks() -> impl Iterator<Item = &'static dyn AgentClient> {
    CLIENTS.iter().copied().filter(|client| client.has_hooks())
}

#[test]
fn the_catalogs_and_the_code_name_the_same_clients() {
    for name in catalog::CLIENTS.keys() {
        assert!(client(name).is_some(), "{name}");
    }
    for client in CLIENTS {
        assert_eq!(client.has_hooks(), client.hook_config().is_some(), "{}", client.name());
    }
    for (name, backend) in BACKENDS.iter() {
        let has_reader =
            client(&backend.dialect).and_then(|client| client.event_reader()).is_some();
        assert_eq!(has_reader, !backend.dialect.is_empty(), "{name}");
    }
}

#[test]
fn guidance_reaches_the_agent_and_notices_reach_the_person() {
    for client in with_hooks() {
        let output = client.write_reply(Reply::Block {
            guidance: "GUIDANCE".into(),
            notices: vec!["NOTICE".into()],
        });
        let stdout = output.stdout.unwrap().to_string();
        assert!(stdout.contains("GUIDANCE"), "{}", client.name());
        assert!(
            stdout.contains("NOTICE") || output.stderr.as_deref() == Some("NOTICE"),
            "{}",
            client.name()
        );
        assert_eq!(output.exit, Exit::Complete);
    }
}

#[test]
fn a_release_or_silence_never_sends_the_agent_back() {
    for client in with_hooks() {
        let silence = client.write_reply(Reply::Silence);
        assert_eq!((silence.stdout, silence.stderr, silence.exit), (None, None, Exit::Complete));

        let release = client.write_reply(Reply::Release("DONE".into()));
        let answer = release.stdout.unwrap();
        assert!(answer.as_object().unwrap().keys().all(|key| key == "systemMessage"), "{answer}");
        assert_eq!(release.exit, Exit::Complete);
    }
}

#[test]
fn only_the_agents_own_words_are_kept_and_usage_is_as_declared() {
    for client in CLIENTS.iter().filter(|client| client.event_reader().is_some()) {
        let name = client.name();
        let mut transcript = Transcript::new(client.event_reader());
        let odd_lines = [r#"{"type": "unheard of"}"#, r#"{"type": "result", "message": 3"#];
        for line in client
            .sample_output()
            .iter()
            .map(|event| event.to_string())
            .chain(odd_lines.map(String::from))
        {
            transcript.push(&line);
        }
        assert_eq!(transcript.last_message(), "done\n", "{name}");
        assert!(!transcript.prose.contains("output"), "{name}");
        assert_eq!(transcript.end(None, ""), RunEnd::Finished, "{name}");

        let reported = match transcript.usage {
            None => UsageReporting::Nothing,
            Some(usage) if usage.cost_usd.is_none() => UsageReporting::Tokens,
            Some(_) => UsageReporting::Cost,
        };
        assert_eq!(reported, BACKENDS[name].usage_reporting, "{name}");
    }
}
