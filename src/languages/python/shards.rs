//! Splits a pytest suite over the cores, by how long each of its files takes.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use crate::languages::Target;
use crate::languages::runner::Run;
use crate::model::{Coverage, Hash, TestRun};
use crate::sys::fs;

/// By each file's path from the package's folder.
pub type Seconds = BTreeMap<String, f64>;

/// Each process loads the project for itself, so more than this rarely pay.
const MOST_SHARDS: usize = 8;
/// What a file that has never run is taken to cost.
const USUAL_SECONDS: f64 = 0.1;
/// A split is kept unless it takes more than this many times as long as a new one would.
const MOST_SLOWDOWN: f64 = 1.2;

/// For each process, the test files that it leaves to the others. There are none if the suite cannot
/// be split.
pub fn plan(target: Target) -> Vec<Vec<String>> {
    let mut seconds = recall(target);
    seconds.retain(|file, _| target.dir().join(file).is_file());
    for file in target.test_files().filter_map(|path| target.own_file(path)) {
        // Leaving one of these out would leave out its whole folder.
        if !matches!(file.file_name(), Some("__init__.py" | "conftest.py")) {
            seconds.entry(file.to_string()).or_insert(USUAL_SECONDS);
        }
    }
    let count = crate::sys::cores().min(MOST_SHARDS).min(seconds.len());
    if count < 2 {
        return Vec::new();
    }
    let mut left_out = Vec::new();
    for own in balanced(&seconds, count) {
        left_out.push(seconds.keys().filter(|file| !own.contains(file)).cloned().collect());
    }
    left_out
}

/// Gives each file, the slowest first, to the shard that has the least to do.
fn balanced(seconds: &Seconds, count: usize) -> Vec<Vec<&String>> {
    let mut files: Vec<_> = seconds.iter().collect();
    files.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    let mut shards: Vec<(f64, Vec<&String>)> = vec![Default::default(); count];
    for (file, cost) in files {
        shards.sort_by(|(one, _), (other, _)| one.total_cmp(other));
        shards[0].0 += cost;
        shards[0].1.push(file);
    }
    shards.into_iter().map(|(_, files)| files).collect()
}

/// New times deal the files anew, which may part a test from a file that it needs. So a split that
/// has passed is kept, unless a new one would be clearly quicker.
pub fn remember_if_quicker(target: Target, seconds_by_shard: Vec<Seconds>) {
    if is_new_split_quicker(&seconds_by_shard) {
        remember(target, seconds_by_shard.into_iter().flatten().collect());
    }
}

fn is_new_split_quicker(seconds_by_shard: &[Seconds]) -> bool {
    let seconds: Seconds = seconds_by_shard.iter().flat_map(Seconds::clone).collect();
    let old_loads = seconds_by_shard.iter().map(|shard| shard.values().sum());
    let new_shards = balanced(&seconds, seconds_by_shard.len());
    let new_loads = new_shards.iter().map(|files| files.iter().map(|file| seconds[*file]).sum());
    old_loads.fold(0.0, f64::max) > new_loads.fold(0.0, f64::max) * MOST_SLOWDOWN
}

fn recall(target: Target) -> Seconds {
    let known = std::fs::read(record(target).unwrap_or_default()).unwrap_or_default();
    serde_json::from_slice(&known).unwrap_or_default()
}

/// Has the next split follow these times.
pub fn remember(target: Target, mut seconds: Seconds) {
    seconds.retain(|file, _| !file.ends_with("__init__.py"));
    if let (Some(file), Ok(json)) = (record(target), serde_json::to_vec(&seconds)) {
        _ = fs::write_atomic(&file, &json);
    }
}

fn record(target: Target) -> Option<Utf8PathBuf> {
    let name = format!("test-times-{}", Hash::of(target.package.dir.as_str()));
    Some(target.cx.cache_dir().ok()?.join(name))
}

/// The shards' runs as one. Returns `None` unless all of them passed, since a failure may come from
/// the split itself.
pub fn merge(runs: Vec<Run>) -> Option<Run> {
    let runner = runs.first()?.runner.clone();
    let mut cases = BTreeMap::new();
    let mut coverage: Option<Coverage> = None;
    for run in runs {
        let tests = run.tests.ok()?;
        if tests.fault.is_some() || tests.has_failed_case() {
            return None;
        }
        // Every shard runs what no shard was told to leave out, such as a module's doctests.
        cases.extend(tests.cases.into_iter().map(|case| (case.id.clone(), case)));
        if let Some(part) = run.coverage {
            coverage.get_or_insert_default().merge(part.ok()?);
        }
    }
    let tests = TestRun { cases: cases.into_values().collect(), ..TestRun::default() };
    Some(Run { runner, tests: Ok(tests), coverage: coverage.map(Ok) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[rstest::rstest]
    #[case::even([("a", 5.0), ("b", 5.0)], [("c", 4.0), ("d", 5.0)], false)]
    #[case::uneven([("a", 5.0), ("b", 5.0)], [("c", 1.0), ("d", 1.0)], true)]
    #[case::one_slow_file([("a", 9.0), ("b", 0.1)], [("c", 1.0), ("d", 1.0)], false)]
    fn a_split_is_replaced_only_by_a_clearly_quicker_one(
        #[case] first: [(&str, f64); 2],
        #[case] second: [(&str, f64); 2],
        #[case] is_replaced: bool,
    ) {
        let shards = [first, second]
            .map(|files| Seconds::from(files.map(|(file, seconds)| (file.into(), seconds))));
        assert_eq!(is_new_split_quicker(&shards), is_replaced);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_file_runs_once_and_no_shard_is_far_ahead(
            seconds in prop::collection::btree_map("[a-z]{3}", 0.0..10.0f64, 1..30),
            count in 2..5usize,
        ) {
            let shards = balanced(&seconds, count);
            let mut files = shards.concat();
            files.sort();
            prop_assert_eq!(files, Vec::from_iter(seconds.keys()));
            let load = |shard: &Vec<&String>| shard.iter().map(|file| seconds[*file]).sum::<f64>();
            for shard in &shards {
                prop_assert!((load(shard) - load(&shards[0])).abs() <= 10.0);
            }
        }
    }
}
