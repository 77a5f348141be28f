//! What `/proc` knows about other processes. Where there is no `/proc`, it knows of none.

use std::collections::BTreeSet;

pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    /// Processor time so far, in clock ticks.
    pub ticks: u64,
}

pub fn is_available() -> bool {
    read(std::process::id() as i32).is_some()
}

/// A process that has not ended.
pub fn read(pid: i32) -> Option<Process> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The program's name comes second, in parentheses, and may hold anything.
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
    if matches!(fields[0], "Z" | "X") {
        return None;
    }
    Some(Process {
        pid,
        parent: number(1)? as i32,
        group: number(2)? as i32,
        ticks: number(11)? + number(12)?,
    })
}

/// The members of a process group, every process with `mark` in its environment, and all their
/// descendants, in whatever group.
pub fn family(group: i32, mark: Option<&str>) -> Vec<Process> {
    let is_marked = |process: &Process, mark: &str| {
        list_of(process.pid, "environ").iter().any(|variable| variable == mark)
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries.filter_map(|entry| read(entry.file_name().to_str()?.parse().ok()?));
    let (mut family, mut others): (Vec<_>, Vec<_>) = all.partition(|process| {
        process.group == group || mark.is_some_and(|mark| is_marked(process, mark))
    });
    loop {
        let pids: BTreeSet<i32> = family.iter().map(|process| process.pid).collect();
        family.extend(others.extract_if(.., |process| pids.contains(&process.parent)));
        if family.len() == pids.len() {
            return family;
        }
    }
}

/// The process that started this one, the one that started that, and so on.
pub fn ancestors() -> impl Iterator<Item = i32> {
    let own = read(std::process::id() as i32);
    std::iter::successors(own, |process| read(process.parent)).map(|process| process.parent)
}

pub fn is_ancestor(pid: i32) -> bool {
    ancestors().any(|ancestor| ancestor == pid)
}

/// The folder that a process works in.
pub fn folder_of(pid: i32) -> Option<std::path::PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// The items of a process's `cmdline` or `environ`.
pub fn list_of(pid: i32, file: &str) -> Vec<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split('\0').map(str::to_owned).collect()
}

/// A bit for each signal that this process ignores, with signal 1 as the lowest.
pub fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}
