//! Takes in the edits to a plan's file, and puts right those that would pass for work.

use super::Plan;
use super::matching;
use super::task::{PlanTask, TaskStatus};
use crate::formats::plans::{Details, Mark, Problem};
use crate::text;

/// What had been done to the file.
#[derive(Debug, Default, PartialEq)]
pub struct Edits {
    pub ticked_current: bool,
    /// Whether the current task has gained an open step, which ticking it would pass over.
    pub has_new_step: bool,
    /// Whether a line may be an open task and cannot be read as one. A note names it.
    pub has_problem: bool,
    pub notes: Vec<String>,
}

impl Plan {
    /// Takes in the tasks that were added, reworded or reopened. In `text`, it puts back deleted
    /// tasks and unticks those that are not done.
    pub fn reconcile(&mut self, text: &mut String) -> Edits {
        let mut edits = Edits::default();
        self.untick_unproven(text, &mut edits);
        let mut restored = text.clone();
        let notes = self.put_back_deleted(&mut restored);
        if self.items(&restored).len() == self.items(text).len() + notes.len() {
            *text = restored;
            edits.notes.extend(notes);
        } else {
            edits.notes.push(format!(
                "Some tasks are hidden in {}. Put them back, and close any code fence, comment or \
                 bracket.",
                self.file
            ));
        }
        for Problem { line, cause, remedy } in self.format().problems(text).into_iter().take(3) {
            edits.has_problem = true;
            edits.notes.push(format!("{}:{line}: {cause}. {remedy}.", self.file));
        }
        self.take_in(text, &mut edits);
        edits
    }

    fn untick_unproven(&mut self, text: &mut String, edits: &mut Edits) {
        let items = self.items(text);
        let places = matching::places(&self.tasks, &items);
        let mut wrongly_ticked = Vec::new();
        for (index, task) in self.tasks.iter_mut().enumerate() {
            let Some(place) = places[index] else { continue };
            if !items[place].is_done() && task.status == TaskStatus::Done {
                task.status = TaskStatus::Open;
            } else if items[place].is_done() && task.status != TaskStatus::Done {
                wrongly_ticked.push(place);
                if self.current == Some(index) {
                    edits.ticked_current = true;
                } else {
                    edits.notes.push(note(task, "was ticked out of turn, and is open again"));
                }
            }
        }
        wrongly_ticked.sort();
        for place in wrongly_ticked.into_iter().rev() {
            self.format().set_mark(text, &items[place], Mark::Open);
        }
    }

    /// Each goes after the task that it followed, else ahead of the next, else at the end. Returns
    /// a note for each.
    fn put_back_deleted(&self, text: &mut String) -> Vec<String> {
        let items = self.items(text);
        let places = matching::places(&self.tasks, &items);
        let mut insertions = Vec::new();
        for (index, task) in self.tasks.iter().enumerate() {
            if places[index].is_some() || !task.remains() {
                continue;
            }
            let in_same_section = |place: &Option<usize>| {
                place.map(|at| &items[at]).filter(|item| item.headings == task.headings)
            };
            let after =
                places[..index].iter().rev().find_map(in_same_section).map(|item| item.span.end);
            let before =
                places[index..].iter().find_map(in_same_section).map(|item| item.span.start);
            insertions.push((after.or(before).unwrap_or(text.len()), index));
        }
        // Going from the end keeps the earlier offsets valid.
        insertions.sort();
        let mut notes = Vec::new();
        for (at, index) in insertions.into_iter().rev() {
            let task = &self.tasks[index];
            self.format().reinsert(text, at, &task.source);
            notes.push(note(task, "was deleted, which does not do it, and is back"));
        }
        notes
    }

    /// A check is a command that moai-loop runs, so only the plan as a person started it may name one.
    fn take_in(&mut self, text: &str, edits: &mut Edits) {
        let notes = &mut edits.notes;
        let items = self.items(text);
        let places = matching::places(&self.tasks, &items);
        for (place, item) in items.iter().enumerate() {
            let mut seen = PlanTask::of(item, text);
            let Some(index) = places.iter().position(|own| *own == Some(place)) else {
                if seen.details.check.take().is_some() {
                    notes.push(note(&seen, "was added during the loop, so its check is not run"));
                }
                self.tasks.push(seen);
                continue;
            };
            let task = &mut self.tasks[index];
            if task.remains()
                && seen.details.check != task.details.check
                && seen.source != task.source
            {
                notes.push(note(task, "keeps the check that it had when the loop began"));
            }
            if task.remains() && !seen.title.contains(&task.title) {
                task.first_title.get_or_insert(task.title.clone());
            }
            if self.current == Some(index) && has_new_step(&task.source, &seen.source) {
                edits.has_new_step = true;
                notes.push(note(task, "has a new open step, so it is not done yet"));
            }
            if task.status == TaskStatus::Optional && seen.status == TaskStatus::Open {
                task.status = TaskStatus::Open;
            }
            task.title = seen.title;
            task.source = seen.source;
            let Details { brief, context, priority, .. } = seen.details;
            task.details = Details { brief, context, priority, ..task.details.clone() };
        }
    }
}

fn has_new_step(old_source: &str, new_source: &str) -> bool {
    let step = text::regex!(r"[\r\n]\s*(?:[-*+]|\d+[.)]) +\[ \] +([^\r\n]*\S)");
    step.captures_iter(new_source).any(|found| !old_source.contains(&found[1]))
}

fn note(task: &PlanTask, what: &str) -> String {
    format!("The task \"{}\" {what}.", text::clip(&task.title, 100))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PLAN: &str = "# A\n- [x] old\n- [ ] one\n  more\n- [ ] two\n# B\n- [ ] two\n";

    #[test]
    fn the_file_is_put_right() {
        let table = [
            ("[ ] one", "[x] one", true, PLAN.to_owned()),
            ("[ ] two", "[X] two", false, PLAN.into()),
            ("- [ ] one\n  more\n", "", false, PLAN.into()),
            ("- [ ] two\n# B", "# B", false, PLAN.into()),
            ("- [x] old\n", "", false, PLAN.replace("- [x] old\n", "")),
            ("[ ] one", "[x] one (done)", true, PLAN.replace("one", "one (done)")),
            ("[ ] one", "[-] one", false, PLAN.replace("[ ] one", "[-] one")),
            ("# B\n", "# B\n- [ ] new\n", false, PLAN.replace("# B\n", "# B\n- [ ] new\n")),
        ];
        for (old, new, is_claim, mut expected) in table {
            let mut plan = Plan::new("p".into(), PLAN, None);
            plan.take_next(PLAN);
            let mut text = PLAN.replace(old, new);
            assert_eq!(
                (plan.reconcile(&mut text).ticked_current, text),
                (is_claim, expected.clone()),
                "{new}"
            );
            assert!(plan.current().unwrap().title.starts_with("one") && plan.tick(&mut expected));
        }
    }

    #[test]
    fn a_reworded_task_is_the_same_and_keeps_its_check() {
        let text = "- [ ] List the orders\n  Check: `make list`\n  - [ ] a step\n";
        let mut plan = Plan::new("p".into(), text, None);
        plan.take_next(text);
        let mut text =
            text.replace("[ ] List the", "[x] List all the").replace("make list", "true");
        text += "- [ ] Tidy\n  Check: `rm -r src`\n";
        assert!(plan.reconcile(&mut text).ticked_current);
        let checks = plan.tasks.iter().map(|task| task.details.check.as_deref());
        assert_eq!(Vec::from_iter(checks), [Some("make list"), None]);
        assert_eq!(plan.tasks[0].first_title.as_deref(), Some("List the orders"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_edit_of_the_file_does_a_task(edits in prop::collection::vec(0..3usize, 7)) {
            let mut plan = Plan::new("p".into(), PLAN, None);
            let edit = |(line, how): (&str, &usize)| match how {
                0 => format!("{line}\n"),
                1 => line.replace("[ ]", "[x]") + "\n",
                _ => String::new(),
            };
            let mut text: String = PLAN.lines().zip(&edits).map(edit).collect();
            plan.reconcile(&mut text);
            prop_assert_eq!(plan.remaining().count(), 3);
            prop_assert_eq!(text.matches("[ ]").count(), 3, "{}", text);
        }
    }
}
