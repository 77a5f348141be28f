//! The manual says what the program does, and its links lead somewhere.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::REPOSITORY;

/// Runs each command of the tutorial's `console` blocks. Every line that is shown under a command
/// must be in its output, in that order, and `...` stands for lines that are left out.
#[test]
fn the_tutorial_shows_real_output() {
    let project = project!("pytest", "pyright", "ruff").fixture("python-faulty");
    let tutorial = std::fs::read_to_string(format!("{REPOSITORY}/docs/tutorial.md")).unwrap();
    let blocks =
        tutorial.split("```console\n").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let mut commands = 0;
    for block in blocks {
        for step in format!("\n{block}").split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let outcome = project.try_sh(command);
            let mut printed = outcome.stdout.lines();
            for line in shown.lines().filter(|line| *line != "...") {
                assert!(
                    printed.any(|real| real == line),
                    "`{command}` did not print {line:?}\n{outcome}"
                );
            }
            commands += 1;
        }
    }
    assert!(commands > 5);
}

fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let headings = text.lines().filter_map(|line| line.strip_prefix('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_linked() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let root = Path::new(REPOSITORY).canonicalize().unwrap();
    let files = ignore::Walk::new(root.join("docs")).flatten().map(|entry| entry.into_path());
    let pages: Vec<PathBuf> =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect();
    let mut unlinked = pages.clone();
    let mut broken = Vec::new();
    for page in pages.iter().chain([&root.join("README.md")]) {
        for found in link.captures_iter(&std::fs::read_to_string(page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_anchor = |target: &Path| {
                found.get(2).is_none_or(|anchor| anchors(target).contains(&anchor.as_str().into()))
            };
            match target.canonicalize() {
                Ok(target) if has_anchor(&target) => unlinked.retain(|page| *page != target),
                _ => broken.push(format!("{} in {}", &found[0], page.display())),
            }
        }
    }
    assert_eq!((broken, unlinked), (Vec::new(), Vec::new()));
}
