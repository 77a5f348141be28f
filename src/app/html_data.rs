//! Gathers what an HTML report shows.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use crate::loops::LoopState;
use crate::model::{Error, Tree, Verdict};
use crate::project::Context;
use crate::render::html::{HtmlReportData, MOST_FILES, MOST_FINDINGS};
use crate::store::{LoopStore, Objects};
use crate::sys::{self, fs, secrets};
use crate::{runtime, text};

const LARGEST_SOURCE: u64 = 1 << 20;
const MOST_ROUNDS: u32 = 200;
const DIFF_CHARACTERS: usize = 100_000;

pub fn of_check(cx: &Context, verdict: &Verdict) -> HtmlReportData {
    let read = |path: &Utf8Path| {
        let file = text::normalize_path(&cx.root.join(path));
        fs::Stamp::of_file(&file)
            .filter(|stamp| stamp.size <= LARGEST_SOURCE && file.starts_with(&cx.root))?;
        fs::read_text(&file).ok()
    };
    HtmlReportData { at: sys::now(), ..html_data(cx, verdict.clone(), read) }
}

pub async fn of_loop(cx: &Context, state: LoopState) -> Result<HtmlReportData, Error> {
    let objects = Objects::open(&cx.root)?;
    let first = state.progress.rounds.saturating_sub(MOST_ROUNDS) + 1;
    let mut before = state.progress.start_tree.and_then(|hash| objects.listing(hash).ok());
    if first > 1 {
        // The earlier rounds are left out, so the first diff shown is not from the start.
        before = None;
    }
    let mut rounds = Vec::new();
    for number in first..=state.progress.rounds {
        let Some(mut round) = LoopStore::open(&cx.root)?.round(&state.id, number)? else {
            continue;
        };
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

    let present = runtime::files_digest(cx, &state).await;
    let is_outdated =
        before.as_ref().is_some_and(|measured| state.files_digest(measured) != present);
    let at = rounds.last().map_or(state.progress.updated, |(round, _)| round.at);
    let verdict = rounds.last().map(|(round, _)| round.verdict.clone()).unwrap_or_default();
    let html_data = html_data(cx, verdict, |path| stored(before.as_ref()?, path, &objects));
    Ok(HtmlReportData { state: Some(state), rounds, at, is_outdated, ..html_data })
}

fn html_data(
    cx: &Context,
    verdict: Verdict,
    read: impl Fn(&Utf8Path) -> Option<String>,
) -> HtmlReportData {
    let named = verdict.findings.iter().take(MOST_FINDINGS).flat_map(|finding| &finding.path);
    let paths: BTreeSet<&Utf8PathBuf> =
        named.chain(verdict.uncovered.keys().take(MOST_FILES)).collect();
    let sources = paths
        .into_iter()
        .filter_map(|path| Some((path.clone(), secrets::known().mask(&read(path)?))));
    let project = cx.main().root.file_name().unwrap_or_default().to_owned();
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
                text::clip(&secrets::known().mask(&diff), DIFF_CHARACTERS)
            );
        }
        let is_shown = role.is_work() || matches!(path.extension(), Some("md" | "rst"));
        let side = |tree: &Tree| {
            tree.role(path).map_or(Some(String::new()), |_| stored(tree, path, objects))
        };
        diff += &match is_shown.then(|| side(before).zip(side(after))).flatten() {
            Some((old, new)) if old != new => text::diff(path, &old, &new),
            _ => format!("Changed, and not shown: {path}\n"),
        };
    }
    secrets::known().mask(&diff)
}
