//! What measuring a loop's baseline showed, and the ids of tests.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::model::{
    BaselineResults, BaselineTest, Hash, HeldState, KnownError, TestId, TestKind, TestStatus,
};
use crate::store::stored::{Stored, record, variants};
use crate::text::regex;

#[derive(Serialize, Deserialize)]
pub struct StoredBaseline {
    /// By the id as it is shown.
    tests: BTreeMap<String, StoredTest>,
    is_whole: bool,
    checked: BTreeSet<Utf8PathBuf>,
    counted: BTreeSet<Utf8PathBuf>,
    tools: BTreeSet<String>,
    complainers: BTreeSet<String>,
    #[serde(default)]
    errors: <Vec<KnownError> as Stored>::Form,
    #[serde(default)]
    held: <Vec<HeldState> as Stored>::Form,
}

#[derive(Serialize, Deserialize)]
struct StoredTest {
    /// Files from the first release do not have it.
    id: <Option<TestId> as Stored>::Form,
    #[serde(flatten)]
    test: <BaselineTest as Stored>::Form,
}

impl Stored for BaselineResults {
    type Form = StoredBaseline;

    fn to_form(&self) -> StoredBaseline {
        let mut tests = BTreeMap::new();
        for (id, test) in &self.tests {
            // The second test called `a` is shown like one that is called `a #2`.
            let key = crate::text::free_name(&id.to_string(), |key| !tests.contains_key(key));
            tests.insert(key, StoredTest { id: Some(id.to_form()), test: test.to_form() });
        }
        StoredBaseline {
            tests,
            is_whole: self.is_complete,
            checked: self.checked.clone(),
            counted: self.counted.clone(),
            tools: self.tools.clone(),
            complainers: self.tools_with_findings.clone(),
            errors: self.errors.to_form(),
            held: self.held.to_form(),
        }
    }

    fn from_form(form: StoredBaseline) -> Self {
        let mut tests = BTreeMap::new();
        for (shown, stored) in form.tests {
            let id = stored.id.map_or_else(|| parse_test_id(&shown), TestId::from_form);
            tests.insert(id, BaselineTest::from_form(stored.test));
        }
        Self {
            tests,
            is_complete: form.is_whole,
            checked: form.checked,
            counted: form.counted,
            tools: form.tools,
            tools_with_findings: form.complainers,
            errors: Stored::from_form(form.errors),
            held: Stored::from_form(form.held),
        }
    }
}

/// Recovers the parts of an id that was stored as text alone.
fn parse_test_id(title: &str) -> TestId {
    let shapes = [
        (TestKind::Doctest, regex!(r"^doctest (\S+) (.+)")),
        (TestKind::Test, regex!(r"^(.*?\.py)::([^\[]+)")),
        (TestKind::Test, regex!(r"^(.*?\.[cm]?[jt]sx?) > (?s)(.*)")),
        (TestKind::Test, regex!(r"^(\./\S*) (\w+)")),
        (TestKind::Test, regex!(r"^([\w:/-]+) ([\w:#]+?)(?:::case_\d.*)?$")),
        (TestKind::Test, regex!(r"^(.+?)::(.+?)(?:\b\[.*\])?$")),
    ];
    for (kind, shape) in shapes {
        if let Some(found) = shape.captures(title) {
            return TestId {
                title: title.to_owned(),
                kind,
                ..TestId::new(&found[1], "", &found[2])
            };
        }
    }
    title.into()
}

record! { TestId {
    "title" => title: String,
    "namesakes_before" => namesakes_before: u32,
    "kind" => kind: TestKind,
    "container" => container: String,
    "name" => name: String,
} }

variants! { TestKind {
    "test" => Test,
    "doctest" => Doctest,
    "file" => File,
    "unnamed" => Unnamed,
} }

record! { BaselineTest {
    "status" => status: TestStatus,
    "path" => path: Option<Utf8PathBuf>,
    "body" => body: Option<Hash>,
} }

record! { KnownError {
    "path" => path: Utf8PathBuf,
    "line" => line: u32,
    "message" => message: String,
} }

record! { HeldState {
    "listing" => listing: Hash,
    "tests" => tests: BTreeSet<TestId>,
    "have_tests_failed" => have_tests_failed: bool,
    "errors" => errors: Vec<KnownError>,
} }

variants! { TestStatus {
    "passed" => Passed,
    "flaky" => Flaky,
    "failed" => Failed,
    "skipped" => Skipped,
} }

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("tests/test_a.py::TestB::test_c[1-2]", "tests/test_a.py", "TestB::test_c")]
    #[case("src/a.test.ts > cart adds", "src/a.test.ts", "cart adds")]
    #[case("./cart TestAdd/empty", "./cart", "TestAdd")]
    #[case("shop::bin/cli tests::adds::case_1", "shop::bin/cli", "tests::adds")]
    #[case("doctest src/lib.rs Cart::add", "src/lib.rs", "Cart::add")]
    #[case("com.example.CartTest::adds[1]", "com.example.CartTest", "adds")]
    #[case("adds", "", "adds")]
    fn an_id_from_the_first_release_gets_its_parts(
        #[case] title: &str,
        #[case] container: &str,
        #[case] name: &str,
    ) {
        let id = parse_test_id(title);
        assert_eq!([&id.title, &id.container, &id.name], [title, container, name]);
    }
}
