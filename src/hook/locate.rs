//! Which project a hook is called for, and which of its checkouts the agent works in.

use camino::Utf8PathBuf;

use super::payload::Payload;
use crate::agents::AgentClient;
use crate::loops::{LoopState, Ownership};
use crate::model::Error;
use crate::project::{self, Context};
use crate::runtime::LoopManager;
use crate::store;
use crate::sys::{self, git};

pub struct Location {
    /// The project that keeps the conversation's loop, or would keep a new one.
    pub cx: Context,
    /// That project's folder in the checkout that the agent is in, if the client says where that is.
    pub agent_root: Option<Utf8PathBuf>,
}

pub async fn locate(
    start: &Context,
    payload: &Payload,
    client: Option<&dyn AgentClient>,
) -> Result<Location, Error> {
    let project_dir = client.and_then(|client| start.env.path(client.project_dir_variable()?));
    let named = payload.cwd.iter().chain(&payload.workspace_roots).chain(&project_dir);
    let mut dirs: Vec<_> = named.filter_map(|dir| dir.canonicalize_utf8().ok()).collect();
    dirs.push(start.root.clone());
    dirs.dedup();
    // An agent that has changed into a submodule is still at work on the project around it.
    if let Some(checkout) = git::Checkout::of(&dirs[0])
        && checkout.git_dir.iter().any(|name| name == "modules")
    {
        dirs.extend(checkout.top.parent().map(Utf8PathBuf::from));
    }
    let mut projects = Vec::new();
    for dir in &dirs {
        let cx = project::find(&start.at(dir)).await;
        cx.screen().await?;
        projects.push(cx);
    }

    let cwd = payload.cwd.as_ref().and_then(|dir| dir.canonicalize_utf8().ok());
    let agent_root_of = |cx: &Context| git::counterpart(&cx.root, cwd.as_ref()?);
    let is_other_checkout = |cx: &Context| agent_root_of(cx).is_some_and(|root| root != cx.root);
    let named_count = projects.len();
    if let Some(main) = git::in_main_checkout(&projects[0].root) {
        let main = start.at(&main);
        main.screen().await?;
        projects.push(main);
    }
    if projects.iter().any(is_other_checkout) {
        for (index, cx) in projects.iter().enumerate() {
            if has_loop_to_move(cx, payload.conversation(), index < named_count)? {
                return Ok(Location { agent_root: agent_root_of(cx), cx: cx.main() });
            }
        }
    }

    // An agent that has changed into another folder is still in its loop. Another checkout of the
    // same repository is not that, since its files are not the ones that the agent edits.
    let is_fit = |cx: &Context| store::exists(&cx.root) && !is_other_checkout(cx);
    let cx = projects.swap_remove(projects.iter().take(named_count).position(is_fit).unwrap_or(0));
    Ok(Location { agent_root: agent_root_of(&cx), cx })
}

/// A loop that no conversation has yet counts only in a project that the client names.
fn has_loop_to_move(
    cx: &Context,
    conversation: Option<&str>,
    is_named: bool,
) -> Result<bool, Error> {
    let is_this_conversations = |state: &LoopState| match conversation
        .map(|own| state.ownership(own, sys::now()))
    {
        Some(Ownership::Own) => true,
        Some(Ownership::Open) | None => is_named && state.is_active() && state.driver().is_none(),
        Some(Ownership::Lapsed | Ownership::Foreign) => false,
    };
    if store::worktree_at(&cx.root).is_some_and(|worktree| !worktree.is_adopted) {
        return Ok(false);
    }
    let found = LoopManager::with_existing(cx, None, |manager| {
        // With `--always`, the loop starts at the end of a turn that began in this checkout.
        let has_begun_turn =
            conversation.is_some_and(|own| manager.store.turn_start(own).is_some());
        Ok(has_begun_turn || manager.store.live().iter().any(is_this_conversations))
    })?;
    Ok(found == Some(true))
}
