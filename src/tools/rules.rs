//! The project's ast-grep rules, and the built-in ones.

use crate::languages;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::config::catalog::built_in_rules;
use crate::config::{self, ConfigFile};
use crate::model::{Diagnostics, Finding, Hash, Measured, Role, RuleSettings, Tree, Unavailable};
use crate::syntax::rules::Rules;
use crate::sys::fs;
use crate::text::normalize_path;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SgConfig {
    rule_dirs: Vec<Utf8PathBuf>,
    util_dirs: Vec<Utf8PathBuf>,
    custom_languages: Option<serde_json::Value>,
}

/// What is kept of each set of rules from one measurement to the next.
#[derive(Default)]
pub struct RuleMemo {
    compiled: RefCell<HashMap<RuleSet, Rc<Rules>>>,
    /// What it last found in each file.
    scanned: RefCell<HashMap<(RuleSet, Utf8PathBuf), Scanned>>,
}

impl RuleMemo {
    /// Compiles the rules, unless their text is the same as last time.
    fn compile(
        &self,
        set: RuleSet,
        rules: &[ConfigFile],
        utilities: &[ConfigFile],
    ) -> Result<Rc<Rules>, String> {
        if let Some(known) = self.compiled.borrow().get(&set)
            && known.digest == Rules::digest_of(rules, utilities)
        {
            return Ok(known.clone());
        }
        let by_extension = languages::syntaxes().flat_map(|syntax| syntax.grammars());
        let grammars: Vec<_> = by_extension.map(|(_, grammar)| *grammar).collect();
        let compiled = Rc::new(Rules::read(rules, utilities, &grammars)?);
        self.compiled.borrow_mut().insert(set, compiled.clone());
        Ok(compiled)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RuleSet {
    BuiltIn,
    Project,
}

#[derive(Default)]
struct Scanned {
    /// A hash of the rules and of the file.
    inputs: Hash,
    findings: Vec<Finding>,
}

/// Rules find faults, and never vouch for a file, so `checked` stays empty.
pub fn check(
    tree: &Tree,
    settings: &RuleSettings,
    only: Option<&BTreeSet<Utf8PathBuf>>,
    memo: &RuleMemo,
) -> Measured<Diagnostics> {
    memo.scanned.borrow_mut().retain(|(_, path), _| tree.files.contains_key(path));
    let scan = Scan { tree, only, memo };
    let broken = |error: String| Unavailable::broken_configuration("ast-grep", &error);
    let mut found = Diagnostics::default();
    if let Some(path) = &settings.config_path
        && !tree.root.join(path).is_file()
    {
        found.notes.push(format!(
            "`ast_grep.config_path` names {path}, which does not exist; the built-in rules were used."
        ));
    }
    let candidates =
        settings.config_path.as_deref().into_iter().chain(["sgconfig.yml", "sgconfig.yaml"]);
    let mut candidates = candidates.map(|name| normalize_path(&tree.root.join(name)));
    if let Some(file) = candidates.find(|file| file.is_file()) {
        let home = file.parent().unwrap_or(&tree.root);
        let rules = load(&tree.root, &file, home, memo).map_err(broken)?;
        if let Some(path) = tree.files.keys().find(|path| rules.cannot_read(path)) {
            found.notes.push(format!(
                "Rules for files such as {path} were not run: their grammar is not built in. \
                 Add `ast-grep scan` under `ralph.commands`."
            ));
        }
        found.findings = scan.run(RuleSet::Project, &rules, home);
    }
    let texts = built_in_rules(settings.security, settings.quality);
    let built_in = memo.compile(RuleSet::BuiltIn, &texts, &[]).map_err(broken)?;
    found.findings.extend(scan.run(RuleSet::BuiltIn, &built_in, &tree.root));
    Ok(found)
}

struct Scan<'a> {
    tree: &'a Tree,
    only: Option<&'a BTreeSet<Utf8PathBuf>>,
    memo: &'a RuleMemo,
}

impl Scan<'_> {
    /// The rules name files from the folder `home`.
    fn run(&self, set: RuleSet, rules: &Rules, home: &Utf8Path) -> Vec<Finding> {
        let mut memo = self.memo.scanned.borrow_mut();
        let mut findings = Vec::new();
        for (path, entry) in &self.tree.files {
            let is_covered = match set {
                RuleSet::BuiltIn => entry.role == Role::Source,
                RuleSet::Project => entry.role.is_code(),
            };
            if !is_covered || self.only.is_some_and(|files| !files.contains(path)) {
                continue;
            }
            let inputs = Hash::of_parts([rules.digest.0, entry.hash.0]);
            let scanned = memo.entry((set, path.clone())).or_default();
            if scanned.inputs != inputs {
                *scanned = Scanned { inputs, findings: self.scan_file(rules, home, path) };
            }
            findings.extend(scanned.findings.iter().cloned());
        }
        findings
    }

    fn scan_file(&self, rules: &Rules, home: &Utf8Path, path: &Utf8Path) -> Vec<Finding> {
        let file = self.tree.root.join(path);
        let from_home = file.strip_prefix(home).unwrap_or(path);
        let mut findings = Vec::new();
        if let Some(grammar) = languages::syntax_of(path).and_then(|syntax| syntax.grammar(path))
            && rules.apply_to(from_home, grammar)
            && let Ok(text) = fs::read_text(&file)
        {
            findings = rules.scan(from_home, grammar, &text);
        }
        for finding in &mut findings {
            finding.path = Some(path.to_owned());
        }
        findings
    }
}

/// Reads an `sgconfig.yml`, which is in the folder `home`, and the rules that it names.
fn load(
    root: &Utf8Path,
    file: &Utf8Path,
    home: &Utf8Path,
    memo: &RuleMemo,
) -> Result<Rc<Rules>, String> {
    let file = read_file(root, file)?;
    let settings: Option<SgConfig> =
        config::read_yaml(&file.name, &file.text).map_err(|error| error.to_string())?;
    let settings = settings.unwrap_or_default();
    if settings.custom_languages.is_some() {
        let name = &file.name;
        return Err(format!(
            "{name}: `customLanguages` loads native code, which moai-loop does not do"
        ));
    }
    let files_in = |dirs: &[Utf8PathBuf]| {
        let mut files = Vec::new();
        for dir in dirs {
            if !home.join(dir).is_dir() {
                return Err(format!("{}: there is no folder {dir}", file.name));
            }
            for path in fs::files_below(&home.join(dir)) {
                if matches!(path.extension(), Some("yml" | "yaml")) {
                    files.push(read_file(root, &path)?);
                }
            }
        }
        Ok(files)
    };
    memo.compile(RuleSet::Project, &files_in(&settings.rule_dirs)?, &files_in(&settings.util_dirs)?)
}

fn read_file(root: &Utf8Path, path: &Utf8Path) -> Result<ConfigFile, String> {
    let text = fs::read_text(path).map_err(|error| error.to_string())?;
    Ok(ConfigFile { name: path.strip_prefix(root).unwrap_or(path).to_string(), text })
}
