//! What may be changed without asking.

use camino::Utf8Path;

use super::draft::CheckedFile;
use crate::languages;
use crate::model::Fix;
use crate::syntax::ImportRemoval;
use crate::text::regex;

/// Whether an edit that takes out imports which a tool calls unused can do no harm. `file` is as it
/// was before the edit.
pub fn is_safe_removal(file: &CheckedFile, before: &str, after: &str) -> bool {
    let (Some(old), Some(new)) =
        (languages::parse(file.path, before), languages::parse(file.path, after))
    else {
        return false;
    };
    let old_names = old.imported_names();
    let new_names = new.imported_names();
    let lost_names = &old_names - &new_names;
    // A name that still occurs may be needed by another build, or as a test's fixture.
    let is_still_named = !lost_names.is_disjoint(&new.words_outside_imports());
    let loses_comment = new.comments().len() < old.comments().len();
    if is_still_named || loses_comment || !new_names.is_subset(&old_names) {
        return false;
    }
    let removal = ImportRemoval { path: file.path, role: file.role, before, after, lost_names };
    old.syntax.can_remove_imports(&removal, file.modules)
}

/// Whether a tool's fix inserts a simple return type, and does nothing else.
pub fn is_simple_annotation(path: &Utf8Path, fix: &Fix) -> bool {
    let [edit] = &fix.edits[..] else { return false };
    let syntax = languages::syntax_of(path);
    edit.start == edit.end && syntax.is_some_and(|syntax| syntax.is_simple_return_type(&edit.text))
}

/// Drops trailing white space outside string literals, and ends the text with a newline.
pub fn tidy_whitespace(path: &Utf8Path, text: &str) -> String {
    let mut tidy = text.to_owned();
    // Without a grammar, any space may be inside a string.
    if let Some(file) = languages::parse(path, text) {
        let literals = file.literals();
        let trailing: Vec<_> = regex!(r"(?mR)[ \t]+$").find_iter(text).collect();
        for space in trailing.iter().rev() {
            // Without the space, a backslash would join two lines.
            let follows_backslash = text[..space.start()].ends_with('\\');
            if !follows_backslash && !literals.iter().any(|range| range.contains(&space.start())) {
                tidy.replace_range(space.range(), "");
            }
        }
    }
    if !tidy.is_empty() && !tidy.ends_with('\n') {
        tidy.push('\n');
    }
    tidy
}

/// Whether this is code that tests read, and that may be wrong on purpose.
pub fn is_test_data(path: &Utf8Path) -> bool {
    let folders = regex!(
        r"(?x) (^|/)
        ( _*(fixtures?|snapshots?|testdata|test_data|golden)_*
        | tests?/(.*/)?(data|cases|ui|inputs?|expected) )/"
    );
    folders.is_match(path.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Role, Tree};
    use crate::syntax::Modules;

    #[test]
    fn only_an_import_that_nothing_could_need_is_removed() {
        let table = [
            ("a.py", "import os\n", "x = 1\n", true),
            ("a.py", "import os\n", "# os is fine\nx = 1\n", true),
            ("a.py", "import os  # for later\n", "x = 1\n", false),
            ("a.py", "import os\n", "'''\n>>> os.sep\n'''\nx = 1\n", false),
            ("a.py", "from m import a as b\n", "a = 1\n", true),
            ("a.rs", "use std::io::Write;\n", "#[cfg(windows)] fn f() { out().flush(); }\n", false),
            ("test_a.py", "from helpers import db\n", "def test_x(db): pass\n", false),
            (
                "test_a.py",
                "from helpers import db\n",
                "@mark.usefixtures('db')\ndef test_x(): pass\n",
                false,
            ),
            ("test_a.py", "from tests.fixtures import auto\n", "x = 1\n", false),
            ("a.rs", "use std::fmt;\n", "fn f() {}\n", true),
            ("a.rs", "use std::fs::File;\n", "#[cfg(windows)] fn f(_: File) {}\n", false),
        ];
        for (path, import, rest, expected) in table {
            let role = if path.starts_with("test") { Role::Test } else { Role::Source };
            let modules =
                &Modules { tree: &Tree::default(), stdlib: &["os".into()], read: &|_| None };
            let text = &format!("{import}{rest}");
            let file = CheckedFile { path: path.into(), role, text, findings: Vec::new(), modules };
            assert_eq!(is_safe_removal(&file, text, rest), expected, "{text}");
        }
    }

    #[test]
    fn white_space_in_a_string_is_content() {
        let text = "x = 1  \r\ny = '''a  \nb'''\t";
        assert_eq!(tidy_whitespace("a.py".into(), text), "x = 1\r\ny = '''a  \nb'''\n");
    }
}
