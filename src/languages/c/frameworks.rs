//! Reads the cases in a test program's output. It knows GoogleTest, cmocka, Unity and Catch2.

use crate::model::TestStatus;
use crate::text::regex;

#[derive(Debug, PartialEq)]
pub struct Case {
    /// With its suite ahead of it, where the framework has suites.
    pub name: String,
    pub status: TestStatus,
    /// What was printed about its failure.
    pub text: String,
}

impl Case {
    fn new(name: &str, status: TestStatus, text: &str) -> Self {
        Self { name: name.to_owned(), status, text: text.trim().to_owned() }
    }
}

/// The cases of a framework that names each one as it runs.
pub fn named_cases(output: &str) -> Vec<Case> {
    let cases = in_brackets(output);
    if cases.is_empty() { of_unity(output) } else { cases }
}

/// GoogleTest and cmocka print `[ RUN      ] name`, and then a line of that kind with the result.
fn in_brackets(output: &str) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut running: Option<Case> = None;
    for line in output.lines() {
        let mark = regex!(r"\[ +(RUN|OK|FAILED|SKIPPED|DISABLED) +\] ([^\s,]+)").captures(line);
        let (word, name) = mark.map_or(("", ""), |mark| mark.extract::<2>().1.into());
        match &mut running {
            // A test may run another test program, and print its lines.
            Some(case) if case.name != name || word == "RUN" => case.text.extend([line, "\n"]),
            Some(case) => {
                let status = match word {
                    "OK" => TestStatus::Passed,
                    "SKIPPED" => TestStatus::Skipped,
                    _ => TestStatus::Failed,
                };
                cases.push(Case::new(name, status, &case.text));
                running = None;
            }
            None if word == "RUN" => running = Some(Case::new(name, TestStatus::Failed, "")),
            None if word == "DISABLED" => {
                cases.push(Case::new(&name.replace("DISABLED_", ""), TestStatus::Skipped, ""));
            }
            None => {}
        }
    }
    if let Some(case) = running {
        let text = format!("the process ended during this test\n{}", case.text);
        cases.push(Case::new(&case.name, TestStatus::Failed, &text));
    }
    cases
}

/// Unity prints `file:line:name:PASS`.
fn of_unity(output: &str) -> Vec<Case> {
    let mut cases = Vec::new();
    for found in regex!(r"(?m)^(\S+:\d+):(\w+):(PASS|FAIL|IGNORE)\b:?(.*)").captures_iter(output) {
        let (_, [place, name, result, message]) = found.extract();
        let status = match result {
            "PASS" => TestStatus::Passed,
            "IGNORE" => TestStatus::Skipped,
            _ => TestStatus::Failed,
        };
        cases.push(Case::new(name, status, &format!("{place}:{message}")));
    }
    if let Some(last) = cases.last()
        && !regex!(r"(?m)^\d+ Tests \d+ Failures").is_match(output)
    {
        let text = format!("the process ended after {}, before Unity's summary", last.name);
        cases.push(Case::new("the remaining tests", TestStatus::Failed, &text));
    }
    cases
}

/// Whether this is the summary of Catch2, which names only the cases that do not pass.
pub fn is_of_catch(output: &str) -> bool {
    regex!(r"(?m)^(All tests passed \(\d+ assertions? in|test cases: +\d+ \|)").is_match(output)
}

/// Catch2 and doctest print nothing for a case that passes, so a call of `exit` in one shows only
/// as a missing summary. Their programs are known by the mangled names of their classes.
pub fn early_end(command: &[String], output: &str) -> Option<Case> {
    let (program, arguments) = command.split_first()?;
    // A flag may choose another reporter, or send the report to a file.
    let has_flags = arguments.iter().any(|argument| argument.starts_with('-'));
    let has_summary =
        regex!(r"(?m)^(All tests passed|test cases:|No tests ran|\[doctest\] Status:)");
    if has_flags || has_summary.is_match(output) {
        return None;
    }
    let names = aho_corasick::AhoCorasick::new(["N5Catch", "N7doctest"]).ok()?;
    names.stream_find_iter(std::fs::File::open(program).ok()?).next()?.ok()?;
    let text = "the process ended during a test, before its summary";
    Some(Case::new("the remaining tests", TestStatus::Failed, text))
}

/// `listed` has the names of all the cases that the program ran.
pub fn of_catch(output: &str, listed: &[String]) -> Vec<Case> {
    let mut cases: Vec<Case> =
        listed.iter().map(|name| Case::new(name, TestStatus::Passed, "")).collect();
    let report = regex!(r"(?m)^={79}$").split(output).next().unwrap_or_default();
    // Each block has a rule, the names of the case and its sections, another rule, and the details.
    let parts: Vec<&str> = regex!(r"(?m)^-{79}\n").split(report).skip(1).collect();
    for [heading, details] in parts.as_chunks().0 {
        let status = if details.contains(": FAILED:") {
            TestStatus::Failed
        } else if details.contains(": SKIPPED:") {
            TestStatus::Skipped
        } else {
            continue;
        };
        // A long name is wrapped, and those of its sections follow it.
        let heading = without_spaces(heading);
        let named =
            cases.iter_mut().filter(|case| heading.starts_with(&without_spaces(&case.name)));
        if let Some(case) = named.max_by_key(|case| case.name.len())
            && case.status != TestStatus::Failed
        {
            *case = Case::new(
                &case.name,
                status,
                regex!(r"(?m)^\.{79}$").split(details).last().unwrap_or_default(),
            );
        }
    }
    cases
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(cases: &[Case]) -> String {
        Vec::from_iter(cases.iter().map(|case| format!("{} {:?}", case.name, case.status)))
            .join(", ")
    }

    #[rstest::rstest]
    #[case(
        "[ RUN      ] A.b\n[       OK ] A.b (0 ms)\n[ DISABLED ] A.DISABLED_c\n",
        "A.b Passed, A.c Skipped"
    )]
    #[case(
        "[ RUN      ] A.b\nno\n[  FAILED  ] A.b, where x\n[  FAILED  ] 1 test\n[  FAILED  ] A.b\n",
        "A.b Failed"
    )]
    #[case(
        "[ RUN      ] A.b\nno newline[  SKIPPED ] A.b (0 ms)\n[ RUN      ] A.c\n",
        "A.b Skipped, A.c Failed"
    )]
    #[case(
        "[ RUN      ] A.b\n[ RUN      ] B.c\n[  FAILED  ] B.c\n[       OK ] A.b\n",
        "A.b Passed"
    )]
    #[case(
        "t.c:3:adds:PASS\nt.c:9:halves:FAIL: Expected 1 Was 2\nt.c:12:x:IGNORE\n3 Tests 1 Failures",
        "adds Passed, halves Failed, x Skipped"
    )]
    #[case("t.c:3:adds:PASS\n", "adds Passed, the remaining tests Failed")]
    #[case("all is well\n", "")]
    fn each_case_has_its_status(#[case] output: &str, #[case] expected: &str) {
        assert_eq!(summary(&named_cases(output)), expected);
    }

    #[test]
    fn a_failure_of_catch_goes_to_the_case_with_the_longest_name_that_fits() {
        let [dashes, dots, equals] = ["-", ".", "="].map(|sign| sign.repeat(79));
        let output = format!(
            "{dashes}\nadds large\nnumbers\n  a section\n{dashes}\nt.cpp:3\n{dots}\n\nt.cpp:4: FAILED:\n  CHECK( a )\n\n\
             {equals}\ntest cases: 2 | 1 passed | 1 failed\n"
        );
        assert!(is_of_catch(&output));
        let cases = of_catch(&output, &["adds".into(), "adds large numbers".into()]);
        assert_eq!(summary(&cases), "adds Passed, adds large numbers Failed");
        assert_eq!(cases[1].text, "t.cpp:4: FAILED:\n  CHECK( a )");
    }
}
