//! Whether a plan that an agent wrote can be dispatched.

use super::queue;
use crate::formats::plans::{Item, Markdown, PlanFormat};
use crate::text;

/// What is wrong with `after`. `only` is the one repository that the agent was to plan.
pub fn faults(before: &str, after: &str, repos: &[String], only: Option<&str>) -> Vec<String> {
    let mut old = Markdown.tasks(before);
    let mut faults = Vec::new();
    let mut has_work = false;
    let section = |item: &Item| queue::section(item, repos);
    let body = |text: &str, item: &Item| {
        text[item.span.clone()].lines().skip(1).map(str::trim).collect::<String>()
    };
    for item in Markdown.tasks(after) {
        let same =
            old.iter().position(|old| old.title == item.title && section(old) == section(&item));
        let was = same.map(|at| old.remove(at));
        let fault = match (&was, section(&item)) {
            _ if item.is_done() != was.as_ref().is_some_and(Item::is_done) => {
                "had its box changed. Only a measurement ticks a task".into()
            }
            (Some(was), _)
                if was.is_optional != item.is_optional
                    || !body(after, &item).starts_with(&body(before, was)) =>
            {
                "was moved, or lost some of its lines. Put it back".into()
            }
            (None, None) if !item.is_optional => format!(
                "is under no repository's heading. Use `## NAME`, with one of: {}",
                repos.join(", ")
            ),
            (None, Some(name)) if only.is_some_and(|only| only != name) => {
                format!("is outside the section of {}", only.unwrap_or_default())
            }
            _ => {
                has_work |= !item.is_done() && !item.is_optional && section(&item).is_some();
                continue;
            }
        };
        faults.push(format!("\"{}\" {fault}.", text::clip(&item.title, 80)));
    }
    faults.extend(old.iter().map(|item| {
        format!("\"{}\" was removed or reworded. Put it back.", text::clip(&item.title, 80))
    }));
    if faults.is_empty() && !has_work && only.is_none() {
        faults.push("The plan has no open task. Write each as `- [ ] ...` under `## NAME`.".into());
    }
    faults
}
