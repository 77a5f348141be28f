//! What follows a slash command: a prompt, which is text, and options before or after it.

use crate::text::regex;

macro_rules! option {
    () => {
        r#"(?:--(?:auto-fix|errors-only|include-coverage|include-mutation|no-gates|force|worktree|commit|unattended|dry-run|watch)\b|--[a-z][a-z-]*(?:(?:=|\s+)(?:"[^"]*"|'[^']*'|[^\s"'-]\S*))?)"#
    };
}

pub struct Line {
    /// Unchanged, but for one pair of quotes around all of it.
    pub prompt: Option<String>,
    /// The options.
    pub words: Vec<String>,
    /// A flag that may or may not be meant as one, where a wrong guess would matter.
    pub doubt: Option<String>,
}

pub fn split(arguments: &str) -> Line {
    let text = arguments.trim();
    let leading = regex!(concat!("^(?:", option!(), r"(?:\s+|$))*"))
        .find(text)
        .map_or(0, |found| found.end());
    let (before, rest) = text.split_at(leading);
    let quoted =
        regex!(concat!(r#"(?s)^(?:"(.*?)"|'(.*?)')((?:\s+"#, option!(), ")*)$")).captures(rest);
    // Quotes are stripped only if one pair encloses the whole prompt, unlike in `"foo" must become
    // "bar"`.
    let quoted =
        quoted.filter(|found| !found[3].is_empty() || rest.matches(&rest[..1]).count() == 2);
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
    let in_prompt = regex!(r"--(max-iterations|completion-promise)\b").find(prompt);
    let after_prompt = regex!(r"--(no-gates|completion|allow|only|since)(\s|=|$)").find(after);
    let doubtful_flag = if quoted.is_some() { None } else { in_prompt.or(after_prompt) };
    let doubt = doubtful_flag.map(|flag| flag.as_str().trim_end_matches([' ', '=']).to_owned());
    Line {
        prompt: Some(prompt.to_owned()).filter(|prompt| !prompt.trim().is_empty()),
        words,
        doubt,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_that_could_be_text_is_doubted() {
        for arguments in
            ["test --no-gates", "mend x --completion 'touch a'", "go --max-iterations 3 with care"]
        {
            assert!(split(arguments).doubt.is_some(), "{arguments}");
        }
    }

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
            ("\"a\" is \"b\"", Some("\"a\" is \"b\""), ""),
            ("!first\n---\niteration: 7", Some("!first\n---\niteration: 7"), ""),
            ("use --force only with care", Some("use --force only with care"), ""),
        ];
        for (arguments, prompt, options) in table {
            let Line { prompt: found, words, doubt } = split(arguments);
            assert_eq!(doubt, None);
            assert_eq!(
                (found.as_deref(), words.join("|").as_str()),
                (prompt, options),
                "{arguments}"
            );
        }
    }
}
