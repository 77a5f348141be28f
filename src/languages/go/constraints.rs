//! Checks a file that a build constraint leaves out, for the system or with the tags that it names.

use camino::Utf8Path;

use crate::config::catalog::TOOLS;
use crate::languages::{SelectedTool, Target, checker};
use crate::model::{Diagnostics, Measured, Unavailable};
use crate::sys::fs;
use crate::text::regex;

/// Each system, with an architecture that it runs on.
const SYSTEMS: [(&str, &str); 13] = [
    ("linux", "amd64"),
    ("windows", "amd64"),
    ("darwin", "arm64"),
    ("freebsd", "amd64"),
    ("netbsd", "amd64"),
    ("openbsd", "amd64"),
    ("dragonfly", "amd64"),
    ("solaris", "amd64"),
    ("illumos", "amd64"),
    ("plan9", "amd64"),
    ("aix", "ppc64"),
    ("js", "wasm"),
    ("wasip1", "wasm"),
];
const ARCHITECTURES: [&str; 8] =
    ["amd64", "arm64", "386", "arm", "ppc64le", "riscv64", "s390x", "loong64"];

pub async fn check(target: Target<'_>, path: &Utf8Path) -> Measured<Diagnostics> {
    let file = target.tree.root.join(path);
    let text = fs::read_text(&file)?;
    let constraint = regex!(r"(?m)^// ?(?:go:build|\+build) (.*)")
        .captures(&text)
        .map_or("", |found| found.extract::<1>().1[0]);
    let mut tags: Vec<&str> =
        regex!(r"!?[\w.]+").find_iter(constraint).map(|word| word.as_str()).collect();
    let is_system = |word: &str| {
        SYSTEMS.iter().any(|(system, _)| *system == word) || ARCHITECTURES.contains(&word)
    };
    tags.retain(|word| {
        !word.starts_with('!') && !is_system(word) && !word.starts_with("go1.") && *word != "unix"
    });
    let tags = format!("-tags={}", tags.join(","));
    // Such a file is a program by itself.
    let subject = if constraint == "ignore" { file.as_str() } else { "." };

    let platforms =
        SYSTEMS.into_iter().chain(ARCHITECTURES.map(|architecture| ("linux", architecture)));
    for (system, architecture) in platforms {
        let go = |verb: &str| {
            let command = target.command("go").dir(file.parent().unwrap_or(&file));
            command.var("GOOS", system).var("GOARCH", architecture).args([verb, &tags])
        };
        let listed = go("list")
            .args(["-e", "-f", "{{.GoFiles}} {{.TestGoFiles}} {{.XTestGoFiles}}", subject])
            .run()
            .await?;
        if listed.stdout.split(['[', ']', ' ']).any(|name| Some(name) == path.file_name()) {
            let output = go("vet").args(["-atomic", subject]).run().await?;
            let vet = SelectedTool {
                name: "go-vet".into(),
                tool: TOOLS["go-vet"].clone(),
                configured_in: None,
                runs: Vec::new(),
            };
            return checker::read_output_in(
                target,
                path.parent().unwrap_or(path),
                &vet,
                &output,
                [path.to_owned()].into(),
            );
        }
    }
    Err(Unavailable::unchecked_change(
        path,
        "Go builds it for no known system. Check it under `ralph.checkers`",
    ))
}
