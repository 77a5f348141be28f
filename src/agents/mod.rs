pub mod process;
pub mod transcript;

pub use process::{AgentInvocation, is_installed, run};
