//! What differs from one agent client to the next.

use super::reply::{HookOutput, Reply};
use super::transcript::EventReader;
use crate::config::catalog::CLIENTS;
use crate::config::hook_config::HookConfig;

pub trait AgentClient: Sync {
    /// Its name for `--client`, `--agent` and `install`, and its key in the catalogs.
    fn name(&self) -> &'static str;

    /// Every hook asks this of every client, so it must not read the catalog.
    fn has_hooks(&self) -> bool {
        true
    }

    /// Returns `None` if it has no hooks.
    fn hook_config(&self) -> Option<&'static HookConfig> {
        CLIENTS.get(self.name())
    }

    /// The variable in which it names the project's folder to a hook.
    fn project_dir_variable(&self) -> Option<&'static str> {
        None
    }

    /// The files that `install` writes besides the hooks, each as its path and its text.
    fn extra_files(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn write_reply(&self, reply: Reply) -> HookOutput {
        reply.into_json()
    }

    /// The variables that it needs to run headless.
    fn headless_variables(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Reads the JSON events that it prints when it runs headless, if it prints any.
    fn event_reader(&self) -> Option<EventReader> {
        None
    }

    /// What it prints for a turn in which a tool prints "output" and the agent then says "done".
    #[cfg(test)]
    fn sample_output(&self) -> Vec<serde_json::Value>;
}
