//! Any tool's settings as a flat list, whatever the format of its file.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use serde_json::Value;

use crate::formats::settings::read_config;
use crate::text::regex;

/// Each dotted key, with its value or the items of its list.
pub type Flat = BTreeMap<String, BTreeSet<String>>;

/// The settings under `section`, or `None` where the file has no such section.
pub fn read(path: &Utf8Path, text: &str, section: &str) -> Option<Flat> {
    let mut flat = Flat::new();
    match path.extension().unwrap_or("ini") {
        "toml" | "json" | "jsonc" => flatten(&read_config(path, text)?, "", &mut flat),
        "yml" | "yaml" => {
            flatten(&crate::config::read_yaml::<Value>(path.as_str(), text).ok()?, "", &mut flat)
        }
        "ini" | "cfg" => flat = ini(text),
        _ => flat = script(&crate::syntax::declared::without_comments(path, text)),
    }
    if section.is_empty() {
        return Some(flat);
    }
    let below = flat.into_iter().filter_map(|(key, items)| {
        let rest = key
            .strip_prefix(section)
            .filter(|rest| rest.is_empty() || rest.starts_with(['.', ':', '-']))?;
        Some((
            rest.trim_start_matches(['.', ':']).trim_start_matches("ini_options.").to_owned(),
            items,
        ))
    });
    Some(below.collect()).filter(|below: &Flat| !below.is_empty())
}

fn flatten(value: &Value, key: &str, flat: &mut Flat) {
    match value {
        Value::Object(map) if !map.is_empty() => map.iter().for_each(|(name, value)| {
            flatten(value, format!("{key}.{name}").trim_start_matches('.'), flat)
        }),
        Value::Array(items) => items.iter().for_each(|item| flatten(item, key, flat)),
        Value::String(text) => _ = flat.entry(key.to_owned()).or_default().insert(text.clone()),
        other => _ = flat.entry(key.to_owned()).or_default().insert(other.to_string()),
    }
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

/// The `key: literal` pairs of a configuration that is a program.
fn script(text: &str) -> Flat {
    let mut flat = Flat::new();
    let pair =
        regex!(r#"["']?([\w@/-]+)["']?\s*[:(]\s*(\[[^\[\]{]*\]|"[^"]*"|'[^']*'|true|false|\d+)"#);
    for (_, [key, value]) in pair.captures_iter(text).map(|found| found.extract()) {
        let items = regex!(r#""([^"]*)"|'([^']*)'|([\w.]+)"#).captures_iter(value);
        flat.entry(key.to_owned())
            .or_default()
            .extend(items.filter_map(|item| {
                Some(item.iter().skip(1).flatten().next()?.as_str().to_owned())
            }));
    }
    flat
}
