//! The options of the smaller commands.

use crate::agents;
use camino::Utf8PathBuf;
use clap::Args;

use super::{GateArgs, OutputFile};

#[derive(Debug, Default, PartialEq, Args)]
#[command(group = clap::ArgGroup::new("reports").multiple(true))]
pub struct CheckArgs {
    /// Judge these JUnit reports in place of running the tests (repeatable)
    #[arg(long, value_name = "GLOB", num_args = 1.., group = "reports")]
    pub tests_report: Vec<String>,
    /// Judge these coverage reports, merged (repeatable)
    #[arg(long, value_name = "GLOB", num_args = 1.., group = "reports")]
    pub coverage_report: Vec<String>,
    /// Call it unknown unless there are at least this many reports of each kind
    #[arg(long, value_name = "N", requires = "reports")]
    pub expect_reports: Option<usize>,
    /// Use no cached result and no warm server, as with CI=true
    #[arg(long)]
    pub no_cache: bool,
    /// Fail if tests, suppressions or settings were changed to pass, since --since or HEAD
    #[arg(long)]
    pub integrity: bool,
    /// Also write junit, sarif, gitlab, markdown, html or json to a file (repeatable)
    #[arg(long, value_name = "FORMAT=FILE")]
    pub output: Vec<OutputFile>,
    #[command(flatten)]
    pub gates: GateArgs,
}

#[derive(Debug, Args)]
pub struct FixArgs {
    /// Files or folders [default: those that differ from HEAD or have a finding]
    #[arg(value_name = "PATH")]
    pub paths: Vec<Utf8PathBuf>,
    /// Every source file
    #[arg(long, conflicts_with = "paths")]
    pub all: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    pub diff: bool,
    /// Also offer each fix that is not safe, for a yes or no
    #[arg(long = "unsafe", conflicts_with = "diff")]
    pub offer_unsafe: bool,
    /// Take back the last fix
    #[arg(long, conflicts_with_all = ["paths", "all", "diff", "offer_unsafe"])]
    pub undo: bool,
}

#[derive(Debug, Args)]
pub struct EmitArgs {
    /// Such as build.done
    pub topic: String,
    /// What the hat that takes it must know
    #[arg(allow_hyphen_values = true)]
    pub payload: Option<String>,
    /// The payload is JSON
    #[arg(short, long)]
    pub json: bool,
}

#[derive(Debug, Args)]
pub struct ReportArgs {
    /// The page to write
    #[arg(long, value_name = "FILE")]
    pub html: Utf8PathBuf,
    /// Measure now, though there is a loop to report on
    #[arg(long, conflicts_with = "loop_id")]
    pub check: bool,
    #[command(flatten)]
    pub which: WhichLoop,
}

#[derive(Debug, Args)]
pub struct InstallArgs {
    /// `mcp` and `skill` are for an agent that has no hooks [default: every client in use]
    #[arg(value_parser = [agents::names_with_hooks(), vec!["mcp", "skill"]].concat())]
    pub client: Option<String>,
    /// Change the team's settings, which git tracks, in place of your own
    #[arg(long)]
    pub shared: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Debug, Args)]
pub struct StatusArgs {
    /// List every loop, ended ones too
    #[arg(long, conflicts_with = "loop_id")]
    pub all: bool,
    /// Show it again at each change, until it has ended
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub which: WhichLoop,
}

#[derive(Debug, Args)]
#[group(multiple = false)]
pub struct MigrateArgs {
    /// Say what would be brought in, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Say what has been brought in, and what has not
    #[arg(long)]
    pub status: bool,
    /// Put the original files back, byte for byte
    #[arg(long)]
    pub rollback: bool,
}

#[derive(Debug, Default, PartialEq, Args)]
pub struct WhichLoop {
    /// The loop [default: RALPH_LOOP_ID, else the only active one]
    #[arg(long, value_name = "ID", value_parser = loop_id)]
    pub loop_id: Option<String>,
}

fn loop_id(text: &str) -> Result<String, &'static str> {
    let is_name = crate::text::regex!(r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$").is_match(text);
    is_name
        .then(|| text.to_owned())
        .ok_or("an id is a name of letters, digits, `-`, `_` and `.`, never a path")
}
