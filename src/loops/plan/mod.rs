//! A loop's own record of its plan. The record decides which tasks are done, and the file is
//! corrected to show it.

mod edits;
mod matching;
mod task;

use camino::Utf8PathBuf;

use crate::formats::plans::{self, Item, Mark, PlanFormat};
use crate::model::{Hash, PendingTests};

pub use task::{Effort, PlanTask, TaskStatus};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// From the root, unless it lies outside.
    pub file: Utf8PathBuf,
    /// The name of the file's format when the loop began.
    pub format: String,
    /// In a file that holds several lists, the first heading of this one's tasks.
    pub tag: Option<String>,
    /// The files that explain the plan, for the agent to read.
    pub companions: Vec<Utf8PathBuf>,
    /// In the order in which they were first seen.
    pub tasks: Vec<PlanTask>,
    pub current: Option<usize>,
    /// The stored checkpoint from before the current task, and when it was taken.
    pub task_start: Option<(Hash, jiff::Timestamp)>,
    /// The baseline's stored results at that time.
    pub results_at_start: Option<Hash>,
    /// How many rounds a task may take while others wait. 0 means no limit.
    pub rounds_for_a_task: u32,
    /// What earlier tasks have left failing on purpose.
    pub pending: PendingTests,
    /// The stored file, as the last round left it.
    pub last_seen: Option<Hash>,
    /// Whether the last round ticked a task.
    pub has_just_ticked: bool,
}

impl Plan {
    pub fn new(file: Utf8PathBuf, text: &str, tag: Option<String>) -> Self {
        let format = plans::format_of(&file, text).name().to_owned();
        let mut plan = Self { file, format, tag, ..Self::default() };
        plan.tasks = plan.items(text).iter().map(|item| PlanTask::of(item, text)).collect();
        plan
    }

    pub fn format(&self) -> &'static dyn PlanFormat {
        plans::format_named(&self.format)
    }

    fn items(&self, text: &str) -> Vec<Item> {
        let mut items = self.format().tasks(text);
        items.retain(|item| self.tag.is_none() || item.headings.first() == self.tag.as_ref());
        // An open step of a ticked item is a task, and stays one once it is ticked too.
        for step in plans::ticked_boxes(text).into_iter().rev() {
            let known = self.tasks.iter().filter(|task| step.title.starts_with(&task.title));
            let listed = items.iter().filter(|item| step.title.starts_with(&item.title));
            if listed.count() < known.count() && items.iter().all(|item| item.span != step.span) {
                items.push(step);
            }
        }
        items.sort_by_key(|item| item.span.start);
        items
    }

    pub fn current(&self) -> Option<&PlanTask> {
        self.tasks.get(self.current?)
    }

    pub fn current_mut(&mut self) -> Option<&mut PlanTask> {
        self.tasks.get_mut(self.current?)
    }

    pub fn count(&self, status: &TaskStatus) -> usize {
        self.tasks.iter().filter(|task| task.status == *status).count()
    }

    pub fn remaining(&self) -> impl Iterator<Item = &PlanTask> {
        self.tasks.iter().filter(|task| task.remains())
    }

    /// The first task that must be done ahead of this one, and is not.
    pub fn awaited_by(&self, task: &PlanTask) -> Option<&PlanTask> {
        self.remaining().find(|other| task.needs(other))
    }

    fn is_ready(&self, task: &PlanTask) -> bool {
        task.status == TaskStatus::Open && self.awaited_by(task).is_none()
    }

    /// Whether all that remains is parked, or waits for what is.
    pub fn is_stuck(&self) -> bool {
        self.current.is_none()
            && self.remaining().next().is_some()
            && !self.tasks.iter().any(|task| self.is_ready(task))
    }

    /// The tasks that could never be taken, since their dependencies lead in a circle.
    pub fn circular(&self) -> Vec<&PlanTask> {
        let mut left: Vec<&PlanTask> = self.remaining().collect();
        while let Some(free) =
            left.iter().position(|task| !left.iter().any(|other| task.needs(other)))
        {
            left.remove(free);
        }
        left
    }

    /// What may fail while the current task is ticked. Nothing may, once no other task is left.
    pub fn excused_failures(&self) -> PendingTests {
        match self.current() {
            Some(task) if self.remaining().count() > 1 => {
                PendingTests { takes_new: task.details.is_test_first, ..self.pending.clone() }
            }
            Some(_) => PendingTests::default(),
            None => self.pending.clone(),
        }
    }

    /// Marks the current task as done. Returns false if the file does not have it.
    pub fn tick(&mut self, text: &mut String) -> bool {
        let items = self.items(text);
        let Some(index) = self.current else { return false };
        let Some(place) = matching::places(&self.tasks, &items)[index] else { return false };
        self.format().set_mark(text, &items[place], Mark::Done);
        self.tasks[index].status = TaskStatus::Done;
        self.current = None;
        true
    }

    /// Makes the most urgent task that is ready the current one, unless there is a current one
    /// already. Of equals, it takes the first in the file. Returns whether it took one.
    pub fn take_next(&mut self, text: &str) -> bool {
        if self.current.is_some() {
            return false;
        }
        let places = matching::places(&self.tasks, &self.items(text));
        let ready = (0..places.len()).filter(|index| self.is_ready(&self.tasks[*index]));
        self.current = ready.min_by_key(|index| {
            (self.tasks[*index].details.priority, places[*index].unwrap_or(usize::MAX))
        });
        self.current.is_some()
    }

    pub fn park(&mut self, why: String) {
        if let Some(index) = self.current.take() {
            self.tasks[index].status = TaskStatus::Parked(why);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORIES: &str = r#"{"userStories": [
        {"id": "A", "title": "a", "priority": 3},
        {"id": "B", "title": "b", "priority": 1, "dependsOn": ["C"]},
        {"id": "C", "title": "c", "priority": 2}]}"#;

    #[rstest::rstest]
    #[case("", "CBA", false)]
    #[case("C", "CA", true)]
    fn tasks_come_by_priority_once_what_they_need_is_done(
        #[case] blocked: &str,
        #[case] expected: &str,
        #[case] is_stuck: bool,
    ) {
        let mut text = STORIES.to_owned();
        let mut plan = Plan::new("prd.json".into(), &text, None);
        let mut order = String::new();
        while plan.take_next(&text) {
            let id = plan.current().unwrap().details.id.clone().unwrap();
            order += &id;
            if id == blocked { plan.park(String::new()) } else { assert!(plan.tick(&mut text)) }
        }
        assert_eq!((order.as_str(), plan.is_stuck()), (expected, is_stuck));
    }

    #[test]
    fn a_circle_of_dependencies_is_found() {
        let text = STORIES.replace(r#""priority": 2"#, r#""dependsOn": ["B"]"#);
        assert_eq!(Plan::new("prd.json".into(), &text, None).circular().len(), 2);
        assert!(Plan::new("prd.json".into(), STORIES, None).circular().is_empty());
    }
}
