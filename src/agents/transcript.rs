//! What a headless agent prints, line by line.

use serde_json::Value;

use crate::config::backend::Dialect;
use crate::model::{RunEnd, Usage};
use crate::text::{self, regex};

const KEPT_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct Transcript {
    dialect: Dialect,
    /// All that the agent said in its own words, and nothing that its tools printed.
    pub prose: String,
    /// Where its last message starts in `prose`.
    last_start: usize,
    /// A message that comes in pieces, as far as it has not been shown.
    unshown: String,
    is_mid_message: bool,
    has_json: bool,
    pub usage: Option<Usage>,
    /// The client's own report that the turn failed.
    error: Option<String>,
}

impl Transcript {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }

    /// Returns what a person should see of this line.
    pub fn push(&mut self, line: &str) -> Vec<String> {
        let is_json = self.dialect != Dialect::Text;
        let event = is_json.then(|| serde_json::from_str::<Value>(line).ok()).flatten();
        let Some(event) = event.filter(|event| event["type"].is_string()) else {
            if !self.has_json {
                self.keep(&format!("{line}\n"));
            }
            return vec![line.to_owned()];
        };
        self.has_json = true;
        let kind = event["type"].as_str().unwrap_or_default();
        match self.dialect {
            Dialect::Claude => self.claude(kind, &event),
            Dialect::Codex => self.codex(kind, &event),
            Dialect::Gemini => self.gemini(kind, &event),
            Dialect::Opencode => self.opencode(kind, &event),
            Dialect::Pi | Dialect::Text => self.pi(kind, &event),
        }
        let whole_lines = self.unshown.rfind('\n').map_or(0, |at| at + 1);
        self.unshown.drain(..whole_lines).as_str().lines().map(str::to_owned).collect()
    }

    pub fn last_message(&self) -> &str {
        &self.prose[self.last_start..]
    }

    /// `exit` is how the process ended, unless that was with 0. Only a turn that failed can have
    /// met a rate limit, and only its last words can say so.
    pub fn end(&self, exit: Option<String>, stderr: &str) -> RunEnd {
        let last_line = |text: &str| text::excerpt(text).lines().last().map(str::to_owned);
        let own_words = last_line(&self.prose).filter(|_| !self.has_json);
        let reasons: Vec<String> = match &self.error {
            Some(error) => vec![text::clip(&text::plain(error), 300).replace('\n', " ")],
            None if exit.is_none() => return RunEnd::Finished,
            None => last_line(stderr).into_iter().chain(own_words).collect(),
        };
        let limit = regex!(
            r"(?i)(status|code|error|http)\W+429\b|\(429\)|too many requests|RESOURCE_EXHAUSTED|rate_limit_error|(rate|usage|hour|weekly) limit (reached|exceeded)|hit your (\w+ )?limit|quota exceeded|exhausted your .*quota"
        );
        match reasons.iter().find(|reason| limit.is_match(reason)) {
            Some(reason) => RunEnd::RateLimited(reason.clone()),
            None => {
                let how = exit.unwrap_or("reported an error".into());
                RunEnd::Failed(reasons.first().map_or(how.clone(), |why| format!("{how}: {why}")))
            }
        }
    }

    fn claude(&mut self, kind: &str, event: &Value) {
        match kind {
            "assistant" if event["parent_tool_use_id"].is_null() => {
                self.blocks(&event["message"]["content"])
            }
            "result" => {
                let usage = &event["usage"];
                let input =
                    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
                self.usage = usage.is_object().then(|| Usage {
                    input_tokens: input.iter().map(|key| number(&usage[key])).sum(),
                    output_tokens: number(&usage["output_tokens"]),
                    cost_usd: None,
                });
                if let Some(cost) = event["total_cost_usd"].as_f64() {
                    self.usage.get_or_insert_default().cost_usd = Some(cost);
                }
                let said = event["result"].as_str();
                if event["is_error"] == true {
                    let status = event["api_error_status"].as_u64();
                    let status = status.map(|code| format!("status {code}: ")).unwrap_or_default();
                    self.error = Some(status + said.unwrap_or(words(&event["subtype"])));
                } else if let Some(said) =
                    said.filter(|said| said.trim() != self.last_message().trim())
                {
                    self.say(said);
                }
            }
            _ => {}
        }
    }

    fn codex(&mut self, kind: &str, event: &Value) {
        let item = &event["item"];
        match (kind, words(&item["type"])) {
            ("item.completed", "agent_message") => self.say(words(&item["text"])),
            ("item.started", "command_execution") => self.uses("run", item),
            ("item.completed", "file_change") => self.uses("edit", &item["changes"][0]),
            ("turn.completed", _) => self.count(&event["usage"]),
            ("turn.failed", _) => self.error = Some(words(&event["error"]["message"]).into()),
            _ => {}
        }
    }

    fn gemini(&mut self, kind: &str, event: &Value) {
        match kind {
            "message" if event["role"] == "assistant" => self.say_more(words(&event["content"])),
            "tool_use" => self.uses(words(&event["tool_name"]), &event["parameters"]),
            "result" => {
                self.end_message();
                self.count(&event["stats"]);
                self.error =
                    (event["status"] == "error").then(|| words(&event["error"]["message"]).into());
            }
            _ => {}
        }
    }

    fn opencode(&mut self, kind: &str, event: &Value) {
        let part = &event["part"];
        match kind {
            "text" => self.say(words(&part["text"])),
            "tool_use" => self.uses(words(&part["tool"]), &part["state"]["input"]),
            "step_finish" => {
                let tokens = &part["tokens"];
                let cache = &part["tokens"]["cache"];
                self.add(Usage {
                    input_tokens: [&tokens["input"], &cache["read"], &cache["write"]]
                        .map(number)
                        .iter()
                        .sum(),
                    output_tokens: number(&tokens["output"]) + number(&tokens["reasoning"]),
                    cost_usd: part["cost"].as_f64(),
                });
            }
            "error" => self.error = Some(event["error"].to_string()),
            _ => {}
        }
    }

    fn pi(&mut self, kind: &str, event: &Value) {
        let message = &event["message"];
        if kind == "message_end" && message["role"] == "assistant" {
            self.blocks(&message["content"]);
            self.error = message["errorMessage"].as_str().map(str::to_owned);
        }
    }

    fn blocks(&mut self, content: &Value) {
        for block in content.as_array().into_iter().flatten() {
            match words(&block["type"]) {
                "text" => self.say(words(&block["text"])),
                "tool_use" => self.uses(words(&block["name"]), &block["input"]),
                "toolCall" => self.uses(words(&block["name"]), &block["arguments"]),
                _ => {}
            }
        }
    }

    fn say(&mut self, message: &str) {
        self.say_more(message);
        self.end_message();
    }

    fn say_more(&mut self, piece: &str) {
        if !std::mem::replace(&mut self.is_mid_message, true) {
            self.last_start = self.prose.len();
        }
        self.keep(piece);
        self.unshown.push_str(piece);
    }

    fn end_message(&mut self) {
        if std::mem::take(&mut self.is_mid_message) {
            self.keep("\n");
            self.unshown.push('\n');
        }
    }

    fn keep(&mut self, piece: &str) {
        self.prose.push_str(piece);
        if self.prose.len() > 2 * KEPT_BYTES {
            let cut = self.prose.ceil_char_boundary(self.prose.len() - KEPT_BYTES);
            self.prose.drain(..cut);
            self.last_start = self.last_start.saturating_sub(cut);
        }
    }

    fn uses(&mut self, tool: &str, input: &Value) {
        self.end_message();
        let keys = ["command", "file_path", "filePath", "path", "pattern"];
        let object = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
        self.unshown += &format!("[{tool}] {}\n", text::clip(object, 200).replace('\n', " "));
    }

    fn count(&mut self, usage: &Value) {
        if usage.is_object() {
            let [input_tokens, output_tokens] =
                ["input_tokens", "output_tokens"].map(|key| number(&usage[key]));
            self.add(Usage { input_tokens, output_tokens, cost_usd: None });
        }
    }

    fn add(&mut self, usage: Usage) {
        self.usage = Some(self.usage.unwrap_or_default().plus(usage));
    }
}

fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(u32::MAX.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(dialect: Dialect, output: &str) -> Transcript {
        let mut transcript = Transcript::new(dialect);
        output.lines().for_each(|line| _ = transcript.push(line));
        transcript
    }

    #[test]
    fn the_last_message_is_the_agents_own() {
        let table = [
            (Dialect::Text, "a\n{\"type\": \"b\"}", "a\n{\"type\": \"b\"}\n"),
            (
                Dialect::Opencode,
                r#"{"type": "text", "part": {"text": "a"}}
                   {"type": "text", "part": {"text": "b"}}
                   {"type": "tool_use", "part": {"tool": "bash", "state": {"output": "c"}}}"#,
                "b\n",
            ),
            (
                Dialect::Pi,
                r#"{"type": "message_end", "message": {"role": "assistant", "content": [{"type": "text", "text": "a"}]}}
                   {"type": "message_end", "message": {"role": "toolResult", "content": [{"type": "text", "text": "b"}]}}"#,
                "a\n",
            ),
            (
                Dialect::Gemini,
                r#"{"type": "message", "role": "user", "content": "a"}
                   {"type": "message", "role": "assistant", "content": "<prom"}
                   {"type": "message", "role": "assistant", "content": "ise>"}"#,
                "<promise>",
            ),
        ];
        for (dialect, output, message) in table {
            assert_eq!(read(dialect, output).last_message(), message);
        }
    }

    #[test]
    fn only_a_failure_that_says_so_is_a_rate_limit() {
        let table = [
            ("5-hour limit reached", None, "", false),
            ("5-hour limit reached\n1 test failed", Some("exited with 1"), "", false),
            ("line 429: test_rate_limit FAILED", Some("exited with 1"), "", false),
            ("5-hour limit reached", Some("exited with 1"), "", true),
            ("", Some("exited with 1"), "Error: 429 Too Many Requests\n", true),
        ];
        for (output, exit, stderr, is_limit) in table {
            let end = read(Dialect::Text, output).end(exit.map(String::from), stderr);
            assert_eq!(matches!(end, RunEnd::RateLimited(_)), is_limit, "{output}");
        }
    }
}
