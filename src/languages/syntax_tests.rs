//! What every language's `Syntax` must do. To cover a new one, add a sample of it.

use camino::Utf8Path;

use super::{parse, support_for};
use crate::config::catalog::LANGUAGES;

/// A file that declares one test, on line 4, which calls `used`. Its line 5 is a statement with a
/// suppression. Where auto-fix removes imports, it imports `unused` and `used`.
struct Sample {
    path: &'static str,
    text: &'static str,
    test: &'static str,
    marker: &'static str,
    /// What replaces `used(` to have the test skipped, or what goes ahead of the test for that.
    skip: (&'static str, &'static str),
}

const SAMPLES: [Sample; 9] = [
    Sample {
        path: "test_a.py",
        text: "import unused.part\nfrom m import other as used\n\n\
            def test_it():\n    used('# noqa')  # type: ignore[arg-type]\n",
        test: "test_it",
        marker: "type: ignore[arg-type]",
        skip: ("def test", "@pytest.mark.skip\ndef test"),
    },
    Sample {
        path: "a.rs",
        text: "use m::unused::{self};\nuse m::other as used;\n#[test]\n\
            fn test_it() {\n    #[allow(unused)] used(\"#[allow(x)]\");\n}\n",
        test: "test_it",
        marker: "#[allow(unused)]",
        skip: ("#[test]", "#[test]\n#[ignore]"),
    },
    Sample {
        path: "a.test.ts",
        text: "import * as unused from 'm';\nimport { other as used } from 'm';\n\n\
            test('test_it', () => {\n  used('// @ts-nocheck'); // @ts-ignore\n});\n",
        test: "test_it",
        marker: "@ts-ignore",
        skip: ("test(", "test.skip("),
    },
    Sample {
        path: "a_test.go",
        text: "package a\nimport \"m/unused\"\nimport used \"m/other\"\n\
            func Test_it(t *testing.T) {\n\tused.Run(\"//nolint\") //nolint:errcheck\n}\n",
        test: "Test_it",
        marker: "nolint:errcheck",
        skip: ("\tused", "\tt.Skip()\n\tused"),
    },
    Sample {
        path: "a_test.cc",
        text: "#include <gtest/gtest.h>\n\n\nTEST(Suite, test_it) {\n  used(\"// NOLINT\"); // NOLINT\n}\n",
        test: "test_it",
        marker: "NOLINT",
        skip: ("test_it", "DISABLED_test_it"),
    },
    Sample {
        path: "a_test.c",
        text: "#include <assert.h>\n\n\nvoid test_it(void) {\n  used(\"// NOLINT\"); /* GCOVR_EXCL_LINE */\n}\n",
        test: "test_it",
        marker: "GCOVR_EXCL_LINE",
        skip: ("  used", "  TEST_IGNORE();\n  used"),
    },
    Sample {
        path: "ATest.java",
        text: "package a;\n\nclass ATest {\n  @Test void test_it() {\n    \
            @SuppressWarnings(\"all\") int a = used(\"// NOPMD\");\n  }\n}\n",
        test: "test_it",
        marker: "@SuppressWarnings(\"all\")",
        skip: ("@Test", "@Disabled @Test"),
    },
    Sample {
        path: "a_spec.rb",
        text: "require 'a'\n\n\nit 'test_it' do\n  used('# :nocov:') # rubocop:disable all\nend\n",
        test: "test_it",
        marker: "rubocop:disable all",
        skip: ("\nit ", "\nxit "),
    },
    Sample {
        path: "ATest.php",
        text: "<?php\n\nclass ATest {\n  function test_it() {\n    used('// phpcs:ignore'); // @phpstan-ignore-line\n  }\n}\n",
        test: "test_it",
        marker: "@phpstan-ignore-line",
        skip: ("    used", "    $this->markTestSkipped();\n    used"),
    },
];

#[test]
fn every_syntax_has_a_sample_and_a_grammar_for_each_of_its_extensions() {
    for spec in LANGUAGES.iter() {
        let Some(syntax) = support_for(spec).and_then(|language| language.syntax()) else {
            continue;
        };
        assert!(SAMPLES.iter().any(|sample| spec.owns(sample.path.into())), "{}", spec.name);
        syntax.patterns();
        for extension in spec.extensions.keys().filter(|extension| *extension != "kt") {
            assert!(syntax.parse(Utf8Path::new(&format!("a.{extension}")), "").is_some());
        }
    }
}

#[test]
fn errors_statements_and_imports_are_found() {
    for Sample { path, text, .. } in SAMPLES {
        let file = parse(path.into(), text).unwrap();
        assert_eq!(file.syntax_errors(), 0, "{path}");
        assert!(parse(path.into(), &format!("{text}((( )")).unwrap().syntax_errors() > 0, "{path}");
        assert!(file.statement_lines().contains(&5), "{path}");
        if !text.contains("unused") {
            continue;
        }
        assert_eq!(Vec::from_iter(file.imported_names()), ["unused", "used"], "{path}");
        let words = file.words_outside_imports();
        assert!(words.contains("used") && !words.contains("other"), "{path}: {words:?}");
    }
}

#[test]
fn a_test_is_known_by_its_body_whatever_its_name() {
    for Sample { path, text, test, skip, .. } in SAMPLES {
        let only_test = |text: &str| {
            let mut tests = parse(path.into(), text).unwrap().tests();
            assert_eq!(tests.len(), 1, "{text}");
            tests.remove(0)
        };
        let original = only_test(text);
        assert_eq!((original.name.as_str(), original.line, original.may_skip), (test, 4, false));
        assert_eq!(only_test(&text.replace("_it", "_renamed")).body, original.body, "{path}");
        assert_ne!(
            only_test(&text.replace(" used", " other").replace("\tused", "\tother")).body,
            original.body
        );
        assert!(only_test(&text.replace(skip.0, skip.1)).may_skip, "{path}");
    }
}

#[test]
fn a_suppression_is_found_and_one_in_a_string_is_not() {
    for Sample { path, text, marker, .. } in SAMPLES {
        let found = parse(path.into(), text).unwrap().suppressions();
        let found: Vec<_> = found.iter().map(|found| (found.marker.as_str(), found.line)).collect();
        assert_eq!(found, [(marker, 5)], "{path}");
    }
}

#[rstest::rstest]
#[case(
    "a.py",
    "N = 5\ndef f(a, b=3):\n    if a < 1:\n        raise E(2 + a)\n    g(a)\n    return a * b\n",
    "not (a < 1)|<=|2|pass|None|+"
)]
#[case(
    "a.ts",
    "const N = 5;\nfunction f(a: 1 | 2) {\n  if (a === 1) console.log(a + 1);\n  return true;\n}\n",
    "!==|2|false"
)]
#[case(
    "a.go",
    "package a\nfunc f(a int) int {\n\tif ok(a) {\n\t\ta += 2\n\t}\n\treturn a\n}\n",
    "!(ok(a))|-=|3"
)]
#[case(
    "a.rs",
    "fn f(a: Vec<u8>) -> bool {\n    if let Some(b) = a.get(0) { g(b); }\n    println!(\"{}\", 1 + 1);\n    a.len() >= 2\n}\n",
    "1||>|3"
)]
fn each_mutant_and_its_probe_parse(
    #[case] path: &str,
    #[case] text: &str,
    #[case] replacements: &str,
) {
    let mutants = parse(path.into(), text).unwrap().mutants(&(1..10).collect());
    assert_eq!(
        Vec::from_iter(mutants.iter().map(|mutant| &*mutant.edit.text)).join("|"),
        replacements
    );
    for edit in mutants.iter().flat_map(|mutant| [&mutant.edit, &mutant.probe]) {
        let changed = crate::text::apply_edits(text, [edit]).unwrap();
        assert_eq!(super::syntax_errors(path.into(), &changed), 0, "{changed}");
    }
}
