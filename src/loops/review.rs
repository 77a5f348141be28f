//! What a loop keeps for the integrity gate, and when it needs a person.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::model::{Hash, Status, Verdict, gate_names};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    /// The stored snapshot that the work is held against.
    pub baseline: Option<Hash>,
    /// When the first loop with this baseline started, if that was not this one.
    pub inherited_from: Option<Timestamp>,
    /// Whether the work began before the loop did.
    pub starts_at_head: bool,
    /// What measuring the baseline showed, as stored.
    pub results: Option<Hash>,
    /// The stored snapshot of the commit that `--since` names.
    pub base: Option<Hash>,
    /// The integrity findings of the last round in which that gate was measured.
    pub open: BTreeSet<Hash>,
    /// Whether there may be findings that no round has looked at, which the next loop must not lose.
    pub is_carried: bool,
    /// The agent's reason for each finding.
    pub reasons: BTreeMap<Hash, String>,
    /// A reason that was given before there was a finding to go with it.
    pub offered: Option<String>,
}

fn findings(verdict: &Verdict) -> BTreeSet<Hash> {
    verdict
        .findings
        .iter()
        .filter(|finding| finding.gate == gate_names::INTEGRITY)
        .map(|finding| finding.approval_key())
        .collect()
}

impl Review {
    pub fn is_unresolved(&self) -> bool {
        self.is_carried || !self.open.is_empty()
    }

    /// What another loop starts from, if it takes over this one's baseline. `started` is when this
    /// one did.
    pub fn carried(self, started: Timestamp) -> Self {
        let inherited_from = self.inherited_from.or(Some(started));
        Self { base: None, open: BTreeSet::new(), is_carried: true, inherited_from, ..self }
    }

    /// Moves the baseline to a snapshot that has just passed every gate.
    pub fn move_baseline(&mut self, snapshot: Hash, results: Option<Hash>) {
        *self = Self { baseline: Some(snapshot), results, base: self.base, ..Self::default() };
    }

    /// For work that has been taken out of the files.
    pub fn forget_findings(&mut self) {
        (self.open, self.reasons, self.offered) = Default::default();
    }

    /// The agent's reasons, if only a person can take the loop further.
    pub fn is_due(&self, verdict: &Verdict, said: Option<&String>) -> Option<Vec<String>> {
        let found = findings(verdict);
        let offered = said.or(self.offered.as_ref());
        let others_pass = verdict.gates.iter().all(|gate| {
            gate.name == gate_names::INTEGRITY || matches!(gate.status, Status::Pass | Status::Off)
        });
        let reasons: Vec<Option<&String>> =
            found.iter().map(|finding| offered.or(self.reasons.get(finding))).collect();
        let is_due = others_pass
            && !found.is_empty()
            && (found == self.open || reasons.iter().all(Option::is_some));
        is_due.then(|| {
            reasons.into_iter().flatten().cloned().collect::<BTreeSet<_>>().into_iter().collect()
        })
    }

    pub fn advance(&mut self, verdict: &Verdict, said: Option<&String>) {
        self.offered = said.cloned().or(self.offered.take());
        if verdict.is_complete(gate_names::INTEGRITY) {
            self.open = findings(verdict);
            self.is_carried = false;
        }
        if let Some(reason) = self
            .offered
            .take_if(|_| verdict.is_complete(gate_names::INTEGRITY) && !self.open.is_empty())
        {
            self.reasons.extend(self.open.iter().map(|finding| (*finding, reason.clone())));
        }
    }
}
