//! Plan files: the lists of tasks that a loop or a workspace works through.

mod boxes;
mod details;
mod format;
mod json;
mod kiro;
mod markdown;
mod prd;
mod ralphex;
mod spec_kit;
mod task_master;

use camino::Utf8Path;

pub use format::{Details, Item, Mark, PlanFormat, Problem, id_in};
pub use markdown::Markdown;
pub use task_master::{DEFAULT_TAG, TaskMaster};

/// The first that recognises a file reads it.
static FORMATS: &[&dyn PlanFormat] =
    &[&TaskMaster, &prd::Prd, &ralphex::Ralphex, &spec_kit::SpecKit, &kiro::Kiro, &Markdown];

pub fn format_of(path: &Utf8Path, text: &str) -> &'static dyn PlanFormat {
    FORMATS.iter().copied().find(|format| format.detect(path, text)).unwrap_or(&Markdown)
}

/// An unknown name stands for a plain Markdown list.
pub fn format_named(name: &str) -> &'static dyn PlanFormat {
    FORMATS.iter().copied().find(|format| format.name() == name).unwrap_or(&Markdown)
}

/// Every ticked box of a Markdown text, nested ones too.
pub fn ticked_boxes(text: &str) -> Vec<Item> {
    let boxes = boxes::Outline::of(text).boxes;
    boxes.iter().filter(|found| found.mark == Mark::Done).map(|found| found.to_item(text)).collect()
}

/// What every plan format must do, however its file was saved.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::BOM;

    /// Each title after a sign for its mark.
    pub fn summary(items: &[Item]) -> String {
        let shown = |item: &Item| {
            let mark = match item.mark {
                _ if item.is_optional => '?',
                Mark::Open => ' ',
                Mark::Claimed => '~',
                Mark::Done => 'x',
            };
            format!("{mark}{}", item.title)
        };
        items.iter().map(shown).collect::<Vec<_>>().join("|")
    }

    fn samples() -> Vec<(&'static dyn PlanFormat, String)> {
        let mut samples = Vec::new();
        for format in FORMATS.iter().copied() {
            let (path, text) = format.sample();
            for saved in [
                text.to_owned(),
                text.replace('\n', "\r\n"),
                text.replace('\n', "\r"),
                format!("{BOM}{text}"),
                text.trim_end().into(),
            ] {
                assert_eq!(format_of(path.into(), &saved).name(), format.name());
                samples.push((format, saved));
            }
        }
        samples
    }

    /// The last word of each title, and whether the task is done.
    fn tasks(format: &dyn PlanFormat, text: &str) -> Vec<(String, bool)> {
        let word = |item: &Item| item.title.rsplit(' ').next().unwrap().to_owned();
        format.tasks(text).iter().map(|item| (word(item), item.is_done())).collect()
    }

    #[test]
    fn the_sample_has_the_three_tasks() {
        let expected = [("one", true), ("two", false), ("three", false)];
        for (format, text) in samples() {
            assert_eq!(
                tasks(format, &text),
                expected.map(|(word, is_done)| (word.into(), is_done))
            );
            assert_eq!(format.problems(&text), []);
        }
    }

    #[test]
    fn a_tick_changes_one_task_and_can_be_taken_back_to_the_byte() {
        for (format, original) in samples() {
            let mut text = original.clone();
            format.set_mark(&mut text, &format.tasks(&original)[1], Mark::Done);
            let mut expected = tasks(format, &original);
            expected[1].1 = true;
            assert_eq!(tasks(format, &text), expected);

            let marked = format.tasks(&text).remove(1);
            format.set_mark(&mut text, &marked, Mark::Open);
            assert_eq!(text, original);
        }
    }

    #[test]
    fn a_task_can_be_put_back_beside_another() {
        for (format, original) in samples() {
            let [_, two, three] = &format.tasks(&original)[..] else { panic!("{original}") };
            for at in [three.span.start, three.span.end] {
                let mut text = original.clone();
                format.reinsert(&mut text, at, &original[two.span.clone()]);
                let twos = tasks(format, &text).into_iter().filter(|(word, _)| word == "two");
                assert_eq!(twos.count(), 2, "{text}");
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_damaged_plan_is_read_and_ticked_without_a_panic(
            sample in 0..30usize,
            at in any::<prop::sample::Index>(),
            damage in "[\\[\\]{}\",:#*é\r\n -]{0,3}",
        ) {
            let (format, mut text) = samples().swap_remove(sample);
            text.insert_str(text.floor_char_boundary(at.index(text.len())), &damage);
            format.problems(&text);
            if let Some(open) = format.tasks(&text).into_iter().find(|item| !item.is_done()) {
                let before = text.clone();
                format.set_mark(&mut text, &open, Mark::Done);
                prop_assert_ne!(text, before);
            }
        }
    }
}
