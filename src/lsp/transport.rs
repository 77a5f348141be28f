//! JSON-RPC over a server's pipes. The reader, the writer and standard error each have a task.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::ServerError;
use crate::sys::Tail;
use crate::sys::process::{self, Command, Group};
use crate::text::regex;

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 8 << 10;
const MAX_STRAY_BYTES: usize = 1 << 20;
const QUEUED_MESSAGES: usize = 64;
/// How long a server that closed its output has to exit, so that its status can be told.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// A request has both `id` and `method`, a response only `id`, a notification only `method`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    pub params: Value,
    pub result: Value,
    pub error: Option<Refusal>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Refusal {
    pub code: i64,
    pub message: String,
}

pub struct Transport {
    group: Group,
    outgoing: mpsc::UnboundedSender<Value>,
    incoming: mpsc::Receiver<Result<Message, ServerError>>,
    /// Standard error, and whatever on standard output was no message.
    printed: Arc<Mutex<Tail>>,
    stderr: JoinSet<()>,
    _pipes: JoinSet<()>,
}

impl Transport {
    pub fn start(command: &Command) -> Result<Self, ServerError> {
        let mut group = command.spawn()?;
        let child = &mut group.child;
        let (Some(mut input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(ServerError::Protocol("it has no pipes".into()));
        };
        let printed = Arc::new(Mutex::new(Tail::default()));
        let keep = |tail: Arc<Mutex<Tail>>| {
            move |bytes: &[u8]| _ = tail.lock().map(|mut tail| tail.push(bytes))
        };
        let (outgoing, mut to_write) = mpsc::unbounded_channel::<Value>();
        let (was_read, incoming) = mpsc::channel(QUEUED_MESSAGES);
        let mut pipes = JoinSet::new();
        let mut stderr = JoinSet::new();
        stderr.spawn(process::drain(errors, keep(printed.clone())));
        pipes.spawn(async move {
            while let Some(message) = to_write.recv().await {
                let body = message.to_string();
                _ = input
                    .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
                    .await;
            }
        });
        let stray = keep(printed.clone());
        pipes.spawn(async move {
            let mut output = BufReader::new(output);
            while let Some(message) = read(&mut output, &stray).await.transpose() {
                let is_last = message.is_err();
                if was_read.send(message).await.is_err() || is_last {
                    break;
                }
            }
        });
        Ok(Self { group, outgoing, incoming, printed, stderr, _pipes: pipes })
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        _ = self.outgoing.send(message);
    }

    pub async fn receive(&mut self) -> Result<Message, ServerError> {
        if let Some(message) = self.incoming.recv().await {
            return message;
        }
        let exit = async { tokio::join!(self.group.child.wait(), self.stderr.join_next()).0 };
        let ending = match tokio::time::timeout(LAST_WORDS, exit).await {
            Ok(Ok(status)) => process::ending(status),
            _ => "closed its output".to_owned(),
        };
        Err(ServerError::Ended { ending, output: self.printed() })
    }

    pub fn is_open(&self) -> bool {
        !self.incoming.is_closed()
    }

    pub fn printed(&self) -> String {
        self.printed.lock().map(|tail| tail.text()).unwrap_or_default()
    }

    pub fn processor_time(&self) -> Option<std::time::Duration> {
        self.group.processor_time()
    }
}

/// The next message, or `None` at the end. Wrappers print banners, so stray text is skipped.
async fn read(
    input: &mut (impl AsyncBufRead + Unpin),
    stray: &impl Fn(&[u8]),
) -> Result<Option<Message>, ServerError> {
    let mut length = None;
    let mut skipped = 0;
    let length = loop {
        let mut line = Vec::new();
        let Ok(1..) = (&mut *input).take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).await
        else {
            return Ok(None);
        };
        let text = String::from_utf8_lossy(&line);
        match (regex!(r"(?i)content-length:\s*(\d+)\s*$").captures(&text), length) {
            (Some(header), _) => length = Some(header[1].parse().unwrap_or(u64::MAX)),
            (None, Some(length)) if text.trim().is_empty() => break length,
            (None, Some(_)) => {}
            (None, None) => stray(&line),
        }
        skipped += line.len();
        if skipped > MAX_STRAY_BYTES {
            return Err(ServerError::Protocol("it prints text that is not messages".into()));
        }
    };
    if length > MAX_MESSAGE_BYTES {
        return Err(ServerError::Protocol("it announced a message of more than 64 MB".into()));
    }
    let mut body = Vec::new();
    if (&mut *input).take(length).read_to_end(&mut body).await.ok() != Some(length as usize) {
        return Ok(None);
    }
    let message = serde_json::from_slice(&body);
    message
        .map(Some)
        .map_err(|_| ServerError::Protocol("it sent a message that is not JSON-RPC".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn methods(mut input: &[u8]) -> Result<Vec<String>, String> {
        let mut found = Vec::new();
        while let Some(message) =
            read(&mut input, &|_| {}).await.map_err(|error| error.to_string())?
        {
            found.extend(message.method);
        }
        Ok(found)
    }

    #[tokio::test]
    async fn banners_and_other_headers_are_skipped() {
        let input = b"Welcome!\n\nv1 content-length: 14\r\nContent-Type: x\r\n\r\n{\"method\":\"a\"}\
                      Content-Length: 14\r\n\r\n{\"method\":\"b\"}Content-Length: 14\r\n\r\n{\"meth";
        assert_eq!(methods(input).await.unwrap(), ["a", "b"]);
    }

    #[tokio::test]
    async fn nonsense_is_an_error() {
        assert!(
            methods(b"Content-Length: 3\r\n\r\n<a>").await.unwrap_err().contains("not JSON-RPC")
        );
        assert!(
            methods(b"Content-Length: 99999999999\r\n\r\n").await.unwrap_err().contains("64 MB")
        );
    }
}
