//! Servers and checkers that a project adds, in ralph.yaml or `.lsp.json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::ConfigFile;
use super::catalog::LanguageSpec;
use super::store::Values;
use super::values::Value;
use super::yaml::Place;
use crate::model::{DoneSignal, Error, ToolSpec};

/// Editors check these, but they are not a project's code.
const DATA_EXTENSIONS: [&str; 9] =
    ["json", "jsonc", "yaml", "yml", "toml", "md", "html", "xml", "txt"];

pub fn from_yaml(values: &Values) -> Result<BTreeMap<String, ToolSpec>, Error> {
    let mut tools = BTreeMap::new();
    for (section, is_server) in [("ralph.servers", true), ("ralph.checkers", false)] {
        for (name, _, place) in values.entries(section) {
            let field = |field: &str| values.field(section, name, field);
            let texts = |key: &str| field(key).map(Value::texts).unwrap_or_default();
            let json = |key: &str| {
                if let Some(Value::Json(json)) = field(key) { json.clone() } else { Json::Null }
            };
            let command = match &texts("command")[..] {
                [] => {
                    return Err(
                        place.error(format!("`{section}.{name}` needs a `command`"), "Add one")
                    );
                }
                [script] if !is_server => vec!["/bin/sh".into(), "-c".into(), script.clone()],
                [line] => shlex::split(line).ok_or_else(|| {
                    place.error(format!("the command of `{name}` has an open quote"), "Close it")
                })?,
                words => words.to_vec(),
            };
            let extensions: BTreeMap<String, String> = texts("extensions")
                .iter()
                .map(|extension| extension_with_id(extension, None))
                .collect();
            if is_server && extensions.is_empty() {
                return Err(place.error(
                    format!("`{section}.{name}` needs `extensions`"),
                    "List them, such as [c, h]",
                ));
            }
            let tool = ToolSpec {
                server: is_server.then_some(DoneSignal::Strongest),
                command: [command, texts("args")].concat(),
                extensions,
                settings: json("settings"),
                options: json("initialization_options"),
                ..ToolSpec::default()
            };
            tools.insert(name.to_owned(), tool);
        }
    }
    Ok(tools)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    command: String,
    #[serde(default)]
    args: Vec<String>,
    extension_to_language: BTreeMap<String, String>,
    #[serde(default)]
    initialization_options: Json,
    #[serde(default)]
    settings: Json,
}

/// The file lists servers that a project might use, so each is optional. It is not used for a
/// language that has built-in checkers, since those say exactly when their results are complete.
pub fn from_lsp_json(file: &ConfigFile) -> Result<BTreeMap<String, ToolSpec>, Error> {
    let at = |line: usize, column: usize| Place {
        file: file.name.clone(),
        line: line as u64,
        column: column as u64,
    };
    let entries: Option<BTreeMap<String, Json>> =
        jsonc_parser::parse_to_serde_value(&file.text, &Default::default()).map_err(|error| {
            at(error.line_display(), error.column_display())
                .error(format!("this is not a JSON object: {}", error.kind()), "Correct its syntax")
        })?;
    let mut tools = BTreeMap::new();
    for (name, entry) in
        entries.into_iter().flatten().filter(|(name, _)| !name.starts_with(['$', '_']))
    {
        let line =
            file.text.lines().position(|line| line.contains(&format!("\"{name}\""))).unwrap_or(0);
        let listed: Listed = serde_json::from_value(entry).map_err(|error| {
            at(line + 1, 1).error(format!("`{name}`: {error}"), "Correct that entry")
        })?;
        let extensions = listed
            .extension_to_language
            .iter()
            .map(|(extension, id)| extension_with_id(extension, Some(id)));
        let is_open = |(extension, _): &(String, String)| {
            !DATA_EXTENSIONS.contains(&extension.as_str())
                && LanguageSpec::of_extension(extension)
                    .is_none_or(|language| language.is_open_to_own_tools())
        };
        let tool = ToolSpec {
            server: Some(DoneSignal::Strongest),
            command: [vec![listed.command], listed.args].concat(),
            extensions: extensions.filter(is_open).collect(),
            settings: listed.settings,
            options: listed.initialization_options,
            optional: true,
            ..ToolSpec::default()
        };
        tools.extend((!tool.extensions.is_empty()).then_some((name, tool)));
    }
    Ok(tools)
}

fn extension_with_id(extension: &str, id: Option<&String>) -> (String, String) {
    let extension = extension.trim_start_matches(['*', '.']);
    let known =
        LanguageSpec::of_extension(extension).map(|language| &language.extensions[extension]);
    (extension.to_owned(), id.or(known).map_or(extension, String::as_str).to_owned())
}
