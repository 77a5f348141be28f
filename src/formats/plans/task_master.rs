//! task-master's `tasks.json`: a list of tasks for each tag. Where a task has subtasks, those are what
//! is worked on, and the task is done with the last of them.

use camino::Utf8Path;
use jsonc_parser::ast::{Object, Value};

use super::format::{Details, Item, Mark, PlanFormat, Problem, asks_for_failing_test};
use super::json::{self, elements_of, text_of, texts_of};
use crate::text;

/// The tag of a file that has none, and the one that counts unless another is chosen.
pub const DEFAULT_TAG: &str = "master";
const LABELS: [(&str, &str); 3] =
    [("description", "Description"), ("details", "Details"), ("testStrategy", "How to test it")];

pub struct TaskMaster;

impl PlanFormat for TaskMaster {
    fn name(&self) -> &'static str {
        "task-master"
    }

    fn detect(&self, _path: &Utf8Path, text: &str) -> bool {
        let readable = json::readable(text);
        let Some(root) = json::parse(&readable) else { return false };
        let mut tasks = tasks_by_tag(&root).into_iter().peekable();
        tasks.peek().is_some() && tasks.all(|(_, task)| task.get("passes").is_none())
    }

    /// Each task's first heading is its tag.
    fn tasks(&self, text: &str) -> Vec<Item> {
        let readable = json::readable(text);
        let Some(root) = json::parse(&readable) else { return Vec::new() };
        let mut items = Vec::new();
        for (tag, task) in tasks_by_tag(&root) {
            let whole = Item { headings: vec![tag.to_owned()], ..item(task, text_of(task, "id")) };
            let mut parts: Vec<Item> = subtasks(task).map(|part| part_of(&whole, part)).collect();
            let is_left_open =
                !whole.is_done() && parts.iter().all(|part| part.is_done() || part.is_optional);
            if parts.is_empty() || is_left_open {
                items.push(whole);
            } else if let Some(last) = parts.iter_mut().rfind(|part| !part.is_optional) {
                let checks = [&last.details.check, &whole.details.check];
                last.details.check =
                    super::details::all_of(checks.into_iter().flat_map(Option::as_deref));
            }
            items.extend(parts);
        }
        items
    }

    fn set_mark(&self, text: &mut String, item: &Item, mark: Mark) {
        let status = match mark {
            Mark::Open => "\"pending\"",
            Mark::Claimed => "\"in-progress\"",
            Mark::Done => "\"done\"",
        };
        let readable = json::readable(text);
        let Some(root) = json::parse(&readable) else { return };
        let mut edits = Vec::new();
        for (_, task) in tasks_by_tag(&root) {
            let is_it = |object: &Object| json::span(object) == item.span;
            let own_part = subtasks(task).find(|part| is_it(part));
            let is_last_part = own_part.is_some()
                && subtasks(task).all(|part| is_it(part) || is_done(part) || is_set_aside(part));
            edits.extend(own_part.map(|part| json::setting(part, "status", status)));
            if is_it(task) || (is_last_part && mark == Mark::Done) {
                edits.push(json::setting(task, "status", status));
            }
        }
        edits.sort_by_key(|(range, _)| range.start);
        for (range, value) in edits.into_iter().rev() {
            text.replace_range(range, &value);
        }
    }

    fn reinsert(&self, text: &mut String, at: usize, source: &str) {
        json::insert_object(text, at, source);
    }

    fn problems(&self, text: &str) -> Vec<Problem> {
        let readable = json::readable(text);
        let Some(root) = json::parse(&readable) else {
            return Vec::from_iter(json::syntax_problem(text));
        };
        let mut problems = Vec::new();
        for (_, list) in lists_by_tag(&root) {
            problems.extend(json::untitled(text, list, &["title"]));
        }
        for (_, task) in tasks_by_tag(&root) {
            problems.extend(json::untitled(text, elements_of(task, "subtasks"), &["title"]));
        }
        problems
    }

    #[cfg(test)]
    fn sample(&self) -> (&'static str, &'static str) {
        let text = "{\"master\": {\"tasks\": [\n{\"id\": 1, \"title\": \"one\", \"status\": \"done\"},\n\
            {\"id\": 2, \"title\": \"two\", \"status\": \"pending\"},\n\
            {\"id\": \"3\", \"title\": \"three\", \"status\": \"review\"}\n]}}\n";
        ("tasks.json", text)
    }
}

fn lists_by_tag<'a>(root: &'a Value<'a>) -> Vec<(&'a str, &'a [Value<'a>])> {
    let Some(top) = root.as_object() else { return Vec::new() };
    let mut lists = vec![(DEFAULT_TAG, elements_of(top, "tasks"))];
    for member in &top.properties {
        lists.extend(
            member.value.as_object().map(|tag| (member.name.as_str(), elements_of(tag, "tasks"))),
        );
    }
    lists
}

fn tasks_by_tag<'a>(root: &'a Value<'a>) -> Vec<(&'a str, &'a Object<'a>)> {
    let mut tasks = Vec::new();
    for (tag, list) in lists_by_tag(root) {
        tasks.extend(list.iter().filter_map(Value::as_object).map(|task| (tag, task)));
    }
    tasks
}

fn subtasks<'a>(task: &'a Object<'a>) -> impl Iterator<Item = &'a Object<'a>> {
    elements_of(task, "subtasks").iter().filter_map(Value::as_object)
}

fn is_done(task: &Object) -> bool {
    matches!(text_of(task, "status").as_str(), "done" | "completed")
}

fn is_set_aside(task: &Object) -> bool {
    matches!(text_of(task, "status").as_str(), "cancelled" | "deferred")
}

fn item(task: &Object, id: String) -> Item {
    let name = text_of(task, "title");
    let title = format!("{id} {name}").split_whitespace().collect::<Vec<_>>().join(" ");
    Item {
        mark: if is_done(task) { Mark::Done } else { Mark::Open },
        span: json::span(task),
        is_optional: is_set_aside(task),
        details: Details {
            id: text::non_empty(&id),
            needs: texts_of(task, "dependencies"),
            priority: json::priority(&text_of(task, "priority")),
            brief: format!("{title}\n\n{}", json::describe(task, &LABELS)),
            check: text::non_empty(&text_of(task, "check")),
            is_test_first: asks_for_failing_test(&name),
            ..Details::default()
        },
        title,
        ..Item::default()
    }
}

/// A subtask's id and dependencies are a sibling's number, or else a whole id such as "4.2".
fn part_of(whole: &Item, subtask: &Object) -> Item {
    let parent = whole.details.id.as_deref().unwrap_or_default();
    let in_full =
        |id: &String| if id.contains('.') { id.clone() } else { format!("{parent}.{id}") };
    let mut part = item(subtask, in_full(&text_of(subtask, "id")));
    part.headings = [&whole.headings[..], std::slice::from_ref(&whole.title)].concat();
    part.is_optional |= whole.is_optional;
    let details = &mut part.details;
    details.needs = details.needs.iter().map(in_full).chain(whole.details.needs.clone()).collect();
    details.priority = whole.details.priority;
    details.context.clone_from(&whole.details.brief);
    part
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::plans::tests::summary;

    #[test]
    fn subtasks_are_the_tasks_and_the_last_one_finishes_its_parent() {
        let mut text =
            r#"{"tasks": [{"id": 4, "title": "Pay", "status": "pending", "dependencies": [3.0],
            "check": "make pay", "subtasks": [
            {"id": 1, "title": "a", "status": "done"},
            {"id": 2, "title": "b", "status": "in-progress", "dependencies": [1, "2.5"]},
            {"id": 3, "title": "c", "status": "deferred"}]}]}"#
                .to_owned();
        let items = TaskMaster.tasks(&text);
        assert_eq!(summary(&items), "x4.1 a| 4.2 b|?4.3 c");
        assert_eq!(items[1].details.needs, ["4.1", "2.5", "3"]);
        assert_eq!(items[1].details.check.as_deref(), Some("make pay"));
        TaskMaster.set_mark(&mut text, &items[1], Mark::Done);
        assert_eq!(text.matches("\"done\"").count(), 3);
        assert_eq!(summary(&TaskMaster.tasks(&text)), "x4.1 a|x4.2 b|?4.3 c");
    }
}
