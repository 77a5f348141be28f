//! Everything that is particular to one programming language, with a folder for each.
//!
//! `config/languages.yaml` says which files are in a language. The code here finds a package's
//! tools, runs its checkers and runs its tests. The rest of the program sees only the traits.

mod build_folder;
mod c;
pub mod checker;
mod declarations;
pub mod exit_code;
mod go;
mod java;
mod javascript;
mod packages;
mod php;
mod python;
pub mod reports;
mod ruby;
pub mod runner;
mod rust;
mod share;
#[cfg(test)]
mod syntax_tests;
mod toolchain;

use crate::syntax::{SourceFile, Syntax};
use camino::Utf8Path;
use std::rc::Rc;

use async_trait::async_trait;
use camino::Utf8PathBuf;

use crate::config::catalog::LanguageSpec;
use crate::model::{Coverage, Hash, Tree};
use crate::project::{Context, Package};

pub use packages::{PreparedPackage, Toolchains, tool_variables};
pub use share::{ProjectCopy, RECEIPT};
pub use toolchain::{BuildStep, Files, SelectedTool, Target, Toolchain};

/// The languages that have code here.
static SUPPORTED: [&dyn Language; 8] = [
    &python::Python,
    &rust::Rust,
    &javascript::JavaScript,
    &go::Go,
    &c::C,
    &java::Java,
    &ruby::Ruby,
    &php::Php,
];

#[async_trait(?Send)]
trait Language: Sync {
    /// The value of `toolchain` in the language's entry of `config/languages.yaml`.
    fn key(&self) -> &'static str;

    /// It is `None` for a language whose grammar is not compiled in.
    fn syntax(&self) -> Option<&'static dyn Syntax> {
        None
    }

    /// Finds a package's tools. If something is missing, the toolchain says so when it is used.
    async fn prepare(&self, cx: &Context, tree: &Tree, package: &Package) -> Rc<dyn Toolchain>;

    /// A digest of what `prepare` reads from the tree. It is called again when this changes.
    fn inputs(&self, tree: &Tree) -> Hash {
        Hash::of_parts([tree.digests.names.0, tree.digests.config.0])
    }

    /// The script that runs the tests, if this file is a manifest that declares one.
    fn test_script(&self, _path: &Utf8Path, _text: &str) -> Option<String> {
        None
    }

    /// Takes test code out of a coverage report, in a language that keeps tests in source files.
    fn drop_test_code(&self, _tree: &Tree, _sources: &[Utf8PathBuf], _coverage: &mut Coverage) {}
}

fn support_for(spec: &LanguageSpec) -> Option<&'static dyn Language> {
    let key = spec.toolchain.as_deref()?;
    SUPPORTED.into_iter().find(|language| language.key() == key)
}

/// The syntax of the language that a file is in, if its grammar is compiled in.
pub fn syntax_of(path: &Utf8Path) -> Option<&'static dyn Syntax> {
    syntaxes().find(|syntax| syntax.grammar(path).is_some())
}

pub fn syntaxes() -> impl Iterator<Item = &'static dyn Syntax> {
    SUPPORTED.into_iter().filter_map(|language| language.syntax())
}

/// Parses a file, if its grammar is compiled in.
pub fn parse<'a>(path: &Utf8Path, text: &'a str) -> Option<SourceFile<'a>> {
    SourceFile::parse(syntax_of(path)?, path, text)
}

/// How many places in a file do not parse. A file with no grammar has none.
pub fn syntax_errors(path: &Utf8Path, text: &str) -> usize {
    parse(path, text).map_or(0, |file| file.syntax_errors())
}

/// The text with spaces in place of its comments. A file with no grammar keeps them.
pub fn without_comments(path: &Utf8Path, text: &str) -> String {
    parse(path, text).map_or_else(|| text.to_owned(), |file| file.without_comments())
}

/// Whether a file is in a language that keeps tests in its source files.
pub fn has_inline_tests(path: &Utf8Path) -> bool {
    syntax_of(path).is_some_and(|syntax| syntax.has_inline_tests())
}

/// Takes test code out of a coverage report that covers `sources`, in any language.
pub fn drop_test_code(tree: &Tree, sources: &[Utf8PathBuf], coverage: &mut Coverage) {
    for language in SUPPORTED {
        language.drop_test_code(tree, sources, coverage);
    }
}

/// The script that runs the tests, if this file is a manifest of any language that declares one.
pub fn declared_test_script(path: &Utf8Path, text: &str) -> Option<String> {
    SUPPORTED.iter().find_map(|language| language.test_script(path, text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::catalog::LANGUAGES;

    #[test]
    fn the_catalog_and_the_code_name_the_same_toolchains() {
        let named: Vec<&str> =
            LANGUAGES.iter().filter_map(|spec| spec.toolchain.as_deref()).collect();
        assert_eq!(named, SUPPORTED.map(|language| language.key()));
    }
}
