//! The files that one check writes, and what it tells GitHub.

use std::collections::BTreeSet;
use std::io::Write;

use camino::Utf8Path;

use crate::app::{Checked, html_data};
use crate::args::{OutputFile, OutputFormat};
use crate::model::{Error, Role, ToolSettings};
use crate::project::{Context, Roles};
use crate::render::{self, ci};
use crate::sys::fs;
use crate::text;

/// A long measurement must not end in a file that cannot be written.
pub fn refuse_unwritable(file: &Utf8Path, dir: &Utf8Path) -> Result<(), Error> {
    let refusal =
        |why: &str| Error::usage(format!("cannot write {file}: {why}"), "Name another file");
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
pub fn prepare(outputs: &[OutputFile], reports: &[String], dir: &Utf8Path) -> Result<(), Error> {
    let place = |file: &Utf8Path| {
        let file = text::normalize_path(&dir.join(file));
        file.canonicalize_utf8().unwrap_or(file)
    };
    let read = reports.iter().flat_map(|pattern| fs::glob(dir, pattern));
    let mut taken: BTreeSet<_> = read.map(|file| place(&file)).collect();
    for OutputFile { file, .. } in outputs {
        if !taken.insert(place(file)) {
            return Err(Error::usage(
                format!("{file} is named for two outputs, or is a report to be judged"),
                "Give each its own file",
            ));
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
    cx: &Context,
    checked: &Checked,
    outputs: &[OutputFile],
    dir: &Utf8Path,
) -> Result<(), Error> {
    let verdict = &checked.verdict;
    let is_on_github = cx.env.flag("GITHUB_ACTIONS") == Some(true);
    if outputs.is_empty() && !is_on_github {
        return Ok(());
    }
    let prefix = &cx.git().prefix().await.unwrap_or_default();
    if is_on_github {
        _ = std::io::stderr().write_all(ci::annotations(verdict, prefix).as_bytes());
        // The summary is a courtesy, and a job that cannot have one is judged all the same.
        _ = cx.env.path("GITHUB_STEP_SUMMARY").map(|file| {
            let mut summary = std::fs::File::options().append(true).create(true).open(file)?;
            summary.write_all(format!("\n{}", ci::markdown(verdict)).as_bytes())
        });
    }
    let mut outcome = Ok(());
    for OutputFile { format, file } in outputs {
        let text = match format {
            OutputFormat::Junit => ci::junit(verdict, &checked.tests()),
            OutputFormat::Sarif => render::json::text(&ci::sarif(verdict, prefix)),
            OutputFormat::Gitlab => render::json::text(&ci::gitlab(verdict, prefix)),
            OutputFormat::Json => render::json::text(&render::json::check(verdict)),
            OutputFormat::Markdown => ci::markdown(verdict),
            OutputFormat::Html => render::html::page(&html_data::of_check(cx, verdict)),
        };
        outcome = outcome.and(fs::write_output(&dir.join(file), text.as_bytes()));
    }
    Ok(outcome?)
}
