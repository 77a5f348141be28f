//! spec-kit's `tasks.md`, whose tasks read `- [ ] T012 [P] [US1] text` under a heading for each phase.

use camino::Utf8Path;
use pulldown_cmark::HeadingLevel;

use super::boxes::Outline;
use super::format::{Item, Mark, PlanFormat, Problem, asks_for_failing_test};
use super::markdown::{Markdown, tasks_among};
use crate::text::regex;

pub struct SpecKit;

impl PlanFormat for SpecKit {
    fn name(&self) -> &'static str {
        "spec-kit"
    }

    fn detect(&self, _path: &Utf8Path, text: &str) -> bool {
        Outline::of(text).boxes.iter().any(|found| id_of(&found.title).is_some())
    }

    fn tasks(&self, text: &str) -> Vec<Item> {
        let outline = Outline::of(text);
        let mut items = Vec::new();
        for found in tasks_among(&outline.boxes) {
            let mut item = found.to_item(text);
            let phase = outline.introduction(text, item.span.start, HeadingLevel::H2);
            let group = outline.introduction(text, item.span.start, HeadingLevel::H6);
            let details = &mut item.details;
            details.id = id_of(&item.title).map(str::to_owned);
            details.context =
                if phase == group { phase.into() } else { format!("{phase}\n\n{group}") };
            // A story's tests come ahead of its code.
            let heading = item.headings.last().map_or("", String::as_str);
            let is_among_tests = regex!(r"(?i)^\W*tests? for\b|\bTDD\b").is_match(heading)
                || asks_for_failing_test(heading)
                || asks_for_failing_test(group);
            details.is_test_first |=
                is_among_tests && regex!("(?i)test|spec").is_match(&item.title);
            items.push(item);
        }
        items
    }

    fn set_mark(&self, text: &mut String, item: &Item, mark: Mark) {
        Markdown.set_mark(text, item, mark);
    }

    fn reinsert(&self, text: &mut String, at: usize, source: &str) {
        Markdown.reinsert(text, at, source);
    }

    fn problems(&self, text: &str) -> Vec<Problem> {
        Markdown.problems(text)
    }

    fn companions(&self) -> &'static [&'static str] {
        &["spec.md", "plan.md", "data-model.md", "research.md", "contracts"]
    }

    #[cfg(test)]
    fn sample(&self) -> (&'static str, &'static str) {
        ("tasks.md", "## Phase 1\n\n- [X] T001 one\n- [ ] T002 [P] two\n- [ ] T003 [US1] three\n")
    }
}

fn id_of(title: &str) -> Option<&str> {
    Some(regex!(r"^[*\[]*(T\d{3,4}[a-z]?)\b").captures(title)?.get(1)?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_gets_its_phase_and_knows_whether_its_tests_come_first() {
        let text = "## Phase 3: Refunds\n\n**Goal**: money back\n\n### Tests for User Story 1\n\n\
            - [ ] T010 [P] Contract test for POST /refund\n\n### Implementation\n\n\
            - [ ] T011 Refund service, with unit tests (depends on T010)\n";
        let [test, code] = &SpecKit.tasks(text)[..] else { panic!() };
        assert!(test.details.is_test_first && !code.details.is_test_first);
        assert!(code.details.context.contains("money back"));
        assert_eq!(code.details.needs, ["T010"]);
    }
}
