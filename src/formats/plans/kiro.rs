//! Kiro's `tasks.md`. Its boxes are numbered, and 2.1 is a part of 2 whether or not it is indented.
//! The parts are the tasks, and their parent is ticked with the last of them. A parent that lists work
//! of its own is a task too, ahead of its parts.

use std::ops::Range;

use camino::Utf8Path;

use super::boxes::{self, Checkbox, Outline};
use super::details::details_in;
use super::format::{Details, Item, Mark, PlanFormat, Problem};
use super::markdown::{Markdown, tasks_among};
use crate::text::regex;

pub struct Kiro;

impl PlanFormat for Kiro {
    fn name(&self) -> &'static str {
        "Kiro"
    }

    fn detect(&self, path: &Utf8Path, text: &str) -> bool {
        let outline = Outline::of(text);
        let mut numbers = outline.boxes.iter().filter_map(number).peekable();
        let is_marked = path.as_str().contains(".kiro/") || text.contains("_Requirements:");
        (is_marked && numbers.peek().is_some()) || numbers.any(|number| number.contains('.'))
    }

    fn tasks(&self, text: &str) -> Vec<Item> {
        let mut outline = Outline::of(text);
        let mut items = Vec::new();
        for found in outline.boxes.iter().filter(|found| number(found).is_some()) {
            let parts: Vec<_> =
                parts_of(&outline, found).filter(|part| !part.is_optional).collect();
            let is_left_open =
                found.mark != Mark::Done && parts.iter().all(|part| part.mark == Mark::Done);
            let mut item = found.to_item(text);
            if !parts.is_empty() && has_own_work(&outline, found, text) {
                item.span = own_lines(&outline, found);
                item.details =
                    Details { id: item.details.id, ..details_in(&text[item.span.clone()]) };
            } else if !parts.is_empty() && !is_left_open {
                continue;
            }
            for parent in outline.boxes.iter().filter(|other| is_part_of(found, other)) {
                item.headings.push(parent.title.clone());
                item.is_optional |= parent.is_optional;
                item.details.context +=
                    text[own_lines(&outline, parent)].split_once('\n').map_or("", |(_, rest)| rest);
            }
            items.push(item);
        }
        // A box with no number is a step of the open task that it is in, or else a task.
        let is_step = |found: &Checkbox| {
            items.iter().any(|item| {
                let is_accounted_for = !item.is_done() || !found.is_required_and_open();
                item.span.contains(&found.span.start) && is_accounted_for
            })
        };
        outline.boxes.retain(|found| number(found).is_none() && !is_step(found));
        items.extend(tasks_among(&outline.boxes).map(|found| found.to_item(text)));
        items.sort_by_key(|item| item.span.start);
        items
    }

    fn set_mark(&self, text: &mut String, item: &Item, mark: Mark) {
        let outline = Outline::of(text);
        let mut within = outline.within(&item.span);
        let Some(own) = within.next() else { return };
        let mut marked: Vec<&Checkbox> = vec![own];
        marked.extend(within.filter(|step| mark == Mark::Done && step.is_required_and_open()));
        for parent in outline.boxes.iter().filter(|other| is_part_of(own, other)) {
            let is_finished = |part: &Checkbox| {
                !part.is_required_and_open() || part.span == own.span || is_part_of(own, part)
            };
            if mark == Mark::Done
                && parts_of(&outline, parent).all(is_finished)
                && !has_own_work(&outline, parent, text)
            {
                marked.push(parent);
            }
        }
        marked.sort_by_key(|found| found.symbol.start);
        boxes::set_marks(text, marked.into_iter(), mark);
    }

    fn reinsert(&self, text: &mut String, at: usize, source: &str) {
        Markdown.reinsert(text, at, source);
    }

    fn problems(&self, text: &str) -> Vec<Problem> {
        Markdown.problems(text)
    }

    fn companions(&self) -> &'static [&'static str] {
        &["requirements.md", "design.md"]
    }

    #[cfg(test)]
    fn sample(&self) -> (&'static str, &'static str) {
        ("tasks.md", "- [x] 1. one\n- [ ] 2. Both\n  - [ ] 2.1 two\n  - [ ] 2.2 three\n")
    }
}

fn number(found: &Checkbox) -> Option<&str> {
    Some(regex!(r"^\**(\d+(?:\.\d+)*)\.?\**\s").captures(&found.title)?.get(1)?.as_str())
}

/// A box's lines, up to its first part.
fn own_lines(outline: &Outline, whole: &Checkbox) -> Range<usize> {
    let first_part = parts_of(outline, whole).next().map_or(usize::MAX, |part| part.span.start);
    whole.span.start..first_part.clamp(whole.span.start, whole.span.end)
}

fn has_own_work(outline: &Outline, whole: &Checkbox, text: &str) -> bool {
    regex!(r"[\r\n]\s*[-*+] +[^_\s]").is_match(&text[own_lines(outline, whole)])
}

fn is_part_of(part: &Checkbox, whole: &Checkbox) -> bool {
    let rest = number(part).zip(number(whole)).and_then(|(part, whole)| part.strip_prefix(whole));
    part.headings == whole.headings && rest.is_some_and(|rest| rest.starts_with('.'))
}

fn parts_of<'a>(outline: &'a Outline, whole: &'a Checkbox) -> impl Iterator<Item = &'a Checkbox> {
    outline.boxes.iter().filter(move |part| is_part_of(part, whole))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::plans::tests::summary;

    #[rstest::rstest]
    fn the_parts_are_the_tasks_and_the_last_one_ticks_its_parent(#[values("", "  ")] indent: &str) {
        let mut text = format!(
            "- [ ] 1. Store\n  - _Requirements: 1.1_\n{indent}- [x] 1.1 a\n{indent}- [-] 1.2 b\n\
             {indent}- [ ]* 1.3 c\n- [ ] 2. Show\n  - [ ] a step\n- [ ] Ship\n"
        );
        let items = Kiro.tasks(&text);
        assert_eq!(summary(&items), "x1.1 a| 1.2 b|?1.3 c| 2. Show| Ship");
        assert!(items[1].details.context.contains("Requirements: 1.1"));
        Kiro.set_mark(&mut text, &items[1], Mark::Done);
        assert!(text.starts_with("- [x] 1. Store"));
        assert_eq!(summary(&Kiro.tasks(&text)), "x1.1 a|x1.2 b|?1.3 c| 2. Show| Ship");
    }
}
