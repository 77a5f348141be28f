//! What a client writes to a hook's standard input. The fields of all clients are read together,
//! because one client may run hooks that were installed for another, and `--client` is optional.

use std::io::{BufReader, IsTerminal, Read};
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::Deserialize;
use serde_json::Value;

use crate::model::Hash;
use crate::text::regex;

const MAX_BYTES: u64 = 128 << 20;
/// A script may leave standard input open and never write to it.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub cwd: Option<Utf8PathBuf>,
    pub workspace_roots: Vec<Utf8PathBuf>,
    session_id: Option<String>,
    conversation_id: Option<String>,
    pub hook_event_name: Option<String>,
    last_assistant_message: Option<String>,
    /// Gemini's reply so far. It grows with each round of a turn.
    pub prompt_response: Option<String>,
    transcript_path: Option<Utf8PathBuf>,
    timestamp: Value,
    stop_hook_active: Option<bool>,
    loop_count: Option<u32>,
    pub status: Option<String>,
    background_tasks: Option<Vec<Value>>,
    pub tool_name: Option<String>,
    tool_input: Value,
    file_path: Option<Utf8PathBuf>,
    pub prompt: Option<String>,
    pub command_name: Option<String>,
    pub command_args: Option<String>,
    /// Whether there was input that could not be read.
    #[serde(skip)]
    pub is_garbled: bool,
    /// A digest of the whole input.
    #[serde(skip)]
    pub digest: Hash,
}

impl Payload {
    /// Input that is absent or cannot be read says nothing, and the loop is judged as usual.
    pub async fn read() -> Self {
        if std::io::stdin().is_terminal() {
            return Self::default();
        }
        let (started, has_started) = tokio::sync::oneshot::channel();
        let reading = tokio::task::spawn_blocking(move || {
            let mut input = BufReader::new(std::io::stdin().lock().take(MAX_BYTES));
            _ = std::io::BufRead::fill_buf(&mut input);
            _ = started.send(());
            let json = serde_json::Deserializer::from_reader(input).into_iter::<Value>().next()?;
            Some(json.and_then(|json| {
                Ok(Self { digest: Hash::of(json.to_string()), ..Self::deserialize(&json)? })
            }))
        });
        if tokio::time::timeout(PATIENCE, has_started).await.is_err() {
            return Self::default();
        }
        match tokio::time::timeout(4 * PATIENCE, reading).await {
            Ok(Ok(None)) => Self::default(),
            Ok(Ok(Some(Ok(payload)))) => payload,
            _ => Self { is_garbled: true, ..Self::default() },
        }
    }

    pub fn conversation(&self) -> Option<&str> {
        self.conversation_id.as_deref().or(self.session_id.as_deref()).filter(|id| !id.is_empty())
    }

    pub fn was_aborted(&self) -> bool {
        self.status.as_deref().is_some_and(|status| status != "completed")
    }

    /// Whether a person's message, and not a hook's answer, led to this stop.
    pub fn follows_a_person(&self) -> bool {
        self.stop_hook_active == Some(false) || self.loop_count == Some(0)
    }

    /// Background shell tasks are not counted, because one may be a server that never ends.
    pub fn has_agents_at_work(&self) -> bool {
        self.background_tasks.iter().flatten().any(|task| {
            regex!("(?i)agent|workflow|teammate")
                .is_match(task["type"].as_str().unwrap_or_default())
                && task["status"]
                    .as_str()
                    .is_none_or(|status| matches!(status, "running" | "pending"))
        })
    }

    pub async fn last_message(&self) -> Option<String> {
        if let Some(message) =
            self.last_assistant_message.as_ref().or(self.prompt_response.as_ref())
        {
            return Some(message.clone());
        }
        super::transcript::last_message(self.transcript_path.as_ref()?, self.timestamp.as_str())
            .await
    }

    /// As the client wrote them. Codex names them only inside its patch.
    pub fn edited_files(&self) -> Vec<Utf8PathBuf> {
        let named = ["file_path", "path"].iter().filter_map(|key| self.tool_input[key].as_str());
        let patches = ["command", "input", "patch"]
            .iter()
            .filter_map(|key| self.tool_input[key].as_str())
            .chain(self.tool_input.as_str());
        let headers = patches.flat_map(|patch| {
            regex!(r"(?m)^\*\*\* (?:Add File|Update File|Move to): (.+)$").captures_iter(patch)
        });
        named
            .chain(headers.filter_map(|header| Some(header.get(1)?.as_str().trim())))
            .map(Into::into)
            .chain(self.file_path.clone())
            .collect()
    }
}
