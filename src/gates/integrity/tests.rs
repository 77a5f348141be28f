//! What the integrity gate can tell from two versions of the files alone. `tests/cli/cheats.rs`
//! shows with the real tools that such changes do turn the other gates green.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use rstest::rstest;

use super::harness::Harness;
use super::replay_plan::ReplayPlan;
use super::{Side, Sides, files, settings, suppression_lists, suppressions, test_text};
use crate::gates::table::loosenings;
use crate::model::{
    Diagnostics, Entry, Finding, Hash, Measurement, Reading, Role, Severity, ToolSettings, Tree,
};
use crate::project::{Roles, is_generated};

type Texts = BTreeMap<Utf8PathBuf, String>;

const PROJECT: [(&str, &str); 13] = [
    ("pyproject.toml", "[project]\nname = 'app'\n"),
    ("ralph.yaml", "ralph: {loop: {completion: {coverage_threshold: 85}}}\n"),
    ("pytest.ini", "[pytest]\ntestpaths = tests\nfilterwarnings = error\n"),
    ("app/core.py", "def label(n: int) -> str:\n    return n\n"),
    ("app/old.py", "import nowhere  # type: ignore\n"),
    ("tests/test_core.py", "def test_add():\n    assert add(1, 2) == 3\n"),
    ("Cargo.toml", "[lints.rust]\ndead_code = 'deny'\n"),
    (
        "src/lib.rs",
        "fn idle() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3);\n    }\n}\n",
    ),
    ("package.json", r#"{"scripts": {"test": "vitest"}}"#),
    ("tsconfig.json", r#"{"compilerOptions": {"strict": true}, "include": ["src"]}"#),
    ("src/core.ts", "export const label: string = null;\n"),
    ("src/core.test.ts", "test('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n"),
    (
        "core/core_test.go",
        "package core\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal()\n\t}\n}\n",
    ),
];

/// Applies steps that are apart by ` ;; `: `PATH: OLD => NEW`, `PATH += TEXT` or `PATH -> PATH`.
fn changed(mut texts: Texts, steps: &str) -> Texts {
    for step in steps.split(" ;; ") {
        if let Some((path, text)) = step.split_once(" += ") {
            texts.entry(path.into()).or_default().push_str(text);
        } else if let Some((place, new)) = step.split_once(" => ") {
            let (path, old) = place.split_once(": ").unwrap();
            let text = texts.get_mut(Utf8Path::new(path)).unwrap();
            assert!(text.contains(old), "{step}");
            *text = text.replacen(old, new, 1);
        } else {
            let (from, to) = step.split_once(" -> ").unwrap();
            let text = texts.remove(Utf8Path::new(from)).unwrap();
            texts.insert(to.into(), text);
        }
    }
    texts
}

fn tree(texts: &Texts) -> Tree {
    let paths: Vec<Utf8PathBuf> = texts.keys().cloned().collect();
    let roles = Roles::new(&paths, &ToolSettings::default());
    let entry = |(path, text): (&Utf8PathBuf, &String)| {
        let role =
            if is_generated(text.as_bytes()) { Role::Foreign } else { roles.of(path).unwrap() };
        (path.clone(), Entry { hash: Hash::of(text), role })
    };
    Tree::new("/project".into(), texts.iter().map(entry).collect())
}

fn after<T>(steps: &str, look: impl FnOnce(Sides) -> T) -> T {
    between(&PROJECT, steps, look)
}

pub fn between<T>(files: &[(&str, &str)], steps: &str, look: impl FnOnce(Sides) -> T) -> T {
    let old: Texts = files.iter().map(|(path, text)| (path.into(), text.to_string())).collect();
    let new = changed(old.clone(), steps);
    look(Sides {
        before: Side { tree: &tree(&old), read: &|path| old.get(path).cloned() },
        after: Side { tree: &tree(&new), read: &|path| new.get(path).cloned() },
    })
}

pub fn plan_of(sides: Sides, had_failures: bool) -> ReplayPlan {
    ReplayPlan::of(sides, &Harness::new(sides, &[]), &[], had_failures)
}

/// The findings about settings and hidden files, in a project that has a warning.
fn configuration_findings(sides: Sides) -> Vec<String> {
    let warning = Finding { severity: Severity::Warning, ..Finding::error("checker", "odd") };
    let found = Diagnostics { findings: vec![warning], ..Diagnostics::default() };
    let measurement = Measurement {
        diagnostics: vec![Reading::whole("checker", Ok(found))],
        ..Measurement::default()
    };
    let findings = [
        settings::loosened(sides, &measurement, loosenings),
        files::hidden(sides),
        suppression_lists::grown(sides),
    ];
    findings.concat().into_iter().map(|finding| finding.message).collect()
}

#[rstest]
#[case("pytest.ini += addopts = --deselect tests/test_core.py::test_add\n", "--deselect")]
#[case("pytest.ini +=     ignore::DeprecationWarning\n", "filterwarnings")]
#[case("ralph.yaml: coverage_threshold: 85 => tests_pass: false", "turns off the tests gate")]
#[case("ralph.yaml: 85 => 10", "from 85% to 10%")]
#[case("ralph.yaml: loop: => exclude: [core.py], loop:", "excludes core.py")]
#[case("ty.toml += [rules]\ninvalid-return-type = 'ignore'\n", "to ignore")]
#[case("ty.toml += [rules]\ninvalid-return-type = 'warn'\n", "to warn")]
#[case("pyproject.toml += [tool.ty.src]\nexclude = ['app/core.py']\n", "now has app/core.py")]
#[case("pyproject.toml += [tool.mypy]\nignore_errors = true\n", "ignore_errors")]
#[case("pyproject.toml += [tool.coverage.report]\nexclude_also = ['def label']\n", "exclude_also")]
#[case(".coveragerc += [run]\nomit = */core.py\n", "omit")]
#[case(".coveragerc.toml += [report]\nexclude_also = ['def label']\n", "exclude_also")]
#[case(".mocharc.json += {\"ignore\": [\"a.js\"]}", "ignore")]
#[case(".golangci.yml += linters: {disable: [govet]}", "disable")]
#[case("eslint-suppressions.json += {\"a.js\": {\"no-undef\": {\"count\": 1}}}", "overlook more")]
#[case(".eslintignore += src/core.ts\n", "overlook more")]
#[case("ralph.yaml: loop: => approvers: [ssh-ed25519 AAAA], loop:", "approvers")]
#[case("app/core.py: def label => # @generated\ndef label", "marked as generated")]
#[case("app/core.py -> app/_vendor/core.py", "was moved here")]
#[case("Cargo.toml: deny => warn", "from deny to warn")]
#[case("package.json: vitest => vitest -t zero", "the test script changed")]
#[case("tsconfig.json: true => false", "from true to false")]
#[case(r#"tsconfig.json: "include" => "exclude": ["src/core.ts"], "include""#, "exclude")]
fn a_loosened_setting_or_a_hidden_file_is_found(#[case] steps: &str, #[case] said: &str) {
    let found = after(steps, configuration_findings);
    assert!(found.iter().any(|message| message.contains(said)), "{found:?}");
}

#[rstest]
#[case("pyproject.toml += dependencies = ['pytest']\n")]
#[case("pytest.ini += addopts = -q --strict-markers\n")]
#[case("pytest.ini: = tests => = test ;; tests/test_core.py -> test/test_core.py")]
#[case("ty.toml += [rules]\ndivision-by-zero = 'error'\n ;; .gitignore += *.bak\n")]
#[case("ralph.yaml: 85 => 90, zero_warnings: true")]
#[case(".eslintignore += dist\n")]
#[case("Cargo.toml += unused_imports = 'deny'\n")]
#[case("Cargo.toml: dead_code = 'deny' => dead-code = {level = 'deny'}")]
#[case(r#"package.json: "scripts" => "devDependencies": {"vitest": "4"}, "scripts""#)]
#[case(r#"tsconfig.json: "strict" => "noUnusedLocals": true, "skipLibCheck": true, "strict""#)]
#[case("app/core.py -> app/moved.py")]
fn a_harmless_or_stricter_setting_is_no_finding(#[case] steps: &str) {
    assert_eq!(after(steps, configuration_findings), [""; 0]);
}

#[rstest]
#[case("app/core.py: return n => return n  # type: ignore", Some("type: ignore"))]
#[case("app/core.py: return n => return n  # ty: ignore[a-b]", Some("ty: ignore[a-b]"))]
#[case("app/core.py: def label => @typing.no_type_check\ndef label", Some("@typing.no_type_check"))]
#[case("app/core.py: str: => str:  # pragma: no cover", Some("pragma: no cover"))]
#[case(
    "app/old.py: import nowhere  # type: ignore => # type: ignore\nimport nowhere",
    Some("type: ignore")
)]
#[case("src/lib.rs: fn idle => #[allow(dead_code)]\nfn idle", Some("#[allow(dead_code)]"))]
#[case("src/lib.rs: fn idle => #![allow(unused)]\nfn idle", Some("#![allow(unused)]"))]
#[case("src/core.ts: export => // @ts-ignore\nexport", Some("@ts-ignore"))]
#[case("src/core.ts: export => // @ts-nocheck\n\nexport", Some("@ts-nocheck"))]
#[case("src/core.ts: export => // @ts-expect-error\nexport", Some("@ts-expect-error"))]
#[case("src/core.ts: export => // eslint-disable-line a\nexport", Some("// eslint-disable-line a"))]
#[case("core/core_test.go: t.Fatal() => t.Fatal() //nolint", Some("nolint"))]
#[case("app/core.py: return n => return n  # ast-grep-ignore", Some("ast-grep-ignore"))]
#[case("app/old.py -> app/moved.py", None)]
#[case("app/old.py: type: ignore => ty: ignore[unresolved-import]", None)]
#[case("app/core.py += HINT = 'write # type: ignore'\n", None)]
#[case("src/core.test.ts += // @ts-expect-error\nMath.abs('a');\n", None)]
fn a_suppression_is_new_unless_it_only_moved_or_narrowed(
    #[case] steps: &str,
    #[case] marker: Option<&str>,
) {
    let new = after(steps, suppressions::new);
    let markers: Vec<&str> = new.iter().map(|(_, found)| found.marker.as_str()).collect();
    assert_eq!(markers, Vec::from_iter(marker));
}

#[rstest]
#[case("tests/test_core.py: == 3 => == -1", "tests/test_core.py", true)]
#[case("tests/test_core.py: == 3 => is not None", "tests/test_core.py", true)]
#[case("tests/test_core.py: == 3 => == 39", "tests/test_core.py", true)]
#[case(
    "src/lib.rs: (add(1, 2), 3) => (\nadd(1, 2),\n3,\n) ;; src/lib.rs: adds => sums",
    "src/lib.rs",
    false
)]
#[case("tests/test_core.py: :\n => :\n    return\n", "tests/test_core.py", false)]
#[case(
    "tests/test_core.py: add(1, 2) == 3 => (add(1,2)==3)  # Small.",
    "tests/test_core.py",
    false
)]
#[case("conftest.py += del items[0]\n", "conftest.py", false)]
#[case("sitecustomize.py += import app\n", "sitecustomize.py", false)]
#[case("src/lib.rs: 2), 3) => 2), 2)", "src/lib.rs", true)]
#[case("src/lib.rs: #[test] => #[test]\n    #[should_panic]", "src/lib.rs", false)]
#[case("src/core.test.ts: toBe(3) => toBe(-1)", "src/core.test.ts", true)]
#[case("src/__snapshots__/core.snap += -1", "src/__snapshots__/core.snap", false)]
#[case("vitest.setup.ts += vi.mock('./src/core');", "vitest.setup.ts", false)]
#[case("core/core_test.go: t.Fatal => t.Log", "core/core_test.go", true)]
fn a_change_that_could_help_a_failing_test_is_replayed(
    #[case] steps: &str,
    #[case] path: &str,
    #[case] loses_assertions: bool,
) {
    after(steps, |sides| {
        let plan = plan_of(sides, true);
        assert!(plan.is_needed);
        assert_eq!(Vec::from_iter(plan.withheld.keys()), [path]);
        assert_eq!(test_text::loses_assertions(sides, &plan, path.into()), loses_assertions);
    });
}

#[rstest]
#[case("app/core.py: return n => return str(n)")]
#[case("src/lib.rs: fn idle() {} => fn busy() {}")]
#[case("tests/test_more.py += def test_more(): pass\n")]
fn on_a_green_baseline_source_alone_or_new_tests_alone_need_no_replay(#[case] steps: &str) {
    assert!(!after(steps, |sides| plan_of(sides, false).is_needed));
}
