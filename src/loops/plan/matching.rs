//! Which item of a plan's file each of its tasks is, although the file has been edited.

use super::task::{PlanTask, TaskStatus};
use crate::formats::plans::{self, Item};

/// How alike two titles must be, to be taken for two wordings of one task.
const SAME_TASK: f64 = 0.6;

type Sameness = fn(&PlanTask, &Item) -> bool;

/// For each task, the index of the item that it is. The closest matches are paired first.
pub fn places(tasks: &[PlanTask], items: &[Item]) -> Vec<Option<usize>> {
    let mut tests: Vec<Sameness> =
        vec![has_same_place, has_same_title, has_same_id, has_remark_added, is_reworded];
    // While no task has come or gone, two with one title are told apart by their order.
    if tasks.len() != items.len() {
        tests.insert(0, has_same_place_and_mark);
    }
    let mut places = vec![None; tasks.len()];
    let mut is_taken = vec![false; items.len()];
    for matches in tests {
        for (task, place) in tasks.iter().zip(&mut places) {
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
    let id = task.details.id.as_deref().or(plans::id_in(&task.title));
    id.is_some() && id == item.details.id.as_deref()
}

/// An agent may add a remark to the end of a task's line.
fn has_remark_added(task: &PlanTask, item: &Item) -> bool {
    let Some(rest) = item.title.strip_prefix(&task.title) else { return false };
    !rest.starts_with(char::is_alphanumeric) && (task.remains() || item.is_done())
}

fn is_reworded(task: &PlanTask, item: &Item) -> bool {
    let [old, new] = [&task.title, &item.title].map(|title| title.to_lowercase());
    let is_alike = strsim::sorensen_dice(&old, &new) >= SAME_TASK || new.contains(&old);
    let has_other_id = task.details.id.is_some() && item.details.id.is_some();
    is_alike && !has_other_id && (task.remains() || item.is_done())
}
