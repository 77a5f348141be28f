//! Plans the change to a client's JSON settings, so that uninstalling gives back the same bytes.

use std::io;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::changes::{FileChanges, Rewrite};
use crate::formats::json_edit;
use crate::model::{Error, Hash};
use crate::project::Context;
use crate::sys::fs;

pub struct SettingsFile<'a> {
    cx: &'a Context,
    pub path: &'a str,
    text: Option<String>,
    pub settings: Value,
}

/// What a file held before moai-loop wrote to it. It is kept in the user's data folder.
#[derive(Serialize, Deserialize)]
struct Original {
    text: Option<String>,
    /// The digest of what moai-loop wrote. Once the file differs from that, `text` is out of date.
    written: Hash,
}

impl<'a> SettingsFile<'a> {
    pub fn read(cx: &'a Context, path: &'a str) -> Result<Self, Error> {
        let text = match fs::if_present(fs_err::read_to_string(cx.root.join(path))) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                return Err(refusal(path, "it is not in UTF-8".into()));
            }
            read => read?,
        };
        let settings = json_edit::read(text.as_deref().unwrap_or_default());
        Ok(Self { cx, path, text, settings: settings.map_err(|why| refusal(path, why))? })
    }

    /// Plans to write the settings `with` moai-loop's entries, and to record the file `without` them.
    pub fn plan_install(
        &self,
        with: &Value,
        without: &Value,
        changes: &mut FileChanges,
    ) -> Result<(), Error> {
        let after = self.text_with(with).map_err(|why| self.refusal(why))?;
        let written = Hash::of(after.as_deref().unwrap_or_default());
        let record = json!(Original { text: self.original(without)?, written }).to_string();
        self.plan(after, Some(record), changes);
        Ok(())
    }

    /// Plans to leave the settings `without` moai-loop's entries.
    pub fn plan_removal(&self, without: &Value, changes: &mut FileChanges) -> Result<(), Error> {
        self.plan(self.original(without)?, None, changes);
        Ok(())
    }

    pub fn refusal(&self, why: String) -> Error {
        refusal(self.path, why)
    }

    fn plan(&self, after: Option<String>, record: Option<String>, changes: &mut FileChanges) {
        changes.rewrites.push(Rewrite { path: self.path.into(), before: self.text.clone(), after });
        changes.records.extend(self.record_file().map(|file| (file, record)));
    }

    /// The recorded text if nobody has edited the file since, and otherwise the text `without` gives.
    fn original(&self, without: &Value) -> Result<Option<String>, Error> {
        let stored = self.record_file().and_then(|file| std::fs::read(file).ok());
        match stored.and_then(|bytes| serde_json::from_slice::<Original>(&bytes).ok()) {
            Some(original) if Some(original.written) == self.text.as_ref().map(Hash::of) => {
                Ok(original.text)
            }
            _ => self.text_with(without).map_err(|why| self.refusal(why)),
        }
    }

    /// Returns `None` if the file is to go.
    fn text_with(&self, wanted: &Value) -> Result<Option<String>, String> {
        if *wanted == self.settings {
            return Ok(self.text.clone());
        }
        let entries = wanted.as_object().ok_or("it does not hold a JSON object")?;
        let text = match &self.text {
            Some(text) if !text.trim().is_empty() => json_edit::rewrite(text, entries)?,
            _ => format!("{wanted:#}\n"),
        };
        let is_bare = text.chars().all(|letter| letter.is_whitespace() || "{}".contains(letter));
        Ok((!is_bare || self.cx.root.join(self.path).is_symlink()).then_some(text))
    }

    fn record_file(&self) -> Option<Utf8PathBuf> {
        let name = Hash::of(self.cx.root.join(self.path).as_str());
        Some(self.cx.env.data_dir().ok()?.join("settings").join(format!("{name}.json")))
    }
}

fn refusal(path: &str, why: String) -> Error {
    Error::configuration(format!("{path} was left as it is, because {why}"), "Repair it first")
}
