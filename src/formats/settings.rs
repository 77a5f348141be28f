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
