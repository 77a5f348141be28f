//! Gathers the fixes that the tools offer. Nothing here writes a file.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::draft::{CheckedFile, Draft};
use super::fixers::Fixers;
use super::offers::offers;
use super::options::FixOptions;
use super::safety;
use crate::gates::MeasureRequest;
use crate::languages::{self, Files, Target, Toolchains};
use crate::lsp::Servers;
use crate::model::{FixKind, FixReport, FixStep, Hash, Measurement, Role, ToolSettings, Tree};
use crate::project::Context;
use crate::syntax::Modules;
use crate::sys::fs;
use crate::text;

#[derive(Default)]
pub struct Proposal {
    pub drafts: Vec<Draft>,
    /// The fixes that are not safe, each with the diff of every place that it changes.
    pub suggestions: BTreeMap<FixStep, String>,
    pub notes: BTreeSet<String>,
}

/// The fixes that a first pass would try. None has been shown to be harmless.
pub async fn proposal(
    cx: &Context,
    request: &MeasureRequest,
    measurement: &Measurement,
    options: &FixOptions,
) -> Proposal {
    let proposer = Proposer {
        cx,
        servers: &Servers::default(),
        tool_settings: &request.tool_settings,
        scope: &options.scope(cx, measurement).await,
    };
    proposer.propose(measurement, &|step| options.allows(step)).await
}

/// Returns the safe fixes as a report, and the unsafe ones with their diffs.
pub async fn preview(
    cx: &Context,
    request: &MeasureRequest,
    measurement: &Measurement,
    options: &FixOptions,
) -> (FixReport, Vec<(FixStep, String)>) {
    let proposal = proposal(cx, request, measurement, options).await;
    let mut report = FixReport { notes: Vec::from_iter(proposal.notes), ..FixReport::default() };
    for draft in proposal.drafts {
        report.diff += &text::diff(&draft.path, &draft.original, &draft.content());
        report.applied.extend(draft.steps);
    }
    (report, Vec::from_iter(proposal.suggestions))
}

/// What stays the same from one pass to the next.
pub struct Proposer<'a> {
    pub cx: &'a Context,
    pub servers: &'a Servers,
    pub tool_settings: &'a ToolSettings,
    /// The files that may be fixed.
    pub scope: &'a Files,
}

impl Proposer<'_> {
    /// Works out what the files become under the steps that `allows` accepts.
    pub async fn propose(
        &self,
        measurement: &Measurement,
        allows: &dyn Fn(&FixStep) -> bool,
    ) -> Proposal {
        let tree = &measurement.tree;
        let mut proposal = Proposal::default();
        for prepared in Toolchains::default().prepare(self.cx, tree, self.tool_settings).await {
            let target = prepared.target(self.cx, tree, self.tool_settings);
            self.add_package(&mut proposal, target, measurement, allows).await;
        }
        proposal
    }

    async fn add_package(
        &self,
        proposal: &mut Proposal,
        target: Target<'_>,
        measurement: &Measurement,
        allows: &dyn Fn(&FixStep) -> bool,
    ) {
        let tree = target.tree;
        let mut files: Vec<_> = target.code().collect();
        files.retain(|(path, _)| self.scope.contains(*path) && is_fixable(tree, path));
        if files.is_empty() {
            return;
        }
        let fixers = Fixers::of(self.servers, target).await;
        let read = |path: &Utf8Path| fs::read_text(&tree.root.join(path)).ok();
        let modules = &Modules { tree, stdlib: target.toolchain.standard_modules(), read: &read };
        for (path, role) in files {
            let Some(mut draft) = start_draft(tree, path) else { continue };
            let findings =
                measurement.findings().filter(|finding| finding.path.as_deref() == Some(path));
            let text = &draft.text.clone();
            let file = CheckedFile { path, role, text, findings: findings.collect(), modules };
            let mut offers = offers(&file, self.tool_settings);
            for (step, fix) in offers.iter().filter(|(step, _)| step.kind == FixKind::Suggested) {
                let after = text::apply_edits(text, &fix.edits).unwrap_or_default();
                *proposal.suggestions.entry(step.clone()).or_default() +=
                    &text::diff(path, text, &after);
            }
            offers.retain(|(step, _)| allows(step));
            draft.apply_fixes(offers.iter().map(|(step, fix)| (step.clone(), fix)));
            if let Err(obstacle) = fixers.apply(&file, &mut draft, allows).await {
                proposal.notes.insert(format!("Some fixes were not tried: {obstacle}."));
            }
            if draft.content() != draft.original {
                proposal.drafts.push(draft);
            }
        }
    }
}

/// Returns `None` for a file that has changed since it was measured, or that does not parse.
fn start_draft(tree: &Tree, path: &Utf8Path) -> Option<Draft> {
    let content = fs::read(&tree.root.join(path)).ok()?;
    if Hash::of(&content) != tree.files[path].hash {
        return None;
    }
    Draft::new(path, content).filter(|draft| languages::syntax_errors(path, &draft.text) == 0)
}

/// A link is judged by the file that it leads to.
fn is_fixable(tree: &Tree, path: &Utf8Path) -> bool {
    let Ok(file) = tree.root.join(path).canonicalize_utf8() else { return false };
    let Some(real) = tree.locate("".into(), &file) else { return false };
    tree.role(&real).is_some_and(Role::is_code) && !safety::is_test_data(&real)
}
