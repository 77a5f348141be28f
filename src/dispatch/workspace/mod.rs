//! A folder of repositories, perhaps inside a workbench.

pub mod planning;
pub mod sync;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::backend::Backend;
use crate::model::Error;
use crate::project::Context;
use crate::sys::fs;
use crate::workspace::Repo;
use crate::workspace::conf::{self, Conf};

pub const PLAN: &str = ".ralph/fix_plan.md";
pub const FOOTER: &str = ".ralph/pr_footer.md";

pub struct Workspace {
    /// Its root is the folder of repositories.
    pub cx: Context,
    /// The folder of repositories.
    pub root: Utf8PathBuf,
    pub workbench: Option<Utf8PathBuf>,
    /// Every repository that the workspace lists, whether or not it is cloned.
    pub repos: Vec<Repo>,
    conf: Conf,
}

impl Workspace {
    /// Finds the nearest workspace at or above the context's root, or else takes that root for one.
    /// It may have no plan yet.
    pub fn around(cx: &Context) -> Result<Self, Error> {
        let start = cx.root.as_path();
        let is_top = |dir: &&Utf8Path| {
            dir.join(conf::FILE).is_file()
                || (dir.join(PLAN).is_file() && !cloned_in(dir).is_empty())
        };
        let top = start.ancestors().find(is_top).unwrap_or(start);
        let above = if top.ends_with("repos") { top.parent() } else { None };
        let workbench =
            [Some(top), above].into_iter().flatten().find(|dir| dir.join(conf::FILE).is_file());
        let root = workbench.map_or(top.to_owned(), |dir| dir.join("repos"));
        let text = workbench.map(|dir| fs::read_text(&dir.join(conf::FILE))).transpose()?;
        let conf = Conf::read(&text.unwrap_or_default())?;
        let listed = Some(conf.repos()?).filter(|repos| !repos.is_empty());
        let repos = listed.unwrap_or_else(|| cloned_in(&root));
        Ok(Self {
            cx: cx.at(&root),
            root,
            workbench: workbench.map(Utf8Path::to_owned),
            repos,
            conf,
        })
    }

    pub fn find(start: &Context) -> Result<Self, Error> {
        let workspace = Self::around(start)?;
        if !workspace.plan_file().is_file() {
            return Err(Error::usage(
                format!("{} is not a workspace: it has no {PLAN}", workspace.root),
                "Run `moai-loop workspace enable` in the folder of repositories, or at the workbench's root",
            ));
        }
        Ok(workspace)
    }

    /// Writes an empty plan, unless there is a plan already. Returns whether it wrote one.
    pub fn enable(&self) -> Result<bool, Error> {
        if self.repos.is_empty() {
            return Err(Error::usage(
                format!("{} holds no git repository", self.root),
                "Run this in the folder above them, or list them under REPOS in project.conf",
            ));
        }
        let is_new = self.plan_file().symlink_metadata().is_err();
        if is_new {
            let sections: String =
                self.repos.iter().map(|repo| format!("\n## {}\n", repo.name)).collect();
            let hint = "<!-- Write each task as `- [ ] Do this`, under its repository. -->";
            fs::write_atomic(
                &self.plan_file(),
                format!("# Plan\n\n{hint}\n{sections}\n## cross-repo\n").as_bytes(),
            )?;
        }
        Ok(is_new)
    }

    pub fn plan_file(&self) -> Utf8PathBuf {
        self.root.join(PLAN)
    }

    pub fn names(&self) -> Vec<String> {
        self.repos.iter().map(|repo| repo.name.clone()).collect()
    }

    pub fn is_cloned(&self, name: &str) -> bool {
        self.root.join(name).join(".git").exists()
    }

    /// Reads the first of `names` that the environment sets, else the first that `project.conf`
    /// does.
    pub fn setting<T>(
        &self,
        names: &[&str],
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        let mut found = names
            .iter()
            .find_map(|name| Some((self.cx.env.var(name)?.to_owned(), format!("${name}"))));
        for name in names {
            if found.is_none() {
                found = self.conf.get(name)?;
            }
        }
        let Some((value, place)) = found else { return Ok(None) };
        let value = read(value.trim()).map_err(|why| {
            Error::configuration(format!("{place} is `{value}`: {why}"), "Correct it, or unset it")
        })?;
        Ok(Some(value))
    }

    /// `names` are the settings that may name it, where no flag did.
    pub fn engine(
        &self,
        flagged: Option<Backend>,
        names: &[&str],
    ) -> Result<Option<Backend>, Error> {
        if flagged.is_some() {
            return Ok(flagged);
        }
        self.setting(names, |name| Backend::named(name).map_err(|error| error.to_string()))
    }
}

fn cloned_in(dir: &Utf8Path) -> Vec<Repo> {
    let repos = fs::children(dir).into_iter().filter(|child| child.join(".git").exists());
    repos.filter_map(|child| Some(Repo { name: child.file_name()?.into(), role: None })).collect()
}
