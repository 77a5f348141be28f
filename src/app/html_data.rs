//! Gathers what an HTML report shows.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::turns;
use crate::loops::LoopState;
use crate::model::{Tree, Verdict};
use crate::render::html::{HtmlReportData, MOST_FILES, MOST_FINDINGS};
use crate::runtime::manager::LoopManager;
use crate::runtime::{EngineError, Site};
use crate::store::Objects;
use crate::sys::{self, env, fs};
use crate::{fix, text};

const LARGEST_SOURCE: u64 = 1 << 20;
const MOST_ROUNDS: u32 = 200;
const DIFF_CHARACTERS: usize = 100_000;

pub fn of_check(site: &Site, verdict: &Verdict) -> HtmlReportData {
    let read = |path: &Utf8Path| {
        let file = text::normalize_path(&site.root.join(path));
        fs::Stamp::of_file(&file)
            .filter(|stamp| stamp.size <= LARGEST_SOURCE && file.starts_with(&site.root))?;
        fs::read_text(&file).ok()
    };
    HtmlReportData { at: sys::now(), ..html_data(site, verdict.clone(), read) }
}

pub async fn of_loop(
    site: &Site,
    manager: LoopManager<'_>,
    state: LoopState,
) -> Result<HtmlReportData, EngineError> {
    let objects = Objects::open(&site.root)?;
    let first = state.progress.rounds.saturating_sub(MOST_ROUNDS) + 1;
    let mut before = state
        .progress
        .start_tree
        .filter(|_| first == 1)
        .and_then(|hash| objects.listing(hash).ok());
    let mut rounds = Vec::new();
    for number in first..=state.progress.rounds {
        let Some(mut round) = manager.store.round(&state.id, number)? else { continue };
        let after = objects.listing(round.tree).ok();
        let diff = before
            .iter()
            .zip(&after)
            .map(|(before, after)| diff(before, after, &objects))
            .collect();
        if number < state.progress.rounds {
            round.verdict.findings = Vec::new();
        }
        rounds.push((round, diff));
        before = after;
    }
    drop(manager);
    let present = turns::work_digest(site, &state).await;
    let is_outdated =
        before.as_ref().is_some_and(|measured| state.files_digest(measured) != present);
    let at = rounds.last().map_or(state.progress.updated, |(round, _)| round.at);
    let verdict = rounds.last().map(|(round, _)| round.verdict.clone()).unwrap_or_default();
    let html_data = html_data(site, verdict, |path| stored(before.as_ref()?, path, &objects));
    Ok(HtmlReportData { state: Some(state), rounds, at, is_outdated, ..html_data })
}

fn html_data(
    site: &Site,
    verdict: Verdict,
    read: impl Fn(&Utf8Path) -> Option<String>,
) -> HtmlReportData {
    let named = verdict.findings.iter().take(MOST_FINDINGS).flat_map(|finding| &finding.path);
    let paths: BTreeSet<&Utf8PathBuf> =
        named.chain(verdict.uncovered.keys().take(MOST_FILES)).collect();
    let sources = paths
        .into_iter()
        .filter_map(|path| Some((path.clone(), env::secrets().mask(&read(path)?))));
    let project = site.home().root.file_name().unwrap_or_default().to_owned();
    HtmlReportData { project, sources: sources.collect(), verdict, ..HtmlReportData::default() }
}

fn stored(tree: &Tree, path: &Utf8Path, objects: &Objects) -> Option<String> {
    let bytes = objects.content(tree, path).filter(|bytes| bytes.len() as u64 <= LARGEST_SOURCE)?;
    Some(text::decode(&bytes).into_owned()).filter(|text| !text.contains('\0'))
}

/// A data file may hold a secret, so one that is not prose is only named.
fn diff(before: &Tree, after: &Tree, objects: &Objects) -> String {
    let mut diff = String::new();
    for (path, role, _) in after.changes_since(before) {
        if diff.len() > DIFF_CHARACTERS {
            return format!(
                "{}\nThe rest is left out.\n",
                text::clip(&env::secrets().mask(&diff), DIFF_CHARACTERS)
            );
        }
        let is_shown = role.is_work() || matches!(path.extension(), Some("md" | "rst"));
        let side = |tree: &Tree| {
            tree.role(path).map_or(Some(String::new()), |_| stored(tree, path, objects))
        };
        diff += &match is_shown.then(|| side(before).zip(side(after))).flatten() {
            Some((old, new)) if old != new => fix::diff(path, &old, &new),
            _ => format!("Changed, and not shown: {path}\n"),
        };
    }
    env::secrets().mask(&diff)
}
