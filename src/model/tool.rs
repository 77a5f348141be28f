//! The description of a checker or a fixer.

use std::collections::BTreeMap;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An entry of `config/tools.yaml`, which explains the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSpec {
    pub server: Option<DoneSignal>,

    pub command: Vec<String>,
    pub configured_by: Vec<String>,
    pub stands_in_for: Option<String>,
    pub only_if_configured: bool,
    pub replaces: Vec<String>,
    pub optional: bool,
    pub in_members: bool,
    /// For a tool that a project adds: each extension that it checks, with its language id.
    pub extensions: BTreeMap<String, String>,
    pub options: Value,
    pub settings: Value,
    pub success_text: Option<String>,
    pub version: Vec<String>,

    pub log_errors: bool,
    pub harmless: Vec<String>,
    pub unconfigured: Option<Unconfigured>,
    pub install: String,
    pub needs_dependencies: bool,
    pub sort_action: Option<String>,
    pub formats: bool,
    pub format_command: Vec<String>,
    pub changed_status: Option<i32>,
    pub unused_action: Option<String>,
    pub sort_command: Vec<String>,
    pub hints: bool,
    pub runs_as: Option<String>,
    pub default_args: Vec<String>,
    pub warnings_fail: bool,
    pub strict_flags: Vec<String>,
    pub components: Vec<String>,
    pub lowest_version: Option<String>,
    pub waits_for_settings: bool,
}

impl ToolSpec {
    /// Whether the tool is a linter or a checker that can be measured, and not only a fixer.
    pub fn is_checker(&self) -> bool {
        !self.command.is_empty()
    }

    pub fn language_id(&self, path: &Utf8Path) -> Option<&str> {
        self.extensions.get(path.extension()?).map(String::as_str)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DoneSignal {
    Pull,
    Tsserver,
    Gopls,
    RustAnalyzer,
    /// The best that the server turns out to offer.
    Strongest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unconfigured {
    pub beside: Value,
    pub alone: Value,
}
