//! Generates `config/ralph.schema.json` and `docs/reference/keys.md` from the table of keys, and
//! checks that both are current.

use serde_json::{Value, json};

use super::keys::{KEYS, Key};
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
        node["description"] = description(key).into();
        if let Some(default) = default(key) {
            node["default"] = default;
        }
    }
    // These two are also written as lists.
    for pointer in ["/properties/hats", "/properties/backpressure/properties/gates"] {
        let section = root.pointer_mut(pointer).unwrap();
        section["type"] = json!(["object", "array", "null"]);
        section["items"] = section["additionalProperties"].clone();
    }
    root
}

fn description(key: &Key) -> String {
    if key.has_effect { key.doc.to_owned() } else { format!("Has no effect: {}.", key.doc) }
}

fn default(key: &Key) -> Option<Value> {
    let defaults: Value =
        super::read_yaml("defaults", include_str!("../../config/defaults.yaml")).unwrap();
    defaults.pointer(&format!("/{}", key.path.replace('.', "/"))).cloned()
}

fn kind_name(kind: Kind) -> String {
    let name = match kind {
        Kind::OneOf(words) => return words.join(", "),
        Kind::Bool => "true or false",
        Kind::Count => "a whole number",
        Kind::Seconds => "seconds",
        Kind::Amount => "dollars",
        Kind::Threshold => "a percentage",
        Kind::Text => "text",
        Kind::Texts => "text, or a list",
        Kind::Json | Kind::Any => "any",
    };
    name.to_owned()
}

fn reference_page() -> String {
    let mut page = String::from(
        "# Configuration keys\n\n\
         <!-- Generated from src/config/keys.rs by `UPDATE_GENERATED=1 cargo test --lib`. -->\n\n\
         [Configuration](configuration.md) says which files are read. A `*` in a key stands for a \
         name of your choice.\n\n\
         | Key | Value | Default | Meaning |\n|---|---|---|---|\n",
    );
    for key in KEYS.iter().filter(|key| key.has_effect) {
        let default = default(key).map(|value| format!("`{value}`")).unwrap_or_default();
        page +=
            &format!("| `{}` | {} | {default} | {} |\n", key.path, kind_name(key.kind), key.doc);
    }
    page += "\n## Keys that have no effect\n\n\
             These keys of other tools are accepted, and `moai-loop validate` names them.\n\n\
             | Key | Why |\n|---|---|\n";
    for key in KEYS.iter().filter(|key| !key.has_effect) {
        page += &format!("| `{}` | {}. |\n", key.path, key.doc);
    }
    page
}

#[test]
fn the_schema_and_the_reference_page_are_current() {
    crate::assert_generated("config/ralph.schema.json", &format!("{:#}\n", schema()));
    crate::assert_generated("docs/reference/keys.md", &reference_page());
}
