//! Gives a copy of a Python project an environment of its own, which searches the original's.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::environment::PythonEnv;
use crate::languages::ProjectCopy;
use crate::sys::fs::{self, FileKind};
use crate::sys::process::Command;
use crate::text::regex;

/// Python reads `.pth` files in order of name, and the others may import from what this one adds.
const SEARCH_FILE: &str = "00-moai-loop.pth";
const LARGEST_SCRIPT: u64 = 16 << 10;

/// Returns the folder of the new environment.
pub async fn share(python: &PythonEnv, copy: &ProjectCopy<'_>) -> io::Result<Utf8PathBuf> {
    let venv = copy.package_dir.join(".venv");
    if !copy.begin(&venv)? {
        return Ok(venv);
    }
    let site_packages = make_empty_environment(python, copy, &venv).await?;

    let mut search_path = String::new();
    for dir in python.site_dirs() {
        search_path += &format!("{dir}\n");
    }
    fs_err::write(site_packages.join(SEARCH_FILE), search_path)?;

    // An editable install is a small file that names the source. The copy's must name its own.
    for file in python.site_dirs().flat_map(|dir| fs::children(dir)) {
        let name = file.file_name().unwrap_or_default();
        let own = site_packages.join(name);
        if regex!(r"\.pth$|^_+editable.*\.py$").is_match(name) && file.is_file() && !own.exists() {
            let text = fs::read_text(&file)?;
            fs_err::write(own, point_at_copy(&text, copy, python.prefix.as_deref()))?;
        }
    }
    share_programs(python, &venv)?;
    copy.finish(&venv)?;
    Ok(venv)
}

/// Returns its `site-packages` folder.
async fn make_empty_environment(
    python: &PythonEnv,
    copy: &ProjectCopy<'_>,
    venv: &Utf8Path,
) -> io::Result<Utf8PathBuf> {
    let command = Command::new(&copy.cx.env, python.interpreter.as_str(), copy.from);
    let made = command.args(["-m", "venv", "--without-pip", venv.as_str()]).run().await;
    if made.is_ok_and(|output| output.success())
        && let Some(library) = fs::children(&venv.join("lib")).pop()
    {
        return Ok(library.join("site-packages"));
    }
    Err(io::Error::other(format!("`{} -m venv` cannot make {venv}", python.typed_as)))
}

/// Replaces each path into the original with the same path into the copy. The environment itself
/// may lie in the original, and paths into it stay as they are.
fn point_at_copy(text: &str, copy: &ProjectCopy, environment: Option<&Utf8Path>) -> String {
    let mut changed = text.to_owned();
    for (start, original) in text.rmatch_indices(copy.from.as_str()) {
        let end = start + original.len();
        let is_in_environment =
            environment.is_some_and(|dir| text[start..].starts_with(&format!("{dir}/")));
        let is_longer_name =
            text[end..].starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
        if !is_in_environment && !is_longer_name {
            changed.replace_range(start..end, copy.to.as_str());
        }
    }
    changed
}

/// A script names its interpreter, so it is copied with the new one. Other programs are linked.
fn share_programs(python: &PythonEnv, venv: &Utf8Path) -> io::Result<()> {
    let prefix = python.interpreter.ancestors().nth(2).unwrap_or(venv);
    let old_interpreter = format!("{prefix}/bin/python");
    let new_interpreter = format!("{venv}/bin/python");
    for program in fs::children(&prefix.join("bin")) {
        let own = venv.join("bin").join(program.file_name().unwrap_or_default());
        if own.exists() {
            continue;
        }
        if fs::Stamp::of_file(&program).is_some_and(|stamp| stamp.size < LARGEST_SCRIPT)
            && let Ok(script) = std::fs::read_to_string(&program)
            && script.starts_with("#!")
            && script.contains(&old_interpreter)
        {
            fs_err::write(&own, script.replace(&old_interpreter, &new_interpreter))?;
            FileKind::Executable.apply(&own)?;
        } else if python.prefix.is_some() {
            fs::link(&program, &own)?;
        }
    }
    Ok(())
}
