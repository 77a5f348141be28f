//! Tells a daemon that is busy from one that will never answer, and ends the second kind.

use std::time::Duration;

use super::protocol;
use crate::project::Context;
use crate::sys::fs::{Attempt, Lock};
use crate::sys::{process, process_table};

const SILENCE: Duration = Duration::from_secs(3);
/// Where the system does not tell whether the daemon is working, it is given this many silences.
const SILENCES_IN_DOUBT: u32 = 10;

/// Waits for the daemon's next word. Returns `None` if it stays silent and uses no processor time.
pub async fn unless_frozen<T>(cx: &Context, word: impl Future<Output = T>) -> Option<T> {
    let mut word = std::pin::pin!(word);
    let mut last_used = None;
    let mut silences_in_doubt = 0;
    loop {
        if let Ok(word) = tokio::time::timeout(SILENCE, &mut word).await {
            return Some(word);
        }
        let used = pid(cx).and_then(process_table::read).map(|process| process.processor_time);
        silences_in_doubt += u32::from(used.is_none());
        if (used.is_some() && used == last_used) || silences_in_doubt == SILENCES_IN_DOUBT {
            return None;
        }
        last_used = used;
    }
}

/// The process id of the project's daemon, if one is alive.
fn pid(cx: &Context) -> Option<i32> {
    match Lock::attempt(&protocol::pid_file(cx).ok()?).ok()? {
        Attempt::Held(pid) => pid,
        Attempt::Taken(_) => None,
    }
}

/// Kills the daemon and its tools, so that the next call starts another.
pub fn kill(cx: &Context) {
    tracing::warn!(target: "moai_loop::daemon", "the daemon of {} does not answer, and is killed", cx.root);
    if let Some(pid) = pid(cx) {
        process::kill_family(pid);
    }
    if let Ok(socket) = protocol::socket(cx) {
        _ = std::fs::remove_file(socket);
    }
}
