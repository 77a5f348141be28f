//! One reason why a gate fails, and the fix that a tool offers for it.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Hash;
use crate::text::Edit;

/// The most findings that are taken from one tool. Each is held in memory several times over.
pub const MOST_FINDINGS_OF_A_TOOL: usize = 200_000;

/// One thing to put right: a diagnostic, a failing test, a stretch of uncovered lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The gate that counts it. It is empty until the measurement is judged.
    pub gate: String,
    pub severity: Severity,
    /// The tool that reported it.
    pub source: String,
    pub code: Option<String>,
    pub path: Option<Utf8PathBuf>,
    pub line: Option<u32>,
    /// In characters, from 1.
    pub column: Option<u32>,
    pub message: String,
    pub action: Option<String>,
    /// The column after the last one marked, where the mark ends on the same line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_column: Option<u32>,
    /// The text of `line`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
    /// The name of the failing test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    /// A traceback, or the end of a command's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The command that shows this finding again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    #[serde(default)]
    pub standing: Standing,
    /// Whether a comparison has shown that the baseline did not have it.
    #[serde(default)]
    pub is_new: bool,
    /// For an integrity finding, a digest of the code that it is about, of which `output` shows a part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Hash>,
}

/// How much say a finding has. That depends on whether the project chose the tool that made it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// It counts by its severity, whatever its age.
    #[default]
    Firm,
    /// An error that the project may have been living with, so that only a new one counts.
    ErrorIfNew,
    /// It is no error, but it makes the project's own lint command fail.
    Lint,
    /// The opinion of a checker that the project never chose.
    Advice,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    #[default]
    Error,
    Warning,
}

/// A tool's own repair, as edits to the finding's file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
    /// Whether the tool vouches that it changes no behaviour.
    pub is_certain: bool,
}

impl Finding {
    pub fn error(source: impl Into<String>, message: impl Into<String>) -> Self {
        Self { source: source.into(), message: message.into(), ..Self::default() }
    }

    /// What stays the same when the finding moves to another line.
    pub fn identity(&self) -> Hash {
        // A test's message may hold an address or a time, which differ in every run.
        if let Some(test) = &self.test {
            return Hash::of_parts(["test", test]);
        }
        Hash::of_parts([
            self.source.as_str(),
            self.code.as_deref().unwrap_or_default(),
            self.path.as_ref().map_or("", |path| path.as_str()),
            self.headline(),
        ])
    }

    pub fn showing(self, output: String) -> Self {
        Self { output: Some(output), ..self }
    }

    /// What a person approves: the finding together with the change that it is about.
    pub fn approval_key(&self) -> Hash {
        match self.subject {
            Some(subject) => Hash::of_parts([self.shown_key().0, subject.0]),
            None => self.shown_key(),
        }
    }

    /// The key of the finding as it is shown. The first release stored approvals under this.
    pub fn shown_key(&self) -> Hash {
        let lines = self.output.iter().flat_map(|output| output.lines());
        let change = lines.filter(|line| line.starts_with(['-', '+']));
        Hash::of_parts([self.identity().to_string(), change.collect()])
    }

    /// Applies `change` to each text that came from the project or its tools.
    pub fn rewrite(&mut self, change: &impl Fn(&mut String)) {
        let Self { message, code, action, snippet, test, output, rerun, .. } = self;
        change(message);
        [code, action, snippet, test, output, rerun].into_iter().flatten().for_each(change);
    }

    /// The first line of the message.
    pub fn headline(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// The first name that the message puts in backticks or quotes.
    pub fn quoted(&self) -> Option<&str> {
        Some(
            crate::text::regex!(r#"[`'"]([^`'"]+)[`'"]"#)
                .captures(self.headline())?
                .get(1)?
                .as_str(),
        )
    }

    /// `path:line`, or as much of it as is known.
    pub fn place(&self) -> Option<String> {
        let path = crate::text::list([self.path.as_ref()?], 1);
        Some(self.line.map_or_else(|| path.to_string(), |line| format!("{path}:{line}")))
    }
}
