//! Which failure followed which change, and which change cleared it.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::{Finding, Hash, Status, Verdict, gate_names};
use crate::text::{self, regex};

const FAILURES_A_ROUND: usize = 100;
const MOST_KEPT: usize = 500;
const MOST_HINTS: usize = 3;

/// The failures that one loop has seen.
#[derive(Debug, Default, PartialEq)]
pub struct Memory {
    pub episodes: Vec<Episode>,
    /// For each gate, the stored listing of the files when that gate was last measured.
    pub measured: BTreeMap<String, Hash>,
}

#[derive(Debug, PartialEq)]
pub struct Episode {
    pub key: Hash,
    pub gate: String,
    pub failure: String,
    pub path: Option<Utf8PathBuf>,
    /// `None` if it was there from the start.
    pub followed: Option<RememberedChange>,
    pub cleared_by: Option<RememberedChange>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RememberedChange {
    pub iteration: u32,
    pub files: Vec<Utf8PathBuf>,
    /// The start of its diff.
    pub diff: String,
}

/// What all of a project's loops have learned, oldest first.
#[derive(Debug, Default, PartialEq)]
pub struct Lessons {
    pub lessons: Vec<Lesson>,
}

#[derive(Debug, PartialEq)]
pub struct Lesson {
    pub key: Hash,
    pub failure: String,
    pub loop_id: String,
    pub cleared_by: RememberedChange,
}

/// One test may fail in many ways, and each is a failure of its own.
fn key(finding: &Finding) -> Hash {
    let message =
        regex!(r"(?-u)0x[0-9a-f]+|\d+\.\d+|\.\w+:\d+").replace_all(finding.headline(), "");
    Hash::of_parts([finding.identity().to_string(), message.into()])
}

fn failures(verdict: &Verdict) -> impl Iterator<Item = &Finding> {
    verdict.findings.iter().filter(|finding| {
        ![gate_names::INTEGRITY, gate_names::COVERAGE].contains(&finding.gate.as_str())
            && verdict.gate(&finding.gate).is_some_and(|gate| gate.status == Status::Fail)
    })
}

impl Memory {
    /// `since` describes the change from a stored listing to `tree`, with one file's part first.
    pub fn observe(
        &mut self,
        verdict: &Verdict,
        tree: Hash,
        mut since: impl FnMut(Hash, Option<&Utf8Path>) -> RememberedChange,
    ) {
        let now: BTreeMap<Hash, &Finding> =
            failures(verdict).map(|finding| (key(finding), finding)).collect();
        let mut change =
            |gate: &str, path: Option<&Utf8Path>| Some(since(*self.measured.get(gate)?, path));
        for episode in self.episodes.iter_mut().filter(|episode| episode.cleared_by.is_none()) {
            if verdict.is_complete(&episode.gate) && !now.contains_key(&episode.key) {
                episode.cleared_by =
                    Some(change(&episode.gate, episode.path.as_deref()).unwrap_or_default());
            }
        }
        for finding in failures(verdict).take(FAILURES_A_ROUND) {
            if self
                .episodes
                .iter()
                .all(|known| known.key != key(finding) || known.cleared_by.is_some())
            {
                let name = finding.test.as_deref().unwrap_or(finding.headline());
                self.episodes.push(Episode {
                    key: key(finding),
                    gate: finding.gate.clone(),
                    failure: text::clip(name, 120).into(),
                    path: finding.path.clone(),
                    followed: change(&finding.gate, None)
                        .map(|change| RememberedChange { diff: String::new(), ..change }),
                    cleared_by: None,
                });
            }
        }
        self.episodes.drain(..self.episodes.len().saturating_sub(MOST_KEPT));
        let measured = verdict.gates.iter().filter(|gate| verdict.is_complete(&gate.name));
        self.measured.extend(measured.map(|gate| (gate.name.clone(), tree)));
    }

    /// What is known about the failures that stand now. The report says itself what changed in the
    /// `latest` iteration.
    pub fn hints(&self, shared: &Lessons, latest: u32) -> Vec<String> {
        let mut hints = Vec::new();
        let mut shown = Vec::new();
        for Episode { key, failure, followed, .. } in
            self.episodes.iter().filter(|episode| episode.cleared_by.is_none())
        {
            let lesson = shared.lessons.iter().find(|lesson| lesson.key == *key);
            if let Some(Lesson { loop_id, cleared_by, .. }) =
                lesson.filter(|lesson| !shown.contains(&&lesson.cleared_by))
            {
                let files = text::list(&cleared_by.files, 3);
                hints.push(format!("\"{failure}\" was cleared in loop {loop_id} by a change to {files}:\n\n````diff\n{}\n````", cleared_by.diff));
                shown.push(cleared_by);
            } else if let Some(change) = followed.as_ref().filter(|change| {
                !change.files.is_empty() && change.iteration != latest && !shown.contains(change)
            }) {
                hints.push(format!(
                    "\"{failure}\" appeared after iteration {} changed {}.",
                    change.iteration,
                    text::list(&change.files, 3)
                ));
                shown.push(change);
            }
        }
        hints.truncate(MOST_HINTS);
        hints
    }

    /// Call this only when every gate passes. Until then, the change that cleared a failure may
    /// have been a cheat.
    pub fn teach(&self, shared: &mut Lessons, loop_id: &str) {
        for Episode { key, failure, cleared_by, .. } in &self.episodes {
            let Some(change) = cleared_by.clone().filter(|change| !change.diff.is_empty()) else {
                continue;
            };
            shared.lessons.retain(|lesson| lesson.key != *key);
            shared.lessons.push(Lesson {
                key: *key,
                failure: failure.clone(),
                loop_id: loop_id.into(),
                cleared_by: change,
            });
        }
        shared.lessons.drain(..shared.lessons.len().saturating_sub(MOST_KEPT));
    }
}
