//! Takes a task from the plan, and gives it back ticked or open. A file lock is what holds a task.
//! The `[~]` in the plan only shows that to people.

use camino::Utf8PathBuf;

use super::DispatchOptions;
use super::workspace::Workspace;
use crate::formats::plans::{Item, Mark, Markdown, PlanFormat};
use crate::model::Error;
use crate::render::workspace::PullRequestLine;
use crate::render::workspace::{Line, TICKED, result};
use crate::runtime::pull_request;
use crate::store::dispatch::{DispatchStore, Record};
use crate::sys::fs::Lock;
use crate::text::{self, SavedAs};
use crate::workspace::AttemptOutcome;
use crate::workspace::queue::{self, Task};

pub struct Claim<'a> {
    pub workspace: &'a Workspace,
    store: &'a DispatchStore,
    pub task: Task,
    _locks: [Lock; 2],
}

fn listed(workspace: &Workspace) -> Result<Vec<(Task, Item)>, Error> {
    let (_, text) = SavedAs::decode(&fs_err::read(workspace.plan_file())?);
    let mut tasks = queue::tasks(&text, &workspace.names());
    tasks.retain(|(_, item)| !item.is_optional);
    Ok(tasks)
}

/// The tasks that the options cover and that are not done, including any that are claimed.
pub fn waiting(workspace: &Workspace, options: &DispatchOptions) -> Result<Vec<Task>, Error> {
    let open = listed(workspace)?
        .into_iter()
        .filter(|(task, item)| !item.is_done() && options.covers(task));
    Ok(open.map(|(task, _)| task).collect())
}

impl<'a> Claim<'a> {
    pub fn next(
        workspace: &'a Workspace,
        store: &'a DispatchStore,
        open: &[Task],
        running: &[Task],
        may_share_repo: bool,
    ) -> Result<Option<Self>, Error> {
        let _plan = store.hold_plan()?;
        let is_alone = store.dispatch_lock(true)?.is_some();
        for task in queue::startable(open, running, may_share_repo) {
            let Some(locks) =
                store.claim(&task.key)?.zip(store.dispatch_lock(task.is_cross_repo())?)
            else {
                continue;
            };
            let record = store.record(&task.key)?;
            // A claimed task with no record may be a running one whose title a person has changed.
            let is_doubtful = record.is_none() && !is_alone;
            let is_free =
                |item: &Item| !(item.is_done() || (item.mark == Mark::Claimed && is_doubtful));
            let Some(was) = set_mark(workspace, task, Mark::Claimed, is_free)? else { continue };
            // A task that was ticked and is open again starts with a new record.
            if record.is_none_or(|old| old.is_ticked && was == Mark::Open) {
                store.save(&task.key, &Record::default())?;
            }
            return Ok(Some(Self { workspace, store, task: task.clone(), _locks: locks.into() }));
        }
        Ok(None)
    }

    pub fn log(&self) -> Utf8PathBuf {
        log(self.store, &self.task)
    }

    /// Ticks the task if it was delivered, and records how the attempt ended.
    pub fn finish(&self, mut outcome: AttemptOutcome) -> Result<AttemptOutcome, Error> {
        let _plan = self.store.hold_plan()?;
        let key = &self.task.key;
        if outcome.is_delivered()
            && set_mark(self.workspace, &self.task, Mark::Done, |_| true)?.is_none()
        {
            outcome.trouble = Some("reworded".into());
            outcome.detail +=
                " Its line in the plan was changed or removed meanwhile, so nothing was ticked.";
        }
        let record = self.store.record(key)?.unwrap_or_default();
        self.store.save(
            key,
            &Record { is_ticked: outcome.is_delivered(), outcome: Some(outcome.clone()), ..record },
        )?;
        Ok(outcome)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let _plan = self.store.hold_plan();
        _ = set_mark(self.workspace, &self.task, Mark::Open, |item| item.mark == Mark::Claimed);
    }
}

/// Returns the mark that the task had, if it is in the plan and `may_change`.
fn set_mark(
    workspace: &Workspace,
    task: &Task,
    mark: Mark,
    may_change: impl Fn(&Item) -> bool,
) -> Result<Option<Mark>, Error> {
    Ok(crate::store::dispatch::mark(&workspace.plan_file(), |text| {
        let (_, item) = queue::tasks(text, &workspace.names())
            .into_iter()
            .find(|(own, _)| own.key == task.key)?;
        may_change(&item).then(|| {
            Markdown.set_mark(text, &item, mark);
            item.mark
        })
    })?)
}

fn log(store: &DispatchStore, task: &Task) -> Utf8PathBuf {
    store.logs().join(format!("{}-{}.log", task.section, task.key))
}

/// Where every task stands.
pub fn overview(workspace: &Workspace) -> Result<Vec<Line>, Error> {
    let store = DispatchStore::at(&workspace.root);
    let mut lines = Vec::new();
    for (task, item) in listed(workspace)? {
        let record = store.record(&task.key)?;
        let is_held = record.is_some()
            && store.hold_plan().and_then(|_plan| store.claim(&task.key))?.is_none();
        let outcome = record.as_ref().and_then(|record| record.outcome.clone());
        let (state, detail) = match (&record, outcome.clone()) {
            _ if is_held => ("running".into(), last_line(&log(&store, &task))),
            (_, outcome) if item.is_done() => {
                (TICKED.into(), outcome.map(|outcome| outcome.detail))
            }
            (Some(record), Some(outcome)) if !record.is_ticked => {
                (result(&outcome), Some(outcome.detail))
            }
            (Some(_), None) => ("interrupted".into(), None),
            _ => ("open".into(), None),
        };
        let branches = outcome.map(|outcome| outcome.branches).unwrap_or_default();
        let addresses =
            record.into_iter().flat_map(|record| record.parts).filter_map(|part| part.pull_request);
        lines.push(Line {
            repo: task.section,
            task: task.title,
            state,
            attempts: None,
            branches,
            detail: detail.unwrap_or_default(),
            pull_requests: addresses
                .map(|address| PullRequestLine { address, state: None })
                .collect(),
        });
    }
    Ok(lines)
}

/// The same, with what `gh` says has become of each pull request.
pub async fn overview_with_pull_requests(workspace: &Workspace) -> Result<Vec<Line>, Error> {
    let mut lines = overview(workspace)?;
    for line in &mut lines {
        for request in &mut line.pull_requests {
            request.state = pull_request::state_of(&workspace.cx, &request.address).await;
            let state = request.state.as_deref().unwrap_or("of unknown state");
            line.detail =
                line.detail.replace(&request.address, &format!("{} ({state})", request.address));
        }
    }
    Ok(lines)
}

fn last_line(log: &camino::Utf8Path) -> Option<String> {
    use std::io::{Read, Seek, SeekFrom};
    let mut file = std::fs::File::open(log).ok()?;
    let mut tail = Vec::new();
    _ = file.seek(SeekFrom::End(-4096));
    file.read_to_end(&mut tail).ok()?;
    text::excerpt(&String::from_utf8_lossy(&tail)).lines().last().map(str::to_owned)
}
