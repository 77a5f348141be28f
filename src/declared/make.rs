//! The targets of a Makefile and the recipes of a justfile. Neither program is ever run.

use std::collections::BTreeMap;

use regex::Regex;

use super::script::{Script, UNKNOWN};
use crate::text::regex;

pub fn targets(text: &str) -> Vec<Script> {
    let text = text.replace("$$", "$");
    scripts(&text, regex!(r"\$\(([^()]*)\)|\$\{(\w+)\}"), |line| line.starts_with('\t'))
}

pub fn recipes(text: &str) -> Vec<Script> {
    scripts(text, regex!(r"\{\{\s*(.*?)\s*\}\}"), |line| line.starts_with([' ', '\t']))
}

/// `variable` matches a use of a variable, and captures its name.
fn scripts(text: &str, variable: &Regex, is_command: fn(&str) -> bool) -> Vec<Script> {
    let text = regex!(r"\\\r?\n\s*").replace_all(text, " ");
    let mut vars = BTreeMap::from([
        ("PYTHON".to_owned(), "python".to_owned()),
        ("MAKE".into(), "make".into()),
    ]);
    let mut target = None;
    let mut scripts = Vec::new();
    for line in text.lines() {
        if is_command(line) {
            let command = line.trim().trim_start_matches('@');
            // A failure is ignored after a dash. Each line has a shell of its own.
            if let Some(name) = target
                && !command.starts_with('-')
            {
                scripts.push(Script::new(name, fill(command, variable, &vars)));
            }
        } else if let Some(found) =
            regex!(r"^(?:export\s+)?([\w-]+)\s*[:?]*=\s*([^#]*)").captures(line)
        {
            let value = fill(found[2].trim().trim_matches(['"', '\'']), variable, &vars);
            // Whichever way the interpreter is looked for, it is the project's own.
            if !(value.contains(UNKNOWN) && vars.contains_key(&found[1])) {
                vars.insert(found[1].to_owned(), value);
            }
        } else if let Some(found) = regex!(r"^@?([\w./%-]+)[^:=]*:").captures(line) {
            target = found.get(1).map(|name| name.as_str());
        }
    }
    scripts
}

fn fill(text: &str, variable: &Regex, vars: &BTreeMap<String, String>) -> String {
    let filled = variable.replace_all(text, |found: &regex::Captures| {
        let (whole, [name]) = found.extract();
        match vars.get(name) {
            Some(value) => value.clone(),
            None if regex!(r"^[\w-]+$").is_match(name) => {
                format!("${{{}}}", name.replace('-', "_"))
            }
            // This is the shell's own `$(command)`.
            None if whole.starts_with("$(")
                && !regex!("^(shell|wildcard|filter|foreach|if|call) ").is_match(name) =>
            {
                whole.to_owned()
            }
            None => UNKNOWN.to_owned(),
        }
    });
    filled.into_owned()
}
