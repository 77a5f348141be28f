//! Stops a piece of work when the process is asked to end.

use tokio::signal::unix::{SignalKind, signal};

/// Runs `work` unless Ctrl-C, SIGTERM or a hang-up comes first. Dropping the work is what ends its
/// processes and takes back its unproven fixes.
pub async fn unless_interrupted<T>(work: impl Future<Output = T>) -> Option<T> {
    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    if !ignores_hang_ups() {
        kinds.push(SignalKind::hangup());
    }
    let mut signals: Vec<_> = kinds.into_iter().filter_map(|kind| signal(kind).ok()).collect();
    let interrupted = std::future::poll_fn(|context| {
        if signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            std::task::Poll::Ready(())
        } else {
            std::task::Poll::Pending
        }
    });
    tokio::select! {
        biased;
        () = interrupted => None,
        result = work => Some(result),
    }
}

/// Whether this process was started by `nohup` or the like.
fn ignores_hang_ups() -> bool {
    const HANG_UP: u64 = 1;
    if let Some(ignored) = ignored_signals_on_linux() {
        return ignored & HANG_UP != 0;
    }
    // A child inherits the setting, so a shell that survives its own hang-up shows it.
    let probe = std::process::Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).output();
    probe.is_ok_and(|output| output.status.success())
}

/// A bit for each signal, with signal 1 as the lowest. Reading it saves starting a shell.
fn ignored_signals_on_linux() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}
