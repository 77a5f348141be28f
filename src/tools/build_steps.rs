//! Runs what a project's checks depend on: a framework's generator of types, or the build of the
//! members that others import.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::languages::{BuildStep, Target};
use crate::model::{
    Diagnostics, FaultKind, Finding, Hash, Means, Measured, Measurement, OwnCheck, Policy,
    Progress, Reading, RunFault, TestRun, Tree,
};
use crate::text;

/// The steps that have succeeded, each with the digest of its inputs at the time.
#[derive(Default)]
pub struct BuildSteps {
    done: RefCell<BTreeMap<String, Hash>>,
}

pub struct FailedStep {
    name: String,
    /// It is an obstacle if the step could not be run at all.
    fault: Measured<RunFault>,
}

impl BuildSteps {
    /// Returns whether any step had to run.
    pub async fn run(&self, target: Target<'_>) -> Result<bool, FailedStep> {
        let mut has_run = false;
        for step in target.toolchain.build_steps(target) {
            if self.done.borrow().get(&step.name) == Some(&step.inputs)
                && step.output.as_ref().is_none_or(|path| path.exists())
            {
                continue;
            }
            if has_committed_output(target, &step).await {
                continue;
            }
            has_run = true;
            target.cx.report(Progress::Started { task: step.name.clone() });
            let outcome = step.command.stream(|_| {}).await;
            let result = outcome.as_ref().map_or("unknown".into(), |output| output.ending());
            target.cx.report(Progress::Finished { task: step.name.clone(), result });
            let fault = match outcome {
                Ok(output) if output.success() => {
                    self.done.borrow_mut().insert(step.name, step.inputs);
                    continue;
                }
                // The project's own checks do without this step too.
                _ if !step.is_required => continue,
                Ok(output) => Ok(RunFault {
                    kind: FaultKind::Build,
                    rerun: Some(step.rerun),
                    ..RunFault::new(format!("`{}` {}", step.name, output.ending()), &output.tail)
                }),
                Err(error) => Err(error.into()),
            };
            return Err(FailedStep { name: step.name, fault });
        }
        Ok(has_run)
    }
}

/// Output that is committed is the project's own, and a check must not rewrite it.
async fn has_committed_output(target: Target<'_>, step: &BuildStep) -> bool {
    match &step.output {
        Some(output) => target.cx.git().tracks(output.as_str()).await,
        None => false,
    }
}

/// The steps that are left to the user, so that the report can name them.
pub async fn not_run(target: Target<'_>) -> Vec<OwnCheck> {
    let mut found = Vec::new();
    for step in target.toolchain.build_steps(target) {
        if has_committed_output(target, &step).await {
            let means = Means::NotRun {
                reason: "git tracks its output, which may be out of date".into(),
                remedy: format!("Run `{}` after each change to its source.", step.rerun),
            };
            let origin = format!("the settings of {}", target.package);
            found.push(OwnCheck { name: step.name, origin, command: Some(step.rerun), means });
        }
    }
    found
}

/// After a failed build, checkers and tests would only see what an earlier one left behind.
pub fn failed(tree: Rc<Tree>, policy: &Policy, step: FailedStep) -> Measurement {
    let mut measurement = Measurement { tree, ..Measurement::default() };
    let fault = match step.fault {
        Ok(fault) => fault,
        Err(obstacle) => return Measurement { invalidated: Some(obstacle), ..measurement },
    };
    if policy.needs_diagnostics() {
        let finding = Finding {
            code: Some("build-script".into()),
            output: text::non_empty(&fault.output),
            rerun: fault.rerun.clone(),
            ..Finding::error(&step.name, &fault.message)
        };
        let checked = measurement.tree.files.keys().cloned().collect();
        let found = Diagnostics {
            findings: vec![finding],
            checked,
            has_stopped_early: true,
            ..Diagnostics::default()
        };
        measurement.diagnostics.push(Reading::whole(&step.name, Ok(found)));
    }
    if policy.needs_test_run() {
        let run = TestRun { fault: Some(fault), ..TestRun::default() };
        measurement.tests.push(Reading::whole(&step.name, Ok(run)));
    }
    let obstacle = crate::model::Unavailable::needs_whole_run();
    measurement.coverage.push(Reading::whole(&step.name, Err(obstacle.clone())));
    for gate in &policy.commands {
        let waiting = crate::model::Unavailable::new(
            format!("the {} gate needs the build", gate.name),
            "Repair the build first.",
        );
        measurement.commands.push(Reading::whole(&gate.name, Err(waiting)));
    }
    measurement
}
