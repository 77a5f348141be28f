//! Which fixes may be tried, and on which files.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use crate::model::{FixKind, FixStep, Measurement, Standing};
use crate::project::Context;

#[derive(Default)]
pub struct FixOptions {
    /// Files and folders to fix, in place of those that changed or have a finding.
    pub paths: Option<Vec<Utf8PathBuf>>,
    /// Steps that did harm before.
    pub banned: BTreeSet<FixStep>,
    /// Unsafe steps that a person has said yes to.
    pub accepted: BTreeSet<FixStep>,
}

impl FixOptions {
    pub(super) fn allows(&self, step: &FixStep) -> bool {
        !self.banned.contains(step)
            && (step.kind != FixKind::Suggested || self.accepted.contains(step))
    }

    pub(super) async fn scope(
        &self,
        cx: &Context,
        measurement: &Measurement,
    ) -> BTreeSet<Utf8PathBuf> {
        let tree = &measurement.tree;
        if let Some(paths) = &self.paths {
            let files = paths.iter().flat_map(|path| tree.under(path));
            return files.map(|(path, _)| path.to_owned()).collect();
        }
        let mut scope = cx.git().changed_files().await.unwrap_or_default();
        match &measurement.comparison.since {
            // An old finding is no reason to touch a file.
            Some(since) => scope.extend(since.lines.keys().cloned()),
            None => {
                let results = measurement.diagnostics.iter().flat_map(|reading| &reading.outcome);
                let findings = results
                    .flat_map(|found| &found.findings)
                    .filter(|finding| finding.standing != Standing::Advice);
                scope.extend(findings.filter_map(|finding| finding.path.clone()));
            }
        }
        scope
    }
}
