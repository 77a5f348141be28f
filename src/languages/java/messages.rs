//! Reads the messages of javac and kotlinc, as Maven and Gradle print them.

use crate::model::{Finding, Severity};
use crate::text::{self, regex};

/// Paths are as they were printed.
pub fn read(tool: &str, printed: &str) -> Vec<Finding> {
    let form = regex!(
        r"(?x) ^\s*(?: \[(?<maven>ERROR|WARN(?:ING)?)\]\  | (?<kotlin>[ew]):\  )? (?:file://)?
        (?<path> [^\s:\[][^:]*\.(?:java|kt) ) :\ ?[\[(]? (?<line>\d+) (?: [,:]\ ?(?<column>\d+) )? [\])]? :?\ 
        (?: (?<javac>error|warning):\  )? (?: \[(?<code>[\w-]+)\]\  )? (?<message>.+)"
    );
    let mut findings: Vec<Finding> = Vec::new();
    for line in printed.lines() {
        if let Some(found) = form.captures(line)
            && let Some(level) =
                ["javac", "maven", "kotlin"].iter().find_map(|name| found.name(name))
        {
            let is_warning = level.as_str().starts_with(['w', 'W']);
            let code = found.name("code").map(|code| code.as_str()).or(kind_of(&found["message"]));
            findings.push(Finding {
                severity: if is_warning { Severity::Warning } else { Severity::Error },
                code: code.map(str::to_owned),
                path: Some(found["path"].into()),
                line: found["line"].parse().ok(),
                column: found.name("column").and_then(|column| column.as_str().parse().ok()),
                ..Finding::error(tool, text::head(&found["message"]))
            });
        } else if let Some(detail) =
            regex!(r"^(?:\[ERROR\])?\s+(symbol|required|found|reason) *: +(.*)").captures(line)
            && let Some(last) = findings.last_mut()
        {
            last.message += &format!("; {}: {}", &detail[1], &detail[2]);
        }
    }
    // Both tools repeat the errors in their summary, and not always with the details.
    let mut seen = std::collections::BTreeSet::new();
    findings.retain(|finding| {
        let start = finding.message.split("; ").next().map(str::to_owned);
        seen.insert((finding.path.clone(), finding.line, finding.column, start))
    });
    findings
}

/// Whether the error was printed in a form that only javac's messages have.
pub fn is_of_compiler(error: &Finding, printed: &str) -> bool {
    let (Some(name), Some(line)) =
        (error.path.as_ref().and_then(|path| path.file_name()), error.line)
    else {
        return false;
    };
    printed.contains(&format!("{name}:[{line},"))
        || printed.contains(&format!("{name}:{line}: error:"))
}

/// javac gives no codes. These are the ones that `config/advice.yaml` knows.
fn kind_of(message: &str) -> Option<&'static str> {
    if regex!(r"^(.* expected$|illegal start|reached end of file|not a statement|unclosed )")
        .is_match(message)
    {
        Some("syntax")
    } else if regex!("^(cannot find symbol|Unresolved reference)").is_match(message) {
        Some("unresolved-reference")
    } else if message.starts_with("incompatible types") {
        Some("assignment")
    } else {
        None
    }
}

/// The part of a failed build's output that says why, without the advice that follows it.
pub fn complaint(printed: &str) -> Option<String> {
    if let Some(found) = regex!(r"(?s)\* What went wrong:\n(.*?)\n\* Try:").captures(printed) {
        return Some(text::head(&found[1]));
    }
    let summary = printed.rsplit("BUILD FAILURE").next()?;
    let errors = summary.lines().filter_map(|line| line.strip_prefix("[ERROR] "));
    let said: Vec<&str> =
        errors.take_while(|line| !line.starts_with("To see the full stack")).collect();
    text::non_empty(&text::head(&said.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(
        "[ERROR] /p/A.java:[3,7] cannot find symbol\n  symbol:   variable x\n[ERROR] /p/A.java:[3,7] cannot find symbol",
        "Error /p/A.java:3 cannot find symbol; symbol: variable x"
    )]
    #[case(
        "/p q/A.java:3: warning: [removal] Old\n    new Old();\n    ^",
        "Warning /p q/A.java:3 Old"
    )]
    #[case(
        "e: file:///p/A.kt:3:5 Unresolved reference 'x'.",
        "Error /p/A.kt:3 Unresolved reference 'x'."
    )]
    #[case("w: /p/A.kt: (3, 5): Unused", "Warning /p/A.kt:3 Unused")]
    #[case("[ERROR] /p/A.kt: (3, 5) Type mismatch", "Error /p/A.kt:3 Type mismatch")]
    #[case(
        "[WARN] /p/A.java:3:5: Missing a comment. [Javadoc]",
        "Warning /p/A.java:3 Missing a comment. [Javadoc]"
    )]
    #[case(
        "\tat shop.ATest.adds(ATest.java:3)\n    AssertionFailedError at ATest.java:3\n[ERROR]   ATest.adds:3 no",
        ""
    )]
    fn each_form_gives_its_place_and_severity(#[case] printed: &str, #[case] expected: &str) {
        let describe = |found: &Finding| {
            format!("{:?} {} {}", found.severity, found.place().unwrap(), found.message)
        };
        assert_eq!(read("t", printed).iter().map(describe).collect::<String>(), expected);
    }
}
