//! The checkers of one package, and what stands in for one that does not work.

use futures_util::future::join_all;

use super::checks::CheckRunner;
use super::selection::{self, CheckerSelection};
use crate::config::catalog::TOOLS;
use crate::gates::MeasureRequest;
use crate::gates::schedule::own_package;
use crate::model::{Diagnostics, Reading, SelectedTool, Target, Toolchain, Tree, Unavailable};
use crate::sys::env;

pub async fn all(
    runner: CheckRunner<'_>,
    request: &MeasureRequest,
    tree: &Tree,
    subjects: &[Target<'_>],
) -> Vec<Reading<Diagnostics>> {
    let tool_settings = &request.tool_settings;
    let mut readings = Vec::new();
    if !request.policy.needs_diagnostics() {
        return readings;
    }
    for target in subjects {
        readings.extend(package(runner, *target).await);
    }
    let toolchain = Toolchain::default();
    readings.extend(
        own_tools(
            runner,
            Target { tree, package: &own_package(), toolchain: &toolchain, tool_settings },
        )
        .await,
    );
    // Rules alone would make a folder with no project look measured.
    let runs_rules =
        !readings.is_empty() && env::current().flag("MOAI_DISABLE_AST_GREP_SCAN") != Some(true);
    if let Some(rules) = tool_settings.rules.as_ref().filter(|_| runs_rules) {
        let outcome = runner.rules(tree, rules).await;
        readings.extend(
            (outcome != Ok(Diagnostics::default())).then(|| Reading::whole("ast-grep", outcome)),
        );
    }
    readings
}

pub async fn own_tools(runner: CheckRunner<'_>, target: Target<'_>) -> Vec<Reading<Diagnostics>> {
    let run = async |checker: SelectedTool| {
        Reading::whole(&checker.name, runner.check(target, &checker).await)
    };
    join_all(selection::own_checkers(target).into_iter().map(run)).await
}

pub async fn package(runner: CheckRunner<'_>, target: Target<'_>) -> Vec<Reading<Diagnostics>> {
    let CheckerSelection { required, candidates, extras, is_delegated, mut notes } =
        selection::lineup(target);
    let run = async |checker: &SelectedTool| {
        Reading::new(&checker.name, target, runner.check(target, checker).await)
    };
    let first_that_works = async {
        let mut failures: Vec<Reading<Diagnostics>> = Vec::new();
        for candidate in
            candidates.iter().take(if target.tool_settings.allow_fallback { usize::MAX } else { 1 })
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

    let language = target.package.language;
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
    // A linter alone is the last step of degradation.
    let is_degraded = !has_checker && required.is_empty();
    if (readings.is_empty() && !is_delegated)
        || (is_degraded && !target.tool_settings.allow_fallback)
    {
        return vec![Reading::new("checker", target, Err(no_checker(target)))];
    }
    if !has_checker {
        notes.push(format!(
            "Types were not checked: {}. {}",
            no_checker(target),
            no_checker(target).remedy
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

fn no_checker(target: Target) -> Unavailable {
    let usual = target
        .package
        .language
        .checkers
        .iter()
        .map(|name| &TOOLS[name])
        .find(|tool| tool.server.is_some() || tool.when.is_none());
    match (&target.toolchain.obstacle, usual) {
        (Some(obstacle), _) => obstacle.clone(),
        (_, Some(tool)) => Unavailable::new(
            format!("no checker is installed for {}", target.describe()),
            target.install_hint(tool),
        ),
        (_, None) => Unavailable::new(
            format!("no checker is known for {}", target.describe()),
            "Name one under `ralph.servers` or `ralph.checkers`, or list the code under `ralph.exclude`.",
        ),
    }
}
