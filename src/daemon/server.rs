//! The daemon's side of the socket.

use crate::languages;
use crate::sys::fs::Lock;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{LocalBoxFuture, Shared, WeakShared};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Mutex, broadcast};
use tokio::time::{Instant, interval};

use super::protocol::{self, Call, Reply, Status, receive, send};
use crate::gates::{LocalMeasurer, MeasureRequest, Measurer};
use crate::model::{Hash, Measurement, Progress};
use crate::project::Context;
use crate::sys;
use crate::sys::fs::Stamp;

const IDLE: Duration = Duration::from_secs(15 * 60);
const KEPT_FOR: Duration = Duration::from_secs(5 * 60);
/// How often it looks whether it is still wanted.
const HEARTBEAT: Duration = Duration::from_secs(2);

/// `None` after an error, which the caller will meet for itself.
type Job = LocalBoxFuture<'static, Option<Rc<Measurement>>>;

struct Daemon {
    local: LocalMeasurer,
    build: Hash,
    started_at: jiff::Timestamp,
    /// Measurements take turns, each in its caller's environment.
    turn: Mutex<()>,
    running: RefCell<BTreeMap<Hash, WeakShared<Job>>>,
    /// The measurement that a hook had to leave, for one use.
    kept: RefCell<Option<(Hash, Rc<Measurement>)>>,
    events: broadcast::Sender<Progress>,
    measurements: Cell<u64>,
}

/// What the daemon does after a caller.
#[derive(PartialEq)]
enum Next {
    Serve,
    Exit,
}

/// Serves the socket that is its standard input.
pub async fn serve(cx: &Context) -> io::Result<()> {
    let listener =
        std::os::unix::net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    listener.local_addr()?;
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    let socket = protocol::socket(cx)?;
    let pid_lock = Lock::wait(&protocol::pid_file(cx)?).await?;
    let identity = || [&cx.root, &socket].map(|path| Stamp::of(path).map(|stamp| stamp.inode));
    let own = identity();
    let daemon = Rc::new(Daemon {
        local: LocalMeasurer::default(),
        build: sys::build(),
        started_at: sys::now(),
        turn: Mutex::new(()),
        running: RefCell::default(),
        kept: RefCell::default(),
        events: broadcast::channel(256).0,
        measurements: Cell::new(0),
    });
    tracing::info!(target: "moai_loop::daemon", "started for {}", cx.root);
    let mut callers = FuturesUnordered::new();
    let mut heartbeat = interval(HEARTBEAT);
    let mut last_call = Instant::now();
    let last_caller = loop {
        tokio::select! {
            accepted = listener.accept() => callers.push(attend(daemon.clone(), accepted?.0)),
            Some((next, stream)) = callers.next() => match next {
                Next::Exit => break Some(stream),
                Next::Serve => last_call = Instant::now(),
            },
            _ = heartbeat.tick() => {
                daemon.kept.borrow_mut().take_if(|_| last_call.elapsed() > KEPT_FOR);
                if identity() != own || (callers.is_empty() && last_call.elapsed() > IDLE) {
                    break None;
                }
            }
        }
    };
    if identity()[1] == own[1] {
        _ = std::fs::remove_file(&socket);
    }
    // The caller takes the end of its connection to mean that every tool has ended.
    drop((callers, daemon, pid_lock));
    tracing::info!(target: "moai_loop::daemon", "ended for {}", cx.root);
    drop(last_caller);
    Ok(())
}

async fn attend(daemon: Rc<Daemon>, mut stream: UnixStream) -> (Next, UnixStream) {
    let (input, mut output) = stream.split();
    let mut input = BufReader::new(input).lines();
    let next = match receive(&mut input).await {
        Some(Call::Measure { build, root, request, environment }) if build == daemon.build => {
            let sender = daemon.events.clone();
            let cx = Context::new(&root, environment.into_iter().collect())
                .with_progress(move |progress| _ = sender.send(progress));
            let key =
                Hash::of(format!("{root} {request:?} {}", languages::tool_variables(&cx.env)));
            let mut events = daemon.events.subscribe();
            let mut job = daemon.join(key, &cx, &request);
            let mut has_left = false;
            let mut heartbeat = interval(HEARTBEAT / 2);
            let mut is_guest = job.strong_count() > Some(1);
            loop {
                tokio::select! {
                                    biased;
                                    Ok(event) = events.recv() => drop(send(&mut output, &Reply::<()>::Progress(event)).await),
                                    result = &mut job => {
                                        // A data file may have changed between its start and this call.
                                        if std::mem::take(&mut is_guest) && let Some(shared) = &result && !daemon.local.is_current(&cx, &request, shared).await {
                                            job = daemon.join(key, &cx, &request);
                                            continue;
                                        }
                                        let is_unclaimed = has_left && job.strong_count() <= Some(1);
                                        let kept = if is_unclaimed { result.clone() } else { None };
                                        daemon.kept.replace(kept.map(|measurement| (key, measurement)));
                                        if let Some(measurement) = result {
                                            _ = send(&mut output, &Reply::Measured(measurement)).await;
                                        }
                                        break Next::Serve;
                                    }
                                    _ = heartbeat.tick(), if !has_left => drop(send(&mut output, &Reply::<()>::Alive).await),
                call = receive(&mut input), if !has_left => match call {
                                        Some(Call::Leave) => has_left = true,
                                        // Interrupted: nothing may be left running, unless others wait for it.
                                        _ if daemon.waiting() > 1 => break Next::Serve,
                                        _ => break Next::Exit,
                                    },
                                }
            }
        }
        Some(call @ (Call::Status | Call::Stop)) => {
            _ = send(&mut output, &Reply::<()>::Status(daemon.status())).await;
            if matches!(call, Call::Stop) { Next::Exit } else { Next::Serve }
        }
        _ => Next::Exit,
    };
    (next, stream)
}

impl Daemon {
    /// Callers that ask for the same thing at the same time share one measurement.
    fn join(self: &Rc<Self>, key: Hash, cx: &Context, request: &MeasureRequest) -> Shared<Job> {
        let mut running = self.running.borrow_mut();
        running.retain(|_, job| job.upgrade().is_some_and(|job| job.peek().is_none()));
        if let Some(job) = running.get(&key).and_then(WeakShared::upgrade) {
            return job;
        }
        let daemon = self.clone();
        let request = request.clone();
        let cx = cx.clone();
        let job = async move {
            let _turn = daemon.turn.lock().await;

            if let Some((_, kept)) = daemon.kept.take().filter(|(known, _)| *known == key)
                && daemon.local.is_current(&cx, &request, &kept).await
            {
                return Some(kept);
            }
            daemon.measurements.update(|count| count + 1);
            match daemon.local.measure(&cx, &request).await {
                Ok(measurement) => Some(Rc::new(measurement)),
                Err(error) => {
                    // The log masks only the secrets that the daemon itself was started with.
                    let error = cx.env.secrets().mask(&error.to_string());
                    tracing::error!(target: "moai_loop::daemon", "{error}");
                    None
                }
            }
        };
        let job = job.boxed_local().shared();
        running.extend(job.downgrade().map(|weak| (key, weak)));
        job
    }

    fn waiting(&self) -> usize {
        self.events.receiver_count()
    }

    fn status(&self) -> Status {
        Status {
            pid: std::process::id(),
            started_at: self.started_at,
            servers: self.local.servers(),
            callers: self.waiting(),
            measurements: self.measurements.get(),
        }
    }
}
