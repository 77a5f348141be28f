//! PHPUnit, with coverage by pcov or Xdebug.

use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use crate::formats::{self, junit};
use crate::languages::Target;
use crate::languages::reports::{RawRun, Reached, own_source, read_report};
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{
    Coverage, Measured, Role, RunFault, TestCase, TestId, TestRun, TestStatus, Unavailable,
    gate_names,
};
use crate::sys::fs::Scratch;
use crate::sys::process::{Command, Output};
use crate::text::{self, regex};

/// PHPUnit reads the first of these that exists.
pub const SETTINGS: [&str; 3] = ["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"];

const INSTALL: &str = "Run `composer install`, or `composer require --dev phpunit/phpunit`.";
const INSTALL_DRIVER: &str = "Install the PHP extension pcov, or Xdebug.";

pub struct PhpUnit {
    pub autoloader: Utf8PathBuf,
}

#[async_trait(?Send)]
impl TestRunner for PhpUnit {
    fn name(&self) -> &'static str {
        "phpunit"
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        let driver =
            "echo $version = phpversion('pcov') ?: phpversion('xdebug'); exit($version ? 0 : 1);";
        vec![
            Requirement {
                gate: gate_names::TESTS,
                tool: self.name(),
                version_command: target
                    .ready()
                    .map(|()| target.command("phpunit").arg("--version")),
                remedy: INSTALL.into(),
            },
            Requirement {
                gate: gate_names::COVERAGE,
                tool: "pcov or Xdebug",
                version_command: Ok(target.command("php").args(["-r", driver])),
                remedy: INSTALL_DRIVER.into(),
            },
        ]
    }

    /// Returns a pattern for `--filter`.
    fn select_test(&self, target: Target, id: &TestId) -> Option<String> {
        let class = id.container.rsplit('\\').next()?;
        let is_own = target.test_files().any(|path| path.file_stem() == Some(class));
        is_own.then(|| format!(r"{}::{}\b", regex::escape(&id.container), regex::escape(&id.name)))
    }

    fn select_file(&self, target: Target, path: &Utf8Path) -> Option<String> {
        Some(format!(r"\b{}::", regex::escape(target.own_file(path)?.file_stem()?)))
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        target.ready()?;
        if !settings(target).contains("<testsuite") && test_folders(target).len() > 1 {
            let cause = format!(
                "the tests lie in {}, and PHPUnit takes only one folder",
                text::list(test_folders(target), 3)
            );
            return Err(Unavailable::new(cause, "List them under `<testsuite>` in phpunit.xml."));
        }
        let scratch = Scratch::new()?;
        let report = scratch.join("tests.xml");
        let mut command = target.command("phpunit").args([
            "--do-not-cache-result",
            "--colors=never",
            "--log-junit",
            report.as_str(),
        ]);
        if command.find().is_none() {
            return Err(Unavailable::new("phpunit is not installed", INSTALL));
        }
        command = if request.coverage {
            with_coverage(target, command, &scratch)?
        } else {
            command.arg("--no-coverage")
        };
        if !request.only.is_empty() {
            command = command.arg(format!("--filter=/{}/", request.only.join("|")));
        }
        let output = command.args(self.default_arguments(target)).stream(|_| {}).await?;

        let mut cases = Vec::new();
        let read = read_report(self.name(), &report, |input| {
            junit::read(input, |case| {
                // PHPUnit 9 reports a warning, such as that a class has no tests, as a case that passed.
                if !case.class.is_empty() || case.status == TestStatus::Failed {
                    cases.push(self.case(target, case, output.success()));
                }
            })
        });
        let rerun = Some(self.rerun(target, &[]));
        let tests = match read {
            Ok(_) => RawRun {
                program: self.name(),
                cases,
                reached: Reached::End,
                output: &output,
                rerun,
            }
            .reconcile()?,
            Err(obstacle) => without_report(target, &output, obstacle, rerun)?,
        };
        Ok(Run::new(self.name(), tests, request, || read_coverage(target, &scratch, &output)))
    }
}

impl PhpUnit {
    /// With no settings, PHPUnit has to be told where the tests are.
    fn default_arguments(&self, target: Target) -> Vec<String> {
        let settings = settings(target);
        let mut arguments = Vec::new();
        if let Ok(autoloader) = self.autoloader.strip_prefix(target.dir())
            && self.autoloader.exists()
            && !settings.contains("bootstrap=")
        {
            arguments.push(format!("--bootstrap={autoloader}"));
        }
        if !settings.contains("<testsuite") {
            arguments.push(test_folders(target).pop_first().unwrap_or(".").into());
        }
        arguments
    }

    fn rerun(&self, target: Target, arguments: &[String]) -> String {
        let found = target.command("phpunit").find().unwrap_or_default();
        let program =
            found.strip_prefix(target.dir()).ok().and_then(|own| own.to_str()).unwrap_or("phpunit");
        target.pasteable(&text::shell_line(
            &[&[program.to_owned()], arguments, &self.default_arguments(target)].concat(),
        ))
    }

    fn case(&self, target: Target, reported: junit::Case, has_succeeded: bool) -> TestCase {
        let (name, data_set) = reported
            .name
            .split_at(reported.name.find(" with data set ").unwrap_or(reported.name.len()));
        let id = TestId::new(&reported.class.replace('.', "\\"), "::", name).with_case(data_set);
        // PHPUnit 9 reports a risky test as an error, whether or not that fails the run.
        let is_only_risky = has_succeeded
            && reported.status == TestStatus::Failed
            && reported.kind.contains("Risky");
        let mut case =
            TestCase::new(id, if is_only_risky { TestStatus::Passed } else { reported.status });
        case.path = reported
            .file
            .and_then(|file| target.locate(file))
            .filter(|path| target.tree.role(path).is_some());
        case.line = reported.line;
        if case.status != TestStatus::Failed {
            return case;
        }
        let body = reported.body.0.replace(&format!("{}/", target.tree.root), "");
        let mut said = Vec::new();
        let mut frames = Vec::new();
        for line in body.lines().skip_while(|line| line.contains(&format!("::{name}"))) {
            match regex!(r"^(\S.*\.php):(\d+)$").captures(line) {
                Some(frame) if target.tree.role(frame[1].into()).is_some_and(Role::is_code) => {
                    if case.path.as_ref().is_some_and(|path| path == &frame[1]) {
                        case.line = frame[2].parse().ok();
                    }
                    frames.push(format!("at {line}"));
                }
                Some(_) => {}
                None => said.push(line),
            }
        }
        case.message = Some(text::head(&said.join("\n")));
        if frames.len() > 1 {
            case.output = Some(text::head(&frames.join("\n")));
        }
        let class = case.id.container.rsplit('\\').next().unwrap_or_default();
        case.rerun = Some(self.rerun(target, &["--filter".into(), format!("{class}::{name}")]));
        case
    }
}

/// The folders, directly in the package's, that hold tests.
fn test_folders<'a>(target: Target<'a>) -> BTreeSet<&'a str> {
    let tests = target.test_files().filter(|path| path.as_str().ends_with("Test.php"));
    let tops = tests.filter_map(|path| target.own_file(path)?.iter().next());
    tops.map(|name| if name.ends_with(".php") { "." } else { name }).collect()
}

fn settings(target: Target) -> String {
    SETTINGS.iter().map(|name| target.read(name)).find(|text| !text.is_empty()).unwrap_or_default()
}

/// A file that does not compile ends PHP before PHPUnit can write anything.
fn without_report(
    target: Target,
    output: &Output,
    obstacle: Unavailable,
    rerun: Option<String>,
) -> Measured<TestRun> {
    let printed = output.tail.replace(&format!("{}/", target.tree.root), "");
    let crash = regex!(
        r"(?s)(Parse error|Fatal error|An error occurred inside PHPUnit|Error in bootstrap script).*"
    );
    match crash.find(&printed) {
        Some(said)
            if !output.success()
                && !regex!(r"autoload\.php.*(Failed|No such)|Failed opening.*autoload")
                    .is_match(&printed) =>
        {
            let fault = RunFault {
                rerun,
                ..RunFault::new(
                    "PHP stopped before all the tests had run",
                    &text::head(said.as_str()),
                )
            };
            Ok(TestRun { fault: Some(fault), ..TestRun::default() })
        }
        _ if printed.contains("No tests executed") => Ok(TestRun::default()),
        _ => Err(obstacle.with_output(&printed)),
    }
}

/// PHP's own settings are passed in a file, since PHPUnit may be started by a script.
fn with_coverage(target: Target, command: Command, scratch: &Utf8Path) -> Measured<Command> {
    let folder = scratch.join("settings");
    fs_err::create_dir(&folder)?;
    fs_err::write(
        folder.join("pcov.ini"),
        format!(
            "pcov.enabled=1\npcov.directory=\"{}\"\npcov.exclude=\"~/vendor/~\"\n",
            target.dir()
        ),
    )?;
    // An empty entry stands for PHP's usual folder.
    let folders = format!("{}:{folder}", target.cx.env.var("PHP_INI_SCAN_DIR").unwrap_or_default());
    let mut command = command
        .var("PHP_INI_SCAN_DIR", folders)
        .var("XDEBUG_MODE", "coverage")
        .args(["--coverage-clover", scratch.join("coverage.xml").as_str()]);
    if !regex!(r"<(include|whitelist)\b").is_match(&settings(target)) {
        command = command.args(
            target.top_level_sources().iter().map(|name| format!("--coverage-filter={name}")),
        );
    }
    Ok(command)
}

fn read_coverage(target: Target, scratch: &Utf8Path, output: &Output) -> Measured<Coverage> {
    let report = scratch.join("coverage.xml");
    if !report.exists() {
        return Err(Unavailable::new("phpunit wrote no coverage report", INSTALL_DRIVER)
            .with_output(&output.tail));
    }
    Ok(own_source(target, read_report("phpunit", &report, formats::coverage::read)?.coverage))
}
