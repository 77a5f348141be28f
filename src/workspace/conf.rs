//! A workbench's `project.conf`: shell assignments, which are read and never run.

use std::collections::BTreeMap;

use super::Repo;
use crate::model::Error;
use crate::text::regex;

pub const FILE: &str = "project.conf";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conf {
    /// Each value, with the number of its line.
    values: BTreeMap<String, (Vec<String>, usize)>,
}

impl Conf {
    pub fn read(text: &str) -> Result<Self, Error> {
        let assignment =
            regex!(r"^\s*(?:(?:export|readonly|declare\s+-\w+)\s+)?(\w+)\s*(\+?)=\s*(.*)$");
        let mut conf = Self::default();
        let mut lines = text.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let Some(found) = assignment.captures(line) else { continue };
            let mut value = found[3].to_owned();
            let words = loop {
                if let Some(words) = words(&value) {
                    break words;
                }
                let unclosed = || {
                    Error::configuration(
                        format!(
                            "{FILE}:{number}: `{}` has a quote or a `(` that is never closed",
                            &found[1]
                        ),
                        "Close it",
                    )
                };
                value = format!("{value}\n{}", lines.next().ok_or_else(unclosed)?.0);
            };
            let is_appending = &found[2] == "+";
            let earlier = match conf.values.remove(&found[1]) {
                Some((words, _)) if is_appending => words,
                _ => Default::default(),
            };
            conf.values.insert(found[1].into(), ([earlier, words].concat(), number));
        }
        Ok(conf)
    }

    /// Returns a value, and where in the file it stands. An empty value counts as unset.
    pub fn get(&self, name: &str) -> Result<Option<(String, String)>, Error> {
        let Some((words, line)) = self.values.get(name) else { return Ok(None) };
        let value = words.join(",");
        let place = format!("{FILE}:{line}: `{name}`");
        let value = regex!(r"^\$\{\w+:?-(.*)\}$").replace(value.trim(), "$1");
        if value.contains(['$', '`']) {
            return Err(Error::configuration(
                format!("{place} needs a shell, and this file is never run"),
                "Write the value itself",
            ));
        }
        Ok((!value.is_empty()).then(|| (value.into_owned(), place)))
    }

    pub fn repos(&self) -> Result<Vec<Repo>, Error> {
        let Some((entries, line)) = self.values.get("REPOS") else { return Ok(Vec::new()) };
        let repo = |entry: &String| {
            let field = |name: &str| {
                let mut fields = entry.split(';').filter_map(|field| field.split_once('='));
                fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
            };
            let name = field("name")
                .filter(|name| regex!(r"^\w[\w.-]*$").is_match(name))
                .ok_or_else(|| {
                    Error::configuration(
                        format!("{FILE}:{line}: `{entry}` in REPOS needs `name=`"),
                        "Give it the name of a folder in repos/",
                    )
                })?;
            Ok(Repo { name, role: field("role").filter(|role| !role.is_empty()) })
        };
        entries.iter().filter(|entry| !entry.is_empty()).map(repo).collect()
    }
}

/// Returns `None` if the value continues on the next line.
fn words(value: &str) -> Option<Vec<String>> {
    let Some(list) = value.strip_prefix('(') else { return shlex::split(value) };
    let parts = regex!(r#""(?:[^"\\]|\\.)*"|'[^']*'|(?:^|\s)#[^\n]*|\)"#);
    let close = parts.find_iter(list).find(|part| part.as_str() == ")")?;
    shlex::split(&list[..close.start()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_a_shell_would() {
        let table = [
            ("A=3", Ok(Some("3"))),
            ("export A=\"a b\" # why\r\n", Ok(Some("a b"))),
            ("A='1'\nA=2", Ok(Some("2"))),
            ("# A=1\nA=\"\"", Ok(None)),
            ("A=\"${A:-4}\"", Ok(Some("4"))),
            ("A=( x # it's (one)\n 'y)' )\nA+=(z)", Ok(Some("x,y),z"))),
            ("A=$(touch x)", Err("is never run")),
            ("A=(x\n", Err("project.conf:1: `A` has a quote")),
        ];
        for (text, expected) in table {
            match (Conf::read(text).and_then(|conf| conf.get("A")), expected) {
                (Ok(found), Ok(value)) => {
                    assert_eq!(found.map(|(found, _)| found).as_deref(), value)
                }
                (Err(error), Err(part)) => assert!(error.cause.contains(part), "{error}"),
                (found, _) => panic!("{text}: {found:?}"),
            }
        }
    }
}
