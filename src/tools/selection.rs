//! Which checkers a package uses.

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::catalog::TOOLS;
use crate::model::{Condition, Role, SelectedTool, Target};
use crate::sys::fs;
use crate::sys::process::Command;

pub struct CheckerSelection {
    /// Checkers and linters that the project configures. Each must work.
    pub required: Vec<SelectedTool>,
    /// Where it configures no checker: the installed ones, of which the first that works is heard.
    pub candidates: Vec<SelectedTool>,
    /// Installed linters that it does not configure.
    pub extras: Vec<SelectedTool>,
    /// Whether a tool from the configuration checks this package's language.
    pub is_delegated: bool,
    pub notes: Vec<String>,
}

pub fn lineup(target: Target) -> CheckerSelection {
    let language = target.package.language;
    let all = |names: &[String]| -> Vec<SelectedTool> {
        names.iter().filter_map(|name| built_in(target, name)).collect()
    };
    let is_configured = |checker: &SelectedTool| checker.configured_in.is_some();
    let is_installed = |checker: &SelectedTool| is_installed(target, checker);
    let (mut required, mut candidates): (Vec<_>, Vec<_>) =
        all(&language.checkers).into_iter().partition(is_configured);
    let (linters, mut extras): (Vec<_>, Vec<_>) =
        all(&language.linters).into_iter().partition(is_configured);
    let in_members: Vec<SelectedTool> =
        extras.iter().flat_map(|linter| in_members(target, linter)).collect();
    candidates.retain(is_installed);
    extras.retain(|linter| linter.tool.unconfigured.is_some() && is_installed(linter));
    let replaced: Vec<String> =
        required.iter().filter_map(|checker| checker.tool.replaces.clone()).collect();
    required.retain(|checker| !replaced.contains(&checker.name));

    let mut notes = Vec::new();
    for wanted in required
        .iter_mut()
        .filter(|wanted| !is_installed(wanted) && target.tool_settings.allow_fallback)
    {
        let stands_in =
            |other: &&SelectedTool| other.tool.stands_in_for.as_ref() == Some(&wanted.name);
        if let Some(other) = candidates.iter().find(stands_in) {
            notes.push(format!("{} is not installed, so {} was used.", wanted.name, other.name));
            *wanted = SelectedTool { configured_in: wanted.configured_in.take(), ..other.clone() };
        }
    }
    let own = own_checkers(target);
    let covers = |checker: &SelectedTool| {
        checker.tool.extensions.keys().any(|extension| language.extensions.contains_key(extension))
    };
    let is_delegated = own.iter().any(|checker| {
        covers(checker) || (checker.tool.extensions.is_empty() && language.checkers.is_empty())
    });
    if !required.is_empty() || is_delegated {
        candidates.clear();
    }
    let has_judge = required.iter().any(is_installed) && target.tool_settings.allow_fallback;
    required.extend(linters);
    required.extend(in_members);
    let is_spared = |checker: &mut SelectedTool| {
        checker.tool.optional
            && has_judge
            && !is_installed(checker)
            && !target.tool_settings.switches.contains_key(&checker.name)
    };
    notes.extend(required.extract_if(.., is_spared).map(|optional| {
        format!("{} is configured but not installed, and did not run.", optional.name)
    }));
    CheckerSelection { required, candidates, extras, is_delegated, notes }
}

/// The tools that may fix a package. One that it configures keeps its job even where it is missing,
/// so that no other does the job differently.
pub fn fixers(target: Target) -> Vec<SelectedTool> {
    let all = target.package.language.fixers.iter().filter_map(|name| built_in(target, name));
    all.filter(|fixer| match fixer.tool.server {
        Some(_) => is_installed(target, fixer),
        None => fixer.configured_in.is_some(),
    })
    .collect()
}

/// A linter, once for each member of the workspace that configures it.
fn in_members(target: Target, linter: &SelectedTool) -> Vec<SelectedTool> {
    let members = target
        .toolchain
        .node
        .iter()
        .flat_map(|node| &node.members)
        .map(|dir| target.tree.root.join(dir));
    let own = members.filter(|dir| {
        linter.tool.in_members
            && linter.tool.configured_by.iter().any(|marker| has_marker(dir, marker))
    });
    own.map(|dir| {
        let mut checker = SelectedTool { configured_in: Some(dir.clone()), ..linter.clone() };
        let program = dir.join("node_modules/.bin").join(&checker.tool.command[0]);
        if program.exists() {
            checker.tool.command[0] = program.into_string();
        }
        checker
    })
    .collect()
}

/// The servers and commands that the configuration adds, where they have files to check.
pub fn own_checkers(target: Target) -> Vec<SelectedTool> {
    let checkers = target
        .tool_settings
        .own_tools
        .iter()
        .filter(|(name, _)| target.tool_settings.switches.get(*name) != Some(&false));
    let checkers = checkers.map(|(name, tool)| SelectedTool {
        name: name.clone(),
        tool: tool.clone(),
        configured_in: Some(target.tree.root.clone()),
    });
    let has_files = |checker: &SelectedTool| {
        target
            .tree
            .under("".into())
            .any(|(path, role)| role.is_code() && checker.tool.language_id(path).is_some())
    };
    checkers
        .filter(|checker| {
            !checker.tool.optional || (has_files(checker) && is_installed(target, checker))
        })
        .collect()
}

pub fn is_installed(target: Target, checker: &SelectedTool) -> bool {
    Command::tool_line(target, &checker.tool.command).find().is_some()
}

/// `None` for a tool that is switched off, or does not apply to this package.
fn built_in(target: Target, name: &str) -> Option<SelectedTool> {
    let tool = TOOLS[name].clone();
    let configured_in = match target.tool_settings.switches.get(name) {
        Some(false) => return None,
        switch => find_marker(target, &tool.configured_by).or(switch.map(|_| target.dir())),
    };
    let is_classic = target
        .toolchain
        .node
        .as_ref()
        .and_then(|node| node.typescript)
        .is_some_and(|major| major < 7);
    let applies = match tool.when {
        None => true,
        Some(Condition::Configured) => configured_in.is_some(),
        Some(Condition::NativeTypescript) => !is_classic,
        Some(Condition::ClassicTypescript) => is_classic,
        Some(Condition::PlainJavascript) => target.code().all(|(path, role)| {
            role == Role::Auxiliary || !path.as_str().trim_end_matches('x').ends_with("ts")
        }),
    };
    applies.then(|| SelectedTool { name: name.to_owned(), tool, configured_in })
}

/// The nearest folder, from the package's up to the root, that has one of the markers.
fn find_marker(target: Target, markers: &[String]) -> Option<Utf8PathBuf> {
    let projects = target.toolchain.node.iter().flat_map(|node| &node.projects);
    if markers.iter().any(|marker| marker.starts_with("**/")) {
        return (projects.count() > 0).then(|| target.dir());
    }
    crate::project::up_to_root(target.tree, target.package)
        .find(|dir| markers.iter().any(|marker| has_marker(dir, marker)))
}

/// A marker is a file's name, or `NAME#TEXT` for one that holds the text outside a comment.
pub fn has_marker(dir: &Utf8Path, marker: &str) -> bool {
    let Some((name, wanted)) = marker.split_once('#') else { return dir.join(marker).is_file() };
    fs::read_text(&dir.join(name)).is_ok_and(|text| {
        text.lines().any(|line| line.contains(wanted) && !line.trim_start().starts_with('#'))
    })
}
