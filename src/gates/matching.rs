//! Pairs the findings of two versions of a project, although lines have moved between them.

use std::collections::BTreeMap;

use crate::model::{Finding, Hash, Severity};
use crate::text::regex;

/// Says for each finding whether it is one of the `old`. Each old finding accounts for one at most,
/// and the closest matches are paired first.
pub fn are_old(findings: &[&Finding], old: &[Finding]) -> Vec<bool> {
    let mut is_old = vec![false; findings.len()];
    let mut unused: Vec<&Finding> = old.iter().collect();
    for key_of in [same_code_and_file, same_code, Finding::identity, same_but_for_numbers] {
        let mut pool: BTreeMap<(Hash, Severity), Vec<&Finding>> = BTreeMap::new();
        for finding in unused {
            pool.entry((key_of(finding), finding.severity)).or_default().push(finding);
        }
        for (finding, is_old) in findings.iter().zip(&mut is_old) {
            if !*is_old {
                *is_old =
                    pool.get_mut(&(key_of(finding), finding.severity)).and_then(Vec::pop).is_some();
            }
        }
        unused = pool.into_values().flatten().collect();
    }
    is_old
}

fn same_code_and_file(finding: &Finding) -> Hash {
    let code: String = finding.snippet.as_deref().unwrap_or_default().split_whitespace().collect();
    Hash::of(format!("{} {code}", finding.identity()))
}

fn same_code(finding: &Finding) -> Hash {
    same_code_and_file(&Finding { path: None, ..finding.clone() })
}

/// A message may hold the number of another line, or a count that an edit nearby has changed.
fn same_but_for_numbers(finding: &Finding) -> Hash {
    let message = regex!("[0-9]+").replace_all(finding.headline(), "").into_owned();
    same_code_and_file(&Finding { message, ..finding.clone() })
}
