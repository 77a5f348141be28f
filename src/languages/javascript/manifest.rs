//! A `package.json`, and the script that `npm test` would run.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::text::regex;

const MAX_NESTING: usize = 5;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub version: String,
    pub package_manager: String,
    pub scripts: BTreeMap<String, String>,
    pub dependencies: BTreeMap<String, Value>,
    pub dev_dependencies: BTreeMap<String, Value>,
}

impl Manifest {
    pub fn read(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    pub fn declared(&self) -> impl Iterator<Item = &String> {
        self.dependencies.keys().chain(self.dev_dependencies.keys())
    }

    /// What `npm test` would run, with the scripts that it calls written in.
    pub fn test_script(&self) -> Option<String> {
        self.scripts.get("test").filter(|script| !script.contains("no test specified"))?;
        self.inline("test", "", MAX_NESTING)
    }

    /// Returns a script with the scripts that it calls, and its `pre` and `post` scripts, written
    /// in.
    fn inline(&self, name: &str, arguments: &str, depth_left: usize) -> Option<String> {
        let call = regex!(
            r"(?x)
            \b (?:npm|pnpm|yarn|bun) \  (?:run(?:-script)?\ )? (?<name>\w[\w:.-]*)
            (?: \ -- (?<arguments>\ [^&|;]*[^&|;\ ]) )?
            (?<end> \ * (?:$|&&|;) )"
        );
        let depth_left = depth_left.checked_sub(1)?;
        let body = call.replace_all(self.scripts.get(name)?, |found: &regex::Captures| {
            let arguments = found.name("arguments").map_or("", |words| words.as_str());
            match self.inline(&found["name"], arguments, depth_left) {
                Some(called) => called + &found["end"],
                None => found[0].to_owned(),
            }
        });
        let mut script = format!("{body}{arguments}");
        if let Some(before) = self.scripts.get(&format!("pre{name}")) {
            script = format!("({before}) && {script}");
        }
        if let Some(after) = self.scripts.get(&format!("post{name}")) {
            script = format!("{script} && ({after})");
        }
        Some(script)
    }
}
