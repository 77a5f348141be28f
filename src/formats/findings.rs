//! What checkers print: SARIF, eslint's JSON, GitHub's workflow commands, or a finding a line.

use camino::Utf8PathBuf;
use serde_json::Value;

use super::ReportError;
use crate::model::{Finding, MOST_FINDINGS_OF_A_TOOL, Severity};
use crate::text::{self, regex};

/// Parsed JSON takes many times its size in memory.
const MOST_JSON_BYTES: usize = 64 << 20;

/// Paths are as the tool wrote them.
#[derive(Debug, Default)]
pub struct ParsedFindings {
    pub findings: Vec<Finding>,
    /// The files that the tool looked at, where it tells.
    pub files: Option<Vec<Utf8PathBuf>>,
}

pub fn read(tool: &str, stdout: &str, stderr: &str) -> Result<ParsedFindings, ReportError> {
    let json =
        regex!(r#"(?m)^(\{\s*"|\[\s*[\]{])"#).find(stdout).map(|start| &stdout[start.start()..]);
    if json.is_some_and(|json| json.len() > MOST_JSON_BYTES) {
        return Err(ReportError::Refused("is more than 64 MB of JSON".into()));
    }
    match json
        .and_then(|json| serde_json::Deserializer::from_str(json).into_iter::<Value>().next())
        .transpose()?
    {
        Some(Value::Array(files)) => eslint(tool, &files),
        Some(log) => sarif(tool, &log),
        None => {
            let findings = lines(tool, &format!("{stdout}\n{stderr}"));
            if findings.len() > MOST_FINDINGS_OF_A_TOOL {
                return Err(ReportError::Refused(format!(
                    "has more than {MOST_FINDINGS_OF_A_TOOL} findings"
                )));
            }
            Ok(ParsedFindings { findings, files: None })
        }
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

fn not_findings() -> ReportError {
    ReportError::Refused("is JSON, but not SARIF".into())
}

fn sarif(tool: &str, log: &Value) -> Result<ParsedFindings, ReportError> {
    let mut findings = Vec::new();
    for run in log["runs"].as_array().ok_or_else(not_findings)? {
        if !run["results"].is_array()
            || items(&run["invocations"]).iter().any(|call| call["executionSuccessful"] == false)
        {
            return Err(ReportError::Refused("says that the analysis did not succeed".into()));
        }
        for result in items(&run["results"]) {
            let rule = items(&run["tool"]["driver"]["rules"])
                .iter()
                .find(|rule| rule["id"] == result["ruleId"]);
            let level = result["level"]
                .as_str()
                .or_else(|| rule?["defaultConfiguration"]["level"].as_str());
            let is_live = items(&result["suppressions"]).is_empty()
                && result["kind"].as_str().is_none_or(|kind| kind == "fail");
            let Some(severity) = severity(level.unwrap_or("warning")) else { continue };
            if !is_live {
                continue;
            }
            let place = &result["locations"][0]["physicalLocation"];
            let path = place["artifactLocation"]["uri"].as_str().map(|uri| {
                percent_encoding::percent_decode_str(uri.trim_start_matches("file://"))
                    .decode_utf8_lossy()
                    .as_ref()
                    .into()
            });
            findings.push(Finding {
                severity,
                code: result["ruleId"].as_str().map(str::to_owned),
                path,
                line: number(&place["region"]["startLine"]),
                column: number(&place["region"]["startColumn"]),
                ..Finding::error(
                    tool,
                    text::head(result["message"]["text"].as_str().unwrap_or("no message")),
                )
            });
        }
    }
    Ok(ParsedFindings { findings, files: None })
}

fn eslint(tool: &str, files: &[Value]) -> Result<ParsedFindings, ReportError> {
    let mut findings = Vec::new();
    let mut paths = Vec::new();
    for file in files {
        let path = Utf8PathBuf::from(file["filePath"].as_str().ok_or_else(not_findings)?);
        let is_about_code = |message: &&Value| {
            !message["message"].as_str().is_some_and(|text| text.starts_with("File ignored"))
        };
        findings.extend(items(&file["messages"]).iter().filter(is_about_code).map(|message| {
            Finding {
                severity: if message["severity"] == 1 {
                    Severity::Warning
                } else {
                    Severity::Error
                },
                code: message["ruleId"]
                    .as_str()
                    .or((message["fatal"] == true).then_some("syntax"))
                    .map(str::to_owned),
                path: Some(path.clone()),
                line: number(&message["line"]),
                column: number(&message["column"]),
                ..Finding::error(tool, text::head(message["message"].as_str().unwrap_or_default()))
            }
        }));
        paths.push(path);
    }
    Ok(ParsedFindings { findings, files: Some(paths) })
}

/// Returns `None` for a remark, which no gate counts.
fn severity(word: &str) -> Option<Severity> {
    match word.to_lowercase().as_str() {
        "warning" | "warn" => Some(Severity::Warning),
        "note" | "notice" | "info" | "hint" | "style" | "none" => None,
        _ => Some(Severity::Error),
    }
}

pub fn lines(tool: &str, output: &str) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut may_continue = false;
    for line in output.lines().map(text::plain) {
        // One more than the limit is enough for the caller to refuse them all.
        if findings.len() > MOST_FINDINGS_OF_A_TOOL {
            break;
        }
        let line = in_usual_order(&line);
        if let Some(finding) = workflow_command(tool, &line).or_else(|| placed(tool, &line)) {
            may_continue = finding.code.as_ref().is_some_and(|code| code.starts_with("TS"));
            findings.push(finding);
        } else if may_continue
            && line.starts_with("  ")
            && let Some(last) = findings.last_mut()
        {
            last.message = text::head(&format!("{}\n{line}", last.message));
        }
    }
    findings
}

/// Dart's analyzer prints `error - path:3:7 - message - code`.
fn in_usual_order(line: &str) -> std::borrow::Cow<'_, str> {
    regex!(r"^\s*(error|warning|info) - (\S+:\d+:\d+) - (.*) - (\w+)$")
        .replace(line, "$2: $1: $3 [$4]")
}

/// Many linters print a file's name once, with a line for each finding indented below it. This puts
/// the name ahead of each of those, as `lines` reads them.
pub fn with_paths_on_each_line(output: &str) -> String {
    let indented = regex!(r"^\s+(?:(?:✖|⚠|×)\s+)?(\d+):(\d+)\s+(?:(?:✖|⚠|error|warning)\s+)?(.*)");
    let mut file = "";
    let mut lines = String::new();
    for line in output.lines() {
        if let Some(found) = indented.captures(line) {
            let message = regex!(r"\s{2,}(\S+)\s*$").replace(&found[3], " [$1]");
            lines += &format!("{file}:{}:{}: {message}\n", &found[1], &found[2]);
        } else if let Some(found) = regex!(r"^\s*([^\s:]+\.\w+)(?::\d+:\d+)?\s*$").captures(line) {
            file = found.get(1).map_or("", |name| name.as_str());
        } else {
            lines += &format!("{line}\n");
        }
    }
    lines
}

/// Reads `path:3:7: error: message [code]`, or `path(3,7): error TS2304: message`.
fn placed(tool: &str, line: &str) -> Option<Finding> {
    let form = regex!(
        r"(?x) ^(?: vet:\  | \[(?<level_ahead>error|warn|info)\]\ (?:--\ [^:]*:\ )? | \*\*\ \(\w+Error\)\ )?
        (?<path> [^\s:] (?: [^:]*?[^\d\s:] | [^\s:]*? ) )
        (?: :(?<line>\d+) (?: :(?<column>\d+) (?::\d+:\d+)? : | :\s )
          | \( (?<line_in_brackets>\d+) , (?<column_in_brackets>\d+) \): )
        \s* (?: (?<level>(?i:fatal\ error|error|warning|note|info|hint|style))
                (?:\ (?<code_ahead>[A-Z]+\d+))? :\  )?
        (?<message>.+?)
        (?: \s+\[ (?<code>[\w./=@-]+) \] )? $"
    );
    let found = form.captures(line)?;
    let field = |name: &str| found.name(name).map(|part| part.as_str());
    let leading_code = regex!(r"^[A-Z]+\d+\b").find(&found["message"]).map(|code| code.as_str());
    let column = field("column").or(field("column_in_brackets"));
    Some(Finding {
        severity: severity(field("level").or(field("level_ahead")).unwrap_or("error"))?,
        code: field("code_ahead").or(field("code")).or(leading_code).map(str::to_owned),
        path: Some(found["path"].into()),
        line: field("line").or(field("line_in_brackets"))?.parse().ok(),
        column: column.and_then(|column| column.parse().ok()),
        ..Finding::error(tool, text::head(&found["message"]))
    })
}

/// `::error title=rule,file=path,line=3,col=7::message`.
fn workflow_command(tool: &str, line: &str) -> Option<Finding> {
    let (_, [level, properties, message]) =
        regex!("^::(error|warning) (.*?)::(.*)$").captures(line)?.extract();
    let decode =
        |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let property = |name: &str| {
        properties
            .split(',')
            .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
            .map(decode)
    };
    Some(Finding {
        severity: severity(level)?,
        code: property("title"),
        path: property("file").map(Into::into),
        line: property("line").and_then(|line| line.parse().ok()),
        column: property("col").and_then(|column| column.parse().ok()),
        ..Finding::error(tool, text::head(&decode(message)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_its_place_severity_and_code() {
        let sarif = r#"{"runs":[{"tool":{"driver":{"rules":[{"id":"R","defaultConfiguration":{"level":"error"}}]}},"results":[
            {"ruleId":"R","message":{"text":"bad"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"a%20b.c"},"region":{"startLine":3}}}]},
            {"ruleId":"R","suppressions":[{"kind":"inSource"}]}]}]}"#;
        let table = [
            (
                "a.py:3:7: error: Bad type  [arg-type]\na.py:3:7: note: See here",
                "Error a.py:3 arg-type Bad type",
            ),
            ("a b.sh:3:7: warning: Quote this [SC2086]", "Warning a b.sh:3 SC2086 Quote this"),
            ("./a.py:3:1: F401 'os' is unused", "Error ./a.py:3 F401 F401 'os' is unused"),
            ("a.ts(3,7): error TS2322: No.\n  Because.", "Error a.ts:3 TS2322 No.\n  Because."),
            ("# pkg\nvet: ./a.go:3:2: undefined: x", "Error ./a.go:3  undefined: x"),
            (
                "::warning title=lint/x,file=a%2Cb.js,line=3,col=1::100%25",
                "Warning a,b.js:3 lint/x 100%",
            ),
            (
                r#"[{"filePath":"a.js","messages":[{"fatal":true,"severity":2,"line":3,"message":"No"}]}]"#,
                "Error a.js:3 syntax No",
            ),
            (sarif, "Error a b.c:3 R bad"),
            ("A.cs(3,7): warning CS0168: Unused", "Warning A.cs:3 CS0168 Unused"),
            ("[warn] /p/A.scala:3:7: Unused", "Warning /p/A.scala:3  Unused"),
            ("** (CompileError) lib/a.ex:3: undefined x/0", "Error lib/a.ex:3  undefined x/0"),
            (
                "  error - a.dart:3:7 - No - name. - undefined",
                "Error a.dart:3 undefined No - name.",
            ),
            ("Started at 12:30:05 today\nAll is well", ""),
        ];
        for (output, expected) in table {
            let describe = |f: Finding| {
                format!(
                    "{:?} {} {} {}",
                    f.severity,
                    f.place().unwrap(),
                    f.code.unwrap_or_default(),
                    f.message
                )
            };
            assert_eq!(
                read("t", output, "")
                    .unwrap()
                    .findings
                    .into_iter()
                    .map(describe)
                    .collect::<String>(),
                expected
            );
        }
    }

    #[test]
    fn json_that_proves_nothing_is_refused() {
        for output in [
            r#"{"runs":[{"results":["#,
            r#"{"ok":true}"#,
            r#"{"runs":[{}]}"#,
            r#"{"runs":[{"results":[],"invocations":[{"executionSuccessful":false}]}]}"#,
        ] {
            assert!(read("t", output, "").is_err(), "{output}");
        }
    }
}
