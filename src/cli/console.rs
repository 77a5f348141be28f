//! The report goes to standard output, alone. Progress and notices go to standard error.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use serde_json::Value;

use crate::args::Format;
use crate::model::{Error, LoopSummary, Progress};
use crate::render::{self, Audience};
use crate::runtime::RoundOutcome;
use crate::sys::secrets;
use crate::text;

pub struct Console {
    format: Format,
    /// Draws nothing unless standard error is a terminal.
    spinners: MultiProgress,
    running: RefCell<BTreeMap<String, (Instant, ProgressBar)>>,
}

impl Console {
    pub fn new(format: Format) -> Self {
        Self { format, spinners: MultiProgress::new(), running: RefCell::default() }
    }

    /// Whether only ids are wanted.
    pub fn is_quiet(&self) -> bool {
        self.format == Format::Quiet
    }

    pub fn progress(&self, event: Progress) {
        match event {
            Progress::Started { task } => {
                let style =
                    ProgressStyle::with_template("{spinner} {elapsed:>3} {prefix}  {wide_msg}")
                        .unwrap_or_else(|_| ProgressStyle::default_spinner());
                let spinner = self
                    .spinners
                    .add(ProgressBar::new_spinner().with_style(style).with_prefix(task.clone()));
                if !self.spinners.is_hidden() {
                    spinner.enable_steady_tick(Duration::from_millis(100));
                }
                self.running.borrow_mut().insert(task, (Instant::now(), spinner));
            }
            Progress::Finished { task, result } => {
                if let Some((started, spinner)) = self.running.borrow_mut().remove(&task) {
                    spinner.finish_and_clear();
                    self.note(&format!(
                        "{task}: {result} ({:.1}s)",
                        started.elapsed().as_secs_f64()
                    ));
                }
            }
            Progress::Updated { task, status } => {
                if let Some((_, spinner)) = self.running.borrow().get(&task) {
                    spinner.set_message(text::plain(&status).replace('\n', " "));
                }
            }
            Progress::Note(note) => self.note(&note),
            Progress::AgentLine(line) => self.note(&format!("| {}", text::clip(&line, 2000))),
        }
    }

    pub fn stop_drawing(&self) {
        self.spinners.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }

    pub fn note(&self, note: &str) {
        let line = render::escape_markers(&text::plain(&secrets::known().mask(note))) + "\n";
        self.spinners.suspend(|| _ = std::io::stderr().write_all(line.as_bytes()));
    }

    pub fn notes(&self, notes: &[String]) {
        notes.iter().for_each(|note| self.note(note));
    }

    /// Prints one of the two forms. `piped` is the look of text that no person is watching.
    pub fn report(
        &self,
        piped: Audience,
        text: impl FnOnce(Audience) -> String,
        json: impl FnOnce() -> Value,
    ) {
        self.running.take().into_values().for_each(|(_, spinner)| spinner.finish_and_clear());
        let report = match self.format {
            Format::Json => render::json::text(&json()),
            Format::Text | Format::Quiet if std::io::stdout().is_terminal() => {
                text(Audience::Terminal)
            }
            Format::Text | Format::Quiet => text(piped),
        };
        // A reader that has gone away changes nothing about the verdict.
        if let Err(error) = anstream::stdout().write_all(report.as_bytes())
            && error.kind() != std::io::ErrorKind::BrokenPipe
        {
            self.note(&format!("warning: the report could not be printed: {error}"));
        }
    }

    pub fn round(&self, outcome: &RoundOutcome) {
        self.notes(&outcome.notices);
        self.report(
            Audience::Agent,
            |audience| render::round(outcome.view(), audience),
            || render::json::round(Some(outcome.view())),
        );
    }

    /// Ahead of a report that replaces the last.
    pub fn clear(&self) {
        if self.format == Format::Text && std::io::stdout().is_terminal() {
            _ = write!(std::io::stdout(), "\x1b[H\x1b[2J");
        }
    }

    pub fn no_loop(&self) {
        self.report(
            Audience::Agent,
            |_| "No loop is active.\n".into(),
            || render::json::round(None),
        );
    }
}

/// Asks which loop is meant, if a person is there to answer.
pub fn choose_loop(loops: &[LoopSummary]) -> Option<String> {
    if !(std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) {
        return None;
    }
    let row = |(index, state): (usize, &LoopSummary)| {
        vec![(index + 1).to_string(), state.id.clone(), state.status.into(), state.topic.clone()]
    };
    let table = render::table(
        &["", "LOOP", "STATUS", "TASK"],
        loops.iter().enumerate().map(row).collect(),
        Audience::Terminal,
    );
    _ = write!(anstream::stderr(), "{table}Which loop? [1-{}] ", loops.len());
    let answer = std::io::stdin().lines().next()?.ok()?;
    let by_number =
        answer.trim().parse::<usize>().ok().and_then(|number| loops.get(number.checked_sub(1)?));
    by_number.or(loops.iter().find(|state| state.id == answer.trim())).map(|state| state.id.clone())
}

/// Prints an error on standard error. Under `--format json` it is also the report.
pub fn show_error(error: &Error, format: Format) {
    let mut error = error.clone();
    secrets::redact(&mut error.cause);
    secrets::redact(&mut error.remedy);
    let style = AnsiColor::Red.on_default().bold();
    _ = writeln!(
        anstream::stderr(),
        "{style}error:{style:#} {}",
        render::escape_markers(&error.to_string())
    );
    if format == Format::Json {
        _ = std::io::stdout()
            .write_all(render::json::text(&render::json::error(&error)).as_bytes());
    }
}
