//! Counts, lists and sentences for messages.

use std::borrow::Cow;
use std::fmt::Display;

/// "1 error", "2 errors".
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// "45s", "2m 5s", "1h 20m".
pub fn duration(seconds: u64) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m {seconds}s"),
        (hours, minutes, _) => format!("{hours}h {minutes}m"),
    }
}

/// "a, b and 3 more".
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> =
        items.by_ref().take(most).map(|item| plain(&item.to_string()).replace('\n', " ")).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `text` with a capital at its start and a stop at its end.
pub fn sentence(text: &str) -> String {
    let mut characters = text.trim().chars();
    let capital = characters.next().into_iter().flat_map(char::to_uppercase);
    let stop = (!text.trim().ends_with(['.', '?', '!'])).then_some('.');
    capital.chain(characters).chain(stop).collect()
}

/// At most `most` characters, ending in an ellipsis where some were cut.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if text.chars().nth(most).is_none() {
        return text.into();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// Drops colour codes and every other control character that a terminal would obey.
pub fn plain(text: &str) -> String {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text.to_owned();
    }
    let stripped = anstream::adapter::strip_str(text).flat_map(str::chars);
    stripped
        .map(|c| if c == '\u{a0}' { ' ' } else { c })
        .filter(|c| !c.is_control() || matches!(c, '\n' | '\t'))
        .collect()
}

const EXCERPT_LINES: usize = 30;
const EXCERPT_WIDTH: usize = 300;

/// The last lines of a tool's output, which is where most tools explain themselves.
pub fn excerpt(output: &str) -> String {
    let mut lines: Vec<String> = tidy(output.lines().rev()).collect();
    lines.reverse();
    lines.join("\n")
}

/// The first lines of a message.
pub fn head(message: &str) -> String {
    tidy(message.lines()).collect::<Vec<_>>().join("\n")
}

fn tidy<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    // A line that is logged over and over would crowd out the rest.
    let mut previous = "";
    let lines = lines.filter(move |line| std::mem::replace(&mut previous, line) != *line);
    (lines.map(|line| clip(plain(&clip(line, 8 * EXCERPT_WIDTH)).trim_end(), EXCERPT_WIDTH).into()))
        .filter(|line: &String| !line.is_empty())
        .take(EXCERPT_LINES)
}

/// `word`, quoted for a shell if it needs to be.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(word.into())
}

pub fn shell_line(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// The known word that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known.into_iter().min_by_key(|candidate| strsim::damerau_levenshtein(word, candidate))
}

pub fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// The first of `name`, `name-2`, `name-3` and so on that `is_free` accepts.
pub fn free_name(name: &str, is_free: impl Fn(&str) -> bool) -> String {
    let mut candidate = name.to_owned();
    let mut number = 1;
    while !is_free(&candidate) {
        number += 1;
        candidate = format!("{name}-{number}");
    }
    candidate
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("héllo", 5), "héllo");
        assert_eq!(clip("héllo!", 5), "héll…");
    }

    #[test]
    fn escapes_are_dropped() {
        assert_eq!(plain("\x1b[31mred\x1b[0m\x1b]0;title\x07\r\n"), "red\n");
    }

    #[test]
    fn long_lists_are_counted() {
        assert_eq!(list(["a", "b"], 2), "a, b");
        assert_eq!(list(["a", "b", "c", "d"], 2), "a, b and 2 more");
    }
}
