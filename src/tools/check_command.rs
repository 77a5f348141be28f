//! Runs one of the project's own checks as a command, and reads what it printed.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::checks::CheckRunner;
use crate::config::catalog::Purpose;
use crate::declared::Invocation;
use crate::formats::findings;
use crate::languages::Target;
use crate::model::{
    Diagnostics, Finding, Hash, Measured, OwnCheck, Reading, Role, Severity, Standing, Unavailable,
};
use crate::sys::fs;
use crate::sys::process::{Command, Output};
use crate::text::{self, regex};

/// The shell's statuses for a program that it cannot start, and for one that a signal ended.
const FIRST_SHELL_STATUS: i32 = 126;

pub enum CheckOutcome {
    Ran(Reading<Diagnostics>),
    /// It needs this program or module, which is not installed.
    Lacks(String),
}

pub async fn run(
    runner: CheckRunner<'_>,
    target: Target<'_>,
    check: &OwnCheck,
    invocation: &Invocation,
) -> CheckOutcome {
    let command = target.command_for(invocation);
    let program = command.find().and_then(|path| fs::utf8(path).ok());
    let setup = Hash::of(format!(
        "{:?}",
        (invocation, target.installed, program.as_deref().map(fs::Stamp::of))
    ));
    let mut missing = None;
    let work = async {
        let output = run_to_the_end(&command, invocation).await?;
        if !has_failed(invocation, &output) {
            return Ok(Diagnostics::default());
        }
        let printed = text::plain(&output.printed());
        missing = missing_name(target, invocation, &printed);
        if let Some(name) = &missing {
            return Err(Unavailable::new(format!("{name} is not installed"), "Install it."));
        }
        let findings = read_failure(target, check, invocation, &output, &printed)?;
        Ok(Diagnostics { findings, ..Diagnostics::default() })
    };
    // A script of the project's own may read anything.
    let runner = if invocation.command.spec.is_some() { runner } else { runner.without_cache() };
    let outcome = runner.with_progress(target, &check.name, setup, work).await;
    match missing {
        Some(name) => CheckOutcome::Lacks(name),
        None => CheckOutcome::Ran(Reading::new(&check.name, &invocation.dir, outcome)),
    }
}

/// A tool that stops at its first failure is run again with the flags that make it list them all.
async fn run_to_the_end(command: &Command, invocation: &Invocation) -> Measured<Output> {
    let output = command.run().await?;
    let flags = invocation.command.spec.map_or(&[][..], |spec| &spec.to_list_all);
    if output.success() || flags.is_empty() {
        return Ok(output);
    }
    let mut listing = command.clone();
    if !invocation.command.args.iter().any(|word| word == "--") {
        listing = listing.args(["--"]);
    }
    Ok(Output { status: output.status, ..listing.args(flags).run().await? })
}

fn has_failed(invocation: &Invocation, output: &Output) -> bool {
    let fails_by_output = invocation.command.spec.is_some_and(|spec| spec.fails_by_output);
    !output.success() || (fails_by_output && !output.stdout.trim().is_empty())
}

/// The name of something that the output says is not installed, provided that the project asks for
/// it. Any other name may be a slip in the code.
fn missing_name(target: Target, invocation: &Invocation, printed: &str) -> Option<String> {
    let complaint = regex!(
        r"(?mx) (?: ^\S*python[\d.]* | ^ModuleNotFoundError ): \ No\ module\ named\ '?(\w+)
        | ^Error[^:]*:\ Cannot\ find\ (?:module|package)\ '([@\w][\w/-]*)'
        | sh:\ (?:(?:line\ )?\d+:\ )?([\w-]+):\ (?:command\ )?not\ found
        | ^error:\ no\ such\ command:\ `([\w-]+)
        | ^error:\ '(?:cargo-)?([\w-]+)'\ is\ not\ installed"
    );
    let (_, [name]) = complaint.captures(printed)?.extract();
    let is_own = target.tree.has_module(name);
    let settings = target
        .tree
        .under("".into())
        .filter(|(path, role)| *role == Role::Config || *path == invocation.file);
    let is_asked_for = fs::texts(&target.tree.root, settings.map(|(path, _)| path))
        .values()
        .any(|text| text.to_lowercase().contains(name));
    (!is_own && is_asked_for).then(|| name.to_owned())
}

fn read_failure(
    target: Target,
    check: &OwnCheck,
    invocation: &Invocation,
    output: &Output,
    printed: &str,
) -> Measured<Vec<Finding>> {
    let spec = invocation.command.spec;
    let message = format!("`{}` {}", invocation.pasteable(), output.ending());
    // A script of the project's own may report a fault by throwing.
    let has_thrown = spec.is_some()
        && regex!(r"Traceback \(most recent|(?m:^\s+at .*node_modules)").is_match(&output.tail);
    if has_thrown || output.status.code().is_none_or(|code| code >= FIRST_SHELL_STATUS) {
        let remedy = "Repair what it says, or set `ralph.loop.completion.checks_pass` to false.";
        return Err(Unavailable::new(message, remedy).with_output(printed));
    }

    let mut found = match spec {
        None => Vec::new(),
        Some(spec) if spec.purpose == Purpose::Formats => {
            unformatted_files(target, &check.name, invocation, printed)
        }
        Some(_) => placed_findings(target, &check.name, invocation, printed),
    };
    if found.is_empty() {
        // With nothing to tell one failure from another, an old one must not excuse it.
        return Ok(vec![Finding {
            output: text::non_empty(&text::excerpt(printed)),
            rerun: check.command.clone(),
            action: Some("Change the code so that the command exits with 0".into()),
            ..Finding::error(&check.name, message)
        }]);
    }
    let checks_types = spec.is_some_and(|spec| spec.checks_types);
    for finding in &mut found {
        if !checks_types || finding.severity == Severity::Warning {
            finding.standing = Standing::Lint;
            finding.severity = Severity::Warning;
        }
    }
    Ok(found)
}

/// A finding for each fault that the output places in one of the project's files.
fn placed_findings(
    target: Target,
    name: &str,
    invocation: &Invocation,
    printed: &str,
) -> Vec<Finding> {
    let mut found = Vec::new();
    for finding in findings::lines(name, &findings::with_paths_on_each_line(printed)) {
        let written = finding.path.as_ref().map_or("", |path| path.as_str());
        if let Some(path) = project_file(target, invocation, written) {
            found.push(Finding { path: Some(path), ..finding });
        }
    }
    found
}

/// A formatter's check names the files that it would change.
fn unformatted_files(
    target: Target,
    name: &str,
    invocation: &Invocation,
    printed: &str,
) -> Vec<Finding> {
    let mut paths = BTreeSet::new();
    for line in printed.lines() {
        let mut words = line.split([' ', ':', '\t', '\'', '"', '(', ')', ',']);
        paths.extend(words.find_map(|word| project_file(target, invocation, word)));
    }
    let action = format!("Format the file with {}", invocation.command.start.join(" "));
    let about = |path| Finding {
        path: Some(path),
        action: Some(action.clone()),
        ..Finding::error(name, "this file is not formatted as the project requires")
    };
    paths.into_iter().map(about).collect()
}

fn project_file(target: Target, invocation: &Invocation, written: &str) -> Option<Utf8PathBuf> {
    let path = target.tree.locate(&invocation.dir, written.trim_start_matches("file://").into())?;
    target.tree.role(&path).map(|_| path)
}
