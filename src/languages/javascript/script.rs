//! A project's test script, taken apart at the command that starts its test framework.

use regex::Regex;

use crate::syntax::shell;
use crate::text::{self, regex};

/// The parts, joined in order, are the script.
#[derive(Clone, Debug, PartialEq)]
pub struct TestScript {
    /// The commands ahead of the framework's.
    before: String,
    /// The framework's command as far as the word that starts it, such as `TZ=UTC npx jest`.
    pub start: String,
    arguments: String,
    after: String,
}

impl TestScript {
    /// Takes the script apart at the command in the range `command`, provided that it has words
    /// which match the regular expression.
    pub fn at(script: &str, command: std::ops::Range<usize>, start_pattern: &str) -> Option<Self> {
        let start = Regex::new(&format!(r"(?:^|[\s/])(?<words>{start_pattern})(?:\s|$)")).ok()?;
        let end_of_start =
            command.start + start.captures(&script[command.clone()])?.name("words")?.end();
        Some(Self {
            before: script[..command.start].into(),
            start: script[command.start..end_of_start].into(),
            arguments: script[end_of_start..command.end].into(),
            after: script[command.end..].into(),
        })
    }

    /// Whether something runs ahead of the framework that may fail by itself.
    pub fn has_earlier_step(&self) -> bool {
        let is_step = |command: &shell::SimpleCommand| {
            command.words.first().is_some_and(|word| word != "true" && word != "cd")
        };
        shell::commands(&format!("{}true{}", self.before, self.after))
            .iter()
            .any(|command| command.range.start < self.before.len() && is_step(command))
    }

    /// The variables that the framework's command sets, each with a space after it.
    pub fn variables(&self) -> String {
        regex!(r#"(?:^|\s)([A-Z_]+=(?:'[^']*'|"[^"]*"|\S*))"#)
            .captures_iter(&self.start)
            .map(|found| format!("{} ", &found[1]))
            .collect()
    }

    /// The framework's arguments without the tests that they name, each with a space ahead of it.
    /// With `from_start`, the flags among the words that start it are included.
    pub fn options(&self, from_start: bool) -> String {
        let start = match self.start.find(" -") {
            Some(flags) if from_start => &self.start[flags..],
            _ => "",
        };
        let words = shlex::split(&format!("{start} {}", self.arguments)).unwrap_or_default();
        let takes_path = regex!(
            r"^(-[rc]|--(require|config|file|import|loader|preload|opts|dir|root|rootDir|compilers|ignore|exclude|env-file|setup\w+))$"
        );
        let names_tests = regex!(r"[/*]|\.[cm]?[jt]sx?$|^(tests?|spec|src|--test)$");
        let mut kept = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let is_value = index > 0 && takes_path.is_match(&words[index - 1]);
            if is_value || word.contains('=') || !names_tests.is_match(word) {
                kept.push(word);
            }
        }
        quote(kept)
    }

    /// Removes the arguments that match the regular expression as whole words.
    pub fn remove_flags(&mut self, pattern: &str) {
        let Ok(flag) = Regex::new(&format!(r"\s(?:{pattern})(?<end>\s|$)")) else { return };
        // Two flags in a row share the space between them, so one pass may leave some.
        while flag.is_match(&self.arguments) {
            self.arguments = flag.replace_all(&self.arguments, "$end").into_owned();
        }
    }

    /// Adds words after the script's own arguments, so that they override those.
    pub fn append<Word: AsRef<str>>(&mut self, words: impl IntoIterator<Item = Word>) {
        self.arguments = format!("{}{} ", self.arguments.trim_end(), quote(words));
    }

    /// Adds words ahead of the script's own arguments, and after any that were added there before.
    pub fn prepend<Word: AsRef<str>>(&mut self, words: impl IntoIterator<Item = Word>) {
        self.start += &quote(words);
    }

    /// Sets a variable for the whole script.
    pub fn export(&mut self, name: &str, value: &str) {
        self.before = format!("export {name}={}\n{}", text::shell_word(value), self.before);
    }
}

impl std::fmt::Display for TestScript {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}{}{}{}", self.before, self.start, self.arguments, self.after)
    }
}

/// Quotes each word for the shell, with a space ahead of it.
pub fn quote<Word: AsRef<str>>(words: impl IntoIterator<Item = Word>) -> String {
    words.into_iter().map(|word| format!(" {}", text::shell_word(word.as_ref()))).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("mocha -r ./setup.js --ui tdd spec/*.js", "mocha", "", " -r ./setup.js --ui tdd")]
    #[case(
        "cross-env TZ=UTC A='x y' jest src --config=a/b.js",
        "jest",
        "TZ=UTC A='x y' ",
        " '--config=a/b.js'"
    )]
    #[case("node --import tsx --test t/a.ts", "node .*--test", "", " --import tsx")]
    fn a_rerun_keeps_what_sets_the_tests_up(
        #[case] text: &str,
        #[case] start: &str,
        #[case] variables: &str,
        #[case] options: &str,
    ) {
        let script = TestScript::at(text, 0..text.len(), start).unwrap();
        assert_eq!(script.variables(), variables);
        assert_eq!(script.options(start.starts_with("node")), options);
        assert_eq!(script.to_string(), text);
    }
}
