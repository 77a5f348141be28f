//! One measurement and its verdict, with no loop.

use camino::Utf8Path;

use crate::config::{self, ConfigFile, GateFlags, Settings};
use crate::gates::compare::Baseline;
use crate::gates::scratch_copy::{ScratchCopy, snapshot_commit};
use crate::gates::{MeasureRequest, Measurer};
use crate::loops::LoopState;
use crate::model::{Base, Event, Measurement, Policy, Progress, TestStatus, Verdict};
use crate::project::SettingsError;
use crate::runtime::manager::LoopManager;
use crate::runtime::{EngineError, Site, baseline, round};
use crate::store::Objects;
use crate::sys::env::Inherited;
use crate::sys::fs::Scratch;
use crate::sys::git;

pub struct Checked {
    pub verdict: Verdict,
    pub tests: Vec<(String, TestStatus)>,
}

impl Checked {
    fn of(mut measurement: Measurement, policy: &Policy) -> Self {
        let verdict = crate::gates::verdict(&mut measurement, policy);

        let mut tests: Vec<_> =
            measurement.cases().map(|case| (case.id.clone(), case.status)).collect();
        tests.iter_mut().for_each(|(id, _)| crate::gates::clean(id));
        Self { verdict, tests }
    }
}

/// The merge base with the revision that the user named.
pub async fn find_base(root: &Utf8Path, name: &str) -> Result<Base, EngineError> {
    Ok(Base {
        name: name.to_owned(),
        commit: git::merge_base(root, name).await.map_err(EngineError::Usage)?,
    })
}

/// `request` comes without its policy and its tooling.
pub async fn check(
    site: &Site,
    measurer: &impl Measurer,
    flags: &GateFlags,
    mut request: MeasureRequest,
    progress: Progress<'_>,
) -> Result<Checked, EngineError> {
    if let Some(state) = own_loop(site, flags)? {
        return check_loop(site, measurer, state, flags, request, progress).await;
    }
    let wants_integrity = flags.integrity
        || flags.only.iter().any(|gate| gate == crate::model::gate_names::INTEGRITY);
    let base = match (&flags.since, wants_integrity) {
        (Some(base), _) => Some(base.clone()),
        (None, true) => Some(find_base(&site.root, "HEAD").await?),
        (None, false) => None,
    };
    let settings = match base.as_ref().filter(|_| wants_integrity && site.config.is_none()) {
        Some(base) => settings_at(site, base).await?,
        None => site.settings()?,
    };
    settings.warnings.into_iter().for_each(|warning| progress(Event::Note(warning)));
    request.policy = flags.apply(settings.policy).map_err(EngineError::Usage)?;
    request.tool_settings = settings.tool_settings;
    let mut measured = measurer.measure(&request, progress).await?;
    if let Some(base) = base {
        let scratch = Scratch::new()?;
        let current = measured.tree.clone();
        let objects = Objects::outside(&site.root, &scratch);
        let snapshot =
            snapshot_commit(&site.root, &base.commit, &request.tool_settings, &objects).await?;
        let bench = ScratchCopy {
            current: &current,
            objects: &objects,
            request: &request,
            measurer,
            progress,
        };
        if request.policy.since.is_some() {
            measured.comparison.since = Some(bench.since(&base.name, snapshot, &measured).await?);
        }
        if request.policy.integrity {
            bench.integrity(&mut Baseline { snapshot, results: None }, &mut measured, true).await?;
        }
        bench.confirm(&mut measured).await;
    }
    Ok(Checked::of(measured, &request.policy))
}

/// The loop whose agent is asking, if one is.
fn own_loop(site: &Site, flags: &GateFlags) -> Result<Option<LoopState>, EngineError> {
    let inherited = Inherited::read(&site.root);
    if !inherited.is_agent {
        return Ok(None);
    }
    if !flags.allow.is_empty() {
        return Err(EngineError::for_people("--allow"));
    }
    // Either would run a command that the agent's client has not permitted.
    if inherited.is_restricted && (!flags.completion.is_empty() || site.config.is_some()) {
        return Err(EngineError::for_people("--completion or --config"));
    }
    Ok(LoopManager::open(site)?
        .current(None)?
        .filter(|state| !state.spec.task.is_ungated && flags.since.is_none()))
}

/// An agent is told what its loop's next round would find.
pub async fn check_loop(
    site: &Site,
    measurer: &impl Measurer,
    mut state: LoopState,
    flags: &GateFlags,
    asked: MeasureRequest,
    progress: Progress<'_>,
) -> Result<Checked, EngineError> {
    state.spec.policy = flags.apply(state.spec.policy).map_err(EngineError::Usage)?;
    let request = MeasureRequest {
        supplied: asked.supplied,
        is_cold: asked.is_cold,
        ..round::request(site, &state)
    };
    let mut measured = measurer.measure(&request, progress).await?;
    baseline::compare(&mut state, measurer, &request, &mut measured, true, progress).await?;
    Ok(Checked::of(measured, &request.policy))
}

/// The change under review has no say in the gates that judge it, unless the base has none.
async fn settings_at(site: &Site, base: &Base) -> Result<Settings, EngineError> {
    let mut files = Vec::new();
    for name in config::sources() {
        files.extend(
            git::show(&site.root, &base.commit, name)
                .await
                .map(|text| ConfigFile { name: name.into(), text }),
        );
    }
    Ok(Settings::read(&files).map_err(SettingsError::from)?)
}
