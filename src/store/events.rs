//! `.ralph/events-*.jsonl`, which agents append to and a loop's driver reads.

use std::io::{self, Read, Seek, SeekFrom, Write};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::confine;
use crate::formats::events;
use crate::model::HatEvent;
use crate::sys::env::Env;
use crate::sys::git::Git;
use crate::sys::{self, fs};

pub use crate::formats::events::Author;

const FOLDER: &str = ".ralph";
/// Names the newest events file.
const MARKER: &str = ".ralph/current-events";
const PATTERNS: [&str; 2] = ["events-*.jsonl", "current-events"];
const MOST_BYTES: u64 = 16 << 20;

/// Starts a new file, out of git's sight, and returns its path from the root.
pub async fn start(env: &Env, root: &Utf8Path) -> io::Result<Utf8PathBuf> {
    hide(env, root).await?;
    let mut time = sys::now();
    loop {
        let path =
            Utf8PathBuf::from(time.strftime(".ralph/events-%Y%m%d-%H%M%S.jsonl").to_string());
        match fs_err::File::create_new(root.join(&path)) {
            Ok(_) => return make_current(root, &path).map(|()| path),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                time += jiff::SignedDuration::from_secs(1)
            }
            Err(error) => return Err(error),
        }
    }
}

pub fn make_current(root: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    fs::write_atomic(&root.join(MARKER), path.as_str().as_bytes())
}

pub fn current(root: &Utf8Path) -> Option<Utf8PathBuf> {
    let marker = fs::read_text(&root.join(MARKER)).ok()?;
    let path = Utf8Path::new(marker.lines().next()?.trim());
    let file = root.join(path);
    let is_own = confine::is_inside(path)
        && path.starts_with(FOLDER)
        && !fs::is_behind_link(root, path)
        && !file.is_symlink();
    is_own.then_some(file)
}

/// The folder also holds files that people commit, so an ignore file of theirs is not touched.
async fn hide(env: &Env, root: &Utf8Path) -> io::Result<()> {
    let own = root.join(FOLDER).join(".gitignore");
    match fs::if_present(fs::read_text(&own))? {
        None => {
            fs::write_atomic(&own, format!("/{}\n/.gitignore\n", PATTERNS.join("\n/")).as_bytes())
        }
        Some(text) if PATTERNS.iter().all(|pattern| text.contains(pattern)) => Ok(()),
        Some(_) => {
            let Some((file, prefix)) = Git::new(env, root).personal_ignore_file().await else {
                return Ok(());
            };
            let known = fs::if_present(fs::read_text(&file))?.unwrap_or_default();
            let lines = PATTERNS.map(|pattern| format!("\n/{prefix}{FOLDER}/{pattern}\n"));
            let missing: String = lines.into_iter().filter(|line| !known.contains(line)).collect();
            fs::write_atomic(&file, (known + &missing).as_bytes())
        }
    }
}

pub fn append(file: &Utf8Path, topic: &str, payload: Value, author: Author) -> io::Result<()> {
    // A confined agent could point the file at one that it may not write itself.
    if author == Author::Loop
        && (file.is_symlink() || file.with_file_name("").components().as_path().is_symlink())
    {
        return Ok(());
    }
    fs_err::create_dir_all(file.with_file_name(""))?;
    let opened = fs_err::OpenOptions::new().read(true).append(true).create(true).open(file)?;
    let mut file = std::fs::File::from(opened);
    file.lock()?;
    // Another writer may have left its line open.
    let mut last = *b"\n";
    _ = file.seek(SeekFrom::End(-1)).and_then(|_| file.read(&mut last));
    let lead = if last == *b"\n" { "" } else { "\n" };
    file.write_all((lead.to_owned() + &events::line(topic, payload, sys::now(), author)).as_bytes())
}

/// The events after `offset`, which moves past them. A file that was cut short is read again.
pub fn read_from(file: &Utf8Path, offset: &mut u64) -> io::Result<Vec<HatEvent>> {
    let Some(opened) = fs::if_present(fs_err::File::open(file))? else {
        *offset = 0;
        return Ok(Vec::new());
    };
    let mut file = std::fs::File::from(opened);
    let mut bytes = Vec::new();
    file.lock_shared()?;
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(if *offset > length { 0 } else { *offset }))?;
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    *offset = length;
    Ok(events::from_lines(&String::from_utf8_lossy(&bytes)))
}
