//! Keeps `config/ralph.schema.json` in step with the table of keys.

use serde_json::{Value, json};

use super::keys::KEYS;
use super::values::Kind;

fn shape(kind: Kind) -> Value {
    let text = json!({"type": ["string", "number", "boolean"]});
    let quoted = |kind: &str, pattern: &str| json!({"type": [kind, "string"], "pattern": pattern, "minimum": 0});
    match kind {
        Kind::Bool => quoted(
            "boolean",
            "^([Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF|[01yn])$",
        ),
        Kind::Count | Kind::Seconds => quoted("integer", "^[0-9]+$"),
        Kind::Amount => quoted("number", r"^\$?[0-9.]+$"),
        Kind::Threshold => {
            json!({"type": ["number", "string"], "pattern": "^[0-9.]+ ?%?$", "minimum": 0, "maximum": 100})
        }
        Kind::Text => text,
        Kind::OneOf(words) => json!({"enum": words}),
        Kind::Texts => json!({"type": ["array", "string"], "items": text}),
        Kind::Json | Kind::Any => json!({}),
    }
}

fn schema() -> Value {
    let defaults: Value =
        super::read_yaml("defaults", include_str!("../../config/defaults.yaml")).unwrap();
    let mut root =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "ralph.yaml"});
    for key in KEYS {
        let node = key.path.split('.').fold(&mut root, |section, name| {
            section["type"] = json!(["object", "null"]);
            if name == "*" {
                return &mut section["additionalProperties"];
            }
            section["additionalProperties"] = false.into();
            &mut section["properties"][name]
        });
        *node = shape(key.kind);
        if let Some(why) = key.inert {
            node["description"] = format!("Has no effect: {why}.").into();
        } else if let Some(default) = defaults.pointer(&format!("/{}", key.path.replace('.', "/")))
        {
            node["default"] = default.clone();
        }
    }
    // These two are also written as lists.
    for pointer in ["/properties/hats", "/properties/backpressure/properties/gates"] {
        let section = root.pointer_mut(pointer).unwrap();
        (section["type"], section["items"]) =
            (json!(["object", "array", "null"]), section["additionalProperties"].clone());
    }
    root
}

#[cfg(test)]
#[test]
fn the_schema_is_current() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/config/ralph.schema.json");
    let current = format!("{:#}\n", schema());
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(file, &current).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == current,
        "run `UPDATE_SCHEMA=1 cargo test --lib schema`"
    );
}
