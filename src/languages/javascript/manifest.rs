//! A `package.json`, and the runner that its test script starts.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::text::{self, regex};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    Vitest,
    Jest,
    Node,
}

/// A shell script, cut just after the word that starts a runner.
#[derive(Debug, PartialEq)]
pub struct TestScript {
    pub runner: Runner,
    before: String,
    arguments: String,
    after: String,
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

    fn inline(&self, name: &str, arguments: &str, depth: usize) -> Option<String> {
        let call = regex!(
            r"\b(?:npm|pnpm|yarn|bun) (?:run(?:-script)? )?(\w[\w:.-]*)(?: --( [^&|;]*[^&|; ]))?( *(?:$|&&|;))"
        );
        let depth = depth.checked_sub(1)?;
        let body = call.replace_all(self.scripts.get(name)?, |found: &regex::Captures| {
            let inner =
                self.inline(&found[1], found.get(2).map_or("", |rest| rest.as_str()), depth);
            inner.map_or(found[0].to_owned(), |inner| inner + &found[3])
        });
        let around =
            |prefix: &str| Some(format!("({})", self.scripts.get(&format!("{prefix}{name}"))?));
        let parts = [around("pre"), Some(format!("{body}{arguments}")), around("post")];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" && "))
    }
}

impl TestScript {
    /// Each place where the script starts a runner.
    pub fn find(script: &str) -> Vec<Self> {
        let start = regex!(
            r"(?:^|[\s/(])(?:(vitest)(?:\.mjs)?(?: run| watch)?|(jest)(?:\.js)?|react-scripts (test)|(?:node|tsx)(?: [^&|;]*?)? --test)(?<end>\s|$|[;)])"
        );
        let cut = |found: regex::Captures| {
            let (before, rest) = script.split_at(found.name("end")?.start());
            let length = regex!(r#"^(?:'[^']*'|"[^"]*"|\$\([^)]*\)|[^&|;)])*"#).find(rest)?.len();
            let runner = match (found.get(1), found.get(2).or(found.get(3))) {
                (Some(_), _) => Runner::Vitest,
                (_, Some(_)) => Runner::Jest,
                _ => Runner::Node,
            };
            Some(Self {
                runner,
                before: before.into(),
                arguments: rest[..length].into(),
                after: rest[length..].into(),
            })
        };
        start.captures_iter(script).filter_map(cut).collect()
    }

    /// The script with `flags` added, less its own flags that they replace or that would have it
    /// wait, rewrite snapshots or stop early.
    pub fn with_flags(&self, flags: &[String]) -> String {
        let replaced = regex!(
            r"\s(?:--(?:reporters|coverageReporters)(?: [^\s-]\S*)+|--(?:reporters?|outputFile[\w.]*|test-reporter(?:-destination)?|coverageDirectory|coverageReporters|coverage\.report\w+|coverage\.thresholds\.\w+|configLoader)[= ]\S+|--bail(?:[= ]\d+)?|(?:-u|--(?:run|ci|json|ui|watch\w*|update\w*|coverage(?:\.enabled)?|allowOnly|no-cache))(?:=\S+)?(?<end>\s|$))"
        );
        let mut arguments = self.arguments.clone();
        while replaced.is_match(&arguments) {
            arguments = replaced.replace_all(&arguments, "$end").into_owned();
        }
        let flags: String =
            flags.iter().map(|flag| format!(" {}", text::shell_word(flag))).collect();
        // node stops reading flags at the first file; jest's lists swallow the words after them.
        match self.runner {
            Runner::Node => format!("{}{flags}{arguments}{}", self.before, self.after),
            _ => format!("{}{}{flags} {}", self.before, arguments.trim_end(), self.after),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_reach_the_runner_and_the_script_keeps_its_own() {
        let table = [
            (
                r#""test": "TZ=UTC vitest --coverage --watch --dir 'a;b'""#,
                "TZ=UTC vitest --dir 'a;b' -X",
            ),
            (
                r#""test": "tsc && jest -u --config jest.unit.js && eslint .""#,
                "tsc && jest --config jest.unit.js -X && eslint .",
            ),
            (
                r#""test": "node --import tsx --test test/*.ts""#,
                "node --import tsx --test -X test/*.ts",
            ),
            (
                r#""test": "node --experimental-vm-modules node_modules/.bin/jest""#,
                "node --experimental-vm-modules node_modules/.bin/jest -X",
            ),
            (
                r#""pretest": "make", "test": "npm run unit -- --silent", "unit": "vitest run""#,
                "(make) && vitest run --silent -X",
            ),
            (r#""test": "jest --coverageReporters text html --silent""#, "jest --silent -X"),
            (r#""test": "mocha --config jest-like.js""#, ""),
            (r#""test": "npm test""#, ""),
        ];
        for (scripts, expected) in table {
            let script = Manifest::read(&format!("{{\"scripts\": {{{scripts}}}}}"))
                .unwrap()
                .test_script()
                .unwrap();
            let rewritten: String = TestScript::find(&script)
                .iter()
                .map(|found| found.with_flags(&["-X".into()]))
                .collect();
            assert_eq!(rewritten.trim(), expected);
        }
    }
}
