//! Merges a project's files over the defaults.

use std::collections::BTreeMap;

use serde_saphyr::Spanned;

use super::keys::Key;
use super::values::Value;
use super::yaml::{self, ConfigError, Node, Place};
use crate::model::{CommandGate, Percent, Policy, Tooling, gates};

pub struct ConfigFile {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub policy: Policy,
    pub tooling: Tooling,
    pub max_iterations: u32,
    pub auto_fix: bool,
    pub stop_hook: bool,
    /// Unknown keys.
    pub warnings: Vec<String>,
    /// Known keys that change nothing here.
    pub inert: Vec<String>,
}

impl Settings {
    pub fn read(files: &[ConfigFile]) -> Result<Self, ConfigError> {
        let mut values = Values::default();
        for file in files {
            values.add(&file.name, &file.text)?;
        }
        let flat_limit = values.count("ralph.max_iterations");
        let nested_limit = values.count("ralph.loop.max_iterations");
        values.fill_with_defaults()?;

        let on = |key: &str| values.get(key) == Some(&Value::Bool(true));
        let count = |key: &str| values.count(key).unwrap_or_default();
        let policy = Policy {
            errors: on("ralph.loop.completion.zero_errors"),
            warnings: on("ralph.loop.completion.zero_warnings"),
            tests: on("ralph.loop.completion.tests_pass"),
            coverage: match values.get("ralph.loop.completion.coverage_threshold") {
                Some(Value::Threshold(percent)) if *percent > Percent::whole(0) => Some(*percent),
                _ => None,
            },
            commands: values.command_gates()?,
            hide_warnings: false,
        };
        let tooling = Tooling {
            silence_seconds: count("ralph.lsp.timeout_seconds").into(),
            timeout_seconds: count("ralph.timeout_seconds").into(),
            degrade: on("ralph.lsp.graceful_degradation"),
            exclude: values.patterns("ralph.exclude")?,
        };
        Ok(Self {
            policy,
            tooling,
            max_iterations: (nested_limit.or(flat_limit))
                .unwrap_or_else(|| count("ralph.loop.max_iterations")),
            auto_fix: on("ralph.loop.auto_fix"),
            stop_hook: on("ralph.enabled")
                && on("ralph.hooks.stop_loop_controller.enabled")
                && on("ralph.hooks.stop_loop_controller.check_completion"),
            warnings: values.warnings,
            inert: values.inert,
        })
    }
}

/// Every key that the files set, checked against its kind.
#[derive(Default)]
struct Values {
    set: BTreeMap<Vec<String>, (Value, Place)>,
    warnings: Vec<String>,
    inert: Vec<String>,
}

fn split(key: &str) -> Vec<String> {
    key.split('.').map(str::to_owned).collect()
}

impl Values {
    fn add(&mut self, file: &str, text: &str) -> Result<(), ConfigError> {
        let document: Option<Spanned<Node>> = yaml::read(file, text)?;
        document.map_or(Ok(()), |root| self.visit(&[], &Place::of(file, &root), &root))
    }

    fn fill_with_defaults(&mut self) -> Result<(), ConfigError> {
        let mut defaults = Self::default();
        defaults.add("defaults.yaml", include_str!("../../config/defaults.yaml"))?;
        for (path, value) in defaults.set {
            self.set.entry(path).or_insert(value);
        }
        Ok(())
    }

    fn visit(
        &mut self,
        path: &[String],
        at: &Place,
        node: &Spanned<Node>,
    ) -> Result<(), ConfigError> {
        if let Some(key) = Key::at(path) {
            return self.assign(key, path, at, node);
        }
        let Some(first_child) = Key::children(path).next() else {
            return self.report_unknown(path, at);
        };
        let below = |name: String| [path, &[name]].concat();
        match &node.value {
            Node::Null => Ok(()),
            Node::Map(entries) => entries.iter().try_for_each(|(name, value)| {
                self.visit(&below(name.value.clone()), &Place::of(&at.file, name), value)
            }),
            Node::List(items) if first_child == "*" => {
                items.iter().enumerate().try_for_each(|(index, item)| {
                    self.visit(&below((index + 1).to_string()), &Place::of(&at.file, item), item)
                })
            }
            _ if path.is_empty() => {
                Err(at.error("the file must hold keys, starting with `ralph:`"))
            }
            _ => Err(at.error(format!(
                "`{}` is a section: indent its keys, such as `{}:`, below it",
                path.join("."),
                first_child.replace('*', "NAME"),
            ))),
        }
    }

    fn assign(
        &mut self,
        key: &Key,
        path: &[String],
        at: &Place,
        node: &Spanned<Node>,
    ) -> Result<(), ConfigError> {
        let name = path.join(".");
        if let Some(why) = key.inert {
            self.inert.push(format!("{at}: `{name}` has no effect: {why}"));
        }
        if matches!(node.value, Node::Null) {
            return if decides_completion(path) {
                Err(at.error(format!("`{name}` has no value. Give it one, or remove the line")))
            } else {
                Ok(())
            };
        }
        let place = Place::of(&at.file, node);
        let value =
            key.kind.read(&node.value).map_err(|why| place.error(format!("`{name}` {why}")))?;
        match self.set.get(path) {
            Some((other, elsewhere)) if *other != value => Err(place.error(format!(
                "`{name}` has another value in {elsewhere}. Keep it in one of the two files"
            ))),
            _ => {
                self.set.insert(path.to_vec(), (value, place));
                Ok(())
            }
        }
    }

    fn report_unknown(&mut self, path: &[String], at: &Place) -> Result<(), ConfigError> {
        let hint = Key::nearest(path).map(|key| format!("; the nearest is `{key}`"));
        let message = format!("unknown key `{}`{}", path.join("."), hint.unwrap_or_default());
        if decides_completion(path) {
            return Err(at.error(message));
        }
        self.warnings.push(format!("{at}: {message}"));
        Ok(())
    }

    fn get(&self, key: &str) -> Option<&Value> {
        self.set.get(&split(key)).map(|(value, _)| value)
    }

    fn count(&self, key: &str) -> Option<u32> {
        match self.get(key)? {
            Value::Count(count) => Some(*count),
            _ => None,
        }
    }

    fn text(&self, section: &str, name: &str, field: &str) -> Option<String> {
        match self.set.get(&[split(section), vec![name.to_owned()], split(field)].concat())? {
            (Value::Text(text), _) => Some(text.clone()),
            _ => None,
        }
    }

    /// The names directly under `section`, in the order of the file, each with its first value.
    fn entries(&self, section: &str) -> Vec<(&str, &Value, &Place)> {
        let section = split(section);
        let mut entries: Vec<_> = (self.set.iter())
            .filter(|(path, _)| path.starts_with(&section))
            .map(|(path, (value, place))| (path[section.len()].as_str(), value, place))
            .collect();
        entries.dedup_by_key(|(name, ..)| *name);
        entries.sort_by_key(|(.., place)| (&place.file, place.line, place.column));
        entries
    }

    fn patterns(&self, key: &str) -> Result<Vec<String>, ConfigError> {
        let Some((Value::Texts(patterns), place)) = self.set.get(&split(key)) else {
            return Ok(Vec::new());
        };
        for pattern in patterns {
            globset::Glob::new(pattern)
                .map_err(|error| place.error(format!("`{key}`: {error}")))?;
        }
        Ok(patterns.clone())
    }

    fn command_gates(&self) -> Result<Vec<CommandGate>, ConfigError> {
        let mut found = Vec::new();
        for (name, value, place) in self.entries("ralph.commands") {
            if let Value::Text(command) = value {
                found.push((name.to_owned(), Some(command.clone()), None, place));
            }
        }
        for (index, _, place) in self.entries("backpressure.gates") {
            let field = |field| self.text("backpressure.gates", index, field);
            let name = field("name").unwrap_or_else(|| index.to_owned());
            found.push((name, field("command"), field("on_fail"), place));
        }
        let mut commands: Vec<CommandGate> = Vec::new();
        for (mut name, command, on_fail, place) in found {
            let command = command.ok_or_else(|| place.error("this gate needs a `command`"))?;
            if gates::BUILT_IN.contains(&name.as_str()) || name.parse::<u32>().is_ok() {
                name = format!("command-{name}");
            }
            if commands.iter().any(|gate| gate.name == name) {
                return Err(place.error(format!("two gates are named `{name}`. Rename one")));
            }
            commands.push(CommandGate { name, command, on_fail });
        }
        Ok(commands)
    }
}

/// A slip in these keys would switch a gate off, so it is an error and not a warning.
fn decides_completion(path: &[String]) -> bool {
    path.starts_with(&split("ralph.loop.completion"))
}

#[cfg(test)]
#[path = "settings_tests.rs"]
mod tests;
