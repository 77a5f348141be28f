//! The shapes of code that the integrity and mutation gates look for. Each language describes them
//! with ast-grep rules, in the `patterns.yaml` of its folder.

use std::collections::BTreeSet;
use std::ops::Range;

use ast_grep_config::RuleConfig;
use ast_grep_language::SupportLang;
use serde::Deserialize;

use super::node::{Node, first_line, literals_in};
use crate::config::{ConfigFile, read_documents};

/// The id of a rule. Several rules may have the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    /// Anything with which a test may check a result.
    Assertion,
    /// An assertion that holds whatever the code does.
    TrivialAssertion,
    /// It skips tests, with no condition.
    Skip,
    /// A statement that ends a function without doing any work.
    Stub,
    /// It catches any error and does nothing about it.
    SwallowedError,
    /// A type that every value has.
    WeakType,
    /// It takes code out of a checker's sight, and has hardly another use.
    UncheckedCode,
    /// A written type, without which a checker has less to go by.
    Annotation,
    /// It finds out whether a test runner is running it.
    RunnerCheck,
    /// A comparison method that ignores what it compares.
    EqualsEverything,
    /// It gives a literal result for a literal input.
    SpecialCase,
    /// A row of a table, or an arm of a `match`, from one literal to another.
    TableEntry,
    /// It logs or raises an error. Tests rarely check its details.
    Reporting,
}

/// A place where a file has a pattern.
#[derive(Clone, Debug)]
pub struct Match {
    pub pattern: Pattern,
    pub range: Range<usize>,
    /// The range of the node around it.
    pub parent: Range<usize>,
    pub line: u32,
    pub text: String,
    /// The function that it is in, or else the declaration.
    pub scope: Option<String>,
    /// What its rule captures as `$NAME`.
    pub name: Option<String>,
    /// For a branch, these are the literals of its condition and of its first arm.
    pub literals: BTreeSet<String>,
}

pub struct Patterns(Vec<(Pattern, RuleConfig<SupportLang>)>);

impl Patterns {
    /// A rule is for its own `language`, and for each that follows it in `grammars`. The text is
    /// built in and a test reads it, so a fault in it is a bug.
    pub fn read(text: &str, grammars: &[SupportLang]) -> Self {
        let file = ConfigFile { name: "patterns.yaml".into(), text: text.to_owned() };
        let mut rules = Vec::new();
        for mut document in read_documents(&file).expect("the patterns are YAML") {
            let pattern = Pattern::deserialize(&document["id"]).expect("each id is a pattern");
            let first = SupportLang::deserialize(&document["language"]).expect("a known language");
            for grammar in grammars.iter().skip_while(|grammar| **grammar != first) {
                document["language"] = grammar.to_string().into();
                let written = Deserialize::deserialize(&document).expect("each document is a rule");
                match RuleConfig::try_from(written, &Default::default()) {
                    Ok(rule) => rules.push((pattern, rule)),
                    Err(error) => panic!("the {pattern:?} rule for {grammar} is faulty: {error:?}"),
                }
            }
        }
        Self(rules)
    }

    pub fn find(&self, root: &Node, scope_of: impl Fn(&Node) -> Option<String>) -> Vec<Match> {
        let mut matches = Vec::new();
        for (pattern, rule) in self.0.iter().filter(|(_, rule)| rule.language == *root.lang()) {
            for found in root.find_all(&rule.matcher) {
                let node = found.get_node();
                let branch = node.field("condition").zip(node.field("consequence"));
                matches.push(Match {
                    pattern: *pattern,
                    range: node.range(),
                    parent: node.parent().map_or(node.range(), |parent| parent.range()),
                    line: first_line(node),
                    text: node.text().into_owned(),
                    scope: scope_of(node),
                    name: found.get_env().get_match("NAME").map(|name| name.text().into_owned()),
                    literals: match branch {
                        Some((condition, arm)) => &literals_in(&condition) | &literals_in(&arm),
                        None => literals_in(node),
                    },
                });
            }
        }
        matches.sort_by_key(|found| found.range.start);
        matches
    }
}
