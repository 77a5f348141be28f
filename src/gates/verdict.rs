//! A verdict that is fit to be shown and stored.

use crate::gates::judge;
use crate::model::{Measurement, Policy, Verdict};
use crate::sys::env;

pub fn verdict(measurement: &mut Measurement, policy: &Policy) -> Verdict {
    // A person approves a finding as it is shown, so that is how the judge must see it.
    let integrity = measurement.comparison.integrity.iter_mut().flatten();
    integrity
        .flat_map(|found| &mut found.findings)
        .for_each(|finding| finding.rewrite(&env::redact));
    let mut verdict = judge(measurement, policy);
    verdict.rewrite(&env::redact);
    verdict
}
