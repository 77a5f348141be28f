//! The terminal that this process was started from.

use std::io::IsTerminal;

use rustix::process::{Pid, WaitId, WaitIdOptions, getpgrp, waitid};

/// Whether a person is looking at this process's output, and what they type comes to it.
pub fn is_in_foreground() -> bool {
    let stderr = std::io::stderr();
    stderr.is_terminal() && rustix::termios::tcgetpgrp(stderr).is_ok_and(|group| group == getpgrp())
}

/// Returns once a child has been stopped, as it is when it uses the terminal from the background.
pub async fn wait_until_stopped(child: Pid) {
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    while !matches!(waitid(WaitId::Pid(child), options), Ok(Some(_))) {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
}
