use camino::Utf8Path;

use crate::model::{Measured, Target};
use crate::sys::process::Command;

/// `text` as the formatter lays it out, or `None` if it declines. No file is touched.
pub async fn format(
    target: Target<'_>,
    line: &[String],
    path: &Utf8Path,
    text: &str,
) -> Measured<Option<String>> {
    let file = target.tree.root.join(path);
    let member = target.toolchain.cargo.as_ref().and_then(|workspace| workspace.member_of(&file));
    let edition = member.map_or("2021", |member| &member.edition);
    let line: Vec<String> = line
        .iter()
        .map(|word| word.replace("{edition}", edition).replace("{file}", file.as_str()))
        .collect();
    // One that is not told the file looks for its settings from its working folder up.
    let is_told = line.iter().any(|word| word.contains(file.as_str()));
    let command = Command::tool_line(target, &line).dir(&if is_told {
        target.dir()
    } else {
        file.with_file_name("")
    });
    let output = command.input(text).run().await?;
    Ok((output.success() && !output.stdout.trim().is_empty()).then_some(output.stdout))
}
