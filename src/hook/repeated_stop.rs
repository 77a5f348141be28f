//! One stop is one round, even if two hooks answer it: the plugin's and the installed one, or in
//! Cursor its own and Claude Code's.

use camino::Utf8PathBuf;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Call;
use crate::agents::Reply;
use crate::model::{Error, Hash};
use crate::sys::fs::Lock;
use crate::sys::{self, fs};

/// A client that runs its hooks one after the other starts the next within this time.
const BETWEEN_HOOKS: SignedDuration = SignedDuration::from_secs(30);

/// The last stop at which the conversation was sent back.
#[derive(Serialize, Deserialize)]
struct AnsweredStop {
    payload: Hash,
    /// The digest of the files once the round was over.
    files: Hash,
    at: Timestamp,
    /// The hooks that have answered it.
    hooks: Vec<Hash>,
    client: Option<String>,
    guidance: String,
}

/// The hooks of one conversation take turns for as long as this is held.
pub struct StopRecord<'a> {
    call: &'a Call,
    file: Utf8PathBuf,
    arrived: Timestamp,
    _lock: Lock,
}

impl<'a> StopRecord<'a> {
    /// Returns `None` for a script's call, which belongs to no conversation.
    pub async fn lock(call: &'a Call) -> Result<Option<Self>, Error> {
        let Some(conversation) = call.payload.conversation() else { return Ok(None) };
        let arrived = sys::now();
        let dir = call.cx.main().cache_dir()?.join("stops");
        fs_err::create_dir_all(&dir)?;
        let file = dir.join(Hash::of(conversation).to_string());
        let lock = Lock::wait(&file.with_extension("lock")).await?;
        Ok(Some(Self { call, file, arrived, _lock: lock }))
    }

    /// The reply, if another hook has played this stop's round. Two stops may bring the same input,
    /// so one that this hook has answered before is a new one.
    pub async fn reply_if_answered(&self, files: impl Future<Output = Hash>) -> Option<Reply> {
        let mut last: AnsweredStop =
            serde_json::from_slice(&std::fs::read(&self.file).ok()?).ok()?;
        let is_other_hook =
            !last.hooks.contains(&self.hook()) && self.arrived < last.at + BETWEEN_HOOKS;
        let overlapped = self.arrived < last.at;
        if last.payload != self.call.payload.digest
            || !(overlapped || is_other_hook)
            || last.files != files.await
        {
            return None;
        }
        last.hooks.push(self.hook());
        self.write(&last);
        // One client would show the guidance twice. Of two protocols, it may heed only one.
        Some(if last.client.is_some() && last.client == self.call.options.client {
            Reply::Silence
        } else {
            Reply::Block { guidance: last.guidance, notices: Vec::new() }
        })
    }

    pub fn note(&self, guidance: &str, files: Hash) {
        self.write(&AnsweredStop {
            payload: self.call.payload.digest,
            files,
            at: sys::now(),
            hooks: vec![self.hook()],
            client: self.call.options.client.clone(),
            guidance: guidance.to_owned(),
        });
    }

    /// Without the record, a second hook only plays one more round.
    fn write(&self, stop: &AnsweredStop) {
        if let Ok(bytes) = serde_json::to_vec(stop) {
            _ = fs::write_atomic(&self.file, &bytes);
        }
    }

    /// What tells this hook's entry in the client's settings from another.
    fn hook(&self) -> Hash {
        let plugin = self.call.cx.env.var("CLAUDE_PLUGIN_ROOT");
        Hash::of(format!("{:?}", (&self.call.options, plugin, std::env::args_os().next())))
    }
}
