//! Every key that the files set, checked against its kind.

use std::collections::BTreeMap;

use serde_saphyr::Spanned;

use super::keys::Key;
use super::values::Value;
use super::yaml::{self, Node, Place};
use crate::model::Error;

#[derive(Default)]
pub struct Values {
    set: BTreeMap<Vec<String>, (Value, Place)>,
    pub warnings: Vec<String>,
    pub inert: Vec<String>,
}

const DEFAULTS: &str = "defaults.yaml";

fn split(key: &str) -> Vec<String> {
    key.split('.').map(str::to_owned).collect()
}

impl Values {
    pub fn add(&mut self, file: &str, text: &str) -> Result<(), Error> {
        let document: Option<Spanned<Node>> = yaml::read(file, text)?;
        document.map_or(Ok(()), |root| self.visit(&[], &Place::of(file, &root), &root))
    }

    pub fn fill_with_defaults(&mut self) -> Result<(), Error> {
        let mut defaults = Self::default();
        defaults.add(DEFAULTS, include_str!("../../config/defaults.yaml"))?;
        for (path, value) in defaults.set {
            self.set.entry(path).or_insert(value);
        }
        Ok(())
    }

    fn visit(&mut self, path: &[String], at: &Place, node: &Spanned<Node>) -> Result<(), Error> {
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
            _ if path.is_empty() => Err(at.error(
                "the file must hold keys, starting with `ralph:`",
                "`moai-loop init` writes an example",
            )),
            _ => Err(at.error(
                format!("`{}` is a section", path.join(".")),
                format!(
                    "Indent its keys, such as `{}:`, below it",
                    first_child.replace('*', "NAME")
                ),
            )),
        }
    }

    fn assign(
        &mut self,
        key: &Key,
        path: &[String],
        at: &Place,
        node: &Spanned<Node>,
    ) -> Result<(), Error> {
        let name = path.join(".");
        if !key.has_effect {
            let why = key.doc;
            self.inert.push(format!("{at}: `{name}` has no effect: {why}"));
        }
        if matches!(node.value, Node::Null) {
            return if decides_completion(path) {
                Err(at.error(format!("`{name}` has no value"), "Give it one, or remove the line"))
            } else {
                Ok(())
            };
        }
        let place = Place::of(&at.file, node);
        let value = key.kind.read(&node.value).map_err(|why| {
            place.error(format!("`{name}` {why}"), "Write the value that you mean")
        })?;
        match self.set.get(path) {
            Some((other, elsewhere)) if *other != value => Err(place.error(
                format!("`{name}` has another value in {elsewhere}"),
                "Keep it in one of the two files",
            )),
            _ => {
                self.set.insert(path.to_vec(), (value, place));
                Ok(())
            }
        }
    }

    fn report_unknown(&mut self, path: &[String], at: &Place) -> Result<(), Error> {
        let hint = Key::nearest(path).map(|key| format!("; the nearest is `{key}`"));
        let message = format!("unknown key `{}`{}", path.join("."), hint.unwrap_or_default());
        if decides_completion(path) {
            return Err(at.error(message, "Correct it, since a slip here would switch a gate off"));
        }
        self.warnings.push(format!("{at}: {message}"));
        Ok(())
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        // A mistyped key would otherwise read as one that is not set.
        debug_assert!(Key::at(&split(key)).is_some(), "`{key}` is not in the table of keys");
        self.set.get(&split(key)).map(|(value, _)| value)
    }

    pub fn count(&self, key: &str) -> Option<u32> {
        self.get(key)?.count()
    }

    pub fn texts(&self, key: &str) -> Vec<String> {
        self.get(key).map(Value::texts).unwrap_or_default()
    }

    pub fn place(&self, key: &str) -> Option<&Place> {
        self.set.get(&split(key)).map(|(_, place)| place)
    }

    pub fn is_set_by_user(&self, key: &str) -> bool {
        self.place(key).is_some_and(|place| place.file != DEFAULTS)
    }

    /// Notes that a key which is set has no effect, given the others.
    pub fn disregard(&mut self, key: &str, why: &str) {
        let note = self.place(key).map(|at| format!("{at}: `{key}` has no effect: {why}"));
        self.inert.extend(note);
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key) == Some(&Value::Bool(true))
    }

    pub fn is_off(&self, key: &str) -> bool {
        self.get(key) == Some(&Value::Bool(false))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)?.text()
    }

    /// A field of the entry that the user called `name`, which may hold dots.
    pub fn field(&self, section: &str, name: &str, field: &str) -> Option<&Value> {
        self.set
            .get(&[split(section), vec![name.to_owned()], split(field)].concat())
            .map(|(value, _)| value)
    }

    /// The names directly under `section`, in the order of the file, each with its first value.
    pub fn entries(&self, section: &str) -> Vec<(&str, &Value, &Place)> {
        let section = split(section);
        let mut entries: Vec<_> = (self.set.iter())
            .filter(|(path, _)| path.starts_with(&section))
            .map(|(path, (value, place))| (path[section.len()].as_str(), value, place))
            .collect();
        entries.dedup_by_key(|(name, ..)| *name);
        entries.sort_by_key(|(.., place)| (&place.file, place.line, place.column));
        entries
    }

    pub fn patterns(&self, key: &str) -> Result<Vec<String>, Error> {
        let Some((Value::Texts(patterns), place)) = self.set.get(&split(key)) else {
            return Ok(Vec::new());
        };
        for pattern in patterns {
            globset::Glob::new(pattern)
                .map_err(|error| place.error(format!("`{key}`: {error}"), "Correct the pattern"))?;
        }
        Ok(patterns.clone())
    }
}

/// A slip in these keys would switch a gate off, so it is an error and not a warning.
fn decides_completion(path: &[String]) -> bool {
    let is_below = |section: &str| path.starts_with(&split(section));
    is_below("ralph.loop.completion")
        || (is_below("hooks") && path.len() == 2 && path[1] != "defaults")
        || is_below("ralph.commands")
        || (is_below("backpressure.gates") && path.last().is_some_and(|key| key == "command"))
}
