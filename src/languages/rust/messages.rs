//! What `cargo --message-format json` prints.

use camino::Utf8PathBuf;
use serde::Deserialize;

use crate::model::{Finding, Fix, Severity};
use crate::text::{Edit, regex};

#[derive(Debug, Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum CargoLine {
    CompilerMessage {
        manifest_path: Utf8PathBuf,
        message: Diagnostic,
    },
    CompilerArtifact {
        manifest_path: Utf8PathBuf,
        filenames: Vec<Utf8PathBuf>,
    },
    BuildFinished {
        success: bool,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub struct Diagnostic {
    message: String,
    level: String,
    code: Option<Code>,
    spans: Vec<Span>,
    children: Vec<Diagnostic>,
}

#[derive(Debug, Deserialize)]
struct Code {
    code: String,
}

#[derive(Debug, Deserialize)]
struct Span {
    file_name: Utf8PathBuf,
    byte_start: usize,
    byte_end: usize,
    line_start: u32,
    line_end: u32,
    column_start: u32,
    column_end: u32,
    is_primary: bool,
    label: Option<String>,
    suggested_replacement: Option<String>,
    suggestion_applicability: Option<String>,
    expansion: Option<Box<Expansion>>,
}

#[derive(Debug, Deserialize)]
struct Expansion {
    span: Span,
}

impl Diagnostic {
    /// `locate` gives the project's path for a file of the project, and `None` for any other.
    pub fn finding(
        &self,
        source: &str,
        locate: impl Fn(&Utf8PathBuf) -> Option<Utf8PathBuf>,
    ) -> Option<Finding> {
        let severity = match self.level.as_str() {
            "warning" => Severity::Warning,
            level if level.starts_with("error") => Severity::Error,
            _ => return None,
        };
        if regex!(r"^aborting due to|^\d+ warnings? emitted").is_match(&self.message) {
            return None;
        }
        // A fault inside another crate's macro is shown where the project calls it.
        let primary = self.spans.iter().find(|span| span.is_primary);
        let place = std::iter::successors(primary, |span| Some(&span.expansion.as_ref()?.span))
            .find_map(|span| Some((span, locate(&span.file_name)?)));
        let span = place.as_ref().map(|(span, _)| *span);
        let help = self.help();
        let fix = help.zip(span).and_then(|(help, span)| help.machine_fix(&span.file_name));
        Some(Finding {
            severity,
            source: source.to_owned(),
            code: self.code(),
            path: place.map(|(_, path)| path),
            line: span.map(|span| span.line_start),
            column: span.map(|span| span.column_start),
            end_column: span.filter(|s| s.line_end == s.line_start).map(|span| span.column_end),
            message: self.message_with_labels(),
            action: help.map(Self::advice),
            fix,
            ..Finding::default()
        })
    }

    /// rustc gives its syntax errors no code, so they get one here.
    fn code(&self) -> Option<String> {
        let syntax_error = regex!("^(expected|unexpected|unterminated|unknown start)|delimiter");
        match &self.code {
            Some(code) => Some(code.code.clone()),
            None if syntax_error.is_match(&self.message) => Some("syntax".into()),
            None => None,
        }
    }

    fn message_with_labels(&self) -> String {
        let primary_file =
            self.spans.iter().find(|span| span.is_primary).map(|span| &span.file_name);
        let mut spans: Vec<&Span> = self.spans.iter().collect();
        spans.sort_by_key(|span| (span.line_start, span.column_start));
        let mut message = self.message.clone();
        for span in spans {
            let Some(label) = span.label.as_ref().filter(|label| !label.is_empty()) else {
                continue;
            };
            if Some(&span.file_name) == primary_file {
                message += &format!("\nline {}: {label}", span.line_start);
            } else {
                message += &format!("\n{}:{}: {label}", span.file_name, span.line_start);
            }
        }
        message
    }

    /// The suggestion as a fix, if rustc is sure of all of it and it changes only `file`.
    fn machine_fix(&self, file: &Utf8PathBuf) -> Option<Fix> {
        let mut edits = Vec::new();
        for span in &self.spans {
            let is_certain = span.suggestion_applicability.as_deref() == Some("MachineApplicable");
            if !is_certain || span.file_name != *file {
                return None;
            }
            let text = span.suggested_replacement.clone()?;
            edits.push(Edit { start: span.byte_start, end: span.byte_end, text });
        }
        if edits.is_empty() {
            return None;
        }
        Some(Fix { title: self.message.clone(), edits, is_certain: true })
    }

    fn help(&self) -> Option<&Self> {
        let silences =
            regex!(r"allow\(|expect\(\w|prefix it with an underscore|for further information");
        self.children
            .iter()
            .find(|child| child.level == "help" && !silences.is_match(&child.message))
    }

    fn advice(&self) -> String {
        let mut replacements = self.spans.iter().filter_map(|s| s.suggested_replacement.as_deref());
        match replacements.next().map(str::trim) {
            Some(text)
                if !text.is_empty() && !text.contains('\n') && replacements.next().is_none() =>
            {
                format!("{}: `{text}`", self.message)
            }
            _ => self.message.clone(),
        }
    }
}

/// Why cargo stopped, where the compiler had nothing to say.
#[derive(Debug, PartialEq)]
pub enum Stop {
    /// The project's own `Cargo.toml`, at a line if cargo gives one.
    Manifest(Option<(Utf8PathBuf, u32)>),
    /// The build script of the package with this name.
    BuildScript(String),
    /// The network, the registry or the toolchain.
    Environment,
}

impl Stop {
    pub fn of(output: &str) -> Self {
        let manifest = regex!(
            "failed to (parse|load) manifest|no matching package|failed to select a version|failed to load source for dependency `.*`\n[^$]*Cargo.toml|cyclic package dependency"
        );
        let place = regex!(r"--> (.*Cargo\.toml):(\d+)").captures(output);
        if let Some(found) =
            regex!(r"failed to run custom build command for `(\S+)").captures(output)
        {
            Self::BuildScript(found[1].into())
        } else if place.is_some() || (manifest.is_match(output) && !output.contains("offline")) {
            Self::Manifest(place.and_then(|found| Some((found[1].into(), found[2].parse().ok()?))))
        } else {
            Self::Environment
        }
    }
}

/// Cargo's output from its first error on, without backtraces.
pub fn from_first_error(output: &str) -> String {
    let lines = output.lines().skip_while(|line| !line.starts_with("error"));
    let is_noise = |line: &&str| {
        regex!(r"^\s*(\d+: |at [./]|stack backtrace|note: (run with|Some details))").is_match(line)
    };
    let text =
        crate::text::head(&lines.filter(|line| !is_noise(line)).collect::<Vec<_>>().join("\n"));
    if text.is_empty() { crate::text::excerpt(output) } else { text }
}

/// The sources that a `.d` file lists: each has a line of its own, ending in a colon.
pub fn dependency_files(dep_info: &str) -> impl Iterator<Item = Utf8PathBuf> {
    (dep_info.lines().filter(|line| !line.starts_with('#')))
        .filter_map(|line| Some(line.strip_suffix(':')?.replace("\\ ", " ").into()))
}

/// A Rust panic: where it happened, and what it said.
pub struct Panic<'a> {
    pub file: &'a str,
    pub line: u32,
    pub message: String,
}

/// The last panic in a program's output, which is the one that ended it.
pub fn last_panic(output: &str) -> Option<Panic<'_>> {
    let found = regex!(r"(?m)panicked at (.+):(\d+):\d+:$").captures_iter(output).last()?;
    let said = (output[found.get_match().end()..].trim_start().lines())
        .take_while(|line| !regex!(r"^\s*(note: run with|stack backtrace:)").is_match(line));
    Some(Panic {
        file: found.get(1)?.as_str(),
        line: found[2].parse().ok()?,
        message: crate::text::head(&said.collect::<Vec<_>>().join("\n")),
    })
}
