//! The version of a checker that is installed.

use crate::languages::{SelectedTool, Target};
use crate::text::regex;

pub async fn of(target: Target<'_>, checker: &SelectedTool) -> Option<String> {
    let program = target.expand_line(checker.tool.command.get(..1)?, None);
    let command = match program.first()?.as_str() {
        // A project's own checker is a shell command, which has no version.
        "/bin/sh" => return None,
        _ if checker.tool.version.is_empty() => target.command_line(&program).arg("--version"),
        _ => target.command_line(&checker.tool.version),
    };
    let output = command.timeout(target.tool_settings.silence()).run().await.ok()?;
    find(&output.stdout)
}

pub fn find(printed: &str) -> Option<String> {
    Some(regex!(r"\d+\.\d+[\w.-]*").find(printed)?.as_str().to_owned())
}

/// In this form, an older version is less than a newer one.
pub fn numbers(version: &str) -> Vec<u32> {
    let mut numbers: Vec<u32> =
        version.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    while numbers.pop_if(|last| *last == 0).is_some() {}
    numbers
}

/// Says so if the checker is older than the lowest version that is supported.
pub async fn too_old(target: Target<'_>, checker: &SelectedTool) -> Option<String> {
    let lowest = checker.tool.lowest_version.as_ref()?;
    let installed = of(target, checker).await?;
    (numbers(&installed) < numbers(lowest)).then(|| {
        format!(
            "{} {installed} is older than {lowest}, the lowest version that is supported",
            checker.name
        )
    })
}
