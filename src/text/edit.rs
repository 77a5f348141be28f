//! Replacements of byte ranges in a text.

use serde::{Deserialize, Serialize};

/// Replaces the bytes from `start` up to `end`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub start: usize,
    pub end: usize,
    pub text: String,
}

/// Applies all the edits, or none if two overlap or one does not fit the text.
pub fn apply_edits<'a>(text: &str, edits: impl IntoIterator<Item = &'a Edit>) -> Option<String> {
    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by_key(|edit| (edit.start, edit.end));
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for edit in edits {
        text.get(edit.start..edit.end)?;
        result.push_str(text.get(done..edit.start)?);
        result.push_str(&edit.text);
        done = edit.end;
    }
    result.push_str(&text[done..]);
    Some(result)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;
    use crate::text::{Encoding, LineIndex};

    fn edit(start: usize, end: usize, text: &str) -> Edit {
        Edit { start, end, text: text.into() }
    }

    #[test]
    fn edits_apply_whole_or_not_at_all() {
        let table = [
            (vec![edit(3, 4, "D"), edit(0, 1, "A")], Some("AbcDé")),
            (vec![edit(0, 2, "x"), edit(2, 4, "y")], Some("xyé")),
            (vec![edit(1, 1, "1"), edit(1, 1, "2")], Some("a12bcdé")),
            (vec![edit(0, 3, "x"), edit(2, 4, "y")], None),
            (vec![edit(5, 6, "")], None),
            (vec![edit(6, 9, "")], None),
        ];
        for (edits, expected) in table {
            assert_eq!(apply_edits("abcdé", &edits).as_deref(), expected, "{edits:?}");
        }
    }

    proptest! {
            #![proptest_config(crate::seeded())]

            #[test]
            fn touching_edits_apply_in_any_order_and_overlapping_ones_never(
                cuts in prop::collection::btree_set(0..=20usize, 3),
                is_reversed: bool,
            ) {
    let text = "😀".repeat(20);
    let cuts = Vec::from_iter(cuts.iter().map(|at| at * 4));
                let mut edits = [edit(cuts[0], cuts[1], "a"), edit(cuts[1], cuts[2], "b")];
                edits.rotate_left(usize::from(is_reversed));
                let expected = format!("{}ab{}", &text[..cuts[0]], &text[cuts[2]..]);
                prop_assert_eq!(apply_edits(&text, &edits), Some(expected));
                edits[usize::from(is_reversed)].end += 4;
                prop_assert_eq!(apply_edits(&text, &edits), None);
            }

            #[test]
            fn an_edit_by_position_replaces_exactly_its_characters(
                pieces in prop::collection::vec(select(&["a", " ", "é", "語", "😀", "\n", "\r\n"][..]), 0..30),
                ends in any::<(Index, Index)>(),
                encoding in select(&[Encoding::Utf8, Encoding::Utf16, Encoding::Utf32][..]),
            ) {
                let mut cut = [ends.0.index(pieces.len() + 1), ends.1.index(pieces.len() + 1)];
                cut.sort();
                let text = pieces.concat();
                let index = LineIndex::new(&text);
                let [start, end] = cut.map(|at| {
                    let (line, column) = index.position(pieces[..at].concat().len(), encoding);
                    index.offset(line, column, encoding)
                });
                let expected = format!("{}X{}", pieces[..cut[0]].concat(), pieces[cut[1]..].concat());
                prop_assert_eq!(apply_edits(&text, &[edit(start, end, "X")]), Some(expected));
            }
        }
}
