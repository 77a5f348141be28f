//! What a client writes to a hook's standard input.

use std::io::{IsTerminal, Read};
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::Deserialize;

const MAX_BYTES: u64 = 128 << 20;
/// A script may leave standard input open and never write to it.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub cwd: Option<Utf8PathBuf>,
    #[serde(alias = "prompt_response")]
    pub last_assistant_message: Option<String>,
}

impl Payload {
    /// Input that is absent or cannot be read says nothing, and the loop is judged as usual.
    pub async fn read() -> Self {
        if std::io::stdin().is_terminal() {
            return Self::default();
        }
        let reading = tokio::task::spawn_blocking(|| {
            let input = std::io::BufReader::new(std::io::stdin().lock().take(MAX_BYTES));
            serde_json::Deserializer::from_reader(input).into_iter().next()?.ok()
        });
        let payload = tokio::time::timeout(PATIENCE, reading).await;
        payload.ok().and_then(Result::ok).flatten().unwrap_or_default()
    }
}
