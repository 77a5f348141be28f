//! What a plan format is.

use std::ops::Range;

use camino::Utf8Path;

use crate::text::regex;

/// A format reads text and edits it in place, so that every byte which it does not mean to change
/// stays as the user wrote it. It touches no file.
pub trait PlanFormat: Sync {
    fn detect(&self, path: &Utf8Path, text: &str) -> bool;

    /// In the order of the file.
    fn tasks(&self, text: &str) -> Vec<Item>;

    /// This may move the tasks that come after `item`, and never those before it.
    fn set_mark(&self, text: &mut String, item: &Item, mark: Mark);

    /// Inserts the source of a task at the start or the end of another task, or of the text.
    fn reinsert(&self, text: &mut String, at: usize, source: &str);

    /// What looks like an open task and is not one, as words that follow the file's name.
    fn warnings(&self, _text: &str) -> Vec<String> {
        Vec::new()
    }

    /// The name and the text of a plan with the tasks "one", which is done, "two" and "three".
    #[cfg(test)]
    fn sample(&self) -> (&'static str, &'static str);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Open,
    /// A worker has taken the task.
    Claimed,
    Done,
}

/// A task as it stands in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// The headings that it stands under, outermost first.
    pub headings: Vec<String>,
    pub title: String,
    pub mark: Mark,
    /// All of its source, with whatever is nested in it.
    pub span: Range<usize>,
}

impl Item {
    pub fn is_done(&self) -> bool {
        self.mark == Mark::Done
    }

    pub fn is_optional(&self) -> bool {
        let optional = regex!(
            r"(?ix)
            ^[\W\d]* (optional | future | future\ enhancements | nice[\ -]to[\ -]haves?)
            \s* (\(.*\))? \W*$"
        );
        self.headings.iter().any(|heading| optional.is_match(heading))
    }
}

/// The `auth-1` of a title that starts with `[auth-1] `.
pub fn id_in(title: &str) -> Option<&str> {
    Some(regex!(r"^\[([\w.-]+)\]\s").captures(title)?.get(1)?.as_str())
}
