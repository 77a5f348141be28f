//! A loop's own record of its plan. The file shows it, and does not decide it.

use camino::Utf8PathBuf;

use crate::formats::plans::markdown::{self, DONE, Item, OPEN};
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
        let tasks = markdown::items(text).iter().map(|item| PlanTask::of(item, text)).collect();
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

    /// Takes in tasks that were added or reopened, and has `text` show again what is not done.
    pub fn reconcile(&mut self, text: &mut String) -> Edits {
        let mut whole = text.clone();
        let mut edits = Edits { notes: self.put_back_deleted(&mut whole), ..Edits::default() };
        if markdown::items(&whole).len() == markdown::items(text).len() + edits.notes.len() {
            *text = whole;
        } else {
            edits.notes = vec![format!(
                "Some tasks are hidden in {}. Close its code fence or comment.",
                self.file
            )];
        }
        edits.notes.extend(match markdown::stray_boxes(text) {
            0 => None,
            count => Some(format!(
                "{} has open boxes that are no tasks ({count}): only a top-level box is one.",
                self.file
            )),
        });
        let items = markdown::items(text);
        let places = self.places(&items);
        for (index, (task, place)) in self.tasks.iter_mut().zip(&places).enumerate() {
            let Some(item) = place.map(|place| &items[place]) else { continue };
            match (item.is_done(), task.status == TaskStatus::Done) {
                (true, false) if self.current == Some(index) => edits.ticked_current = true,
                (true, false) => {
                    edits.notes.push(note(task, "was ticked out of turn, and is open again"))
                }
                (false, true) => task.status = TaskStatus::Open,
                _ => {}
            }
            if item.is_done() && task.status != TaskStatus::Done {
                item.set_mark(text, OPEN);
            }
            task.title = item.title.clone();
            task.source = text[item.span.clone()].into();
        }
        let new = items.iter().enumerate().filter(|(place, _)| !places.contains(&Some(*place)));
        self.tasks.extend(new.map(|(_, item)| PlanTask::of(item, text)));
        edits
    }

    /// Returns whether it could: the task must be in the file.
    pub fn tick(&mut self, text: &mut String) -> bool {
        let items = markdown::items(text);
        let Some((index, place)) =
            self.current.and_then(|index| Some((index, self.places(&items)[index]?)))
        else {
            return false;
        };
        items[place].set_mark(text, DONE);
        self.tasks[index].status = TaskStatus::Done;
        self.current = None;
        true
    }

    pub fn park(&mut self, why: String) {
        if let Some(index) = self.current.take() {
            self.tasks[index].status = TaskStatus::Parked(why);
        }
    }

    /// Unless a task is in hand, takes the file's first open one. Returns whether it did.
    pub fn take_next(&mut self, text: &str) -> bool {
        if self.current.is_some() {
            return false;
        }
        let places = self.places(&markdown::items(text));
        let open = (0..places.len()).filter(|index| self.tasks[*index].status == TaskStatus::Open);
        self.current = open.min_by_key(|index| places[*index].unwrap_or(usize::MAX));
        self.current.is_some()
    }

    /// Which item each task is. Closer likenesses choose first.
    fn places(&self, items: &[Item]) -> Vec<Option<usize>> {
        let likenesses: [fn(&PlanTask, &Item) -> bool; 5] = [
            |task, item| {
                task.title == item.title
                    && task.headings == item.headings
                    && (task.status == TaskStatus::Done) == item.is_done()
            },
            |task, item| task.title == item.title && task.headings == item.headings,
            |task, item| task.remains() && task.title == item.title,
            |task, item| {
                markdown::id_in(&task.title)
                    .is_some_and(|id| markdown::id_in(&item.title) == Some(id))
            },
            // An agent may add a remark to a task's line.
            |task, item| {
                let rest = item.title.strip_prefix(&task.title);
                rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
                    && (task.remains() || item.is_done())
            },
        ];
        let mut places = vec![None; self.tasks.len()];
        let mut is_taken = vec![false; items.len()];
        // While no task has come or gone, twins are told apart by their order.
        let is_intact = self.tasks.len() == items.len();
        for is_like in &likenesses[usize::from(is_intact)..] {
            for (task, place) in self.tasks.iter().zip(&mut places).filter(|(_, at)| at.is_none()) {
                *place = (0..items.len()).find(|at| !is_taken[*at] && is_like(task, &items[*at]));
                place.inspect(|at| is_taken[*at] = true);
            }
        }
        places
    }

    /// Each goes after the task that it followed, else ahead of the first, else at the end.
    fn put_back_deleted(&self, text: &mut String) -> Vec<String> {
        let items = markdown::items(text);
        let places = self.places(&items);
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut notes = Vec::new();
        for (index, task) in self.tasks.iter().enumerate().rev() {
            if places[index].is_some() || !task.remains() {
                continue;
            }
            let beside = |place: &Option<usize>| {
                place.map(|at| &items[at]).filter(|item| item.headings == task.headings)
            };
            let after = places[..index].iter().rev().find_map(beside).map(|item| item.span.end);
            let before = places[index..].iter().find_map(beside).map(|item| item.span.start);
            notes.push((after.or(before).unwrap_or(text.len()), index));
        }
        notes.sort_by(|a, b| b.cmp(a));
        let put_back = |(at, index): (usize, usize)| {
            let task: &PlanTask = &self.tasks[index];
            let starts_line =
                text[..at].ends_with('\n') || text[..at].trim_start_matches(text::BOM).is_empty();
            let lead = if starts_line { "" } else { newline };
            text.insert_str(
                at,
                &format!("{lead}{}{newline}", task.source.trim_end_matches(['\r', '\n'])),
            );
            note(task, "was deleted, which does not do it, and is back")
        };
        notes.into_iter().map(put_back).collect()
    }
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
