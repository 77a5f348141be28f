//! Which agent clients are in use, and whether their hooks can work.

use super::program;
use super::settings_file::SettingsFile;
use crate::config::catalog::CLIENTS;
use crate::config::hook_config::{HookConfig, InstalledHook};
use crate::model::{Measured, ToolStatus, Unavailable};
use crate::project::Context;
use crate::tools::version;
use crate::{agents, text};

/// Stands where a gate's name would in `doctor`, for a client that has moai-loop's hooks.
pub const HOOKS: &str = "hooks";
/// The same for a client that is in use without them.
pub const NO_HOOKS: &str = "no hooks";

pub fn in_use(cx: &Context) -> Vec<&'static str> {
    let is_in_use = |client: &HookConfig| {
        client.programs.iter().any(|program| cx.command(program).find().is_some())
            || client.project_signs.iter().any(|sign| cx.root.join(sign).exists())
            || cx.env.path("HOME").is_some_and(|home| home.join(&client.home_folder).exists())
    };
    CLIENTS.iter().filter(|(_, client)| is_in_use(client)).map(|(name, _)| name.as_str()).collect()
}

pub async fn examine(cx: &Context) -> Vec<ToolStatus> {
    let mut found = Vec::new();
    for name in in_use(cx) {
        let client = &CLIENTS[name];
        let mut status = ToolStatus {
            package: ToolStatus::CLIENTS.into(),
            gate: NO_HOOKS,
            tool: name.into(),
            version: None,
            outcome: Err(Unavailable::new(
                "it is not set up",
                format!("`moai-loop install {name}` does that."),
            )),
        };
        for path in client.personal.iter().chain([&client.shared]) {
            let mentions_hooks =
                |text: String| text.contains("moai-loop") && text.contains(" hook ");
            if !std::fs::read_to_string(cx.root.join(path)).is_ok_and(mentions_hooks) {
                continue;
            }
            status.gate = HOOKS;
            status.version = installed_version(cx, client).await;
            status.outcome = match SettingsFile::read(cx, path) {
                Ok(file) => check_wiring(cx, name, &file)
                    .and_then(|()| describe_version(client, path, status.version.as_deref())),
                Err(_) => Err(Unavailable::new(format!("{path} is not valid JSON"), "Repair it.")),
            };
            break;
        }
        found.push(status);
    }
    found
}

async fn installed_version(cx: &Context, client: &HookConfig) -> Option<String> {
    let output = cx.command(client.programs.first()?).arg("--version").run().await.ok()?;
    Some(version::find(&output.stdout)?.trim_end_matches('.').to_owned())
}

fn check_wiring(cx: &Context, name: &str, file: &SettingsFile) -> Measured<()> {
    let client = &CLIENTS[name];
    let hooks = client.installed(&file.settings);
    let shared = if are_shared(&hooks) { " --shared" } else { "" };
    let broken = |cause: String| {
        Err(Unavailable::new(cause, format!("Run `moai-loop install {name}{shared}`.")))
    };
    for path in client.personal.iter().chain([&client.shared]) {
        if SettingsFile::read(cx, path).is_ok_and(|file| file.settings["disableAllHooks"] == true) {
            return Err(Unavailable::new(
                format!("{path} turns every hook off"),
                "Remove `disableAllHooks`.",
            ));
        }
    }
    if hooks.iter().any(|hook| hook.program == program::NAME) && !program::is_on_path(cx) {
        return Err(Unavailable::new(
            "the team's hooks do nothing, since moai-loop is not on PATH",
            "Put it on PATH.",
        ));
    }
    for event in [&client.events.stop, &client.events.edit] {
        if hooks.iter().all(|hook| hook.event != *event) {
            return broken(format!("{} has no hook of moai-loop for {event}", file.path));
        }
    }
    for hook in &hooks {
        // A person may have put a launcher or a variable ahead of the program, which only the shell can read.
        if let Some([program]) = shlex::split(&hook.program).as_deref()
            && !program.contains(['$', '~'])
            && cx.command(program).find().is_none()
        {
            return broken(format!("its hooks call {program}, which is gone"));
        }
    }
    let extra_files = agents::client(name).map_or(&[][..], |client| client.extra_files());
    let missing: Vec<&str> = extra_files
        .iter()
        .map(|(path, _)| *path)
        .filter(|path| !cx.root.join(path).exists())
        .collect();
    if !missing.is_empty() {
        return broken(format!("it lacks {}", text::list(missing, 3)));
    }
    Ok(())
}

/// The team's hooks name the program, and a person's own give its path.
pub fn are_shared(hooks: &[InstalledHook]) -> bool {
    hooks.iter().any(|hook| hook.is_optional || hook.program == program::NAME)
}

fn describe_version(client: &HookConfig, path: &str, installed: Option<&str>) -> Measured<String> {
    let Some(installed) = installed else {
        return Ok(format!(
            "{path} has the hooks. The client is not on PATH, so its version is unknown."
        ));
    };
    let is_older = |other: &&String| version::numbers(installed) < version::numbers(other);
    if let Some(lowest) = client.lowest_version.as_ref().filter(is_older) {
        let cause =
            format!("it is older than {lowest}, the lowest version in which the hooks work");
        return Err(Unavailable::new(cause, "Update it."));
    }
    Ok(match client.tested_version.as_ref().filter(is_older) {
        Some(tested) => {
            format!("{path} has the hooks. They are tested with {tested}, which is newer.")
        }
        None => format!("{path} has the hooks."),
    })
}
