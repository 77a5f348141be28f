//! The log that moai-loop has a Python test runner write, with one JSON object on each line. Tests
//! are named by pytest's node ids, such as `tests/test_a.py::TestB::test_c[1]`.

use super::shards::Seconds;
use crate::languages::reports::Reached;
use crate::model::{TestId, TestKind};
use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;

use camino::Utf8PathBuf;
use serde::Deserialize;

use crate::model::{TestCase, TestStatus};
use crate::text::{self, regex};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum LogLine {
    Planned { ids: Vec<String> },
    Started { id: String },
    Report(Report),
    Imported { modules: BTreeMap<String, Utf8PathBuf> },
    Timed { seconds: Seconds },
    Stopped,
    Finished,
}

#[derive(Deserialize)]
struct Report {
    id: String,
    phase: String,
    outcome: String,
    #[serde(default)]
    message: String,
    #[serde(default)]
    traceback: String,
}

#[derive(Debug, Default)]
pub struct TestLog {
    /// By node id. Paths are as pytest wrote them.
    pub cases: BTreeMap<String, TestCase>,
    /// The test that started last.
    pub last_started: Option<String>,
    /// Where each of the project's top-level modules was imported from.
    pub imported: Vec<(String, Utf8PathBuf)>,
    /// Whether the runner got as far as saying which tests it would run.
    pub has_plan: bool,
    /// Whether the runner left the remaining tests out after a failure, as it was allowed to.
    pub has_stopped: bool,
    /// How long each file took to load and to run.
    pub seconds: Seconds,
    finished: bool,
    planned: BTreeSet<String>,
    rerun: BTreeSet<String>,
}

impl TestLog {
    /// Stops at the first line that is not whole, which leaves the log unfinished.
    pub fn read(input: impl BufRead) -> Self {
        let mut log = Self::default();
        for event in input.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
            match event {
                LogLine::Planned { ids } => {
                    log.has_plan = true;
                    log.planned.extend(ids);
                }
                LogLine::Started { id } => log.last_started = Some(id),
                LogLine::Report(report) => log.record(report),
                LogLine::Imported { modules } => log.imported.extend(modules),
                LogLine::Timed { seconds } => log.seconds = seconds,
                LogLine::Stopped => log.has_stopped = true,
                LogLine::Finished => log.finished = true,
            }
        }
        log
    }

    pub fn reached(&self) -> Reached {
        let has_failed = self.cases.values().any(|case| case.status == TestStatus::Failed);
        let has_run_all = self.planned.iter().all(|id| self.cases.contains_key(id));
        if self.finished && (has_run_all || (self.has_stopped && has_failed)) {
            return Reached::End;
        }
        self.last_started.clone().map_or(Reached::NoTest, Reached::Test)
    }

    /// A test reports on its setup, its call, its subtests and its teardown. Any failure stands.
    fn record(&mut self, report: Report) {
        let earlier = self.cases.get(&report.id).map(|case| case.status);
        let case = match (report.outcome.as_str(), earlier) {
            (_, Some(TestStatus::Failed)) => return,
            ("failed", _) => failure(&report),
            ("rerun", _) => {
                self.rerun.insert(report.id);
                return;
            }
            ("skipped", None) => TestCase::new(test_id(&report.id), TestStatus::Skipped),
            ("passed", _) if report.phase == "call" => {
                let flaky = self.rerun.contains(&report.id);
                TestCase::new(
                    test_id(&report.id),
                    if flaky { TestStatus::Flaky } else { TestStatus::Passed },
                )
            }
            _ => return,
        };
        let file = report.id.split("::").next().map(Utf8PathBuf::from);
        self.cases.insert(report.id, TestCase { path: case.path.clone().or(file), ..case });
    }
}

pub fn test_id(node_id: &str) -> TestId {
    let Some((file, rest)) = node_id.split_once("::") else { return TestId::new(node_id, "", "") };
    let (name, parameters) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
    TestId::new(file, "::", name).with_case(parameters)
}

fn failure(report: &Report) -> TestCase {
    let lines = || report.traceback.lines();
    let explanation = lines().filter_map(|line| line.strip_prefix("E ")).map(str::trim);
    let explanation: Vec<&str> = explanation.collect();
    let message = match (report.phase.as_str(), report.message.as_str()) {
        ("collect", _) => format!("could not be loaded: {}", explanation.last().unwrap_or(&"")),
        (_, "") if explanation.is_empty() => report.traceback.clone(),
        (_, "") => explanation.join("\n"),
        ("call", message) => message.to_owned(),
        (phase, message) => format!("in {phase}: {message}"),
    };
    let frame = regex!(r#"^(?:file )?(\S.*?\.py)(?::|, line )(\d+)"#);
    let frames: Vec<(&str, &str)> = (lines().filter_map(|line| frame.captures(line)))
        .map(|found| found.extract().1.into())
        .collect();
    // The outermost frame in the project: libraries have absolute paths, or climb out of it.
    let own = |path: &str| {
        !path.starts_with(['/', '<']) && !path.starts_with("..") && !path.contains("site-packages")
    };
    let place = frames.iter().find(|(path, _)| own(path));
    let calls =
        lines().filter(|line| !line.starts_with("E ") && !regex!(r"^\s*[\^~]+$").is_match(line));
    let kind = if report.phase == "collect" { TestKind::File } else { TestKind::Test };
    let output = match report.phase.as_str() {
        "collect" => Some(text::excerpt(&report.traceback)),
        _ => (frames.len() > 1).then(|| text::excerpt(&calls.collect::<Vec<_>>().join("\n"))),
    };
    TestCase {
        path: place.map(|(path, _)| path.into()),
        line: place.and_then(|(_, line)| line.parse().ok()),
        message: Some(text::head(&message)),
        output,
        ..TestCase::new(test_id(&report.id).with_kind(kind), TestStatus::Failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TestStatus::{Failed, Flaky, Passed, Skipped};

    #[test]
    fn the_reports_of_one_test_make_one_case() {
        let table: [(&[(&str, &str)], _); 6] = [
            (&[("setup", "passed"), ("call", "passed")], Some(Passed)),
            (&[("setup", "skipped"), ("teardown", "passed")], Some(Skipped)),
            (&[("call", "passed"), ("teardown", "failed")], Some(Failed)),
            (&[("call", "failed"), ("call", "passed")], Some(Failed)),
            (&[("call", "rerun"), ("call", "passed")], Some(Flaky)),
            (&[("setup", "passed")], None),
        ];
        for (reports, expected) in table {
            let line = |(phase, outcome): &(&str, &str)| {
                format!(r#"{{"event":"report","id":"t","phase":"{phase}","outcome":"{outcome}"}}"#)
            };
            let lines: Vec<_> = reports.iter().map(line).collect();
            let log = TestLog::read(lines.join("\n").as_bytes());
            assert_eq!(log.cases.get("t").map(|case| case.status), expected, "{reports:?}");
        }
    }
}
