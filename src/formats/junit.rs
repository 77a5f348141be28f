//! Reads JUnit XML. The cases are counted at any depth. The totals in a header are used only to
//! notice a failure that no case shows.

use std::io::BufRead;

use super::ReportError;
use super::xml::{self, Element, XmlEvent};
use crate::model::TestStatus;

/// How much of a case's text is kept, from each end.
const KEPT_BYTES: usize = 4096;

#[derive(Debug, Default)]
pub struct Case {
    pub suite: String,
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub status: TestStatus,
    /// node:test does not count the failure of such a test.
    pub is_todo: bool,
    pub message: String,
    /// The type of its failure, such as an exception's class.
    pub kind: String,
    /// The body of its failure.
    pub body: Kept,
    pub stdout: Kept,
    pub stderr: Kept,
}

/// The start and the end of a text of any length.
#[derive(Debug, Default)]
pub struct Kept(pub String);

impl Kept {
    fn push(&mut self, text: &str) {
        self.0.push_str(text);
        if self.0.len() > 4 * KEPT_BYTES {
            let start = self.0.floor_char_boundary(KEPT_BYTES);
            let end = self.0.floor_char_boundary(self.0.len() - KEPT_BYTES);
            self.0.replace_range(start..end, "\n…\n");
        }
    }
}

/// Calls `take` with each case. Returns whether anything outside the cases claims a failure.
pub fn read(input: impl BufRead, mut take: impl FnMut(Case)) -> Result<bool, ReportError> {
    let mut suites: Vec<String> = Vec::new();
    // A case may hold cases. Each is kept with the name of its child that is being read.
    let mut open: Vec<(Case, Option<String>)> = Vec::new();
    let mut claims_failure = false;
    let mut is_junit = false;
    xml::walk(input, |step| {
        match (step, open.last_mut()) {
            (XmlEvent::Open(element), _) if element.name() == "testcase" => {
                is_junit = true;
                let case = start_case(&element, suites.last());
                // A case with no name is all that pytest leaves of a run that was cut short.
                claims_failure |= case.suite == "pytest" && case.name.is_empty();
                open.push((case, None));
            }
            (XmlEvent::Open(element), _)
                if matches!(element.name(), "testsuite" | "testsuites") =>
            {
                is_junit = true;
                let claimed = |name| element.number::<u64>(name).is_some_and(|count| count > 0);
                claims_failure |= claimed("failures") || claimed("errors");
                suites.push(element.get("name").unwrap_or_default());
            }
            (XmlEvent::Open(element), Some((case, child @ None))) => {
                note_child(case, &element);
                *child = Some(element.name().to_owned());
            }
            (XmlEvent::Open(element), None) => {
                claims_failure |= matches!(element.name(), "failure" | "error");
            }
            (XmlEvent::Text(text), Some((case, Some(child)))) => match child.as_str() {
                "failure" | "error" => case.body.push(text),
                "system-out" => case.stdout.push(text),
                "system-err" => case.stderr.push(text),
                _ => {}
            },
            // node:test counts a parent that failed after its subtests passed only in a comment.
            (XmlEvent::Comment(text), _) => {
                claims_failure |= crate::text::regex!(r"^ (fail|cancelled) [1-9]").is_match(text)
            }
            (XmlEvent::Close("testcase"), _) => {
                if let Some((case, _)) = open.pop() {
                    take(case);
                }
            }
            (XmlEvent::Close("testsuite" | "testsuites"), _) => _ = suites.pop(),
            (XmlEvent::Close(name), Some((_, child))) => _ = child.take_if(|child| child == name),
            _ => {}
        }
        Ok(())
    })?;
    if is_junit {
        Ok(claims_failure)
    } else {
        Err(ReportError::Refused("is not a JUnit report".into()))
    }
}

fn start_case(element: &Element, suite: Option<&String>) -> Case {
    let status = match element.get("status").unwrap_or_default().to_lowercase().as_str() {
        "disabled" | "notrun" | "skipped" => TestStatus::Skipped,
        "fail" | "failed" | "error" => TestStatus::Failed,
        _ => TestStatus::Passed,
    };
    Case {
        suite: suite.cloned().unwrap_or_default(),
        class: element.get("classname").unwrap_or_default(),
        name: element.get("name").unwrap_or_default(),
        file: element.get("file"),
        line: element.number("line"),
        status,
        ..Case::default()
    }
}

fn note_child(case: &mut Case, child: &Element) {
    case.is_todo |= child.name() == "skipped" && child.get("type").as_deref() == Some("todo");
    match (child.name(), case.status) {
        ("failure" | "error", _) => {
            case.status = TestStatus::Failed;
            if case.message.is_empty() {
                case.message = child.get("message").unwrap_or_default();
                case.kind = child.get("type").unwrap_or_default();
            }
        }
        // This is how CTest says that a test was not built.
        ("skipped", _) if child.get("message").as_deref() == Some("Unable to find executable") => {
            case.status = TestStatus::Failed;
            case.message = "its program was not found".into();
        }
        ("skipped", TestStatus::Passed | TestStatus::Flaky) => case.status = TestStatus::Skipped,
        ("flakyFailure" | "flakyError", TestStatus::Passed) => case.status = TestStatus::Flaky,
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::TestStatus::{Failed, Flaky, Passed, Skipped};

    fn statuses(xml: &str) -> Result<(Vec<TestStatus>, bool), ReportError> {
        let mut seen = Vec::new();
        read(xml.as_bytes(), |case| seen.push(case.status)).map(|claimed| (seen, claimed))
    }

    #[test]
    fn forms_that_break_other_readers() {
        let table: [(&str, &[TestStatus], bool); 8] = [
            ("<testcase/>", &[Passed], false),
            (
                "<testsuites><testcase/><testsuite><testsuite><testcase/></testsuite></testsuite></testsuites>",
                &[Passed, Passed],
                false,
            ),
            ("<testsuite tests='0'><testcase><error/></testcase></testsuite>", &[Failed], false),
            ("<testsuite failures='1'><testcase/></testsuite>", &[Passed], true),
            ("<testsuite><error/></testsuite>", &[], true),
            ("<testcase><flakyFailure><system-out/></flakyFailure></testcase>", &[Flaky], false),
            ("<testcase><failure/><skipped/></testcase>", &[Failed], false),
            ("<testcase status='disabled'/>", &[Skipped], false),
        ];
        for (xml, cases, claimed) in table {
            assert_eq!(statuses(xml), Ok((cases.to_vec(), claimed)), "{xml}");
        }
    }

    #[test]
    fn escapes_in_a_message_are_read() {
        let xml =
            "<testcase><failure message='&#27;[31ma &lt; b'>\x1b[0mx &amp; y</failure></testcase>";
        let mut texts = Vec::new();
        read(xml.as_bytes(), |case| texts.extend([case.message, case.body.0])).unwrap();
        let plain: Vec<_> = texts.iter().map(|text| crate::text::plain(text)).collect();
        assert_eq!(plain, ["a < b", "x & y"]);
    }

    #[test]
    fn bombs_and_strangers_are_refused() {
        let deep = "<testsuite>".repeat(xml::MAX_DEPTH + 1);
        for xml in ["<!DOCTYPE a [<!ENTITY b 'c'>]><testcase/>", &deep, "<html/>"] {
            assert!(matches!(statuses(xml), Err(ReportError::Refused(_))), "{xml}");
        }
    }

    fn suite() -> impl Strategy<Value = (String, Vec<TestStatus>)> {
        let forms = [("", Passed), ("<failure>é</failure>", Failed), ("<skipped/>", Skipped)];
        let case = prop::sample::select(forms.to_vec())
            .prop_map(|(child, status)| (format!("<testcase>{child}</testcase>"), vec![status]));
        case.prop_recursive(4, 30, 5, |inner| {
            prop::collection::vec(inner, 0..5).prop_map(|parts| {
                let (xml, cases): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
                (format!("<testsuite tests='7'>{}</testsuite>", xml.concat()), cases.concat())
            })
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_case_counts_once_and_no_prefix_reads((xml, cases) in suite(), cut: prop::sample::Index) {
            prop_assert_eq!(statuses(&xml), Ok((cases, false)));
            prop_assert!(read(&xml.as_bytes()[..cut.index(xml.len())], drop).is_err());
        }
    }
}
