pub mod process;
pub mod transcript;

pub use process::{AgentInvocation, check_installed, run};
