//! A loop's own record of its plan. The record decides which tasks are done, and the file is
//! corrected to show it.

use camino::Utf8PathBuf;

use crate::formats::plans::{self, Item, Mark, PlanFormat};
use crate::model::Hash;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// From the root, unless it lies outside.
    pub file: Utf8PathBuf,
    /// In the order in which they were first seen.
    pub tasks: Vec<PlanTask>,
    pub current: Option<usize>,
    /// The stored checkpoint from before the current task, and when it was taken.
    pub task_start: Option<(Hash, jiff::Timestamp)>,
    /// The stored file, as the last round left it.
    pub last_seen: Option<Hash>,
    /// Whether the last round ticked a task.
    pub has_just_ticked: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlanTask {
    pub title: String,
    /// Its lines as they were last seen.
    pub source: String,
    pub headings: Vec<String>,
    pub status: TaskStatus,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TaskStatus {
    Open,
    Optional,
    Done,
    /// With why, and where its work is.
    Parked(String),
}

/// What had been done to the file.
#[derive(Debug, Default, PartialEq)]
pub struct Edits {
    pub ticked_current: bool,
    pub notes: Vec<String>,
}

impl PlanTask {
    fn of(item: &Item, text: &str) -> Self {
        let status = match (item.is_done(), item.is_optional()) {
            (true, _) => TaskStatus::Done,
            (_, true) => TaskStatus::Optional,
            _ => TaskStatus::Open,
        };
        let title = item.title.clone();
        let headings = item.headings.clone();
        Self { title, source: text[item.span.clone()].into(), headings, status }
    }

    pub fn remains(&self) -> bool {
        matches!(self.status, TaskStatus::Open | TaskStatus::Parked(_))
    }
}

impl Plan {
    pub fn new(file: Utf8PathBuf, text: &str) -> Self {
        let tasks = plans::format_of(&file, text)
            .tasks(text)
            .iter()
            .map(|item| PlanTask::of(item, text))
            .collect();
        Self { file, tasks, ..Self::default() }
    }

    pub fn current(&self) -> Option<&PlanTask> {
        self.tasks.get(self.current?)
    }

    pub fn count(&self, status: &TaskStatus) -> usize {
        self.tasks.iter().filter(|task| task.status == *status).count()
    }

    pub fn remaining(&self) -> impl Iterator<Item = &PlanTask> {
        self.tasks.iter().filter(|task| task.remains())
    }

    /// Whether all that remains is parked.
    pub fn is_stuck(&self) -> bool {
        self.count(&TaskStatus::Open) == 0 && self.remaining().next().is_some()
    }

    /// Takes in the tasks that were added or reopened. In `text`, it puts back deleted tasks and
    /// unticks those that are not done.
    pub fn reconcile(&mut self, text: &mut String) -> Edits {
        let format = plans::format_of(&self.file, text);
        let mut edits = Edits::default();
        let mut restored = text.clone();
        edits.notes = self.put_back_deleted(format, &mut restored);
        if format.tasks(&restored).len() == format.tasks(text).len() + edits.notes.len() {
            *text = restored;
        } else {
            edits.notes = vec![format!(
                "Some tasks are hidden in {}. Close its code fence or comment.",
                self.file
            )];
        }
        for warning in format.warnings(text) {
            edits.notes.push(format!("{} {warning}.", self.file));
        }

        let items = format.tasks(text);
        let places = self.match_items(&items);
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
            format.set_mark(text, &items[place], Mark::Open);
        }

        for (place, item) in format.tasks(text).iter().enumerate() {
            let seen = PlanTask::of(item, text);
            match places.iter().position(|own| *own == Some(place)) {
                Some(index) => {
                    self.tasks[index].title = seen.title;
                    self.tasks[index].source = seen.source;
                }
                None => self.tasks.push(seen),
            }
        }
        edits
    }

    /// Marks the current task as done. Returns false if the file does not have it.
    pub fn tick(&mut self, text: &mut String) -> bool {
        let format = plans::format_of(&self.file, text);
        let items = format.tasks(text);
        let Some(index) = self.current else { return false };
        let Some(place) = self.match_items(&items)[index] else { return false };
        format.set_mark(text, &items[place], Mark::Done);
        self.tasks[index].status = TaskStatus::Done;
        self.current = None;
        true
    }

    /// Makes the file's first open task the current one, unless there is a current one already.
    /// Returns whether it did.
    pub fn take_next(&mut self, text: &str) -> bool {
        if self.current.is_some() {
            return false;
        }
        let places = self.match_items(&plans::format_of(&self.file, text).tasks(text));
        let open = (0..places.len()).filter(|index| self.tasks[*index].status == TaskStatus::Open);
        self.current = open.min_by_key(|index| places[*index].unwrap_or(usize::MAX));
        self.current.is_some()
    }

    /// For each task, the index of the item that it is. The closest matches are paired first.
    fn match_items(&self, items: &[Item]) -> Vec<Option<usize>> {
        let mut tests: Vec<fn(&PlanTask, &Item) -> bool> =
            vec![has_same_place, has_same_title, has_same_id, has_remark_added];
        // While no task has come or gone, two with one title are told apart by their order.
        if self.tasks.len() != items.len() {
            tests.insert(0, has_same_place_and_mark);
        }
        let mut places = vec![None; self.tasks.len()];
        let mut is_taken = vec![false; items.len()];
        for matches in tests {
            for (task, place) in self.tasks.iter().zip(&mut places) {
                if place.is_none()
                    && let Some(found) =
                        (0..items.len()).find(|at| !is_taken[*at] && matches(task, &items[*at]))
                {
                    *place = Some(found);
                    is_taken[found] = true;
                }
            }
        }
        places
    }

    /// Each goes after the task that it followed, else ahead of the next, else at the end. Returns
    /// a note for each.
    fn put_back_deleted(&self, format: &dyn PlanFormat, text: &mut String) -> Vec<String> {
        let items = format.tasks(text);
        let places = self.match_items(&items);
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
            format.reinsert(text, at, &task.source);
            notes.push(note(task, "was deleted, which does not do it, and is back"));
        }
        notes
    }

    pub fn park(&mut self, why: String) {
        if let Some(index) = self.current.take() {
            self.tasks[index].status = TaskStatus::Parked(why);
        }
    }
}

fn has_same_place_and_mark(task: &PlanTask, item: &Item) -> bool {
    has_same_place(task, item) && (task.status == TaskStatus::Done) == item.is_done()
}

fn has_same_place(task: &PlanTask, item: &Item) -> bool {
    task.title == item.title && task.headings == item.headings
}

fn has_same_title(task: &PlanTask, item: &Item) -> bool {
    task.remains() && task.title == item.title
}

fn has_same_id(task: &PlanTask, item: &Item) -> bool {
    plans::id_in(&task.title).is_some_and(|id| plans::id_in(&item.title) == Some(id))
}

/// An agent may add a remark to the end of a task's line.
fn has_remark_added(task: &PlanTask, item: &Item) -> bool {
    let Some(rest) = item.title.strip_prefix(&task.title) else { return false };
    !rest.starts_with(char::is_alphanumeric) && (task.remains() || item.is_done())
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
            ("# B\n", "# B\n- [ ] new\n", false, PLAN.replace("# B\n", "# B\n- [ ] new\n")),
        ];
        for (old, new, is_claim, mut expected) in table {
            let mut plan = Plan::new("p".into(), PLAN);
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

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_edit_of_the_file_does_a_task(edits in prop::collection::vec(0..3usize, 7)) {
            let mut plan = Plan::new("p".into(), PLAN);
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
