//! Asks a server to format or fix a text. Nothing here writes a file.

use camino::Utf8Path;
use lsp_types::Url;
use serde_json::{Value, json};

use super::convert::Source;
use super::{ServerError, Session};
use crate::model::Fix;
use crate::text::{self, LineIndex};

impl Session {
    /// `text` after the source action of this kind, if the server offers one.
    pub async fn apply_action(
        &mut self,
        path: &Utf8Path,
        text: &str,
        kind: &str,
    ) -> Result<Option<String>, ServerError> {
        self.show(path, text);
        let mut question = self.whole_file(path, text);
        question["context"] = json!({"diagnostics": [], "only": [kind]});
        let offered = self.client.request("textDocument/codeAction", question).await?;
        // Some servers ignore `only`.
        let is_wanted = |action: &&Value| {
            action["kind"].as_str().is_some_and(|offered| offered.starts_with(kind))
        };
        let Some(mut action) = offered.as_array().into_iter().flatten().find(is_wanted).cloned()
        else {
            return Ok(None);
        };
        if action["edit"].is_null() {
            action = self.client.request("codeAction/resolve", action).await?;
        }
        Ok(self.edits_to(path, &action["edit"]).and_then(|edits| self.edited(path, text, edits)))
    }

    pub async fn format(
        &mut self,
        path: &Utf8Path,
        text: &str,
    ) -> Result<Option<String>, ServerError> {
        self.show(path, text);
        let mut question = self.identify(path);
        question["options"] = json!({"tabSize": 4, "insertSpaces": true});
        let edits = self.client.request("textDocument/formatting", question).await?;
        Ok(self.edited(path, text, &edits))
    }

    /// The edits that come with the server's inlay hints.
    pub async fn hints(&mut self, path: &Utf8Path, text: &str) -> Result<Vec<Fix>, ServerError> {
        self.show(path, text);
        let hints =
            self.client.request("textDocument/inlayHint", self.whole_file(path, text)).await?;
        let source = Source::new(&self.checker.name, path, text, self.encoding);
        let edits = hints
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|hint| source.edits(&hint["textEdits"]));
        Ok(edits.map(|edits| Fix { title: String::new(), edits, is_certain: false }).collect())
    }

    fn whole_file(&self, path: &Utf8Path, text: &str) -> Value {
        let (line, character) = LineIndex::new(text).position(text.len(), self.encoding);
        let mut question = self.identify(path);
        question["range"] = json!({"start": {"line": 0, "character": 0}, "end": {"line": line, "character": character}});
        question
    }

    /// The edits of a workspace edit, unless it reaches for any other file.
    fn edits_to<'a>(&self, path: &Utf8Path, edit: &'a Value) -> Option<&'a Value> {
        let (uri, edits) = match (edit["documentChanges"].as_array(), edit["changes"].as_object()) {
            (Some(changes), _) if changes.len() == 1 => {
                (changes[0]["textDocument"]["uri"].as_str()?, &changes[0]["edits"])
            }
            (None, Some(changes)) if changes.len() == 1 => {
                changes.iter().next().map(|(uri, edits)| (uri.as_str(), edits))?
            }
            _ => return None,
        };
        (Url::parse(uri).ok()?.to_file_path() == self.uri(path)?.to_file_path()).then_some(edits)
    }

    fn edited(&self, path: &Utf8Path, text: &str, edits: &Value) -> Option<String> {
        text::apply_edits(
            text,
            &Source::new(&self.checker.name, path, text, self.encoding).edits(edits)?,
        )
    }
}
