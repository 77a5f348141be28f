//! Plans the files that wire a client to moai-loop, and writes them.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use crate::config::catalog::CLIENTS;
use crate::config::hook_config::Hooks;
use crate::runtime::EngineError;
use crate::sys::{fs, git};
use crate::text;

const SIGNATURE: &str = "<!-- Written by moai-loop.";
const SKILL: (&str, &str) =
    (".agents/skills/moai-loop/SKILL.md", include_str!("../../config/skill.md"));
const EXCLUDED_BY: &str = "# moai-loop";

macro_rules! commands {
    ($($folder:literal $name:literal),*) => {
        [$((concat!(".claude/commands/", $folder, $name, ".md"), include_str!(concat!("../../plugin/commands/", $name, ".md")))),*]
    };
}
const COMMANDS: &[(&str, &str)] = &commands!("moai/" "loop", "moai/" "cancel-loop", "moai/" "pause", "moai/" "resume", "moai/" "approve", "" "ralph-loop", "" "cancel-ralph");

pub struct Installation<'a> {
    /// A client's name, or `skill`.
    pub target: &'a str,
    /// False takes it out again.
    pub is_wanted: bool,
    pub shared: bool,
    pub always: bool,
}

/// `None` is a file that does not exist.
pub struct Rewrite {
    pub path: Utf8PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Default)]
pub struct FileChanges {
    pub rewrites: Vec<Rewrite>,
    pub notes: Vec<String>,
}

pub async fn plan(root: &Utf8Path, options: &Installation<'_>) -> Result<FileChanges, EngineError> {
    let read = |path: &str| fs::if_present(fs::read_text(&root.join(path)));
    let mut plan = FileChanges::default();
    let mut owned = Vec::new();
    if let Some(hook_config) = CLIENTS.get(options.target) {
        let own = std::env::current_exe().and_then(fs::utf8)?;
        let program =
            if options.shared { "moai-loop".into() } else { text::shell_word(own.as_str()) };
        let hooks = Hooks { program: &program, client: options.target, always: options.always };
        let chosen = hook_config
            .personal
            .as_ref()
            .filter(|_| !options.shared)
            .unwrap_or(&hook_config.shared);
        if options.is_wanted && !options.shared && git::tracks(root, chosen).await {
            return Err(EngineError::Usage(format!(
                "{chosen} is in git, so it is the team's. Add --shared to change it"
            )));
        }
        // Hooks in both files would play each round twice.
        for path in hook_config
            .personal
            .iter()
            .chain([&hook_config.shared])
            .filter(|path| options.shared || *path == chosen)
        {
            let before = read(path)?;
            let refuse = |why: String| {
                EngineError::Usage(format!(
                    "{path} was left as it is, because {why}. Repair it first"
                ))
            };
            let settings = before
                .as_deref()
                .filter(|text| !text.trim().is_empty())
                .map_or(Ok(json!({})), serde_json::from_str::<Value>);
            let settings =
                settings.map_err(|error| refuse(format!("it is not plain JSON: {error}")))?;
            let rewired = hook_config
                .with_hooks(
                    settings.clone(),
                    Some(&hooks).filter(|_| options.is_wanted && path == chosen),
                )
                .map_err(refuse)?;
            let after = if rewired == settings {
                before.clone()
            } else {
                (rewired != json!({}) || root.join(path).is_symlink())
                    .then(|| format!("{rewired:#}\n"))
            };
            plan.rewrites.push(Rewrite { path: path.into(), before, after });
        }
        if !options.shared
            && *chosen != hook_config.shared
            && read(&hook_config.shared)?
                .is_some_and(|hat_config| hat_config.contains("moai-loop hook stop"))
        {
            if options.is_wanted {
                return Err(EngineError::Usage(format!(
                    "{} has moai-loop's hooks already. Change them with --shared",
                    hook_config.shared
                )));
            }
            plan.notes.push(format!(
                "{} still has the team's hooks; --shared takes them out.",
                hook_config.shared
            ));
            plan.rewrites.retain(|rewrite| rewrite.before != rewrite.after);
            return Ok(plan);
        }
        owned.push(chosen.as_str());
    }
    let files = match options.target {
        "claude" => COMMANDS,
        "skill" => &[SKILL],
        _ => &[],
    };
    for (path, content) in files {
        match read(path)? {
            Some(theirs) if !theirs.contains(SIGNATURE) => {
                plan.notes.push(format!("{path} is not moai-loop's, and was left as it is."))
            }
            _ if !options.shared && git::tracks(root, path).await => {}
            before => {
                plan.rewrites.push(Rewrite {
                    path: path.into(),
                    before,
                    after: options.is_wanted.then(|| (*content).to_owned()),
                });
                owned.push(path);
            }
        }
    }
    plan.rewrites.extend(exclusions(root, &owned, options.is_wanted && !options.shared).await?);
    plan.rewrites.retain(|rewrite| rewrite.before != rewrite.after);
    Ok(plan)
}

/// Keeps personal files out of `git status`, without touching the project's own `.gitignore`.
async fn exclusions(
    root: &Utf8Path,
    paths: &[&str],
    are_hidden: bool,
) -> Result<Option<Rewrite>, EngineError> {
    let Some((file, prefix)) = git::personal_ignore_file(root).await else { return Ok(None) };
    let before = fs::if_present(fs::read_text(&file))?;
    let mut text = before.clone().unwrap_or_default();
    for path in paths {
        let entry = format!("{EXCLUDED_BY}\n/{}\n", globset::escape(&format!("{prefix}{path}")));
        if !are_hidden {
            text = text.replace(&entry, "");
        } else if !text.contains(&entry) {
            text += &format!(
                "{}{entry}",
                if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }
            );
        }
    }
    let after = Some(text).filter(|text| before.is_some() || !text.is_empty());
    Ok(Some(Rewrite { path: file.strip_prefix(root).unwrap_or(&file).to_owned(), before, after }))
}

pub fn apply(root: &Utf8Path, plan: &FileChanges) -> Result<(), EngineError> {
    for Rewrite { path, after, .. } in &plan.rewrites {
        let file = root.join(path);
        match after {
            // Through a link, which may lead to a person's dotfiles.
            Some(text) => {
                fs::write_atomic(&file.canonicalize_utf8().unwrap_or(file), text.as_bytes())?
            }
            None => {
                fs_err::remove_file(&file)?;
                _ = file
                    .ancestors()
                    .skip(1)
                    .take_while(|dir| *dir != root)
                    .try_for_each(std::fs::remove_dir);
            }
        }
    }
    Ok(())
}
