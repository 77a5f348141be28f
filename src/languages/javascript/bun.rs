//! `bun test`.

use std::io::{self, BufRead};

use camino::Utf8Path;

use super::framework::{COVERAGE_DIR, Framework, TEST_REPORT};
use super::report::{self, TestFiles};
use super::script::TestScript;
use crate::formats::{ReportError, junit};
use crate::languages::Target;
use crate::languages::reports::read_report;
use crate::model::{Measured, TestCase, TestStatus};
use crate::sys::process::Output;
use crate::text::{self, regex};

pub struct Bun;

impl Framework for Bun {
    fn name(&self) -> &'static str {
        "bun"
    }

    fn start_pattern(&self) -> &'static str {
        "bun test"
    }

    fn unwanted_flags(&self) -> &'static str {
        r"--(?:reporter|reporter-outfile|coverage-dir|coverage-reporter)[= ]\S+|--bail(?:=\d+)?|-u|--(?:watch|hot|coverage|only|update-snapshots|changed)"
    }

    fn request_report(
        &self,
        _target: Target,
        script: &mut TestScript,
        out: &Utf8Path,
    ) -> io::Result<()> {
        script.prepend([
            "--reporter=junit".to_owned(),
            format!("--reporter-outfile={}", out.join(TEST_REPORT)),
        ]);
        script.prepend([format!("--coverage-dir={}", out.join(COVERAGE_DIR))]);
        // In CI, bun refuses `.only` and writes no new snapshot.
        script.export("CI", "true");
        Ok(())
    }

    /// Without the `./`, bun takes a path for a part of a name.
    fn select(&self, script: &mut TestScript, files: &[String]) {
        script.append(files.iter().map(|file| format!("./{file}")));
    }

    fn request_coverage(&self, _target: Target, script: &mut TestScript, _out: &Utf8Path) {
        script.prepend(["--coverage", "--coverage-reporter=lcov"]);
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
        let printed = text::plain(&output.tail);
        let unloaded = regex!(r"(?s)(\S+):\n+# Unhandled error between tests\n-+\n(.*?)\n-{10}");
        let mut files = TestFiles::new();
        let has_no_tests = regex!("No tests found|0 test files matching").is_match(&printed);
        if report.exists() || !(has_no_tests || unloaded.is_match(&printed)) {
            files = read_report(self.name(), report, |input| read_junit(target, input, &printed))?;
        }
        for found in unloaded.captures_iter(&printed) {
            let file = target.dir().join(found[1].trim_start_matches("::group::"));
            let failure = report::load_failure(&file, &without_source(&found[2]));
            files.entry(file).or_default().cases.push(failure);
        }
        report::fail_focused_files(&mut files);
        Ok(files)
    }

    fn rerun(&self, options: &str, file: &str, _name_pattern: Option<&str>) -> String {
        format!("bun test ./{file}{options}")
    }
}

fn read_junit(
    target: Target,
    input: impl BufRead,
    printed: &str,
) -> Result<TestFiles, ReportError> {
    let mut files = TestFiles::new();
    junit::read(input, |case| {
        let file = target.dir().join(case.file.unwrap_or(case.suite));
        // bun names the groups around a test from the inside out.
        let mut names: Vec<&str> =
            regex!(" (>|&gt;) ").split(&case.class).filter(|name| !name.is_empty()).collect();
        names.reverse();
        names.push(&case.name);
        let name = names.join(" > ");
        let result = match case.status {
            TestStatus::Failed => report::failure(
                &name,
                &file,
                &printed_failure(printed, &name).unwrap_or(case.message),
            ),
            status => TestCase::new(name.as_str(), status),
        };
        files.entry(file).or_default().cases.push(result);
    })?;
    Ok(files)
}

/// The report has little or nothing on why a test failed. bun prints that ahead of the test's name.
fn printed_failure(printed: &str, name: &str) -> Option<String> {
    let (before, _) = printed.split_once(&format!("(fail) {name}"))?;
    let own =
        regex!(r"(?m)^(\((pass|fail|skip|todo)\) .*|\S+\.[cm]?[jt]sx?:)$").split(before).last()?;
    Some(without_source(own))
}

fn without_source(error: &str) -> String {
    regex!(r"(?m)^\s*(\d+ \|.*|\^)\n").replace_all(error, "").trim().to_owned()
}
