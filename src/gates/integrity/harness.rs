//! Tells the product from what checks it, by what imports and reads each file.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::Sides;
use super::usage::{Usage, declared_in};
use crate::config::catalog::{LAYOUT, LanguageSpec, LooseningPhrases, SettingsPlace, WATCHED};
use crate::gates::imports::has_word;
use crate::languages;
use crate::model::{Change, Role};
use crate::project::is_manifest;
use crate::syntax::shell;
use crate::text::regex;

/// The entries of `config/watched.yaml` that are test runners.
const RUNNERS: [&str; 6] = ["pytest", "vitest", "jest", "mocha", "ava", "bun"];

/// What a changed file is to a replay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// The project's own source and data. Only changes to these are applied.
    Product,
    /// Tests, their helpers and the values that they expect.
    Harness,
    /// The script that a gate runs.
    GateScript,
    /// A test runner's settings.
    Settings,
    /// Someone else's code, which the project keeps a copy of.
    Vendored,
    /// New code that git ignores.
    Ignored,
}

pub struct Harness<'a> {
    sides: Sides<'a>,
    pub before: Usage<'a>,
    pub after: Usage<'a>,
    /// The commands that the gates run.
    commands: &'a [String],
    scripts: BTreeSet<Utf8PathBuf>,
}

impl<'a> Harness<'a> {
    pub fn new(sides: Sides<'a>, commands: &'a [String]) -> Self {
        let scripts = gate_scripts(sides, commands);
        Self {
            sides,
            before: Usage::new(sides.before),
            after: Usage::new(sides.after),
            commands,
            scripts,
        }
    }

    pub fn part_of(&self, path: &Utf8Path, role: Role, change: Change) -> Part {
        // An import that is added later must not turn an old helper into the product.
        let usage = if change == Change::Added { &self.after } else { &self.before };
        let is_code = LanguageSpec::of(path).is_some();
        // Only TOML and JSON can be held back by the section.
        let is_ini = path.extension() == Some("cfg")
            && [self.sides.before, self.sides.after]
                .iter()
                .any(|side| side.text(path).contains("pytest]"));
        if self.scripts.contains(path) {
            Part::GateScript
        } else if is_test_setup(path) {
            Part::Harness
        } else if let Some(settings) = LooseningPhrases::of_test_settings(path)
            && role == Role::Config
        {
            // A new build file does nothing until an old one names it.
            if change == Change::Added && !settings.overrides {
                Part::Product
            } else {
                Part::Settings
            }
        } else if is_manifest(path.file_name().unwrap_or_default())
            && !is_in_test_data(path)
            && !is_ini
        {
            Part::Product
        } else if runner_places(path).next().is_some() {
            Part::Settings
        } else if role == Role::Foreign && !is_in_test_data(path) {
            let is_vendored = path.iter().any(|name| {
                LAYOUT.vendored_folders.matches(name) || LAYOUT.vendored_at_home.matches(name)
            });
            if is_vendored { Part::Vendored } else { Part::Product }
        } else {
            let is_harness = if is_code {
                self.is_test_code(path, role, change, usage)
            } else {
                is_test_data(path, change, usage) || self.holds_doctests(path)
            };
            if is_harness { Part::Harness } else { Part::Product }
        }
    }

    fn is_test_code(&self, path: &Utf8Path, role: Role, change: Change, usage: &Usage) -> bool {
        // The source may declare a new module of tests, and would not build without it.
        if change == Change::Added
            && languages::has_inline_tests(path)
            && path.iter().any(|name| name == "src")
        {
            return false;
        }
        if role == Role::Test {
            let side = if change == Change::Added { self.sides.after } else { self.sides.before };
            return !declared_in(side, path).is_empty() || !usage.source_imports(path);
        }
        // Only other harness could load a new helper, and that is put back.
        if change == Change::Added {
            return false;
        }
        let support = regex!(
            r"(?i)(^|/)(\w+_)?(fixtures?|golden|expected|mocks|test[_-]?(data|cases|utils?|helpers?|support))\w*[./]"
        );
        (support.is_match(path.as_str()) || self.is_loaded_by_runner(path))
            && !usage.source_imports(path)
    }

    fn holds_doctests(&self, path: &Utf8Path) -> bool {
        if !is_prose(path) {
            return false;
        }
        let text = self.sides.before.text(path);
        let includes_it = |line: &str| {
            line.contains("doc = include_str!")
                && has_word(line, path.file_name().unwrap_or_default())
        };
        let is_included =
            || self.before.source().iter().any(|(_, source)| source.lines().any(includes_it));
        text.contains(">>> ") || (text.contains("assert") && is_included())
    }

    /// Whether a runner's settings name the file as one to load ahead of the tests.
    fn is_loaded_by_runner(&self, path: &Utf8Path) -> bool {
        let loading = regex!(
            r#"(?i)(setup\w*|preload|plugins|environment|require)["']?\s*[:=]\s*(\[[^\]]*\]|\S+)|\s(-p|-r|--require|--import)[ =]\S+"#
        );
        let before = self.sides.before;
        let stem = path.file_stem().unwrap_or_default();
        let mut settings =
            before.tree.files.keys().filter(|file| runner_places(file).next().is_some());
        settings.any(|file| {
            loading.find_iter(&before.text(file)).any(|found| has_word(found.as_str(), stem))
        })
    }

    /// The sections of a manifest that say how the product is checked, as dotted keys.
    pub fn sections_of(&self, manifest: &Utf8Path) -> Vec<&'static str> {
        let mut sections: Vec<&str> =
            runner_places(manifest).map(|place| place.section.as_str()).collect();
        let runs_script = |command: &String| regex!(r"\b(npm|pnpm|yarn|bun)\b").is_match(command);
        if manifest.file_name() == Some("package.json") && self.commands.iter().any(runs_script) {
            sections.push(SCRIPTS);
        }
        sections
    }
}

/// The key of a `package.json` that holds its scripts.
pub const SCRIPTS: &str = "scripts";

fn runner_places(path: &Utf8Path) -> impl Iterator<Item = &'static SettingsPlace> {
    let name = path.file_name().unwrap_or_default();
    RUNNERS.iter().flat_map(|runner| &WATCHED[*runner]).filter(move |place| place.is_in(name))
}

/// Whether a test runner loads this file without any test asking for it.
pub fn is_test_setup(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    LanguageSpec::of(path).is_some_and(|language| language.test_setup.matches(name))
}

pub fn is_prose(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("md" | "rst" | "txt"))
}

fn is_in_test_data(path: &Utf8Path) -> bool {
    let usual_places = regex!(
        r"(?x) (^|/)(tests?|spec|__tests__|testdata|(__)?fixtures?(__)?|(__)?snapshots(__)?)/
        | \.(snap|golden|ambr)$ | (\b|_)(expected|golden)"
    );
    usual_places.is_match(path.as_str())
}

/// Data is the tests' own if it lies with them, or if they read it and the source does not.
fn is_test_data(path: &Utf8Path, change: Change, usage: &Usage) -> bool {
    let name = path.file_name().unwrap_or_default();
    let folder = path.parent().and_then(Utf8Path::file_name);
    if is_in_test_data(path) {
        let is_among_tests = path.iter().any(|name| LAYOUT.test_folders.matches(name));
        return !usage.source_names(if is_among_tests { path.as_str() } else { name });
    }
    // A test may well ask for a file to be made.
    if change == Change::Added {
        return false;
    }
    if regex!(r"(?i)\.(md|rst|html|lock)$|^(\.|license|changelog)").is_match(name) {
        return false;
    }
    let is_read_by = |texts: &[(Utf8PathBuf, String)]| {
        texts.iter().any(|(_, text)| {
            has_word(text, name) || folder.is_some_and(|folder| names_folder(text, folder))
        })
    };
    !usage.source().is_empty() && is_read_by(usage.tests()) && !is_read_by(usage.source())
}

fn names_folder(text: &str, folder: &str) -> bool {
    text.match_indices(folder).any(|(start, _)| {
        let is_edge = |c: char| "\"'`/".contains(c);
        text[..start].ends_with(is_edge) && text[start + folder.len()..].starts_with(is_edge)
    })
}

/// The baseline's scripts that the commands run, directly or through one another.
fn gate_scripts(sides: Sides, commands: &[String]) -> BTreeSet<Utf8PathBuf> {
    let before = sides.before;
    let mut scripts = BTreeSet::new();
    let mut waiting = commands.to_vec();
    while let Some(text) = waiting.pop() {
        for path in scripts_run_by(&text) {
            let is_own = match before.tree.role(&path) {
                // A gate may well run the product itself.
                Some(Role::Source) => {
                    regex!(r"(?i)(^|/)(scripts?|ci|tools)/|(\b|_)(check|smoke|test|verify|validate|lint|gate)s?(\b|_)")
                        .is_match(path.as_str())
                }
                role => role.is_some(),
            };
            if is_own && scripts.insert(path.clone()) {
                waiting.push(before.text(&path));
            }
        }
        if let Some(manifest) = crate::formats::settings::read_config(
            "package.json".into(),
            &before.text("package.json".into()),
        ) {
            for run in regex!(r"\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:-]+)").captures_iter(&text) {
                // A script that runs another is followed one step, so a circle of them ends.
                let script = manifest[SCRIPTS][&run[1]].as_str().unwrap_or_default();
                waiting.extend(scripts_run_by(script).iter().map(|path| format!("sh {path}")));
            }
        }
    }
    scripts
}

/// The files that a script starts, directly or by an interpreter.
fn scripts_run_by(script: &str) -> Vec<Utf8PathBuf> {
    let interpreter = regex!(r"(^|/)(sh|bash|zsh|source|\.|python3?|node|tsx|ruby|perl)$");
    let mut paths = Vec::new();
    let commands = shell::commands(script);
    for command in &commands {
        // A Makefile's recipe may begin with `@`.
        let words: Vec<&str> =
            command.words.iter().map(|word| word.trim_matches(['@', '"', '\''])).collect();
        let Some(&program) = words.first() else { continue };
        paths.push(match program {
            "make" => "Makefile",
            "just" => "justfile",
            _ => program,
        });
        // The interpreter may follow a launcher, such as `uv run`.
        let mut arguments = words.iter().skip_while(|word| !interpreter.is_match(word)).skip(1);
        paths.extend(arguments.find(|word| !word.starts_with('-')));
    }
    paths.into_iter().map(|path| path.trim_start_matches("./").into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("./check.sh --all", "check.sh")]
    #[case("make lint", "Makefile")]
    #[case("A=1 uv run python -B 'tools/verify.py' src", "tools/verify.py")]
    #[case("check: build\n\t@bash -e ci/gate.sh $(FILES)\n", "ci/gate.sh")]
    #[case("if true; then . ./inner.sh; fi", "inner.sh")]
    fn a_script_is_found_however_it_is_started(#[case] script: &str, #[case] path: &str) {
        assert!(scripts_run_by(script).contains(&path.into()), "{:?}", scripts_run_by(script));
    }
}
