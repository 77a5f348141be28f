//! Runs a formatter as a filter.

use std::collections::BTreeSet;

use camino::Utf8Path;

use crate::languages::Target;
use crate::model::{Measured, ToolSpec};
use crate::text::regex;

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
    Ok((has_worked && is_same_code(text, &output.stdout)).then_some(output.stdout))
}

/// A formatter that passes a file over may print nothing, or a summary, and still exit with 0.
fn is_same_code(old: &str, new: &str) -> bool {
    let words = |text| -> BTreeSet<&str> {
        regex!(r"\w+").find_iter(text).map(|word| word.as_str()).collect()
    };
    let old = words(old);
    !new.trim().is_empty() && old.intersection(&words(new)).count() * 4 >= old.len() * 3
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("<?php\necho $a+1;", "<?php\n\necho $a + 1;\n", true)]
    #[case("<?php\necho $a+1;", "No fixable errors were found\n\nTime: 1 ms", false)]
    #[case("<?php\n", "No fixable errors were found\n", false)]
    #[case("x = 1", "\n", false)]
    fn only_the_same_words_are_taken_for_the_code(
        #[case] old: &str,
        #[case] new: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(super::is_same_code(old, new), expected);
    }
}
