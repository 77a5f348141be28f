//! Gathers the fixes that the tools offer. Nothing here writes a file.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::format;
use crate::config::catalog::Advice;
use crate::fix::{self, CheckedFile, Draft, Modules};
use crate::languages::{Files, SelectedTool, Target, Toolchains, checker};
use crate::lsp::Servers;
use crate::model::{FixKind, FixStep, Hash, Measured, Measurement, Role, ToolSettings, Tree};
use crate::project::Context;
use crate::sys::fs;
use crate::tools::selection;
use crate::{syntax, text};

#[derive(Default)]
pub struct Proposal {
    pub drafts: Vec<Draft>,
    /// Fixes that are not safe, each with the diff of every place that it changes.
    pub suggestions: BTreeMap<FixStep, String>,
    pub notes: BTreeSet<String>,
}

/// What the files in `scope` become under the steps that `allows` accepts.
pub async fn propose(
    cx: &Context,
    servers: &Servers,
    measurement: &Measurement,
    tool_settings: &ToolSettings,
    scope: &Files,
    allows: &dyn Fn(&FixStep) -> bool,
) -> Proposal {
    let tree = &measurement.tree;
    let mut proposal = Proposal::default();
    for prepared in Toolchains::default().prepare(cx, tree, tool_settings).await {
        let target = prepared.target(cx, tree, tool_settings);
        let mut files = target
            .code()
            .filter(|(path, _)| scope.contains(*path) && is_fixable(tree, path))
            .peekable();
        if files.peek().is_none() {
            continue;
        }
        let fixers = Fixers::of(servers, target).await;
        let read = |path: &Utf8Path| fs::read_text(&tree.root.join(path)).ok();
        let stdlib = target.toolchain.standard_modules();
        let modules = &Modules { tree, stdlib, read: &read };
        for (path, role) in files {
            let content = fs::read(&tree.root.join(path))
                .ok()
                .filter(|content| Hash::of(content) == tree.files[path].hash);
            let draft = content.and_then(|content| Draft::new(path, content));
            let Some(mut draft) = draft.filter(|draft| syntax::faults(path, &draft.text) == 0)
            else {
                continue;
            };
            let findings = measurement
                .findings()
                .filter(|finding| finding.path.as_deref() == Some(path))
                .collect();
            let file = CheckedFile { path, role, text: &draft.text.clone(), findings, modules };
            let offers = fix::offers(&file, tool_settings);
            for (step, fix) in offers.iter().filter(|(step, _)| step.kind == FixKind::Suggested) {
                let after = crate::text::apply_edits(file.text, &fix.edits).unwrap_or_default();
                proposal
                    .suggestions
                    .entry(step.clone())
                    .or_default()
                    .push_str(&text::diff(path, file.text, &after));
            }
            draft.apply_fixes(
                offers
                    .iter()
                    .filter(|(step, _)| allows(step))
                    .map(|(step, fix)| (step.clone(), fix)),
            );
            if let Err(obstacle) = fixers.finish(&file, &mut draft, allows).await {
                proposal.notes.insert(format!("Some fixes were not tried: {obstacle}."));
            }
            proposal.drafts.extend(Some(draft).filter(|draft| draft.content() != draft.original));
        }
    }
    proposal
}

/// A link is judged by the file that it leads to.
fn is_fixable(tree: &Tree, path: &Utf8Path) -> bool {
    let real = tree
        .root
        .join(path)
        .canonicalize_utf8()
        .ok()
        .and_then(|file| tree.locate("".into(), &file));
    real.is_some_and(|real| {
        tree.role(&real).is_some_and(Role::is_code) && !fix::is_test_data(&real)
    })
}

/// A package's fixers, the preferred first, each with the files that it may touch.
struct Fixers<'a> {
    servers: &'a Servers,
    target: Target<'a>,
    all: Vec<(SelectedTool, Files)>,
}

impl<'a> Fixers<'a> {
    async fn of(servers: &'a Servers, target: Target<'a>) -> Self {
        let mut all = Vec::new();
        for fixer in selection::fixers(target) {
            let files = checker::files(target, &fixer).await.unwrap_or_default();
            all.push((fixer, files));
        }
        Self { servers, target, all }
    }

    /// The first tool that does a job, unless it leaves this file alone.
    fn for_job(
        &self,
        path: &Utf8Path,
        does_it: impl Fn(&SelectedTool) -> bool,
    ) -> Option<&SelectedTool> {
        let (fixer, files) = self.all.iter().find(|(fixer, _)| does_it(fixer))?;
        files.contains(path).then_some(fixer)
    }

    /// Has the tools make their fixes, each on the result of the one before.
    async fn finish(
        &self,
        file: &CheckedFile<'_>,
        draft: &mut Draft,
        allows: &dyn Fn(&FixStep) -> bool,
    ) -> Measured<()> {
        let step = draft.step(FixKind::UnusedImport, "removed unused imports");
        if allows(&step)
            && let Some(text) = self.without_unused_imports(file, draft).await?
        {
            draft.offer(step, &text);
        }
        let step = draft.step(FixKind::Annotation, "wrote return types");
        if allows(&step)
            && let Some(text) = self.with_return_types(file, draft).await?
        {
            draft.offer(step, &text);
        }
        let step = draft.step(FixKind::ImportOrder, "sorted the imports");
        if allows(&step)
            && let Some(text) = self.with_sorted_imports(file, draft).await?
        {
            draft.offer(step, &text);
        }
        if self.all.iter().any(|(fixer, _)| is_configured_formatter(fixer)) {
            let step = draft.step(FixKind::Layout, "formatted");
            if allows(&step)
                && let Some(text) = self.formatted(draft).await?
            {
                draft.offer(step, &text);
            }
        } else {
            let step = draft.step(FixKind::Layout, "tidied white space");
            if allows(&step) {
                let text = fix::tidy_whitespace(file.path, &draft.text);
                draft.offer(step, &text);
            }
        }
        Ok(())
    }

    async fn without_unused_imports(
        &self,
        file: &CheckedFile<'_>,
        draft: &Draft,
    ) -> Measured<Option<String>> {
        let path = file.path;
        if let Some(fixer) = self.for_job(path, |fixer| fixer.tool.unused_action.is_some())
            && let Some(action) = &fixer.tool.unused_action
            && let Some(text) = self.act(fixer, draft, action).await?
            && syntax::imported_names(path, &text) != syntax::imported_names(path, &draft.text)
            && fix::is_safe_removal(path, file.role, &draft.text, &text, Some(file.modules))
        {
            return Ok(Some(text));
        }
        Ok(None)
    }

    async fn with_return_types(
        &self,
        file: &CheckedFile<'_>,
        draft: &Draft,
    ) -> Measured<Option<String>> {
        let is_wanted = self.target.tool_settings.annotate || has_finding(file, "annotation");
        let Some(fixer) = self.for_job(file.path, |fixer| fixer.tool.hints) else {
            return Ok(None);
        };
        if !is_wanted || file.role == Role::Test {
            return Ok(None);
        }
        let hints = self
            .servers
            .with(self.target, fixer, async |server| server.hints(file.path, &draft.text).await)
            .await?;
        let plain = hints.iter().filter(|hint| fix::is_plain_annotation(hint));
        Ok(text::apply_edits(&draft.text, plain.flat_map(|hint| &hint.edits)))
    }

    async fn with_sorted_imports(
        &self,
        file: &CheckedFile<'_>,
        draft: &Draft,
    ) -> Measured<Option<String>> {
        let path = file.path;
        let sorts = |fixer: &SelectedTool| {
            fixer.tool.sort_action.is_some() || !fixer.tool.sort_command.is_empty()
        };
        let Some(fixer) = self.for_job(path, sorts) else { return Ok(None) };
        if !has_finding(file, "import-order") && !file.modules.can_reorder(path, &draft.text) {
            return Ok(None);
        }
        let sorted = match &fixer.tool.sort_action {
            Some(action) => self.act(fixer, draft, action).await?,
            None => {
                format::format(self.target, &fixer.tool.sort_command, path, &draft.text).await?
            }
        };
        let names = syntax::imported_names(path, &draft.text);
        Ok(sorted.filter(|text| syntax::imported_names(path, text) == names))
    }

    async fn formatted(&self, draft: &Draft) -> Measured<Option<String>> {
        let Draft { path, text, .. } = draft;
        match self.for_job(path, is_configured_formatter) {
            Some(fixer) if fixer.tool.formats => {
                self.servers
                    .with(self.target, fixer, async |server| server.format(path, text).await)
                    .await
            }
            Some(fixer) => {
                format::format(self.target, &fixer.tool.format_command, path, text).await
            }
            None => Ok(None),
        }
    }

    async fn act(
        &self,
        fixer: &SelectedTool,
        draft: &Draft,
        kind: &str,
    ) -> Measured<Option<String>> {
        self.servers
            .with(self.target, fixer, async |server| {
                server.apply_action(&draft.path, &draft.text, kind).await
            })
            .await
    }
}

fn is_configured_formatter(fixer: &SelectedTool) -> bool {
    fixer.configured_in.is_some() && (fixer.tool.formats || !fixer.tool.format_command.is_empty())
}

fn has_finding(file: &CheckedFile, kind: &str) -> bool {
    file.findings.iter().any(|finding| Advice::kind_of(finding) == Some(kind))
}
