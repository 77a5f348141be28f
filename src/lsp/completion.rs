//! How to know that a server's diagnostics are complete. There is no common signal for it.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Position, Range};
use serde_json::{Value, json};

use super::{ServerError, Session};
use crate::model::DoneSignal;

/// The diagnostics of each file that was asked about, in order.
type Reports = Vec<Vec<Diagnostic>>;
type Files = BTreeSet<Utf8PathBuf>;

impl Session {
    /// Also says what showed the reports to be complete.
    pub async fn collect(&mut self, files: &Files) -> Result<(Reports, &'static str), ServerError> {
        match self.checker.tool.server.unwrap_or(DoneSignal::Strongest) {
            DoneSignal::Pull => match self.pull(files).await {
                // An older version of the server may only push.
                Err(ServerError::Refused { .. }) if !self.client.notifications.offers_pull => {
                    self.strongest(files).await
                }
                outcome => outcome,
            },
            DoneSignal::Tsserver => Ok((self.ask_tsserver(files).await?, "tsserver's answers")),
            DoneSignal::Gopls => {
                let uris: Vec<_> = files.iter().map(|path| self.uri(path)).collect();
                self.execute("gopls.diagnose_files", vec![json!([{"Files": uris}])]).await?;
                Ok((self.pushed(files), "the answer to gopls.diagnose_files"))
            }
            DoneSignal::RustAnalyzer => {
                self.client
                    .wait_until(|notifications| notifications.status["quiescent"] == true)
                    .await?;
                match &self.client.notifications.status {
                    status if status["health"] == "error" => Err(ServerError::Configuration(
                        status["message"].as_str().unwrap_or_default().into(),
                    )),
                    _ => self.pull(files).await,
                }
            }
            DoneSignal::Strongest => self.strongest(files).await,
        }
    }

    /// Like `collect`, for a round that ends at its first error. gopls answers a pull from the
    /// file's own package, far sooner than it checks the module. Such an answer can show an error, but
    /// never that there is none.
    pub async fn collect_until_error(
        &mut self,
        files: &Files,
    ) -> Result<(Reports, &'static str), ServerError> {
        if self.checker.tool.server == Some(DoneSignal::Gopls) {
            let is_error = |found: &Diagnostic| found.severity == Some(DiagnosticSeverity::ERROR);
            match self.pull(files).await {
                Ok((reports, evidence)) if reports.iter().flatten().any(is_error) => {
                    return Ok((reports, evidence));
                }
                // An older gopls has no pull.
                Ok(_) | Err(ServerError::Refused { .. } | ServerError::Protocol(_)) => {}
                Err(error) => return Err(error),
            }
        }
        self.collect(files).await
    }

    async fn pull(&mut self, files: &Files) -> Result<(Reports, &'static str), ServerError> {
        let questions = files.iter().map(|path| self.identify(path)).collect();
        let reports = self.client.request_all("textDocument/diagnostic", questions).await?;
        let items = reports
            .into_iter()
            .map(|mut report| serde_json::from_value(report.get_mut("items")?.take()).ok());
        Ok((items.collect::<Option<_>>().ok_or_else(no_list)?, "a pull of each file"))
    }

    async fn execute(
        &mut self,
        command: &str,
        calls: Vec<Value>,
    ) -> Result<Vec<Value>, ServerError> {
        let calls = calls
            .into_iter()
            .map(|arguments| json!({"command": command, "arguments": arguments}))
            .collect();
        self.client.request_all("workspace/executeCommand", calls).await
    }

    /// typescript-language-server's own pushes lag, and carry no version.
    async fn ask_tsserver(&mut self, files: &Files) -> Result<Reports, ServerError> {
        let questions = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"];
        let calls = files
            .iter()
            .flat_map(|path| questions.map(|question| json!([question, {"file": self.uri(path)}])))
            .collect();
        let answers = self.execute("typescript.tsserverRequest", calls).await?;
        let report = |answers: &[Value]| {
            let lists: Option<Vec<&Vec<Value>>> =
                answers.iter().map(|answer| answer["body"].as_array()).collect();
            Some(lists?.into_iter().flatten().map(from_tsserver).collect())
        };
        answers.chunks(questions.len()).map(report).collect::<Option<_>>().ok_or_else(no_list)
    }

    /// Waits for the best signal that an unknown server turns out to give. A file that it says
    /// nothing about is never taken to be clean.
    async fn strongest(&mut self, files: &Files) -> Result<(Reports, &'static str), ServerError> {
        let sent: Vec<(Utf8PathBuf, i32)> =
            files.iter().map(|path| (self.absolute(path), self.version(path))).collect();
        let is_answered = |notifications: &super::notifications::ServerNotifications| {
            let has_push = |(path, version): &(Utf8PathBuf, i32)| {
                notifications
                    .pushes
                    .get(path)
                    .is_some_and(|push| push.version.is_none_or(|pushed| pushed >= *version))
            };
            sent.iter().all(has_push)
        };
        self.client
            .wait_until(|notifications| notifications.offers_pull || is_answered(notifications))
            .await?;
        // A server may publish an empty list before it has analysed a file. So go on until a
        // request is answered with no new notification in between.
        let mut seen = None;
        while !self.client.notifications.offers_pull
            && seen.replace(self.client.notifications.activity)
                != Some(self.client.notifications.activity)
        {
            self.client.wait_until(|notifications| notifications.working.is_empty()).await?;
            let barriers = files.iter().map(|path| self.identify(path)).collect();
            match self.client.request_all("textDocument/documentSymbol", barriers).await {
                Ok(_) | Err(ServerError::Refused { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        if self.client.notifications.offers_pull {
            return self.pull(files).await;
        }
        // Such a server may say nothing about a file whose imports changed, so it is not kept.
        self.is_reusable = false;
        let is_versioned =
            sent.iter().all(|(path, _)| self.client.notifications.pushes[path].version.is_some());
        Ok((
            self.pushed(files),
            if is_versioned {
                "versioned pushes"
            } else {
                "the end of progress, then a barrier request"
            },
        ))
    }

    fn pushed(&self, files: &Files) -> Reports {
        let latest = |path| {
            self.client
                .notifications
                .pushes
                .get(&self.absolute(path))
                .map(|push| push.diagnostics.clone())
        };
        files.iter().map(|path| latest(path).unwrap_or_default()).collect()
    }
}

fn no_list() -> ServerError {
    ServerError::Protocol("its answer holds no list of diagnostics".into())
}

/// tsserver counts from 1.
fn from_tsserver(item: &Value) -> Diagnostic {
    let position = |at: &Value| {
        let from_zero = |name: &str| (at[name].as_u64().unwrap_or(1) as u32).saturating_sub(1);
        Position { line: from_zero("line"), character: from_zero("offset") }
    };
    Diagnostic {
        range: Range { start: position(&item["start"]), end: position(&item["end"]) },
        severity: Some(match item["category"].as_str() {
            Some("warning") => DiagnosticSeverity::WARNING,
            Some("suggestion" | "message") => DiagnosticSeverity::HINT,
            _ => DiagnosticSeverity::ERROR,
        }),
        code: item["code"].as_i64().map(|code| NumberOrString::Number(code as i32)),
        message: item["text"].as_str().unwrap_or_default().into(),
        ..Diagnostic::default()
    }
}
