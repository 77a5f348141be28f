//! Copies approved documents and steering into the repositories. One bad document stops it all.

use std::collections::BTreeMap;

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
    let mut report = Report::default();
    let root = &workspace.root;
    let wanted = wanted(workspace, workbench, &mut report.notes)?;
    let mut synced: Synced = crate::store::dispatch::synced(root)?;
    let paths: std::collections::BTreeSet<Utf8PathBuf> =
        wanted.keys().chain(synced.files.keys()).cloned().chain([FOOTER.into()]).collect();
    let mut replaced = Vec::new();
    for path in paths {
        let file = root.join(&path);
        let new = wanted.get(&path);
        let old = fs::if_present(fs_err::read(&file))?;
        let is_edited = path != FOOTER
            && old
                .as_ref()
                .zip(synced.files.get(&path))
                .is_some_and(|(old, known)| Hash::of(old) != *known);
        if old.as_ref() != new && is_edited {
            report.notes.push(format!(
                "{path} was edited there, and is left as it is. Delete it to have it synced."
            ));
            continue;
        }
        if let Some(old) = old
            .as_ref()
            .filter(|old| path != FOOTER && Some(*old) != new && !synced.files.contains_key(&path))
        {
            let kept = Utf8Path::new(".ralph/logs/replaced").join(&path);
            report.notes.push(format!("{path} was there already. That version is kept as {kept}."));
            replaced.push((kept, old.clone()));
        }
        match new {
            _ if old.as_ref() == new => {}
            Some(_) => report.written.push(path.clone()),
            None => report.removed.push(path.clone()),
        }
        synced.files.remove(&path);
        synced.files.extend(new.map(|bytes| (path, Hash::of(bytes))));
    }
    if !is_dry {
        replaced.iter().try_for_each(|(path, bytes)| fs::write_atomic(&root.join(path), bytes))?;
        report
            .written
            .iter()
            .try_for_each(|path| fs::write_atomic(&root.join(path), &wanted[path]))?;
        report.removed.iter().try_for_each(|path| fs_err::remove_file(root.join(path)))?;
        crate::store::dispatch::note_synced(root, &synced)?;
    }
    Ok(report)
}

fn wanted(
    workspace: &Workspace,
    workbench: &Utf8Path,
    notes: &mut Vec<String>,
) -> Result<BTreeMap<Utf8PathBuf, Vec<u8>>, Error> {
    let approved = fs::if_present(fs::read_text(&workbench.join(APPROVED)))?;
    let approved = approved.map(|text| serde_json::from_str::<Approved>(&text)).transpose();
    let approved = approved.map_err(|error| {
        Error::usage(format!("{APPROVED} cannot be read: {error}"), "Repair it")
    })?;
    let artifacts = approved.map_or(Vec::new(), |approved| approved.items);
    let mut faults = Vec::new();
    if !artifacts.is_empty() {
        faults.extend(workspace.repos.iter().filter_map(routing::unknown_role));
    }
    let mut wanted: BTreeMap<Utf8PathBuf, Vec<u8>> = BTreeMap::new();
    for artifact in &artifacts {
        let routed = read_inside(workbench, &artifact.path).and_then(|bytes| {
            Ok((artifact.receivers(&text::decode(&bytes), &workspace.repos)?, bytes))
        });
        let (receivers, bytes) = match routed {
            Ok(routed) => routed,
            Err(why) => {
                faults.push(format!("{} ({}) {why}", artifact.id, artifact.path));
                continue;
            }
        };
        notes.extend(receivers.is_empty().then(|| {
            format!(
                "{} goes nowhere: no target's role takes the type {}.",
                artifact.id, artifact.kind
            )
        }));
        for path in
            receivers.iter().map(|repo| Utf8Path::new(&repo.name).join(artifact.destination()))
        {
            if wanted.insert(path.clone(), bytes.clone()).is_some_and(|other| other != bytes) {
                faults.push(format!(
                    "{} and another document would both be {path}. Rename one",
                    artifact.id
                ));
            }
        }
    }
    let mut overlays = Vec::new();
    for file in
        ["steering", OVERLAYS].iter().flat_map(|name| fs::files_below(&workbench.join(name)))
    {
        let path = file.strip_prefix(workbench).unwrap_or(&file);
        match read_inside(workbench, path) {
            Ok(bytes) => {
                overlays.extend(
                    path.starts_with(OVERLAYS)
                        .then(|| (path.to_owned(), text::decode(&bytes).into_owned())),
                );
                wanted.extend(
                    workspace.repos.iter().map(|repo| {
                        (Utf8Path::new(&repo.name).join("ai").join(path), bytes.clone())
                    }),
                );
            }
            Err(why) => faults.push(format!("{path} {why}")),
        }
    }
    for name in workspace.names().iter().filter(|name| !workspace.is_cloned(name)) {
        notes.push(format!("{name} is not cloned, and was skipped."));
        wanted.retain(|path, _| !path.starts_with(name));
    }
    let escapes = wanted.keys().filter(|path| leaves_its_repo(&workspace.root, path));
    faults.extend(
        escapes
            .take(1)
            .map(|path| format!("{path} leaves its repository, by way of a link. Remove the link")),
    );
    if !faults.is_empty() {
        return Err(Error::configuration(
            "nothing was synced",
            format!("Mend these, and sync again:\n- {}", faults.join("\n- ")),
        ));
    }
    let footer =
        routing::footer(overlays.iter().map(|(path, text)| (path.as_path(), text.as_str())));
    wanted.extend(footer.map(|footer| (FOOTER.into(), footer.into_bytes())));
    Ok(wanted)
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
