//! The post-edit hook: reports the findings in the files that the agent has just edited.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::{Call, Reply};

use crate::app::{self, FileDiagnostics};
use crate::daemon::{DaemonMeasurer, Start};
use crate::loops::{LoopState, Ownership};
use crate::model::{Error, Finding, Hash, ToolSettings};
use crate::runtime::LoopManager;
use crate::sys::{self, fs};
use crate::{render, text};

pub async fn post_edit(call: &Call) -> Result<Reply, Error> {
    let Call { cx, payload, options, .. } = call;
    let own_loop =
        LoopManager::with_existing(cx, None, |manager| find_loop(manager, payload.conversation()))?
            .flatten();
    let (tool_settings, known) = own_loop.unzip();
    let known = known.unwrap_or_default();
    if cx.env.flag("MOAI_DISABLE_LSP_DIAGNOSTIC") == Some(true)
        || (options.client.is_some() && !options.always && tool_settings.is_none())
    {
        return Ok(Reply::Silence);
    }
    if payload.is_garbled {
        return Ok(Reply::unverified("the hook's input is not whole JSON"));
    }
    let settings = cx.settings()?;
    let home = cx;
    let cx = &call.at_agent();
    let files = edited(call, &cx.root);
    let Some(wanted) = settings
        .edit_hook
        .filter(|hook| !files.is_empty() && hook.is_for(payload.tool_name.as_deref()))
    else {
        return Ok(Reply::Silence);
    };
    home.require_trust()?;
    let measurer = DaemonMeasurer::new(Start::IfNeeded);
    let tool_settings = tool_settings.unwrap_or(settings.tool_settings);
    let FileDiagnostics { mut verdict, unchecked_code, .. } =
        app::diagnose(cx, &measurer, &files, &settings.policy, tool_settings, wanted.threshold)
            .await?;
    let seen = swap_seen(call, &files, &verdict.findings)
        .unwrap_or_else(|| known.iter().map(Finding::identity).collect());
    if verdict.findings.is_empty() {
        return Ok(match verdict.obstacles().first() {
            Some(obstacle) if !unchecked_code.is_empty() => {
                Reply::unverified(&format!("{obstacle}. {}", obstacle.remedy))
            }
            _ => Reply::Silence,
        });
    }
    verdict.findings.sort_by_key(|finding| seen.contains(&finding.identity()));
    let new = verdict.findings.iter().filter(|finding| !seen.contains(&finding.identity())).count();
    let hook_config = options.client().and_then(|client| client.hook_config());
    let usual = hook_config.map_or("PostToolUse", |config| &config.events.edit);
    Ok(Reply::Findings {
        event: payload.hook_event_name.clone().unwrap_or(usual.into()),
        text: render::after_edit(&verdict, new),
    })
}

/// The tool settings of the loop that this agent works in, and the findings of its last round.
fn find_loop(
    manager: &LoopManager,
    conversation: Option<&str>,
) -> Result<Option<(ToolSettings, Vec<Finding>)>, Error> {
    let is_own = |state: &&LoopState| {
        if manager.inherited.is_agent {
            return manager.inherited.loop_id.as_ref() == Some(&state.id);
        }
        conversation.is_none_or(|own| state.ownership(own, sys::now()) != Ownership::Foreign)
    };
    let Some(state) = manager.store.live().iter().filter(|state| state.is_active()).rfind(is_own)
    else {
        return Ok(None);
    };
    let round = manager.store.round(&state.id, state.progress.rounds)?;
    Ok(Some((
        state.spec.tool_settings.clone(),
        round.map(|round| round.verdict.findings).unwrap_or_default(),
    )))
}

/// The edited files that exist inside the project, by path from its root.
fn edited(call: &Call, root: &Utf8PathBuf) -> BTreeSet<Utf8PathBuf> {
    let base = call.payload.cwd.as_ref().filter(|dir| dir.is_dir()).unwrap_or(root);
    let real = call
        .payload
        .edited_files()
        .into_iter()
        .filter_map(|path| text::normalize_path(&base.join(path)).canonicalize_utf8().ok());
    real.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned())).collect()
}

/// Notes what these files have now, and returns what they had after their last edit.
fn swap_seen(
    call: &Call,
    files: &BTreeSet<Utf8PathBuf>,
    findings: &[Finding],
) -> Option<BTreeSet<Hash>> {
    let file = call
        .cx
        .cache_dir()
        .ok()?
        .join("seen")
        .join(Hash::of_parts(files.iter().map(|path| path.as_str())).to_string());
    let before = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    _ = fs::write_atomic(
        &file,
        &serde_json::to_vec(&findings.iter().map(Finding::identity).collect::<Vec<_>>()).ok()?,
    );
    before
}
