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

    /// The first that does a job, unless it leaves this file alone.
    fn first(
        &self,
        path: &Utf8Path,
        does_it: impl Fn(&SelectedTool) -> bool,
    ) -> Option<Option<&SelectedTool>> {
        self.all
            .iter()
            .find(|(fixer, _)| does_it(fixer))
            .map(|(fixer, files)| files.contains(path).then_some(fixer))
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

    async fn finish(
        &self,
        file: &CheckedFile<'_>,
        draft: &mut Draft,
        allows: &dyn Fn(&FixStep) -> bool,
    ) -> Measured<()> {
        let target = self.target;
        let path = file.path;
        let is_asked =
            |kind| file.findings.iter().any(|finding| Advice::kind_of(finding) == Some(kind));

        let step = draft.step(FixKind::UnusedImport, "removed unused imports");
        if let Some(Some(fixer)) =
            self.first(path, |fixer| fixer.tool.unused_action.is_some()).filter(|_| allows(&step))
            && let Some(text) = self
                .act(fixer, draft, fixer.tool.unused_action.as_deref().unwrap_or_default())
                .await?
            && syntax::imported_names(path, &text) != syntax::imported_names(path, &draft.text)
            && fix::is_safe_removal(path, file.role, &draft.text, &text, Some(file.modules))
        {
            draft.offer(step, &text);
        }

        let step = draft.step(FixKind::Annotation, "wrote return types");
        let wants_types = (target.tool_settings.annotate || is_asked("annotation"))
            && file.role != Role::Test
            && allows(&step);
        if let Some(Some(fixer)) =
            self.first(path, |fixer| fixer.tool.hints).filter(|_| wants_types)
        {
            let hints = self
                .servers
                .with(target, fixer, async |server| server.hints(path, &draft.text).await)
                .await?;
            let plain = hints
                .iter()
                .filter(|hint| fix::is_plain_annotation(hint))
                .flat_map(|hint| &hint.edits);
            crate::text::apply_edits(&draft.text, plain).map(|text| draft.offer(step, &text));
        }

        let step = draft.step(FixKind::ImportOrder, "sorted the imports");
        let may_sort = allows(&step)
            && (is_asked("import-order") || file.modules.can_reorder(path, &draft.text));
        if let Some(Some(fixer)) = self
            .first(path, |fixer| {
                fixer.tool.sort_action.is_some() || !fixer.tool.sort_command.is_empty()
            })
            .filter(|_| may_sort)
        {
            let text = match &fixer.tool.sort_action {
                Some(kind) => self.act(fixer, draft, kind).await?,
                None => format::format(target, &fixer.tool.sort_command, path, &draft.text).await?,
            };
            let keeps_names = |text: &String| {
                syntax::imported_names(path, text) == syntax::imported_names(path, &draft.text)
            };
            text.filter(keeps_names).map(|text| draft.offer(step, &text));
        }

        let formatter = self.first(path, |fixer| {
            fixer.configured_in.is_some()
                && (fixer.tool.formats || !fixer.tool.format_command.is_empty())
        });
        let step = draft.step(
            FixKind::Layout,
            if formatter.is_some() { "formatted" } else { "tidied white space" },
        );
        let text = match formatter {
            _ if !allows(&step) => None,
            None => Some(fix::tidy_whitespace(path, &draft.text)),
            Some(None) => None,
            Some(Some(fixer)) if fixer.tool.formats => {
                self.servers
                    .with(target, fixer, async |server| server.format(path, &draft.text).await)
                    .await?
            }
            Some(Some(fixer)) => {
                format::format(target, &fixer.tool.format_command, path, &draft.text).await?
            }
        };
        text.map(|text| draft.offer(step, &text));
        Ok(())
    }
}
