//! The identity of a test, which stays the same from one run to the next.

use std::fmt;

use serde::{Deserialize, Serialize};

/// No two tests of one measurement have the same id. Ids hold no line numbers, and are compared by
/// what is shown for them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestId {
    /// The name as the runner's users know it.
    pub title: String,
    /// How many tests with the same title came before this one.
    pub namesakes_before: u32,
    pub kind: TestKind,
    /// The file, the package or the test program that holds the test.
    pub container: String,
    /// The test's name inside its container, without parameters or subtests.
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestKind {
    #[default]
    Test,
    /// An example in documentation.
    Doctest,
    /// Stands for a whole file that could not be loaded.
    File,
    /// The runner counted the test and did not name it.
    Unnamed,
}

impl TestId {
    /// The title is `container`, `separator` and `name` in a row.
    pub fn new(container: &str, separator: &str, name: &str) -> Self {
        Self {
            title: if container.is_empty() {
                name.to_owned()
            } else {
                [container, separator, name].concat()
            },
            container: container.to_owned(),
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub fn unnamed() -> Self {
        Self::from("(unnamed)").with_kind(TestKind::Unnamed)
    }

    /// Adds the parameters or the subtest, as the runner writes them after the name.
    pub fn with_case(self, case: &str) -> Self {
        Self { title: self.title + case, ..self }
    }

    pub fn with_kind(self, kind: TestKind) -> Self {
        Self { kind, ..self }
    }

    /// Whether both come from one declaration, as the cases of a parametrized test do. A doctest
    /// is known by the item that it documents, wherever that has moved.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        if self.kind == TestKind::Doctest && other.kind == TestKind::Doctest {
            return self.name.rsplit([' ', ':']).next() == other.name.rsplit([' ', ':']).next();
        }
        self.container == other.container && self.name == other.name
    }

    /// Whether this is a test that the source declares as `declared`. The runner's name may have
    /// modules, classes or suites in front of that.
    pub fn is_declared_as(&self, declared: &str) -> bool {
        match self.name.strip_suffix(declared) {
            Some(before) => {
                self.kind == TestKind::Test && (before.is_empty() || before.ends_with([' ', ':']))
            }
            None => false,
        }
    }

    fn key(&self) -> (&str, u32) {
        (&self.title, self.namesakes_before)
    }
}

impl From<&str> for TestId {
    /// The id of a test about which nothing is known but its name.
    fn from(name: &str) -> Self {
        Self::new("", "", name)
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.namesakes_before {
            0 => f.write_str(&self.title),
            before => write!(f, "{} #{}", self.title, before + 1),
        }
    }
}

impl PartialEq for TestId {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for TestId {}

impl PartialOrd for TestId {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for TestId {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.key().cmp(&other.key())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("test_add", "test_add", true)]
    #[case("TestMath::test_add", "test_add", true)]
    #[case("math adds numbers", "adds numbers", true)]
    #[case("test_bad_add", "add", false)]
    #[case("test_add_more", "test_add", false)]
    fn a_declaration_is_the_end_of_the_name(
        #[case] name: &str,
        #[case] declared: &str,
        #[case] expected: bool,
    ) {
        let id = TestId::new("file", "::", name).with_case("[1]");
        assert_eq!(id.is_declared_as(declared), expected);
    }

    #[test]
    fn the_cases_of_one_test_are_siblings_and_differ() {
        let case = |file, case| TestId::new(file, "::", "test_add").with_case(case);
        assert!(case("a.py", "[1]").is_sibling_of(&case("a.py", "[2]")));
        assert_ne!(case("a.py", "[1]"), case("a.py", "[2]"));
        assert!(!case("a.py", "[1]").is_sibling_of(&case("b.py", "[1]")));
    }
}
