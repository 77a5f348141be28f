//! One process for each project, which keeps its servers warm. It only saves time: without it, or
//! if it dies, a command does the same work itself.

mod client;
mod frozen;
mod protocol;
mod server;

pub use client::{Answer, DaemonMeasurer, Start, status, stop};
pub use protocol::Status;
pub use server::serve;
