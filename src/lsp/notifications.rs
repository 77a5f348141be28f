//! The notifications that a server has sent.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use lsp_types::PublishDiagnosticsParams;
use serde_json::Value;

use super::ServerError;

const MAX_ERRORS: usize = 20;

/// What a server has sent without being asked.
#[derive(Default)]
pub struct ServerNotifications {
    /// Errors that it showed to the user.
    pub shown: Vec<String>,
    /// Errors that it logged.
    pub logged: Vec<String>,
    /// The latest diagnostics that were pushed for each file, by absolute path.
    pub pushes: BTreeMap<Utf8PathBuf, PublishDiagnosticsParams>,
    /// The tokens of work that has begun and not ended.
    pub working: BTreeSet<String>,
    /// How many signs of progress there have been.
    pub activity: u64,
    pub offers_pull: bool,
    /// The last status that rust-analyzer reported.
    pub status: Value,
}

impl ServerNotifications {
    pub fn note(&mut self, method: &str, params: Value) -> Result<(), ServerError> {
        match method {
            "window/showMessage" | "window/showMessageRequest" | "window/logMessage" => {
                let errors =
                    if method == "window/logMessage" { &mut self.logged } else { &mut self.shown };
                if params["type"] == 1 && errors.len() < MAX_ERRORS {
                    errors.extend(params["message"].as_str().map(str::to_owned));
                }
                return Ok(());
            }
            "textDocument/publishDiagnostics" => {
                let push: PublishDiagnosticsParams = serde_json::from_value(params)
                    .map_err(|error| ServerError::Protocol(error.to_string()))?;
                self.pushes.extend(
                    push.uri
                        .to_file_path()
                        .ok()
                        .and_then(|path| Some((path.try_into().ok()?, push))),
                );
            }
            "$/progress" if params["value"]["kind"] == "end" => {
                _ = self.working.remove(&params["token"].to_string())
            }
            "$/progress" => _ = self.working.insert(params["token"].to_string()),
            "client/registerCapability" => {
                let mut offers = params["registrations"].as_array().into_iter().flatten();
                self.offers_pull |=
                    offers.any(|offer| offer["method"] == "textDocument/diagnostic");
            }
            "experimental/serverStatus" => self.status = params,
            _ => return Ok(()),
        }
        self.activity += 1;
        Ok(())
    }
}
