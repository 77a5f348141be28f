//! The debug log: each command with its exit and time, each cache miss and each transition of a
//! loop. Code anywhere writes to it with `tracing::info!`, and secrets are masked here.

use std::io::{self, Write};

use camino::{Utf8Path, Utf8PathBuf};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::FormatTime;
use tracing_subscriber::prelude::*;

use super::env::Env;
use crate::model::Error;
use crate::sys::secrets;

const VARIABLE: &str = "MOAI_LOOP_LOG";

/// When the file is this large it replaces the one older file, so the log holds at most twice this.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// What is logged.
pub struct Filter(Targets);

impl Filter {
    pub fn everything() -> Self {
        Self(Targets::new().with_default(LevelFilter::TRACE))
    }

    /// Reads `MOAI_LOOP_LOG`. Returns `None` if it is not set.
    pub fn from_env(env: &Env) -> Result<Option<Self>, Error> {
        let Some(text) = env.var(VARIABLE) else { return Ok(None) };
        let parsed = match env.flag(VARIABLE) {
            Some(true) => Ok(Self::everything().0),
            Some(false) => Ok(Targets::new()),
            None => text.parse::<Targets>(),
        };
        match parsed {
            // Any word parses as the name of a part, and then nothing would be logged.
            Ok(targets) if targets.iter().all(|(part, _)| part.starts_with("moai_loop")) => {
                Ok(Some(Self(targets)))
            }
            _ => Err(Error::usage(
                format!("${VARIABLE} is `{text}`"),
                "Set it to debug, to off, or to one part such as moai_loop::command",
            )),
        }
    }

    pub fn is_off(&self) -> bool {
        let mut levels = self.0.iter().map(|(_, level)| level).chain(self.0.default_level());
        levels.all(|level| level == LevelFilter::OFF)
    }
}

#[derive(Clone)]
pub enum Destination {
    Stderr,
    File(Utf8PathBuf),
}

/// The file that hooks and daemons log to. They have no terminal, and all of a user's share it.
pub fn file(env: &Env) -> io::Result<Utf8PathBuf> {
    Ok(env.cache_dir("log".into())?.join("moai-loop.log"))
}

/// Starts the log for this process. A second call does nothing.
pub fn start(filter: Filter, destination: Destination) {
    let lines = tracing_subscriber::fmt::layer()
        .with_timer(TimeAndProcess)
        .with_level(false)
        .with_writer(move || destination.clone());
    _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(lines.with_filter(filter.0)),
    );
}

struct TimeAndProcess;

impl FormatTime for TimeAndProcess {
    fn format_time(&self, writer: &mut Writer<'_>) -> std::fmt::Result {
        write!(writer, "{:.3} [{}]", super::now(), std::process::id())
    }
}

impl Write for Destination {
    /// Each call has one whole line. A log that cannot be written must not stop the work.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = secrets::known().mask(&String::from_utf8_lossy(bytes));
        _ = match self {
            Self::Stderr => io::stderr().write_all(line.as_bytes()),
            Self::File(path) => append(path, &line),
        };
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The file is opened for each line, because another process may have replaced it.
fn append(path: &Utf8Path, line: &str) -> io::Result<()> {
    if path.metadata().is_ok_and(|file| file.len() >= MAX_FILE_BYTES) {
        _ = std::fs::rename(path, format!("{path}.1"));
    }
    std::fs::File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::sys::fs::{self, Scratch};

    #[rstest]
    #[case("debug", Some(true))]
    #[case("1", Some(true))]
    #[case("moai_loop::command", Some(true))]
    #[case("moai_loop=debug", Some(true))]
    #[case("off", Some(false))]
    #[case("0", Some(false))]
    #[case("verbose", None)]
    #[case("moai_loop=loud", None)]
    fn the_variable_turns_the_log_on_or_off_or_is_refused(
        #[case] value: &str,
        #[case] is_on: Option<bool>,
    ) {
        let filter = Filter::from_env(&Env::from_iter([(VARIABLE, value)]));
        assert_eq!(filter.ok().map(|filter| !filter.unwrap().is_off()), is_on);
    }

    #[test]
    fn the_log_is_bounded_and_keeps_the_newest_lines() {
        let dir = Scratch::new().unwrap();
        let path = dir.join("log");
        let line = "x".repeat(100_000);
        for _ in 0..50 {
            append(&path, &line).unwrap();
        }
        append(&path, "the last").unwrap();
        let total: u64 = fs::children(&dir).iter().map(|file| file.metadata().unwrap().len()).sum();
        assert!(total <= 2 * (MAX_FILE_BYTES + line.len() as u64));
        assert!(fs::read_text(&path).unwrap().ends_with("the last"));
    }
}
