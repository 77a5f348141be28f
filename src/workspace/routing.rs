//! Which repositories get an approved document, and what the steering overlays add up to.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::Repo;
use crate::text::{self, regex};

const AUTOMATION: &[&str] = &["prd", "bdd", "test-cases", "test-spec", "test-erd"];
const ROLES: [(&str, &[&str]); 5] = [
    ("service", &["prd", "eng-spec", "tdd", "erd", "adr"]),
    ("automation-tests", AUTOMATION),
    ("automation", AUTOMATION),
    ("shared-lib", &["eng-spec", "tdd", "adr"]),
    ("infra", &["adr"]),
];
const NEED_NO_TARGETS: [&str; 2] = ["adr", "epic-context"];

#[derive(Deserialize)]
pub struct Approved {
    pub items: Vec<Artifact>,
}

#[derive(Deserialize)]
pub struct Artifact {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub path: Utf8PathBuf,
}

pub fn unknown_role(repo: &Repo) -> Option<String> {
    let roles = ROLES.map(|(role, _)| role);
    (!repo.role.as_deref().is_some_and(|role| roles.contains(&role))).then(|| {
        format!("{} needs a `role` in project.conf: one of {}", repo.name, roles.join(", "))
    })
}

impl Artifact {
    /// Where the document goes, from a repository's root.
    pub fn destination(&self) -> Utf8PathBuf {
        let folder = match self.kind.as_str() {
            "prd" => "prds",
            "eng-spec" => "specs",
            "adr" => "adrs",
            other => other,
        };
        Utf8Path::new("ai/outputs").join(folder).join(self.path.file_name().unwrap_or_default())
    }

    /// The repositories that the document names, and whose role takes its type.
    pub fn receivers<'a>(&self, content: &str, repos: &'a [Repo]) -> Result<Vec<&'a Repo>, String> {
        let known = || text::list(repos.iter().map(|repo| &repo.name), usize::MAX);
        let is_exempt = NEED_NO_TARGETS.contains(&self.kind.as_str());
        if !is_exempt && ROLES.iter().all(|(_, kinds)| !kinds.contains(&self.kind.as_str())) {
            return Err(format!("has the type `{}`, which no role takes", self.kind));
        }
        let targets = list(header(content), "target_repos");
        let stranger =
            targets.iter().flatten().find(|name| repos.iter().all(|repo| repo.name != **name));
        match (&targets, stranger) {
            _ if is_exempt => {}
            (None, _) => return Err(format!("has no `target_repos`. Name some of: {}", known())),
            (Some(names), _) if names.is_empty() => {
                return Err(format!("has an empty `target_repos`. Name some of: {}", known()));
            }
            (_, Some(name)) => {
                return Err(format!(
                    "targets `{name}`, which is not registered. The repositories are {}",
                    known()
                ));
            }
            _ => {}
        }
        let targets = targets.unwrap_or_default();
        let takes = |repo: &&Repo| {
            (targets.is_empty() || targets.contains(&repo.name))
                && ROLES.iter().any(|(role, kinds)| {
                    Some(*role) == repo.role.as_deref() && kinds.contains(&self.kind.as_str())
                })
        };
        Ok(repos.iter().filter(takes).collect())
    }
}

/// The front matter, or the comments that a `.feature` file starts with.
fn header(content: &str) -> &str {
    let found = regex!(r"\A\s*(?:---\s*\n((?s:.*?))\n---|((?:\s*#.*\n?)+))").captures(content);
    found.and_then(|found| found.get(1).or(found.get(2))).map_or("", |header| header.as_str())
}

/// The rest of such a header is often not valid YAML, so only the one field is read.
fn field<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut starts =
        regex!(r"(?m)^(?:#\s*)?([\w-]+):").captures_iter(header).skip_while(|key| &key[1] != name);
    let start = starts.next()?.get_match().end();
    Some(&header[start..starts.next().map_or(header.len(), |next| next.get_match().start())])
}

fn list(header: &str, name: &str) -> Option<Vec<String>> {
    let value = regex!(r"(?m)(^|\s)#.*$").replace_all(field(header, name)?, "");
    Some(regex!(r"\w[\w./-]*").find_iter(&value).map(|word| word.as_str().to_owned()).collect())
}

/// For pull requests: how `steering.local/` departs from the shared rules. `None` if it does not.
pub fn footer<'a>(overlays: impl Iterator<Item = (&'a Utf8Path, &'a str)>) -> Option<String> {
    let line = |(path, content): (&Utf8Path, &str)| {
        let header = header(content);
        let words = |name| field(header, name).map(|text| text.trim().trim_matches(['"', '\'']));
        let id = words("id").or(path.file_stem()).unwrap_or_default();
        let title = words("title").map(|title| format!(": {title}")).unwrap_or_default();
        let named =
            |name| list(header, name).filter(|ids| !ids.is_empty()).map(|ids| ids.join(", "));
        match (
            named("removes").or(id.strip_suffix(".removed").map(str::to_owned)),
            named("supersedes"),
        ) {
            (Some(removed), _) => format!("- REMOVE {removed}{title}\n"),
            (None, Some(old)) => format!("- SUPERSEDE {old} with {id}{title}\n"),
            (None, None) => format!("- ADD {id}{title}\n"),
        }
    };
    let is_rule = |(path, _): &(&Utf8Path, &str)| {
        path.file_name().is_some_and(|name| name != "README.md" && !name.starts_with('.'))
    };
    let lines: String = overlays.filter(is_rule).map(line).collect();
    (!lines.is_empty()).then(|| {
        format!(
            "### Steering drift\n\nThis work followed local changes to the shared rules:\n\n{lines}"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_and_roles_both_decide() {
        let repos = [("api", "service"), ("e2e", "automation"), ("ops", "infra")]
            .map(|(name, role)| Repo { name: name.into(), role: Some(role.into()) });
        let table = [
            (
                "prd",
                "---\ntitle: a: b\ntarget_repos: [api, \"e2e\"] # ops\nowner: x\n---\n",
                "api e2e",
            ),
            ("tdd", "---\r\ntarget_repos:\r\n  - api\r\n  - e2e\r\n---\r\n", "api"),
            ("bdd", "# id: b\n# target_repos: e2e, api\n# a remark\nFeature: x", "e2e"),
            ("adr", "no header", "api ops"),
            ("epic-context", "", ""),
            ("prd", "Text.\ntarget_repos: [api]", "has no `target_repos`"),
            ("prd", "---\ntarget_repos: []\n---", "has an empty"),
            ("prd", "---\ntarget_repos: [web]\n---", "targets `web`"),
            ("../x", "", "has the type"),
        ];
        for (kind, content, expected) in table {
            let artifact = Artifact { id: "a".into(), kind: kind.into(), path: "a.md".into() };
            match artifact.receivers(content, &repos) {
                Ok(found) => assert_eq!(
                    found.iter().map(|repo| &*repo.name).collect::<Vec<_>>().join(" "),
                    expected
                ),
                Err(error) => {
                    assert!(!expected.is_empty() && error.starts_with(expected), "{error}")
                }
            }
        }
    }
}
