//! The tools that fix whole files: they remove and sort imports, add types, and format.

use camino::Utf8Path;

use super::draft::{CheckedFile, Draft};
use super::{format, safety};
use crate::config::catalog::Advice;
use crate::languages::{self, Files, SelectedTool, Target, checker};
use crate::lsp::Servers;
use crate::model::{FixKind, FixStep, Measured, Role};
use crate::text;
use crate::tools::selection;
use std::collections::BTreeSet;

/// A package's fixers, the preferred first, each with the files that it may touch.
pub struct Fixers<'a> {
    servers: &'a Servers,
    target: Target<'a>,
    all: Vec<(SelectedTool, Files)>,
}

impl<'a> Fixers<'a> {
    pub async fn of(servers: &'a Servers, target: Target<'a>) -> Self {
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
    pub async fn apply(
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
                let text = safety::tidy_whitespace(file.path, &draft.text);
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
            && let Some(text) = self.run_code_action(fixer, draft, action).await?
            && imported_names(path, &text) != imported_names(path, &draft.text)
            && safety::is_safe_removal(file, &draft.text, &text)
        {
            return Ok(Some(in_own_style(draft, text)));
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
        let simple = hints.iter().filter(|hint| safety::is_simple_annotation(file.path, hint));
        Ok(text::apply_edits(&draft.text, simple.flat_map(|hint| &hint.edits)))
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
        let can_reorder = languages::syntax_of(path)
            .is_some_and(|syntax| syntax.can_reorder_imports(path, &draft.text, file.modules));
        if !has_finding(file, "import-order") && !can_reorder {
            return Ok(None);
        }
        let sorted = match &fixer.tool.sort_action {
            Some(action) => self.run_code_action(fixer, draft, action).await?,
            None => {
                format::format(
                    self.target,
                    &fixer.tool,
                    &fixer.tool.sort_command,
                    path,
                    &draft.text,
                )
                .await?
            }
        };
        let names = imported_names(path, &draft.text);
        let sorted = sorted.filter(|text| imported_names(path, text) == names);
        Ok(sorted.map(|text| in_own_style(draft, text)))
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
                format::format(self.target, &fixer.tool, &fixer.tool.format_command, path, text)
                    .await
            }
            None => Ok(None),
        }
    }

    async fn run_code_action(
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

/// A tool that rewrites imports prints them in its own style, which may not be the project's.
fn in_own_style(draft: &Draft, text: String) -> String {
    match languages::syntax_of(&draft.path) {
        Some(syntax) => syntax.restyle_imports(&draft.path, &draft.text, text),
        None => text,
    }
}

fn is_configured_formatter(fixer: &SelectedTool) -> bool {
    fixer.configured_in.is_some() && (fixer.tool.formats || !fixer.tool.format_command.is_empty())
}

fn has_finding(file: &CheckedFile, kind: &str) -> bool {
    file.findings.iter().any(|finding| Advice::kind_of(finding) == Some(kind))
}

fn imported_names(path: &Utf8Path, text: &str) -> BTreeSet<String> {
    languages::parse(path, text).map(|file| file.imported_names()).unwrap_or_default()
}
