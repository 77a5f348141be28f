//! Coverage reports, told apart by their content.

use std::io::BufRead;

use super::coverage_report::{Report, not_coverage};
use super::{ReportError, coverage_json, coverage_xml, go_profile, lcov};

pub fn read(mut input: impl BufRead) -> Result<Report, ReportError> {
    let start = super::peek(&mut input)?;
    let coverage = match start.chars().next() {
        None => return Err(ReportError::Refused("is empty".into())),
        Some('<') => return coverage_xml::read(input),
        Some('{') => coverage_json::read(input)?,
        _ if start.starts_with("mode:") => go_profile::read(input)?,
        _ if crate::text::regex!("(?m)^(TN|SF):").is_match(&start) => lcov::read(input)?,
        _ => return Err(not_coverage()),
    };
    Ok(Report { coverage, roots: Vec::new() })
}

#[cfg(test)]
mod tests {
    use crate::model::Coverage;
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    fn totals(text: &str) -> Result<(u64, u64), ReportError> {
        read(text.as_bytes())
            .map(|report| report.coverage.totals())
            .map(|totals| (totals.covered, totals.total))
    }

    /// One file's lines, in every format that has lines.
    fn in_each_format(lines: &BTreeMap<u32, u8>) -> Vec<String> {
        let each = |form: &dyn Fn(u32, u8) -> String| {
            lines.iter().map(|(line, hits)| form(*line, *hits)).collect::<Vec<_>>()
        };
        let chosen = |hit: bool| {
            Vec::from_iter(
                lines.iter().filter(|(_, hits)| (**hits > 0) == hit).map(|(line, _)| line),
            )
        };
        vec![
            format!("SF:a\n{}end_of_record", each(&|n, h| format!("DA:{n},{h}\n")).concat()),
            format!(
                "<coverage><class filename='a'><lines>{}</lines></class></coverage>",
                each(&|n, h| format!("<line number='{n}' hits='{h}'/>")).concat()
            ),
            format!(
                "<report><package name='p'><sourcefile name='a'>{}</sourcefile></package></report>",
                each(&|n, h| format!("<line nr='{n}' ci='{h}'/>")).concat()
            ),
            format!(
                "<coverage><project><file name='a'>{}</file></project></coverage>",
                each(&|n, h| format!("<line num='{n}' type='stmt' count='{h}'/>")).concat()
            ),
            format!(
                r#"{{"meta":{{}},"files":{{"a":{{"executed_lines":{:?},"missing_lines":{:?}}}}}}}"#,
                chosen(true),
                chosen(false)
            ),
            format!(
                r#"{{"a":{{"statementMap":{{{}}},"s":{{{}}}}}}}"#,
                each(&|n, _| format!(r#""{n}":{{"start":{{"line":{n}}}}}"#)).join(","),
                each(&|n, h| format!(r#""{n}":{h}"#)).join(",")
            ),
        ]
    }

    #[test]
    fn forms_that_have_broken_other_readers() {
        let table = [
            (
                "<coverage><class filename='a'><methods><method><lines><line number='9' hits='1'/></lines></method></methods><lines><line number='1' hits='0'/></lines></class><class filename='a'><lines><line number='1' hits='2'/><line number='2' hits='0'/></lines></class></coverage>",
                (1, 2),
            ),
            (
                "<coverage><sources><source>/p</source><source>/q</source></sources><class name='a.py' filename='a.py'><line number='1' hits='0'/></class><class name='a.py' filename='a.py'><line number='1' hits='1'/></class></coverage>",
                (1, 2),
            ),
            (
                "<!DOCTYPE report PUBLIC 'x' 'report.dtd'><report><package name='p'><sourcefile name='A'><line nr='1' mi='1' ci='1'/></sourcefile></package></report>",
                (1, 1),
            ),
            (
                "<coverage><project><file name='a'><line num='1' type='method' count='1'/><line num='2' type='cond' truecount='1' falsecount='0'/></file></project><testproject><file name='t'><line num='1' type='stmt' count='1'/></file></testproject></coverage>",
                (1, 1),
            ),
            (
                "mode: set\nm/a.go:1.1,2.2 3 0\nm/a.go:2.2,4.1 2 0\nmode: set\nm/a.go:1.1,2.2 3 1\n",
                (3, 5),
            ),
            ("\u{feff}\nTN:\nSF:a\nDA:1,1.8e+19\nDA:2,-1\nend_of_record\n", (1, 2)),
        ];
        for (text, expected) in table {
            assert_eq!(totals(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn what_is_not_a_whole_coverage_report_is_refused() {
        for text in [
            "",
            "hello",
            "<testsuite/>",
            "{\"name\": \"x\"}",
            "mode: set\nm/a.go:1.1,2",
            "<coverage><class filename='a'><line number='x' hits='1'/></class></coverage>",
        ] {
            assert!(totals(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_format_reads_the_same_and_never_in_part(lines in prop::collection::btree_map(1..99u32, 0..3u8, 1..20), cut: prop::sample::Index) {
            let expected = (lines.values().filter(|hits| **hits > 0).count() as u64, lines.len() as u64);
            for text in in_each_format(&lines) {
                prop_assert_eq!(totals(&text), Ok(expected), "{}", text);
                prop_assert!(totals(&text[..cut.index(text.len())]).is_err(), "{}", text);
            }
        }

        #[test]
        fn merging_is_a_union_in_any_order(shards in prop::collection::vec(prop::collection::btree_map(1..30u32, 0..2u8, 1..20), 1..5)) {
            let mut union: BTreeMap<u32, bool> = BTreeMap::new();
            shards.iter().flatten().for_each(|(line, hits)| *union.entry(*line).or_default() |= *hits > 0);
            for order in [shards.clone(), shards.iter().rev().chain(&shards).cloned().collect()] {
                let mut merged = Coverage::default();
                order.iter().for_each(|shard| merged.merge(read(in_each_format(shard)[0].as_bytes()).unwrap().coverage));
                prop_assert_eq!(&merged.files.values().next().unwrap().lines().collect::<BTreeMap<_, _>>(), &union);
            }
        }
    }
}
