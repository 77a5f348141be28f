//! LCOV. Only `SF` and `DA` records are read: the totals in a report may disagree with its lines.

use std::io::BufRead;

use camino::Utf8PathBuf;

use super::{ReportError, is_hit};
use crate::model::Coverage;

/// Paths are left as the report wrote them.
pub fn read(mut input: impl BufRead) -> Result<Coverage, ReportError> {
    let mut coverage = Coverage::default();
    let mut open: Option<(Utf8PathBuf, Vec<(u32, bool)>)> = None;
    let mut bytes = Vec::new();
    while input.read_until(b'\n', &mut bytes)? > 0 {
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim();
        let malformed = || ReportError::Malformed(format!("`{}`", crate::text::clip(line, 60)));
        match line.split_once(':') {
            Some(("SF", _)) if open.is_some() => return Err(ReportError::CutOff),
            Some(("SF", path)) => open = Some((path.into(), Vec::new())),
            Some(("DA", _)) if !bytes.ends_with(b"\n") => return Err(ReportError::CutOff),
            Some(("DA", fields)) => {
                let (_, lines) = open.as_mut().ok_or_else(malformed)?;
                lines.push(read_line(fields).ok_or_else(malformed)?);
            }
            None if line == "end_of_record" => {
                if let Some((path, lines)) = open.take() {
                    coverage.add(path, lines.into_iter().collect());
                }
            }
            None if open.is_none() && !line.is_empty() && !line.starts_with('#') => {
                return Err(malformed());
            }
            _ => {}
        }
        bytes.clear();
    }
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
