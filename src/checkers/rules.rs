//! The project's ast-grep rules, and the built-in ones.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::config::catalog::built_in_rules;
use crate::config::{self, ConfigFile};
use crate::model::{Diagnostics, Finding, Outcome, Role, RuleSettings, Tree, Unavailable};
use crate::syntax::rules::Rules;
use crate::sys::fs;
use crate::text::normalize_path;

const MAX_FILE_BYTES: usize = 2 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SgConfig {
    rule_dirs: Vec<Utf8PathBuf>,
    util_dirs: Vec<Utf8PathBuf>,
    custom_languages: Option<serde_json::Value>,
}

/// Rules find faults, and never vouch for a file: `checked` stays empty.
pub fn check(tree: &Tree, settings: &RuleSettings) -> Outcome<Diagnostics> {
    let mut found = Diagnostics::default();
    let named = settings.config_path.as_ref().map(|path| normalize_path(&tree.root.join(path)));
    if let Some(path) =
        settings.config_path.as_ref().filter(|_| named.as_ref().is_some_and(|file| !file.is_file()))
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
        found.findings = scan(tree, &rules, home, Role::is_code);
    }
    let built_in = Rules::read(&built_in_rules(settings.security, settings.quality), &[]);
    let built_in =
        built_in.map_err(|error| Unavailable::broken_configuration("ast-grep", &error))?;
    found.findings.extend(scan(tree, &built_in, &tree.root, |role| role == Role::Source));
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

fn scan(
    tree: &Tree,
    rules: &Rules,
    home: &Utf8Path,
    wanted: impl Fn(Role) -> bool,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (path, _) in tree.under("".into()).filter(|(_, role)| wanted(*role)) {
        let file = tree.root.join(path);
        let from_home = file.strip_prefix(home).unwrap_or(path);
        if rules.apply_to(from_home)
            && let Some(text) =
                fs::read_text(&file).ok().filter(|text| text.len() <= MAX_FILE_BYTES)
        {
            findings.extend(
                rules
                    .scan(from_home, &text)
                    .into_iter()
                    .map(|finding| Finding { path: Some(path.to_owned()), ..finding }),
            );
        }
    }
    findings
}
