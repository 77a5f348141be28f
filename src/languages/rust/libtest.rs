//! The text that `cargo test` prints, since stable Rust offers nothing better.

use crate::model::TestStatus;
use crate::text::regex;

const MAX_OUTPUT: usize = 16 << 10;

/// What `cargo test` printed on both streams, read a line at a time.
#[derive(Debug, Default)]
pub struct Transcript {
    pub suites: Vec<Suite>,
    /// The failed case whose captured output is being printed.
    reading: Option<usize>,
}

/// One test program's run.
#[derive(Debug, Default)]
pub struct Suite {
    pub target: TestProgram,
    pub cases: Vec<Case>,
    /// How many `running N tests` lines still have no `test result:` line.
    open: usize,
    /// Passed, failed and ignored, as the result lines count them.
    reported: [usize; 3],
    listing_failures: bool,
}

#[derive(Debug, Default, PartialEq)]
pub enum TestProgram {
    /// Its main file from its package's folder, and the name of its crate.
    Program {
        file: String,
        name: String,
    },
    Doc {
        name: String,
    },
    #[default]
    Unknown,
}

#[derive(Debug, PartialEq)]
pub struct Case {
    pub name: String,
    pub status: TestStatus,
    pub output: String,
}

impl Transcript {
    pub fn push(&mut self, line: &str) {
        if self.reading.is_none()
            && let Some(target) = TestProgram::announced_by(line)
        {
            return self.suites.push(Suite { target, ..Suite::default() });
        }
        let Some(suite) = self.suites.last_mut() else { return };
        if let Some(header) = regex!("^---- (.+) stdout ----$").captures(line) {
            self.reading = Some(suite.fail(&header[1]));
        } else if line == "failures:" {
            self.reading = None;
            suite.listing_failures = true;
        } else if let Some(index) = self.reading {
            let output = &mut suite.cases[index].output;
            output.extend([&crate::text::clip(line, 2000), "\n"]);
            // The end of the output is kept, since that is where a panic is.
            let excess = output.len().saturating_sub(MAX_OUTPUT);
            output.drain(..output.floor_char_boundary(excess));
        } else {
            suite.push(line);
        }
    }
}

impl TestProgram {
    fn announced_by(line: &str) -> Option<Self> {
        let program = regex!(r"^ {5}Running (?:unittests )?(.+?) \(.*?([^/]+)-[0-9a-f]{16}\)$");
        if let Some(found) = program.captures(line) {
            return Some(Self::Program { file: found[1].into(), name: found[2].into() });
        }
        Some(Self::Doc { name: line.strip_prefix("   Doc-tests ")?.into() })
    }
}

impl std::fmt::Display for TestProgram {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Program { file, .. } => f.write_str(file),
            Self::Doc { name } => write!(f, "the documentation of {name}"),
            Self::Unknown => f.write_str("the project"),
        }
    }
}

impl Suite {
    /// Whether every test that was announced was also accounted for.
    pub fn is_complete(&self) -> bool {
        self.open == 0
    }

    fn push(&mut self, line: &str) {
        let case = regex!(
            r"^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (ok|FAILED|ignored)"
        );
        let result = regex!(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored");
        if regex!(r"^running \d+ tests?$").is_match(line) {
            self.open += 1;
        } else if let Some(found) = case.captures(line) {
            let status = match &found[2] {
                "ok" => TestStatus::Passed,
                "ignored" => TestStatus::Skipped,
                _ => TestStatus::Failed,
            };
            self.cases.push(Case { name: found[1].into(), status, output: String::new() });
        } else if let Some(found) = result.captures(line) {
            self.close([1, 2, 3].map(|group| found[group].parse().unwrap_or(0)));
        } else if self.listing_failures
            && let Some(name) = line.strip_prefix("    ")
        {
            self.fail(name);
        }
    }

    fn fail(&mut self, name: &str) -> usize {
        self.cases.iter().rposition(|case| case.name == name).unwrap_or_else(|| {
            self.cases.push(Case {
                name: name.into(),
                status: TestStatus::Failed,
                output: String::new(),
            });
            self.cases.len() - 1
        })
    }

    /// Output from a test's children can garble a case's line, so the result line has the last
    /// word.
    fn close(&mut self, counts: [usize; 3]) {
        self.open = self.open.saturating_sub(1);
        self.listing_failures = false;
        let statuses = [TestStatus::Passed, TestStatus::Failed, TestStatus::Skipped];
        for ((status, count), reported) in statuses.into_iter().zip(counts).zip(&mut self.reported)
        {
            *reported += count.min(1 << 20);
            let named = self.cases.iter().filter(|case| case.status == status).count();
            for _ in named..*reported {
                self.cases.push(Case { name: "(unnamed)".into(), status, output: String::new() });
            }
        }
    }
}

/// Whether the output of one test, run in a process of its own, stops before its result.
pub fn is_cut_short(output: &str) -> bool {
    output.contains("running 1 test") && !output.contains("test result:")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TestStatus::{Failed, Passed, Skipped};

    fn read(body: &str) -> Suite {
        let mut transcript = Transcript::default();
        transcript.push(
            "     Running unittests src/lib.rs (target/debug/deps/my_crate-0123456789abcdef)",
        );
        body.lines().for_each(|line| transcript.push(line));
        transcript.suites.remove(0)
    }

    #[test]
    fn a_failure_keeps_its_output_whatever_that_says() {
        let suite = read(
            "running 3 tests\ntest a ... ignored, slow\ntest b - should panic ... FAILED\ntest c ... ok\n\
             failures:\n---- b stdout ----\nrunning 9 tests\nfailures:\n    b\n\
             test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured",
        );
        let seen: Vec<_> = suite.cases.iter().map(|c| (&*c.name, c.status, &*c.output)).collect();
        assert_eq!(
            seen,
            [("a", Skipped, ""), ("b", Failed, "running 9 tests\n"), ("c", Passed, "")]
        );
        assert_eq!(
            suite.target,
            TestProgram::Program { file: "src/lib.rs".into(), name: "my_crate".into() }
        );
        assert!(suite.is_complete());
    }

    #[test]
    fn a_garbled_line_is_still_counted() {
        let suite = read(
            "running 1 test\ntest a ... noise\nok\ntest result: ok. 1 passed; 0 failed; 0 ignored",
        );
        assert_eq!(suite.cases.iter().map(|case| case.status).collect::<Vec<_>>(), [Passed]);
    }

    #[test]
    fn a_run_without_its_result_is_not_whole() {
        assert!(!read("running 2 tests\ntest a ... ok").is_complete());
    }
}
