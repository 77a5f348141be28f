//! A verdict that is fit to be shown and stored.

use crate::gates::judge;
use crate::model::{Measurement, Policy, Verdict};
use crate::sys::env;
use crate::text;

/// Takes secrets and terminal escapes out of foreign text.
pub fn clean(text: &mut String) {
    *text = env::secrets().mask(&text::plain(text));
}

pub fn verdict(measurement: &mut Measurement, policy: &Policy) -> Verdict {
    // A person approves a finding as it is shown, so that is how the judge must see it.
    let integrity = measurement.comparison.integrity.iter_mut().flatten();
    integrity.flat_map(|found| &mut found.findings).for_each(|finding| finding.rewrite(&clean));
    let mut verdict = judge(measurement, policy);
    verdict.rewrite(&clean);
    verdict
}
