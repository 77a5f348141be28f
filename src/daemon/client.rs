use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use camino::Utf8Path;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::{Instant, timeout, timeout_at};

use super::protocol::{self, Call, Reply, Status, receive, send};
use crate::gates::{self, LocalMeasurer, MeasureRequest, Measurer};
use crate::model::{Measurement, Progress};
use crate::runtime::EngineError;
use crate::sys::fs::Lock;
use crate::sys::{self, env, process};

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
    /// When a hook has to answer.
    deadline: Option<Instant>,
    local: LocalMeasurer,
}

impl DaemonMeasurer {
    pub fn new(start: Start, deadline: Option<Instant>) -> Self {
        Self { start, deadline, local: LocalMeasurer::default() }
    }

    /// `None` if there is no daemon, or it went away.
    async fn ask(
        &self,
        request: &MeasureRequest,
        progress: Progress<'_>,
    ) -> Option<Result<Measurement, EngineError>> {
        let stream = connect(&request.root, self.start).ok()?;
        let mut farewell =
            HangUpOnDrop(stream.as_fd().try_clone_to_owned().ok().map(UnixStream::from));
        let (input, mut output) = stream.into_split();
        let call = Call::Measure {
            build: sys::build(),
            request: Box::new(request.clone()),
            environment: env::all(),
        };
        send(&mut output, &call).await.ok()?;
        let mut input = BufReader::new(input).lines();
        let answer = async {
            loop {
                match receive(&mut input).await? {
                    Reply::Event(event) => progress(event),
                    Reply::Measured(measurement) => return Some(measurement),
                    Reply::Status(_) => return None,
                }
            }
        };
        let answer = self.in_time(answer).await;
        if answer.is_err() {
            _ = send(&mut output, &Call::Leave).await;
        }
        farewell.0 = None;
        answer.transpose()
    }
}

impl Measurer for DaemonMeasurer {
    async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T, EngineError> {
        match self.deadline {
            Some(deadline) => {
                timeout_at(deadline, work).await.map_err(|_| EngineError::StillMeasuring)
            }
            None => Ok(work.await),
        }
    }

    async fn measure(
        &self,
        request: &MeasureRequest,
        progress: Progress<'_>,
    ) -> Result<Measurement, EngineError> {
        gates::refuse_reentry(&request.root)?;
        let is_wanted = request.tool_settings.daemon
            && env::flag("MOAI_LOOP_DAEMON") != Some(false)
            && !request.is_cold;
        // The second try is for a daemon of another build, which has just made way.
        for _ in (0..2).filter(|_| is_wanted) {
            if let Some(answer) = self.ask(request, progress).await {
                return answer;
            }
        }
        self.in_time(self.local.measure(request, progress)).await?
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
fn connect(root: &Utf8Path, start: Start) -> io::Result<tokio::net::UnixStream> {
    let socket = protocol::socket(root)?;
    let _lock = Lock::take(&socket.with_extension("lock"))?;
    let stream = UnixStream::connect(&socket).or_else(|error| {
        if start == Start::Never {
            return Err(error);
        }
        _ = std::fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket)?;
        std::fs::set_permissions(&socket, std::fs::Permissions::from_mode(0o600))?;
        process::detach_self(&["-C", root.as_str(), "daemon", "serve"], listener.into())?;
        UnixStream::connect(&socket)
    })?;
    stream.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(stream)
}

pub async fn status(root: &Utf8Path) -> Option<Status> {
    call(root, Call::Status).await
}

/// Returns once its servers have ended.
pub async fn stop(root: &Utf8Path) -> Option<Status> {
    call(root, Call::Stop).await
}

async fn call(root: &Utf8Path, call: Call) -> Option<Status> {
    let (input, mut output) = connect(root, Start::Never).ok()?.into_split();
    send(&mut output, &call).await.ok()?;
    let mut input = BufReader::new(input).lines();
    let Reply::<()>::Status(status) = timeout(PATIENCE, receive(&mut input)).await.ok()?? else {
        return None;
    };
    _ = timeout(PATIENCE, input.next_line()).await;
    Some(status)
}
