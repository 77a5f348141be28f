//! `node --test`, the test runner that is part of Node.

use std::io;

use camino::Utf8Path;

use super::framework::{COVERAGE_DIR, COVERAGE_REPORT, Framework, TEST_REPORT};
use super::report::{self, TestFile, TestFiles};
use super::script::TestScript;
use crate::languages::Target;
use crate::languages::reports::read_report;
use crate::model::{Measured, Unavailable};
use crate::sys::fs;
use crate::sys::process::Output;
use crate::text::regex;

pub struct NodeTest;

/// node stops reading flags at the first file, so they all go ahead of the script's own arguments.
impl Framework for NodeTest {
    fn name(&self) -> &'static str {
        "node:test"
    }

    fn package(&self) -> Option<&'static str> {
        None
    }

    fn start_pattern(&self) -> &'static str {
        r"(?:node|tsx)(?: [^&|;]*?)? --test"
    }

    fn unwanted_flags(&self) -> &'static str {
        r"--test-reporter(?:-destination)?[= ]\S+|--watch\w*|--test-update-snapshots"
    }

    fn request_report(
        &self,
        _target: Target,
        script: &mut TestScript,
        out: &Utf8Path,
    ) -> io::Result<()> {
        let reporter = out.join("reporter.mjs");
        fs_err::write(&reporter, include_str!("node_reporter.mjs"))?;
        fs_err::create_dir(out.join(COVERAGE_DIR))?;
        script.prepend([
            format!("--test-reporter={reporter}"),
            format!("--test-reporter-destination={}", out.join(TEST_REPORT)),
        ]);
        Ok(())
    }

    fn request_coverage(&self, _target: Target, script: &mut TestScript, out: &Utf8Path) {
        script.prepend(["--experimental-test-coverage", "--test-reporter=lcov"]);
        script.prepend([format!("--test-reporter-destination={}", out.join(COVERAGE_REPORT))]);
    }

    fn covers_unloaded_files(&self) -> bool {
        false
    }

    fn read_report(
        &self,
        target: Target,
        report: &Utf8Path,
        output: &Output,
    ) -> Measured<TestFiles> {
        let mut files = read_report(self.name(), report, report::read_log)?;
        for (file, results) in &files {
            if output.success() && has_ended_early(file, results) {
                let path = target.locate(file).unwrap_or(file.clone());
                return Err(Unavailable::ended_early(&format!("a test in {path}")));
            }
        }
        report::fail_focused_files(&mut files);
        Ok(files)
    }

    fn rerun(&self, options: &str, file: &str, _name_pattern: Option<&str>) -> String {
        format!("node{options} --test {file}")
    }
}

/// To node, a file that exits with 0 has passed, however few of its tests ran.
fn has_ended_early(file: &Utf8Path, results: &TestFile) -> bool {
    if !results.cases.is_empty() || results.unfinished > 0 {
        return results.unfinished > 0;
    }
    let source = fs::read_text(file).unwrap_or_default();
    source.contains("node:test")
        && regex!(r"(?m)^(await )?(test|it|describe|suite)(\.\w+)?\(").is_match(&source)
}
