//! What follows a slash command: a prompt, which is text, and options before or after it.

use crate::text::regex;

macro_rules! option {
    () => {
        r#"(?:--(?:auto-fix|errors-only|include-coverage|no-gates|force)\b|--[a-z][a-z-]*(?:(?:=|\s+)(?:"[^"]*"|'[^']*'|[^\s"'-]\S*))?)"#
    };
}

/// The prompt, unchanged but for one pair of quotes around all of it, and the options' words.
pub fn split(arguments: &str) -> (Option<String>, Vec<String>) {
    let text = arguments.trim();
    let leading = regex!(concat!("^(?:", option!(), r"(?:\s+|$))*"))
        .find(text)
        .map_or(0, |found| found.end());
    let (before, rest) = text.split_at(leading);
    let quoted =
        regex!(concat!(r#"(?s)^(?:"(.*?)"|'(.*?)')((?:\s+"#, option!(), ")*)$")).captures(rest);
    let (prompt, after) = match &quoted {
        Some(found) => {
            (found.get(1).or(found.get(2)).map_or("", |inside| inside.as_str()), &found[3])
        }
        None => rest.split_at(
            regex!(concat!(r"(?:\s+", option!(), ")*$"))
                .find(rest)
                .map_or(rest.len(), |found| found.start()),
        ),
    };
    let options = format!("{before} {after}");
    let words = shlex::split(&options)
        .unwrap_or_else(|| options.split_whitespace().map(str::to_owned).collect());
    (Some(prompt.to_owned()).filter(|prompt| !prompt.trim().is_empty()), words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prompt_is_text_and_a_flag_never_joins_it() {
        let table = [
            ("", None, ""),
            ("--max-iterations=3 --auto-fix", None, "--max-iterations=3|--auto-fix"),
            ("--auto-fix don't $(stop) `now`", Some("don't $(stop) `now`"), "--auto-fix"),
            ("fix it --max-iteration 3", Some("fix it"), "--max-iteration|3"),
            (
                "\"say \"hi\" --loud\" --completion-promise \"ALL DONE\"",
                Some("say \"hi\" --loud"),
                "--completion-promise|ALL DONE",
            ),
            ("!first\n---\niteration: 7", Some("!first\n---\niteration: 7"), ""),
            ("use --force only with care", Some("use --force only with care"), ""),
        ];
        for (arguments, prompt, options) in table {
            let (found, words) = split(arguments);
            assert_eq!(
                (found.as_deref(), words.join("|").as_str()),
                (prompt, options),
                "{arguments}"
            );
        }
    }
}
