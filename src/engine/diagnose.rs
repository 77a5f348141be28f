//! The checkers of one package, and what stands in for one that does not work.

use camino::Utf8Path;
use futures_util::future::join_all;

use super::measure::own_package;
use crate::config::catalog::{Advice, TOOLS};
use crate::lsp::Servers;
use crate::model::{
    Checker, Diagnostics, Event, Finding, Outcome, Progress, Reading, Severity, Subject, Toolchain,
    Tooling, Tree, Unavailable,
};
use crate::parse::python_project::wanted_by;
use crate::project::{self, Lineup};
use crate::sys::{env, fs};
use crate::text::LineIndex;
use crate::{checkers, text};

const SNIPPET_WIDTH: usize = 400;

pub async fn all(
    servers: &Servers,
    tree: &Tree,
    tooling: &Tooling,
    subjects: &[Subject<'_>],
    progress: Progress<'_>,
) -> Vec<Reading<Diagnostics>> {
    let mut readings = Vec::new();
    for subject in subjects {
        readings.extend(package(servers, *subject, progress).await);
    }
    let toolchain =
        Toolchain { vars: [env::measuring_var(&tree.root)].into(), ..Toolchain::default() };
    readings.extend(
        own_tools(
            servers,
            Subject { tree, package: &own_package(), toolchain: &toolchain, tooling },
            progress,
        )
        .await,
    );
    // Rules alone would make a folder with no project look measured.
    if let Some(rules) = tooling
        .rules
        .as_ref()
        .filter(|_| !readings.is_empty() && env::flag("MOAI_DISABLE_AST_GREP_SCAN") != Some(true))
    {
        let outcome = checkers::rules(tree, rules);
        readings.extend(
            (outcome != Ok(Diagnostics::default())).then(|| Reading::whole("ast-grep", outcome)),
        );
    }
    for diagnostics in readings.iter_mut().flat_map(|reading| &mut reading.outcome) {
        quote_lines(&tree.root, &mut diagnostics.findings);
    }
    readings
}

pub async fn own_tools(
    servers: &Servers,
    subject: Subject<'_>,
    progress: Progress<'_>,
) -> Vec<Reading<Diagnostics>> {
    let run = async |checker: Checker| {
        Reading::whole(&checker.name, watched(servers, subject, &checker, progress).await)
    };
    join_all(project::own_checkers(subject).into_iter().map(run)).await
}

pub async fn package(
    servers: &Servers,
    subject: Subject<'_>,
    progress: Progress<'_>,
) -> Vec<Reading<Diagnostics>> {
    let Lineup { required, candidates, extras, is_delegated, mut notes } = project::lineup(subject);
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
    let has_checker =
        is_delegated || readings.iter().any(|reading| language.checkers.contains(&reading.tool));
    for mut linter in extras {
        let Some(options) = linter.tool.unconfigured.clone() else { continue };
        linter.tool.options = if has_checker { options.beside } else { options.alone };
        let reading = run(&linter).await;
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
    if readings.is_empty() && !is_delegated {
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
    let usual = subject
        .package
        .language
        .checkers
        .iter()
        .map(|name| &TOOLS[name])
        .find(|tool| tool.server.is_some() || tool.when.is_none());
    match (&subject.toolchain.obstacle, usual) {
        (Some(obstacle), _) => obstacle.clone(),
        (_, Some(tool)) => Unavailable::new(
            format!("no checker is installed for {}", subject.describe()),
            subject.install_hint(tool),
        ),
        (_, None) => Unavailable::new(
            format!("no checker is known for {}", subject.describe()),
            "Name one under `ralph.servers` or `ralph.checkers`, or list the code under `ralph.exclude`.",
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
    let is_installed = project::is_installed(subject, checker);
    // A tool that the project declares comes with the rest of its dependencies.
    if checker.tool.needs_dependencies || (!is_installed && subject.toolchain.node.is_some()) {
        subject.ready()?;
    }
    if !is_installed {
        let cause =
            format!("{} is not installed, and {} uses it", checker.name, subject.describe());
        return Err(Unavailable::new(cause, subject.install_hint(&checker.tool)));
    }
    let python = subject.toolchain.python.as_ref();
    let scope = project::scope(subject, checker).await?;
    let diagnostics = match checker.tool.server {
        Some(_) => {
            servers
                .with(subject, checker, async |session| session.diagnose(subject, &scope).await)
                .await?
        }
        None => checkers::check(subject, checker, scope).await?,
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

/// Gives each finding the text of its line.
fn quote_lines(root: &Utf8Path, findings: &mut [Finding]) {
    findings.sort_by(|a, b| a.path.cmp(&b.path));
    for in_one_file in findings.chunk_by_mut(|a, b| a.path == b.path) {
        let Some(text) =
            in_one_file[0].path.as_ref().and_then(|path| fs::read_text(&root.join(path)).ok())
        else {
            continue;
        };
        let index = LineIndex::new(&text);
        for finding in in_one_file {
            let line = finding.line.map(|line| {
                text::plain(&text::clip(index.line(line.saturating_sub(1)), SNIPPET_WIDTH))
            });
            finding.snippet = line.filter(|line| !line.trim().is_empty());
        }
    }
}
