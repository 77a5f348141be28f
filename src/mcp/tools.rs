//! The tools and their arguments. No argument can approve a change, or turn a gate off or down.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::model::Error;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Check(Check),
    Diagnostics(Diagnostics),
    StartLoop(StartLoop),
    NextRound(NextRound),
    Status(Status),
    Fix(Fix),
    Justify(Reason),
    Blocked(Reason),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Check {
    /// Also hold the tests to the coverage threshold.
    pub include_coverage: bool,
    /// Needed only if several loops are active.
    pub loop_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Diagnostics {
    /// Paths from the project's root, or absolute ones.
    pub files: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct StartLoop {
    /// What the user asked for. A loop with a task does not complete until a file has changed.
    pub task: Option<String>,
    /// The most rounds to play, if the user wants fewer than the project allows.
    pub max_iterations: Option<u32>,
    /// Apply safe fixes in each round.
    pub auto_fix: bool,
    /// Also hold the tests to the coverage threshold.
    pub include_coverage: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct NextRound {
    /// Any tag that the guidance asked for, such as <unchanged>why</unchanged>.
    pub message: String,
    /// Needed only if several loops are active.
    pub loop_id: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Status {
    /// The loop to show, if not the latest.
    pub loop_id: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Fix {
    /// The files and folders to fix, if not just the changed files.
    pub paths: Vec<String>,
    /// Return the diff, and write nothing.
    pub preview: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Reason {
    /// One or two sentences, for a person to read.
    pub reason: String,
    /// Needed only if several loops are active.
    pub loop_id: Option<String>,
}

impl Call {
    pub fn read(tool: &str, arguments: JsonObject) -> Result<Self, Error> {
        serde_json::from_value(json!({tool: arguments})).map_err(|error| {
            Error::usage(
                format!("`{tool}` cannot take these arguments: {error}"),
                "Follow its input schema",
            )
        })
    }
}

pub fn all() -> Vec<Tool> {
    vec![
        tool::<Check>(
            "check",
            "Run the project's checkers and tests once, and list what is wrong. It uses up no round of a loop. \
             Only the verdict `pass` means that all is well.",
        ),
        tool::<Diagnostics>(
            "diagnostics",
            "List the errors and warnings in these files as they are on disk now. It is fast, and runs no test.",
        ),
        tool::<StartLoop>(
            "start_loop",
            "Start a loop and play its first round. Call it before you change anything, since it records the \
             tests and settings that the work is held to.",
        ),
        tool::<NextRound>(
            "next_round",
            "Have your work measured, when you think that it is done. It says COMPLETE, or lists what is left.",
        ),
        tool::<Status>("status", "Show where the loop stands, without measuring.")
            .annotate(ToolAnnotations::new().read_only(true)),
        tool::<Fix>(
            "fix",
            "Apply the safe fixes of the project's own tools. A fix that does harm is taken back.",
        ),
        tool::<Reason>(
            "justify",
            "Say why the task calls for a change to a test or a gate. A person then decides; this approves nothing.",
        ),
        tool::<Reason>(
            "blocked",
            "End the loop without completing it, because it cannot be finished honestly.",
        ),
    ]
}

/// A tool that only measures still runs the project's code, so it is not marked as read-only.
fn tool<Arguments: JsonSchema + 'static>(name: &'static str, description: &'static str) -> Tool {
    Tool::new(name, description, JsonObject::new())
        .with_input_schema::<Arguments>()
        .annotate(ToolAnnotations::new().read_only(false).destructive(false))
}
