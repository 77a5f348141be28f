//! Measures a project: scans its files, runs the tools, and checks that the files held still.

use std::cell::Cell;
use std::rc::Rc;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::request::{MeasureRequest, Measurer, Probe};
use super::{fail_fast, table};

use crate::languages::runner::Pace;
use crate::languages::{PreparedPackage, Toolchains};
use crate::model::{Error, Measurement, Role, Tree, Unavailable, number_namesakes};
use crate::project::{Context, Scanner};
use crate::store::Cache;
use crate::sys::fs::{Attempt, Lock};
use crate::sys::process_table;
use crate::text;
use crate::tools::build_steps::{self, BuildSteps, FailedStep};
use crate::tools::checks::{CheckRunner, FileScope, WarmTools};

const LOCK: &str = "measure.lock";

/// Measures in this process, and keeps its servers until it is dropped.
#[derive(Default)]
pub struct LocalMeasurer {
    warm: WarmTools,
    scanner: Cell<Option<Scanner>>,
    toolchains: Toolchains,
    build_steps: BuildSteps,
}

#[async_trait(?Send)]
impl Measurer for LocalMeasurer {
    /// A measurement must be of one state of the files. If they change meanwhile it is made again,
    /// once.
    async fn measure(&self, cx: &Context, request: &MeasureRequest) -> Result<Measurement, Error> {
        let _lock = lock(cx).await?;
        let mut cx = cx.clone();
        cx.env.enter_measurement(&cx.root);
        let cx = &cx;
        let may_cache = !request.is_cold && cx.env.flag("CI") != Some(true);
        let cache = if may_cache { Some(Cache::open(&cx.cache_dir()?)) } else { None };

        let mut tree = self.scan(cx, request).await;
        let mut packages = self.prepare(cx, request, &tree).await;
        match Box::pin(self.build_first(cx, request, &tree, &packages)).await {
            Ok(false) => {}
            Ok(true) => {
                tree = self.scan(cx, request).await;
                packages = self.prepare(cx, request, &tree).await;
            }
            Err(failure) => return Ok(build_steps::failed(tree, &request.policy, failure)),
        }
        let mut first =
            Box::pin(self.run_tools(cx, request, tree, &packages, cache.as_ref())).await;
        let tree = self.scan(cx, request).await;
        let changed = tree.changed_files(&first.tree);
        // A new data file is taken for a tool's output. A change to one that was there may be
        // someone's edit, unless the tools are known to write it.
        let may_be_edit = |path: &Utf8PathBuf| {
            first.tree.role(path).is_some() && !request.known_outputs.contains(path)
        };
        if tree.digests.work == first.tree.digests.work
            && tree.digests.touches == first.tree.digests.touches
            && !changed.iter().any(may_be_edit)
        {
            if let Some(cache) = cache {
                cache.commit();
            }
            first.tool_outputs = changed.into_iter().collect();
            return Ok(first);
        }
        cx.note("Files changed during the measurement, so it is made again.");
        let packages = self.prepare(cx, request, &tree).await;
        let mut second = Box::pin(self.run_tools(cx, request, tree, &packages, None)).await;
        let tree = self.scan(cx, request).await;
        let is_work = |path: &Utf8PathBuf| {
            tree.role(path).or(second.tree.role(path)).is_some_and(Role::is_work)
        };
        let (moved, outputs): (Vec<_>, Vec<_>) =
            tree.changed_files(&second.tree).into_iter().partition(is_work);
        second.tool_outputs = outputs.into_iter().collect();
        if !moved.is_empty() {
            second.invalidated = Some(Unavailable::new(
                format!("{} kept changing during the measurement", text::list(moved, 3)),
                "Stop whatever writes there, or list a generated file under `ralph.exclude`.",
            ));
        }
        Ok(second)
    }
}

impl LocalMeasurer {
    /// Ends the servers. What is known of the toolchains is kept.
    pub fn end_servers(&self) {
        self.warm.servers.end();
    }

    pub fn servers(&self) -> Vec<String> {
        self.warm.servers.names()
    }

    /// Whether every file is still what `measurement` was made of.
    pub async fn is_current(
        &self,
        cx: &Context,
        request: &MeasureRequest,
        measurement: &Measurement,
    ) -> bool {
        self.scan(cx, request).await.digests.all == measurement.tree.digests.all
    }

    async fn scan(&self, cx: &Context, request: &MeasureRequest) -> Rc<Tree> {
        let new = || {
            if request.is_cold { Scanner::default() } else { Scanner::remembering(cx) }
        };
        let mut scanner = self.scanner.take().unwrap_or_else(new);
        let tree = scanner.scan(cx, &request.tool_settings).await;
        self.scanner.set(Some(scanner));
        tree
    }

    /// The packages with their toolchains. There are none if no tool of theirs is going to run.
    async fn prepare(
        &self,
        cx: &Context,
        request: &MeasureRequest,
        tree: &Tree,
    ) -> Vec<PreparedPackage> {
        let needs_tools = request.policy.needs_diagnostics() || request.needs_runners();
        if !needs_tools || !tree.unreadable.is_empty() {
            return Vec::new();
        }
        Box::pin(self.toolchains.prepare(cx, tree, &request.tool_settings)).await
    }

    /// Runs the project's generators and builds that its checks depend on. Returns whether any ran.
    async fn build_first(
        &self,
        cx: &Context,
        request: &MeasureRequest,
        tree: &Tree,
        packages: &[PreparedPackage],
    ) -> Result<bool, FailedStep> {
        let mut has_run = false;
        for prepared in packages {
            let target = prepared.target(cx, tree, &request.tool_settings);
            has_run |= self.build_steps.run(target).await?;
        }
        Ok(has_run)
    }

    async fn run_tools(
        &self,
        cx: &Context,
        request: &MeasureRequest,
        tree: Rc<Tree>,
        packages: &[PreparedPackage],
        cache: Option<&Cache>,
    ) -> Measurement {
        if !tree.unreadable.is_empty() {
            let remedy = "Change that, or list the file under `ralph.exclude`.";
            let invalidated = Some(Unavailable::new(text::list(&tree.unreadable, 3), remedy));
            return Measurement { tree, invalidated, ..Measurement::default() };
        }

        let file_scope = request.only.as_ref().map_or(FileScope::Whole, FileScope::Files);
        let checkers = CheckRunner { warm: &self.warm, cache, file_scope };
        let probe = Probe { cx, request, tree: &tree, packages, checkers, pace: Pace::Fresh };
        let mut measurement = match &request.previous_round {
            Some(previous) => fail_fast::measure(probe, previous).await,
            None => table::collect_all(probe).await,
        };
        measurement.installed = probe.installed();
        let runs = measurement.tests.iter_mut().flat_map(|reading| &mut reading.outcome);
        number_namesakes(runs.flat_map(|run| &mut run.cases));
        Measurement { tree, ..measurement }
    }
}

/// Two measurements of one root would share its build folder and its coverage profiles.
async fn lock(cx: &Context) -> Result<Lock, Error> {
    check_not_reentered(cx)?;
    let file = cx.cache_dir()?.join(LOCK);
    if let Attempt::Taken(lock) = Lock::attempt(&file)? {
        return Ok(lock);
    }
    cx.note("Waiting for another measurement of this project to end.");
    Ok(Lock::wait(&file).await?)
}

pub fn check_not_reentered(cx: &Context) -> Result<(), Error> {
    // A runner such as tox clears the variable that marks a measurement, so the lock is asked too.
    let holder = cx.cache_dir().and_then(|dir| Lock::attempt(&dir.join(LOCK)));
    let is_own =
        matches!(holder, Ok(Attempt::Held(Some(holder))) if process_table::is_ancestor(holder));
    if is_own || cx.env.is_inside_measurement_of(&cx.root) {
        Err(reentry(&cx.root))
    } else {
        Ok(())
    }
}

fn reentry(root: &Utf8Path) -> Error {
    Error::usage(
        format!("this was started by a measurement of {root}, and would measure it again"),
        "Take moai-loop out of that project's tests and gate commands",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{CommandGate, Policy, ToolSettings};
    use crate::sys::env::Env;
    use crate::sys::fs::Scratch;

    /// Measures a new project whose one gate prints a variable, once `other` has started too.
    async fn measure_project(name: &str, other: &str, meeting_place: &Utf8Path) -> String {
        let root = Scratch::new().unwrap();
        let env = Env::from_iter([
            ("PATH", "/usr/bin:/bin"),
            ("HOME", meeting_place.as_str()),
            ("NAME", name),
        ]);
        let command =
            format!("touch ~/{name}; until [ -f ~/{other} ]; do sleep 0.01; done; echo $NAME");
        let gate = CommandGate { name: "meet".into(), command, on_fail: None };
        let request = MeasureRequest {
            policy: Policy { commands: vec![gate], ..Policy::default() },
            tool_settings: ToolSettings { timeout_seconds: 120, ..ToolSettings::default() },
            ..MeasureRequest::default()
        };
        let mut measurement =
            LocalMeasurer::default().measure(&Context::new(&root, env), &request).await.unwrap();
        measurement.commands.remove(0).outcome.unwrap().output
    }

    #[tokio::test]
    async fn one_thread_measures_two_projects_at_once_each_in_its_own_environment() {
        let place = Scratch::new().unwrap();
        let printed = tokio::join!(
            measure_project("one", "two", &place),
            measure_project("two", "one", &place)
        );
        assert_eq!(printed, ("one".into(), "two".into()));
    }
}
