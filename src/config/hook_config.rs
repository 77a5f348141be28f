//! moai-loop's hooks in a client's settings. Everything else there is kept as it is.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::text::regex;

/// An entry of `config/clients.yaml`, which explains the fields.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookConfig {
    pub programs: Vec<String>,
    pub project_signs: Vec<String>,
    pub home_folder: String,
    pub lowest_version: Option<String>,
    pub tested_version: Option<String>,
    pub shared: String,
    pub personal: Option<String>,
    #[serde(default)]
    flat: bool,
    command_key: Option<String>,
    timeout_key: Option<String>,
    timeout_unit: u32,
    #[serde(default)]
    stop_extras: Map<String, Value>,
    pub events: Events,
    edit_tools: String,
    pub next_step: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Events {
    pub stop: String,
    pub edit: String,
    pub session: String,
    turn: String,
    pub command: Option<String>,
}

/// How the hooks are to be called.
pub struct Hooks<'a> {
    /// As one word for the shell.
    pub program: &'a str,
    pub client: &'a str,
    pub always: bool,
    /// Whether they do nothing for someone who lacks the program.
    pub are_optional: bool,
}

/// A hook that moai-loop wrote earlier.
pub struct InstalledHook {
    pub event: String,
    pub program: String,
    /// What follows the client's name, such as ` --always`.
    pub flags: String,
    /// Whether it does nothing for someone who lacks the program.
    pub is_optional: bool,
    timeout: Option<Value>,
}

pub const STOP_SECONDS: u32 = 600;
pub const QUICK_SECONDS: u32 = 60;

impl HookConfig {
    /// Returns `settings` with these hooks in place of any that moai-loop wrote before. With no
    /// hooks, it removes them. The error says what is wrong with the settings.
    pub fn with_hooks(&self, mut settings: Value, hooks: Option<&Hooks>) -> Result<Value, String> {
        let earlier = self.installed(&settings);
        if hooks.is_none() && earlier.is_empty() {
            return Ok(settings);
        }
        let top = settings.as_object_mut().ok_or("it does not hold a JSON object")?;
        if self.flat && hooks.is_some() {
            top.entry("version").or_insert(1.into());
        }
        let events = top
            .entry("hooks")
            .or_insert(json!({}))
            .as_object_mut()
            .ok_or("its `hooks` is not an object")?;
        let emptied: Vec<String> = events
            .iter_mut()
            .filter_map(|(event, list)| self.remove_own(list).then(|| event.clone()))
            .collect();
        for (event, entry) in hooks.map(|hooks| self.entries(hooks, &earlier)).unwrap_or_default() {
            let list = events.entry(event).or_insert(json!([])).as_array_mut();
            list.ok_or_else(|| format!("its `hooks.{event}` is not a list"))?.push(entry);
        }
        events.retain(|event, list| !emptied.contains(event) || *list != json!([]));
        if events.is_empty() {
            top.shift_remove("hooks");
        }
        Ok(if self.flat && settings == json!({"version": 1}) {
            Map::new().into()
        } else {
            settings
        })
    }

    pub fn installed(&self, settings: &Value) -> Vec<InstalledHook> {
        let mut found = Vec::new();
        for (event, list) in settings["hooks"].as_object().into_iter().flatten() {
            for entry in list.as_array().into_iter().flatten() {
                let inner = entry["hooks"].as_array().into_iter().flatten();
                found.extend(inner.chain([entry]).filter_map(|hook| self.as_own(event, hook)));
            }
        }
        found
    }

    fn as_own(&self, event: &str, hook: &Value) -> Option<InstalledHook> {
        let form = regex!(
            r"^(?:if command -v .*; then )?(.*moai-loop[^\s/]*) hook [a-z-]+ --client \w+([\w =-]*?)(?: \|\| exit 1|; fi)?$"
        );
        let (command, [program, flags]) =
            form.captures(hook[self.command_key()].as_str()?)?.extract();
        Some(InstalledHook {
            event: event.to_owned(),
            program: program.to_owned(),
            flags: flags.to_owned(),
            is_optional: command.starts_with("if command -v "),
            timeout: hook.get(self.timeout_key()).cloned(),
        })
    }

    /// Takes moai-loop's entries out of a list of hooks. Returns whether that left the list empty.
    fn remove_own(&self, list: &mut Value) -> bool {
        let Some(entries) = list.as_array_mut().filter(|entries| !entries.is_empty()) else {
            return false;
        };
        entries.retain_mut(|entry| {
            self.as_own("", entry).is_none()
                && !entry.get_mut("hooks").is_some_and(|inner| self.remove_own(inner))
        });
        entries.is_empty()
    }

    /// Each entry to add, with the client's name for its event.
    fn entries(&self, hooks: &Hooks, earlier: &[InstalledHook]) -> Vec<(&str, Value)> {
        let events = &self.events;
        let mut wanted = vec![
            (&events.stop, "stop", STOP_SECONDS),
            (&events.edit, "post-edit", QUICK_SECONDS),
            (&events.session, "session-start", QUICK_SECONDS),
        ];
        wanted.extend(events.command.iter().map(|event| (event, "prompt", STOP_SECONDS)));
        if hooks.always {
            wanted.push((&events.turn, "prompt", STOP_SECONDS));
        }

        let mut entries = Vec::new();
        for (event, name, seconds) in wanted {
            // A person may have given a hook more time.
            let earlier = earlier.iter().find(|hook| hook.event == *event);

            let timeout = earlier.and_then(|hook| hook.timeout.clone());
            let mut entry = json!({
                "type": "command",
                self.command_key(): hooks.command(name, earlier),
                self.timeout_key(): timeout.unwrap_or((seconds * self.timeout_unit).into()),
            });
            if !self.flat {
                entry = json!({"hooks": [entry]});
            }
            if *event == events.edit {
                entry["matcher"] = self.edit_tools.as_str().into();
            }
            if *event == events.stop {
                for (key, value) in &self.stop_extras {
                    entry[key] = value.clone();
                }
            }
            entries.push((event.as_str(), entry));
        }
        entries
    }

    fn command_key(&self) -> &str {
        self.command_key.as_deref().unwrap_or("command")
    }

    fn timeout_key(&self) -> &str {
        self.timeout_key.as_deref().unwrap_or("timeout")
    }
}

impl Hooks<'_> {
    /// The shell exits with 127 for a missing program, and Gemini CLI takes that as an order to go
    /// on. Every client takes 1 for an error to show.
    fn command(&self, name: &str, earlier: Option<&InstalledHook>) -> String {
        let Self { program, client, .. } = self;
        let own_flags = earlier.map(|hook| hook.flags.replace(" --always", "")).unwrap_or_default();
        // A person may have put a variable or a launcher ahead of the program.
        let own_start = earlier.map(|hook| hook.program.as_str());
        let start = own_start
            .filter(|start| shlex::split(start).is_none_or(|words| words.len() > 1))
            .unwrap_or(program);
        let always = if self.always { " --always" } else { "" };
        let call = format!("{start} hook {name} --client {client}{always}{own_flags}");
        if self.are_optional {
            format!("if command -v {program} >/dev/null; then {call}; fi")
        } else {
            format!("{call} || exit 1")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::catalog::CLIENTS;

    #[test]
    fn wiring_twice_is_once_and_unwiring_gives_back_what_was_there() {
        let theirs = json!({"model": "x", "hooks": {"Stop": [{"hooks": [{"command": "notify"}]}], "Other": []}});
        for (client, hook_config) in CLIENTS.iter() {
            for before in [json!({}), theirs.clone()] {
                let hooks = Hooks {
                    program: "'/a b/moai-loop'",
                    client,
                    always: true,
                    are_optional: before == theirs,
                };
                let once = hook_config.with_hooks(before.clone(), Some(&hooks)).unwrap();
                assert_eq!(hook_config.with_hooks(once.clone(), Some(&hooks)).unwrap(), once);
                let mut after = hook_config.with_hooks(once, None).unwrap();
                after.as_object_mut().unwrap().remove("version");
                assert_eq!(after, before, "{client}");
            }
        }
    }

    #[test]
    fn the_plugin_has_the_hooks_that_install_writes() {
        let hooks =
            Hooks { program: "moai-loop", client: "claude", always: false, are_optional: false };
        let shipped: Value =
            serde_json::from_str(include_str!("../../plugin/hooks/hooks.json")).unwrap();
        assert_eq!(CLIENTS["claude"].with_hooks(json!({}), Some(&hooks)).unwrap(), shipped);
    }
}
