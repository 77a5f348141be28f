//! Plan files: the lists of tasks that a loop or a workspace works through.

mod format;
mod markdown;

use camino::Utf8Path;

pub use format::{Item, Mark, PlanFormat, id_in};
pub use markdown::Markdown;

/// The first that recognises a file reads it.
static FORMATS: &[&dyn PlanFormat] = &[&Markdown];

/// A file that no format recognises is read as Markdown, in which it may well have no tasks.
pub fn format_of(path: &Utf8Path, text: &str) -> &'static dyn PlanFormat {
    FORMATS.iter().copied().find(|format| format.detect(path, text)).unwrap_or(&Markdown)
}

/// What every plan format must do, however its file was saved.
#[cfg(test)]
mod contract_tests {
    use super::*;
    use crate::text::BOM;

    fn samples() -> Vec<(&'static dyn PlanFormat, String)> {
        let mut samples = Vec::new();
        for format in FORMATS.iter().copied() {
            let (path, text) = format.sample();
            assert_eq!(format_of(path.into(), text).sample(), format.sample());
            for saved in [
                text.to_owned(),
                text.replace('\n', "\r\n"),
                text.replace('\n', "\r"),
                format!("{BOM}{text}"),
                text.trim_end().into(),
            ] {
                samples.push((format, saved));
            }
        }
        samples
    }

    fn tasks(format: &dyn PlanFormat, text: &str) -> Vec<(String, Mark)> {
        format.tasks(text).into_iter().map(|item| (item.title, item.mark)).collect()
    }

    #[test]
    fn the_sample_has_the_three_tasks() {
        let expected = [("one", Mark::Done), ("two", Mark::Open), ("three", Mark::Open)];
        for (format, text) in samples() {
            assert_eq!(
                tasks(format, &text),
                expected.map(|(title, mark)| (title.to_owned(), mark))
            );
            assert!(format.warnings(&text).is_empty());
        }
    }

    #[test]
    fn a_mark_changes_one_task_and_can_be_taken_back_to_the_byte() {
        for (format, original) in samples() {
            for mark in [Mark::Claimed, Mark::Done] {
                let mut text = original.clone();
                format.set_mark(&mut text, &format.tasks(&original)[1], mark);
                let mut expected = tasks(format, &original);
                expected[1].1 = mark;
                assert_eq!(tasks(format, &text), expected);

                let marked = format.tasks(&text).remove(1);
                format.set_mark(&mut text, &marked, Mark::Open);
                assert_eq!(text, original);
            }
        }
    }

    #[test]
    fn a_deleted_task_can_be_put_back() {
        for (format, original) in samples() {
            for item in format.tasks(&original) {
                let mut text = original.clone();
                text.replace_range(item.span.clone(), "");
                format.reinsert(&mut text, item.span.start, &original[item.span]);
                assert_eq!(tasks(format, &text), tasks(format, &original));
            }
        }
    }
}
