//! One command of a project's scripts, in a form that can be run by itself.

use camino::{Utf8Path, Utf8PathBuf};

use super::program::Recognised;
use super::script::{is_check_name, is_ci_file, is_test_name, needs_services};
use crate::config::catalog::Purpose;
use crate::model::Tree;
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
    /// The files that are added to the arguments, as pre-commit adds them. They are named from `dir`.
    pub files: Vec<String>,
    /// The project's files and folders that it is pointed at, from the root.
    pub paths: Vec<Utf8PathBuf>,
    pub needs_services: bool,
    /// The version of the tool that the project pins for it, if that is known.
    pub version: Option<String>,
    pub runnable: Runnable,
    /// Whether no script runs it, and only its settings show that the project uses the tool.
    pub is_implied: bool,
    /// The command that starts its shell script, if it cannot be run without the rest of that
    /// script. It may call one of the script's functions, or need the lines before it.
    pub whole_script: Option<String>,
}

/// How a command can be run without changing the project.
#[derive(Clone, Debug, PartialEq)]
pub enum Runnable {
    No,
    Alone,
    /// Only as a part of this script, which gives its exit status a meaning, as `! grep` does.
    InScript(String),
}

impl Invocation {
    /// What it is called in a report: its tool if that is a known checker, and otherwise its script.
    pub fn name(&self) -> String {
        let name = if self.is_check() {
            self.command.typed_start().join(" ")
        } else {
            self.script.clone()
        };
        if self.dir == "" { name } else { format!("{name} in {}", self.dir) }
    }

    /// Where it is written, such as `tox.ini: lint`.
    pub fn origin(&self) -> String {
        if self.is_implied {
            self.file.to_string()
        } else {
            format!("{}: {}", self.file, self.script)
        }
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

    pub fn is_in_ci(&self) -> bool {
        is_ci_file(&self.file)
    }

    pub fn is_in_test_script(&self) -> bool {
        is_test_name(&self.script)
    }

    /// Whether the project seems to judge its code by this command, so that a report has to say
    /// what became of it.
    pub fn claims_to_check(&self) -> bool {
        let is_in_judging_script = is_check_name(&self.script) || self.is_in_test_script();
        match self.command.purpose() {
            Purpose::Checks | Purpose::Formats | Purpose::Tests => true,
            Purpose::Services => is_in_judging_script || needs_services(&self.script),
            // Most of the unknown commands of a CI job set the machine up.
            Purpose::Unknown if self.is_in_ci() => {
                is_check_name(&self.script) && self.command.start[0].contains('/')
            }
            Purpose::Unknown => is_in_judging_script,
            Purpose::Acts => self.file.ends_with(".pre-commit-config.yaml"),
            // `cargo +nightly fmt` may install a toolchain.
            Purpose::Helps => {
                is_check_name(&self.script)
                    && self.command.args.first().is_some_and(|word| word.starts_with('+'))
            }
        }
    }

    /// The key of the language whose environment it runs in, if that can be told.
    pub fn toolchain(&self) -> Option<&str> {
        if let Some(key) = self.command.spec.and_then(|spec| spec.toolchain.as_deref()) {
            return Some(key);
        }
        match self.file.file_name() {
            _ if self.command.is_for_python => Some("python"),
            Some("package.json") => Some("node"),
            Some("composer.json") => Some("php"),
            Some(
                "tox.ini" | "tox.toml" | "pyproject.toml" | "hatch.toml" | "noxfile.py" | "Pipfile",
            ) => Some("python"),
            _ => None,
        }
    }

    /// The arguments, followed by the files that it is given.
    pub fn arguments(&self) -> Vec<String> {
        [self.command.args.as_slice(), &self.files].concat()
    }

    /// The names of its flags, without their values.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        let flags = self.command.args.iter().filter(|word| word.starts_with('-'));
        flags.filter_map(|word| word.split('=').next())
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags().any(|own| own == flag)
    }

    /// The value of the first of these flags, written with a space or with `=`.
    pub fn value_of(&self, flags: &[&str]) -> Option<&str> {
        self.values_of(flags).into_iter().next()
    }

    pub fn values_of(&self, flags: &[&str]) -> Vec<&str> {
        let mut values = Vec::new();
        let mut words = self.command.args.iter();
        while let Some(word) = words.next() {
            match word.split_once('=') {
                Some((flag, value)) if flags.contains(&flag) => values.push(value),
                None if flags.contains(&word.as_str()) => {
                    values.extend(words.next().map(String::as_str))
                }
                _ => {}
            }
        }
        values
    }

    /// Whether it is pointed at this file, which is named from the root.
    pub fn covers(&self, path: &Utf8Path) -> bool {
        if self.paths.is_empty() {
            return path.starts_with(&self.dir);
        }
        self.paths.iter().any(|named| path.starts_with(named))
    }

    /// Whether it adds nothing to `other`. A pre-commit hook is taken to mirror a script that runs
    /// the same checker.
    pub fn repeats(&self, other: &Self) -> bool {
        if self.dir != other.dir || self.command.typed_start() != other.command.typed_start() {
            return false;
        }
        let is_in_same_script =
            matches!(self.runnable, Runnable::InScript(_)) && self.runnable == other.runnable;
        let is_within = if self.paths.is_empty() {
            other.paths.is_empty()
        } else {
            self.paths.iter().all(|path| other.covers(path))
        };
        let asks_no_more = is_within && self.flags().all(|flag| other.has_flag(flag));
        let is_hook = self.file.ends_with(".pre-commit-config.yaml");
        is_in_same_script
            || self.arguments() == other.arguments()
            || (self.is_check() && self.file != other.file && (asks_no_more || is_hook))
    }

    /// Whether it has the options of `old`, and covers all that `old` covered and `tree` still has.
    pub fn asks_as_much_as(&self, old: &Self, tree: &Tree) -> bool {
        let options = |invocation: &Self| {
            let mut words = invocation.command.args.clone();
            words.retain(|word| {
                !invocation.paths.contains(&text::normalize_path(&invocation.dir.join(word)))
            });
            words.sort();
            words
        };
        let old_paths =
            if old.paths.is_empty() { std::slice::from_ref(&old.dir) } else { &old.paths };
        self.command.typed_start() == old.command.typed_start()
            && self.runnable == old.runnable
            && options(self) == options(old)
            && old_paths.iter().all(|path| self.covers(path) || tree.under(path).next().is_none())
    }

    /// The command as a person would type it at the root.
    pub fn pasteable(&self) -> String {
        let mut line = text::shell_line(&self.command.line("python", &[]));
        if let Runnable::InScript(script) = &self.runnable {
            line.clone_from(script);
        }
        if !self.files.is_empty() {
            line += " .";
        }
        in_dir(&self.dir, line)
    }

    /// The same, by the name of its script where there is a command for that. `script_runner` is
    /// the program that runs the scripts of a `package.json`.
    pub fn turn_on_command(&self, script_runner: &str) -> String {
        if let Some(call) = &self.whole_script {
            return call.clone();
        }
        let runner = match self.file.file_name() {
            Some("package.json") => format!("{script_runner} run"),
            Some("composer.json") => "composer run-script".into(),
            Some("Makefile" | "GNUmakefile" | "makefile") => "make".into(),
            Some("justfile" | "Justfile" | ".justfile") => "just".into(),
            _ => return self.pasteable(),
        };
        // The script of a known checker may go on to rewrite files.
        if self.is_check() && self.runnable != Runnable::No {
            return self.pasteable();
        }
        in_dir(
            self.file.parent().unwrap_or(&self.dir),
            format!("{runner} {}", text::shell_word(&self.script)),
        )
    }
}

pub(super) fn in_dir(dir: &Utf8Path, line: String) -> String {
    if dir == "" { line } else { format!("(cd {} && {line})", text::shell_word(dir.as_str())) }
}
