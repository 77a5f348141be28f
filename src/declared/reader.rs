//! Turns scripts into invocations: it follows `cd`, fills in variables and expands patterns.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobBuilder;

use super::invocation::{Invocation, Runnable, in_dir};
use super::program::{Recognised, recognise};
use super::script::{Script, is_check_name, is_other_work, is_setup_name, needs_services};
use crate::config::catalog::{PROGRAMS, Purpose};
use crate::model::{Role, Tree};
use crate::syntax::shell;
use crate::text::{normalize_path, regex, shell_line};

struct Expanded {
    words: Vec<String>,
    /// Whether an argument that is no flag's value could not be worked out.
    has_lost_operand: bool,
}

pub struct Reader<'a> {
    tree: &'a Tree,
    read: &'a dyn Fn(&Utf8Path) -> Option<String>,
    /// The project's shell scripts that have been followed already.
    followed: BTreeSet<Utf8PathBuf>,
    found: Vec<Invocation>,
}

impl<'a> Reader<'a> {
    pub fn new(tree: &'a Tree, read: &'a dyn Fn(&Utf8Path) -> Option<String>) -> Self {
        Self { tree, read, followed: BTreeSet::new(), found: Vec::new() }
    }

    /// The scripts of `file` run in the folder `home`.
    pub fn add_file(&mut self, file: &Utf8Path, home: &Utf8Path, source: fn(&str) -> Vec<Script>) {
        let is_other_workflow =
            file.starts_with(".github") && is_other_work(file.file_stem().unwrap_or_default());
        if is_other_workflow {
            return;
        }
        for script in source(&(self.read)(file).unwrap_or_default()) {
            if !is_other_work(&script.name) {
                self.add_script(file, &normalize_path(&home.join(&script.dir)), &script);
            }
        }
    }

    /// Adds the tools that have settings in `home`, and that no script runs.
    pub fn add_implied(&mut self, home: &Utf8Path) {
        for (name, spec) in PROGRAMS.iter() {
            if self.found.iter().any(|found| found.is_of(name) && home.starts_with(&found.dir)) {
                continue;
            }
            let Some(file) =
                spec.configured_by.iter().find_map(|marker| self.marked_file(home, marker))
            else {
                continue;
            };
            let known = self.found.len();
            self.add_script(&file, home, &Script::new(name, spec.starts.first().unwrap_or(name)));
            for added in &mut self.found[known..] {
                added.is_implied = true;
            }
        }
    }

    /// A marker is `FILE`, or `FILE#TEXT` for a file that holds the text.
    fn marked_file(&self, home: &Utf8Path, marker: &str) -> Option<Utf8PathBuf> {
        let (name, text) = marker.split_once('#').unwrap_or((marker, ""));
        let file = home.join(name);
        self.tree.role(&file)?;
        (self.read)(&file)?.contains(text).then_some(file)
    }

    pub fn finish(self) -> Vec<Invocation> {
        self.found
    }

    fn add_script(&mut self, file: &Utf8Path, start_dir: &Utf8Path, script: &Script) {
        let mut vars: BTreeMap<String, String> = script.vars.iter().cloned().collect();
        // Each folder that a `cd` has entered, with the place in the script where its effect ends.
        let mut dirs = vec![(start_dir.to_owned(), usize::MAX)];
        let is_in_setup =
            self.followed.contains(file) && is_setup_name(file.file_stem().unwrap_or_default());
        for command in shell::commands(&script.text) {
            dirs.retain(|(_, end)| command.range.start < *end);
            let dir = dirs.last().map_or(start_dir, |(dir, _)| dir).to_owned();
            let assigned: Vec<_> =
                command.assignments.iter().filter_map(|text| assignment(text, &vars)).collect();
            let Expanded { words, has_lost_operand } = self.expand(&command.words, &vars, &dir);
            match &words[..] {
                [] => vars.extend(assigned),
                [cd, target] if cd == "cd" => {
                    dirs.push((
                        normalize_path(&dir.join(target)),
                        command.subshell_end.unwrap_or(usize::MAX),
                    ));
                }
                _ if command.may_fail || !self.exists(&dir) => {}
                _ => {
                    let Some(recognised) = recognise(&words) else { continue };
                    let is_unknown = recognised.spec.is_none()
                        && self.shell_script(&dir, &recognised).is_none()
                        && !is_check_name(&script.name);
                    if is_unknown && (is_in_setup || is_plumbing(&command, &recognised)) {
                        continue;
                    }
                    let vars = [script.vars.clone(), assigned, recognised.vars.clone()].concat();
                    let known = self.found.len();
                    self.add_command(file, dir, script, vars, recognised);
                    // Without its files, a checker would check nothing, or fail for want of them.
                    if let [added] = &mut self.found[known..]
                        && has_lost_operand
                        && added.paths.is_empty()
                    {
                        added.runnable = Runnable::No;
                    }
                }
            }
        }
    }

    fn add_command(
        &mut self,
        file: &Utf8Path,
        dir: Utf8PathBuf,
        script: &Script,
        mut vars: Vec<(String, String)>,
        command: Recognised,
    ) {
        if let Some((path, text)) = self.shell_script(&dir, &command) {
            if !is_other_work(path.file_stem().unwrap_or_default())
                && self.followed.insert(path.clone())
            {
                let words = [command.start, command.args].concat();
                let call = Some(in_dir(&dir, shell_line(&words)));
                self.add_script(&path, &dir, &Script { text, vars, call, ..script.clone() });
            }
            return;
        }
        // A formatter that rewrites files is a check only where the project takes a change for a
        // failure.
        let takes_change_for_failure = script.file_filter.is_some() || is_check_name(&script.name);
        let is_only_formatting = command.purpose() == Purpose::Formats && command.rewrites_files();
        if command.purpose() == Purpose::Helps || (is_only_formatting && !takes_change_for_failure)
        {
            return;
        }
        let Some(mut command) = command.as_check() else { return };
        let mut files = Vec::new();
        if let Some(filter) = &script.file_filter
            && !filter.extensions.is_empty()
        {
            let own = self.tree.under(&dir).filter(|(_, role)| *role != Role::Foreign);
            let relative = own.filter_map(|(path, _)| path.strip_prefix(&dir).ok());
            files.extend(relative.filter(|path| filter.accepts(path)).map(Utf8Path::to_string));
            if files.is_empty() {
                return;
            }
        }
        let mut paths = self.named_paths(&dir, &[command.args.as_slice(), &files].concat());
        if command.spec.is_some_and(|spec| spec.enters_environments)
            && paths.iter().all(|path| *path == dir)
        {
            command.args.retain(|word| !matches!(word.as_str(), "." | "./"));
            files = self.top_level_python(&dir);
            paths.clear();
        }
        vars.retain(|(name, value)| is_portable(name, value));
        let mut settings = command.spec.into_iter().flat_map(|spec| &spec.writes_if_set);
        let writes = settings.any(|marker| self.marked_file(&dir, marker).is_some());
        let runnable = if writes || self.is_built_program(&dir, &command) {
            Runnable::No
        } else {
            super::runnable::of(&command, script, super::script::is_ci_file(file))
        };
        let needs_whole_script = command.spec.is_none() && runnable == Runnable::No;
        let whole_script = if needs_whole_script { script.call.clone() } else { None };
        self.found.push(Invocation {
            file: file.to_owned(),
            script: script.name.clone(),
            needs_services: script.needs_services
                || needs_services(&script.name)
                || command.purpose() == Purpose::Services,
            version: script.version.clone(),
            runnable,
            is_implied: false,
            whole_script,
            paths,
            dir,
            vars,
            command,
            files,
        });
    }

    /// Whether the command runs something like `./app`, which the project does not list. A build
    /// makes that, and may be writing it while the checks run.
    fn is_built_program(&self, dir: &Utf8Path, command: &Recognised) -> bool {
        let Some(name) = command.start[0].strip_prefix("./") else { return false };
        command.spec.is_none() && !name.contains('/') && self.tree.role(&dir.join(name)).is_none()
    }

    /// The path and the text of the project's own shell script, if that is what the command runs.
    fn shell_script(&self, dir: &Utf8Path, command: &Recognised) -> Option<(Utf8PathBuf, String)> {
        let is_given_to_shell = matches!(command.name.as_str(), "sh" | "bash");
        let written = if is_given_to_shell { command.args.first()? } else { &command.start[0] };
        let path = normalize_path(&dir.join(written));
        self.tree.role(&path)?;
        let text = (self.read)(&path)?;
        (is_given_to_shell || regex!(r"^#!.*\b(ba|z|da)?sh\b").is_match(&text))
            .then_some((path, text))
    }

    /// The arguments that name files or folders to work on. A pattern stands for its folder.
    fn named_paths(&self, dir: &Utf8Path, words: &[String]) -> Vec<Utf8PathBuf> {
        let takes_other_path = regex!(
            r"(?-u)^(-[cp]|--[\w-]*(config|exclude|ignore|project|cov|deselect|dir|rcfile|skip|workspace)[\w-]*)$"
        );
        let is_switch = regex!("^--(no-|ignore-missing|force-|cov-(branch|append))");
        let mut paths = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let flag = if index > 0 { words[index - 1].as_str() } else { "" };
            if word.is_empty()
                || word.starts_with(['-', '!'])
                || (takes_other_path.is_match(flag) && !is_switch.is_match(flag))
            {
                continue;
            }
            let fixed_part = regex!(r"[^/]*[*{].*").replace(word, "");
            let path = normalize_path(&dir.join(&*fixed_part));
            if self.exists(&path) {
                paths.push(path);
            }
        }
        paths
    }

    /// The names in `dir` that hold the project's Python code. A virtual environment is not one.
    fn top_level_python(&self, dir: &Utf8Path) -> Vec<String> {
        let mut names = BTreeSet::new();
        for (path, role) in self.tree.under(dir) {
            if role.is_code() && path.extension() == Some("py") {
                names.extend(path.strip_prefix(dir).ok().and_then(|below| below.iter().next()));
            }
        }
        names.into_iter().map(str::to_owned).collect()
    }

    fn exists(&self, path: &Utf8Path) -> bool {
        self.tree.under(path).next().is_some()
    }

    /// The words as the shell would pass them. One that depends on an unknown variable is left out,
    /// and so is a flag whose value it may be.
    fn expand(
        &self,
        written: &[String],
        vars: &BTreeMap<String, String>,
        dir: &Utf8Path,
    ) -> Expanded {
        let mut words: Vec<String> = Vec::new();
        let mut has_lost_operand = false;
        for raw in written {
            let mut filled = fill(raw, vars);
            if words.is_empty() {
                // Scripts often put an optional prefix, such as a folder, ahead of the program.
                filled = regex!(r"(?-u)^\$\{\w+\}/?(\w)").replace(&filled, "$1").into_owned();
            }
            if filled.contains(['$', '`']) && !raw.starts_with('\'') {
                let is_extra_arguments =
                    regex!(r#"(?i-u)^"?\$(@|\*|\{?\w*(args|opts|options|flags)\}?)"?$"#)
                        .is_match(&filled);
                if !is_extra_arguments && !filled.starts_with('-') {
                    let is_switch = regex!("^(-l|-d|-s|--check.*|--diff|--strict)$");
                    let flag = words.pop_if(|flag| {
                        flag.starts_with('-') && !flag.contains('=') && !is_switch.is_match(flag)
                    });
                    has_lost_operand |= flag.is_none();
                }
                continue;
            }
            for word in shlex::split(&filled).unwrap_or_default() {
                let is_pattern = word.contains('*')
                    && !word.starts_with('-')
                    && !raw.contains(['\'', '"', '\\']);
                let matches = if is_pattern { self.matching(dir, &word) } else { Vec::new() };
                if matches.is_empty() { words.push(word) } else { words.extend(matches) }
            }
        }
        Expanded { words, has_lost_operand }
    }

    /// As in `sh`, a `**` matches no more than a `*` does.
    fn matching(&self, dir: &Utf8Path, pattern: &str) -> Vec<String> {
        let pattern = pattern
            .trim_start_matches("./")
            .replace("**", "*")
            .replace('{', "[{]")
            .replace('}', "[}]");
        let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(true).build() else {
            return Vec::new();
        };
        let matcher = glob.compile_matcher();
        let files = self.tree.under(dir).filter_map(|(path, _)| path.strip_prefix(dir).ok());
        let paths: BTreeSet<&Utf8Path> = files.flat_map(Utf8Path::ancestors).collect();
        let is_visible = |path: &&Utf8Path| *path != "" && !path.as_str().starts_with('.');
        paths
            .into_iter()
            .filter(is_visible)
            .filter(|path| matcher.is_match(path))
            .map(Utf8Path::to_string)
            .collect()
    }
}

/// Whether a variable would mean the same on this machine. An address may be that of a service in
/// CI, and cargo would build everything again under other flags.
fn is_portable(name: &str, value: &str) -> bool {
    let is_about_machine =
        regex!("^(PATH|HOME|CI|COVERAGE_.*|.*COLOR.*|RUST.*|CARGO.*)$").is_match(name);
    !is_about_machine && !value.contains('$') && !value.contains("://")
}

/// Fills in the variables whose values are known, and those that come with a default.
fn fill(word: &str, vars: &BTreeMap<String, String>) -> String {
    if word.starts_with('\'') {
        return word.to_owned();
    }
    let variable =
        regex!(r"\$(?:(?<bare>(?-u:\w+))|\{(?<name>(?-u:\w+))(?::?-(?<default>[^}]*))?\})");
    let filled = variable.replace_all(word, |found: &regex::Captures| {
        let name = found.name("bare").or(found.name("name")).map_or("", |name| name.as_str());
        let default = found.name("default").map(|default| default.as_str());
        vars.get(name).map(String::as_str).or(default).unwrap_or(&found[0]).to_owned()
    });
    filled.into_owned()
}

fn assignment(text: &str, vars: &BTreeMap<String, String>) -> Option<(String, String)> {
    let (name, value) = text.split_once('=')?;
    Some((name.to_owned(), shlex::split(&fill(value, vars))?.join(" ")))
}

/// Whether a command of an unknown program only serves the rest of its script. That is not asked in
/// a script that checks, where `sort -c` or `test -z "$(lint)"` may be the check.
fn is_plumbing(command: &shell::SimpleCommand, recognised: &Recognised) -> bool {
    let program = recognised.start[0].as_str();
    let has_lost_program = program.starts_with('-');
    let is_utility = matches!(program, "sed" | "sort" | "tar" | "unzip");
    // A function's commands are read where it is defined, but its arguments may be another command.
    let is_read_elsewhere = command.is_function_call && recognised.args.is_empty();
    has_lost_program || is_utility || is_read_elsewhere || command.is_substituted
}
