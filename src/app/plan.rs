//! `moai-loop plan`: an agent writes a plan in a copy of the project, and only the plan comes back.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::agents::{self, AgentInvocation};
use crate::loops::{Driver, Plan, Task, TaskStatus};
use crate::model::{Error, ErrorKind, Tree};
use crate::project::{self, Context};
use crate::runtime::{self, AgentOptions, LoopOptions, lifecycle, plan_file};
use crate::sys::fs::{self, Scratch};
use crate::text::{self, SavedAs};
use crate::{render, store, sys};

const USUAL_FILES: [&str; 2] = ["IMPLEMENTATION_PLAN.md", "PLAN.md"];
const MOST_TURNS: usize = 3;

/// `file` is absolute. Returns the plan as it was written.
pub async fn write_plan(
    cx: &Context,
    goal: &str,
    file: Option<Utf8PathBuf>,
    agent: AgentOptions,
) -> Result<Plan, Error> {
    let path = plan_path(cx, file)?;
    let task = Task { prompt: Some(goal.to_owned()), ..Task::default() };
    let options = LoopOptions {
        task,
        agent: AgentOptions { may_drive: true, ..agent },
        ..LoopOptions::default()
    };
    let mut state = options.new_loop(cx, &cx.settings()?)?;
    runtime::check_agents_installed(cx, &state)?;
    let tree = project::scan_afresh(cx, &state.spec.tool_settings).await;
    let Some(driver) = state.driver_mut() else {
        return Err(Error::usage(
            "`plan` needs an agent",
            "Add --agent NAME or --agent-command CMD",
        ));
    };
    // The main agent plans, whichever hat would start a loop.
    driver.queue.hat_turn.hat = None;

    let scratch = Scratch::new()?;
    let copy = cx.in_copy(&scratch.join(cx.root.file_name().unwrap_or("project")));
    let before = fs::if_present(fs::read(&cx.root.join(&path)))?;
    copy_files(&tree, &copy.root)?;
    before.iter().try_for_each(|bytes| fs::write_atomic(&copy.root.join(&path), bytes))?;
    let planner = Planner { cx, copy: &copy, driver, goal, path: &path, scratch: &scratch };
    let old =
        before.as_ref().map(|bytes| plan_file::parse(&cx.root, &path, &SavedAs::decode(bytes).1));
    let plan = planner.until_sound(old).await?;

    if let Some(refusal) = lifecycle::run(cx, &state, "pre.plan.created").await {
        return Err(Error::new(ErrorKind::NotPermitted, refusal.message, "Mend what it reports"));
    }
    if fs::if_present(fs::read(&cx.root.join(&path)))? != before {
        return Err(Error::busy(
            format!("{path} was changed while the agent worked"),
            "Run `plan` again",
        ));
    }
    if let Some(bytes) = &before {
        keep_copy(cx, &path, bytes)?;
    }
    fs::write_atomic(&cx.root.join(&path), &fs::read(&copy.root.join(&path))?)?;
    lifecycle::run(cx, &state, "post.plan.created").await;
    let mut others =
        project::scan_afresh(&copy, &state.spec.tool_settings).await.changed_files(&tree);
    others.retain(|other| *other != path && copy.root.join(other).exists());
    if !others.is_empty() {
        cx.note(format!("The agent's changes to {} were not kept.", text::list(others, 5)));
    }
    Ok(plan)
}

/// The old plan may hold a person's own notes, which git has never seen.
fn keep_copy(cx: &Context, path: &Utf8Path, bytes: &[u8]) -> Result<(), Error> {
    let name = format!(
        "{}-{}",
        sys::now().strftime("%Y%m%d-%H%M%S"),
        path.file_name().unwrap_or_default()
    );
    let copy = store::open(&cx.root)?.join("parked/plans").join(name);
    fs::write_atomic(&copy, bytes)?;
    cx.note(format!("The plan as it was is kept in {copy}."));
    Ok(())
}

fn plan_path(cx: &Context, file: Option<Utf8PathBuf>) -> Result<Utf8PathBuf, Error> {
    let Some(file) = file else {
        let existing = USUAL_FILES.into_iter().find(|name| cx.root.join(name).exists());
        return Ok(existing.unwrap_or(USUAL_FILES[1]).into());
    };
    match text::normalize_path(&file).strip_prefix(&cx.root) {
        Ok(path) => Ok(path.to_owned()),
        Err(_) => {
            Err(Error::usage(format!("{file} is outside the project"), "Name a file inside it"))
        }
    }
}

fn copy_files(tree: &Tree, copy: &Utf8Path) -> Result<(), Error> {
    fs_err::create_dir_all(copy)?;
    for path in tree.files.keys().filter(|path| tree.root.join(path).is_file()) {
        fs_err::create_dir_all(copy.join(path).with_file_name(""))?;
        fs_err::copy(tree.root.join(path), copy.join(path))?;
    }
    Ok(())
}

struct Planner<'a> {
    cx: &'a Context,
    copy: &'a Context,
    driver: &'a Driver,
    goal: &'a str,
    /// The plan, from the root.
    path: &'a Utf8Path,
    scratch: &'a Utf8Path,
}

impl Planner<'_> {
    /// Sends the agent back while its plan is unfit. One that only lacks checks is taken in the end.
    async fn until_sound(&self, old: Option<Plan>) -> Result<Plan, Error> {
        let mut complaint = None;
        for turn in 1..=MOST_TURNS {
            let trouble = self.take_turn(complaint.as_deref()).await?;
            let root = &self.copy.root;
            complaint = Some(match (trouble, plan_file::open(root, &root.join(self.path))) {
                (Some(trouble), _) => format!("the agent {trouble}"),
                (None, Err(_)) if !root.join(self.path).exists() => {
                    format!("{} was not written", self.path)
                }
                (None, Err(error)) => error.to_string(),
                (None, Ok(plan)) => {
                    match (changed_ticks(old.as_ref(), &plan), missing_checks(&plan)) {
                        (Some(why), _) => why,
                        (None, Some(why)) if turn < MOST_TURNS => why,
                        (None, _) => return Ok(plan),
                    }
                }
            });
            self.cx.note(text::sentence(complaint.as_deref().unwrap_or_default()));
        }
        Err(Error::new(
            ErrorKind::Agent,
            format!("no plan came of {MOST_TURNS} turns: {}", complaint.unwrap_or_default()),
            "Nothing was changed. Make the goal more exact, or try another agent",
        ))
    }

    /// Returns how the turn went wrong, if it did.
    async fn take_turn(&self, complaint: Option<&str>) -> Result<Option<String>, Error> {
        let Self { driver, copy, .. } = *self;
        let prompt = render::planning_prompt(
            self.goal,
            self.path,
            copy.root.join(self.path).exists(),
            complaint,
        );
        let prompt_file = self.scratch.join("prompt.md");
        fs::write_atomic(&prompt_file, prompt.as_bytes())?;
        let model = driver.model.iter().map(|model| (sys::env::MODEL.to_owned(), model.clone()));
        let invocation = AgentInvocation {
            backend: &driver.backend,
            command_line: runtime::agent_command_line(driver, &prompt, &prompt_file),
            prompt: &prompt,
            vars: BTreeMap::from_iter(model),
            timeout: driver.turn_time(),
            log: &self.scratch.join("agent.log"),
            heartbeat: None,
            is_sandboxed: driver.is_sandboxed,
        };
        let reporter = self.cx.clone();
        let (run, _) =
            agents::run(&copy.with_progress(move |event| reporter.report(event)), invocation)
                .await?;
        self.cx.note(render::turn_ending(&run));
        Ok(run.end.trouble())
    }
}

/// Only a loop may tick a task, and a tick is a record that must not be lost.
fn changed_ticks(old: Option<&Plan>, new: &Plan) -> Option<String> {
    let done = |plan: &Plan| -> Vec<String> {
        let tasks = plan.tasks.iter().filter(|task| task.status == TaskStatus::Done);
        tasks.map(|task| task.title.clone()).collect()
    };
    let was_done = old.map(done).unwrap_or_default();
    let is_done = done(new);
    if let Some(title) = is_done.iter().find(|title| !was_done.contains(title)) {
        return Some(format!("\"{title}\" was ticked, although nothing has measured it"));
    }
    let lost = was_done.iter().find(|title| !is_done.contains(title))?;
    Some(format!("\"{lost}\" was done, and is no longer there as it was"))
}

fn missing_checks(plan: &Plan) -> Option<String> {
    let lacking =
        plan.remaining().filter(|task| task.details.check.is_none() && !task.details.is_test_first);
    let titles = text::list(lacking.map(|task| format!("\"{}\"", text::clip(&task.title, 60))), 5);
    (!titles.is_empty()).then(|| format!("these tasks have no check: {titles}"))
}
