//! What differs from one JavaScript test framework to the next.

use std::io;

use camino::Utf8Path;

use super::environment::NodeEnv;
use super::report::TestFiles;
use super::script::TestScript;
use crate::languages::Target;
use crate::model::Measured;
use crate::sys::fs;
use crate::sys::process::Output;
use crate::text::regex;

/// The names of the reports in the output folder.
pub const TEST_REPORT: &str = "report";
pub const COVERAGE_DIR: &str = "coverage";
pub const COVERAGE_REPORT: &str = "coverage/lcov.info";

/// A framework is started by the project's own test script, with flags added to its command.
pub trait Framework: Sync {
    fn name(&self) -> &'static str;

    /// The npm package, and its program. It is `None` for the framework that is part of Node.
    fn package(&self) -> Option<&'static str> {
        Some(self.name())
    }

    /// A regular expression for the words that start it in a script.
    fn start_pattern(&self) -> &'static str;

    /// A regular expression for the project's flags that moai-loop replaces, and for those that
    /// would have the framework wait, rewrite snapshots or stop early.
    fn unwanted_flags(&self) -> &'static str;

    /// Has the script write `TEST_REPORT` into the folder `out`.
    fn request_report(
        &self,
        target: Target,
        script: &mut TestScript,
        out: &Utf8Path,
    ) -> io::Result<()>;

    /// Has the script run these files, which are named from the package's folder.
    fn select(&self, script: &mut TestScript, files: &[String]) {
        script.append(files);
    }

    /// Fails if coverage needs something that is not installed.
    fn check_coverage_tool(&self, _target: Target, _node: &NodeEnv) -> Measured<()> {
        Ok(())
    }

    /// Has the script write `COVERAGE_REPORT` into the folder `out`.
    fn request_coverage(&self, target: Target, script: &mut TestScript, out: &Utf8Path);

    /// Whether its coverage report has the files that no test loaded.
    fn covers_unloaded_files(&self) -> bool {
        true
    }

    fn read_report(
        &self,
        target: Target,
        report: &Utf8Path,
        output: &Output,
    ) -> Measured<TestFiles>;

    /// The command that runs one file, or the tests in it that match a pattern. Both are quoted.
    /// `options` are the script's own, each with a space ahead of it.
    fn rerun(&self, options: &str, file: &str, name_pattern: Option<&str>) -> String;
}

/// Patterns for the source, so that a file which no test imports is counted too. There are none if
/// the project's settings have patterns of their own.
pub fn source_patterns(target: Target) -> Vec<String> {
    const ALL_CODE: &str = "**/*.{js,mjs,cjs,jsx,ts,mts,cts,tsx}";
    let settings = settings_text(target);
    if regex!(r"collectCoverageFrom|coverage\.include|coverage\s*:\s*\{[^}]*\binclude\b")
        .is_match(&settings)
    {
        return Vec::new();
    }
    // jest reads the patterns from its rootDir, and each of its projects has its own.
    if regex!(r"\b(rootDir|projects)\W?\s*:").is_match(&settings) {
        return vec![ALL_CODE.into()];
    }
    let names = target.top_level_sources();
    let pattern = |name: &str| {
        if target.dir().join(name).is_dir() {
            format!("{name}/{ALL_CODE}")
        } else {
            name.to_owned()
        }
    };
    names.into_iter().map(pattern).collect()
}

/// The text of the package's test settings, without its comment lines.
fn settings_text(target: Target) -> String {
    let mut text = String::new();
    for file in fs::children(&target.dir()) {
        let name = file.file_name().unwrap_or_default();
        if regex!(r"^(vite|vitest|jest)\.config\.|^package\.json$").is_match(name) {
            text += &regex!(r"(?m)^\s*//.*").replace_all(&target.read(name), "");
        }
    }
    text
}
