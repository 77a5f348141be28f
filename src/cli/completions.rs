//! The `completions` command.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Cli;
use crate::model::Exit;

pub fn print(shell: Shell) -> Exit {
    // Written straight to a closed pipe, it would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "moai-loop", &mut script);
    // For bash, clap_complete spells a name with a hyphen in two ways, which then never match.
    let script = String::from_utf8_lossy(&script).replace("moai__subcmd__loop", "moai__loop");
    _ = std::io::stdout().write_all(script.as_bytes());
    Exit::Complete
}
