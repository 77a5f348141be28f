//! One command of a project's scripts, in a form that can be run by itself.

use camino::Utf8PathBuf;

use super::program::Recognised;
use crate::config::catalog::Purpose;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    /// The file that it is written in, from the root.
    pub file: Utf8PathBuf,
    /// The name of the script, target, session, job or hook that it is part of.
    pub script: String,
    /// The folder that it runs in, from the root.
    pub dir: Utf8PathBuf,
    pub vars: Vec<(String, String)>,
    /// The program and its arguments. No flag is left among them that rewrites a file.
    pub command: Recognised,
    /// The files that pre-commit would add to the arguments, from `dir`.
    pub files: Vec<String>,
    pub needs_services: bool,
    /// The version of the tool that the project pins for it, if that is known.
    pub version: Option<String>,
}

impl Invocation {
    /// Where it is written, such as `tox.ini: lint`.
    pub fn origin(&self) -> String {
        format!("{}: {}", self.file, self.script)
    }

    pub fn is_of(&self, program: &str) -> bool {
        self.command.name == program
    }

    pub fn is_check(&self) -> bool {
        matches!(self.command.purpose(), Purpose::Checks | Purpose::Formats)
    }

    pub fn is_test(&self) -> bool {
        self.command.purpose() == Purpose::Tests
    }

    /// The arguments, followed by the files that it is given.
    pub fn arguments(&self) -> Vec<String> {
        [self.command.args.as_slice(), &self.files].concat()
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.command.args.iter().any(|word| word.split('=').next() == Some(flag))
    }

    /// The value of the first of these flags, written with a space or with `=`.
    pub fn value_of(&self, flags: &[&str]) -> Option<&str> {
        let mut words = self.command.args.iter();
        while let Some(word) = words.next() {
            match word.split_once('=') {
                Some((flag, value)) if flags.contains(&flag) => return Some(value),
                None if flags.contains(&word.as_str()) => return words.next().map(String::as_str),
                _ => {}
            }
        }
        None
    }

    /// Whether both would do the same.
    pub fn is_same_command(&self, other: &Self) -> bool {
        self.dir == other.dir && self.command == other.command && self.files == other.files
    }

    /// The command as a person would type it at the root.
    pub fn pasteable(&self) -> String {
        let mut line =
            text::shell_line(&[self.command.start.as_slice(), &self.command.args].concat());
        if !self.files.is_empty() {
            line += " .";
        }
        if self.dir == "" {
            line
        } else {
            format!("(cd {} && {line})", text::shell_word(self.dir.as_str()))
        }
    }
}
