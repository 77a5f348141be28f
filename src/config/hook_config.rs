//! moai-loop's hooks in a client's settings. Everything else there is kept as it is.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::text::regex;

/// An entry of `config/clients.yaml`, which explains the fields.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookConfig {
    pub shared: String,
    pub personal: Option<String>,
    #[serde(default)]
    flat: bool,
    timeout_unit: u32,
    pub events: Events,
    edit_tools: String,
    pub next_step: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Events {
    stop: String,
    pub edit: String,
    pub session: String,
    turn: String,
    pub command: Option<String>,
}

/// How the hooks are to be called.
pub struct Hooks<'a> {
    pub program: &'a str,
    pub client: &'a str,
    pub always: bool,
}

pub const STOP_SECONDS: u32 = 600;
pub const QUICK_SECONDS: u32 = 60;

impl HookConfig {
    /// Returns `settings` with these hooks in place of any that moai-loop wrote before. With no
    /// hooks, it removes them. The error says what is wrong with the settings.
    pub fn with_hooks(&self, mut settings: Value, hooks: Option<&Hooks>) -> Result<Value, String> {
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
            .filter_map(|(event, list)| remove_own(list).then(|| event.clone()))
            .collect();
        for (event, entry) in hooks.map(|hooks| self.entries(hooks)).unwrap_or_default() {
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

    /// Each entry to add, with the client's name for its event.
    fn entries(&self, hooks: &Hooks) -> Vec<(&str, Value)> {
        let events = &self.events;
        let mut stop = self.entry(hooks, "stop", STOP_SECONDS);
        if self.flat {
            // moai-loop keeps its own count.
            stop["loop_limit"] = Value::Null;
        }
        let mut edit = self.entry(hooks, "post-edit", QUICK_SECONDS);
        edit["matcher"] = self.edit_tools.as_str().into();
        let mut entries = vec![
            (events.stop.as_str(), stop),
            (&events.edit, edit),
            (&events.session, self.entry(hooks, "session-start", QUICK_SECONDS)),
        ];
        if let Some(event) = &events.command {
            entries.push((event, self.entry(hooks, "prompt", STOP_SECONDS)));
        }
        if hooks.always {
            entries.push((&events.turn, self.entry(hooks, "prompt", STOP_SECONDS)));
        }
        entries
    }

    fn entry(&self, hooks: &Hooks, name: &str, seconds: u32) -> Value {
        let always = if hooks.always { " --always" } else { "" };
        let command = format!("{} hook {name} --client {}{always}", hooks.program, hooks.client);
        let timeout = seconds * self.timeout_unit;
        if self.flat {
            json!({"command": command, "timeout": timeout})
        } else {
            json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
        }
    }
}

/// Takes moai-loop's entries out of a list of hooks. Returns whether that left the list empty.
fn remove_own(list: &mut Value) -> bool {
    let Some(entries) = list.as_array_mut().filter(|entries| !entries.is_empty()) else {
        return false;
    };
    let is_own = |entry: &Value| {
        entry["command"].as_str().is_some_and(|command| {
            regex!(r"moai-loop[^\s/]* hook [a-z-]+ --client \w+[\w =-]*$").is_match(command)
        })
    };
    entries.retain_mut(|entry| !is_own(entry) && !entry.get_mut("hooks").is_some_and(remove_own));
    entries.is_empty()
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
                let hooks = Hooks { program: "'/a b/moai-loop'", client, always: true };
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
        let hooks = Hooks { program: "moai-loop", client: "claude", always: false };
        let shipped: Value =
            serde_json::from_str(include_str!("../../plugin/hooks/hooks.json")).unwrap();
        assert_eq!(CLIENTS["claude"].with_hooks(json!({}), Some(&hooks)).unwrap(), shipped);
    }
}
