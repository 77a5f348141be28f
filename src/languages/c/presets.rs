//! Chooses one of the presets in `CMakePresets.json` and `CMakeUserPresets.json`.

use serde_json::Value;

use crate::text::regex;

/// What CMake calls the system that this runs on.
const HOST: &str = if cfg!(target_os = "macos") { "Darwin" } else { "Linux" };

/// How far a chain of `inherits` is followed, so that a circle ends.
const MOST_ANCESTORS: usize = 16;

#[derive(Debug, PartialEq)]
pub struct Preset {
    pub name: String,
    pub has_generator: bool,
    /// The names of the options that it sets.
    pub options: Vec<String>,
    /// The flags of ctest that select what its test preset does.
    pub test_filter: Vec<String>,
    pub test_variables: Vec<(String, String)>,
}

/// Takes the texts of the preset files. Returns `None` if none suits this machine.
pub fn choose(files: &[String]) -> Option<Preset> {
    let files: Vec<Value> =
        files.iter().filter_map(|text| serde_json::from_str(text).ok()).collect();
    let configure = resolved(&files, "configurePresets");
    let tests = resolved(&files, "testPresets");
    let tests_of =
        |preset: &Value| tests.iter().find(|tests| tests["configurePreset"] == preset["name"]);
    let rank = |preset: &&Value| {
        let name = preset["name"].as_str().unwrap_or_default().to_lowercase();
        let usual =
            ["moai-loop", "default", "dev", "debug"].iter().position(|word| name.contains(word));
        // A release build turns `assert` off.
        let is_release = name.contains("rel")
            || preset["cacheVariables"]["CMAKE_BUILD_TYPE"].to_string().contains("Rel");
        (usual != Some(0), is_release, tests_of(preset).is_none(), usual.unwrap_or(usize::MAX))
    };
    let chosen = configure.iter().filter(|preset| suits_this_machine(preset)).min_by_key(rank)?;

    let test_preset = tests_of(chosen).unwrap_or(&Value::Null);
    let mut test_filter = Vec::new();
    for (flag, side, key) in [
        ("-R", "include", "name"),
        ("-L", "include", "label"),
        ("-E", "exclude", "name"),
        ("-LE", "exclude", "label"),
    ] {
        if let Some(pattern) = test_preset["filter"][side][key].as_str() {
            test_filter.extend([flag.to_owned(), pattern.to_owned()]);
        }
    }
    let mut test_variables = Vec::new();
    for (name, value) in [chosen, test_preset]
        .iter()
        .filter_map(|preset| preset["environment"].as_object())
        .flatten()
    {
        test_variables.extend(value.as_str().map(|value| (name.clone(), value.to_owned())));
    }
    Some(Preset {
        name: chosen["name"].as_str()?.to_owned(),
        has_generator: chosen["generator"].is_string(),
        options: chosen["cacheVariables"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.clone())
            .collect(),
        test_filter,
        test_variables,
    })
}

/// The visible presets of one kind, each with what it inherits.
fn resolved(files: &[Value], kind: &str) -> Vec<Value> {
    let all: Vec<&Value> =
        files.iter().filter_map(|file| file[kind].as_array()).flatten().collect();
    let visible = all.iter().filter(|preset| preset.is_object() && preset["hidden"] != true);
    visible.map(|preset| with_inherited(preset, &all, MOST_ANCESTORS)).collect()
}

fn with_inherited(preset: &Value, all: &[&Value], depth: usize) -> Value {
    let mut whole = preset.clone();
    let one_parent = std::slice::from_ref(&preset["inherits"]);
    let parents = preset["inherits"].as_array().map_or(one_parent, Vec::as_slice);
    for name in parents.iter().filter(|name| name.is_string() && depth > 0) {
        let Some(parent) = all.iter().find(|other| other["name"] == *name) else { continue };
        for (key, value) in with_inherited(parent, all, depth - 1).as_object().into_iter().flatten()
        {
            if whole[key].is_null() {
                whole[key] = value.clone();
            }
        }
    }
    whole
}

fn suits_this_machine(preset: &Value) -> bool {
    let special = regex!(
        r"(?ix) win(dows|32|64) | msvc | visual\ studio | xcode | mingw | android | \bios\b | emscripten | wasm | cross
        | cuda | fuzz | bench | sanit | [atmu]b?san\b | coverage | tidy | multi-config"
    );
    let other_system =
        if HOST == "Linux" { regex!("(?i)mac|darwin|osx") } else { regex!("(?i)linux") };
    let description = format!("{} {}", preset["name"], preset["generator"]);
    let condition = &preset["condition"];
    let is_about_host = condition.to_string().contains("hostSystemName");
    let names_this_host = condition.to_string().contains(HOST);
    let is_negated = condition["type"].as_str().is_some_and(|kind| kind.starts_with("not"));
    !special.is_match(&description)
        && !other_system.is_match(&description)
        && (!is_about_host || names_this_host != is_negated)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case(json!([{"name": "release"}, {"name": "debug"}]), Some("debug"))]
    #[case(json!([{"name": "debug"}, {"name": "tested"}]), Some("tested"))]
    #[case(json!([{"name": "tested"}, {"name": "moai-loop"}]), Some("moai-loop"))]
    #[case(json!([{"name": "default", "hidden": true}, {"name": "msvc-debug"}, {"name": "asan"}]), None)]
    #[case(json!([{"name": "tested", "cacheVariables": {"CMAKE_BUILD_TYPE": "Release"}}, {"name": "a"}]), Some("a"))]
    #[case(json!([{"name": "a", "inherits": "a"}]), Some("a"))]
    #[case(json!([
        {"name": "base", "hidden": true, "condition": {"type": "equals", "lhs": "${hostSystemName}", "rhs": "Windows"}},
        {"name": "debug", "inherits": ["base"]}, {"name": "other"}]), Some("other"))]
    fn the_everyday_preset_for_this_system_is_chosen(
        #[case] presets: Value,
        #[case] expected: Option<&str>,
    ) {
        let tests = json!([{"name": "t", "configurePreset": "tested", "filter": {"exclude": {"label": "slow"}}}]);
        let chosen =
            choose(&[json!({"configurePresets": presets, "testPresets": tests}).to_string()]);
        assert_eq!(chosen.as_ref().map(|preset| preset.name.as_str()), expected);
        let is_filtered = chosen.is_some_and(|preset| preset.test_filter == ["-LE", "slow"]);
        assert_eq!(is_filtered, expected == Some("tested"));
    }
}
