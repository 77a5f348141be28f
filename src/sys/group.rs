//! A child process and everything that it starts.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::process::Child;

use super::process_table;

/// How a group is ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shutdown {
    /// SIGTERM comes first, so that a runner such as nextest can end the groups that it made.
    Prompt,
    /// As Ctrl-C would, and with time to tidy up. A git hook may have to put a stash back.
    Patient,
    /// The same for processes that share the terminal. They may have had a Ctrl-C already, and a
    /// second one would cut their tidying short.
    PatientAtTerminal,
}

impl Shutdown {
    /// Each signal, with how long to wait after it. SIGCONT does nothing to a running process.
    fn steps(self) -> Vec<(Signal, Duration)> {
        let mut steps = match self {
            Self::Prompt => Vec::new(),
            Self::Patient => vec![(Signal::INT, Duration::ZERO), (Signal::CONT, TIME_TO_TIDY)],
            Self::PatientAtTerminal => vec![(Signal::CONT, 3 * GRACE), (Signal::INT, TIME_TO_TIDY)],
        };
        steps.extend([(Signal::TERM, GRACE), (Signal::KILL, GRACE)]);
        steps
    }
}

const TIME_TO_TIDY: Duration = Duration::from_secs(10);
const GRACE: Duration = Duration::from_secs(1);
const GRACE_STEP: Duration = Duration::from_millis(2);

/// A child that leads a process group. Dropping it ends the group and whatever the group started.
pub struct Group {
    pub child: Child,
    pub leader: Option<Pid>,
    pub shutdown: Shutdown,
    /// `NAME=value` in the environment of all that it starts, which finds those that left it.
    pub mark: Option<String>,
    /// Ends the group if this process is killed outright.
    pub watchdog: Option<Child>,
}

impl Group {
    pub fn new(child: Child) -> Self {
        let leader = child.id().and_then(|id| Pid::from_raw(id as i32));
        Self { leader, child, shutdown: Shutdown::Prompt, mark: None, watchdog: None }
    }

    /// The processor time that the group has used. It is `None` if the system does not tell.
    pub fn processor_time(&self) -> Option<Duration> {
        let family = process_table::family(self.leader?.as_raw_pid(), None);
        family.iter().map(|process| process.processor_time).reduce(|sum, time| sum + time)
    }

    /// Waits for the child to exit. It fails with `WouldBlock` if the child waits for the terminal,
    /// which it cannot have.
    pub async fn wait(&mut self) -> std::io::Result<std::process::ExitStatus> {
        let (Shutdown::Patient, Some(leader)) = (self.shutdown, self.leader) else {
            return self.child.wait().await;
        };
        tokio::select! {
            status = self.child.wait() => status,
            () = super::terminal::wait_until_stopped(leader) => Err(std::io::ErrorKind::WouldBlock.into()),
        }
    }

    /// Ends the group. Other tasks go on while it waits.
    pub async fn shut_down(&mut self) {
        let Some(family) = self.family() else { return };
        for (signal, grace) in self.shutdown.steps() {
            self.send(signal, &family);
            let deadline = Instant::now() + grace;
            while self.should_wait(&family, deadline) {
                tokio::time::sleep(GRACE_STEP).await;
            }
        }
        self.leader = None;
    }

    /// Ends the group, and blocks the thread while it waits.
    pub fn end(&mut self) {
        let Some(family) = self.family() else { return };
        for (signal, grace) in self.shutdown.steps() {
            self.send(signal, &family);
            let deadline = Instant::now() + grace;
            while self.should_wait(&family, deadline) {
                std::thread::sleep(GRACE_STEP);
            }
        }
        self.leader = None;
    }

    /// The processes to end. Returns `None` if the group has ended already.
    fn family(&mut self) -> Option<Vec<process_table::Process>> {
        let leader = self.leader?;
        if let Some(watchdog) = &mut self.watchdog {
            _ = watchdog.start_kill();
        }
        if self.mark.is_none() && test_kill_process_group(leader).is_err() {
            self.leader = None;
            return None;
        }
        Some(process_table::family(leader.as_raw_pid(), self.mark.as_deref()))
    }

    fn send(&self, signal: Signal, family: &[process_table::Process]) {
        let Some(leader) = self.leader else { return };
        _ = kill_process_group(leader, signal);
        let outside_group =
            family.iter().filter(|process| process.group != Some(leader.as_raw_pid()));
        for pid in outside_group.filter_map(|process| Pid::from_raw(process.pid)) {
            _ = kill_process(pid, signal);
        }
        // Such a child leads no group, and with no process table it is the only process that is known.
        if self.shutdown == Shutdown::PatientAtTerminal
            && !process_table::is_available()
            && self.child.id().is_some()
        {
            _ = kill_process(leader, signal);
        }
    }

    /// Nothing signals the end of a process that is not our own child, so this has to be polled.
    fn should_wait(&mut self, family: &[process_table::Process], deadline: Instant) -> bool {
        _ = self.child.try_wait();
        let is_alive = if process_table::is_available() {
            family.iter().any(|process| process_table::read(process.pid).is_some())
        } else {
            self.leader.is_some_and(|leader| test_kill_process_group(leader).is_ok())
        };
        is_alive && Instant::now() < deadline
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}

/// Kills a process that is no child of this one, with everything that it has started.
pub fn kill_family(pid: i32) {
    let family = process_table::family(pid, None).into_iter().map(|process| process.pid);
    for pid in family.chain([pid]).filter_map(Pid::from_raw) {
        _ = kill_process(pid, Signal::KILL);
    }
}
