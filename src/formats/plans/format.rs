//! What a plan format is.

use std::ops::Range;

use camino::Utf8Path;

use crate::text::regex;

/// A format reads text and edits it in place, so that every byte which it does not mean to change
/// stays as the user wrote it. It touches no file.
pub trait PlanFormat: Sync {
    fn name(&self) -> &'static str;

    fn detect(&self, path: &Utf8Path, text: &str) -> bool;

    /// In the order of the file.
    fn tasks(&self, text: &str) -> Vec<Item>;

    /// This may move the tasks that come after `item`, and never those before it.
    fn set_mark(&self, text: &mut String, item: &Item, mark: Mark);

    /// Inserts the source of a task at the start or the end of another task, or of the text.
    fn reinsert(&self, text: &mut String, at: usize, source: &str);

    /// Whatever may be an open task and cannot be read as one.
    fn problems(&self, text: &str) -> Vec<Problem>;

    /// The files that explain a plan of this format, by their paths from its folder.
    fn companions(&self) -> &'static [&'static str] {
        &[]
    }

    /// The name and the text of a plan with the tasks "one", which is done, "two" and "three". Each
    /// title may have an id ahead of that word.
    #[cfg(test)]
    fn sample(&self) -> (&'static str, &'static str);
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mark {
    #[default]
    Open,
    /// A worker has taken the task.
    Claimed,
    Done,
}

/// A task as it stands in a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    /// The headings or the larger tasks that it stands under, outermost first.
    pub headings: Vec<String>,
    pub title: String,
    pub mark: Mark,
    /// All of its source, with whatever is nested in it.
    pub span: Range<usize>,
    pub is_optional: bool,
    pub details: Details,
}

/// What a plan says about a task, beyond its title.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    pub id: Option<String>,
    /// The ids of the tasks that must be done first. An id also stands for its subtasks.
    pub needs: Vec<String>,
    /// A task with a lower number is taken sooner.
    pub priority: u32,
    /// The task as an agent is given it. If this is empty, its source serves.
    pub brief: String,
    /// What the plan says about the part that the task belongs to.
    pub context: String,
    /// A shell command that must pass before the task is ticked.
    pub check: Option<String>,
    /// Whether its job is a test that a later task will make pass.
    pub is_test_first: bool,
}

#[derive(Debug, PartialEq)]
pub struct Problem {
    pub line: usize,
    pub cause: String,
    pub remedy: &'static str,
}

impl Item {
    pub fn is_done(&self) -> bool {
        self.mark == Mark::Done
    }
}

impl Details {
    /// Whether this task is the one with this id, or a part of it.
    pub fn is_part_of(&self, id: &str) -> bool {
        let rest = self.id.as_ref().and_then(|own| own.strip_prefix(id));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

impl Problem {
    pub fn at(text: &str, offset: usize, cause: impl Into<String>, remedy: &'static str) -> Self {
        let line = regex!(r"\r\n?|\n").find_iter(&text[..offset]).count() + 1;
        Self { line, cause: cause.into(), remedy }
    }
}

/// The `auth-1` of a title that starts with `[auth-1] `.
pub fn id_in(title: &str) -> Option<&str> {
    Some(regex!(r"^\[([\w.-]+)\]\s").captures(title)?.get(1)?.as_str())
}

pub fn asks_for_failing_test(words: &str) -> bool {
    let asks = regex!(
        r"(?ix) \b(write|add|create)\b [^.\n]* \b(failing|red)\ (\w+\ )?(test|spec)
        | \b(see|watch|ensure|confirm|verify)\b [^.\n]{0,30} \b(it|they|them|tests?)\ fails?\b \s* ([^\w\s] | $ | first | before | initially | until | for\ now)
        | \btests?\b .* \b(must|should|will|expected\ to)\ fail \s* (\W*$ | first | before | initially | until | for\ now)
        | \btests?[\ -]first\b | \bred\ phase\b"
    );
    words.lines().any(|line| asks.is_match(line))
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("Write a test of sub() in sub.test.js, and see it fail", true)]
    #[case("Add a failing unit test for refunds", true)]
    #[case("These tests MUST FAIL before any implementation", true)]
    #[case("Write these FIRST, ensure they FAIL before implementation", true)]
    #[case("Fix the failing tests", false)]
    #[case("Add validation and verify it fails on bad input", false)]
    #[case("Test that a login should fail with a wrong password", false)]
    fn a_task_says_when_its_test_is_meant_to_fail(#[case] words: &str, #[case] expected: bool) {
        assert_eq!(super::asks_for_failing_test(words), expected);
    }
}
