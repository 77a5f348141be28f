//! The one place that starts processes: each in its own group, with its pipes drained, its output
//! bounded and a deadline.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::env::Env;
use super::group::Shutdown;
use super::output::{Lines, Tail};
use super::terminal;
use crate::text;

pub use super::group::{Group, kill_family};
pub use super::outcome::{Output, ProcessError, ending};
pub use super::output::drain;

const QUERY_TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_LOGGED_ARGUMENT: usize = 200;
const MAX_STDOUT: usize = 256 << 20;
/// How long to keep reading a pipe that a process which left the group still holds open.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

/// The start of the name of a variable that marks a process, and everything that it starts.
const MARK: &str = "MOAI_LOOP_TETHER_";
/// A script that ends a process group when its own input closes, which happens when its parent
/// dies. It then touches the file that it was given, to show when that was.
const WATCHDOG: &str = r#"read -r _; kill -s TERM -- -$0; touch -c "$1"
if kill -0 -- -$0; then sleep 0.2; touch -c "$1"; sleep 0.8; kill -s KILL -- -$0; fi"#;

/// A git hook sets these. They would point any git that a child runs at the wrong repository.
const GIT_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

#[derive(Clone, Debug)]
pub struct Command {
    env: Env,
    program: String,
    args: Vec<String>,
    dir: Utf8PathBuf,
    bins: Vec<Utf8PathBuf>,
    vars: BTreeMap<String, String>,
    input: Option<Vec<u8>>,
    timeout: Duration,
    mark: Option<String>,
    /// Whether it is ended along with this process.
    is_watched: bool,
    heartbeat: Option<Utf8PathBuf>,
    shutdown: Shutdown,
}

#[derive(Clone, Copy)]
pub enum Stream {
    Out,
    Err,
}

impl Command {
    pub fn new(env: &Env, program: impl Into<String>, dir: &Utf8Path) -> Self {
        Self {
            env: env.clone(),
            program: program.into(),
            args: Vec::new(),
            dir: dir.to_owned(),
            bins: Vec::new(),
            vars: BTreeMap::new(),
            input: None,
            timeout: QUERY_TIMEOUT,
            mark: None,
            is_watched: false,
            heartbeat: None,
            shutdown: Shutdown::Prompt,
        }
    }

    pub fn shell(env: &Env, script: &str, dir: &Utf8Path) -> Self {
        Self::new(env, "/bin/sh", dir).args(["-c", script])
    }

    /// Has these folders searched for programs before `PATH`.
    pub fn search_first(mut self, dirs: Vec<Utf8PathBuf>) -> Self {
        self.bins = dirs;
        self
    }

    pub fn arg(self, arg: impl AsRef<str>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn var(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.vars.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    pub fn vars<'a>(self, vars: impl IntoIterator<Item = (&'a String, &'a String)>) -> Self {
        vars.into_iter().fold(self, |command, (name, value)| command.var(name, value))
    }

    pub fn dir(self, dir: &Utf8Path) -> Self {
        Self { dir: dir.to_owned(), ..self }
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn first_on_path(mut self, dir: Utf8PathBuf) -> Self {
        self.bins.insert(0, dir);
        self
    }

    /// For a process that edits files. It is ended even if this process is killed outright, and so
    /// is everything that it starts. The file `heartbeat` is touched then.
    pub fn killed_with_parent(self, heartbeat: Option<&Utf8Path>) -> Self {
        Self { is_watched: true, heartbeat: heartbeat.map(Utf8Path::to_owned), ..self.marked() }
    }

    /// For a command that runs the user's own hooks, or may ask for a passphrase. It gets the terminal
    /// if a person is there, is interrupted gently, and may leave processes running when it exits.
    pub fn as_if_typed(self) -> Self {
        if terminal::is_in_foreground() {
            Self { shutdown: Shutdown::PatientAtTerminal, ..self.marked() }
        } else {
            Self { shutdown: Shutdown::Patient, ..self }
        }
    }

    fn marked(self) -> Self {
        let mark = format!("{MARK}{}_{}", std::process::id(), super::now().as_nanosecond());
        Self { mark: Some(format!("{mark}=1")), ..self }.var(mark, "1")
    }

    /// Where the program is. Finding it does not show that it works.
    pub fn find(&self) -> Option<std::path::PathBuf> {
        which::which_in(&self.program, Some(self.search_path()), &self.dir).ok()
    }

    fn search_path(&self) -> String {
        let own = self.bins.iter().map(Utf8PathBuf::to_string);
        own.chain(self.env.var("PATH").map(str::to_owned)).collect::<Vec<_>>().join(":")
    }

    /// Runs to the end, keeping standard output.
    pub async fn run(&self) -> Result<Output, ProcessError> {
        let (output, bytes) = self.run_for_bytes().await?;
        Ok(Output { stdout: String::from_utf8_lossy(&bytes).into_owned(), ..output })
    }

    /// Like `run`, and returns standard output apart, as it was written.
    pub async fn run_for_bytes(&self) -> Result<(Output, Vec<u8>), ProcessError> {
        let mut group = self.start(self.stdin(), Stdio::piped(), Stdio::piped())?;
        let pipes = group.child.stdout.take().zip(group.child.stderr.take());
        let mut stdout = Vec::new();
        let mut tail = Tail::default();
        let reading = async {
            let Some((out, err)) = pipes else { return };
            let keep = |bytes: &[u8]| {
                if stdout.len() <= MAX_STDOUT {
                    stdout.extend_from_slice(bytes);
                }
            };
            tokio::join!(drain(out, keep), drain(err, |bytes| tail.push(bytes)));
        };
        let status = self.supervise(group, reading).await;
        if stdout.len() > MAX_STDOUT {
            return Err(ProcessError::Flooded(self.name()));
        }
        Ok((self.finish(status, &tail)?, stdout))
    }

    /// Runs to the end, handing over each line of either stream in the order written.
    pub async fn stream(&self, mut on_line: impl FnMut(&str)) -> Result<Output, ProcessError> {
        let pipe = || {
            let (reader, writer) = io::pipe()?;
            let reader = tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())?;
            Ok((reader, writer.try_clone()?, writer))
        };
        let (reader, stdout, stderr) = pipe().map_err(|source| self.start_error(source))?;
        let group = self.start(self.stdin(), stdout.into(), stderr.into())?;
        let mut lines = Lines::default();
        let mut tail = Tail::default();
        let reading = drain(reader, |bytes| {
            tail.push(bytes);
            lines.push(bytes, &mut on_line);
        });
        let status = self.supervise(group, reading).await;
        lines.flush(&mut on_line);
        self.finish(status, &tail)
    }

    /// Like `stream`, and tells which stream each line came from.
    pub async fn follow(&self, on_line: impl FnMut(Stream, &str)) -> Result<Output, ProcessError> {
        let mut group = self.start(self.stdin(), Stdio::piped(), Stdio::piped())?;
        let pipes = group.child.stdout.take().zip(group.child.stderr.take());
        let on_line = std::cell::RefCell::new(on_line);
        let mut on_out = |line: &str| on_line.borrow_mut()(Stream::Out, line);
        let mut on_err = |line: &str| on_line.borrow_mut()(Stream::Err, line);
        let mut out_lines = Lines::default();
        let mut err_lines = Lines::default();
        let mut tail = Tail::default();
        let reading = async {
            let Some((out, err)) = pipes else { return };
            let read_err = |bytes: &[u8]| {
                tail.push(bytes);
                err_lines.push(bytes, &mut on_err);
            };
            tokio::join!(
                drain(out, |bytes| out_lines.push(bytes, &mut on_out)),
                drain(err, read_err)
            );
        };
        let status = self.supervise(group, reading).await;
        out_lines.flush(&mut on_out);
        err_lines.flush(&mut on_err);
        self.finish(status, &tail)
    }

    /// Starts a server. The caller drains its pipes and keeps its deadlines.
    pub fn spawn(&self) -> Result<Group, ProcessError> {
        let group = self.start(Stdio::piped(), Stdio::piped(), Stdio::piped())?;
        self.log(format_args!("started"));
        Ok(group)
    }

    fn stdin(&self) -> Stdio {
        if self.input.is_some() { Stdio::piped() } else { Stdio::null() }
    }

    fn start(&self, stdin: Stdio, stdout: Stdio, stderr: Stdio) -> Result<Group, ProcessError> {
        let Some(program) = self.find() else {
            self.log(format_args!("was not found"));
            return Err(ProcessError::NotFound(self.program.clone()));
        };
        let mut command = tokio::process::Command::new(program);
        command.env_clear().envs(self.env.all());
        for name in GIT_VARIABLES {
            command.env_remove(name);
        }
        command.env("PATH", self.search_path()).env("PWD", &self.dir).envs(&self.vars);
        command.args(&self.args).current_dir(&self.dir);
        if self.shutdown != Shutdown::PatientAtTerminal {
            command.process_group(0);
        }
        let child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn();
        let mut group = child.map(Group::new).map_err(|source| self.start_error(source))?;
        group.mark.clone_from(&self.mark);
        group.shutdown = self.shutdown;
        if self.is_watched
            && let Some(leader) = group.child.id()
        {
            let heartbeat = self.heartbeat.clone().unwrap_or_default();
            let mut watchdog = tokio::process::Command::new("/bin/sh");
            watchdog
                .args(["-c", WATCHDOG, &leader.to_string(), heartbeat.as_str()])
                .process_group(0);
            watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            group.watchdog = watchdog.spawn().ok();
        }
        Ok(group)
    }

    /// Feeds and reads the process until it exits. `None` means that the deadline came first.
    async fn supervise(
        &self,
        mut group: Group,
        reading: impl Future<Output = ()>,
    ) -> Option<io::Result<ExitStatus>> {
        let mut entry =
            LogEntry { command: self, started: Instant::now(), ending: "was stopped".into() };
        let stdin = group.child.stdin.take();
        let feeding = async {
            if let (Some(mut stdin), Some(input)) = (stdin, &self.input) {
                _ = stdin.write_all(input).await;
            }
        };
        let mut pipes = std::pin::pin!(async { _ = tokio::join!(feeding, reading) });
        let mut exit = Box::pin(timeout(self.timeout, group.wait()));
        let (status, drained) = tokio::select! {
            status = &mut exit => (status, false),
            () = &mut pipes => ((&mut exit).await, true),
        };
        drop(exit);
        entry.ending = match &status {
            Ok(Ok(status)) => ending(*status),
            Ok(Err(error)) => format!("failed ({error})"),
            Err(_) => "timed out".into(),
        };
        drop(entry);
        if self.shutdown != Shutdown::Prompt && matches!(status, Ok(Ok(_))) {
            // What is left may be an agent that holds the user's key, or a hook's job in the background.
            group.leader = None;
        }
        group.shut_down().await;
        if !drained {
            _ = timeout(LAST_OUTPUT, pipes).await;
        }
        status.ok()
    }

    fn finish(
        &self,
        status: Option<io::Result<ExitStatus>>,
        tail: &Tail,
    ) -> Result<Output, ProcessError> {
        let tail = tail.text();
        match status {
            Some(Ok(status)) => Ok(Output { status, stdout: String::new(), tail }),
            Some(Err(source)) if source.kind() == io::ErrorKind::WouldBlock => {
                Err(ProcessError::WantsTerminal(self.name()))
            }
            Some(Err(source)) => Err(self.start_error(source)),
            None => {
                let seconds = self.timeout.as_secs();
                Err(ProcessError::TimedOut { program: self.name(), seconds, tail })
            }
        }
    }

    fn start_error(&self, source: io::Error) -> ProcessError {
        ProcessError::Start { program: self.name(), source }
    }

    fn log(&self, what: std::fmt::Arguments) {
        tracing::info!(target: "moai_loop::command", "`{}` in {} {what}", self.line(), self.dir);
    }

    /// The command on one line. A daemon's callers each have secrets of their own, so those are
    /// masked here.
    fn line(&self) -> String {
        let secrets = self.env.secrets();
        let mut line = self.program.clone();
        for arg in &self.args {
            let one_line = secrets.mask(arg).replace('\n', " ");
            line +=
                &format!(" {}", text::shell_word(&text::clip(&one_line, LONGEST_LOGGED_ARGUMENT)));
        }
        line
    }

    /// What a person would call this command: `cargo test`, `pytest`, or a shell script's text.
    fn name(&self) -> String {
        let program = self.program.rsplit('/').next().unwrap_or_default();
        match self.args.as_slice() {
            [flag, target, ..] if flag == "-m" || program == "sh" => text::clip(target, 80).into(),
            [word, ..] if word.starts_with(char::is_alphabetic) => format!("{program} {word}"),
            _ => program.to_owned(),
        }
    }
}

/// Logs a command when it is dropped, so that one which is cancelled is logged too.
struct LogEntry<'a> {
    command: &'a Command,
    started: Instant,
    ending: String,
}

impl Drop for LogEntry<'_> {
    fn drop(&mut self) {
        self.command.log(format_args!(
            "{} after {} ms",
            self.ending,
            self.started.elapsed().as_millis()
        ));
    }
}

/// Starts this program again, to outlive its caller and hold none of its pipes.
pub fn detach_self(args: &[&str], input: OwnedFd) -> io::Result<()> {
    let mut command = std::process::Command::new(std::env::current_exe()?);
    for (name, _) in Env::of_process().texts().filter(|(name, _)| name.starts_with(MARK)) {
        command.env_remove(name);
    }
    command.args(args).current_dir("/").process_group(0);
    command.stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}
