//! Generates `docs/reference/commands.md` and the man page from the definitions of the commands.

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

/// clap_mangen has a page for each command. These are their options, as sections of one page.
fn man_sections(parent: &Command, prefix: &str) -> String {
    let mut text = String::new();
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{prefix}{}", command.get_name());
        let man = clap_mangen::Man::new(command.clone().disable_help_flag(true));
        let mut section = Vec::new();
        man.render_description_section(&mut section).unwrap();
        man.render_options_section(&mut section).unwrap();
        text += &format!(".SS \"{name}\"\n");
        text.extend(without_headings(&section));
        text += &man_sections(command, &format!("{name} "));
    }
    text
}

fn without_headings(roff: &[u8]) -> impl Iterator<Item = &str> {
    let is_heading =
        |line: &&str| [".SH", ".ie", ".el"].iter().any(|start| line.starts_with(start));
    str::from_utf8(roff).unwrap().split_inclusive('\n').filter(move |line| !is_heading(line))
}

#[test]
fn the_man_page_is_current() {
    let man = clap_mangen::Man::new(Cli::command());
    let mut start = Vec::new();
    man.render_title(&mut start).unwrap();
    man.render_name_section(&mut start).unwrap();
    start.extend(b".SH SYNOPSIS\n\\fBmoai\\-loop\\fR [\\fICOMMAND\\fR] [\\fIOPTIONS\\fR]\n.SH DESCRIPTION\n.nf\n");
    let mut description = Vec::new();
    man.render_extra_section(&mut description).unwrap();
    start.extend(without_headings(&description).flat_map(str::bytes).chain(*b".fi\n"));
    man.render_options_section(&mut start).unwrap();
    let page = String::from_utf8(start).unwrap()
        + ".SH COMMANDS\n"
        + &man_sections(&Cli::command(), "moai-loop ");
    crate::assert_generated("packaging/moai-loop.1", &page);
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
