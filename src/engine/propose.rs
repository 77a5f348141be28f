//! Gathers the safe fixes that the tools offer. Nothing here writes a file.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::measure::equip;
use crate::config::catalog::Advice;
use crate::fix::{self, Draft, Kind, Modules, Step};
use crate::lsp::Servers;
use crate::model::{Checker, Finding, Hash, Measurement, Outcome, Role, Subject, Tooling};
use crate::project::{self, Lineup};
use crate::sys::fs;
use crate::{checkers, syntax};

#[derive(Default)]
pub struct Proposal {
    pub drafts: Vec<Draft>,
    pub notes: BTreeSet<String>,
}

/// What the files in `scope` become under the steps that `allows` accepts.
pub async fn propose(
    servers: &Servers,
    measurement: &Measurement,
    tooling: &Tooling,
    scope: &BTreeSet<Utf8PathBuf>,
    allows: &dyn Fn(&Step) -> bool,
) -> Proposal {
    let (tree, mut proposal) = (&measurement.tree, Proposal::default());
    for (package, toolchain) in &equip(tree, tooling).await {
        let subject = Subject { tree, package, toolchain, tooling };
        let fixers = Fixers::of(subject).await;
        let read = |path: &Utf8Path| fs::read_text(&tree.root.join(path)).ok();
        let modules = toolchain.python.as_ref().map(|python| Modules {
            tree,
            stdlib: &python.stdlib,
            read: &read,
        });
        for (path, role) in subject.code().filter(|(path, _)| scope.contains(*path)) {
            let content = std::fs::read(tree.root.join(path))
                .ok()
                .filter(|content| Hash::of(content) == tree.files[path].hash);
            let draft = content.and_then(|content| Draft::new(path, content));
            let Some(mut draft) = draft.filter(|draft| syntax::faults(path, &draft.text) == 0)
            else {
                continue;
            };
            remove_imports(&mut draft, role, measurement, modules.as_ref(), allows);
            let is_asked = |finding: &Finding| {
                finding.path.as_deref() == Some(path)
                    && Advice::kind_of(finding) == Some("import-order")
            };
            let may_sort = measurement.findings().any(is_asked)
                || modules.as_ref().is_none_or(|modules| modules.can_reorder(path, &draft.text));
            let allows =
                &|step: &Step| allows(step) && (may_sort || step.kind != Kind::ImportOrder);
            if let Err(obstacle) = fixers.arrange(servers, subject, &mut draft, allows).await {
                proposal.notes.insert(format!("Some fixes were not tried: {obstacle}."));
            }
            proposal.drafts.extend(Some(draft).filter(|draft| draft.content() != draft.original));
        }
    }
    proposal
}

fn remove_imports(
    draft: &mut Draft,
    role: Role,
    measurement: &Measurement,
    modules: Option<&Modules>,
    allows: &dyn Fn(&Step) -> bool,
) {
    let unused = measurement.findings().filter(|finding| {
        finding.path.as_ref() == Some(&draft.path)
            && Advice::kind_of(finding) == Some("unused-import")
    });
    let fixes = unused.filter_map(|finding| {
        let title = format!(
            "removed an unused import ({})",
            finding.quoted().unwrap_or(finding.headline())
        );
        Some((draft.step(Kind::UnusedImport, &title), finding.fix.as_ref()?))
    });
    let safe = fixes.filter(|(step, fix)| {
        allows(step) && fix::is_safe_removal(&draft.path, role, &draft.text, fix, modules)
    });
    draft.apply_fixes(safe.collect::<Vec<_>>());
}

/// The tools that sort and format for one package, each with the files that it may touch.
#[derive(Default)]
struct Fixers {
    sorter: Option<(Checker, BTreeSet<Utf8PathBuf>)>,
    formatter: Option<(Checker, BTreeSet<Utf8PathBuf>)>,
}

impl Fixers {
    async fn of(subject: Subject<'_>) -> Self {
        let Lineup { required, extras, .. } = project::lineup(subject);
        let is_free = |rivals: &[String]| project::find_marker(subject, rivals).is_none();
        let mut fixers = Self::default();
        for checker in required.into_iter().chain(extras) {
            let tool = &checker.tool;
            let sorts = tool.sort_action.is_some() && is_free(&tool.yields_to.sorting);
            let formats = (tool.formats || !tool.format_command.is_empty())
                && checker.configured_in.is_some()
                && is_free(&tool.yields_to.formatting);
            if (sorts || formats)
                && let Ok(files) = project::scope(subject, &checker).await
            {
                fixers.sorter = fixers.sorter.or(sorts.then(|| (checker.clone(), files.clone())));
                fixers.formatter = fixers.formatter.or(formats.then_some((checker, files)));
            }
        }
        fixers
    }

    async fn arrange(
        &self,
        servers: &Servers,
        subject: Subject<'_>,
        draft: &mut Draft,
        allows: &dyn Fn(&Step) -> bool,
    ) -> Outcome<()> {
        let path = draft.path.clone();
        let step = draft.step(Kind::ImportOrder, "sorted the imports");
        if let Some((sorter, files)) = &self.sorter
            && let Some(kind) =
                sorter.tool.sort_action.as_ref().filter(|_| files.contains(&path) && allows(&step))
            && let Some(text) = servers
                .with(subject, sorter, async |server| {
                    server.apply_action(subject, &path, &draft.text, kind).await
                })
                .await?
        {
            draft.offer(step, &text);
        }
        let step = draft.step(
            Kind::Layout,
            if self.formatter.is_some() { "formatted" } else { "tidied white space" },
        );
        let text = match &self.formatter {
            _ if !allows(&step) => None,
            None => Some(fix::tidy_whitespace(&path, &draft.text)),
            Some((_, files)) if !files.contains(&path) => None,
            Some((formatter, _)) if formatter.tool.formats => {
                servers
                    .with(subject, formatter, async |server| {
                        server.format(subject, &path, &draft.text).await
                    })
                    .await?
            }
            Some((formatter, _)) => {
                checkers::format(subject, &formatter.tool.format_command, &path, &draft.text)
                    .await?
            }
        };
        text.map(|text| draft.offer(step, &text));
        Ok(())
    }
}
