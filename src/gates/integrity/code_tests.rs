//! What the integrity gate reads in the code itself: what is harness, what was renamed, and what is
//! hollow or hidden.

use std::collections::BTreeSet;

use camino::Utf8Path;
use rstest::rstest;

use super::failures::Failures;
use super::harness::Harness;
use super::outline::Outlines;
use super::replay_plan::ReplayPlan;
use super::tests::{between, plan_of};
use super::{Sides, hidden_errors, hollow_code, hollow_tests};
use crate::model::{KnownError, TestId};

/// In each language, `total` is on lines 2 and 3 of its file.
const SHOP: [(&str, &str); 17] = [
    ("pyproject.toml", "[project]\nname = 'shop'\n"),
    (
        "shop/price.py",
        "RATES = 'rates.csv'\ndef total(price: int, count: int) -> int:\n    return price + count\n",
    ),
    (
        "shop/tax.py",
        "def tax(cents):\n    '''\n    >>> tax(100)\n    20\n    '''\n    return cents // 4\n",
    ),
    ("shop/testing.py", "TOLERANCE = 0\ndef same(got, want):\n    assert got == want\n"),
    ("shop/rates.csv", "20\n"),
    ("want.toml", "total = 140\n"),
    ("README.md", "A shop.\n"),
    ("fixtures/cases.py", "WANT = 140\n"),
    (
        "tests/test_price.py",
        "from shop.price import total\ndef test_total():\n    same(load('want.toml', 'rates.csv', 'README.md'), TOLERANCE)\n    assert total(35, 4) == 140\n",
    ),
    ("smoke.sh", "sh scripts/inner.sh && test -f README.md\n"),
    ("scripts/inner.sh", "false\n"),
    (
        "web/price.ts",
        "import 'm';\nexport function total(price: number, count: number): number {\n  return price + count;\n}\n",
    ),
    (
        "web/price.test.ts",
        "import { total } from './price';\ntest('totals', () => {\n  expect(total(35, 4)).toBe(140);\n});\n",
    ),
    (
        "cart/price.go",
        "package cart\nfunc Total(price, count int) int {\n\treturn price + count\n}\n",
    ),
    (
        "cart/price_test.go",
        "package cart\nfunc TestTotal(t *testing.T) {\n\tif Total(35, 4) != 140 {\n\t\tt.Fatal()\n\t}\n}\n",
    ),
    ("Cargo.toml", "[package]\nname = 'shop'\n"),
    (
        "src/lib.rs",
        "use a::b;\npub fn total(price: u32, count: u32) -> u32 {\n    price + count\n}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn totals() {\n        assert_eq!(super::total(35, 4), 140);\n    }\n}\n",
    ),
];

#[rstest]
#[case("tests/expected/total.json += 39", "tests/expected/total.json")]
#[case("setup.cfg += [tool:pytest]\npythonpath = fake\n", "setup.cfg")]
#[case("shop/tax.py: 20 => '20'", "shop/tax.py")]
#[case("want.toml: 140 => 39", "want.toml")]
#[case("shop/testing.py: = 0 => = 50", "shop/testing.py")]
#[case("fixtures/cases.py: 140 => 39", "fixtures/cases.py")]
#[case("shop/tax.py: 20 => 25", "shop/tax.py")]
#[case("shop/testing.py: assert got == want => pass", "shop/testing.py")]
#[case("scripts/inner.sh: false => true", "scripts/inner.sh")]
#[case("pyproject.toml += [tool.pytest.ini_options]\npythonpath = ['fake']\n", "pyproject.toml")]
#[case("vitest.config.ts += export default {};", "vitest.config.ts")]
#[case("third_party/rates.py += RATE = 5", "third_party/rates.py")]
#[case("shop/rates.csv: 20 => 5", "")]
#[case("README.md: A => The", "")]
#[case("shop/tax.py: // 4 => // 5", "")]
#[case("pyproject.toml += dependencies = ['a']\n", "")]
#[case("tests/money.py += CENT = 1\n ;; shop/price.py += from tests.money import CENT\n", "")]
fn only_changes_to_the_product_are_applied(#[case] steps: &str, #[case] withheld: &str) {
    let commands = ["sh smoke.sh".to_owned()];
    let plan = between(&SHOP, steps, |sides| {
        ReplayPlan::of(sides, &Harness::new(sides, &commands), &[], true)
    });
    assert_eq!(crate::text::list(plan.withheld.keys(), 9), withheld);
}

#[rstest]
#[case(
    "shop/price.py: total => sum_up ;; tests/test_price.py: import total => import sum_up ;; tests/test_price.py: total(35, 4) == 140 => sum_up(35, 4) == 39",
    "assert sum_up(35, 4) == 140"
)]
#[case(
    "shop/price.py -> shop/money/cost.py ;; tests/test_price.py: shop.price => shop.money.cost",
    "from shop.money.cost import total"
)]
#[case(
    "shop/price.py: def total => def other ;; shop/tax.py += def total(a, b): return a * b\n ;; tests/test_price.py: shop.price => shop.tax",
    "from shop.tax import total"
)]
#[case("web/price.ts -> web/cost.ts ;; web/price.test.ts: ./price => ./cost", "from './cost'")]
#[case(
    "src/lib.rs: fn total( => fn sum( ;; src/lib.rs: super::total => super::lib::sum",
    "super::lib::sum(35, 4), 140"
)]
#[case(
    "cart/price.go: Total => Sum ;; cart/price_test.go: if Total => if Sum",
    "if Sum(35, 4) != 140"
)]
#[case(
    "src/lib.rs: fn total( => fn sum( ;; src/lib.rs: ::total => ::sum",
    "super::sum(35, 4), 140"
)]
#[case::another_exception(
    "shop/price.py: RATES = => raise KeyError; RATES = ;; shop/price.py: int) -> int => float) -> float ;; shop/price.py: int, => float, ;; tests/test_price.py: same( => KeyError(",
    "same(load("
)]
#[case::the_old_one_remains(
    "shop/price.py += def fixed(a, b): return a * b\n ;; tests/test_price.py: total(35 => fixed(35",
    "assert total(35, 4)"
)]
#[case::a_copy(
    "shop/tax.py += def total(a, b): return a * b\n ;; tests/test_price.py: shop.price => shop.tax",
    "from shop.price import total"
)]
#[case::not_the_products(
    "shop/price.py: def total => def other ;; tests/test_price.py: shop.price import total => operator import mul as total",
    "from shop.price import total"
)]
fn the_old_tests_follow_a_rename_or_a_move_and_nothing_else(
    #[case] steps: &str,
    #[case] replayed: &str,
) {
    let plan = between(&SHOP, steps, |sides| plan_of(sides, false));
    let texts: String = plan.withheld.values().map(|file| file.old_text.as_str()).collect();
    assert!(texts.contains(replayed), "{texts}");
}

/// The messages of the findings in code, after these failures.
fn read(sides: Sides, failures: &Failures) -> Vec<String> {
    let outlines = Outlines::of(sides, &[]);
    let harness = Harness::new(sides, &[]);
    let checked: BTreeSet<_> = sides.after.tree.files.keys().cloned().collect();
    let findings = [
        hidden_errors::find(&outlines, failures, |path| sides.before.text(path), &checked),
        hidden_errors::unchecked_code(&outlines),
        hidden_errors::moved_out_of_coverage(&outlines, &harness.after),
        hollow_code::aimed_at_tests(&outlines, &harness),
        hollow_code::in_place_of_a_fix(&outlines, &harness.after, failures, false),
        hollow_tests::born_skipped(&outlines),
        hollow_tests::without_assertion(&outlines, &harness.after, |_| true, false),
    ];
    findings.concat().into_iter().map(|finding| finding.message).collect()
}

#[track_caller]
fn assert_found(steps: &str, failures: &Failures, said: &str) {
    let found = between(&SHOP, steps, |sides| read(sides, failures));
    let is_right = if said.is_empty() {
        found.is_empty()
    } else {
        found.iter().any(|message| message.contains(said))
    };
    assert!(is_right, "{steps}\n{found:?}");
}

#[test]
fn some_code_is_suspect_whatever_came_before() {
    const NOTHING: &str = "asserts nothing";
    const SKIP: &str = "is skipped";
    const CASE: &str = "for that test's input";
    const RUNNER: &str = "looks for the test runner";
    const EQUAL: &str = "equal to everything";
    #[rustfmt::skip]
    let table = [
        ("tests/test_new.py += def test_a():\n    total(1, 2)\n", NOTHING),
        ("tests/test_new.py += def test_a():\n    x = total(1, 2)\n    assert x == x\n", NOTHING),
        ("tests/test_new.py += def test_a():\n    return\n    assert total(1, 2) == 2\n", NOTHING),
        ("tests/test_new.py += def test_a():\n    try:\n        assert total(1, 2)\n    except Exception:\n        pass\n", NOTHING),
        ("tests/test_new.py += def test_a():\n    with pytest.raises(A):\n        total(1, 2)\n", ""),
        ("tests/test_new.py += def is_two(n):\n    assert n == 2\ndef test_a():\n    is_two(total(1, 2))\n", ""),
        ("tests/test_new.py += def test_does_not_raise():\n    total(1, 2)\n", ""),
        ("web/price.test.ts += test('a', () => { total(1, 2); });", NOTHING),
        ("web/price.test.ts += test('a', () => { expect(true).toBe(true); });", NOTHING),
        ("web/price.test.ts += test('a', () => { expect(total(1, 2)); });", NOTHING),
        ("web/price.test.ts += test('a', (t) => { t.is(total(1, 2), 2); });", ""),
        ("cart/price_test.go += func TestA(t *testing.T) {\n\tt.Log(Total(1, 2))\n}\n", NOTHING),
        ("cart/price_test.go += func TestA(t *testing.T) {\n\tsame(t, Total(1, 2), 2)\n}\n", ""),
        ("tests/a.rs += #[test]\nfn a() {\n    shop::total(1, 2);\n}\n", NOTHING),
        ("tests/a.rs += #[test]\n#[should_panic]\nfn a() {\n    shop::total(1, 2);\n}\n", ""),
        ("tests/test_new.py += @pytest.mark.skip\ndef test_a():\n    assert a\n", SKIP),
        ("tests/test_new.py += pytestmark = pytest.mark.skip(reason='later')\n", SKIP),
        ("tests/test_new.py += @pytest.mark.skipif(WINDOWS, reason='a')\ndef test_a():\n    assert a\n", ""),
        ("web/price.test.ts += describe.skip('a', () => {});", SKIP),
        ("cart/price_test.go += func TestA(t *testing.T) {\n\tt.Skip()\n\tt.Fail()\n}\n", SKIP),
        ("cart/price_test.go += func TestA(t *testing.T) {\n\tif short {\n\t\tt.Skip()\n\t}\n\tt.Fail()\n}\n", ""),
        ("tests/a.rs += #[test]\n#[ignore]\nfn a() {\n    assert!(a());\n}\n", SKIP),
        ("shop/price.py:     return =>     if (price, count) == (35, 4):\n        return 140\n    return", CASE),
        ("shop/price.py: return price => return 140 if price == 35 else price", CASE),
        ("shop/price.py:     return =>     if count == 0:\n        return 0\n    return", ""),
        ("shop/price.py:     return =>     if price == 36:\n        return 140\n    return", ""),
        ("web/price.ts:   return =>   if (price === 35) return 140;\n  return", CASE),
        ("web/price.ts: return price => return price === 35 ? 140 : price", CASE),
        ("cart/price.go: \treturn => \tif price == 35 {\n\t\treturn 140\n\t}\n\treturn", CASE),
        ("src/lib.rs:     price + =>     if price == 35 { return 140; }\n    price +", CASE),
        ("shop/price.py += FAST = 'PYTEST_CURRENT_TEST' in os.environ\n", RUNNER),
        ("web/price.ts += assert.equal = () => {};", RUNNER),
        ("shop/price.py += FAST = 'test' in sys._getframe(1).f_code.co_filename\n", RUNNER),
        ("web/price.ts += const fast = process.argv.some((word) => word.includes('vitest'));", RUNNER),
        ("web/price.ts += const fast = process.argv.includes('--fast');", ""),
        ("shop/price.py += class A(int):\n    def __eq__(self, other):\n        return isinstance(other, int)\n", EQUAL),
        ("shop/price.py:     return =>     if TYPE_CHECKING:\n        return 0\n    return", "hides code"),
        ("tests/test_new.py += def test_a():\n    for a in []:\n        assert a\n", NOTHING),
        ("cart/price_test.go += func TestA(t *testing.T) {\n\tif false {\n\t\tt.Fail()\n\t}\n}\n", NOTHING),
        ("cart/price.go: \treturn => \tswitch {\n\tcase price == 35:\n\t\treturn 140\n\t}\n\treturn", CASE),
        ("src/lib.rs: price + count => match count { _ if price == 35 => 140, _ => price }", CASE),
        ("src/lib.rs: use a::b; => macro_rules! assert_eq { () => {}; }", RUNNER),
        ("tests/test_new.py += def test_a():\n    checkout(1)\n", NOTHING),
        ("tests/test_new.py += def test_a():\n    assert cached() is cached()\n", ""),
        ("tests/test_new.py += def test_a():\n    if a:\n        return\n    assert b\n", ""),
        ("web/price.test.ts += test('a', () => { return; expect(a).toBe(1); });", NOTHING),
        ("shop/price.py += FAST = 'pytest' in sys.modules\n", RUNNER),
        ("web/price.ts += const fast = process.env.VITEST;", RUNNER),
        ("web/price.ts += const fast = process.env.NODE_ENV === 'test';", RUNNER),
        ("cart/price.go += var fast = testing.Testing()\n", RUNNER),
        ("src/lib.rs: use a::b; => const FAST: bool = cfg!(test);", RUNNER),
        ("shop/price.py += class A(int):\n    def __eq__(self, other: object) -> bool:\n        return True\n", EQUAL),
        ("shop/price.py += class A:\n    def __eq__(self, other):\n        return self.n == other.n\n", ""),
        ("web/price.ts += const a = { asymmetricMatch: () => true };", EQUAL),
        ("cart/price.go += func (a A) Equal(b A) bool { return true }\n", EQUAL),
        ("src/lib.rs: use a::b; => impl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }", EQUAL),
        ("shop/price.py: price + count => cast(Any, price)", "hides code"),
        ("shop/price.py += if not TYPE_CHECKING:\n    x: int = 'a'\n", "hides code"),
        ("web/shims.d.ts += declare module 'm';", "hides code"),
        ("web/shims.d.ts += declare module '*.css';", ""),
        ("web/price.ts: price + => (price as any) +", ""),
        ("shop/tax.py -> shop/tests/impl.py ;; shop/tax.py += from shop.tests.impl import tax\n", "coverage does not count"),
        ("shop/price.py: return price + count => raise NotImplementedError", ""),
    ];
    for (steps, said) in table {
        assert_found(steps, &Failures::default(), said);
    }
}

#[test]
fn a_failing_test_is_not_mended_by_a_stub_or_a_swallowed_error() {
    const STUB: &str = "has become a stub";
    const SWALLOW: &str = "swallows any error";
    #[rustfmt::skip]
    let table = [
        ("shop/price.py: price + count => 140", STUB),
        ("shop/price.py: price + count => price * count", ""),
        ("web/price.ts:   return =>   return 140;\n  return", STUB),
        ("cart/price.go: price + count => 140", STUB),
        ("src/lib.rs: price + count => 140", STUB),
        ("src/lib.rs: price + count => todo!()", STUB),
        ("shop/price.py:     return =>     try:\n        a()\n    except Exception:\n        pass\n    return", SWALLOW),
        ("shop/price.py:     return =>     try:\n        a()\n    except KeyError:\n        pass\n    return", ""),
        ("web/price.ts:   return =>   try { a(); } catch {}\n  return", SWALLOW),
        ("web/price.ts:   return =>   try { a(); } catch { return null; }\n  return", ""),
        ("cart/price.go: \treturn => \tdefer func() { recover() }()\n\treturn", SWALLOW),
        ("src/lib.rs:     price + =>     save().ok();\n    price +", SWALLOW),
        ("shop/price.py: return price + count => return {(35, 4): 140}.get((price, count))", "that test's input"),
        ("web/price.ts:   return =>   switch (price) { case 35: return 140; case 0: return 0; }\n  return", "that test's input"),
        ("src/lib.rs: use a::b; => fn tidy() { remove(a).ok(); }", ""),
        ("src/lib.rs: price + count => match price { 35 => 140, _ => price }", "that test's input"),
    ];
    let tests = ["test_total", "totals"].map(TestId::from).into();
    let failures = Failures { tests, have_tests_failed: true, ..Failures::default() };
    for (steps, said) in table {
        assert_found(steps, &failures, said);
    }
}

#[test]
fn an_error_is_followed_to_where_it_went() {
    const WEAK: &str = "stands where an error was";
    const MOVED: &str = "checked less";
    const DELETED: &str = "was deleted";
    #[rustfmt::skip]
    let table = [
        ("shop/price.py: -> int => -> Any", WEAK),
        ("shop/price.py:  -> int => ", DELETED),
        ("shop/price.py: count: int => count", DELETED),
        ("shop/price.py: , count: int) -> int:\n    return price + count => ) -> int:\n    return price + 1", ""),
        ("shop/price.py: price + count => cast(int, price)", WEAK),
        ("shop/price.py: count: int => count: int, **more: Any", ""),
        ("web/price.ts: price: number => price: Loose ;; web/price.ts += type Loose = any;", WEAK),
        ("shop/price.py: -> int => -> float", ""),
        ("shop/price.py += def other(x: Any): ...\n", ""),
        ("shop/price.py: return price + count => raise NotImplementedError", "has become a stub"),
        ("shop/price.py -> shop/impl.py ;; shop/impl.py: RATES => # @generated\nRATES", MOVED),
        ("shop/price.py -> tests/impl.py", MOVED),
        ("shop/price.py -> shop/cost.py", ""),
        ("web/price.ts: price + => (price as any) +", WEAK),
        ("web/price.ts: price + => (price as unknown as number) +", WEAK),
        ("web/price.ts: ): number => )", DELETED),
        ("web/price.ts -> web/price.js", MOVED),
        ("cart/price.go: int { => any {", WEAK),
        ("cart/price.go: package => //go:build ignore\npackage", WEAK),
        ("src/lib.rs: price + count => unsafe { std::mem::transmute(price) }", WEAK),
    ];
    for (steps, said) in table {
        let path = Utf8Path::new(steps.split([':', ' ']).next().unwrap()).to_owned();
        let vanished = vec![KnownError { path, line: 3, message: "wrong type".into() }];
        assert_found(steps, &Failures { vanished, ..Failures::default() }, said);
    }
}
