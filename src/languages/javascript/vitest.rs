//! vitest.

use std::io;

use camino::Utf8Path;

use super::environment::{NodeEnv, dependency, dependency_version};
use super::framework::{COVERAGE_DIR, Framework, TEST_REPORT, source_patterns};
use super::report::{self, TestFiles};
use super::script::TestScript;
use crate::languages::Target;
use crate::languages::reports::read_report;
use crate::model::{Measured, Unavailable};
use crate::sys::process::Output;

const PROVIDERS: [&str; 2] = ["@vitest/coverage-v8", "@vitest/coverage-istanbul"];

pub struct Vitest;

impl Framework for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn start_pattern(&self) -> &'static str {
        r"vitest(?:\.mjs)?(?: run| watch)?"
    }

    fn unwanted_flags(&self) -> &'static str {
        r"(?x: --(?:reporters?|outputFile[\w.]*|coverage\.(?:report\w+|thresholds\.\w+)|configLoader)[=\ ]\S+
             | --bail(?:[=\ ]\d+)? | --changed(?:[=\ ][^\s-]\S*)?
             | (?:-u|--(?:run|ui|watch\w*|update\w*|coverage(?:\.enabled)?|allowOnly|no-cache))(?:=\S+)? )"
    }

    fn request_report(
        &self,
        target: Target,
        script: &mut TestScript,
        out: &Utf8Path,
    ) -> io::Result<()> {
        script.append(["--run", "--allowOnly=false", "--no-cache", "--bail=0"]);
        script.append(["--reporter=json", "--reporter=dot"]);
        script.append(target.other_worktrees().iter().map(|dir| format!("--exclude={dir}/**")));
        script.append([format!("--outputFile.json={}", out.join(TEST_REPORT))]);
        // An older vitest would take `--update=none` as an order to update snapshots.
        if version(target) >= Some((4, 1)) {
            script.append(["--update=none"]);
        } else {
            script.export("CI", "true");
        }
        Ok(())
    }

    fn check_coverage_tool(&self, target: Target, node: &NodeEnv) -> Measured<()> {
        if PROVIDERS.iter().any(|name| dependency(&target.dir(), name).is_some()) {
            return Ok(());
        }
        Err(Unavailable::new(
            "vitest has no coverage provider",
            node.add_dependency(target.package, PROVIDERS[0]),
        ))
    }

    fn request_coverage(&self, target: Target, script: &mut TestScript, out: &Utf8Path) {
        script.append([
            "--coverage.enabled",
            "--coverage.reporter=lcovonly",
            "--coverage.reportOnFailure",
        ]);
        script.append([format!("--coverage.reportsDirectory={}", out.join(COVERAGE_DIR))]);
        script.append(["--coverage.thresholds.autoUpdate=false"]);
        for kind in ["lines", "functions", "branches", "statements"] {
            script.append([format!("--coverage.thresholds.{kind}=0")]);
        }
        for pattern in source_patterns(target) {
            script.append([format!("--coverage.include={pattern}")]);
        }
    }

    fn read_report(
        &self,
        _target: Target,
        report: &Utf8Path,
        _output: &Output,
    ) -> Measured<TestFiles> {
        read_report(self.name(), report, report::read_json)
    }

    fn rerun(&self, options: &str, file: &str, name_pattern: Option<&str>) -> String {
        match name_pattern {
            Some(pattern) => format!("npx vitest run {file}{options} -t {pattern}"),
            None => format!("npx vitest run {file}{options}"),
        }
    }
}

/// The major and the minor version.
fn version(target: Target) -> Option<(u32, u32)> {
    let version = dependency_version(&target.dir(), "vitest")?;
    let mut numbers = version.split('.').map_while(|number| number.parse().ok());
    Some((numbers.next()?, numbers.next()?))
}
