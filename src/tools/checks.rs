//! Runs one checker on one package, from the cache, a running server or a new process.

use std::cell::RefCell;
use std::collections::BTreeMap;

use camino::Utf8Path;

use super::rules::{self, RuleMemo};
use super::{selection, standing};
use crate::languages::{Files, SelectedTool, Target, checker};
use crate::lsp::Servers;
use crate::model::{
    Diagnostics, Finding, Hash, MOST_FINDINGS_OF_A_TOOL, Measured, Progress, RuleSettings,
    Severity, Standing, Tree, Unavailable,
};
use crate::store::Cache;
use crate::sys::fs;
use crate::text::{self, LineIndex};

const SNIPPET_WIDTH: usize = 400;

/// What is kept from one measurement to the next.
#[derive(Default)]
pub struct WarmTools {
    pub servers: Servers,
    /// The files that each checker checks, with the digest of what they were worked out from.
    checker_files: RefCell<BTreeMap<String, (Hash, Files)>>,
    rules: RuleMemo,
}

#[derive(Clone, Copy)]
pub struct CheckRunner<'a> {
    pub warm: &'a WarmTools,
    pub cache: Option<&'a Cache>,
    pub file_scope: FileScope<'a>,
}

impl CheckRunner<'_> {
    pub async fn check(self, target: Target<'_>, checker: &SelectedTool) -> Measured<Diagnostics> {
        let setup = target.setup_digest(checker);
        let runner =
            if checker::of(target, checker).is_cacheable() { self } else { self.without_cache() };
        runner
            .with_progress(
                target,
                &task_name(target, checker),
                setup,
                self.run(target, checker, setup),
            )
            .await
    }

    /// Shows the progress of `work`, which is left undone if the cache has its result.
    pub async fn with_progress(
        self,
        target: Target<'_>,
        task: &str,
        setup: Hash,
        work: impl Future<Output = Measured<Diagnostics>>,
    ) -> Measured<Diagnostics> {
        target.cx.report(Progress::Started { task: task.into() });
        let (outcome, was_cached) = self.cached(task, target.tree, setup, work).await;
        let mut result = summary(&outcome);
        if was_cached {
            result += ", cached";
        }
        target.cx.report(Progress::Finished { task: task.into(), result });
        outcome
    }

    pub async fn rules(self, tree: &Tree, settings: &RuleSettings) -> Measured<Diagnostics> {
        // Rules that the configuration names may lie outside the tree, where no digest covers them.
        let has_named_rules =
            settings.config_path.as_ref().is_some_and(|path| tree.root.join(path).exists());
        let runner = if has_named_rules { self.without_cache() } else { self };
        let scanning =
            async { rules::check(tree, settings, self.file_scope.files(), &self.warm.rules) };
        let (outcome, _) =
            runner.cached("ast-grep", tree, Hash::of(format!("{settings:?}")), scanning).await;
        outcome
    }

    pub fn without_cache(self) -> Self {
        Self { cache: None, ..self }
    }

    /// Also returns whether the result came from the cache. A failure to measure is never kept.
    async fn cached(
        self,
        task: &str,
        tree: &Tree,
        setup: Hash,
        work: impl Future<Output = Measured<Diagnostics>>,
    ) -> (Measured<Diagnostics>, bool) {
        // A loop keeps the exclusions that it started with, so the same files may have other roles.
        let key = Hash::of_parts([
            setup.0,
            tree.digests.all.0,
            tree.digests.names.0,
            crate::sys::build().0,
        ]);
        // A result for some of the files has an entry of its own, so it never stands for the whole.
        let mut entries = vec![(task.to_owned(), key)];
        if !self.file_scope.is_whole() {
            let scope = Hash::of(format!("{:?}", self.file_scope));
            entries.push((format!("{task}, in part"), Hash::of_parts([key.0, scope.0])));
        }
        if let Some(cache) = self.cache {
            if let Some(found) = entries.iter().find_map(|(name, key)| cache.get(name, *key)) {
                return (Ok(found), true);
            }
            tracing::info!(target: "moai_loop::cache", "miss: {task}");
        }
        let mut outcome = work.await.and_then(|found| within_limit(task, found));
        if let Ok(found) = &mut outcome {
            quote_lines(&tree.root, &mut found.findings);
            if let (Some(cache), Some((name, key))) = (self.cache, entries.last()) {
                cache.put(name, *key, found);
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
        if checker.tool.needs_dependencies
            || (!is_installed && target.toolchain.provides_checkers())
        {
            target.ready()?;
        }
        if !is_installed {
            let cause =
                format!("{} is not installed, and {} uses it", checker.name, target.package);
            return Err(Unavailable::new(cause, target.install_hint(&checker.tool)));
        }
        let is_server = checker.tool.server.is_some();
        let is_first_look = matches!(self.file_scope, FileScope::ServersOnly(_));
        if is_first_look && !is_server {
            return Ok(Diagnostics::default());
        }
        let mut files = self.files(target, checker, setup).await?;
        if let Some(wanted) = self.file_scope.files() {
            files.retain(|path| wanted.contains(path));
            if files.is_empty() {
                return Ok(Diagnostics::default());
            }
        }
        let mut found = if is_server {
            self.warm
                .servers
                .with(target, checker, async |session| {
                    session.diagnose(target, &files, is_first_look).await
                })
                .await?
        } else {
            checker::of(target, checker).check(target, checker, files).await?
        };
        found = within_limit(&checker.name, found)?;
        standing::assign(target, checker, &mut found).await;
        target.toolchain.review(target, checker, &mut found)?;
        Ok(found)
    }

    /// Asking a tool for its files can take seconds, and an edit rarely changes the answer.
    async fn files(
        self,
        target: Target<'_>,
        checker: &SelectedTool,
        setup: Hash,
    ) -> Measured<Files> {
        let task = target.task(&checker.name);
        let key = Hash::of_parts([setup.0, target.tree.digests.names.0]);
        if let Some((known_key, files)) = self.warm.checker_files.borrow().get(&task)
            && *known_key == key
            && checker::of(target, checker).has_stable_files(target, files)
        {
            return Ok(files.clone());
        }
        tracing::info!(target: "moai_loop::cache", "miss: the files of {task}");
        let files = checker::files(target, checker).await?;
        self.warm.checker_files.borrow_mut().insert(task, (key, files.clone()));
        Ok(files)
    }
}

/// A linter that a member of the workspace configures is named after that member.
fn task_name(target: Target, checker: &SelectedTool) -> String {
    if checker.tool.in_members
        && let Some(home) = target.locate(checker.home(target))
        && home != ""
        && home.starts_with(&target.package.dir)
    {
        return format!("{} in {home}", checker.name);
    }
    target.task(&checker.name)
}

fn within_limit(task: &str, found: Diagnostics) -> Measured<Diagnostics> {
    if found.findings.len() > MOST_FINDINGS_OF_A_TOOL {
        return Err(Unavailable::new(
            format!("{task} reports more than {MOST_FINDINGS_OF_A_TOOL} findings"),
            "Narrow what it checks, or list generated code under `ralph.exclude`.",
        ));
    }
    Ok(found)
}

fn summary(outcome: &Measured<Diagnostics>) -> String {
    let Ok(found) = outcome else { return "unknown".into() };
    let count = |is_kind: &dyn Fn(&Finding) -> bool| {
        found.findings.iter().filter(|finding| is_kind(finding)).count()
    };
    let warnings = count(&|finding| finding.severity == Severity::Warning);
    let errors =
        count(&|finding| finding.severity == Severity::Error && finding.standing == Standing::Firm);
    let mut summary =
        format!("{}, {}", text::count(errors, "error"), text::count(warnings, "warning"));
    if errors + warnings < found.findings.len() {
        summary += &format!(
            ", {}",
            text::count(found.findings.len() - errors - warnings, "other finding")
        );
    }
    summary
}

#[derive(Clone, Copy, Debug)]
pub enum FileScope<'a> {
    Whole,
    /// At least these files.
    Files(&'a Files),
    /// These files, and only with the checkers that can look at one file quickly.
    ServersOnly(&'a Files),
}

impl<'a> FileScope<'a> {
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Whole)
    }
    fn files(self) -> Option<&'a Files> {
        match self {
            Self::Whole => None,
            Self::Files(files) | Self::ServersOnly(files) => Some(files),
        }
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
