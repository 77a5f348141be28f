//! A plan's file on disk, and the work of a task that is parked.

use camino::Utf8Path;

use super::checkpoint;
use crate::formats::plans::{self, PlanFormat, Problem};
use crate::loops::{LoopState, Plan};
use crate::model::{Error, Hash};
use crate::project::Context;
use crate::store::{self, Checkpoint, Difference, Objects, Transaction};
use crate::sys::fs;
use crate::text::{self, SavedAs};

/// Reads the plan for a new loop. `file` is absolute.
pub fn open(root: &Utf8Path, file: &Utf8Path) -> Result<Plan, Error> {
    let bytes = fs::read(file).map_err(|error| {
        Error::not_found(format!("--plan: {error}"), "Name a file that lists the tasks")
    })?;
    let (_, text) = SavedAs::decode(&bytes);
    check_size(file, &text)?;
    let from_root = |path: &Utf8Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    let mut plan = parse(root, &from_root(file), &text);
    check(&plan, &text)?;
    let companions = plan.format().companions().iter().map(|name| file.with_file_name(name));
    plan.companions = companions
        .filter(|path| path.exists() && path != file)
        .map(|path| from_root(&path))
        .collect();
    Ok(plan)
}

/// Reads what it can of a plan, whatever its faults. `path` is from the root.
pub fn parse(root: &Utf8Path, path: &Utf8Path, text: &str) -> Plan {
    let file = root.join(path);
    let has_tags = plans::format_of(&file, text).name() == plans::TaskMaster.name();
    Plan::new(path.to_owned(), text, has_tags.then(|| current_tag(&file)))
}

/// task-master keeps its `state.json` in the folder above that of its tasks.
fn current_tag(tasks: &Utf8Path) -> String {
    let state = fs::read_text(&tasks.with_file_name("../state.json")).unwrap_or_default();
    let state: serde_json::Value = serde_json::from_str(&state).unwrap_or_default();
    state["currentTag"].as_str().unwrap_or(plans::DEFAULT_TAG).to_owned()
}

/// Refuses a plan that could not be worked through to its end.
fn check(plan: &Plan, text: &str) -> Result<(), Error> {
    let file = &plan.file;
    if let Some(Problem { line, cause, remedy }) = plan.format().problems(text).into_iter().next() {
        return Err(Error::configuration(format!("{file}:{line}: {cause}"), remedy));
    }
    if let Some(tag) = plan.tag.as_ref().filter(|_| plan.tasks.is_empty()) {
        let remedy = "Choose another with `task-master use-tag`";
        return Err(Error::configuration(
            format!("{file} has no tasks under the tag `{tag}`"),
            remedy,
        ));
    }
    if plan.tasks.is_empty() {
        let remedy = if file.extension() == Some("json") {
            "List them under `userStories` or `tasks`"
        } else {
            "Write each at the start of a line, as `- [ ] Do this`"
        };
        return Err(Error::configuration(format!("{file} has no tasks"), remedy));
    }
    let circular = plan.circular();
    if !circular.is_empty() {
        let titles = text::list(circular.iter().map(|task| text::clip(&task.title, 60)), 4);
        let cause = format!("in {file}, these tasks wait for one another: {titles}");
        return Err(Error::configuration(cause, "Take out one of their dependencies"));
    }
    Ok(())
}

/// Returns the file's encoding and text. If the file is gone or empty, its last version stands in
/// for it, with a note.
pub fn read(
    cx: &Context,
    plan: &Plan,
    objects: &Objects,
    notes: &mut Vec<String>,
) -> Result<(SavedAs, String), Error> {
    let mut bytes = fs::if_present(fs::read(&cx.root.join(&plan.file)))?.unwrap_or_default();
    if bytes.trim_ascii().is_empty()
        && let Some(last_seen) = plan.last_seen
    {
        bytes = objects.get(last_seen)?;
        notes.push(format!("{} was deleted or emptied, and is back.", plan.file));
    }
    let (saved_as, text) = SavedAs::decode(&bytes);
    check_size(&plan.file, &text)?;
    Ok((saved_as, text))
}

/// A plan's tasks are stored in every round, and matched with the file's.
pub fn check_size(file: &Utf8Path, text: &str) -> Result<(), Error> {
    const MOST_BYTES: usize = 1 << 20;
    if text.len() > MOST_BYTES {
        return Err(Error::configuration(
            format!("the plan {file} is larger than 1 MB"),
            "Split it into several plans",
        ));
    }
    Ok(())
}

/// This comes before the loop's state is saved. After a kill between the two, a new tick in the
/// file is only a claim, and is measured again.
pub fn write(cx: &Context, state: &LoopState, bytes: &[u8]) -> Result<(), Error> {
    let Some(plan) = &state.plan else { return Ok(()) };
    let file = cx.root.join(&plan.file);
    Objects::open(&cx.root)?.put(bytes)?;
    if fs::if_present(fs_err::read(&file))?.as_deref() != Some(bytes) {
        fs::write_atomic(&file, bytes)?;
    }
    Ok(())
}

/// Red work would fail every later task, so it is copied to a folder, and the files go back to how
/// they were before the task. Returns a sentence that says where the work is.
pub fn park_work(
    cx: &Context,
    state: &LoopState,
    checkpoint: Hash,
    is_green: bool,
) -> Result<String, Error> {
    let objects = Objects::open(&cx.root)?;
    let work = task_changes(cx, state, &Checkpoint::load(&objects, checkpoint)?, &objects)?;
    if work.is_empty() {
        return Ok("It changed no file.".into());
    }
    if is_green && state.commits.is_none() {
        return Ok("Its work passes the gates, and stays in place.".into());
    }

    let parked = store::parked_dir(&cx.root, &state.id);
    let mut folders = (1..).map(|number| parked.join(number.to_string()));
    let folder = folders.find(|folder| !folder.exists()).unwrap_or_default();
    for change in &work {
        change.copy_to(&folder.join("files"), &objects)?;
    }
    let patch: String = work.iter().filter_map(|change| change.patch(&objects)).collect();
    fs::write_atomic(&folder.join("work.patch"), patch.as_bytes())?;

    let files = text::list(work.iter().map(|change| &change.path), 8);
    let undo: Vec<_> = work.into_iter().map(Difference::reversed).collect();
    Transaction::require(&cx.root)?.replace(&undo)?;
    let folder = folder.strip_prefix(&cx.root).unwrap_or(&folder);
    Ok(format!(
        "Its changes to {files} were moved to {folder}, as whole files and as work.patch for `git apply`."
    ))
}

/// What the agent has changed since the current task began.
pub fn task_changes(
    cx: &Context,
    state: &LoopState,
    present: &Checkpoint,
    objects: &Objects,
) -> Result<Vec<Difference>, Error> {
    let Some(plan) = &state.plan else { return Ok(Vec::new()) };
    let Some((start, started_at)) = plan.task_start else { return Ok(Vec::new()) };
    let mut changes = Checkpoint::load(objects, start)?.changes_to(present, objects)?;
    checkpoint::drop_formerly_ignored(&cx.root, &mut changes, started_at);
    changes.retain(|change| {
        change.path != plan.file && !state.progress.user_edits.contains(&change.path)
    });
    Ok(changes)
}
