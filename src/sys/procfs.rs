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
        let environment = std::fs::read(format!("/proc/{}/environ", process.pid));
        environment
            .is_ok_and(|vars| vars.split(|byte| *byte == 0).any(|var| var == mark.as_bytes()))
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

/// Whether `pid` started this process, directly or not.
pub fn is_ancestor(pid: i32) -> bool {
    std::iter::successors(read(std::process::id() as i32), |process| read(process.parent))
        .any(|process| process.parent == pid)
}

/// A bit for each signal that this process ignores, with signal 1 as the lowest.
pub fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}
