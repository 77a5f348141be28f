//! A project's test script, taken apart at the command that starts its test framework.

use regex::Regex;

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
    /// Finds each place where the script has words that match the regular expression.
    pub fn find(script: &str, start_pattern: &str) -> Vec<Self> {
        let Ok(start) = Regex::new(&format!(r"(?:^|[\s/(])(?<words>{start_pattern})(?:\s|$|[;)])"))
        else {
            return Vec::new();
        };
        let to_end_of_command = regex!(r#"^(?:'[^']*'|"[^"]*"|\$\([^)]*\)|[^&|;)])*"#);
        let earlier_commands =
            regex!(r#"^(?:(?:'[^']*'|"[^"]*"|\$\([^)]*\)|[^'"$]|\$[^(])*[&|;(])?\s*"#);
        let mut found = Vec::new();
        for words in start.captures_iter(script).filter_map(|found| found.name("words")) {
            let (head, tail) = script.split_at(words.end());
            let (before, start) =
                head.split_at(earlier_commands.find(head).map_or(0, |found| found.end()));
            let (arguments, after) =
                tail.split_at(to_end_of_command.find(tail).map_or(0, |found| found.end()));
            found.push(Self {
                before: before.into(),
                start: start.into(),
                arguments: arguments.into(),
                after: after.into(),
            });
        }
        found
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
    #[case("jest", "jest")]
    #[case("tsc && TZ=UTC npx jest --silent && eslint .", "TZ=UTC npx jest")]
    #[case("(make) && A='x;y' B=$(pwd) jest", "A='x;y' B=$(pwd) jest")]
    fn the_start_is_one_command(#[case] script: &str, #[case] start: &str) {
        let [found] = &TestScript::find(script, "jest")[..] else { panic!("{script}") };
        assert_eq!(found.start, start);
        assert_eq!(found.to_string(), script);
    }
}
