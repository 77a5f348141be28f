//! The `validate` command.

use serde_json::json;

use super::console::Console;
use crate::config::Settings;
use crate::model::{Error, Exit};
use crate::project::Context;
use crate::render::{self, Audience};

pub fn validate(cx: &Context, console: &Console) -> Result<Exit, Error> {
    let read = || -> Result<_, Error> {
        let files = cx.config_files()?;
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
