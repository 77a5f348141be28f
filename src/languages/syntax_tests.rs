//! What every language's `Syntax` must do. To cover a new one, add a sample of it.

use camino::Utf8Path;

use super::{parse, support_for};
use crate::config::catalog::LANGUAGES;
use crate::syntax::Pattern::{self, *};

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

/// Each row has code with the pattern, and then much the same code without it.
#[rstest::rstest]
#[case("a.c", Assertion, "void f() { assert(a); }", "void f() { g(a); }")]
#[case(
    "a.cc",
    TrivialAssertion,
    "TEST(A, b) { EXPECT_EQ(a, a); }",
    "TEST(A, b) { EXPECT_EQ(a, b); }"
)]
#[case("a.cc", Skip, "TEST(A, DISABLED_b) {}", "TEST(A, b) {}")]
#[case("a.cc", Skip, "TEST(A, b) { GTEST_SKIP(); }", "TEST(A, b) { if (slow) GTEST_SKIP(); }")]
#[case("a.cc", Skip, "TEST_CASE(\"a\", \"[.]\") {}", "TEST_CASE(\"a\", \"[sums]\") {}")]
#[case("a.c", Stub, "int f(int a) { return 0; }", "int f(int a) { return a; }")]
#[case(
    "a.cc",
    SwallowedError,
    "void f() { try { g(); } catch (...) {} }",
    "void f() { try { g(); } catch (...) { throw; } }"
)]
#[case("a.c", UncheckedCode, "#if 0\nint a;\n#endif\n", "#if DEBUG\nint a;\n#endif\n")]
#[case("a.h", RunnerCheck, "#define assert(a)\n", "#define ensure(a)\n")]
#[case(
    "a.c",
    SpecialCase,
    "int f(int a) { if (a == 1) return 3; }",
    "int f(int a) { if (a == 1) return a; }"
)]
#[case(
    "A.java",
    Assertion,
    "class A { void f() { assertThat(a); } }",
    "class A { void f() { g(a); } }"
)]
#[case(
    "A.java",
    TrivialAssertion,
    "class A { void f() { assertEquals(a, a); } }",
    "class A { void f() { assertEquals(a, b); } }"
)]
#[case("A.java", Skip, "@Disabled(\"no\") class A {}", "@DisabledOnOs(MAC) class A {}")]
#[case(
    "A.java",
    Stub,
    "class A { Object f() { return null; } }",
    "class A { Object f() { return a; } }"
)]
#[case(
    "A.java",
    SwallowedError,
    "class A { void f() { try {} catch (Exception e) {} } }",
    "class A { void f() { try {} catch (IOException e) {} } }"
)]
#[case(
    "A.java",
    EqualsEverything,
    "class A { boolean equals(Object o) { return true; } }",
    "class A { boolean equals(Object o) { return o == this; } }"
)]
#[case(
    "A.java",
    SpecialCase,
    "class A { int f() { if (a == 1) { return 3; } } }",
    "class A { int f() { if (a > 1) { return 3; } } }"
)]
#[case("a.rb", Assertion, "expect(a).to eq(1)", "g(a)")]
#[case("a.rb", TrivialAssertion, "expect(true).to be(true)", "expect(a).to be(true)")]
#[case("a.rb", TrivialAssertion, "assert true", "assert a")]
#[case("a.rb", Skip, "def test_a\n  skip\n  g\nend", "def test_a\n  skip 'no' if slow\nend")]
#[case("a.rb", Stub, "def f(a)\n  nil\nend", "def f(a)\n  a\nend")]
#[case(
    "a.rb",
    SwallowedError,
    "def f\n  g\nrescue => e\n  nil\nend",
    "def f\n  g\nrescue KeyError\n  nil\nend"
)]
#[case("a.rb", RunnerCheck, "g if defined?(RSpec)", "g if defined?(Rails)")]
#[case(
    "a.rb",
    EqualsEverything,
    "def ==(other)\n  true\nend",
    "def ==(other)\n  id == other.id\nend"
)]
#[case(
    "a.rb",
    SpecialCase,
    "def f(a)\n  return 3 if a == 1\nend",
    "def f(a)\n  return a if a == 1\nend"
)]
#[case(
    "a.php",
    Assertion,
    "<?php $this->assertSame(1, $a);",
    "<?php $this->expectNotToPerformAssertions();"
)]
#[case("a.php", TrivialAssertion, "<?php self::assertTrue(true);", "<?php self::assertTrue($a);")]
#[case(
    "a.php",
    Skip,
    "<?php $this->markTestSkipped();",
    "<?php if ($slow) { $this->markTestSkipped(); }"
)]
#[case("a.php", Stub, "<?php function f($a) { return []; }", "<?php function f($a) { return $a; }")]
#[case(
    "a.php",
    SwallowedError,
    "<?php try {} catch (\\Throwable $e) {}",
    "<?php try {} catch (NotFound $e) {}"
)]
#[case(
    "a.php",
    RunnerCheck,
    "<?php defined('PHPUNIT_COMPOSER_INSTALL');",
    "<?php defined('DEBUG');"
)]
#[case(
    "a.php",
    SpecialCase,
    "<?php if ($a === 1) { return 3; }",
    "<?php if ($a === 1) { return $a; }"
)]
fn a_pattern_is_found_and_its_honest_neighbour_is_not(
    #[case] path: &str,
    #[case] pattern: Pattern,
    #[case] with: &str,
    #[case] without: &str,
) {
    let has_pattern = |text: &str| {
        parse(path.into(), text).unwrap().matches().iter().any(|found| found.pattern == pattern)
    };
    assert!(has_pattern(with) && !has_pattern(without));
}

#[rstest::rstest]
#[case("a.c", "static char *total(int a) { log(a); return name(a); }")]
#[case("a.cc", "int Cart::total(int a) const { log(a); return this->name(a); }")]
#[case("A.java", "class A { int total(int a) { log(a); return this.name(a); } }")]
#[case("a.rb", "def self.total(a)\n  log(a)\n  return a.name\nend")]
#[case("a.php", "<?php class A { function total($a) { log($a); return $this->name($a); } }")]
fn a_function_has_its_name_statements_and_calls(#[case] path: &str, #[case] text: &str) {
    let file = parse(path.into(), text).unwrap();
    let [function] = &file.functions()[..] else { panic!("{:?}", file.functions()) };
    assert_eq!(
        (&*function.name, function.statements.len(), function.has_parameters),
        ("total", 2, true)
    );
    assert_eq!(Vec::from_iter(&function.calls), ["log", "name"]);
    assert!(file.declared_names().contains(&function.name));
}

#[test]
fn a_case_of_catch2_is_a_test() {
    let text = "TEST_CASE(\"adds two\", \"[sums]\") {\n  REQUIRE(add(1, 1) == 2);\n}\n";
    let tests = parse("a.cc".into(), text).unwrap().tests();
    assert_eq!(Vec::from_iter(tests.iter().map(|test| &*test.name)), ["adds two"]);
    assert!(tests[0].calls.contains("add"));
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
