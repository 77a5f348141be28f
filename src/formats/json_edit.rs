//! Changes a JSON file that a person keeps. Its comments, indentation and line ends stay as they are.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A text with nothing in it is an empty object. The error says what is wrong.
pub fn read(text: &str) -> Result<Value, String> {
    Ok(parse(text)?.to_serde_value().unwrap_or(Map::new().into()))
}

/// Returns the text with the fewest changes that make it hold `wanted`.
pub fn rewrite(text: &str, wanted: &Map<String, Value>) -> Result<String, String> {
    let root = parse(text)?;
    update_object(&root.object_value_or_set(), wanted);
    let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    Ok(format!("{mark}{root}"))
}

/// Several clients take comments in their settings, and none takes anything looser.
fn parse(text: &str) -> Result<CstRootNode, String> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text.trim_start_matches(BYTE_ORDER_MARK), &options)
        .map_err(|error| format!("it is not JSON: {error}"))
}

fn update_object(object: &CstObject, wanted: &Map<String, Value>) {
    for property in object.properties() {
        if property.decoded_name().is_some_and(|name| !wanted.contains_key(&name)) {
            property.remove();
        }
    }
    for (name, value) in wanted {
        // Of two properties with one name, readers take the last.
        let mut properties = object.properties().into_iter();
        let Some(property) =
            properties.rfind(|property| property.decoded_name().as_ref() == Some(name))
        else {
            object.append(name, input(value));
            continue;
        };
        match (value, property.object_value(), property.array_value()) {
            (Value::Object(wanted), Some(object), _) => update_object(&object, wanted),
            (Value::Array(wanted), _, Some(array)) => update_array(&array, wanted),
            _ if property.to_serde_value().as_ref() == Some(value) => {}
            _ => property.set_value(input(value)),
        }
    }
}

fn update_array(array: &CstArray, wanted: &[Value]) {
    let mut wanted = wanted.iter().peekable();
    for element in array.elements() {
        if wanted.next_if(|next| element.to_serde_value().as_ref() == Some(*next)).is_none() {
            element.remove();
        }
    }
    for value in wanted {
        array.append(input(value));
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => {
            let entries = entries.iter().map(|(name, value)| (name.clone(), input(value)));
            CstInputValue::Object(entries.collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case("{\n  \"a\": 1.50,\n  \"list\": [\n    \"\\u00e9\"\n  ]\n}\n")]
    #[case("{\r\n\t\"a\": {\"b\": [1, 2]},\r\n\t\"list\": [\r\n\t\t1\r\n\t]\r\n}")]
    #[case("\u{feff}// Mine\n{\n    \"list\": [\n        1, // one\n    ],\n}\n")]
    fn what_is_added_and_taken_out_again_leaves_no_trace(#[case] text: &str) {
        let before = read(text).unwrap();
        let mut wanted = before.clone();
        wanted["hooks"] = json!({"Stop": [{"command": "x \"y\""}]});
        wanted["list"].as_array_mut().unwrap().push(json!({"new": true}));
        let changed = rewrite(text, wanted.as_object().unwrap()).unwrap();
        assert_eq!(read(&changed).unwrap(), wanted);
        assert_eq!(changed.replace("\r\n", "").contains('\n'), !text.contains('\r'));
        assert_eq!(rewrite(&changed, before.as_object().unwrap()).unwrap(), text);
    }
}
