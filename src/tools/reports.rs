//! Reports that something else wrote: a CI job's shards, or the project's own test command.

use std::collections::BTreeSet;
use std::io::BufReader;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::LanguageSpec;
use crate::formats::{self, ReportError};
use crate::languages::reports::add_unseen;
use crate::languages::{self};
use crate::model::{Coverage, Hash, Measured, Role, TestRun, ToolSettings, Tree, Unavailable};
use crate::project::{self, PathMatcher};
use crate::sys::fs;
use crate::text;

/// Stands where a tool's name would, for results that were read from reports made elsewhere.
pub const SUPPLIED: &str = "supplied reports";

const MAX_BYTES: u64 = 1 << 30;

const SAME_TESTS: &str =
    "Two reports hold the same tests. If they are shards, other tests may not have run.";

/// The files that the patterns match. A shard that is missing must not look like a smaller suite.
pub fn find(dir: &Utf8Path, patterns: &[String], expected: usize) -> Measured<Vec<Utf8PathBuf>> {
    let mut files = BTreeSet::new();
    for pattern in patterns {
        let matched = fs::glob(dir, pattern);
        if matched.is_empty() {
            return Err(Unavailable::new(
                format!("no report matches `{pattern}`"),
                "Check the pattern, and that the job that writes the reports ran.",
            ));
        }
        files.extend(matched.iter().map(|file| file.canonicalize_utf8().unwrap_or(file.clone())));
    }
    if files.len() < expected {
        let cause = format!(
            "{} matched where {expected} were expected",
            text::count(files.len(), "report")
        );
        return Err(Unavailable::new(cause, "Find the shard that wrote none."));
    }
    Ok(files.into_iter().collect())
}

fn read<T>(
    tree: &Tree,
    file: &Utf8Path,
    read: impl FnOnce(BufReader<std::fs::File>) -> Result<T, ReportError>,
) -> Measured<T> {
    let open = || {
        let handle = std::fs::File::open(file)?;
        if handle.metadata()?.len() > MAX_BYTES {
            return Err(ReportError::Refused("is larger than 1 GB".into()));
        }
        read(BufReader::with_capacity(1 << 16, handle))
    };
    let name =
        file.strip_prefix(&tree.root).ok().or(file.file_name().map(Utf8Path::new)).unwrap_or(file);
    open().map_err(|error| {
        Unavailable::new(
            format!("the report {name} {error}"),
            "Have it written again, whole, or leave it out of the pattern.",
        )
    })
}

/// An empty file counts, so that it is refused and not passed over.
pub fn is_junit(file: &Utf8Path) -> bool {
    let start = std::fs::File::open(file)
        .and_then(|file| formats::peek(&mut BufReader::new(file)))
        .unwrap_or_default();
    let is_other = text::regex!(r"^[^<]|<(coverage|report|html)").is_match(&start);
    text::regex!("<test(suite|case)").is_match(&start)
        || (!is_other && file.extension() == Some("xml"))
}

pub fn tests(tree: &Tree, files: &[Utf8PathBuf]) -> Measured<TestRun> {
    let mut all = TestRun::default();
    let mut seen = BTreeSet::new();
    let matcher = PathMatcher::new(tree);
    for file in files {
        let run = read(tree, file, formats::test_report::read)?;
        if files.len() > 1 && all.notes.is_empty() {
            let ids: BTreeSet<&String> = run.cases.iter().map(|case| &case.id.title).collect();
            if !ids.is_empty() && !seen.insert(Hash::of_parts(ids)) {
                all.notes.push(SAME_TESTS.into());
            }
        }
        // Copying the cases of a large report would double their memory.
        if all.cases.is_empty() {
            all.cases = run.cases;
        } else {
            all.cases.extend(run.cases);
        }
        all.fault = all.fault.or(run.fault);
    }
    for case in &mut all.cases {
        case.path =
            case.path.as_ref().and_then(|path| matcher.find(path, &[])).map(Utf8Path::to_owned);
    }
    Ok(all)
}

/// Where there is no source to hold them against, as in a job with no checkout, the reports are
/// taken as they are.
pub fn coverage(
    tree: &Tree,
    tool_settings: &ToolSettings,
    files: &[Utf8PathBuf],
) -> Measured<Coverage> {
    let sources =
        || tree.under("".into()).filter(|(_, role)| *role == Role::Source).map(|(path, _)| path);
    let mut coverage = Coverage::default();
    let matcher = PathMatcher::new(tree);
    let has_source = sources().next().is_some();
    for file in files {
        let mut report = read(tree, file, formats::coverage::read)?;
        // A report in a package's folder most likely speaks of that package.
        report.roots.extend(
            file.ancestors()
                .skip(1)
                .take_while(|dir| dir.starts_with(&tree.root))
                .map(Utf8Path::to_owned),
        );
        for (written, lines) in report.coverage.files {
            match matcher.find(&written, &report.roots) {
                Some(path) if tree.role(path) == Some(Role::Source) => {
                    coverage.add(path.to_owned(), lines)
                }
                None if !has_source => coverage.add(written, lines),
                _ => {}
            }
        }
    }
    if has_source && coverage.files.is_empty() {
        return Err(Unavailable::new(
            "the coverage reports name none of this project's source",
            "Check that they were made from this project.",
        ));
    }
    let packages = project::packages(tree, tool_settings);
    let reported: BTreeSet<&str> = coverage
        .files
        .keys()
        .filter_map(|path| Some(LanguageSpec::of(path)?.name.as_str()))
        .collect();
    let is_due = |path: &&Utf8Path| {
        packages.iter().any(|package| package.holds(path))
            || LanguageSpec::of(path)
                .is_some_and(|language| reported.contains(language.name.as_str()))
    };
    let due: Vec<Utf8PathBuf> = sources().filter(is_due).map(Utf8Path::to_owned).collect();
    add_unseen(tree, due.iter().map(Utf8PathBuf::as_path), &mut coverage);
    languages::drop_test_code(tree, &due, &mut coverage);
    Ok(coverage)
}
