//! jest, also as `react-scripts test`.

use std::io;

use camino::Utf8Path;

use super::framework::{COVERAGE_DIR, Framework, TEST_REPORT, source_patterns};
use super::report::{self, TestFiles};
use super::script::TestScript;
use crate::languages::Target;
use crate::languages::reports::read_report;
use crate::model::Measured;
use crate::sys::process::Output;

pub struct Jest;

impl Framework for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn start_pattern(&self) -> &'static str {
        r"jest(?:\.js)?|react-scripts test"
    }

    fn unwanted_flags(&self) -> &'static str {
        r"(?x: --(?:reporters|coverageReporters)(?:\ [^\s-]\S*)+
             | --(?:reporters|outputFile|coverageDirectory|coverageReporters)[=\ ]\S+
             | --bail(?:[=\ ]\d+)?
            | --changedSince[=\ ]\S+ | -o | -f | --onlyChanged | --onlyFailures | --lastCommit | --changedFilesWithAncestor
             | (?:-u|--(?:ci|json|watch\w*|update\w*|coverage|no-cache))(?:=\S+)? )"
    }

    fn request_report(
        &self,
        target: Target,
        script: &mut TestScript,
        out: &Utf8Path,
    ) -> io::Result<()> {
        for dir in target.other_worktrees() {
            script.append([format!(
                "--modulePathIgnorePatterns={}/",
                regex::escape(target.dir().join(dir).as_str())
            )]);
        }
        script.append(["--ci", "--json", "--watchAll=false", "--coverageThreshold={}"]);
        script.append([format!("--outputFile={}", out.join(TEST_REPORT))]);
        // The project's settings may turn coverage on, and its report must stay out of the tree.
        script.append([format!("--coverageDirectory={}", out.join(COVERAGE_DIR))]);
        Ok(())
    }

    fn request_coverage(&self, target: Target, script: &mut TestScript, _out: &Utf8Path) {
        script.append(["--coverage", "--coverageReporters=lcovonly"]);
        for pattern in source_patterns(target) {
            script.append([format!("--collectCoverageFrom={pattern}")]);
        }
    }

    fn read_report(
        &self,
        _target: Target,
        report: &Utf8Path,
        output: &Output,
    ) -> Measured<TestFiles> {
        if !report.exists() && !output.success() && output.tail.contains("No tests found") {
            return Ok(TestFiles::new());
        }
        let mut files = read_report(self.name(), report, report::read_json)?;
        report::fail_focused_files(&mut files);
        Ok(files)
    }

    fn rerun(&self, options: &str, file: &str, name_pattern: Option<&str>) -> String {
        match name_pattern {
            Some(pattern) => format!("npx jest {file}{options} -t {pattern}"),
            None => format!("npx jest {file}{options}"),
        }
    }
}
