//! The commands that a project has written down for checking itself: in package scripts, tox, nox,
//! hatch, pre-commit, Makefiles, justfiles and CI workflows.
//!
//! Those files are only read. They say which tools the project runs, and with which arguments.

mod invocation;
mod make;
mod nox;
mod pre_commit;
mod program;
mod reader;
mod runnable;
mod script;
mod task_tables;
#[cfg(test)]
mod tests;
mod tox;
mod workflow;

use camino::Utf8Path;

pub use invocation::{Invocation, Runnable};
pub use program::{Recognised, recognise, without_flags};
pub use script::{is_check_name, needs_services};

use self::script::Script;
use crate::model::{Role, Tree};

/// Reads the scripts from the text of one file.
type Source = fn(&str) -> Vec<Script>;

/// Each kind of file, by its name. Where two kinds run one tool differently, the earlier is
/// believed.
const SOURCES: [(&[&str], Source); 12] = [
    (&["package.json"], task_tables::package_scripts),
    (&["composer.json"], task_tables::composer_scripts),
    (&["tox.ini", "setup.cfg"], tox::from_ini),
    (&["tox.toml"], tox::from_toml),
    (&["pyproject.toml"], task_tables::pyproject_scripts),
    (&["hatch.toml"], task_tables::hatch_scripts),
    (&["Pipfile"], task_tables::pipfile_scripts),
    (&["noxfile.py"], nox::sessions),
    (&["Makefile", "GNUmakefile", "makefile"], make::targets),
    (&["justfile", "Justfile", ".justfile"], make::recipes),
    (&[".gitlab-ci.yml"], workflow::gitlab_jobs),
    (&[".pre-commit-config.yaml"], pre_commit::hooks),
];

/// Every command of the project's scripts, with the more trustworthy sources first. `homes` are the
/// folders whose scripts count, such as the root and each package.
pub fn invocations(
    tree: &Tree,
    homes: &[&Utf8Path],
    read: &dyn Fn(&Utf8Path) -> Option<String>,
) -> Vec<Invocation> {
    let mut reader = reader::Reader::new(tree, read);
    for (names, source) in SOURCES {
        // A workflow is more exact than pre-commit, which sees only the files of one commit.
        if names == [".pre-commit-config.yaml"] {
            for (path, _) in tree.under(".github/workflows".into()) {
                reader.add_file(path, "".into(), workflow::github_jobs);
            }
        }
        for home in homes {
            for path in names.iter().map(|name| home.join(name)) {
                if tree.role(&path).is_some_and(|role| role != Role::Foreign) {
                    reader.add_file(&path, home, source);
                }
            }
        }
    }
    for home in homes {
        reader.add_implied(home);
    }
    reader.finish()
}

/// Whether the file is of a kind that may hold scripts.
pub fn may_declare(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    script::is_ci_file(path) || SOURCES.iter().any(|(names, _)| names.contains(&name))
}
