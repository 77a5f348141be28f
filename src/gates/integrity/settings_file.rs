//! Any tool's settings as a flat list, whatever the format of its file.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use serde_json::Value;

use crate::formats::settings::read_config;
use crate::text::regex;

/// Each dotted key, with its value or the items of its list.
pub type Flat = BTreeMap<String, BTreeSet<String>>;

/// Reads the settings under `section`. Returns `None` if the file has no such section.
pub fn read(path: &Utf8Path, text: &str, section: &str) -> Option<Flat> {
    let mut flat = Flat::new();
    match path.extension().unwrap_or("ini") {
        "toml" | "json" | "jsonc" => flatten(&read_config(path, text)?, "", &mut flat),
        extension if matches!(extension, "yml" | "yaml") || path.ends_with(".clangd") => {
            flatten(&crate::config::read_yaml::<Value>(path.as_str(), text).ok()?, "", &mut flat)
        }
        "ini" if text.trim_start().starts_with('{') => {
            flatten(&read_config(path, text)?, "", &mut flat)
        }
        "ini" | "cfg" | "conf" => flat = ini(text),
        _ => flat = script(&crate::languages::without_comments(path, text)),
    }
    if path.file_name() == Some("Cargo.toml") {
        // Cargo has two spellings for a lint's name, and two for its level.
        let plain = |key: String| key.trim_end_matches(".level").replace('-', "_");
        flat = flat.into_iter().map(|(key, items)| (plain(key), items)).collect();
    }
    if section.is_empty() {
        return Some(flat);
    }
    let mut below = Flat::new();
    for (key, items) in flat {
        if let Some(rest) = key.strip_prefix(section)
            && (rest.is_empty() || rest.starts_with(['.', ':', '-']))
        {
            let own_key = rest.trim_start_matches(['.', ':']).trim_start_matches("ini_options.");
            below.insert(own_key.to_owned(), items);
        }
    }
    if below.is_empty() { None } else { Some(below) }
}

fn flatten(value: &Value, key: &str, flat: &mut Flat) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (name, value) in map {
                flatten(value, format!("{key}.{name}").trim_start_matches('.'), flat);
            }
        }
        Value::Array(items) => {
            for item in items {
                flatten(item, key, flat);
            }
        }
        scalar => {
            let text = scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned);
            flat.entry(key.to_owned()).or_default().insert(text);
        }
    }
}

/// The `key: literal` pairs of a configuration that is a program.
fn script(text: &str) -> Flat {
    let pair =
        regex!(r#"["']?([\w@/-]+)["']?\s*[:(]\s*(\[[^\[\]{]*\]|"[^"]*"|'[^']*'|true|false|\d+)"#);
    let mut flat = Flat::new();
    for found in pair.captures_iter(text) {
        let (_, [key, value]) = found.extract();
        let items = flat.entry(key.to_owned()).or_default();
        for item in regex!(r#""([^"]*)"|'([^']*)'|([\w.]+)"#).captures_iter(value) {
            let (_, [text]) = item.extract();
            items.insert(text.to_owned());
        }
    }
    flat
}

fn ini(text: &str) -> Flat {
    let mut flat = Flat::new();
    let mut section = "";
    let mut key = String::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line;
        if let Some(name) =
            line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'))
        {
            section = name;
            key = name.to_owned();
            value = "";
        } else if !line.starts_with(char::is_whitespace)
            && let Some((name, rest)) = line.split_once(['=', ':'])
        {
            key = format!("{section}.{}", name.trim());
            value = rest;
        }
        flat.entry(key.clone()).or_default().extend(
            value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned),
        );
    }
    flat
}
