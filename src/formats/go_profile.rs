//! What `go test -coverprofile` writes. Go counts statements, in blocks.

use std::collections::BTreeMap;
use std::io::BufRead;

use super::{ReportError, each_line, is_hit};
use crate::model::{Block, Coverage, FileCoverage};

pub fn read(input: impl BufRead) -> Result<Coverage, ReportError> {
    let mut files: BTreeMap<String, FileCoverage> = BTreeMap::new();
    each_line(input, |line, is_ended| {
        if line.is_empty() || line.starts_with("mode:") {
            return Ok(());
        }
        match block(line) {
            Some((path, block, hit)) => {
                files.entry(path.to_owned()).or_default().push_block(block, hit);
                Ok(())
            }
            None if is_ended => Err(ReportError::malformed_line(line)),
            None => Err(ReportError::CutOff),
        }
    })?;
    let mut coverage = Coverage::default();
    files.into_iter().for_each(|(path, file)| coverage.add(path.into(), file));
    Ok(coverage)
}

/// `path:12.5,14.2 3 1`.
fn block(line: &str) -> Option<(&str, Block, bool)> {
    let (path, rest) = line.rsplit_once(':')?;
    let mut fields = rest.split(['.', ',', ' ']);
    let mut number = || fields.next()?.parse::<u32>().ok();
    let block =
        Block { start: (number()?, number()?), end: (number()?, number()?), statements: number()? };
    Some((path, block, is_hit(fields.next()?)?))
}
