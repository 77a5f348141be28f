//! Which checkers and fixers a package uses.

use camino::Utf8PathBuf;

use crate::config::catalog::{LanguageSpec, TOOLS};
use crate::declared::Invocation;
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
    /// The tools that the project chose, and that do not run because they are not installed.
    pub missing: Vec<SelectedTool>,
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
        let is_named = settings.switches.contains_key(&checker.name);
        if selection.is_delegated && language.yields_to_own_tools && !is_named {
            continue;
        }
        if checker.configured_in.is_some() {
            selection.required.push(checker);
        } else if is_installed(target, &checker) {
            selection.candidates.push(checker);
        }
    }
    let replaced: Vec<String> =
        selection.required.iter().flat_map(|checker| checker.tool.replaces.clone()).collect();
    selection.required.retain(|checker| !replaced.contains(&checker.name));
    if settings.allow_fallback {
        selection.use_stand_ins(target);
        let is_any_installed = selection
            .required
            .iter()
            .chain(&selection.candidates)
            .any(|checker| is_installed(target, checker));
        if is_any_installed {
            selection.set_missing_aside(target, &language.checkers);
        }
    }
    if !selection.required.is_empty() || selection.is_delegated {
        selection.candidates.clear();
    }
    for linter in built_in(target, &language.linters) {
        let is_for_whole_package = linter.runs.iter().any(|run| run.dir == target.package.dir)
            || nearest_with_marker(target, &linter.tool.configured_by).is_some();
        if !is_for_whole_package {
            selection.required.extend(in_members(target, &linter));
        }
        if linter.is_chosen() {
            selection.required.push(linter);
        } else if linter.tool.unconfigured.is_some() && is_installed(target, &linter) {
            selection.extras.push(linter);
        }
    }
    if settings.allow_fallback {
        selection.set_missing_aside(target, &language.linters);
    }
    selection
}

impl CheckerSelection {
    /// Replaces a chosen checker that is missing by one that reads the same configuration.
    fn use_stand_ins(&mut self, target: Target) {
        for wanted in &mut self.required {
            if !is_installed(target, wanted)
                && let Some(other) = stand_in(target, wanted)
            {
                self.notes
                    .push(format!("{} is not installed, so {} was used.", wanted.name, other.name));
                *wanted = other;
            }
        }
        let required = &self.required;
        self.candidates.retain(|other| required.iter().all(|checker| checker.name != other.name));
    }

    /// A tool that ralph.yaml switches on by name stays, and so does one that would come with the
    /// package's dependencies if those were installed. Either makes its gate unknown.
    fn set_missing_aside(&mut self, target: Target, names: &[String]) {
        if target.toolchain.provides_checkers() && target.ready().is_err() {
            return;
        }
        let is_missing = |checker: &mut SelectedTool| {
            names.contains(&checker.name)
                && !is_installed(target, checker)
                && !target.tool_settings.switches.contains_key(&checker.name)
        };
        self.missing.extend(self.required.extract_if(.., is_missing));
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
    let dir = checker.runs.first().map_or(&target.package.dir, |run| &run.dir);
    target.command_in(dir, &target.expand_line(&checker.tool.command, None)).find().is_some()
}

/// An installed checker that reads the settings of `wanted`, set up in its place.
pub fn stand_in(target: Target, wanted: &SelectedTool) -> Option<SelectedTool> {
    let mut others = built_in(target, &target.package.language?.checkers).into_iter();
    let other = others.find(|other| {
        other.tool.stands_in_for.as_ref() == Some(&wanted.name) && is_installed(target, other)
    })?;
    Some(SelectedTool { name: other.name, tool: other.tool, ..wanted.clone() })
}

pub fn is_switched_off(target: Target, invocation: &Invocation) -> bool {
    target.tool_settings.switches.iter().any(|(name, is_on)| {
        let program = TOOLS.get(name).and_then(|tool| tool.runs_as.as_ref()).unwrap_or(name);
        !is_on && invocation.is_of(program)
    })
}

/// The project's own commands for a built-in checker, each once.
fn runs_of(target: Target, name: &str) -> Vec<Invocation> {
    let program = TOOLS[name].runs_as.as_deref().unwrap_or(name);
    let checker = target.toolchain.checker(name);
    let mut runs: Vec<Invocation> = Vec::new();
    for run in target.declared.iter().filter(|run| run.is_of(program)) {
        let is_measured_natively = target.toolchain.is_installed_in(&run.dir)
            && checker.can_stand_for(target, &TOOLS[name], run);
        if is_measured_natively
            && run.dir.starts_with(&target.package.dir)
            && !runs.iter().any(|known| run.repeats(known))
        {
            runs.push(run.clone());
        }
    }
    runs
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
        let runs = if tool.is_checker() { runs_of(target, name) } else { Vec::new() };
        let mut configured_in = nearest_with_marker(target, &tool.configured_by);
        let is_run = !runs.is_empty();
        if configured_in.is_none()
            && (switch == Some(true) || is_run || target.toolchain.configures(target, name))
        {
            configured_in = Some(target.dir());
        }
        if configured_in.is_some() || !tool.only_if_configured {
            selected.push(SelectedTool {
                name: name.clone(),
                tool: tool.clone(),
                configured_in,
                runs,
            });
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
        let is_run_there =
            linter.runs.iter().any(|run| member.dir.starts_with(target.tree.root.join(&run.dir)));
        let is_installed =
            target.locate(&member.dir).is_some_and(|dir| target.toolchain.is_installed_in(&dir));
        if is_run_there
            || !is_installed
            || !linter.tool.in_members
            || !linter.tool.configured_by.iter().any(|marker| has_marker(&member.dir, marker))
        {
            continue;
        }
        let mut checker =
            SelectedTool { configured_in: Some(member.dir), runs: Vec::new(), ..linter.clone() };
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
            runs: Vec::new(),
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

/// A tool that names no extensions is taken to check every language that is open to it.
fn is_delegated(target: Target, language: &LanguageSpec) -> bool {
    project_tools(target).iter().any(|checker| {
        let extensions = &checker.tool.extensions;
        extensions.keys().any(|extension| language.extensions.contains_key(extension))
            || (extensions.is_empty() && language.is_open_to_own_tools())
    })
}
