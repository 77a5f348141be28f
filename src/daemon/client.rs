//! Asks the project's daemon to measure, and starts one if need be.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use async_trait::async_trait;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::timeout;

use super::frozen::{self, unless_frozen};
use super::protocol::{self, Call, Reply, Status, receive, send};
use crate::config::catalog;
use crate::gates::{self, LocalMeasurer, MeasureRequest, Measurer};
use crate::model::{Error, Measurement};
use crate::project::Context;
use crate::sys::fs::Lock;
use crate::sys::{self, process};

/// How long a daemon may take to answer a question, or to end its children.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    IfNeeded,
    Never,
}

/// Measures through the project's daemon where it can, and by itself otherwise.
pub struct DaemonMeasurer {
    start: Start,

    local: LocalMeasurer,
}

impl DaemonMeasurer {
    pub fn new(start: Start) -> Self {
        Self { start, local: LocalMeasurer::default() }
    }

    /// `None` if there is no daemon, or it went away.
    async fn ask(
        &self,
        cx: &Context,
        request: &MeasureRequest,
    ) -> Option<Result<Measurement, Error>> {
        let stream = connect(cx, self.start).ok()?;
        let mut hang_up =
            HangUpOnDrop(stream.as_fd().try_clone_to_owned().ok().map(UnixStream::from));
        let (input, mut output) = stream.into_split();
        let call = Call::Measure {
            build: sys::build(),
            request: Box::new(request.clone()),
            root: cx.root.clone(),
            environment: cx.env.texts().map(|(name, value)| (name.into(), value.into())).collect(),
        };
        let mut input = BufReader::new(input).lines();
        let answer = async {
            if let Some(sent) = unless_frozen(cx, send(&mut output, &call)).await {
                sent.ok()?;
                catalog::preload();
                while let Some(reply) = unless_frozen(cx, receive(&mut input)).await {
                    match reply? {
                        Reply::Progress(progress) => cx.report(progress),
                        Reply::Alive => {}
                        Reply::Measured(measurement) => return Some(measurement),
                        Reply::Status(_) => return None,
                    }
                }
            }
            cx.note("The daemon does not answer, so it is replaced.");
            frozen::kill(cx);
            self::call(cx, Call::Status, Start::IfNeeded).await;
            None
        };
        let answer = cx.before_deadline(answer).await;
        if answer.is_err() {
            _ = send(&mut output, &Call::Leave).await;
        }
        hang_up.0 = None;
        answer.transpose()
    }
}

#[async_trait(?Send)]
impl Measurer for DaemonMeasurer {
    async fn measure(&self, cx: &Context, request: &MeasureRequest) -> Result<Measurement, Error> {
        gates::check_not_reentered(cx)?;
        let is_enabled =
            request.tool_settings.daemon && cx.env.flag("MOAI_LOOP_DAEMON") != Some(false);
        if is_enabled && !request.is_cold && !cx.is_verbose {
            // A daemon of another build exits when it is called, so the second try starts a new
            // one.
            for _ in 0..2 {
                if let Some(answer) = self.ask(cx, request).await {
                    return answer;
                }
            }
            if self.start == Start::IfNeeded {
                tracing::warn!(target: "moai_loop::daemon", "no daemon answered for {}", cx.root);
            }
        }
        cx.before_deadline(self.local.measure(cx, request)).await?
    }
}

/// If the caller is interrupted, this hangs up and waits until the daemon has ended the tools.
struct HangUpOnDrop(Option<UnixStream>);

impl Drop for HangUpOnDrop {
    fn drop(&mut self) {
        if let Some(mut stream) = self.0.take() {
            _ = stream
                .set_nonblocking(false)
                .and(stream.set_read_timeout(Some(PATIENCE)))
                .and(stream.shutdown(Shutdown::Write));
            _ = stream.read_to_end(&mut Vec::new());
        }
    }
}

/// The starter binds the socket and hands it over, so it can call before the daemon is up.
fn connect(cx: &Context, start: Start) -> io::Result<tokio::net::UnixStream> {
    let socket = protocol::socket(cx)?;
    let _lock = Lock::take(&socket.with_extension("lock"))?;
    let stream = UnixStream::connect(&socket).or_else(|error| {
        if start == Start::Never {
            return Err(error);
        }
        _ = std::fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket)?;
        std::fs::set_permissions(&socket, std::fs::Permissions::from_mode(0o600))?;
        process::detach_self(&["-C", cx.root.as_str(), "daemon", "serve"], listener.into())?;
        UnixStream::connect(&socket)
    })?;
    stream.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(stream)
}

pub enum Answer {
    Absent,
    /// It is alive and says nothing.
    Frozen,
    Status(Status),
}

pub async fn status(cx: &Context) -> Answer {
    call(cx, Call::Status, Start::Never).await
}

/// Returns once its servers have ended.
pub async fn stop(cx: &Context) -> Answer {
    let answer = call(cx, Call::Stop, Start::Never).await;
    if matches!(answer, Answer::Frozen) {
        frozen::kill(cx);
    }
    answer
}

async fn call(cx: &Context, call: Call, start: Start) -> Answer {
    let Ok(stream) = connect(cx, start) else { return Answer::Absent };
    let (input, mut output) = stream.into_split();
    _ = send(&mut output, &call).await;
    let mut input = BufReader::new(input).lines();
    match unless_frozen(cx, receive::<Reply<()>>(&mut input)).await {
        None => Answer::Frozen,
        Some(Some(Reply::Status(status))) => {
            _ = timeout(PATIENCE, input.next_line()).await;
            Answer::Status(status)
        }
        Some(_) => Answer::Absent,
    }
}
