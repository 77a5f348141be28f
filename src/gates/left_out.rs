//! Checks the changed files that every checker left out, so that no change passes unseen.

use camino::Utf8Path;

use super::changes::Side;
use super::scratch_copy::ScratchCopy;
use crate::config::catalog::LanguageSpec;
use crate::languages::{self, Files, PreparedPackage, Target, Toolchains};
use crate::model::{Diagnostics, Finding, Measured, Measurement, Reading, Role, Tree, Unavailable};
use crate::text;

const TOOL: &str = "syntax check";

/// The code that no checker looked at. There is none unless every checker has answered in full.
pub fn unchecked(measurement: &Measurement) -> Files {
    let results: Result<Vec<_>, _> =
        measurement.diagnostics.iter().map(|reading| reading.outcome.as_ref()).collect();
    let results = results.unwrap_or_default();
    if results.is_empty() || measurement.has_partial_checks {
        return Files::new();
    }
    let mut files = Files::new();
    for (path, role) in measurement.tree.under("".into()) {
        if role.is_code()
            && LanguageSpec::of(path).is_some()
            && !results.iter().any(|found| found.checked.contains(path))
        {
            files.insert(path.to_owned());
        }
    }
    files
}

pub async fn check(
    copy: &ScratchCopy<'_>,
    before: &Tree,
    mut files: Files,
) -> Vec<Reading<Diagnostics>> {
    let ScratchCopy { cx, current: tree, request, .. } = *copy;
    let mut readings: Vec<Reading<Diagnostics>> = Vec::new();
    for prepared in Toolchains::default().prepare(cx, tree, &request.tool_settings).await {
        let target = prepared.target(cx, tree, &request.tool_settings);
        let own: Files = files.iter().filter(|path| target.package.holds(path)).cloned().collect();
        for path in own {
            let is_checked = readings
                .iter()
                .flat_map(|reading| &reading.outcome)
                .any(|found| found.checked.contains(&path));
            if is_checked {
                files.remove(&path);
            } else if let Some(reading) = target.toolchain.check_left_out(target, &path).await
                && (reading.outcome.is_ok() || tree.role(&path) == Some(Role::Source))
            {
                files.remove(&path);
                readings.push(reading);
            }
        }
    }
    let whole = PreparedPackage::whole_project();
    let target = whole.target(cx, tree, &request.tool_settings);
    for path in files {
        // A new file among the tests may be a sample that is broken on purpose.
        if tree.role(&path) == Some(Role::Test) && before.role(&path).is_none() {
            continue;
        }
        let outcome = if languages::syntax_of(&path).is_some() {
            Ok(copy.with_sides(before, |sides| by_grammar(&path, sides.before, sides.after)))
        } else {
            by_command(target, &path).await
        };
        if outcome.is_ok() || tree.role(&path) == Some(Role::Source) {
            readings.push(Reading::whole(TOOL, outcome));
        }
    }
    readings
}

/// A grammar may lag behind its language, so only an error that the file did not have counts.
fn by_grammar(path: &Utf8Path, before: Side, after: Side) -> Diagnostics {
    let text = after.text(path);
    let mut found = Diagnostics { checked: [path.to_owned()].into(), ..Diagnostics::default() };
    if let Some(file) = languages::parse(path, &text)
        && file.syntax_errors() > languages::syntax_errors(path, &before.text(path))
    {
        found.findings.push(Finding { line: file.first_syntax_error(), ..syntax_error(path) });
    }
    found
}

async fn by_command(target: Target<'_>, path: &Utf8Path) -> Measured<Diagnostics> {
    let line =
        LanguageSpec::of(path).and_then(|language| language.syntax_check.get(path.extension()?));
    let command = line.map(|line| target.command_line(line).arg(format!("./{path}")));
    let Some(command) = command.filter(|command| command.find().is_some()) else {
        return Err(Unavailable::unchecked_change(
            path,
            "Name a checker for it under `ralph.checkers`",
        ));
    };
    let output = command.run().await?;
    let mut found = Diagnostics { checked: [path.to_owned()].into(), ..Diagnostics::default() };
    if !output.success() {
        found
            .findings
            .push(Finding { output: Some(text::excerpt(&output.printed())), ..syntax_error(path) });
    }
    Ok(found)
}

fn syntax_error(path: &Utf8Path) -> Finding {
    Finding {
        code: Some("syntax".into()),
        path: Some(path.to_owned()),
        ..Finding::error(TOOL, "this does not parse")
    }
}
