//! The project's ast-grep rules, and the built-in ones.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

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

/// What each set of rules found in each file, by the hash of both.
#[derive(Default)]
pub struct RuleMemo(RefCell<HashMap<(bool, Utf8PathBuf), Scanned>>);

type Scanned = (Hash, Vec<Finding>);

/// Rules find faults, and never vouch for a file: `checked` stays empty.
pub fn check(
    tree: &Tree,
    settings: &RuleSettings,
    only: Option<&BTreeSet<Utf8PathBuf>>,
    memo: &RuleMemo,
) -> Measured<Diagnostics> {
    let mut found = Diagnostics::default();
    let mut memo = memo.0.borrow_mut();
    memo.retain(|(_, path), _| tree.files.contains_key(path));
    let mut scan = |rules: &Rules, home: &Utf8Path, is_own: bool| {
        let is_wanted = |path: &Utf8PathBuf, role: Role| {
            only.is_none_or(|files| files.contains(path))
                && (role == Role::Source || (is_own && role.is_code()))
        };
        let mut findings = Vec::new();
        for (path, entry) in tree.files.iter().filter(|(path, entry)| is_wanted(path, entry.role)) {
            let key = Hash::of_parts([rules.digest.0, entry.hash.0]);
            let scanned = memo.entry((is_own, path.clone())).or_default();
            if scanned.0 != key {
                *scanned = (key, scan_file(tree, rules, home, path));
            }
            findings.extend(scanned.1.iter().cloned());
        }
        findings
    };
    let named = settings.config_path.as_ref().map(|path| normalize_path(&tree.root.join(path)));
    if let Some(path) = &settings.config_path
        && !tree.root.join(path).is_file()
    {
        found.notes.push(format!("`ast_grep.config_path` names {path}, which does not exist; the built-in rules were used."));
    }
    let usual = ["sgconfig.yml", "sgconfig.yaml"].map(|name| tree.root.join(name));
    if let Some(file) = named.into_iter().chain(usual).find(|file| file.is_file()) {
        let home = file.parent().unwrap_or(&tree.root);
        let rules = load(&tree.root, &file, home)
            .map_err(|error| Unavailable::broken_configuration("ast-grep", &error))?;
        if let Some(path) = tree.files.keys().find(|path| rules.cannot_read(path)) {
            found.notes.push(format!("Rules for files such as {path} were not run: their grammar is not built in. Add `ast-grep scan` under `ralph.commands`."));
        }
        found.findings = scan(&rules, home, true);
    }
    let built_in = Rules::read(&built_in_rules(settings.security, settings.quality), &[]);
    let built_in =
        built_in.map_err(|error| Unavailable::broken_configuration("ast-grep", &error))?;
    found.findings.extend(scan(&built_in, &tree.root, false));
    Ok(found)
}

fn load(root: &Utf8Path, file: &Utf8Path, home: &Utf8Path) -> Result<Rules, String> {
    let read = |path: &Utf8Path| {
        let name = path.strip_prefix(root).unwrap_or(path).to_string();
        fs::read_text(path).map(|text| ConfigFile { name, text }).map_err(|error| error.to_string())
    };
    let file = read(file)?;
    let settings: SgConfig = config::read_yaml::<Option<_>>(&file.name, &file.text)
        .map_err(|error| error.to_string())?
        .unwrap_or_default();
    if settings.custom_languages.is_some() {
        return Err(format!(
            "{}: `customLanguages` loads native code, which moai-loop does not do",
            file.name
        ));
    }
    let files_in = |dirs: &[Utf8PathBuf]| {
        let mut files = Vec::new();
        for dir in dirs {
            if !home.join(dir).is_dir() {
                return Err(format!("{}: there is no folder {dir}", file.name));
            }
            for path in fs::files_below(&home.join(dir))
                .iter()
                .filter(|path| matches!(path.extension(), Some("yml" | "yaml")))
            {
                files.push(read(path)?);
            }
        }
        Ok(files)
    };
    Rules::read(&files_in(&settings.rule_dirs)?, &files_in(&settings.util_dirs)?)
}

fn scan_file(tree: &Tree, rules: &Rules, home: &Utf8Path, path: &Utf8Path) -> Vec<Finding> {
    let file = tree.root.join(path);
    let from_home = file.strip_prefix(home).unwrap_or(path);
    let text = rules.apply_to(from_home).then(|| fs::read_text(&file).ok()).flatten();
    let findings = text.into_iter().flat_map(|text| rules.scan(from_home, &text));
    findings.map(|finding| Finding { path: Some(path.to_owned()), ..finding }).collect()
}
