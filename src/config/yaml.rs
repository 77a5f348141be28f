//! The one place that reads YAML.

use std::fmt;

use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;

use crate::model::Error;

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub file: String,
    pub line: u64,
    pub column: u64,
}

impl Place {
    pub fn of<T>(file: &str, node: &Spanned<T>) -> Self {
        Self { file: file.into(), line: node.referenced.line(), column: node.referenced.column() }
    }

    pub fn error(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Error {
        Error::configuration(cause, remedy).about(self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

pub fn read<T: DeserializeOwned>(file: &str, text: &str) -> Result<T, Error> {
    serde_saphyr::from_str_with_options(text, options()).map_err(|error| explain(file, &error))
}

/// Each document of a file that may hold several.
pub fn read_documents(file: &ConfigFile) -> Result<Vec<serde_json::Value>, Error> {
    serde_saphyr::from_multiple_with_options(&file.text, options())
        .map_err(|error| explain(&file.name, &error))
}

/// Only a key that takes a boolean reads `no` and `on` as one.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! { strict_booleans: true, with_snippet: false }
}

fn explain(file: &str, error: &serde_saphyr::Error) -> Error {
    let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
    let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let message = crate::text::regex!(r" at line \d+, column \d+").replace_all(&message, "");
    Place { file: file.into(), line, column }
        .error(format!("this is not valid YAML: {message}"), "Correct its syntax")
}

/// A document whose every part knows where it stands.
#[derive(Clone, Debug)]
pub enum Node {
    Null,
    /// Numbers and booleans too, since people quote them at will.
    Scalar(String),
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<String>, Spanned<Node>)>),
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> de::Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any YAML value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Scalar(value.to_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Scalar(value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Scalar(value.to_string()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        Ok(Node::Scalar(format!("{value:?}")))
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::Scalar(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Node::Map)
    }
}

pub struct ConfigFile {
    pub name: String,
    pub text: String,
}
