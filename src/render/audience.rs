//! The reader of a report, who decides its length and its colours.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use crate::model::{Finding, Severity, Status};

/// Who the text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// An agent, whose client cuts long messages.
    Agent,
    /// A file or a log.
    File,
    /// A person. The stream takes the colours out again where they are not wanted.
    Terminal,
}

impl Audience {
    /// The most bytes that the text may take.
    pub fn budget(self) -> usize {
        match self {
            Self::Agent => 8_500,
            Self::Terminal => 60_000,
            Self::File => 4 << 20,
        }
    }

    fn paint(self, style: Style, text: &str) -> String {
        if self == Self::Terminal { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    pub fn bold(self, text: &str) -> String {
        self.paint(Style::new().bold(), text)
    }

    pub fn dim(self, text: &str) -> String {
        self.paint(Style::new().dimmed(), text)
    }

    pub fn by_status(self, status: Status, text: &str) -> String {
        let style = match status {
            Status::Pass => AnsiColor::Green.on_default(),
            Status::Fail => AnsiColor::Red.on_default(),
            Status::Unknown => AnsiColor::Yellow.on_default(),
            Status::Off | Status::Deferred => return text.to_owned(),
        };
        self.paint(style.bold(), text)
    }

    pub fn diff(self, diff: &str) -> String {
        let line = |line: &str| match line.chars().next() {
            Some('+') => self.paint(AnsiColor::Green.on_default(), line),
            Some('-') => self.paint(AnsiColor::Red.on_default(), line),
            _ => line.to_owned(),
        };
        diff.lines().map(line).collect::<Vec<_>>().join("\n")
    }

    /// The finding's line of source; in a terminal, with the place marked.
    pub fn snippet(self, finding: &Finding) -> Option<String> {
        let source = finding.snippet.as_ref()?;
        if self != Self::Terminal {
            return Some(format!("| {}", crate::text::clip(source.trim(), 160)));
        }
        let offset = |column: u32| {
            source
                .char_indices()
                .nth(column.saturating_sub(1) as usize)
                .map_or(source.len(), |(at, _)| at)
        };
        let start = offset(finding.column.unwrap_or(1));
        let end = finding.end_column.map_or(source.len(), offset).max(start);
        let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let snippet = Snippet::source(source)
            .line_start(finding.line? as usize)
            .annotation(AnnotationKind::Primary.span(start..end));
        Some(Renderer::styled().render(&[Group::with_level(level).element(snippet)]))
    }
}
