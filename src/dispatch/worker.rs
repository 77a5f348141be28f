//! One attempt at one task: a loop in a worktree of each of its repositories, then delivery. Every
//! step is recorded before it is taken, so the next worker goes on where a killed one was.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::deliver::{self, Delivery};
use super::untracked;
use super::workspace::PLAN;
use crate::app::turns;
use crate::config::backend::Backend;
use crate::formats::plans::markdown;
use crate::gates::LocalMeasurer;
use crate::loops::{Ending, LoopState};
use crate::model::{Hash, Progress};
use crate::runtime::manager::{LoopManager, Steer};
use crate::runtime::options::{AgentOptions, LoopOptions};
use crate::runtime::worktree::{self, WorktreeOrigin};
use crate::runtime::{EngineError, Site, commit, drive};
use crate::store::dispatch::{DispatchStore, Part, Record};
use crate::sys::{fs, git};
use crate::text::SavedAs;
use crate::workspace::AttemptOutcome;
use crate::workspace::queue::Task;
use crate::{project, render, store};

pub const COMMAND: &str = "dispatch-worker";

/// The same for every task of a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WorkerOptions {
    /// `None` leaves it to each repository's `cli.backend`.
    pub backend: Option<Backend>,
    pub max_iterations: Option<u32>,
    pub auto_fix: bool,
    pub is_unattended: bool,
    pub run_seconds: Option<u32>,
    pub turn_seconds: Option<u32>,
    pub cost_usd: Option<f64>,
    pub delivery: Delivery,
}

impl WorkerOptions {
    pub fn options(&self) -> LoopOptions {
        let Self { is_unattended, run_seconds, turn_seconds, cost_usd, .. } = *self;
        let backend = self.backend.clone();
        let rest = AgentOptions::default();
        let agent = AgentOptions {
            backend,
            may_drive: true,
            is_unattended,
            run_seconds,
            turn_seconds,
            cost_usd,
            ..rest
        };
        LoopOptions {
            agent,
            max_iterations: self.max_iterations,
            auto_fix: self.auto_fix,
            is_dispatched: true,
            ..LoopOptions::default()
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub root: Utf8PathBuf,
    pub task: Task,
    pub terms: WorkerOptions,
    /// Whether this run has tried the task already.
    pub is_retry: bool,
}

/// A line of a worker's standard output.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Status(String),
    Ended(AttemptOutcome),
}

struct Worker<'a> {
    job: &'a Job,
    roll: DispatchStore,
    record: Record,
    progress: Progress<'a>,
}

pub async fn work(job: &Job, progress: Progress<'_>) -> Result<AttemptOutcome, EngineError> {
    let roll = DispatchStore::open(&job.root)?;
    // The worker of a dispatcher that was killed takes a moment to end.
    let _alone = roll.wait_for(&job.task.key).await?;
    let record = roll.record(&job.task.key)?.unwrap_or_default();
    let mut worker = Worker { job, roll, record, progress };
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
        outcome.detail +=
            &untracked::clear(&worker.site(repo)?, state, part).await.unwrap_or_default();
        outcome.branches.extend(state.spec.worktree.iter().map(|own| own.branch.clone()));
    }
    outcome.branches.dedup();
    Ok(outcome)
}

impl Worker<'_> {
    fn site(&self, repo: &str) -> Result<Site, EngineError> {
        Ok(Site { root: self.job.root.join(repo).canonicalize_utf8()?, config: None })
    }

    fn save(&self) -> Result<(), EngineError> {
        Ok(self.roll.save(&self.job.task.key, &self.record)?)
    }

    fn about(&self, repo: &str, outcome: AttemptOutcome) -> AttemptOutcome {
        let place =
            if self.job.task.is_cross_repo() { format!("In {repo}: ") } else { String::new() };
        AttemptOutcome { detail: place + &outcome.detail, ..outcome }
    }

    /// An attempt is not gone on with if it ended red, its branch was deleted or its task was
    /// changed, nor if this run has just failed to merge it. The next starts clean.
    async fn drop_spent_attempt(&mut self) -> Result<(), EngineError> {
        let Job { task, terms, is_retry, .. } = self.job;
        let record = &self.record;
        let is_green = record.parts.iter().filter(|part| part.green_commit.is_some()).count()
            == task.repos.len();
        let mut must_start_over = record.must_start_over
            || record.source.trim() != task.source.trim()
            || (*is_retry && is_green && terms.delivery == Delivery::Merge);
        let mut loops = Vec::new();
        for part in &record.parts {
            let site = self.site(&part.repo)?;
            let Some(state) = LoopManager::open(&site)?.store.find(&part.loop_id)? else {
                must_start_over |= part.green_commit.is_some();
                continue;
            };
            must_start_over |= match (state.ending(), &state.spec.worktree) {
                (Some(Ending::Complete | Ending::Review(_)), Some(own)) => {
                    git::tip(&site.root, &own.branch).await.is_none()
                }
                (ending, _) => ending.is_some(),
            };
            loops.push((site, state, part));
        }
        if must_start_over {
            for (site, state, part) in loops {
                let superseded = Ending::Cancelled("by a new attempt at its task".into());
                let ended =
                    LoopManager::open(&site)?.steer(Some(&state.id), Steer::End(superseded))?;
                untracked::clear(&site, &ended.unwrap_or(state), part).await;
            }
            self.record = Record { source: task.source.clone(), ..Record::default() };
        }
        self.record.outcome = None;
        self.save()
    }

    /// Returns the ended loop, and why its work cannot be delivered, if it cannot.
    async fn do_part(
        &mut self,
        repo: &str,
        earlier: &[(String, LoopState)],
    ) -> Result<(LoopState, Option<AttemptOutcome>), EngineError> {
        let site = self.site(repo)?;
        let task = &self.job.task;
        if self.record.parts.iter().all(|part| part.repo != repo) {
            let salt = Hash::of(format!("{} {}", task.key, crate::sys::now()));
            let shared = self.record.parts.first().map(|first| first.loop_id.clone());
            let loop_id = shared.unwrap_or(LoopState::generate_id(&task.title, salt));
            let target = git::current_branch(&site.root).await;
            self.record.parts.push(Part { repo: repo.into(), loop_id, target, ..Part::default() });
            self.save()?;
        }
        let at = self.record.parts.iter().position(|part| part.repo == repo).unwrap_or_default();
        let Part { loop_id, green_commit, .. } = self.record.parts[at].clone();
        let stored = LoopManager::open(&site)?.store.find(&loop_id)?;
        let state = match stored.filter(|state| state.ending().is_some()) {
            Some(state) => state,
            None => {
                self.drive(&site, loop_id, render::workspace::part_prompt(task, repo, earlier))
                    .await?
            }
        };
        if green_commit.is_some() {
            return Ok((state, None));
        }
        let trouble = match measured_commit(&site, &state).await {
            Ok(commit) => {
                self.record.parts[at].green_commit = Some(commit);
                None
            }
            Err(why) => Some(AttemptOutcome::failure(render::workspace::kind_of(&state), why)),
        };
        self.record.must_start_over =
            trouble.is_some() && state.ending() == Some(&Ending::Complete);
        self.save().map(|()| (state, trouble))
    }

    async fn drive(
        &self,
        site: &Site,
        id: String,
        prompt: Option<String>,
    ) -> Result<LoopState, EngineError> {
        let plan = site.root.join(store::STORE).join(format!("tasks/{id}.md"));
        let origin = WorktreeOrigin { left_behind: None, ..WorktreeOrigin::of(&site.root).await? };
        let mut options = LoopOptions {
            id: Some(id),
            plan: Some(plan.clone()),
            worktree: Some(origin),
            ..self.job.terms.options()
        };
        let (mut state, driver_lock) = {
            let mut manager = LoopManager::open(site)?;
            fs::write_atomic(&plan, self.job.task.source.as_bytes())?;
            options.task.prompt = prompt
                .filter(|_| options.id.as_ref().is_some_and(|id| manager.store.get(id).is_none()));
            let mut state = manager.begin(&options)?;
            let driver_lock = manager.lock_driver(&mut state)?;
            (state, driver_lock)
        };
        let own = worktree::enter(site, &state, self.progress).await?;
        if state.progress.rounds == 0 {
            let context = untracked::bring_context(&site.root, &own.root).await?;
            state
                .commits
                .iter_mut()
                .for_each(|commits| commits.ignored.extend(context.iter().cloned()));
            LoopManager::open(site)?.store.save(&state)?;
        }
        Ok(drive::drive(site, &LocalMeasurer::default(), state, driver_lock, self.progress)
            .await?
            .state)
    }

    /// Every part is proven before any is handed over.
    async fn deliver(
        &mut self,
        loops: &[(String, LoopState)],
    ) -> Result<AttemptOutcome, EngineError> {
        let job = self.job;
        let mut turns = Vec::new();
        let mut proven = Vec::new();
        for ((repo, state), part) in loops.iter().zip(&self.record.parts) {
            turns.push(self.roll.wait_for(&format!("deliver-{repo}")).await?);
            match deliver::prove(&self.site(repo)?, state, part, job.terms.delivery, self.progress)
                .await?
            {
                Ok(commit) => proven.push(commit),
                Err(refusal) => return Ok(self.about(repo, refusal)),
            }
        }
        let (_, plan) = SavedAs::decode(&fs_err::read(job.root.join(PLAN))?);
        if !markdown::items(&plan).iter().any(|item| item.title == job.task.title) {
            return Ok(AttemptOutcome::failure(
                "reworded",
                "Its line in the plan was changed or removed meanwhile.",
            ));
        }
        let mut said = Vec::new();
        for (at, ((repo, state), commit)) in loops.iter().zip(proven).enumerate() {
            let outcome = deliver::hand_over(
                job,
                &self.site(repo)?,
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

/// The commit that holds exactly what the loop measured green.
async fn measured_commit(site: &Site, state: &LoopState) -> Result<String, String> {
    let round = LoopManager::open(site)
        .ok()
        .and_then(|manager| manager.store.round(&state.id, state.progress.rounds).ok()?);
    let (Some(Ending::Complete), Some(round), Some(worktree)) =
        (state.ending(), &round, &state.spec.worktree)
    else {
        return Err(render::workspace::shortfall(state, round.as_ref()));
    };
    let own = worktree::enter(site, state, &|_| {}).await.map_err(|error| error.to_string())?;
    // A kill may have come between the last round and its commit.
    let tree = project::scan(&own.root, &state.spec.tool_settings).await;
    let is_measured = store::Objects::open(&own.root)
        .and_then(|objects| objects.listing(round.tree))
        .is_ok_and(|measured| state.files_digest(&measured) == state.files_digest(&tree));
    let title = state.plan.as_ref().and_then(|plan| Some(plan.tasks.first()?.title.clone()));
    if is_measured {
        let state = commit::step(&own, state.clone(), &tree, round, title)
            .await
            .map_err(|error| error.to_string())?;
        state.commits.and_then(|commits| commits.shortfall).map_or(Ok(()), Err)?;
    }
    if !is_measured || turns::work_digest(&own, state).await != state.files_digest(&tree) {
        return Err("Its files changed after they were measured.".into());
    }
    git::put_branch_at_head(&own.root, &worktree.branch).await
}
