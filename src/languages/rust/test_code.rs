//! What Rust source says about its own tests and modules.

use crate::syntax::{InlineTests, last_line};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use ast_grep_core::tree_sitter::LanguageExt;
use ast_grep_language::SupportLang;
use camino::{Utf8Path, Utf8PathBuf};

use crate::model::Coverage;
use crate::syntax::{Node, first_line};
use crate::text::{normalize_path, regex};

/// The parts of a file that exist only for its tests.
#[derive(Debug, Default, PartialEq)]
struct TestCode {
    lines: Vec<RangeInclusive<u32>>,
    /// Test modules that have files of their own, as paths from the declaring file's folder.
    modules: Vec<Utf8PathBuf>,
}

fn test_code(path: &Utf8Path, text: &str) -> TestCode {
    let mut found = TestCode::default();
    if !text.contains("test") {
        return found;
    }
    let tree = SupportLang::Rust.ast_grep(text);
    for attribute in tree.root().dfs().filter(is_test_attribute) {
        let item = match &*attribute.kind() {
            "inner_attribute_item" => attribute.parent(),
            _ => attribute.next_all().find(|node| !is_attribute_or_comment(node)),
        };
        let Some(item) = item else { continue };
        found.lines.push(first_line(&attribute)..=last_line(&item));
        if item.kind() == "mod_item" && item.field("body").is_none() {
            found.modules.extend(module_path(path, &item));
        }
    }
    found
}

pub fn lines(path: &Utf8Path, text: &str) -> Vec<RangeInclusive<u32>> {
    test_code(path, text).lines
}

fn is_attribute_or_comment(node: &Node) -> bool {
    node.kind() == "attribute_item" || node.is_extra()
}

/// Where the file of a `mod name;` is, from the folder of the file that declares it.
fn module_path(declared_in: &Utf8Path, declaration: &Node) -> Option<Utf8PathBuf> {
    for attribute in declaration.prev_all().take_while(is_attribute_or_comment) {
        if let Some(found) = regex!(r#"^#\[path\s*=\s*"(.+)"\]"#).captures(&attribute.text()) {
            return Some(found[1].into());
        }
    }
    let name = declaration.field("name")?.text().into_owned();
    Some(match declared_in.file_stem()? {
        "lib" | "main" | "mod" => name.into(),
        parent => Utf8Path::new(parent).join(name),
    })
}

fn is_test_attribute(node: &Node) -> bool {
    let marks_test = regex!(
        r"^#!?\[(cfg\(test\)|cfg\(all\((.*,)?test[,)].*|(\w+::)*(test|rstest|bench)(\(.*\))?)\]$"
    );
    node.kind().ends_with("attribute_item")
        && marks_test.is_match(&node.text().replace(char::is_whitespace, ""))
}

/// The files below a `src` folder that no file declares as a module or names in a string, so that
/// the compiler never sees them under any `cfg`.
pub fn orphans(files: &BTreeMap<Utf8PathBuf, String>) -> impl Iterator<Item = &Utf8Path> {
    let mention = regex!(r#"\bmod\s+(?:r#)?(\w+)\s*;|([\w-]+)\.rs""#);
    let mut mentioned = BTreeSet::new();
    for found in files.values().flat_map(|text| mention.captures_iter(text)) {
        let (_, [module]) = found.extract();
        mentioned.insert(module);
    }
    files.keys().map(Utf8PathBuf::as_path).filter(move |path| {
        let module = match path.file_stem() {
            Some("mod") => path.parent().and_then(Utf8Path::file_name),
            stem => stem,
        };
        let is_below = |folder| path.iter().any(|name| name == folder);
        let is_crate_root = matches!(module, Some("lib" | "main")) || is_below("bin");
        is_below("src") && !is_crate_root && module.is_some_and(|name| !mentioned.contains(name))
    })
}

/// Takes inline tests, and the files of test modules, out of a report.
pub fn drop_test_code(coverage: &mut Coverage, files: &BTreeMap<Utf8PathBuf, String>) {
    for (path, text) in files {
        let tests = test_code(path, text);
        if let Some(file) = coverage.files.get_mut(path) {
            file.retain(|line| !tests.lines.iter().any(|range| range.contains(&line)));
        }
        for module in
            tests.modules.iter().map(|module| normalize_path(&path.with_file_name(module)))
        {
            coverage.files.retain(|file, _| {
                !file.starts_with(&module) && *file != module.with_extension("rs")
            });
        }
    }
}

/// Only tests at the top level of the file are taken out, so that both parts still parse.
pub fn split(path: &Utf8Path, text: &str) -> InlineTests {
    let lines: Vec<&str> = text.lines().collect();
    let mut ranges = test_code(path, text).lines;
    ranges.retain(|range| {
        let first = lines.get(*range.start() as usize - 1);
        first.is_some_and(|line| line.starts_with("#["))
    });
    let mut parts = InlineTests { code: String::new(), tests: String::new() };
    for (number, line) in (1..).zip(lines) {
        let is_test = ranges.iter().any(|range| range.contains(&number));
        let part = if is_test { &mut parts.tests } else { &mut parts.code };
        part.extend([line, "\n"]);
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_code_is_found_by_its_attributes() {
        let source = "#[cfg(not(test))]\nfn real() {}\n\
                      #[cfg(test)]\n// why\nmod inline {\n}\n\
                      #[tokio::test(flavor = \"x\")]\nasync fn t() {}\n\
                      #[cfg(all(unix, test))]\nmod checks;\n\
                      #[cfg(test)] #[path = \"more.rs\"] mod other;\n\
                      #[cfg(any(test, unix))]\nfn shared() {}\n";
        let found = test_code("src/a.rs".into(), source);
        assert_eq!(found.lines, [3..=6, 7..=8, 9..=10, 11..=11]);
        assert_eq!(found.modules, ["a/checks", "more.rs"]);
    }

    #[test]
    fn an_orphan_is_a_file_that_nothing_mentions() {
        let root = "#[cfg(windows)] mod win; pub mod deep; include!(\"table.rs\");";
        let others = ["win.rs", "deep/mod.rs", "table.rs", "bin/tool.rs", "lost.rs"];
        let mut files: BTreeMap<Utf8PathBuf, String> =
            others.iter().map(|name| (format!("src/{name}").into(), String::new())).collect();
        files.insert("src/lib.rs".into(), root.into());
        assert_eq!(orphans(&files).collect::<Vec<_>>(), ["src/lost.rs"]);
    }
}
