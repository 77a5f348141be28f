//! The checkers of one package, and what stands in for one that does not work.

use futures_util::future::join_all;

use crate::config::catalog::{Advice, Method, TOOLS};
use crate::lsp::Servers;
use crate::model::{
    Checker, Diagnostics, Event, Outcome, Progress, Reading, Severity, Subject, Unavailable,
};
use crate::parse::python_project::wanted_by;
use crate::project::{self, Lineup};
use crate::sys::process::Command;
use crate::{checkers, text};

pub async fn package(
    servers: &Servers,
    subject: Subject<'_>,
    progress: Progress<'_>,
) -> Vec<Reading<Diagnostics>> {
    let Lineup { required, candidates, extras, mut notes } = project::lineup(subject);
    let run = async |checker: &Checker| {
        Reading::new(&checker.name, subject, watched(servers, subject, checker, progress).await)
    };
    let first_that_works = async {
        let mut failures: Vec<Reading<Diagnostics>> = Vec::new();
        for candidate in
            candidates.iter().take(if subject.tooling.degrade { usize::MAX } else { 1 })
        {
            let reading = run(candidate).await;
            if reading.outcome.is_ok() {
                let causes = failures.iter().filter_map(|failed| failed.outcome.as_ref().err());
                notes.extend(
                    causes.map(|cause| format!("{cause}, so {} was used.", candidate.name)),
                );
                return Some(reading);
            }
            failures.push(reading);
        }
        failures.into_iter().next()
    };
    let (chosen, configured) = tokio::join!(first_that_works, join_all(required.iter().map(run)));
    let mut readings: Vec<_> = chosen.into_iter().chain(configured).collect();

    let language = subject.package.language;
    let has_checker = readings.iter().any(|reading| language.checkers.contains(&reading.tool));
    for linter in extras {
        let Some(options) = linter.tool.unconfigured.clone() else { continue };
        let reading = run(&Checker {
            options: if has_checker { options.beside } else { options.alone },
            ..linter
        })
        .await;
        match reading.outcome {
            Err(obstacle) if has_checker => {
                notes.push(format!("{obstacle}, so unused imports were not looked for."))
            }
            Ok(diagnostics) if has_checker => {
                readings.push(Reading { outcome: Ok(within(diagnostics, &readings)), ..reading })
            }
            _ => readings.push(reading),
        }
    }
    if readings.is_empty() {
        return vec![Reading::new("checker", subject, Err(no_checker(subject)))];
    }
    if !has_checker {
        notes.push(format!(
            "Types were not checked: {}. {}",
            no_checker(subject),
            no_checker(subject).remedy
        ));
    }
    if let Some(diagnostics) = readings.iter_mut().find_map(|reading| reading.outcome.as_mut().ok())
    {
        diagnostics.notes.extend(notes);
    }
    readings
}

/// A linter that the project never asked for stays inside what its checkers look at.
fn within(mut diagnostics: Diagnostics, checkers: &[Reading<Diagnostics>]) -> Diagnostics {
    let scopes = || checkers.iter().filter_map(|reading| reading.outcome.as_ref().ok());
    diagnostics.checked.retain(|path| scopes().any(|scope| scope.checked.contains(path)));
    let checked = &diagnostics.checked;
    diagnostics
        .findings
        .retain(|finding| finding.path.as_ref().is_some_and(|path| checked.contains(path)));
    diagnostics
}

fn no_checker(subject: Subject) -> Unavailable {
    match subject.package.language.checkers.first() {
        Some(name) => Unavailable::new(
            format!("no checker is installed for {}", subject.describe()),
            subject.install_hint(&TOOLS[name]),
        ),
        None => Unavailable::new(
            format!("no checker is known for {}", subject.describe()),
            "Gate it with `--only completion --completion CMD`, or list it under `ralph.exclude`.",
        ),
    }
}

async fn watched(
    servers: &Servers,
    subject: Subject<'_>,
    checker: &Checker,
    progress: Progress<'_>,
) -> Outcome<Diagnostics> {
    let task = subject.task(&checker.name);
    progress(Event::Started { task: task.clone() });
    let outcome = probe(servers, subject, checker).await;
    let result = outcome.as_ref().map_or("unknown".to_owned(), |found| {
        let errors =
            found.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        format!(
            "{}, {}",
            text::count(errors, "error"),
            text::count(found.findings.len() - errors, "warning")
        )
    });
    progress(Event::Finished { task, result });
    outcome
}

async fn probe(servers: &Servers, subject: Subject<'_>, checker: &Checker) -> Outcome<Diagnostics> {
    if Command::tool_line(subject, &checker.tool.command).find().is_none() {
        let cause =
            format!("{} is not installed, and {} uses it", checker.name, subject.describe());
        return Err(Unavailable::new(cause, subject.install_hint(&checker.tool)));
    }
    let python = checker.tool.needs_dependencies.then(|| subject.ready_python()).transpose()?;
    let diagnostics = match checker.tool.method {
        Method::Cargo => checkers::cargo(subject, checker).await?,
        Method::Pull => {
            let checked = project::scope(subject, checker).await?;
            let findings = servers
                .with(subject, checker, async |session| session.diagnose(subject, &checked).await)
                .await?;
            Diagnostics { findings, checked, notes: Vec::new() }
        }
    };
    // An import of something that is declared and not installed is not the code's fault.
    let unresolved = diagnostics.findings.iter().filter(|finding| {
        finding.severity == Severity::Error && Advice::kind_of(finding) == Some("import")
    });
    let complaints: Vec<&str> = unresolved.map(|finding| finding.headline()).collect();
    if let Some(python) = python
        && let Some(requirements) = wanted_by(&complaints.join("\n"), &python.missing_optional)
    {
        return Err(python.lacks(subject, &requirements));
    }
    Ok(diagnostics)
}
