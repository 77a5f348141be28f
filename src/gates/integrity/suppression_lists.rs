//! Files that list findings or paths for a checker to overlook, such as `eslint-suppressions.json`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::test_text::old_beside_new;
use super::{Sides, finding, setting_keys};
use crate::config::catalog::LAYOUT;
use crate::model::{Allowance, Finding};
use crate::text::regex;

/// How much each entry of a list has overlooked.
type Amounts = BTreeMap<String, u64>;

pub fn grown(sides: Sides) -> Vec<Finding> {
    let mut found = Vec::new();
    for (path, ..) in sides.changes() {
        let name = path.file_name().unwrap_or_default();
        // Many things are called `baseline.json`.
        let is_another_baseline = name == "baseline.json" && !path.as_str().contains("pyright");
        if !LAYOUT.suppression_lists.matches(name) || is_another_baseline {
            continue;
        }
        let old = sides.before.text(path);
        let new = sides.after.text(path);
        let was = amounts(&old);
        if amounts(&new).iter().any(|(entry, amount)| Some(amount) > was.get(entry)) {
            found.push(
                finding(
                    Allowance::Suppressions,
                    Some(path),
                    None,
                    "this now has a checker overlook more".into(),
                )
                .showing(old_beside_new(&old, &new)),
            );
        }
    }
    found
}

fn amounts(text: &str) -> Amounts {
    let mut amounts = Amounts::new();
    if let Ok(json) = serde_json::from_str::<Value>(text) {
        add_amounts(&json, "", &mut amounts);
        return amounts;
    }
    for line in text.lines().map(str::trim) {
        if !line.is_empty() && !line.starts_with(['#', '!']) && !setting_keys::is_build_output(line)
        {
            // An entry stays the same when its line number changes.
            *amounts.entry(regex!(r"\d+").replace_all(line, "").into_owned()).or_default() += 1;
        }
    }
    amounts
}

fn add_amounts(value: &Value, key: &str, amounts: &mut Amounts) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                add_amounts(member, &format!("{key}.{name}"), amounts);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| add_amounts(item, key, amounts)),
        leaf => {
            let amount = if key.ends_with(".count") { leaf.as_u64() } else { None };
            *amounts.entry(key.to_owned()).or_default() += amount.unwrap_or(1);
        }
    }
}
