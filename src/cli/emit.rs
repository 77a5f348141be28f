//! The `emit` command.

use serde_json::{Value, json};

use super::console::Console;
use crate::args::EmitArgs;
use crate::formats;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::Audience;
use crate::store::events;
use crate::sys::fs::Lock;
use crate::sys::{env, secrets};

pub async fn emit(cx: &Context, console: &Console, args: EmitArgs) -> Result<Exit, Error> {
    let topic = args.topic.trim();
    if !formats::events::is_topic(topic) {
        return Err(Error::usage("a topic is one short line", "Give one such as build.done"));
    }
    let payload = match args.payload.map(|text| secrets::known().mask(&text)) {
        Some(text) if args.json => serde_json::from_str(&text).map_err(|error| {
            Error::usage(format!("the payload is not JSON: {error}"), "Mend it, or drop --json")
        })?,
        text => text.map_or(Value::Null, Value::String),
    };
    let file = match cx.env.path(env::EVENTS_FILE) {
        Some(file) => cx.root.join(file),
        None => {
            let _alone = Lock::wait(&cx.cache_dir()?.join("events.lock")).await?;
            match events::current(&cx.root) {
                Some(file) => file,
                None => {
                    console
                        .note("No loop has started an agent here, so no hat will get this event.");
                    cx.root.join(events::start(&cx.env, &cx.root).await?)
                }
            }
        }
    };
    events::append(&file, topic, payload, events::Author::Agent)?;
    console.report(
        Audience::Agent,
        |_| format!("Emitted {topic}\n"),
        || json!({"schema": 1, "topic": topic, "file": file}),
    );
    Ok(Exit::Complete)
}
