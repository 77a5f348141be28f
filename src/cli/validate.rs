use serde_json::json;

use super::console::Console;
use crate::config::Settings;
use crate::model::Exit;
use crate::project::{self, SettingsError};
use crate::render::{self, Audience};
use crate::runtime::{EngineError, Site};

pub fn validate(site: &Site, console: &Console) -> Result<Exit, EngineError> {
    let read = || -> Result<_, SettingsError> {
        let files = project::config_files(&site.root, site.config.as_deref())?;
        Ok((Settings::read(&files)?, files.into_iter().map(|file| file.name).collect::<Vec<_>>()))
    };
    let (settings, names) = read().inspect_err(|error| {
        console.report(
            Audience::File,
            |_| String::new(),
            || json!({"schema": 1, "valid": false, "error": error.to_string()}),
        );
    })?;
    console.report(
        Audience::File,
        |_| render::setup::validation(&names, &settings),
        || render::setup::validation_json(&names, &settings),
    );
    Ok(Exit::Complete)
}
