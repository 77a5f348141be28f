//! mocha, with c8 or nyc for coverage.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::environment::{NodeEnv, dependency};
use super::framework::{COVERAGE_DIR, Framework, TEST_REPORT};
use super::report::{self, TestFiles};
use super::script::{TestScript, quote};
use crate::languages::Target;
use crate::languages::reports::read_report;
use crate::model::{Measured, Unavailable};
use crate::sys::process::Output;
use crate::text::regex;

/// The first that is installed is used. c8 can measure ES modules, and nyc cannot.
const COVERAGE_TOOLS: [&str; 2] = ["c8", "nyc"];

pub struct Mocha;

impl Framework for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn start_pattern(&self) -> &'static str {
        r"(?:_|ts-)?mocha(?:\.js)?"
    }

    fn unwanted_flags(&self) -> &'static str {
        r"(?:-R|-O|--reporter|--reporter-options?)[= ]\S+|-b|-w|--bail|--watch"
    }

    fn request_report(
        &self,
        _target: Target,
        script: &mut TestScript,
        out: &Utf8Path,
    ) -> io::Result<()> {
        let reporter = out.join("reporter.cjs");
        fs_err::write(&reporter, include_str!("mocha_reporter.cjs"))?;
        script.export("MOAI_LOOP_MOCHA_LOG", out.join(TEST_REPORT).as_str());
        // The reporter turns `bail` off and refuses `.only`, since older versions have no flags for that.
        script.prepend(["--reporter", reporter.as_str()]);

        // If the project runs mocha under a coverage tool, that must keep its files out of the
        // tree.
        let own_limits =
            regex!(r" --(check-coverage|100)\b(=\S+)?| (-o|--reports?-dir|--temp-dir\w*)[= ]\S+");
        if coverage_tool_end(&script.start).is_some() {
            script.start = own_limits.replace_all(&script.start, "").into_owned();
        }
        if let Some(end) = coverage_tool_end(&script.start) {
            script.start.insert_str(end, &coverage_flags(out));
        }
        Ok(())
    }

    fn select(&self, script: &mut TestScript, files: &[String]) {
        script.export("MOAI_LOOP_MOCHA_FILES", &serde_json::json!(files).to_string());
    }

    fn check_coverage_tool(&self, target: Target, node: &NodeEnv) -> Measured<()> {
        match installed_coverage_tool(target) {
            Some(_) => Ok(()),
            None => Err(Unavailable::new(
                "mocha needs c8 or nyc for coverage",
                node.add_dependency(target.package, "c8"),
            )),
        }
    }

    fn request_coverage(&self, target: Target, script: &mut TestScript, out: &Utf8Path) {
        if coverage_tool_end(&script.start).is_none()
            && let Some(tool) = installed_coverage_tool(target)
        {
            // `env` takes care of any variables that the command starts with.
            script.start = format!("{tool}{} env {}", coverage_flags(out), script.start);
        }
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
        let mut files = TestFiles::new();
        if !report.exists() && !output.success() {
            if output.tail.contains("No test files found") {
                return Ok(files);
            }
            // mocha loads every file first, and stops at one that fails before it starts a
            // reporter.
            if let Some((file, error)) = load_error(target, &output.tail) {
                files
                    .entry(file.clone())
                    .or_default()
                    .cases
                    .push(report::load_failure(&file, error));
                return Ok(files);
            }
        }
        read_report(self.name(), report, report::read_log)
    }

    fn rerun(&self, file: &str, name_pattern: Option<&str>) -> String {
        match name_pattern {
            Some(pattern) => format!("npx mocha {file} --grep {pattern}"),
            None => format!("npx mocha {file}"),
        }
    }
}

fn installed_coverage_tool(target: Target) -> Option<&'static str> {
    COVERAGE_TOOLS.into_iter().find(|tool| dependency(&target.dir(), tool).is_some())
}

/// Where the name of c8 or nyc ends, in a command that runs under one of them.
fn coverage_tool_end(command: &str) -> Option<usize> {
    Some(regex!(r"(?:^|[\s/])(c8|nyc)\s").captures(command)?.get(1)?.end())
}

/// c8 and nyc both take these.
fn coverage_flags(out: &Utf8Path) -> String {
    quote([
        "--reporter=lcovonly".to_owned(),
        "--check-coverage=false".to_owned(),
        format!("--report-dir={}", out.join(COVERAGE_DIR)),
        format!("--temp-directory={}", out.join("raw-coverage")),
    ])
}

/// The error that stopped mocha from loading the tests, and the first of the package's files that
/// it names. Node names none for some syntax errors in ES modules.
fn load_error<'a>(target: Target, printed: &'a str) -> Option<(Utf8PathBuf, &'a str)> {
    let start = regex!(r"Exception during run: ").find(printed).map(|marker| marker.end());
    let is_from_mocha =
        regex!(r"node_modules/mocha/lib/").is_match(printed) && printed.contains("Error");
    let error = &printed[start.or(is_from_mocha.then_some(0))?..];
    let files = target.code().map(|(path, _)| target.tree.root.join(path));
    let named = files.filter_map(|file| Some((error.find(file.as_str())?, file))).min();
    Some((named.map_or(target.dir().join("package.json"), |(_, file)| file), error))
}
