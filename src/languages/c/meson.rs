//! Meson.

use std::io;

use async_trait::async_trait;
use camino::Utf8Path;
use serde::Deserialize;

use super::system::{BuildSystem, ProgramRun, is_test_option};
use crate::formats::ReportError;
use crate::languages::Target;
use crate::languages::build_folder::BuildFolder;
use crate::languages::reports::read_report;
use crate::model::{Hash, Measured, TestStatus};
use crate::sys::fs;
use crate::sys::process::{Command, Output};
use crate::text::{self, regex};

/// Meson builds a test's program only as part of this target, if it is not built by default.
const TEST_PROGRAMS: &str = "meson-test-prereq";

pub struct Meson;

/// A line of `testlog.json`.
#[derive(Deserialize)]
struct LoggedTest {
    name: String,
    result: String,
    returncode: Option<i32>,
    #[serde(default)]
    stdout: String,
    #[serde(default)]
    stderr: String,
    #[serde(default)]
    command: Vec<String>,
}

#[async_trait(?Send)]
impl BuildSystem for Meson {
    fn name(&self) -> &'static str {
        "meson"
    }

    fn test_runner(&self) -> &'static str {
        "meson test"
    }

    fn manifest(&self) -> &'static str {
        "meson.build"
    }

    /// Meson reads an option's default only when it first sets a folder up.
    fn fixed_settings(&self, target: Target) -> Hash {
        let manifest = target.read("meson.build");
        let defaults = regex!(r"default_options\s*:[^\]}]*").find(&manifest);
        Hash::of_parts([options_file(target).as_str(), defaults.map_or("", |found| found.as_str())])
    }

    fn configure(
        &self,
        target: Target,
        folder: &BuildFolder,
        with_coverage: bool,
    ) -> io::Result<Command> {
        // A download would be written among the project's files.
        let mut command = target.command("meson").args(["setup", "--wrap-mode=nodownload"]);
        if folder.dir.join("meson-private/coredata.dat").exists() {
            command = command.arg("--reconfigure");
        }
        let option = regex!(r"option\s*\(\s*'([\w-]+)'[^)]*?type\s*:\s*'(boolean|feature)'");
        for found in option.captures_iter(&options_file(target)) {
            let (_, [name, kind]) = found.extract();
            if is_test_option(name) {
                command = command.arg(format!(
                    "-D{name}={}",
                    if kind == "boolean" { "true" } else { "enabled" }
                ));
            }
        }
        Ok(command.arg(format!("-Db_coverage={with_coverage}")).arg(&folder.dir))
    }

    fn compile(&self, target: Target, dir: &Utf8Path) -> Command {
        target.command("ninja").args(["-C", dir.as_str(), "-k", "0", "all", TEST_PROGRAMS])
    }

    async fn test(
        &self,
        target: Target<'_>,
        dir: &Utf8Path,
        only: &[&str],
    ) -> Measured<(Vec<ProgramRun>, Output)> {
        let log = dir.join("meson-logs/testlog.json");
        fs::if_present(fs_err::remove_file(&log))?;
        let command = target.command("meson").args(["test", "-C", dir.as_str(), "--no-rebuild"]);
        let output = command.args(only.iter().map(|name| short_name(name))).stream(|_| {}).await?;
        if regex!("No (suitable )?tests defined").is_match(&output.tail) {
            return Ok((Vec::new(), output));
        }
        let logged = read_report(self.test_runner(), &log, |input| {
            let lines = serde_json::Deserializer::from_reader(input).into_iter::<LoggedTest>();
            lines.collect::<Result<Vec<_>, _>>().map_err(ReportError::from)
        })?;
        let mut runs: Vec<ProgramRun> = logged.into_iter().map(LoggedTest::into_run).collect();
        // The tests run side by side, and are logged as they end.
        runs.sort_by(|one, other| (&one.name, &one.command).cmp(&(&other.name, &other.command)));
        Ok((runs, output))
    }

    fn rerun(&self, dir: &Utf8Path, test: Option<&str>) -> String {
        let name = test.map(|name| format!(" {}", text::shell_word(short_name(name))));
        format!(
            "meson test -C {} --print-errorlogs{}",
            text::shell_word(dir.as_str()),
            name.unwrap_or_default()
        )
    }
}

impl LoggedTest {
    fn into_run(self) -> ProgramRun {
        let status = match self.result.as_str() {
            "OK" => TestStatus::Passed,
            "SKIP" | "IGNORED" | "EXPECTEDFAIL" => TestStatus::Skipped,
            _ => TestStatus::Failed,
        };
        let reason = match self.returncode {
            Some(code) if self.result == "FAIL" => format!("Exit status {code}"),
            _ => self.result.clone(),
        };
        ProgramRun {
            name: self.name,
            status,
            reason,
            output: self.stdout + &self.stderr,
            command: self.command,
            has_own_rule: self.result.contains("EXPECTED"),
            place: None,
        }
    }
}

fn options_file(target: Target) -> String {
    target.read("meson.options") + &target.read("meson_options.txt")
}

/// The log has a test's suites ahead of its name, and `meson test` does not take those.
fn short_name(logged: &str) -> &str {
    let suites = regex!(r"^\S+ / |^\S+ - ([\w.-]+:)");
    match suites.captures(logged) {
        Some(found) => &logged[found.get(1).map_or(found[0].len(), |project| project.start())..],
        None => logged,
    }
}
