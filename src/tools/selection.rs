//! Which checkers and fixers a package uses.

use camino::Utf8PathBuf;

use crate::config::catalog::{LanguageSpec, TOOLS};
use crate::languages::{SelectedTool, Target};
use crate::project::has_marker;

#[derive(Default)]
pub struct CheckerSelection {
    /// The checkers and linters that the project configures. Each must work.
    pub required: Vec<SelectedTool>,
    /// The installed checkers, if the project configures none. The first that works is used.
    pub candidates: Vec<SelectedTool>,
    /// The installed linters that the project does not configure.
    pub extras: Vec<SelectedTool>,
    /// Whether a tool that the project adds checks this package's language.
    pub is_delegated: bool,
    pub notes: Vec<String>,
}

pub fn checkers(target: Target) -> CheckerSelection {
    let Some(language) = target.package.language else {
        return CheckerSelection { required: project_tools(target), ..CheckerSelection::default() };
    };
    let settings = target.tool_settings;
    let mut selection = CheckerSelection {
        is_delegated: is_delegated(target, language),
        ..CheckerSelection::default()
    };
    for checker in built_in(target, &language.checkers) {
        if checker.configured_in.is_some() {
            selection.required.push(checker);
        } else if is_installed(target, &checker) {
            selection.candidates.push(checker);
        }
    }
    let replaced: Vec<String> =
        selection.required.iter().filter_map(|checker| checker.tool.replaces.clone()).collect();
    selection.required.retain(|checker| !replaced.contains(&checker.name));
    if settings.allow_fallback {
        selection.use_stand_ins(target);
    }
    if !selection.required.is_empty() || selection.is_delegated {
        selection.candidates.clear();
    }
    let has_installed_checker =
        selection.required.iter().any(|checker| is_installed(target, checker));

    for linter in built_in(target, &language.linters) {
        if linter.configured_in.is_some() {
            selection.required.push(linter);
            continue;
        }
        selection.required.extend(in_members(target, &linter));
        if linter.tool.unconfigured.is_some() && is_installed(target, &linter) {
            selection.extras.push(linter);
        }
    }
    if has_installed_checker && settings.allow_fallback {
        selection.drop_missing_optional_tools(target);
    }
    selection
}

impl CheckerSelection {
    /// Replaces a configured checker that is missing by one that reads the same configuration.
    fn use_stand_ins(&mut self, target: Target) {
        for wanted in &mut self.required {
            let stand_in = self
                .candidates
                .iter()
                .find(|other| other.tool.stands_in_for.as_ref() == Some(&wanted.name));
            if let Some(other) = stand_in
                && !is_installed(target, wanted)
            {
                self.notes
                    .push(format!("{} is not installed, so {} was used.", wanted.name, other.name));
                *wanted =
                    SelectedTool { configured_in: wanted.configured_in.take(), ..other.clone() };
            }
        }
    }

    /// A tool that ralph.yaml switches on by name is never optional.
    fn drop_missing_optional_tools(&mut self, target: Target) {
        let can_be_dropped = |checker: &mut SelectedTool| {
            checker.tool.optional
                && !is_installed(target, checker)
                && !target.tool_settings.switches.contains_key(&checker.name)
        };
        for dropped in self.required.extract_if(.., can_be_dropped) {
            self.notes.push(format!(
                "{} is configured but not installed, and did not run.",
                dropped.name
            ));
        }
    }
}

/// The tools that may fix a package. A command that the project configures keeps its job even if it
/// is missing, so that no other tool does the job differently.
pub fn fixers(target: Target) -> Vec<SelectedTool> {
    let Some(language) = target.package.language else { return Vec::new() };
    let mut fixers = built_in(target, &language.fixers);
    fixers.retain(|fixer| match fixer.tool.server {
        Some(_) => is_installed(target, fixer),
        None => fixer.configured_in.is_some(),
    });
    fixers
}

pub fn is_installed(target: Target, checker: &SelectedTool) -> bool {
    target.command_line(&checker.tool.command).find().is_some()
}

/// Those of the named tools that are switched on and suit this package.
fn built_in(target: Target, names: &[String]) -> Vec<SelectedTool> {
    let mut selected = Vec::new();
    for name in names {
        let tool = &TOOLS[name];
        let switch = target.tool_settings.switches.get(name).copied();
        if switch == Some(false) || !target.toolchain.accepts(target, name) {
            continue;
        }
        let mut configured_in = nearest_with_marker(target, &tool.configured_by);
        if configured_in.is_none() && (switch == Some(true) || target.toolchain.configures(name)) {
            configured_in = Some(target.dir());
        }
        if configured_in.is_some() || !tool.only_if_configured {
            selected.push(SelectedTool { name: name.clone(), tool: tool.clone(), configured_in });
        }
    }
    selected
}

/// The nearest folder, from the package's up to the root, that has one of the markers.
fn nearest_with_marker(target: Target, markers: &[String]) -> Option<Utf8PathBuf> {
    let mut dirs = target.package.dirs_up_to_root(target.tree).into_iter();
    dirs.find(|dir| markers.iter().any(|marker| has_marker(dir, marker)))
}

/// A linter, once for each member of the workspace that configures it.
fn in_members(target: Target, linter: &SelectedTool) -> Vec<SelectedTool> {
    let mut selected = Vec::new();
    for member in target.toolchain.members(target.tree) {
        if !linter.tool.in_members
            || !linter.tool.configured_by.iter().any(|marker| has_marker(&member.dir, marker))
        {
            continue;
        }
        let mut checker = SelectedTool { configured_in: Some(member.dir), ..linter.clone() };
        let own_copy = member.program_dir.join(&checker.tool.command[0]);
        if own_copy.exists() {
            checker.tool.command[0] = own_copy.into_string();
        }
        selected.push(checker);
    }
    selected
}

/// The servers and commands that the configuration adds. An optional one must be installed and have
/// files to check.
fn project_tools(target: Target) -> Vec<SelectedTool> {
    let settings = target.tool_settings;
    let mut selected = Vec::new();
    for (name, tool) in &settings.own_tools {
        let checker = SelectedTool {
            name: name.clone(),
            tool: tool.clone(),
            configured_in: Some(target.tree.root.clone()),
        };
        let has_files = || {
            target
                .tree
                .under("".into())
                .any(|(path, role)| role.is_code() && tool.language_id(path).is_some())
        };
        let is_switched_off = settings.switches.get(name) == Some(&false);
        if !is_switched_off && (!tool.optional || (has_files() && is_installed(target, &checker))) {
            selected.push(checker);
        }
    }
    selected
}

/// A tool that names no extensions is taken to check every language that has no built-in checker.
fn is_delegated(target: Target, language: &LanguageSpec) -> bool {
    project_tools(target).iter().any(|checker| {
        let extensions = &checker.tool.extensions;
        extensions.keys().any(|extension| language.extensions.contains_key(extension))
            || (extensions.is_empty() && language.checkers.is_empty())
    })
}
