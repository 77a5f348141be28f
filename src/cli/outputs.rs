//! The files that one check writes, and what it tells GitHub.

use std::collections::BTreeSet;
use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use clap::ValueEnum;

use crate::app::{Checked, html_data};
use crate::model::{Role, ToolSettings};
use crate::project::Roles;
use crate::render::{self, ci};
use crate::runtime::{EngineError, Site};
use crate::sys::{env, fs, git};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub format: Kind,
    pub file: Utf8PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Kind {
    Junit,
    Sarif,
    Gitlab,
    Markdown,
    Html,
    Json,
}

impl std::str::FromStr for Output {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
        let output = parts.and_then(|(format, file)| {
            Some(Self { format: Kind::from_str(format, true).ok()?, file: file.into() })
        });
        output
            .ok_or("give FORMAT=FILE, where FORMAT is junit, sarif, gitlab, markdown, html or json")
    }
}

/// A long measurement must not end in a file that cannot be written.
pub fn refuse_unwritable(file: &Utf8Path, dir: &Utf8Path) -> Result<(), EngineError> {
    let refusal =
        |why: &str| EngineError::Usage(format!("cannot write {file}: {why}. Name another file"));
    let role =
        file.file_name().and_then(|name| Roles::new(&[], &ToolSettings::default()).of(name.into()));
    if file == "-" {
        Err(refusal("standard output is /dev/stdout"))
    } else if role.is_some_and(Role::is_work) && dir.join(file).is_file() {
        Err(refusal("it holds code or settings"))
    } else {
        fs::refuse_unwritable(&dir.join(file)).map_err(|error| refusal(&error.to_string()))
    }
}

/// Removes what an earlier check wrote, so that its pass cannot outlive an error in this one.
/// `reports` are the patterns of the files that this check reads.
pub fn prepare(outputs: &[Output], reports: &[String], dir: &Utf8Path) -> Result<(), EngineError> {
    let place = |file: &Utf8Path| {
        let file = text::normalize_path(&dir.join(file));
        file.canonicalize_utf8().unwrap_or(file)
    };
    let read = reports.iter().flat_map(|pattern| fs::glob(dir, pattern));
    let mut taken: BTreeSet<_> = read.map(|file| place(&file)).collect();
    for Output { file, .. } in outputs {
        if !taken.insert(place(file)) {
            return Err(EngineError::Usage(format!(
                "{file} is named for two outputs, or is a report to be judged. Give each its own file"
            )));
        }
        refuse_unwritable(file, dir)?;
    }
    let earlier = outputs.iter().map(|output| dir.join(&output.file));
    for file in earlier.filter(|file| file.is_file() && !file.is_symlink()) {
        fs_err::remove_file(file)?;
    }
    Ok(())
}

pub async fn write(
    site: &Site,
    checked: &Checked,
    outputs: &[Output],
    dir: &Utf8Path,
) -> Result<(), EngineError> {
    let verdict = &checked.verdict;
    let is_on_github = env::flag("GITHUB_ACTIONS") == Some(true);
    if outputs.is_empty() && !is_on_github {
        return Ok(());
    }
    let prefix = &git::prefix(&site.root).await.unwrap_or_default();
    if is_on_github {
        _ = std::io::stderr().write_all(ci::annotations(verdict, prefix).as_bytes());
        // The summary is a courtesy, and a job that cannot have one is judged all the same.
        _ = env::path("GITHUB_STEP_SUMMARY").map(|file| {
            let mut summary = std::fs::File::options().append(true).create(true).open(file)?;
            summary.write_all(format!("\n{}", ci::markdown(verdict)).as_bytes())
        });
    }
    let mut outcome = Ok(());
    for Output { format, file } in outputs {
        let text = match format {
            Kind::Junit => ci::junit(verdict, &checked.tests),
            Kind::Sarif => render::json::text(&ci::sarif(verdict, prefix)),
            Kind::Gitlab => render::json::text(&ci::gitlab(verdict, prefix)),
            Kind::Json => render::json::text(&render::json::check(verdict)),
            Kind::Markdown => ci::markdown(verdict),
            Kind::Html => render::html::page(&html_data::of_check(site, verdict)),
        };
        outcome = outcome.and(fs::write_output(&dir.join(file), text.as_bytes()));
    }
    Ok(outcome?)
}
