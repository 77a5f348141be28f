//! One attempt at one task: a loop in a worktree of each of its repositories, then delivery. Every
//! step is recorded before it is taken, so the next worker goes on where a killed one was.

use super::options::Job;
use super::workspace::PLAN;
use super::{Delivery, deliver, untracked};
use crate::formats::plans::{Markdown, PlanFormat};
use crate::gates::LocalMeasurer;
use crate::loops::machine::Input;
use crate::loops::{Ending, LoopState};
use crate::model::{Error, Hash};
use crate::project::Context;
use crate::render;
use crate::runtime::worktree::{self, WorktreeOrigin};
use crate::runtime::{self, LoopManager, LoopOptions, commit};
use crate::store::dispatch::{DispatchStore, Part, Record};
use crate::store::{self, Objects};
use crate::sys::fs;
use crate::text::SavedAs;
use crate::workspace::AttemptOutcome;

pub const COMMAND: &str = "dispatch-worker";

struct Worker<'a> {
    job: &'a Job,
    store: DispatchStore,
    record: Record,
    cx: &'a Context,
}

/// Moves from the folder of repositories into one of them, which has its own configuration.
pub async fn in_repository(cx: &Context, name: &str) -> Result<Context, Error> {
    let mut repository = cx.at(&cx.root.join(name).canonicalize_utf8()?);
    repository.config_file = None;
    repository.screen().await?;
    Ok(repository)
}

/// The root of `cx` is the folder of repositories.
pub async fn work(cx: &Context, job: &Job) -> Result<AttemptOutcome, Error> {
    let store = DispatchStore::open(&job.root)?;
    // The worker of a dispatcher that was killed takes a moment to end.
    let _alone = store.wait_for(&job.task.key).await?;
    let record = store.record(&job.task.key)?.unwrap_or_default();
    let mut worker = Worker { job, store, record, cx };
    worker.drop_spent_attempt().await?;
    let mut loops = Vec::new();
    let mut outcome = None;
    for repo in &job.task.repos {
        let (state, trouble) = worker.do_part(repo, &loops).await?;
        loops.push((repo.clone(), state));
        outcome = trouble.map(|trouble| worker.about(repo, trouble));
        if outcome.is_some() {
            break;
        }
    }
    let mut outcome = match outcome {
        Some(outcome) => outcome,
        None => worker.deliver(&loops).await?,
    };
    for ((repo, state), part) in loops.iter().zip(&worker.record.parts) {
        outcome.detail += &untracked::clear(&in_repository(cx, repo).await?, state, part)
            .await
            .unwrap_or_default();
        outcome.branches.extend(state.spec.worktree.iter().map(|own| own.branch.clone()));
    }
    outcome.branches.dedup();
    Ok(outcome)
}

impl Worker<'_> {
    fn save(&self) -> Result<(), Error> {
        self.store.save(&self.job.task.key, &self.record)
    }

    fn about(&self, repo: &str, outcome: AttemptOutcome) -> AttemptOutcome {
        let place =
            if self.job.task.is_cross_repo() { format!("In {repo}: ") } else { String::new() };
        AttemptOutcome { detail: place + &outcome.detail, ..outcome }
    }

    /// Starts the task afresh if the last attempt ended red, if its branch was deleted, if the
    /// task's text has changed, or if this run has just failed to merge it.
    async fn drop_spent_attempt(&mut self) -> Result<(), Error> {
        let Job { task, worker_options, is_retry, .. } = self.job;
        let record = &self.record;
        let is_green = record.parts.iter().filter(|part| part.green_commit.is_some()).count()
            == task.repos.len();
        let mut must_start_over = record.must_start_over
            || record.source.trim() != task.source.trim()
            || (*is_retry && is_green && worker_options.delivery == Delivery::Merge);
        let mut loops = Vec::new();
        for part in &record.parts {
            let cx = in_repository(self.cx, &part.repo).await?;
            let Some(state) = LoopManager::with(&cx, |manager| manager.store.find(&part.loop_id))?
            else {
                must_start_over |= part.green_commit.is_some();
                continue;
            };
            must_start_over |= match (state.ending(), &state.spec.worktree) {
                (Some(Ending::Complete | Ending::Review(_)), Some(own)) => {
                    cx.git().tip(&own.branch).await.is_none()
                }
                (ending, _) => ending.is_some(),
            };
            loops.push((cx, state, part));
        }
        if must_start_over {
            for (cx, state, part) in loops {
                let cancel = Input::Cancel("by a new attempt at its task".into());
                let ended = LoopManager::with(&cx, |manager| {
                    manager.steer(manager.reread(&state.id)?, cancel)
                })?;
                if let Some(whereabouts) = untracked::clear(&cx, &ended, part).await {
                    cx.note(format!("The last attempt is given up.{whereabouts}"));
                }
            }
            self.record = Record { source: task.source.clone(), ..Record::default() };
        }
        self.record.outcome = None;
        self.save()
    }

    /// Relocks the ended loop, and why its work cannot be delivered, if it cannot.
    async fn do_part(
        &mut self,
        repo: &str,
        earlier: &[(String, LoopState)],
    ) -> Result<(LoopState, Option<AttemptOutcome>), Error> {
        let cx = in_repository(self.cx, repo).await?;
        let task = &self.job.task;
        if self.record.parts.iter().all(|part| part.repo != repo) {
            let salt = Hash::of(format!("{} {}", task.key, crate::sys::now()));
            let shared = self.record.parts.first().map(|first| first.loop_id.clone());
            let loop_id = shared.unwrap_or(LoopState::generate_id(&task.title, salt));
            let target = cx.git().current_branch().await;
            self.record.parts.push(Part { repo: repo.into(), loop_id, target, ..Part::default() });
            self.save()?;
        }
        let at = self.record.parts.iter().position(|part| part.repo == repo).unwrap_or_default();
        let Part { loop_id, green_commit, .. } = self.record.parts[at].clone();
        let stored = LoopManager::with(&cx, |manager| manager.store.find(&loop_id))?;
        let state = match stored.filter(|state| state.ending().is_some()) {
            Some(state) => state,
            None => {
                self.drive(&cx, loop_id, render::workspace::part_prompt(task, repo, earlier))
                    .await?
            }
        };
        if green_commit.is_some() {
            return Ok((state, None));
        }
        let trouble = match measured_commit(&cx, &state).await {
            Ok(commit) => {
                self.record.parts[at].green_commit = Some(commit);
                None
            }
            Err(why) => Some(AttemptOutcome::failure(render::workspace::kind_of(&state), why)),
        };
        self.record.must_start_over =
            trouble.is_some() && state.ending() == Some(&Ending::Complete);
        self.save()?;
        Ok((state, trouble))
    }

    async fn drive(
        &self,
        cx: &Context,
        id: String,
        prompt: Option<String>,
    ) -> Result<LoopState, Error> {
        let plan = store::task_file(&cx.root, &id);
        let origin = WorktreeOrigin { left_behind: None, ..WorktreeOrigin::of(cx).await? };
        let mut options = LoopOptions {
            id: Some(id.clone()),
            plan: Some(plan.clone()),
            worktree: Some(origin),
            ..self.job.worker_options.options()
        };
        let (mut state, driver_lock) = LoopManager::with(cx, |manager| {
            fs::write_atomic(&plan, self.job.task.source.as_bytes())?;
            // A loop that is resumed keeps the prompt that it started with.
            if manager.store.get(&id).is_none() {
                options.task.prompt = prompt;
            }
            let mut state = manager.begin(&options)?;
            let driver_lock = manager.lock_driver(&mut state)?;
            Ok((state, driver_lock))
        })?;
        let own = worktree::enter(cx, &state).await?;
        if state.progress.rounds == 0 {
            let synced = untracked::copy_synced_files(cx, &own.root).await?;
            state.commits.get_or_insert_default().ignored.extend(synced);
            LoopManager::update(cx, &id, |stored| stored.commits.clone_from(&state.commits))?;
        }
        Ok(runtime::drive(cx, &LocalMeasurer::default(), state, driver_lock).await?.state)
    }

    /// In a task for several repositories, every part is checked before any is delivered.
    async fn deliver(&mut self, loops: &[(String, LoopState)]) -> Result<AttemptOutcome, Error> {
        let job = self.job;
        let mut locks = Vec::new();
        let mut proven = Vec::new();
        for ((repo, state), part) in loops.iter().zip(&self.record.parts) {
            locks.push(self.store.wait_for(&format!("deliver-{repo}")).await?);
            match deliver::prove(
                &in_repository(self.cx, repo).await?,
                state,
                part,
                job.worker_options.delivery,
            )
            .await?
            {
                Ok(commit) => proven.push(commit),
                Err(refusal) => return Ok(self.about(repo, refusal)),
            }
        }
        let (_, plan) = SavedAs::decode(&fs_err::read(job.root.join(PLAN))?);
        if !Markdown.tasks(&plan).iter().any(|item| item.title == job.task.title) {
            return Ok(AttemptOutcome::failure(
                "reworded",
                "Its line in the plan was changed or removed meanwhile.",
            ));
        }
        let mut said = Vec::new();
        for (at, ((repo, state), commit)) in loops.iter().zip(proven).enumerate() {
            let outcome = deliver::hand_over(
                job,
                &in_repository(self.cx, repo).await?,
                state,
                &mut self.record.parts[at],
                &commit,
            )
            .await?;
            self.save()?;
            let outcome = self.about(repo, outcome);
            said.push(outcome.detail.clone());
            if !outcome.is_delivered() {
                return Ok(AttemptOutcome { detail: said.join(" "), ..outcome });
            }
        }
        Ok(AttemptOutcome::delivered(said.join(" ")))
    }
}

/// The commit that holds exactly what the loop measured green, or why there is none.
async fn measured_commit(cx: &Context, state: &LoopState) -> Result<String, String> {
    let describe = |error: Error| error.to_string();
    let round =
        LoopManager::with(cx, |manager| manager.store.round(&state.id, state.progress.rounds))
            .map_err(describe)?;
    let (Some(Ending::Complete), Some(round), Some(worktree)) =
        (state.ending(), &round, &state.spec.worktree)
    else {
        return Err(render::workspace::shortfall(state, round.as_ref()));
    };
    if let Some(shortfall) = state.commits.as_ref().and_then(|commits| commits.shortfall.clone()) {
        return Err(shortfall);
    }
    let own = &worktree::enter(&cx.quiet(), state).await.map_err(describe)?;
    let measured = Objects::open(&own.root)
        .and_then(|objects| objects.listing(round.tree))
        .map_err(|error| error.to_string())?;
    if state.files_digest(&measured) != runtime::files_digest(own, state).await {
        return Err("Its files changed after they were measured.".into());
    }
    let uncommitted = commit::uncommitted(own, state).await.map_err(describe)?;
    let ignored = state.ignored_files();
    if let Some(path) = uncommitted.paths().find(|path| !ignored.contains(*path)) {
        return Err(format!("Its commit lacks what was measured in {path}."));
    }
    own.git().put_branch_at_head(&worktree.branch).await
}
