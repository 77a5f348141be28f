//! Generates `docs/reference/commands.md` from the definitions of the commands.

use clap::{Arg, Command, CommandFactory};

use super::Cli;

fn arguments_table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let mut rows = String::new();
    for argument in
        arguments.filter(|argument| !argument.is_hide_set() && argument.get_id() != "help")
    {
        let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        let values = argument.get_possible_values();
        if argument.get_action().takes_values() && !values.is_empty() {
            let names: Vec<&str> = values.iter().map(|value| value.get_name()).collect();
            help += &format!(" (one of {})", names.join(", "));
        }
        rows += &format!("| `{argument}` | {} |\n", help.trim().replace('|', "\\|"));
    }
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn sections(parent: &Command, prefix: &str) -> String {
    let mut text = String::new();
    for command in parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set() && command.get_name() != "help")
    {
        let name = format!("{prefix}{}", command.get_name());
        text += &format!("\n## {name}\n\n{}.\n", command.get_about().unwrap());
        for alias in command.get_all_aliases() {
            text += &format!("It is also called `{alias}`.\n");
        }
        text +=
            &arguments_table(command.get_arguments().filter(|argument| !argument.is_global_set()));
        if let Some(examples) = command.get_after_help() {
            text += &format!("\n```text\n{examples}\n```\n");
        }
        text += &sections(command, &format!("{name} "));
    }
    text
}

#[test]
fn the_reference_page_is_current() {
    let mut cli = Cli::command();
    cli.build();
    let global = arguments_table(cli.get_arguments().filter(|argument| argument.is_global_set()));
    let page = format!(
        "# Commands and flags\n\n\
         <!-- Generated from src/args by `UPDATE_GENERATED=1 cargo test --lib`. -->\n\n\
         With no command, moai-loop does what `run` does. These flags go with any command:\n\
         {global}{}",
        sections(&cli, "")
    );
    crate::assert_generated("docs/reference/commands.md", &page);
}

/// The dev profile turns off clap's own checks of the definition, which are slow.
#[test]
fn no_command_has_two_flags_of_one_name() {
    fn check(command: &clap::Command) {
        let mut names: Vec<&str> =
            command.get_arguments().filter_map(clap::Arg::get_long).collect();
        names.sort_unstable();
        assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "{}", command.get_name());
        command.get_subcommands().for_each(check);
    }
    let mut command = <super::Cli as clap::CommandFactory>::command();
    command.build();
    check(&command);
}
