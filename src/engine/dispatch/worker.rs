//! One attempt at one task: a loop in a worktree of each of its repositories, then delivery. Every
//! step is recorded before it is taken, so the next worker goes on where a killed one was.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::deliver::{self, Delivery};
use crate::config::backend::Backend;
use crate::engine::lifecycle::Desk;
use crate::engine::wishes::{AgentWishes, Wishes};
use crate::engine::worktree::{self, Origin};
use crate::engine::{EngineError, Local, Site, commit, drive, turns};
use crate::loops::{Ending, LoopState};
use crate::model::{Hash, Progress};
use crate::store;
use crate::store::roll::{Part, Record, Roll};
use crate::sys::{fs, git};
use crate::workspace::Outcome;
use crate::workspace::queue::Task;
use crate::{project, render, text};

pub const COMMAND: &str = "dispatch-worker";

/// The same for every task of a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Terms {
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

impl Terms {
    pub(super) fn wishes(&self) -> Wishes {
        let Self { is_unattended, run_seconds, turn_seconds, cost_usd, .. } = *self;
        let (backend, rest) = (self.backend.clone(), AgentWishes::default());
        let agent = AgentWishes {
            backend,
            may_drive: true,
            is_unattended,
            run_seconds,
            turn_seconds,
            cost_usd,
            ..rest
        };
        Wishes {
            agent,
            max_iterations: self.max_iterations,
            auto_fix: self.auto_fix,
            is_worker: true,
            ..Wishes::default()
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub root: Utf8PathBuf,
    pub task: Task,
    pub terms: Terms,
    /// Whether this run has tried the task already.
    pub is_retry: bool,
}

/// A line of a worker's standard output.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Status(String),
    Ended(Outcome),
}

struct Worker<'a> {
    job: &'a Job,
    roll: Roll,
    record: Record,
    progress: Progress<'a>,
}

pub async fn work(job: &Job, progress: Progress<'_>) -> Result<Outcome, EngineError> {
    let roll = Roll::open(&job.root)?;
    // The worker of a dispatcher that was killed takes a moment to end.
    let _alone = roll.wait_for(&job.task.key).await?;
    let record = roll.record(&job.task.key)?.unwrap_or_default();
    let mut worker = Worker { job, roll, record, progress };
    worker.drop_spent_attempt().await?;
    let (mut finished, mut branches) = (Vec::new(), Vec::new());
    for repo in &job.task.repos {
        let (state, trouble) = worker.do_part(repo, &finished).await?;
        let branch = state.worktree.as_ref().map(|own| own.branch.clone());
        branches.extend(branch.filter(|branch| !branches.contains(branch)));
        if let Some(why) = trouble {
            let place =
                if job.task.is_cross_repo() { format!("In {repo}: ") } else { String::new() };
            return Ok(Outcome { branches, ..Outcome::failure(place + &why) });
        }
        finished.push((repo.clone(), state));
    }
    let delivered = worker.deliver(&finished).await?;
    for (repo, state) in &finished {
        keep_and_clear(&worker.site(repo)?, state).await;
    }
    Ok(Outcome {
        is_delivered: delivered.is_ok(),
        detail: delivered.unwrap_or_else(|why| why),
        branches,
    })
}

impl Worker<'_> {
    fn site(&self, repo: &str) -> Result<Site, EngineError> {
        Ok(Site { root: self.job.root.join(repo).canonicalize_utf8()?, config: None })
    }

    fn save(&self) -> Result<(), EngineError> {
        Ok(self.roll.save(&self.job.task.key, &self.record)?)
    }

    /// An attempt that ended red is not gone on with: its branch stays, and the next starts clean. So
    /// does one that could not be delivered, when the same run tries again.
    async fn drop_spent_attempt(&mut self) -> Result<(), EngineError> {
        let (mut is_spent, mut loops) = (false, Vec::new());
        for part in &self.record.parts {
            let site = self.site(&part.repo)?;
            let state = Desk::open(&site)?.ledger.find(&part.loop_id)?;
            is_spent |= match state.as_ref().and_then(LoopState::ending) {
                Some(Ending::Complete) => false,
                ending => ending.is_some() || part.green.is_some(),
            };
            loops.extend(state.map(|state| (site, state)));
        }
        let is_undeliverable = self.job.is_retry
            && self.job.terms.delivery == Delivery::Merge
            && self.record.parts.len() == self.job.task.repos.len()
            && self.record.parts.iter().all(|part| part.green.is_some());
        if is_spent || is_undeliverable || self.record.is_spent {
            for (site, state) in &loops {
                keep_and_clear(site, state).await;
            }
            self.record = Record::default();
        }
        self.record.outcome = None;
        self.save()
    }

    /// Returns the ended loop, and why its work cannot be delivered, if it cannot.
    async fn do_part(
        &mut self,
        repo: &str,
        earlier: &[(String, LoopState)],
    ) -> Result<(LoopState, Option<String>), EngineError> {
        let (site, task) = (self.site(repo)?, &self.job.task);
        if self.record.parts.iter().all(|part| part.repo != repo) {
            let salt = Hash::of(format!("{} {}", task.key, crate::sys::now()));
            let shared = self.record.parts.first().map(|first| first.loop_id.clone());
            let loop_id = shared.unwrap_or(LoopState::generate_id(&task.title, salt));
            let target = git::current_branch(&site.root).await;
            self.record.parts.push(Part { repo: repo.into(), loop_id, target, ..Part::default() });
            self.save()?;
        }
        let at = self.record.parts.iter().position(|part| part.repo == repo).unwrap_or_default();
        let Part { loop_id, green, .. } = self.record.parts[at].clone();
        let stored = Desk::open(&site)?.ledger.find(&loop_id)?;
        let state = match stored.filter(|state| state.ending().is_some()) {
            Some(state) => state,
            None => {
                self.drive(&site, loop_id, render::workspace::part_prompt(task, repo, earlier))
                    .await?
            }
        };
        if green.is_some() {
            return Ok((state, None));
        }
        match green_commit(&site, &state).await {
            Ok(commit) => self.record.parts[at].green = Some(commit),
            Err(why) => {
                self.record.is_spent = state.ending() == Some(&Ending::Complete);
                self.save()?;
                let left = if state.ending().is_some() {
                    keep_and_clear(&site, &state).await
                } else {
                    None
                };
                return Ok((state, Some(why + &left.unwrap_or_default())));
            }
        }
        self.save().map(|()| (state, None))
    }

    async fn drive(
        &self,
        site: &Site,
        id: String,
        prompt: Option<String>,
    ) -> Result<LoopState, EngineError> {
        let plan = site.root.join(store::STORE).join(format!("tasks/{id}.md"));
        let origin = Origin { left_behind: None, ..Origin::of(&site.root).await? };
        let mut wishes = Wishes {
            id: Some(id),
            plan: Some(plan.clone()),
            worktree: Some(origin),
            ..self.job.terms.wishes()
        };
        let (mut state, wheel) = {
            let mut desk = Desk::open(site)?;
            fs::write_atomic(&plan, self.job.task.source.as_bytes())?;
            wishes.task.prompt = prompt
                .filter(|_| wishes.id.as_ref().is_some_and(|id| desk.ledger.get(id).is_none()));
            let mut state = desk.begin(&wishes)?;
            let wheel = desk.take_wheel(&mut state)?;
            (state, wheel)
        };
        let own = worktree::enter(site, &state, self.progress).await?;
        if state.rounds == 0 {
            let context = bring_context(&site.root, &own.root).await?;
            state
                .commits
                .iter_mut()
                .for_each(|commits| commits.ignored.extend(context.iter().cloned()));
            Desk::open(site)?.ledger.save(&state)?;
        }
        Ok(drive::drive(site, &Local::default(), state, wheel, self.progress).await?.state)
    }

    /// The inner error is why it could not be done.
    async fn deliver(
        &mut self,
        finished: &[(String, LoopState)],
    ) -> Result<Result<String, String>, EngineError> {
        let mut said = Vec::new();
        for (repo, state) in finished {
            let (site, _turn) =
                (self.site(repo)?, self.roll.wait_for(&format!("deliver-{repo}")).await?);
            let Some(part) = self.record.parts.iter_mut().find(|part| part.repo == *repo) else {
                continue;
            };
            worktree::inhabit(&site.root);
            let result = deliver::deliver(self.job, &site, state, part, self.progress).await?;
            self.save()?;
            let place =
                if self.job.task.is_cross_repo() { format!("{repo}: ") } else { String::new() };
            said.push(place + result.as_ref().unwrap_or_else(|why| why));
            if result.is_err() {
                return Ok(Err(said.join(" ")));
            }
        }
        Ok(Ok(said.join(" ")))
    }
}

/// What `workspace sync` put in the checkout, where git does not carry it. Returns its paths.
async fn bring_context(home: &Utf8Path, tree: &Utf8Path) -> Result<Vec<Utf8PathBuf>, EngineError> {
    let files = fs::files_below(&home.join("ai"));
    let (untracked, ignored) = tokio::join!(git::untracked_files(home), git::ignored_paths(home));
    let is_context = |path: &&Utf8Path| {
        ["ai/outputs", "ai/steering", "ai/steering.local"].iter().any(|dir| path.starts_with(dir))
            && (untracked.iter().flatten().any(|own| own == path)
                || path.ancestors().any(|above| ignored.contains(above)))
    };
    let paths: Vec<&Utf8Path> =
        files.iter().filter_map(|file| file.strip_prefix(home).ok()).filter(is_context).collect();
    paths
        .iter()
        .try_for_each(|path| fs::write_atomic(&tree.join(path), &fs_err::read(home.join(path))?))?;
    Ok(paths.into_iter().map(Utf8Path::to_owned).collect())
}

/// The commit that holds exactly what the loop measured green.
async fn green_commit(site: &Site, state: &LoopState) -> Result<String, String> {
    let round =
        Desk::open(site).ok().and_then(|desk| desk.ledger.round(&state.id, state.rounds).ok()?);
    let (Some(Ending::Complete), Some(round), Some(worktree)) =
        (state.ending(), &round, &state.worktree)
    else {
        return Err(render::workspace::shortfall(state, round.as_ref()));
    };
    let own = worktree::enter(site, state, &|_| {}).await.map_err(|error| error.to_string())?;
    // A kill may have come between the last round and its commit.
    let tree = project::scan(&own.root, &state.tooling).await;
    let is_measured = store::Objects::open(&own.root)
        .and_then(|objects| objects.listing(round.tree))
        .is_ok_and(|measured| measured.digests.work == tree.digests.work);
    let title = state.plan.as_ref().and_then(|plan| Some(plan.tasks.first()?.title.clone()));
    if is_measured {
        let state = commit::step(&own, state.clone(), &tree, round, title)
            .await
            .map_err(|error| error.to_string())?;
        state.commits.and_then(|commits| commits.shortfall).map_or(Ok(()), Err)?;
    }
    if !is_measured || turns::work_digest(&own, state).await != tree.digests.work {
        return Err("Its files changed after they were measured.".into());
    }
    git::put_branch_at_head(&own.root, &worktree.branch).await
}

/// Commits whatever is left, and then removes the worktree. Returns a sentence if it had to stay.
async fn keep_and_clear(site: &Site, state: &LoopState) -> Option<String> {
    let worktree = state.worktree.as_ref().filter(|own| own.checkout.exists())?;
    let cleared = async {
        let message = format!(
            "Unfinished: {}\n\nThis does not pass the gates, or was not said to be done.\n",
            state.topic()
        );
        commit::keep_all(&worktree.root, state, &message).await?;
        git::put_branch_at_head(&worktree.root, &worktree.branch).await?;
        worktree::remove(&site.root, worktree).await
    };
    let why = cleared.await.err()?;
    Some(format!(" Its work is in {}, since git said: {}", worktree.root, text::clip(&why, 200)))
}
