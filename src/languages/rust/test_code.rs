//! What Rust source says about its own tests and modules.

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
pub struct TestCode {
    pub lines: Vec<RangeInclusive<u32>>,
    /// Test modules that have files of their own, as paths from the declaring file's folder.
    pub modules: Vec<Utf8PathBuf>,
}

pub fn test_code(path: &Utf8Path, text: &str) -> TestCode {
    let mut found = TestCode::default();
    if !text.contains("test") {
        return found;
    }
    let tree = SupportLang::Rust.ast_grep(text);
    for attribute in tree.root().dfs().filter(is_test_attribute) {
        let is_prefix = |node: &Node| node.kind() == "attribute_item" || node.is_extra();
        let item = match &*attribute.kind() {
            "inner_attribute_item" => attribute.parent(),
            _ => attribute.next_all().find(|node| !is_prefix(node)),
        };
        let Some(item) = item else { continue };
        found.lines.push(first_line(&attribute)..=item.end_pos().line() as u32 + 1);
        if item.kind() == "mod_item" && item.field("body").is_none() {
            let mut attributes = item.prev_all().take_while(is_prefix);
            let moved = attributes.find_map(|node| {
                Some(regex!(r#"^#\[path\s*=\s*"(.+)"\]"#).captures(&node.text())?[1].into())
            });
            found.modules.extend(moved.or_else(|| module_path(path, &item.field("name")?.text())));
        }
    }
    found
}

fn module_path(declared_in: &Utf8Path, name: &str) -> Option<Utf8PathBuf> {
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
    let mentioned: BTreeSet<&str> = (files.values().flat_map(|text| mention.captures_iter(text)))
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
        .collect();
    files.keys().map(Utf8PathBuf::as_path).filter(move |path| {
        let module = match path.file_stem() {
            Some("mod") => path.parent().and_then(Utf8Path::file_name),
            stem => stem,
        };
        let is_root =
            matches!(module, Some("lib" | "main")) || path.iter().any(|name| name == "bin");
        path.iter().any(|name| name == "src")
            && !is_root
            && module.is_some_and(|name| !mentioned.contains(name))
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

/// A file's own code, and then its top-level tests.
pub fn split_tests(path: &Utf8Path, text: &str) -> (String, String) {
    let lines: Vec<&str> = text.lines().collect();
    let mut ranges = test_code(path, text).lines;
    ranges.retain(|range| {
        lines.get(*range.start() as usize - 1).is_some_and(|line| line.starts_with("#["))
    });
    let mut parts = (String::new(), String::new());
    for (number, line) in (1..).zip(lines) {
        if ranges.iter().any(|range| range.contains(&number)) {
            &mut parts.1
        } else {
            &mut parts.0
        }
        .extend([line, "\n"]);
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
