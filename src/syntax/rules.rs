//! ast-grep rules, and what they find.

use ast_grep_config::{
    CombinedScan, DeserializeEnv, RuleCollection, RuleConfig, Severity as Level,
};
use ast_grep_core::Language;
use ast_grep_language::SupportLang;
use camino::Utf8Path;
use serde::Deserialize;

use super::{Node, first_line, grammar, parse};
use crate::config::{ConfigFile, read_documents};
use crate::model::{Finding, Fix, Hash, Severity};
use crate::text::{self, Edit};

pub struct Rules {
    /// Of the text that they were read from.
    pub digest: Hash,
    collection: RuleCollection<SupportLang>,
    /// Languages that rules were written for, and whose grammars are not compiled in.
    foreign: Vec<SupportLang>,
}

#[derive(Deserialize)]
struct Head {
    language: SupportLang,
}

const COMPILED: [SupportLang; 6] = [
    SupportLang::Python,
    SupportLang::Rust,
    SupportLang::Go,
    SupportLang::TypeScript,
    SupportLang::Tsx,
    SupportLang::JavaScript,
];

impl Rules {
    /// The error names the file.
    pub fn read(rules: &[ConfigFile], utilities: &[ConfigFile]) -> Result<Self, String> {
        let digest = Hash::of_parts(rules.iter().chain(utilities).map(|file| &file.text));
        let mut foreign = Vec::new();
        let mut usable = |files: &[ConfigFile]| {
            let mut documents = Vec::new();
            for file in files {
                for document in read_documents(file).map_err(|error| error.to_string())? {
                    match Head::deserialize(&document)
                        .map_err(|error| explain(&file.name, &error))?
                        .language
                    {
                        language if COMPILED.contains(&language) => {
                            documents.push((file.name.clone(), document))
                        }
                        language => foreign.push(language),
                    }
                }
            }
            Ok::<_, String>(documents)
        };
        let rules = usable(rules)?;
        let utilities = usable(utilities)?;
        let utilities = utilities.into_iter().map(|(name, document)| {
            serde_json::from_value(document).map_err(|error| explain(&name, &error))
        });
        let globals =
            DeserializeEnv::<SupportLang>::parse_global_utils(utilities.collect::<Result<_, _>>()?)
                .map_err(|error| explain("utilDirs", &error))?;
        let compile = |(name, document): (String, serde_json::Value)| {
            let rule = serde_json::from_value(document).map_err(|error| explain(&name, &error))?;
            RuleConfig::try_from(rule, &globals).map_err(|error| explain(&name, &error))
        };
        let compiled = rules.into_iter().map(compile).collect::<Result<_, _>>()?;
        Ok(Self {
            digest,
            collection: RuleCollection::try_new(compiled).map_err(|error| error.to_string())?,
            foreign,
        })
    }

    /// Whether a rule is meant for this file and cannot be run.
    pub fn cannot_read(&self, path: &Utf8Path) -> bool {
        SupportLang::from_path(path).is_some_and(|language| self.foreign.contains(&language))
    }

    fn for_path(&self, path: &Utf8Path) -> Vec<&RuleConfig<SupportLang>> {
        grammar(path)
            .map(|language| self.collection.get_rule_from_lang(path.as_std_path(), language))
            .unwrap_or_default()
    }

    pub fn apply_to(&self, path: &Utf8Path) -> bool {
        !self.for_path(path).is_empty()
    }

    /// `path` is from the folder of the rules' configuration.
    pub fn scan(&self, path: &Utf8Path, text: &str) -> Vec<Finding> {
        let Some(tree) = parse(path, text) else { return Vec::new() };
        let scan = CombinedScan::new(self.for_path(path));
        let mut findings = Vec::new();
        for (rule, matches) in scan.scan(&tree, false).matches {
            let severity = match rule.severity {
                Level::Error => Severity::Error,
                Level::Warning => Severity::Warning,
                _ => continue,
            };
            findings.extend(matches.iter().map(|found| {
                let node: &Node = found.get_node();
                let fix = rule.fixer.first().map(|fixer| {
                    let edit = found.make_edit(&rule.matcher, fixer);
                    let text = String::from_utf8_lossy(&edit.inserted_text).into_owned();
                    Fix {
                        title: format!("applied {}", rule.id),
                        is_certain: false,
                        edits: vec![Edit {
                            start: edit.position,
                            end: edit.position + edit.deleted_length,
                            text,
                        }],
                    }
                });
                let rewrite = fix
                    .as_ref()
                    .map(|fix| format!("Write `{}`", text::clip(&fix.edits[0].text, 200)));
                Finding {
                    severity,
                    code: Some(rule.id.clone()),
                    line: Some(first_line(node)),
                    column: Some(node.start_pos().column(node) as u32 + 1),
                    action: rule.note.as_deref().map(text::head).or(rewrite),
                    fix,
                    ..Finding::error(
                        "ast-grep",
                        Some(text::head(&rule.get_message(found)))
                            .filter(|text| !text.is_empty())
                            .unwrap_or(rule.id.clone()),
                    )
                }
            }));
        }
        findings.sort_by_key(|finding| (finding.line, finding.column));
        findings
    }
}

fn explain(file: &str, error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.fold(file.to_owned(), |text, cause| format!("{text}: {cause}"))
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
        let rules = Rules::read(&files, &[]).unwrap();
        for (id, paths, faulty, safe) in table {
            for &path in paths {
                let found = |text| {
                    rules
                        .scan(path.into(), text)
                        .into_iter()
                        .map(|f| (f.code.unwrap(), f.severity))
                        .collect::<Vec<_>>()
                };
                assert_eq!(
                    (found(faulty), found(safe)),
                    (vec![(id.to_owned(), Severity::Warning)], vec![]),
                    "{path}"
                );
            }
        }
        let mut ids = BTreeSet::new();
        rules.collection.for_each_rule(|rule| _ = ids.insert(rule.id.clone()));
        assert_eq!(ids.len(), table.len());
    }
}
