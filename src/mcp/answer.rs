//! A tool's result, as text for the model and as the JSON that the command line prints.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::Value;

use crate::model::Error;
use crate::render::{self, Audience};
use crate::runtime::RoundOutcome;
use crate::sys::secrets;

/// Some clients put all of the JSON in the model's context.
const MOST_FINDINGS: usize = 50;

pub struct Answer {
    text: String,
    report: Value,
    is_error: bool,
}

impl Answer {
    pub fn new(text: String, report: Value) -> Self {
        Self { text, report, is_error: false }
    }

    pub fn of_round(outcome: &RoundOutcome) -> Self {
        let mut text = render::round(outcome.view(), Audience::Agent);
        if outcome.state.is_active() {
            text += "\nCall `next_round` when that is mended, with any tag as its `message`. `justify` and `blocked` are tools too.\n";
        }
        for notice in &outcome.notices {
            text += &format!("\nFor the user: {notice}\n");
        }
        Self::new(text, render::json::round(Some(outcome.view())))
    }

    pub fn of_error(error: &Error) -> Self {
        let mut error = error.clone();
        secrets::redact(&mut error.cause);
        secrets::redact(&mut error.remedy);
        Self { text: format!("{error}."), report: render::json::error(&error), is_error: true }
    }

    pub fn into_result(self) -> CallToolResult {
        let Self { text, mut report, is_error } = self;
        if let Some(findings) = report.get_mut("findings").and_then(Value::as_array_mut) {
            let dropped = findings.len().saturating_sub(MOST_FINDINGS) as u64;
            findings.truncate(MOST_FINDINGS);
            report["findings_left_out"] =
                (report["findings_left_out"].as_u64().unwrap_or_default() + dropped).into();
        }
        // A client that is given both forms may show the model only the JSON.
        report["guidance"] = text.as_str().into();
        let content = vec![ContentBlock::text(text)];
        let mut result = if is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        result.structured_content = Some(report);
        result
    }
}
