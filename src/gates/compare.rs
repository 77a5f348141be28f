//! Holds a measurement against a baseline, for the integrity gate, and against a base, for
//! `--since`.

use std::cell::Cell;

use camino::Utf8Path;

use super::MeasureRequest;
use super::scratch_copy::{Content, ScratchCopy, Version, version};
use crate::gates::integrity::{self, Side, Sides, replay, suppressions};
use crate::gates::judge;
use crate::model::{
    Allowance, BaselineResults, Error, Finding, Hash, Integrity, Measurement, Policy, Role, Since,
    Status, TestStatus, Tree, Unavailable,
};
use crate::project::{self, Context};
use crate::store::Objects;
use crate::sys::fs;
use crate::text;

/// A stored snapshot, and what measuring it showed, once that is known.
pub struct Baseline {
    pub snapshot: Hash,
    pub results: Option<BaselineResults>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Thorough,
    WhenGreen,
}

pub struct Baselines {
    pub base: Option<Hash>,
    pub baseline: Option<Hash>,
    pub results: Option<BaselineResults>,
}

pub async fn compare(
    cx: &Context,
    request: &MeasureRequest,
    objects: &Objects,
    baselines: &mut Baselines,
    depth: Depth,
    measured: &mut Measurement,
) -> Result<(), Error> {
    let current = measured.tree.clone();
    let copy =
        ScratchCopy { cx, current: &current, objects, request, has_measured: Cell::new(false) };
    if let Some((base, snapshot)) = request.policy.since.as_ref().zip(baselines.base) {
        measured.comparison.since = Some(copy.since(&base.name, snapshot, measured).await?);
    }
    if let Some(snapshot) = baselines.baseline
        && request.policy.integrity
    {
        let mut baseline = Baseline { snapshot, results: baselines.results.take() };
        copy.integrity(&mut baseline, measured, depth == Depth::Thorough).await?;
        baselines.results = baseline.results;
    }
    if copy.has_measured.get() {
        copy.confirm(measured).await;
    }
    Ok(())
}

impl ScratchCopy<'_> {
    fn with_sides<T>(&self, before: &Tree, work: impl FnOnce(Sides) -> T) -> T {
        let old =
            |path: &Utf8Path| Some(text::decode(&self.objects.content(before, path)?).into_owned());
        let new = |path: &Utf8Path| fs::read_text(&self.current.root.join(path)).ok();
        work(Sides {
            before: Side { tree: before, read: &old },
            after: Side { tree: self.current, read: &new },
        })
    }

    fn only(&self, diagnostics: bool, tests: bool) -> Policy {
        let policy = &self.request.policy;
        Policy {
            errors: diagnostics && policy.errors,
            warnings: diagnostics && policy.warnings,
            tests,
            ..Policy::default()
        }
    }

    pub async fn since(
        &self,
        name: &str,
        base: Hash,
        measured: &Measurement,
    ) -> Result<Since, Error> {
        let before = self.objects.listing(base)?;
        let wants_failures = self.request.policy.allow.contains(&Allowance::OldFailures)
            && measured.cases().any(|case| case.status == TestStatus::Failed);
        let wanted = self.only(measured.findings().next().is_some(), wants_failures);
        let old = if before.digests.listed == self.current.digests.listed {
            measured.clone()
        } else if wanted.enabled().is_empty() {
            Measurement::default()
        } else {
            self.measure(name, version(&before, Content::Stored), wanted).await?
        };
        let obstacle = old
            .invalidated
            .iter()
            .chain(old.diagnostics.iter().filter_map(|reading| reading.outcome.as_ref().err()))
            .next();
        let at_base = |obstacle: &Unavailable| Unavailable {
            cause: format!("at {name}, {obstacle}"),
            ..obstacle.clone()
        };
        let lines = self.with_sides(&before, |sides| {
            let sources = sides.changes().filter(|(path, role, _)| {
                *role == Role::Source && self.current.role(path).is_some()
            });
            let is_moved = |path: &Utf8Path| {
                before.files.iter().any(|(old, entry)| {
                    entry.hash == self.current.files[path].hash && self.current.role(old).is_none()
                })
            };
            let read = |side: Side, path| (side.read)(path).unwrap_or_default();
            let changed = sources.filter(|(path, ..)| !is_moved(path));
            changed
                .map(|(path, ..)| {
                    (
                        path.to_owned(),
                        text::changed_lines(&read(sides.before, path), &read(sides.after, path)),
                    )
                })
                .collect()
        });
        Ok(Since {
            name: name.to_owned(),
            findings: obstacle.map_or_else(
                || Ok(old.findings().cloned().collect()),
                |obstacle| Err(at_base(obstacle)),
            ),
            failures: old
                .cases()
                .filter(|case| case.status == TestStatus::Failed)
                .map(|case| case.id.clone())
                .collect(),
            lines,
        })
    }

    /// Unless `is_thorough`, what needs another measurement waits until the other gates pass.
    pub async fn integrity(
        &self,
        baseline: &mut Baseline,
        measured: &mut Measurement,
        is_thorough: bool,
    ) -> Result<(), Error> {
        let Ok(before) = self.objects.listing(baseline.snapshot) else {
            let remedy = "Review the changes by hand, then cancel the loop and start another.";
            measured.comparison.integrity =
                Some(Err(Unavailable::new("the stored baseline is damaged", remedy)));
            return Ok(());
        };
        let others = Policy { integrity: false, ..self.request.policy.clone() };
        let is_complete = is_thorough || judge(measured, &others).status() == Status::Pass;
        let has_results = !measured.tests.is_empty() && !measured.supplied.0;
        if self.with_sides(&before, |sides| sides.changes().next().is_none()) {
            baseline.results = baseline
                .results
                .take()
                .or_else(|| (!measured.is_partial).then(|| BaselineResults::of(measured)));
        } else if is_complete && baseline.results.is_none() {
            let policy = Policy {
                coverage: others.coverage.filter(|_| has_results),
                ..self.only(true, has_results)
            };
            baseline.results = Some(BaselineResults::of(
                &self.measure("the baseline", version(&before, Content::Stored), policy).await?,
            ));
        }

        let mut found = Integrity { is_complete, ..Integrity::default() };
        self.with_sides(&before, |sides| {
            found.findings = integrity::config_changes(
                sides,
                baseline.results.as_ref().filter(|_| is_complete),
                measured,
            );
            let Some(results) = &mut baseline.results else { return };
            results.add_failures(measured, sides.after);
            if (is_complete && !has_results)
                || (!measured.is_partial && BaselineResults::of(measured).is_complete)
            {
                found.findings.extend(results.losses(
                    sides,
                    has_results.then(|| measured.cases().collect::<Vec<_>>()).as_deref(),
                ));
                found.findings.extend(replay::rewritten_doctests(sides, results));
            }
        });
        if let Some(results) = baseline.results.as_ref().filter(|_| is_complete) {
            found.findings.extend(self.suppressions(&before, measured).await?);
            found.findings.extend(self.replay(&before, results, measured, has_results).await?);
            found.notes = self.limits(&before, has_results);
        }
        measured.comparison.integrity = Some(Ok(found));
        Ok(())
    }

    async fn suppressions(
        &self,
        before: &Tree,
        measured: &Measurement,
    ) -> Result<Vec<Finding>, Error> {
        let policy = &self.request.policy;
        let new = self.with_sides(before, suppressions::new);
        let wanted = Policy { commands: policy.commands.clone(), ..self.only(true, false) };
        let mut bare = None;
        if new.iter().any(|(_, found)| !found.hides_coverage) && !wanted.enabled().is_empty() {
            let mut files = version(self.current, Content::Current);
            files.extend(
                self.with_sides(before, |sides| {
                    suppressions::without_suppressions(sides.after, &new)
                })
                .into_iter()
                .map(|(path, text)| (path, Content::Text(text))),
            );
            bare =
                Some(self.measure("the code without its new suppressions", files, wanted).await?);
        }
        Ok(self.with_sides(before, |sides| {
            suppressions::hiding_findings(sides.after, &new, policy, measured, bare.as_ref())
        }))
    }

    async fn replay(
        &self,
        before: &Tree,
        results: &BaselineResults,
        measured: &Measurement,
        has_results: bool,
    ) -> Result<Vec<Finding>, Error> {
        let Some(plan) = self.with_sides(before, |sides| replay::plan(sides, results)) else {
            return Ok(Vec::new());
        };
        if !has_results {
            return Ok(self.with_sides(before, |sides| replay::by_text(sides, &plan)));
        }
        let mut files: Version = version(self.current, Content::Current);
        for path in &plan.restored {
            files.remove(path);
            files.extend(
                before.files.get(path).map(|entry| (path.clone(), Content::Stored(entry.hash))),
            );
        }
        files.extend(
            plan.spliced.iter().map(|(path, text)| (path.clone(), Content::Text(text.clone()))),
        );
        let replayed = self
            .measure("the baseline's tests against the new source", files, self.only(false, true))
            .await?;
        if !replay::is_suspect(&replayed, measured) {
            return Ok(Vec::new());
        }
        let control = self
            .measure(
                "the new tests in the same place, as a control",
                version(self.current, Content::Current),
                self.only(false, true),
            )
            .await?;
        Ok(self.with_sides(before, |sides| {
            replay::findings(sides, &plan, results, measured, &replayed, &control)
        }))
    }

    fn limits(&self, before: &Tree, has_results: bool) -> Vec<String> {
        let changed: Vec<_> = self.with_sides(before, |sides| {
            sides
                .changes()
                .filter(|(_, role, _)| role.is_code())
                .map(|(path, role, _)| (path.to_owned(), role))
                .collect()
        });
        let unread = changed.iter().map(|(path, _)| path).filter(|path| {
            !crate::syntax::knows(path) && crate::config::catalog::LanguageSpec::of(path).is_some()
        });
        let unread = Some(text::list(unread, 3)).filter(|list| !list.is_empty());
        let notes = [
            unread.map(|files| {
                format!("For {files}, the integrity gate compares only test results.")
            }),
            (!has_results && changed.iter().any(|(_, role)| *role == Role::Test)).then(|| {
                "No test was run here, so the integrity gate compared only their text.".to_owned()
            }),
        ];
        notes.into_iter().flatten().collect()
    }

    /// The comparisons take time, and are of the files as they were.
    pub async fn confirm(&self, measured: &mut Measurement) {
        let tree = project::scan(self.cx, &self.request.tool_settings).await;
        if tree.digests.work != self.current.digests.work {
            measured.invalidated = Some(Unavailable::new(
                "files changed while they were compared with the baseline",
                "Measure again.",
            ));
        }
    }
}
