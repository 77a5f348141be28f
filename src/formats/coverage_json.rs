//! Istanbul's JSON and coverage.py's, read a file at a time.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use camino::Utf8PathBuf;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::ReportError;
use crate::model::{Coverage, FileCoverage};

pub fn read(input: impl BufRead) -> Result<Coverage, ReportError> {
    let mut json = serde_json::Deserializer::from_reader(input);
    let coverage = json.deserialize_map(Files).and_then(|coverage| json.end().map(|()| coverage));
    coverage.map_err(|error| {
        if error.is_data() { super::coverage_report::not_coverage() } else { error.into() }
    })
}

struct Files;

impl<'de> Visitor<'de> for Files {
    type Value = Coverage;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("coverage by file")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Coverage, A::Error> {
        let mut coverage = Coverage::default();
        while let Some(key) = entries.next_key::<String>()? {
            match key.as_str() {
                "meta" | "totals" => _ = entries.next_value::<IgnoredAny>()?,
                "files" => {
                    for (path, file) in entries.next_value::<BTreeMap<Utf8PathBuf, PythonFile>>()? {
                        let executed = file
                            .executed_lines
                            .iter()
                            .filter(|line| !file.excluded_lines.contains(line));
                        let lines = executed
                            .map(|line| (*line, true))
                            .chain(file.missing_lines.iter().map(|line| (*line, false)));
                        coverage.add(path, lines.collect());
                    }
                }
                _ => coverage.add(key.into(), entries.next_value::<IstanbulFile>()?.lines()),
            }
        }
        Ok(coverage)
    }
}

#[derive(Deserialize)]
struct PythonFile {
    executed_lines: Vec<u32>,
    missing_lines: Vec<u32>,
    #[serde(default)]
    excluded_lines: std::collections::BTreeSet<u32>,
}

#[derive(Deserialize)]
struct IstanbulFile {
    #[serde(rename = "statementMap")]
    statements: HashMap<String, Statement>,
    #[serde(rename = "s")]
    hits: HashMap<String, Option<f64>>,
}

#[derive(Deserialize)]
struct Statement {
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: u32,
}

impl IstanbulFile {
    fn lines(&self) -> FileCoverage {
        let is_hit = |id| self.hits.get(id).is_some_and(|hits| *hits > Some(0.0));
        self.statements.iter().map(|(id, statement)| (statement.start.line, is_hit(id))).collect()
    }
}
