//! The value of `--output`.

use camino::Utf8PathBuf;
use clap::ValueEnum;

#[derive(Clone, Debug, PartialEq)]
pub struct OutputFile {
    pub format: OutputFormat,
    pub file: Utf8PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum OutputFormat {
    Junit,
    Sarif,
    Gitlab,
    Markdown,
    Html,
    Json,
}

impl std::str::FromStr for OutputFile {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
        let output = parts.and_then(|(format, file)| {
            Some(Self { format: OutputFormat::from_str(format, true).ok()?, file: file.into() })
        });
        output
            .ok_or("give FORMAT=FILE, where FORMAT is junit, sarif, gitlab, markdown, html or json")
    }
}
