//! What a headless agent prints in one turn.

use super::limits::is_limit;
use serde_json::Value;

use crate::model::{RunEnd, Usage};
use crate::text::{self, regex};

const KEPT_BYTES: usize = 2 << 20;

/// Adds one of a client's JSON events to a transcript.
pub type EventReader = fn(&Value, &mut Transcript);

#[derive(Default)]
pub struct Transcript {
    /// `None` for a client that prints plain text.
    read_event: Option<EventReader>,
    /// Everything that the agent said in its own words, and nothing that its tools printed.
    pub prose: String,
    /// Where the last message starts in `prose`.
    last_start: usize,
    /// The text that has not been shown to the person yet.
    unshown: String,
    is_mid_message: bool,
    has_events: bool,
    pub usage: Option<Usage>,
    /// The client's own report that the turn failed.
    pub error: Option<String>,
    /// Whether the latest event is the one with which the client ends its turn.
    pub has_result: bool,
    /// What the client prints ahead of a reply in plain text.
    pub reply_prefix: String,
}

impl Transcript {
    pub fn new(read_event: Option<EventReader>) -> Self {
        Self { read_event, ..Self::default() }
    }

    /// Takes a line of standard output, and returns what a person should see of it.
    pub fn push(&mut self, line: &str) -> Vec<String> {
        if let Some(read_event) = self.read_event
            && let Ok(event) = serde_json::from_str::<Value>(line)
            && event["type"].is_string()
        {
            self.has_events = true;
            self.has_result = false;
            read_event(&event, self);
            let whole_lines = self.unshown.rfind('\n').map_or(0, |at| at + 1);
            return self.unshown.drain(..whole_lines).as_str().lines().map(str::to_owned).collect();
        }
        if !self.has_events {
            let plain = text::plain(line);
            // The agent's own quotations have the same prefix, but no colour.
            let is_reply = self.prose.trim().is_empty() || line.starts_with('\x1b');
            let words = plain.strip_prefix(&self.reply_prefix).filter(|_| is_reply);
            self.keep(&format!("{}\n", words.unwrap_or(&plain)));
        }
        vec![line.to_owned()]
    }

    pub fn last_message(&self) -> &str {
        &self.prose[self.last_start..]
    }

    /// `exit` describes an exit status other than 0. A rate limit is recognised only in the last
    /// output of a turn that failed.
    pub fn end(&self, exit: Option<String>, stderr: &str) -> RunEnd {
        let last_line = |text: &str| text::excerpt(text).lines().last().map(str::to_owned);
        let mut reasons = Vec::new();
        if let Some(error) = &self.error {
            reasons.push(text::clip(&text::plain(error), 300).replace('\n', " "));
        } else if exit.is_none() {
            let Some(error) = self.model_error() else { return RunEnd::Finished };
            reasons.push(text::clip(&text::plain(error), 300).into_owned());
        } else {
            reasons.extend(last_line(stderr));
            if !self.has_events {
                reasons.extend(last_line(&self.prose));
            }
        }
        if let Some(reason) = reasons.iter().find(|reason| is_limit(reason)) {
            return RunEnd::RateLimited(reason.clone());
        }
        let how = exit.unwrap_or("reported an error".into());
        match reasons.first() {
            Some(why) => RunEnd::Failed(format!("{how}: {why}")),
            None => RunEnd::Failed(how),
        }
    }

    /// Some clients print an error of their model's API and then exit with 0. It counts unless a
    /// retry got through afterwards.
    fn model_error(&self) -> Option<&str> {
        const LINES_READ: usize = 20;
        if self.has_events {
            return None;
        }
        let last_lines = self.prose.lines().rev().take(LINES_READ);
        let mut unanswered = last_lines.take_while(|line| !line.starts_with("Tokens: "));
        unanswered.find(|line| regex!(r"^(litellm\.\w+|API Error):").is_match(line))
    }

    pub fn add_message(&mut self, message: &str) {
        self.continue_message(message);
        self.end_message();
    }

    /// For a client that sends a message in pieces.
    pub fn continue_message(&mut self, piece: &str) {
        if !self.is_mid_message {
            self.is_mid_message = true;
            self.last_start = self.prose.len();
        }
        self.keep(piece);
        self.unshown.push_str(piece);
    }

    pub fn end_message(&mut self) {
        if self.is_mid_message {
            self.is_mid_message = false;
            self.keep("\n");
            self.unshown.push('\n');
        }
    }

    pub fn add_tool_call(&mut self, tool: &str, input: &Value) {
        self.end_message();
        let keys = ["command", "file_path", "filePath", "path", "pattern"];
        let object = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
        self.unshown += &format!("[{tool}] {}\n", text::clip(object, 200).replace('\n', " "));
    }

    /// Adds the `input_tokens` and `output_tokens` of a JSON object.
    pub fn add_tokens(&mut self, usage: &Value) {
        if usage.is_object() {
            self.add_usage(Usage {
                input_tokens: count(&usage["input_tokens"]),
                output_tokens: count(&usage["output_tokens"]),
                cost_usd: None,
            });
        }
    }

    pub fn add_usage(&mut self, usage: Usage) {
        self.usage = Some(self.usage.unwrap_or_default().plus(usage));
    }

    fn keep(&mut self, piece: &str) {
        self.prose.push_str(piece);
        if self.prose.len() > 2 * KEPT_BYTES {
            let cut = self.prose.ceil_char_boundary(self.prose.len() - KEPT_BYTES);
            self.prose.drain(..cut);
            self.last_start = self.last_start.saturating_sub(cut);
        }
    }
}

/// A JSON string, or an empty one.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON number or 0, kept small enough that sums of such cannot overflow.
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(u32::MAX.into())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn plain(output: &str) -> Transcript {
        let mut transcript = Transcript::new(None);
        for line in output.lines() {
            transcript.push(line);
        }
        transcript
    }

    #[rstest]
    #[case("litellm.AuthenticationError: the key was refused\nCheck your key.", false)]
    #[case("litellm.Timeout: slow\nRetrying.\nDone.\nTokens: 2k sent, 40 received.", true)]
    #[case("I now catch litellm.APIError: it is logged.", true)]
    fn a_turn_that_never_reached_its_model_has_failed(
        #[case] output: &str,
        #[case] is_finished: bool,
    ) {
        assert_eq!(plain(output).end(None, "") == RunEnd::Finished, is_finished);
    }

    #[test]
    fn all_of_plain_output_is_the_last_message() {
        assert_eq!(plain("a\n{\"type\": \"b\"}").last_message(), "a\n{\"type\": \"b\"}\n");
    }

    #[test]
    fn colour_and_the_prefix_of_a_reply_are_dropped() {
        let mut transcript = Transcript { reply_prefix: "> ".into(), ..Transcript::default() };
        for line in ["> One", "> quoted", "\x1b[38;5;141m> \x1b[0m<blocked>no</blocked>\x1b[0m"] {
            transcript.push(line);
        }
        assert_eq!(transcript.last_message(), "One\n> quoted\n<blocked>no</blocked>\n");
    }

    #[rstest]
    #[case("5-hour limit reached", None, "", false)]
    #[case("5-hour limit reached\n1 test failed", Some("exited with 1"), "", false)]
    #[case("line 429: test_rate_limit FAILED", Some("exited with 1"), "", false)]
    #[case("5-hour limit reached", Some("exited with 1"), "", true)]
    #[case("", Some("exited with 1"), "Error: 429 Too Many Requests\n", true)]
    fn only_a_failure_that_says_so_is_a_rate_limit(
        #[case] output: &str,
        #[case] exit: Option<&str>,
        #[case] stderr: &str,
        #[case] is_limit: bool,
    ) {
        let end = plain(output).end(exit.map(String::from), stderr);
        assert_eq!(matches!(end, RunEnd::RateLimited(_)), is_limit);
    }
}
