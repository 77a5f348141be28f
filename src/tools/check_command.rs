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
use crate::sys::process::Output;
use crate::text::{self, regex};

/// The start of the cause when a check turns out to need something that is not installed.
const LACKS: &str = "the check lacks ";

/// The shell's statuses for a program that it cannot start, and for one that a signal ended.
const FIRST_SHELL_STATUS: i32 = 126;

pub async fn run(
    runner: CheckRunner<'_>,
    target: Target<'_>,
    check: &OwnCheck,
    invocation: &Invocation,
) -> Reading<Diagnostics> {
    let command = target.command_for(invocation);
    let program = command.find().and_then(|path| fs::utf8(path).ok());
    let setup = Hash::of(format!(
        "{:?}",
        (invocation, target.installed, program.as_deref().map(fs::Stamp::of))
    ));
    let work = async {
        let mut output = command.run().await?;
        if let Some(spec) = invocation.command.spec
            && !output.success()
            && !spec.to_list_all.is_empty()
        {
            let separator = Some("--")
                .filter(|separator| !invocation.command.args.iter().any(|word| word == separator));
            let whole = command.clone().args(separator).args(&spec.to_list_all).run().await?;
            output = Output { status: output.status, ..whole };
        }
        let findings = read(target, check, invocation, &output)?;
        Ok(Diagnostics { findings, ..Diagnostics::default() })
    };
    // A script of the project's own may read anything.
    let runner = if invocation.command.spec.is_some() { runner } else { runner.without_cache() };
    Reading::new(
        &check.name,
        &invocation.dir,
        runner.with_progress(target, &check.name, setup, work).await,
    )
}

/// The program or module that kept a check from running, if that is what happened.
pub fn lacking(reading: &Reading<Diagnostics>) -> Option<&str> {
    reading.outcome.as_ref().err()?.cause.strip_prefix(LACKS)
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
    let is_own = target
        .tree
        .files
        .keys()
        .any(|path| path.with_extension("").iter().any(|part| part == name));
    let settings = target
        .tree
        .under("".into())
        .filter(|(path, role)| *role == Role::Config || *path == invocation.file);
    let is_asked_for = fs::texts(&target.tree.root, settings.map(|(path, _)| path))
        .values()
        .any(|text| text.to_lowercase().contains(name));
    (!is_own && is_asked_for).then(|| name.to_owned())
}

fn read(
    target: Target,
    check: &OwnCheck,
    invocation: &Invocation,
    output: &Output,
) -> Measured<Vec<Finding>> {
    let spec = invocation.command.spec;
    let fails_by_output =
        spec.is_some_and(|spec| spec.fails_by_output) && !output.stdout.trim().is_empty();
    if output.success() && !fails_by_output {
        return Ok(Vec::new());
    }
    let printed = text::plain(&output.printed());
    if let Some(name) = missing_name(target, invocation, &printed) {
        return Err(Unavailable::new(format!("{LACKS}{name}"), "Install it."));
    }
    let message = format!("`{}` {}", invocation.pasteable(), output.ending());
    // A script of the project's own may report a fault by throwing.
    let has_thrown = spec.is_some()
        && regex!(r"Traceback \(most recent|(?m:^\s+at .*node_modules)").is_match(&output.tail);
    if has_thrown || output.status.code().is_none_or(|code| code >= FIRST_SHELL_STATUS) {
        let remedy = "Repair what it says, or set `ralph.loop.completion.checks_pass` to false.";
        return Err(Unavailable::new(message, remedy).with_output(&printed));
    }
    let mut found = if spec.is_some() {
        itemize(target, &check.name, invocation, &printed)
    } else {
        Vec::new()
    };
    if found.is_empty() {
        // With nothing to tell one failure from another, an old one must not excuse it.
        return Ok(vec![Finding {
            output: text::non_empty(&text::excerpt(&printed)),
            rerun: check.command.clone(),
            action: Some("Change the code so that the command exits with 0".into()),
            ..Finding::error(&check.name, message)
        }]);
    }
    // A finding with no line says little by itself.
    if let Some(first) = found
        .first_mut()
        .filter(|first| first.line.is_none() && invocation.command.purpose() != Purpose::Formats)
    {
        first.output = text::non_empty(&text::excerpt(&printed));
        first.rerun.clone_from(&check.command);
    }
    let checks_types = spec.is_some_and(|spec| spec.checks_types);
    for finding in
        found.iter_mut().filter(|finding| !checks_types || finding.severity == Severity::Warning)
    {
        finding.standing = Standing::Lint;
        finding.severity = Severity::Warning;
    }
    Ok(found)
}

/// A finding for each fault that the output places in one of the project's files.
fn itemize(target: Target, name: &str, invocation: &Invocation, printed: &str) -> Vec<Finding> {
    let locate = |written: &str| {
        let path =
            target.tree.locate(&invocation.dir, written.trim_start_matches("file://").into())?;
        target.tree.role(&path).map(|_| path)
    };
    let mut found = Vec::new();
    if invocation.command.purpose() != Purpose::Formats {
        for finding in findings::lines(name, &findings::with_paths_on_each_line(printed)) {
            if let Some(path) = finding.path.as_ref().and_then(|path| locate(path.as_str())) {
                found.push(Finding { path: Some(path), ..finding });
            }
        }
    }
    if found.is_empty() {
        let mut seen: BTreeSet<(Utf8PathBuf, String)> = BTreeSet::new();
        for line in printed.lines() {
            let mut words = line.split([' ', ':', '\t', '\'', '"', '(', ')', ',']);
            let Some(path) = words.find_map(locate) else { continue };
            // A complaint about the tool's own settings is no fault in the code.
            if target.tree.role(&path) != Some(Role::Config)
                || invocation.command.purpose() == Purpose::Formats
            {
                let finding = about_file(name, invocation, path.clone(), line);
                if seen.insert((path, finding.message.clone())) {
                    found.push(finding);
                }
            }
        }
    }
    found
}

fn about_file(name: &str, invocation: &Invocation, path: Utf8PathBuf, line: &str) -> Finding {
    let mut finding = Finding { path: Some(path), ..Finding::error(name, text::head(line.trim())) };
    if invocation.command.purpose() == Purpose::Formats {
        finding.message = "this file is not formatted as the project requires".into();
        finding.action =
            Some(format!("Format the file with {}", invocation.command.start.join(" ")));
    }
    finding
}
