//! What goes over the socket, a JSON value a line.

use std::collections::BTreeMap;
use std::io;

use camino::Utf8PathBuf;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufRead, AsyncWrite, AsyncWriteExt, Lines};

use crate::gates::MeasureRequest;
use crate::model::{Hash, Measurement, Progress};
use crate::project::Context;
use crate::sys::fs;

/// Shorter than the limit on a socket's path, on Linux and macOS alike.
const MAX_SOCKET_PATH: usize = 100;

#[derive(Serialize, Deserialize)]
pub enum Call {
    Measure {
        /// Which moai-loop is asking.
        build: Hash,
        root: Utf8PathBuf,
        request: Box<MeasureRequest>,
        environment: BTreeMap<String, String>,
    },
    /// The caller must go, and the measurement is to go on for the next.
    Leave,
    Status,
    Stop,
}

#[derive(Serialize, Deserialize)]
pub enum Reply<M = Measurement> {
    Progress(Progress),
    Measured(M),
    Status(Status),
    /// The measurement goes on.
    Alive,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    pub started_at: jiff::Timestamp,
    pub servers: Vec<String>,
    /// How many are waiting for a measurement.
    pub callers: usize,
    pub measurements: u64,
}

/// In a folder that only its owner can enter.
pub fn socket(cx: &Context) -> io::Result<Utf8PathBuf> {
    let usual = cx.cache_dir()?.join("daemon.sock");
    if usual.as_str().len() <= MAX_SOCKET_PATH {
        return Ok(usual);
    }
    Ok(fs::private_dir("/tmp".into(), &usual)?.join("daemon.sock"))
}

pub async fn send(
    output: &mut (impl AsyncWrite + Unpin),
    message: &impl Serialize,
) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    output.write_all(&line).await
}

/// `None` once the other side has gone, or if it speaks another version's language.
pub async fn receive<T: DeserializeOwned>(
    input: &mut Lines<impl AsyncBufRead + Unpin>,
) -> Option<T> {
    serde_json::from_str(&input.next_line().await.ok()??).ok()
}

/// A file that the daemon keeps locked while it lives, with its process id in it.
pub fn pid_file(cx: &Context) -> io::Result<Utf8PathBuf> {
    Ok(socket(cx)?.with_extension("pid"))
}
