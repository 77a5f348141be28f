//! LCOV. Only `SF` and `DA` records are read: the totals in a report may disagree with its lines.

use std::io::BufRead;

use camino::Utf8PathBuf;

use super::{ReportError, each_line, is_hit};
use crate::model::{Coverage, FileCoverage};

/// Paths are left as the report wrote them.
pub fn read(input: impl BufRead) -> Result<Coverage, ReportError> {
    let mut coverage = Coverage::default();
    let mut open: Option<(Utf8PathBuf, FileCoverage)> = None;
    each_line(input, |line, is_ended| {
        let malformed = || ReportError::malformed_line(line);
        match line.split_once(':') {
            Some(("SF", _)) if open.is_some() => return Err(ReportError::CutOff),
            Some(("SF", path)) => open = Some((path.into(), FileCoverage::default())),
            Some(("DA", _)) if !is_ended => return Err(ReportError::CutOff),
            Some(("DA", fields)) => {
                let (_, file) = open.as_mut().ok_or_else(malformed)?;
                let (number, hit) = read_line(fields).ok_or_else(malformed)?;
                file.push(number, hit);
            }
            None if line == "end_of_record" => {
                if let Some((path, file)) = open.take() {
                    coverage.add(path, file);
                }
            }
            None if open.is_none() && !line.is_empty() && !line.starts_with('#') => {
                return Err(malformed());
            }
            _ => {}
        }
        Ok(())
    })?;
    if open.is_some() { Err(ReportError::CutOff) } else { Ok(coverage) }
}

fn read_line(fields: &str) -> Option<(u32, bool)> {
    let mut fields = fields.split(',');
    Some((fields.next()?.trim().parse().ok()?, is_hit(fields.next()?)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn totals(records: &str) -> Result<(u64, u64), ReportError> {
        let totals = read(format!("TN:\nSF:a.c\n{records}").as_bytes())?.totals();
        Ok((totals.covered, totals.total))
    }

    #[test]
    fn forms_that_break_other_readers() {
        let table = [
            ("FN:1,5,name\nFNL:0,1\nFNA:0,1,f\nBRDA:2,0,jump to line 3,1\nDA:1,1,x\n", (1, 1)),
            ("DA:1,18446744073709550660\nDA:2,1.8e+19\n", (2, 2)),
            ("DA:1,-1\nLF:9\nLH:9\n", (0, 1)),
            ("DA:1,0\nDA:1,3\r\nend_of_record\nSF:a.c\nDA:1,0\nDA:2,0\n", (1, 2)),
        ];
        for (records, expected) in table {
            assert_eq!(totals(&format!("{records}end_of_record")), Ok(expected), "{records}");
        }
    }

    #[test]
    fn a_broken_report_is_refused() {
        for records in ["DA:1,1\n", "DA:1", "DA:1,1\nSF:b.c\nend_of_record\n"] {
            assert_eq!(totals(records), Err(ReportError::CutOff), "{records}");
        }
        assert!(matches!(totals("DA:x,1\nend_of_record\n"), Err(ReportError::Malformed(_))));
        assert!(read(&b"garbage\n"[..]).is_err());
    }
}
