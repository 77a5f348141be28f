//! What the lines of a Markdown task say about its check and its dependencies.

use super::format::{Details, asks_for_failing_test};
use crate::text::regex;

/// The checks and the dependencies that the lines of a task name.
pub fn details_in(source: &str) -> Details {
    let source = source.replace('\r', "\n");
    let check = regex!(
        r"(?im)^[ \t\xa0]*(?:[-*+]\s+)?[*_]*check[*_]*:[*_]*\s*(?:`` ?(.+?) ?``|`([^`\n]+)`)"
    );
    let commands = check.captures_iter(&source).filter_map(|found| found.get(1).or(found.get(2)));
    let mut needs = Vec::new();
    for list in regex!(r"(?i)\b(?:depends on|blocked by)\b\W*([^\n)]+)").captures_iter(&source) {
        let ids = regex!(r"[\w-]+(?:\.\d+)*").find_iter(&list[1]);
        needs.extend(ids.map(|id| id.as_str().to_owned()));
        needs.extend(ids_in_ranges(&list[1]));
    }
    Details {
        check: all_of(commands.map(|command| command.as_str())),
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
