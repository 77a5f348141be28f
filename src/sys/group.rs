use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::process::Child;

use super::procfs;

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

    /// SIGTERM comes first, so that a runner such as nextest can end the groups that it made.
    pub fn end(&mut self) {
        let Some(leader) = self.leader.take() else { return };
        _ = self.watchdog.as_mut().map(Child::start_kill);
        if self.mark.is_none() && test_kill_process_group(leader).is_err() {
            return;
        }
        let family = procfs::family(leader.as_raw_pid(), self.mark.as_deref());
        let send = |signal| {
            _ = kill_process_group(leader, signal);
            let strays = family.iter().filter(|process| process.group != leader.as_raw_pid());
            for pid in strays.filter_map(|process| Pid::from_raw(process.pid)) {
                _ = kill_process(pid, signal);
            }
        };
        for signal in [Signal::TERM, Signal::KILL] {
            send(signal);
            // Nothing signals the end of a process that is not our child, so the grace is polled.
            let deadline = Instant::now() + GRACE;
            while Instant::now() < deadline && self.is_alive(leader, &family) {
                std::thread::sleep(GRACE_STEP);
            }
        }
    }

    fn is_alive(&mut self, leader: Pid, family: &[procfs::Process]) -> bool {
        _ = self.child.try_wait();
        if procfs::is_available() {
            family.iter().any(|process| procfs::read(process.pid).is_some())
        } else {
            test_kill_process_group(leader).is_ok()
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}
