//! The simple commands in a shell script.

use std::ops::Range;

use ast_grep_core::tree_sitter::LanguageExt;
use ast_grep_language::SupportLang;

use super::node::Node;

#[derive(Debug, Default, PartialEq)]
pub struct SimpleCommand {
    /// Where it is in the script, without its redirections.
    pub range: Range<usize>,
    /// The assignments ahead of the program, as they are written. A command may be nothing else.
    pub assignments: Vec<String>,
    /// The program and its arguments, as they are written.
    pub words: Vec<String>,
    /// Whether `|| true` or the like keeps its failure from mattering.
    pub may_fail: bool,
    /// Whether it calls a function that the script defines.
    pub is_function_call: bool,
    /// Whether it stands inside `$(...)`.
    pub is_substituted: bool,
    /// Where the innermost `(...)` around it ends. A `cd` has no effect beyond that.
    pub subshell_end: Option<usize>,
}

/// The commands in the order in which they are written, whatever condition or loop they are in.
pub fn commands(script: &str) -> Vec<SimpleCommand> {
    let tree = SupportLang::Bash.ast_grep(script);
    let root = tree.root();
    let definitions = root.dfs().filter(|node| node.kind() == "function_definition");
    let functions: Vec<String> =
        definitions.filter_map(|node| Some(node.field("name")?.text().into())).collect();
    let mut found = Vec::new();
    for node in root.dfs() {
        let is_in_command = node.parent().is_some_and(|parent| parent.kind() == "command");
        let mut command = SimpleCommand { range: node.range(), ..SimpleCommand::default() };
        match &*node.kind() {
            "command" => read_words(&node, &mut command),
            "variable_assignment" if !is_in_command => command.assignments.push(node.text().into()),
            _ => continue,
        }
        command.may_fail = is_allowed_to_fail(&node);
        command.is_function_call =
            command.words.first().is_some_and(|word| functions.contains(word));
        command.is_substituted =
            node.ancestors().any(|outer| outer.kind() == "command_substitution");
        let subshell = node.ancestors().find(|outer| outer.kind() == "subshell");
        command.subshell_end = subshell.map(|subshell| subshell.range().end);
        found.push(command);
    }
    found
}

fn read_words(node: &Node, command: &mut SimpleCommand) {
    for child in node.children() {
        let kind = child.kind();
        if kind == "variable_assignment" && command.words.is_empty() {
            command.assignments.push(child.text().into());
        } else if !kind.ends_with("redirect") && !child.is_extra() {
            command.words.push(child.text().into());
        }
    }
}

fn is_allowed_to_fail(command: &Node) -> bool {
    std::iter::once(command.clone()).chain(command.ancestors()).any(|node| {
        let mut following = node.next_all();
        following.next().is_some_and(|operator| operator.kind() == "||")
            && following.next().is_some_and(|fallback| {
                let text = fallback.text();
                matches!(&*text, "true" | ":" | "exit 0") || text.starts_with("echo")
            })
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("A=1 jest --ci 'a b' > out && eslint .", &["jest --ci 'a b'", "eslint ."])]
    #[case("(cd a; mypy \\\n  src) # done", &["cd a", "mypy src"])]
    #[case("if [ -f x ]; then\n  ruff check\nfi", &["ruff check"])]
    #[case("test -z \"$(gofmt -l .)\"", &["test -z \"$(gofmt -l .)\"", "gofmt -l ."])]
    #[case("tape t/*.js | tap-spec", &["tape t/*.js", "tap-spec"])]
    #[case("pylint a || true; flake8 || exit 1", &["?pylint a", "true", "flake8", "exit 1"])]
    fn each_simple_command_is_found(#[case] script: &str, #[case] expected: &[&str]) {
        let show = |command: SimpleCommand| {
            format!("{}{}", if command.may_fail { "?" } else { "" }, command.words.join(" "))
        };
        assert_eq!(Vec::from_iter(commands(script).into_iter().map(show)), expected);
    }
}
