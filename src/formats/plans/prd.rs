//! `prd.json`: a list of user stories, each of which is done once it has `"passes": true`.

use camino::Utf8Path;
use jsonc_parser::ast::{Object, Value};

use super::format::{Details, Item, Mark, PlanFormat, Problem, asks_for_failing_test};
use super::json::{self, text_of, texts_of};
use crate::text::{self, BOM};

const LISTS: [&str; 5] = ["userStories", "user_stories", "stories", "features", "tasks"];
const MARKS: [&str; 5] = ["passes", "complete", "completed", "done", "status"];
const TITLES: [&str; 3] = ["title", "name", "description"];
const LABELS: [(&str, &str); 5] = [
    ("description", "Description"),
    ("steps", "Steps"),
    ("acceptanceCriteria", "Acceptance criteria"),
    ("acceptance_criteria", "Acceptance criteria"),
    ("notes", "Notes"),
];

pub struct Prd;

impl PlanFormat for Prd {
    fn name(&self) -> &'static str {
        "prd.json"
    }

    /// It takes any JSON that task-master's format does not, so that a slip in it is named.
    fn detect(&self, path: &Utf8Path, text: &str) -> bool {
        let start = text.trim_start_matches(BOM).trim_start();
        path.extension() == Some("json") || text::regex!(r"^(\{|\[\s*\{)").is_match(start)
    }

    fn tasks(&self, text: &str) -> Vec<Item> {
        let readable = json::readable(text);
        let Some(root) = json::parse(&readable) else { return Vec::new() };
        let about = [("project", "Project"), ("description", "Description")];
        let context = root.as_object().map(|top| json::describe(top, &about)).unwrap_or_default();
        let objects = story_lists(&root).into_iter().flatten().filter_map(Value::as_object);
        objects.filter_map(|story| item(story, &context)).collect()
    }

    fn set_mark(&self, text: &mut String, item: &Item, mark: Mark) {
        let readable = json::readable(text);
        let Some(root) = json::parse(&readable) else { return };
        let mut objects = story_lists(&root).into_iter().flatten().filter_map(Value::as_object);
        if let Some(story) = objects.find(|story| json::span(story) == item.span) {
            let key = mark_key(story);
            let value = match (key, mark) {
                ("status", Mark::Done) => "\"done\"",
                ("status", _) => "\"pending\"",
                (_, Mark::Done) => "true",
                _ => "false",
            };
            let (range, value) = json::setting(story, key, value);
            text.replace_range(range, &value);
        }
    }

    fn reinsert(&self, text: &mut String, at: usize, source: &str) {
        json::insert_object(text, at, source);
    }

    fn problems(&self, text: &str) -> Vec<Problem> {
        match json::parse(&json::readable(text)) {
            Some(root) => story_lists(&root)
                .into_iter()
                .flat_map(|list| json::untitled(text, list, &TITLES))
                .collect(),
            None => Vec::from_iter(json::syntax_problem(text)),
        }
    }

    fn companions(&self) -> &'static [&'static str] {
        &["progress.txt"]
    }

    #[cfg(test)]
    fn sample(&self) -> (&'static str, &'static str) {
        let text = "{\"userStories\": [\n{\"title\": \"one\", \"passes\": true},\n\
            {\"title\": \"two\", \"passes\": false},\n{\"id\": \"US-3\", \"title\": \"three\"}\n]}\n";
        ("prd.json", text)
    }
}

/// The list with one of the usual names, and each other whose items say whether they pass.
fn story_lists<'a>(root: &'a Value<'a>) -> Vec<&'a [Value<'a>]> {
    let top = match root {
        Value::Array(list) => return vec![&list.elements],
        Value::Object(top) => top,
        _ => return Vec::new(),
    };
    let usual = LISTS.into_iter().find(|key| !json::elements_of(top, key).is_empty());
    let mut lists = Vec::new();
    for member in &top.properties {
        if Some(member.name.as_str()) == usual {
            lists.push(json::elements_of(top, member.name.as_str()));
        } else {
            add_lists_with_passes(&member.value, &mut lists);
        }
    }
    lists
}

fn add_lists_with_passes<'a>(value: &'a Value<'a>, lists: &mut Vec<&'a [Value<'a>]>) {
    let has_passes =
        |item: &Value| item.as_object().is_some_and(|item| item.get("passes").is_some());
    match value {
        Value::Array(list) if list.elements.iter().any(has_passes) => lists.push(&list.elements),
        Value::Array(list) => {
            list.elements.iter().for_each(|item| add_lists_with_passes(item, lists))
        }
        Value::Object(object) => {
            object.properties.iter().for_each(|member| add_lists_with_passes(&member.value, lists));
        }
        _ => {}
    }
}

/// The member that says whether a story is done.
fn mark_key(story: &Object) -> &'static str {
    MARKS.into_iter().find(|key| story.get(key).is_some()).unwrap_or(MARKS[0])
}

fn item(story: &Object, context: &str) -> Option<Item> {
    let name = TITLES.iter().map(|key| text_of(story, key)).find(|name| !name.is_empty())?;
    let id = text_of(story, "id");
    let title = format!("{id} {name}").split_whitespace().collect::<Vec<_>>().join(" ");
    let passes = match mark_key(story) {
        "status" => matches!(text_of(story, "status").as_str(), "done" | "complete" | "completed"),
        key => story.get_boolean(key).is_some_and(|flag| flag.value),
    };
    Some(Item {
        mark: if passes { Mark::Done } else { Mark::Open },
        span: json::span(story),
        details: Details {
            id: text::non_empty(&id),
            needs: [texts_of(story, "dependsOn"), texts_of(story, "dependencies")].concat(),
            priority: json::priority(&text_of(story, "priority")),
            brief: format!("{title}\n\n{}", json::describe(story, &LABELS)),
            context: context.to_owned(),
            check: text::non_empty(&text_of(story, "check")),
            is_test_first: asks_for_failing_test(&name),
        },
        title,
        ..Item::default()
    })
}
