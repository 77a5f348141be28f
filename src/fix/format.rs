//! Runs a formatter as a filter.

use camino::Utf8Path;

use crate::languages::Target;
use crate::model::{Measured, ToolSpec};

/// `text` as the formatter lays it out, or `None` if it declines. No file is touched.
pub async fn format(
    target: Target<'_>,
    tool: &ToolSpec,
    line: &[String],
    path: &Utf8Path,
    text: &str,
) -> Measured<Option<String>> {
    let file = target.tree.root.join(path);
    let mut line = target.expand_line(line, Some(&file));
    let is_told_the_file = line.iter().any(|word| word.contains("{file}"));
    for word in &mut line {
        *word = word.replace("{file}", file.as_str());
    }
    // A formatter that is not given the path searches for its settings from its working folder
    // upward.
    let dir = if is_told_the_file { target.dir() } else { file.with_file_name("") };
    let output = target.command_line(&line).dir(&dir).input(text).run().await?;
    let has_worked = output.success()
        || tool.changed_status.is_some_and(|code| output.status.code() == Some(code));
    Ok((has_worked && !output.stdout.trim().is_empty()).then_some(output.stdout))
}
