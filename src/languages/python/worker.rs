//! A process that keeps pytest loaded between runs. `moai_loop_worker.py` is its other half.

use std::cell::Cell;

use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::model::{Hash, Measured};
use crate::sys::Tail;
use crate::sys::fs::{self, Scratch};
use crate::sys::process::{Command, Group, Output, ProcessError};

/// The worker of one package. It is started when it is first needed, and ended when this is dropped.
#[derive(Default)]
pub struct Worker {
    scratch: Cell<Option<Rc<Scratch>>>,
    /// With a digest of how it was started. It is taken out while it works, so a run that is
    /// cancelled ends it.
    idle: Cell<Option<(Hash, Group)>>,
}

impl Worker {
    /// The folder that all its runs share, since its variables name that.
    pub fn scratch(&self) -> Measured<Rc<Scratch>> {
        let scratch = match self.scratch.take() {
            Some(scratch) if scratch.exists() => scratch,
            _ => Rc::new(Scratch::new()?),
        };
        self.scratch.set(Some(scratch.clone()));
        Ok(scratch)
    }

    /// Runs pytest as `interpreter` would. Returns `None` if the worker has gone, or is out of date.
    pub async fn run(
        &self,
        interpreter: Command,
        arguments: &[String],
        timeout: Duration,
    ) -> Option<Result<Output, ProcessError>> {
        let started = Instant::now();
        let scratch = self.scratch().ok()?;
        let setup = Hash::of(format!("{interpreter:?}"));
        let mut process = match self.idle.take() {
            Some((known, process)) if known == setup => process,
            _ => {
                let script = include_str!("moai_loop_worker.py");
                fs_err::write(scratch.join("moai_loop_worker.py"), script).ok()?;
                interpreter.args(["-m", "moai_loop_worker"]).spawn().ok()?
            }
        };
        let printed = scratch.join("output");
        let request = format!("{}\n", serde_json::json!([arguments, printed]));
        process.child.stdin.as_mut()?.write_all(request.as_bytes()).await.ok()?;
        let mut answers = BufReader::new(process.child.stdout.as_mut()?).lines();
        let answer = tokio::time::timeout(timeout, answers.next_line()).await;
        let mut tail = Tail::default();
        tail.push(&fs::read(&printed).unwrap_or_default());
        let tail = tail.text();
        let Ok(answer) = answer else {
            let seconds = timeout.as_secs();
            return Some(Err(ProcessError::TimedOut { program: "pytest".into(), seconds, tail }));
        };
        let status = answer.ok()??.parse().ok()?;
        self.idle.set(Some((setup, process)));

        let milliseconds = started.elapsed().as_millis();
        tracing::info!(target: "moai_loop::command", "pytest's worker ended a run after {milliseconds} ms");
        Some(Ok(Output::of_wait_status(status, tail)))
    }
}
