//! What may be changed without asking.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::Modules;
use crate::model::Role;
use crate::syntax;
use crate::text::regex;

/// Whether an import that a tool calls unused can go. A name that still occurs may be needed under
/// another `cfg`, or as a fixture.
pub fn is_safe_removal(
    path: &Utf8Path,
    role: Role,
    text: &str,
    after: &str,
    modules: Option<&Modules>,
) -> bool {
    let may_act = modules.is_some_and(|modules| !modules.can_drop(path, text, after));
    let removed: Vec<&str> =
        text.lines().filter(|line| !after.lines().any(|kept| kept == *line)).collect();
    let may_be_fixture = role == Role::Test
        && removed.iter().any(|line| regex!("(?i)fixture|conftest").is_match(line));
    let bound_before = syntax::imported_names(path, text);
    let bound_after = syntax::imported_names(path, after);
    let used: BTreeSet<String> = syntax::words_outside_imports(path, after);
    // A trait is used without being named, perhaps by code that this build leaves out.
    let has_other_builds =
        regex!(r"cfg(_attr)?!?\(").find_iter(text).count() > text.matches("cfg(test)").count();
    let may_be_trait = |name: &String| has_other_builds && !name.starts_with(char::is_lowercase);
    let mut lost = bound_before.difference(&bound_after);
    let is_needed = lost.any(|name| used.contains(name) || may_be_trait(name))
        || (has_other_builds && removed.concat().contains('*'));
    let comments = |text| syntax::declared::comment_count(path, text);
    let loses_comment = comments(after) < comments(text);
    // JSX may call it without naming it.
    let is_implied = bound_before.contains("React") && !bound_after.contains("React");
    !(may_act || may_be_fixture || is_needed || is_implied || loses_comment)
        && bound_after.is_subset(&bound_before)
}

/// Drops trailing white space outside string literals, and ends the text with a newline.
pub fn tidy_whitespace(path: &Utf8Path, text: &str) -> String {
    let literals = syntax::literals(path, text);
    let mut tidy = regex!(r"(?mR)[ \t]+$")
        .replace_all(text, |found: &regex::Captures| {
            let found = found.get_match();
            // Without the space, a backslash would join two lines.
            let matters = text[..found.start()].ends_with('\\')
                || literals.iter().any(|range| range.contains(&found.start()));
            if matters { found.as_str().to_owned() } else { String::new() }
        })
        .into_owned();
    if !tidy.is_empty() && !tidy.ends_with('\n') {
        tidy.push('\n');
    }
    tidy
}

/// Code that tests read, and that may be wrong on purpose.
pub fn is_test_data(path: &Utf8Path) -> bool {
    regex!(r"(^|/)(_*(fixtures?|snapshots?|testdata|test_data|golden)_*|tests?/(.*/)?(data|cases|ui|inputs?|expected))/").is_match(path.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_import_that_nothing_could_need_is_removed() {
        let table = [
            ("a.py", "import os\n", "x = 1\n", true),
            ("a.py", "import os\n", "# os is fine\nx = 1\n", true),
            ("a.py", "import os  # for later\n", "x = 1\n", false),
            ("a.py", "import os\n", "'''\n>>> os.sep\n'''\n", false),
            ("a.py", "from m import a as b\n", "a = 1\n", true),
            ("a.rs", "use std::io::Write;\n", "#[cfg(windows)] fn f() { out().flush(); }\n", false),
            ("test_a.py", "from helpers import db\n", "def test_x(db): pass\n", false),
            (
                "test_a.py",
                "from helpers import db\n",
                "@mark.usefixtures('db')\ndef test_x(): pass\n",
                false,
            ),
            ("test_a.py", "from tests.fixtures import auto\n", "", false),
            ("a.rs", "use std::fmt;\n", "fn f() {}\n", true),
            ("a.rs", "use std::fs::File;\n", "#[cfg(windows)] fn f(_: File) {}\n", false),
        ];
        for (path, import, rest, expected) in table {
            let role = if path.starts_with("test") { Role::Test } else { Role::Source };
            assert_eq!(
                is_safe_removal(path.into(), role, &format!("{import}{rest}"), rest, None),
                expected,
                "{import}{rest}"
            );
        }
    }

    #[test]
    fn white_space_in_a_string_is_content() {
        let text = "x = 1  \r\ny = '''a  \nb'''\t";
        assert_eq!(tidy_whitespace("a.py".into(), text), "x = 1\r\ny = '''a  \nb'''\n");
    }
}
