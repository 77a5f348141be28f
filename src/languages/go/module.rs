//! A Go module or workspace, as `go list` describes it.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::model::{GoEnv, Measured, Package, Role, Toolchain, Tree, Unavailable};
use crate::sys::env;
use crate::sys::process::{Command, ProcessError};
use crate::text::{self, regex};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Listed {
    import_path: String,
    dir: Utf8PathBuf,
    dep_only: bool,
    standard: bool,
    ignored_go_files: Vec<String>,
    error: Option<BTreeMap<String, serde_json::Value>>,
}

pub async fn toolchain(tree: &Tree, package: &Package) -> Toolchain {
    match describe(tree, package).await {
        Ok(go) => Toolchain { go: Some(go), ..Toolchain::default() },
        Err(obstacle) => Toolchain { obstacle: Some(obstacle), ..Toolchain::default() },
    }
}

async fn describe(tree: &Tree, package: &Package) -> Measured<GoEnv> {
    let dir = text::normalize_path(&tree.root.join(&package.dir));
    let list =
        async |args: &[&str], patterns: &[String]| match Command::new(&env::current(), "go", &dir)
            .arg("list")
            .args(args)
            .args(patterns)
            .run()
            .await
        {
            Err(ProcessError::NotFound(_)) => {
                Err(Unavailable::new("go is not installed", "Install Go from https://go.dev/dl."))
            }
            Ok(output) if !output.success() => {
                Err(Unavailable::broken_configuration("go", &output.tail))
            }
            output => Ok(output?.stdout),
        };
    let modules = list(&["-m", "-f", "{{.Dir}}"], &[]).await?;
    let below = modules.lines().filter_map(|module| Utf8Path::new(module).strip_prefix(&dir).ok());
    let mut go = GoEnv {
        patterns: below.map(|module| format!("./{}", module.join("..."))).collect(),
        ..GoEnv::default()
    };

    let is_unlisted = |path: &&Utf8Path| {
        let module = tree.root.join(path).with_file_name("");
        path.file_name() == Some("go.mod")
            && !modules.lines().any(|listed| module == listed)
            && !package.inner.iter().any(|dir| path.starts_with(dir))
    };
    let has_source = |path: &&Utf8Path| {
        tree.under(path.parent().unwrap_or(path)).any(|(_, role)| role == Role::Source)
    };
    if let Some(stray) =
        tree.under(&package.dir).map(|(path, _)| path).filter(is_unlisted).find(has_source)
    {
        return Err(Unavailable::new(
            format!("go.work leaves out {stray}"),
            "Add its folder with `go work use`, or list it under `ralph.exclude`.",
        ));
    }

    let listing = list(
        &["-e", "-deps", "-test", "-json=ImportPath,Dir,DepOnly,Standard,IgnoredGoFiles,Error"],
        &go.patterns,
    )
    .await?;
    for listed in serde_json::Deserializer::from_str(&listing).into_iter::<Listed>().flatten() {
        let complaint =
            listed.error.as_ref().and_then(|error| error.get("Err")?.as_str()).unwrap_or_default();
        if regex!(
            "missing go.sum entry|dial tcp|lookup disabled|proxyconnect|reading https?:|Get \"http"
        )
        .is_match(complaint)
        {
            let remedy = format!("Run `{}`.", package.pasteable("go mod tidy"));
            return Err(Unavailable::new(format!("go cannot get {}", listed.import_path), remedy)
                .with_output(complaint));
        }
        if listed.dep_only
            && !listed.standard
            && listed.dir.is_absolute()
            && !listed.dir.as_str().contains('@')
        {
            go.replaced.push(listed.dir.clone());
        }
        if let Some(own) = tree
            .locate("".into(), &listed.dir)
            .filter(|_| !listed.dep_only && !listed.dir.as_str().is_empty())
        {
            go.unbuilt.extend(listed.ignored_go_files.iter().map(|name| own.join(name)));
            go.packages.insert(listed.import_path, own);
        }
    }
    Ok(go)
}
