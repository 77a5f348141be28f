//! mocha, with c8 or nyc for coverage.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::environment::NodeEnv;
use super::framework::{Framework, TEST_REPORT};
use super::istanbul;
use super::report::{self, TestFiles};
use super::script::TestScript;
use crate::languages::Target;
use crate::languages::reports::read_report;
use crate::model::Measured;
use crate::sys::process::Output;
use crate::text::regex;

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
        // The reporter turns `bail` off and refuses `.only`, since older versions have no flags
        // for that.
        script.prepend(["--reporter", reporter.as_str()]);
        istanbul::redirect(&mut script.start, out);
        Ok(())
    }

    fn select(&self, script: &mut TestScript, files: &[String]) {
        script.export("MOAI_LOOP_MOCHA_FILES", &serde_json::json!(files).to_string());
    }

    fn check_coverage_tool(&self, target: Target, node: &NodeEnv) -> Measured<()> {
        istanbul::installed(target, node, self.name()).map(drop)
    }

    fn request_coverage(&self, target: Target, script: &mut TestScript, out: &Utf8Path) {
        if let Some(prefix) = istanbul::prefix(target, &script.start, out) {
            script.start.insert_str(0, &prefix);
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

    fn rerun(&self, options: &str, file: &str, name_pattern: Option<&str>) -> String {
        // A hook that failed has a name, but `--grep` cannot find it.
        match name_pattern.filter(|pattern| !pattern.contains("\" hook")) {
            Some(pattern) => format!("npx mocha {file}{options} --grep {pattern}"),
            None => format!("npx mocha {file}{options}"),
        }
    }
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
