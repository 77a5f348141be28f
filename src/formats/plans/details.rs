//! What the lines of a Markdown task say about its check and its dependencies.

use super::format::{Details, asks_for_failing_test};
use crate::text::regex;

/// A line that starts with `Check:`.
pub struct Check {
    pub at: usize,
    pub commands: Vec<String>,
}

pub fn checks_in(text: &str) -> Vec<Check> {
    let label = regex!(r"(?imR)^[ \t\xa0]*(?:[-*+][ \xa0]+)?[*_]*check[*_]*:[*_]*");
    let check = |found: regex::Match| Check {
        at: found.end(),
        commands: commands_at(&text[found.end()..]),
    };
    label.find_iter(text).map(check).collect()
}

/// A fenced block, or else code spans that are joined by commas or "and".
fn commands_at(mut rest: &str) -> Vec<String> {
    if let Some(block) = regex!(r"(?s)^\s*```\w*[ \t]*[\r\n](.*?)[\r\n]\s*```").captures(rest) {
        let lines: Vec<&str> =
            block[1].split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()).collect();
        return vec![format!("set -e\n{}\n", lines.join("\n"))];
    }
    let span = regex!(r"^(?:[\s,;&]|and\b|then\b)*(?:`` ?([^\r\n]+?) ?``|`([^`\r\n]+)`)");
    let mut commands = Vec::new();
    while let Some(found) = span.captures(rest) {
        commands.extend(found.get(1).or(found.get(2)).map(|command| command.as_str().to_owned()));
        // Only the first command may stand on a later line.
        rest = rest[found[0].len()..].split(['\r', '\n']).next().unwrap_or_default();
    }
    commands
}

/// The checks and the dependencies that the lines of a task name.
pub fn details_in(source: &str) -> Details {
    let source = source.replace('\r', "\n");
    let commands: Vec<String> =
        checks_in(&source).into_iter().flat_map(|check| check.commands).collect();
    let mut needs = Vec::new();
    for list in regex!(r"(?i)\b(?:depends on|blocked by)\b\W*([^\n)]+)").captures_iter(&source) {
        let ids = regex!(r"[\w-]+(?:\.\d+)*").find_iter(&list[1]);
        needs.extend(ids.map(|id| id.as_str().to_owned()));
        needs.extend(ids_in_ranges(&list[1]));
    }
    Details {
        check: all_of(commands.iter().map(String::as_str)),
        needs,
        is_test_first: asks_for_failing_test(&source),
        ..Details::default()
    }
}

/// T010, T011 and T012 for "T010-T012".
fn ids_in_ranges(list: &str) -> Vec<String> {
    let mut ids = Vec::new();
    for range in regex!(r"\bT(\d{3,4}) ?(?:-|–|\.\.|to|through) ?T?(\d{3,4})\b").captures_iter(list)
    {
        let digits = range[1].len();
        let [first, last] = [1, 2].map(|end| range[end].parse().unwrap_or(0u32));
        ids.extend((first..=last).map(|number| format!("T{number:0digits$}")));
    }
    ids
}

/// One command that passes if each of these does.
pub fn all_of<'a>(commands: impl IntoIterator<Item = &'a str>) -> Option<String> {
    match Vec::from_iter(commands)[..] {
        [] => None,
        [command] => Some(command.to_owned()),
        ref several => {
            Some(Vec::from_iter(several.iter().map(|command| format!("({command})"))).join(" && "))
        }
    }
}
#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("  Check: `a` and `b`, then `c`", Some("(a) && (b) && (c)"))]
    #[case("  Check: `a` prints `ok`", Some("a"))]
    #[case("  Check: `a`\n  `b.py` has the rest", Some("a"))]
    #[case("  - Check:\r\n    ```sh\r\n    a\r\n    b\r\n    ```\r\n", Some("set -e\na\nb\n"))]
    #[case("  Check: that `a` is there", None)]
    fn a_check_is_every_command_that_it_names(#[case] source: &str, #[case] check: Option<&str>) {
        assert_eq!(super::details_in(source).check.as_deref(), check);
    }
}
