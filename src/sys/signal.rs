//! Stops a piece of work when the process is asked to end.

use tokio::signal::unix::{SignalKind, signal};

/// Runs `work` unless Ctrl-C, SIGTERM or a hang-up comes first. Dropping the work is what ends its
/// processes and takes back its unproven fixes.
pub async fn unless_interrupted<T>(work: impl Future<Output = T>) -> Option<T> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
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
