//! A Markdown task list. Each top-level list item with a box is a task.

use super::format::{Item, Mark, PlanFormat};
use camino::Utf8Path;
use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use crate::text::{BOM, regex};

pub struct Markdown;

impl PlanFormat for Markdown {
    fn detect(&self, path: &Utf8Path, _text: &str) -> bool {
        matches!(path.extension(), Some("md" | "markdown"))
    }

    fn tasks(&self, text: &str) -> Vec<Item> {
        items(text)
    }

    fn set_mark(&self, text: &mut String, item: &Item, mark: Mark) {
        let Some(bracket) = text[item.span.clone()].find('[') else { return };
        let at = item.span.start + bracket + 1;
        let symbol = match mark {
            Mark::Open => " ",
            Mark::Claimed => "~",
            Mark::Done => "x",
        };
        text.replace_range(at..=at, symbol);
    }

    fn reinsert(&self, text: &mut String, at: usize, source: &str) {
        let newline = line_end(text).map_or("\n", |found| found.as_str()).to_owned();
        let before = text[..at].trim_start_matches(BOM);
        let lead = if before.is_empty() || before.ends_with(['\n', '\r']) { "" } else { &newline };
        let lines = source.trim_end_matches(['\r', '\n']);
        text.insert_str(at, &format!("{lead}{lines}{newline}"));
    }

    fn warnings(&self, text: &str) -> Vec<String> {
        let tasks = items(text);
        let is_in_open_task =
            |at: usize| tasks.iter().any(|task| !task.is_done() && task.span.contains(&at));
        let nested_boxes = regex!(r"(?m)^[ \t]+(?:[-*+]|\d+[.)])[ \t]+\[ \]").find_iter(text);
        match nested_boxes.filter(|found| !is_in_open_task(found.start())).count() {
            0 => Vec::new(),
            count => vec![format!(
                "has open boxes that are no tasks ({count}): only a top-level box is one"
            )],
        }
    }

    #[cfg(test)]
    fn sample(&self) -> (&'static str, &'static str) {
        ("plan.md", "- [x] one\n- [ ] two\n  - [ ] a step\n\n## Later\n\n1. [ ] three\n")
    }
}

fn items(text: &str) -> Vec<Item> {
    let start = if text.starts_with(BOM) { BOM.len() } else { 0 };
    let mut headings: Vec<(HeadingLevel, String)> = Vec::new();
    let mut items = Vec::new();
    let mut depth = 0;
    let mut is_heading = false;
    for (event, span) in Parser::new(&text[start..]).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                headings.retain(|(outer, _)| *outer < level);
                headings.push((level, String::new()));
                is_heading = true;
            }
            Event::End(TagEnd::Heading(_)) => is_heading = false,
            Event::Text(words) | Event::Code(words) if is_heading => {
                if let Some((_, name)) = headings.last_mut() {
                    name.push_str(&words);
                }
            }
            Event::Start(tag @ (Tag::Item | Tag::BlockQuote(_))) => {
                if depth == 0 && tag == Tag::Item {
                    items.extend(item(text, start + span.start..start + span.end, &headings));
                }
                depth += 1;
            }
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => depth -= 1,
            _ => {}
        }
    }
    items
}

fn item(text: &str, span: Range<usize>, headings: &[(HeadingLevel, String)]) -> Option<Item> {
    let source = &text[span.clone()];
    let found = regex!(r"^\s*(?:[-*+]|\d+[.)])[ \t]+\[([ xX~])\][ \t]*([^\s(][^\r\n]*|\([^\r\n]*)")
        .captures(source)?;
    let mark = found.get(1)?;
    // `[x](url)` is a link.
    if source[mark.end()..].starts_with("](") {
        return None;
    }
    let last_word = span.start + source.trim_end().len();
    let end = line_end(&text[last_word..]).map_or(text.len(), |found| last_word + found.end());
    Some(Item {
        headings: headings.iter().map(|(_, name)| name.trim().to_owned()).collect(),
        title: found[2].trim().to_owned(),
        mark: match mark.as_str() {
            " " => Mark::Open,
            "~" => Mark::Claimed,
            _ => Mark::Done,
        },
        span: text[..span.start].trim_end_matches([' ', '\t']).len()..end,
    })
}

fn line_end(text: &str) -> Option<regex::Match<'_>> {
    regex!(r"\r\n?|\n").find(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_top_level_boxes_are_tasks() {
        let table = [
            ("- [ ] a\n* [x] b\n1. [X] c\n+ [~] d", " a|xb|xc|~d"),
            ("\u{feff}- [ ] a\r\n  - [ ] inner\r\n- [ ] b\r\n", " a| b"),
            ("```\n- [ ] code\n```\n> - [ ] quoted\n\n<!--\n- [ ] hidden\n-->\n", ""),
            ("- plain\n- [x](link)\n- [ ]\n- [ ] [t-1] a", " [t-1] a"),
            ("## Future\n### Soon\n- [ ] a\n## Future-proofing\n- [ ] b", "?a| b"),
            ("# Nice to Have (later)\n- [ ] a", "?a"),
        ];
        for (text, expected) in table {
            let shown = |item: &Item| {
                let mark = match item.mark {
                    _ if item.is_optional() => '?',
                    Mark::Open => ' ',
                    Mark::Claimed => '~',
                    Mark::Done => 'x',
                };
                format!("{mark}{}", item.title)
            };
            assert_eq!(items(text).iter().map(shown).collect::<Vec<_>>().join("|"), expected);
        }
    }
}
