//! What a loop was asked to do.

use camino::Utf8PathBuf;

use crate::config::Settings;
use crate::config::lifecycle::Hook;
use crate::model::{Imported, Policy, ToolSettings};

/// This is fixed when the loop starts. Resuming may tighten it, and a person's approval may change
/// it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopSpec {
    pub task: Task,
    /// 0 means no limit.
    pub max_iterations: u32,
    pub auto_fix: bool,
    /// Whether the Stop hook plays this loop's rounds.
    pub stop_hook: bool,
    pub policy: Policy,
    pub tool_settings: ToolSettings,
    /// The gates as the configuration had them, before any flag. A later edit of the file is
    /// compared with these.
    pub configured_policy: Policy,
    /// The file that `--config` named.
    pub config_file: Option<Utf8PathBuf>,
    pub worktree: Option<Worktree>,
    /// Whether `dispatch` started the loop. Such a loop does not count toward the limit on active
    /// loops.
    pub is_dispatched: bool,
    /// Set for a loop that was brought in from another tool.
    pub imported: Option<Imported>,
    /// The shell command that is told when the loop needs a person.
    pub notify: Option<String>,
    pub hooks: Vec<Hook>,
}

impl LoopSpec {
    pub fn from_settings(settings: &Settings) -> Self {
        Self {
            max_iterations: settings.max_iterations,
            auto_fix: settings.auto_fix,
            stop_hook: settings.stop_hook,
            notify: settings.notify.clone(),
            hooks: settings.hooks.clone(),
            policy: settings.policy.clone(),
            tool_settings: settings.tool_settings.clone(),
            configured_policy: settings.policy.clone(),
            ..Self::default()
        }
    }
}

/// What a loop asks for beyond its gates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub prompt: Option<String>,
    /// With its white space collapsed.
    pub promise: Option<String>,
    /// Whether nothing is measured at all.
    pub is_ungated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Worktree {
    pub checkout: Utf8PathBuf,
    /// The project's folder in it.
    pub root: Utf8PathBuf,
    pub branch: String,
    /// The commit that the branch starts from.
    pub base: String,
    /// Whether the agent made it, and the loop only followed. moai-loop never makes or removes such a one.
    pub is_adopted: bool,
}
