//! From files to a measurement.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{EngineError, diagnose};
use crate::lsp::Servers;
use crate::model::{
    CommandGate, CommandRun, Event, Finding, Measurement, Package, Policy, Progress, Reading,
    Subject, TestCounts, Toolchain, Tooling, Tree, Unavailable,
};
use crate::runners::{self, Wanted};
use crate::sys::fs::{self, Attempt, Lock};
use crate::sys::process::Command;
use crate::sys::{env, procfs};
use crate::text::{self, LineIndex};
use crate::{layout, project};

const SNIPPET_WIDTH: usize = 400;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub root: Utf8PathBuf,
    pub policy: Policy,
    pub tooling: Tooling,
    /// For the commands of gates.
    pub vars: BTreeMap<String, String>,
}

pub trait Measurer {
    fn measure(
        &self,
        request: &Request,
        progress: Progress,
    ) -> impl Future<Output = Result<Measurement, EngineError>>;
}

/// Measures in this process, and keeps its servers until it is dropped.
#[derive(Default)]
pub struct Local {
    servers: Servers,
}

impl Measurer for Local {
    /// A measurement is of one state of the files. If they move it is made again, once.
    async fn measure(
        &self,
        request: &Request,
        progress: Progress<'_>,
    ) -> Result<Measurement, EngineError> {
        let _lock = lock(&request.root, progress).await?;
        let scan = || project::scan(&request.root, &request.tooling.exclude);
        let first = self.probe_all(request, scan().await, progress).await;
        let tree = scan().await;
        if tree.work_since(&first.tree).is_empty() {
            return Ok(first);
        }
        progress(Event::Note("Files changed during the measurement, so it is made again.".into()));
        let mut second = self.probe_all(request, tree, progress).await;
        let moved = scan().await.work_since(&second.tree);
        second.void = (!moved.is_empty()).then(|| {
            Unavailable::new(
                format!("{} kept changing during the measurement", text::list(moved, 3)),
                "Stop whatever writes there, or list a generated file under `ralph.exclude`.",
            )
        });
        Ok(second)
    }
}

impl Local {
    async fn probe_all(
        &self,
        request: &Request,
        tree: Tree,
        progress: Progress<'_>,
    ) -> Measurement {
        let Request { policy, tooling, .. } = request;
        let needs_tools = policy.needs_diagnostics() || policy.needs_test_run();
        let packages = if needs_tools { equip(&tree).await } else { Vec::new() };
        let subjects = || {
            packages.iter().map(|(package, toolchain)| Subject {
                tree: &tree,
                package,
                toolchain,
                tooling,
            })
        };
        let mut measurement = Measurement::default();
        let checking = async {
            for subject in subjects().filter(|_| policy.needs_diagnostics()) {
                measurement
                    .diagnostics
                    .extend(diagnose::package(&self.servers, subject, progress).await);
            }
        };
        // One at a time, since tests and commands may share ports and files.
        let running = async {
            for subject in subjects().filter(|_| policy.needs_test_run()) {
                let run =
                    test(subject, Wanted { coverage: policy.coverage.is_some() }, progress).await;
                measurement.coverage.extend(
                    run.coverage.map(|outcome| Reading::new(&run.runner, subject, outcome)),
                );
                measurement.tests.push(Reading::new(&run.runner, subject, run.tests));
            }
            for gate in &policy.commands {
                measurement.commands.push(run_command(request, gate, progress).await);
            }
        };
        tokio::join!(checking, running);
        for diagnostics in
            measurement.diagnostics.iter_mut().filter_map(|reading| reading.outcome.as_mut().ok())
        {
            quote_lines(&tree.root, &mut diagnostics.findings);
        }
        Measurement { tree, ..measurement }
    }
}

/// Each package of the tree, with its tools.
pub async fn equip(tree: &Tree) -> Vec<(Package, Toolchain)> {
    let mut equipped = Vec::new();
    for package in layout::packages(tree) {
        let mut toolchain = project::toolchain(tree, &package).await;
        toolchain.vars.extend([env::measuring_var(&tree.root)]);
        equipped.push((package, toolchain));
    }
    equipped
}

/// Two measurements of one root would share its build folder and its coverage profiles.
async fn lock(root: &Utf8Path, progress: Progress<'_>) -> Result<Lock, EngineError> {
    refuse_reentry(root)?;
    let file = fs::cache_dir(root)?.join("measure.lock");
    match Lock::attempt(&file)? {
        Attempt::Taken(lock) => Ok(lock),
        // A runner such as tox clears the variable that would have told.
        Attempt::Held(Some(holder)) if procfs::is_ancestor(holder) => Err(reentry(root)),
        Attempt::Held(_) => {
            progress(Event::Note("Waiting for another measurement of this project to end.".into()));
            Ok(Lock::wait(&file).await?)
        }
    }
}

pub fn refuse_reentry(root: &Utf8Path) -> Result<(), EngineError> {
    if env::is_inside_measurement_of(root) { Err(reentry(root)) } else { Ok(()) }
}

fn reentry(root: &Utf8Path) -> EngineError {
    EngineError::Usage(format!(
        "this was started by a measurement of {root}, and would measure it again. \
         Take moai-loop out of that project's tests and gate commands"
    ))
}

async fn test(subject: Subject<'_>, wanted: Wanted, progress: Progress<'_>) -> runners::Run {
    let task = subject.task(&format!("{} tests", subject.package.language.name));
    progress(Event::Started { task: task.clone() });
    let run = runners::run(subject, wanted).await;
    let result = match &run.tests {
        Ok(tests) if tests.fault.is_some() => "failed".to_owned(),
        Ok(tests) => TestCounts::of(&tests.cases).to_string(),
        Err(_) => "unknown".to_owned(),
    };
    progress(Event::Finished { task, result });
    run
}

async fn run_command(
    request: &Request,
    gate: &CommandGate,
    progress: Progress<'_>,
) -> Reading<CommandRun> {
    progress(Event::Started { task: gate.name.clone() });
    let (name, roots) = env::measuring_var(&request.root);
    let command = Command::shell(&gate.command, &request.root).vars(&request.vars).var(name, roots);
    let outcome =
        command.timeout(request.tooling.timeout()).stream(|_| {}).await.map_err(Unavailable::from);
    let outcome = outcome.map(|output| CommandRun {
        success: output.success(),
        ending: output.ending(),
        output: text::excerpt(&output.tail),
    });
    let result = outcome.as_ref().map_or("unknown", |run| &run.ending).to_owned();
    progress(Event::Finished { task: gate.name.clone(), result });
    Reading { tool: gate.name.clone(), package: Utf8PathBuf::new(), outcome }
}

/// A completion criterion that is a sentence could never pass, so it is refused before any round.
pub async fn refuse_unknown_commands(
    root: &Utf8Path,
    commands: &[String],
) -> Result<(), EngineError> {
    for command in commands {
        let is_program = |word: &&str| !text::regex!(r"^\w+=").is_match(word);
        let words = shlex::split(command)
            .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
        let program = words.iter().map(String::as_str).find(is_program).unwrap_or_default();
        // Only a plain word can be looked up; the shell makes sense of the rest when it runs.
        let is_plain = text::regex!(r"^[\w./+,:'-]*$").is_match(program);
        let lookup = Command::shell("command -v -- \"$1\"", root).args(["sh", program]);
        if is_plain
            && !lookup.run().await.is_ok_and(|output| output.success() && !program.is_empty())
        {
            return Err(EngineError::Usage(format!(
                "--completion takes a shell command that exits with 0, such as \"npm test\", and `{program}` was not found"
            )));
        }
    }
    Ok(())
}

/// Gives each finding the text of its line.
fn quote_lines(root: &Utf8Path, findings: &mut [Finding]) {
    findings.sort_by(|a, b| a.path.cmp(&b.path));
    for in_one_file in findings.chunk_by_mut(|a, b| a.path == b.path) {
        let Some(text) =
            in_one_file[0].path.as_ref().and_then(|path| fs::read_text(&root.join(path)).ok())
        else {
            continue;
        };
        let index = LineIndex::new(&text);
        for finding in in_one_file {
            let line = finding.line.map(|line| {
                text::plain(&text::clip(index.line(line.saturating_sub(1)), SNIPPET_WIDTH))
            });
            finding.snippet = line.filter(|line| !line.trim().is_empty());
        }
    }
}
