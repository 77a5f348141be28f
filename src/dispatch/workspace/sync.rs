//! Copies a workbench's approved documents and steering files into its repositories. If any
//! document has a fault, nothing is copied.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::{FOOTER, Workspace};
use crate::model::{Error, Hash};
use crate::store::dispatch::Synced;
use crate::sys::fs;
use crate::text;
use crate::workspace::routing::{self, Approved};

const APPROVED: &str = ".workbench-state/approved.json";
const OVERLAYS: &str = "steering.local";

/// Paths are from the folder of repositories.
#[derive(Default, serde::Serialize)]
pub struct Report {
    pub written: Vec<Utf8PathBuf>,
    pub removed: Vec<Utf8PathBuf>,
    pub notes: Vec<String>,
}

pub fn sync(workspace: &Workspace, is_dry: bool) -> Result<Report, Error> {
    let workbench = workspace.workbench.as_ref().ok_or(Error::not_found(
        "there is no project.conf here or above, so there is no workbench to sync from",
        "Run this in a workbench",
    ))?;
    let root = &workspace.root;
    let Wanted { files, notes, .. } = Wanted::read(workspace, workbench)?;
    let mut report = Report { notes, ..Report::default() };
    let mut synced: Synced = crate::store::dispatch::synced(root)?;
    let mut paths: BTreeSet<Utf8PathBuf> =
        files.keys().chain(synced.files.keys()).cloned().collect();
    paths.insert(FOOTER.into());
    let mut backups = Vec::new();
    for path in paths {
        let new = files.get(&path);
        let old = fs::if_present(fs_err::read(root.join(&path)))?;
        if let Some(old) = &old
            && Some(old) != new
            && path != FOOTER
        {
            match synced.files.get(&path) {
                Some(last_synced) if *last_synced == Hash::of(old) => {}
                Some(_) => {
                    report.notes.push(format!("{path} was edited there, and is left as it is. Delete it to have it synced."));
                    continue;
                }
                None => {
                    let backup = Utf8Path::new(".ralph/logs/replaced").join(&path);
                    report.notes.push(format!(
                        "{path} was there already. That version is kept as {backup}."
                    ));
                    backups.push((backup, old.clone()));
                }
            }
        }
        if old.as_ref() != new {
            let changed = if new.is_some() { &mut report.written } else { &mut report.removed };
            changed.push(path.clone());
        }
        match new {
            Some(bytes) => synced.files.insert(path, Hash::of(bytes)),
            None => synced.files.remove(&path),
        };
    }
    if is_dry {
        return Ok(report);
    }
    for (path, bytes) in backups {
        fs::write_atomic(&root.join(path), &bytes)?;
    }
    for path in &report.written {
        fs::write_atomic(&root.join(path), &files[path])?;
    }
    for path in &report.removed {
        fs_err::remove_file(root.join(path))?;
    }
    crate::store::dispatch::note_synced(root, &synced)?;
    Ok(report)
}

/// What the repositories should hold once they are synced.
#[derive(Default)]
struct Wanted {
    /// The content of each file, by its path from the folder of repositories.
    files: BTreeMap<Utf8PathBuf, Vec<u8>>,
    notes: Vec<String>,
    faults: Vec<String>,
}

impl Wanted {
    fn read(workspace: &Workspace, workbench: &Utf8Path) -> Result<Self, Error> {
        let mut wanted = Self::default();
        wanted.add_documents(workspace, workbench)?;
        let footer = wanted.add_steering(workspace, workbench);
        for name in workspace.names().iter().filter(|name| !workspace.is_cloned(name)) {
            wanted.notes.push(format!("{name} is not cloned, and was skipped."));
            wanted.files.retain(|path, _| !path.starts_with(name));
        }
        if let Some(path) = wanted.files.keys().find(|path| leaves_its_repo(&workspace.root, path))
        {
            wanted
                .faults
                .push(format!("{path} leaves its repository, by way of a link. Remove the link"));
        }
        if !wanted.faults.is_empty() {
            let remedy = format!("Mend these, and sync again:\n- {}", wanted.faults.join("\n- "));
            return Err(Error::configuration("nothing was synced", remedy));
        }
        if let Some(footer) = footer {
            wanted.files.insert(FOOTER.into(), footer.into_bytes());
        }
        Ok(wanted)
    }

    fn add_documents(&mut self, workspace: &Workspace, workbench: &Utf8Path) -> Result<(), Error> {
        let Some(text) = fs::if_present(fs::read_text(&workbench.join(APPROVED)))? else {
            return Ok(());
        };
        let approved: Approved = serde_json::from_str(&text).map_err(|error| {
            Error::usage(format!("{APPROVED} cannot be read: {error}"), "Repair it")
        })?;
        if !approved.items.is_empty() {
            self.faults.extend(workspace.repos.iter().filter_map(routing::unknown_role));
        }
        for artifact in &approved.items {
            if let Err(why) = self.add_document(workspace, workbench, artifact) {
                self.faults.push(format!("{} ({}) {why}", artifact.id, artifact.path));
            }
        }
        Ok(())
    }

    fn add_document(
        &mut self,
        workspace: &Workspace,
        workbench: &Utf8Path,
        artifact: &routing::Artifact,
    ) -> Result<(), String> {
        let id = &artifact.id;
        let bytes = read_inside(workbench, &artifact.path)?;
        let receivers = artifact.receivers(&text::decode(&bytes), &workspace.repos)?;
        if receivers.is_empty() {
            self.notes.push(format!(
                "{id} goes nowhere: no target's role takes the type {}.",
                artifact.kind
            ));
        }
        for repo in receivers {
            let path = Utf8Path::new(&repo.name).join(artifact.destination());
            if self.files.insert(path.clone(), bytes.clone()).is_some_and(|other| other != bytes) {
                self.faults
                    .push(format!("{id} and another document would both be {path}. Rename one"));
            }
        }
        Ok(())
    }

    /// Returns the footer for pull requests, if the local steering departs from the shared.
    fn add_steering(&mut self, workspace: &Workspace, workbench: &Utf8Path) -> Option<String> {
        let mut overlays = Vec::new();
        for file in
            ["steering", OVERLAYS].iter().flat_map(|name| fs::files_below(&workbench.join(name)))
        {
            let path = file.strip_prefix(workbench).unwrap_or(&file);
            let bytes = match read_inside(workbench, path) {
                Ok(bytes) => bytes,
                Err(why) => {
                    self.faults.push(format!("{path} {why}"));
                    continue;
                }
            };
            if path.starts_with(OVERLAYS) {
                overlays.push((path.to_owned(), text::decode(&bytes).into_owned()));
            }
            for repo in &workspace.repos {
                self.files.insert(Utf8Path::new(&repo.name).join("ai").join(path), bytes.clone());
            }
        }
        routing::footer(overlays.iter().map(|(path, text)| (path.as_path(), text.as_str())))
    }
}

fn read_inside(workbench: &Utf8Path, path: &Utf8Path) -> Result<Vec<u8>, String> {
    let file = workbench.join(path);
    let real = file.canonicalize_utf8().unwrap_or_else(|_| text::normalize_path(&file));
    if !real.starts_with(workbench) {
        return Err("leaves the workspace. Move the file into it".into());
    }
    std::fs::read(real).map_err(|error| format!("cannot be read: {error}"))
}

fn leaves_its_repo(root: &Utf8Path, path: &Utf8Path) -> bool {
    let repo =
        root.join(path.iter().next().unwrap_or_default()).canonicalize_utf8().unwrap_or_default();
    let nearest = root.join(path).ancestors().skip(1).find_map(|dir| dir.canonicalize_utf8().ok());
    nearest.is_none_or(|dir| !dir.starts_with(repo))
}
