//! A Markdown task list.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use crate::text::{BOM, regex};

pub const OPEN: char = ' ';
pub const CLAIMED: char = '~';
pub const DONE: char = 'x';

/// A top-level item with a box.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// The headings that it stands under, outermost first.
    pub headings: Vec<String>,
    /// Its first line, after the box.
    pub title: String,
    pub mark: char,
    mark_at: usize,
    /// Its whole lines, with whatever is nested in it.
    pub span: Range<usize>,
}

impl Item {
    pub fn is_done(&self) -> bool {
        self.mark.eq_ignore_ascii_case(&DONE)
    }

    pub fn is_optional(&self) -> bool {
        let optional = regex!(
            r"(?i)^[\W\d]*(optional|future|future enhancements|nice[ -]to[ -]haves?)\s*(\(.*\))?\W*$"
        );
        self.headings.iter().any(|heading| optional.is_match(heading))
    }

    /// No offset moves, so the other items stay valid.
    pub fn set_mark(&self, text: &mut String, mark: char) {
        text.replace_range(self.mark_at..=self.mark_at, mark.encode_utf8(&mut [0; 4]));
    }
}

/// The `auth-1` of a title that starts with `[auth-1] `.
pub fn id_in(title: &str) -> Option<&str> {
    Some(regex!(r"^\[([\w.-]+)\]\s").captures(title)?.get(1)?.as_str())
}

/// How many open boxes are nested in something that is not an open task.
pub fn stray_boxes(text: &str) -> usize {
    let tasks = items(text);
    let is_in_task =
        |at: usize| tasks.iter().any(|task| !task.is_done() && task.span.contains(&at));
    let nested = regex!(r"(?m)^[ \t]+(?:[-*+]|\d+[.)])[ \t]+\[ \]").find_iter(text);
    nested.filter(|found| !is_in_task(found.start())).count()
}

pub fn items(text: &str) -> Vec<Item> {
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
                headings.last_mut().into_iter().for_each(|(_, name)| name.push_str(&words));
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
    let end = text[last_word..].find('\n').map_or(text.len(), |at| last_word + at + 1);
    Some(Item {
        headings: headings.iter().map(|(_, name)| name.trim().to_owned()).collect(),
        title: found[2].trim().to_owned(),
        mark: mark.as_str().chars().next()?,
        mark_at: span.start + mark.start(),
        span: text[..span.start].trim_end_matches([' ', '\t']).len()..end,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_top_level_boxes_are_tasks() {
        let table = [
            ("- [ ] a\n* [x] b\n1. [X] c\n+ [~] d", " a|xb|Xc|~d"),
            ("\u{feff}- [ ] a\r\n  - [ ] inner\r\n- [ ] b\r\n", " a| b"),
            ("```\n- [ ] code\n```\n> - [ ] quoted\n\n<!--\n- [ ] hidden\n-->\n", ""),
            ("- plain\n- [x](link)\n- [ ]\n- [ ] [t-1] a", " [t-1] a"),
            ("## Future\n### Soon\n- [ ] a\n## Future-proofing\n- [ ] b", "?a| b"),
            ("# Nice to Have (later)\n- [ ] a", "?a"),
        ];
        for (text, expected) in table {
            let shown = |item: &Item| {
                format!("{}{}", if item.is_optional() { '?' } else { item.mark }, item.title)
            };
            assert_eq!(items(text).iter().map(shown).collect::<Vec<_>>().join("|"), expected);
        }
    }
}
