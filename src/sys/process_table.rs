//! What the system knows about other processes. A sandbox may hide all of them, even this one.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::{getpgid, getppid};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// A process that has not ended.
pub struct Process {
    pub pid: i32,
    pub parent: Option<i32>,
    pub group: Option<i32>,
    pub processor_time: Duration,
    /// These three are empty unless they were asked for.
    pub words: Vec<String>,
    pub variables: Vec<String>,
    pub folder: Option<PathBuf>,
}

pub fn is_available() -> bool {
    read(std::process::id() as i32).is_some()
}

pub fn read(pid: i32) -> Option<Process> {
    read_with(pid, basics())
}

/// The process with its command line, its variables and the folder that it works in.
pub fn read_in_detail(pid: i32) -> Option<Process> {
    let always = UpdateKind::Always;
    read_with(pid, basics().with_cmd(always).with_environ(always).with_cwd(always))
}

/// The members of a process group, every process with `mark` in its environment, and all their
/// descendants, in whatever group.
pub fn family(group: i32, mark: Option<&str>) -> Vec<Process> {
    let variables = if mark.is_some() { UpdateKind::Always } else { UpdateKind::Never };
    let mut others = list(ProcessesToUpdate::All, basics().with_environ(variables));
    let is_member = |process: &mut Process| {
        process.group == Some(group)
            || process.variables.iter().any(|variable| Some(variable.as_str()) == mark)
    };
    let mut family: Vec<Process> = others.extract_if(.., is_member).collect();
    loop {
        let pids: BTreeSet<i32> = family.iter().map(|process| process.pid).collect();
        let is_child =
            |process: &mut Process| process.parent.is_some_and(|pid| pids.contains(&pid));
        family.extend(others.extract_if(.., is_child));
        if family.len() == pids.len() {
            return family;
        }
    }
}

/// The process that started this one, the one that started that, and so on.
pub fn ancestors() -> impl Iterator<Item = i32> {
    std::iter::successors(Some(getppid().as_raw()), |pid| read(*pid)?.parent)
}

pub fn is_ancestor(pid: i32) -> bool {
    ancestors().any(|ancestor| ancestor == pid)
}

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks().with_cpu()
}

fn read_with(pid: i32, wanted: ProcessRefreshKind) -> Option<Process> {
    list(ProcessesToUpdate::Some(&[Pid::from_u32(pid as u32)]), wanted).pop()
}

fn list(which: ProcessesToUpdate, wanted: ProcessRefreshKind) -> Vec<Process> {
    // A `System` is never reused: on macOS, a second look can take a waiting process for a dead one.
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(which, false, wanted);
    let texts = |words: &[OsString]| -> Vec<String> {
        words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    };
    let mut processes = Vec::new();
    for (pid, process) in system.processes() {
        if matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead) {
            continue;
        }
        let pid = pid.as_u32() as i32;
        processes.push(Process {
            pid,
            parent: process.parent().map(|parent| parent.as_u32() as i32),
            group: getpgid(Some(nix::unistd::Pid::from_raw(pid))).ok().map(|group| group.as_raw()),
            processor_time: Duration::from_millis(process.accumulated_cpu_time()),
            words: texts(process.cmd()),
            variables: texts(process.environ()),
            folder: process.cwd().map(Path::to_owned),
        });
    }
    processes
}
