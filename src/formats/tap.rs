//! The Test Anything Protocol, read a line at a time from output that may hold other text too.

use crate::model::{TestCase, TestStatus};
use crate::text::{self, regex};

/// A subtest is indented by this many spaces more than its parent.
const INDENT: usize = 4;

#[derive(Debug, Default)]
pub struct Tap {
    /// A failing case has what was printed about it as its `output`.
    cases: Vec<TestCase>,
    /// The names of the subtests that are open, outermost first.
    parents: Vec<String>,
    /// The last comment. tape names a group of assertions in one.
    group: String,
    /// The depth of the last result.
    depth: usize,
    /// Set while the lines belong to the block of details under a result.
    is_in_details: bool,
    /// Whether such details are about the last of `cases`.
    keeps_details: bool,
    has_header: bool,
    planned: Option<usize>,
    top_level_results: usize,
    has_bailed_out: bool,
}

impl Tap {
    pub fn push(&mut self, line: &str) {
        let line = text::plain(line);
        let content = line.trim();
        let depth = (line.len() - line.trim_start().len()) / INDENT;
        if self.is_in_details {
            self.add_detail(&line);
        } else if content == "---" && line.starts_with(' ') {
            self.is_in_details = true;
        } else if let Some(found) =
            regex!(r"^(not )?ok(?: \d+\b| -|$)(?: -)?\s*(.*)").captures(content)
        {
            self.add_result(depth, found.get(1).is_none(), &found[2]);
        } else if let Some(name) = content.strip_prefix("# Subtest: ") {
            self.parents.resize(depth, String::new());
            self.parents.push(name.to_owned());
        } else if let Some(found) = regex!(r"^1\.\.(\d+)").captures(&line) {
            self.planned = Some(self.planned.unwrap_or(0) + found[1].parse().unwrap_or(0));
        } else if let Some(comment) = line.strip_prefix("# ") {
            self.group = comment.to_owned();
        } else {
            self.has_header |= line.starts_with("TAP version");
            self.has_bailed_out |= content.starts_with("Bail out!");
        }
    }

    fn add_detail(&mut self, line: &str) {
        self.is_in_details = line.trim() != "...";
        if self.is_in_details
            && self.keeps_details
            && let Some(case) = self.cases.last_mut()
        {
            *case.output.get_or_insert_default() += &format!("{line}\n");
        }
    }

    fn add_result(&mut self, depth: usize, is_ok: bool, description: &str) {
        let (name, directive) = description.split_at(
            regex!(r"(?i)(^|\s)# (skip|todo|time=)")
                .find(description)
                .map_or(description.len(), |found| found.start()),
        );
        let status = match is_ok {
            _ if regex!("(?i)# (skip|todo)").is_match(directive) => TestStatus::Skipped,
            true => TestStatus::Passed,
            false => TestStatus::Failed,
        };
        let mut names: Vec<&str> = self.parents.iter().take(depth).map(String::as_str).collect();
        if self.parents.is_empty() {
            names.push(&self.group);
        }
        names.push(name);
        names.retain(|name| !name.is_empty());
        let title = names.join(" > ");

        // A parent is a case only if it fails for a reason of its own.
        let is_parent = depth < self.depth;
        let is_explained = || {
            self.cases
                .iter()
                .any(|case| case.status == TestStatus::Failed && case.id.title.starts_with(&title))
        };
        let is_case = !is_parent || (status == TestStatus::Failed && !is_explained());
        if is_case {
            self.cases.push(TestCase::new(title.as_str(), status));
        }
        self.keeps_details = is_case && status == TestStatus::Failed;
        self.top_level_results += usize::from(depth == 0);
        self.depth = depth;
    }

    /// Whether the output was TAP, and did not merely have a line that starts with `ok`.
    pub fn is_present(&self) -> bool {
        self.has_header || self.planned.is_some()
    }

    /// Whether there are as many results as were planned.
    pub fn is_complete(&self) -> bool {
        !self.has_bailed_out && self.planned == Some(self.top_level_results)
    }

    pub fn into_cases(self) -> Vec<TestCase> {
        self.cases
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("TAP version 13\n# sum\nok 1 adds\nnot ok 2 carries\n  ---\n  x: ok 9\n  ...\n1..2", &["Passed sum > adds", "Failed sum > carries"], true)]
    #[case("1..2\nok 1 - a # SKIP why\nnot ok 2 - b # TODO", &["Skipped a", "Skipped b"], true)]
    #[case("# Subtest: f.js\n    not ok 1 - a\n    1..1\nnot ok 1 - f.js # time=3ms\n1..1", &["Failed f.js > a"], true)]
    #[case("# Subtest: f.js\n    ok 1 - a\nnot ok 1 - f.js\n1..1", &["Passed f.js > a", "Failed f.js"], true)]
    #[case("ok 1 a\n1..1\nnoise\nok 1 b\n1..1", &["Passed a", "Passed b"], true)]
    #[case("1..2\nok 1 a", &["Passed a"], false)]
    #[case("TAP version 14\nok 1 a", &["Passed a"], false)]
    #[case("1..1\nok 1 a\nBail out! no database", &["Passed a"], false)]
    #[case("ok  \texample.org/shop\t0.1s", &[], false)]
    fn results_and_completeness(
        #[case] output: &str,
        #[case] expected: &[&str],
        #[case] is_complete: bool,
    ) {
        let mut tap = Tap::default();
        output.lines().for_each(|line| tap.push(line));
        assert_eq!(tap.is_complete(), is_complete);
        let show = |case: TestCase| format!("{:?} {}", case.status, case.id.title);
        assert_eq!(Vec::from_iter(tap.into_cases().into_iter().map(show)), expected);
    }
}
