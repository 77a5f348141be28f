//! Which of a package's files a checker's own configuration has it check.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::python::patterns::{Patterns, read_config};
use crate::model::{Measured, Scope, SelectedTool, Target, Unavailable};
use crate::sys::fs;
use crate::sys::process::Command;
use crate::text::{normalize_path, regex};

const MAX_EXTENDS: usize = 16;

pub async fn scope(target: Target<'_>, checker: &SelectedTool) -> Measured<BTreeSet<Utf8PathBuf>> {
    let home = checker.home(target);
    let matching = |accepts: &dyn Fn(&Utf8Path) -> bool| {
        let files = target.code().filter(|(path, _)| accepts(&target.tree.root.join(path)));
        files.map(|(path, _)| path.to_owned()).collect::<BTreeSet<_>>()
    };
    let files = match checker.tool.scope {
        None if target.package.language.name.is_empty() => {
            let is_its = |path: &Utf8Path| {
                checker.tool.extensions.is_empty() || checker.tool.language_id(path).is_some()
            };
            let files =
                target.tree.under("".into()).filter(|(path, role)| role.is_code() && is_its(path));
            let files: BTreeSet<_> = files.map(|(path, _)| path.to_owned()).collect();
            if checker.tool.extensions.is_empty() {
                return Ok(files);
            }
            files
        }
        None => matching(&|_| true),
        Some(Scope::Go) => {
            let is_built = |path: &Utf8Path| {
                target
                    .locate(path)
                    .zip(target.toolchain.go.as_ref())
                    .is_some_and(|(path, go)| go.builds(&path))
            };
            matching(&is_built)
        }
        Some(Scope::Typescript) => match typescript(target, checker).await? {
            Some(listed) => matching(&|path| listed.contains(path)),
            None => matching(&|_| true),
        },
        Some(Scope::Pyright) => matching(&pyright(&home).matcher(&home)),
        Some(Scope::Ty) => matching(&ty(&home).matcher(&home)),
        Some(Scope::Ruff) => {
            let listed = ruff(target, checker).await?;
            matching(&|path| listed.contains(path))
        }
    };
    if files.is_empty() {
        return Err(Unavailable::new(
            format!("the configuration of {} leaves it no file to check", checker.name),
            "Correct what it includes and excludes.",
        ));
    }
    Ok(files)
}

/// A broken file reads as absent here: the checker itself reports it.
fn section(file: &Utf8Path, pointers: &[&str]) -> Option<Value> {
    let config = read_config(file, &fs::read_text(file).ok()?)?;
    pointers.iter().find_map(|pointer| config.pointer(pointer).cloned())
}

fn pyright(home: &Utf8Path) -> Patterns {
    let mut patterns = Patterns::default();
    let mut next = ["pyrightconfig.json", "pyproject.toml"]
        .iter()
        .map(|name| home.join(name))
        .find(|file| file.is_file());
    for _ in 0..MAX_EXTENDS {
        let Some(file) = next.take() else { break };
        let pointers: &[&str] = match file.extension() {
            Some("toml") => &["/tool/basedpyright", "/tool/pyright"],
            _ => &[""],
        };
        let (Some(config), Some(dir)) = (section(&file, pointers), file.parent()) else { break };
        patterns.inherit(&config, dir);
        next = config["extends"].as_str().map(|base| normalize_path(&dir.join(base)));
    }
    patterns
}

fn ty(home: &Utf8Path) -> Patterns {
    let mut patterns = Patterns::default();
    let own = section(&home.join("ty.toml"), &["/src"]);
    if let Some(config) = own.or_else(|| section(&home.join("pyproject.toml"), &["/tool/ty/src"])) {
        patterns.inherit(&config, home);
    }
    patterns
}

async fn ruff(target: Target<'_>, checker: &SelectedTool) -> Measured<BTreeSet<Utf8PathBuf>> {
    // Without --no-fix, a project's `fix = true` would have this rewrite files.
    let listing =
        Command::tool(target, "ruff").args(["check", "--show-files", "--no-fix", "--no-cache"]);
    let output = listing.run().await?;
    if !output.success() {
        return Err(Unavailable::broken_configuration(&checker.name, &output.tail));
    }
    Ok(output.stdout.lines().map(Utf8PathBuf::from).collect())
}

/// `None` where there is no project file. A server takes a broken one for an empty one.
async fn typescript(
    target: Target<'_>,
    checker: &SelectedTool,
) -> Measured<Option<BTreeSet<Utf8PathBuf>>> {
    let mut listed = None;
    for project in target.toolchain.node.iter().flat_map(|node| &node.projects) {
        let output = Command::tool(target, "tsc")
            .args(["-p", project.as_str(), "--listFilesOnly", "--pretty", "false"])
            .run()
            .await?;
        let (errors, files): (Vec<&str>, Vec<&str>) =
            output.stdout.lines().partition(|line| line.contains("error TS"));
        // A syntax error in the source is the checker's to report.
        let complaints: Vec<&str> = errors
            .iter()
            .copied()
            .filter(|line| !regex!(r"[jt]sx?\(\d+,\d+\): error").is_match(line))
            .collect();
        if !complaints.is_empty() || (errors.is_empty() && !output.success()) {
            return Err(Unavailable::broken_configuration(
                &checker.name,
                &format!("{}\n{}", complaints.join("\n"), output.tail),
            ));
        }
        listed.get_or_insert_with(BTreeSet::new).extend(files.into_iter().map(Utf8PathBuf::from));
    }
    Ok(listed)
}
