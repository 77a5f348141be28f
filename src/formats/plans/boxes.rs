//! The headings and the checkboxes of a Markdown text, on which every Markdown format is built.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

use super::details::{checks_in, details_in};
use super::format::{Details, Item, Mark, Problem, id_in};
use crate::text::{self, BOM, regex};

#[derive(Default)]
pub struct Outline {
    pub headings: Vec<Heading>,
    /// In the order of the text, nested ones too.
    pub boxes: Vec<Checkbox>,
    /// The code blocks that are closed, and the comments. A box in one is only an example.
    examples: Vec<Range<usize>>,
}

pub struct Heading {
    pub level: HeadingLevel,
    pub name: String,
    pub span: Range<usize>,
}

/// A list item that starts with a box.
pub struct Checkbox {
    pub headings: Vec<String>,
    pub title: String,
    pub mark: Mark,
    /// What stands between the brackets.
    pub symbol: Range<usize>,
    /// Whole lines, with whatever is nested.
    pub span: Range<usize>,
    /// Whether a star follows the box, or it stands under a heading such as "Optional".
    pub is_optional: bool,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let start = if text.starts_with(BOM) { BOM.len() } else { 0 };
        // The parser does not end a code block's lines at a lone carriage return.
        let with_newlines =
            regex!(r"\r([^\n]|$)").replace_all(&text[start..], "\n$1").replace("\n\r", "\n\n");
        // Nor does it take a no-break space after a heading's signs. Two spaces have as many bytes.
        let parsable = with_newlines.replace("#\u{a0}", "#  ");
        let mut outline = Self::default();
        let mut above: Vec<(HeadingLevel, String)> = Vec::new();
        let mut quotes = 0;
        let mut is_in_heading = false;
        for (event, span) in Parser::new(&parsable).into_offset_iter() {
            let span = start + span.start..start + span.end;
            match event {
                Event::Start(Tag::Heading { level, .. }) if quotes == 0 => {
                    outline.headings.push(Heading { level, name: String::new(), span });
                    is_in_heading = true;
                }
                Event::Text(words) | Event::Code(words) if is_in_heading => {
                    outline.headings.last_mut().into_iter().for_each(|last| last.name += &words);
                }
                Event::End(TagEnd::Heading(level)) if is_in_heading => {
                    is_in_heading = false;
                    above.retain(|(outer, _)| *outer < level);
                    above.extend(
                        outline.headings.last().map(|last| (level, last.name.trim().into())),
                    );
                }
                Event::Start(Tag::BlockQuote(_)) => quotes += 1,
                Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
                Event::Start(Tag::Item) if quotes == 0 => {
                    let headings = above.iter().map(|(_, name)| name.clone()).collect();
                    outline.boxes.extend(Checkbox::read(text, span, headings));
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))
                    if regex!(r"[\r\n]\s*(```+|~~~+)\s*$").is_match(&text[span.clone()]) =>
                {
                    outline.examples.push(span);
                }
                Event::Start(Tag::HtmlBlock) if text[span.clone()].contains("-->") => {
                    outline.examples.push(span);
                }
                _ => {}
            }
        }
        outline
    }

    /// The boxes that lie in a part of the text.
    pub fn within(&self, span: &Range<usize>) -> impl DoubleEndedIterator<Item = &Checkbox> {
        self.boxes.iter().filter(move |found| span.contains(&found.symbol.start))
    }

    /// Each line that looks like an open task, and that Markdown does not take for a list item.
    pub fn near_misses(&self, text: &str) -> Vec<Problem> {
        let looks_open = regex!(
            r"(?x) (?:^\x{feff}?|[\r\n]) [\ \t\xa0>]* (?:[-*+–—•]|\d+[.)]|\#+|\|)? [\ \t\xa0]* (?:\*\*)?
            (\[[\ \xa0]+\] | ☐) [\ \t\xa0*|]* [^\s(]"
        );
        let mut problems = Vec::new();
        for found in looks_open.captures_iter(text).filter_map(|found| found.get(1)) {
            let at = found.start();
            let is_box = self.boxes.iter().any(|known| known.symbol.start == at + 1);
            if !is_box && !self.examples.iter().any(|example| example.contains(&at)) {
                let line =
                    text::clip(text[at..].split(['\r', '\n']).next().unwrap_or_default(), 60);
                problems.push(Problem::at(
                    text,
                    at,
                    format!("\"{line}\" looks like a task, and is no item of a list"),
                    "Start the line with `- [ ] `, and close any code fence or comment above it",
                ));
            }
        }
        problems.extend(self.unquoted_checks(text));
        problems
    }

    /// Each `Check:` line of an open task that holds no command. It would prove nothing.
    fn unquoted_checks(&self, text: &str) -> Vec<Problem> {
        let mut problems = Vec::new();
        for check in checks_in(text).iter().filter(|check| check.commands.is_empty()) {
            let at = check.at;
            let is_in_task =
                |task: &Checkbox| task.is_required_and_open() && task.span.contains(&at);
            let is_example = self.examples.iter().any(|example| example.contains(&at));
            if self.boxes.iter().any(is_in_task) && !is_example {
                let remedy = "Put the command in backticks, or start the line with another word";
                problems.push(Problem::at(text, at, "this check names no command", remedy));
            }
        }
        problems
    }

    /// The text between the nearest heading above a place and the first box after that heading.
    pub fn introduction<'t>(&self, text: &'t str, at: usize, level: HeadingLevel) -> &'t str {
        let is_above = |heading: &&Heading| heading.span.end <= at && heading.level <= level;
        let Some(heading) = self.headings.iter().rfind(is_above) else { return "" };
        let starts = self.boxes.iter().map(|found| found.span.start);
        let starts = starts.chain(self.headings.iter().map(|other| other.span.start));
        let end = starts.filter(|start| *start >= heading.span.end).min().unwrap_or(at);
        text[heading.span.end..end].trim()
    }
}

impl Checkbox {
    fn read(text: &str, span: Range<usize>, headings: Vec<String>) -> Option<Self> {
        let source = &text[span.clone()];
        let found = regex!(
            r"(?x) ^\s* (?:[-*+]|\d+[.)]) [\ \t\xa0]+ \[ ([\ \xa0]* (?:[xX]|[^\w\s\]])? \ *) \]
            (\\?\* [\ \t\xa0])? ([^\r\n]*)"
        )
        .captures(source)?;
        let symbol = found.get(1)?;
        let title = found[3].trim();
        // `[x](url)` is a link.
        if title.is_empty() || source[symbol.end()..].starts_with("](") {
            return None;
        }
        let optional = regex!(
            r"(?ix)
            ^[\W\d]* (optional | future | future\ enhancements | nice[\ -]to[\ -]haves?)
            \s* (\(.*\))? \W*$"
        );
        let last_word = span.start + source.trim_end().len();
        let end = line_end(&text[last_word..]).map_or(text.len(), |found| last_word + found.end());
        let bullet = span.start + source.len() - source.trim_start().len();
        Some(Self {
            is_optional: found.get(2).is_some()
                || headings.iter().any(|name| optional.is_match(name)),
            headings,
            title: title.to_owned(),
            // Tools differ on what other signs mean, and none of them says that the task is done.
            mark: match symbol.as_str().trim() {
                "x" | "X" | "✓" | "✔" | "✅" => Mark::Done,
                "~" => Mark::Claimed,
                _ => Mark::Open,
            },
            symbol: span.start + symbol.start()..span.start + symbol.end(),
            span: text[..bullet].trim_end_matches([' ', '\t']).len()..end,
        })
    }

    pub fn is_required_and_open(&self) -> bool {
        self.mark != Mark::Done && !self.is_optional
    }

    /// The box as a task, with what its own lines say about it.
    pub fn to_item(&self, text: &str) -> Item {
        let id = id_in(&self.title).map(str::to_owned);
        Item {
            headings: self.headings.clone(),
            title: self.title.clone(),
            mark: self.mark,
            span: self.span.clone(),
            is_optional: self.is_optional,
            details: Details { id, ..details_in(&text[self.span.clone()]) },
        }
    }
}

/// `boxes` are in the order of the text.
pub fn set_marks<'a>(
    text: &mut String,
    boxes: impl DoubleEndedIterator<Item = &'a Checkbox>,
    mark: Mark,
) {
    let symbol = match mark {
        Mark::Open => " ",
        Mark::Claimed => "~",
        Mark::Done => "x",
    };
    for found in boxes.rev() {
        text.replace_range(found.symbol.clone(), symbol);
    }
}

pub fn insert_lines(text: &mut String, at: usize, source: &str) {
    let newline = line_end(text).map_or("\n", |found| found.as_str()).to_owned();
    let before = text[..at].trim_start_matches(BOM);
    let lead = if before.is_empty() || before.ends_with(['\n', '\r']) { "" } else { &newline };
    let lines = source.trim_end_matches(['\r', '\n']);
    text.insert_str(at, &format!("{lead}{lines}{newline}"));
}

fn line_end(text: &str) -> Option<regex::Match<'_>> {
    regex!(r"\r\n?|\n").find(text)
}
