//! Plans the files that wire a client to moai-loop, and writes them.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use crate::config::hook_config::{HookConfig, Hooks};
use crate::model::Error;
use crate::project::Context;
use crate::sys::{self, fs};
use crate::{agents, text};

const SIGNATURE: &str = "<!-- Written by moai-loop.";
const SKILL: (&str, &str) =
    (".agents/skills/moai-loop/SKILL.md", include_str!("../../config/skill.md"));
const EXCLUDED_BY: &str = "# moai-loop";

pub struct Installation<'a> {
    /// A client's name, or `skill`.
    pub target: &'a str,
    pub action: InstallAction,
    /// Whether it is for the team's settings, and not the user's own.
    pub shared: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InstallAction {
    Install,
    /// Also gates the turns outside a loop.
    InstallAlways,
    Uninstall,
}

/// A file before and after the change. `None` means that it does not exist.
pub struct Rewrite {
    pub path: Utf8PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Default)]
pub struct FileChanges {
    pub rewrites: Vec<Rewrite>,
    pub notes: Vec<String>,
}

pub async fn plan(cx: &Context, installation: &Installation<'_>) -> Result<FileChanges, Error> {
    let is_wanted = installation.action != InstallAction::Uninstall;
    let mut changes = FileChanges::default();
    // The files that hold only what moai-loop wrote for this user.
    let mut own_files = Vec::new();
    let client = agents::client(installation.target);
    if let Some(hook_config) = client.and_then(|client| client.hook_config()) {
        let settings_file = plan_hooks(cx, installation, hook_config, &mut changes).await?;
        let team_file = &hook_config.shared;
        if settings_file != team_file
            && read(cx, team_file)?.is_some_and(|text| text.contains("moai-loop hook stop"))
        {
            if is_wanted {
                return Err(Error::usage(
                    format!("{team_file} has moai-loop's hooks already"),
                    "Change them with --shared",
                ));
            }
            changes
                .notes
                .push(format!("{team_file} still has the team's hooks; --shared takes them out."));
            changes.rewrites.retain(|rewrite| rewrite.before != rewrite.after);
            return Ok(changes);
        }
        own_files.push(settings_file);
    }

    let files = client.map_or(&[SKILL][..], |client| client.extra_files());
    for (path, content) in files {
        let before = read(cx, path)?;
        if before.as_ref().is_some_and(|text| !text.contains(SIGNATURE)) {
            changes.notes.push(format!("{path} is not moai-loop's, and was left as it is."));
        } else if installation.shared || !cx.git().tracks(path).await {
            let after = is_wanted.then(|| (*content).to_owned());
            changes.rewrites.push(Rewrite { path: path.into(), before, after });
            own_files.push(path);
        }
    }
    changes.rewrites.extend(exclusions(cx, &own_files, is_wanted && !installation.shared).await?);
    changes.rewrites.retain(|rewrite| rewrite.before != rewrite.after);
    Ok(changes)
}

/// Plans the change to the client's settings, and returns the file that the hooks belong in.
async fn plan_hooks<'a>(
    cx: &Context,
    installation: &Installation<'_>,
    hook_config: &'a HookConfig,
    changes: &mut FileChanges,
) -> Result<&'a str, Error> {
    let Installation { target, action, shared } = *installation;
    let is_wanted = action != InstallAction::Uninstall;
    let chosen = match &hook_config.personal {
        Some(personal) if !shared => personal,
        _ => &hook_config.shared,
    };
    if is_wanted && !shared && cx.git().tracks(chosen).await {
        return Err(Error::usage(
            format!("{chosen} is in git, so it is the team's"),
            "Add --shared to change it",
        ));
    }
    let own_path = sys::own_path()?;
    let program = if shared { "moai-loop".into() } else { text::shell_word(own_path.as_str()) };
    let hooks =
        Hooks { program: &program, client: target, always: action == InstallAction::InstallAlways };
    // Hooks in both files would play each round twice, so --shared takes the personal ones out.
    if shared && let Some(personal) = &hook_config.personal {
        changes.rewrites.push(rewrite_settings(cx, hook_config, personal, None)?);
    }
    changes.rewrites.push(rewrite_settings(cx, hook_config, chosen, is_wanted.then_some(&hooks))?);
    Ok(chosen)
}

fn rewrite_settings(
    cx: &Context,
    hook_config: &HookConfig,
    path: &str,
    hooks: Option<&Hooks>,
) -> Result<Rewrite, Error> {
    let refuse = |why: String| {
        Error::configuration(format!("{path} was left as it is, because {why}"), "Repair it first")
    };
    let before = read(cx, path)?;
    let settings: Value = match before.as_deref().map(str::trim) {
        None | Some("") => json!({}),
        Some(text) => serde_json::from_str(text)
            .map_err(|error| refuse(format!("it is not plain JSON: {error}")))?,
    };
    let changed = hook_config.with_hooks(settings.clone(), hooks).map_err(refuse)?;
    let after = if changed == settings {
        before.clone()
    } else if changed == json!({}) && !cx.root.join(path).is_symlink() {
        None
    } else {
        Some(format!("{changed:#}\n"))
    };
    Ok(Rewrite { path: path.into(), before, after })
}

fn read(cx: &Context, path: &str) -> io::Result<Option<String>> {
    fs::if_present(fs::read_text(&cx.root.join(path)))
}

/// Keeps personal files out of `git status`, without touching the project's own `.gitignore`.
async fn exclusions(
    cx: &Context,
    paths: &[&str],
    are_hidden: bool,
) -> Result<Option<Rewrite>, Error> {
    let Some((file, prefix)) = cx.git().personal_ignore_file().await else { return Ok(None) };
    let before = fs::if_present(fs::read_text(&file))?;
    let mut text = before.clone().unwrap_or_default();
    for path in paths {
        let entry = format!("{EXCLUDED_BY}\n/{}\n", globset::escape(&format!("{prefix}{path}")));
        if !are_hidden {
            text = text.replace(&entry, "");
        } else if !text.contains(&entry) {
            text += &format!(
                "{}{entry}",
                if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }
            );
        }
    }
    let after = Some(text).filter(|text| before.is_some() || !text.is_empty());
    Ok(Some(Rewrite {
        path: file.strip_prefix(&cx.root).unwrap_or(&file).to_owned(),
        before,
        after,
    }))
}

pub fn apply(root: &Utf8Path, plan: &FileChanges) -> Result<(), Error> {
    for Rewrite { path, after, .. } in &plan.rewrites {
        let file = root.join(path);
        match after {
            // The write goes through a link, which may lead to a person's dotfiles.
            Some(text) => {
                fs::write_atomic(&file.canonicalize_utf8().unwrap_or(file), text.as_bytes())?
            }
            None => {
                fs_err::remove_file(&file)?;
                _ = file
                    .ancestors()
                    .skip(1)
                    .take_while(|dir| *dir != root)
                    .try_for_each(std::fs::remove_dir);
            }
        }
    }
    Ok(())
}
