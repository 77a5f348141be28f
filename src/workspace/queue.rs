//! A workspace plan's tasks, and the order in which they are taken.

use serde::{Deserialize, Serialize};

use crate::formats::plans::{Item, Markdown, PlanFormat};
use crate::model::Hash;

pub const CROSS_REPO: &str = "cross-repo";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// It stays the same for as long as the task's section and first line do. Two tasks that share
    /// both are told apart by their other lines.
    pub key: String,
    /// A repository's name, or `cross-repo`.
    pub section: String,
    /// The repositories in which it is done.
    pub repos: Vec<String>,
    pub title: String,
    /// Its lines, with the box open.
    pub source: String,
}

impl Task {
    pub fn is_cross_repo(&self) -> bool {
        self.section == CROSS_REPO
    }
}

/// The repository, or `cross-repo`, that the innermost fitting heading names.
pub fn section<'a>(item: &Item, repos: &'a [String]) -> Option<&'a str> {
    item.headings.iter().rev().find_map(|heading| {
        let name = heading.trim_end_matches(['/', ':']);
        let mut known = repos.iter().map(String::as_str).chain([CROSS_REPO]);
        known
            .clone()
            .find(|known| *known == name)
            .or(known.find(|known| known.eq_ignore_ascii_case(name)))
    })
}

/// Every item under a known heading, done or not.
pub fn tasks(text: &str, repos: &[String]) -> Vec<(Task, Item)> {
    let mut found: Vec<(Task, Item)> = Vec::new();
    let items = Markdown.tasks(text);
    let mut repeats = std::collections::BTreeMap::new();
    for item in items.iter().cloned() {
        let Some(section) = section(&item, repos) else { continue };
        let source = &text[item.span.clone()];
        let twins = items.iter().filter(|other| {
            other.title == item.title && self::section(other, repos) == Some(section)
        });
        let body = match source.split_once('\n') {
            Some((_, body)) if twins.count() > 1 => Some(body.trim()),
            _ => None,
        };
        let name = Hash::of(format!("{section} {} {body:?}", item.title));
        let ordinal = repeats.entry(name).and_modify(|n| *n += 1).or_insert(0u32);
        let key = format!("{:.8}", Hash::of(format!("{name} {ordinal}")).to_string());
        let words: Vec<&str> = source
            .split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c))
            .map(|word| word.trim_end_matches('.'))
            .collect();
        let named: Vec<String> =
            repos.iter().filter(|repo| words.contains(&repo.as_str())).cloned().collect();
        let repos = match section {
            CROSS_REPO if named.len() > 1 => named,
            CROSS_REPO => repos.to_vec(),
            own => vec![own.to_owned()],
        };
        let source =
            crate::text::regex!(r"\[[ xX~]\]").replace(source.trim_start(), "[ ]").into_owned();
        found.push((
            Task { key, section: section.into(), repos, title: item.title.clone(), source },
            item,
        ));
    }
    found
}

/// The tasks of `open` that may start beside `running`. Those of the least busy repository come
/// first, and then the plan's order decides. A task in several repositories comes last, and runs
/// alone.
pub fn startable<'a>(open: &'a [Task], running: &[Task], may_share_repo: bool) -> Vec<&'a Task> {
    let load = |task: &Task| running.iter().filter(|other| other.section == task.section).count();
    let may_start = |task: &&Task| match task.is_cross_repo() {
        true => running.is_empty(),
        false => {
            running.iter().all(|other| !other.is_cross_repo())
                && (may_share_repo || load(task) == 0)
        }
    };
    let mut tasks: Vec<&Task> = open.iter().filter(may_start).collect();
    tasks.sort_by_key(|task| (task.is_cross_repo(), load(task)));
    tasks
}

/// Shard `index`, counted from 1, of `count`. Each repository is in exactly one.
pub fn shard(repos: &[String], index: usize, count: usize) -> Vec<String> {
    let mut sorted = repos.to_vec();
    sorted.sort();
    sorted.into_iter().skip(index - 1).step_by(count).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn idle_repositories_go_first_and_cross_repo_tasks_alone() {
        let text = "## cross-repo\n- [ ] a and b.\n## a\n### Soon\n- [ ] a1\n- [ ] a1\n### b\n- [ ] b1\n## other\n- [ ] lost\n";
        let all: Vec<Task> = tasks(text, &["a", "b", "c"].map(String::from))
            .into_iter()
            .map(|(task, _)| task)
            .collect();
        let order = |running: &[Task], may_share| {
            startable(&all, running, may_share)
                .iter()
                .map(|task| &*task.title)
                .collect::<Vec<_>>()
                .join("|")
        };
        assert_eq!(order(&[], false), "a1|a1|b1|a and b.");
        assert_eq!(order(&all[1..2], true), "b1|a1|a1");
        assert_eq!(order(&all[1..2], false), "b1");
        assert_eq!(order(&all[..1], true), "");
        assert!(all[0].repos == ["a", "b"] && all[1].key != all[2].key);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn shards_split_the_repositories(repos in prop::collection::btree_set("[a-e]{2}", 0..9), count in 1..6usize) {
            let repos = Vec::from_iter(repos);
            let mut joined: Vec<String> = (1..=count).flat_map(|index| shard(&repos, index, count)).collect();
            joined.sort();
            prop_assert_eq!(joined, repos);
        }
    }
}
