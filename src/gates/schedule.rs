//! From files to a measurement.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::LazyLock;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::fail_fast::{self, PreviousRound};
use super::tests::collect;
use crate::config::catalog::{Kit, LanguageSpec};
use crate::model::{
    Digests, Error, Hash, Measurement, Package, Policy, Progress, Role, Target, ToolSettings,
    Toolchain, Tree, Unavailable,
};
use crate::project::{self, Context, Scanner};
use crate::store::Cache;
use crate::sys::fs::{Attempt, Lock};
use crate::sys::{env, procfs};
use crate::text;
use crate::tools::checks::{CheckRunner, FileScope, Reporter, WarmTools};
use crate::tools::{diagnose, installed};

const LOCK: &str = "measure.lock";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MeasureRequest {
    pub policy: Policy,
    pub tool_settings: ToolSettings,
    /// For the commands of gates.
    pub vars: BTreeMap<String, String>,
    pub supplied: Supplied,
    /// Allows it to end at the first sign of failure.
    pub previous_round: Option<PreviousRound>,
    /// Has the checkers look at no more than they must to cover these files.
    pub only: Option<BTreeSet<Utf8PathBuf>>,
    /// Whether nothing that an earlier command left may be used.
    pub is_cold: bool,
}

/// Patterns for reports that are judged in place of a test run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Supplied {
    /// The folder that the patterns start from.
    pub dir: Utf8PathBuf,
    pub tests: Vec<String>,
    pub coverage: Vec<String>,
    /// The fewest files of each kind.
    pub expected: usize,
}

/// Measures a project, in this process or through its daemon.
#[async_trait(?Send)]
pub trait Measurer {
    async fn measure(&self, cx: &Context, request: &MeasureRequest) -> Result<Measurement, Error>;
}

/// Measures in this process, and keeps its servers until it is dropped.
#[derive(Default)]
pub struct LocalMeasurer {
    lab: WarmTools,
    scanner: Cell<Option<Scanner>>,
    /// Each package's tools, with the digest of the files that they were found from.
    equipped: RefCell<BTreeMap<String, (Hash, Toolchain)>>,
    /// The last state of the files in which stale builds were looked for.
    swept: Cell<Option<Digests>>,
}

#[async_trait(?Send)]
impl Measurer for LocalMeasurer {
    /// A measurement is of one state of the files. If they move it is made again, once.
    async fn measure(&self, cx: &Context, request: &MeasureRequest) -> Result<Measurement, Error> {
        let _lock = lock(cx).await?;
        let mut cx = cx.clone();
        cx.env.enter_measurement(&cx.root);
        let cx = &cx;
        env::adopt(&cx.env);
        let progress: Reporter = &|event| cx.report(event);
        let cache = cx
            .cache_dir()
            .ok()
            .map(|dir| Cache::open(&dir))
            .filter(|_| !request.is_cold && cx.env.flag("CI") != Some(true));
        let mut first = Box::pin(self.probe_all(
            request,
            self.scan(cx, request).await,
            cache.as_ref(),
            progress,
        ))
        .await;
        let tree = self.scan(cx, request).await;
        if tree.digests.work == first.tree.digests.work
            && tree.digests.touches == first.tree.digests.touches
        {
            cache.into_iter().for_each(Cache::commit);
            first.tool_outputs = tree.changed_files(&first.tree).into_iter().collect();
            return Ok(first);
        }
        progress(Progress::Note(
            "Files changed during the measurement, so it is made again.".into(),
        ));
        let mut second = Box::pin(self.probe_all(request, tree, None, progress)).await;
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
    pub fn servers(&self) -> Vec<String> {
        self.lab.servers.names()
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

    async fn probe_all(
        &self,
        request: &MeasureRequest,
        tree: Rc<Tree>,
        cache: Option<&Cache>,
        progress: Reporter<'_>,
    ) -> Measurement {
        if !tree.unreadable.is_empty() {
            let invalidated = Unavailable::new(
                text::list(&tree.unreadable, 3),
                "Change that, or list the file under `ralph.exclude`.",
            );
            return Measurement { tree, invalidated: Some(invalidated), ..Measurement::default() };
        }
        let MeasureRequest { policy, tool_settings, .. } = request;
        let needs_tools = policy.needs_diagnostics() || collect::needs_runners(request);
        let packages =
            if needs_tools { self.equip(&tree, tool_settings).await } else { Vec::new() };
        let subjects: Vec<Target> = packages
            .iter()
            .map(|(package, toolchain)| Target { tree: &tree, package, toolchain, tool_settings })
            .collect();
        let file_scope = request.only.as_ref().map_or(FileScope::Whole, FileScope::Files);
        let runner = CheckRunner { lab: &self.lab, cache, file_scope, progress };
        let measurement = match &request.previous_round {
            Some(focus) => fail_fast::measure(runner, request, focus, &tree, &subjects).await,
            None => {
                let checking = diagnose::all(runner, request, &tree, &subjects);
                let (diagnostics, rest) =
                    tokio::join!(checking, collect::all(request, &tree, &subjects, progress));
                Measurement { diagnostics, ..rest }
            }
        };
        Measurement { tree, ..measurement }
    }

    /// Each package of the tree, with its tools.
    pub async fn equip(
        &self,
        tree: &Tree,
        tool_settings: &ToolSettings,
    ) -> Vec<(Package, Toolchain)> {
        let mut equipped = Vec::new();
        let is_swept = self.swept.take() == Some(tree.digests);
        let mut packages = VecDeque::from(project::packages(tree, tool_settings));
        while let Some(mut package) = packages.pop_front() {
            // Only Go's tools are found from the code itself.
            let code = if package.language.toolchain == Some(Kit::Go) {
                tree.digests.work
            } else {
                tree.digests.names
            };
            let key = Hash::of_parts([code.0, tree.digests.config.0]);
            let known = self.equipped.borrow_mut().remove(&package.to_string());
            let is_valid = |(found_from, tools): &(Hash, Toolchain)| {
                *found_from == key
                    && tools.installed == installed::installed(tree, &package.dir, tools)
            };
            let toolchain = match known.filter(is_valid) {
                Some((_, toolchain)) => toolchain,
                None => {
                    let toolchain = project::toolchain(tree, &package).await;

                    Toolchain {
                        installed: installed::installed(tree, &package.dir, &toolchain),
                        ..toolchain
                    }
                }
            };
            if !is_swept {
                project::forget_stale(tree, &package, &toolchain);
            }
            if toolchain.is_complete() {
                self.equipped.borrow_mut().insert(package.to_string(), (key, toolchain.clone()));
            }
            let outsiders = toolchain
                .cargo
                .iter()
                .flat_map(|workspace| project::outside_crates(tree, &package, workspace));
            for outsider in outsiders.collect::<Vec<_>>() {
                package.inner.push(outsider.dir.clone());
                packages.push_back(outsider);
            }
            equipped.push((package, toolchain));
        }
        self.swept.set(Some(tree.digests));
        equipped
    }
}

pub async fn equip(tree: &Tree, tool_settings: &ToolSettings) -> Vec<(Package, Toolchain)> {
    LocalMeasurer::default().equip(tree, tool_settings).await
}

/// What the tools that a project adds work on: the whole tree, in no language.
pub fn own_package() -> Package {
    static ANY: LazyLock<LanguageSpec> = LazyLock::new(LanguageSpec::default);
    Package { language: &ANY, dir: Utf8PathBuf::new(), inner: Vec::new() }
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
    // A runner such as tox clears the variable that would have told.
    let holder = cx.cache_dir().and_then(|dir| Lock::attempt(&dir.join(LOCK)));
    let is_own = matches!(holder, Ok(Attempt::Held(Some(holder))) if procfs::is_ancestor(holder));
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
