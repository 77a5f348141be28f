//! The JSON reports. Their fields are a contract, so they are spelled out here and not derived
//! from the model.

use serde_json::{Value, json};

use super::{Audience, LoopView};
use crate::loops::{Driver, LoopState, Plan, Spent, TaskStatus};
use crate::model::{CheckReport, Error, Finding, Verdict};

const SCHEMA: u32 = 1;

/// GitHub's runner would act on `##[` anywhere in a line.
pub fn text(report: &Value) -> String {
    format!("{report:#}\n").replace("##[", r"##\u005b")
}

pub fn error(error: &Error) -> Value {
    json!({"schema": SCHEMA, "error": {"kind": error.kind.name(), "cause": error.cause, "remedy": error.remedy}})
}

pub fn check(verdict: &Verdict) -> Value {
    let gates = verdict.gates.iter().map(|gate| {
        let mut entry = json!({"name": gate.name, "status": gate.status, "detail": gate.detail});
        if !gate.obstacles.is_empty() {
            entry["obstacles"] = json!(gate.obstacles);
        }
        entry
    });
    let coverage = verdict.coverage.map(|totals| json!({"covered": totals.covered, "total": totals.total, "percent": totals.percent()}));
    json!({
        "schema": SCHEMA,
        "verdict": verdict.status(),
        "gates": gates.collect::<Value>(),
        "errors": verdict.errors,
        "warnings": verdict.warnings,
        "tests": verdict.tests,
        "coverage": coverage,
        "findings": verdict.findings.iter().map(finding).collect::<Value>(),
        "tools": verdict.tools,
        "unchecked": verdict.unchecked,
        "notes": verdict.notes,
        "excused": verdict.excused,
        "findings_left_out": verdict.left_out,
        "checks": verdict.checks.iter().map(own_check).collect::<Value>(),
        "advice": verdict.advice,
    })
}

fn own_check(check: &CheckReport) -> Value {
    json!({"name": check.name, "origin": check.origin, "status": check.status, "reason": check.reason})
}

fn finding(finding: &Finding) -> Value {
    let mut entry = json!({
        "gate": finding.gate,
        "severity": finding.severity,
        "source": finding.source,
        "code": finding.code,
        "path": finding.path,
        "line": finding.line,
        "column": finding.column,
        "message": finding.message,
        "action": finding.action,
    });
    for (name, value) in
        [("test", &finding.test), ("output", &finding.output), ("rerun", &finding.rerun)]
    {
        if let Some(value) = value {
            entry[name] = json!(value);
        }
    }
    entry
}

fn agent(driver: &Driver) -> Value {
    let Spent { seconds, turns, unmetered, usage, .. } = driver.spent;
    json!({
        "backend": driver.backend.name,
        "hat": driver.queue.hat_turn.hat,
        "turns": turns,
        "turns_without_usage": unmetered,
        "seconds": seconds.round() as u64,
        "input_tokens": usage.map(|usage| usage.input_tokens),
        "output_tokens": usage.map(|usage| usage.output_tokens),
        "cost_usd": usage.and_then(|usage| usage.cost_usd),
        "events_file": driver.events_file.as_ref().map(|(file, _)| file),
        "unverified_claims": driver.queue.unverified,
    })
}

pub fn plan(plan: &Plan) -> Value {
    let tasks = plan.tasks.iter().map(|task| {
        let (status, reason) = match &task.status {
            TaskStatus::Open => ("open", None),
            TaskStatus::Optional => ("optional", None),
            TaskStatus::Done => ("done", None),
            TaskStatus::Parked(why) => ("parked", Some(why)),
        };
        json!({
            "title": task.title,
            "status": status,
            "reason": reason,
            "check": task.details.check,
            "question": task.question,
            "rounds": task.effort.rounds,
            "seconds": task.effort.seconds.round() as u64,
            "cost_usd": task.effort.cost_usd,
            "commit": task.effort.commit,
        })
    });
    json!({"file": plan.file, "current": plan.current().map(|task| &task.title), "tasks": tasks.collect::<Value>()})
}

/// The report of the latest round, with a `loop` member.
pub fn round(view: Option<LoopView>) -> Value {
    let round = view.and_then(|view| view.round);
    let mut report = check(round.map_or(&Verdict::default(), |round| &round.verdict));
    report["loop"] = view.map_or(Value::Null, |view| {
        let mut entry = summary(view.state);
        entry["fixes"] = json!(round.map(|round| &round.fixes));
        entry["report"] = json!(round.map(|_| view.report_path));
        entry["guidance"] = super::round(view, Audience::Agent).into();
        entry
    });
    report
}

pub fn summary(state: &LoopState) -> Value {
    json!({
        "id": state.id,
        "unchanged": state.progress.unchanged,
        "question": state.progress.mailbox.question,
        "pull_request": state.progress.pull_request.as_ref().and_then(|own| own.address.as_ref()),
        "status": state.status(),
        "active": state.is_active(),
        "prompt": state.spec.task.prompt,
        "completion_promise": state.spec.task.promise,
        "iteration": state.progress.iteration,
        "max_iterations": state.spec.max_iterations,
        "best_iteration": state.progress.best.as_ref().map(|best| best.iteration),
        "completion_reason": state.reason(),
        "started_at": state.progress.started,
        "updated_at": state.progress.updated,
        "files_modified": state.progress.files_modified,
        "agent": state.driver().map(agent),
        "plan": state.plan.as_ref().map(plan),
        "commits": state.commits.as_ref().map(|commits| &commits.made),
        "worktree": state.spec.worktree.as_ref().map(|own| json!({"path": own.root, "branch": own.branch})),
        "imported": state.spec.imported.as_ref().map(|old| json!({"source": old.source, "completion": old.criterion, "history": old.history})),
    })
}
