//! A `package.json`.

use std::collections::BTreeMap;

use camino::Utf8Path;
use serde::Deserialize;
use serde_json::Value;

use super::calls;
use crate::sys::fs;

/// The scripts that may run a package's tests. The first that it has is its test script.
const TEST_SCRIPTS: [&str; 6] = ["test", "test:unit", "test-unit", "unit", "test:run", "test:ci"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub name: String,
    pub version: String,
    pub package_manager: String,
    pub scripts: BTreeMap<String, String>,
    pub dependencies: BTreeMap<String, Value>,
    pub dev_dependencies: BTreeMap<String, Value>,
    pub workspaces: Value,
    main: Value,
    module: Value,
    types: Value,
    exports: Value,
}

impl Manifest {
    pub fn read(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// It is empty if the folder has no manifest that can be read.
    pub fn in_dir(dir: &Utf8Path) -> Self {
        let text = fs::read_text(&dir.join("package.json")).unwrap_or_default();
        Self::read(&text).unwrap_or_default()
    }

    pub fn declared(&self) -> impl Iterator<Item = &String> {
        self.dependencies.keys().chain(self.dev_dependencies.keys())
    }

    pub fn declares(&self, dependency: &str) -> bool {
        self.declared().any(|name| name == dependency)
    }

    pub fn test_script_name(&self) -> Option<&'static str> {
        let is_written = |name: &&str| {
            self.scripts.get(*name).is_some_and(|script| !script.contains("no test specified"))
        };
        TEST_SCRIPTS.into_iter().find(is_written)
    }

    /// What the test script would run, with the scripts that it calls written in.
    pub fn test_script(&self) -> Option<String> {
        Some(calls::inline(&self.scripts, self.test_script_name()?).text)
    }

    /// The paths that an import of the package leads to.
    pub fn entry_points(&self) -> Vec<&str> {
        let mut waiting = vec![&self.main, &self.module, &self.types, &self.exports];
        let mut paths = Vec::new();
        while let Some(value) = waiting.pop() {
            match value {
                Value::String(path) => paths.push(path.as_str()),
                Value::Object(conditions) => waiting.extend(conditions.values()),
                _ => {}
            }
        }
        paths
    }
}
