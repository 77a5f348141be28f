//! A Cargo workspace, and the builds in it that cargo would wrongly take for fresh.

use std::collections::{BTreeMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::model::{Hash, Tree};
use crate::project::Context;
use crate::sys::fs::{self, Stamp};
use crate::sys::process::Command;
use crate::text;

/// How far below the build folder a profile's folder may be: llvm-cov-target/TRIPLE/debug.
const PROFILE_DEPTH: usize = 3;

/// What `cargo metadata` says.
#[derive(Debug, Default, Deserialize)]
pub struct Workspace {
    #[serde(rename = "workspace_root")]
    pub root: Utf8PathBuf,
    target_directory: Utf8PathBuf,
    /// Where intermediate files go, if not to the target directory.
    build_directory: Option<Utf8PathBuf>,
    #[serde(rename = "packages")]
    pub members: Vec<Crate>,
}

#[derive(Debug, Deserialize)]
pub struct Crate {
    pub name: String,
    pub manifest_path: Utf8PathBuf,
    pub edition: String,
    pub targets: Vec<CrateTarget>,
    pub features: BTreeMap<String, Vec<String>>,
}

/// A library, a binary, a test program or the like.
#[derive(Debug, Deserialize)]
pub struct CrateTarget {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: Utf8PathBuf,
    pub doctest: bool,
}

impl Crate {
    pub fn dir(&self) -> &Utf8Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }
}

impl Workspace {
    /// If cargo cannot read the manifest, the workspace has no members. The checker and the test
    /// runner then report why.
    pub async fn describe(cx: &Context, dir: &Utf8Path) -> Self {
        let command = Command::new(&cx.env, "cargo", dir).args([
            "metadata",
            "--no-deps",
            "--format-version",
            "1",
        ]);
        if let Ok(output) = command.run().await
            && let Ok(workspace) = serde_json::from_str(&output.stdout)
        {
            return workspace;
        }
        Self { root: text::normalize_path(dir), ..Self::default() }
    }

    pub fn is_readable(&self) -> bool {
        self.target_directory != ""
    }

    /// The innermost member that holds the file at this absolute path.
    pub fn member_of(&self, path: &Utf8Path) -> Option<&Crate> {
        let holders = self.members.iter().filter(|member| path.starts_with(member.dir()));
        holders.max_by_key(|member| member.dir().as_str().len())
    }

    pub fn targets(&self) -> impl Iterator<Item = (&Crate, &CrateTarget)> {
        self.members
            .iter()
            .flat_map(|member| member.targets.iter().map(move |target| (member, target)))
    }

    /// The flags that select every target which a stable compiler can build.
    pub fn target_flags(&self) -> Vec<&'static str> {
        let needs_nightly = |built: &CrateTarget| {
            built.kind == ["bench"]
                && fs::read_text(&built.src_path).is_ok_and(|text| text.contains("#![feature("))
        };
        if !self.targets().any(|(_, built)| needs_nightly(built)) {
            return vec!["--all-targets"];
        }
        let mut flags = vec!["--bins", "--tests", "--examples"];
        let is_library = |kind: &String| kind.ends_with("lib") || kind == "proc-macro";
        if self.targets().any(|(_, built)| built.kind.iter().any(is_library)) {
            flags.push("--lib");
        }
        flags
    }

    /// The variables that move the build out of a folder that other projects share.
    pub fn build_variables(&self) -> Vec<(&'static str, String)> {
        let is_inside = |dir: &Utf8Path| dir.starts_with(&self.root);
        if !self.is_readable() || (is_inside(&self.target_directory) && is_inside(self.build_dir()))
        {
            return Vec::new();
        }
        vec![
            ("CARGO_TARGET_DIR", self.unshared(&self.target_directory).into()),
            ("CARGO_BUILD_BUILD_DIR", self.unshared(self.build_dir()).into()),
        ]
    }

    fn build_dir(&self) -> &Utf8Path {
        self.build_directory.as_ref().unwrap_or(&self.target_directory)
    }

    /// Two copies of a crate that share a folder take each other's builds for their own.
    fn unshared(&self, dir: &Utf8Path) -> Utf8PathBuf {
        if dir.starts_with(&self.root) {
            return dir.to_owned();
        }
        dir.join("moai-loop").join(Hash::of(self.root.as_str()).to_string())
    }

    /// Cargo goes by modification times, so it misses a file that was replaced by an older one.
    /// Such a file was modified before a build and has an inode change time after it.
    pub fn discard_stale_builds(&self, tree: &Tree) {
        // Folders count too, because renaming one changes no time of the files in it.
        let paths: HashSet<&Utf8Path> =
            tree.files.keys().flat_map(|path| path.ancestors()).collect();
        let mut backdated: BTreeMap<&str, Vec<Stamp>> = BTreeMap::new();
        for path in paths {
            let path = tree.root.join(path);
            if let Some(member) = self.member_of(&path)
                && let Some(times) = Stamp::of(&path)
                && times.modified < times.changed
            {
                backdated.entry(&member.name).or_default().push(times);
            }
        }
        if backdated.is_empty() {
            return;
        }
        for unit in fingerprint_dirs(&self.unshared(self.build_dir()), PROFILE_DEPTH) {
            if let Some((name, _hash)) = unit.file_name().and_then(|name| name.rsplit_once('-'))
                && let Some(files) = backdated.get(name)
                && let Some(Stamp { modified: built, .. }) =
                    Stamp::of(&unit.join("invoked.timestamp"))
                && files.iter().any(|file| file.modified <= built && built < file.changed)
            {
                _ = std::fs::remove_dir_all(&unit);
            }
        }
    }
}

fn fingerprint_dirs(dir: &Utf8Path, depth: usize) -> Vec<Utf8PathBuf> {
    let own = dir.join(".fingerprint");
    if own.is_dir() {
        return fs::children(&own);
    }
    if depth == 0 {
        return Vec::new();
    }
    fs::children(dir).iter().flat_map(|child| fingerprint_dirs(child, depth - 1)).collect()
}
