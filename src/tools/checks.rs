//! One checker on one package: from the cache, a warm server or a new process.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::rules::{self, RuleMemo};
use super::selection;
use crate::config::catalog::{Advice, TOOLS};
use crate::languages::python::manifest::wanted_by;
use crate::languages::{checker, scope};
use crate::lsp::Servers;
use crate::model::{
    Diagnostics, Driver, Finding, Hash, Measured, Progress, PythonEnv, Role, RuleSettings, Scope,
    SelectedTool, Severity, Target, Tree, Unavailable,
};
use crate::store::Cache;
use crate::sys::fs;
use crate::sys::process::Command;
use crate::text::{self, LineIndex};

const SNIPPET_WIDTH: usize = 400;

type Files = BTreeSet<Utf8PathBuf>;

/// What stays warm from one measurement to the next.
#[derive(Default)]
pub struct WarmTools {
    pub servers: Servers,
    scopes: RefCell<BTreeMap<String, (Hash, Files)>>,
    rules: RuleMemo,
}

#[derive(Clone, Copy)]
pub enum FileScope<'a> {
    Whole,
    /// At least these files.
    Files(&'a Files),
    /// These files, and only with the checkers that can look at one file quickly.
    ServersOnly(&'a Files),
}

#[derive(Clone, Copy)]
pub struct CheckRunner<'a> {
    pub lab: &'a WarmTools,
    pub cache: Option<&'a Cache>,
    pub file_scope: FileScope<'a>,
    pub progress: Reporter<'a>,
}

impl CheckRunner<'_> {
    pub async fn check(self, target: Target<'_>, checker: &SelectedTool) -> Measured<Diagnostics> {
        let home = target
            .locate(checker.home(target))
            .filter(|home| checker.tool.in_members && home.starts_with(&target.package.dir));
        let task = home.filter(|home| home != "").map_or_else(
            || target.task(&checker.name),
            |home| format!("{} in {home}", checker.name),
        );
        (self.progress)(Progress::Started { task: task.clone() });
        let setup = Command::setup_of(target, checker);
        // Cargo, and a project's own tools, may read anything.
        let is_cacheable =
            TOOLS.contains_key(&checker.name) && checker.tool.driver != Driver::Cargo;
        let runner = Self { cache: self.cache.filter(|_| is_cacheable), ..self };
        let (outcome, was_cached) =
            runner.cached(&task, target.tree, setup, self.run(target, checker, setup)).await;
        let result = outcome.as_ref().map_or("unknown".to_owned(), |found| {
            let errors =
                found.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
            let source = if was_cached { ", cached" } else { "" };
            format!(
                "{}, {}{source}",
                text::count(errors, "error"),
                text::count(found.findings.len() - errors, "warning")
            )
        });
        (self.progress)(Progress::Finished { task, result });
        outcome
    }

    pub async fn rules(self, tree: &Tree, settings: &RuleSettings) -> Measured<Diagnostics> {
        let only = match self.file_scope {
            FileScope::Whole => None,
            FileScope::Files(files) | FileScope::ServersOnly(files) => Some(files),
        };
        // Rules that are named may lie outside the tree.
        let runner = Self {
            cache: self.cache.filter(|_| {
                settings.config_path.as_ref().is_none_or(|path| !tree.root.join(path).exists())
            }),
            ..self
        };
        let scanning = async { rules::check(tree, settings, only, &self.lab.rules) };
        runner.cached("ast-grep", tree, Hash::of(format!("{settings:?}")), scanning).await.0
    }

    /// Only a whole result is kept, and never one that is unknown.
    async fn cached(
        self,
        probe: &str,
        tree: &Tree,
        setup: Hash,
        work: impl Future<Output = Measured<Diagnostics>>,
    ) -> (Measured<Diagnostics>, bool) {
        let key = Hash::of_parts([setup.0, tree.digests.all.0, crate::sys::build().0]);
        if let Some(found) = self.cache.and_then(|cache| cache.get(probe, key)) {
            return (Ok(found), true);
        }
        let mut outcome = work.await;
        if let Ok(found) = &mut outcome {
            quote_lines(&tree.root, &mut found.findings);
            if let (Some(cache), FileScope::Whole) = (self.cache, self.file_scope) {
                cache.put(probe, key, found);
            }
        }
        (outcome, false)
    }

    async fn run(
        self,
        target: Target<'_>,
        checker: &SelectedTool,
        setup: Hash,
    ) -> Measured<Diagnostics> {
        let is_installed = selection::is_installed(target, checker);
        // A tool that the project declares comes with the rest of its dependencies.
        if checker.tool.needs_dependencies || (!is_installed && target.toolchain.node.is_some()) {
            target.ready()?;
        }
        if !is_installed {
            let cause =
                format!("{} is not installed, and {} uses it", checker.name, target.describe());
            return Err(Unavailable::new(cause, target.install_hint(&checker.tool)));
        }
        if matches!(self.file_scope, FileScope::ServersOnly(_)) && checker.tool.server.is_none() {
            return Ok(Diagnostics::default());
        }
        let mut scope = self.scope(target, checker, setup).await?;
        if let FileScope::Files(files) | FileScope::ServersOnly(files) = self.file_scope {
            scope.retain(|path| files.contains(path));
            if scope.is_empty() {
                return Ok(Diagnostics::default());
            }
        }
        let mut found = match checker.tool.server {
            Some(_) => {
                self.lab
                    .servers
                    .with(target, checker, async |session| session.diagnose(target, &scope).await)
                    .await?
            }
            None => checker::check(target, checker, scope).await?,
        };
        if let Some(python) = &target.toolchain.python {
            excuse_uninstalled(target, python, &mut found)?;
        }
        Ok(found)
    }

    /// Asking a tool for its files can take seconds, and an edit rarely changes the answer.
    async fn scope(
        self,
        target: Target<'_>,
        checker: &SelectedTool,
        setup: Hash,
    ) -> Measured<Files> {
        let task = target.task(&checker.name);
        let key = Hash::of_parts([setup.0, target.tree.digests.names.0]);
        let is_stable = |files: &Files| match checker.tool.scope {
            // An import can draw a file in, and a build constraint can leave one out.
            Some(Scope::Typescript) => target.sources().all(|path| files.contains(path)),
            Some(Scope::Go) => false,
            _ => true,
        };
        if let Some((_, files)) = self
            .lab
            .scopes
            .borrow()
            .get(&task)
            .filter(|(known, files)| *known == key && is_stable(files))
        {
            return Ok(files.clone());
        }
        let files = scope::scope(target, checker).await?;
        self.lab.scopes.borrow_mut().insert(task, (key, files.clone()));
        Ok(files)
    }
}

/// Gives each finding the text of its line.
fn quote_lines(root: &Utf8Path, findings: &mut [Finding]) {
    findings.sort_by(|a, b| a.path.cmp(&b.path));
    for in_one_file in findings.chunk_by_mut(|a, b| a.path == b.path) {
        let Some(text) =
            in_one_file[0].path.as_ref().and_then(|path| fs::read_text(&root.join(path)).ok())
        else {
            continue;
        };
        let index = LineIndex::new(&text);
        for finding in in_one_file {
            let line = finding.line.map(|line| {
                text::plain(&text::clip(index.line(line.saturating_sub(1)), SNIPPET_WIDTH))
            });
            finding.snippet = line.filter(|line| !line.trim().is_empty());
        }
    }
}

/// An import of something that is declared and not installed is not the code's fault. In docs and
/// examples it is passed over; anywhere else nothing can be told until it is installed.
fn excuse_uninstalled(target: Target, python: &PythonEnv, found: &mut Diagnostics) -> Measured<()> {
    let lacks = |finding: &Finding| {
        let is_unresolved =
            finding.severity == Severity::Error && Advice::kind_of(finding) == Some("import");
        wanted_by(finding.headline(), &python.missing_optional).filter(|_| is_unresolved)
    };
    let is_aside = |finding: &Finding| {
        finding.path.as_ref().and_then(|path| target.tree.role(path)) == Some(Role::Auxiliary)
    };
    let needed: BTreeSet<String> = found
        .findings
        .iter()
        .filter(|finding| !is_aside(finding))
        .filter_map(lacks)
        .flatten()
        .collect();
    if !needed.is_empty() {
        return Err(python.lacks(target, &Vec::from_iter(needed)));
    }
    for finding in found.findings.extract_if(.., |finding| lacks(finding).is_some()) {
        finding.path.inspect(|path| _ = found.checked.remove(path));
    }
    Ok(())
}

pub type Reporter<'a> = &'a dyn Fn(Progress);
