//! `emit` and `wave emit`.

use camino::Utf8PathBuf;
use serde_json::{Value, json};

use super::console::Console;
use crate::args::EmitArgs;
use crate::args::tools::WaveCommand;
use crate::formats;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::Audience;
use crate::store::events;
use crate::sys::fs::Lock;
use crate::sys::{env, secrets};

pub async fn emit(cx: &Context, console: &Console, args: EmitArgs) -> Result<Exit, Error> {
    let topic = topic(&args.topic)?;
    let payload = match args.payload.map(|text| secrets::known().mask(&text)) {
        Some(text) if args.json => serde_json::from_str(&text).map_err(|error| {
            Error::usage(format!("the payload is not JSON: {error}"), "Mend it, or drop --json")
        })?,
        text => text.map_or(Value::Null, Value::String),
    };
    let file = events_file(cx, console).await?;
    events::append(&file, topic, payload, events::Author::Agent)?;
    console.report(
        Audience::Agent,
        |_| format!("Emitted {topic}\n"),
        || json!({"schema": 1, "topic": topic, "file": file}),
    );
    Ok(Exit::Complete)
}

pub async fn wave(cx: &Context, console: &Console, command: WaveCommand) -> Result<Exit, Error> {
    let WaveCommand::Emit { topic: written, payloads } = command;
    let topic = topic(&written)?;
    if cx.env.var(env::WAVE_WORKER).is_some() {
        return Err(Error::usage("an agent of a wave cannot start another", "Use `ralph emit`"));
    }
    let file = events_file(cx, console).await?;
    let id = super::tools::new_id("w");
    for payload in payloads {
        events::append(
            &file,
            topic,
            secrets::known().mask(&payload).into(),
            events::Author::Wave(&id),
        )?;
    }
    console.report(
        Audience::Agent,
        |_| format!("{id}\n"),
        || json!({"schema": 1, "topic": topic, "file": file, "wave_id": id}),
    );
    Ok(Exit::Complete)
}

/// How a confined agent says what it would otherwise write to the loop's store.
pub async fn from_sandbox(
    cx: &Context,
    console: &Console,
    topic: &str,
    reason: &str,
) -> Result<Exit, Error> {
    if reason.trim().is_empty() {
        return Err(Error::usage("no reason was given", "Give one as an argument"));
    }
    let payload = secrets::known().mask(reason.trim()).into();
    events::append(&events_file(cx, console).await?, topic, payload, events::Author::Agent)?;
    let noted = "Noted. The next round takes it in.\n";
    console.report(Audience::Agent, |_| noted.into(), || json!({"schema": 1, "reason": reason}));
    Ok(Exit::Complete)
}

fn topic(written: &str) -> Result<&str, Error> {
    if !formats::events::is_topic(written.trim()) {
        return Err(Error::usage("a topic is one short line", "Give one such as build.done"));
    }
    Ok(written.trim())
}

async fn events_file(cx: &Context, console: &Console) -> Result<Utf8PathBuf, Error> {
    if let Some(file) = cx.env.path(env::EVENTS_FILE) {
        return Ok(cx.root.join(file));
    }
    let _alone = Lock::wait(&cx.cache_dir()?.join("events.lock")).await?;
    if let Some(file) = events::current(&cx.root) {
        return Ok(file);
    }
    console.note("No loop has started an agent here, so no hat will get this event.");
    Ok(cx.root.join(events::start(&cx.env, &cx.root).await?))
}
