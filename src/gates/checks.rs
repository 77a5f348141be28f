//! The `checks` gate: the project's own linters and scripts are content. It also accounts for
//! every other check that the project has written down.

use std::collections::BTreeMap;

use async_trait::async_trait;

use super::evidence::{Evidence, deferred, off, with_action};
use super::gate::{Gate, Stage, turned_off};
use super::request::Probe;
use crate::config::catalog::Advice;
use crate::model::{
    CheckReport, Finding, GateReport, Means, Measurement, OwnCheck, Policy, Severity, Standing,
    Status, Verdict, gate_names,
};
use crate::text;
use crate::tools::check_command::CheckOutcome;
use crate::tools::{build_steps, check_command, own_checks};

pub struct ChecksGate;

#[async_trait(?Send)]
impl Gate for ChecksGate {
    fn stage(&self) -> Stage {
        Stage::Static
    }

    async fn collect(&self, probe: Probe<'_>, measurement: &mut Measurement) {
        if !probe.checkers.file_scope.is_whole() {
            return;
        }
        for target in probe.targets() {
            for (mut check, invocation) in own_checks::find(target) {
                if let Some(invocation) = invocation
                    && check.means == Means::Command
                    && probe.request.policy.runs_checks()
                {
                    match check_command::run(probe.checkers, target, &check, invocation).await {
                        CheckOutcome::Ran(reading) => measurement.check_runs.push(reading),
                        CheckOutcome::Lacks(program) => {
                            check.means = own_checks::lacks_program(target, invocation, &program)
                        }
                    }
                }
                measurement.own_checks.push(check);
            }
            measurement.own_checks.extend(build_steps::not_run(target).await);
        }
    }

    fn judge(&self, measurement: &Measurement, policy: &Policy, verdict: &mut Verdict) {
        let name = policy.checks_gate();
        let failures = failures(measurement, policy, verdict);
        let reports = measurement
            .own_checks
            .iter()
            .map(|check| report(check, measurement, policy, verdict, &failures));
        verdict.checks = reports.collect();

        let has_linter = |check: &OwnCheck| matches!(&check.means, Means::Checker(tool) if own_checks::is_linter(tool));
        let has_lint = measurement.findings().any(|finding| finding.standing == Standing::Lint);
        let is_found = has_lint
            || !measurement.check_runs.is_empty()
            || measurement.own_checks.iter().any(has_linter);
        if !policy.runs_checks() {
            verdict.gates.push(off(name));
            return;
        }
        if measurement.has_partial_checks && failures.is_empty() {
            verdict.gates.push(deferred(name));
            return;
        }
        if !is_found {
            verdict
                .gates
                .push(GateReport { detail: GateReport::NOTHING_TO_RUN.into(), ..off(name) });
            return;
        }
        let linters =
            measurement.diagnostics.iter().filter(|reading| own_checks::is_linter(&reading.tool));
        let mut readings = Vec::from_iter(linters.chain(&measurement.check_runs));
        if readings.is_empty() {
            readings.extend(&measurement.diagnostics);
        }
        let evidence = Evidence::of(readings, measurement);
        let detail = text::count(failures.len(), "finding");
        verdict.gates.push(evidence.report(name, true, !failures.is_empty(), detail));
        verdict.tools.extend(evidence.tools());
        verdict.excused.extend(excused(measurement, policy));
        for finding in failures {
            // The `warnings` gate has listed a built-in linter's findings already.
            let is_listed = policy.warnings && own_checks::is_linter(&finding.source);
            if !is_listed {
                verdict.findings.push(with_action(
                    name,
                    Finding { severity: Severity::Error, ..finding.clone() },
                ));
            }
        }
    }

    fn loosenings(&self, old: &Policy, new: &Policy) -> Vec<String> {
        let (Some(was), Some(is)) = (old.own_checks, new.own_checks) else { return Vec::new() };
        let mut found = turned_off(old.checks_gate(), was.is_on, is.is_on);
        let counts_less = (was.counts_old_findings && !is.counts_old_findings)
            || (is.spares_lint && !was.spares_lint);
        if was.is_on && is.is_on && counts_less {
            found.push(format!("counts fewer findings in the {} gate", old.checks_gate()));
        }
        found
    }
}

/// The findings that fail the gate, less those that the `errors` gate has listed in other words.
fn failures<'a>(
    measurement: &'a Measurement,
    policy: &Policy,
    verdict: &Verdict,
) -> Vec<&'a Finding> {
    let is_listed = |finding: &Finding| {
        let kind = Advice::kind_of(finding);
        kind.is_some()
            && policy.errors
            && verdict.findings.iter().any(|error| {
                error.gate == gate_names::ERRORS
                    && (&error.path, error.line) == (&finding.path, finding.line)
                    && Advice::kind_of(error) == kind
            })
    };
    let of_commands = measurement
        .check_runs
        .iter()
        .flat_map(|reading| &reading.outcome)
        .flat_map(|found| &found.findings);
    let of_scripts = of_commands.filter(|finding| finding.standing == Standing::Firm);
    let of_linters = measurement.findings().filter(|finding| policy.fails_lint(finding));
    of_scripts.chain(of_linters).filter(|finding| !is_listed(finding)).collect()
}

/// A sentence on the findings that make a linter fail and do not count.
fn excused(measurement: &Measurement, policy: &Policy) -> Option<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for finding in measurement.findings() {
        let is_counted_as_warning = policy.warnings && finding.severity == Severity::Warning;
        let is_counted = is_counted_as_warning || policy.fails_lint(finding);
        if finding.standing == Standing::Lint && !is_counted {
            *counts.entry(&finding.source).or_default() += 1;
        }
    }
    if counts.is_empty() {
        return None;
    }
    let counts = text::list(
        counts.iter().map(|(tool, count)| format!("{} of {tool}", text::count(count, "finding"))),
        5,
    );
    Some(if policy.own_checks.is_some_and(|rules| rules.spares_lint) {
        format!("Not counted, since `zero_warnings` is false: {counts}")
    } else {
        format!("Not counted, as older than this work: {counts}")
    })
}

fn report(
    check: &OwnCheck,
    measurement: &Measurement,
    policy: &Policy,
    verdict: &Verdict,
    failures: &[&Finding],
) -> CheckReport {
    let of_gate = |name: &str| {
        let status = verdict.gate(name).map_or(Status::Off, |gate| gate.status);
        (status, format!("the {name} gate runs it"))
    };
    let runs_it = |command: &str| check.command.as_ref().is_some_and(|own| includes(command, own));
    let (status, reason) = match &check.means {
        Means::Tests => of_gate(gate_names::TESTS),
        Means::Checker(tool) => of_tool(tool, measurement, policy, failures),
        Means::Command => of_tool(&check.name, measurement, policy, failures),
        Means::NotRun { reason, remedy } => {
            match policy.commands.iter().find(|gate| runs_it(&gate.command)) {
                Some(gate) => of_gate(&gate.name),
                None => (Status::Off, format!("{}{reason}. {remedy}", CheckReport::NOT_RUN)),
            }
        }
    };
    CheckReport { name: check.name.clone(), origin: check.origin.clone(), status, reason }
}

/// Whether `line` has the whole of `command` in it. `make test-docs` does not include `make test`.
fn includes(line: &str, command: &str) -> bool {
    let continues_name = |next: char| next.is_alphanumeric() || "-_:./".contains(next);
    line.split(command).skip(1).any(|rest| !rest.starts_with(continues_name))
}

fn of_tool(
    tool: &str,
    measurement: &Measurement,
    policy: &Policy,
    failures: &[&Finding],
) -> (Status, String) {
    let readings: Vec<_> =
        measurement.checker_readings().filter(|reading| reading.tool == tool).collect();
    let findings: Vec<_> = readings
        .iter()
        .flat_map(|reading| &reading.outcome)
        .flat_map(|found| &found.findings)
        .collect();
    let counts = |finding: &Finding| {
        policy.is_error(finding) || policy.fails_lint(finding) || failures.contains(&finding)
    };
    let counted = findings.iter().filter(|finding| counts(finding)).count();
    let old = findings
        .iter()
        .filter(|finding| matches!(finding.standing, Standing::Lint | Standing::ErrorIfNew))
        .count();
    if counted > 0 {
        (Status::Fail, text::count(counted, "finding"))
    } else if let Some(obstacle) =
        readings.iter().find_map(|reading| reading.outcome.as_ref().err())
    {
        (Status::Unknown, format!("{obstacle}. {}", obstacle.remedy))
    } else if readings.is_empty() {
        (Status::Off, "its gate is off".into())
    } else if old > 0 {
        (Status::Pass, format!("{} not counted", text::count(old, "finding")))
    } else {
        (Status::Pass, "no findings".into())
    }
}
