//! A Go module or workspace, as `go list` describes it.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::model::{Measured, Role, Tree, Unavailable};
use crate::project::{Context, Package};
use crate::sys::process::{Command, ProcessError};
use crate::text::{self, regex};

pub const INSTALL: &str = "Install Go from https://go.dev/dl.";

#[derive(Debug, Default)]
pub struct GoModules {
    /// `./...`, for each module.
    pub patterns: Vec<String>,
    /// The folder of each Go package from the root, by import path.
    pub packages: BTreeMap<String, Utf8PathBuf>,
    /// The folders of dependencies that are not downloads.
    pub replaced: Vec<Utf8PathBuf>,
    /// The files that a build constraint leaves out.
    unbuilt: BTreeSet<Utf8PathBuf>,
}

impl GoModules {
    pub fn builds(&self, path: &Utf8Path) -> bool {
        let is_hidden = path.file_name().is_some_and(|name| name.starts_with(['_', '.']));
        !is_hidden
            && !self.unbuilt.contains(path)
            && self.packages.values().any(|dir| Some(dir.as_path()) == path.parent())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ListedPackage {
    import_path: String,
    dir: Utf8PathBuf,
    dep_only: bool,
    standard: bool,
    ignored_go_files: Vec<String>,
    error: serde_json::Value,
}

pub async fn describe(cx: &Context, tree: &Tree, package: &Package) -> Measured<GoModules> {
    let dir = text::normalize_path(&tree.root.join(&package.dir));
    let list = || Command::new(&cx.env, "go", &dir).arg("list");

    let listing = run(list().args(["-m", "-f", "{{.Dir}}"])).await?;
    let module_dirs: Vec<&Utf8Path> = listing.lines().map(Utf8Path::new).collect();
    check_none_left_out(tree, package, &module_dirs)?;
    let mut modules = GoModules::default();
    for below in module_dirs.iter().filter_map(|module| module.strip_prefix(&dir).ok()) {
        modules.patterns.push(format!("./{}", below.join("...")));
    }

    let fields = "-json=ImportPath,Dir,DepOnly,Standard,IgnoredGoFiles,Error";
    let listing =
        run(list().args(["-e", "-deps", "-test", fields]).args(&modules.patterns)).await?;
    for listed in
        serde_json::Deserializer::from_str(&listing).into_iter::<ListedPackage>().flatten()
    {
        let complaint = listed.error["Err"].as_str().unwrap_or_default();
        if is_download_failure(complaint) {
            let remedy = format!("Run `{}`.", package.pasteable("go mod tidy"));
            return Err(Unavailable::new(format!("go cannot get {}", listed.import_path), remedy)
                .with_output(complaint));
        }
        if !listed.dir.is_absolute() {
            continue;
        }
        if listed.dep_only {
            // A downloaded module has its version in its path.
            if !listed.standard && !listed.dir.as_str().contains('@') {
                modules.replaced.push(listed.dir);
            }
        } else if let Some(own) = tree.locate("".into(), &listed.dir) {
            modules.unbuilt.extend(listed.ignored_go_files.iter().map(|name| own.join(name)));
            modules.packages.insert(listed.import_path, own);
        }
    }
    Ok(modules)
}

async fn run(command: Command) -> Measured<String> {
    match command.run().await {
        Ok(output) if output.success() => Ok(output.stdout),
        Ok(output) => Err(Unavailable::broken_configuration("go", &output.tail)),
        Err(ProcessError::NotFound(_)) => Err(Unavailable::new("go is not installed", INSTALL)),
        Err(error) => Err(error.into()),
    }
}

fn is_download_failure(complaint: &str) -> bool {
    regex!("missing go.sum entry|dial tcp|lookup disabled|proxyconnect|reading https?:|Get \"http")
        .is_match(complaint)
}

/// A module that `go.work` does not list would be neither checked nor tested.
fn check_none_left_out(tree: &Tree, package: &Package, module_dirs: &[&Utf8Path]) -> Measured<()> {
    for (path, _) in tree.under(&package.dir).filter(|(path, _)| path.ends_with("go.mod")) {
        let dir = path.parent().unwrap_or(path);
        let is_listed = module_dirs.contains(&tree.root.join(dir).as_path());
        let is_own_package = package.inner.iter().any(|inner| path.starts_with(inner));
        if !is_listed && !is_own_package && tree.under(dir).any(|(_, role)| role == Role::Source) {
            let remedy = "Add its folder with `go work use`, or list it under `ralph.exclude`.";
            return Err(Unavailable::new(format!("go.work leaves out {path}"), remedy));
        }
    }
    Ok(())
}
