//! The configuration files of other tools.

use camino::Utf8Path;
use serde_json::Value;

/// Reads TOML, or JSON with comments and trailing commas, according to the file's name.
pub fn read_config(name: &Utf8Path, text: &str) -> Option<Value> {
    if name.extension() == Some("toml") {
        toml::from_str(text).ok()
    } else {
        jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()
    }
}

/// The value of a key in an INI file, with the indented lines that continue it.
pub fn ini_value(text: &str, section: &str, key: &str) -> Option<String> {
    let header = format!("[{section}]");
    let mut lines = (text.lines().skip_while(|line| line.trim() != header).skip(1))
        .take_while(|line| !line.starts_with('['));
    let first =
        lines.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(['=', ':']))?;
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '#', ';']));
    Some(
        std::iter::once(first)
            .chain(rest)
            .map(str::trim)
            .filter(|line| !line.starts_with(['#', ';']))
            .collect::<Vec<_>>()
            .join("\n"),
    )
}
