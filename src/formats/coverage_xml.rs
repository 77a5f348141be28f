//! Cobertura, JaCoCo and Clover. Each lists files and their lines; the totals are not read.

use std::collections::BTreeMap;
use std::io::BufRead;

use camino::Utf8PathBuf;

use super::coverage_report::{Report, not_coverage};
use super::xml::{self, Element, XmlEvent};
use super::{ReportError, is_hit};
use crate::model::FileCoverage;

#[derive(Default)]
struct Reader {
    roots: Vec<String>,
    in_source: bool,
    package: String,
    /// How deep it is inside elements whose lines repeat others, or belong to tests.
    ignoring: usize,
    open: Option<(Utf8PathBuf, FileCoverage)>,
    /// Each record of each path.
    files: BTreeMap<Utf8PathBuf, Vec<FileCoverage>>,
    has_root: bool,
}

pub fn read(input: impl BufRead) -> Result<Report, ReportError> {
    let mut reader = Reader::default();
    xml::walk(input, |step| match step {
        XmlEvent::Open(element) => reader.open(&element),
        XmlEvent::Text(text) => {
            if reader.in_source
                && let Some(root) = reader.roots.last_mut()
            {
                root.push_str(text);
            }
            Ok(())
        }
        XmlEvent::Comment(_) => Ok(()),
        XmlEvent::Close(name) => {
            reader.close(name);
            Ok(())
        }
    })?;
    reader.close_file();
    let mut report = Report {
        roots: reader.roots.iter().map(|root| root.trim().into()).collect(),
        ..Report::default()
    };
    for (path, records) in reader.files {
        // coverage.py writes one record for each file. So two records with one path are two files,
        // each below another of the report's roots.
        let are_namesakes =
            path.extension() == Some("py") && (2..=report.roots.len()).contains(&records.len());
        for (index, record) in records.into_iter().enumerate() {
            report.coverage.add(
                if are_namesakes { report.roots[index].join(&path) } else { path.clone() },
                record,
            );
        }
    }
    Ok(report)
}

impl Reader {
    fn open(&mut self, element: &Element) -> Result<(), ReportError> {
        let name = element.name();
        if !self.has_root && !matches!(name, "coverage" | "report") {
            return Err(not_coverage());
        }
        self.has_root = true;
        let path = match name {
            "methods" | "testproject" => {
                self.ignoring += 1;
                None
            }
            _ if self.ignoring > 0 => None,
            "source" => {
                self.roots.push(String::new());
                self.in_source = true;
                None
            }
            "package" => {
                self.package = element.get("name").unwrap_or_default();
                None
            }
            "class" => element.get("filename"),
            "sourcefile" => {
                element.get("name").map(|name| Utf8PathBuf::from(&self.package).join(name).into())
            }
            "file" => element.get("path").or_else(|| element.get("name")),
            "line" => return self.line(element),
            _ => None,
        };
        if let Some(path) = path {
            self.close_file();
            self.open = Some((path.into(), FileCoverage::default()));
        }
        Ok(())
    }

    fn line(&mut self, element: &Element) -> Result<(), ReportError> {
        let Some((_, file)) = &mut self.open else { return Ok(()) };
        // Clover lists the first line of a method again, as a statement.
        if element.get("type").as_deref() == Some("method") {
            return Ok(());
        }
        let number = ["number", "nr", "num"].iter().find_map(|name| element.number(name));
        let names: &[&str] = if element.get("count").is_some() {
            &["count"]
        } else {
            &["hits", "ci", "truecount", "falsecount"]
        };
        let counts = names.iter().filter_map(|name| is_hit(&element.get(name)?));
        match (number, counts.max()) {
            (Some(number), hit) => file.push(number, hit == Some(true)),
            (None, _) => return Err(ReportError::Malformed("a line has no number".into())),
        }
        Ok(())
    }

    fn close(&mut self, name: &str) {
        self.in_source = false;
        self.ignoring -= usize::from(matches!(name, "methods" | "testproject"));
    }

    fn close_file(&mut self) {
        if let Some((path, file)) = self.open.take() {
            self.files.entry(path).or_default().push(file);
        }
    }
}
