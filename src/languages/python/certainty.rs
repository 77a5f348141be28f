//! Which errors of a checker that the project never chose are certain enough to fail a gate.
//!
//! Such a checker infers types that nobody wrote, and healthy code contradicts those all the time.

use std::collections::{BTreeMap, BTreeSet};

use ast_grep_language::{LanguageExt, SupportLang};
use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::Advice;
use crate::model::{Finding, Role, Standing};
use crate::syntax::Node;
use crate::text::regex;

/// What decides, beyond the finding and its own file.
pub struct Project<'a> {
    /// The text of each source file.
    pub sources: &'a BTreeMap<Utf8PathBuf, String>,
    /// Every word in the import statements of its code, tests included.
    pub imported_names: &'a BTreeSet<String>,
    /// Whether it has a linter of its own, which has let any old undefined name stand.
    pub has_linter: bool,
    /// Whether it chose a type checker that is not installed, and that may accept what is old.
    pub has_other_checker: bool,
}

impl Project<'_> {
    /// Sets the standing of the errors in one file.
    pub fn judge(&self, path: &Utf8Path, role: Role, errors: &mut [&mut Finding]) {
        let text = self.sources.get(path).map_or("", String::as_str);
        let tree = SupportLang::Python.ast_grep(text);
        let root = tree.root();
        for finding in errors {
            let is_test_module = regex!(r"^(test|conftest)|_test\.py$")
                .is_match(path.file_name().unwrap_or_default());
            finding.standing = match (Advice::kind_of(finding), role) {
                (Some("syntax"), Role::Source) => Standing::Firm,
                (Some("syntax"), Role::Test) if is_test_module => Standing::Firm,
                // It may be a sample, or an example for another version of Python.
                (Some("syntax"), _) => Standing::ErrorIfNew,
                (_, Role::Test) | (None, _) => Standing::Advice,
                (Some(kind), _) => {
                    match self.outside_tests(kind, finding, &Place::of(&root, text, finding)) {
                        Standing::Firm if role != Role::Source => Standing::ErrorIfNew,
                        standing => standing,
                    }
                }
            };
        }
    }

    fn outside_tests(&self, kind: &str, finding: &Finding, place: &Place) -> Standing {
        let if_new = |is_so: bool| if is_so { Standing::ErrorIfNew } else { Standing::Advice };
        match kind {
            "import" | "undefined" if place.is_caught() || place.line.contains("noqa") => {
                Standing::Advice
            }
            "import" if place.depends_on_platform() => Standing::Advice,
            "undefined" if place.depends_on_platform() => Standing::ErrorIfNew,
            "import" | "undefined" if self.has_linter => Standing::ErrorIfNew,
            // A function may import what only its callers install.
            "import" if place.function().is_some() => Standing::ErrorIfNew,
            "undefined" if place.text.contains("import *") => Standing::ErrorIfNew,
            "import" if self.is_optional_part(finding) => Standing::ErrorIfNew,
            "import" | "undefined" => Standing::Firm,
            "argument" if !self.annotates_parameter(finding, place) => Standing::Advice,
            "return" | "mismatch" | "argument"
                if is_plain_contradiction(finding.headline()) && !self.has_other_checker =>
            {
                Standing::Firm
            }
            "return" | "mismatch" | "argument" => if_new(!finding.headline().contains("Unknown")),
            // A module lacks the name that is imported from it.
            "member" if place.is_import() => {
                if_new(!place.is_caught() && !place.depends_on_platform())
            }
            "member" if finding.headline().starts_with("Cannot assign") => if_new(
                finding.quoted().is_some_and(|name| place.text.contains(&format!("{name}: "))),
            ),
            "member" | "optional" => {
                if_new(place.receiver().is_some_and(|name| place.is_annotated(name)))
            }
            "operator" => if_new(place.marked_words().any(|name| place.is_annotated(name))),
            "call" => if_new(
                place
                    .called_names()
                    .any(|name| self.parameters_of(name).any(|list| list.contains(':'))),
            ),
            _ => Standing::Advice,
        }
    }

    /// Whether the import is of another project, in a module that nothing here imports. That is how a
    /// library offers a part for those who have, say, Django.
    fn is_optional_part(&self, finding: &Finding) -> bool {
        let Some(path) = &finding.path else { return false };
        let module = path
            .iter()
            .rev()
            .map(|name| name.trim_end_matches(".py"))
            .find(|name| *name != "__init__");
        let wanted = finding.quoted().and_then(|name| name.split('.').next()).unwrap_or_default();
        let is_own = wanted.is_empty()
            || self.sources.keys().any(|path| path.iter().any(|name| name == wanted));
        !is_own && module.is_some_and(|module| !self.imported_names.contains(module))
    }

    /// Whether the parameter that was given a wrong argument has a type which the project wrote.
    fn annotates_parameter(&self, finding: &Finding, place: &Place) -> bool {
        let Some(named) =
            regex!(r#"(?:function|method) ["`](?:\w+\.)?(\w+)"#).captures(finding.headline())
        else {
            return false;
        };
        let parameter = regex!(r#"parameter "(\w+)""#).captures(finding.headline());
        let annotation = parameter.map_or(":".to_owned(), |found| format!("{}:", &found[1]));
        // A method of the standard library may share its name with one of the project's.
        let is_own_class =
            |name: &str| self.sources.values().any(|text| text.contains(&format!("class {name}")));
        let is_in_signature = self.parameters_of(&named[1]).any(|list| list.contains(&annotation));
        if !named[1].starts_with("__") {
            return is_in_signature;
        }
        // A dataclass declares the parameters of its constructor as fields.
        let field = format!("{annotation} ");
        let mut lines = self.sources.values().flat_map(|text| text.lines());
        place.called_names().any(is_own_class)
            && (is_in_signature || lines.any(|line| line.trim_start().starts_with(&field)))
    }

    /// The parameter list of each of the project's functions with this name.
    fn parameters_of(&self, name: &str) -> impl Iterator<Item = &str> {
        let start = format!("def {name}(");
        let mut lists = Vec::new();
        for text in self.sources.values() {
            let rests = text.split(&start).skip(1);
            lists.extend(rests.filter_map(|rest| regex!(r"\)\s*(->|:)").split(rest).next()));
        }
        lists.into_iter()
    }
}

/// Whether the value has a plain built-in type. Checkers disagree about unions and generics, and
/// `None` for a default is an old habit.
fn is_plain_contradiction(message: &str) -> bool {
    let given = regex!(r#"(?:found|[tT]ype) ["`](Literal\[.*?\]|[^"`]*)["`]"#);
    let plain = regex!(
        r"^(Literal\[.*\]|LiteralString|int|float|str|bytes|bool|(int|str) & [^|]*|(list|set)\[(int|float|str|bytes)\])$"
    );
    !message.contains('@') && given.captures(message).is_some_and(|found| plain.is_match(&found[1]))
}

/// Where a finding is in its file.
struct Place<'a> {
    text: &'a str,
    line: &'a str,
    /// The parts of the line ahead of the finding's mark, and under it.
    before: String,
    marked: String,
    /// The nodes that span the line, outermost first.
    around: Vec<Node<'a>>,
}

impl<'a> Place<'a> {
    fn of(root: &Node<'a>, text: &'a str, finding: &Finding) -> Self {
        let index = finding.line.unwrap_or(1).saturating_sub(1) as usize;
        let line = text.lines().nth(index).unwrap_or_default();
        let start = finding.column.unwrap_or(1).saturating_sub(1) as usize;
        let end = finding.end_column.map_or(usize::MAX, |column| column.saturating_sub(1) as usize);
        let spans_line =
            |node: &Node| (node.start_pos().line()..=node.end_pos().line()).contains(&index);
        Self {
            text,
            line,
            before: line.chars().take(start).collect(),
            marked: line.chars().take(end).skip(start).collect(),
            around: std::iter::successors(Some(root.clone()), |node| {
                node.named_children().filter(spans_line).last()
            })
            .collect(),
        }
    }

    fn function(&self) -> Option<&Node<'a>> {
        self.around.iter().rfind(|node| node.kind() == "function_definition")
    }

    fn is_import(&self) -> bool {
        self.around.iter().any(|node| node.kind().starts_with("import_"))
    }

    /// Whether the code around the line expects it to fail.
    fn is_caught(&self) -> bool {
        let catches = regex!(r"^except\s*(:|.*\b(ImportError|ModuleNotFoundError|NameError)\b)");
        self.around.iter().any(|node| match &*node.kind() {
            "try_statement" => {
                self.is_import() || node.children().any(|clause| catches.is_match(&clause.text()))
            }
            "with_statement" => regex!(r"^with (contextlib\.)?suppress\(").is_match(&node.text()),
            _ => false,
        })
    }

    /// Whether a test of the version or the platform decides if the line runs.
    fn depends_on_platform(&self) -> bool {
        let test = regex!(
            r"(?x) (?i: (\b|_) (hex)? (version | platform | py_?\d+k? | python_?\d | win(dows|32)? | pypy | jython) (\b|_) )
            | os\.name | \b_?HAS_[A-Z] | \bhasattr\( | TYPE_CHECKING | \bbytes\b.*\bstr\b | \bstr\b.*\bbytes\b"
        );
        let is_conditional_expression = self.line.contains(" if ") && test.is_match(self.line);
        let mut conditions = self.around.iter().filter_map(|node| node.field("condition"));
        is_conditional_expression || conditions.any(|condition| test.is_match(&condition.text()))
    }

    /// The variable whose member is marked.
    fn receiver(&self) -> Option<&str> {
        let ahead = regex!(r"(?:^|[^.\w])(\w+)\.$").captures(&self.before);
        let within = || regex!(r"^(\w+)(?:\.\w+)?$").captures(&self.marked);
        Some(ahead.or_else(within)?.get(1)?.as_str())
    }

    fn marked_words(&self) -> impl Iterator<Item = &str> {
        regex!(r"\w+").find_iter(&self.marked).map(|word| word.as_str())
    }

    fn called_names(&self) -> impl Iterator<Item = &str> {
        regex!(r"(\w+)\(").captures_iter(self.line).map(|found| found.extract::<1>().1[0])
    }

    /// Whether the function around the line gives this parameter or variable a type.
    fn is_annotated(&self, name: &str) -> bool {
        let declaration = format!("{name}:");
        let declares =
            |node: Node| node.field("type").is_some() && node.text().starts_with(&declaration);
        self.function().is_some_and(|function| function.dfs().any(declares))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use Standing::{Advice, ErrorIfNew, Firm};

    /// The finding is on the line that has a `^`, at that place.
    fn standing(role: Role, has_linter: bool, source: &str, code: &str, message: &str) -> Standing {
        let (before, _) = source.split_once('^').unwrap();
        let mut finding = Finding {
            code: Some(code.into()),
            line: Some(before.matches('\n').count() as u32 + 1),
            column: Some(before.rsplit('\n').next().unwrap().len() as u32 + 1),
            ..Finding::error("pyright", message)
        };
        let sources = BTreeMap::from([("a.py".into(), source.replace('^', ""))]);
        Project {
            sources: &sources,
            imported_names: &BTreeSet::new(),
            has_linter,
            has_other_checker: false,
        }
        .judge("a.py".into(), role, &mut [&mut finding]);
        finding.standing
    }

    #[rstest]
    #[case("import ^gone\n", "reportMissingImports", "", Firm)]
    #[case("class A:\n    def __init__(self, value=NONE):\n        if value: pass\nA(^0)\n", "reportArgumentType", r#"Argument of type "int" cannot be assigned to parameter "value" of type "N" in function "__init__""#, Advice)]
    #[case("@dataclass\nclass A:\n    value: str\nA(^0)\n", "reportArgumentType", r#"Argument of type "int" cannot be assigned to parameter "value" of type "str" in function "__init__""#, Firm)]
    #[case(
        "try:\n    import ^gone\nexcept ImportError:\n    pass\n",
        "reportMissingImports",
        "",
        Advice
    )]
    #[case("def f():\n    import ^gone\n", "reportMissingImports", "", ErrorIfNew)]
    #[case(
        "if PY3:\n    t = str\nelse:\n    t = ^unicode\n",
        "reportUndefinedVariable",
        "",
        ErrorIfNew
    )]
    #[case(
        "def f(x):\n    if has_conversion(x):\n        return ^totl\n",
        "reportUndefinedVariable",
        "",
        Firm
    )]
    #[case("try:\n    ^totl\nexcept ValueError:\n    pass\n", "reportUndefinedVariable", "", Firm)]
    #[case(
        "x: int = ^'a'\n",
        "reportAssignmentType",
        r#"Type "Literal['a']" is not assignable to declared type "int""#,
        Firm
    )]
    #[case(
        "x: int = ^'a'\n",
        "invalid-assignment",
        r#"Object of type `Literal["a"]` is not assignable to `int`"#,
        Firm
    )]
    #[case(
        "def f(x: str = ^None): ...\n",
        "reportArgumentType",
        r#"Expression of type "None" cannot be assigned to parameter of type "str""#,
        Advice
    )]
    #[case(
        "def f(x) -> int:\n    return ^x\n",
        "reportReturnType",
        r#"Type "int | None" is not assignable to return type "int""#,
        ErrorIfNew
    )]
    #[case("def f(n: int): ...\nf(^'a')\n", "reportArgumentType", r#"Argument of type "Literal['a']" cannot be assigned to parameter "n" of type "int" in function "f""#, Firm)]
    #[case("def f(n=1): ...\nf(^'a')\n", "reportArgumentType", r#"Argument of type "Literal['a']" cannot be assigned to parameter "n" of type "int" in function "f""#, Advice)]
    #[case("def f(n: int):\n    n.^upper()\n", "reportAttributeAccessIssue", "", ErrorIfNew)]
    #[case("def f(n: int):\n    other.^upper()\n", "reportAttributeAccessIssue", "", Advice)]
    #[case("def f(n: int): ...\n^f()\n", "reportCallIssue", "", ErrorIfNew)]
    fn errors_in_source(
        #[case] source: &str,
        #[case] code: &str,
        #[case] message: &str,
        #[case] expected: Standing,
    ) {
        assert_eq!(standing(Role::Source, false, source, code, message), expected);
        assert_eq!(standing(Role::Test, false, source, code, message), Advice);
    }

    #[test]
    fn beside_a_linter_only_a_new_undefined_name_counts() {
        assert_eq!(
            standing(Role::Source, true, "^unicode\n", "reportUndefinedVariable", ""),
            ErrorIfNew
        );
        assert_eq!(standing(Role::Source, true, "def ^(\n", "syntax", ""), Firm);
    }
}
