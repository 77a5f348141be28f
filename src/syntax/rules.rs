//! ast-grep rules, and what they find.

use ast_grep_config::{
    CombinedScan, DeserializeEnv, RuleCollection, RuleConfig, Severity as Level,
};
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use ast_grep_core::{Language, NodeMatch};
use ast_grep_language::SupportLang;
use camino::Utf8Path;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::node::first_line;
use crate::config::{ConfigFile, read_documents};
use crate::model::{Finding, Fix, Hash, Severity};
use crate::text::{self, Edit};

pub struct Rules {
    /// A hash of the text that the rules were read from.
    pub digest: Hash,
    collection: RuleCollection<SupportLang>,
    /// The languages that rules were written for, and whose grammars are not compiled in.
    unreadable: Vec<SupportLang>,
}

/// One YAML document of a rule file.
struct Document {
    file: String,
    language: SupportLang,
    value: serde_json::Value,
}

impl Rules {
    /// `grammars` are those that are compiled in. An error names the file.
    pub fn read(
        rules: &[ConfigFile],
        utilities: &[ConfigFile],
        grammars: &[SupportLang],
    ) -> Result<Self, String> {
        let digest = Self::digest_of(rules, utilities);
        let mut unreadable = Vec::new();
        let mut parsed_utilities = Vec::new();
        for document in documents(utilities)? {
            if grammars.contains(&document.language) {
                parsed_utilities.push(document.parse()?);
            }
        }
        let globals = DeserializeEnv::<SupportLang>::parse_global_utils(parsed_utilities)
            .map_err(|error| explain("utilDirs", &error))?;
        let mut compiled = Vec::new();
        for document in documents(rules)? {
            if !grammars.contains(&document.language) {
                unreadable.push(document.language);
                continue;
            }
            let rule = RuleConfig::try_from(document.parse()?, &globals);
            compiled.push(rule.map_err(|error| explain(&document.file, &error))?);
        }
        let collection = RuleCollection::try_new(compiled).map_err(|error| error.to_string())?;
        Ok(Self { digest, collection, unreadable })
    }

    pub fn digest_of(rules: &[ConfigFile], utilities: &[ConfigFile]) -> Hash {
        let digest = |files: &[ConfigFile]| Hash::of_parts(files.iter().map(|file| &file.text));
        Hash::of_parts([digest(rules).0, digest(utilities).0])
    }

    /// Whether a rule is meant for this file and cannot be run.
    pub fn cannot_read(&self, path: &Utf8Path) -> bool {
        SupportLang::from_path(path).is_some_and(|language| self.unreadable.contains(&language))
    }

    pub fn apply_to(&self, path: &Utf8Path, grammar: SupportLang) -> bool {
        !self.collection.get_rule_from_lang(path.as_std_path(), grammar).is_empty()
    }

    /// `path` is from the folder of the rules' configuration.
    pub fn scan(&self, path: &Utf8Path, grammar: SupportLang, text: &str) -> Vec<Finding> {
        let tree = grammar.ast_grep(text);
        let scan =
            CombinedScan::new(self.collection.get_rule_from_lang(path.as_std_path(), grammar));
        let mut findings = Vec::new();
        for (rule, matches) in scan.scan(&tree, false).matches {
            findings.extend(matches.iter().filter_map(|found| finding(rule, found)));
        }
        findings.sort_by_key(|finding| (finding.line, finding.column));
        findings
    }
}

impl Document {
    fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        T::deserialize(&self.value).map_err(|error| explain(&self.file, &error))
    }
}

fn documents(files: &[ConfigFile]) -> Result<Vec<Document>, String> {
    #[derive(Deserialize)]
    struct Head {
        language: SupportLang,
    }
    let mut documents = Vec::new();
    for file in files {
        for value in read_documents(file).map_err(|error| error.to_string())? {
            let head = Head::deserialize(&value).map_err(|error| explain(&file.name, &error))?;
            documents.push(Document { file: file.name.clone(), language: head.language, value });
        }
    }
    Ok(documents)
}

/// Returns `None` for a rule that only gives a hint.
fn finding(
    rule: &RuleConfig<SupportLang>,
    found: &NodeMatch<StrDoc<SupportLang>>,
) -> Option<Finding> {
    let severity = match rule.severity {
        Level::Error => Severity::Error,
        Level::Warning => Severity::Warning,
        _ => return None,
    };
    let node = found.get_node();
    let message = text::non_empty(&text::head(&rule.get_message(found))).unwrap_or(rule.id.clone());
    let mut finding = Finding {
        severity,
        code: Some(rule.id.clone()),
        line: Some(first_line(node)),
        column: Some(node.start_pos().column(node) as u32 + 1),
        action: rule.note.as_deref().map(text::head),
        ..Finding::error("ast-grep", message)
    };
    if let Some(fixer) = rule.fixer.first() {
        let edit = found.make_edit(&rule.matcher, fixer);
        let replacement = String::from_utf8_lossy(&edit.inserted_text).into_owned();
        finding.action.get_or_insert(format!("Write `{}`", text::clip(&replacement, 200)));
        let end = edit.position + edit.deleted_length;
        finding.fix = Some(Fix {
            title: format!("applied {}", rule.id),
            is_certain: false,
            edits: vec![Edit { start: edit.position, end, text: replacement }],
        });
    }
    Some(finding)
}

/// The file's name, the error, and each of its causes.
fn explain(file: &str, error: &dyn std::error::Error) -> String {
    let mut text = file.to_owned();
    for cause in std::iter::successors(Some(error), |error| error.source()) {
        text += &format!(": {cause}");
    }
    text
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::config::catalog::built_in_rules;

    #[test]
    fn each_built_in_rule_finds_its_fault_and_spares_the_safe_form() {
        let scripts = ["a.js", "a.ts", "a.tsx"];
        let table: [(&str, &[&str], &str, &str); 14] = [
            (
                "py-shell-injection",
                &["a.py"],
                "subprocess.run(f'ls {x}', shell=True)",
                "subprocess.run('ls', shell=True)",
            ),
            ("py-unsafe-yaml", &["a.py"], "yaml.unsafe_load(x)", "yaml.safe_load(x)"),
            ("py-tls-off", &["a.py"], "requests.get(u, verify=False)", "check(u, verify=False)"),
            (
                "py-sql-injection",
                &["a.py"],
                "c.execute(f'SELECT * FROM t WHERE a = {x}')",
                "c.execute('SELECT ?', [x])",
            ),
            ("py-breakpoint", &["a.py"], "breakpoint()", "# breakpoint()"),
            ("js-eval", &scripts, "eval(x)", "eval('1')"),
            (
                "js-tls-off",
                &scripts,
                "get({rejectUnauthorized: false})",
                "get({rejectUnauthorized: true})",
            ),
            ("js-shell-injection", &scripts, "execSync(`ls ${x}`)", "execSync(`ls`)"),
            ("js-debugger", &scripts, "debugger;", "'debugger';"),
            (
                "go-tls-off",
                &["a.go"],
                "var c = tls.Config{InsecureSkipVerify: true}",
                "var c = tls.Config{InsecureSkipVerify: false}",
            ),
            (
                "go-sql-injection",
                &["a.go"],
                "func f() { db.Query(fmt.Sprintf(\"SELECT %s\", x)) }",
                "func f() { db.Query(\"SELECT ?\", x) }",
            ),
            (
                "go-empty-error-check",
                &["a.go"],
                "func f() { if err != nil {} }",
                "func f() { if err != nil { return } }",
            ),
            (
                "rs-tls-off",
                &["a.rs"],
                "fn f() { b.danger_accept_invalid_certs(true); }",
                "fn f() { b.danger_accept_invalid_certs(false); }",
            ),
            ("rs-leftover", &["a.rs"], "fn f() { dbg!(1); }", "fn f() { println!(\"dbg!\"); }"),
        ];
        let files = built_in_rules(true, true);
        use SupportLang::{Go, JavaScript, Python, Rust, Tsx, TypeScript};
        let rules =
            Rules::read(&files, &[], &[Go, JavaScript, Python, Rust, Tsx, TypeScript]).unwrap();
        for (id, paths, faulty, safe) in table {
            for &path in paths {
                let found = |text| {
                    let findings =
                        rules.scan(path.into(), SupportLang::from_path(path).unwrap(), text);
                    Vec::from_iter(
                        findings.into_iter().map(|found| (found.code.unwrap(), found.severity)),
                    )
                };
                assert_eq!(found(faulty), [(id.to_owned(), Severity::Warning)], "{path}");
                assert_eq!(found(safe), [], "{path}");
            }
        }
        let mut ids = BTreeSet::new();
        rules.collection.for_each_rule(|rule| _ = ids.insert(rule.id.clone()));
        assert_eq!(ids.len(), table.len());
    }
}
