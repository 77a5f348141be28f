//! One turn of an agent that moai-loop starts.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

use super::sandbox;
use super::transcript::Transcript;
use crate::config::backend::Backend;
use crate::model::{AgentRun, Error, Progress, RunEnd};
use crate::project::Context;
use crate::sys::process::{Output, ProcessError, Stream};
use crate::sys::{self, fs};
use crate::text;

/// How long to wait after a signal has ended the agent. The same signal may be on its way to this
/// process, and then the turn was interrupted and did not fail.
const SIGNAL_DELAY: Duration = Duration::from_millis(500);
/// A client that has given its result, and is silent for this long, is taken to hang.
const AFTER_RESULT: Duration = Duration::from_secs(20);
const LOG_BYTES: usize = 64 << 20;
const SAID_CHARACTERS: usize = 300;

pub struct AgentInvocation<'a> {
    pub backend: &'a Backend,
    pub command_line: Vec<String>,
    pub prompt: &'a str,

    pub vars: BTreeMap<String, String>,

    pub timeout: Duration,
    pub log: &'a Utf8Path,
    /// A file to touch if moai-loop is killed, once the agent has been ended.
    pub heartbeat: Option<&'a Utf8Path>,
    pub is_sandboxed: bool,
}

pub fn check_installed(cx: &Context, backend: &Backend) -> Result<(), Error> {
    let program = backend.command.first().unwrap_or(&backend.name);
    match cx.command(program).find() {
        Some(_) => Ok(()),
        None => Err(Error::not_found(
            format!("`{program}` was not found"),
            "Install it or put it on PATH, or name another agent",
        )),
    }
}

pub async fn run(
    cx: &Context,
    invocation: AgentInvocation<'_>,
) -> io::Result<(AgentRun, Transcript)> {
    let AgentInvocation {
        backend, mut command_line, prompt, vars, timeout, log, heartbeat, ..
    } = invocation;
    let scratch = invocation.is_sandboxed.then(fs::Scratch::new).transpose()?;
    if let Some(scratch) = &scratch {
        command_line.splice(..0, sandbox::command_prefix(cx, backend, scratch)?);
    }
    let own_dir = scratch.as_deref().map_or_else(|| cx.cache_dir(), |dir| Ok(dir.to_owned()))?;
    let (program, args) = command_line.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = cx.command(program).args(args).vars(&vars).timeout(timeout);
    command = command.first_on_path(own_names(&own_dir)?).killed_with_parent(heartbeat);
    let client = super::client(&backend.dialect);
    for (name, value) in client.map_or(&[][..], |client| client.headless_variables()) {
        command = command.var(name, cx.env.var(name).unwrap_or(value));
    }
    if backend.takes_stdin() {
        command = command.input(prompt);
    }
    let mut file = fs_err::OpenOptions::new().append(true).create(true).open(log)?;
    let mut room = LOG_BYTES;
    let read_event = client.and_then(|client| client.event_reader());
    let transcript = RefCell::new(Transcript::new(read_event));
    transcript.borrow_mut().reply_prefix.clone_from(&backend.reply_prefix);
    let started = Instant::now();
    let last_line_at = Cell::new(started);
    let mask = |text: &str| sys::secrets::known().mask(text);
    let on_line = |stream, line: &str| {
        let shown = match stream {
            Stream::Out => {
                last_line_at.set(Instant::now());
                transcript.borrow_mut().push(line)
            }
            Stream::Err => vec![line.to_owned()],
        };
        if room > 0 {
            room = room.saturating_sub(line.len() + 1);
            _ = file.write_all(format!("{}\n", mask(line)).as_bytes());
            for line in shown {
                cx.report(Progress::AgentLine(mask(&line)));
            }
            if room == 0 {
                _ = file.write_all(
                    b"moai-loop: the log of a turn ends at 64 MB. The rest is left out.\n",
                );
            }
        }
    };
    let hanging = async {
        while !transcript.borrow().has_result || last_line_at.get().elapsed() < AFTER_RESULT {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    let outcome = tokio::select! {
        outcome = command.follow(on_line) => outcome,
        () = hanging => {
            cx.note("The agent gave its result and did not exit, so it was ended.");
            Ok(Output::of_wait_status(0, String::new()))
        }
    };
    if outcome.as_ref().is_ok_and(|output| output.status.code().is_none_or(|code| code > 128)) {
        tokio::time::sleep(SIGNAL_DELAY).await;
    }
    let transcript = transcript.into_inner();
    let end = match outcome {
        Ok(output) => {
            match transcript.end((!output.success()).then(|| output.ending()), &output.tail) {
                RunEnd::Failed(why) => RunEnd::Failed(mask(&why)),
                RunEnd::RateLimited(why) => RunEnd::RateLimited(mask(&why)),
                end => end,
            }
        }
        Err(ProcessError::TimedOut { .. }) if transcript.has_result => transcript.end(None, ""),
        Err(ProcessError::TimedOut { .. }) => RunEnd::TimedOut,
        Err(error) => RunEnd::Failed(format!("did not start: {error}")),
    };
    let run = AgentRun {
        backend: backend.name.clone(),
        hat: None,
        end,
        seconds: started.elapsed().as_secs_f64(),
        usage: transcript.usage,
        said: String::new(),
        log: log.file_name().unwrap_or_default().into(),
    };
    let own_words = mask(transcript.last_message()).replace(&mask(prompt.trim()), "");
    Ok((AgentRun { said: last_words(&own_words), ..run }, transcript))
}

fn last_words(message: &str) -> String {
    let words = text::excerpt(message).split_whitespace().collect::<Vec<_>>().join(" ");
    let backwards: String = words.chars().rev().collect();
    text::clip(&backwards, SAID_CHARACTERS).chars().rev().collect()
}

/// A folder in which this binary is both `moai-loop` and `ralph`.
fn own_names(parent: &Utf8Path) -> io::Result<Utf8PathBuf> {
    let dir = parent.join("bin");
    for name in ["moai-loop", "ralph"] {
        fs::link(&sys::own_path()?, &dir.join(name))?;
    }
    Ok(dir)
}
