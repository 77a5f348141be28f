use super::gate::{Gate, Stage};
use super::table::GATES;
use proptest::prelude::*;

use super::judge;
use crate::model::Status::{Fail, Pass, Unknown};
use crate::model::TestStatus::{Failed, Flaky, Passed, Skipped};
use crate::model::*;

fn reading<T>(tool: &str, outcome: Measured<T>) -> Reading<T> {
    Reading { tool: tool.into(), package: "".into(), outcome }
}

fn missing<T>() -> Reading<T> {
    reading("gone", Err(Unavailable::new("it is missing", "Install it.")))
}

fn diagnostics(tool: &str, found: &[(&str, u32)]) -> Reading<Diagnostics> {
    let findings = found.iter().map(|(code, line)| Finding {
        code: Some(code.to_string()),
        path: Some("a.py".into()),
        line: Some(*line),
        ..Finding::error(tool, "wrong")
    });
    reading(tool, Ok(Diagnostics { findings: findings.collect(), ..Diagnostics::default() }))
}

fn tests(statuses: &[TestStatus]) -> Reading<TestRun> {
    let cases = statuses.iter().map(|status| TestCase::new("t", *status)).collect();
    reading("runner", Ok(TestRun { cases, ..TestRun::default() }))
}

fn coverage(covered: u32, total: u32) -> Reading<Coverage> {
    let mut coverage = Coverage::default();
    coverage.add("a.py".into(), (1..=total).map(|line| (line, line <= covered)).collect());
    reading("cov", Ok(coverage))
}

fn policy() -> Policy {
    let commands = vec![CommandGate { name: "lint".into(), command: "true".into(), on_fail: None }];
    let coverage = Some(Percent::whole(85));
    Policy {
        errors: true,
        warnings: true,
        tests: true,
        coverage,
        commands,
        own_checks: Some(OwnCheckRules { is_on: true, ..OwnCheckRules::default() }),
        ..Policy::default()
    }
}

/// A project that has a linter, and of which nothing has been measured.
fn unmeasured() -> Measurement {
    let linter = OwnCheck {
        name: "ruff".into(),
        origin: "ruff.toml".into(),
        command: None,
        means: Means::Checker("ruff".into()),
    };
    Measurement { own_checks: vec![linter], ..Measurement::default() }
}

fn green() -> Measurement {
    let run = CommandRun { success: true, ending: "exited with 0".into(), output: String::new() };
    Measurement {
        diagnostics: vec![diagnostics("checker", &[])],
        tests: vec![tests(&[Passed])],
        coverage: vec![coverage(17, 20)],
        commands: vec![reading("lint", Ok(run))],
        ..unmeasured()
    }
}

#[test]
fn a_pass_needs_evidence_and_a_gate() {
    assert_eq!(judge(&green(), &policy()).status(), Pass);
    assert_eq!(judge(&green(), &Policy::default()).status(), Unknown);
    let silent = judge(&unmeasured(), &policy());
    assert!(silent.gates.iter().all(|gate| gate.status == Unknown
        || [gate_names::INTEGRITY, gate_names::MUTATION].contains(&&*gate.name)));
    assert_eq!((silent.errors, silent.tests, silent.coverage), (None, None, None));
}

#[test]
fn the_tests_gate() {
    let fault = RunFault::new("exited with 1", "");
    let mut finds_none = tests(&[]);
    finds_none.outcome.as_mut().unwrap().fault =
        Some(RunFault { kind: FaultKind::NoTests, ..fault.clone() });
    let mut red_exit = tests(&[Passed]);
    red_exit.outcome.as_mut().unwrap().fault = Some(fault);
    let table = [
        (vec![tests(&[Flaky, Skipped]), tests(&[])], Pass),
        (vec![tests(&[Passed, Failed])], Fail),
        (vec![tests(&[])], Fail),
        (vec![tests(&[Skipped])], Fail),
        (vec![red_exit], Fail),
        (vec![tests(&[Passed]), finds_none], Fail),
        (vec![tests(&[Failed]), missing()], Fail),
        (vec![tests(&[]), missing()], Unknown),
    ];
    for (tests, expected) in table {
        let measurement = Measurement { tests, ..green() };
        assert_eq!(judge(&measurement, &policy()).status(), expected, "{:?}", measurement.tests);
    }
}

#[test]
fn coverage_is_compared_exactly_and_shown_rounded_down() {
    let of = |coverage| judge(&Measurement { coverage, ..green() }, &policy());
    let near_miss = of(vec![coverage(21_249, 25_000)]);
    assert_eq!(near_miss.status(), Fail);
    assert_eq!(near_miss.coverage.unwrap().percent().to_string(), "84.99%");
    assert_eq!(near_miss.findings[0].message, "3751 lines not covered: 21250-25000");
    assert_eq!(of(vec![coverage(0, 0)]).status(), Unknown);
    assert_eq!(of(vec![coverage(0, 9), missing()]).status(), Unknown);
}

#[test]
fn one_fault_from_two_tools_is_one_finding_and_causes_come_first() {
    let diagnostics = vec![
        diagnostics(
            "pyright",
            &[("reportReturnType", 1), ("reportUndefinedVariable", 4), ("syntax", 9)],
        ),
        diagnostics("ruff", &[("F821", 4), ("F821", 5), ("invalid-syntax", 8)]),
    ];
    let verdict = judge(&Measurement { diagnostics, ..green() }, &policy());
    let seen: Vec<_> = verdict.findings.iter().map(|f| (&*f.source, f.line.unwrap())).collect();
    assert_eq!(seen, [("pyright", 9), ("pyright", 4), ("ruff", 5), ("pyright", 1)]);
    assert_eq!(verdict.errors, Some(4));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_loss_of_evidence_is_a_pass(losses in prop::collection::vec(0..9, 1..4)) {
        let mut measurement = green();
        for loss in losses {
            match loss {
                0 => measurement.diagnostics.push(missing()),
                1 => measurement.tests.push(missing()),
                2 => measurement.coverage.push(missing()),
                3 => measurement.commands = vec![Reading { tool: "lint".into(), ..missing() }],
                4 => measurement.diagnostics.clear(),
                5 => measurement.tests.clear(),
                6 => measurement.coverage.clear(),
                7 => measurement.commands.clear(),
                _ => measurement.invalidated = Some(Unavailable::new("files moved", "Wait.")),
            }
        }
        prop_assert_eq!(judge(&measurement, &policy()).status(), Unknown);
    }

    #[test]
    fn the_coverage_gate_agrees_with_integer_arithmetic(total in 1..400u32, share in 0.8..0.9f64) {
        let covered = (f64::from(total) * share) as u32;
        let measurement = Measurement { coverage: vec![coverage(covered, total)], ..green() };
        prop_assert_eq!(judge(&measurement, &policy()).status() == Pass, covered * 100 >= total * 85);
    }
}

fn judge_one(gate: &dyn Gate, measurement: &Measurement, policy: &Policy) -> Verdict {
    let mut verdict = Verdict::default();
    gate.judge(measurement, policy, &mut verdict);
    verdict
}

/// What every gate must do. A new gate needs only to be turned on in `all_on`, and to have its
/// evidence in `passing`.
#[test]
fn each_gate_keeps_the_contract() {
    let all_on = Policy { integrity: true, mutation: true, ..policy() };
    let all_off = Policy { own_checks: Some(OwnCheckRules::default()), ..Policy::default() };
    let mut passing = green();
    passing.comparison.mutation = Some(Ok(Default::default()));
    passing.comparison.integrity =
        Some(Ok(Integrity { is_complete: true, ..Integrity::default() }));
    let invalidated =
        Measurement { invalidated: Some(Unavailable::new("changed", "")), ..passing.clone() };
    let cut_short =
        Measurement { is_partial: true, diagnostics: green().diagnostics, ..unmeasured() };

    for gate in GATES.iter().copied() {
        let status = |measurement| judge_one(gate, measurement, &all_on).status();
        let nothing = unmeasured();
        assert_eq!(status(&passing), Pass);
        assert_eq!(status(&nothing), Unknown);
        assert_eq!(status(&invalidated), Unknown);
        assert_eq!(status(&cut_short) == Pass, gate.stage() == Stage::Static);

        let when_off = judge_one(gate, &nothing, &all_off);
        assert!(when_off.gates.iter().all(|report| report.status == Status::Off));
        assert!(when_off.findings.is_empty());

        let reports = judge_one(gate, &passing, &all_on).gates;
        assert_eq!(gate.loosenings(&all_on, &all_off).len(), reports.len());
        assert!(gate.loosenings(&all_on, &all_on).is_empty());
        assert!(gate.loosenings(&all_off, &all_on).is_empty());
    }
}
