//! From files to a measurement.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{EngineError, diagnose, testing};
use crate::config::catalog::Language;
use crate::lsp::Servers;
use crate::model::{
    Event, Measurement, Package, Policy, Progress, Subject, Toolchain, Tooling, Tree, Unavailable,
};
use crate::sys::fs::{self, Attempt, Lock};
use crate::sys::{env, procfs};
use crate::{layout, project, text};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub root: Utf8PathBuf,
    pub policy: Policy,
    pub tooling: Tooling,
    /// For the commands of gates.
    pub vars: BTreeMap<String, String>,
    pub supplied: Supplied,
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

pub trait Measurer {
    fn measure(
        &self,
        request: &Request,
        progress: Progress,
    ) -> impl Future<Output = Result<Measurement, EngineError>>;
}

/// Measures in this process, and keeps its servers until it is dropped.
#[derive(Default)]
pub struct Local {
    servers: Servers,
}

impl Measurer for Local {
    /// A measurement is of one state of the files. If they move it is made again, once.
    async fn measure(
        &self,
        request: &Request,
        progress: Progress<'_>,
    ) -> Result<Measurement, EngineError> {
        let _lock = lock(&request.root, progress).await?;
        let scan = || project::scan(&request.root, &request.tooling);
        let first = self.probe_all(request, scan().await, progress).await;
        let tree = scan().await;
        if tree.work_since(&first.tree).is_empty() {
            return Ok(first);
        }
        progress(Event::Note("Files changed during the measurement, so it is made again.".into()));
        let mut second = self.probe_all(request, tree, progress).await;
        let moved = scan().await.work_since(&second.tree);
        second.void = (!moved.is_empty()).then(|| {
            Unavailable::new(
                format!("{} kept changing during the measurement", text::list(moved, 3)),
                "Stop whatever writes there, or list a generated file under `ralph.exclude`.",
            )
        });
        Ok(second)
    }
}

impl Local {
    async fn probe_all(
        &self,
        request: &Request,
        tree: Tree,
        progress: Progress<'_>,
    ) -> Measurement {
        let Request { policy, tooling, .. } = request;
        let needs_tools = policy.needs_diagnostics() || testing::needs_runners(request);
        let packages = if needs_tools { equip(&tree, tooling).await } else { Vec::new() };
        let subjects: Vec<Subject> = packages
            .iter()
            .map(|(package, toolchain)| Subject { tree: &tree, package, toolchain, tooling })
            .collect();
        let checking = async {
            match policy.needs_diagnostics() {
                true => diagnose::all(&self.servers, &tree, tooling, &subjects, progress).await,
                false => Vec::new(),
            }
        };
        let (diagnostics, measurement) =
            tokio::join!(checking, testing::all(request, &tree, &subjects, progress));
        Measurement { tree, diagnostics, ..measurement }
    }
}

/// Each package of the tree, with its tools.
pub async fn equip(tree: &Tree, tooling: &Tooling) -> Vec<(Package, Toolchain)> {
    let mut equipped = Vec::new();
    for package in layout::packages(tree, tooling) {
        let mut toolchain = project::toolchain(tree, &package).await;
        toolchain.vars.extend([env::measuring_var(&tree.root)]);
        equipped.push((package, toolchain));
    }
    equipped
}

/// What the tools that a project adds work on: the whole tree, in no language.
pub fn own_package() -> Package {
    static ANY: LazyLock<Language> = LazyLock::new(Language::default);
    Package { language: &ANY, dir: Utf8PathBuf::new(), inner: Vec::new() }
}

/// Two measurements of one root would share its build folder and its coverage profiles.
async fn lock(root: &Utf8Path, progress: Progress<'_>) -> Result<Lock, EngineError> {
    refuse_reentry(root)?;
    let file = fs::cache_dir(root)?.join("measure.lock");
    match Lock::attempt(&file)? {
        Attempt::Taken(lock) => Ok(lock),
        // A runner such as tox clears the variable that would have told.
        Attempt::Held(Some(holder)) if procfs::is_ancestor(holder) => Err(reentry(root)),
        Attempt::Held(_) => {
            progress(Event::Note("Waiting for another measurement of this project to end.".into()));
            Ok(Lock::wait(&file).await?)
        }
    }
}

pub fn refuse_reentry(root: &Utf8Path) -> Result<(), EngineError> {
    if env::is_inside_measurement_of(root) { Err(reentry(root)) } else { Ok(()) }
}

fn reentry(root: &Utf8Path) -> EngineError {
    EngineError::Usage(format!(
        "this was started by a measurement of {root}, and would measure it again. \
         Take moai-loop out of that project's tests and gate commands"
    ))
}
