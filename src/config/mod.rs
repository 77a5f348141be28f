//! `ralph.yaml`, and the tables that are embedded from `config/`.

pub mod backend;
pub mod catalog;
pub mod claims;
mod driving;
mod hat_warnings;
pub mod hats;
pub mod hook_config;
mod keys;
pub mod lifecycle;
mod overrides;
mod own_tools;
#[cfg(test)]
mod schema;
mod settings;
mod store;
mod values;
mod yaml;

pub use driving::{Driving, Limits};
pub use overrides::{GateFlags, narrowings};
pub use settings::{EditHook, Settings, preset};
pub use values::amount;
pub use yaml::{ConfigFile, Place, read as read_yaml, read_documents};

/// Where a project's configuration may be, from its root.
pub const FILES: [&str; 3] = [".moai/config/sections/ralph.yaml", "ralph.yaml", "ralph.yml"];
/// Claude Code's list of language servers.
pub const LSP_FILE: &str = ".lsp.json";

/// Every file that settings are read from, unless one is named.
pub fn sources() -> impl Iterator<Item = &'static str> {
    FILES.into_iter().chain([LSP_FILE])
}
