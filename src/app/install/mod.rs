//! Plans the files that wire a client to moai-loop.

mod changes;
pub mod clients;
mod program;
mod settings_file;

use serde_json::{Value, json};

pub use self::changes::{FileChanges, Rewrite};
use self::program::Program;
use self::settings_file::SettingsFile;
use crate::config::hook_config::{HookConfig, Hooks};
use crate::model::{Error, Hash};
use crate::project::Context;
use crate::sys::fs;
use crate::{agents, text};

pub const SKILL: &str = "skill";
pub const MCP: &str = "mcp";

const SIGNATURE: &str = " Written by moai-loop.";
const SKILL_FILE: (&str, &str) =
    (".agents/skills/moai-loop/SKILL.md", include_str!("../../../config/skill.md"));
const EXCLUDED_BY: &str = "# moai-loop";

/// Each list of MCP servers, with the folder that shows that its client is in use. The first list is
/// read by several clients, and is always written.
const MCP_LISTS: [(&str, &str); 3] =
    [(".mcp.json", ""), (".kiro/settings/mcp.json", ".kiro"), (".roo/mcp.json", ".roo")];

#[derive(Clone, Copy)]
pub struct Installation<'a> {
    /// A client's name, `skill` or `mcp`.
    pub target: &'a str,
    pub action: InstallAction,
    /// Whether it is for the team's settings, and not the user's own.
    pub shared: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InstallAction {
    /// `always` says whether the turns outside a loop are gated too. `None` keeps the earlier choice.
    Install {
        always: Option<bool>,
    },
    Uninstall,
}

impl Installation<'_> {
    fn is_wanted(self) -> bool {
        self.action != InstallAction::Uninstall
    }
}

pub async fn plan(cx: &Context, installation: Installation<'_>) -> Result<FileChanges, Error> {
    let mut changes = FileChanges::default();
    // The files that hold only what moai-loop wrote for this user.
    let mut own_files = Vec::new();
    let mut whole_files: &[(&str, &str)] = &[];
    if let Some(client) = agents::client(installation.target)
        && let Some(hook_config) = client.hook_config()
    {
        if let Some(settings_file) = plan_hooks(cx, installation, hook_config, &mut changes).await?
        {
            own_files.push(settings_file);
            whole_files = client.extra_files();
        }
    } else if installation.target == MCP {
        for (path, folder) in MCP_LISTS {
            if cx.root.join(folder).is_dir() {
                plan_mcp_server(cx, installation, path, &mut changes).await?;
                own_files.push(path);
            }
        }
    } else {
        whole_files = &[SKILL_FILE];
        if installation.is_wanted() {
            note_if_not_on_path(cx, &mut changes);
        }
    }

    for (path, content) in whole_files {
        let before = fs::if_present(fs::read_text(&cx.root.join(path)))?;
        let is_different = before.as_ref().is_some_and(|text| text.replace('\r', "") != *content);
        if before.as_ref().is_some_and(|text| !text.contains(SIGNATURE)) {
            changes.notes.push(format!("{path} is not moai-loop's, and was left as it is."));
        } else if !installation.is_wanted() && is_different {
            changes.notes.push(format!(
                "{path} was edited or is from another version, and was left as it is."
            ));
        } else if installation.shared || !cx.git().tracks(path).await {
            if is_different && let Some(text) = &before {
                keep_copy(cx, path, text, &mut changes)?;
            }
            let after = installation.is_wanted().then(|| (*content).to_owned());
            changes.rewrites.push(Rewrite { path: path.into(), before, after });
            own_files.push(path);
        }
    }
    let are_hidden = installation.is_wanted() && !installation.shared;
    changes.rewrites.extend(exclusions(cx, &own_files, are_hidden).await?);
    changes.rewrites.retain(|rewrite| rewrite.before != rewrite.after);
    Ok(changes)
}

/// An edit cannot be told from another version's text, so whatever is replaced is kept.
fn keep_copy(cx: &Context, path: &str, text: &str, changes: &mut FileChanges) -> Result<(), Error> {
    let copy = cx.env.data_dir()?.join("replaced").join(Hash::of(text).to_string());
    changes.notes.push(format!(
        "{path} was edited or is from another version. Installing replaces it, and keeps its text in {copy}."
    ));
    changes.copies.push((copy, text.to_owned()));
    Ok(())
}

/// Plans the change to the client's settings, and returns the file that the hooks belong in. It
/// returns `None` if the team's hooks stay, and with them the client's other files.
async fn plan_hooks<'a>(
    cx: &Context,
    installation: Installation<'_>,
    client: &'a HookConfig,
    changes: &mut FileChanges,
) -> Result<Option<&'a str>, Error> {
    let Installation { target, action, shared } = installation;
    let path = match &client.personal {
        Some(personal) if !shared => personal,
        _ => &client.shared,
    };
    let file = SettingsFile::read(cx, path)?;
    let mut earlier = client.installed(&file.settings);
    let team_file = SettingsFile::read(cx, &client.shared);
    let has_team_hooks =
        team_file.is_ok_and(|file| clients::are_shared(&client.installed(&file.settings)));
    let without_hooks = |file: &SettingsFile| {
        client.with_hooks(file.settings.clone(), None).map_err(|why| file.refusal(why))
    };

    // Hooks in both files would play each round twice, so --shared takes the personal ones out.
    if shared && let Some(personal) = &client.personal {
        let personal = SettingsFile::read(cx, personal)?;
        earlier.extend(client.installed(&personal.settings));
        personal.plan_removal(&without_hooks(&personal)?, changes)?;
    }
    let InstallAction::Install { always } = action else {
        let is_the_teams = !shared && !earlier.is_empty() && cx.git().tracks(path).await;
        if !is_the_teams {
            file.plan_removal(&without_hooks(&file)?, changes)?;
        }
        if is_the_teams || (has_team_hooks && *path != client.shared) {
            let note =
                format!("{} still has the team's hooks; --shared takes them out.", client.shared);
            changes.notes.push(note);
            return Ok(None);
        }
        return Ok(Some(path));
    };
    if has_team_hooks && !shared {
        let cause = format!("{} has moai-loop's hooks already", client.shared);
        return Err(Error::usage(cause, "Change them with --shared"));
    }

    let program = choose_program(cx, installation, path, changes).await?;
    let always = always.unwrap_or(earlier.iter().any(|hook| hook.flags.contains("--always")));
    let hooks = Hooks {
        program: &text::shell_word(&program),
        client: target,
        always,
        are_optional: shared,
    };
    let with_hooks =
        client.with_hooks(file.settings.clone(), Some(&hooks)).map_err(|why| file.refusal(why))?;
    file.plan_install(&with_hooks, &without_hooks(&file)?, changes)?;
    changes.notes.push(if always {
        "Every turn that changes a file is gated. `install --no-always` gates only those in a loop.".into()
    } else {
        "The hooks act only while a loop is active. `install --always` gates every turn that changes a file.".into()
    });
    Ok(Some(path))
}

async fn plan_mcp_server(
    cx: &Context,
    installation: Installation<'_>,
    path: &str,
    changes: &mut FileChanges,
) -> Result<(), Error> {
    const SERVERS: &str = "mcpServers";
    let file = SettingsFile::read(cx, path)?;
    let mut without = file.settings.clone();
    if let Some(servers) = without.get_mut(SERVERS).and_then(Value::as_object_mut)
        && servers.shift_remove(program::NAME).is_some()
        && servers.is_empty()
    {
        without.as_object_mut().map(|top| top.shift_remove(SERVERS));
    }
    let entry = &file.settings[SERVERS][program::NAME];
    let calls_binary =
        entry["command"].as_str().is_some_and(|command| command.ends_with(program::NAME));
    if !entry.is_null() && !calls_binary {
        changes
            .notes
            .push(format!("{path} starts moai-loop in a way of its own, and was left as it is."));
        return Ok(());
    }
    if !installation.is_wanted() {
        if calls_binary && !installation.shared && cx.git().tracks(path).await {
            changes
                .notes
                .push(format!("{path} still has the team's server; --shared takes it out."));
            return Ok(());
        }
        return file.plan_removal(&without, changes);
    }

    let program = choose_program(cx, installation, path, changes).await?;
    let mut with = file.settings.clone();
    let is_list = with.is_object() && with.get(SERVERS).is_none_or(Value::is_object);
    if !is_list {
        return Err(file.refusal(format!("it has no object `{SERVERS}`")));
    }
    // An entry that is there keeps its arguments and variables.
    let entry = &mut with[SERVERS][program::NAME];
    if calls_binary {
        entry["command"] = program.into();
    } else {
        *entry = json!({"type": "stdio", "command": program, "args": [MCP]});
    }
    file.plan_install(&with, &without, changes)
}

/// How the settings in `path` are to call moai-loop.
async fn choose_program(
    cx: &Context,
    installation: Installation<'_>,
    path: &str,
    changes: &mut FileChanges,
) -> Result<String, Error> {
    if installation.shared {
        note_if_not_on_path(cx, changes);
        return Ok(program::NAME.into());
    }
    let behind_link = cx.path_from_root(&cx.root, path.into()).unwrap_or(path.into());
    if cx.git().tracks(path).await || cx.git().tracks(behind_link.as_str()).await {
        return Err(Error::usage(
            format!("{path} is in git, so it is the team's"),
            "Add --shared to change it",
        ));
    }
    let program = changes.program.insert(Program::choose(cx)?);
    if program.original.is_some() {
        changes.notes.push(format!(
            "This moai-loop runs from a cache, so the client calls a copy, {}. Installing again renews it.",
            program.path
        ));
    }
    Ok(program.path.to_string())
}

fn note_if_not_on_path(cx: &Context, changes: &mut FileChanges) {
    if !program::is_on_path(cx) {
        let note = "moai-loop is not on your own PATH, so this does nothing for you until you install it there.";
        changes.notes.push(note.into());
    }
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
