//! Measures other versions of a project outside it. They take turns in one folder, which keeps its
//! own build and uses the project's installed dependencies.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::changes::{Side, Sides};
use super::request::{MeasureRequest, Measurer};
use crate::languages::Toolchains;
use crate::languages::runner::Selection;
use crate::model::{Error, Hash, Measurement, Policy, TestId, ToolSettings, Tree};
use crate::project::{self, Context};
use crate::store::Objects;
use crate::sys::fs::{self, Lock, Scratch};
use crate::text;

#[derive(Clone)]
pub enum Content {
    Stored(Hash),
    /// As the project has it now.
    Current(Hash),
    Text(String),
    /// There is no such file, even if the project has one that git ignores.
    Absent,
}

pub type Version = BTreeMap<Utf8PathBuf, Content>;

pub fn version(tree: &Tree, content: fn(Hash) -> Content) -> Version {
    tree.files.iter().map(|(path, entry)| (path.clone(), content(entry.hash))).collect()
}

pub struct ScratchCopy<'a> {
    pub cx: &'a Context,
    pub current: &'a Tree,
    pub objects: &'a Objects,
    pub request: &'a MeasureRequest,
    pub measurer: &'a dyn Measurer,
    pub has_measured: Cell<bool>,
}

impl ScratchCopy<'_> {
    /// Lets `work` read a stored tree beside the current one.
    pub fn with_sides<T>(&self, before: &Tree, work: impl FnOnce(Sides) -> T) -> T {
        let old =
            |path: &Utf8Path| Some(text::decode(&self.objects.content(before, path)?).into_owned());
        let new = |path: &Utf8Path| fs::read_text(&self.current.root.join(path)).ok();
        work(Sides {
            before: Side { tree: before, read: &old },
            after: Side { tree: self.current, read: &new },
        })
    }

    pub async fn measure(
        &self,
        what: &str,
        version: Version,
        policy: Policy,
    ) -> Result<Measurement, Error> {
        self.cx.note(format!("Measuring {what}."));
        self.measure_as(version, MeasureRequest { policy, ..self.request.clone() }).await
    }

    /// A request to run these tests, or all of them if none is given, and nothing else.
    pub fn request_for_tests(&self, tests: Vec<TestId>) -> MeasureRequest {
        let policy = Policy { tests: true, ..Policy::default() };
        let only_tests = if tests.is_empty() { None } else { Some(Selection::Tests(tests)) };
        MeasureRequest { policy, only_tests, ..self.request.clone() }
    }

    pub async fn measure_as(
        &self,
        version: Version,
        request: MeasureRequest,
    ) -> Result<Measurement, Error> {
        self.has_measured.set(true);
        let home = self.cx.cache_dir()?.canonicalize_utf8()?;
        // The same name as the project's folder, in case its tests care.
        let root = home.join("workbench").join(self.current.root.file_name().unwrap_or("project"));
        let work = async {
            let _lock = Lock::wait(&home.join("workbench.lock")).await?;
            self.write_files(&root, version).await?;
            let request = MeasureRequest {
                supplied: Default::default(),
                previous_round: None,
                tool_settings: project::excluding_submodules(self.cx, &request.tool_settings).await,
                ..request
            };
            self.measurer.measure(&self.cx.in_copy(&root), &request).await
        };
        let mut measurement = self.cx.before_deadline(work).await??;
        for finding in measurement.findings_mut() {
            finding.message = finding.message.replace(root.as_str(), self.current.root.as_str());
        }
        Ok(measurement)
    }

    /// Writes only what differs, so that builds stay incremental.
    async fn write_files(&self, root: &Utf8Path, mut version: Version) -> io::Result<()> {
        fs_err::create_dir_all(root)?;
        for path in self.current.unlisted.keys() {
            version.entry(path.clone()).or_insert(Content::Current(Hash::default()));
        }
        let there = project::scan_afresh(&self.cx.in_copy(root), &ToolSettings::default()).await;
        // Files go before any is written, since on macOS two names that differ in case are one file.
        for (path, _) in version.iter().filter(|(_, content)| matches!(content, Content::Absent)) {
            _ = std::fs::remove_file(root.join(path));
        }
        for path in there
            .files
            .keys()
            .chain(there.unlisted.keys())
            .filter(|path| !version.contains_key(*path))
        {
            _ = std::fs::remove_file(root.join(path).components().collect::<Utf8PathBuf>());
            fs::remove_emptied_folders(root, &root.join(path));
        }
        for (path, content) in version {
            let original = self.current.root.join(&path);
            let copy = root.join(&path);
            let bytes = match content {
                Content::Absent => continue,
                Content::Stored(hash) | Content::Current(hash)
                    if there.files.get(&path).is_some_and(|entry| entry.hash == hash) =>
                {
                    continue;
                }
                Content::Stored(hash) if let Ok(bytes) = self.objects.get(hash) => bytes,
                Content::Text(text) => text.into_bytes(),
                // Another repository, or a file too large to have been stored.
                _ if fs::Stamp::of_file(&original)
                    .is_none_or(|stamp| stamp.size > fs::MAX_READ_BYTES) =>
                {
                    copy_newer(&original, &copy)?;
                    continue;
                }
                Content::Stored(hash) => self.objects.get(hash)?,
                Content::Current(_) => fs_err::read(&original)?,
            };
            if std::fs::read(&copy).ok().as_ref() != Some(&bytes) {
                _ = std::fs::remove_file(&copy);
                fs_err::create_dir_all(copy.with_file_name(""))?;
                fs_err::write(&copy, bytes)?;
                _ = original
                    .metadata()
                    .map(|metadata| std::fs::set_permissions(&copy, metadata.permissions()));
            }
        }
        for prepared in
            Toolchains::default().prepare(self.cx, self.current, &self.request.tool_settings).await
        {
            prepared.share_with(self.cx, &self.current.root, root, root).await?;
        }
        Ok(())
    }
}

/// A copy and never a link, since old tests may write to it.
fn copy_newer(original: &Utf8Path, copy: &Utf8Path) -> io::Result<()> {
    for file in fs::unignored_below(original).iter().filter(|path| path.is_file()) {
        let target =
            crate::text::normalize_path(&copy.join(file.strip_prefix(original).unwrap_or(file)));
        let from = fs::Stamp::of(file);
        let to = fs::Stamp::of(&target);
        if from.zip(to).is_none_or(|(from, to)| from.size != to.size || from.changed >= to.changed)
        {
            fs_err::create_dir_all(target.with_file_name(""))?;
            fs_err::copy(file, target)?;
        }
    }
    Ok(())
}

/// Stores the files of a commit. The user's index, branch and files are not touched.
pub async fn snapshot_commit(
    cx: &Context,
    commit: &str,
    tool_settings: &ToolSettings,
    objects: &Objects,
) -> Result<Hash, Error> {
    let scratch = Scratch::new()?;
    let files = scratch.join("files");
    fs_err::create_dir(&files)?;
    cx.git().export(commit, &scratch.join("index"), &files).await.map_err(|why| {
        Error::git(format!("git cannot read {commit}: {why}"), "Fetch that commit, or name another")
    })?;
    let tool_settings = project::excluding_submodules(cx, tool_settings).await;
    Ok(objects.snapshot(&*project::scan_afresh(&cx.in_copy(&files), &tool_settings).await)?)
}
