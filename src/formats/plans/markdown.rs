//! A Markdown task list. Each list item with a box is a task, and the boxes in an open one are its
//! steps.

use camino::Utf8Path;

use super::boxes::{self, Checkbox, Outline};
use super::format::{Item, Mark, PlanFormat, Problem};

pub struct Markdown;

impl PlanFormat for Markdown {
    fn name(&self) -> &'static str {
        "Markdown"
    }

    fn detect(&self, _path: &Utf8Path, _text: &str) -> bool {
        true
    }

    fn tasks(&self, text: &str) -> Vec<Item> {
        tasks_among(&Outline::of(text).boxes).map(|found| found.to_item(text)).collect()
    }

    /// Ticking a task ticks its steps.
    fn set_mark(&self, text: &mut String, item: &Item, mark: Mark) {
        let outline = Outline::of(text);
        let mut own: Vec<&Checkbox> = outline.within(&item.span).collect();
        own.retain(|found| {
            found.span == item.span || (mark == Mark::Done && found.is_required_and_open())
        });
        boxes::set_marks(text, own.into_iter(), mark);
    }

    fn reinsert(&self, text: &mut String, at: usize, source: &str) {
        boxes::insert_lines(text, at, source);
    }

    fn problems(&self, text: &str) -> Vec<Problem> {
        Outline::of(text).near_misses(text)
    }

    #[cfg(test)]
    fn sample(&self) -> (&'static str, &'static str) {
        ("plan.md", "- [x] one\n- [ ] two\n  - [x] a step\n\n## Later\n\n1. [ ] three\n")
    }
}

/// The outermost boxes, and the open steps of those that are ticked.
pub fn tasks_among(boxes: &[Checkbox]) -> impl Iterator<Item = &Checkbox> {
    let mut end_of_open = 0;
    let mut end_of_any = 0;
    boxes.iter().filter(move |found| {
        let start = found.span.start;
        let is_task = start >= end_of_any || (start >= end_of_open && found.is_required_and_open());
        end_of_any = end_of_any.max(found.span.end);
        if is_task && found.mark != Mark::Done {
            end_of_open = found.span.end;
        }
        is_task
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::formats::plans::tests::summary;

    #[rstest]
    #[case("- [ ] a\n* [x] b\n1. [X] c\n+ [~] d", " a|xb|xc|~d")]
    #[case("\u{feff}- [ ] a\r\n  - [ ] inner\r\n- [ ] b\r\n", " a| b")]
    #[case("```\n- [ ] code\n```\n<!--\n- [ ] hidden\n-->\n", "")]
    #[case("- plain\n- [x](link)\n- [ ]\n- [1] note\n- [ ] [t-1] a", " [t-1] a")]
    #[case("## Future\n### Soon\n- [ ] a\n## Future-proofing\n- [ ] b", "?a| b")]
    #[case(
        "- [-] a\n- [/] b\n- [!] c\n- [] d\n- [ ]\u{a0}e\n- [x ] f\n- [ ]* g",
        " a| b| c| d| e|xf|?g"
    )]
    #[case("- [x] a\n  - [x] b\n  - [ ] c\n    - [ ] d\n- group\n  - [ ] e", "xa| c| e")]
    #[case("- [ ]**bold**", " **bold**")]
    fn every_box_is_a_task_or_a_step(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(summary(&Markdown.tasks(text)), expected);
        assert_eq!(Markdown.problems(text), []);
    }

    #[rstest]
    #[case("- [ ] a\n-[ ] b\n", 2)]
    #[case("- [ ] a\r\r```sh\rmake\r\r- [ ] b\r", 6)]
    #[case("# Plan\n\n    - [ ] a\n", 3)]
    #[case("[ ] a\n", 1)]
    #[case("- [ ] a\r\n  Check: make test\r\n", 2)]
    #[case("- [ ] a\n\n> - [ ] b\n", 3)]
    #[case("<!--\n- [ ] a\n", 2)]
    fn a_near_miss_is_named_by_its_line(#[case] text: &str, #[case] line: usize) {
        assert_eq!(Vec::from_iter(Markdown.problems(text).iter().map(|found| found.line)), [line]);
    }

    #[test]
    fn a_task_names_its_check_and_what_it_needs() {
        let text =
            "- [ ] [b] Sum (depends on a)\n  - **Check:** `make one`\n  Check: `` echo `two` ``\n";
        let details = Markdown.tasks(text).remove(0).details;
        assert_eq!(details.check.unwrap(), "(make one) && (echo `two`)");
        assert_eq!((details.id.unwrap(), details.needs), ("b".into(), vec!["a".to_owned()]));
    }

    #[test]
    fn a_range_of_dependencies_holds_each_id_in_it() {
        let details = Markdown.tasks("- [ ] T020 Sum (depends on T009-T011)").remove(0).details;
        assert!(details.needs.ends_with(&["T009", "T010", "T011"].map(String::from)));
    }

    #[test]
    fn a_tick_reaches_the_steps_that_are_required() {
        let mut text = "- [-] a\n  - [] b\n  - [ ]* c\n- [ ] d\n".to_owned();
        let item = Markdown.tasks(&text).remove(0);
        Markdown.set_mark(&mut text, &item, Mark::Done);
        assert_eq!(text, "- [x] a\n  - [x] b\n  - [ ]* c\n- [ ] d\n");
    }
}
