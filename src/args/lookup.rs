//! Checks that a shell command from the command line can start, before any round depends on it.

use crate::model::Error;
use crate::project::Context;
use crate::syntax::shell;
use crate::text::regex;

/// A completion criterion that is a sentence could never pass.
pub async fn check_completion(cx: &Context, command: &str) -> Result<(), Error> {
    let Some(program) = unknown_program(cx, command).await else {
        let Some(start) = command_in_sentence(command) else { return Ok(()) };
        return Err(Error::usage(
            format!(
                "--completion takes a shell command, and `{command}` is a sentence that begins with one"
            ),
            format!("Pass --completion \"{start}\""),
        ));
    };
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
    // The loop puts this one on its agent's PATH.
    if program == "ralph" {
        return Ok(());
    }
    Err(Error::usage(
        format!("--agent-command takes a shell command, and `{program}` was not found"),
        "Install it, or give another command",
    ))
}

/// The program that a shell command starts with, if the shell would not find it.
async fn unknown_program(cx: &Context, command: &str) -> Option<String> {
    let starts_with_assignment = regex!(r"^\s*\w+=").is_match(command);
    let program = if starts_with_assignment {
        // What is assigned may hold spaces and commands of its own, and nothing need follow it.
        let mut commands =
            shell::commands(command).into_iter().filter(|found| !found.is_substituted);
        commands.find_map(|found| found.words.into_iter().next())?
    } else {
        let words = shlex::split(command);
        words
            .map_or(command.split_whitespace().next().map(String::from), |words| {
                words.into_iter().next()
            })
            .unwrap_or_default()
    };
    // Only a plain word can be looked up. The shell makes sense of anything else when it runs.
    if !regex!(r"^[\w./+,:'-]*$").is_match(&program) {
        return None;
    }
    let lookup = cx.shell("command -v -- \"$1\"").args(["sh", &program]);
    let is_found = !program.is_empty() && lookup.run().await.is_ok_and(|output| output.success());
    if is_found { None } else { Some(program) }
}

/// The `npm test` of "npm test passes".
fn command_in_sentence(text: &str) -> Option<&str> {
    let sentence = regex!(
        r"(?ix) ^ ([\w./:@=\ -]+?) \ ( passes | succeeds | (must|should)\ (pass|succeed) | (is|are)\ (green|clean)
        | (exits|returns)\ (with\ )?(code\ )?0 | (has|shows|reports)\ no\ \w+ ) (\ [a-z]+)* \.? $"
    );
    let start = sentence.captures(text.trim())?.get(1)?.as_str();
    // These take any word for an argument, and so does a flag.
    let takes_words = regex!(r"^(echo|printf|[er]?grep|rg|test|cat|ls|cd)\b| -\w$").is_match(start);
    (!takes_words).then_some(start)
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("npm test passes", Some("npm test"))]
    #[case("cargo clippy reports no warnings at all.", Some("cargo clippy"))]
    #[case("pytest exits with code 0", Some("pytest"))]
    #[case("pytest -k passes", None)]
    #[case("grep -q passes log", None)]
    #[case("make 'passes'", None)]
    #[case("./check | grep passes", None)]
    fn a_sentence_is_told_from_a_command(#[case] text: &str, #[case] expected: Option<&str>) {
        assert_eq!(super::command_in_sentence(text), expected);
    }
}
