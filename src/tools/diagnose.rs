//! Runs all the checkers of a package, and decides what stands in for one that does not work.

use futures_util::future::join_all;

use super::checks::CheckRunner;
use super::selection::{self, CheckerSelection};
use super::version;
use crate::config::catalog::TOOLS;
use crate::languages::{PreparedPackage, SelectedTool, Target};
use crate::model::{Diagnostics, Reading, ToolSettings, Tree, Unavailable};
use crate::project::Context;

const NAME_A_CHECKER: &str =
    "Name one under `ralph.servers` or `ralph.checkers`, or list the code under `ralph.exclude`.";

/// Runs the checkers of each package, then the project's own tools, and meanwhile the ast-grep rules.
pub async fn all(
    runner: CheckRunner<'_>,
    cx: &Context,
    tree: &Tree,
    packages: &[PreparedPackage],
    tool_settings: &ToolSettings,
) -> Vec<Reading<Diagnostics>> {
    let checking = async {
        let mut readings = Vec::new();
        for prepared in packages.iter().chain([&PreparedPackage::whole_project()]) {
            readings.extend(package(runner, prepared.target(cx, tree, tool_settings)).await);
        }
        readings
    };
    let scanning = async {
        let rules = tool_settings.rules.as_ref()?;
        if cx.env.flag("MOAI_DISABLE_AST_GREP_SCAN") == Some(true) {
            return None;
        }
        // The scan keeps this thread busy, so the servers are sent their questions first.
        tokio::task::yield_now().await;
        Some(runner.rules(tree, rules).await)
    };
    let (mut readings, scanned) = tokio::join!(checking, scanning);
    // Rules alone would make a folder with no project look measured.
    if let Some(outcome) = scanned
        && !readings.is_empty()
        && outcome != Ok(Diagnostics::default())
    {
        readings.push(Reading::whole("ast-grep", outcome));
    }
    readings
}

pub async fn package(runner: CheckRunner<'_>, target: Target<'_>) -> Vec<Reading<Diagnostics>> {
    let CheckerSelection { required, candidates, extras, is_delegated, mut notes, .. } =
        selection::checkers(target);
    let (chosen, configured) = tokio::join!(
        first_that_works(runner, target, &candidates, &mut notes),
        join_all(required.iter().map(|checker| run_or_stand_in(runner, target, checker))),
    );
    let mut readings: Vec<_> = chosen.into_iter().chain(configured).collect();
    let Some(language) = target.package.language else { return readings };
    let has_checker =
        is_delegated || readings.iter().any(|reading| language.checkers.contains(&reading.tool));

    for mut linter in extras {
        let Some(options) = linter.tool.unconfigured.clone() else { continue };
        linter.tool.options = if has_checker { options.beside } else { options.alone };
        let mut reading = run(runner, target, &linter).await;
        match &mut reading.outcome {
            Err(obstacle) if has_checker => {
                notes.push(format!("{obstacle}, so unused imports were not looked for."));
                continue;
            }
            Ok(found) if has_checker => keep_to_checked_files(found, &readings),
            _ => {}
        }
        readings.push(reading);
    }

    if !has_checker {
        let obstacle = no_checker(target, &language.checkers);
        // A linter that the project did not ask for is the last fallback.
        let needs_fallback = required.is_empty();
        if readings.is_empty() || (needs_fallback && !target.tool_settings.allow_fallback) {
            return vec![Reading::new("checker", &target.package.dir, Err(obstacle))];
        }
        notes.push(format!("Types were not checked: {obstacle}. {}", obstacle.remedy));
    }
    if let Some(found) = readings.iter_mut().find_map(|reading| reading.outcome.as_mut().ok()) {
        found.notes.extend(notes);
    }
    readings
}

async fn run(
    runner: CheckRunner<'_>,
    target: Target<'_>,
    checker: &SelectedTool,
) -> Reading<Diagnostics> {
    Reading::new(&checker.name, &target.package.dir, runner.check(target, checker).await)
}

/// A checker that fails for its age says so, and one that reads the same settings takes its place.
async fn run_or_stand_in(
    runner: CheckRunner<'_>,
    target: Target<'_>,
    checker: &SelectedTool,
) -> Reading<Diagnostics> {
    let reading = run(runner, target, checker).await;
    if reading.outcome.is_ok() {
        return reading;
    }
    let Some(cause) = version::too_old(target, checker).await else { return reading };
    if target.tool_settings.allow_fallback
        && let Some(other) = selection::stand_in(target, checker)
    {
        let mut reading = run(runner, target, &other).await;
        if let Ok(found) = &mut reading.outcome {
            found.notes.push(format!("{cause}, so {} was used.", other.name));
        }
        return reading;
    }
    Reading { outcome: Err(Unavailable::new(cause, "Upgrade it.")), ..reading }
}

/// If no candidate works, this returns the failure of the first.
async fn first_that_works(
    runner: CheckRunner<'_>,
    target: Target<'_>,
    candidates: &[SelectedTool],
    notes: &mut Vec<String>,
) -> Option<Reading<Diagnostics>> {
    let mut failures: Vec<Reading<Diagnostics>> = Vec::new();
    for candidate in candidates {
        let reading = run(runner, target, candidate).await;
        if reading.outcome.is_ok() {
            for cause in failures.iter().filter_map(|failed| failed.outcome.as_ref().err()) {
                notes.push(format!("{cause}, so {} was used.", candidate.name));
            }
            return Some(reading);
        }
        failures.push(reading);
        if !target.tool_settings.allow_fallback {
            break;
        }
    }
    failures.into_iter().next()
}

/// A linter that the project never asked for reports only on files that its checkers look at.
fn keep_to_checked_files(found: &mut Diagnostics, checkers: &[Reading<Diagnostics>]) {
    let others: Vec<&Diagnostics> = checkers.iter().flat_map(|reading| &reading.outcome).collect();
    found.checked.retain(|path| others.iter().any(|other| other.checked.contains(path)));
    found
        .findings
        .retain(|finding| finding.path.as_ref().is_some_and(|path| found.checked.contains(path)));
}

fn no_checker(target: Target, known: &[String]) -> Unavailable {
    if let Some(obstacle) = target.toolchain.obstacle() {
        return obstacle;
    }
    let package = target.package;
    let mut tools: Vec<_> = known.iter().map(|name| &TOOLS[name]).collect();
    if target.toolchain.needs_own_tools() {
        tools.clear();
    }
    match tools.iter().find(|tool| tool.server.is_some()).or(tools.first()) {
        Some(usual) => Unavailable::new(
            format!("no checker is installed for {package}"),
            target.install_hint(usual),
        ),
        None => Unavailable::new(
            format!("no checker is known for {package}"),
            package.how_to_name_tools().unwrap_or(NAME_A_CHECKER.into()),
        ),
    }
}
