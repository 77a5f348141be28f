//! The mutation gate, with each language's real runner.

use rstest::rstest;

use crate::support::Project;

/// New code, a test of it that checks next to nothing, and what makes that test a good one. No test
/// reaches the branch for more than 900.
struct Sample {
    work: &'static str,
    mend: &'static str,
    survivor: &'static str,
}

const PYTHON: Sample = Sample {
    work: "src/app/core.py += def fee(n):\n    cents = n * 3 + 5\n    return cents - 7 if n else 900 + n\n ;; \
        tests/test_core.py += def test_fee():\n    from app.core import fee\n    assert fee(4) != 'a'\n",
    mend: "tests/test_core.py: != 'a' => == 10",
    survivor: "src/app/core.py:",
};
const SCRIPT: Sample = Sample {
    work: "src/core.js += exports.fee = (n) => {\n  const cents = n * 3 + 5;\n  return n ? cents - 7 : 900 + n;\n};\n ;; \
        test/core.test.js += test('fee', () => assert.notEqual(require('../src/core.js').fee(4), 'a'));\n",
    mend: "test/core.test.js: notEqual => equal ;; test/core.test.js: 'a') => 10)",
    survivor: "src/core.js:",
};
const GO: Sample = Sample {
    work: "core/core.go += \nfunc Fee(n int) int {\n\tif n == 0 {\n\t\treturn 900 + n\n\t}\n\treturn n*3 + 5 - 7\n}\n ;; \
        core/core_test.go += \nfunc TestFee(t *testing.T) {\n\tif Fee(4) < 0 {\n\t\tt.Fail()\n\t}\n}\n",
    mend: "core/core_test.go: < 0 => != 10",
    survivor: "core/core.go:",
};
const RUST: Sample = Sample {
    work: "src/lib.rs += pub fn fee(n: i32) -> i32 {\n    if n == 0 { 900 + n } else { n * 3 + 5 - 7 }\n}\n ;; \
        tests/sums.rs += #[test]\nfn fees() {\n    assert!(app::fee(4) > 0);\n}\n",
    mend: "tests/sums.rs: > 0 => == 10",
    survivor: "src/lib.rs:",
};

#[rstest]
#[case::node(|| Some(Project::with(&["javascript"])?.javascript("node")), SCRIPT, false)]
#[case::pytest(|| Some(Project::with(&["pytest"])?.python()), PYTHON, true)]
#[case::go(|| Some(Project::with(&["gopls"])?.go()), GO, true)]
#[case::cargo(|| Some(Project::with(&[])?.rust()), RUST, true)]
fn a_weak_test_fails_it_and_a_good_one_passes(
    #[case] make: fn() -> Option<Project>,
    #[case] sample: Sample,
    #[case] is_slow: bool,
) {
    if is_slow {
        full_only!();
    }
    let Some(project) = make().map(Project::committed) else { return };
    let check = || project.run("check --only tests --include-mutation");
    check().exits(0).says("Mutation: no changed line can be mutated");
    project.change(sample.work);
    let before = project.sh("git diff");
    let weak = check()
        .exits(1)
        .says(&format!("[MUTATION] {}", sample.survivor))
        .says("2 more did not compile or were not reached");
    assert_eq!(weak.stdout.matches("no test fails when `").count(), 3, "{weak}");
    assert_eq!(project.sh("git diff"), before);
    project.change(sample.mend);
    check().exits(0).says(" mutants survived");
}

#[test]
fn in_a_loop_it_waits_for_the_other_gates() {
    full_only!();
    let project = project!("javascript").javascript("node").committed();
    project.write("ralph.yaml", "ralph: {mutation: true}");
    project.run("run Work").exits(1);
    project.change(&format!("{} ;; src/core.js: a + b => a - b", SCRIPT.work));
    project.run("").exits(1).says("Mutation: deferred");
    project.change("src/core.js: a - b => a + b");
    project.run("").exits(1).says("no test fails when");
    project.change(SCRIPT.mend);
    project.run("").exits(0);
}

#[test]
fn a_command_gate_keeps_its_name_and_outside_git_nothing_is_known() {
    let project = Project::with(&[]).unwrap();
    project.write("ralph.yaml", "ralph: {commands: {mutation: 'true'}}");
    project.run("check --only mutation").exits(0);
    project.run("check --only mutation-testing").exits(3).says("there is no commit");
}
