//! Requests and their answers. While it waits for one, the client serves the server's own.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use lsp_types::error_codes::{CONTENT_MODIFIED, REQUEST_CANCELLED, SERVER_CANCELLED};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::ServerError;
use super::notifications::ServerNotifications;
use super::transport::{Message, Transport};

const IN_FLIGHT: usize = 32;
const RETRIES: u32 = 20;
const METHOD_NOT_FOUND: i64 = -32601;
/// A quiet server counts as working if it uses this share of one processor.
const BUSY_SHARE: f64 = 0.05;
/// Where the system does not tell whether a server is working, it is given this many silences.
const SILENCES_IN_DOUBT: u32 = 10;

pub struct Client {
    transport: Transport,
    settings: Value,
    folders: Value,
    next_id: i64,
    pub silence: Duration,
    pub notifications: ServerNotifications,
}

impl Client {
    pub fn new(transport: Transport, settings: Value, folders: Value, silence: Duration) -> Self {
        Self {
            transport,
            settings,
            folders,
            next_id: 0,
            silence,
            notifications: ServerNotifications::default(),
        }
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.transport.send(json!({"method": method, "params": params}));
    }

    pub fn is_alive(&self) -> bool {
        self.transport.is_open()
    }

    pub fn printed(&self) -> String {
        self.transport.printed()
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Result<Value, ServerError> {
        Ok(self.request_all(method, vec![params]).await?.remove(0))
    }

    /// Keeps several requests in flight, and returns the answers in the order asked.
    pub async fn request_all(
        &mut self,
        method: &str,
        params: Vec<Value>,
    ) -> Result<Vec<Value>, ServerError> {
        let mut answers = vec![Value::Null; params.len()];
        let mut unsent: VecDeque<(usize, u32)> =
            (0..params.len()).map(|index| (index, 0)).collect();
        let mut pending = BTreeMap::new();
        while !unsent.is_empty() || !pending.is_empty() {
            while let Some((index, tries)) = unsent.pop_front_if(|_| pending.len() < IN_FLIGHT) {
                self.next_id += 1;
                pending.insert(self.next_id, (index, tries));
                self.transport
                    .send(json!({"id": self.next_id, "method": method, "params": params[index]}));
            }
            let Some(response) = self.next().await? else { continue };
            let Some((index, tries)) = response.id.and_then(|id| pending.remove(&id.as_i64()?))
            else {
                continue;
            };
            match response.error {
                None => answers[index] = response.result,
                Some(error)
                    if tries < RETRIES
                        && [CONTENT_MODIFIED, REQUEST_CANCELLED, SERVER_CANCELLED]
                            .contains(&error.code) =>
                {
                    unsent.push_back((index, tries + 1));
                }
                Some(error) => {
                    return Err(ServerError::Refused {
                        method: method.into(),
                        message: error.message,
                    });
                }
            }
        }
        Ok(answers)
    }

    /// Waits for a sign of progress, and returns it if it is a response. Using the processor counts
    /// as progress, and a log message does not.
    async fn next(&mut self) -> Result<Option<Message>, ServerError> {
        let mut deadline = Instant::now() + self.silence / 2;
        let started = Instant::now();
        let mut last_used = None;
        loop {
            let Ok(message) = timeout_at(deadline, self.transport.receive()).await else {
                let is_idle = match self.transport.processor_time() {
                    Some(used) => {
                        let busy = (self.silence / 2).mul_f64(BUSY_SHARE);
                        last_used.replace(used).is_some_and(|before| used < before + busy)
                    }
                    None => started.elapsed() >= SILENCES_IN_DOUBT * self.silence,
                };
                if is_idle {
                    return Err(ServerError::Silent {
                        seconds: self.silence.as_secs(),
                        output: self.printed(),
                    });
                }
                deadline = Instant::now() + self.silence / 2;
                continue;
            };
            match message? {
                Message { method: Some(method), id: Some(id), params, .. } => {
                    self.serve(id, &method, &params);
                    if self.apply_turn(&method, params)? {
                        return Ok(None);
                    }
                }
                Message { method: Some(method), params, .. } => {
                    if self.apply_turn(&method, params)? {
                        return Ok(None);
                    }
                }
                response => return Ok(Some(response)),
            }
        }
    }

    /// Records a notification. Returns whether it shows progress.
    fn apply_turn(&mut self, method: &str, params: Value) -> Result<bool, ServerError> {
        let before = self.notifications.activity;
        self.notifications.note(method, params)?;
        Ok(self.notifications.activity > before)
    }

    pub async fn wait_until(
        &mut self,
        condition: impl Fn(&ServerNotifications) -> bool,
    ) -> Result<(), ServerError> {
        while !condition(&self.notifications) {
            self.next().await?;
        }
        Ok(())
    }

    fn serve(&self, id: Value, method: &str, params: &Value) {
        let result = match method {
            "workspace/configuration" => {
                let items = params["items"].as_array().into_iter().flatten();
                items
                    .map(|item| self.setting(item["section"].as_str().unwrap_or_default()))
                    .collect()
            }
            "workspace/workspaceFolders" => self.folders.clone(),
            // Only the fix transaction writes files.
            "workspace/applyEdit" => json!({"applied": false}),
            "window/showMessageRequest"
            | "client/registerCapability"
            | "client/unregisterCapability"
            | "window/workDoneProgress/create" => Value::Null,
            _ if method.ends_with("/refresh") => Value::Null,
            _ => {
                let error = json!({"code": METHOD_NOT_FOUND, "message": "not supported"});
                return self.transport.send(json!({"id": id, "error": error}));
            }
        };
        self.transport.send(json!({"id": id, "result": result}));
    }

    fn setting(&self, section: &str) -> Value {
        section.split_terminator('.').fold(&self.settings, |value, name| &value[name]).clone()
    }
}
