//! A streaming walk over XML. No entity that a document defines is ever expanded.

use std::io::BufRead;

use quick_xml::events::{BytesStart, Event};

use super::ReportError;

pub const MAX_DEPTH: usize = 200;

pub enum XmlEvent<'a> {
    Open(Element<'a>),
    Text(&'a str),
    Comment(&'a str),
    Close(&'a str),
}

pub struct Element<'a>(&'a BytesStart<'a>);

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let attribute = self.0.try_get_attribute(name).ok()??;
        let raw = attribute.value;
        Some(quick_xml::escape::unescape(&raw).map_or_else(|_| raw.to_string(), Into::into))
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.trim().parse().ok()
    }
}

/// Calls `visit` for each step, and succeeds only if the document is whole.
pub fn walk(
    input: impl BufRead,
    mut visit: impl FnMut(XmlEvent) -> Result<(), ReportError>,
) -> Result<(), ReportError> {
    let mut reader = quick_xml::Reader::from_reader(input);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut buffer = Vec::new();
    let mut depth = 0;
    let mut started = false;
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(explain)? {
            Event::Start(_) if depth == MAX_DEPTH => {
                return Err(ReportError::Refused(format!(
                    "nests more than {MAX_DEPTH} elements deep"
                )));
            }
            Event::Start(start) => {
                depth += 1;
                started = true;
                visit(XmlEvent::Open(Element(&start)))?;
            }
            Event::End(end) => {
                depth -= 1;
                visit(XmlEvent::Close(end.local_name().into_inner()))?;
            }
            Event::Text(text) => visit(XmlEvent::Text(&text))?,
            Event::Comment(text) => visit(XmlEvent::Comment(&text))?,
            Event::CData(text) => visit(XmlEvent::Text(&text))?,
            Event::GeneralRef(name) => {
                let raw = format!("&{};", &*name);
                visit(XmlEvent::Text(&quick_xml::escape::unescape(&raw).unwrap_or_default()))?;
            }
            Event::DocType(definition) if definition.contains("<!ENTITY") => {
                return Err(ReportError::Refused(
                    "defines XML entities, which no report needs".into(),
                ));
            }
            Event::Eof if depth > 0 || !started => return Err(ReportError::CutOff),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn explain(error: quick_xml::Error) -> ReportError {
    match error {
        quick_xml::Error::Syntax(_) => ReportError::CutOff,
        other => ReportError::Malformed(other.to_string()),
    }
}
