//! One measurement and its verdict, with no round played.

use super::approvals;
use crate::config::{self, ConfigFile, GateFlags, Settings};
use crate::gates::{self, Baselines, Depth, MeasureRequest, Measurer};
use crate::loops::LoopState;
use crate::model::{Base, Error, Measurement, Policy, TestRun, TestStatus, Verdict};
use crate::project::Context;
use crate::runtime::{self, LoopManager};
use crate::store::Objects;
use crate::sys::fs::Scratch;
use crate::sys::secrets;

pub struct Checked {
    pub verdict: Verdict,
    runs: Vec<TestRun>,
}

impl Checked {
    fn of(mut measurement: Measurement, policy: &Policy) -> Self {
        let verdict = gates::verdict(&mut measurement, policy);
        let runs = measurement.tests.into_iter().flat_map(|reading| reading.outcome).collect();
        Self { verdict, runs }
    }

    /// Every test, by a name that holds no secret.
    pub fn tests(&self) -> Vec<(String, TestStatus)> {
        let mut tests = Vec::new();
        for case in self.runs.iter().flat_map(|run| &run.cases) {
            let mut id = case.id.to_string();
            secrets::redact(&mut id);
            tests.push((id, case.status));
        }
        tests
    }
}

/// The merge base with the revision that the user named.
pub async fn find_base(cx: &Context, name: &str) -> Result<Base, Error> {
    Ok(Base { name: name.to_owned(), commit: cx.git().merge_base(name).await? })
}

/// The policy and the tool settings of `request` are filled in here.
pub async fn check(
    cx: &Context,
    measurer: &dyn Measurer,
    flags: &GateFlags,
    mut request: MeasureRequest,
) -> Result<Checked, Error> {
    if let Some(state) = loop_of_calling_agent(cx, flags)? {
        return check_loop(cx, measurer, state, flags, request).await;
    }
    let mut base = match &flags.since {
        Some(base) => Some(base.clone()),
        None if flags.wants_integrity() => Some(find_base(cx, "HEAD").await?),
        None => None,
    };
    let settings = match &base {
        Some(base) if flags.wants_integrity() && cx.config_file.is_none() => {
            settings_at(cx, base).await?
        }
        _ => cx.settings()?,
    };
    for warning in settings.warnings {
        cx.note(warning);
    }
    request.policy = flags.apply(settings.policy)?;
    request.tool_settings = settings.tool_settings;
    if base.is_none() && request.policy.mutation {
        base = find_base(cx, "HEAD").await.ok();
    }
    let mut measurement = measurer.measure(cx, &request).await?;
    if let Some(base) = base {
        // `check` leaves nothing in the project, so the base's files are stored outside it.
        let scratch = Scratch::new()?;
        let objects = Objects::outside(&cx.root, &scratch);
        let snapshot =
            gates::snapshot_commit(cx, &base.commit, &request.tool_settings, &objects).await?;
        let before = objects.listing(snapshot)?;
        let signed =
            approvals::read(cx, &objects, &before, &measurement.tree, &settings.approvers).await;
        request.policy.approved.extend(signed);
        let mut baselines = Baselines {
            base: Some(snapshot),
            baseline: Some(snapshot),
            started: None,
            results: None,
        };
        gates::compare(cx, &request, &objects, &mut baselines, Depth::Thorough, &mut measurement)
            .await?;
    } else {
        compare_with_head(cx, &request, &mut measurement).await?;
    }
    let mut checked = Checked::of(measurement, &request.policy);
    checked.verdict.notes.extend(note_on_staged_text(cx).await);
    Ok(checked)
}

/// In a git hook, what is about to be committed may not be what is on the disk.
async fn note_on_staged_text(cx: &Context) -> Option<String> {
    cx.env.var("GIT_INDEX_FILE")?;
    let files = cx.git().partly_staged_files().await;
    if files.is_empty() {
        return None;
    }
    Some(format!(
        "The staged text of {} differs from the files, and was not checked. Stage or stash the rest to check what is committed.",
        crate::text::list(files, 5)
    ))
}

/// With no other baseline, what is new is what has not been committed.
async fn compare_with_head(
    cx: &Context,
    request: &MeasureRequest,
    measurement: &mut Measurement,
) -> Result<(), Error> {
    if !gates::needs_baseline(measurement, &request.policy) {
        return Ok(());
    }
    let git = cx.git();
    let Some(commit) = git.head().await else { return Ok(()) };
    if git.changed_files().await.is_none_or(|changed| changed.is_empty()) {
        return Ok(());
    }
    let scratch = Scratch::new()?;
    let objects = Objects::outside(&cx.root, &scratch);
    let snapshot = gates::snapshot_commit(cx, &commit, &request.tool_settings, &objects).await?;
    let mut baselines =
        Baselines { base: None, baseline: Some(snapshot), started: None, results: None };
    gates::compare(cx, request, &objects, &mut baselines, Depth::Thorough, measurement).await
}

/// If a loop's agent is asking, the loop whose gates it is checked against.
fn loop_of_calling_agent(cx: &Context, flags: &GateFlags) -> Result<Option<LoopState>, Error> {
    let inherited = cx.inherited();
    if !inherited.is_agent {
        return Ok(None);
    }
    // Either flag could run a command that the agent's client has not permitted.
    if inherited.is_restricted && (!flags.completion.is_empty() || cx.config_file.is_some()) {
        return Err(Error::for_people("--completion or --config"));
    }
    // Opening the store takes a lock in it.
    if inherited.is_sandboxed {
        return Ok(None);
    }
    let current = LoopManager::with(cx, |manager| manager.current(None))?;
    Ok(current.filter(|state| !state.spec.task.is_ungated && flags.since.is_none()))
}

/// Finds what the loop's next round would find, and stores nothing.
pub async fn check_loop(
    cx: &Context,
    measurer: &dyn Measurer,
    mut state: LoopState,
    flags: &GateFlags,
    asked: MeasureRequest,
) -> Result<Checked, Error> {
    state.spec.policy = flags.apply(state.spec.policy)?;
    let request = MeasureRequest {
        supplied: asked.supplied,
        is_cold: asked.is_cold,
        ..runtime::request_for_round(cx, &state)
    };
    let mut measurement = measurer.measure(cx, &request).await?;
    runtime::compare_with_baselines(cx, &mut state, &request, &mut measurement, Depth::Thorough)
        .await?;
    Ok(Checked::of(measurement, &request.policy))
}

/// The configuration as the base has it, so that a change cannot loosen the gates that judge it.
async fn settings_at(cx: &Context, base: &Base) -> Result<Settings, Error> {
    let mut files = Vec::new();
    for name in config::sources() {
        if let Some(text) = cx.git().show(&base.commit, name).await {
            files.push(ConfigFile { name: name.into(), text });
        }
    }
    Settings::read(&files)
}
