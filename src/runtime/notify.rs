//! `ralph.notify`: a command of the user's that is told when a loop needs them.

use std::time::Duration;

use serde_json::json;

use crate::loops::{LoopState, Notice};
use crate::project::Context;
use crate::sys::secrets;

const TIMEOUT: Duration = Duration::from_secs(30);

/// A command that fails is mentioned, and changes nothing in the loop.
pub async fn send(cx: &Context, state: &LoopState, event: Notice, message: &str) {
    let Some(script) = &state.spec.notify else { return };
    let payload = json!({
        "schema": 1,
        "event": event,
        "loop_id": state.id,
        "message": secrets::known().mask(message),
        "status": state.status(),
        "root": cx.root,
    });
    let command = cx.main().shell(script).input(format!("{payload}\n")).timeout(TIMEOUT);
    match command.run().await {
        Ok(output) if output.success() => {}
        Ok(output) => cx.note(format!("warning: `ralph.notify` {}.", output.ending())),
        Err(error) => cx.note(format!("warning: `ralph.notify`: {error}.")),
    }
}
