//! Configures and compiles a package in its build folder.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use serde::Deserialize;

use super::compiler_output::{self, CompilerOutput};
use super::system::BuildSystem;
use crate::languages::build_folder::{BuildFolder, Compiled, Unit};
use crate::languages::{Files, Target};
use crate::model::{Hash, Measured, Unavailable};
use crate::sys::fs;
use crate::text::{self, regex};

pub const DATABASE: &str = "compile_commands.json";

/// The note with a digest of what the folder was last configured from.
const CONFIGURED: &str = "configured";

/// Code that counts its lines is built apart, so that neither build undoes the other.
#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    Plain,
    Coverage,
}

impl Flavour {
    pub fn folder_name(self, system: &dyn BuildSystem) -> String {
        match self {
            Self::Plain => system.name().to_owned(),
            Self::Coverage => format!("{}-coverage", system.name()),
        }
    }
}

pub struct Build<'a> {
    target: Target<'a>,
    system: &'static dyn BuildSystem,
    flavour: Flavour,
    pub folder: BuildFolder,
}

/// An entry of `compile_commands.json`.
#[derive(Deserialize)]
struct CompileCommand {
    directory: Utf8PathBuf,
    file: Utf8PathBuf,
    #[serde(default)]
    command: String,
}

impl<'a> Build<'a> {
    pub async fn open(
        target: Target<'a>,
        system: &'static dyn BuildSystem,
        flavour: Flavour,
    ) -> Measured<Self> {
        let name = flavour.folder_name(system);
        let folder = BuildFolder::open(target, &name, system.fixed_settings(target)).await?;
        Ok(Self { target, system, flavour, folder })
    }

    /// Returns the errors, if the build files have any. A build file may list a folder's files, so
    /// a new name needs this as new settings do.
    pub async fn configure(&self) -> Measured<Option<Compiled>> {
        let Self { target, system, folder, .. } = self;
        let inputs = Hash::of_parts([target.tree.digests.config.0, target.tree.digests.names.0]);
        if folder.read_note(CONFIGURED) == Some(inputs) {
            return Ok(None);
        }
        folder.write_note(CONFIGURED, &Hash::default())?;
        let mut printed = String::new();
        let command = system.configure(*target, folder, self.flavour == Flavour::Coverage)?;
        let output = command.stream(|line| printed.extend([line, "\n"])).await?;
        if output.success() {
            folder.write_note(CONFIGURED, &inputs)?;
            return Ok(None);
        }
        let errors = compiler_output::build_file_errors(*target, system.name(), &printed);
        if errors.is_empty() || errors.iter().any(|error| lacks_something(&error.message)) {
            let cause = format!("{} cannot configure {}", system.name(), target.package);
            let said = errors.first().map_or(&output.tail, |error| &error.message);
            return Err(
                Unavailable::new(cause, "Install what it says is missing.").with_output(said)
            );
        }
        Ok(Some(Compiled::new(system.name(), errors, &output)))
    }

    pub async fn compile(&self) -> Measured<Compiled> {
        if let Some(failed) = self.configure().await? {
            return Ok(failed);
        }
        let Self { target, system, folder, .. } = self;
        let units = self.units();
        folder.discard_unseen(&units);
        let mut printed = CompilerOutput::new(*target, system.name(), &folder.dir);
        let command = system.compile(*target, &folder.dir).var("LANGUAGE", "en");
        let output = command.stream(|line| printed.push(line)).await?;
        let findings = folder.with_earlier_warnings(&units, printed.findings)?;
        Ok(Compiled::new(system.name(), findings, &output))
    }

    /// The files that are compiled, and those that they include. After a failed build, that has to
    /// be taken to mean every file that has a compile command.
    pub fn files(&self, has_failed: bool) -> Files {
        let compiled = self.units().into_iter().filter(|unit| has_failed || unit.output.exists());
        let mut files: Files = compiled.map(|unit| unit.source).collect();
        let mut unread = Vec::from_iter(files.iter().cloned());
        let mut others = self.target.code_where(|_| true);
        while let Some(path) = unread.pop() {
            let text = fs::read_text(&self.target.tree.root.join(path)).unwrap_or_default();
            let include = regex!(r#"(?m)^\s*#\s*include\s*["<](?:.*/)?([^">]+)"#);
            let names: BTreeSet<String> =
                include.captures_iter(&text).map(|found| found[1].to_owned()).collect();
            let is_included =
                |other: &Utf8PathBuf| names.contains(other.file_name().unwrap_or_default());
            for included in others.extract_if(.., is_included) {
                files.insert(included.clone());
                unread.push(included);
            }
        }
        files
    }

    fn units(&self) -> Vec<Unit> {
        let database = std::fs::read(self.folder.dir.join(DATABASE)).unwrap_or_default();
        let commands: Vec<CompileCommand> = serde_json::from_slice(&database).unwrap_or_default();
        let mut units = Vec::new();
        for CompileCommand { directory, file, command } in commands {
            let words = shlex::split(&command).unwrap_or_default();
            let output = words.iter().skip_while(|word| *word != "-o").nth(1);
            if let Some(source) = self.target.locate(directory.join(file))
                && let Some(output) = output
            {
                units.push(Unit { source, output: text::normalize_path(&directory.join(output)) });
            }
        }
        units
    }
}

/// Whether a build file's error is about the machine, so that no edit is likely to mend it.
fn lacks_something(message: &str) -> bool {
    let wordings = regex!(
        r"(?ix) could\s+not\s+find | (dependency|program|library|package|compiler)\b.*\bnot\s+(found|set)
        | no\s+CMAKE_\w+\s+could | unknown\s+compiler | or\s+higher\s+is\s+required | meson\s+version
        | has\s+been\s+removed\s+from\s+CMake | download | failed\s+to\s+clone | step\s+for\s+\S+\s+failed
        | unable\s+to\s+find | could\s+not\s+detect"
    );
    wordings.is_match(message)
}
