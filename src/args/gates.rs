//! The flags that `run` and `check` share.

use clap::Args;

use super::lookup;
use crate::app;
use crate::config::GateFlags;
use crate::model::{Allowance, Error};
use crate::project::Context;

#[derive(Clone, Debug, Default, PartialEq, Args)]
#[command(next_help_heading = "Gates")]
pub struct GateArgs {
    /// Turn the warnings gate off and hide warnings; tests still run
    #[arg(long)]
    errors_only: bool,
    /// Turn the coverage gate on, at 85% unless ralph.yaml sets a threshold
    #[arg(long)]
    include_coverage: bool,
    /// Turn the mutation gate on: the tests must notice changes to the changed lines
    #[arg(long)]
    include_mutation: bool,
    /// One more gate: this shell command must exit with 0 (repeatable)
    #[arg(long, value_name = "CMD")]
    completion: Vec<String>,
    /// Judge only these gates: errors, warnings, tests, coverage, or a command's
    #[arg(long, value_name = "GATE,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Count only what is new since the merge base with this revision
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Permit test-changes, suppressions, config-changes, hollow-code, old-failures, no-change or missing-tests
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    allow: Vec<Allowance>,
}

impl GateArgs {
    /// Looks up the commands and the revision that the flags name.
    pub async fn resolve(self, cx: &Context) -> Result<GateFlags, Error> {
        let Self {
            errors_only,
            include_coverage,
            include_mutation,
            completion,
            only,
            since,
            allow,
        } = self;
        if !allow.is_empty() && (cx.is_agent_shell || cx.inherited().is_agent) {
            return Err(Error::for_people("--allow"));
        }
        for command in &completion {
            lookup::check_completion(cx, command).await?;
        }
        let since = match since {
            Some(name) => Some(app::find_base(cx, &name).await?),
            None => None,
        };
        Ok(GateFlags {
            errors_only,
            include_coverage,
            include_mutation,
            completion,
            only,
            since,
            allow,
            integrity: false,
        })
    }
}
