//! ralphex's plans. A task is a `### Task N: title` heading with all the boxes below it, and the
//! commands under `## Validation Commands` check each one.

use std::ops::Range;

use camino::Utf8Path;
use pulldown_cmark::HeadingLevel;

use super::boxes::{self, Checkbox, Heading, Outline};
use super::details::{all_of, details_in};
use super::format::{Details, Item, Mark, PlanFormat, Problem};
use super::markdown::{Markdown, tasks_among};
use crate::text::regex;

pub struct Ralphex;

impl PlanFormat for Ralphex {
    fn name(&self) -> &'static str {
        "ralphex"
    }

    fn detect(&self, _path: &Utf8Path, text: &str) -> bool {
        let outline = Outline::of(text);
        task_sections(&outline, text).any(|(_, span)| outline.within(&span).next().is_some())
    }

    fn tasks(&self, text: &str) -> Vec<Item> {
        let mut outline = Outline::of(text);
        let validation = section_named(&outline, text, "validation commands");
        let commands =
            regex!(r"(?m)^\s*(?:[-*+]|\d+[.)]) +[^`\n]*`([^`\n]+)`").captures_iter(&validation);
        let commands: Vec<&str> =
            commands.filter_map(|found| Some(found.get(1)?.as_str())).collect();
        let context = section_named(&outline, text, "overview");
        let mut items = Vec::new();
        for (heading, span) in task_sections(&outline, text) {
            let steps: Vec<&Checkbox> = outline.within(&span).collect();
            if steps.is_empty() {
                continue;
            }
            let mut open = steps.iter().filter(|step| step.is_required_and_open());
            let own = details_in(&text[span.clone()]);
            let check = all_of(own.check.as_deref().into_iter().chain(commands.clone()));
            items.push(Item {
                title: heading.name.trim().to_owned(),
                mark: open.next_back().map_or(Mark::Done, |last| last.mark),
                span,
                details: Details {
                    id: number(heading).map(str::to_owned),
                    check,
                    context: context.trim().to_owned(),
                    // Its steps may start with a failing test, and they end with the code for it.
                    is_test_first: super::format::asks_for_failing_test(&heading.name),
                    ..own
                },
                ..Item::default()
            });
        }
        outline
            .boxes
            .retain(|found| !items.iter().any(|item| item.span.contains(&found.span.start)));
        items.extend(tasks_among(&outline.boxes).map(|found| found.to_item(text)));
        items.sort_by_key(|item| item.span.start);
        items
    }

    /// One open step makes a task open, so the others keep their ticks.
    fn set_mark(&self, text: &mut String, item: &Item, mark: Mark) {
        let outline = Outline::of(text);
        if outline.boxes.iter().any(|found| found.span == item.span) {
            return Markdown.set_mark(text, item, mark);
        }
        let mut steps = outline.within(&item.span).filter(|step| !step.is_optional);
        if mark == Mark::Done {
            boxes::set_marks(text, steps.filter(|step| step.mark != Mark::Done), mark);
        } else {
            boxes::set_marks(text, steps.next_back().into_iter(), mark);
        }
    }

    fn reinsert(&self, text: &mut String, at: usize, source: &str) {
        Markdown.reinsert(text, at, source);
    }

    fn problems(&self, text: &str) -> Vec<Problem> {
        let outline = Outline::of(text);
        let mut problems = outline.near_misses(text);
        for (heading, span) in task_sections(&outline, text) {
            if outline.within(&span).next().is_none() {
                let cause = format!("\"{}\" has no box to tick", heading.name);
                problems.push(Problem::at(text, span.start, cause, "Put `- [ ] Do it` below it"));
            }
        }
        problems
    }

    #[cfg(test)]
    fn sample(&self) -> (&'static str, &'static str) {
        let text = "### Task 1: one\n- [x] a\n### Task 2: two\n- [x] b\n- [ ] c\n### Task 3: three\n- [ ] d\n";
        ("plan.md", text)
    }
}

fn number(heading: &Heading) -> Option<&str> {
    let task = regex!(r"^\s*(?:Task|Iteration)\s+(\d+(?:\.\d+)?[a-z]?)\s*[:.–—-]");
    Some(task.captures(&heading.name)?.get(1)?.as_str())
}

fn task_sections<'a>(
    outline: &'a Outline,
    text: &'a str,
) -> impl Iterator<Item = (&'a Heading, Range<usize>)> {
    let is_task =
        |heading: &&Heading| heading.level == HeadingLevel::H3 && number(heading).is_some();
    outline
        .headings
        .iter()
        .filter(is_task)
        .map(|heading| (heading, section(outline, text, heading)))
}

/// From a heading to the next that is not below it.
fn section(outline: &Outline, text: &str, heading: &Heading) -> Range<usize> {
    let mut later = outline.headings.iter().filter(|other| other.span.start > heading.span.start);
    let next = later.find(|other| other.level <= heading.level || number(other).is_some());
    heading.span.start..next.map_or(text.len(), |next| next.span.start)
}

fn section_named(outline: &Outline, text: &str, name: &str) -> String {
    let found =
        outline.headings.iter().find(|heading| heading.name.trim().eq_ignore_ascii_case(name));
    let Some(heading) = found else { return String::new() };
    text[heading.span.end..section(outline, text, heading).end].replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::plans::tests::summary;

    #[test]
    fn a_heading_with_its_boxes_is_one_task() {
        let mut text =
            "## Validation Commands\n- `make test`\n- `make lint`\n\n###\u{a0}Task\u{a0}1: Store\n\
            - [ ] a\n- [ ] b\n\n## Afterwards\n- [ ] Tell the team\n"
                .to_owned();
        let items = Ralphex.tasks(&text);
        assert_eq!(summary(&items), " Task\u{a0}1: Store| Tell the team");
        assert_eq!(items[0].details.check.as_deref(), Some("(make test) && (make lint)"));
        Ralphex.set_mark(&mut text, &items[0], Mark::Done);
        assert!(text.contains("- [x] a\n- [x] b\n"));
        assert_eq!(Ralphex.problems(&format!("{text}### Task 2: Show\nSoon.\n"))[0].line, 11);
    }
}
