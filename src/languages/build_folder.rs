//! The folder outside the project in which a compiled language's package is built. It is kept from
//! one round to the next, and emptied whenever the build tool could mistake what is there.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::toolchain::Target;
use crate::model::{FaultKind, Finding, Hash, RunFault, Severity, TestRun};
use crate::project::{Context, Package};
use crate::sys::fs::{self, Lock, Stamp};
use crate::sys::process::Output;
use crate::text;

/// The note with the hash of each file that a build has seen. Its time is when that build ended.
const FILES_SEEN: &str = "files";
const SETUP: &str = "setup";
const WARNINGS: &str = "warnings";

pub struct BuildFolder {
    /// Where the build tool writes.
    pub dir: Utf8PathBuf,
    notes: Utf8PathBuf,
    _lock: Lock,
}

/// A source file, by its path from the root, and a file that the compiler makes of it.
pub struct Unit {
    pub source: Utf8PathBuf,
    pub output: Utf8PathBuf,
}

/// For each output, its time when its compiler's messages were read, and the warnings among those.
type KnownWarnings = BTreeMap<Utf8PathBuf, (i128, Vec<Finding>)>;

impl BuildFolder {
    pub fn location(cx: &Context, package: &Package, name: &str) -> io::Result<Utf8PathBuf> {
        let id = Hash::of(package.to_string()).to_string();
        Ok(cx.cache_dir()?.canonicalize_utf8()?.join(format!("{name}-{}", &id[..8])))
    }

    /// Waits until nothing else uses the folder. It starts empty if `setup` is not what it was.
    pub async fn open(target: Target<'_>, name: &str, setup: Hash) -> io::Result<Self> {
        let dir = Self::location(target.cx, target.package, name)?;
        let lock = Lock::wait(&dir.with_extension("lock")).await?;
        let folder = Self { notes: dir.join(".moai-loop"), dir, _lock: lock };

        let setup = Hash::of_parts([setup.0, target.installed.0]);
        let mut seen: BTreeMap<Utf8PathBuf, Hash> =
            folder.read_note(FILES_SEEN).unwrap_or_default();
        if folder.read_note(SETUP) != Some(setup) || folder.has_backdated_file(target, &seen) {
            tracing::info!(target: "moai_loop::cache", "miss: the build in {}", folder.dir);
            fs::if_present(fs_err::remove_dir_all(&folder.dir))?;
            seen.clear();
        }
        fs_err::create_dir_all(&folder.notes)?;
        seen.extend(target.tree.files.iter().map(|(path, entry)| (path.clone(), entry.hash)));
        folder.write_note(FILES_SEEN, &seen)?;
        folder.write_note(SETUP, &setup)?;
        Ok(folder)
    }

    /// Build tools go by times, so they overlook a change that comes with an old one, as after `mv`.
    fn has_backdated_file(&self, target: Target, seen: &BTreeMap<Utf8PathBuf, Hash>) -> bool {
        let last_build = modified(&self.notes.join(FILES_SEEN));
        target.tree.files.iter().any(|(path, entry)| {
            seen.get(path).is_some_and(|hash| *hash != entry.hash)
                && modified(&target.tree.root.join(path)) <= last_build
        })
    }

    pub fn read_note<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.notes.join(name)).ok()?).ok()
    }

    pub fn write_note(&self, name: &str, note: &impl Serialize) -> io::Result<()> {
        fs_err::write(self.notes.join(name), serde_json::to_vec(note)?)
    }

    /// Writes a file for the build tool to read, and returns its path. An unchanged one keeps its time.
    pub fn provide(&self, name: &str, text: &str) -> io::Result<Utf8PathBuf> {
        let file = self.notes.join(name);
        if fs::read_text(&file).ok().as_deref() != Some(text) {
            fs_err::write(&file, text)?;
        }
        Ok(file)
    }

    /// Deletes what was compiled while nothing read the warnings, so that it is compiled again.
    pub fn discard_unseen(&self, units: &[Unit]) {
        let known: KnownWarnings = self.read_note(WARNINGS).unwrap_or_default();
        for unit in units.iter().filter(|unit| unit.output.starts_with(&self.dir)) {
            if known.get(&unit.output).map(|(time, _)| *time) != modified(&unit.output) {
                _ = std::fs::remove_file(&unit.output);
            }
        }
    }

    /// A build prints nothing about the files that it does not compile again, so this adds the
    /// warnings that those had. `printed` has each finding with the file that was being compiled.
    pub fn with_earlier_warnings(
        &self,
        units: &[Unit],
        printed: Vec<(Utf8PathBuf, Finding)>,
    ) -> io::Result<Vec<Finding>> {
        let mut earlier: KnownWarnings = self.read_note(WARNINGS).unwrap_or_default();
        let mut known = KnownWarnings::new();
        for unit in units {
            let Some(time) = modified(&unit.output) else { continue };
            let warnings = match earlier.remove(&unit.output) {
                Some((known_time, warnings)) if known_time == time => warnings,
                _ => warnings_of(&unit.source, &printed),
            };
            known.insert(unit.output.clone(), (time, warnings));
        }
        self.write_note(WARNINGS, &known)?;

        let mut findings: Vec<Finding> = printed.into_iter().map(|(_, finding)| finding).collect();
        findings.extend(known.into_values().flat_map(|(_, warnings)| warnings));
        // A header's fault is printed for each file that includes it.
        let mut listed = BTreeSet::new();
        findings
            .retain(|finding| listed.insert((finding.identity(), finding.line, finding.column)));
        Ok(findings)
    }
}

impl Drop for BuildFolder {
    fn drop(&mut self) {
        _ = fs::touch(&self.notes.join(FILES_SEEN));
    }
}

fn modified(path: &Utf8Path) -> Option<i128> {
    Stamp::of(path).map(|stamp| stamp.modified)
}

fn warnings_of(source: &Utf8Path, printed: &[(Utf8PathBuf, Finding)]) -> Vec<Finding> {
    let own = printed
        .iter()
        .filter(|(unit, finding)| unit == source && finding.severity == Severity::Warning);
    own.map(|(_, finding)| finding.clone()).collect()
}

/// What a build has shown.
#[derive(Default)]
pub struct Compiled {
    pub findings: Vec<Finding>,
    pub has_failed: bool,
}

impl Compiled {
    /// A build that fails has an error, even if no line of its output names one.
    pub fn new(tool: &str, mut findings: Vec<Finding>, output: &Output) -> Self {
        let has_failed = !output.success();
        if has_failed && findings.iter().all(|finding| finding.severity != Severity::Error) {
            findings.push(Finding {
                code: Some("build-script".into()),
                output: text::non_empty(&text::excerpt(&output.tail)),
                ..Finding::error(tool, format!("the build {}", output.ending()))
            });
        }
        Self { findings, has_failed }
    }

    /// What stands for the tests of a build that has failed.
    pub fn failed_run(&self, rerun: String) -> TestRun {
        let mut errors = String::new();
        for error in self.findings.iter().filter(|finding| finding.severity == Severity::Error) {
            let place = error.place().map(|place| place + ": ").unwrap_or_default();
            errors += &format!(
                "{place}{}\n{}\n",
                error.message,
                error.output.as_deref().unwrap_or_default()
            );
        }
        let fault = RunFault {
            kind: FaultKind::Build,
            rerun: Some(rerun),
            ..RunFault::new("the tests do not build", &text::head(&errors))
        };
        TestRun { fault: Some(fault), ..TestRun::default() }
    }
}
