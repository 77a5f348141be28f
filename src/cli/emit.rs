use serde_json::{Value, json};

use super::console::Console;
use crate::args::EmitArgs;
use crate::formats;
use crate::model::Exit;
use crate::render::Audience;
use crate::runtime::{EngineError, Site};
use crate::store::events;
use crate::sys::env;
use crate::sys::fs::{self, Lock};

pub async fn emit(site: &Site, console: &Console, args: EmitArgs) -> Result<Exit, EngineError> {
    let topic = args.topic.trim();
    if !formats::events::is_topic(topic) {
        return Err(EngineError::Usage("a topic is one short line, such as build.done".into()));
    }
    let payload = match args.payload.map(|text| env::secrets().mask(&text)) {
        Some(text) if args.json => serde_json::from_str(&text).map_err(|error| {
            EngineError::Usage(format!("the payload is not JSON: {error}. Mend it, or drop --json"))
        })?,
        text => text.map_or(Value::Null, Value::String),
    };
    let file = match env::path(env::EVENTS_FILE) {
        Some(file) => site.root.join(file),
        None => {
            let _alone = Lock::wait(&fs::cache_dir(&site.root)?.join("events.lock")).await?;
            match events::current(&site.root) {
                Some(file) => file,
                None => {
                    console
                        .note("No loop has started an agent here, so no hat will get this event.");
                    site.root.join(events::start(&site.root).await?)
                }
            }
        }
    };
    events::append(&file, topic, payload, false)?;
    console.report(
        Audience::Agent,
        |_| format!("Emitted {topic}\n"),
        || json!({"schema": 1, "topic": topic, "file": file}),
    );
    Ok(Exit::Complete)
}
