//! Checks that a shell command from the command line can start, before any round depends on it.

use crate::model::Error;
use crate::project::Context;
use crate::text::regex;

/// A completion criterion that is a sentence could never pass.
pub async fn check_completion(cx: &Context, command: &str) -> Result<(), Error> {
    let Some(program) = unknown_program(cx, command).await else { return Ok(()) };
    Err(Error::usage(
        format!(
            "--completion takes a shell command that exits with 0, such as \"npm test\", \
             and `{program}` was not found"
        ),
        "Install it, or give another command",
    ))
}

pub async fn check_agent_command(cx: &Context, command: &str) -> Result<(), Error> {
    let Some(program) = unknown_program(cx, command).await else { return Ok(()) };
    Err(Error::usage(
        format!("--agent-command takes a shell command, and `{program}` was not found"),
        "Install it, or give another command",
    ))
}

/// The program that a shell command starts with, if the shell would not find it.
async fn unknown_program(cx: &Context, command: &str) -> Option<String> {
    let words = shlex::split(command)
        .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
    let program =
        words.into_iter().find(|word| !regex!(r"^\w+=").is_match(word)).unwrap_or_default();
    // Only a plain word can be looked up. The shell makes sense of anything else when it runs.
    if !regex!(r"^[\w./+,:'-]*$").is_match(&program) {
        return None;
    }
    let lookup = cx.shell("command -v -- \"$1\"").args(["sh", &program]);
    let is_found = !program.is_empty() && lookup.run().await.is_ok_and(|output| output.success());
    if is_found { None } else { Some(program) }
}
