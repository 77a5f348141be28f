//! A child process and everything that it starts.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::process::Child;

use super::procfs;

/// SIGTERM comes first, so that a runner such as nextest can end the groups that it made.
const SIGNALS: [Signal; 2] = [Signal::TERM, Signal::KILL];
const GRACE: Duration = Duration::from_secs(1);
const GRACE_STEP: Duration = Duration::from_millis(2);

/// A child that leads a process group. Dropping it ends the group and whatever the group started.
pub struct Group {
    pub child: Child,
    leader: Option<Pid>,
    /// `NAME=value` in the environment of all that it starts, which finds those that left it.
    pub mark: Option<String>,
    /// Ends the group if this process is killed outright.
    pub watchdog: Option<Child>,
}

impl Group {
    pub fn new(child: Child) -> Self {
        let leader = child.id().and_then(|id| Pid::from_raw(id as i32));
        Self { leader, child, mark: None, watchdog: None }
    }

    /// The processor time that the group has used, where the system tells.
    pub fn ticks(&self) -> u64 {
        let family = self.leader.into_iter().flat_map(|pid| procfs::family(pid.as_raw_pid(), None));
        family.map(|process| process.ticks).sum()
    }

    /// Ends the group. Other tasks go on while it waits.
    pub async fn shut_down(&mut self) {
        let Some(family) = self.family() else { return };
        for signal in SIGNALS {
            let deadline = self.send(signal, &family);
            while self.should_wait(&family, deadline) {
                tokio::time::sleep(GRACE_STEP).await;
            }
        }
        self.leader = None;
    }

    /// Ends the group, and blocks the thread while it waits.
    pub fn end(&mut self) {
        let Some(family) = self.family() else { return };
        for signal in SIGNALS {
            let deadline = self.send(signal, &family);
            while self.should_wait(&family, deadline) {
                std::thread::sleep(GRACE_STEP);
            }
        }
        self.leader = None;
    }

    /// The processes to end. Returns `None` if the group has ended already.
    fn family(&mut self) -> Option<Vec<procfs::Process>> {
        let leader = self.leader?;
        if let Some(watchdog) = &mut self.watchdog {
            _ = watchdog.start_kill();
        }
        if self.mark.is_none() && test_kill_process_group(leader).is_err() {
            self.leader = None;
            return None;
        }
        Some(procfs::family(leader.as_raw_pid(), self.mark.as_deref()))
    }

    /// Returns the time by which the processes should have ended.
    fn send(&self, signal: Signal, family: &[procfs::Process]) -> Instant {
        if let Some(leader) = self.leader {
            _ = kill_process_group(leader, signal);
            let outside_group =
                family.iter().filter(|process| process.group != leader.as_raw_pid());
            for pid in outside_group.filter_map(|process| Pid::from_raw(process.pid)) {
                _ = kill_process(pid, signal);
            }
        }
        Instant::now() + GRACE
    }

    /// Nothing signals the end of a process that is not our own child, so this has to be polled.
    fn should_wait(&mut self, family: &[procfs::Process], deadline: Instant) -> bool {
        _ = self.child.try_wait();
        let is_alive = if procfs::is_available() {
            family.iter().any(|process| procfs::read(process.pid).is_some())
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
